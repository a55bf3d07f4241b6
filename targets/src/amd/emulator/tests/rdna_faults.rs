//! The strictness rules that RDNA adds, but for its hazards and exports.

use super::FaultKind::{
    BadAddress, BadDescriptor, ConstantBus, IllegalInstruction, MissingWait, RegisterOutOfRange,
    UndefinedAddress, UndefinedData,
};
use super::{
    Chip, Error, Launch, RDNA, RDNA2_32, RDNA2_64, RDNA3_32, RDNA3_64, STORE_V2, Stage, USUAL_FLOAT_MODE,
    UndefinedExports, VEGA, assemble, check_faults, check_flipped, program, run, run_compute,
};

const LOAD: &str = "buffer_load_dword v2, v1, s[12:15], 0 offen";
const STORE: &str = "buffer_store_dword v0, v1, s[12:15], 0 offen";

#[test]
fn loads_and_stores_have_a_counter_each() {
    let shared_loads =
        format!("ds_read_b32 v2, v1; {} ?; v_mov_b32 v4, v2", "ds_read_b32 v3, v1;".repeat(17));
    let returning = "v_mov_b32 v2, 0; buffer_atomic_add v2, v1, s[12:15], 0 offen glc; ?; v_mov_b32 v4, v2";
    for chip in RDNA {
        #[rustfmt::skip]
        check_faults(chip, MissingWait, &[
            (&format!("{LOAD}; {STORE}; ?; v_mov_b32 v4, v2"), "s_waitcnt vmcnt(1)", "s_waitcnt_vmcnt null, 0"),
            (&format!("{STORE}; ?; s_barrier"), "s_waitcnt vmcnt(0)", "s_waitcnt_vscnt null, 0"),
            (returning, "s_waitcnt_vscnt null, 0", "s_waitcnt vmcnt(0)"),
            (&shared_loads, "s_waitcnt lgkmcnt(18)", "s_waitcnt lgkmcnt(17)"),
        ]);
    }
}

#[test]
fn malformed_clauses() {
    let (two, shared) = (format!("{LOAD}; {LOAD}"), "ds_read_b32 v3, v1");
    for chip in [RDNA2_64, RDNA3_32] {
        #[rustfmt::skip]
        check_faults(chip, IllegalInstruction, &[
            (&format!("?; {two}"), "s_clause 0x0", "s_clause 0x1"),
            (&format!("?; {two}"), "s_clause 0x2", "s_clause 0x1"),
            (&format!("s_clause 0x1; {LOAD}; ?"), STORE, LOAD),
            (&format!("s_clause 0x1; {LOAD}; ?"), shared, LOAD),
            (&format!("s_clause 0x2; {LOAD}; ?; {LOAD}"), "s_waitcnt vmcnt(0)", "s_nop 0"),
            (&format!("s_clause 0x2; ?; {two}"), "s_nop 0", LOAD),
        ]);
    }
    let long = format!("?; {}", format!("{shared};").repeat(33));
    check_faults(RDNA3_32, IllegalInstruction, &[(&long, "s_clause 0x20", "s_clause 0x1f")]);
}

#[test]
fn forbidden_uses() {
    #[rustfmt::skip]
    check_faults(RDNA2_64, IllegalInstruction, &[
        ("?", &format!("{STORE} dlc"), &format!("{LOAD} glc dlc")),
        ("?", "v_cmp_eq_u32 s[16:17], s16, v0", "v_cmp_eq_u32 s[16:17], s17, v0"),
        ("?", "s_code_end", "buffer_gl0_inv; buffer_gl1_inv"),
    ]);
    let product = "?; v_wmma_i32_16x16x16_iu4 v[4:11], v[2:3], v[2:3], 0";
    #[rustfmt::skip]
    check_faults(RDNA3_32, IllegalInstruction, &[
        (product, "v_and_b32 v2, 31, v0", "v_and_b32 v2, 15, v0"),
        ("?", "v_wmma_i32_16x16x16_iu4 v[4:11], v[2:3], v[4:5], 0", "v_wmma_i32_16x16x16_iu4 v[4:11], v[2:3], v[2:3], 0"),
    ]);
}

#[test]
fn operands_that_break_the_rules() {
    for chip in [RDNA2_64, RDNA3_64] {
        #[rustfmt::skip]
        check_flipped(chip, &[
            ("v_fma_f32 v2, s4, s5, s4", &[0, 2 << 18], ConstantBus),
            ("v_fma_f32 v2, s4, 0x12345, s4", &[0, 1 << 18], ConstantBus),
            ("v_lshlrev_b64 v[2:3], v0, s[4:5]", &[0, 0x100], ConstantBus),
            ("v_add3_u32 v2, v0, v0, v0", &[1 << 11], IllegalInstruction),
            ("v_add3_u32 v2, v0, v0, v0", &[1 << 15], IllegalInstruction),
            ("v_readfirstlane_b32 s0, v0", &[126 << 17], IllegalInstruction),
            ("v_mov_b32_dpp v2, v0 row_mirror", &[0, 2 << 8], IllegalInstruction),
        ]);
    }
    check_flipped(RDNA3_32, &[("s_delay_alu instid0(SALU_CYCLE_1)", &[4], IllegalInstruction)]);
}

#[test]
fn dual_instructions_keep_their_rules() {
    let sum = "v_dual_add_f32 v2, v0, v4 :: v_dual_add_f32 v3, v1, v5";
    #[rustfmt::skip]
    check_flipped(RDNA3_32, &[
        (sum, &[0, 5], IllegalInstruction),
        (sum, &[0, 1 << 9], IllegalInstruction),
        ("v_dual_fmamk_f32 v2, v0, 0x12345, v4 :: v_dual_fmac_f32 v3, v1, v5", &[1 << 9], IllegalInstruction),
        ("v_dual_fmaak_f32 v2, s4, v4, 0x12345 :: v_dual_mov_b32 v3, s4", &[0, 1], ConstantBus),
        ("v_dual_cndmask_b32 v2, v0, v4 :: v_dual_mov_b32 v3, 0", &[0x100], ConstantBus),
    ]);
    let outcome = run_compute(RDNA3_64, sum, USUAL_FLOAT_MODE, &[]);
    assert_eq!(outcome.unwrap_err().fault_kind(), Some(IllegalInstruction));
}

#[test]
fn addresses_and_descriptors() {
    let typed = |offset: u32| {
        format!("tbuffer_load_format_x v2, off, s[12:15], 0 format:[BUF_FMT_8_8_8_8_UINT] offset:{offset}")
    };
    for chip in [RDNA2_32, RDNA3_64] {
        check_faults(chip, BadAddress, &[("?", &typed(2), &typed(4))]);
        check_faults(
            chip,
            RegisterOutOfRange,
            &[("?; v_movreld_b32 v3, v0", "s_mov_b32 m0, 13", "s_mov_b32 m0, 12")],
        );
    }
    let both = "s_mov_b32 s16, 1; ?; scratch_store_b8 v2, v0, s16";
    #[rustfmt::skip]
    check_faults(RDNA3_32, BadAddress, &[
        ("?", "scratch_store_b32 off, v2, off offset:16", "scratch_store_b32 off, v2, off offset:12"),
        (both, "v_mov_b32 v2, 3", "v_mov_b32 v2, 6"),
        (both, "v_mov_b32 v2, -1", "v_mov_b32 v2, 0"),
    ]);
    check_faults(
        RDNA2_32,
        UndefinedAddress,
        &[("?", "scratch_store_dword off, v0, off", "buffer_store_dword v0, off, s[0:3], s10")],
    );
    check_faults(RDNA2_32, BadDescriptor, &[(&format!("?; {LOAD}"), "s_bitset0_b32 s15, 24", "")]);
}

#[test]
fn a_16_bit_result_leaves_the_high_half_as_it_was() {
    for chip in RDNA {
        check_faults(
            chip,
            UndefinedData,
            &[(&format!("?; v_add_f16 v3, v0, v0; v_mov_b32 v2, v3 {STORE_V2}"), "", "v_mov_b32 v3, 0")],
        );
    }
}

#[test]
fn a_wave_size_that_the_chip_lacks_is_refused() {
    let program = program(Chip { lanes: 32, ..VEGA }, Stage::Compute, &[], assemble(VEGA, "s_endpgm"));
    let error = run(&program, &Launch::default(), UndefinedExports::Fault).unwrap_err();
    assert_eq!(error, Error::Launch("Vega has no waves of 32 lanes".into()));
}
