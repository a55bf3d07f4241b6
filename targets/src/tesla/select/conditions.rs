//! Compares, Boolean logic and selects. A Boolean that is tested is in a flag register too, until three others have been.

use shoal_components::{InstId, Modifiers, Op, Operand, ValueId, class};

use super::build::{bare, literal, modified, with};
use super::{Selector, missing};
use crate::selection::Selected;
use crate::tesla::isa::condition::{EQUAL, GREATER, LESS, UNORDERED};
use crate::tesla::isa::{Form, Opcode, Predicate, as_constant, as_literal};

pub fn is_compare(op: Op) -> bool {
    op.is_in(class::TEST) && op != Op::IsInf
}

fn comparison(op: Op) -> (Opcode, u32) {
    let order = match op {
        Op::IEq | Op::FEq | Op::FUnordEq => EQUAL,
        Op::INe | Op::FNe | Op::FUnordNe => LESS | GREATER,
        Op::UGt | Op::SGt | Op::FGt | Op::FUnordGt => GREATER,
        Op::UGe | Op::SGe | Op::FGe | Op::FUnordGe => GREATER | EQUAL,
        Op::ULt | Op::SLt | Op::FLt | Op::FUnordLt => LESS,
        Op::ULe | Op::SLe | Op::FLe | Op::FUnordLe => LESS | EQUAL,
        _ => 0,
    };
    match op {
        Op::SGt | Op::SGe | Op::SLt | Op::SLe => (Opcode::SetSigned, order),
        _ if op.is_in(class::INTEGER_COMPARE) => (Opcode::SetUnsigned, order),
        _ => (Opcode::FSet, if op >= Op::FUnordEq { order | UNORDERED } else { order }),
    }
}

impl Selector<'_, '_> {
    fn compare(&mut self, inst: InstId, form: Form, result: Option<Operand>) {
        let (opcode, order) = comparison(self.ir.op(inst));
        let (left, right) = (self.source(inst, 0), self.source(inst, self.ir.operands(inst).len() - 1));
        let mirrored = order & (EQUAL | UNORDERED) | (order & LESS) << 2 | (order & GREATER) >> 2;
        let sources =
            if left.is_value() { [left, right, literal(order)] } else { [right, left, literal(mirrored)] };
        self.put(opcode, form, result.map(Operand::written), &sources);
    }

    /// The Boolean behind any negations, and whether they are odd in number.
    fn unnegated(&self, mut value: ValueId) -> (ValueId, bool) {
        let mut is_negated = false;
        while let Some(negation) = self.ir.produced_by(value, Op::LogicalNot) {
            (value, is_negated) = (self.ir.argument(negation, 0), !is_negated);
        }
        (value, is_negated)
    }

    /// The compare behind a value, if it has not been made yet.
    fn deferred(&self, value: ValueId) -> Option<InstId> {
        self.ir.producer(value).filter(|&inst| self.homes[value].is_none() && is_compare(self.ir.op(inst)))
    }

    /// The word of a Boolean that has no home.
    pub(super) fn mask(&mut self, value: ValueId) -> Operand {
        let (value, is_negated) = self.unnegated(value);
        let mask = match self.deferred(value) {
            Some(compare) => {
                let mask = self.fresh(1);
                self.compare(compare, Form::PLAIN, Some(mask));
                mask
            }
            None if self.ir.producer(value).is_none() => self.operand(value),
            None => self.homes[value].expect("a value is selected ahead of its uses"),
        };
        if is_negated { with(mask, Modifiers::NOT) } else { mask }
    }

    pub(super) fn predicate(&mut self, value: ValueId) -> Predicate {
        let (value, is_negated) = self.unnegated(value);
        let flag =
            self.at_hand.flags.find(|known| known == value).map(|found| found.0).unwrap_or_else(|| {
                let flag = self.at_hand.flags.add(value);
                match self.deferred(value) {
                    Some(compare) => self.compare(compare, Form::setting(flag), None),
                    None => {
                        let mask = self.operand(value);
                        self.put(Opcode::Or, Form::setting(flag), None, &[mask, mask]);
                    }
                }
                flag
            });
        if is_negated { Predicate::holds(flag).inverted() } else { Predicate::holds(flag) }
    }

    pub(super) fn boolean(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        let (opcode, inversion) = match op {
            Op::LogicalAnd => (Opcode::And, Modifiers::empty()),
            Op::LogicalOr => (Opcode::Or, Modifiers::empty()),
            Op::LogicalNe => (Opcode::Xor, Modifiers::empty()),
            Op::LogicalEq => (Opcode::Xor, Modifiers::NOT),
            _ if is_compare(op) => {
                let (mask, flag) = (self.fresh(1), self.at_hand.flags.add(self.ir.result(inst)));
                self.compare(inst, Form::setting(flag), Some(mask));
                return Ok(mask);
            }
            _ => return Err(missing(op)),
        };
        let sources = [self.source(inst, 0), with(self.source(inst, 1), inversion)];
        let flag = self.at_hand.flags.add(self.ir.result(inst));
        Ok(self.compute(opcode, Form::setting(flag), &sources))
    }

    pub(super) fn choice(&mut self, inst: InstId) -> Selected<Operand> {
        if !self.ir.result_type(inst).is_scalar() {
            return Err(missing(Op::Select));
        }
        let (condition, then, otherwise) =
            (self.ir.argument(inst, 0), self.source(inst, 1), self.source(inst, 2));
        if let Some(zero_side) = [otherwise, then].iter().position(|&own| own == literal(0)) {
            let mask = with(self.operand(condition), [Modifiers::empty(), Modifiers::NOT][zero_side]);
            return Ok(self.apply(Opcode::And, &[mask, [then, otherwise][zero_side]]));
        }
        // The result starts as the side whose register it can take over, if there is one.
        let dies = |position, side: Operand| {
            side.is_value() && self.ir.uses[self.ir.argument(inst, position)].0 == 1
        };
        let starts_as_then = dies(1, then) && !dies(2, otherwise);
        let holds = self.predicate(condition);
        let (start, other, guard) =
            if starts_as_then { (then, otherwise, holds.inverted()) } else { (otherwise, then, holds) };
        let result = self.copied(start);
        self.copy_if(guard, result, other);
        Ok(result)
    }

    fn copy_if(&mut self, guard: Predicate, to: Operand, from: Operand) {
        let from = as_literal(from).and_then(|word| self.resources.pooled(word)).unwrap_or(from);
        let is_constant = as_constant(from).is_some() && from == bare(from);
        let opcode = if is_constant { Opcode::LoadConstant } else { Opcode::Mov };
        self.put(opcode, Form::under(guard), Some(modified(to)), &[from]);
    }
}
