//! The float unit, which is exact, and the transcendental unit, which lacks the chip's tables.

use std::cmp::Ordering;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::arithmetic::{Conversion, Number, Outcome, SIGN, ZERO};
use crate::emulation::bits::{field, flag, low_mask};
use crate::emulation::float::{Real, Rounding, flush, max, min, narrow, widen};

pub const QUAD_SECOND: u32 = 3;
const NAN: u64 = 0x7fff_ffff;
const SIGN_BIT: u64 = 1 << 31;
/// `presin` and `preex2` give a sign and a magnitude with 23 fractional bits, or one of these two magnitudes.
const FIXED_NAN: u64 = 0x4000_0000;
const FIXED_INFINITY: u64 = 0x4080_0000;
const FIXED_ONE: f64 = (1 << 23) as f64;

#[derive(Clone, Copy, Debug)]
pub enum FloatOperation {
    Add(Rounding),
    Multiply(Rounding),
    MultiplyAdd,
    Min,
    Max,
    /// With a bit each for less, equal, greater and unordered.
    Compare(u32),
    Special(Special),
}

#[derive(Clone, Copy, Debug)]
pub enum Special {
    Reciprocal,
    ReciprocalRoot,
    Logarithm,
    PrepareAngle,
    PreparePower,
    Sine,
    Cosine,
    Power,
}

pub fn number(bits: u64) -> f64 {
    widen(flush(bits, 32), 32)
}

/// Rounds to 24 bits before it looks at the exponent, so a result just under the least normal number is zero.
pub fn round(real: Real, rounding: Rounding) -> u64 {
    let least = f64::from(f32::MIN_POSITIVE);
    if real.value.is_nan() {
        NAN
    } else if real.value.abs() < least && widen(narrow(real.scaled(1), 32, rounding), 32).abs() < 2.0 * least
    {
        u64::from(real.value.is_sign_negative()) << 31
    } else {
        narrow(real, 32, rounding)
    }
}

pub fn nearest(value: f64) -> u64 {
    round(Real::exact(value), Rounding::NearestEven)
}

fn saturate(value: f64) -> f64 {
    if value.is_nan() { value } else { min(max(value, 0.0), 1.0) }
}

fn outcome(bits: u64, width: u32) -> Outcome {
    let flags = match widen(bits, width).partial_cmp(&0.0) {
        Some(Ordering::Greater) => 0,
        Some(Ordering::Equal) => ZERO,
        Some(Ordering::Less) => SIGN,
        None => ZERO | SIGN,
    };
    Outcome { value: bits as u32, flags }
}

fn multiply_add(a: f64, b: f64, c: f64) -> u64 {
    if c == 0.0 {
        return nearest(number(nearest(a * b)) + c);
    }
    let product = f64::from_bits((a * b).to_bits() & !low_mask(29));
    let sum = Real::sum(product, c);
    if sum.value.is_nan() { NAN } else { flush(narrow(sum, 32, Rounding::NearestEven), 32) }
}

impl FloatOperation {
    pub fn evaluate(self, sources: [u64; 3], saturates: bool) -> Outcome {
        let [a, b, c] = sources.map(number);
        let bits = match self {
            Self::Add(rounding) => round(Real::sum(a, b), rounding),
            Self::Multiply(rounding) => round(Real::exact(a * b), rounding),
            Self::MultiplyAdd => multiply_add(a, b, c),
            Self::Min => nearest(min(a, b)),
            Self::Max => nearest(max(a, b)),
            Self::Compare(relations) => {
                let relation = a.partial_cmp(&b).map_or(3, |order| order as i32 + 1);
                return Outcome::integer(u64::from(relations >> relation & 1).wrapping_neg(), 32);
            }
            Self::Special(special) => special.evaluate(sources[0]),
        };
        outcome(if saturates { nearest(saturate(number(bits))) } else { bits }, 32)
    }
}

impl Special {
    fn evaluate(self, bits: u64) -> u64 {
        let (float, sign) = (number(bits), bits & SIGN_BIT);
        let signed = |magnitude: f64| if sign == 0 { magnitude } else { -magnitude };
        let angle = f64::from(field(bits, 0, 25)) / FIXED_ONE * FRAC_PI_2;
        match self {
            Self::Reciprocal => nearest(1.0 / float),
            Self::ReciprocalRoot => nearest(1.0 / float.sqrt()),
            Self::Logarithm => nearest(libm::log2(float)),
            Self::PrepareAngle | Self::PreparePower if float.is_nan() => sign | FIXED_NAN,
            Self::PreparePower if float.abs() < 128.0 => sign | (float.abs() * FIXED_ONE) as u64,
            Self::PrepareAngle if float.is_finite() => sign | quarter_turns(float.abs()),
            Self::PrepareAngle | Self::PreparePower => sign | FIXED_INFINITY,
            Self::Power if bits & FIXED_INFINITY == FIXED_INFINITY => nearest(signed(f64::INFINITY).max(0.0)),
            Self::Sine | Self::Cosine | Self::Power if flag(bits, 30) => NAN,
            Self::Sine => nearest(signed(libm::sin(angle))),
            Self::Cosine => nearest(libm::cos(angle)),
            Self::Power => nearest(libm::exp2(signed(f64::from(field(bits, 0, 30)) / FIXED_ONE))),
        }
    }
}

/// Modulo a whole turn. The chip knows 2/π to 24 bits, and keeps 32 bits of the product.
fn quarter_turns(angle: f64) -> u64 {
    let (fraction, exponent) = libm::frexp(angle);
    let product = libm::ldexp(fraction * libm::ldexp(FRAC_2_PI, 24).floor(), 8).floor();
    (libm::ldexp(product, exponent - 9) % (4.0 * FIXED_ONE)) as u64
}

pub fn select([a, b, condition]: [u64; 3]) -> Outcome {
    let chosen = if number(condition) >= 0.0 { a } else { b };
    let flags = Outcome::integer(if chosen == SIGN_BIT { 0 } else { chosen }, 32).flags;
    Outcome { value: chosen as u32, flags }
}

pub fn quad(code: u32, partner: u64, own: u64) -> Outcome {
    let (partner, own) = (number(partner), number(own));
    let [a, b] = [[partner, own], [-partner, own], [partner, -own], [0.0, own]][code as usize];
    outcome(round(Real::sum(a, b), Rounding::NearestEven), 32)
}

pub fn convert(conversion: Conversion, bits: u64) -> Outcome {
    let Conversion { from, to, rounding, .. } = conversion;
    let mut value = match from {
        Number::Integer(integer) => integer.extend(bits) as f64,
        Number::Float(32) => number(bits),
        Number::Float(width) => widen(bits, width),
    };
    value = if conversion.is_absolute { value.abs() } else { value };
    value = if conversion.is_negated { -value } else { value };
    value = if conversion.saturates { saturate(value) } else { value };
    value = match rounding {
        _ if !conversion.is_integral => value,
        Rounding::NearestEven => value.round_ties_even(),
        Rounding::Up => value.ceil(),
        Rounding::Down => value.floor(),
        Rounding::TowardZero => value.trunc(),
    };
    match to {
        Number::Integer(integer) => {
            Outcome::integer(integer.clamp(value as i64) as u64, conversion.result_bits)
        }
        Number::Float(32) => outcome(round(Real::exact(value), rounding), 32),
        Number::Float(width) if value.is_nan() => outcome(low_mask(width - 1), width),
        Number::Float(width) => {
            // The chip's shifter loses anything this small, so it is never rounded away from zero.
            let kept = if value.abs() < libm::ldexp(1.0, -33) { value * 0.0 } else { value };
            outcome(narrow(Real::exact(kept), width, rounding), width)
        }
    }
}
