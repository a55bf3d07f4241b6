//! Intel Gen9, from Skylake to Comet Lake.

pub mod abi;
pub(crate) mod backend;
mod emit;
pub mod emulator;
pub(crate) mod expand;
mod explain;
pub mod interface_file;
mod isa;
mod layout;
mod lower;
mod machine;
mod message;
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

use self::machine::{Kernel, WIDTHS};

/// The last register is kept for the message that ends the thread.
fn register_budget(options: &Options) -> u32 {
    options.max_registers.unwrap_or(abi::REGISTERS).min(abi::REGISTERS - 1)
}

fn narrowest_width(invocations: u32) -> u32 {
    invocations.div_ceil(abi::MAX_THREADS).next_power_of_two().max(WIDTHS[0])
}

pub fn description(options: &Options) -> TargetDescription {
    let registers = register_budget(options);
    TargetDescription {
        name: "gen9",
        stages: &[Stage::Compute],
        float_modifiers: Modifiers::NEGATE | Modifiers::ABSOLUTE,
        integer_modifiers: Modifiers::NEGATE | Modifiers::ABSOLUTE,
        saturate: true,
        result_factors: &[],
        // An array and a few operands must fit even at SIMD32.
        indexed_array_words: (registers.saturating_sub(24) / 6).min(16),
        select_cost_limit: 12,
        unroll_limit: 800,
        hinted_unroll_limit: 16_384,
        registers: Registers {
            files: &machine::FILES,
            classes: &machine::CLASSES,
            counts: [8 * registers.div_ceil(8).max(3), registers, 0, 0, 0, 0, 0, 0],
            side_by_side: None,
            mixed_layouts: true,
        },
        opcodes: &machine::OPCODE_INFOS,
        explain: explain::explain,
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
    pipeline.required("expand-floats", expand::expand_floats);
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
    pipeline.required("allocate", allocate);
    if options.emit == Emit::Profile {
        pipeline.required("note-pressure", note_pressure);
    }
    pipeline.required("choose-width", layout::choose_width);
    pipeline.required("spill-typing", spill_typing::<Kernel>);
    pipeline.required("indirect-expansion", indirect_expansion::<Kernel>);
    pipeline.required("encode", emit::emit);
    pipeline
}
