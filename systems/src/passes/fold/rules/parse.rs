//! Reads the rules. They are part of the program, so a fault in one is a panic that any test meets.

use std::iter::Peekable;
use std::sync::LazyLock;

use ahash::AHashMap;
use shoal_components::{COMMON_OPCODES, Flags, Op, Traits};

use super::{Needs, Rule, Term, VARIABLES};

/// Float permissions must be on each float instruction that the pattern matches.
pub(super) const NEEDS: [(&str, Flags, Needs); 10] = [
    ("contract", Flags::CONTRACT, Needs::empty()),
    ("reassociate", Flags::REASSOCIATE, Needs::empty()),
    ("no_nan", Flags::NO_NAN, Needs::empty()),
    ("no_infinity", Flags::NO_INFINITY, Needs::empty()),
    ("no_signed_zero", Flags::NO_SIGNED_ZERO, Needs::empty()),
    ("unflushed", Flags::empty(), Needs::UNFLUSHED),
    ("preserved", Flags::empty(), Needs::PRESERVED.union(Needs::UNFLUSHED)),
    ("scalar", Flags::empty(), Needs::SCALAR_PHASE),
    ("vector", Flags::empty(), Needs::VECTOR_PHASE),
    ("address", Flags::empty(), Needs::ADDRESS.union(Needs::SCALAR_PHASE)),
];

static OPCODES: LazyLock<AHashMap<&str, Op>> = LazyLock::new(|| {
    let rows = COMMON_OPCODES.iter().zip(0..).filter(|(info, _)| info.traits.contains(Traits::COMPONENTWISE));
    rows.map(|(info, number)| (info.name, Op(number))).collect()
});

/// A rule of which only the first opcode has been read.
pub(super) struct Line {
    pub root: Op,
    pub text: &'static str,
    /// Which word it takes from each pair of braces.
    choice: usize,
}

pub(super) fn lines(sources: &[&'static str]) -> Vec<Line> {
    let mut lines = Vec::with_capacity(512);
    for text in sources.iter().flat_map(|source| source.lines()).filter(|line| line.starts_with('(')) {
        let root = words(text).next().unwrap_or_default();
        let braces = text.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
        let choices = braces.map_or(1, |(inside, _)| inside.split(',').count());
        lines.extend((0..choices).map(|choice| Line { root: OPCODES[choose(root, choice)], text, choice }));
    }
    lines
}

impl Line {
    pub fn rule(&self) -> Rule {
        let rule = rule(&mut words(self.text).map(|word| choose(word, self.choice)).peekable());
        rule.unwrap_or_else(|| panic!("a rule is malformed: {}", self.text))
    }
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_ascii_whitespace().map(|word| word.trim_start_matches('(').trim_end_matches(')'))
}

fn choose(word: &str, choice: usize) -> &str {
    let choices = word.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    choices.and_then(|choices| choices.split(',').nth(choice)).unwrap_or(word)
}

fn rule<'w>(words: &mut Peekable<impl Iterator<Item = &'w str>>) -> Option<Rule> {
    let pattern = term(words)?;
    words.next_if_eq(&"=>")?;
    let replacement = term(words)?;
    let (conditions, permissions, needs) = Default::default();
    let mut rule = Rule { pattern, replacement, conditions, permissions, needs };
    while words.next_if_eq(&"if").is_some() {
        rule.conditions.push(term(words)?);
    }
    words.next_if_eq(&"needs");
    for word in words {
        let &(_, permissions, needs) = NEEDS.iter().find(|need| need.0 == word)?;
        rule.permissions |= permissions;
        rule.needs |= needs;
    }
    Some(rule)
}

/// Each operation has a fixed number of operands, so the parentheses are only for people.
fn term<'w>(words: &mut impl Iterator<Item = &'w str>) -> Option<Term> {
    let variable = |word: &str| VARIABLES.iter().position(|&name| name == word).map(|index| index as u8);
    let word = words.next()?;
    if let Some(&op) = OPCODES.get(word.trim_end_matches('!')) {
        let operands = (0..op.info().least_operands).map(|_| term(words)).collect::<Option<_>>()?;
        return Some(Term::apply(op, word.ends_with('!'), operands));
    }
    Some(match (word, variable(word)) {
        (_, Some(index)) if word.starts_with('#') => Term::Constant(index),
        (_, Some(index)) => Term::Variable(index),
        ("true" | "false", _) => Term::Truth(word == "true"),
        ("width", _) => Term::Width,
        ("bits", _) => Term::Bits(variable(words.next()?)?),
        ("normal", _) => Term::Normal(Box::new(term(words)?)),
        _ => Term::Number(word.parse().ok()?),
    })
}
