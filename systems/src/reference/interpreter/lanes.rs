//! Derivatives, and subgroup and quad operations.

use shoal_components::{InstId, Modes, Op, class, float_bits};
use spirv::GroupOperation;

use super::Stop;
use super::cell::{Cell, Doubt, gravest_in_bits};
use super::machine::{Machine, Mask, lanes_of};
use crate::reference::environment::SUBGROUP_SIZE;

impl Machine<'_, '_> {
    pub(super) fn across_lanes(&mut self, inst: InstId, mask: Mask) -> Result<(), Stop> {
        let op = self.ir.op(inst);
        let of_helpers = if mask & self.optional_helpers() == 0 { Doubt::None } else { Doubt::Neighbours };
        let of_company = self.subgroup.strayed.iter().copied().fold(of_helpers, Doubt::max);
        let mut previous = (None, Vec::new());
        self.each_lane(inst, mask, |machine, lane, out| {
            match op {
                _ if op.is_in(class::DERIVATIVE) => machine.derivative(inst, mask, lane, out),
                _ if op.is_in(class::BALLOT_READ) => out.push(machine.of_ballot(inst, lane)),
                _ if op.is_in(class::REDUCTION) => {
                    let members = machine.reduced_lanes(inst, lane)? & mask;
                    if previous.0 != Some(members) {
                        previous = (Some(members), machine.reduce(inst, members));
                    }
                    out.extend_from_slice(&previous.1);
                }
                Op::Elect | Op::VoteAll | Op::VoteAny | Op::VoteEqual | Op::Ballot => {
                    machine.vote(inst, mask, lane, out)
                }
                _ => machine.shuffle(inst, mask, lane, out),
            }
            if op.is_in(class::VOTE_AND_BROADCAST) || op.is_in(class::REDUCTION) {
                out.iter_mut().for_each(|cell| *cell = cell.doubted(of_company));
            }
            Ok(())
        })
    }

    /// Those that an implementation may leave out of a subgroup operation. Under maximal reconvergence it
    /// may only end a quad that has nothing but helpers.
    fn optional_helpers(&self) -> Mask {
        let helpers = self.subgroup.helpers;
        if !self.ir.shader.modes.contains(Modes::MAXIMAL_RECONVERGENCE) {
            return helpers;
        }
        let real = !(helpers | self.subgroup.killed);
        lanes_of(helpers).filter(|lane| real >> (lane & !3) & 15 == 0).map(|lane| 1 << lane).sum()
    }

    /// The doubt of whatever needs all of a lane's quad.
    pub(super) fn quad_doubt(&self, mask: Mask, lane: usize) -> Doubt {
        let corner = lane & !3;
        let own = if mask >> corner & 15 == 15 { Doubt::None } else { Doubt::Neighbours };
        self.subgroup.strayed.iter().skip(corner).take(4).copied().fold(own, Doubt::max)
    }

    fn derivative(&self, inst: InstId, mask: Mask, lane: usize, out: &mut Vec<Cell>) {
        let (op, ty) = (self.ir.op(inst), self.ir.result_type(inst));
        let (corner, doubt) = (lane & !3, self.quad_doubt(mask, lane));
        for component in 0..ty.lanes() as usize {
            let at = |lane: usize| {
                self.argument(self.ir.operand(inst, 0), lane.min(self.subgroup.width - 1), component).cell
            };
            let difference = |from: usize, step: usize| {
                self.arithmetic.binary(Op::FSub, ty.component(), at(from | step), at(from & !step))
            };
            let along = |step: usize| match op {
                Op::DxFine | Op::DyFine | Op::FwidthFine => difference(lane, step),
                Op::DxCoarse | Op::DyCoarse | Op::FwidthCoarse => difference(corner, step),
                // The implementation chooses between the two.
                _ => {
                    let doubt = if self.arithmetic.scrutinises { Doubt::Rounding } else { Doubt::None };
                    let either = Cell::truth(true).doubted(doubt);
                    super::arithmetic::select(either, ty, difference(corner, step), difference(lane, step))
                }
            };
            let size = |cell: Cell| Cell { bits: cell.bits & ty.mask() >> 1, ..cell };
            let cell = match op {
                Op::Dx | Op::DxFine | Op::DxCoarse => along(1),
                Op::Dy | Op::DyFine | Op::DyCoarse => along(2),
                _ => self.arithmetic.binary(Op::FAdd, ty.component(), size(along(1)), size(along(2))),
            };
            out.push(if doubt == Doubt::None { cell } else { Cell { doubt, ..cell } });
        }
    }

    fn vote(&self, inst: InstId, mask: Mask, lane: usize, out: &mut Vec<Cell>) {
        let (op, first) = (self.ir.op(inst), mask.trailing_zeros() as usize);
        if op == Op::Elect {
            return out.push(Cell::truth(lane == first));
        }
        let ty = self.operand_type(inst, 1);
        let are_equal = |(left, right): (&Cell, &Cell)| {
            if ty.is_float() { left.float(ty) == right.float(ty) } else { left.bits == right.bits }
        };
        let (mut ballot, mut doubt) = (0, Doubt::None);
        for voter in lanes_of(mask) {
            let cells = self.operand(inst, 1, voter);
            let agrees = match op {
                Op::VoteEqual => cells.iter().zip(self.operand(inst, 1, first)).all(are_equal),
                _ => cells[0].bits != 0,
            };
            ballot |= Mask::from(agrees) << voter;
            doubt = doubt.max(gravest_in_bits(cells));
        }
        let words: &[u64] = match op {
            Op::Ballot => &[ballot & 0xffff_ffff, ballot >> 32, 0, 0],
            Op::VoteAny => &[(ballot != 0).into()],
            _ => &[(ballot == mask).into()],
        };
        out.extend(words.iter().map(|&word| Cell::exact(word).doubted(doubt)));
    }

    fn of_ballot(&self, inst: InstId, lane: usize) -> Cell {
        let op = self.ir.op(inst);
        let words = &self.operand(inst, 1 + usize::from(op == Op::BallotCount), lane)[..2];
        let ballot =
            (words[0].bits | words[1].bits << 32) & Mask::MAX >> (SUBGROUP_SIZE - self.subgroup_size);
        let cell = match op {
            Op::InverseBallot => Some(Cell::exact(ballot >> lane & 1)),
            Op::BallotBit => {
                let index = self.single(inst, 2, lane);
                let rest = ballot.checked_shr(index.bits as u32);
                rest.map(|rest| Cell::exact(rest & 1).doubted(index.bit_doubt()))
            }
            Op::BallotCount => {
                self.reduced_lanes(inst, lane).ok().map(|counted| Cell::word((ballot & counted).count_ones()))
            }
            Op::BallotLsb => (ballot != 0).then(|| Cell::word(ballot.trailing_zeros())),
            _ => ballot.checked_ilog2().map(Cell::word),
        };
        cell.unwrap_or(Cell::UNDEFINED).doubted(gravest_in_bits(words))
    }

    fn shuffle(&self, inst: InstId, mask: Mask, lane: usize, out: &mut Vec<Cell>) {
        let op = self.ir.op(inst);
        let first = Cell::word(mask.trailing_zeros());
        let selector = if op == Op::BroadcastFirst { first } else { self.single(inst, 2, lane) };
        let (own, number) = (lane as u64, selector.bits);
        let source = match op {
            Op::LaneShuffleXor => own ^ number,
            Op::LaneShuffleUp => own.wrapping_sub(number),
            Op::LaneShuffleDown => own.saturating_add(number),
            Op::LaneRotate => {
                let within = self.cluster_size(inst, lane) - 1;
                own & !within | own.wrapping_add(number) & within
            }
            Op::QuadBroadcast if number < 4 => own & !3 | number,
            Op::QuadBroadcast => u64::MAX,
            Op::QuadSwap => own ^ number.wrapping_add(1),
            _ => number,
        };
        if source < SUBGROUP_SIZE as u64 && mask >> source & 1 != 0 {
            let doubt = selector.bit_doubt().max(self.subgroup.strayed[source as usize]);
            out.extend(self.operand(inst, 1, source as usize).iter().map(|cell| cell.doubted(doubt)));
        } else {
            out.extend(self.operand(inst, 1, lane).iter().map(|cell| cell.doubted(Doubt::Neighbours)));
        }
    }

    fn cluster_size(&self, inst: InstId, lane: usize) -> u64 {
        let size = if self.ir.operands(inst).len() > 3 { self.single(inst, 3, lane).bits } else { u64::MAX };
        size.clamp(1, self.subgroup_size as u64)
    }

    /// The lanes that go into one lane's reduction or scan, if they are active.
    fn reduced_lanes(&self, inst: InstId, lane: usize) -> Result<Mask, Stop> {
        Ok(match GroupOperation::from_u32(self.ir.operand(inst, 1).payload) {
            Some(GroupOperation::Reduce) => Mask::MAX,
            Some(GroupOperation::InclusiveScan) => Mask::MAX >> (SUBGROUP_SIZE - 1 - lane),
            Some(GroupOperation::ExclusiveScan) => !(Mask::MAX << lane),
            Some(GroupOperation::ClusteredReduce) => {
                let size = self.cluster_size(inst, lane) as usize;
                Mask::MAX >> (SUBGROUP_SIZE - size) << (lane / size * size)
            }
            _ => return Err(Stop::unsupported("partitioned subgroup operations")),
        })
    }

    fn reduce(&self, inst: InstId, members: Mask) -> Vec<Cell> {
        let whole = self.ir.result_type(inst);
        let (ty, ones) = (whole.component(), whole.mask());
        let float = |number| float_bits(number, ty.bits());
        let (op, identity) = match self.ir.op(inst) {
            Op::GroupIAdd => (Op::IAdd, 0),
            Op::GroupFAdd => (Op::FAdd, 0),
            Op::GroupIMul => (Op::IMul, 1),
            Op::GroupFMul => (Op::FMul, float(1.0)),
            Op::GroupSMin => (Op::SMin, ones >> 1),
            Op::GroupUMin => (Op::UMin, ones),
            Op::GroupFMin => (Op::FMin, float(f64::INFINITY)),
            Op::GroupSMax => (Op::SMax, ones ^ ones >> 1),
            Op::GroupUMax => (Op::UMax, 0),
            Op::GroupFMax => (Op::FMax, float(f64::NEG_INFINITY)),
            Op::GroupAnd | Op::GroupLogicalAnd => (Op::And, ones),
            Op::GroupOr | Op::GroupLogicalOr => (Op::Or, 0),
            _ => (Op::Xor, 0),
        };
        let reduce_component = |component: usize| {
            let cells = lanes_of(members).map(|lane| self.operand(inst, 2, lane)[component]);
            self.arithmetic.reduce(op, ty, Cell::exact(identity), cells)
        };
        (0..whole.lanes() as usize).map(reduce_component).collect()
    }
}
