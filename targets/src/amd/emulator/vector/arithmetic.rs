//! The arithmetic that is too long for a row of the table.

use super::super::bits::{IntegerFunction, flag};
use super::super::float::{self, Real, Rounding};
use super::super::operand::Type::{self, F16};
use super::super::scalar::extract;

/// Products of 16- and 32-bit floats are exact in `f64`.
pub fn narrow_fma(a: f64, b: f64, c: f64) -> Real {
    Real::sum(a * b, c)
}

pub fn legacy_product(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

pub fn ldexp(value: f64, power: f64, _: f64) -> Real {
    Real::exact(value).scaled(power.clamp(-4096.0, 4096.0) as i32)
}

pub fn exponent(value: f64, _: f64, _: f64) -> f64 {
    if value.is_finite() { libm::frexp(value).1.into() } else { 0.0 }
}

pub fn unorm16(value: f64) -> i32 {
    (value.clamp(0.0, 1.0) * 65535.0).round_ties_even() as i32
}

pub fn snorm16(value: f64) -> i32 {
    (value.clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i32
}

pub fn half_toward_zero(value: f64) -> i32 {
    float::narrow(Real::exact(value), F16, Rounding::TowardZero) as i32
}

pub fn pack(convert: fn(f64) -> i32, low: f64, high: f64) -> f64 {
    (convert(low) & 0xffff | convert(high) << 16).into()
}

pub fn pack_saturated(kind: Type, low: i64, high: i64) -> i64 {
    kind.saturate(low) & 0xffff | kind.saturate(high) << 16
}

pub fn insert_byte(value: f64, place: f64, word: f64) -> f64 {
    let shift = 8 * (place as u32 & 3);
    (word as u32 & !(0xff << shift) | u32::from(value.round_ties_even() as u8) << shift).into()
}

pub fn integer_median(a: i64, b: i64, c: i64) -> i64 {
    c.clamp(a.min(b), a.max(b))
}

pub fn byte(word: i64, index: i64) -> i64 {
    (word >> (8 * index)) & 0xff
}

pub fn permute(high: i64, low: i64, selectors: i64) -> i64 {
    let both = high << 32 | low;
    let select = |selector: i64| match selector {
        0..=7 => byte(both, selector),
        8..=11 => 0xff * i64::from(flag(both as u64, 16 * (selector as u32 - 8) + 15)),
        12 => 0,
        _ => 0xff,
    };
    (0..4).map(|index| select(byte(selectors, index)) << (8 * index)).sum()
}

pub fn byte_differences(a: i64, b: i64) -> i64 {
    (0..4).map(|index| (byte(a, index) - byte(b, index)).abs()).sum()
}

pub fn average_bytes(a: i64, b: i64, up: i64) -> i64 {
    (0..4).map(|index| ((byte(a, index) + byte(b, index) + (byte(up, index) & 1)) >> 1) << (8 * index)).sum()
}

pub fn legacy_fma(a: f64, b: f64, c: f64) -> Real {
    Real::sum(legacy_product(a, b), c)
}

pub fn saturate_to_bytes(halves: i64, _: i64, _: i64) -> i64 {
    i64::from(halves as i16).clamp(0, 255) | (halves >> 16).clamp(0, 255) << 8
}

/// Leaves out the bytes in which `reference` is zero.
pub fn masked_byte_differences(a: i64, reference: i64) -> i64 {
    let counted = (0..4).filter(|&index| byte(reference, index) != 0);
    counted.map(|index| (byte(a, index) - byte(reference, index)).abs()).sum()
}

pub fn dot<const BITS: i64, const A_SIGNED: bool, const B_SIGNED: bool>(a: i64, b: i64, c: i64) -> i64 {
    let product = |index| extract(a, BITS * index, BITS, A_SIGNED) * extract(b, BITS * index, BITS, B_SIGNED);
    (0..32 / BITS).map(product).sum::<i64>() + c
}

/// `signs` has a bit for each factor.
pub fn dot_with_signs<const BITS: i64>(signs: u32) -> IntegerFunction {
    match signs {
        0 => dot::<BITS, false, false>,
        1 => dot::<BITS, true, false>,
        2 => dot::<BITS, false, true>,
        _ => dot::<BITS, true, true>,
    }
}
