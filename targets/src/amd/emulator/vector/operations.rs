//! What describes a vector ALU operation, and how its number finds it.

use super::super::bits::Flow::{self, Bitwise, Upward, Whole};
use super::super::bits::IntegerFunction;
use super::super::chip::{Chip, NO, Numbers};
use super::super::float::Real;
use super::super::operand::Type::{self, F16, F32, F64, I16, I32, I64, Mask, U16, U32, U64};
use super::table::OPERATIONS;

/// Each encoding's opcodes start at one of these. Comparisons, and what only VOP3 has, count from 0.
pub const VOP2: u32 = 0x400;
pub const VOP1: u32 = 0x500;
pub const VOP3P: u32 = 0x600;
pub const VINTRP: u32 = 0x700;
const COMPARISONS: u32 = 0x100;

macro_rules! encodings {
    ($($name:ident => $first:ident;)*) => {$(
        pub const fn $name([vega, rdna2, rdna3]: Numbers) -> Numbers {
            [$first + vega, $first + rdna2, $first + rdna3]
        }
    )*};
}

encodings! {
    vop2 => VOP2;
    vop1 => VOP1;
    vop3p => VOP3P;
    vintrp => VINTRP;
}

/// Whether the operation has no short encoding.
pub fn is_only_vop3(number: u32) -> bool {
    (COMPARISONS..VOP2).contains(&number)
}

#[derive(Clone, Copy)]
pub enum Function {
    /// On the sources' bits, extended by their types.
    Integer(IntegerFunction, Flow),
    /// The same, and the lane's bit of the scalar result says whether 32 bits were too few.
    Carrying(IntegerFunction),
    /// On the sources' values. The result is converted to its type.
    Numeric(fn(f64, f64, f64) -> f64),
    Rounded(fn(f64, f64, f64) -> Real),
    /// Flushes denormals, and rounds the product in the given type before it adds.
    MultiplyAdd(fn(f64, f64) -> f64, Type),
    /// Rounds to 32 bits before it converts.
    MixedFma,
    /// The sources are two low halves, the addend, and two high halves.
    HalfDot,
    WideMultiplyAdd,
    DivisionScale,
    DivisionFma,
    /// A bit each for less, equal, greater and unordered.
    Compare(u32),
    Class,
    /// Counts the bits of lanes below this one, in a mask that starts at the given lane.
    CountBelow(u32),
}

/// What a 16-bit result does to the rest of its register. A row says it for Vega: RDNA always preserves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Zero,
    SignExtend,
    Preserve,
    /// The manual does not say, and LLVM and ACO both avoid relying on it.
    Unknown,
}

/// Where the operands come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// The literal is the second source.
    ConstantFactor,
    ConstantAddend,
    /// Runs once for each half.
    Packed,
    /// Each source is a 32-bit float or a half.
    Mixed,
    MixedHigh,
    /// The first two sources are pairs of halves.
    HalfDot,
    /// A dot product of parts of so many bits, whose `neg` bits say which factor is signed.
    SignedByNeg(u32),
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Traits: u16 {
        /// Flushes denormals in every mode.
        const FLUSHES = 1;
        const TRANSCENDENTAL = 1 << 1;
        /// The destination is the third source.
        const ACCUMULATES = 1 << 2;
        const ONLY_SHORT = 1 << 3;
        /// Reads one scalar value at most on RDNA too.
        const ONE_SCALAR = 1 << 4;
        const NO_DPP = 1 << 5;
        const IGNORES_CLAMP = 1 << 6;
        /// The result is two halves, each of which follows one source.
        const PACKS_FLOATS = 1 << 7;
        const WRITES_EXEC = 1 << 8;
    }
}

#[derive(Clone, Copy)]
pub struct Operation {
    numbers: Numbers,
    pub name: &'static str,
    pub result: Type,
    pub sources: &'static [Type],
    pub function: Function,
    pub rest: Rest,
    pub form: Form,
    traits: Traits,
}

impl Operation {
    pub const fn rest(self, rest: Rest) -> Self {
        Self { rest, ..self }
    }

    pub const fn form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub const fn with(self, traits: Traits) -> Self {
        Self { traits: self.traits.union(traits), ..self }
    }

    #[inline]
    pub fn has(&self, traits: Traits) -> bool {
        self.traits.bits() & traits.bits() != 0
    }

    pub fn has_scalar_result(&self) -> bool {
        use Function::{Carrying, DivisionScale, WideMultiplyAdd};
        self.result == Mask || matches!(self.function, Carrying(_) | WideMultiplyAdd | DivisionScale)
    }

    pub fn has_constant(&self) -> bool {
        matches!(self.form, Form::ConstantFactor | Form::ConstantAddend)
    }

    pub fn full_name(&self) -> String {
        const FLOAT: [&str; 16] = [
            "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt",
            "tru",
        ];
        const INTEGER: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];
        let kind = self.sources[0];
        let condition = match self.function {
            Function::Compare(condition) if kind.is_float() => FLOAT[condition as usize],
            Function::Compare(condition) => INTEGER[condition as usize],
            Function::Class => "class",
            _ => return self.name.into(),
        };
        let exec = if self.has(Traits::WRITES_EXEC) { "x" } else { "" };
        format!("{}{exec}_{condition}_{kind:?}", self.name).to_lowercase()
    }
}

type Types = &'static [Type];

pub const fn row(
    numbers: Numbers,
    name: &'static str,
    result: Type,
    sources: Types,
    function: Function,
) -> Operation {
    let traits =
        if matches!(function, Function::MultiplyAdd(..)) { Traits::FLUSHES } else { Traits::empty() };
    Operation { numbers, name, result, sources, function, rest: Rest::Zero, form: Form::Plain, traits }
}

macro_rules! row_makers {
    ($($maker:ident($function:ident: $type:ty) => $made:expr;)*) => {$(
        pub const fn $maker(numbers: Numbers, name: &'static str, result: Type, sources: Types, $function: $type) -> Operation {
            row(numbers, name, result, sources, $made)
        }
    )*};
}

row_makers! {
    integer(function: IntegerFunction) => Function::Integer(function, Whole);
    bitwise(function: IntegerFunction) => Function::Integer(function, Bitwise);
    adding(function: IntegerFunction) => Function::Integer(function, Upward);
    carrying(function: IntegerFunction) => Function::Carrying(function);
    numeric(function: fn(f64, f64, f64) -> f64) => Function::Numeric(function);
    rounded(function: fn(f64, f64, f64) -> Real) => Function::Rounded(function);
}

/// The first of eight comparisons, their sources, and their first condition.
const ORDERINGS: [(Numbers, Types, u32); 12] = [
    ([0x20, 0xc8, 0x00], &[F16; 2], 0),
    ([0x28, 0xe8, 0x08], &[F16; 2], 8),
    ([0x40, 0x00, 0x10], &[F32; 2], 0),
    ([0x48, 0x08, 0x18], &[F32; 2], 8),
    ([0x60, 0x20, 0x20], &[F64; 2], 0),
    ([0x68, 0x28, 0x28], &[F64; 2], 8),
    ([0xa0, 0x88, 0x30], &[I16; 2], 0),
    ([0xa8, 0xa8, 0x38], &[U16; 2], 0),
    ([0xc0, 0x80, 0x40], &[I32; 2], 0),
    ([0xc8, 0xc0, 0x48], &[U32; 2], 0),
    ([0xe0, 0xa0, 0x50], &[I64; 2], 0),
    ([0xe8, 0xe0, 0x58], &[U64; 2], 0),
];

const CLASSES: [(Numbers, Types); 4] = [
    ([0x10, 0x88, 0x7e], &[F32, U32]),
    ([0x12, 0xa8, 0x7f], &[F64, U32]),
    ([0x14, 0x8f, NO], &[F16, U32]),
    ([NO, NO, 0x7d], &[F16, U16]),
];

fn find_comparison(opcode: u32, chip: Chip) -> Option<Operation> {
    let exec_bit = chip.pick([if opcode < 0x20 { 1 } else { 0x10 }, 0x10, 0x80]);
    let plain = opcode & !exec_bit;
    let (sources, function) = match CLASSES.iter().find(|class| chip.pick(class.0) == plain) {
        Some(&(_, sources)) => (sources, Function::Class),
        None => {
            let &(_, sources, first) = ORDERINGS.iter().find(|group| chip.pick(group.0) == plain & !7)?;
            if chip.is_rdna() && matches!(sources[0], I16 | U16) && matches!(plain & 7, 0 | 7) {
                return None;
            }
            (sources, Function::Compare(first + (plain & 7)))
        }
    };
    let operation = row([opcode; 3], "v_cmp", Mask, sources, function);
    Some(if plain == opcode { operation } else { operation.with(Traits::WRITES_EXEC) })
}

pub fn find(number: u32, chip: Chip) -> Option<Operation> {
    if number < COMPARISONS {
        return find_comparison(number, chip);
    }
    OPERATIONS.iter().find(|operation| chip.pick(operation.numbers) == number).copied()
}
