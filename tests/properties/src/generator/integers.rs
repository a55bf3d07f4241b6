//! Integer arithmetic, with every operand brought into the range where the result is defined.

use shoal_components::{Scalar, TypeId, float_bits};
use spirv::{GlslStd450Op as Glsl, Op};

use super::Generator;
use super::floats::INLINE_FLOATS;
use super::values::{Value, ids};

impl Generator {
    pub fn integer_constant(&mut self, ty: TypeId) -> u64 {
        let power = 1u64 << self.choices.below(ty.bits());
        match self.choices.below(9) {
            0 | 1 => self.choices.below(4).into(),
            2 => power,
            3 => power - 1,
            4 => power.wrapping_neg(),
            5 => self.choices.pick(&[
                !0,
                7,
                10,
                64,
                65,
                !15,
                !16,
                0x3f80_0000,
                0xffff_ffff,
                0x00ff_ffff,
                1 << (ty.bits() - 1),
            ]),
            6 => self.choices.below(64).into(),
            7 => float_bits(self.choices.pick(INLINE_FLOATS), ty.bits().max(16)),
            _ => u64::from(self.choices.word()).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        }
    }

    pub fn integer_expression(&mut self, ty: TypeId) -> Value {
        use Op::*;
        let first = self.operand(ty);
        match self.choices.below(16) {
            0..=6 => {
                let op = self.choices.pick(&[IAdd, ISub, IMul, BitwiseAnd, BitwiseOr, BitwiseXor]);
                let second = self.operand(ty);
                self.apply(op, ty, &[first, second])
            }
            7 => {
                let op = self.choices.pick(&[Not, SNegate, CopyObject]);
                self.apply(op, ty, &[first])
            }
            8..=10 => self.shift(first),
            11 => self.division(first),
            12 => self.extreme(first),
            13 if ty.bits() == 32 => self.bit_operation(first),
            14 if ty.component() == TypeId::U32 => self.double_width(first),
            15 => self.regrouping(first),
            _ => {
                let op = self.choices.pick(&[Glsl::SAbs, Glsl::SSign]);
                self.apply_glsl(op, ty, &[first])
            }
        }
    }

    /// The bits of integers of another width, if some fill the type.
    fn regrouping(&mut self, first: Value) -> Value {
        let (ty, width) = (first.ty, self.choices.pick(self.widths));
        let bits = ty.bits() * ty.lanes();
        if width == ty.bits() || !bits.is_multiple_of(width) || bits / width > 4 {
            return self.apply(Op::Not, ty, &[first]);
        }
        let parts = self.operand(TypeId::scalar(Scalar::Unsigned, width).with_lanes(bits / width));
        self.apply(Op::Bitcast, ty, &[parts])
    }

    pub fn masked(&mut self, value: Value, op: Op, bits: u64) -> Value {
        Value { id: self.with_constant(op, value.ty, value.id, bits), ..value }
    }

    /// A number below a power of two.
    fn bounded(&mut self, ty: TypeId, limit: u32) -> Value {
        if self.choices.one_in(3) {
            let any = self.operand(ty);
            return self.masked(any, Op::BitwiseAnd, (limit - 1).into());
        }
        let number = self.choices.below(limit);
        self.splat(ty, number.into())
    }

    fn shift(&mut self, first: Value) -> Value {
        let op = self.choices.pick(&[Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic]);
        let count_type = self.choices.pick(&[first.ty, first.ty.with_component(TypeId::U32)]);
        let count = self.bounded(count_type, first.ty.bits());
        let count = self.in_any_width(count);
        self.apply(op, first.ty, &[first, count])
    }

    fn division(&mut self, dividend: Value) -> Value {
        let ty = dividend.ty;
        let (divisor, may_be_minus_one) = if self.choices.one_in(3) {
            let any = self.operand(ty);
            (self.masked(any, Op::BitwiseOr, 1), true)
        } else {
            let bits = (self.integer_constant(ty) & ty.mask()).max(1);
            (self.splat(ty, bits), bits == ty.mask())
        };
        if ty.kind() == Scalar::Unsigned {
            let op = self.choices.pick(&[Op::UDiv, Op::UMod]);
            return self.apply(op, ty, &[dividend, divisor]);
        }
        // The least number is even, and is the only one whose quotient can overflow.
        let dividend = if may_be_minus_one { self.masked(dividend, Op::BitwiseOr, 1) } else { dividend };
        let op = self.choices.pick(&[Op::SDiv, Op::SRem, Op::SMod]);
        self.apply(op, ty, &[dividend, divisor])
    }

    fn extreme(&mut self, first: Value) -> Value {
        let (ty, second) = (first.ty, self.operand(first.ty));
        let [least, greatest, clamp] = self
            .choices
            .pick(&[[Glsl::UMin, Glsl::UMax, Glsl::UClamp], [Glsl::SMin, Glsl::SMax, Glsl::SClamp]]);
        if self.choices.one_in(3) {
            let third = self.operand(ty);
            let [low, high] = [least, greatest].map(|op| self.apply_glsl(op, ty, &[second, third]));
            return self.apply_glsl(clamp, ty, &[first, low, high]);
        }
        let op = self.choices.pick(&[least, greatest]);
        self.apply_glsl(op, ty, &[first, second])
    }

    fn bit_operation(&mut self, first: Value) -> Value {
        let ty = first.ty;
        let op = self.choices.pick(&[
            Op::BitFieldUExtract,
            Op::BitFieldSExtract,
            Op::BitFieldInsert,
            Op::BitCount,
            Op::BitReverse,
            Op::ExtInst,
        ]);
        let mut operands = vec![first];
        match op {
            Op::ExtInst => {
                let search = self.choices.pick(&[Glsl::FindILsb, Glsl::FindSMsb, Glsl::FindUMsb]);
                return self.apply_glsl(search, ty, &operands);
            }
            Op::BitCount | Op::BitReverse => {}
            _ => {
                operands.extend((op == Op::BitFieldInsert).then(|| self.operand(ty)));
                let (offset, whole) = (self.bounded(TypeId::U32, 16), self.splat(TypeId::U32, 32));
                let count = match self.choices.one_in(4) {
                    true => self.apply(Op::ISub, TypeId::U32, &[whole, offset]),
                    false => self.bounded(TypeId::U32, 16),
                };
                operands.extend([offset, count].map(|small| self.in_any_width(small)));
            }
        }
        self.apply(op, ty, &operands)
    }

    fn double_width(&mut self, first: Value) -> Value {
        let op = self.choices.pick(&[Op::IAddCarry, Op::ISubBorrow, Op::UMulExtended, Op::SMulExtended]);
        let (operands, half) = ([first, self.operand(first.ty)], self.code.ty(first.ty));
        let pair_type = self.code.declare(Op::TypeStruct, None, &[half, half]);
        let pair = self.code.typed(op, pair_type, &ids(&operands));
        let member = 1 - u32::from(self.choices.one_in(4));
        Value::derived(self.code.op(Op::CompositeExtract, first.ty, &[pair, member]), first.ty, &operands)
    }
}
