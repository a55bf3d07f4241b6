//! Damaged input is refused or compiled, and is never the compiler's own fault.

use shoal_components::FailureKind;
use shoal_components::job::{Job, Source};

use crate::route::Route;
use crate::{Choices, HEADER_WORDS, Verdict};

/// Where each instruction starts, as far as the lengths make sense.
fn starts(words: &[u32]) -> Vec<usize> {
    let next = |&at: &usize| Some(at + (*words.get(at)? as usize >> 16).max(1));
    std::iter::successors(Some(HEADER_WORDS), next).take_while(|&at| at < words.len()).collect()
}

/// One to three faults. Most leave the instructions' lengths right, so that they get past the decoder.
pub fn damaged(module: &[u32], choices: &mut Choices) -> Vec<u32> {
    let mut words = module.to_vec();
    for _ in 0..choices.pick(&[1, 1, 1, 2, 3]) {
        let starts = starts(&words);
        if !starts.is_empty() {
            damage_once(&mut words, &starts, choices);
        }
    }
    words
}

fn damage_once(words: &mut Vec<u32>, starts: &[usize], choices: &mut Choices) {
    let span = |at: usize| at..(at + (words[at] as usize >> 16).max(1)).min(words.len());
    let own = span(choices.pick(starts));
    let alike: Vec<_> = starts.iter().copied().filter(|&at| words[at] == words[own.start]).collect();
    let (twin, other) = (span(choices.pick(&alike)), span(choices.pick(starts)));
    let position = (1 + choices.below(own.len().max(2) as u32 - 1) as usize).min(own.len() - 1);
    let (operand, anywhere) = (own.start + position, choices.below(words.len() as u32) as usize);
    match choices.below(16) {
        0..=3 => words[operand] = words.get(twin.start + position).copied().unwrap_or(0),
        4 | 5 => words[operand] = words[operand].wrapping_add(choices.below(9)).wrapping_sub(4),
        6 => words[operand] = choices.below(words[3].max(1)),
        7 | 8 => {
            words[operand] =
                choices.pick(&[0, 1, 2, 3, 8, 64, 255, 0xffff, 1 << 20, 1 << 30, 1 << 31, u32::MAX])
        }
        9 => words[own.start] = words[own.start] & !0xffff | words[other.start] & 0xffff,
        10 => words[own.start] = words[own.start].wrapping_add(choices.below(9)).wrapping_sub(4),
        11 | 12 => drop(words.drain(own)),
        13 => {
            let moved: Vec<_> = words.drain(own).collect();
            let at = other.start.min(words.len());
            words.splice(at..at, moved);
        }
        14 => words[anywhere] ^= 1 << choices.below(32),
        _ if choices.one_in(2) => words.truncate(anywhere),
        _ => words[anywhere] = choices.word(),
    }
}

/// Whether every target compiled it.
pub fn is_survived(job: &Job) -> Result<bool, String> {
    let mut is_compiled = true;
    for route in [Route::IR].into_iter().chain(Route::plain()) {
        match route.compile(job) {
            Err(failure) if failure.kind() == FailureKind::Internal => {
                return Err(format!("{route}: {failure}"));
            }
            Err(_) => is_compiled &= route == Route::SPIRV && matches!(job.source, Source::Text(_)),
            Ok(_) => {}
        }
    }
    Ok(is_compiled)
}

/// As [`is_survived`], and a text that reads also prints and reads back.
pub fn text_is_survived(text: &str) -> Verdict {
    let job = crate::text_job(text);
    is_survived(&job)?;
    if Route::IR.compile(&job).is_ok() { crate::round_trip::through_text(Route::IR, &job) } else { Ok(()) }
}
