//! RDNA3's hazards: where it forwards a result wrongly, a wait for its dependency counters goes between.
//!
//! Needs final code. Shoal writes EXEC only from the scalar unit, so the hazard of `v_cmpx` cannot arise.

use shoal_components::view::EditCode;
use shoal_components::{EditIr, InstId, Operand, OperandKind};

use super::paths::Paths;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{EXEC, M0, VCC, is_vector_register, overlap};
use crate::amd::isa::{Facts, Format, Row, field};

/// The counters of `s_waitcnt_depctr`. A wait for one clears its bits.
pub const VECTOR_RESULTS: u32 = 0xf000;
const MEMORY_SOURCES: u32 = 0x1c;
const SCALAR_RESULTS: u32 = 1;
const VECTOR_VCC_RESULTS: u32 = 2;
const VECTOR_MASK_RESULTS: u32 = 0xe00;
const NO_PARAMETER_WAIT: u32 = 15;
/// No hazard among vector instructions spans this many.
const REACH: u32 = 8;

pub fn guard_forwarding(mut code: EditCode) {
    code.each_shader(|ir, bump| {
        let (mut paths, is_wide) = (Paths::new(ir, bump), ir.wave_size() == 64);
        let insts = || ir.insts_of(ir.shader.entry);
        let masks =
            insts().filter_map(|inst| mask_read(ir, inst)).fold(0, |all, mask| all | scalar_bits(mask));
        let has_transcendentals = insts().any(|inst| row(ir.op(inst)).facts.contains(Facts::TRANSCENDENTAL));
        let mut blocks = ir.walk_blocks(ir.shader.entry);
        while let Some(block) = blocks.next(ir) {
            // The vector instructions since a transcendental and since a change of EXEC. Before a join, either may be close.
            let since_start = if ir.blocks[block].previous.is_none() { REACH } else { 0 };
            let (mut since_transcendental, mut since_exec) = (since_start, since_start);
            let (mut insts, mut overwritten) = (ir.walk(block), Overwritten::default());
            while let Some(inst) = insts.next(ir) {
                let Row { format, facts, .. } = *row(ir.op(inst));
                if format.is_vector_alu() {
                    if since_transcendental < REACH
                        && has_transcendentals
                        && reads_fresh_transcendental(ir, inst, &mut paths)
                        || since_exec < REACH && is_wide && reads_across_exec(ir, inst, &mut paths)
                    {
                        wait_before(ir, inst, VECTOR_RESULTS);
                    }
                    since_transcendental =
                        if facts.contains(Facts::TRANSCENDENTAL) { 0 } else { since_transcendental + 1 };
                    since_exec += 1;
                } else if format == Format::Parameter {
                    guard_parameter(ir, inst, &mut paths);
                } else if writes_exec(ir, inst) {
                    since_exec = 0;
                }
                if is_wide && masks != 0 {
                    overwritten.guard_reads(ir, inst);
                    overwritten.note_writes(ir, inst, masks, &mut paths);
                }
            }
            ir.insert_at_end(block);
            overwritten.settle(ir);
        }
        Ok(())
    });
}

fn wait_before(ir: &mut EditIr, inst: InstId, counter: u32) {
    ir.insert_before(inst);
    ir.emit_inst(s_waitcnt_depctr, 0xffff & !counter, None, &[]);
}

pub fn waits_for(ir: &EditIr, inst: InstId, counter: u32) -> bool {
    ir.op(inst) == s_waitcnt_depctr && ir.immediate(inst) & counter == 0
}

fn is_vector_alu(ir: &EditIr, inst: InstId) -> bool {
    row(ir.op(inst)).format.is_vector_alu()
}

fn writes_exec(ir: &EditIr, inst: InstId) -> bool {
    row(ir.op(inst)).facts.contains(Facts::WRITES_EXEC) || writes(ir, inst, EXEC)
}

pub fn writes(ir: &EditIr, inst: InstId, registers: Operand) -> bool {
    ir.operands(inst)
        .iter()
        .take(if ir.op(inst) == v_dual { 8 } else { 2 })
        .any(|&own| own.is_written() && overlap(own, registers))
}

/// Whether `writer` writes a vector register that `reader` reads.
pub fn feeds(ir: &EditIr, writer: InstId, reader: InstId) -> bool {
    ir.operands(reader)
        .iter()
        .any(|&read| read.is_read() && is_vector_register(read) && writes(ir, writer, read))
}

/// A transcendental's result is safe behind six vector instructions, or two more transcendentals.
fn reads_fresh_transcendental(ir: &EditIr, inst: InstId, paths: &mut Paths) -> bool {
    const TRANSCENDENTAL: u32 = 1 << 8;
    let mut is_fresh = false;
    let is_whole = paths.walk_back(ir, inst, 0, |earlier, between| {
        let is_transcendental = row(ir.op(earlier)).facts.contains(Facts::TRANSCENDENTAL);
        is_fresh |= is_transcendental && feeds(ir, earlier, inst);
        let between =
            between + u32::from(is_vector_alu(ir, earlier)) + u32::from(is_transcendental) * TRANSCENDENTAL;
        let is_safe = between % TRANSCENDENTAL >= 6
            || between >= 2 * TRANSCENDENTAL
            || waits_for(ir, earlier, VECTOR_RESULTS);
        (!is_fresh && !is_safe).then_some(between)
    });
    is_fresh || !is_whole
}

/// One source was written shortly before the scalar unit changed EXEC, and another soon after.
fn reads_across_exec(ir: &EditIr, inst: InstId, paths: &mut Paths) -> bool {
    // The state's bytes: vector instructions so far, those since the later write, and how far the pattern has come.
    const WRITTEN: u8 = 1;
    const EXEC_CHANGED: u8 = 2;
    let sources = ir.operands(inst).iter().filter(|read| read.is_read() && is_vector_register(**read));
    let mut is_exposed = false;
    let is_whole = sources.map(|read| read.width).sum::<u8>() < 2
        || paths.walk_back(ir, inst, 0, |earlier, state| {
            let [mut all, mut since, mut stage, _] = state.to_le_bytes();
            if is_vector_alu(ir, earlier) {
                if feeds(ir, earlier, inst) {
                    is_exposed |= stage == EXEC_CHANGED && since < 3;
                    if all < 5 {
                        (since, stage) = (0, WRITTEN);
                    } else {
                        since += 1;
                    }
                } else {
                    since += 1;
                }
                all += 1;
            } else if stage == WRITTEN && writes_exec(ir, earlier) {
                stage = EXEC_CHANGED;
            }
            let is_safe = all >= if stage == 0 { 5 } else { 8 } || waits_for(ir, earlier, VECTOR_RESULTS);
            (!is_exposed && !is_safe).then_some(u32::from_le_bytes([all, since, stage, 0]))
        });
    is_exposed || !is_whole
}

fn mask_read(ir: &EditIr, inst: InstId) -> Option<Operand> {
    ir.operands(inst)
        .last()
        .copied()
        .filter(|_| row(ir.op(inst)).facts.contains(Facts::TAKES_MASK) || ir.op(inst) == v_div_fmas_f64)
}

/// A bit for each scalar register, VCC included, that an operand names.
fn scalar_bits(operand: Operand) -> u128 {
    if operand.kind == OperandKind::Register && operand.payload < M0.payload {
        ((1 << operand.width) - 1) << operand.payload
    } else {
        0
    }
}

/// The scalar registers that an arithmetic instruction reads, and those that it writes.
fn scalars(ir: &EditIr, inst: InstId) -> [u128; 2] {
    let format = row(ir.op(inst)).format;
    let operands = if format <= Format::Sopc || format.is_vector_alu() { ir.operands(inst) } else { &[] };
    [Operand::is_read, Operand::is_written]
        .map(|does| operands.iter().filter(|&&own| does(own)).fold(0, |all, &own| all | scalar_bits(own)))
}

/// Former lane masks whose new content no instruction may read yet, and the counters that cover them.
#[derive(Default)]
struct Overwritten {
    registers: u128,
    counters: u32,
}

impl Overwritten {
    /// Waits at the cursor.
    fn settle(&mut self, ir: &mut EditIr) {
        if std::mem::take(&mut self.registers) != 0 {
            ir.emit_inst(s_waitcnt_depctr, 0xffff & !std::mem::take(&mut self.counters), None, &[]);
        }
    }

    fn guard_reads(&mut self, ir: &mut EditIr, inst: InstId) {
        let leaves = row(ir.op(inst)).facts.contains(Facts::BRANCH);
        if ir.op(inst) == s_endpgm {
            *self = Self::default();
        } else if self.registers != 0 && (leaves || scalars(ir, inst)[0] & self.registers != 0) {
            ir.insert_before(inst);
            self.settle(ir);
        }
    }

    /// A vector instruction with a scalar source ends the danger from earlier lane masks.
    fn note_writes(&mut self, ir: &EditIr, inst: InstId, masks: u128, paths: &mut Paths) {
        let writes_scalar = |own: &Operand| own.is_written() && scalar_bits(*own) & masks != 0;
        if !ir.operands(inst).iter().take(2).any(writes_scalar) {
            return;
        }
        let ([read, written], is_vector) = (scalars(ir, inst), is_vector_alu(ir, inst));
        if written == 0 || is_vector && read != 0 {
            return;
        }
        let mut is_mask = false;
        let is_whole = paths.walk_back(ir, inst, 0, |earlier, _| {
            is_mask |= mask_read(ir, earlier).is_some_and(|mask| scalar_bits(mask) & written != 0);
            let [read, rewritten] = scalars(ir, earlier);
            let is_safe = is_vector_alu(ir, earlier) && read != 0 || written & !rewritten == 0;
            (!is_mask && !is_safe).then_some(0)
        });
        if is_mask || !is_whole {
            self.registers |= written;
            self.counters |= match is_vector {
                true if written & scalar_bits(VCC) != 0 => VECTOR_VCC_RESULTS,
                true => VECTOR_MASK_RESULTS,
                false => SCALAR_RESULTS,
            };
        }
    }
}

/// A parameter's load does not wait for earlier users of its destination.
fn guard_parameter(ir: &mut EditIr, load: InstId, paths: &mut Paths) {
    const UNORDERED: u32 = 1 << 8;
    let destination = ir.operand(load, 0);
    let uses = |inst| ir.operands(inst).iter().any(|&own| overlap(own, destination));
    let mut running = NO_PARAMETER_WAIT;
    let is_whole = paths.walk_back(ir, load, 0, |earlier, between| {
        if !is_vector_alu(ir, earlier) {
            return (!waits_for(ir, earlier, VECTOR_RESULTS)).then_some(between);
        }
        // Transcendentals finish out of order, so past one the count says nothing.
        let between =
            between | if row(ir.op(earlier)).facts.contains(Facts::TRANSCENDENTAL) { UNORDERED } else { 0 };
        if uses(earlier) {
            running = running.min(if between >= UNORDERED { 0 } else { between });
            return None;
        }
        Some(between + 1).filter(|between| between % UNORDERED < NO_PARAMETER_WAIT)
    });
    let mut is_in_flight = false;
    let is_known = paths.walk_back(ir, load, 0, |earlier, _| {
        let format = row(ir.op(earlier)).format;
        is_in_flight |= (format.is_vector_memory() || format == Format::Ds) && uses(earlier);
        (!is_in_flight && !format.is_vector_alu() && !waits_for(ir, earlier, MEMORY_SOURCES)).then_some(0)
    });
    ir.operation[load].immediate |= if is_whole { running } else { 0 } << field::PARAMETER_WAIT_SHIFT;
    if is_in_flight || !is_known {
        wait_before(ir, load, MEMORY_SOURCES);
    }
}
