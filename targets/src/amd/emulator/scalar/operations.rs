//! One row for each computing operation of the scalar ALU.

use super::super::bits::Flow::{self, Bitwise, Upward, Whole};
use super::super::bits::{IntegerFunction, low_mask, sign_extend};
use super::super::chip::{NO, Numbers};
use super::super::operand::Type::{self, I16, I32, I64, U16, U32, U64};

/// What an instruction leaves in SCC.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scc {
    Kept,
    NonZero,
    Carry,
    Overflow,
    /// Whether the first source was chosen over a different second one.
    ChoseFirst,
}
use Scc::{Carry, ChoseFirst, Kept, NonZero, Overflow};

/// The opcodes, the name, the result and source types, the flow, SCC, and a function of the sources and SCC.
pub struct Operation(
    pub Numbers,
    pub &'static str,
    pub Type,
    pub [Type; 2],
    pub Flow,
    pub Scc,
    pub IntegerFunction,
);

/// Position of the first set bit from the top of `width` bits, or -1.
pub fn first_from_top(value: i64, width: u32) -> i64 {
    if value == 0 { -1 } else { i64::from(value.leading_zeros() + width) - 64 }
}

pub fn first_from_bottom(value: i64) -> i64 {
    if value == 0 { -1 } else { value.trailing_zeros().into() }
}

pub fn extract(value: i64, offset: i64, width: i64, signed: bool) -> i64 {
    let width = width.min(64) as u32;
    match signed {
        true if width > 0 => sign_extend((value >> offset) as u64, width),
        _ => ((value as u64 >> offset) & low_mask(width)) as i64,
    }
}

fn quad_mask(mask: i64) -> i64 {
    (0..16).fold(0, |quads, quad| quads | i64::from((mask >> (4 * quad)) & 15 != 0) << quad)
}

fn whole_quads(mask: i64) -> i64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111).wrapping_mul(15)
}

fn double_bits(mask: i64) -> i64 {
    (0..32).fold(0, |doubled, bit| doubled | (((mask >> bit) & 1) * 3) << (2 * bit))
}

#[rustfmt::skip]
pub static SOP2: &[Operation] = &[
    Operation([0, 0, 0], "s_add_u32", U32, [U32, U32], Upward, Carry, |a, b, _| a + b),
    Operation([1, 1, 1], "s_sub_u32", U32, [U32, U32], Upward, Carry, |a, b, _| a - b),
    Operation([2, 2, 2], "s_add_i32", I32, [I32, I32], Upward, Overflow, |a, b, _| a + b),
    Operation([3, 3, 3], "s_sub_i32", I32, [I32, I32], Upward, Overflow, |a, b, _| a - b),
    Operation([4, 4, 4], "s_addc_u32", U32, [U32, U32], Upward, Carry, |a, b, scc| a + b + scc),
    Operation([5, 5, 5], "s_subb_u32", U32, [U32, U32], Upward, Carry, |a, b, scc| a - b - scc),
    Operation([6, 6, 18], "s_min_i32", I32, [I32, I32], Whole, ChoseFirst, |a, b, _| a.min(b)),
    Operation([7, 7, 19], "s_min_u32", U32, [U32, U32], Whole, ChoseFirst, |a, b, _| a.min(b)),
    Operation([8, 8, 20], "s_max_i32", I32, [I32, I32], Whole, ChoseFirst, |a, b, _| a.max(b)),
    Operation([9, 9, 21], "s_max_u32", U32, [U32, U32], Whole, ChoseFirst, |a, b, _| a.max(b)),
    Operation([10, 10, 48], "s_cselect_b32", U32, [U32, U32], Bitwise, Kept, |a, b, scc| if scc != 0 { a } else { b }),
    Operation([11, 11, 49], "s_cselect_b64", U64, [U64, U64], Bitwise, Kept, |a, b, scc| if scc != 0 { a } else { b }),
    Operation([12, 14, 22], "s_and_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a & b),
    Operation([13, 15, 23], "s_and_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a & b),
    Operation([14, 16, 24], "s_or_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a | b),
    Operation([15, 17, 25], "s_or_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a | b),
    Operation([16, 18, 26], "s_xor_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a ^ b),
    Operation([17, 19, 27], "s_xor_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a ^ b),
    Operation([18, 20, 34], "s_andn2_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a & !b),
    Operation([19, 21, 35], "s_andn2_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a & !b),
    Operation([20, 22, 36], "s_orn2_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a | !b),
    Operation([21, 23, 37], "s_orn2_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a | !b),
    Operation([22, 24, 28], "s_nand_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| !(a & b)),
    Operation([23, 25, 29], "s_nand_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| !(a & b)),
    Operation([24, 26, 30], "s_nor_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| !(a | b)),
    Operation([25, 27, 31], "s_nor_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| !(a | b)),
    Operation([26, 28, 32], "s_xnor_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| !(a ^ b)),
    Operation([27, 29, 33], "s_xnor_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| !(a ^ b)),
    Operation([28, 30, 8], "s_lshl_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a << (b & 31)),
    Operation([29, 31, 9], "s_lshl_b64", U64, [U64, U32], Bitwise, NonZero, |a, b, _| a << (b & 63)),
    Operation([30, 32, 10], "s_lshr_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a >> (b & 31)),
    Operation([31, 33, 11], "s_lshr_b64", U64, [U64, U32], Bitwise, NonZero, |a, b, _| (a as u64 >> (b & 63)) as i64),
    Operation([32, 34, 12], "s_ashr_i32", I32, [I32, U32], Bitwise, NonZero, |a, b, _| a >> (b & 31)),
    Operation([33, 35, 13], "s_ashr_i64", I64, [I64, U32], Bitwise, NonZero, |a, b, _| a >> (b & 63)),
    Operation([34, 36, 42], "s_bfm_b32", U32, [U32, U32], Bitwise, Kept, |a, b, _| !(-1 << (a & 31)) << (b & 31)),
    Operation([35, 37, 43], "s_bfm_b64", U64, [U32, U32], Bitwise, Kept, |a, b, _| !(-1 << (a & 63)) << (b & 63)),
    Operation([36, 38, 44], "s_mul_i32", I32, [I32, I32], Upward, Kept, |a, b, _| a * b),
    Operation([37, 39, 38], "s_bfe_u32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| extract(a, b & 31, (b >> 16) & 127, false)),
    Operation([38, 40, 39], "s_bfe_i32", I32, [I32, U32], Bitwise, NonZero, |a, b, _| extract(a, b & 31, (b >> 16) & 127, true)),
    Operation([39, 41, 40], "s_bfe_u64", U64, [U64, U32], Bitwise, NonZero, |a, b, _| extract(a, b & 63, (b >> 16) & 127, false)),
    Operation([40, 42, 41], "s_bfe_i64", I64, [I64, U32], Bitwise, NonZero, |a, b, _| extract(a, b & 63, (b >> 16) & 127, true)),
    Operation([42, 44, 6], "s_absdiff_i32", I32, [I32, I32], Whole, NonZero, |a, b, _| i64::from((a - b) as i32).abs()),
    Operation([44, 53, 45], "s_mul_hi_u32", U32, [U32, U32], Whole, Kept, |a, b, _| a.wrapping_mul(b) >> 32),
    Operation([45, 54, 46], "s_mul_hi_i32", I32, [I32, I32], Whole, Kept, |a, b, _| (a * b) >> 32),
    Operation([46, 46, 14], "s_lshl1_add_u32", U32, [U32, U32], Upward, Carry, |a, b, _| (a << 1) + b),
    Operation([47, 47, 15], "s_lshl2_add_u32", U32, [U32, U32], Upward, Carry, |a, b, _| (a << 2) + b),
    Operation([48, 48, 16], "s_lshl3_add_u32", U32, [U32, U32], Upward, Carry, |a, b, _| (a << 3) + b),
    Operation([49, 49, 17], "s_lshl4_add_u32", U32, [U32, U32], Upward, Carry, |a, b, _| (a << 4) + b),
    Operation([50, 50, 50], "s_pack_ll_b32_b16", U32, [U16, U16], Bitwise, Kept, |a, b, _| a | b << 16),
    Operation([51, 51, 51], "s_pack_lh_b32_b16", U32, [U16, U32], Bitwise, Kept, |a, b, _| a | b & !0xffff),
    Operation([NO, NO, 53], "s_pack_hl_b32_b16", U32, [U32, U16], Bitwise, Kept, |a, b, _| a >> 16 | b << 16),
    Operation([52, 52, 52], "s_pack_hh_b32_b16", U32, [U32, U32], Bitwise, Kept, |a, b, _| a >> 16 | b & !0xffff),
];

/// The second source is the destination's old value, or EXEC for those that write it.
#[rustfmt::skip]
pub static SOP1: &[Operation] = &[
    Operation([0, 3, 0], "s_mov_b32", U32, [U32, U32], Bitwise, Kept, |a, _, _| a),
    Operation([1, 4, 1], "s_mov_b64", U64, [U64, U64], Bitwise, Kept, |a, _, _| a),
    Operation([2, 5, 2], "s_cmov_b32", U32, [U32, U32], Bitwise, Kept, |a, old, scc| if scc != 0 { a } else { old }),
    Operation([3, 6, 3], "s_cmov_b64", U64, [U64, U64], Bitwise, Kept, |a, old, scc| if scc != 0 { a } else { old }),
    Operation([4, 7, 30], "s_not_b32", U32, [U32, U32], Bitwise, NonZero, |a, _, _| !a),
    Operation([5, 8, 31], "s_not_b64", U64, [U64, U64], Bitwise, NonZero, |a, _, _| !a),
    Operation([6, 9, 28], "s_wqm_b32", U32, [U32, U32], Bitwise, NonZero, |a, _, _| whole_quads(a)),
    Operation([7, 10, 29], "s_wqm_b64", U64, [U64, U64], Bitwise, NonZero, |a, _, _| whole_quads(a)),
    Operation([8, 11, 4], "s_brev_b32", U32, [U32, U32], Bitwise, Kept, |a, _, _| a.reverse_bits() >> 32),
    Operation([9, 12, 5], "s_brev_b64", U64, [U64, U64], Bitwise, Kept, |a, _, _| a.reverse_bits()),
    Operation([10, 13, 22], "s_bcnt0_i32_b32", U32, [U32, U32], Whole, NonZero, |a, _, _| (a as u32).count_zeros().into()),
    Operation([11, 14, 23], "s_bcnt0_i32_b64", U32, [U64, U32], Whole, NonZero, |a, _, _| a.count_zeros().into()),
    Operation([12, 15, 24], "s_bcnt1_i32_b32", U32, [U32, U32], Whole, NonZero, |a, _, _| a.count_ones().into()),
    Operation([13, 16, 25], "s_bcnt1_i32_b64", U32, [U64, U32], Whole, NonZero, |a, _, _| a.count_ones().into()),
    Operation([14, 17, NO], "s_ff0_i32_b32", U32, [I32, U32], Whole, Kept, |a, _, _| first_from_bottom(!a)),
    Operation([15, 18, NO], "s_ff0_i32_b64", U32, [U64, U32], Whole, Kept, |a, _, _| first_from_bottom(!a)),
    Operation([16, 19, 8], "s_ff1_i32_b32", U32, [U32, U32], Whole, Kept, |a, _, _| first_from_bottom(a)),
    Operation([17, 20, 9], "s_ff1_i32_b64", U32, [U64, U32], Whole, Kept, |a, _, _| first_from_bottom(a)),
    Operation([18, 21, 10], "s_flbit_i32_b32", U32, [U32, U32], Whole, Kept, |a, _, _| first_from_top(a, 32)),
    Operation([19, 22, 11], "s_flbit_i32_b64", U32, [U64, U32], Whole, Kept, |a, _, _| first_from_top(a, 64)),
    Operation([20, 23, 12], "s_flbit_i32", U32, [I32, U32], Whole, Kept, |a, _, _| first_from_top(a ^ (a >> 63), 32)),
    Operation([21, 24, 13], "s_flbit_i32_i64", U32, [I64, U32], Whole, Kept, |a, _, _| first_from_top(a ^ (a >> 63), 64)),
    Operation([22, 25, 14], "s_sext_i32_i8", I32, [U32, U32], Bitwise, Kept, |a, _, _| (a as i8).into()),
    Operation([23, 26, 15], "s_sext_i32_i16", I32, [I16, U32], Bitwise, Kept, |a, _, _| a),
    Operation([24, 27, 16], "s_bitset0_b32", U32, [U32, U32], Bitwise, Kept, |a, old, _| old & !(1 << (a & 31))),
    Operation([25, 28, 17], "s_bitset0_b64", U64, [U32, U64], Bitwise, Kept, |a, old, _| old & !(1 << (a & 63))),
    Operation([26, 29, 18], "s_bitset1_b32", U32, [U32, U32], Bitwise, Kept, |a, old, _| old | 1 << (a & 31)),
    Operation([27, 30, 19], "s_bitset1_b64", U64, [U32, U64], Bitwise, Kept, |a, old, _| old | 1 << (a & 63)),
    Operation([NO, 60, 32], "s_and_saveexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| a & exec),
    Operation([32, 36, 33], "s_and_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a & exec),
    Operation([NO, 61, 34], "s_or_saveexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| a | exec),
    Operation([33, 37, 35], "s_or_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a | exec),
    Operation([NO, 62, 36], "s_xor_saveexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| a ^ exec),
    Operation([34, 38, 37], "s_xor_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a ^ exec),
    Operation([NO, 63, 48], "s_andn2_saveexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| a & !exec),
    Operation([35, 39, 49], "s_andn2_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a & !exec),
    Operation([NO, 64, 50], "s_orn2_saveexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| a | !exec),
    Operation([36, 40, 51], "s_orn2_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a | !exec),
    Operation([NO, 65, 38], "s_nand_saveexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| !(a & exec)),
    Operation([37, 41, 39], "s_nand_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !(a & exec)),
    Operation([NO, 66, 40], "s_nor_saveexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| !(a | exec)),
    Operation([38, 42, 41], "s_nor_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !(a | exec)),
    Operation([NO, 67, 42], "s_xnor_saveexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| !(a ^ exec)),
    Operation([39, 43, 43], "s_xnor_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !(a ^ exec)),
    Operation([40, 44, 26], "s_quadmask_b32", U32, [U32, U32], Bitwise, NonZero, |a, _, _| quad_mask(a)),
    Operation([41, 45, 27], "s_quadmask_b64", U64, [U64, U64], Bitwise, NonZero, |a, _, _| quad_mask(a)),
    Operation([42, 46, 64], "s_movrels_b32", U32, [U32, U32], Bitwise, Kept, |a, _, _| a),
    Operation([43, 47, 65], "s_movrels_b64", U64, [U64, U64], Bitwise, Kept, |a, _, _| a),
    Operation([44, 48, 66], "s_movreld_b32", U32, [U32, U32], Bitwise, Kept, |a, _, _| a),
    Operation([45, 49, 67], "s_movreld_b64", U64, [U64, U64], Bitwise, Kept, |a, _, _| a),
    Operation([48, 52, 21], "s_abs_i32", I32, [I32, U32], Whole, NonZero, |a, _, _| a.abs()),
    Operation([50, NO, NO], "s_set_gpr_idx_idx", U32, [U32, U32], Bitwise, Kept, |a, m0, _| m0 & !0xff | a & 0xff),
    Operation([NO, 68, 44], "s_andn1_saveexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| !a & exec),
    Operation([51, 55, 45], "s_andn1_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !a & exec),
    Operation([NO, 69, 46], "s_orn1_saveexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| !a | exec),
    Operation([52, 56, 47], "s_orn1_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !a | exec),
    Operation([NO, 70, 52], "s_andn1_wrexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| !a & exec),
    Operation([53, 57, 53], "s_andn1_wrexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !a & exec),
    Operation([NO, 71, 54], "s_andn2_wrexec_b32", U32, [U32, U32], Bitwise, NonZero, |a, exec, _| a & !exec),
    Operation([54, 58, 55], "s_andn2_wrexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a & !exec),
    Operation([55, 59, 20], "s_bitreplicate_b64_b32", U64, [U32, U64], Bitwise, Kept, |a, _, _| double_bits(a)),
];

/// The first twelve also serve SOPK.
#[rustfmt::skip]
pub static SOPC: &[Operation] = &[
    Operation([0, 0, 0], "s_cmp_eq_i32", U32, [I32, I32], Whole, NonZero, |a, b, _| (a == b).into()),
    Operation([1, 1, 1], "s_cmp_lg_i32", U32, [I32, I32], Bitwise, NonZero, |a, b, _| a ^ b),
    Operation([2, 2, 2], "s_cmp_gt_i32", U32, [I32, I32], Whole, NonZero, |a, b, _| (a > b).into()),
    Operation([3, 3, 3], "s_cmp_ge_i32", U32, [I32, I32], Whole, NonZero, |a, b, _| (a >= b).into()),
    Operation([4, 4, 4], "s_cmp_lt_i32", U32, [I32, I32], Whole, NonZero, |a, b, _| (a < b).into()),
    Operation([5, 5, 5], "s_cmp_le_i32", U32, [I32, I32], Whole, NonZero, |a, b, _| (a <= b).into()),
    Operation([6, 6, 6], "s_cmp_eq_u32", U32, [U32, U32], Whole, NonZero, |a, b, _| (a == b).into()),
    Operation([7, 7, 7], "s_cmp_lg_u32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a ^ b),
    Operation([8, 8, 8], "s_cmp_gt_u32", U32, [U32, U32], Whole, NonZero, |a, b, _| (a > b).into()),
    Operation([9, 9, 9], "s_cmp_ge_u32", U32, [U32, U32], Whole, NonZero, |a, b, _| (a >= b).into()),
    Operation([10, 10, 10], "s_cmp_lt_u32", U32, [U32, U32], Whole, NonZero, |a, b, _| (a < b).into()),
    Operation([11, 11, 11], "s_cmp_le_u32", U32, [U32, U32], Whole, NonZero, |a, b, _| (a <= b).into()),
    Operation([12, 12, 12], "s_bitcmp0_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| (!a >> (b & 31)) & 1),
    Operation([13, 13, 13], "s_bitcmp1_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| (a >> (b & 31)) & 1),
    Operation([14, 14, 14], "s_bitcmp0_b64", U32, [U64, U32], Bitwise, NonZero, |a, b, _| (!a >> (b & 63)) & 1),
    Operation([15, 15, 15], "s_bitcmp1_b64", U32, [U64, U32], Bitwise, NonZero, |a, b, _| (a >> (b & 63)) & 1),
    Operation([18, 18, 16], "s_cmp_eq_u64", U32, [U64, U64], Whole, NonZero, |a, b, _| (a == b).into()),
    Operation([19, 19, 17], "s_cmp_lg_u64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a ^ b),
];
