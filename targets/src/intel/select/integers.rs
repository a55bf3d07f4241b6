//! Integer and boolean arithmetic, at every width.

use shoal_components::{Failure, InstId, Modifiers, Op, Traits, TypeId};

use super::build::{View, conditional};
use super::{Selector, element_of, missing};
use crate::intel::isa::{Condition, Element, Opcode};
use crate::intel::machine::Form;
use crate::selection::Selected;

impl Selector<'_, '_> {
    pub(super) fn integer(&mut self, inst: InstId, op: Op) -> Selected<View> {
        let ty = self.ir.result_type(inst);
        if !ty.is_scalar() || !op.is(Traits::PURE) || self.ir.operands(inst).is_empty() {
            return Err(Failure::unsupported(format!("the operation {op:?} in a compute shader")));
        }
        let (element, x) = (element_of(ty), self.source(inst, 0));
        let y = self.source(inst, usize::from(self.ir.operands(inst).len() > 1));
        Ok(match op {
            Op::IAdd => self.apply(Opcode::Add, &[x.signed(), y.signed()]),
            Op::ISub => self.apply(Opcode::Add, &[x.signed(), y.signed().negated()]),
            Op::IMul => self.multiply(x.signed(), y.signed()),
            Op::UMulHigh => self.multiply_high(x, y),
            Op::SMulHigh => self.multiply_high(x.signed(), y.signed()),
            Op::INeg => self.apply(Opcode::Mov, &[x.signed().negated()]),
            Op::IAbs => self.apply(Opcode::Mov, &[x.signed().modified(Modifiers::ABSOLUTE)]),
            Op::And | Op::LogicalAnd => self.apply(Opcode::And, &[x, y]),
            Op::Or | Op::LogicalOr => self.apply(Opcode::Or, &[x, y]),
            Op::Xor | Op::LogicalNe => self.apply(Opcode::Xor, &[x, y]),
            Op::Not | Op::LogicalNot => match x.bits() {
                Some(bits) => View::constant(!bits, element),
                None => self.apply(Opcode::Not, &[x]),
            },
            Op::Shl => self.shift(Opcode::Shl, x, y),
            Op::UShr => self.shift(Opcode::Shr, x, y),
            Op::SShr => self.shift(Opcode::Asr, x.signed(), y),
            Op::UMin => self.extreme(Condition::Lt, x, y),
            Op::UMax => self.extreme(Condition::Ge, x, y),
            Op::SMin => self.extreme(Condition::Lt, x.signed(), y.signed()),
            Op::SMax => self.extreme(Condition::Ge, x.signed(), y.signed()),
            Op::Bitcast => x,
            Op::Part => x.part(self.ir.immediate(inst), element),
            Op::UConvert => self.resized(x, element),
            Op::SConvert => self.resized(x.signed(), element.signed()),
            Op::Join => {
                let parts = (0..self.ir.operands(inst).len()).map(|position| self.source(inst, position));
                self.joined(&arrayvec::ArrayVec::<View, 8>::from_iter(parts))
            }
            _ if x.bytes() == 4 => self.bit_operation(inst, op, x)?,
            _ => return Err(missing(op, ty)),
        })
    }

    pub(super) fn extreme(&mut self, condition: Condition, x: View, y: View) -> View {
        self.compute(Opcode::Sel, conditional(condition), x.element(), &[x, y])
    }

    /// It is extended as its type says.
    pub(super) fn resized(&mut self, x: View, element: Element) -> View {
        match (x.bytes(), element.bytes()) {
            (from, to) if to <= from => x.typed(element),
            (1, 8) => {
                let dword = self.converted(x, Element::D);
                self.converted(dword, element)
            }
            _ => self.converted(x, element),
        }
    }

    fn shift(&mut self, opcode: Opcode, x: View, count: View) -> View {
        let count = count.typed(Element::unsigned(count.bytes().min(x.bytes()).min(4)));
        self.apply(opcode, &[x, count])
    }

    pub(super) fn multiply(&mut self, x: View, y: View) -> View {
        if x.bytes() == 8 {
            return self.multiply_qwords(x, y);
        }
        let (x, y) = if x.bits().is_some() { (y, x) } else { (x, y) };
        // The multiplier takes 16 bits of its second source in each pass.
        let is_short = x.bytes() == 4 && y.bits().is_some_and(|bits| bits >> 16 == 0);
        self.apply(Opcode::Mul, &[x, if is_short { y.typed(Element::Uw) } else { y }])
    }

    fn halves(&mut self, x: View) -> [View; 2] {
        let x = if x.operand.modifiers.is_empty() { x } else { self.apply(Opcode::Mov, &[x]) };
        [0, 1].map(|half| x.part(half, Element::Ud))
    }

    fn widening_product(&mut self, x: View, y: View) -> View {
        self.compute(Opcode::Mul, Form::default(), Element::Uq, &[x, y])
    }

    fn multiply_qwords(&mut self, x: View, y: View) -> View {
        let ([x_low, x_high], [y_low, y_high]) = (self.halves(x), self.halves(y));
        let product = self.widening_product(x_low, y_low);
        let high = product.part(1, Element::Ud);
        for (left, right) in [(x_low, y_high), (x_high, y_low)] {
            if left.bits() != Some(0) && right.bits() != Some(0) {
                let cross = self.multiply(left, right);
                self.put(Opcode::Add, Form::default(), high.kept(), &[high, cross]);
            }
        }
        product
    }

    fn multiply_high(&mut self, x: View, y: View) -> View {
        let is_signed = x.element() == x.element().signed();
        if x.bytes() < 8 {
            let wide = Element::unsigned(2 * x.bytes());
            let product = self.compute(
                Opcode::Mul,
                Form::default(),
                if is_signed { wide.signed() } else { wide },
                &[x, y],
            );
            let high = product.part(1, x.element());
            return if x.bytes() == 4 { self.copied(high) } else { high };
        }
        let ([x_low, x_high], [y_low, y_high]) = (self.halves(x), self.halves(y));
        let upper = |sum: View| sum.part(1, Element::Ud);
        let multiply_add = |this: &mut Self, left, right, addend| {
            let product = this.widening_product(left, right);
            this.apply(Opcode::Add, &[product, addend])
        };
        let lowest = self.widening_product(x_low, y_low);
        let first = multiply_add(self, x_high, y_low, upper(lowest));
        let second = multiply_add(self, x_low, y_high, first.typed(Element::Ud));
        let highest = multiply_add(self, x_high, y_high, upper(first));
        let mut high = self.apply(Opcode::Add, &[highest, upper(second)]);
        for (sign, other) in [(x, y), (y, x)].into_iter().filter(|_| is_signed) {
            let ones_if_negative = self.apply(Opcode::Asr, &[sign, View::dword(63)]);
            let excess = self.apply(Opcode::And, &[ones_if_negative, other]);
            high = self.apply(Opcode::Add, &[high.signed(), excess.negated()]);
        }
        high
    }

    /// The lowest part first.
    pub(super) fn joined(&mut self, parts: &[View]) -> View {
        if parts[0].bytes() == 1 {
            let dwords = parts.chunks(4).map(|bytes| self.joined_bytes(bytes));
            let dwords = arrayvec::ArrayVec::<View, 2>::from_iter(dwords);
            return if dwords.len() == 1 { dwords[0] } else { self.joined(&dwords) };
        }
        let whole = self.temporary(Element::unsigned(parts[0].bytes() * parts.len() as u32));
        for (index, part) in (0..).zip(parts) {
            let piece = whole.part(index, part.unsigned().element());
            self.put(
                Opcode::Mov,
                Form::default(),
                if index == 0 { piece } else { piece.kept() },
                &[part.unsigned()],
            );
        }
        whole
    }

    fn joined_bytes(&mut self, bytes: &[View]) -> View {
        let lowest = self.converted(bytes[0], Element::Ud);
        (1..).zip(&bytes[1..]).fold(lowest, |lower, (index, &byte)| {
            let shifted =
                self.compute(Opcode::Shl, Form::default(), Element::Ud, &[byte, View::dword(8 * index)]);
            self.apply(Opcode::Or, &[lower, shifted])
        })
    }

    fn bit_operation(&mut self, inst: InstId, op: Op, x: View) -> Selected<View> {
        Ok(match op {
            Op::BitReverse => self.apply(Opcode::Bfrev, &[x]),
            Op::BitCount => self.apply(Opcode::Cbit, &[x]),
            Op::FindLsb => self.apply(Opcode::Fbl, &[x]),
            Op::FindUMsb => self.highest_bit(x),
            Op::FindSMsb => {
                let sign = self.apply(Opcode::Asr, &[x.signed(), View::dword(31)]);
                let magnitude = self.apply(Opcode::Xor, &[x, sign.unsigned()]);
                self.highest_bit(magnitude)
            }
            Op::UBitExtract | Op::SBitExtract => {
                let [_, offset, count] = self.sources(inst);
                self.bit_field(x, offset, count, op == Op::SBitExtract)
            }
            Op::BitInsert => {
                let [_, new, offset, count] = self.sources(inst);
                let low_bits = self.low_bits(count);
                let mask = match (low_bits.bits(), offset.bits()) {
                    (Some(bits), Some(offset)) => View::constant(bits << (offset % 32), Element::Ud),
                    _ => self.shift(Opcode::Shl, low_bits, offset),
                };
                let new = self.shift(Opcode::Shl, new, offset);
                let changed = self.apply(Opcode::Xor, &[x, new]);
                let changed = self.apply(Opcode::And, &[changed, mask]);
                self.apply(Opcode::Xor, &[x, changed])
            }
            _ => return Err(missing(op, TypeId::U32)),
        })
    }

    pub(super) fn highest_bit(&mut self, x: View) -> View {
        let zeros = self.apply(Opcode::Lzd, &[x]);
        self.apply(Opcode::Add, &[zeros.signed().negated(), View::dword(31).signed()])
    }

    /// For a count from 0 to 32.
    fn low_bits(&mut self, count: View) -> View {
        if let Some(count) = count.bits() {
            return View::constant((1 << count.min(32)) - 1, Element::Ud);
        }
        let above = self.shift(Opcode::Shl, View::constant(u64::MAX, Element::Uq), count);
        self.apply(Opcode::Not, &[above.typed(Element::Ud)])
    }

    fn bit_field(&mut self, x: View, offset: View, count: View, is_signed: bool) -> View {
        match (offset.bits(), count.bits()) {
            (Some(offset @ 0..32), Some(count @ (8 | 16))) if offset % count == 0 => {
                let part = x.part((offset / count) as u32, Element::unsigned(count as u32 / 8));
                return self.converted(if is_signed { part.signed() } else { part }, Element::D);
            }
            (Some(offset @ 0..32), Some(count @ 1..32)) if is_signed && offset + count <= 32 => {
                let raised = self.apply(Opcode::Shl, &[x, View::dword((32 - offset - count) as u32)]);
                return self.apply(Opcode::Asr, &[raised.signed(), View::dword(32 - count as u32)]);
            }
            _ => {}
        }
        let (mask, lowered) = (self.low_bits(count), self.shift(Opcode::Shr, x, offset));
        let field = self.apply(Opcode::And, &[lowered, mask]);
        if !is_signed {
            return field;
        }
        let below_sign = self.apply(Opcode::Shr, &[mask, View::dword(1)]);
        let sign = self.apply(Opcode::Xor, &[mask, below_sign]);
        let flipped = self.apply(Opcode::Xor, &[field, sign]);
        self.apply(Opcode::Add, &[flipped.signed(), sign.signed().negated()])
    }
}
