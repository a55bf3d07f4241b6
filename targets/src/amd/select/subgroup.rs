//! Votes, ballots, and shuffles, across a wave.

use arrayvec::ArrayVec;
use shoal_components::{InstId, Op, Operand, TypeId, ValueId, class};
use spirv::GroupOperation;

use super::conditions::{choose, compare, compare_words};
use super::floats::{permute, quad_permutation};
use super::images::components;
use super::integers::{Sign, extended, highest_bit};
use super::reductions::group_operation;
use crate::amd::builder::{Builder, Located};
use crate::amd::chips::Generation;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{
    ALL_LANES, EXEC, MASK, NO_LANES, SCALAR, VECTOR, as_literal, literal, modified, register, word,
};
use crate::selection::Selected;
use crate::selection::subgroups::cluster_size;

pub type Words = ArrayVec<Operand, 2>;

/// With a mask below 16 added, the DPP control that flips those bits of a lane's number.
const ROW_XOR: u32 = 0x160;

pub fn lane_number(b: &mut Builder) -> Operand {
    lanes_below(b, [literal(u32::MAX); 2])
}

fn lanes_below(b: &mut Builder, [low, high]: [Operand; 2]) -> Operand {
    let count = b.valu(v_mbcnt_lo_u32_b32, &[low, literal(0)]);
    if b.wave.lanes == 32 { count } else { b.valu(v_mbcnt_hi_u32_b32, &[high, count]) }
}

pub fn subgroup<'b>(b: &mut Builder<'b, '_>, inst: InstId, op: Op, ty: TypeId) -> Selected<Located<'b>> {
    Ok(Located::at(match op {
        Op::Elect => {
            let first = first_lane(b);
            b.mask_operation(s_lshl_b64, &[register(word(1).payload, 2), first])
        }
        Op::VoteAny | Op::VoteAll => {
            let condition = b.source(inst, 1);
            vote(b, condition, op)
        }
        Op::VoteEqual => {
            let (value, first) = (b.ir.argument(inst, 1), first_lane(b));
            let (own, value_type) = (lane_words(b, value, Sign::Unsigned), b.ir.ty(value));
            let theirs: Words = own.iter().map(|&word| read_lane(b, word, first)).collect();
            let (own, theirs) = (b.join(&own), b.join(&theirs));
            let equal = match value_type.is_float() {
                true => compare(b, Op::FEq, [theirs, own], value_type.bits()),
                false => compare_words(b, Op::IEq, theirs, own),
            };
            vote(b, equal, Op::VoteAll)
        }
        Op::Ballot => {
            let (condition, lanes) = (b.source(inst, 1), b.participating_lanes());
            let ballot = match b.wave.lanes {
                32 => b.salu(s_and_b32, &[condition.part(0, 1), lanes.part(0, 1)]),
                _ => b.salu(s_and_b64, &[condition, lanes]),
            };
            let high = if b.wave.lanes == 32 { literal(0) } else { ballot.part(1, 1) };
            let parts = b.bump.alloc_slice_copy(&[ballot.part(0, 1), high, literal(0), literal(0)]);
            return Ok(Located { parts, ..Located::default() });
        }
        _ if op.is_in(class::BALLOT_READ) => return read_ballot(b, inst, op, ty),
        _ if !op.is_in(class::REDUCTION) => shuffle(b, inst, op, ty),
        _ => group_operation(b, inst, op, ty)?,
    }))
}

fn first_lane(b: &mut Builder) -> Operand {
    let lanes = b.participating_lanes();
    b.salu(
        if b.wave.lanes == 32 { s_ff1_i32_b32 } else { s_ff1_i32_b64 },
        &[lanes.part(0, b.wave.mask_width())],
    )
}

fn vote(b: &mut Builder, condition: Operand, op: Op) -> Operand {
    let of_all = op == Op::VoteAll;
    let lanes = b.participating_lanes();
    b.mask_operation(if of_all { s_andn2_b64 } else { s_and_b64 }, &[lanes, condition]);
    b.mask_operation(s_cselect_b64, &if of_all { [NO_LANES, ALL_LANES] } else { [ALL_LANES, NO_LANES] })
}

fn read_ballot<'b>(b: &mut Builder<'b, '_>, inst: InstId, op: Op, ty: TypeId) -> Selected<Located<'b>> {
    let ballot = components(b, b.ir.argument(inst, if op == Op::BallotCount { 2 } else { 1 }))?;
    let [low, high] = *ballot.first_chunk().filter(|_| ty.bits() <= 32).ok_or_else(|| b.unsupported(inst))?;
    let high = if b.wave.lanes == 32 { literal(0) } else { high };
    Ok(Located::at(match op {
        Op::InverseBallot | Op::BallotBit => {
            let lane =
                if op == Op::BallotBit { b.words_of(b.ir.argument(inst, 2))[0] } else { lane_number(b) };
            let bit = ballot_bit(b, [low, high], lane);
            compare_words(b, Op::INe, bit, literal(0))
        }
        Op::BallotCount => {
            let count = match GroupOperation::from_u32(b.ir.operand(inst, 1).payload) {
                Some(GroupOperation::Reduce) => {
                    let count = b.valu(v_bcnt_u32_b32, &[low, literal(0)]);
                    b.valu(v_bcnt_u32_b32, &[high, count])
                }
                Some(GroupOperation::ExclusiveScan) => lanes_below(b, [low, high]),
                _ => {
                    let (below, lane) = (lanes_below(b, [low, high]), lane_number(b));
                    let own = ballot_bit(b, [low, high], lane);
                    b.valu(v_add_u32, &[below, own])
                }
            };
            return Ok(Located::bounded(count, 64));
        }
        // "None" is -1, which the or leaves alone.
        Op::BallotLsb => {
            let [low, high] = [low, high].map(|half| b.either_unary(s_ff1_i32_b32, v_ffbl_b32, half));
            let high = b.either(s_or_b32, v_or_b32, high, literal(32));
            b.either(s_min_u32, v_min_u32, low, high)
        }
        _ => {
            let [low, high] = [low, high].map(|half| highest_bit(b, half, Sign::Unsigned));
            let high = b.either(s_or_b32, v_or_b32, high, literal(32));
            b.either(s_max_i32, v_max_i32, low, high)
        }
    }))
}

fn ballot_bit(b: &mut Builder, ballot: [Operand; 2], lane: Operand) -> Operand {
    let ballot = b.join(&ballot);
    let shifted = b.valu(v_lshrrev_b64, &[lane, ballot]);
    b.valu(v_and_b32, &[shifted.part(0, 1), literal(1)])
}

/// A value as whole registers that hold a number in each lane.
pub fn lane_words(b: &mut Builder, value: ValueId, sign: Sign) -> Words {
    let word = match b.ir.ty(value) {
        TypeId::BOOL => {
            let mask = b.value(value);
            choose(b, mask, literal(1), literal(0))
        }
        ty if ty.bits() < 32 && ty.is_integer() => extended(b, value, sign),
        _ => return b.words_of(value),
    };
    [word].into_iter().collect()
}

pub fn value_of_words(b: &mut Builder, words: &[Operand], ty: TypeId) -> Operand {
    if ty == TypeId::BOOL { compare_words(b, Op::INe, words[0], literal(0)) } else { b.join(words) }
}

pub fn read_lane(b: &mut Builder, source: Operand, lane: Operand) -> Operand {
    if !b.is_vector(source) {
        return source;
    }
    let (result, lane) =
        (b.fresh(SCALAR, 1), as_literal(lane).map_or(lane, |lane| word(lane % b.wave.lanes)));
    b.put(v_readlane_b32, 0, &[result.written(), source, lane]);
    result
}

fn shuffle(b: &mut Builder, inst: InstId, op: Op, ty: TypeId) -> Operand {
    let mut words = lane_words(b, b.ir.argument(inst, 1), Sign::Unsigned);
    let selector =
        if op == Op::BroadcastFirst { first_lane(b) } else { b.words_of(b.ir.argument(inst, 2))[0] };
    let is_uniform = op == Op::BroadcastFirst || !b.is_divergent(b.ir.argument(inst, 2));
    let control = match (op, as_literal(selector)) {
        (Op::LaneShuffleXor, Some(flipped @ 4..16)) if b.wave.is_since(Generation::Rdna2) => {
            Some(ROW_XOR + flipped)
        }
        (Op::QuadBroadcast, Some(lane)) => Some(quad_permutation([lane & 3; 4])),
        (Op::QuadSwap, Some(direction)) => {
            Some(quad_permutation([0, 1, 2, 3].map(|lane| lane ^ (direction % 3 + 1))))
        }
        (Op::LaneShuffleXor, Some(flipped @ ..4)) => {
            Some(quad_permutation([0, 1, 2, 3].map(|lane| lane ^ flipped)))
        }
        _ => None,
    };
    if let Some(control) = control {
        words.iter_mut().for_each(|word| *word = permute(b, *word, control));
    } else if is_uniform && matches!(op, Op::Broadcast | Op::BroadcastFirst | Op::LaneShuffle) {
        let lane = b.scalar(selector);
        words.iter_mut().for_each(|word| *word = read_lane(b, *word, lane));
    } else {
        let lane = source_lane(b, inst, op, selector);
        let reach = match (op, as_literal(selector)) {
            (Op::QuadBroadcast | Op::QuadSwap, _) => 4,
            (Op::LaneShuffleXor, Some(..32)) => 32,
            (Op::LaneRotate, _) => cluster_size(b.ir, inst, b.wave.lanes).unwrap_or(b.wave.lanes),
            _ => b.wave.lanes,
        };
        words.iter_mut().for_each(|word| *word = permute_lanes(b, *word, lane, reach));
    }
    value_of_words(b, &words, ty)
}

fn source_lane(b: &mut Builder, inst: InstId, op: Op, selector: Operand) -> Operand {
    let own = lane_number(b);
    let (moved, cluster) = match op {
        Op::LaneShuffleXor => return b.valu(v_xor_b32, &[own, selector]),
        Op::LaneShuffleUp => return b.valu(v_sub_u32, &[own, selector]),
        Op::LaneShuffleDown => return b.valu(v_add_u32, &[own, selector]),
        Op::QuadBroadcast => (selector, 4),
        Op::QuadSwap => {
            let flipped = b.either(s_add_u32, v_add_u32, selector, literal(1));
            return b.valu(v_xor_b32, &[own, flipped]);
        }
        Op::LaneRotate => (
            b.valu(v_add_u32, &[own, selector]),
            cluster_size(b.ir, inst, b.wave.lanes).unwrap_or(b.wave.lanes),
        ),
        _ => return selector,
    };
    b.valu(v_bfi_b32, &[literal(cluster - 1), moved, own])
}

/// Reads the lanes that `lane` names. On RDNA the instruction reaches only its own half of a wave of 64.
fn permute_lanes(b: &mut Builder, data: Operand, lane: Operand, reach: u32) -> Operand {
    let (address, result) = (b.valu(v_lshlrev_b32, &[literal(2), lane]), b.fresh(VECTOR, 1));
    let data = b.vector(data);
    b.put(ds_bpermute_b32, 0, &[result.written(), address, data]);
    if reach <= 32 || !b.wave.is_since(Generation::Rdna2) {
        return result;
    }
    let own = lane_number(b);
    let distance = b.valu(v_xor_b32, &[own, lane]);
    let distance = b.valu(v_and_b32, &[distance, literal(32)]);
    let is_far = compare_words(b, Op::INe, distance, literal(0));
    let (across, addresses) = (b.whole_wave(0, 1), b.whole_wave(1, 1));
    b.copy(across, data);
    b.copy(addresses, address);
    let saved = b.own_copy(MASK, EXEC);
    b.salu_to(EXEC, s_mov_b64, &[ALL_LANES]);
    if b.wave.is_since(Generation::Rdna3) {
        b.put(v_permlane64_b32, 0, &[across.written(), across]);
    } else {
        b.shares_registers = true;
        b.put(swap_halves, 0, &[modified(across)]);
    }
    b.put(ds_bpermute_b32, 0, &[across.written(), addresses, across]);
    b.salu_to(EXEC, s_mov_b64, &[saved]);
    choose(b, is_far, across, result)
}
