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

use std::sync::OnceLock;

use bitflags::bitflags;
use shoal_components::{COMMON_OPCODES, Flags, Op, Traits, class};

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
        /// The shader asks for denormals to be preserved.
        const PRESERVED = 1 << 4;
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
pub(super) struct Shape(pub u8);

impl Shape {
    pub const OTHER: Self = Self(0);
    pub const CONSTANT: Self = Self(1);
    /// Only the index splits these off from other constants.
    pub const SMALL_CONSTANT: Self = Self(2);
    pub const SELECT: Self = Self(3);
    const FIRST_FREE: u8 = 4;
    const COUNT: usize = 64;

    #[inline]
    pub fn is_constant(self) -> bool {
        self == Self::CONSTANT || self == Self::SMALL_CONSTANT
    }

    /// Opcodes may share a shape: the index only has to let each match through.
    #[inline]
    pub fn of(op: Op) -> Self {
        static SHAPES: [Shape; Op::FIRST_TARGET as usize] = {
            let mut shapes = [Shape::OTHER; _];
            let (mut row, free) = (0, Shape::COUNT - Shape::FIRST_FREE as usize);
            while row < COMMON_OPCODES.len() {
                if COMMON_OPCODES[row].traits.contains(Traits::COMPONENTWISE) {
                    shapes[row] = Shape(Shape::FIRST_FREE + (row % free) as u8);
                }
                row += 1;
            }
            shapes[Op::Select.0 as usize] = Shape::SELECT;
            shapes
        };
        SHAPES[op.0 as usize % SHAPES.len()]
    }
}

/// The rules for one opcode. Bit `n` of a mask stands for rule `n`.
struct Family {
    rules: Vec<Candidate>,
    accepting: [[u64; Shape::COUNT]; 3],
    /// Rules whose first two operands are the same value.
    repeating: u64,
}

/// A line, with the first two operands of its pattern as they are written, or swapped.
struct Candidate {
    line: &'static parse::Line,
    is_swapped: bool,
    orders: OnceLock<Vec<Rule>>,
}

impl Candidate {
    /// A rule for each order of the inner operations' operands. One small module tries few, so it parses few.
    #[inline]
    fn orders(&self) -> &[Rule] {
        self.orders.get_or_init(|| {
            let mut rule = self.line.rule();
            let patterns = inner_orders(std::mem::replace(&mut rule.pattern, Term::Width));
            let rule_for = |mut pattern: Term| {
                if self.is_swapped {
                    pattern.operands_mut().swap(0, 1);
                }
                Rule { pattern, ..rule.clone() }
            };
            patterns.into_iter().map(rule_for).collect()
        })
    }
}

impl Family {
    /// A family is indexed when its opcode is first met.
    #[inline]
    fn of(op: Op) -> Option<&'static Self> {
        static FAMILIES: [OnceLock<Option<Box<Family>>>; COMMON_OPCODES.len()] =
            [const { OnceLock::new() }; _];
        FAMILIES[op.0 as usize].get_or_init(|| Self::read(op)).as_deref()
    }

    #[cold]
    fn read(op: Op) -> Option<Box<Self>> {
        static LINES: &[Option<parse::Line>] = &parse::lines(&SOURCES);
        let name = op.info().name;
        let mut family = Self { rules: Vec::new(), accepting: [[0; _]; _], repeating: 0 };
        for line in LINES.iter().map_while(Option::as_ref).filter(|line| line.root == name) {
            let (mut operands, repeats) = line.outline();
            family.add(Candidate { line, is_swapped: false, orders: OnceLock::new() }, &operands, repeats);
            if op.is(Traits::COMMUTATIVE) && !operands[1].is_constant() && !repeats {
                operands.swap(0, 1);
                family.add(Candidate { line, is_swapped: true, orders: OnceLock::new() }, &operands, repeats);
            }
        }
        (!family.rules.is_empty()).then(|| Box::new(family))
    }

    fn add(&mut self, rule: Candidate, operands: &[Term], repeats: bool) {
        let bit = 1u64.checked_shl(self.rules.len() as u32).expect("an opcode has at most 64 rules");
        for (masks, operand) in self.accepting.iter_mut().zip(operands) {
            let (first, last) = match *operand {
                Term::Apply { op, .. } => (Shape::of(op), Shape::of(op)),
                Term::Number(-1.0 | 0.0 | 1.0) | Term::Truth(_) => {
                    (Shape::SMALL_CONSTANT, Shape::SMALL_CONSTANT)
                }
                Term::Constant(_) | Term::Number(_) => (Shape::CONSTANT, Shape::SMALL_CONSTANT),
                _ => (Shape::OTHER, Shape(Shape::COUNT as u8 - 1)),
            };
            masks[first.0.into()..=last.0.into()].iter_mut().for_each(|mask| *mask |= bit);
        }
        if repeats {
            self.repeating |= bit;
        }
        self.rules.push(rule);
    }
}

impl Term {
    fn operands_mut(&mut self) -> &mut [Term] {
        if let Term::Apply { operands, .. } = self { operands } else { &mut [] }
    }

    #[inline]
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

/// A pattern in each order of its inner commutative operands, so that matching never goes back.
fn inner_orders(pattern: Term) -> Vec<Term> {
    let mut paths = Vec::new();
    find_swappable(&pattern, &mut Vec::new(), &mut paths);
    let mut patterns = vec![pattern];
    // Inner operations come first, so no swap moves one that is still to be swapped.
    for path in paths.iter().filter(|path| !path.is_empty()) {
        let unswapped = patterns.len();
        patterns.extend_from_within(..);
        for pattern in &mut patterns[unswapped..] {
            path.iter().fold(pattern, |term, &step| &mut term.operands_mut()[step]).operands_mut().swap(0, 1);
        }
    }
    patterns
}

fn find_swappable(term: &Term, path: &mut Vec<usize>, found: &mut Vec<Vec<usize>>) {
    let Term::Apply { op, operands, .. } = term else { return };
    for (position, operand) in operands.iter().enumerate() {
        path.push(position);
        find_swappable(operand, path, found);
        path.pop();
    }
    if op.is(Traits::COMMUTATIVE) && !operands[1].is_constant() && operands[0] != operands[1] {
        found.push(path.clone());
    }
}

#[derive(PartialEq, Eq)]
enum Role {
    Data,
    Condition,
    Amount,
    Scale,
}

#[inline]
fn role(op: Op, position: usize) -> Role {
    match (op, position) {
        (Op::Select, 0) => Role::Condition,
        (Op::Shl | Op::UShr | Op::SShr | Op::UBitExtract | Op::SBitExtract, 1..) => Role::Amount,
        (Op::VectorTimesScalar, 1) => Role::Scale,
        _ => Role::Data,
    }
}

#[inline]
fn is_compare(op: Op) -> bool {
    op.is_in(class::TEST)
}
