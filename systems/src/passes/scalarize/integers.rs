//! Compound integer operations, and bit operations at widths other than 32.

use shoal_components::{Failure, InstId, Op, Operand, TypeId, ValueId, class};

use super::{Leaves, Scalarizer};

impl<'b> Scalarizer<'_, '_, 'b> {
    pub(super) fn integer_formula(&mut self, op: Op, ty: TypeId, arguments: &[ValueId]) -> ValueId {
        match (op, arguments) {
            (Op::UConvert | Op::SConvert, &[x]) => self.resize(op, x, ty),
            (Op::ISign, &[x]) => {
                let (minus_one, one) = (self.ir.constant(ty, u64::MAX), self.ir.constant(ty, 1));
                self.integer_formula(Op::SClamp, ty, &[x, minus_one, one])
            }
            (Op::UClamp | Op::SClamp, &[x, low, high]) => {
                let (maximum, minimum) =
                    if op == Op::UClamp { (Op::UMax, Op::UMin) } else { (Op::SMax, Op::SMin) };
                let raised = self.apply(maximum, &[x, low]);
                self.apply(minimum, &[raised, high])
            }
            _ if op.is_in(class::BIT_FIELD) => self.bit_operation(op, ty, arguments),
            _ => self.ir.emit(op, ty, arguments),
        }
    }

    fn bit_operation(&mut self, op: Op, ty: TypeId, arguments: &[ValueId]) -> ValueId {
        let bits = self.ir.ty(arguments[0]).bits();
        let data_operands = if op == Op::BitInsert { 2 } else { 1 };
        let words = self.each(arguments.len(), |this, at| match at < data_operands {
            true if bits == 64 => arguments[at],
            true if matches!(op, Op::FindSMsb) => this.resize(Op::SConvert, arguments[at], TypeId::U32),
            _ => this.resize(Op::UConvert, arguments[at], TypeId::U32),
        });
        let mut result = if bits == 64 { self.wide_bit_operation(op, words) } else { self.apply(op, words) };
        if op == Op::BitReverse && bits < 32 {
            let unused = self.ir.word(32 - bits);
            result = self.apply(Op::UShr, &[result, unused]);
        }
        self.resize(Op::SConvert, result, ty)
    }

    fn wide_bit_operation(&mut self, op: Op, arguments: &[ValueId]) -> ValueId {
        let (x, thirty_two) = (arguments[0], self.ir.word(32));
        let [low, high] = [0, 1].map(|part| self.with_immediate(Op::Part, part, TypeId::U32, &[x]));
        match (op, arguments) {
            (Op::BitInsert, &[_, new, offset, count]) => {
                let mask = self.wide_mask(count);
                let (mask, new) = (self.apply(Op::Shl, &[mask, offset]), self.apply(Op::Shl, &[new, offset]));
                let changed = self.apply(Op::Xor, &[x, new]);
                let changed = self.apply(Op::And, &[changed, mask]);
                self.apply(Op::Xor, &[x, changed])
            }
            (_, &[_, offset, count]) => {
                let (mask, shifted) = (self.wide_mask(count), self.apply(Op::UShr, &[x, offset]));
                let field = self.apply(Op::And, &[shifted, mask]);
                if op == Op::UBitExtract {
                    return field;
                }
                let one = self.ir.word(1);
                let below_sign = self.apply(Op::UShr, &[mask, one]);
                let sign = self.apply(Op::Xor, &[mask, below_sign]);
                let flipped = self.apply(Op::Xor, &[field, sign]);
                self.apply(Op::ISub, &[flipped, sign])
            }
            (Op::BitReverse, _) => {
                let halves = [high, low].map(|half| self.apply(op, &[half]));
                self.ir.emit(Op::Join, TypeId::U64, &halves)
            }
            (Op::BitCount, _) => {
                let halves = [low, high].map(|half| self.apply(op, &[half]));
                self.apply(Op::IAdd, &halves)
            }
            (Op::FindSMsb, _) => {
                let top = self.ir.word(63);
                let sign = self.apply(Op::SShr, &[x, top]);
                let magnitude = self.apply(Op::Xor, &[x, sign]);
                self.wide_bit_operation(Op::FindUMsb, &[magnitude])
            }
            _ => {
                // "Not found" is -1, which the or leaves alone.
                let [in_low, in_high] = [low, high].map(|half| self.apply(op, &[half]));
                let in_high = self.apply(Op::Or, &[in_high, thirty_two]);
                self.apply(if op == Op::FindLsb { Op::UMin } else { Op::SMax }, &[in_low, in_high])
            }
        }
    }

    /// The lowest `count` of 64 bits, for a count from 0 to 64.
    fn wide_mask(&mut self, count: ValueId) -> ValueId {
        let (ones, whole) = (self.ir.constant(TypeId::U64, u64::MAX), self.equals(count, 64));
        let above = self.apply(Op::Shl, &[ones, count]);
        let below = self.apply(Op::Not, &[above]);
        self.select(whole, ones, below)
    }

    /// Sums and products with their second half: all the low parts, then all the high ones.
    pub(super) fn extended(&mut self, op: Op, x: Leaves, y: Leaves) -> Leaves<'b> {
        let low = match op {
            Op::AddCarry => Op::IAdd,
            Op::SubBorrow => Op::ISub,
            _ => Op::IMul,
        };
        let lows = self.each(x.len(), |this, lane| this.apply(low, &[x[lane], y[lane]]));
        self.each(2 * x.len(), |this, leaf| {
            let Some(lane) = leaf.checked_sub(x.len()) else { return lows[leaf] };
            let carried = match op {
                Op::AddCarry => this.test(Op::ULt, lows[lane], x[lane]),
                Op::SubBorrow => this.test(Op::ULt, x[lane], y[lane]),
                Op::UMulExtended => return this.apply(Op::UMulHigh, &[x[lane], y[lane]]),
                _ => return this.apply(Op::SMulHigh, &[x[lane], y[lane]]),
            };
            let [one, zero] = [1, 0].map(|bits| this.ir.constant(this.ir.ty(x[lane]), bits));
            this.select(carried, one, zero)
        })
    }

    fn plain_dot(&mut self, inst: InstId, op: Op, ty: TypeId) -> Result<ValueId, Failure> {
        let mut factors = [self.argument(inst, 0)?, self.argument(inst, 1)?];
        let is_bytes =
            |factor: &[ValueId]| matches!((factor.len(), self.ir.ty(factor[0]).bits()), (1, 32) | (4, 8));
        if self.ir.target.byte_dots.contains(&op) && ty.bits() == 32 && is_bytes(factors[0]) {
            let [left, right] = factors.map(|factor| match *factor {
                [packed] => packed,
                _ => self.ir.emit(Op::Join, ty, factor),
            });
            let format = Operand::literal(spirv::PackedVectorFormat::PackedVectorFormat4x8Bit as u32);
            let dot = self.ir.emit_inst(op, 0, Some(ty), &[left.into(), right.into(), format]);
            return Ok(self.ir.result(dot));
        }
        for factor in &mut factors {
            if let &[packed] = *factor {
                *factor = self
                    .each(4, |this, byte| this.with_immediate(Op::Part, byte as u32, TypeId::U8, &[packed]));
            }
        }
        let extension =
            |signed_ones: &[Op]| if signed_ones.contains(&op) { Op::SConvert } else { Op::UConvert };
        let (first, second) = (extension(&[Op::SDot, Op::SUDot]), extension(&[Op::SDot]));
        let products = self.each(factors[0].len(), |this, lane| {
            let pair = [this.resize(first, factors[0][lane], ty), this.resize(second, factors[1][lane], ty)];
            this.apply(Op::IMul, &pair)
        });
        Ok(self.reduce(Op::IAdd, products))
    }

    pub(super) fn integer_dot(&mut self, inst: InstId, op: Op, ty: TypeId) -> Result<ValueId, Failure> {
        let plain = match op {
            Op::SDot | Op::SDotSaturate => Op::SDot,
            Op::UDot | Op::UDotSaturate => Op::UDot,
            _ => Op::SUDot,
        };
        let dot = self.plain_dot(inst, plain, ty)?;
        if op == plain {
            return Ok(dot);
        }
        let accumulator = self.scalar_argument(inst, 2)?;
        let sum = self.apply(Op::IAdd, &[dot, accumulator]);
        if op == Op::UDotSaturate {
            let (wrapped, most) = (self.test(Op::ULt, sum, dot), self.ir.constant(ty, u64::MAX));
            return Ok(self.select(wrapped, most, sum));
        }
        let [zero, most, least] =
            [0, ty.mask() >> 1, !(ty.mask() >> 1)].map(|bits| self.ir.constant(ty, bits));
        let (negative, fell) = (self.test(Op::SLt, dot, zero), self.test(Op::SLt, sum, accumulator));
        let (wrapped, bound) = (self.test(Op::LogicalNe, negative, fell), self.select(negative, least, most));
        Ok(self.select(wrapped, bound, sum))
    }
}
