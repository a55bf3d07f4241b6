//! Inserts the chip's wait states, for the worst path into each instruction.
//! Needs final code.

use bumpalo::collections::Vec;
use shoal_components::view::EditCode;
use shoal_components::{EditIr, InstId, Operand, Operation};

use super::paths::Paths;
use crate::amd::chips::{Hazards, WaitStates, Wave};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{M0, VCC, is_vector_register, overlap};
use crate::amd::isa::{Facts, Format, Row, field};

pub fn insert_wait_states(mut code: EditCode) {
    code.each_shader(|ir, bump| {
        let mut paths = Paths::new(ir, bump);
        let mut exposed = Vec::new_in(bump);
        let mut after_wide_store = false;
        for inst in ir.blocks_of(ir.shader.entry).flat_map(|block| ir.insts(block)) {
            let Row { format, facts, .. } = *row(ir.op(inst));

            if after_wide_store || is_exposed(ir.operation[inst], format, facts) {
                exposed.push(inst);
            }
            after_wide_store = format.is_vector_memory() && facts.contains(Facts::EFFECT);
        }

        let Hazards::WaitStates(needed) = &Wave::of(ir).chip.hazards else { return Ok(()) };
        for inst in exposed {
            let missing = missing_wait_states(ir, needed, inst, &mut paths);
            if missing > 0 {
                ir.insert_before(inst);
                ir.emit_inst(s_nop, missing - 1, None, &[]);
            }
        }
        Ok(())
    });
}

#[inline]
fn is_dpp(operation: Operation) -> bool {
    matches!(row(operation.op).format, Format::Vop1 | Format::Vop2) && operation.immediate & field::DPP != 0
}

#[inline]
fn is_exposed(operation: Operation, format: Format, facts: Facts) -> bool {
    format.is_vector_memory()
        || format == Format::Vintrp
        || facts.contains(Facts::ONE_LANE)
        || operation.op == v_div_fmas_f64
        || is_dpp(operation)
}

fn missing_wait_states(ir: &EditIr, needed: &WaitStates, inst: InstId, paths: &mut Paths) -> u32 {
    let reach = if row(ir.op(inst)).format == Format::Vintrp {
        needed.interpolation_reads_m0
    } else {
        needed.memory_reads_scalar
    };
    let mut missing = 0;
    let is_whole = paths.walk_back(ir, inst, 0, |earlier, between| {
        missing = missing.max(wait_states(ir, needed, earlier, inst).saturating_sub(between));
        Some(between + 1 + if ir.op(earlier) == s_nop { ir.immediate(earlier) } else { 0 })
            .filter(|&between| between < reach)
    });
    if is_whole { missing } else { reach }
}

/// How many wait states must lie between two instructions.
#[inline]
fn wait_states(ir: &EditIr, needed: &WaitStates, first: InstId, then: InstId) -> u32 {
    let (earlier, later) = (row(ir.op(first)), row(ir.op(then)));
    let written = |inst| ir.operands(inst).iter().filter(|operand| operand.is_written());
    let writes = |inst, registers: Operand| written(inst).any(|&own| overlap(own, registers));
    let operands = ir.operands(then);
    let feeds = |vector: bool| {
        operands
            .iter()
            .any(|&read| is_vector_register(read) == vector && read.is_read() && writes(first, read))
    };
    if earlier.format.is_vector_memory() {
        let data = ir.operands(first).get(if earlier.format == Format::Global { 2 } else { 0 });
        let stores_wide = earlier.facts.contains(Facts::EFFECT)
            && data.is_some_and(|&data| data.width > 2 && writes(then, data));
        return u32::from(stores_wide) * needed.wide_store_overwritten;
    }
    if !earlier.format.is_vector_alu() {
        return u32::from(later.format == Format::Vintrp && writes(first, M0))
            * needed.interpolation_reads_m0;
    }
    match ir.op(then) {
        _ if later.format.is_vector_memory() && feeds(false) => needed.memory_reads_scalar,
        v_readlane_b32 | v_writelane_b32 if writes(first, operands[2]) => needed.lane_select,
        v_div_fmas_f64 if writes(first, VCC) => needed.division_reads_vcc,
        _ if is_dpp(ir.operation[then]) && feeds(true) => needed.dpp_reads_vector,
        _ => 0,
    }
}
