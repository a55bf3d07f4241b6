//! Reads the rules. They are part of the program, so a fault in one is a panic that their tests meet.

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

const MAX_LINES: usize = 640;

static OPCODES: LazyLock<AHashMap<&str, Op>> = LazyLock::new(|| {
    let rows = COMMON_OPCODES.iter().zip(0..).filter(|(info, _)| info.traits.contains(Traits::COMPONENTWISE));
    rows.map(|(info, number)| (info.name, Op(number))).collect()
});

/// A rule of which only the first opcode has been read.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub root: &'static str,
    pub text: &'static str,
    /// Which word it takes from each pair of braces.
    choice: usize,
}

/// The program's own are found while it is compiled.
pub(super) const fn lines(mut sources: &[&'static str]) -> [Option<Line>; MAX_LINES] {
    let (mut lines, mut count, mut unread) = ([None; _], 0, "");
    loop {
        if unread.is_empty() {
            let [source, others @ ..] = sources else { return lines };
            (unread, sources) = (source, others);
        }
        let text;
        (text, unread) = split(unread, b'\n');
        let [b'(', ..] = text.as_bytes() else { continue };
        let root = split(text.split_at(1).1, b' ').0;
        let (mut choices, mut choice) = (split(split(text, b'{').1, b'}').0, 0);
        while choice == 0 || !choices.is_empty() {
            lines[count] = Some(Line { root: choose(root, choice), text, choice });
            (choices, choice, count) = (split(choices, b',').1, choice + 1, count + 1);
        }
    }
}

impl Line {
    /// The pattern's operands, without their own; and whether the first two are the same.
    pub fn outline(&self) -> (Vec<Term>, bool) {
        let (pattern, mut depth) = (split(self.text, b'=').0.trim_ascii_end(), 0);
        let is_between = |character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            character == ' ' && depth == 0
        };
        let texts: Vec<_> = pattern[1..pattern.len() - 1].split(is_between).skip(1).collect();
        let head = |text: &&str| match text.strip_prefix('(') {
            Some(inside) => {
                let op = opcode(choose(split(inside, b' ').0, self.choice))?;
                Some(Term::Apply {
                    op,
                    once: false,
                    operands: Vec::new(),
                    typed_by: None,
                    is_constant: false,
                })
            }
            None => term(&mut std::iter::once(choose(text, self.choice))),
        };
        let heads = texts.iter().map(|text| head(text).unwrap_or_else(|| self.refuse())).collect();
        (heads, texts.get(1) == texts.first())
    }

    fn refuse(&self) -> ! {
        panic!("a rule is malformed: {}", self.text)
    }

    pub fn rule(&self) -> Rule {
        let rule = rule(&mut words(self.text).map(|word| choose(word, self.choice)).peekable());
        rule.unwrap_or_else(|| self.refuse())
    }
}

fn opcode(word: &str) -> Option<Op> {
    OPCODES.get(word.strip_suffix('!').unwrap_or(word)).copied()
}

/// What is before the first `mark`, and what is behind it.
const fn split(text: &str, mark: u8) -> (&str, &str) {
    let mut at = 0;
    while at < text.len() && text.as_bytes()[at] != mark {
        at += 1;
    }
    let (before, rest) = text.split_at(at);
    (before, if rest.is_empty() { rest } else { rest.split_at(1).1 })
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_ascii_whitespace().map(|word| split(word.strip_prefix('(').unwrap_or(word), b')').0)
}

const fn choose(word: &str, mut choice: usize) -> &str {
    let [b'{', .., b'}'] = word.as_bytes() else { return word };
    let mut choices = word.split_at(word.len() - 1).0.split_at(1).1;
    while choice > 0 {
        (choices, choice) = (split(choices, b',').1, choice - 1);
    }
    split(choices, b',').0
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
    Some(match (word, variable(word)) {
        (_, Some(index)) if word.starts_with('#') => Term::Constant(index),
        (_, Some(index)) => Term::Variable(index),
        ("true" | "false", _) => Term::Truth(word == "true"),
        ("width", _) => Term::Width,
        ("bits", _) => Term::Bits(variable(words.next()?)?),
        ("normal", _) => Term::Normal(Box::new(term(words)?)),
        _ if let Some(op) = opcode(word) => {
            let operands = (0..op.info().least_operands).map(|_| term(words)).collect::<Option<_>>()?;
            Term::apply(op, word.ends_with('!'), operands)
        }
        _ => Term::Number(word.parse().ok()?),
    })
}
