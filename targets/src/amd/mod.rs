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

use shoal_components::job::Options;
use shoal_components::registers::{RegisterUse, Registers};
use shoal_components::target::TargetDescription;
use shoal_components::{Modifiers, Stage};
use shoal_systems::machine::{indirect_expansion, spill_typing};
use shoal_systems::passes::{expand_division, fold, inline};
use shoal_systems::pipeline::Pipeline;

use self::chips::{Chip, Generation, Hazards, SIMDS, VECTOR_REGISTERS};
use self::isa::{opcodes, operands};
use self::passes::{
    Linkage, branches, dual_issue, emit, forwarding, hazards, hints, hoist, lower, relax, schedule, waits,
};
use crate::gpu_passes;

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
    gpu_passes::make_scalars(&mut pipeline);
    pipeline.required("link", crate::link::link);
    pipeline.optional("fold", fold);
    pipeline.required("expand-division", expand_division);
    gpu_passes::prepare_selection(&mut pipeline);

    pipeline.required("select-instructions", select::select);
    pipeline.optional("hoist-loads", hoist::hoist_loads);
    pipeline.optional("schedule", schedule::schedule);
    gpu_passes::allocate_registers(&mut pipeline, options);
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
