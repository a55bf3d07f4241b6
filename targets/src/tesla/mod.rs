//! NVIDIA Tesla (GT215).

pub mod abi;
pub(crate) mod backend;
mod emit;
pub mod emulator;
mod interface_file;
mod isa;
mod lower;
mod machine;
mod select;
mod tidy;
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

use self::machine::{Linkage, MAX_REGISTERS, REGISTER_FILE};

pub fn description(options: &Options) -> TargetDescription {
    let (registers, pair) =
        (options.max_registers.unwrap_or(u32::MAX).min(MAX_REGISTERS), 2 * abi::WARP_LANES);
    TargetDescription {
        name: "tesla",
        stages: &[Stage::Fragment, Stage::Compute],
        // Selection spells out a modifier where an operand's slot lacks it. No instruction has a result factor.
        float_modifiers: Modifiers::NEGATE | Modifiers::ABSOLUTE,
        saturate: true,
        saturation_keeps_nan: true,
        indexed_array_words: (registers.saturating_sub(8) / 2).min(16),
        select_cost_limit: 12,
        unroll_limit: 800,
        wave_size: abi::WARP_LANES,
        registers: Registers {
            files: &machine::FILES,
            classes: &machine::CLASSES,
            counts: [registers, 0, 0, 0, 0, 0, 0, 0],
            side_by_side: Some((pair, REGISTER_FILE / pair, 8)),
            mixed_layouts: false,
        },
        opcodes: &isa::OPCODE_INFOS,
        explain: isa::explain,
        ..TargetDescription::PLAIN
    }
}

pub fn pipeline(options: &Options) -> Pipeline {
    let mut pipeline = crate::spirv::reading_pipeline::<(RegisterUse, Linkage)>(options);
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
    pipeline.required("expand-floats", crate::intel::expand::expand_floats);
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
    pipeline.required("spill-typing", spill_typing::<Linkage>);
    pipeline.required("indirect-expansion", indirect_expansion::<Linkage>);
    pipeline.required("encode", emit::emit);
    pipeline
}
