//! Division by a constant, as the multiplications of Granlund and Montgomery. For machine targets only.

use shoal_components::{InstId, Op, Phase, TypeId, ValueId, sign_extend};

use super::facts::uniform_constant;
use super::{Folded, Folder};

/// The least `multiplier` and `shift`, from `least_shift` on, for which `x * multiplier >> shift` is
/// `x / divisor` for each `x` below `limit`.
fn reciprocal(divisor: u64, limit: u128, least_shift: u32) -> Option<(u128, u32)> {
    let divisor = u128::from(divisor);
    (least_shift..128).find_map(|shift| {
        let multiplier = (1u128 << shift).div_ceil(divisor);
        let excess = multiplier.wrapping_mul(divisor).wrapping_sub(1 << shift);
        (excess * limit <= 1 << shift).then_some((multiplier, shift))
    })
}

/// Builds the instructions of one expansion.
struct Sequence<'f, 'i, 'a, 'b> {
    folder: &'f mut Folder<'i, 'a, 'b>,
    user: InstId,
    ty: TypeId,
}

impl Folder<'_, '_, '_> {
    #[inline(never)]
    pub(super) fn expand_division(&mut self, inst: InstId) -> Option<Folded> {
        if self.ir.shader.phase != Phase::Scalar {
            return None;
        }
        let (op, ty) = (self.ir.op(inst), self.ir.result_type(inst));
        let divisor = uniform_constant(self.ir, self.ir.argument(inst, 1)).filter(|&divisor| divisor != 0)?;
        let mut dividend = self.ir.argument(inst, 0);
        let is_signed = matches!(op, Op::SDiv | Op::SRem | Op::SMod)
            && (self.possible_bits(dividend) | divisor) > ty.mask() >> 1;
        let wide = if ty.bits() < 32 { TypeId::U32 } else { ty };
        if wide != ty {
            dividend =
                self.build(inst, if is_signed { Op::SConvert } else { Op::UConvert }, wide, &[dividend]);
        }
        let divisor = if is_signed { sign_extend(divisor, ty.bits()) as u64 } else { divisor };
        let mut sequence = Sequence { folder: self, user: inst, ty: wide };
        let mut result = match is_signed {
            true => sequence.signed_quotient(dividend, divisor as i64)?,
            false => sequence.unsigned_quotient(dividend, divisor)?,
        };
        if !matches!(op, Op::UDiv | Op::SDiv) {
            let taken = sequence.with_constant(Op::IMul, result, divisor);
            result = sequence.apply(Op::ISub, dividend, taken);
        }
        if op == Op::SMod && is_signed {
            result = sequence.with_sign_of_divisor(result, divisor as i64);
        }
        Some(match wide == ty {
            true => Folded::Into(result),
            false => self.rewrite(inst, Op::UConvert, &[result.into()]),
        })
    }
}

impl Sequence<'_, '_, '_, '_> {
    fn apply(&mut self, op: Op, left: ValueId, right: ValueId) -> ValueId {
        self.folder.build(self.user, op, self.ty, &[left, right])
    }

    fn with_constant(&mut self, op: Op, value: ValueId, bits: u64) -> ValueId {
        let constant = self.folder.ir.constant(self.ty, bits);
        self.apply(op, value, constant)
    }

    fn shift(&mut self, op: Op, value: ValueId, amount: u32) -> ValueId {
        let amount = self.folder.ir.word(amount);
        self.apply(op, value, amount)
    }

    fn unsigned_quotient(&mut self, dividend: ValueId, divisor: u64) -> Option<ValueId> {
        let (width, mask) = (self.ty.bits(), u128::from(self.ty.mask()));
        let largest = u128::from(self.folder.possible_bits(dividend));
        if divisor.is_power_of_two() {
            return Some(self.shift(Op::UShr, dividend, divisor.trailing_zeros()));
        }
        if divisor > self.ty.mask() >> 1 {
            let [bound, one, zero] = [divisor, 1, 0].map(|bits| self.folder.ir.constant(self.ty, bits));
            let reaches = self.folder.build(self.user, Op::UGe, TypeId::BOOL, &[dividend, bound]);
            return Some(self.folder.build(self.user, Op::Select, self.ty, &[reaches, one, zero]));
        }
        let (multiplier, shift) = reciprocal(divisor, largest + 1, 0)?;
        if shift < width && multiplier * largest <= mask {
            let product = self.with_constant(Op::IMul, dividend, multiplier as u64);
            return Some(self.shift(Op::UShr, product, shift));
        }
        let (multiplier, shift) = reciprocal(divisor, largest + 1, width)?;
        if multiplier > mask && divisor.is_multiple_of(2) {
            let halved = self.shift(Op::UShr, dividend, divisor.trailing_zeros());
            return self.unsigned_quotient(halved, divisor >> divisor.trailing_zeros());
        }
        let high = self.with_constant(Op::UMulHigh, dividend, multiplier as u64);
        if multiplier <= mask {
            return Some(self.shift(Op::UShr, high, shift - width));
        }
        // The multiplier has one more bit. Its share is added by halves, so as not to overflow.
        let difference = self.apply(Op::ISub, dividend, high);
        let half = self.shift(Op::UShr, difference, 1);
        let sum = self.apply(Op::IAdd, half, high);
        Some(self.shift(Op::UShr, sum, shift - width - 1))
    }

    fn signed_quotient(&mut self, dividend: ValueId, divisor: i64) -> Option<ValueId> {
        let (width, magnitude) = (self.ty.bits(), divisor.unsigned_abs());
        let quotient = if magnitude == 1 {
            dividend
        } else if magnitude.is_power_of_two() {
            let sign = self.shift(Op::SShr, dividend, width - 1);
            let bias = self.shift(Op::UShr, sign, width - magnitude.trailing_zeros());
            let biased = self.apply(Op::IAdd, dividend, bias);
            self.shift(Op::SShr, biased, magnitude.trailing_zeros())
        } else {
            let (multiplier, shift) = reciprocal(magnitude, 1 << (width - 1), width)?;
            let mut high = self.with_constant(Op::SMulHigh, dividend, multiplier as u64);
            if multiplier >> (width - 1) != 0 {
                high = self.apply(Op::IAdd, high, dividend);
            }
            let rounded_down = self.shift(Op::SShr, high, shift - width);
            let is_negative = self.shift(Op::UShr, dividend, width - 1);
            self.apply(Op::IAdd, rounded_down, is_negative)
        };
        Some(self.times_sign(quotient, divisor))
    }

    fn times_sign(&mut self, value: ValueId, of: i64) -> ValueId {
        if of < 0 { self.folder.build(self.user, Op::INeg, self.ty, &[value]) } else { value }
    }

    /// Adds the divisor to a remainder of the other sign.
    fn with_sign_of_divisor(&mut self, remainder: ValueId, divisor: i64) -> ValueId {
        let negative_if_wrong = self.times_sign(remainder, divisor);
        let ones_if_wrong = self.shift(Op::SShr, negative_if_wrong, self.ty.bits() - 1);
        let correction = self.with_constant(Op::And, ones_if_wrong, divisor as u64);
        self.apply(Op::IAdd, remainder, correction)
    }
}
