//! Chains of casts and conversions, and integers that are joined and parted.

use arrayvec::ArrayVec;
use shoal_components::{InstId, Op, Operand, Operation, Scalar, ValueId};

use super::{Folded, Folder};
use crate::evaluate;
use crate::passes::edit::common;

impl Folder<'_, '_, '_> {
    /// For a `Bitcast` or a `CopyLogical`.
    #[inline(never)]
    pub(super) fn fold_cast(&mut self, inst: InstId) -> Option<Folded> {
        let (source, ty) = (self.ir.argument(inst, 0), self.ir.result_type(inst));
        if self.ir.ty(source) == ty {
            return Some(Folded::Into(source));
        }
        if self.ir.is_undef(source) && ty.is_numeric() {
            return Some(Folded::Into(self.ir.undef(ty)));
        }
        let origin = self.ir.argument(self.ir.produced_by(source, self.ir.op(inst))?, 0);
        let origin_type = self.ir.ty(origin);
        if origin_type == ty {
            return Some(Folded::Into(origin));
        }
        let (few, many) = (ty.lanes().min(origin_type.lanes()), ty.lanes().max(origin_type.lanes()));
        (ty.is_numeric() && origin_type.is_numeric() && many.is_multiple_of(few))
            .then(|| self.reinterpret(inst, origin))
    }

    /// For a `UConvert` or an `SConvert`.
    #[inline(never)]
    pub(super) fn fold_resize(&mut self, inst: InstId) -> Option<Folded> {
        let (op, source, ty) = (self.ir.op(inst), self.ir.argument(inst, 0), self.ir.result_type(inst));
        let (middle, last) = (self.ir.ty(source).bits(), ty.bits());
        if middle == last {
            return Some(self.reinterpret(inst, source));
        }
        let inner = self.ir.producer(source)?;
        let inner_op =
            Some(self.ir.op(inner)).filter(|op| matches!(*op, Op::UConvert | Op::SConvert | Op::Join))?;
        let origin = self.ir.argument(inner, 0);
        let first = self.ir.ty(origin).bits();
        let merged = match inner_op {
            _ if last < middle && last == first => return Some(self.reinterpret(inst, origin)),
            _ if last < middle && last < first => op,
            Op::Join => return None,
            _ if first < middle && (last < middle || inner_op == Op::UConvert || op == inner_op) => inner_op,
            _ if op == Op::UConvert && middle < last && last == first => {
                let mask = self.ir.splat(ty, self.ir.ty(source).mask());
                return Some(self.rewrite(inst, Op::And, &[origin.into(), mask.into()]));
            }
            _ => return None,
        };
        (merged == Op::SConvert || ty.kind() == Scalar::Unsigned)
            .then(|| self.rewrite(inst, merged, &[origin.into()]))
    }

    /// Widening is exact, so a conversion behind it can start from the narrow number.
    #[inline(never)]
    pub(super) fn fold_float_resize(&mut self, inst: InstId) -> Option<Folded> {
        let (source, ty) = (self.ir.argument(inst, 0), self.ir.result_type(inst));
        let origin = self.ir.argument(self.ir.produced_by(source, Op::FConvert)?, 0);
        let (first, middle) = (self.ir.ty(origin).bits(), self.ir.ty(source).bits());
        (first < middle && self.ir.ty(origin) == ty && !self.ir.shader.float_mode(first).may_flush())
            .then_some(Folded::Into(origin))
    }

    /// A conversion to an integer truncates by itself, and an unsigned one is undefined from -1 down.
    #[inline(never)]
    pub(super) fn skip_rounding(&mut self, inst: InstId) -> Option<Folded> {
        let (op, rounding) = (self.ir.op(inst), self.ir.producer(self.ir.argument(inst, 0))?);
        let Operation { op: kind, factor, .. } = self.ir.operation[rounding];
        ((kind == Op::Trunc || kind == Op::Floor && op == Op::FToU) && factor == 0)
            .then(|| self.rewrite(inst, op, &[self.ir.operand(rounding, 0)]))
    }

    #[inline(never)]
    pub(super) fn fold_join(&mut self, inst: InstId) -> Option<Folded> {
        let ir = &*self.ir;
        let (lowest, higher) = ir.operands(inst).split_first()?;
        if higher.iter().all(|part| ir.as_constant(part.value()) == Some(0)) {
            return Some(self.rewrite(inst, Op::UConvert, &[*lowest]));
        }
        let source_of = |(index, part): (u32, ValueId)| {
            let producer = ir.producer(part)?;
            let is_that_part = match ir.op(producer) {
                Op::Part => ir.immediate(producer) == index,
                Op::UConvert | Op::SConvert => index == 0,
                _ => false,
            };
            is_that_part.then(|| ir.argument(producer, 0))
        };
        let source = common((0..).zip(ir.arguments(inst)).map(source_of))??;
        (ir.ty(source) == ir.result_type(inst)).then_some(Folded::Into(source))
    }

    #[inline(never)]
    pub(super) fn fold_part(&mut self, inst: InstId) -> Option<Folded> {
        let (whole, ty) = (self.ir.argument(inst, 0), self.ir.result_type(inst));
        let offset = self.ir.immediate(inst).checked_mul(ty.bits())?;
        if self.ir.ty(whole) == ty {
            return Some(Folded::Into(whole));
        }
        let producer = self.ir.producer(whole)?;
        let op = Some(self.ir.op(producer))
            .filter(|op| matches!(*op, Op::Join | Op::Part | Op::UConvert | Op::SConvert))?;
        let first = self.ir.argument(producer, 0);
        let width = self.ir.ty(first).bits();
        let (source, offset) = match op {
            Op::Join if width >= ty.bits() => {
                (self.ir.operands(producer).get((offset / width) as usize)?.value(), offset % width)
            }
            Op::Part => (first, offset + self.ir.immediate(producer) * self.ir.ty(whole).bits()),
            Op::UConvert if offset >= width => return Some(Folded::Into(self.ir.constant(ty, 0))),
            Op::UConvert | Op::SConvert if offset + ty.bits() <= width => (first, offset),
            _ => return None,
        };
        self.ir.operands_mut(inst)[0] = source.into();
        self.ir.operation[inst].immediate = offset / ty.bits();
        Some(Folded::Rewritten)
    }

    /// An operation on a choice of two constants is a choice of two others. So a compare of a
    /// compare's result with zero comes down to that compare, or to its inverse.
    #[inline(never)]
    pub(super) fn apply_to_selected_constants(&mut self, inst: InstId) -> Option<Folded> {
        let (chosen, ty) = (self.ir.argument(inst, 0), self.ir.result_type(inst));
        let select = self.ir.producer(chosen)?;
        let others = self.ir.operands(select)[1..].iter().chain(&self.ir.operands(inst)[1..]);
        if !others.into_iter().all(|operand| self.ir.is_constant(operand.value()))
            || !ty.is_bool() && !self.has_one_use(chosen)
        {
            return None;
        }
        let mut operands = ArrayVec::<Operand, 4>::try_from(self.ir.operands(inst)).ok()?;
        let mut with_arm = |arm: usize| {
            operands[0] = self.ir.operand(select, arm);
            evaluate::constant(self.ir, self.ir.operation[inst], ty, &operands)
        };
        let (if_true, if_false) = (with_arm(1)?, with_arm(2)?);
        Some(self.rewrite(inst, Op::Select, &[self.ir.operand(select, 0), if_true.into(), if_false.into()]))
    }
}
