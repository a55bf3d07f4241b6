//! Floats of all three widths under the MODE register.

use super::bits::{field, flag, low_mask};
use super::operand::Type;
use crate::emulation::float::{self as shared, exponent_mask, mantissa_bits};
pub use crate::emulation::float::{Real, Rounding, cube, max, min};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const INDEXING: u32 = 1 << 27;

    pub fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }

    fn fields_of(self, kind: Type) -> u64 {
        u64::from(if kind == Type::F32 { self.0 } else { self.0 >> 2 })
    }

    pub fn rounding(self, kind: Type) -> Rounding {
        use Rounding::*;
        [NearestEven, Up, Down, TowardZero][field(self.fields_of(kind), 0, 2) as usize]
    }

    pub fn flushes_inputs(self, kind: Type) -> bool {
        !flag(self.fields_of(kind), 4)
    }

    pub fn flushes_outputs(self, kind: Type) -> bool {
        !flag(self.fields_of(kind), 5)
    }
}

/// The number that extended bits stand for, in an integer type too.
#[inline]
pub fn widen(bits: u64, kind: Type) -> f64 {
    if kind.is_float() { shared::widen(bits, kind.bits()) } else { bits as i64 as f64 }
}

#[inline]
pub fn narrow(real: Real, kind: Type, rounding: Rounding) -> u64 {
    shared::narrow(real, kind.bits(), rounding)
}

#[inline]
pub fn flush(bits: u64, kind: Type) -> u64 {
    shared::flush(bits, kind.bits())
}

pub fn fract(value: f64, kind: Type) -> f64 {
    shared::fract(value, kind.bits())
}

/// The bit that `v_cmp_class` tests for this value.
pub fn class(bits: u64, kind: Type) -> u32 {
    let exponent = bits & exponent_mask(kind.bits());
    let mantissa = bits & low_mask(mantissa_bits(kind.bits()));
    let magnitude = match (exponent == exponent_mask(kind.bits()), mantissa == 0) {
        (true, false) => return u32::from(flag(mantissa, mantissa_bits(kind.bits()) - 1)),
        (true, true) => 3,
        _ if exponent != 0 => 2,
        (false, is_zero) => u32::from(!is_zero),
    };
    if bits & kind.sign_bit() != 0 { 5 - magnitude } else { 6 + magnitude }
}

pub fn median(a: f64, b: f64, c: f64) -> f64 {
    if a.is_nan() || b.is_nan() || c.is_nan() {
        return min(min(a, b), c);
    }
    max(min(a, b), min(max(a, b), c))
}

/// Exact at the multiples of a quarter turn.
pub fn sine_of_turns(turns: f64) -> f64 {
    let mut angle = turns - turns.round_ties_even();
    if angle.abs() > 0.25 {
        angle = 0.5f64.copysign(angle) - angle;
    }
    if turns == 0.0 { turns } else { libm::sin(angle * std::f64::consts::TAU) }
}

pub fn cosine_of_turns(turns: f64) -> f64 {
    sine_of_turns(0.25 - (turns - turns.round_ties_even()).abs())
}

/// The prescaled value of `v_div_scale`, and whether the quotient must be scaled back.
pub fn division_scale(value: f64, denominator: f64, numerator: f64, kind: Type) -> (f64, bool) {
    let (huge_gap, smallest_normal) =
        if kind == Type::F32 { (96, f64::from(f32::MIN_POSITIVE)) } else { (768, f64::MIN_POSITIVE) };
    let exponent = |number: f64| libm::frexp(number.abs().max(smallest_normal / 2.0)).1;
    let is_denormal = |number: f64| number.abs() < smallest_normal;
    let power = division_power(kind);
    let only =
        |chosen: f64, power: i32| (if value == chosen { libm::ldexp(value, power) } else { value }, true);
    let both = |power: i32| (libm::ldexp(value, power), false);
    match (is_denormal(1.0 / denominator), is_denormal(numerator / denominator)) {
        _ if numerator == 0.0 || denominator == 0.0 => (f64::NAN, false),
        _ if exponent(numerator) - exponent(denominator) >= huge_gap => only(denominator, power),
        _ if is_denormal(denominator) => both(power),
        // The manual scales up here, which would overflow.
        (true, true) => only(denominator, -power),
        (true, false) => both(-power),
        (false, true) => only(numerator, power),
        _ if exponent(numerator) - exponent(smallest_normal) <= mantissa_bits(kind.bits()) as i32 => {
            both(power)
        }
        _ => both(0),
    }
}

/// The manual has `v_div_fmas` scale by half this power and only upwards, which would not undo `v_div_scale`.
pub fn division_power(kind: Type) -> i32 {
    if kind == Type::F32 { 64 } else { 128 }
}

pub fn division_fixup(quotient: f64, denominator: f64, numerator: f64) -> f64 {
    let true_quotient = numerator / denominator;
    let is_ordinary = |number: f64| number.is_finite() && number != 0.0;
    if is_ordinary(true_quotient) && !quotient.is_nan() {
        quotient.copysign(true_quotient)
    } else {
        true_quotient
    }
}

/// The 64-bit transcendentals are only as precise as a 32-bit float, so code must refine them.
pub fn estimate(value: f64) -> f64 {
    if value.is_normal() { f64::from_bits(value.to_bits() & !low_mask(28)) } else { value }
}
