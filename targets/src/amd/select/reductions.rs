//! Reductions and scans. They run in every lane, on registers that no value has.

use shoal_components::{InstId, Op, Operand, TypeId};
use spirv::GroupOperation;

use super::conditions::compare_words;
use super::floats::{quad_permutation, takes_dpp};
use super::integers::Sign;
use super::subgroup::{Words, lane_words, read_lane, value_of_words};
use crate::amd::builder::{Builder, words};
use crate::amd::chips::Generation;
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{ALL_LANES, EXEC, MASK, VECTOR, literal, modified, whole_wave, word};
use crate::selection::Selected;
use crate::selection::subgroups::{identity, reduction};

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

pub fn group_operation(b: &mut Builder, inst: InstId, op: Op, ty: TypeId) -> Selected<Operand> {
    use GroupOperation::{ClusteredReduce, ExclusiveScan, Reduce};
    let (kind, cluster) = reduction(b.ir, inst, b.wave.lanes)?;
    let (combiner, width) = (combiner(op, ty), words(ty));
    let source = lane_words(b, b.ir.argument(inst, 2), Sign::of(op));
    let (sum, lanes) = (b.whole_wave(0, width), b.participating_lanes());
    (0..width).for_each(|half| b.copy(sum.part(half, 1), source[half as usize]));
    let saved = b.own_copy(MASK, EXEC);
    b.salu_to(EXEC, s_not_b64, &[lanes]);
    fill(b, sum, combiner.identity);
    b.salu_to(EXEC, s_mov_b64, &[ALL_LANES]);

    if kind == ExclusiveScan {
        shift_lanes(b, combiner);
    }
    let steps = match kind {
        Reduce | ClusteredReduce => {
            [quad_permutation([1, 0, 3, 2]), quad_permutation([2, 3, 0, 1]), ROW_HALF_MIRROR, ROW_MIRROR]
        }
        _ => [1, 2, 4, 8].map(|lanes| ROW_SHIFT_RIGHT + lanes),
    };
    steps.into_iter().take(cluster.ilog2() as usize).for_each(|control| combine_across(b, combiner, control));
    if b.wave.is_since(Generation::Rdna2) {
        join_rows(b, combiner, kind, cluster);
    } else if cluster == 64 {
        [FROM_LANE_15, FROM_LANE_31].into_iter().for_each(|control| combine_across(b, combiner, control));
    } else if cluster == 32 {
        let other = b.whole_wave(width, width);
        (0..width).for_each(|half| {
            _ = b.put(ds_swizzle_b32, SWAP_ROWS, &[other.part(half, 1).written(), sum.part(half, 1)])
        });
        combine(b, combiner, other);
    }
    b.salu_to(EXEC, s_mov_b64, &[saved]);
    let is_in_last_lane = cluster == b.wave.lanes && matches!(kind, Reduce | ClusteredReduce);
    let result: Words = (0..width)
        .map(|half| {
            if is_in_last_lane {
                read_lane(b, sum.part(half, 1), literal(cluster - 1))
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

/// Moves each running sum up by one lane.
fn shift_lanes(b: &mut Builder, combiner: Combiner) {
    let (sum, has_rows) = (whole_wave(0, words(combiner.ty)), b.wave.is_since(Generation::Rdna2));
    let shifted = neighbours(b, combiner, if has_rows { ROW_SHIFT_RIGHT + 1 } else { WAVE_SHIFT_RIGHT });
    for first in (16..b.wave.lanes).step_by(16).filter(|_| has_rows) {
        for half in 0..sum.width.into() {
            let last = read_lane(b, sum.part(half, 1), literal(first - 1));
            b.put(v_writelane_b32, 0, &[modified(shifted.part(half, 1)), last, word(first)]);
        }
    }
    b.copy(sum, shifted);
}

/// RDNA's DPP stays within rows of 16 lanes. Each odd row takes the total of the one before, and then the upper
/// half takes the lower one's.
fn join_rows(b: &mut Builder, combiner: Combiner, kind: GroupOperation, cluster: u32) {
    let last_of_row = word(u32::MAX);
    let (width, is_scan) =
        (words(combiner.ty), matches!(kind, GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan));
    let narrow_scan = |b: &mut Builder, halves: [u32; 2]| {
        if is_scan {
            let lanes = b.join(&halves.map(literal)[..b.wave.mask_width() as usize]);
            b.salu_to(EXEC, s_mov_b64, &[lanes]);
        }
    };
    if cluster < 32 {
        return;
    }
    let (sum, other) = (whole_wave(0, width), b.whole_wave(width, width));
    for half in 0..width {
        b.put(
            v_permlanex16_b32,
            0,
            &[other.part(half, 1).written(), sum.part(half, 1), last_of_row, last_of_row],
        );
    }
    narrow_scan(b, [0xffff_0000; 2]);
    combine(b, combiner, other);
    if cluster == 64 {
        narrow_scan(b, [0, u32::MAX]);
        for half in 0..width {
            let lower = read_lane(b, sum.part(half, 1), literal(31));
            b.copy(other.part(half, 1), lower);
        }
        combine(b, combiner, other);
    }
}

/// The running sums of the lanes that a DPP control names, and the identity where it names none.
fn neighbours(b: &mut Builder, combiner: Combiner, control: u32) -> Operand {
    let width = words(combiner.ty);
    let other = b.whole_wave(width, width);
    fill(b, other, combiner.identity);
    (0..width).for_each(|half| {
        _ = b.put(v_mov_b32, field::DPP | control, &[modified(other.part(half, 1)), whole_wave(half, 1)])
    });
    other
}

fn combine_across(b: &mut Builder, combiner: Combiner, control: u32) {
    let sum = whole_wave(0, 1);
    if takes_dpp(b, combiner.op) && words(combiner.ty) == 1 {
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
