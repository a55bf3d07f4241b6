//! Subgroup operations. A subgroup is a thread, so a ballot is one dword.

use shoal_components::{InstId, Modifiers, Op, Operand, class};
use spirv::{BuiltIn, GroupOperation};

use super::build::{View, conditional};
use super::{Selector, element_of, missing};
use crate::intel::abi;
use crate::intel::isa::{Condition, Element, Opcode, architecture};
use crate::intel::machine::{Form, Pseudo, WIDTHS, fixed};
use crate::selection::Selected;
use crate::selection::subgroups::{cluster_size, identity, reduction};

impl Selector<'_, '_> {
    pub(super) fn subgroup(&mut self, inst: InstId, op: Op) -> Selected<View> {
        let zero = View::dword(0);
        Ok(match op {
            Op::Elect => {
                let (lane, first) = (self.lane_index(), self.first_lane_index());
                self.compared(Condition::Eq, lane, first)
            }
            Op::VoteAny => {
                let voters = self.ballot(Condition::Ne, self.source(inst, 1), zero);
                self.compared(Condition::Ne, voters, zero)
            }
            Op::VoteAll | Op::VoteEqual => {
                let own = self.source(inst, 1);
                let (condition, other) = if op == Op::VoteAll {
                    (Condition::Eq, zero)
                } else {
                    (Condition::Ne, self.first_lane(own))
                };
                let dissenters = self.ballot(condition, own, other);
                self.compared(Condition::Eq, dissenters, zero)
            }
            Op::Ballot => self.ballot(Condition::Ne, self.source(inst, 1), zero),
            Op::BroadcastFirst => self.first_lane(self.source(inst, 1)),
            _ if op.is_in(class::BALLOT_READ) => self.examine_ballot(inst, op),
            _ if op.is_in(class::REDUCTION) => self.scan(inst, op)?,
            _ => {
                let lane = self.source_lane(inst, op);
                self.shuffle(self.source(inst, 1), lane)
            }
        })
    }

    /// The running lanes in which a compare holds.
    fn ballot(&mut self, condition: Condition, left: View, right: View) -> View {
        let flag = View::architecture(architecture::FLAG);
        self.once(|this| this.put(Opcode::Mov, Form::default(), flag, &[View::dword(0)]));
        self.in_lanes(|this| this.test(condition, left, right));
        self.once(|this| this.apply(Opcode::Mov, &[flag]))
    }

    fn first_lane_index(&mut self) -> View {
        let anything = View::fixed(4 * abi::WORKGROUP_ID[0]);
        let running = self.ballot(Condition::Eq, anything, anything);
        self.once(|this| this.apply(Opcode::Fbl, &[running]))
    }

    pub(super) fn first_lane(&mut self, view: View) -> View {
        if !self.is_per_lane(view) {
            return view;
        }
        let lane = self.first_lane_index();
        self.shuffle(view, lane)
    }

    fn shuffle(&mut self, view: View, lane: View) -> View {
        if !self.is_per_lane(view) {
            return view;
        }
        let source = if view.bytes() == 1 { self.packed(view).typed(Element::Uw) } else { view.unsigned() };
        self.with_scalar(!self.is_per_lane(lane), |this| {
            let result = this.temporary(source.element());
            let shuffle =
                this.add_views(Pseudo::Shuffle, Form::default(), result, &[source, lane.typed(Element::Uw)]);
            this.ir.operands_mut(shuffle)[0].modifiers |= Modifiers::EARLY;
            result.typed(view.element())
        })
    }

    fn source_lane(&mut self, inst: InstId, op: Op) -> View {
        let amount = self.source(inst, 2);
        let amount = self.with_scalar(!self.is_per_lane(amount), |this| this.resized(amount, Element::Ud));
        if matches!(op, Op::Broadcast | Op::LaneShuffle) {
            return amount;
        }
        let own = self.lane_index();
        let within = |this: &mut Self, cluster: u32, place: View| {
            let first = this.apply(Opcode::And, &[own, View::dword(cluster.wrapping_neg())]);
            let place = this.apply(Opcode::And, &[place, View::dword(cluster.wrapping_sub(1))]);
            this.apply(Opcode::Or, &[first, place])
        };
        match op {
            Op::LaneShuffleXor => self.apply(Opcode::Xor, &[own, amount]),
            Op::LaneShuffleUp => self.apply(Opcode::Add, &[own.signed(), amount.signed().negated()]),
            Op::QuadBroadcast => within(self, 4, amount),
            Op::QuadSwap => {
                self.apply(Opcode::Xor, &[own, View::dword(amount.bits().unwrap_or(0) as u32 % 3 + 1)])
            }
            _ => {
                let later = self.apply(Opcode::Add, &[own, amount]);
                cluster_size(self.ir, inst, WIDTHS[2]).map_or(later, |cluster| within(self, cluster, later))
            }
        }
    }

    fn examine_ballot(&mut self, inst: InstId, op: Op) -> View {
        let ballot = self.component(self.ir.argument(inst, if op == Op::BallotCount { 2 } else { 1 }), 0);
        if matches!(op, Op::InverseBallot | Op::BallotBit) {
            let lane = if op == Op::BallotBit {
                self.resized(self.source(inst, 2), Element::Ud)
            } else {
                self.lane_index()
            };
            let lowered = self.apply(Opcode::Shr, &[ballot, lane]);
            let bit = self.apply(Opcode::And, &[lowered, View::dword(1)]);
            return self.apply(Opcode::Mov, &[bit.signed().negated()]);
        }
        let operation =
            (op == Op::BallotCount).then(|| GroupOperation::from_u32(self.ir.operand(inst, 1).payload));
        let counted = match operation.flatten() {
            Some(GroupOperation::InclusiveScan) => self.lane_mask(BuiltIn::SubgroupLeMask),
            Some(GroupOperation::ExclusiveScan) => self.lane_mask(BuiltIn::SubgroupLtMask),
            _ => View::fixed(fixed::LANE_MASK),
        };
        let bits = self.apply(Opcode::And, &[ballot, counted]);
        let number = match op {
            Op::BallotCount => self.apply(Opcode::Cbit, &[bits]),
            Op::BallotLsb => self.apply(Opcode::Fbl, &[bits]),
            _ => self.highest_bit(bits),
        };
        self.resized(number, element_of(self.ir.result_type(inst)))
    }

    /// Narrow types are combined as 32-bit ones.
    fn scan(&mut self, inst: InstId, op: Op) -> Selected<View> {
        let (ty, (operation, cluster)) = (self.ir.result_type(inst), reduction(self.ir, inst, WIDTHS[2])?);
        if op == Op::GroupIMul && ty.bits() == 64 {
            return Err(missing(op, ty));
        }
        let own = self.source(inst, 2);
        let own = if matches!(op, Op::GroupSMin | Op::GroupSMax) { own.signed() } else { own };
        let element = match own.element() {
            Element::Hf => Element::F,
            Element::B | Element::W => Element::D,
            Element::Ub | Element::Uw => Element::Ud,
            wide => wide,
        };
        let widened = if own.bytes() < 4 {
            self.in_lanes(|this| this.converted(own, element))
        } else {
            self.in_register(own)
        };
        let ((opcode, condition), identity) =
            (combination(op), identity(op, 8 * own.bytes(), 8 * element.bytes()));
        self.reserve_staging(|width| 1 + width * element.bytes() / abi::REGISTER_BYTES);
        self.with_scalar(operation == GroupOperation::Reduce, |this| {
            let (result, mut form) = (this.temporary(element), conditional(condition));
            form.accesses[..2].copy_from_slice(&[result.access, widened.access]);
            let [opcode, low, high, operation, cluster] =
                [opcode as u32, identity as u32, (identity >> 32) as u32, operation as u32, cluster]
                    .map(Operand::literal);
            this.add(
                Pseudo::Scan,
                form,
                &[result.operand.written(), widened.operand, opcode, low, high, operation, cluster],
            );
            Ok(if own.element() == Element::Hf { this.converted(result, Element::Hf) } else { result })
        })
    }
}

/// The instruction that combines two lanes.
fn combination(op: Op) -> (Opcode, Condition) {
    match op {
        Op::GroupIAdd | Op::GroupFAdd => (Opcode::Add, Condition::None),
        Op::GroupIMul | Op::GroupFMul => (Opcode::Mul, Condition::None),
        Op::GroupSMin | Op::GroupUMin | Op::GroupFMin => (Opcode::Sel, Condition::Lt),
        Op::GroupSMax | Op::GroupUMax | Op::GroupFMax => (Opcode::Sel, Condition::Ge),
        Op::GroupAnd | Op::GroupLogicalAnd => (Opcode::And, Condition::None),
        Op::GroupOr | Op::GroupLogicalOr => (Opcode::Or, Condition::None),
        _ => (Opcode::Xor, Condition::None),
    }
}
