//! Each kind of fault is caught.

use shoal_systems::reference::environment::{Fragments, Launch, Quad, Work};

use super::super::decode::decode;
use super::{assemble, compute, run};
use crate::emulation::fault::{Error, FaultKind};
use crate::tesla::abi::{Compute, Fragment, Interface, Program, ProgramType};

#[track_caller]
fn faults(kind: FaultKind, cases: &[(&str, &str)]) {
    for (text, words) in cases {
        let outcome = compute(&[text, "exit nop"].join(";"));
        let is_caught =
            matches!(&outcome, Err(Error::Fault(fault)) if fault.kind == kind && fault.cause.contains(words));
        assert!(is_caught, "{text}: {outcome:?}");
    }
}

#[test]
fn what_an_encoding_or_a_program_type_lacks() {
    faults(
        FaultKind::IllegalInstruction,
        &[
            ("short mov b32 $r2 $r1", "aligned pair"),
            ("bra 0x4", "multiple of 8"),
            ("discard", "has no discard"),
            ("interp $r0 flat v[0x3fc]", "has no v[]"),
            ("mov b32 o[0x0] $r0", "o[]"),
        ],
    );
}

#[test]
fn unknown_bits_and_misaligned_long_instructions() {
    let refusal = |code, at| {
        let interface = Interface { registers: 8, ..Interface::default() };
        decode(&Program { interface, code }, at).unwrap_err().detail
    };
    let sine = assemble("sin f32 $r1 $r1");
    assert!(refusal(vec![sine[0], sine[1] | 1 << 26], 0).contains("0x0400000000000000"));
    assert!(refusal(vec![0, sine[0], sine[1], 0], 1).contains("aligned pair"));
    assert!(refusal(vec![sine[0]], 0).contains("aligned pair"));
}

#[test]
fn registers() {
    faults(FaultKind::RegisterOutOfRange, &[("mov b32 $r8 $r0", "$r8"), ("shl $a5 $r0 0x2", "$a5")]);
    faults(FaultKind::MisalignedRegister, &[("ld b128 $r2q l[0x0]", "$r2")]);
}

#[test]
fn addresses() {
    faults(
        FaultKind::BadAddress,
        &[
            ("st b32 g0[$r0] $r0", "misaligned"),
            ("shl b32 $r1 $r0 0x10; ld b32 $r1 g0[$r1]", "out of range"),
            ("ld b32 $r1 l[0x20]", "out of range"),
            ("st b32 s[0x114] $r0", "out of range"),
            ("st b32 s[0x10] $r0", "read-only"),
        ],
    );
    faults(FaultKind::BadDescriptor, &[("st b32 g1[$r0] $r0", "g1[]"), ("ld $r1 b32 c2[0x0]", "c2[]")]);
}

#[test]
fn undefined_values() {
    faults(
        FaultKind::UndefinedData,
        &[
            ("shl b32 $r7 $r0 0x2; mov b32 $r1 b32 s[0x14]; st b32 g0[$r7] $r1", "stored"),
            ("shl b32 $r7 $r0 0x2; (lg $c0) mov b32 $r0 $r7; st b32 g0[$r7] $r0", "stored"),
        ],
    );
    faults(FaultKind::UndefinedAddress, &[("ld b32 $r1 g0[$r1]", "address")]);
    faults(
        FaultKind::UndefinedControl,
        &[("(lg $c0) bra 0x28", "predicate"), ("(lg $c0) st b32 s[0x14] $r0", "store")],
    );
}

#[test]
fn control_flow() {
    faults(
        FaultKind::BadControlFlow,
        &[
            ("join nop", "no joinat"),
            ("joinat 0x30; join nop", "Join at 0x30"),
            ("joinat 0x10; breakaddr 0x48; join nop", "Break at 0x48"),
            ("break", "no breakaddr"),
            ("quadon", "quadpop is missing"),
            ("quadpop", "no quadon"),
            ("joinat 0x30; bra 0x0", "grows past"),
            ("bra 0x30", "no instruction ended"),
            ("set $c0 # l u32 $r0 c0[0x4]; (lg $c0) bra 0x10; bar inc wait 0x0 all", "miss the barrier"),
            ("ld lock $c0 $r1 b32 s[0x14]", "still locked"),
            ("st unlock b32 s[0x14] $r0", "does not hold"),
        ],
    );
    faults(FaultKind::StepLimit, &[("bra 0x0", "limit")]);
}

#[test]
fn an_interface_that_does_not_suit_the_code_or_the_chip() {
    let refusal = |program_type, registers, work| {
        let interface = Interface { program_type, registers, ..Interface::default() };
        run(&Program { interface, code: assemble("discard") }, &Launch { work, ..Launch::default() })
            .unwrap_err()
    };
    let draw = || Work::Fragment(Fragments { quads: vec![Quad::default()], ..Fragments::default() });
    let colored = || ProgramType::Fragment(Fragment { colors: 1, ..Fragment::default() });
    let large = || ProgramType::Compute(Compute { workgroup_size: [512, 1, 1], ..Compute::default() });
    assert_eq!(refusal(colored(), 4, draw()).fault_kind(), Some(FaultKind::BadExport));
    assert_eq!(refusal(colored(), 3, draw()).to_string(), "4 output registers are more than 3");
    assert!(refusal(large(), 33, Work::default()).to_string().ends_with("more than 32"));
    assert!(refusal(large(), 32, draw()).to_string().contains("another stage"));
}
