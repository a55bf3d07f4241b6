//! Scalar operations that read or give a float. Formulas round each step, as Vulkan defines them.

use std::f64::consts::{PI, TAU};

use shoal_components::{Op, Operation, TypeId, class};
use spirv::FPRoundingMode as Rounding;

use super::{FloatModes, Number, Precision, sign_bit};

pub(super) fn evaluate(
    operation: Operation,
    result: TypeId,
    operands: &[Number],
    modes: &FloatModes,
) -> Option<u64> {
    let first = operands[0];
    let (source, precision) = (Precision::of(first.ty, modes), Precision::of(result, modes));
    let read = |position: usize| operands.get(position).map_or(0.0, |operand| source.read(operand.bits));
    let (x, y) = (read(0), read(1));
    let flushed = if x == 0.0 { first.bits & sign_bit(first.ty) } else { first.bits };
    Some(match operation.op {
        Op::FNeg => flushed ^ sign_bit(result),
        Op::FAbs => flushed & !sign_bit(result),
        Op::SToF => from_integer(first.signed().into(), precision),
        Op::UToF => from_integer(first.bits.into(), precision),
        Op::FToU => to_integer(x, 0, result.mask().into())?,
        Op::FToS => to_integer(x, -i128::from(sign_bit(result)), (sign_bit(result) - 1).into())?,
        Op::FConvert => match operation.immediate.checked_sub(1) {
            Some(rounding) => precision.with_rounding(Rounding::from_u32(rounding)?).write(x),
            None => precision.write(x),
        },
        Op::Quantize => {
            precision.write(Precision::of(TypeId::F16, &FloatModes::default()).flushing().round(x))
        }
        Op::Ldexp => precision.write(libm::scalbn(x, operands[1].signed().clamp(-4096, 4096) as i32)),
        Op::FrexpMantissa => precision.write(x.is_finite().then(|| libm::frexp(x).0)?),
        Op::FrexpExponent => x.is_finite().then(|| libm::frexp(x).1 as u64)?,
        op if op.is_in(class::FLOAT_TEST) => compare(op, x, y)?.into(),
        op => precision.write(arithmetic(op, precision, [x, y, read(2)])?),
    })
}

fn from_integer(integer: i128, precision: Precision) -> u64 {
    let nearest = integer as f64;
    precision.write_inexact(nearest, (integer - nearest as i128) as f64)
}

fn to_integer(number: f64, least: i128, most: i128) -> Option<u64> {
    let integer = number as i128;
    (!number.is_nan() && (least..=most).contains(&integer)).then_some(integer as u64)
}

fn compare(op: Op, x: f64, y: f64) -> Option<bool> {
    let unordered = x.is_nan() || y.is_nan();
    Some(match op {
        Op::FEq => x == y,
        Op::FNe => !unordered && x != y,
        Op::FLt => x < y,
        Op::FGt => x > y,
        Op::FLe => x <= y,
        Op::FGe => x >= y,
        Op::FUnordEq => unordered || x == y,
        Op::FUnordNe => x != y,
        Op::FUnordLt => unordered || x < y,
        Op::FUnordGt => unordered || x > y,
        Op::FUnordLe => unordered || x <= y,
        Op::FUnordGe => unordered || x >= y,
        Op::IsNan => x.is_nan(),
        Op::IsInf => x.is_infinite(),
        _ => return None,
    })
}

/// Prefers a number to NaN, and -0 to +0.
pub(super) fn minimum(x: f64, y: f64) -> f64 {
    if y < x || x.is_nan() || y == x && y.is_sign_negative() { y } else { x }
}

pub(super) fn maximum(x: f64, y: f64) -> f64 {
    -minimum(-x, -y)
}

fn arithmetic(op: Op, precision: Precision, [x, y, z]: [f64; 3]) -> Option<f64> {
    let remainder =
        |whole: fn(f64) -> f64| precision.subtract(x, precision.multiply(y, whole(precision.divide(x, y))));
    Some(match op {
        Op::FAdd => precision.add(x, y),
        Op::FSub => precision.subtract(x, y),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => precision.multiply(x, y),
        Op::Fma => precision.fused_multiply_add(x, y, z),
        Op::FDiv => precision.divide(x, y),
        Op::FRem => remainder(libm::trunc),
        Op::FMod => remainder(libm::floor),
        Op::Reciprocal => precision.divide(1.0, x),
        Op::Sqrt => precision.square_root(x),
        Op::InverseSqrt => 1.0 / libm::sqrt(x),
        Op::Round | Op::RoundEven => libm::roundeven(x),
        Op::Trunc => libm::trunc(x),
        Op::Floor => libm::floor(x),
        Op::Ceil => libm::ceil(x),
        Op::Fract => precision.subtract(x, libm::floor(x)),
        Op::FSign if x == 0.0 => x,
        Op::FSign => x.signum(),
        Op::FMin | Op::NMin => minimum(x, y),
        Op::FMax | Op::NMax => maximum(x, y),
        Op::FClamp | Op::NClamp if y > z => return None,
        Op::FClamp | Op::NClamp => minimum(maximum(x, y), z),
        Op::Mix => precision.add(precision.multiply(x, precision.subtract(1.0, z)), precision.multiply(y, z)),
        Op::Step => f64::from(u8::from(y >= x || x.is_nan() || y.is_nan())),
        Op::SmoothStep => {
            let ratio = precision.divide(precision.subtract(z, x), precision.subtract(y, x));
            let ratio = minimum(maximum(ratio, 0.0), 1.0);
            precision.multiply(precision.multiply(ratio, ratio), precision.subtract(3.0, 2.0 * ratio))
        }
        Op::Radians => precision.multiply(x, precision.round(PI / 180.0)),
        Op::Degrees => precision.multiply(x, precision.round(180.0 / PI)),
        _ => transcendental(op, x, y)?,
    })
}

fn transcendental(op: Op, x: f64, y: f64) -> Option<f64> {
    Some(match op {
        Op::SinTurns => libm::sin((x - libm::roundeven(x)) * TAU),
        Op::CosTurns => libm::cos((x - libm::roundeven(x)) * TAU),
        Op::Sin => libm::sin(x),
        Op::Cos => libm::cos(x),
        Op::Tan => libm::tan(x),
        Op::Asin => libm::asin(x),
        Op::Acos => libm::acos(x),
        Op::Atan => libm::atan(x),
        Op::Atan2 => libm::atan2(x, y),
        Op::Sinh => libm::sinh(x),
        Op::Cosh => libm::cosh(x),
        Op::Tanh => libm::tanh(x),
        Op::Asinh => libm::asinh(x),
        Op::Acosh => libm::acosh(x),
        Op::Atanh => libm::atanh(x),
        // Outside the domain of `exp2(y * log2(x))`, by which Vulkan defines it.
        Op::Pow if x < 0.0 || x == 0.0 && y == 0.0 || x.is_nan() || y.is_nan() => f64::NAN,
        Op::Pow => libm::pow(x.abs(), y),
        Op::Exp => libm::exp(x),
        Op::Log => libm::log(x),
        Op::Exp2 => libm::exp2(x),
        Op::Log2 => libm::log2(x),
        _ => return None,
    })
}
