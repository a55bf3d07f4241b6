//! AMD Vega.

// Opcodes are spelled as their mnemonics.
#![allow(non_upper_case_globals)]

pub mod abi;
mod assembly;
pub(crate) mod backend;
mod branches;
mod emit;
pub mod emulator;
mod encode;
mod far_branches;
mod hazards;
mod indirect;
mod lower;
pub mod object;
mod occupancy;
mod opcodes;
mod operands;
mod schedule;
mod select;
mod waits;

use shoal_components::job::Options;
use shoal_components::target::{RegisterFiles, RegisterUse, TargetDescription};
use shoal_components::{Modifiers, Stage};
use shoal_systems::machine::allocate::allocate;
use shoal_systems::passes::{
    cleanup, contract, dead_code, divergence, expand_division, fold, indexed_ssa, inline, linearize,
    scalarize, select_conversion, ssa, unroll,
};
use shoal_systems::pipeline::Pipeline;

pub fn description(options: &Options) -> TargetDescription {
    let registers = options.max_registers.unwrap_or(256).min(256);
    TargetDescription {
        name: "gfx900",
        stages: &[Stage::Vertex, Stage::Fragment, Stage::Compute],
        float_modifiers: Modifiers::NEGATE | Modifiers::ABSOLUTE,
        integer_modifiers: Modifiers::empty(),
        saturate: true,
        result_factors: &[-1, 1, 2],
        indexed_array_words: (registers.saturating_sub(8) / 2).min(64),
        select_cost_limit: 16,
        unroll_limit: 800,
        hinted_unroll_limit: 16_384,
        registers: RegisterFiles {
            wave_registers: 102,
            lane_registers: registers,
            side_by_side: Some((4 * lower::LANES, 256)),
            wave_alignment: 4,
            preferred_mask: Some(operands::VCC.payload as u16),
            lanes: lower::LANES,
            direct_spill_slots: 1024,
            mixed_layouts: false,
        },
        opcodes: opcodes::OPCODES,
        ..TargetDescription::PLAIN
    }
}

pub fn pipeline(options: &Options) -> Pipeline {
    let mut pipeline = crate::spirv::reading_pipeline::<(RegisterUse, emit::Linkage)>(options);
    pipeline.required("inline", inline);
    pipeline.optional("ssa", ssa);
    pipeline.optional("fold", fold);
    pipeline.optional("cleanup", cleanup);
    pipeline.optional("dead-code", dead_code);
    pipeline.optional("unroll", unroll);
    // What unrolling has made constant frees arrays, which may hold more loops' bounds.
    pipeline.optional("ssa", ssa);
    pipeline.optional("fold", fold);
    pipeline.optional("cleanup", cleanup);
    pipeline.optional("unroll", unroll);
    pipeline.optional("indexed-ssa", indexed_ssa);
    pipeline.optional("dead-code", dead_code);

    pipeline.required("scalarize", scalarize);
    pipeline.optional("fold", fold);
    pipeline.required("expand-division", expand_division);
    pipeline.optional("cleanup", cleanup);
    pipeline.required("dead-code", dead_code);
    pipeline.optional("select-conversion", select_conversion);
    pipeline.optional("fold", fold);
    pipeline.optional("cleanup", cleanup);
    pipeline.required("dead-code", dead_code);
    pipeline.optional("contract", contract);
    pipeline.emit_ir_here();
    pipeline.required("linearize", linearize);
    pipeline.required("divergence", divergence);

    pipeline.required("select-instructions", select::select);
    pipeline.optional("schedule", schedule::schedule);
    pipeline.show_registers();
    pipeline.required("allocate", allocate);
    pipeline.required("lower", lower::lower);
    pipeline.required("indirect-expansion", indirect::expand_indirect);
    pipeline.optional("tidy-branches", branches::tidy_branches);
    pipeline.required("waits", waits::insert_waits);
    pipeline.required("hazards", hazards::insert_wait_states);
    pipeline.required("encode", emit::emit);
    pipeline
}
