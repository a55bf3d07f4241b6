//! What each operation gives, and the flags that it sets.

use super::float::{self, FloatOperation};
use super::instruction::Integer;
use crate::emulation::bits::{Flow, Tracked, flag, low_mask};
use crate::emulation::float::Rounding;

pub const ZERO: u32 = 1;
pub const SIGN: u32 = 2;
pub const CARRY: u32 = 4;
pub const OVERFLOW: u32 = 8;

/// A bare number is the width in bits.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Add(u32, Sum),
    Multiply(Multiplier),
    MultiplyAdd(Multiplier, Sum),
    Distance(Integer),
    /// With a bit each for less, equal and greater.
    Compare(Integer, u32),
    Min(Integer),
    Max(Integer),
    ShiftLeft(u32),
    ShiftRight(Integer),
    And(u32),
    Or(u32),
    Xor(u32),
    Second(u32),
    Select,
    Convert(Conversion),
    Float {
        operation: FloatOperation,
        saturates: bool,
    },
    /// For each lane of a quad, the lane that gives its first source, and what it does.
    Quad {
        partners: [usize; 4],
        codes: [u32; 4],
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Addition {
    Add,
    Subtract,
    SubtractFrom,
    /// From this flag register.
    WithCarry(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Sum {
    pub addition: Addition,
    pub saturates: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Multiplier {
    factors: [Integer; 2],
    shift: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Integer(Integer),
    Float(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    pub from: Number,
    pub to: Number,
    pub result_bits: u32,
    pub is_absolute: bool,
    pub is_negated: bool,
    pub saturates: bool,
    pub is_integral: bool,
    pub rounding: Rounding,
}

pub struct Outcome {
    pub value: u32,
    pub flags: u32,
}

impl Outcome {
    pub fn integer(value: u64, bits: u32) -> Self {
        let value = value & low_mask(bits);
        Self {
            value: value as u32,
            flags: u32::from(value == 0) * ZERO + u32::from(flag(value, bits - 1)) * SIGN,
        }
    }

    fn with(self, carry: bool, overflow: bool) -> Self {
        Self { flags: self.flags + u32::from(carry) * CARRY + u32::from(overflow) * OVERFLOW, ..self }
    }
}

impl Multiplier {
    pub fn narrow(are_signed: [bool; 2]) -> Self {
        Self { factors: are_signed.map(|is_signed| Integer { bits: 16, is_signed }), shift: 0 }
    }

    pub fn wide(is_signed: bool, shift: u32) -> Self {
        Self { factors: [Integer { bits: 24, is_signed }; 2], shift }
    }

    pub fn operand_bits(self) -> u32 {
        self.factors[0].bits.next_power_of_two()
    }

    fn product(self, a: u64, b: u64) -> u64 {
        ((self.factors[0].extend(a) * self.factors[1].extend(b)) >> self.shift) as u64
    }
}

impl Sum {
    const PLAIN: Self = Self { addition: Addition::Add, saturates: false };

    fn of(self, a: u64, b: u64, carry: u64, bits: u32) -> Outcome {
        let (a, b, carry) = match self.addition {
            Addition::Add => (a, b, 0),
            Addition::Subtract => (a, !b, 1),
            Addition::SubtractFrom => (!a, b, 1),
            Addition::WithCarry(_) => (a, b, carry),
        };
        let total = |integer: Integer| integer.extend(a) + integer.extend(b) + carry as i64;
        let exact = total(Integer::signed(bits));
        let clamped = Integer::signed(bits).clamp(exact);
        Outcome::integer(if self.saturates { clamped } else { exact } as u64, bits)
            .with(total(Integer::unsigned(bits)) >> bits != 0, clamped != exact)
    }
}

/// `lost` is the last bit that a count within the width shifts out.
fn shifted(value: u64, count: u64, bits: u32, result: u64, lost: impl Fn(u32) -> u32) -> Outcome {
    let carry = (1..bits.into()).contains(&count) && flag(value, lost(count as u32));
    Outcome::integer(result, bits).with(carry, count == 1 && flag(value ^ result, bits - 1))
}

impl Operation {
    pub const ADD: Self = Self::Add(32, Sum::PLAIN);

    pub fn carry_register(self) -> Option<usize> {
        let (Self::Add(_, sum) | Self::MultiplyAdd(_, sum)) = self else { return None };
        if let Addition::WithCarry(register) = sum.addition { Some(register) } else { None }
    }

    /// Any carry rides in bit 32 of the first source.
    fn evaluate(self, [a, b, c]: [u64; 3], lane: usize) -> Outcome {
        let carry = a >> 32;
        match self {
            Self::Add(bits, sum) => sum.of(a, b, carry, bits),
            Self::Multiply(multiplier) => Outcome::integer(multiplier.product(a, b), 32),
            Self::MultiplyAdd(multiplier, sum) => sum.of(multiplier.product(a, b), c, carry, 32),
            Self::Distance(integer) => Sum::PLAIN.of(integer.extend(a).abs_diff(integer.extend(b)), c, 0, 32),
            Self::Compare(integer, relations) => {
                let relation = integer.extend(a).cmp(&integer.extend(b)) as i32 + 1;
                Outcome::integer(u64::from(relations >> relation & 1).wrapping_neg(), integer.bits)
            }
            Self::Min(integer) => {
                Outcome::integer(integer.extend(a).min(integer.extend(b)) as u64, integer.bits)
            }
            Self::Max(integer) => {
                Outcome::integer(integer.extend(a).max(integer.extend(b)) as u64, integer.bits)
            }
            Self::ShiftLeft(bits) => shifted(a, b, bits, a << b.min(32), |count| bits - count),
            Self::ShiftRight(integer) => {
                shifted(a, b, integer.bits, (integer.extend(a) >> b.min(32)) as u64, |count| count - 1)
            }
            Self::And(bits) => Outcome::integer(a & b, bits),
            Self::Or(bits) => Outcome::integer(a | b, bits),
            Self::Xor(bits) => Outcome::integer(a ^ b, bits),
            Self::Second(bits) => Outcome::integer(b, bits),
            Self::Select => float::select([a, b, c]),
            Self::Convert(conversion) => float::convert(conversion, a),
            Self::Float { operation, saturates } => operation.evaluate([a, b, c], saturates),
            Self::Quad { codes, .. } => float::quad(codes[lane % 4], a, b),
        }
    }

    /// The result and its flags, each with the bits that depend on something never written.
    pub fn apply(self, mut sources: [Tracked; 3], lane: usize) -> [Tracked; 2] {
        let Outcome { value, flags } = self.evaluate(sources.map(|source| source.value), lane);
        let flow = match self {
            Self::And(_) | Self::Or(_) | Self::Xor(_) | Self::Second(_) => Flow::Bitwise,
            Self::ShiftLeft(_) | Self::ShiftRight(_) if sources[1].undefined == 0 => Flow::Bitwise,
            Self::Select if sources[2].undefined == 0 => Flow::Bitwise,
            Self::Add(_, Sum { saturates: false, .. })
            | Self::Multiply(Multiplier { shift: 0, .. })
            | Self::MultiplyAdd(Multiplier { shift: 0, .. }, Sum { saturates: false, .. }) => Flow::Upward,
            Self::Quad { codes, .. } if codes[lane % 4] == float::QUAD_SECOND => {
                sources[0].undefined = 0;
                Flow::Whole
            }
            _ => Flow::Whole,
        };
        let result =
            |a: i64, b: i64, c: i64| self.evaluate([a, b, c].map(|bits| bits as u64), lane).value.into();
        let undefined = flow.undefined(result, sources) & low_mask(32);
        [
            Tracked { value: value.into(), undefined },
            Tracked { value: flags.into(), undefined: if undefined == 0 { 0 } else { 15 } },
        ]
    }
}
