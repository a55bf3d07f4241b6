//! AMD Evergreen (Radeon HD 5000).

pub mod abi;
pub(crate) mod backend;
mod emit;
pub mod emulator;
mod expand;
pub mod interface_file;
mod isa;
mod machine;
mod pack;
mod schedule;
mod select;
mod timings;

use shoal_components::job::{Emit, Options};
use shoal_components::registers::{RegisterUse, Registers};
use shoal_components::target::TargetDescription;
use shoal_components::{Modifiers, Stage};
use shoal_systems::machine::{allocate, indirect_expansion, note_pressure, spill_typing};
use shoal_systems::passes::{
    cleanup, contract, dead_code, divergence, expand_division, fold, frequencies, indexed_ssa, inline,
    linearize, scalarize, select_conversion, ssa, unroll, variable_pointers,
};
use shoal_systems::pipeline::Pipeline;

use self::isa::CHANNELS;
use self::machine::Kernel;
use crate::intel::expand::expand_floats;

const WAVE_SIZE: u32 = 64;
/// What the waves of a SIMD share, less the clause temporaries of the two that run.
const SIMD_REGISTERS: u32 = 248;

pub fn description(options: &Options) -> TargetDescription {
    let registers = options.max_registers.unwrap_or(u32::MAX).min(abi::MAX_REGISTERS);
    TargetDescription {
        name: "evergreen",
        has_bundles: true,
        stages: &[Stage::Fragment, Stage::Compute],
        float_modifiers: Modifiers::NEGATE | Modifiers::ABSOLUTE,
        saturate: true,
        result_factors: &[-1, 1, 2],
        // A quarter of the channels.
        indexed_array_words: registers.min(64),
        // The three control-flow instructions that a select saves are worth about 360 others.
        select_cost_limit: 400,
        unroll_limit: 800,
        wave_size: WAVE_SIZE,
        registers: Registers {
            files: &machine::FILES,
            classes: &machine::CLASSES,
            counts: [CHANNELS * registers, 0, 0, 0, 0, 0, 0, 0],
            side_by_side: Some((WAVE_SIZE, CHANNELS * SIMD_REGISTERS, CHANNELS)),
            mixed_layouts: false,
        },
        opcodes: &machine::OPCODE_INFOS,
        explain: machine::explain,
        ..TargetDescription::PLAIN
    }
}

pub fn pipeline(options: &Options) -> Pipeline {
    let mut pipeline = crate::spirv::reading_pipeline::<(RegisterUse, Kernel)>(options);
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

    pipeline.required("variable-pointers", variable_pointers);
    pipeline.required("scalarize", scalarize);
    pipeline.optional("fold", fold);
    pipeline.required("expand-division", expand_division);
    pipeline.required("expand-floats", expand_floats);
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
    pipeline.required("frequencies", frequencies);

    pipeline.required("select-instructions", select::select);
    pipeline.optional("schedule", schedule::schedule);
    pipeline.required("allocate", allocate);
    if options.emit == Emit::Profile {
        pipeline.required("note-pressure", note_pressure);
    }
    pipeline.required("spill-typing", spill_typing::<Kernel>);
    pipeline.required("indirect-expansion", indirect_expansion::<Kernel>);
    pipeline.required("encode", emit::emit);
    pipeline
}
