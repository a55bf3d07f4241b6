//! Integer arithmetic of up to 32 bits, with an upper bound for each result.

use super::*;

const MOST_24_BITS: u32 = 0xff_ffff;

/// The least number of the form 2^n - 1 that is no smaller.
fn all_ones(bound: u32) -> u32 {
    u32::MAX.unbounded_shr(bound.leading_zeros())
}

impl<'b> Selector<'_, '_, 'b> {
    pub(super) fn integer_operation(&mut self, inst: InstId, op: Op, ty: TypeId) -> Selected<Located<'b>> {
        let first = self.ir.argument(inst, 0);
        if op.info().least_operands == 1 {
            return self.unary(inst, op, first);
        }
        let second = self.ir.argument(inst, 1);
        let (mut left, mut right) = (self.locate(first), self.locate(second));
        match op {
            Op::Shl | Op::UShr | Op::SShr => return Ok(self.shift(op, first, second)),
            Op::BitInsert | Op::UBitExtract | Op::SBitExtract => return Ok(self.bit_field(inst, op)),
            Op::UMin | Op::UMax | Op::UMulHigh => {
                (left, right) = (self.zero_extended(first), self.zero_extended(second))
            }
            Op::SMin | Op::SMax | Op::SMulHigh => {
                [left, right] = [first, second].map(|value| self.sign_extended(value))
            }
            _ => {}
        }
        let (low, high) = (left.bound.min(right.bound), left.bound.max(right.bound));
        let (scalar, vector, bound) = match op {
            Op::IAdd => (s_add_u32, v_add_u32, low.saturating_add(high)),
            Op::ISub => (s_sub_u32, v_sub_u32, u32::MAX),
            Op::IMul if high <= MOST_24_BITS || ty.bits() < 32 => {
                (s_mul_i32, v_mul_u32_u24, low.saturating_mul(high))
            }
            Op::IMul => (s_mul_i32, v_mul_lo_u32, low.saturating_mul(high)),
            Op::UMulHigh | Op::SMulHigh if ty.bits() < 32 => {
                let product = self.either(s_mul_i32, v_mul_lo_u32, left.operand, right.operand);
                return Ok(Located::at(self.either(s_lshr_b32, v_lshrrev_b32, product, literal(ty.bits()))));
            }
            Op::UMulHigh => (s_mul_hi_u32, v_mul_hi_u32, ((u64::from(low) * u64::from(high)) >> 32) as u32),
            Op::SMulHigh => (s_mul_hi_i32, v_mul_hi_i32, u32::MAX),
            Op::And => (s_and_b32, v_and_b32, low),
            Op::Or => (s_or_b32, v_or_b32, all_ones(high)),
            Op::Xor => (s_xor_b32, v_xor_b32, all_ones(high)),
            Op::UMin => (s_min_u32, v_min_u32, low),
            Op::UMax => (s_max_u32, v_max_u32, high),
            Op::SMin => (s_min_i32, v_min_i32, high),
            Op::SMax => (s_max_i32, v_max_i32, high),
            _ => return Err(self.unsupported(inst)),
        };
        let fused = if ty.bits() == 32 {
            self.fuse(op, first, right.operand).or_else(|| self.fuse(op, second, left.operand))
        } else {
            None
        };
        let operand = fused.unwrap_or_else(|| self.either(scalar, vector, left.operand, right.operand));
        Ok(Located { is_fused: fused.is_some(), ..Located::bounded(operand, bound) })
    }

    /// One instruction for an operation and the one that made its operand `inner`.
    #[inline]
    fn fuse(&mut self, op: Op, inner: ValueId, other: Operand) -> Option<Operand> {
        let inner_op = self.ir.op(self.ir.producer(inner)?);
        let fused = match (op, inner_op) {
            (Op::IAdd, Op::Shl) => v_lshl_add_u32,
            (Op::IAdd, Op::IAdd) => v_add3_u32,
            (Op::IAdd, Op::IMul) => v_mad_u32_u24,
            (Op::IAdd, Op::Xor) => v_xad_u32,
            (Op::Shl, Op::IAdd) => v_add_lshl_u32,
            (Op::Or, Op::Shl) => v_lshl_or_b32,
            (Op::Or, Op::And) => v_and_or_b32,
            (Op::Or, Op::Or) => v_or3_b32,
            (Op::UMin, Op::UMin) => v_min3_u32,
            (Op::UMax, Op::UMax) => v_max3_u32,
            (Op::SMin, Op::SMin) => v_min3_i32,
            (Op::SMax, Op::SMax) => v_max3_i32,
            _ => return None,
        };
        let inst = self.only_use_of(inner, inner_op)?;
        let [left, right] = [0, 1].map(|position| self.locate(self.ir.argument(inst, position)));
        if right.operand.width != 1 {
            return None;
        }
        if !self.is_vector(self.located[inner].operand) {
            let steps = as_literal(right.operand).filter(|steps| {
                (1..=4).contains(steps) && fused == v_lshl_add_u32 && !self.is_vector(other)
            })?;
            return Some(self.salu(nth_after(s_lshl1_add_u32, steps - 1), &[left.operand, other]));
        }
        let sources = [left.operand, right.operand, other];
        let is_exact = fused != v_mad_u32_u24 || left.bound.max(right.bound) <= MOST_24_BITS;
        (is_exact && self.fits(sources)).then(|| self.valu(fused, &sources))
    }

    fn unary(&mut self, inst: InstId, op: Op, value: ValueId) -> Selected<Located<'b>> {
        let source = if op == Op::IAbs { self.sign_extended(value).operand } else { self.value(value) };
        Ok(Located::at(match op {
            Op::INeg => self.either(s_sub_u32, v_sub_u32, literal(0), source),
            Op::Not => self.either_unary(s_not_b32, v_not_b32, source),
            Op::BitReverse => self.either_unary(s_brev_b32, v_bfrev_b32, source),
            Op::FindLsb => self.either_unary(s_ff1_i32_b32, v_ffbl_b32, source),
            Op::IAbs if self.is_vector(source) => {
                let negated = self.valu(v_sub_u32, &[literal(0), source]);
                self.valu(v_max_i32, &[source, negated])
            }
            Op::IAbs => self.salu(s_abs_i32, &[source]),
            Op::BitCount if self.is_vector(source) => {
                return Ok(Located::bounded(self.valu(v_bcnt_u32_b32, &[source, literal(0)]), 32));
            }
            Op::BitCount => return Ok(Located::bounded(self.salu(s_bcnt1_i32_b32, &[source]), 32)),
            Op::FindUMsb | Op::FindSMsb => self.highest_bit(source, op == Op::FindSMsb),
            _ => return Err(self.unsupported(inst)),
        }))
    }

    pub(super) fn highest_bit(&mut self, source: Operand, signed: bool) -> Operand {
        let (scalar, vector) = if signed { (s_flbit_i32, v_ffbh_i32) } else { (s_flbit_i32_b32, v_ffbh_u32) };
        // The hardware counts from the top, and gives -1 for none.
        let from_top = self.either_unary(scalar, vector, source);
        let position = self.either(s_xor_b32, v_xor_b32, from_top, literal(31));
        self.either(s_max_i32, v_max_i32, position, literal(u32::MAX))
    }

    fn shift(&mut self, op: Op, value: ValueId, count: ValueId) -> Located<'b> {
        let count = self.words_of(count)[0];
        let steps = as_literal(count).map(|steps| steps & 31);
        let located = self.locate(value);
        let bits = self.ir.ty(value).bits();
        match (op, steps) {
            (Op::Shl, _) => {
                let fused = if bits == 32 { self.fuse(op, value, count) } else { None };
                let bound = steps.map_or(u32::MAX, |steps| located.bound.saturating_mul(1 << steps));
                let operand =
                    fused.unwrap_or_else(|| self.either(s_lshl_b32, v_lshlrev_b32, located.operand, count));
                Located { is_fused: fused.is_some(), ..Located::bounded(operand, bound) }
            }
            (_, Some(steps)) if steps < bits && bits < 32 => {
                self.field(located.container, u32::from(located.shift) + steps, bits - steps, op == Op::SShr)
            }
            (Op::UShr, _) => {
                let source = self.zero_extended(value);
                Located::bounded(
                    self.either(s_lshr_b32, v_lshrrev_b32, source.operand, count),
                    source.bound >> steps.unwrap_or(0),
                )
            }
            _ => {
                let source = self.sign_extended(value);
                let bound =
                    if source.bound >> 31 == 0 { source.bound >> steps.unwrap_or(0) } else { u32::MAX };
                Located::bounded(self.either(s_ashr_i32, v_ashrrev_i32, source.operand, count), bound)
            }
        }
    }

    /// Some bits of a register, extended to all 32. `offset + count` is at most 32.
    pub(super) fn field(&mut self, source: Operand, offset: u32, count: u32, signed: bool) -> Located<'b> {
        let mask = u32::MAX.unbounded_shr(32 - count);
        let operand = match (as_literal(source), signed) {
            _ if count == 0 => literal(0),
            (Some(bits), true) => literal(sign_extend((bits >> offset).into(), count) as u32),
            (Some(bits), false) => literal(bits >> offset & mask),
            _ if count == 32 => source,
            (_, true) if offset + count == 32 => {
                self.either(s_ashr_i32, v_ashrrev_i32, source, literal(offset))
            }
            (_, false) if offset + count == 32 => {
                self.either(s_lshr_b32, v_lshrrev_b32, source, literal(offset))
            }
            _ if self.is_vector(source) => self
                .valu(if signed { v_bfe_i32 } else { v_bfe_u32 }, &[source, literal(offset), literal(count)]),
            (_, true) if offset == 0 && matches!(count, 8 | 16) => {
                self.salu(nth_after(s_sext_i32_i8, count / 16), &[source])
            }
            _ => self
                .salu(if signed { s_bfe_i32 } else { s_bfe_u32 }, &[source, literal(count << 16 | offset)]),
        };
        Located::bounded(operand, if signed { u32::MAX } else { mask })
    }

    pub(super) fn zero_extended(&mut self, value: ValueId) -> Located<'b> {
        let (located, ty) = (self.locate(value), self.ir.ty(value));
        if u64::from(located.bound) <= ty.mask() {
            located
        } else {
            self.field(located.container, located.shift.into(), ty.bits(), false)
        }
    }

    pub(super) fn sign_extended(&mut self, value: ValueId) -> Located<'b> {
        let (located, ty) = (self.locate(value), self.ir.ty(value));
        match ty.bits() >= 32 || u64::from(located.bound) <= ty.mask() >> 1 {
            true => located,
            false => self.field(located.container, located.shift.into(), ty.bits(), true),
        }
    }

    pub(super) fn extended(&mut self, value: ValueId, signed: bool) -> Operand {
        if signed { self.sign_extended(value) } else { self.zero_extended(value) }.operand
    }

    fn bit_field(&mut self, inst: InstId, op: Op) -> Located<'b> {
        let first = if op == Op::BitInsert { 2 } else { 1 };
        let (base, offset, count) =
            (self.source(inst, 0), self.source(inst, first), self.locate(self.ir.argument(inst, first + 1)));
        let known = as_literal(offset)
            .zip(as_literal(count.operand))
            .filter(|(offset, count)| offset.saturating_add(*count) <= 32);
        let (narrower, whole) = match (op, known) {
            (Op::BitInsert, _) => {
                let inserted = self.source(inst, 1);
                let mask = match known {
                    Some((offset, count)) => {
                        literal(u32::MAX.unbounded_shr(32 - count).unbounded_shl(offset))
                    }
                    None => self.valu(v_bfm_b32, &[count.operand, offset]),
                };
                let shifted = self.either(s_lshl_b32, v_lshlrev_b32, inserted, offset);
                (self.valu(v_bfi_b32, &[mask, shifted, base]), inserted)
            }
            (_, Some((offset, count))) => return self.field(base, offset, count, op == Op::SBitExtract),
            _ => (
                self.valu(
                    if op == Op::SBitExtract { v_bfe_i32 } else { v_bfe_u32 },
                    &[base, offset, count.operand],
                ),
                base,
            ),
        };
        if count.bound < 32 {
            return Located::bounded(
                narrower,
                if op == Op::UBitExtract { (1 << count.bound) - 1 } else { u32::MAX },
            );
        }
        // The hardware takes the count modulo 32.
        let is_whole = self.compare_words(Op::UGt, count.operand, literal(31));
        Located::at(self.choose(is_whole, whole, narrower))
    }
}
