//! Float arithmetic of any width and mode. Numbers travel as `f64`, which holds every narrower one.

use half::f16;
use shoal_components::{Denormals, TypeId, float_from_bits};
use spirv::FPRoundingMode as Rounding;

use super::FloatModes;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Precision {
    width: u32,
    flushes: bool,
    rounding: Rounding,
}

/// The rounded sum, and exactly what rounding lost.
#[inline]
fn exact_sum(left: f64, right: f64) -> (f64, f64) {
    let sum = left + right;
    let taken = sum - left;
    (sum, (left - (sum - taken)) + (right - taken))
}

/// Marks an inexact number by setting its last bit, so that rounding it again rounds only once.
#[inline]
fn odd_bits(nearest: u64, is_negative: bool, lost: f64) -> u64 {
    if lost == 0.0 || lost.is_nan() || nearest & 1 == 1 {
        nearest
    } else if (lost < 0.0) == is_negative {
        nearest + 1
    } else {
        nearest - 1
    }
}

impl Precision {
    #[inline]
    pub fn of(ty: TypeId, modes: &FloatModes) -> Self {
        let mode = modes[(ty.bits() / 32) as usize % modes.len()];
        let rounding = if mode.round_to_zero { Rounding::RTZ } else { Rounding::RTE };
        Self { width: ty.bits(), flushes: mode.denormals == Denormals::Flush, rounding }
    }

    pub fn flushing(self) -> Self {
        Self { flushes: true, ..self }
    }

    pub fn with_rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    #[inline]
    fn flush(self, bits: u64) -> u64 {
        let least_normal = match self.width {
            16 => 1 << 10,
            32 => 1 << 23,
            _ => 1 << 52,
        };
        let sign = 1 << (self.width - 1);
        if self.flushes && bits & !sign < least_normal { bits & sign } else { bits }
    }

    #[inline]
    pub fn read(self, bits: u64) -> f64 {
        float_from_bits(self.flush(bits), self.width)
    }

    #[inline]
    pub fn write(self, number: f64) -> u64 {
        self.write_inexact(number, 0.0)
    }

    #[inline]
    pub fn round(self, number: f64) -> f64 {
        self.round_inexact(number, 0.0)
    }

    #[inline]
    fn round_inexact(self, number: f64, lost: f64) -> f64 {
        float_from_bits(self.write_inexact(number, lost), self.width)
    }

    /// `number` is the nearest `f64` to the true result, and `lost` has the sign of what it lacks.
    pub fn write_inexact(self, number: f64, mut lost: f64) -> u64 {
        if number.is_nan() {
            // Hosts disagree on the NaN that they make.
            return match self.width {
                16 => 0x7e00,
                32 => 0x7fc0_0000,
                _ => 0x7ff8 << 48,
            };
        }
        let is_negative = number.is_sign_negative();
        let mut bits = number.to_bits();
        if self.width < 64 {
            let odd = f64::from_bits(odd_bits(bits, is_negative, lost));
            let single = odd as f32;
            bits = single.to_bits().into();
            if self.width == 16 {
                let odd_single = odd_bits(bits, is_negative, odd - f64::from(single));
                bits = f16::from_f32(f32::from_bits(odd_single as u32)).to_bits().into();
            }
            lost = odd - float_from_bits(bits, self.width);
        }
        let (goes_up, goes_down) = match self.rounding {
            Rounding::RTE => (false, false),
            Rounding::RTZ => (is_negative, !is_negative),
            Rounding::RTP => (true, false),
            Rounding::RTN => (false, true),
        };
        if goes_up && lost > 0.0 || goes_down && lost < 0.0 {
            bits = if goes_up == is_negative { bits - 1 } else { bits + 1 };
        }
        self.flush(bits)
    }

    /// Rounds the result of an operation on finite numbers, which is finite before rounding.
    #[inline]
    fn finish(self, number: f64, operands: [f64; 2], lost: impl FnOnce() -> f64) -> f64 {
        // One operation on narrow floats is near enough in `f64` for a second rounding to nearest.
        if self.rounding == Rounding::RTE || !operands.iter().all(|operand| operand.is_finite()) {
            return self.round(number);
        }
        self.round_inexact(number, if number.is_infinite() { -number } else { lost() })
    }

    pub fn add(self, left: f64, right: f64) -> f64 {
        self.finish(left + right, [left, right], || exact_sum(left, right).1)
    }

    pub fn subtract(self, left: f64, right: f64) -> f64 {
        self.add(left, -right)
    }

    pub fn multiply(self, left: f64, right: f64) -> f64 {
        let product = left * right;
        self.finish(product, [left, right], || libm::fma(left, right, -product))
    }

    pub fn divide(self, dividend: f64, divisor: f64) -> f64 {
        let quotient = dividend / divisor;
        if divisor == 0.0 {
            return quotient;
        }
        let lost = || libm::fma(-quotient, divisor, dividend) * divisor.signum();
        self.finish(quotient, [dividend, divisor], lost)
    }

    pub fn square_root(self, number: f64) -> f64 {
        let root = libm::sqrt(number);
        self.finish(root, [number; 2], || libm::fma(-root, root, number))
    }

    pub fn fused_multiply_add(self, left: f64, right: f64, addend: f64) -> f64 {
        let product = left * right;
        if self.width < 64 {
            let (sum, lost) = exact_sum(product, addend);
            return self.round_inexact(sum, lost);
        }
        let fused = libm::fma(left, right, addend);
        if !addend.is_finite() {
            return fused;
        }
        // Boldo and Muller's error of a fused multiply-add.
        self.finish(fused, [left, right], || {
            let (low_sum, low_lost) = exact_sum(addend, libm::fma(left, right, -product));
            let (high_sum, high_lost) = exact_sum(product, low_sum);
            ((high_sum - fused) + high_lost) + low_lost
        })
    }
}
