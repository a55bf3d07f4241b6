//! Spells out the float operations that Gen9, Evergreen and Tesla have for other widths only, or not at all.
//!
//! Needs [`Phase::Scalar`] without modifiers. What it adds has no float permissions, so folding keeps its
//! rounding. Preserves the control flow.

use shoal_components::view::EditCode;
use shoal_components::{EditIr, Flags, InstId, Kind, Op, Scalar, TypeId, ValueId, class};

pub fn expand_floats(mut code: EditCode) {
    code.each_shader(|ir, _| {
        let mut changed = false;
        for inst in (0..ir.count(Kind::Inst) as u32).map(InstId) {
            if is_lacking(ir, inst)
                && ir.block_of(inst).get().is_some_and(|block| ir.blocks[block].function == ir.shader.entry)
            {
                ir.insert_before(inst);
                ir.cursor.flags = Flags::empty();
                let result = Builder(ir).expand(inst);
                ir.replace(inst, result);
                changed = true;
            }
        }
        if changed {
            ir.resolve_copies(ir.shader.entry);
        }
        Ok(())
    });
}

#[inline]
fn is_lacking(ir: &EditIr, inst: InstId) -> bool {
    match ir.op(inst) {
        Op::Ldexp | Op::FrexpMantissa | Op::FrexpExponent | Op::Quantize | Op::IsInf | Op::FDiv => true,
        Op::FConvert => (ir.ty(ir.argument(inst, 0)), ir.result_type(inst)) == (TypeId::F64, TypeId::F16),
        Op::SinTurns | Op::CosTurns | Op::Exp2 | Op::Log2 => ir.result_type(inst) != TypeId::F32,
        op => op.is_in(class::ROOT_AND_ROUNDING) && ir.result_type(inst) != TypeId::F32,
    }
}

/// The bits of a float type's fraction, and its exponent's bias.
fn format(ty: TypeId) -> (u32, i32) {
    match ty {
        TypeId::F16 => (10, 15),
        TypeId::F32 => (23, 127),
        _ => (52, 1023),
    }
}

fn bits_type(ty: TypeId) -> TypeId {
    TypeId::scalar(Scalar::Unsigned, ty.bits())
}

struct Builder<'s, 'a>(&'s mut EditIr<'a>);

impl Builder<'_, '_> {
    fn expand(&mut self, inst: InstId) -> ValueId {
        let (op, ty, x) = (self.0.op(inst), self.0.result_type(inst), self.0.argument(inst, 0));
        let y = self.0.argument(inst, self.0.operands(inst).len() - 1);
        match op {
            Op::Ldexp => self.scale(x, y),
            Op::FrexpMantissa => self.split(x).0,
            Op::FrexpExponent => {
                let exponent = self.split(x).1;
                self.convert(Op::SConvert, exponent, ty)
            }
            Op::Quantize => self.quantize(x),
            Op::IsInf => {
                let size = self.apply(Op::FAbs, &[x]);
                self.compare(Op::FEq, size, f64::INFINITY)
            }
            Op::FConvert => {
                let odd = self.round_to_odd(x).into();
                let narrowing = self.0.emit_inst(op, self.0.immediate(inst), Some(ty), &[odd]);
                self.0.result(narrowing)
            }
            Op::FDiv => self.divide(x, y),
            _ if ty == TypeId::F16 || op > Op::Fract => self.in_single(op, x),
            Op::Reciprocal => {
                let one = self.0.float(ty, 1.0);
                self.divide(one, x)
            }
            Op::Sqrt => self.square_root(x),
            Op::InverseSqrt => {
                let (one, root) = (self.0.float(ty, 1.0), self.square_root(x));
                self.divide(one, root)
            }
            _ => self.round(op, x),
        }
    }

    fn apply(&mut self, op: Op, arguments: &[ValueId]) -> ValueId {
        self.0.emit(op, self.0.ty(arguments[arguments.len() - 1]), arguments)
    }

    fn with_integer(&mut self, op: Op, x: ValueId, constant: i64) -> ValueId {
        let ty = self.0.ty(x);
        let constant = self.0.constant(ty, constant as u64);
        self.0.emit(op, if op.is_in(class::INTEGER_COMPARE) { TypeId::BOOL } else { ty }, &[x, constant])
    }

    fn with_float(&mut self, op: Op, x: ValueId, constant: f64) -> ValueId {
        let constant = self.0.float(self.0.ty(x), constant);
        self.apply(op, &[x, constant])
    }

    fn test(&mut self, op: Op, x: ValueId, y: ValueId) -> ValueId {
        self.0.emit(op, TypeId::BOOL, &[x, y])
    }

    fn compare(&mut self, op: Op, x: ValueId, constant: f64) -> ValueId {
        let constant = self.0.float(self.0.ty(x), constant);
        self.test(op, x, constant)
    }

    fn convert(&mut self, op: Op, x: ValueId, ty: TypeId) -> ValueId {
        if self.0.ty(x) == ty { x } else { self.0.emit(op, ty, &[x]) }
    }

    fn bits(&mut self, x: ValueId) -> ValueId {
        self.convert(Op::Bitcast, x, bits_type(self.0.ty(x)))
    }

    /// `addend - x * y`, rounded once.
    fn residue(&mut self, addend: ValueId, x: ValueId, y: ValueId) -> ValueId {
        let negated = self.apply(Op::FNeg, &[x]);
        self.apply(Op::Fma, &[negated, y, addend])
    }

    fn in_single(&mut self, op: Op, x: ValueId) -> ValueId {
        let single = self.convert(Op::FConvert, x, TypeId::F32);
        let result = self.apply(op, &[single]);
        self.convert(Op::FConvert, result, self.0.ty(x))
    }

    /// Neither zero, nor infinite, nor a NaN.
    fn is_regular(&mut self, x: ValueId) -> ValueId {
        let size = self.apply(Op::FAbs, &[x]);
        let bounds = [self.compare(Op::FGt, size, 0.0), self.compare(Op::FLt, size, f64::INFINITY)];
        self.apply(Op::LogicalAnd, &bounds)
    }

    /// The exponent's field, as a dword.
    fn biased_exponent(&mut self, x: ValueId) -> ValueId {
        let ((fraction, bias), bits) = (format(self.0.ty(x)), self.bits(x));
        let lowered = self.with_integer(Op::UShr, bits, fraction.into());
        let lowered = self.convert(Op::UConvert, lowered, TypeId::U32);
        self.with_integer(Op::And, lowered, (2 * bias + 1).into())
    }

    /// A mantissa of a size from 0.5 to 1 and an exponent; or what is not regular, and 0.
    fn split(&mut self, x: ValueId) -> (ValueId, ValueId) {
        let ty = self.0.ty(x);
        let ((fraction, bias), size) = (format(ty), self.apply(Op::FAbs, &[x]));
        let is_denormal = self.compare(Op::FLt, size, libm::ldexp(1.0, 1 - bias));
        let raised = self.with_float(Op::FMul, x, libm::ldexp(1.0, fraction as i32));
        let normal = self.apply(Op::Select, &[is_denormal, raised, x]);
        let [denormal_bias, normal_bias] =
            [fraction as i32, 0].map(|raising| self.0.word((bias - 1 + raising) as u32));
        let terms = [
            self.biased_exponent(normal),
            self.apply(Op::Select, &[is_denormal, denormal_bias, normal_bias]),
        ];
        let (exponent, bits) = (self.apply(Op::ISub, &terms), self.bits(normal));
        let bare = self.with_integer(Op::And, bits, !(i64::from(2 * bias + 1) << fraction));
        let mantissa = self.with_integer(Op::Or, bare, i64::from(bias - 1) << fraction);
        let (mantissa, is_regular, zero) =
            (self.convert(Op::Bitcast, mantissa, ty), self.is_regular(x), self.0.word(0));
        (
            self.apply(Op::Select, &[is_regular, mantissa, x]),
            self.apply(Op::Select, &[is_regular, exponent, zero]),
        )
    }

    /// Three normal powers of two reach from any float to any other. Only the last one can round.
    fn scale(&mut self, x: ValueId, mut exponent: ValueId) -> ValueId {
        let ty = self.0.ty(x);
        let (fraction, bias) = format(ty);
        let factors = [(); 3].map(|()| {
            let raised = self.with_integer(Op::SMax, exponent, (1 - bias).into());
            let step = self.with_integer(Op::SMin, raised, bias.into());
            exponent = self.apply(Op::ISub, &[exponent, step]);
            let field = self.with_integer(Op::IAdd, step, bias.into());
            let field = self.convert(Op::UConvert, field, bits_type(ty));
            let bits = self.with_integer(Op::Shl, field, fraction.into());
            self.convert(Op::Bitcast, bits, ty)
        });
        factors.into_iter().rev().fold(x, |product, factor| self.apply(Op::FMul, &[product, factor]))
    }

    fn with_sign_of(&mut self, x: ValueId, kept_bits: ValueId) -> ValueId {
        let (ty, bits) = (self.0.ty(x), self.bits(x));
        let mask = self.with_integer(Op::Or, kept_bits, 1 << (ty.bits() - 1));
        let masked = self.apply(Op::And, &[bits, mask]);
        self.convert(Op::Bitcast, masked, ty)
    }

    fn quantize(&mut self, x: ValueId) -> ValueId {
        let half = self.convert(Op::FConvert, x, TypeId::F16);
        let (rounded, none) = (self.convert(Op::FConvert, half, self.0.ty(x)), self.0.word(0));
        let (size, zero) = (self.apply(Op::FAbs, &[rounded]), self.with_sign_of(x, none));
        let is_denormal = self.compare(Op::FLt, size, libm::ldexp(1.0, -14));
        self.apply(Op::Select, &[is_denormal, zero, rounded])
    }

    /// A float that rounds to the same half as a double does.
    fn round_to_odd(&mut self, x: ValueId) -> ValueId {
        let single = self.convert(Op::FConvert, x, TypeId::F32);
        let back = self.convert(Op::FConvert, single, TypeId::F64);
        let [rounded, exact] = [back, x].map(|value| self.apply(Op::FAbs, &[value]));
        let (has_grown, is_inexact, bits) =
            (self.test(Op::FGt, rounded, exact), self.test(Op::FNe, rounded, exact), self.bits(single));
        let smaller = self.with_integer(Op::ISub, bits, 1);
        let truncated = self.apply(Op::Select, &[has_grown, smaller, bits]);
        let odd = self.with_integer(Op::Or, truncated, 1);
        let chosen = self.apply(Op::Select, &[is_inexact, odd, bits]);
        self.convert(Op::Bitcast, chosen, TypeId::F32)
    }

    /// Newton's method on the mantissas, from a float's reciprocal.
    fn divide(&mut self, x: ValueId, y: ValueId) -> ValueId {
        let ((top, top_exponent), (bottom, bottom_exponent)) = (self.split(x), self.split(y));
        let (estimate, one) = (self.in_single(Op::Reciprocal, bottom), self.0.float(self.0.ty(x), 1.0));
        let reciprocal = (0..2).fold(estimate, |reciprocal, _| {
            let error = self.residue(one, bottom, reciprocal);
            self.apply(Op::Fma, &[reciprocal, error, reciprocal])
        });
        let (rough, quotient) =
            (self.apply(Op::FMul, &[top, estimate]), self.apply(Op::FMul, &[top, reciprocal]));
        let rest = self.residue(top, bottom, quotient);
        let (refined, is_regular) =
            (self.apply(Op::Fma, &[rest, reciprocal, quotient]), self.is_regular(rough));
        let (mantissa, exponent) = (
            self.apply(Op::Select, &[is_regular, refined, rough]),
            self.apply(Op::ISub, &[top_exponent, bottom_exponent]),
        );
        self.scale(mantissa, exponent)
    }

    /// Goldschmidt's method on the mantissa, from a float's inverse root.
    fn square_root(&mut self, x: ValueId) -> ValueId {
        let (mantissa, exponent) = self.split(x);
        let (odd, doubled) =
            (self.with_integer(Op::And, exponent, 1), self.with_float(Op::FMul, mantissa, 2.0));
        let is_odd = self.with_integer(Op::INe, odd, 0);
        let square = self.apply(Op::Select, &[is_odd, doubled, mantissa]);
        let (estimate, half) = (self.in_single(Op::InverseSqrt, square), self.0.float(self.0.ty(x), 0.5));
        let (mut root, mut half_inverse) =
            (self.apply(Op::FMul, &[square, estimate]), self.apply(Op::FMul, &[estimate, half]));
        for _ in 0..2 {
            let error = self.residue(half, root, half_inverse);
            [root, half_inverse] =
                [root, half_inverse].map(|value| self.apply(Op::Fma, &[value, error, value]));
        }
        let rest = self.residue(square, root, root);
        let (refined, rough) =
            (self.apply(Op::Fma, &[rest, half_inverse, root]), self.in_single(Op::Sqrt, square));
        let is_regular = self.is_regular(rough);
        let (mantissa, exponent) =
            (self.apply(Op::Select, &[is_regular, refined, rough]), self.with_integer(Op::SShr, exponent, 1));
        self.scale(mantissa, exponent)
    }

    fn truncate(&mut self, x: ValueId) -> ValueId {
        let ((fraction, bias), field) = (format(TypeId::F64), self.biased_exponent(x));
        let (units, point) = (
            self.with_integer(Op::UMin, field, i64::from(bias) + i64::from(fraction)),
            self.0.word(bias as u32 + fraction),
        );
        let dropped = self.apply(Op::ISub, &[point, units]);
        let (dropped, ones) =
            (self.with_integer(Op::UMin, dropped, 63), self.0.constant(TypeId::U64, u64::MAX));
        let (kept, none) =
            (self.0.emit(Op::Shl, TypeId::U64, &[ones, dropped]), self.0.constant(TypeId::U64, 0));
        let is_below_one = self.with_integer(Op::ULt, field, bias.into());
        let kept = self.apply(Op::Select, &[is_below_one, none, kept]);
        self.with_sign_of(x, kept)
    }

    /// Of doubles, in any rounding mode.
    fn round(&mut self, op: Op, x: ValueId) -> ValueId {
        let whole = self.truncate(x);
        let (below, above) = (self.with_float(Op::FAdd, whole, -1.0), self.with_float(Op::FAdd, whole, 1.0));
        let (is_less, is_more) = (self.test(Op::FLt, x, whole), self.test(Op::FGt, x, whole));
        let (floor, ceiling) = (
            self.apply(Op::Select, &[is_less, below, whole]),
            self.apply(Op::Select, &[is_more, above, whole]),
        );
        match op {
            Op::Trunc => whole,
            Op::Floor => floor,
            Op::Ceil => ceiling,
            Op::Fract => self.apply(Op::FSub, &[x, floor]),
            _ => {
                let (rest, halved) =
                    (self.apply(Op::FSub, &[x, whole]), self.with_float(Op::FMul, whole, 0.5));
                let (distance, pairs) = (self.apply(Op::FAbs, &[rest]), self.truncate(halved));
                let tie = [self.compare(Op::FEq, distance, 0.5), self.test(Op::FNe, pairs, halved)];
                let reasons = [self.apply(Op::LogicalAnd, &tie), self.compare(Op::FGt, distance, 0.5)];
                let (moves, away) =
                    (self.apply(Op::LogicalOr, &reasons), self.apply(Op::Select, &[is_less, below, above]));
                self.apply(Op::Select, &[moves, away, whole])
            }
        }
    }
}
