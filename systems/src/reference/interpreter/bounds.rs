//! How far a float operation's result may lie from the interpreter's.
//!
//! The limits are those of "Precision and Operation of SPIR-V Instructions" in the Vulkan
//! specification. Where it gives a formula, the error is what that formula inherits.

use std::f64::consts::{LOG2_E, PI, TAU};

use arrayvec::ArrayVec;
use shoal_components::Op;

use super::estimate::{Estimate, epsilon, ulp};

pub(super) type Estimates = ArrayVec<Estimate, 16>;

/// The result of a componentwise operation from floats to a float of the same width.
pub(super) fn scalar(op: Op, [x, y, z]: [Estimate; 3]) -> Estimate {
    let number = |value| x.constant(value);
    match op {
        Op::FAdd => x + y,
        Op::FSub => x - y,
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => x * y,
        Op::Fma => x * y + z,
        Op::FNeg => -x,
        Op::FAbs => x.abs(),
        Op::FDiv => x / y,
        Op::Reciprocal => number(1.0) / x,
        Op::FRem => x - y * (x / y).map(f64::trunc),
        Op::FMod => x - y * (x / y).map(f64::floor),
        Op::Sqrt => square_root(x),
        Op::InverseSqrt => x.map(|x| x.sqrt().recip()).within_ulps(3.0),
        Op::Round if x.value.fract().abs() == 0.5 => x.map(libm::roundeven).widened(1.0),
        Op::Round | Op::RoundEven => x.map(libm::roundeven),
        Op::Trunc => x.map(f64::trunc),
        Op::Floor => x.map(f64::floor),
        Op::Ceil => x.map(f64::ceil),
        Op::Fract => fraction(x, f64::floor),
        Op::FSign => x.map(|x| if x == 0.0 { x } else { x.signum() }),
        Op::FMin | Op::NMin => x.min(y),
        Op::FMax | Op::NMax => x.max(y),
        Op::FClamp | Op::NClamp => x.max(y).min(z),
        Op::Mix => mix(x, y, z),
        Op::Step => number(f64::from(y.value >= x.value)).widened(f64::from(x.overlaps(y))),
        Op::SmoothStep => {
            let ratio = ((z - x) / (y - x)).clamp(0.0, 1.0);
            ratio * ratio * (number(3.0) - number(2.0) * ratio)
        }
        Op::Radians => x * number(PI / 180.0),
        Op::Degrees => x * number(180.0 / PI),
        Op::Quantize => {
            let half = Estimate { width: 16, ..x };
            Estimate { width: x.width, ..half.rounded(x.value, x.error, x.value) }
        }
        _ => transcendental(op, x, y),
    }
}

fn square_root(x: Estimate) -> Estimate {
    x.map(f64::sqrt).within_ulps(5.0)
}

/// Both `x * (1 - z) + y * z` and `x + (y - x) * z` are in use.
fn mix(x: Estimate, y: Estimate, z: Estimate) -> Estimate {
    let weighted = x * (x.constant(1.0) - z) + y * z;
    if (x + (y - x) * z).error == 0.0 || z.abs().high() == 0.0 {
        return weighted;
    }
    // The second form rounds a difference, even where the first drops `x` altogether.
    let difference = ulp(x.abs().high() + y.abs().high(), x.width);
    weighted.widened(2.0 * z.abs().high() * difference).within_ulps(1.0)
}

pub(super) fn fraction(x: Estimate, whole: fn(f64) -> f64) -> Estimate {
    let fraction = x - x.map(whole);
    let widest = if whole(-0.5) == 0.0 { 2.0 } else { 1.0 };
    if fraction.error.is_finite() {
        Estimate { error: fraction.error.min(widest), ..fraction }
    } else {
        fraction
    }
}

fn transcendental(op: Op, x: Estimate, y: Estimate) -> Estimate {
    let number = |value| x.constant(value);
    let exp = |x: Estimate| exp2(x * number(LOG2_E));
    let log = |x: Estimate| log2(x) * number(LOG2_E.recip());
    let (one, half) = (number(1.0), number(0.5));
    let arc_ulps = if x.width == 16 { 5.0 } else { 4096.0 };
    match op {
        Op::Sin => wave(x, libm::sin),
        Op::Cos => wave(x, libm::cos),
        Op::SinTurns => wave(x * number(TAU), libm::sin),
        Op::CosTurns => wave(x * number(TAU), libm::cos),
        Op::Tan => wave(x, libm::sin) / wave(x, libm::cos),
        Op::Atan => x.map(libm::atan).within_ulps(arc_ulps),
        // Both inherit from an arc tangent of the sine and the cosine, each of which is rounded.
        Op::Asin => x.map(libm::asin).widened(arc_ulps * epsilon(x.width)),
        Op::Acos => x.map(libm::acos).widened(2.0 * arc_ulps * epsilon(x.width)),
        Op::Atan2 => angle(x, y).within_ulps(arc_ulps),
        Op::Exp2 => exp2(x),
        Op::Exp => exp(x),
        Op::Log2 => log2(x),
        Op::Log => log(x),
        Op::Pow => exp2(y * log2(x)),
        Op::Sinh => (exp(x) - exp(-x)) * half,
        Op::Cosh => (exp(x) + exp(-x)) * half,
        Op::Tanh => x.map(libm::tanh).widened(16.0 * epsilon(x.width)),
        Op::Asinh => log(x + square_root(x * x + one)),
        Op::Acosh => log(x + square_root(x * x - one)),
        Op::Atanh => log((one + x) / (one - x)) * half,
        _ => x.unknown(),
    }
}

/// Vulkan bounds the error only from -pi to pi. Beyond, it grows here as reducing the angle makes it.
fn wave(angle: Estimate, function: fn(f64) -> f64) -> Estimate {
    let own = if angle.width == 16 { 1.0 / 128.0 } else { 1.0 / 2048.0 };
    let error = angle.within_ulps(2.0).error + own;
    Estimate {
        value: function(angle.value),
        error: if error.is_finite() { error.min(2.0) } else { error },
        ..angle
    }
}

fn angle(rise: Estimate, run: Estimate) -> Estimate {
    let (error, radius) = (rise.error + run.error, libm::hypot(rise.value, run.value));
    let angle = Estimate { value: libm::atan2(rise.value, run.value), error: 2.0 * error / radius, ..rise };
    let is_on_cut = run.value <= 0.0 && rise.value.abs() <= rise.error;
    if is_on_cut || 2.0 * error >= radius { angle.unknown() } else { angle }
}

fn exp2(x: Estimate) -> Estimate {
    let power = x.map(libm::exp2);
    if x.value.is_infinite() {
        return power;
    }
    let finite = if power.value.is_finite() { power } else { power.unknown() };
    finite.rounded(power.value, finite.error, power.value).within_ulps(3.0 + 2.0 * x.value.abs().min(128.0))
}

fn log2(x: Estimate) -> Estimate {
    let near_one = if x.width == 16 { 1.0 / 128.0 } else { 1.0 / f64::from(1 << 21) };
    x.map(libm::log2).within_ulps(3.0).widened(near_one)
}

fn dot<'a>(left: impl IntoIterator<Item = &'a Estimate>, right: &[Estimate]) -> Estimate {
    Estimate::sum(left.into_iter().zip(right).map(|(&left, &right)| left * right))
}

/// Never exact, since a vector may pass through two matrices in turn, and be rounded between them.
fn regrouped_dot<'a>(left: impl Iterator<Item = &'a Estimate> + Clone, right: &[Estimate]) -> Estimate {
    let size: f64 = left.clone().zip(right).map(|(left, right)| (left.value * right.value).abs()).sum();
    let sum = dot(left, right);
    if sum.error == 0.0 { sum.widened(ulp(size, sum.width)) } else { sum }
}

fn length(vector: &[Estimate]) -> Estimate {
    let squares = dot(vector, vector);
    // A sum of squares is never negative, however it is rounded.
    squares.map(|sum| sum.max(0.0).sqrt()).within_ulps(5.0)
}

/// The result of an operation on whole vectors and matrices. The first operand has `rows` rows.
pub(super) fn geometry(op: Op, rows: usize, [x, y, z]: [&[Estimate]; 3]) -> Estimates {
    let each =
        |function: &dyn Fn(Estimate) -> Estimate| x.iter().map(|&x| function(x)).collect::<Estimates>();
    let each_pair = |function: &dyn Fn(Estimate, Estimate) -> Estimate| -> Estimates {
        x.iter().zip(y).map(|(&x, &y)| function(x, y)).collect()
    };
    let number = |value| x[0].constant(value);
    let only = |estimate| Estimates::from_iter([estimate]);
    match op {
        Op::Dot => only(dot(x, y)),
        Op::Length => only(length(x)),
        Op::Distance => only(length(&each_pair(&|x, y| x - y))),
        Op::Normalize => {
            let length = length(x);
            each(&|x| x / length)
        }
        Op::MatrixTimesScalar => each(&|x| x * y[0]),
        Op::VectorTimesMatrix => y.chunks(rows).map(|column| dot(x, column)).collect(),
        Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
            let product = if op == Op::MatrixTimesMatrix { regrouped_dot } else { dot };
            (y.chunks(x.len() / rows))
                .flat_map(|column| (0..rows).map(move |row| product(x[row..].iter().step_by(rows), column)))
                .collect()
        }
        Op::OuterProduct => y.iter().flat_map(|&y| each(&|x| x * y)).collect(),
        Op::Cross => [(1, 2), (2, 0), (0, 1)]
            .iter()
            .map(|&(next, last)| x[next] * y[last] - x[last] * y[next])
            .collect(),
        Op::FaceForward => match dot(z, y) {
            side if side.overlaps(number(0.0)) => each(&Estimate::unknown),
            side => each(&|x| if side.value < 0.0 { x } else { -x }),
        },
        Op::Reflect => {
            let scale = number(2.0) * dot(y, x);
            each_pair(&|incident, normal| incident - scale * normal)
        }
        Op::Refract => {
            let (ratio, cosine) = (Estimate { width: x[0].width, ..z[0] }, dot(y, x));
            let rest = number(1.0) - ratio * ratio * (number(1.0) - cosine * cosine);
            let scale = ratio * cosine + square_root(rest);
            each_pair(&|incident, normal| {
                if rest.high() < 0.0 { number(0.0) } else { ratio * incident - scale * normal }
            })
        }
        Op::ModfStruct => {
            each(&|x| fraction(x, f64::trunc)).into_iter().chain(each(&|x| x.map(f64::trunc))).collect()
        }
        Op::Determinant => only(determinant(x, rows)),
        Op::MatrixInverse => {
            let whole = determinant(x, rows);
            (0..x.len()).map(|index| signed_minor(x, rows, index % rows, index / rows) / whole).collect()
        }
        _ => Estimates::new(),
    }
}

fn determinant(matrix: &[Estimate], size: usize) -> Estimate {
    match matrix {
        [only] => *only,
        _ => Estimate::sum((0..size).map(|row| matrix[row] * signed_minor(matrix, size, 0, row))),
    }
}

fn signed_minor(matrix: &[Estimate], size: usize, column: usize, row: usize) -> Estimate {
    let columns = matrix.chunks(size).enumerate().filter(|&(other, _)| other != column);
    let rest: Estimates =
        columns.flat_map(|(_, entries)| entries[..row].iter().chain(&entries[row + 1..])).copied().collect();
    let minor = determinant(&rest, size - 1);
    if (column ^ row) & 1 == 0 { minor } else { -minor }
}
