//! Compute shaders with known results.

use super::{LANES, TABLE, compute};

/// The code starts at address 0 with the lane in `$r0`, and leaves its result in `$r1`.
#[track_caller]
fn gives(text: &str, expected: impl Fn(u32) -> u32) {
    let stored = compute(&[text, "shl b32 $r7 $r0 0x2; exit st b32 g0[$r7] $r1"].join(";"));
    assert_eq!(stored, Ok((0..LANES).map(expected).collect()));
}

#[test]
fn a_product_of_32_bits_comes_from_halves() {
    gives(
        "add b32 $r2 $r0 0x89abcdef; mov b32 $r3 0xfedcba98; mul $r1 u16 $r2l u16 $r3h; add $r1 (mul u16 $r2h $r3l) $r1;
         shl b32 $r1 $r1 0x10; short add $r1 (mul u16 $r2l $r3l) $r1; short mov b32 $r2 $r1",
        |lane| (lane + 0x89ab_cdef).wrapping_mul(0xfedc_ba98),
    );
}

#[test]
fn a_product_of_24_bits_ignores_the_rest() {
    gives("mov b32 $r2 0x12fffffe; mul $r1 s24 $r2 $r0", |lane| (2 * lane).wrapping_neg());
    gives("mov b32 $r2 0x12fffffe; mul $r1 high u24 $r2 $r0", |lane| (0xff_fffe * lane) >> 16);
}

#[test]
fn integers_carry_saturate_and_shift_out() {
    gives("mov b32 $r2 0xffffffe0; add b32 $c1 $r2 $r2 $r0; addc b32 $r1 $r0 $r0 $c1", |lane| {
        2 * lane + lane / 32
    });
    gives("add sat b32 $r1 $r0 0x7ffffff0", |lane| (0x7fff_fff0 + lane).min(0x7fff_ffff));
    gives("subr b32 $r1 $r0 0x5; cvt abs s32 $r1 s32 $r1", |lane| lane.abs_diff(5));
    gives("mov b32 $r2 0xffffffe0; shl b32 $r1 $r2 $r0", |lane| 0xffff_ffe0u32.unbounded_shl(lane));
    gives("mov b32 $r2 0xffffffe0; shr s32 $r1 $r2 $r0", |lane| (-32i32).unbounded_shr(lane) as u32);
    gives("sad $r1 u32 $r0 c0[0x4] $r0", |lane| lane.abs_diff(20) + lane);
    gives("min s32 $r1 $r0 c0[0xc]; and b32 $r1 $r1 not $r0", |lane| TABLE[3] & !lane);
}

#[test]
fn a_multiply_add_cuts_its_product() {
    // The product is 1.5 + 2.5 ulps and a little, which a multiplication rounds to 3 ulps.
    let factors = "mov b32 $r2 0x3f800001; mov b32 $r3 0x3fc00001; mov b32 $r1 0xbfc00000;";
    gives(&[factors, "add f32 $r1 (mul $r2 $r3) $r1"].concat(), |_| (2.0 * f32::EPSILON).to_bits());
    gives(&[factors, "short mul f32 $r2 $r2 $r3; short add f32 $r1 $r2 $r1"].concat(), |_| {
        (3.0 * f32::EPSILON).to_bits()
    });
}

#[test]
fn floats_flush_denormals_and_reduce_ranges() {
    gives("mul f32 $r1 neg $r0 0x7f000000", |_| 1 << 31);
    gives("cvt rn f32 $r1 u32 $r0; preex2 f32 $r1 neg $r1; ex2 f32 $r1 $r1", |lane| (127 - lane) << 23);
    gives("mov b32 $r1 0x3fc90fdb; presin f32 $r1 $r1; sin f32 $r1 $r1", |_| 1f32.to_bits());
}

#[test]
fn address_registers_reach_constants_and_local_memory() {
    gives("shl $a1 $r0 0x2; ld $r1 b32 c0[$a1]", |lane| TABLE.get(lane as usize).map_or(0, |&word| word));
    gives("ld $r1 s16 c0[0xc]; add b32 $r1 $r1 c1[0x0]", |_| 4 * LANES - 2);
    gives(
        "add b32 $r1 $r0 0x5; add $a4 0x0 0x8; st b64 l[$a4+0x8] $r0d; mov b32 $r1 0x0; ld b32 $r1 l[0x14]",
        |lane| lane + 5,
    );
}

#[test]
fn both_sides_of_a_branch_meet_before_a_barrier() {
    gives(
        "set $c0 # l u32 $r0 c0[0x4]; joinat 0x30; (lg $c0) bra 0x28; mov b32 $r1 0x0; bra 0x30; add b32 $r1 $r0 0x5;
         join shl $a1 $r0 0x2; st b32 s[$a1+0x14] $r1; bar inc wait 0x0 all;
         xor b32 $r2 $r0 0x21; shl $a2 $r2 0x2; mov b32 $r1 b32 s[$a2+0x14]",
        |lane| if lane ^ 33 < 20 { (lane ^ 33) + 5 } else { 0 },
    );
}

#[test]
fn lanes_break_out_of_a_loop_past_a_join() {
    gives(
        "mov b32 $r1 0x0; mov b32 $r2 $r0; breakaddr 0x48; joinat 0x30; sub b32 $c0 $r2 $r2 c0[0x0]; (l $c0) break;
         join nop; add b32 $r1 $r1 0x1; bra 0x18; bar inc wait 0x0 all",
        |lane| lane / 10,
    );
}

#[test]
fn one_lane_at_a_time_holds_a_lock() {
    gives(
        "mov b32 $r1 0x0; st b32 s[0x14] $r1; bar inc wait 0x0 all; joinat 0x40; ld lock $c0 $r1 b32 s[0x14]; add b32 $r2 $r1 0x1;
         (l $c0) st unlock b32 s[0x14] $r2; (geu $c0) bra 0x20; join nop",
        |lane| lane,
    );
}

#[test]
fn atomics_give_the_old_value() {
    let cas = "shl b32 $r7 $r0 0x2; mov b32 $r1 0x0; cas b32 $r2 g0[$r7] $r1 $r0; red add u32 g0[$r7] $r0;";
    gives(&[cas, "ld max s32 $r1 g0[$r7] $r2"].concat(), |lane| 2 * lane);
}

#[test]
fn undefined_bits_do_no_harm_until_they_are_used() {
    gives("mov b16 $r2l $r0l; and b32 $r1 $r2 0xffff; rcp f32 $r3 $r4; st b32 l[0x0] $r3", |lane| lane);
}
