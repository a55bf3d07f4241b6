//! Votes, ballots, shuffles, reductions and scans, across a wave.

use crate::amd::select::*;
use crate::selection::subgroups::{cluster_size, identity, reduction};
use arrayvec::ArrayVec;
use spirv::GroupOperation;

type Words = ArrayVec<Operand, 2>;

const ROW_SHIFT_RIGHT: u32 = 0x110;
const WAVE_SHIFT_RIGHT: u32 = 0x138;
const ROW_MIRROR: u32 = 0x140;
const ROW_HALF_MIRROR: u32 = 0x141;
/// These two carry the mask of the rows that they leave alone.
const FROM_LANE_15: u32 = 0x142 | 0b0101 << 12;
const FROM_LANE_31: u32 = 0x143 | 0b0011 << 12;
/// The `ds_swizzle` offset that swaps neighbouring rows of 16 lanes.
const SWAP_ROWS: u32 = 16 << 10 | 0x1f;

/// How a reduction combines two values.
#[derive(Clone, Copy)]
struct Combiner {
    op: Op,
    ty: TypeId,
    identity: u64,
}

pub fn lane_number(b: &mut Builder) -> Operand {
    lanes_below(b, [literal(u32::MAX); 2])
}

fn lanes_below(b: &mut Builder, [low, high]: [Operand; 2]) -> Operand {
    let count = b.valu(v_mbcnt_lo_u32_b32, &[low, literal(0)]);
    b.valu(v_mbcnt_hi_u32_b32, &[high, count])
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
            let ballot = b.salu(s_and_b64, &[condition, lanes]);
            let parts =
                b.bump.alloc_slice_copy(&[ballot.part(0, 1), ballot.part(1, 1), literal(0), literal(0)]);
            return Ok(Located { parts, ..Located::default() });
        }
        _ if op.is_in(class::BALLOT_READ) => return read_ballot(b, inst, op, ty),
        _ if !op.is_in(class::REDUCTION) => shuffle(b, inst, op, ty),
        _ => group_operation(b, inst, op, ty)?,
    }))
}

fn first_lane(b: &mut Builder) -> Operand {
    let lanes = b.participating_lanes();
    b.salu(s_ff1_i32_b64, &[lanes])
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
fn lane_words(b: &mut Builder, value: ValueId, sign: Sign) -> Words {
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

fn value_of_words(b: &mut Builder, words: &[Operand], ty: TypeId) -> Operand {
    if ty == TypeId::BOOL { compare_words(b, Op::INe, words[0], literal(0)) } else { b.join(words) }
}

fn read_lane(b: &mut Builder, source: Operand, lane: Operand) -> Operand {
    if !b.is_vector(source) {
        return source;
    }
    let (result, lane) = (b.fresh(SCALAR, 1), as_literal(lane).map_or(lane, |lane| word(lane % 64)));
    b.put(v_readlane_b32, 0, &[result.written(), source, lane]);
    result
}

fn shuffle(b: &mut Builder, inst: InstId, op: Op, ty: TypeId) -> Operand {
    let mut words = lane_words(b, b.ir.argument(inst, 1), Sign::Unsigned);
    let selector =
        if op == Op::BroadcastFirst { first_lane(b) } else { b.words_of(b.ir.argument(inst, 2))[0] };
    let is_uniform = op == Op::BroadcastFirst || !b.is_divergent(b.ir.argument(inst, 2));
    let within_quad = match (op, as_literal(selector)) {
        (Op::QuadBroadcast, Some(lane)) => Some([lane & 3; 4]),
        (Op::QuadSwap, Some(direction)) => Some([0, 1, 2, 3].map(|lane| lane ^ (direction % 3 + 1))),
        (Op::LaneShuffleXor, Some(flipped @ ..4)) => Some([0, 1, 2, 3].map(|lane| lane ^ flipped)),
        _ => None,
    };
    if let Some(lanes) = within_quad {
        words.iter_mut().for_each(|word| *word = permute(b, *word, quad_permutation(lanes)));
    } else if is_uniform && matches!(op, Op::Broadcast | Op::BroadcastFirst | Op::LaneShuffle) {
        let lane = b.scalar(selector);
        words.iter_mut().for_each(|word| *word = read_lane(b, *word, lane));
    } else {
        let lane = source_lane(b, inst, op, selector);
        let address = b.valu(v_lshlrev_b32, &[literal(2), lane]);
        for word in &mut words {
            let data = b.vector(*word);
            *word = b.fresh(VECTOR, 1);
            b.put(ds_bpermute_b32, 0, &[word.written(), address, data]);
        }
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

fn group_operation(b: &mut Builder, inst: InstId, op: Op, ty: TypeId) -> Selected<Operand> {
    use GroupOperation::{ClusteredReduce, ExclusiveScan, Reduce};
    let (kind, cluster) = reduction(b.ir, inst, b.wave.lanes)?;
    let (combiner, width) = (combiner(op, ty), words(ty));
    let source = lane_words(b, b.ir.argument(inst, 2), Sign::of(op));
    let (sum, lanes) = (whole_wave(0, width), b.participating_lanes());
    b.usage.files[VECTOR_FILE].withheld = b.usage.files[VECTOR_FILE].withheld.max(width);
    (0..width).for_each(|half| b.copy(sum.part(half, 1), source[half as usize]));
    let saved = b.own_copy(MASK, EXEC);
    b.salu_to(EXEC, s_not_b64, &[lanes]);
    fill(b, sum, combiner.identity);
    b.salu_to(EXEC, s_mov_b64, &[ALL_LANES]);

    let mut steps: ArrayVec<u32, 6> = match kind {
        Reduce | ClusteredReduce => {
            let butterfly =
                [quad_permutation([1, 0, 3, 2]), quad_permutation([2, 3, 0, 1]), ROW_HALF_MIRROR, ROW_MIRROR];
            butterfly.into_iter().take(cluster.ilog2() as usize).collect()
        }
        _ => [1, 2, 4, 8].map(|lanes| ROW_SHIFT_RIGHT + lanes).into_iter().collect(),
    };
    if cluster == 64 {
        steps.extend([FROM_LANE_15, FROM_LANE_31]);
    }
    if kind == ExclusiveScan {
        let shifted = neighbours(b, combiner, WAVE_SHIFT_RIGHT);
        b.copy(sum, shifted);
    }
    steps.into_iter().for_each(|control| combine_across(b, combiner, control));
    if cluster == 32 {
        let other = spare(b, width);
        (0..width).for_each(|half| {
            _ = b.put(ds_swizzle_b32, SWAP_ROWS, &[other.part(half, 1).written(), sum.part(half, 1)])
        });
        combine(b, combiner, other);
    }
    b.salu_to(EXEC, s_mov_b64, &[saved]);
    let is_in_last_lane = cluster == 64 && matches!(kind, Reduce | ClusteredReduce);
    let result: Words = (0..width)
        .map(|half| {
            if is_in_last_lane {
                read_lane(b, sum.part(half, 1), literal(63))
            } else {
                b.own_copy(VECTOR, sum.part(half, 1))
            }
        })
        .collect();
    Ok(value_of_words(b, &result, ty))
}

fn fill(b: &mut Builder, registers: Operand, bits: u64) {
    (0..registers.width.into())
        .for_each(|half| b.copy(registers.part(half, 1), literal((bits >> (32 * half)) as u32)));
}

fn spare(b: &mut Builder, width: u32) -> Operand {
    b.usage.files[VECTOR_FILE].withheld = b.usage.files[VECTOR_FILE].withheld.max(2 * width);
    whole_wave(width, width)
}

/// The running sums of the lanes that a DPP control names, and the identity where it names none.
fn neighbours(b: &mut Builder, combiner: Combiner, control: u32) -> Operand {
    let width = words(combiner.ty);
    let other = spare(b, width);
    fill(b, other, combiner.identity);
    (0..width).for_each(|half| {
        _ = b.put(v_mov_b32, field::DPP | control, &[modified(other.part(half, 1)), whole_wave(half, 1)])
    });
    other
}

fn combine_across(b: &mut Builder, combiner: Combiner, control: u32) {
    let sum = whole_wave(0, 1);
    if row(combiner.op).format == Format::Vop2 && words(combiner.ty) == 1 {
        b.put(combiner.op, field::DPP | control, &[modified(sum), sum, sum]);
    } else {
        let other = neighbours(b, combiner, control);
        combine(b, combiner, other);
    }
}

/// Adds `other`, which it may overwrite, to the running sum. It touches no allocated vector register.
fn combine(b: &mut Builder, Combiner { op, ty, .. }: Combiner, other: Operand) {
    let sum = whole_wave(0, words(ty));
    if ty.bits() < 64 || ty.is_float() {
        b.put(op, 0, &[sum.written(), other, sum]);
        return;
    }
    let ([low, high], [other_low, other_high]) = (b.split(sum), b.split(other));
    let mask = match op {
        v_min_u32 => compare_words(b, Op::ULt, other, sum),
        v_max_u32 => compare_words(b, Op::UGt, other, sum),
        v_min_i32 => compare_words(b, Op::SLt, other, sum),
        v_max_i32 => compare_words(b, Op::SGt, other, sum),
        _ => b.mask(),
    };
    let (carry, wins) = (mask.written(), mask);
    let sequence: &[(Op, &[Operand])] = match op {
        v_add_u32 => &[
            (v_add_co_u32, &[low.written(), carry, low, other_low]),
            (v_addc_co_u32, &[high.written(), carry, high, other_high, mask]),
        ],
        v_mul_lo_u32 => &[
            (op, &[high.written(), high, other_low]),
            (op, &[other_high.written(), other_high, low]),
            (v_add_u32, &[high.written(), high, other_high]),
            (v_mul_hi_u32, &[other_high.written(), low, other_low]),
            (v_add_u32, &[high.written(), high, other_high]),
            (op, &[low.written(), low, other_low]),
        ],
        v_and_b32 | v_or_b32 | v_xor_b32 => {
            &[(op, &[low.written(), low, other_low]), (op, &[high.written(), high, other_high])]
        }
        _ => &[
            (v_cndmask_b32, &[low.written(), low, other_low, wins]),
            (v_cndmask_b32, &[high.written(), high, other_high, wins]),
        ],
    };
    sequence.iter().for_each(|&(op, operands)| _ = b.put(op, 0, operands));
}

fn combiner(op: Op, ty: TypeId) -> Combiner {
    let float = |choices: [Op; 3]| choices[ty.bits() as usize / 32];
    let row = match op {
        Op::GroupFAdd => float([v_add_f16, v_add_f32, v_add_f64]),
        Op::GroupFMul => float([v_mul_f16, v_mul_f32, v_mul_f64]),
        Op::GroupFMin => float([v_min_f16, v_min_f32, v_min_f64]),
        Op::GroupFMax => float([v_max_f16, v_max_f32, v_max_f64]),
        Op::GroupIAdd => v_add_u32,
        Op::GroupIMul => v_mul_lo_u32,
        Op::GroupSMin => v_min_i32,
        Op::GroupSMax => v_max_i32,
        Op::GroupUMin => v_min_u32,
        Op::GroupUMax => v_max_u32,
        Op::GroupAnd | Op::GroupLogicalAnd => v_and_b32,
        Op::GroupOr | Op::GroupLogicalOr => v_or_b32,
        _ => v_xor_b32,
    };
    Combiner { op: row, ty, identity: identity(op, ty.bits(), ty.bits()) }
}
