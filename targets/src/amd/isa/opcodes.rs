//! The instructions that Shoal emits, one row each, with the manual's opcode numbers. Written operands come first.
//!
//! Rows that selection chooses among form a named list: by size, by atomic operation, or plain, with an offset,
//! comparing, and both.

#![allow(non_camel_case_types, non_upper_case_globals)]

use shoal_components::{Op, OpInfo, Spelling, Traits};

use super::{Facts, Format, Row};

macro_rules! instructions {
    ($($format:ident [$($fact:ident)*] $($list:ident)? { $($rows:tt)* })*) => {
        instructions!(@flat $($format (0 $(| Facts::$fact.bits())*) [$($list)?] { $($rows)* })*);
    };
    (@list [] $($name:ident)*) => {};
    (@list [$list:ident] $($name:ident)*) => { pub const $list: [Op; [$($name),*].len()] = [$($name),*]; };
    (@flat $($format:ident $facts:tt $list:tt { $($(#[$doc:meta])* $name:ident $(= $number:literal)?),* $(,)? })*) => {
        enum Numbering { $($($name,)*)* }
        $($($(#[$doc])* pub const $name: Op = Op(Op::FIRST_TARGET + Numbering::$name as u16);)*)*
        $(instructions!(@list $list $($name)*);)*
        const ROWS: &[Row] = &[$($(
            Row { format: Format::$format, numbers: [0 $(+ $number)?], facts: Facts::from_bits_retain($facts) },
        )*)*];
        pub const OPCODES: &[OpInfo] = &[$($(OpInfo {
            name: stringify!($name),
            spelling: Spelling::Own,
            least_operands: 0,
            variadic: true,
            traits: Traits::empty(),
        },)*)*];
    };
}

instructions! {
    Sop1 [] { s_mov_b32 = 0, s_brev_b32 = 8, s_ff1_i32_b32 = 16, s_ff1_i32_b64 = 17, s_flbit_i32_b32 = 18, s_flbit_i32 = 20,
        s_sext_i32_i8 = 22, s_sext_i32_i16 = 23 }
    Sop1 [WIDE] { s_mov_b64 = 1, s_getpc_b64 = 28 }
    Sop1 [WRITES_SCC] { s_not_b32 = 4, s_bcnt1_i32_b32 = 12, s_abs_i32 = 48 }
    Sop1 [WRITES_SCC WIDE] { s_not_b64 = 5, s_wqm_b64 = 7 }
    Sop1 [WRITES_SCC WIDE WRITES_EXEC EFFECT] { s_and_saveexec_b64 = 32, s_andn1_saveexec_b64 = 51 }
    Sop2 [WRITES_SCC] { s_add_u32 = 0, s_sub_u32 = 1, s_min_i32 = 6, s_min_u32 = 7, s_max_i32 = 8, s_max_u32 = 9, s_and_b32 = 12,
        s_or_b32 = 14, s_xor_b32 = 16, s_lshl_b32 = 28, s_lshr_b32 = 30, s_ashr_i32 = 32, s_bfe_u32 = 37, s_bfe_i32 = 38 }
    Sop2 [WRITES_SCC] SCALAR_SHIFT_ADDS { s_lshl1_add_u32 = 46, s_lshl2_add_u32 = 47, s_lshl3_add_u32 = 48,
        s_lshl4_add_u32 = 49 }
    Sop2 [WRITES_SCC READS_SCC] { s_addc_u32 = 4, s_subb_u32 = 5 }
    Sop2 [WRITES_SCC WIDE] { s_and_b64 = 13, s_or_b64 = 15, s_xor_b64 = 17, s_andn2_b64 = 19, s_orn2_b64 = 21, s_xnor_b64 = 27,
        s_lshl_b64 = 29, s_lshr_b64 = 31, s_ashr_i64 = 33 }
    Sop2 [READS_SCC] { s_cselect_b32 = 10 }
    Sop2 [READS_SCC WIDE] { s_cselect_b64 = 11 }
    Sop2 [] { s_mul_i32 = 36, s_mul_hi_u32 = 44, s_mul_hi_i32 = 45, s_pack_ll_b32_b16 = 50 }
    Sopk [] { s_movk_i32 = 0 }
    Sopc [WRITES_SCC] { s_cmp_gt_i32 = 2, s_cmp_ge_i32 = 3, s_cmp_lt_i32 = 4, s_cmp_le_i32 = 5, s_cmp_eq_u32 = 6,
        s_cmp_lg_u32 = 7, s_cmp_gt_u32 = 8, s_cmp_ge_u32 = 9, s_cmp_lt_u32 = 10, s_cmp_le_u32 = 11, s_cmp_eq_u64 = 18,
        s_cmp_lg_u64 = 19 }
    Sopc [EFFECT] {
        /// The immediate is the mask of indexed operands. Operands past the first are what the bracket touches.
        s_set_gpr_idx_on = 17,
    }
    Sopp [EFFECT] { s_nop = 0, s_endpgm = 1, s_barrier = 10, s_waitcnt = 12, s_set_gpr_idx_off = 28 }
    Sopp [EFFECT BRANCH] { s_branch = 2, s_cbranch_execz = 8, s_cbranch_execnz = 9 }
    Sopp [EFFECT BRANCH READS_SCC] { s_cbranch_scc0 = 4, s_cbranch_scc1 = 5 }
    Smem [] SCALAR_LOADS { s_load_dword = 0, s_load_dwordx2 = 1, s_load_dwordx4 = 2, s_load_dwordx8 = 3, s_load_dwordx16 = 4 }
    Smem [] SCALAR_BUFFER_LOADS { s_buffer_load_dword = 8, s_buffer_load_dwordx2 = 9, s_buffer_load_dwordx4 = 10,
        s_buffer_load_dwordx8 = 11, s_buffer_load_dwordx16 = 12 }

    Vop1 [] { v_mov_b32 = 1, v_cvt_i32_f64 = 3, v_cvt_f32_i32 = 5, v_cvt_f32_u32 = 6, v_cvt_u32_f32 = 7, v_cvt_i32_f32 = 8,
        v_cvt_f16_f32 = 10, v_cvt_f32_f64 = 15, v_cvt_u32_f64 = 21, v_fract_f32 = 27, v_trunc_f32 = 28, v_ceil_f32 = 29,
        v_rndne_f32 = 30, v_floor_f32 = 31, v_exp_f32 = 32, v_log_f32 = 33, v_rcp_f32 = 34, v_rsq_f32 = 36, v_sqrt_f32 = 39,
        v_sin_f32 = 41, v_cos_f32 = 42, v_not_b32 = 43, v_bfrev_b32 = 44, v_ffbh_u32 = 45, v_ffbl_b32 = 46, v_ffbh_i32 = 47,
        v_frexp_exp_i32_f64 = 48, v_frexp_exp_i32_f32 = 51, v_frexp_mant_f32 = 52 }
    Vop1 [ONE_LANE] { v_readfirstlane_b32 = 2 }
    Vop1 [WIDE] { v_cvt_f64_i32 = 4, v_cvt_f64_f32 = 16, v_cvt_f64_u32 = 22, v_trunc_f64 = 23, v_ceil_f64 = 24, v_rndne_f64 = 25,
        v_floor_f64 = 26, v_rcp_f64 = 37, v_rsq_f64 = 38, v_frexp_mant_f64 = 49, v_fract_f64 = 50 }
    Vop1 [HALF] { v_cvt_f32_f16 = 11, v_rcp_f16 = 61, v_sqrt_f16 = 62, v_rsq_f16 = 63, v_log_f16 = 64, v_exp_f16 = 65,
        v_frexp_mant_f16 = 66, v_frexp_exp_i16_f16 = 67, v_floor_f16 = 68, v_ceil_f16 = 69, v_trunc_f16 = 70, v_rndne_f16 = 71,
        v_fract_f16 = 72, v_sin_f16 = 73, v_cos_f16 = 74 }
    Vop2 [TAKES_MASK] { v_cndmask_b32 = 0 }
    Vop2 [] { v_sub_f32 = 2, v_subrev_f32 = 3, v_lshrrev_b32 = 16, v_ashrrev_i32 = 17, v_lshlrev_b32 = 18, v_mac_f32 = 22,
        v_sub_u32 = 53, v_subrev_u32 = 54 }
    Vop2 [COMMUTES] { v_add_f32 = 1, v_mul_f32 = 5, v_mul_u32_u24 = 8, v_min_f32 = 10, v_max_f32 = 11, v_min_i32 = 12,
        v_max_i32 = 13, v_min_u32 = 14, v_max_u32 = 15, v_and_b32 = 19, v_or_b32 = 20, v_xor_b32 = 21, v_add_u32 = 52 }
    Vop2 [CARRIES] { v_add_co_u32 = 25, v_sub_co_u32 = 26 }
    Vop2 [CARRIES TAKES_MASK] { v_addc_co_u32 = 28, v_subb_co_u32 = 29 }
    Vop2 [HALF] { v_sub_f16 = 32, v_subrev_f16 = 33 }
    Vop2 [HALF COMMUTES] { v_add_f16 = 31, v_mul_f16 = 34, v_max_f16 = 45, v_min_f16 = 46 }
    Vop2k [] { v_madmk_f32 = 23, v_madak_f32 = 24 }
    Vopc [] { v_cmp_lt_f16 = 33, v_cmp_eq_f16 = 34, v_cmp_le_f16 = 35, v_cmp_gt_f16 = 36, v_cmp_lg_f16 = 37, v_cmp_ge_f16 = 38,
        v_cmp_u_f16 = 40, v_cmp_nge_f16 = 41, v_cmp_nlg_f16 = 42, v_cmp_ngt_f16 = 43, v_cmp_nle_f16 = 44, v_cmp_neq_f16 = 45,
        v_cmp_nlt_f16 = 46 }
    Vopc [] { v_cmp_lt_f32 = 65, v_cmp_eq_f32 = 66, v_cmp_le_f32 = 67, v_cmp_gt_f32 = 68, v_cmp_lg_f32 = 69, v_cmp_ge_f32 = 70,
        v_cmp_u_f32 = 72, v_cmp_nge_f32 = 73, v_cmp_nlg_f32 = 74, v_cmp_ngt_f32 = 75, v_cmp_nle_f32 = 76, v_cmp_neq_f32 = 77,
        v_cmp_nlt_f32 = 78 }
    Vopc [] { v_cmp_lt_f64 = 97, v_cmp_eq_f64 = 98, v_cmp_le_f64 = 99, v_cmp_gt_f64 = 100, v_cmp_lg_f64 = 101, v_cmp_ge_f64 = 102,
        v_cmp_u_f64 = 104, v_cmp_nge_f64 = 105, v_cmp_nlg_f64 = 106, v_cmp_ngt_f64 = 107, v_cmp_nle_f64 = 108,
        v_cmp_neq_f64 = 109, v_cmp_nlt_f64 = 110, v_cmp_class_f64 = 18 }
    Vopc [] { v_cmp_lt_i32 = 193, v_cmp_le_i32 = 195, v_cmp_gt_i32 = 196, v_cmp_ge_i32 = 198, v_cmp_lt_u32 = 201,
        v_cmp_eq_u32 = 202, v_cmp_le_u32 = 203, v_cmp_gt_u32 = 204, v_cmp_ne_u32 = 205, v_cmp_ge_u32 = 206 }
    Vopc [] { v_cmp_lt_i64 = 225, v_cmp_le_i64 = 227, v_cmp_gt_i64 = 228, v_cmp_ge_i64 = 230, v_cmp_lt_u64 = 233,
        v_cmp_eq_u64 = 234, v_cmp_le_u64 = 235, v_cmp_gt_u64 = 236, v_cmp_ne_u64 = 237, v_cmp_ge_u64 = 238 }
    Vop3 [] { v_mad_f32 = 449, v_mad_u32_u24 = 451, v_cubeid_f32 = 452, v_cubesc_f32 = 453, v_cubetc_f32 = 454,
        v_cubema_f32 = 455, v_bfe_u32 = 456, v_bfe_i32 = 457, v_bfi_b32 = 458, v_fma_f32 = 459, v_min3_f32 = 464, v_min3_i32 = 465,
        v_min3_u32 = 466, v_max3_f32 = 467, v_max3_i32 = 468, v_max3_u32 = 469, v_med3_f32 = 470, v_xad_u32 = 499,
        v_lshl_add_u32 = 509, v_add_lshl_u32 = 510, v_add3_u32 = 511, v_lshl_or_b32 = 512, v_and_or_b32 = 513, v_or3_b32 = 514,
        v_mul_lo_u32 = 645, v_mul_hi_u32 = 646, v_mul_hi_i32 = 647, v_ldexp_f32 = 648, v_bcnt_u32_b32 = 651,
        v_mbcnt_lo_u32_b32 = 652, v_mbcnt_hi_u32_b32 = 653, v_bfm_b32 = 659, v_cvt_pkrtz_f16_f32 = 662 }
    Vop3 [HALF] { v_fma_legacy_f16 = 494 }
    Vop3 [ONE_LANE] { v_readlane_b32 = 649, v_writelane_b32 = 650 }
    Vop3 [WIDE] { v_fma_f64 = 460, v_div_fixup_f64 = 479, v_add_f64 = 640, v_mul_f64 = 641, v_min_f64 = 642,
        v_max_f64 = 643, v_ldexp_f64 = 644, v_lshlrev_b64 = 655, v_lshrrev_b64 = 656, v_ashrrev_i64 = 657,
        /// VCC is a fifth operand, which the encoding implies.
        v_div_fmas_f64 = 483,
    }
    Vop3 [WIDE CARRIES] { v_div_scale_f64 = 481, v_mad_u64_u32 = 488 }
    Vintrp [] { v_interp_p1_f32 = 0, v_interp_p2_f32 = 1, v_interp_mov_f32 = 2 }

    Ds [] SHARED_READS { ds_read_u8 = 58, ds_read_u16 = 60, ds_read_b32 = 54, ds_read_b64 = 118, ds_read_b96 = 254,
        ds_read_b128 = 255 }
    Ds [EFFECT] SHARED_WRITES { ds_write_b8 = 30, ds_write_b16 = 31, ds_write_b32 = 13, ds_write_b64 = 77, ds_write_b96 = 222,
        ds_write_b128 = 223 }
    Ds [EFFECT] SHARED_ATOMICS { ds_cmpst_b32 = 16, ds_add_u32 = 0, ds_sub_u32 = 1, ds_min_i32 = 5, ds_min_u32 = 7,
        ds_max_i32 = 6, ds_max_u32 = 8, ds_and_b32 = 9, ds_or_b32 = 10, ds_xor_b32 = 11, ds_min_f32 = 18, ds_max_f32 = 19 }
    Ds [EFFECT] WIDE_SHARED_ATOMICS { ds_cmpst_b64 = 80, ds_add_u64 = 64, ds_sub_u64 = 65, ds_min_i64 = 69, ds_min_u64 = 71,
        ds_max_i64 = 70, ds_max_u64 = 72, ds_and_b64 = 73, ds_or_b64 = 74, ds_xor_b64 = 75, ds_min_f64 = 82, ds_max_f64 = 83 }
    Ds [EFFECT] RETURNING_SHARED_ATOMICS { ds_cmpst_rtn_b32 = 48, ds_add_rtn_u32 = 32, ds_sub_rtn_u32 = 33,
        ds_min_rtn_i32 = 37, ds_min_rtn_u32 = 39, ds_max_rtn_i32 = 38, ds_max_rtn_u32 = 40, ds_and_rtn_b32 = 41,
        ds_or_rtn_b32 = 42, ds_xor_rtn_b32 = 43, ds_min_rtn_f32 = 50, ds_max_rtn_f32 = 51, ds_wrxchg_rtn_b32 = 45 }
    Ds [EFFECT] WIDE_RETURNING_SHARED_ATOMICS { ds_cmpst_rtn_b64 = 112, ds_add_rtn_u64 = 96, ds_sub_rtn_u64 = 97,
        ds_min_rtn_i64 = 101, ds_min_rtn_u64 = 103, ds_max_rtn_i64 = 102, ds_max_rtn_u64 = 104, ds_and_rtn_b64 = 105,
        ds_or_rtn_b64 = 106, ds_xor_rtn_b64 = 107, ds_min_rtn_f64 = 114, ds_max_rtn_f64 = 115, ds_wrxchg_rtn_b64 = 109 }
    Ds [] { ds_read2_b32 = 55, ds_read2_b64 = 119, ds_swizzle_b32 = 61, ds_bpermute_b32 = 63 }
    Ds [EFFECT] { ds_write2_b32 = 14, ds_add_f32 = 21, ds_add_rtn_f32 = 53 }
    Mubuf [] FORMAT_LOADS { buffer_load_format_x = 0, buffer_load_format_xy = 1, buffer_load_format_xyz = 2,
        buffer_load_format_xyzw = 3 }
    Mubuf [] BUFFER_LOADS { buffer_load_ubyte = 16, buffer_load_ushort = 18, buffer_load_dword = 20, buffer_load_dwordx2 = 21,
        buffer_load_dwordx3 = 22, buffer_load_dwordx4 = 23 }
    Mubuf [EFFECT] FORMAT_STORES { buffer_store_format_x = 4, buffer_store_format_xy = 5, buffer_store_format_xyz = 6,
        buffer_store_format_xyzw = 7 }
    Mubuf [EFFECT] BUFFER_STORES { buffer_store_byte = 24, buffer_store_short = 26, buffer_store_dword = 28,
        buffer_store_dwordx2 = 29, buffer_store_dwordx3 = 30, buffer_store_dwordx4 = 31 }
    Mubuf [EFFECT] BUFFER_ATOMICS { buffer_atomic_swap = 64, buffer_atomic_cmpswap = 65, buffer_atomic_add = 66,
        buffer_atomic_sub = 67, buffer_atomic_smin = 68, buffer_atomic_umin = 69, buffer_atomic_smax = 70,
        buffer_atomic_umax = 71, buffer_atomic_and = 72, buffer_atomic_or = 73, buffer_atomic_xor = 74 }
    Mubuf [EFFECT] WIDE_BUFFER_ATOMICS { buffer_atomic_swap_x2 = 96, buffer_atomic_cmpswap_x2 = 97,
        buffer_atomic_add_x2 = 98, buffer_atomic_sub_x2 = 99, buffer_atomic_smin_x2 = 100, buffer_atomic_umin_x2 = 101,
        buffer_atomic_smax_x2 = 102, buffer_atomic_umax_x2 = 103, buffer_atomic_and_x2 = 104, buffer_atomic_or_x2 = 105,
        buffer_atomic_xor_x2 = 106 }
    Mubuf [EFFECT] { buffer_wbinvl1_vol = 63 }
    Mtbuf [] TYPED_LOADS { tbuffer_load_format_x = 0, tbuffer_load_format_xy = 1, tbuffer_load_format_xyz = 2,
        tbuffer_load_format_xyzw = 3 }
    Mimg [] { image_load = 0, image_load_mip = 1, image_get_resinfo = 14, image_get_lod = 96 }
    Mimg [EFFECT] { image_store = 8, image_store_mip = 9 }
    Mimg [EFFECT] IMAGE_ATOMICS { image_atomic_swap = 16, image_atomic_cmpswap = 17, image_atomic_add = 18,
        image_atomic_sub = 19, image_atomic_smin = 20, image_atomic_umin = 21, image_atomic_smax = 22, image_atomic_umax = 23,
        image_atomic_and = 24, image_atomic_or = 25, image_atomic_xor = 26 }
    Mimg [] SAMPLES { image_sample = 32, image_sample_o = 48, image_sample_c = 40, image_sample_c_o = 56 }
    Mimg [] CLAMPED_SAMPLES { image_sample_cl = 33, image_sample_cl_o = 49, image_sample_c_cl = 41, image_sample_c_cl_o = 57 }
    Mimg [] GRADIENT_SAMPLES { image_sample_d = 34, image_sample_d_o = 50, image_sample_c_d = 42, image_sample_c_d_o = 58 }
    Mimg [] CLAMPED_GRADIENT_SAMPLES { image_sample_d_cl = 35, image_sample_d_cl_o = 51, image_sample_c_d_cl = 43,
        image_sample_c_d_cl_o = 59 }
    Mimg [] LEVEL_SAMPLES { image_sample_l = 36, image_sample_l_o = 52, image_sample_c_l = 44, image_sample_c_l_o = 60 }
    Mimg [] BIAS_SAMPLES { image_sample_b = 37, image_sample_b_o = 53, image_sample_c_b = 45, image_sample_c_b_o = 61 }
    Mimg [] CLAMPED_BIAS_SAMPLES { image_sample_b_cl = 38, image_sample_b_cl_o = 54, image_sample_c_b_cl = 46,
        image_sample_c_b_cl_o = 62 }
    Mimg [] BASE_SAMPLES { image_sample_lz = 39, image_sample_lz_o = 55, image_sample_c_lz = 47, image_sample_c_lz_o = 63 }
    Mimg [] LEVEL_GATHERS { image_gather4_l = 68, image_gather4_l_o = 84, image_gather4_c_l = 76, image_gather4_c_l_o = 92 }
    Mimg [] BIAS_GATHERS { image_gather4_b = 69, image_gather4_b_o = 85, image_gather4_c_b = 77, image_gather4_c_b_o = 93 }
    Mimg [] CLAMPED_BIAS_GATHERS { image_gather4_b_cl = 70, image_gather4_b_cl_o = 86, image_gather4_c_b_cl = 78,
        image_gather4_c_b_cl_o = 94 }
    Mimg [] BASE_GATHERS { image_gather4_lz = 71, image_gather4_lz_o = 87, image_gather4_c_lz = 79, image_gather4_c_lz_o = 95
        }
    Global [] GLOBAL_LOADS { global_load_ubyte = 16, global_load_ushort = 18, global_load_dword = 20,
        global_load_dwordx2 = 21, global_load_dwordx3 = 22, global_load_dwordx4 = 23 }
    Global [EFFECT] GLOBAL_STORES { global_store_byte = 24, global_store_short = 26, global_store_dword = 28,
        global_store_dwordx2 = 29, global_store_dwordx3 = 30, global_store_dwordx4 = 31 }
    Global [EFFECT] GLOBAL_ATOMICS { global_atomic_swap = 64, global_atomic_cmpswap = 65, global_atomic_add = 66,
        global_atomic_sub = 67, global_atomic_smin = 68, global_atomic_umin = 69, global_atomic_smax = 70,
        global_atomic_umax = 71, global_atomic_and = 72, global_atomic_or = 73, global_atomic_xor = 74 }
    Global [EFFECT] WIDE_GLOBAL_ATOMICS { global_atomic_swap_x2 = 96, global_atomic_cmpswap_x2 = 97,
        global_atomic_add_x2 = 98, global_atomic_sub_x2 = 99, global_atomic_smin_x2 = 100, global_atomic_umin_x2 = 101,
        global_atomic_smax_x2 = 102, global_atomic_umax_x2 = 103, global_atomic_and_x2 = 104, global_atomic_or_x2 = 105,
        global_atomic_xor_x2 = 106 }
    Export [EFFECT] { exp = 0 }

    Pseudo [] {
        /// Destination and the two barycentrics, with the immediate of `Vintrp`.
        interpolate,
    }
    Pseudo [WRITES_SCC] {
        /// The scalar offset of the scratch arrays, which lie behind the spill area.
        scratch_array_base,
    }
    Pseudo [WRITES_SCC WIDE] {
        /// The address of the constant data that follows the code.
        constant_data_address,
    }
    Pseudo [EFFECT] {
        /// The start of a loop within one block.
        loop_start,
        /// Goes back while a lane is active. Its operands are what the loop needs on every turn.
        loop_end,
        /// No access moves across it. With an immediate of 1, it waits for all earlier ones.
        fence,
    }
}

const COMMON: Row = Row { format: Format::Pseudo, numbers: [0], facts: Facts::empty() };

#[inline]
pub fn row(op: Op) -> &'static Row {
    ROWS.get(op.0.wrapping_sub(Op::FIRST_TARGET) as usize).unwrap_or(&COMMON)
}
