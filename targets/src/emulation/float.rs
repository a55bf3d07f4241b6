//! Floats of 16, 32 and 64 bits. Arithmetic is done in `f64`, keeping the sign of its error, so that
//! the one rounding to the destination's width is right in every mode.

use half::f16;

use super::bits::low_mask;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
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

pub const fn mantissa_bits(width: u32) -> u32 {
    match width {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

pub const fn exponent_mask(width: u32) -> u64 {
    low_mask(width - 1) & !low_mask(mantissa_bits(width))
}

#[inline]
pub fn widen(bits: u64, width: u32) -> f64 {
    match width {
        32 => f64::from(f32::from_bits(bits as u32)),
        16 => f64::from(f16::from_bits(bits as u16).to_f32()),
        _ => f64::from_bits(bits),
    }
}

#[inline]
pub fn narrow(real: Real, width: u32, rounding: Rounding) -> u64 {
    let nearest = nearest(real, width);
    if rounding == Rounding::NearestEven {
        return nearest;
    }
    let rounded = real.against(widen(nearest, width));
    let outward = if rounded.value.is_sign_negative() { Rounding::Down } else { Rounding::Up };
    match (rounding == outward, rounded.lacks_magnitude()) {
        _ if rounded.error == 0.0 || rounded.value.is_nan() => nearest,
        (true, true) => nearest + 1,
        (false, false) => nearest - 1,
        _ => nearest,
    }
}

#[inline]
fn nearest(real: Real, width: u32) -> u64 {
    if width == 64 {
        return real.value.to_bits();
    }
    let single = f64::from_bits(real.round_to_odd(real.value.to_bits())) as f32;
    if width == 32 {
        return u64::from(single.to_bits());
    }
    let odd = real.against(f64::from(single)).round_to_odd(u64::from(single.to_bits()));
    u64::from(f16::from_f32(f32::from_bits(odd as u32)).to_bits())
}

#[inline]
pub fn flush(bits: u64, width: u32) -> u64 {
    if bits & exponent_mask(width) == 0 { bits & 1 << (width - 1) } else { bits }
}

pub fn min(a: f64, b: f64) -> f64 {
    if b.is_nan() || a < b || (a == b && a.is_sign_negative()) { a } else { b }
}

pub fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

/// Never rounds up to one.
pub fn fract(value: f64, width: u32) -> f64 {
    let below_one = 1.0 - libm::ldexp(1.0, -1 - mantissa_bits(width) as i32);
    (value - value.floor()).clamp(0.0, below_one)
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
