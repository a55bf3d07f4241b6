//! RDNA3's hazards: each sequence faults by name, and runs with each of its remedies.

use super::graphics::{IMAGE, fragment_program, quads};
use super::{
    Chip, FaultKind, RDNA2_64, RDNA3_32, RDNA3_64, USUAL_FLOAT_MODE, UndefinedExports, assemble,
    check_faults, check_remedies, run, run_compute,
};

const VALU_WAIT: &str = "s_waitcnt_depctr 0xfff";

/// Runs each case in a fragment shader, which alone has `lds_param_load`.
fn check(chip: Chip, name: &str, cases: &[(&str, &str, &str)]) {
    check_remedies(FaultKind::MissingWaitState, name, cases, |listing| {
        let code = format!("s_mov_b32 m0, s14; {listing}; exp mrt0 off, off, off, off done; s_endpgm");
        run(&fragment_program(chip, assemble(chip, &code)), &quads(IMAGE), UndefinedExports::Fault).err()
    });
}

fn nops(count: usize) -> String {
    "v_nop;".repeat(count)
}

fn assert_harmless(chip: Chip, listing: &str) {
    assert_eq!(run_compute(chip, listing, USUAL_FLOAT_MODE, &[]).err(), None, "{listing}");
}

#[test]
fn valu_trans_use() {
    let (listing, other) = ("v_rcp_f32 v2, v0; ?; v_add_f32 v3, v2, v2", "v_sqrt_f32 v4, v0;");
    for chip in [RDNA3_32, RDNA3_64] {
        #[rustfmt::skip]
        check(chip, "VALUTransUseHazard", &[
            (listing, &nops(5), &nops(6)),
            (listing, other, &other.repeat(2)),
            (listing, "s_waitcnt_depctr 0x1fff", VALU_WAIT),
            (listing, "s_delay_alu instid0(TRANS32_DEP_1)", "ds_swizzle_b32 v4, v0"),
        ]);
    }
    assert_harmless(RDNA2_64, &listing.replace('?', ""));
}

const FORWARDING: &str =
    "v_mov_b32 v2, 0; FIRST; s_mov_b64 exec, exec; v_mov_b32 v3, 0; SECOND; v_add_f32 v4, v2, v3";

#[test]
fn valu_partial_forwarding() {
    let between_writes = FORWARDING.replace("FIRST", "?").replace("SECOND", "");
    let before_read = FORWARDING.replace("FIRST", "").replace("SECOND", "?");
    #[rustfmt::skip]
    check(RDNA3_64, "VALUPartialForwardingHazard", &[
        (&between_writes, &nops(2), &nops(3)),
        (&before_read, &nops(4), &nops(5)),
        (&before_read, "", VALU_WAIT),
    ]);
    [RDNA3_32, RDNA2_64].into_iter().for_each(|chip| assert_harmless(chip, &before_read.replace('?', "")));
}

#[test]
fn valu_mask_write() {
    let (select, overwrite) = ("v_cndmask_b32 v2, v0, v1, s[16:17]", "s_mov_b64 s[16:17], 0");
    let by_salu = |reader: &str| format!("{select}; {overwrite}; ?; {reader}");
    let (by_valu, salu_wait) =
        (format!("{select}; v_cmp_eq_u32 s[16:17], 0, v0; ?; {select}"), "s_waitcnt_depctr 0xfffe");
    let of_vcc = "v_cndmask_b32 v2, v0, v1, vcc; v_cmp_eq_u32 vcc, 0, v0; ?; v_cndmask_b32 v2, v0, v1, vcc";
    #[rustfmt::skip]
    check(RDNA3_64, "VALUMaskWriteHazard", &[
        (&by_salu("s_mov_b32 s18, s17"), VALU_WAIT, salu_wait),
        (&by_salu("v_mov_b32 v3, s16"), "", salu_wait),
        (&format!("{select}; ?; {overwrite}; s_mov_b32 s18, s17"), "v_mov_b32 v3, 0", "v_mov_b32 v3, s14"),
        (&by_valu, "s_waitcnt_depctr 0xfffd", "s_waitcnt_depctr 0xf1ff"),
        (of_vcc, "s_waitcnt_depctr 0xf1ff", "s_waitcnt_depctr 0xfffd"),
        (of_vcc, salu_wait, VALU_WAIT),
    ]);
    assert_harmless(RDNA3_32, &format!("v_cndmask_b32 v2, v0, v1, s16; {overwrite}; v_mov_b32 v3, s16"));
}

#[test]
fn lds_direct_valu() {
    let load = |allowed: u32| format!("lds_param_load v2, attr0.x wait_vdst:{allowed}");
    #[rustfmt::skip]
    check(RDNA3_32, "LdsDirectVALUHazard", &[
        ("v_mov_b32 v3, v2; v_nop; ?", &load(2), &load(1)),
        ("v_mov_b32 v2, 0; v_sqrt_f32 v4, v0; ?", &load(1), &load(0)),
        (&format!("v_mov_b32 v2, 0; ?; {}", load(15)), &nops(14), &nops(15)),
        (&format!("v_mov_b32 v2, 0; ?; {}", load(15)), "", VALU_WAIT),
    ]);
}

#[test]
fn lds_direct_vmem() {
    let listing = "ds_swizzle_b32 v4, v2; ?; lds_param_load v2, attr0.x wait_vdst:0";
    let store = "scratch_store_b32 off, v2, off; ?; lds_param_load v2, attr0.x wait_vdst:0";
    #[rustfmt::skip]
    check(RDNA3_64, "LdsDirectVMEMHazard", &[
        (listing, "s_nop 0", "v_nop"),
        (listing, VALU_WAIT, "s_waitcnt_depctr 0xffe3"),
        (listing, "s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)"),
        (store, "s_waitcnt vmcnt(0)", "s_waitcnt_vscnt null, 0"),
    ]);
}

#[test]
fn vcmpx_permlane() {
    let before = |permlane: &str| format!("v_cmpx_eq_u32 v0, v0; ?; {permlane}");
    #[rustfmt::skip]
    check(RDNA3_64, "VcmpxPermlaneHazard", &[
        (&before("v_permlanex16_b32 v2, v0, 0, 0"), "s_nop 0", "v_nop"),
        (&before("v_permlane64_b32 v2, v0"), "", "v_mov_b32 v3, 0"),
    ]);
}

#[test]
fn dependent_matrix_products() {
    let first = "v_wmma_i32_16x16x16_iu8 v[4:7], v[8:11], v[8:11], v[4:7]";
    let second = "v_wmma_i32_16x16x16_iu8 v[12:15], v[8:11], v[4:7], 0";
    #[rustfmt::skip]
    check(RDNA3_64, "WMMAHazard", &[
        (&format!("{first}; ?; {second}"), "s_nop 0", "v_nop"),
        (&format!("{first}; ?"), second, first),
    ]);
}

#[test]
fn the_release_of_vector_registers() {
    let release = "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)";
    check_faults(RDNA3_32, FaultKind::MissingWaitState, &[(&format!("?; {release}"), "", "s_nop 0")]);
    check_faults(
        RDNA3_32,
        FaultKind::IllegalInstruction,
        &[(&format!("s_nop 0; {release}; ?"), "v_nop", "")],
    );
    let after_spill = format!("scratch_store_b32 off, v2, off; ?; s_nop 0; {release}");
    check_faults(RDNA3_32, FaultKind::MissingWait, &[(&after_spill, "", "s_waitcnt_vscnt null, 0")]);
}
