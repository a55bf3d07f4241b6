//! Compares and selects. A compare is made again next to each select or branch of its block that needs its flag.

use shoal_components::{Flags, InstId, Kind, Op, class};

use super::Selector;
use super::build::{View, conditional, predicated};
use crate::intel::isa::{Condition, Element, Opcode, Predicate};
use crate::intel::machine::{Form, NULL};

impl Selector<'_, '_> {
    #[inline]
    pub(super) fn is_compare(&self, op: Op) -> bool {
        op.is_in(class::TEST) && op != Op::IsInf || op == Op::LogicalEq
    }

    /// The compare behind a select's or a branch's condition, if it lies in the same block.
    #[inline]
    fn nearby_compare(&self, user: InstId) -> Option<InstId> {
        let producer = self.ir.producer(self.ir.argument(user, 0))?;
        (self.is_compare(self.ir.op(producer)) && self.ir.block_of(producer) == self.ir.block_of(user))
            .then_some(producer)
    }

    pub(super) fn count_flag_uses(&mut self) {
        for inst in (0..self.ir.count(Kind::Inst) as u32).map(InstId) {
            if matches!(self.ir.op(inst), Op::Select | Op::BranchIf)
                && self.ir.block_of(inst).is_some()
                && let Some(compare) = self.nearby_compare(inst)
            {
                self.notes[self.ir.result(compare)] += 1;
            }
        }
    }

    /// Sets the flag for a select or a branch. Its condition holds where the predicate does.
    pub(super) fn flag_for(&mut self, user: InstId) -> Predicate {
        match self.nearby_compare(user) {
            Some(compare) => self.set_flag(compare),
            None => {
                self.test(Condition::Ne, self.source(user, 0), View::dword(0));
                Predicate::Set
            }
        }
    }

    pub(super) fn test(&mut self, condition: Condition, left: View, right: View) {
        self.put(
            Opcode::Cmp,
            conditional(condition),
            View::new(NULL, left.element().executed()),
            &[left, right],
        );
    }

    /// The condition, its operands, and the predicate under which the compare holds.
    fn comparison(&self, inst: InstId) -> (Condition, [View; 2], Predicate) {
        use Condition::*;
        let op = self.ir.op(inst);
        if op == Op::IsNan {
            return (Ne, [self.source(inst, 0); 2], Predicate::Set);
        }
        let operands = self.sources(inst);
        let (condition, holds) = match op {
            Op::IEq | Op::FEq | Op::LogicalEq => (Eq, Predicate::Set),
            Op::INe | Op::FNe | Op::FUnordNe => (Ne, Predicate::Set),
            Op::UGt | Op::SGt | Op::FGt => (Gt, Predicate::Set),
            Op::UGe | Op::SGe | Op::FGe => (Ge, Predicate::Set),
            Op::ULt | Op::SLt | Op::FLt => (Lt, Predicate::Set),
            Op::ULe | Op::SLe | Op::FLe => (Le, Predicate::Set),
            Op::FUnordEq => (Ne, Predicate::Clear),
            Op::FUnordLt => (Ge, Predicate::Clear),
            Op::FUnordGt => (Le, Predicate::Clear),
            Op::FUnordLe => (Gt, Predicate::Clear),
            _ => (Lt, Predicate::Clear),
        };
        let is_signed = matches!(op, Op::SGt | Op::SGe | Op::SLt | Op::SLe);
        (condition, if is_signed { operands.map(View::signed) } else { operands }, holds)
    }

    /// The hardware's "not equal" holds of NaNs too.
    fn excludes_nans(&self, inst: InstId) -> bool {
        matches!(self.ir.op(inst), Op::FNe | Op::FUnordEq) && !self.ir.flags(inst).contains(Flags::NO_NAN)
    }

    fn set_flag(&mut self, compare: InstId) -> Predicate {
        let (condition, [left, right], holds) = self.comparison(compare);
        self.test(condition, left, right);
        if self.excludes_nans(compare) {
            for operand in [left, right] {
                let form = Form { condition: Condition::Eq, ..predicated(Predicate::Set) };
                self.put(Opcode::Cmp, form, View::new(NULL, operand.element()), &[operand; 2]);
            }
        }
        holds
    }

    pub(super) fn boolean(&mut self, compare: InstId) -> View {
        let (condition, [left, right], holds) = self.comparison(compare);
        if left.bytes() == 4 && holds == Predicate::Set && !self.excludes_nans(compare) {
            return self.compared(condition, left, right);
        }
        let holds = self.set_flag(compare);
        let truth = self.in_register(View::dword(u32::MAX));
        self.compute(Opcode::Sel, predicated(holds), Element::Ud, &[truth, View::dword(0)])
    }

    /// The boolean of a compare of dwords.
    pub(super) fn compared(&mut self, condition: Condition, left: View, right: View) -> View {
        self.compute(Opcode::Cmp, conditional(condition), left.element(), &[left, right]).unsigned()
    }

    pub(super) fn choice(&mut self, select: InstId) -> View {
        let holds = self.flag_for(select);
        let [then, otherwise] = [1, 2].map(|position| self.source(select, position).unsigned());
        self.compute(Opcode::Sel, predicated(holds), then.element(), &[then, otherwise])
    }
}
