//! Each rule, broken.

use super::super::decode::{AluClause, AluWords, Flow, ScratchRead, TextureFetch, cf};
use super::assembler::*;
use crate::emulation::fault::Error;
use crate::emulation::fault::FaultKind::{self, *};

#[track_caller]
fn expect<T: std::fmt::Debug>(outcome: Result<T, Error>, kind: FaultKind, words: &str) {
    let error = outcome.expect_err(words);
    assert!(
        error.fault_kind() == Some(kind) && error.to_string().contains(words),
        "{error:?} is not of {words:?}"
    );
}

#[track_caller]
fn fails(steps: &[Step], kind: FaultKind, words: &str) {
    expect(compute(steps, &[]), kind, words);
}

#[test]
fn bundles_keep_to_their_slots_and_ports() {
    let (to_x, to_y) = (mov(at(2, X), ZERO), mov(at(2, Y), ZERO));
    let reciprocal = op2(RECIP_IEEE, at(3, X), [HALF, 0]);
    let in_trans = |sources| AluWords { bank_swizzle: 0, ..op3(MULADD_IEEE, at(3, X), sources) };
    let cases: [(&[AluWords], _, _); 16] = [
        (&[to_y, to_x], IllegalInstruction, "no slot"),
        (&[reciprocal, to_y], IllegalInstruction, "no slot"),
        (&[to_x, op3(7, at(3, X), [ZERO; 3])], IllegalInstruction, "FMA has no slot"),
        (&[to_x, to_x], IllegalInstruction, "write one channel"),
        (&[op2(191, at(2, X), [HALF; 2])], IllegalInstruction, "lacks one of its slots"),
        (&[op2(7, at(2, X), [HALF; 2])], IllegalInstruction, "unknown"),
        (&[mov(at(2, X), at(0, X)), mov(at(2, Y), at(1, X))], ConstantBus, "read port"),
        (&[AluWords { bank_swizzle: 4, ..reciprocal }], IllegalInstruction, "bank swizzle"),
        (&[to_x, in_trans([HALF; 3])], ConstantBus, "three constants"),
        (&[to_x, in_trans([HALF, ZERO, at(0, X)])], ConstantBus, "cycle that its constants take"),
        (&[op3(MULADD_IEEE, at(2, X), [at(128, X), at(128, Z), at(129, X)])], ConstantBus, "two halves"),
        (&[mov(at(2, X), 144)], BadAddress, "not locked"),
        (&[mov(at(2, X), 253)], IllegalInstruction, "ends within a bundle"),
        (&[op2(ADD_INT, at(2, X), [ONE_INT | NEGATED, ZERO])], IllegalInstruction, "negated"),
        (&[AluWords { clamp: 1, ..op2(ADD_INT, at(2, X), [ZERO; 2]) }], IllegalInstruction, "clamped"),
        (&[mov(at(8, X), ZERO)], RegisterOutOfRange, "R8"),
    ];
    for (slots, kind, words) in cases {
        fails(&[alu(&[slots])], kind, words);
    }
    let swizzled = AluWords { bank_swizzle: 2, ..mov(at(2, Y), at(1, X)) };
    compute(&[alu(&[&[mov(at(2, X), at(0, X)), swizzled]])], &[]).unwrap();
}

#[test]
fn a_clause_keeps_its_state_to_itself() {
    let (first, set_address) = (mov(at(2, X), ZERO), masked(MOVA_INT, X, [at(0, X), 0]));
    let relative = mov(at(6, Y) | RELATIVE, ZERO);
    fails(&[alu(&[&[first]]), alu(&[&[mov(at(3, X), PV)]])], IllegalInstruction, "no bundle before");
    fails(&[alu(&[&[first], &[mov(at(3, X), 255)]])], IllegalInstruction, "no bundle before");
    fails(&[alu(&[&[set_address]]), alu(&[&[relative]])], IllegalInstruction, "AR has not been set");
    fails(&[alu(&[&[set_address], &[set_address, relative]])], IllegalInstruction, "set and used");
    fails(&[alu(&[&[set_address], &[relative]])], RegisterOutOfRange, "leads past");
    fails(&[alu(&[&[set_address], &[masked(88, X, [0, 0])]])], BadDescriptor, "differs between lanes");
    fails(&[alu(&[&[AluWords { predicate_select: 3, ..first }]])], IllegalInstruction, "no predicate");
    fails(&[alu(&[&[masked(84, X, [0, 0])], &[first]])], IllegalInstruction, "must end its clause");
    fails(
        &[alu(&[&[mov(at(124, X), ZERO)]]), alu(&[&[mov(at(2, X), 124)]]), store(2)],
        UndefinedData,
        "stored",
    );
    fails(
        &[Step::Alu(AluClause { opcode: ALU, ..AluClause::default() }, bundle(&[first]))],
        MissingWait,
        "BARRIER",
    );
}

#[test]
fn the_lds_queue_is_emptied_in_order() {
    let (read, pop) = (lds(50, [ZERO; 3]), mov(at(2, Y), QUEUE_POP));
    fails(&[alu(&[&[read, pop]])], MissingWait, "queue is empty");
    fails(&[alu(&[&[read], &[read], &[mov(at(2, X), QUEUE_POP), pop]])], MissingWait, "popped twice");
    fails(&[alu(&[&[read]])], IllegalInstruction, "results in an LDS queue");
    fails(&[alu(&[&[read], &[mov(at(2, X), QUEUE_POP)]]), store(2)], UndefinedData, "stored");
    fails(&[alu(&[&[lds(13, [ONE_INT, ZERO, 0])]])], BadAddress, "declared LDS");
    fails(&[alu(&[&[lds(13, [HALF, ZERO, 0])]])], BadAddress, "declared LDS");
}

#[test]
fn fetches_wait_for_what_they_read() {
    let start = |opcode, address| Flow { opcode, address, barrier: 1, ..Flow::default() };
    let from_scratch = ScratchRead { opcode: 2, element_size: 3, destination: 2, ..ScratchRead::default() };
    let write_texel = [alu(&[&[mov(at(1, W), ZERO)]]), Step::Plain(rat(1, 1, 1, 1).bits())];
    fails(&[fetches(&[load(0, 2, 1), load(0, 3, 2)])], MissingWait, "an earlier one in its clause");
    fails(&[store(0), fetches(&[load(0, 2, 1)])], MissingWait, "acknowledgement");
    fails(&[scratch(0, 0), fetches(&[from_scratch.bits()])], MissingWait, "acknowledgement");
    fails(&[&write_texel[..], &[fetches(&[texture(3, 2, 1).bits()])]].concat(), MissingWait, "texture cache");
    fails(&[fetches(&[load(0, 2, 1); 17])], IllegalInstruction, "at most 16");
    fails(&[Step::Fetches(start(cf::TC, 1), vec![load(0, 2, 1)])], IllegalInstruction, "aligned");
    fails(
        &[Step::Fetches(start(cf::VC, 0), vec![texture(19, 2, 1).bits()])],
        IllegalInstruction,
        "TC clause",
    );
    fails(&[fetches(&[texture(20, 2, 1).bits()])], IllegalInstruction, "gradients");
    fails(
        &[fetches(&[TextureFetch { normalized: 0, ..texture(19, 2, 1) }.bits()])],
        IllegalInstruction,
        "COORD_TYPE",
    );
    fails(&[fetches(&[load(0, 2, 0)])], BadAddress, "not aligned");
    fails(&[fetches(&[load(3, 2, 1)])], BadDescriptor, "resource 3");
    fails(&[Step::Plain(rat(39, 0, 0, 0).bits())], BadAddress, "return address");
    fails(&[scratch(2, 0)], BadAddress, "declared scratch");
}

#[test]
fn the_stack_is_nested_and_within_its_depth() {
    let pushes: Vec<_> = (1..=8).map(|next| flow(cf::PUSH, next, 0)).collect();
    let (start, end) = (flow(cf::LOOP_START_DX10, 3, 0), flow(cf::LOOP_END, 1, 0));
    fails(&pushes, BadControlFlow, "deeper");
    fails(&pushes[..7], BadControlFlow, "ends with something on the stack");
    fails(&[flow(cf::POP, 1, 1)], BadControlFlow, "no push");
    fails(&[flow(cf::JUMP, 0, 0)], BadControlFlow, "its address");
    fails(&[start.clone(), pushes[1].clone(), end.clone()], BadControlFlow, "not on top");
    fails(&[start, flow(cf::NOP, 0, 0), end], StepLimit, "step limit");
}

#[test]
fn nothing_undefined_has_an_effect() {
    fails(&[store(2)], UndefinedData, "stored");
    fails(&[Step::Plain(rat(1, 0, 0, 2).bits())], UndefinedAddress, "index");
    fails(&[branch_if_greater([at(2, X), ZERO])], UndefinedControl, "condition");
    fails(&[fetches(&[load(0, 2, 3)]), store(2)], UndefinedData, "stored");
}

#[test]
fn pixels_are_exported_once_and_helpers_write_nothing() {
    let done = export(cf::EXPORT_DONE, 0, 1);
    expect(fragment(&[export(cf::EXPORT, 0, 1)]), BadExport, "without EXPORT_DONE");
    expect(fragment(&[done.clone(), export(cf::EXPORT, 61, 1)]), BadExport, "follows");
    expect(fragment(&[export(cf::EXPORT, 0, 1), done.clone()]), BadExport, "twice");
    expect(fragment(&[export(cf::EXPORT_DONE, 1, 1)]), BadExport, "no such target");
    expect(fragment(&[Step::Plain(rat(1, 1, 1, 1).bits())]), BadExport, "helper");
    fails(&[done], BadExport, "only a fragment shader");
    fails(&[alu(&[&[masked(KILLGT, X, [HALF, ZERO])]])], BadExport, "kills");
}
