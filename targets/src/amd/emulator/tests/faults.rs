//! Each strictness rule: code that breaks it faults, and the same code with its remedy runs.

use super::super::FaultKind::{self, *};
use super::*;

#[test]
fn a_missing_wait() {
    let two_loads =
        "buffer_load_dword v2, v1, s[12:15], 0 offen; buffer_load_dword v3, v1, s[12:15], 0 offen";
    #[rustfmt::skip]
    check_faults(VEGA, MissingWait, &[
        (&format!("{two_loads}; ?; v_mov_b32 v4, v2"), "s_waitcnt vmcnt(2)", "s_waitcnt vmcnt(1)"),
        (&format!("{two_loads}; ?; v_mov_b32 v3, 0"), "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)"),
        (&format!("{two_loads}; ?"), "ds_read_b32 v2, v1", two_loads),
        ("s_load_dword s16, s[4:5], 0x0; s_load_dword s17, s[4:5], 0x0; ?; s_mov_b32 s18, s16", "s_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(0)"),
        ("s_load_dword s16, s[4:5], 0x0; ?; s_mov_b32 s16, 0", "", "s_waitcnt lgkmcnt(0)"),
        ("ds_read_b32 v2, v1; ?; s_waitcnt lgkmcnt(1); v_mov_b32 v4, v2", "s_load_dword s16, s[4:5], 0x0", "ds_read_b32 v3, v1"),
        ("ds_write_b32 v1, v0; ?; s_barrier", "", "s_waitcnt lgkmcnt(0)"),
        ("buffer_store_dword v0, v1, s[12:15], 0 offen; ?; s_barrier", "s_waitcnt lgkmcnt(0)", "s_waitcnt vmcnt(0)"),
    ]);
}

#[test]
fn a_missing_wait_state() {
    let wide_store = "buffer_load_dwordx4 v[4:7], off, s[12:15], 0; s_waitcnt vmcnt(0); buffer_store_dwordx4 v[4:7], off, s[12:15], 0";
    #[rustfmt::skip]
    check_faults(VEGA, MissingWaitState, &[
        ("v_readfirstlane_b32 s16, v0; ?; buffer_load_dword v2, off, s[12:15], s16", "s_nop 3", "s_nop 4"),
        ("v_readfirstlane_b32 s16, v0; ?; v_readlane_b32 s17, v0, s16", "s_nop 2", "s_nop 2; v_nop"),
        ("v_readfirstlane_b32 s16, v0; ?; v_writelane_b32 v2, 1, s16", "s_nop 2", "s_nop 3"),
        ("v_cmp_eq_u32 vcc, 0, v0; ?; v_div_fmas_f32 v2, v0, v0, v0", "s_nop 2", "s_nop 3"),
        ("v_cmpx_eq_u32 vcc, 0, v0; ?; v_mov_b32_dpp v2, v0 row_shr:1", "s_nop 3", "s_nop 4"),
        ("v_mov_b32 v3, 0; ?; v_mov_b32_dpp v2, v3 row_shr:1", "s_nop 0", "s_nop 1"),
        ("v_cmp_eq_u32 vcc, 0, v0; ?; v_mov_b32 v2, vccz", "s_nop 3", "s_nop 4"),
        (&format!("{wide_store}; ?; v_mov_b32 v5, 0"), "", "s_nop 0"),
        ("s_mov_b32 m0, 0; ?; s_movrels_b32 s16, s12", "", "s_nop 0"),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3; ?; s_getreg_b32 s16, hwreg(HW_REG_MODE)", "s_nop 0", "s_nop 1"),
    ]);
}

#[test]
fn a_register_past_the_declared_count() {
    let indexed = "?; v_mov_b32 v3, 0; s_set_gpr_idx_off";
    #[rustfmt::skip]
    check_faults(VEGA, RegisterOutOfRange, &[
        ("?", "v_mov_b32 v16, 0", "v_mov_b32 v15, 0"),
        ("?", "s_mov_b32 s40, 0", "s_mov_b32 s39, 0"),
        ("?", "ds_read_b64 v[15:16], v1", "ds_read_b64 v[14:15], v1"),
        (indexed, "s_set_gpr_idx_on 13, gpr_idx(DST)", "s_set_gpr_idx_on 12, gpr_idx(DST)"),
    ]);
}

#[test]
fn an_address_outside_every_region() {
    let scratch = "buffer_store_dword v0, off, s[0:3], s10 offset:12";
    #[rustfmt::skip]
    check_faults(VEGA, BadAddress, &[
        ("?", "ds_write_b32 v1, v0 offset:772", "ds_write_b32 v1, v0 offset:768"),
        ("?", "buffer_store_dword v0, off, s[0:3], s10 offset:16", scratch),
        ("?", "buffer_store_dword v0, off, s[0:3], 0", scratch),
        ("?", "global_load_dword v2, v1, s[12:13] offset:-4", "global_load_dword v2, v1, s[12:13]"),
        ("?", "global_store_dword v1, v0, s[4:5]", "global_store_dword v1, v0, s[12:13]"),
        ("?; s_nop 0", "s_branch 9", "s_branch 1"),
    ]);
}

#[test]
fn stored_data_that_was_never_written() {
    let stored = |listing: &str| format!("{listing} {STORE_V2}");
    let merge = "v_cmp_gt_u32 vcc, 9, v0; s_and_saveexec_b64 s[20:21], vcc; s_andn2_b64 s[16:17], s[16:17], exec;
        s_and_b64 s[18:19], vcc, exec; s_or_b64 s[16:17], s[16:17], s[18:19]; ?; v_cndmask_b32 v2, 0, 1, s[16:17]";
    let spill = "?; buffer_load_dword v2, off, s[0:3], s10 offset:12; s_waitcnt vmcnt(0)";
    #[rustfmt::skip]
    check_faults(VEGA, UndefinedData, &[
        (&stored("?; v_add_f32 v2, v3, v0"), "", "v_mov_b32 v3, 0"),
        (&stored("?; v_cndmask_b32 v2, v3, v0, vcc"), "s_mov_b64 vcc, -2", "s_mov_b64 vcc, -1"),
        (&stored("?; v_mov_b32 v3, 0; s_mov_b64 exec, -1; v_mov_b32 v2, v3"), "s_mov_b64 exec, -2", ""),
        (&stored(merge), "s_mov_b64 exec, -1", ""),
        (&stored("v_fma_f16 v3, v0, v0, v0; ?"), "v_mov_b32 v2, v3", "v_and_b32 v2, 0xffff, v3"),
        (&stored(spill), "buffer_store_dword v9, off, s[0:3], s10 offset:12", "buffer_store_dword v0, off, s[0:3], s10 offset:12"),
        (&stored("?; ds_read_b32 v2, v1; s_waitcnt lgkmcnt(0)"), "ds_write_b16 v1, v0", "ds_write_b32 v1, v0"),
        (&stored("?; buffer_load_dword v2, v3, s[12:15], 0 offen; s_waitcnt vmcnt(0)"), "", "v_mov_b32 v3, 0"),
        (&stored("v_writelane_b32 v3, s12, 5; ?; v_mov_b32 v2, s16"), "v_readlane_b32 s16, v3, 4", "v_readlane_b32 s16, v3, 5"),
    ]);
}

#[test]
fn an_address_or_a_condition_that_was_never_written() {
    check_faults(
        VEGA,
        UndefinedAddress,
        &[
            ("?; ds_read_b32 v2, v3", "", "v_mov_b32 v3, 0"),
            ("?; buffer_load_dword v2, off, s[12:15], s16", "", "s_mov_b32 s16, 0"),
        ],
    );
    #[rustfmt::skip]
    check_faults(VEGA, UndefinedControl, &[
        ("?; s_cmp_eq_u32 s16, 0; s_cbranch_scc1 0", "", "s_mov_b32 s16, 0"),
        ("?; v_cmpx_eq_u32 vcc, 0, v3; ds_write_b32 v1, v0", "", "v_mov_b32 v3, 0"),
        ("?; s_cbranch_vccz 0", "s_mov_b32 vcc_lo, 0", "s_mov_b32 vcc_lo, 1"),
    ]);
}

#[test]
fn a_descriptor_of_another_kind() {
    check_faults(
        VEGA,
        BadDescriptor,
        &[("?; buffer_load_dword v2, off, s[12:15], 0", "s_mov_b32 s15, -1", "")],
    );
}

#[test]
fn the_step_limit() {
    check_faults(VEGA, StepLimit, &[("?", "s_branch -1", "s_branch 0")]);
}

#[test]
fn encodings_that_break_the_rules() {
    let cases: [(&str, &[u32], FaultKind); 7] = [
        ("s_mov_b64 s[16:17], 0", &[1 << 16], MisalignedRegister),
        ("s_load_dwordx4 s[16:19], s[4:5], 0x0", &[2 << 6], MisalignedRegister),
        ("v_add_f32_e64 v2, s4, s4", &[0, 1], ConstantBus),
        ("v_cndmask_b32 v2, v3, v0, vcc", &[0x100], ConstantBus),
        ("v_add_f32_e64 v2, s4, s4", &[0, 0xfb], IllegalInstruction),
        ("v_add_u32_e64 v2, v0, v0", &[0, 1 << 29], IllegalInstruction),
        ("s_mov_b64 s[16:17], 0", &[0x80 << 8], IllegalInstruction),
    ];
    check_flipped(VEGA, &cases);
}

#[test]
fn a_fault_names_its_place_instruction_and_cause() {
    let error = run_compute(VEGA, "ds_read_b32 v2, v1; v_mov_b32 v4, v2", USUAL_FLOAT_MODE, &[]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "at 0x24, v_mov_b32 [7e080302]: v2 is still in use: s_waitcnt lgkmcnt is missing"
    );
}
