//! Algebraic rewrites as data, one to a line of the `.rules` files:
//!
//! ```text
//! PATTERN => REPLACEMENT [if CONDITION]... [needs NEED...]
//! (shl (shl x #a) #b) => (shl x (iadd #a #b)) if (ult (iadd #a #b) width)
//! ```
//!
//! - `x y z w` match any value, `p q` booleans, and `#a #b #c #d` constants. A number matches a
//!   constant with that number in each lane. `(op! ...)` matches only a value with one use.
//! - A constant operand of a commutative operation is always the second. Other orders are tried.
//! - `{a,b}` makes one rule for each choice. Several braces in a line choose in step.
//! - Operations on constants are evaluated. There, `width` is the width of `x`, `(bits x)` the bits
//!   that `x` may have set, and `(normal #a)` whether a float is finite and neither zero nor denormal.
//! - The needs are those of [`parse::NEEDS`]. The first rule that applies wins.
//!
//! Masks by opcode and by what produces each operand leave few rules to try, most often none.

mod apply;
mod parse;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use bitflags::bitflags;
use shoal_components::*;

const SOURCES: [&str; 3] =
    [include_str!("integer.rules"), include_str!("logic.rules"), include_str!("float.rules")];
const VARIABLES: [&str; 10] = ["x", "y", "z", "w", "p", "q", "#a", "#b", "#c", "#d"];

#[derive(Clone, Debug, PartialEq)]
enum Term {
    /// An index into [`VARIABLES`].
    Variable(u8),
    Constant(u8),
    Number(f64),
    Truth(bool),
    Width,
    Bits(u8),
    Normal(Box<Term>),
    Apply {
        op: Op,
        once: bool,
        operands: Vec<Term>,
        /// The variable whose type its data operands have, or else they take that of their place.
        typed_by: Option<u8>,
        is_constant: bool,
    },
}

bitflags! {
    /// What a rule needs beyond float permissions.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    struct Needs: u8 {
        /// The shader does not ask for denormals to be flushed.
        const UNFLUSHED = 1;
        const SCALAR_PHASE = 1 << 1;
        const VECTOR_PHASE = 1 << 2;
        /// The result feeds an address.
        const ADDRESS = 1 << 3;
    }
}

#[derive(Clone, Debug)]
struct Rule {
    pattern: Term,
    replacement: Term,
    conditions: Vec<Term>,
    permissions: Flags,
    needs: Needs,
}

/// What an operand is, as far as the index tells patterns apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape(u8);

impl Shape {
    pub const OTHER: Self = Self(0);
    pub const CONSTANT: Self = Self(1);
    /// Only the index splits these off from other constants.
    const SMALL_CONSTANT: Self = Self(2);
    pub const SELECT: Self = Self(3);
    const FIRST_FREE: u8 = 4;
    const COUNT: usize = 64;
}

/// The rules for one opcode. Bit `n` of a mask stands for rule `n`.
struct Family {
    rules: Vec<Rule>,
    accepting: [[u64; Shape::COUNT]; 3],
    /// Rules whose first two operands are the same value.
    repeating: u64,
}

pub(super) struct Rules {
    shapes: [Shape; Op::FIRST_TARGET as usize],
    families: Vec<Option<Box<Family>>>,
}

impl Rules {
    pub fn get() -> &'static Self {
        static RULES: LazyLock<Rules> = LazyLock::new(Rules::new);
        &RULES
    }

    #[inline]
    pub fn shape(&self, op: Op) -> Shape {
        self.shapes[op.0 as usize % self.shapes.len()]
    }

    fn new() -> Self {
        let families = COMMON_OPCODES.iter().map(|_| None).collect();
        let mut rules = Self { shapes: [Shape::OTHER; Op::FIRST_TARGET as usize], families };
        rules.shapes[Op::Select.0 as usize] = Shape::SELECT;
        let mut shapes_given = 0;
        for (_, rule) in parse::rules(&SOURCES) {
            for pattern in orders(&rule.pattern) {
                rules.add(Rule { pattern, ..rule.clone() }, &mut shapes_given);
            }
        }
        rules
    }

    fn add(&mut self, rule: Rule, shapes_given: &mut u8) {
        let Term::Apply { op, operands, .. } = &rule.pattern else { panic!("a pattern is an operation") };
        let family = self.families[op.0 as usize].get_or_insert_with(|| {
            Box::new(Family { rules: Vec::new(), accepting: [[0; _]; _], repeating: 0 })
        });
        let bit = 1u64.checked_shl(family.rules.len() as u32).expect("an opcode has at most 64 rules");
        for (position, masks) in family.accepting.iter_mut().enumerate() {
            let accepted = match operands.get(position) {
                Some(Term::Apply { op, .. }) => {
                    let shape = &mut self.shapes[op.0 as usize];
                    if *shape == Shape::OTHER {
                        // Opcodes may share a shape: the index only has to let each match through.
                        *shape = Shape(
                            Shape::FIRST_FREE + *shapes_given % (Shape::COUNT as u8 - Shape::FIRST_FREE),
                        );
                        *shapes_given += 1;
                    }
                    shape.0..=shape.0
                }
                Some(Term::Number(-1.0 | 0.0 | 1.0) | Term::Truth(_)) => {
                    Shape::SMALL_CONSTANT.0..=Shape::SMALL_CONSTANT.0
                }
                Some(Term::Constant(_) | Term::Number(_)) => Shape::CONSTANT.0..=Shape::SMALL_CONSTANT.0,
                _ => 0..=Shape::COUNT as u8 - 1,
            };
            accepted.for_each(|shape| masks[shape as usize] |= bit);
        }
        if operands.get(1) == operands.first() {
            family.repeating |= bit;
        }
        family.rules.push(rule);
    }
}

impl Term {
    fn is_constant(&self) -> bool {
        match self {
            Term::Variable(_) => false,
            &Term::Apply { is_constant, .. } => is_constant,
            _ => true,
        }
    }

    fn apply(op: Op, once: bool, operands: Vec<Term>) -> Self {
        let mut data = operands.iter().enumerate().filter(|&(position, _)| role(op, position) == Role::Data);
        let typed_by = data.find_map(|(_, operand)| match *operand {
            Term::Variable(variable) | Term::Constant(variable) | Term::Bits(variable) => Some(variable),
            Term::Apply { op, typed_by, .. } if !is_compare(op) => typed_by,
            _ => None,
        });
        Term::Apply { op, once, typed_by, is_constant: operands.iter().all(Term::is_constant), operands }
    }
}

/// A pattern in each order of its commutative operands, so that matching never goes back.
fn orders(pattern: &Term) -> Vec<Term> {
    let &Term::Apply { op, once, ref operands, .. } = pattern else { return vec![pattern.clone()] };
    let mut lists = vec![Vec::new()];
    for operand in operands {
        let choices = orders(operand);
        let extend = |list: &Vec<Term>, choice: &Term| list.iter().chain([choice]).cloned().collect();
        lists =
            lists.iter().flat_map(|list| choices.iter().map(move |choice| extend(list, choice))).collect();
    }
    if op.is(Traits::COMMUTATIVE) && !operands[1].is_constant() && operands[0] != operands[1] {
        lists.extend_from_within(..);
        let half = lists.len() / 2;
        lists[half..].iter_mut().for_each(|list| list.swap(0, 1));
    }
    lists.into_iter().map(|operands| Term::apply(op, once, operands)).collect()
}

#[derive(PartialEq, Eq)]
enum Role {
    Data,
    Condition,
    Amount,
    Scale,
}

fn role(op: Op, position: usize) -> Role {
    match (op, position) {
        (Op::Select, 0) => Role::Condition,
        (Op::Shl | Op::UShr | Op::SShr | Op::UBitExtract | Op::SBitExtract, 1..) => Role::Amount,
        (Op::VectorTimesScalar, 1) => Role::Scale,
        _ => Role::Data,
    }
}

fn is_compare(op: Op) -> bool {
    op.is_between(Op::IEq, Op::IsInf)
}
