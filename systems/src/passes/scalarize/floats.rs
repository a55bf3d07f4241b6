//! Float functions of one component, in terms of primitives and to Vulkan's precision.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI, TAU};

use shoal_components::{Flags, Op, TypeId, ValueId, class, float_from_bits};

use super::Scalarizer;

/// Hastings' odd polynomial for the arctangent on [0, 1], highest power first. Relative error 2.3e-5.
const ARCTANGENT: [f64; 6] = [-0.0117212, 0.05265332, -0.11643287, 0.19354346, -0.33262347, 0.99997726];
/// Hastings' polynomial for `acos(x) / sqrt(1 - x)` on [0, 1]. Relative error 5e-5.
const ARCCOSINE: [f64; 4] = [-0.0187293, 0.074261, -0.2121144, 1.5707288];

impl Scalarizer<'_, '_, '_> {
    pub(super) fn float_formula(&mut self, op: Op, ty: TypeId, arguments: &[ValueId]) -> ValueId {
        if ty == TypeId::F16 && op.is_in(class::FORMULA) {
            let wide = self.each(arguments.len(), |this, at| this.float_as(arguments[at], TypeId::F32));
            let result = self.float_formula(op, TypeId::F32, wide);
            return self.float_as(result, ty);
        }
        match (op, arguments) {
            (Op::VectorTimesScalar, &[x, y]) => self.multiply(x, y),
            // A target only changes the sign bit, so a product does the flushing. Folding removes it elsewhere.
            (Op::FNeg, &[x]) => self.scale(x, -1.0),
            (Op::FAbs, &[x]) => {
                let size = self.apply(op, &[x]);
                self.scale(size, 1.0)
            }
            (Op::FDiv, &[x, y]) => self.divide(x, y),
            (Op::FMod, &[x, y]) => self.remainder(Op::Floor, x, y),
            (Op::FRem, &[x, y]) => self.remainder(Op::Trunc, x, y),
            (Op::Round, &[x]) => self.apply(Op::RoundEven, &[x]),
            (Op::FSign, &[x]) => {
                let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|number| self.ir.float(ty, number));
                let (positive, negative) = (self.test(Op::FGt, x, zero), self.test(Op::FLt, x, zero));
                let not_positive = self.select(negative, minus_one, zero);
                self.select(positive, one, not_positive)
            }
            (Op::NClamp, &[x, low, high]) => {
                let raised = self.apply(Op::NMax, &[x, low]);
                self.apply(Op::NMin, &[raised, high])
            }
            (Op::Mix, &[x, y, weight]) => self.mix(x, y, weight),
            (Op::Step, &[edge, x]) => {
                let (below, zero, one) =
                    (self.test(Op::FLt, x, edge), self.ir.float(ty, 0.0), self.ir.float(ty, 1.0));
                self.select(below, zero, one)
            }
            (Op::SmoothStep, &[low, high, x]) => {
                let (distance, range) = (self.subtract(x, low), self.subtract(high, low));
                let ratio = self.divide(distance, range);
                let t = self.clamp(ratio, 0.0, 1.0);
                let (square, slope) = (self.multiply(t, t), self.polynomial(&[-2.0, 3.0], t));
                self.multiply(square, slope)
            }
            (Op::Radians, &[x]) => self.scale(x, PI / 180.0),
            (Op::Degrees, &[x]) => self.scale(x, 180.0 / PI),
            (Op::InverseSqrt, &[x]) => self.inverse_sqrt(x),
            (Op::Ldexp, &[x, mut exponent]) => {
                if self.ir.ty(exponent).bits() == 64 {
                    let [low, high] =
                        [i32::MIN, i32::MAX].map(|end| self.ir.constant(TypeId::U64, i64::from(end) as u64));
                    exponent = self.integer_formula(Op::SClamp, TypeId::U64, &[exponent, low, high]);
                }
                let exponent = self.resize(Op::SConvert, exponent, TypeId::U32);
                self.apply(op, &[x, exponent])
            }
            (Op::Fwidth | Op::FwidthFine | Op::FwidthCoarse, &[x]) => {
                let [across, down] = [2, 1].map(|before| {
                    let derivative = self.apply(Op(op.0 - before), &[x]);
                    self.apply(Op::FAbs, &[derivative])
                });
                self.apply(Op::FAdd, &[across, down])
            }
            (Op::Atan2, &[y, x]) => self.arctangent(y, x),
            (Op::Pow, &[x, y]) => self.power(x, y),
            (_, &[x]) if op.is_in(class::FORMULA) => self.transcendental(op, x),
            _ => self.ir.emit(op, ty, arguments),
        }
    }

    fn transcendental(&mut self, op: Op, x: ValueId) -> ValueId {
        let one = self.number(x, 1.0);
        match op {
            Op::Sin | Op::Cos => {
                let turns = self.scale(x, 1.0 / TAU);
                self.apply(if op == Op::Sin { Op::SinTurns } else { Op::CosTurns }, &[turns])
            }
            Op::Tan => {
                let (sine, cosine) = (self.transcendental(Op::Sin, x), self.transcendental(Op::Cos, x));
                self.divide(sine, cosine)
            }
            Op::Asin => {
                let (below, above) = (self.subtract(one, x), self.apply(Op::FAdd, &[one, x]));
                let square = self.multiply(below, above);
                let cosine = self.apply(Op::Sqrt, &[square]);
                self.arctangent(x, cosine)
            }
            Op::Acos => {
                let size = self.apply(Op::FAbs, &[x]);
                let rest = self.subtract(one, size);
                let (root, factor) = (self.apply(Op::Sqrt, &[rest]), self.polynomial(&ARCCOSINE, size));
                let angle = self.multiply(root, factor);
                self.mirror_if_negative(x, angle, PI)
            }
            Op::Atan => self.arctangent(x, one),
            Op::Sinh | Op::Cosh => {
                let negated = self.apply(Op::FNeg, &[x]);
                let (rising, falling) =
                    (self.transcendental(Op::Exp, x), self.transcendental(Op::Exp, negated));
                let sum = self.apply(if op == Op::Sinh { Op::FSub } else { Op::FAdd }, &[rising, falling]);
                self.scale(sum, 0.5)
            }
            Op::Tanh => {
                // Past 10 the result rounds to 1, and the exponential would soon overflow.
                let bounded = self.clamp(x, -10.0, 10.0);
                let exponent = self.scale(bounded, 2.0 * LOG2_E);
                let square = self.apply(Op::Exp2, &[exponent]);
                let (below, above) = (self.subtract(square, one), self.apply(Op::FAdd, &[square, one]));
                self.divide(below, above)
            }
            Op::Asinh | Op::Acosh => {
                let size = if op == Op::Asinh { self.apply(Op::FAbs, &[x]) } else { x };
                let unit = self.number(x, if op == Op::Asinh { 1.0 } else { -1.0 });
                let square = self.multiply_add(x, x, unit);
                let root = self.apply(Op::Sqrt, &[square]);
                let sum = self.apply(Op::FAdd, &[size, root]);
                let area = self.transcendental(Op::Log, sum);
                if op == Op::Asinh { self.mirror_if_negative(x, area, 0.0) } else { area }
            }
            Op::Atanh => {
                let (above, below) = (self.apply(Op::FAdd, &[one, x]), self.subtract(one, x));
                let ratio = self.divide(above, below);
                let logarithm = self.apply(Op::Log2, &[ratio]);
                self.scale(logarithm, 0.5 * LN_2)
            }
            Op::Exp => {
                let exponent = self.scale(x, LOG2_E);
                self.apply(Op::Exp2, &[exponent])
            }
            _ => {
                let logarithm = self.apply(Op::Log2, &[x]);
                self.scale(logarithm, LN_2)
            }
        }
    }

    fn arctangent(&mut self, y: ValueId, x: ValueId) -> ValueId {
        let (height, width) = (self.apply(Op::FAbs, &[y]), self.apply(Op::FAbs, &[x]));
        let (smaller, larger) =
            (self.apply(Op::FMin, &[height, width]), self.apply(Op::FMax, &[height, width]));
        let least = self.number(x, f32::MIN_POSITIVE.into());
        let larger = self.apply(Op::FMax, &[larger, least]);
        let ratio = self.divide(smaller, larger);
        let square = self.multiply(ratio, ratio);
        let factor = self.polynomial(&ARCTANGENT, square);
        let (octant, right_angle) = (self.multiply(ratio, factor), self.number(x, FRAC_PI_2));
        let (steep, complement) = (self.test(Op::FGt, height, width), self.subtract(right_angle, octant));
        let quadrant = self.select(steep, complement, octant);
        let half = self.mirror_if_negative(x, quadrant, PI);
        self.mirror_if_negative(y, half, 0.0)
    }

    /// `about - value` where `sign` is negative, and `value` elsewhere.
    fn mirror_if_negative(&mut self, sign: ValueId, value: ValueId, about: f64) -> ValueId {
        let (zero, axis) = (self.number(sign, 0.0), self.number(sign, about));
        let negative = self.test(Op::FLt, sign, zero);
        let mirrored = if about == 0.0 { self.apply(Op::FNeg, &[value]) } else { self.subtract(axis, value) };
        self.select(negative, mirrored, value)
    }

    fn power(&mut self, x: ValueId, y: ValueId) -> ValueId {
        match self.ir.as_constant(y).map(|bits| float_from_bits(bits, self.ir.ty(y).bits())) {
            Some(0.5) => self.apply(Op::Sqrt, &[x]),
            Some(1.0) => self.scale(x, 1.0),
            Some(2.0) => self.multiply(x, x),
            Some(exponent @ (3.0 | 4.0)) => {
                let square = self.multiply(x, x);
                self.multiply(square, if exponent == 3.0 { x } else { square })
            }
            _ => {
                let logarithm = self.apply(Op::Log2, &[x]);
                let exponent = self.multiply(logarithm, y);
                self.apply(Op::Exp2, &[exponent])
            }
        }
    }

    fn mix(&mut self, x: ValueId, y: ValueId, weight: ValueId) -> ValueId {
        if self.ir.cursor.flags.contains(Flags::REASSOCIATE | Flags::NO_INFINITY) {
            let difference = self.subtract(y, x);
            return self.multiply_add(weight, difference, x);
        }
        let one = self.number(x, 1.0);
        let rest = self.subtract(one, weight);
        let first = self.multiply(x, rest);
        self.multiply_add(y, weight, first)
    }

    fn remainder(&mut self, rounding: Op, x: ValueId, y: ValueId) -> ValueId {
        let quotient = self.divide(x, y);
        let (whole, negated) = (self.apply(rounding, &[quotient]), self.apply(Op::FNeg, &[y]));
        self.multiply_add(negated, whole, x)
    }

    fn polynomial(&mut self, coefficients: &[f64], x: ValueId) -> ValueId {
        let highest = self.number(x, coefficients[0]);
        coefficients[1..].iter().fold(highest, |sum, &coefficient| {
            let coefficient = self.number(x, coefficient);
            self.multiply_add(sum, x, coefficient)
        })
    }

    /// A constant of the same type as `like`.
    pub(super) fn number(&mut self, like: ValueId, number: f64) -> ValueId {
        self.ir.float(self.ir.ty(like), number)
    }

    pub(super) fn scale(&mut self, x: ValueId, factor: f64) -> ValueId {
        let factor = self.number(x, factor);
        self.multiply(x, factor)
    }

    pub(super) fn clamp(&mut self, x: ValueId, low: f64, high: f64) -> ValueId {
        let (low, high) = (self.number(x, low), self.number(x, high));
        self.apply(Op::FClamp, &[x, low, high])
    }

    #[inline]
    pub(super) fn multiply(&mut self, x: ValueId, y: ValueId) -> ValueId {
        self.apply(Op::FMul, &[x, y])
    }

    #[inline]
    pub(super) fn subtract(&mut self, x: ValueId, y: ValueId) -> ValueId {
        self.apply(Op::FSub, &[x, y])
    }

    #[inline]
    pub(super) fn multiply_add(&mut self, x: ValueId, y: ValueId, addend: ValueId) -> ValueId {
        if self.ir.cursor.flags.contains(Flags::CONTRACT) {
            return self.apply(Op::Fma, &[x, y, addend]);
        }
        let product = self.multiply(x, y);
        self.apply(Op::FAdd, &[product, addend])
    }

    /// A double division stays one instruction, which targets round correctly.
    pub(super) fn divide(&mut self, x: ValueId, y: ValueId) -> ValueId {
        if self.ir.ty(x) == TypeId::F64 {
            return self.apply(Op::FDiv, &[x, y]);
        }
        let reciprocal = self.apply(Op::Reciprocal, &[y]);
        self.multiply(x, reciprocal)
    }

    pub(super) fn inverse_sqrt(&mut self, x: ValueId) -> ValueId {
        if self.ir.ty(x) != TypeId::F64 {
            return self.apply(Op::InverseSqrt, &[x]);
        }
        let (one, root) = (self.number(x, 1.0), self.apply(Op::Sqrt, &[x]));
        self.divide(one, root)
    }

    pub(super) fn float_as(&mut self, x: ValueId, ty: TypeId) -> ValueId {
        self.resize(Op::FConvert, x, ty)
    }
}
