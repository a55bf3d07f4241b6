//! Integer arithmetic. The hardware multiplies 16 or 24 bits, and has no instructions for bit fields.

use shoal_components::{Failure, InstId, Modifiers, Op, Operand, ValueId, class};

use super::build::{literal, with};
use super::{Selector, missing};
use crate::selection::Selected;
use crate::tesla::isa::{Form, Opcode, as_literal};

/// Which halves of two factors, as [`Form::high_halves`] has them.
const LOW_LOW: u8 = 0;
const HIGH_LOW: u8 = 1;
const LOW_HIGH: u8 = 2;
const HIGH_HIGH: u8 = 3;

/// What is known of an unsigned number.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub most: u32,
    /// So many of its lowest bits are zero.
    pub zeros: u32,
}

impl Bounds {
    pub const ANY: Self = Self::up_to(u32::MAX);

    pub const fn up_to(most: u32) -> Self {
        Self { most, zeros: 0 }
    }
}

impl Selector<'_, '_> {
    pub(super) fn bounds_of(&self, value: ValueId) -> Bounds {
        let exactly = |bits: u64| Bounds { most: bits as u32, zeros: (bits as u32).trailing_zeros() };
        self.ir.as_constant(value).map_or(self.bounds[value], exactly)
    }

    fn note_bounds(&mut self, inst: InstId, op: Op) {
        let &[left, right] = self.ir.operands(inst) else { return };
        let (x, y) = (self.bounds_of(left.value()), self.bounds_of(right.value()));
        let count = self.ir.as_constant(right.value()).filter(|&count| count < 32).map(|count| count as u32);
        let (most, zeros) = match (op, count) {
            (Op::IAdd, _) => (x.most.saturating_add(y.most), x.zeros.min(y.zeros)),
            (Op::IMul, _) => (x.most.saturating_mul(y.most), x.zeros + y.zeros),
            (Op::Shl, Some(count)) => (x.most.saturating_mul(1 << count), x.zeros + count),
            (Op::UShr, _) => (x.most >> count.unwrap_or(0), 0),
            (Op::And, _) => (x.most.min(y.most), x.zeros.max(y.zeros)),
            (Op::UMin, _) => (x.most.min(y.most), 0),
            _ => return,
        };
        self.bounds[self.ir.result(inst)] = Bounds { most, zeros: zeros.min(32) };
    }

    /// As `apply`, but the masks and counts that bit fields make of literals cost nothing.
    pub(super) fn combine(&mut self, opcode: Opcode, x: Operand, y: Operand) -> Operand {
        match (opcode, as_literal(x), as_literal(y)) {
            (Opcode::Add | Opcode::Shl | Opcode::ShrUnsigned | Opcode::ShrSigned, _, Some(0)) => x,
            (Opcode::Add, Some(x), Some(y)) => literal(x.wrapping_add(y)),
            (Opcode::Shl, Some(x), Some(y)) => literal(x.unbounded_shl(y)),
            (Opcode::ShrUnsigned, Some(x), Some(y)) => literal(x.unbounded_shr(y)),
            (Opcode::Xor, Some(x), Some(y)) => literal(x ^ y),
            (Opcode::Sub, ..) if !x.is_value() => self.apply(Opcode::SubReversed, &[y, x]),
            _ => self.apply(opcode, &[x, y]),
        }
    }

    pub(super) fn with_word(&mut self, opcode: Opcode, x: Operand, word: u32) -> Operand {
        self.combine(opcode, x, literal(word))
    }

    pub(super) fn integer(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        if op.is_in(class::ATOMIC) {
            return Err(Failure::unsupported("writes to images"));
        }
        let ty = self.ir.result_type(inst);
        if !ty.is_scalar()
            || !self.ir.operands(inst).iter().all(|own| own.is_value() && self.ir.ty(own.value()).is_scalar())
        {
            return Err(missing(op));
        }
        self.note_bounds(inst, op);
        let (x, from_bits) = (self.source(inst, 0), self.ir.ty(self.ir.argument(inst, 0)).bits());
        let y = if self.ir.operands(inst).len() > 1 { self.source(inst, 1) } else { x };
        let opcode = match op {
            Op::IAdd => Opcode::Add,
            Op::ISub => Opcode::Sub,
            Op::UMin => Opcode::MinUnsigned,
            Op::SMin => Opcode::MinSigned,
            Op::UMax => Opcode::MaxUnsigned,
            Op::SMax => Opcode::MaxSigned,
            Op::Shl => Opcode::Shl,
            Op::UShr => Opcode::ShrUnsigned,
            Op::SShr => Opcode::ShrSigned,
            Op::And => Opcode::And,
            Op::Or => Opcode::Or,
            Op::Xor => Opcode::Xor,
            Op::Not if self.only_feeds_logic(inst) => return Ok(with(x, Modifiers::NOT)),
            Op::Not => return Ok(self.in_register(with(x, Modifiers::NOT))),
            Op::INeg => return Ok(self.combine(Opcode::Sub, literal(0), x)),
            Op::IAbs => return Ok(self.apply(Opcode::Absolute, &[x])),
            Op::IMul => {
                let [left, right] =
                    [0, 1].map(|position| self.bounds_of(self.ir.argument(inst, position)).most);
                return Ok(self.multiply([(x, left), (y, right)]));
            }
            Op::UMulHigh => return Ok(self.multiply_high(x, y)),
            Op::SMulHigh => return Ok(self.multiply_high_signed(x, y)),
            Op::UConvert => return Ok(self.field(x, 0, ty.bits(), from_bits)),
            Op::SConvert => {
                let extended = self.sign_extended(x, from_bits);
                return Ok(self.field(extended, 0, ty.bits(), 32));
            }
            Op::Part => return Ok(self.field(x, self.ir.immediate(inst) * ty.bits(), ty.bits(), from_bits)),
            Op::Join => {
                return Ok((1..self.ir.operands(inst).len()).fold(x, |whole, position| {
                    let part = self.source(inst, position);
                    let raised = self.with_word(Opcode::Shl, part, position as u32 * from_bits);
                    self.combine(Opcode::Or, whole, raised)
                }));
            }
            _ => return self.bit_operation(inst, op, x, y),
        };
        Ok(self.combine(opcode, x, y))
    }

    /// Whether the only use of a result is the next instruction, and can invert it.
    fn only_feeds_logic(&self, inst: InstId) -> bool {
        let (next, result) = (self.ir.links[inst].next, self.ir.result(inst));
        let is_logic = matches!(self.ir.op(next), Op::And | Op::Or | Op::Xor);
        is_logic && self.ir.uses[result].0 == 1 && self.ir.operands(next).contains(&result.into())
    }

    /// Of a number that has `width` bits.
    pub(super) fn field(&mut self, x: Operand, offset: u32, count: u32, width: u32) -> Operand {
        let lowered = self.with_word(Opcode::ShrUnsigned, x, offset);
        if offset + count < width { self.with_word(Opcode::And, lowered, (1 << count) - 1) } else { lowered }
    }

    pub(super) fn sign_extended(&mut self, x: Operand, bits: u32) -> Operand {
        let raised = self.with_word(Opcode::Shl, x, 32 - bits);
        self.with_word(Opcode::ShrSigned, raised, 32 - bits)
    }

    fn multiply_halves(
        &mut self,
        high_halves: u8,
        x: Operand,
        y: Operand,
        addend: Option<Operand>,
    ) -> Operand {
        let form = Form { high_halves, ..Form::PLAIN };
        match addend {
            Some(addend) => self.compute(Opcode::Mad16, form, &[x, y, addend]),
            None => self.compute(Opcode::Mul16, form, &[x, y]),
        }
    }

    /// `x * y + addend`, of factors that have 16 bits.
    pub(super) fn multiply_add_narrow(&mut self, x: Operand, y: u32, addend: Operand) -> Operand {
        if y == 1 {
            self.combine(Opcode::Add, x, addend)
        } else {
            self.multiply_halves(LOW_LOW, x, literal(y), Some(addend))
        }
    }

    /// Each factor comes with the most that it can be.
    fn multiply(&mut self, mut factors: [(Operand, u32); 2]) -> Operand {
        factors.sort_by_key(|factor| !factor.0.is_value());
        let [(x, x_most), (y, y_most)] = factors;
        if x_most.max(y_most) < 1 << 24 {
            return self.apply(Opcode::Mul24, &[x, y]);
        }
        let crossed = [(HIGH_LOW, x_most), (LOW_HIGH, y_most)].into_iter().filter(|term| term.1 >= 1 << 16);
        let crossed = crossed.fold(None, |sum, (halves, _)| Some(self.multiply_halves(halves, x, y, sum)));
        let raised = crossed.map(|crossed| self.with_word(Opcode::Shl, crossed, 16));
        self.multiply_halves(LOW_LOW, x, y, raised)
    }

    /// No sum of a product of halves and another half overflows.
    fn multiply_high(&mut self, x: Operand, y: Operand) -> Operand {
        let low = self.multiply_halves(LOW_LOW, x, y, None);
        let carry = self.with_word(Opcode::ShrUnsigned, low, 16);
        let first = self.multiply_halves(HIGH_LOW, x, y, Some(carry));
        let kept = self.with_word(Opcode::And, first, 0xffff);
        let second = self.multiply_halves(LOW_HIGH, x, y, Some(kept));
        let [first, second] = [first, second].map(|sum| self.with_word(Opcode::ShrUnsigned, sum, 16));
        let high = self.multiply_halves(HIGH_HIGH, x, y, Some(first));
        self.combine(Opcode::Add, high, second)
    }

    /// A negative factor, read as unsigned, has added the other one.
    fn multiply_high_signed(&mut self, x: Operand, y: Operand) -> Operand {
        let unsigned = self.multiply_high(x, y);
        [(x, y), (y, x)].into_iter().fold(unsigned, |product, (factor, other)| {
            let excess = match as_literal(factor) {
                Some(word) if word as i32 >= 0 => return product,
                Some(_) => other,
                None => {
                    let sign = self.with_word(Opcode::ShrSigned, factor, 31);
                    self.combine(Opcode::And, sign, other)
                }
            };
            self.combine(Opcode::Sub, product, excess)
        })
    }

    /// A shift by 32 leaves nothing.
    fn low_bits(&mut self, count: Operand) -> Operand {
        let above = self.combine(Opcode::Shl, literal(u32::MAX), count);
        with(above, Modifiers::NOT)
    }

    fn bit_operation(&mut self, inst: InstId, op: Op, x: Operand, y: Operand) -> Selected<Operand> {
        Ok(match op {
            Op::BitInsert => {
                let [offset, count] = [2, 3].map(|position| self.source(inst, position));
                let mask = self.low_bits(count);
                let [mask, new] = [mask, y].map(|own| self.combine(Opcode::Shl, own, offset));
                let changes = self.combine(Opcode::Xor, x, new);
                let changes = self.combine(Opcode::And, changes, mask);
                self.combine(Opcode::Xor, x, changes)
            }
            Op::UBitExtract | Op::SBitExtract => {
                let count = self.source(inst, 2);
                let (mask, lowered) = (self.low_bits(count), self.combine(Opcode::ShrUnsigned, x, y));
                let field = self.combine(Opcode::And, lowered, mask);
                if op == Op::UBitExtract {
                    return Ok(field);
                }
                let below_sign = self.with_word(Opcode::ShrUnsigned, mask, 1);
                let sign = self.combine(Opcode::Xor, mask, below_sign);
                let flipped = self.combine(Opcode::Xor, field, sign);
                self.combine(Opcode::Sub, flipped, sign)
            }
            Op::BitReverse | Op::BitCount => [1, 2, 4, 8, 16].into_iter().fold(x, |x, width| {
                let mask = u32::MAX / ((1 << width) + 1);
                let lowered = self.with_word(Opcode::ShrUnsigned, x, width);
                let [high, low] = [lowered, x].map(|own| self.with_word(Opcode::And, own, mask));
                let low = self.with_word(Opcode::Shl, low, if op == Op::BitReverse { width } else { 0 });
                self.combine(Opcode::Add, high, low)
            }),
            Op::FindUMsb => self.highest_bit(x),
            Op::FindSMsb => {
                let sign = self.with_word(Opcode::ShrSigned, x, 31);
                let magnitude = self.combine(Opcode::Xor, x, sign);
                self.highest_bit(magnitude)
            }
            Op::FindLsb => {
                let negated = self.combine(Opcode::Sub, literal(0), x);
                let lowest = self.combine(Opcode::And, x, negated);
                self.highest_bit(lowest)
            }
            _ => return Err(missing(op)),
        })
    }

    /// It is the exponent of the number as a float, or -1.
    fn highest_bit(&mut self, x: Operand) -> Operand {
        let float = self.compute(Opcode::UnsignedToFloat, Form { rounds_to_zero: true, ..Form::PLAIN }, &[x]);
        let biased = self.with_word(Opcode::ShrUnsigned, float, 23);
        let exponent = self.with_word(Opcode::Sub, biased, 127);
        self.with_word(Opcode::MaxSigned, exponent, u32::MAX)
    }
}
