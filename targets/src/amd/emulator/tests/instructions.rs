//! What the manual says of instructions and modes that LLVM's kernels do not reach.

use super::*;

const KEEP_DENORMALS: u8 = 0xf0;
const FLUSH_DENORMALS: u8 = 0;

#[test]
fn modifiers_and_denormals_follow_the_mode() {
    let (doubled, tiny) = ("v_add_f32_e64 v2, -|v4|, v5 mul:2", bits(f32::MIN_POSITIVE));
    #[rustfmt::skip]
    check_results(VEGA, USUAL_FLOAT_MODE, &[
        (doubled, &[bits(-3.0), bits(1.0)], bits(-4.0)),
        (doubled, &[bits(0.0), bits(-0.0)], bits(0.0)),
        ("v_mul_f32 v2, 0.5, v4", &[tiny], 0),
        ("v_mul_f32 v2, 4.0, v4", &[tiny / 2], 0),
        ("v_mul_f32_e64 v2, v4, 1.0 clamp", &[bits(f32::NAN)], 0),
        ("v_mul_f32_e64 v2, v4, 1.0 clamp", &[bits(1.5)], bits(1.0)),
        ("v_mul_f16_e64 v2, v4, 0.5 mul:4", &[0x400], 0x200),
        ("v_fract_f32 v2, v4", &[bits(-1e-20)], bits(1.0) - 1),
        ("v_mad_f32 v2, v4, v4, -1.0", &[bits(1.0) + 1], bits(2.0 * f32::EPSILON)),
        ("v_sin_f32 v2, v4", &[bits(1000.75)], bits(-1.0)),
        ("v_cos_f32 v2, v4", &[bits(0.5)], bits(-1.0)),
        ("v_cubeid_f32 v2, v4, v5, v6", &[bits(1.0), bits(-2.0), bits(1.5)], bits(3.0)),
        ("v_cubetc_f32 v2, v4, v5, v6", &[bits(1.0), bits(-2.0), bits(1.5)], bits(-1.5)),
    ]);
    #[rustfmt::skip]
    check_results(VEGA, KEEP_DENORMALS, &[
        (doubled, &[bits(-3.0), bits(1.0)], bits(-2.0)),
        ("v_mul_f32 v2, 0.5, v4", &[tiny], tiny / 2),
        ("v_mad_f32 v2, v4, 0.5, 0", &[tiny], 0),
    ]);
    check_results(
        VEGA,
        FLUSH_DENORMALS,
        &[("v_mul_f16_e64 v2, v4, 0.5 mul:4", &[0x800], 0xc00), ("v_cvt_f32_f16 v2, v4", &[0x200], 0)],
    );
}

#[test]
fn results_round_once_in_the_mode() {
    let (add, narrow, one) = ("v_add_f32 v2, v4, v5", "v_cvt_f16_f32 v2, v4", bits(1.0));
    let wide_add = "v_add_f64 v[2:3], v[4:5], v[6:7]";
    let [up, down, toward_zero] = [0x5, 0xa, 0xf].map(|rounding| KEEP_DENORMALS | rounding);
    check_results(
        VEGA,
        up,
        &[(add, &[one, 1], one + 1), (narrow, &[1], 1), (wide_add, &[0, 0x3ff0_0000, 1], 1)],
    );
    check_results(VEGA, down, &[(add, &[one, 1], one), (add, &[bits(-1.0), 1 << 31 | 1], bits(-1.0) + 1)]);
    #[rustfmt::skip]
    check_results(VEGA, toward_zero, &[
        (add, &[one, 1 << 31 | 1], one - 1),
        (add, &[bits(f32::MAX); 2], bits(f32::MAX)),
        (narrow, &[bits(-1e9)], 0xfbff),
        (wide_add, &[0, 0x3ff0_0000, 1, 1 << 31], u32::MAX),
    ]);
    // The product is a tie, which only the tiny addend breaks.
    let tie = bits(1.0 + 1.0 / 4096.0);
    check_results(
        VEGA,
        KEEP_DENORMALS,
        &[("v_fma_f32 v2, v4, v4, v5", &[tie, 1], bits(1.0 + 1.0 / 2048.0) + 1)],
    );
}

#[test]
fn parts_of_registers() {
    let preserving = "v_mov_b32 v2, v6; v_add_u32_sdwa v2, sext(v4), v5 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1 src1_sel:WORD_1";
    #[rustfmt::skip]
    check_results(VEGA, USUAL_FLOAT_MODE, &[
        ("v_mov_b32 v2, v6; v_add_u16 v2, v4, v5", &[0xffff, 3, u32::MAX], 2),
        ("v_mov_b32 v2, v6; v_mad_u16 v2, v4, v5, 1", &[5, 3, u32::MAX], 0xffff_0010),
        ("v_mov_b32 v2, v6; v_mad_legacy_u16 v2, v4, v5, 1", &[5, 3, u32::MAX], 0x10),
        ("v_mov_b32 v2, v6; v_mad_u16 v2, v4, v5, 1 op_sel:[1,0,0,1]", &[5 << 16, 3, 7], 0x10_0007),
        (preserving, &[0xfe00, 5 << 16, 0x1111_1111], 0x1103_1111),
        ("v_mov_b32_sdwa v2, v4 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", &[0x81], 0xffff_8100),
        ("v_pk_add_f16 v2, v4, 1.0 op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[1,0]", &[0x4000_4400], 0xc400_4200),
        ("v_mad_mix_f32 v2, v4, |v4|, v5 op_sel:[1,0,0] op_sel_hi:[1,1,0]", &[0x4000_c400, bits(0.5)], bits(8.5)),
        ("v_mov_b32 v2, v6; v_mad_mixhi_f16 v2, v4, v4, v5", &[bits(2.0), bits(-1.0), 9], 0x4200_0009),
        ("v_cvt_pkrtz_f16_f32 v2, v4, v5", &[bits(1.0009), bits(1e9)], 0x7bff_3c00),
        ("v_cvt_pknorm_i16_f32 v2, v4, v5", &[bits(-2.0), bits(0.25)], 0x2000_8001),
        ("v_perm_b32 v2, v4, v5, v6", &[0x8000_0011, 0x2200, 0x0b0c_0104], 0xff00_2211),
    ]);
}

#[test]
fn lanes_exchange_values() {
    let shifted = "v_mov_b32 v2, 64; v_mov_b32_dpp v2, v0 row_shr:1";
    check_lanes(VEGA, shifted, |lane| if lane % 16 == 0 { 64 } else { lane - 1 });
    check_lanes(VEGA, "v_sub_u32_dpp v2, v0, v0 quad_perm:[3,3,3,3]", |lane| 3 - lane % 4);
    let broadcast = "v_mov_b32 v2, 64; v_mov_b32_dpp v2, v0 row_bcast:15 row_mask:0xa";
    check_lanes(VEGA, broadcast, |lane| if lane & 16 == 0 { 64 } else { (lane & 48) - 1 });
    let from_inactive = "v_mov_b32 v2, 64; s_mov_b64 exec, -3; v_mov_b32_dpp v2, v0 wave_shr:1 bound_ctrl:1; s_mov_b64 exec, -1";
    check_lanes(VEGA, from_inactive, |lane| {
        [0, 64, 0].get(lane as usize).copied().unwrap_or_else(|| lane - 1)
    });
    check_lanes(VEGA, "ds_swizzle_b32 v2, v0 offset:swizzle(SWAP,16); s_waitcnt lgkmcnt(0)", |lane| {
        lane ^ 16
    });
    check_lanes(VEGA, "ds_permute_b32 v2, v1, v0 offset:4; s_waitcnt lgkmcnt(0)", |lane| (lane + 63) % 64);
    check_lanes(VEGA, "v_mov_b32 v2, 64; v_swap_b32 v2, v0", |lane| lane);
    check_lanes(VEGA, "s_set_gpr_idx_on 1, gpr_idx(SRC0); v_mov_b32 v2, v0; s_set_gpr_idx_off", |lane| {
        4 * lane
    });
}

#[test]
fn buffers_check_their_range_and_convert_formats() {
    let typed = |format: &str| {
        format!(
            "tbuffer_load_format_xyz v[8:10], off, s[12:15], 0 format:[{format}]; s_waitcnt vmcnt(0); v_mov_b32 v2, v10"
        )
    };
    #[rustfmt::skip]
    check_results(VEGA, USUAL_FLOAT_MODE, &[
        ("v_or3_b32 v2, v5, v6, v7", &[1, 2], 2),
        ("s_buffer_load_dwordx2 s[16:17], s[12:15], 0x4; s_waitcnt lgkmcnt(0); s_sub_u32 s16, s16, s17; v_mov_b32 v2, s16", &[1, 2], 2),
        ("buffer_load_sbyte v2, off, s[12:15], 1; s_waitcnt vmcnt(0)", &[0x8000], 0xffff_ff80),
        ("buffer_load_dword v2, off, s[12:15], 0 offset:1; s_waitcnt vmcnt(0)", &[0x0302_0100, 4], 0x0403_0201),
        (&typed("BUF_DATA_FORMAT_8_8_8_8,BUF_NUM_FORMAT_SNORM"), &[0x80 << 16], bits(-1.0)),
        (&typed("BUF_DATA_FORMAT_2_10_10_10,BUF_NUM_FORMAT_USCALED"), &[700 << 20], bits(700.0)),
        (&typed("BUF_DATA_FORMAT_10_11_11,BUF_NUM_FORMAT_FLOAT"), &[14 << 27], bits(0.5)),
        (&typed("BUF_DATA_FORMAT_32_32_32,BUF_NUM_FORMAT_UINT"), &[1, 2], 0),
    ]);
    let exchange = "v_mov_b32 v2, 64; v_mov_b32 v3, 0; buffer_atomic_cmpswap v[2:3], v1, s[12:15], 0 offen";
    assert_eq!(run_compute(VEGA, exchange, USUAL_FLOAT_MODE, &[0, 5, 0]), Ok(vec![64, 5, 64]));
}
