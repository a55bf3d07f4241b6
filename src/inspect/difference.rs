//! What an edit changed. No file's name counts, and lines pair up by their text, so that they may move.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{Inspection, LineCost, Place};

#[derive(Serialize)]
pub struct Difference {
    pub name: String,
    pub limited_by: Option<&'static str>,
    /// These four hold only what differs.
    pub statistics: Vec<Changed>,
    pub lines: Vec<ChangedLine>,
    /// How many instructions have each mnemonic.
    pub opcodes: Vec<Changed>,
    /// The registers of each variable at the peak.
    pub variables: Vec<Changed>,
}

#[derive(Serialize)]
pub struct Changed {
    pub name: String,
    pub before: u64,
    pub after: u64,
}

#[derive(Default, Serialize)]
pub struct ChangedLine {
    /// In the new shader, unless it is gone.
    #[serde(flatten)]
    pub(super) place: Place,
    pub old_line: Option<u32>,
    pub source: Option<String>,
    /// These two are before and after.
    pub cycles: [u64; 2],
    pub instructions: [u64; 2],
}

impl Difference {
    pub fn new(old: &Inspection, new: &Inspection) -> Self {
        let changed = |((name, before), (_, after)): ((&str, u32), (&str, u32))| {
            (before != after).then(|| Changed {
                name: name.into(),
                before: before.into(),
                after: after.into(),
            })
        };
        let opcodes = [old, new].map(|shader| {
            let mnemonics =
                shader.instructions.iter().map(|own| own.text.split(' ').find(|word| !word.starts_with('(')));
            mnemonics.flatten().map(|word| (word.trim_end_matches("_e32").trim_end_matches("_e64"), 1))
        });
        let variables = [old, new].map(|shader| {
            shader.peak.variables.iter().filter_map(|own| Some((own.name.as_deref()?, own.vgprs.into())))
        });
        Self {
            name: old.name.clone(),
            limited_by: old.figures.statistics.limited_by.map(|limit| limit.name()),
            statistics: old.figures.numbers().zip(new.figures.numbers()).filter_map(changed).collect(),
            lines: if old.has_lines() && new.has_lines() {
                lines([&old.lines, &new.lines])
            } else {
                Vec::new()
            },
            opcodes: sums(opcodes),
            variables: sums(variables),
        }
    }
}

/// The largest change first.
fn sums<'a>(sides: [impl Iterator<Item = (&'a str, u64)>; 2]) -> Vec<Changed> {
    let mut sums = BTreeMap::<&str, [u64; 2]>::new();
    for (side, amounts) in sides.into_iter().enumerate() {
        amounts.for_each(|(name, amount)| sums.entry(name).or_default()[side] += amount);
    }
    let changes =
        sums.into_iter().map(|(name, [before, after])| Changed { name: name.into(), before, after });
    let mut changes: Vec<_> = changes.filter(|own| own.before != own.after).collect();
    changes.sort_by_key(|own| Reverse(own.before.abs_diff(own.after)));
    changes
}

/// Lines of the same text count as one. Without all the text, they pair up by their numbers.
fn lines(sides: [&[LineCost]; 2]) -> Vec<ChangedLine> {
    let has_text = sides.into_iter().flatten().all(|line| line.source.is_some());
    let mut pairs = BTreeMap::<_, ChangedLine>::new();
    for (side, lines) in sides.into_iter().enumerate() {
        // The dearest comes last, and so gives its place.
        for LineCost { place, source, cost } in lines.iter().rev() {
            let words =
                source.as_ref().filter(|_| has_text).map(|text| text.split_whitespace().collect::<String>());
            let pair = pairs.entry(words.ok_or(place.line)).or_default();
            pair.cycles[side] = pair.cycles[side].saturating_add(cost.cycles);
            pair.instructions[side] += cost.instructions;
            pair.source.clone_from(source);
            if side == 0 { pair.old_line = place.number } else { pair.place = place.clone() }
        }
    }
    let differs = |own: &ChangedLine| {
        own.cycles[0].abs_diff(own.cycles[1]) > 1 || own.instructions[0] != own.instructions[1]
    };
    let mut lines: Vec<_> = pairs.into_values().filter(differs).collect();
    lines.sort_by_key(|own| Reverse(own.cycles[0].abs_diff(own.cycles[1])));
    lines
}
