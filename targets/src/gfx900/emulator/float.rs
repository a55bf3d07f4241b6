//! Floats of all three widths under the MODE register. Arithmetic is done in `f64`, keeping the sign of
//! its error, so that the one rounding to the destination's width is right in every mode.

use half::f16;

use super::bits::{field, flag, low_mask};
use super::operand::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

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

/// The `f64` nearest to a number, and something with the sign of what that lacks.
#[derive(Clone, Copy, Debug)]
pub struct Real {
    pub value: f64,
    pub error: f64,
}

impl Real {
    #[inline]
    pub fn exact(value: f64) -> Self {
        Self { value, error: 0.0 }
    }

    #[inline]
    fn of(value: f64, error: f64, sources_are_finite: bool) -> Self {
        match (value.is_finite(), sources_are_finite) {
            (true, _) if !error.is_nan() => Self { value, error },
            (false, true) => Self { value, error: -value },
            _ => Self::exact(value),
        }
    }

    #[inline]
    pub fn sum(a: f64, b: f64) -> Self {
        let value = a + b;
        let from_b = value - a;
        Self::of(value, (a - (value - from_b)) + (b - from_b), a.is_finite() && b.is_finite())
    }

    pub fn product(a: f64, b: f64) -> Self {
        Self::of(a * b, a.mul_add(b, -(a * b)), a.is_finite() && b.is_finite())
    }

    pub fn fused(a: f64, b: f64, c: f64) -> Self {
        let value = a.mul_add(b, c);
        let product = Self::product(a, b);
        let sum = Self::sum(product.value, c);
        let error = (sum.value - value) + (sum.error + product.error);
        Self::of(value, error, a.is_finite() && b.is_finite() && c.is_finite())
    }

    /// Times two to the power given, rounding only once where the result is denormal.
    pub fn scaled(self, power: i32) -> Self {
        let value = libm::ldexp(self.value, power);
        let lost = self.value - libm::ldexp(value, -power);
        if lost == 0.0 || !value.is_finite() {
            return Self::of(value, self.error, self.value.is_finite());
        }
        let is_tie = lost.abs() == libm::ldexp(1.0, -1075 - power);
        if is_tie && self.error != 0.0 && (self.error > 0.0) == (lost > 0.0) {
            return Self { value: value + f64::from_bits(1).copysign(lost), error: -lost };
        }
        Self { value, error: lost }
    }

    /// Moves `bits`, the encoding of `value`, to its odd neighbour if it is inexact. That lets it round again.
    #[inline]
    fn round_to_odd(self, bits: u64) -> u64 {
        match self.error != 0.0 && bits & 1 == 0 && self.value.is_finite() {
            true if self.lacks_magnitude() => bits + 1,
            true => bits - 1,
            false => bits,
        }
    }

    fn lacks_magnitude(self) -> bool {
        (self.error < 0.0) == self.value.is_sign_negative()
    }

    /// The same number, as an error against `nearby`.
    fn against(self, nearby: f64) -> Self {
        let error = if nearby == self.value || nearby.is_nan() { self.error } else { self.value - nearby };
        Self { value: nearby, error }
    }
}

const fn mantissa_bits(kind: Type) -> u32 {
    match kind {
        Type::F16 => 10,
        Type::F32 => 23,
        _ => 52,
    }
}

const fn exponent_mask(kind: Type) -> u64 {
    low_mask(kind.bits() - 1) & !low_mask(mantissa_bits(kind))
}

/// The number that extended bits stand for, in an integer type too.
#[inline]
pub fn widen(bits: u64, kind: Type) -> f64 {
    match kind {
        Type::F32 => f64::from(f32::from_bits(bits as u32)),
        Type::F16 => f64::from(f16::from_bits(bits as u16).to_f32()),
        Type::F64 => f64::from_bits(bits),
        _ => bits as i64 as f64,
    }
}

#[inline]
pub fn narrow(real: Real, kind: Type, rounding: Rounding) -> u64 {
    let nearest = nearest(real, kind);
    if rounding == Rounding::NearestEven {
        return nearest;
    }
    let rounded = real.against(widen(nearest, kind));
    let outward = if rounded.value.is_sign_negative() { Rounding::Down } else { Rounding::Up };
    match (rounding == outward, rounded.lacks_magnitude()) {
        _ if rounded.error == 0.0 || rounded.value.is_nan() => nearest,
        (true, true) => nearest + 1,
        (false, false) => nearest - 1,
        _ => nearest,
    }
}

#[inline]
fn nearest(real: Real, kind: Type) -> u64 {
    if kind == Type::F64 {
        return real.value.to_bits();
    }
    let single = f64::from_bits(real.round_to_odd(real.value.to_bits())) as f32;
    if kind == Type::F32 {
        return u64::from(single.to_bits());
    }
    let odd = real.against(f64::from(single)).round_to_odd(u64::from(single.to_bits()));
    u64::from(f16::from_f32(f32::from_bits(odd as u32)).to_bits())
}

#[inline]
pub fn flush(bits: u64, kind: Type) -> u64 {
    if bits & exponent_mask(kind) == 0 { bits & kind.sign_bit() } else { bits }
}

/// The bit that `v_cmp_class` tests for this value.
pub fn class(bits: u64, kind: Type) -> u32 {
    let exponent = bits & exponent_mask(kind);
    let mantissa = bits & low_mask(mantissa_bits(kind));
    let magnitude = match (exponent == exponent_mask(kind), mantissa == 0) {
        (true, false) => return u32::from(flag(mantissa, mantissa_bits(kind) - 1)),
        (true, true) => 3,
        _ if exponent != 0 => 2,
        (false, is_zero) => u32::from(!is_zero),
    };
    if bits & kind.sign_bit() != 0 { 5 - magnitude } else { 6 + magnitude }
}

pub fn min(a: f64, b: f64) -> f64 {
    if b.is_nan() || a < b || (a == b && a.is_sign_negative()) { a } else { b }
}

pub fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

pub fn median(a: f64, b: f64, c: f64) -> f64 {
    if a.is_nan() || b.is_nan() || c.is_nan() {
        return min(min(a, b), c);
    }
    max(min(a, b), min(max(a, b), c))
}

/// Never rounds up to one.
pub fn fract(value: f64, kind: Type) -> f64 {
    let below_one = 1.0 - libm::ldexp(1.0, -1 - mantissa_bits(kind) as i32);
    (value - value.floor()).clamp(0.0, below_one)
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
        _ if exponent(numerator) - exponent(smallest_normal) <= mantissa_bits(kind) as i32 => both(power),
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

/// The face, s, t and twice the major axis of a direction.
pub fn cube(x: f64, y: f64, z: f64) -> [f64; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}

/// The 64-bit transcendentals are only as precise as a 32-bit float, so code must refine them.
pub fn estimate(value: f64) -> f64 {
    if value.is_normal() { f64::from_bits(value.to_bits() & !low_mask(28)) } else { value }
}
