//! AMD's GPUs. The family shares its code, and a chip is a row of [`chips`].

// Opcodes are spelled as their mnemonics.
#![allow(non_upper_case_globals)]

pub mod abi;
mod backend;
mod builder;
pub mod chips;
pub mod emulator;
mod isa;
pub mod object;
mod passes;
mod rays;
mod select;
mod stages;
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

use self::chips::{Chip, Generation, Hazards, SIMDS, VECTOR_REGISTERS};
use self::isa::{opcodes, operands};
use self::passes::{
    Linkage, branches, dual_issue, emit, forwarding, hazards, hints, hoist, lower, relax, schedule, waits,
};

pub fn description(chip: &Chip, options: &Options) -> TargetDescription {
    let registers = options.max_registers.unwrap_or(u32::MAX).min(VECTOR_REGISTERS - chip.shared_registers);
    TargetDescription {
        name: chip.name,
        stages: &[Stage::Vertex, Stage::Fragment, Stage::Compute],
        float_modifiers: Modifiers::NEGATE | Modifiers::ABSOLUTE,
        integer_modifiers: Modifiers::empty(),
        saturate: true,
        result_factors: &[-1, 1, 2],
        indexed_array_words: (registers.saturating_sub(8) / 2).min(64),
        select_cost_limit: 16,
        unroll_limit: 800,
        hinted_unroll_limit: 16_384,
        byte_dots: chip.byte_dots,
        has_matrices: chip.has_matrices,
        ray_query: chip.has_rays.then_some(rays::query_type),
        wave_size: chip.wave_sizes[0],
        registers: Registers {
            files: &operands::FILES,
            classes: &operands::CLASSES,
            counts: [chip.scalar_registers, registers, 0, 0, 0, 0, 0, 0],
            side_by_side: Some((
                SIMDS * 64,
                chip.vector_file,
                chip.vector_step * chip.wave_sizes.len() as u32,
            )),
            mixed_layouts: false,
        },
        opcodes: opcodes::OPCODES,
        explain: isa::explain::explain,
        ..TargetDescription::PLAIN
    }
}

pub fn pipeline(chip: &Chip, options: &Options) -> Pipeline {
    let mut pipeline = crate::spirv::reading_pipeline::<(RegisterUse, Linkage)>(options);
    pipeline.required("inline", inline);
    if chip.has_rays {
        pipeline.required("ray-queries", rays::expand_ray_queries);
    }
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
    pipeline.required("link", crate::link::link);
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
    pipeline.required("frequencies", frequencies);

    pipeline.required("select-instructions", select::select);
    pipeline.optional("hoist-loads", hoist::hoist_loads);
    pipeline.optional("schedule", schedule::schedule);
    pipeline.required("allocate", allocate);
    if options.emit == Emit::Profile {
        pipeline.required("note-pressure", note_pressure);
    }
    pipeline.required("spill-typing", spill_typing::<Linkage>);
    pipeline.required("lower", lower::lower);
    pipeline.required("indirect-expansion", indirect_expansion::<Linkage>);
    pipeline.optional("tidy-branches", branches::tidy_branches);
    pipeline.required("waits", waits::insert_waits);
    if chip.generation >= Generation::Rdna3 {
        pipeline.optional("dual-issue", dual_issue::dual_issue);
    }
    match chip.hazards {
        Hazards::WaitStates(_) => pipeline.required("hazards", hazards::insert_wait_states),
        Hazards::Forwarding => pipeline.required("hazards", forwarding::guard_forwarding),
        Hazards::None => {}
    }
    if chip.generation >= Generation::Rdna2 {
        pipeline.optional("hints", hints::add_hints);
    }
    pipeline.required("relax", relax::relax);
    pipeline.required("encode", emit::emit);
    pipeline
}
