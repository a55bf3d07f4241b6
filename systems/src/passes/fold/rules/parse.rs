//! Reads the rules. They are part of the program, so a fault in one is a panic that any test meets.

use std::iter::Peekable;

use ahash::AHashMap;
use shoal_components::*;

use super::{Needs, Rule, Term, VARIABLES};

/// Float permissions must be on each float instruction that the pattern matches.
pub(super) const NEEDS: [(&str, Flags, Needs); 9] = [
    ("contract", Flags::CONTRACT, Needs::empty()),
    ("reassociate", Flags::REASSOCIATE, Needs::empty()),
    ("no_nan", Flags::NO_NAN, Needs::empty()),
    ("no_infinity", Flags::NO_INFINITY, Needs::empty()),
    ("no_signed_zero", Flags::NO_SIGNED_ZERO, Needs::empty()),
    ("unflushed", Flags::empty(), Needs::UNFLUSHED),
    ("scalar", Flags::empty(), Needs::SCALAR_PHASE),
    ("vector", Flags::empty(), Needs::VECTOR_PHASE),
    ("address", Flags::empty(), Needs::ADDRESS.union(Needs::SCALAR_PHASE)),
];

type Opcodes = AHashMap<&'static str, Op>;

/// Each rule, with its line.
pub(super) fn rules(sources: &[&'static str]) -> Vec<(&'static str, Rule)> {
    let opcodes: Opcodes =
        COMMON_OPCODES.iter().zip(0..).map(|(info, number)| (info.name, Op(number))).collect();
    let lines = sources.iter().flat_map(|source| source.lines());
    let mut rules = Vec::new();
    for line in lines.filter(|line| line.starts_with('(')) {
        let words = line.split([' ', '(', ')']).filter(|word| !word.is_empty());
        let choices = words.clone().map(|word| word.split(',').count()).max().unwrap_or(1);
        for choice in 0..choices {
            let choose =
                |word: &'static str| word.trim_matches(['{', '}']).split(',').nth(choice).unwrap_or(word);
            let rule = rule(&mut words.clone().map(choose).peekable(), &opcodes);
            rules.push((line, rule.unwrap_or_else(|| panic!("a rule is malformed: {line}"))));
        }
    }
    rules
}

fn rule<'w>(words: &mut Peekable<impl Iterator<Item = &'w str>>, opcodes: &Opcodes) -> Option<Rule> {
    let pattern = term(words, opcodes)?;
    words.next_if_eq(&"=>")?;
    let replacement = term(words, opcodes)?;
    let mut rule = Rule {
        pattern,
        replacement,
        conditions: Vec::new(),
        permissions: Flags::empty(),
        needs: Needs::empty(),
    };
    while words.next_if_eq(&"if").is_some() {
        rule.conditions.push(term(words, opcodes)?);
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
fn term<'w>(words: &mut impl Iterator<Item = &'w str>, opcodes: &Opcodes) -> Option<Term> {
    let variable = |word: &str| VARIABLES.iter().position(|&name| name == word).map(|index| index as u8);
    let word = words.next()?;
    if let Some(&op) = opcodes.get(word.trim_end_matches('!')) {
        let operands = (0..op.info().least_operands).map(|_| term(words, opcodes)).collect::<Option<_>>()?;
        return Some(Term::apply(op, word.ends_with('!'), operands));
    }
    Some(match (word, variable(word)) {
        (_, Some(index)) if word.starts_with('#') => Term::Constant(index),
        (_, Some(index)) => Term::Variable(index),
        ("true" | "false", _) => Term::Truth(word == "true"),
        ("width", _) => Term::Width,
        ("bits", _) => Term::Bits(variable(words.next()?)?),
        ("normal", _) => Term::Normal(Box::new(term(words, opcodes)?)),
        _ => Term::Number(word.parse().ok()?),
    })
}
