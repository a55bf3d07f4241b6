//! Matches printed IR against a file test's check lines.

use std::collections::HashMap;

pub enum Check<'t> {
    Ordered(&'t str),
    Next(&'t str),
    Not(&'t str),
    Count(usize, &'t str),
}

impl<'t> Check<'t> {
    pub fn new(directive: &str, pattern: &'t str) -> Option<Self> {
        Some(match directive {
            "check" => Self::Ordered(pattern),
            "check-next" => Self::Next(pattern),
            "check-not" => Self::Not(pattern),
            "check-absent" => Self::Count(0, pattern),
            _ => Self::Count(directive.strip_prefix("check-count ")?.parse().ok()?, pattern),
        })
    }
}

type Captures<'t> = HashMap<&'t str, &'t str>;

pub fn run(checks: &[Check], output: &str) -> Result<(), String> {
    let lines: Vec<_> = output.lines().collect();
    let (mut captures, mut next, mut forbidden) = (Captures::new(), 0, Vec::new());
    for check in checks {
        let (pattern, candidates) = match *check {
            Check::Ordered(pattern) => (pattern, next..lines.len()),
            Check::Next(pattern) => (pattern, next..lines.len().min(next + 1)),
            Check::Not(pattern) => {
                forbidden.push(pattern);
                continue;
            }
            Check::Count(expected, pattern) => {
                count_is(expected, pattern, &lines, &captures)?;
                continue;
            }
        };
        let found =
            candidates.into_iter().find_map(|index| Some((index, find(pattern, lines[index], &captures)?)));
        let (index, found) =
            found.ok_or_else(|| format!("`{pattern}` does not follow line {next} of the output"))?;
        captures = found;
        forbidden.drain(..).try_for_each(|pattern| count_is(0, pattern, &lines[next..index], &captures))?;
        next = index + 1;
    }
    forbidden.into_iter().try_for_each(|pattern| count_is(0, pattern, &lines[next..], &captures))
}

fn count_is(expected: usize, pattern: &str, lines: &[&str], captures: &Captures) -> Result<(), String> {
    match lines.iter().filter(|line| find(pattern, line, captures).is_some()).count() {
        count if count == expected => Ok(()),
        count => Err(format!("`{pattern}` matches {count} lines, not {expected}")),
    }
}

fn is_token_part(sign: char) -> bool {
    sign.is_alphanumeric() || "_%$@^.-".contains(sign)
}

/// Matches anywhere in a line, but never from the middle of a word.
fn find<'t>(pattern: &'t str, line: &'t str, captures: &Captures<'t>) -> Option<Captures<'t>> {
    let opens_with_word = pattern.starts_with(|sign: char| sign.is_alphanumeric() || sign == '{');
    let mut starts =
        (0..line.len()).filter(|&start| !opens_with_word || !line[..start].ends_with(is_token_part));
    starts.find_map(|start| match_start(pattern, &line[start..], captures))
}

fn match_start<'t>(pattern: &'t str, text: &'t str, captures: &Captures<'t>) -> Option<Captures<'t>> {
    if let Some(rest) = pattern.strip_prefix("...") {
        return (0..=text.len()).find_map(|skipped| match_start(rest, &text[skipped..], captures));
    }
    if let Some((name, rest)) = pattern.strip_prefix("{{").and_then(|inside| inside.split_once("}}")) {
        let (token, after) = text.split_at(text.find(|sign| !is_token_part(sign)).unwrap_or(text.len()));
        let mut captures = captures.clone();
        let agrees = name.is_empty() || *captures.entry(name).or_insert(token) == token;
        return match_start(rest, after, &captures).filter(|_| agrees && !token.is_empty());
    }
    match pattern.chars().next() {
        Some('$') if pattern.len() == 1 => text.is_empty().then(|| captures.clone()),
        Some(sign) => match_start(&pattern[sign.len_utf8()..], text.strip_prefix(sign)?, captures),
        None => Some(captures.clone()),
    }
}

#[test]
fn each_kind_of_check_can_fail() {
    use Check::*;
    let output = "%0: u32 = iadd %9, 1u\n%1: u32 = imul %0, %0\nstore %8, %1";
    let passes = |checks: &[Check]| run(checks, output).is_ok();
    assert!(passes(&[
        Ordered("{{a}}: u32 = iadd"),
        Next("imul {{a}}, {{a}}$"),
        Not("iadd"),
        Count(2, "u32 ...%")
    ]));
    assert!(!passes(&[Ordered("imul"), Ordered("iadd")]));
    assert!(!passes(&[Ordered("iadd"), Next("store")]));
    assert!(!passes(&[Ordered("iadd"), Not("imul"), Ordered("store")]));
    assert!(!passes(&[Ordered("iadd {{a}}"), Ordered("imul {{a}}")]));
    assert!(!passes(&[Count(1, "u32")]));
    assert!(!passes(&[Ordered("mul")]));
    assert!(!passes(&[Ordered("iadd %9$")]));
}
