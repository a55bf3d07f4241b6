//! The instructions that Shoal emits, one row each, with their numbers on Vega, RDNA2 and RDNA3. A row has its
//! oldest name. Written operands come first.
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
    (@numbers) => { [None; 3] };
    (@numbers $($number:tt)+) => { [$(instructions!(@number $number)),+] };
    (@number _) => { None };
    (@number $number:literal) => { Some($number) };
    (@list [] $($name:ident)*) => {};
    (@list [$list:ident] $($name:ident)*) => { pub const $list: [Op; [$($name),*].len()] = [$($name),*]; };
    (@flat $($format:ident $facts:tt $list:tt { $($(#[$doc:meta])* $name:ident $(= $vega:tt $rdna2:tt $rdna3:tt)?),* $(,)? })*) => {
        enum Numbering { $($($name,)*)* }
        $($($(#[$doc])* pub const $name: Op = Op(Op::FIRST_TARGET + Numbering::$name as u16);)*)*
        $(instructions!(@list $list $($name)*);)*
        const ROWS: &[Row] = &[$($(
            Row { format: Format::$format, numbers: instructions!(@numbers $($vega $rdna2 $rdna3)?), facts: Facts::from_bits_retain($facts) },
        )*)*];
        pub const OPCODES: &[OpInfo] = &[$($(OpInfo {
            name: stringify!($name),
            spelling: Spelling::Own,
            least_operands: 0,
            variadic: true,
            traits: if Format::$format.is_memory() { Traits::READS } else { Traits::empty() },
        },)*)*];
    };
}

instructions! {
    Sop1 [] { s_mov_b32 = 0 3 0, s_brev_b32 = 8 11 4, s_ff1_i32_b32 = 16 19 8, s_ff1_i32_b64 = 17 20 9,
        s_flbit_i32_b32 = 18 21 10, s_flbit_i32 = 20 23 12, s_sext_i32_i8 = 22 25 14, s_sext_i32_i16 = 23 26 15 }
    Sop1 [WIDE] { s_mov_b64 = 1 4 1, s_getpc_b64 = 28 31 71 }
    Sop1 [WRITES_SCC] { s_not_b32 = 4 7 30, s_wqm_b32 = 6 9 28, s_bcnt1_i32_b32 = 12 15 24, s_abs_i32 = 48 52 21 }
    Sop1 [WRITES_SCC WIDE] { s_not_b64 = 5 8 31, s_wqm_b64 = 7 10 29 }
    Sop1 [WRITES_SCC WIDE WRITES_EXEC EFFECT] { s_and_saveexec_b64 = 32 36 33, s_andn1_saveexec_b64 = 51 55 45 }
    Sop1 [WRITES_SCC WRITES_EXEC EFFECT] { s_and_saveexec_b32 = _ 60 32, s_andn1_saveexec_b32 = _ 68 44 }
    Sop2 [WRITES_SCC] { s_add_u32 = 0 0 0, s_sub_u32 = 1 1 1, s_min_i32 = 6 6 18, s_min_u32 = 7 7 19,
        s_max_i32 = 8 8 20, s_max_u32 = 9 9 21, s_and_b32 = 12 14 22, s_or_b32 = 14 16 24, s_xor_b32 = 16 18 26,
        s_andn2_b32 = 18 20 34, s_orn2_b32 = 20 22 36, s_xnor_b32 = 26 28 32, s_lshl_b32 = 28 30 8,
        s_lshr_b32 = 30 32 10, s_ashr_i32 = 32 34 12, s_bfe_u32 = 37 39 38, s_bfe_i32 = 38 40 39 }
    Sop2 [WRITES_SCC] SCALAR_SHIFT_ADDS { s_lshl1_add_u32 = 46 46 14, s_lshl2_add_u32 = 47 47 15,
        s_lshl3_add_u32 = 48 48 16, s_lshl4_add_u32 = 49 49 17 }
    Sop2 [WRITES_SCC READS_SCC] { s_addc_u32 = 4 4 4, s_subb_u32 = 5 5 5 }
    Sop2 [WRITES_SCC WIDE] { s_and_b64 = 13 15 23, s_or_b64 = 15 17 25, s_xor_b64 = 17 19 27, s_andn2_b64 = 19 21 35,
        s_orn2_b64 = 21 23 37, s_xnor_b64 = 27 29 33, s_lshl_b64 = 29 31 9, s_lshr_b64 = 31 33 11,
        s_ashr_i64 = 33 35 13, s_bfe_u64 = 39 41 40 }
    Sop2 [READS_SCC] { s_cselect_b32 = 10 10 48 }
    Sop2 [READS_SCC WIDE] { s_cselect_b64 = 11 11 49 }
    Sop2 [] { s_mul_i32 = 36 38 44, s_mul_hi_u32 = 44 53 45, s_mul_hi_i32 = 45 54 46, s_pack_ll_b32_b16 = 50 50 50 }
    Sopk [] { s_movk_i32 = 0 0 0 }
    Sopk [EFFECT] { s_waitcnt_vscnt = _ 23 24 }
    Sopc [WRITES_SCC] { s_cmp_gt_i32 = 2 2 2, s_cmp_ge_i32 = 3 3 3, s_cmp_lt_i32 = 4 4 4, s_cmp_le_i32 = 5 5 5,
        s_cmp_eq_u32 = 6 6 6, s_cmp_lg_u32 = 7 7 7, s_cmp_gt_u32 = 8 8 8, s_cmp_ge_u32 = 9 9 9,
        s_cmp_lt_u32 = 10 10 10, s_cmp_le_u32 = 11 11 11, s_cmp_eq_u64 = 18 18 16, s_cmp_lg_u64 = 19 19 17 }
    Sopc [EFFECT] {
        /// The immediate is the mask of indexed operands. Operands past the first are what the bracket touches.
        s_set_gpr_idx_on = 17 _ _,
    }
    Sopp [EFFECT] { s_nop = 0 0 0, s_endpgm = 1 1 48, s_barrier = 10 10 61, s_waitcnt = 12 12 9, s_sendmsg = 16 16 54,
        s_waitcnt_depctr = _ 35 8, s_clause = _ 33 5, s_delay_alu = _ _ 7, s_set_gpr_idx_off = 28 _ _ }
    Sopp [EFFECT BRANCH] { s_branch = 2 2 32, s_cbranch_execz = 8 8 37, s_cbranch_execnz = 9 9 38 }
    Sopp [EFFECT BRANCH READS_SCC] { s_cbranch_scc0 = 4 4 33, s_cbranch_scc1 = 5 5 34 }
    Smem [] SCALAR_LOADS { s_load_dword = 0 0 0, s_load_dwordx2 = 1 1 1, s_load_dwordx4 = 2 2 2,
        s_load_dwordx8 = 3 3 3, s_load_dwordx16 = 4 4 4 }
    Smem [] SCALAR_BUFFER_LOADS { s_buffer_load_dword = 8 8 8, s_buffer_load_dwordx2 = 9 9 9,
        s_buffer_load_dwordx4 = 10 10 10, s_buffer_load_dwordx8 = 11 11 11, s_buffer_load_dwordx16 = 12 12 12 }

    Vop1 [] { v_mov_b32 = 1 1 1, v_cvt_i32_f64 = 3 3 3, v_cvt_f32_i32 = 5 5 5, v_cvt_f32_u32 = 6 6 6,
        v_cvt_u32_f32 = 7 7 7, v_cvt_i32_f32 = 8 8 8, v_cvt_f32_f64 = 15 15 15, v_cvt_u32_f64 = 21 21 21,
        v_fract_f32 = 27 32 32, v_trunc_f32 = 28 33 33, v_ceil_f32 = 29 34 34, v_rndne_f32 = 30 35 35,
        v_floor_f32 = 31 36 36, v_not_b32 = 43 55 55, v_bfrev_b32 = 44 56 56, v_ffbh_u32 = 45 57 57,
        v_ffbl_b32 = 46 58 58, v_ffbh_i32 = 47 59 59, v_frexp_exp_i32_f64 = 48 60 60, v_frexp_exp_i32_f32 = 51 63 63,
        v_frexp_mant_f32 = 52 64 64, v_movreld_b32 = _ 66 66, v_movrels_b32 = _ 67 67, v_permlane64_b32 = _ _ 103 }
    Vop1 [] BYTE_CONVERSIONS { v_cvt_f32_ubyte0 = 17 17 17, v_cvt_f32_ubyte1 = 18 18 18, v_cvt_f32_ubyte2 = 19 19 19,
        v_cvt_f32_ubyte3 = 20 20 20 }
    Vop1 [ONE_LANE] { v_readfirstlane_b32 = 2 2 2 }
    Vop1 [WIDE] { v_cvt_f64_i32 = 4 4 4, v_cvt_f64_f32 = 16 16 16, v_cvt_f64_u32 = 22 22 22, v_trunc_f64 = 23 23 23,
        v_ceil_f64 = 24 24 24, v_rndne_f64 = 25 25 25, v_floor_f64 = 26 26 26, v_frexp_mant_f64 = 49 61 61,
        v_fract_f64 = 50 62 62 }
    Vop1 [HALF HALF_RESULT] { v_frexp_mant_f16 = 66 89 89, v_frexp_exp_i16_f16 = 67 90 90, v_floor_f16 = 68 91 91,
        v_ceil_f16 = 69 92 92, v_trunc_f16 = 70 93 93, v_rndne_f16 = 71 94 94, v_fract_f16 = 72 95 95 }
    Vop1 [TRANSCENDENTAL] { v_exp_f32 = 32 37 37, v_log_f32 = 33 39 39, v_rcp_f32 = 34 42 42, v_rsq_f32 = 36 46 46,
        v_sqrt_f32 = 39 51 51, v_sin_f32 = 41 53 53, v_cos_f32 = 42 54 54 }
    Vop1 [WIDE TRANSCENDENTAL] { v_rcp_f64 = 37 47 47, v_rsq_f64 = 38 49 49 }
    Vop1 [HALF HALF_RESULT TRANSCENDENTAL] { v_rcp_f16 = 61 84 84, v_sqrt_f16 = 62 85 85, v_rsq_f16 = 63 86 86,
        v_log_f16 = 64 87 87, v_exp_f16 = 65 88 88, v_sin_f16 = 73 96 96, v_cos_f16 = 74 97 97 }
    Vop1 [HALF_RESULT] { v_cvt_f16_f32 = 10 10 10 }
    Vop1 [HALF] { v_cvt_f32_f16 = 11 11 11 }
    Vop2 [TAKES_MASK] { v_cndmask_b32 = 0 1 1 }
    Vop2 [] { v_sub_f32 = 2 4 4, v_subrev_f32 = 3 5 5, v_lshrrev_b32 = 16 22 25, v_ashrrev_i32 = 17 24 26,
        v_lshlrev_b32 = 18 26 24, v_mac_f32 = 22 _ _, v_fmac_f32 = _ 43 43, v_sub_u32 = 53 38 38,
        v_subrev_u32 = 54 39 39 }
    Vop2 [COMMUTES] { v_add_f32 = 1 3 3, v_mul_f32 = 5 8 8, v_mul_u32_u24 = 8 11 11, v_min_f32 = 10 15 15,
        v_max_f32 = 11 16 16, v_min_i32 = 12 17 17, v_max_i32 = 13 18 18, v_min_u32 = 14 19 19, v_max_u32 = 15 20 20,
        v_and_b32 = 19 27 27, v_or_b32 = 20 28 28, v_xor_b32 = 21 29 29, v_add_u32 = 52 37 37 }
    Vop2 [CARRIES] { v_add_co_u32 = 25 783 768, v_sub_co_u32 = 26 784 769 }
    Vop2 [CARRIES TAKES_MASK] { v_addc_co_u32 = 28 40 32, v_subb_co_u32 = 29 41 33 }
    Vop2 [HALF HALF_RESULT] { v_sub_f16 = 32 51 51, v_subrev_f16 = 33 52 52 }
    Vop2 [HALF HALF_RESULT COMMUTES] { v_add_f16 = 31 50 50, v_mul_f16 = 34 53 53, v_max_f16 = 45 57 57,
        v_min_f16 = 46 58 58 }
    Vop2k [] { v_madmk_f32 = 23 _ _, v_madak_f32 = 24 _ _, v_fmamk_f32 = _ 44 44, v_fmaak_f32 = _ 45 45 }
    Vopc [HALF] { v_cmp_lt_f16 = 33 201 1, v_cmp_eq_f16 = 34 202 2, v_cmp_le_f16 = 35 203 3, v_cmp_gt_f16 = 36 204 4,
        v_cmp_lg_f16 = 37 205 5, v_cmp_ge_f16 = 38 206 6, v_cmp_u_f16 = 40 232 8, v_cmp_nge_f16 = 41 233 9,
        v_cmp_nlg_f16 = 42 234 10, v_cmp_ngt_f16 = 43 235 11, v_cmp_nle_f16 = 44 236 12, v_cmp_neq_f16 = 45 237 13,
        v_cmp_nlt_f16 = 46 238 14 }
    Vopc [] { v_cmp_lt_f32 = 65 1 17, v_cmp_eq_f32 = 66 2 18, v_cmp_le_f32 = 67 3 19, v_cmp_gt_f32 = 68 4 20,
        v_cmp_lg_f32 = 69 5 21, v_cmp_ge_f32 = 70 6 22, v_cmp_u_f32 = 72 8 24, v_cmp_nge_f32 = 73 9 25,
        v_cmp_nlg_f32 = 74 10 26, v_cmp_ngt_f32 = 75 11 27, v_cmp_nle_f32 = 76 12 28, v_cmp_neq_f32 = 77 13 29,
        v_cmp_nlt_f32 = 78 14 30 }
    Vopc [] { v_cmp_lt_f64 = 97 33 33, v_cmp_eq_f64 = 98 34 34, v_cmp_le_f64 = 99 35 35, v_cmp_gt_f64 = 100 36 36,
        v_cmp_lg_f64 = 101 37 37, v_cmp_ge_f64 = 102 38 38, v_cmp_u_f64 = 104 40 40, v_cmp_nge_f64 = 105 41 41,
        v_cmp_nlg_f64 = 106 42 42, v_cmp_ngt_f64 = 107 43 43, v_cmp_nle_f64 = 108 44 44, v_cmp_neq_f64 = 109 45 45,
        v_cmp_nlt_f64 = 110 46 46, v_cmp_class_f64 = 18 168 127 }
    Vopc [] { v_cmp_lt_i32 = 193 129 65, v_cmp_le_i32 = 195 131 67, v_cmp_gt_i32 = 196 132 68,
        v_cmp_ge_i32 = 198 134 70, v_cmp_lt_u32 = 201 193 73, v_cmp_eq_u32 = 202 194 74, v_cmp_le_u32 = 203 195 75,
        v_cmp_gt_u32 = 204 196 76, v_cmp_ne_u32 = 205 197 77, v_cmp_ge_u32 = 206 198 78 }
    Vopc [] { v_cmp_lt_i64 = 225 161 81, v_cmp_le_i64 = 227 163 83, v_cmp_gt_i64 = 228 164 84,
        v_cmp_ge_i64 = 230 166 86, v_cmp_lt_u64 = 233 225 89, v_cmp_eq_u64 = 234 226 90, v_cmp_le_u64 = 235 227 91,
        v_cmp_gt_u64 = 236 228 92, v_cmp_ne_u64 = 237 229 93, v_cmp_ge_u64 = 238 230 94 }
    Vop3 [] { v_mad_f32 = 449 _ _, v_mad_u32_u24 = 451 323 523, v_cubeid_f32 = 452 324 524,
        v_cubesc_f32 = 453 325 525, v_cubetc_f32 = 454 326 526, v_cubema_f32 = 455 327 527, v_bfe_u32 = 456 328 528,
        v_bfe_i32 = 457 329 529, v_bfi_b32 = 458 330 530, v_fma_f32 = 459 331 531, v_min3_f32 = 464 337 537,
        v_min3_i32 = 465 338 538, v_min3_u32 = 466 339 539, v_max3_f32 = 467 340 540, v_max3_i32 = 468 341 541,
        v_max3_u32 = 469 342 542, v_med3_f32 = 470 343 543, v_xad_u32 = 499 837 581, v_lshl_add_u32 = 509 838 582,
        v_add_lshl_u32 = 510 839 583, v_add3_u32 = 511 877 597, v_lshl_or_b32 = 512 879 598,
        v_and_or_b32 = 513 881 599, v_or3_b32 = 514 882 600, v_xor3_b32 = _ 376 576, v_permlanex16_b32 = _ 888 604,
        v_mul_lo_u32 = 645 361 812, v_mul_hi_u32 = 646 362 813, v_mul_hi_i32 = 647 364 814, v_ldexp_f32 = 648 866 796,
        v_bcnt_u32_b32 = 651 868 798, v_mbcnt_lo_u32_b32 = 652 869 799, v_mbcnt_hi_u32_b32 = 653 870 800,
        v_bfm_b32 = 659 867 797, v_cvt_pkrtz_f16_f32 = 662 303 303, v_cvt_pknorm_i16_f32 = 660 872 801,
        v_cvt_pknorm_u16_f32 = 661 873 802, v_cvt_pk_u16_u32 = 663 874 803, v_cvt_pk_i16_i32 = 664 875 804,
        v_perm_b32 = 493 836 580 }
    Vop3 [HALF HALF_RESULT] { v_fma_legacy_f16 = 494 843 584 }
    Vop3 [ONE_LANE] { v_readlane_b32 = 649 864 864, v_writelane_b32 = 650 865 865 }
    Vop3 [WIDE] { v_fma_f64 = 460 332 532, v_div_fixup_f64 = 479 352 552, v_add_f64 = 640 356 807,
        v_mul_f64 = 641 357 808, v_min_f64 = 642 358 809, v_max_f64 = 643 359 810, v_ldexp_f64 = 644 360 811,
        v_lshlrev_b64 = 655 767 828, v_lshrrev_b64 = 656 768 829, v_ashrrev_i64 = 657 769 830,
        /// VCC is a fifth operand, which the encoding implies.
        v_div_fmas_f64 = 483 368 568,
    }
    Vop3 [WIDE CARRIES] { v_div_scale_f64 = 481 366 765, v_mad_u64_u32 = 488 374 766 }
    Vop3p [] { v_dot4_i32_i8 = _ 22 _, v_dot4_u32_u8 = _ 23 23, v_dot4_i32_iu8 = _ _ 22,
        v_wmma_f32_16x16x16_f16 = _ _ 64, v_wmma_f16_16x16x16_f16 = _ _ 66, v_wmma_i32_16x16x16_iu8 = _ _ 68 }
    Vop3p [] { v_pk_mul_lo_u16 = 1 1 1, v_pk_lshlrev_b16 = 4 4 4, v_pk_lshrrev_b16 = 5 5 5, v_pk_ashrrev_i16 = 6 6 6,
        v_pk_max_i16 = 7 7 7, v_pk_min_i16 = 8 8 8, v_pk_add_u16 = 10 10 10, v_pk_sub_u16 = 11 11 11,
        v_pk_max_u16 = 12 12 12, v_pk_min_u16 = 13 13 13, v_dot2_f32_f16 = _ 19 19 }
    Vop3p [HALF] { v_pk_fma_f16 = 14 14 14, v_pk_add_f16 = 15 15 15, v_pk_mul_f16 = 16 16 16, v_pk_min_f16 = 17 17 17,
        v_pk_max_f16 = 18 18 18 }
    Vop3p [MIXED] { v_mad_mix_f32 = 32 32 32, v_mad_mixlo_f16 = 33 33 33, v_mad_mixhi_f16 = 34 34 34 }
    Vintrp [] { v_interp_p1_f32 = 0 0 _, v_interp_p2_f32 = 1 1 _, v_interp_mov_f32 = 2 2 _ }
    Vinterp [] { v_interp_p10_f32 = _ _ 0, v_interp_p2_f32_inreg = _ _ 1 }
    Dual [] { v_dual = _ _ 0 }
    Parameter [] { lds_param_load = _ _ 0 }

    Ds [] SHARED_READS { ds_read_u8 = 58 58 58, ds_read_u16 = 60 60 60, ds_read_b32 = 54 54 54,
        ds_read_b64 = 118 118 118, ds_read_b96 = 254 254 254, ds_read_b128 = 255 255 255 }
    Ds [EFFECT] SHARED_WRITES { ds_write_b8 = 30 30 30, ds_write_b16 = 31 31 31, ds_write_b32 = 13 13 13,
        ds_write_b64 = 77 77 77, ds_write_b96 = 222 222 222, ds_write_b128 = 223 223 223 }
    Ds [EFFECT] SHARED_ATOMICS { ds_cmpst_b32 = 16 16 16, ds_add_u32 = 0 0 0, ds_sub_u32 = 1 1 1, ds_min_i32 = 5 5 5,
        ds_min_u32 = 7 7 7, ds_max_i32 = 6 6 6, ds_max_u32 = 8 8 8, ds_and_b32 = 9 9 9, ds_or_b32 = 10 10 10,
        ds_xor_b32 = 11 11 11, ds_min_f32 = 18 18 18, ds_max_f32 = 19 19 19 }
    Ds [EFFECT] WIDE_SHARED_ATOMICS { ds_cmpst_b64 = 80 80 80, ds_add_u64 = 64 64 64, ds_sub_u64 = 65 65 65,
        ds_min_i64 = 69 69 69, ds_min_u64 = 71 71 71, ds_max_i64 = 70 70 70, ds_max_u64 = 72 72 72,
        ds_and_b64 = 73 73 73, ds_or_b64 = 74 74 74, ds_xor_b64 = 75 75 75, ds_min_f64 = 82 82 82,
        ds_max_f64 = 83 83 83 }
    Ds [EFFECT] RETURNING_SHARED_ATOMICS { ds_cmpst_rtn_b32 = 48 48 48, ds_add_rtn_u32 = 32 32 32,
        ds_sub_rtn_u32 = 33 33 33, ds_min_rtn_i32 = 37 37 37, ds_min_rtn_u32 = 39 39 39, ds_max_rtn_i32 = 38 38 38,
        ds_max_rtn_u32 = 40 40 40, ds_and_rtn_b32 = 41 41 41, ds_or_rtn_b32 = 42 42 42, ds_xor_rtn_b32 = 43 43 43,
        ds_min_rtn_f32 = 50 50 50, ds_max_rtn_f32 = 51 51 51, ds_wrxchg_rtn_b32 = 45 45 45 }
    Ds [EFFECT] WIDE_RETURNING_SHARED_ATOMICS { ds_cmpst_rtn_b64 = 112 112 112, ds_add_rtn_u64 = 96 96 96,
        ds_sub_rtn_u64 = 97 97 97, ds_min_rtn_i64 = 101 101 101, ds_min_rtn_u64 = 103 103 103,
        ds_max_rtn_i64 = 102 102 102, ds_max_rtn_u64 = 104 104 104, ds_and_rtn_b64 = 105 105 105,
        ds_or_rtn_b64 = 106 106 106, ds_xor_rtn_b64 = 107 107 107, ds_min_rtn_f64 = 114 114 114,
        ds_max_rtn_f64 = 115 115 115, ds_wrxchg_rtn_b64 = 109 109 109 }
    Ds [] { ds_read2_b32 = 55 55 55, ds_read2st64_b32 = 56 56 56, ds_swizzle_b32 = 61 53 53,
        ds_bpermute_b32 = 63 179 179 }
    Ds [EFFECT] { ds_write2_b32 = 14 14 14, ds_write2st64_b32 = 15 15 15,
        ds_add_f32 = 21 21 21, ds_add_rtn_f32 = 53 85 121 }
    Mubuf [] FORMAT_LOADS { buffer_load_format_x = 0 0 0, buffer_load_format_xy = 1 1 1,
        buffer_load_format_xyz = 2 2 2, buffer_load_format_xyzw = 3 3 3 }
    Mubuf [] BUFFER_LOADS { buffer_load_ubyte = 16 8 16, buffer_load_ushort = 18 10 18, buffer_load_dword = 20 12 20,
        buffer_load_dwordx2 = 21 13 21, buffer_load_dwordx3 = 22 15 22, buffer_load_dwordx4 = 23 14 23 }
    Mubuf [EFFECT] FORMAT_STORES { buffer_store_format_x = 4 4 4, buffer_store_format_xy = 5 5 5,
        buffer_store_format_xyz = 6 6 6, buffer_store_format_xyzw = 7 7 7 }
    Mubuf [EFFECT] BUFFER_STORES { buffer_store_byte = 24 24 24, buffer_store_short = 26 26 25,
        buffer_store_dword = 28 28 26, buffer_store_dwordx2 = 29 29 27, buffer_store_dwordx3 = 30 31 28,
        buffer_store_dwordx4 = 31 30 29 }
    Mubuf [EFFECT] BUFFER_ATOMICS { buffer_atomic_swap = 64 48 51, buffer_atomic_cmpswap = 65 49 52,
        buffer_atomic_add = 66 50 53, buffer_atomic_sub = 67 51 54, buffer_atomic_smin = 68 53 56,
        buffer_atomic_umin = 69 54 57, buffer_atomic_smax = 70 55 58, buffer_atomic_umax = 71 56 59,
        buffer_atomic_and = 72 57 60, buffer_atomic_or = 73 58 61, buffer_atomic_xor = 74 59 62 }
    Mubuf [EFFECT] WIDE_BUFFER_ATOMICS { buffer_atomic_swap_x2 = 96 80 65, buffer_atomic_cmpswap_x2 = 97 81 66,
        buffer_atomic_add_x2 = 98 82 67, buffer_atomic_sub_x2 = 99 83 68, buffer_atomic_smin_x2 = 100 85 69,
        buffer_atomic_umin_x2 = 101 86 70, buffer_atomic_smax_x2 = 102 87 71, buffer_atomic_umax_x2 = 103 88 72,
        buffer_atomic_and_x2 = 104 89 73, buffer_atomic_or_x2 = 105 90 74, buffer_atomic_xor_x2 = 106 91 75 }
    Mubuf [EFFECT] { buffer_wbinvl1_vol = 63 _ _, buffer_gl0_inv = _ 113 43, buffer_gl1_inv = _ 114 44 }
    Mtbuf [] TYPED_LOADS { tbuffer_load_format_x = 0 0 0, tbuffer_load_format_xy = 1 1 1,
        tbuffer_load_format_xyz = 2 2 2, tbuffer_load_format_xyzw = 3 3 3 }
    Mimg [] { image_load = 0 0 0, image_load_mip = 1 1 1, image_get_resinfo = 14 14 23, image_get_lod = 96 96 56,
        image_bvh64_intersect_ray = _ 231 26 }
    Mimg [EFFECT] { image_store = 8 8 6, image_store_mip = 9 9 7 }
    Mimg [EFFECT] IMAGE_ATOMICS { image_atomic_swap = 16 15 10, image_atomic_cmpswap = 17 16 11,
        image_atomic_add = 18 17 12, image_atomic_sub = 19 18 13, image_atomic_smin = 20 20 14,
        image_atomic_umin = 21 21 15, image_atomic_smax = 22 22 16, image_atomic_umax = 23 23 17,
        image_atomic_and = 24 24 18, image_atomic_or = 25 25 19, image_atomic_xor = 26 26 20 }
    Mimg [] SAMPLES { image_sample = 32 32 27, image_sample_o = 48 48 37, image_sample_c = 40 40 32,
        image_sample_c_o = 56 56 42 }
    Mimg [] CLAMPED_SAMPLES { image_sample_cl = 33 33 64, image_sample_cl_o = 49 49 70, image_sample_c_cl = 41 41 67,
        image_sample_c_cl_o = 57 57 73 }
    Mimg [] GRADIENT_SAMPLES { image_sample_d = 34 34 28, image_sample_d_o = 50 50 38, image_sample_c_d = 42 42 33,
        image_sample_c_d_o = 58 58 43 }
    Mimg [] CLAMPED_GRADIENT_SAMPLES { image_sample_d_cl = 35 35 65, image_sample_d_cl_o = 51 51 71,
        image_sample_c_d_cl = 43 43 68, image_sample_c_d_cl_o = 59 59 74 }
    Mimg [] LEVEL_SAMPLES { image_sample_l = 36 36 29, image_sample_l_o = 52 52 39, image_sample_c_l = 44 44 34,
        image_sample_c_l_o = 60 60 44 }
    Mimg [] BIAS_SAMPLES { image_sample_b = 37 37 30, image_sample_b_o = 53 53 40, image_sample_c_b = 45 45 35,
        image_sample_c_b_o = 61 61 45 }
    Mimg [] CLAMPED_BIAS_SAMPLES { image_sample_b_cl = 38 38 66, image_sample_b_cl_o = 54 54 72,
        image_sample_c_b_cl = 46 46 69, image_sample_c_b_cl_o = 62 62 75 }
    Mimg [] BASE_SAMPLES { image_sample_lz = 39 39 31, image_sample_lz_o = 55 55 41, image_sample_c_lz = 47 47 36,
        image_sample_c_lz_o = 63 63 46 }
    Mimg [] LEVEL_GATHERS { image_gather4_l = 68 68 48, image_gather4_l_o = 84 84 _, image_gather4_c_l = 76 76 99,
        image_gather4_c_l_o = 92 92 _ }
    Mimg [] BIAS_GATHERS { image_gather4_b = 69 69 49, image_gather4_b_o = 85 85 _, image_gather4_c_b = 77 77 100,
        image_gather4_c_b_o = 93 93 _ }
    Mimg [] CLAMPED_BIAS_GATHERS { image_gather4_b_cl = 70 70 97, image_gather4_b_cl_o = 86 86 _,
        image_gather4_c_b_cl = 78 78 101, image_gather4_c_b_cl_o = 94 94 _ }
    Mimg [] BASE_GATHERS { image_gather4_lz = 71 71 50, image_gather4_lz_o = 87 87 54, image_gather4_c_lz = 79 79 52,
        image_gather4_c_lz_o = 95 95 55 }
    Global [] GLOBAL_LOADS { global_load_ubyte = 16 8 16, global_load_ushort = 18 10 18, global_load_dword = 20 12 20,
        global_load_dwordx2 = 21 13 21, global_load_dwordx3 = 22 15 22, global_load_dwordx4 = 23 14 23 }
    Global [EFFECT] GLOBAL_STORES { global_store_byte = 24 24 24, global_store_short = 26 26 25,
        global_store_dword = 28 28 26, global_store_dwordx2 = 29 29 27, global_store_dwordx3 = 30 31 28,
        global_store_dwordx4 = 31 30 29 }
    Global [EFFECT] GLOBAL_ATOMICS { global_atomic_swap = 64 48 51, global_atomic_cmpswap = 65 49 52,
        global_atomic_add = 66 50 53, global_atomic_sub = 67 51 54, global_atomic_smin = 68 53 56,
        global_atomic_umin = 69 54 57, global_atomic_smax = 70 55 58, global_atomic_umax = 71 56 59,
        global_atomic_and = 72 57 60, global_atomic_or = 73 58 61, global_atomic_xor = 74 59 62 }
    Global [EFFECT] WIDE_GLOBAL_ATOMICS { global_atomic_swap_x2 = 96 80 65, global_atomic_cmpswap_x2 = 97 81 66,
        global_atomic_add_x2 = 98 82 67, global_atomic_sub_x2 = 99 83 68, global_atomic_smin_x2 = 100 85 69,
        global_atomic_umin_x2 = 101 86 70, global_atomic_smax_x2 = 102 87 71, global_atomic_umax_x2 = 103 88 72,
        global_atomic_and_x2 = 104 89 73, global_atomic_or_x2 = 105 90 74, global_atomic_xor_x2 = 106 91 75 }
    Scratch [] SCRATCH_LOADS { scratch_load_ubyte = _ _ 16, scratch_load_ushort = _ _ 18, scratch_load_dword = _ _ 20
        }
    Scratch [EFFECT] SCRATCH_STORES { scratch_store_byte = _ _ 24, scratch_store_short = _ _ 25,
        scratch_store_dword = _ _ 26 }
    Export [EFFECT] { exp = 0 0 0 }

    Pseudo [] {
        /// Swaps the halves of a whole-wave register of 64 lanes, through the registers that they share.
        swap_halves,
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
        /// Takes the branch that its immediate names to the next `skip_end`. Nothing between them makes a value.
        skip_start,
        skip_end,
        /// No access moves across it. With an immediate of 1, it waits for all earlier ones.
        fence,
    }
}

const COMMON: Row = Row { format: Format::Pseudo, numbers: [None; 3], facts: Facts::empty() };

#[inline]
pub fn row(op: Op) -> &'static Row {
    ROWS.get(op.0.wrapping_sub(Op::FIRST_TARGET) as usize).unwrap_or(&COMMON)
}
