//! What RDNA's manuals say of instructions and launches that LLVM's kernels do not reach.

use super::{
    RDNA, RDNA2_32, RDNA2_64, RDNA3_32, RDNA3_64, USUAL_FLOAT_MODE, bits, check_lanes, check_results,
};

#[test]
fn arithmetic_and_modes() {
    let (one, tiny) = (bits(1.0), bits(f32::MIN_POSITIVE));
    for chip in [RDNA2_32, RDNA3_64] {
        #[rustfmt::skip]
        check_results(chip, USUAL_FLOAT_MODE, &[
            ("s_mov_b32 s16, 3; v_mad_u32_u24 v2, s16, 0x12345, v4", &[1], 3 * 0x12345 + 1),
            ("s_mov_b32 null, 1; v_add_co_u32 v2, null, null, v4", &[7], 7),
            ("s_denorm_mode 15; v_mul_f32 v2, 0.5, v4", &[tiny], tiny / 2),
            ("s_round_mode 0x1; v_add_f32 v2, v4, v5", &[one, tiny], one + 1),
            ("v_mov_b32 v2, v6; v_fmac_legacy_f32 v2, v4, v5", &[0, bits(f32::INFINITY), one], one),
            ("v_mov_b32 v2, v6; v_add_nc_u16 v2, v4, v5 op_sel:[1,0,1]", &[5 << 16, 3, 7], 0x8_0007),
            ("v_mov_b32 v2, v6; v_pk_fmac_f16 v2, v4, v5", &[0x4000_3c00, 0x4200_4000, 0x3c00_3c00], 0x4700_4200),
            ("v_pk_add_u16 v2, v4, 0x10002", &[0x0005_ffff], 0x0006_0001),
            ("v_fma_mix_f32 v2, v4, v4, -1.0", &[one + 0x800], bits(1.0 / 2048.0 + 1.0 / 16_777_216.0)),
            ("v_mov_b32 v2, v6; v_fma_mixhi_f16 v2, v4, v5, 1.0 op_sel:[1,0,0] op_sel_hi:[1,0,1]", &[0x4000_0000, one, 9], 0x4200_0009),
            ("v_dot2_f32_f16 v2, v4, v5, v6 neg_hi:[1,0,0]", &[0x4000_3c00, 0x4200_4000, bits(0.5)], bits(-3.5)),
            ("v_dot8_u32_u4 v2, v4, v5, 1", &[0xf000_0002, 0x2000_0003], 37),
            ("v_msad_u8 v2, v4, v5, 1", &[0x0a0a, 0x0300], 8),
        ]);
    }
    #[rustfmt::skip]
    check_results(RDNA2_64, USUAL_FLOAT_MODE, &[
        ("s_mov_b32 s16, 0x300; s_mov_b32 s17, 0x50000; v_add_nc_u32_sdwa v2, s16, s17 src0_sel:BYTE_1 src1_sel:WORD_1", &[0], 8),
        ("v_dot2_i32_i16 v2, v4, v5, 1", &[0xffff_0002, 0x0005_0003], 2),
        ("v_mov_b32 v2, v6; v_dot4c_i32_i8 v2, v4, v5", &[0xff02, 0x0503, 10], 11),
    ]);
    #[rustfmt::skip]
    check_results(RDNA3_32, USUAL_FLOAT_MODE, &[
        ("v_mov_b32 v2, v6; v_add_f16 v2.h, v4.h, v5.l", &[0x4000_0000, 0x3c00, 9], 0x4200_0009),
        ("v_mov_b32 v2, v6; v_fmac_f16_e64 v2.h, -v4.l, v5.h", &[0x4000, 0x3c00_0000, 0x4200_0009], 0x3c00_0009),
        ("v_mov_b32 v2, v6; v_swap_b16 v2.l, v2.h", &[0, 0, 0x1111_2222], 0x2222_1111),
        ("v_mov_b32 v2, v6; v_dot2acc_f32_f16 v2, 2.0, v4", &[0x4000_3c00, 0, one], bits(7.0)),
        ("v_dot4_i32_iu8 v2, v4, v5, 0 neg_lo:[0,1,0]", &[0xff, 0xff], -255i32 as u32),
        ("v_cvt_pk_i16_f32 v2, v4, v5", &[bits(-2.7), bits(1e9)], 0x7fff_fffe),
        ("v_minmax_f32 v2, v4, v5, v6", &[bits(5.0), bits(3.0), bits(4.0)], bits(4.0)),
        ("s_pack_hl_b32_b16 s16, 0x12345, 7; v_mov_b32 v2, s16", &[0], 0x7_0001),
        ("v_mov_b32 v2, v4; v_dual_mov_b32 v2, v5 :: v_dual_add_nc_u32 v5, v2, v6; v_lshl_or_b32 v2, v2, 8, v5", &[1, 2, 4], 0x205),
    ]);
}

#[test]
fn lanes_exchange_values() {
    for chip in RDNA {
        check_lanes(
            chip,
            "v_xor_b32 v3, 0xfc, v1; ds_bpermute_b32 v2, v3, v0; s_waitcnt lgkmcnt(0)",
            |lane| lane ^ 31,
        );
        check_lanes(chip, "ds_swizzle_b32 v2, v0 offset:swizzle(SWAP,16); s_waitcnt lgkmcnt(0)", |lane| {
            lane ^ 16
        });
        check_lanes(chip, "s_mov_b32 m0, 1; v_movrels_b32 v2, v0", |lane| 4 * lane);
        check_lanes(chip, "v_readlane_b32 s16, v0, 33; v_mov_b32 v2, s16", |lane| {
            if chip.lanes == 64 { 33 } else { lane & 32 | 1 }
        });
        let from_inactive = |listing: &str, unfetched: u32| {
            let listing = format!("v_mov_b32 v2, 64; s_mov_b64 exec, -3; {listing}; s_mov_b64 exec, -1");
            check_lanes(chip, &listing, |lane| match lane % chip.lanes {
                0 if unfetched != 1 => unfetched,
                1 => 64,
                _ => lane ^ 1,
            });
        };
        from_inactive("v_mov_b32_dpp v2, v0 row_xmask:1", 64);
        from_inactive("v_mov_b32_dpp v2, v0 row_xmask:1 fi:1", 1);
        from_inactive("v_mov_b32_dpp v2, v0 dpp8:[1,0,3,2,5,4,7,6]", 0);
        from_inactive("s_mov_b32 s16, 0x67452301; v_permlane16_b32 v2, v0, s16, 0xefcdab89 op_sel:[0,1]", 0);
    }
    check_lanes(RDNA3_64, "v_permlane64_b32 v2, v0", |lane| lane ^ 32);
    check_lanes(RDNA3_32, "v_mov_b32 v2, v0; v_permlane64_b32 v2, v1", |lane| lane);
    check_lanes(RDNA3_32, "v_add3_u32_e64_dpp v2, v0, v1, 1 row_share:2", |lane| (lane & !15) + 4 * lane + 3);
}

#[test]
fn buffers_check_their_range_and_convert_formats() {
    let typed = |format: &str| {
        format!(
            "tbuffer_load_format_xyz v[8:10], off, s[12:15], 0 format:[BUF_FMT_{format}]; s_waitcnt vmcnt(0); s_barrier; v_mov_b32 v2, v10"
        )
    };
    let load = "buffer_load_dword v2, off, s[12:15], 2; s_waitcnt vmcnt(0)";
    for chip in [RDNA2_64, RDNA3_32] {
        #[rustfmt::skip]
        check_results(chip, USUAL_FLOAT_MODE, &[
            (load, &[0x1111_2222], 0),
            (&format!("s_mov_b32 s14, 1; s_bitset0_b32 s15, 28; {load}; s_mov_b32 s14, 4; s_bitset1_b32 s15, 28"), &[0x1111_2222, 3], 0x3_1111),
            (&typed("8_8_8_8_SNORM"), &[0x80 << 16], bits(-1.0)),
            (&typed("2_10_10_10_USCALED"), &[700 << 20], bits(700.0)),
            (&typed("10_11_11_FLOAT"), &[14 << 27], bits(0.5)),
            (&typed("32_32_32_SINT"), &[1, 2, 3], 3),
        ]);
    }
}

#[test]
fn shared_compare_and_swap_changed_its_operands_on_rdna3() {
    let listing =
        |swap: &str| format!("ds_write_b32 v1, v4; {swap}; ds_read_b32 v2, v1; s_waitcnt lgkmcnt(0)");
    check_results(RDNA2_64, USUAL_FLOAT_MODE, &[(&listing("ds_cmpst_b32 v1, v4, v5"), &[1, 2], 2)]);
    check_results(RDNA3_64, USUAL_FLOAT_MODE, &[(&listing("ds_cmpstore_b32 v1, v5, v4"), &[1, 2], 2)]);
}

#[test]
fn compute_waves_know_their_place_and_have_scratch() {
    let spill =
        "buffer_store_dword v0, off, s[0:3], s10 offset:12; buffer_load_dword v2, off, s[0:3], s10 offset:12";
    for chip in [RDNA2_32, RDNA2_64] {
        let info = |lane: u32| (64 / chip.lanes) | (lane / chip.lanes) << 20;
        check_lanes(chip, "v_and_b32_e64 v2, s9, 0x7fffffff", info);
        check_lanes(chip, &format!("{spill}; s_waitcnt vmcnt(0)"), |lane| lane);
    }
}
