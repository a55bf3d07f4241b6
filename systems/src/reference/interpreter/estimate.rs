//! Arithmetic on numbers that are known only to within an error.
//!
//! An operation whose operands and result are exact stays exact, since no order of evaluation can
//! change it. Any other may round either way, or not at all. An error that is not finite means
//! that nothing is known.

use std::ops::{Add, Div, Mul, Neg, Sub};

use shoal_components::{TypeId, float_bits, float_from_bits};

use super::cell::Cell;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Estimate {
    pub value: f64,
    pub error: f64,
    pub width: u32,
}

/// The distance between floats of a width, relative to their size, at its widest.
#[inline]
pub(super) fn epsilon(width: u32) -> f64 {
    match width {
        16 => 1.0 / 1024.0,
        32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}

#[inline]
pub(super) fn least_normal(width: u32) -> f64 {
    match width {
        16 => 1.0 / 16384.0,
        32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}

/// The most that one rounding changes a number by. A denormal may be flushed.
#[inline]
pub(super) fn ulp(number: f64, width: u32) -> f64 {
    let size = number.abs();
    if size < least_normal(width) && size != 0.0 { least_normal(width) } else { size * epsilon(width) }
}

/// Equal infinities are no distance apart.
#[inline]
pub(super) fn distance(left: f64, right: f64) -> f64 {
    if left == right { 0.0 } else { (left - right).abs() }
}

/// Unlike `f64::max`, it keeps a NaN.
fn larger(left: f64, right: f64) -> f64 {
    if left.is_nan() || left > right { left } else { right }
}

impl Estimate {
    #[inline]
    pub fn of(cell: Cell, ty: TypeId) -> Self {
        Self { value: cell.float(ty), error: cell.error.into(), width: ty.bits() }
    }

    pub fn single(number: f32) -> Self {
        Self { value: number.into(), error: 0.0, width: 32 }
    }

    /// An estimate keeps neither the sign of a zero, nor whether another formula turns an infinity into NaN.
    pub fn cell(self) -> Cell {
        let cell = Cell::exact(float_bits(self.value, self.width));
        Cell { loose_bits: self.value == 0.0, ..cell }.with_error(self.error + self.value * 0.0)
    }

    /// A constant of the same width.
    pub fn constant(self, value: f64) -> Self {
        self.rounded(value, 0.0, value)
    }

    pub fn widened(self, error: f64) -> Self {
        if self.value.is_infinite() { self } else { Self { error: self.error + error, ..self } }
    }

    pub fn within_ulps(self, count: f64) -> Self {
        self.widened(count * ulp(self.value, self.width))
    }

    pub fn unknown(self) -> Self {
        Self { error: f64::INFINITY, ..self }
    }

    pub fn low(self) -> f64 {
        self.value - self.error
    }

    pub fn high(self) -> f64 {
        self.value + self.error
    }

    pub fn may_be_zero(self) -> bool {
        self.error > 0.0 && self.error >= self.value.abs()
    }

    /// Whether rounding may decide how the two compare.
    pub fn overlaps(self, other: Self) -> bool {
        let error = self.error + other.error;
        error != 0.0
            && distance(self.value, other.value).partial_cmp(&error).is_none_or(|order| order.is_le())
    }

    /// `scale` is the size of the largest number that some order of evaluation may round.
    #[inline]
    pub fn rounded(self, value: f64, error: f64, scale: f64) -> Self {
        if value.is_infinite() {
            return Self { value, error: if self.width == 64 { f64::INFINITY } else { 0.0 }, ..self };
        }
        // A double that fits a single has surely not been rounded.
        let narrow = float_from_bits(float_bits(value, self.width.min(32)), self.width.min(32));
        let is_denormal = value != 0.0 && value.abs() < least_normal(self.width);
        if error == 0.0 && narrow == value && !is_denormal {
            return Self { value, error, ..self };
        }
        let nearest = if self.width == 64 { value } else { narrow };
        let rounding = ulp(scale.abs() + error, self.width).max(ulp(value, self.width));
        let error = if nearest.is_finite() { error + rounding } else { f64::INFINITY };
        Self { value: nearest, error, ..self }
    }

    /// Applies a function that has no peak within the error, adding no error of its own.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        let value = function(self.value);
        let error = match self.error {
            0.0 if !value.is_nan() => 0.0,
            _ => larger(distance(function(self.low()), value), distance(function(self.high()), value)),
        };
        Self { value, error: if self.error.is_finite() { error } else { self.error }, ..self }
    }

    pub fn abs(self) -> Self {
        Self { value: self.value.abs(), ..self }
    }

    pub fn min(self, other: Self) -> Self {
        let value = self.value.min(other.value);
        let below = distance(value, self.low().min(other.low()));
        let above = distance(value, self.high().min(other.high()));
        let least = Self { value, error: below.max(above), ..self };
        if (self.error + other.error).is_finite() { least } else { least.unknown() }
    }

    pub fn max(self, other: Self) -> Self {
        -(-self).min(-other)
    }

    pub fn clamp(self, least: f64, most: f64) -> Self {
        self.max(self.constant(least)).min(self.constant(most))
    }

    /// The sum of the terms in any order.
    pub fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        let (mut total, mut size, mut count) = (Self::default(), 0.0, 0.0);
        for term in terms {
            total = if count == 0.0 { term } else { total + term };
            (size, count) = (size + term.value.abs(), count + 1.0);
        }
        if total.error == 0.0 { total } else { total.widened((count - 1.0) / 2.0 * ulp(size, total.width)) }
    }
}

impl Neg for Estimate {
    type Output = Self;

    fn neg(self) -> Self {
        Self { value: -self.value, ..self }
    }
}

impl Add for Estimate {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        if self.error == 0.0 && self.value == 0.0 {
            return other;
        }
        if other.error == 0.0 && other.value == 0.0 {
            return self;
        }
        let scale = self.value.abs() + other.value.abs();
        self.rounded(self.value + other.value, self.error + other.error, scale)
    }
}

impl Sub for Estimate {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Estimate {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let value = self.value * other.value;
        let is_unsure = |factor: Self| factor.may_be_zero() || !factor.error.is_finite();
        if value.is_infinite() && (is_unsure(self) || is_unsure(other)) {
            return self.unknown();
        }
        let error =
            self.value.abs() * other.error + other.value.abs() * self.error + self.error * other.error;
        self.rounded(value, error, value)
    }
}

impl Div for Estimate {
    type Output = Self;

    /// Vulkan allows 2.5 ulps, and only for a divisor whose reciprocal is normal.
    fn div(self, divisor: Self) -> Self {
        let size = divisor.value.abs();
        if divisor.may_be_zero() || size.is_finite() && size * least_normal(self.width) > 1.0 {
            return self.unknown();
        }
        let quotient = self * divisor.map(f64::recip);
        let is_power_of_two = divisor.error == 0.0 && size.to_bits() << 12 == 0;
        let exact = Self { value: self.constant(self.value / divisor.value).value, ..quotient };
        if is_power_of_two { exact } else { exact.within_ulps(3.0) }
    }
}
