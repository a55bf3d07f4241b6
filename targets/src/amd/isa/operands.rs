//! Operands in the hardware's numbering: scalar registers from 0, inline constants from 128 and
//! vector registers from 256.

use shoal_components::registers::{RegisterClass, RegisterFile, Spills};
use shoal_components::{Modifiers, Operand, OperandKind};

pub const SCALAR_FILE: usize = 0;
pub const VECTOR_FILE: usize = 1;
/// As many spilled registers as a buffer instruction's offset reaches.
pub const DIRECT_SLOTS: u32 = 1024;
pub const FILES: [RegisterFile; 2] = [
    RegisterFile { name: "scalar", is_per_lane: false, alignment: 4, spills: Spills::ToLanesOf(VECTOR_FILE) },
    RegisterFile { name: "vector", is_per_lane: true, alignment: 1, spills: Spills::ToMemory(DIRECT_SLOTS) },
];

pub const SCALAR: u32 = 0;
pub const VECTOR: u32 = 1;
/// Scalar registers that hold one bit for each lane.
pub const MASK: u32 = 2;
pub const CLASSES: [RegisterClass; 3] = [
    RegisterClass::dwords("scalar", SCALAR_FILE),
    RegisterClass::dwords("vector", VECTOR_FILE),
    RegisterClass { preferred: Some(VCC.payload as u16), ..RegisterClass::dwords("mask", SCALAR_FILE) },
];

pub const FIRST_VECTOR: u32 = 256;
/// Whole-wave vector registers count from here until allocation has found their place.
pub const FIRST_WHOLE_WAVE: u32 = 512;
const FIRST_CONSTANT: u32 = 128;
pub const FIRST_FLOAT_CONSTANT: u32 = 240;

pub const VCC: Operand = register(106, 2);
pub const M0: Operand = register(124, 1);
pub const EXEC: Operand = register(126, 2);
pub const NO_LANES: Operand = register(FIRST_CONSTANT, 2);
pub const ALL_LANES: Operand = register(193, 2);
/// An operand that an instruction goes without.
pub const OFF: Operand = Operand::literal(0);

pub const FLOAT_CONSTANTS: [f32; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.159_154_94];

#[inline]
pub const fn register(number: u32, width: u32) -> Operand {
    Operand { width: width as u8, ..Operand::new(OperandKind::Register, number) }
}

/// A register that is written in every lane, and so belongs to no value.
pub fn whole_wave(index: u32, width: u32) -> Operand {
    register(FIRST_WHOLE_WAVE + index, width)
}

#[inline]
pub const fn literal(bits: u32) -> Operand {
    Operand { width: 1, ..Operand::literal(bits) }
}

#[inline]
pub fn float(number: f32) -> Operand {
    literal(number.to_bits())
}

#[inline]
pub fn as_literal(operand: Operand) -> Option<u32> {
    (operand.kind == OperandKind::Literal && operand.width != 0).then_some(operand.payload)
}

#[inline]
pub fn is_inline_constant(operand: Operand) -> bool {
    operand.kind == OperandKind::Register && (FIRST_CONSTANT..FIRST_VECTOR).contains(&operand.payload)
}

/// After allocation.
#[inline]
pub fn is_vector_register(operand: Operand) -> bool {
    operand.kind == OperandKind::Register && operand.payload >= FIRST_VECTOR
}

#[inline]
pub fn is_same_register(left: Operand, right: Operand) -> bool {
    (left.kind, left.payload, left.offset) == (right.kind, right.payload, right.offset)
}

#[inline]
pub fn overlap(left: Operand, right: Operand) -> bool {
    left.kind == OperandKind::Register
        && right.kind == OperandKind::Register
        && left.payload < right.payload + u32::from(right.width)
        && right.payload < left.payload + u32::from(left.width)
}

#[inline]
pub fn modified(operand: Operand) -> Operand {
    operand.with_modifiers(Modifiers::WRITTEN | Modifiers::MODIFIED)
}

#[inline]
fn inline_integer(number: i64) -> Option<u32> {
    match number {
        0..=64 => Some(FIRST_CONSTANT + number as u32),
        -16..=-1 => Some(192 + number.unsigned_abs() as u32),
        _ => None,
    }
}

/// The number of the inline constant with these bits, in an operand of this width.
#[inline]
pub fn inline_constant(pattern: u64, bits: u32) -> Option<u32> {
    const HALVES: [u16; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
    let float = || match bits {
        16 => HALVES.iter().position(|&half| half == pattern as u16),
        32 => FLOAT_CONSTANTS.iter().position(|float| float.to_bits() == pattern as u32),
        _ => FLOAT_CONSTANTS[..8].iter().position(|&float| f64::from(float).to_bits() == pattern),
    };
    inline_integer(shoal_components::sign_extend(pattern, bits))
        .or_else(|| Some(FIRST_FLOAT_CONSTANT + float()? as u32))
}

/// A literal as an inline constant, where there is one.
#[inline]
pub fn shortened(operand: Operand, bits: u32) -> Operand {
    match as_literal(operand).and_then(|pattern| inline_constant(pattern.into(), bits)) {
        Some(number) => register(number, 1).with_modifiers(operand.modifiers),
        None => operand,
    }
}

#[inline]
pub fn word(bits: u32) -> Operand {
    shortened(literal(bits), 32)
}
