//! AMD Vega.

pub mod abi;
pub mod emulator;

use shoal_components::job::Options;
use shoal_components::target::TargetDescription;
use shoal_components::{Modifiers, Stage};
use shoal_systems::passes::{expand_division, middle, scalarize};
use shoal_systems::pipeline::Pipeline;

pub fn description(options: &Options) -> TargetDescription {
    let registers = options.max_registers.unwrap_or(256).min(256);
    TargetDescription {
        name: "gfx900",
        keeps_module: false,
        stages: &[Stage::Vertex, Stage::Fragment, Stage::Compute],
        float_modifiers: Modifiers::NEGATE | Modifiers::ABSOLUTE,
        integer_modifiers: Modifiers::empty(),
        saturate: true,
        result_factors: &[-1, 1, 2],
        indexed_array_words: (registers.saturating_sub(8) / 2).min(64),
        select_cost_limit: 16,
        unroll_limit: 800,
        hinted_unroll_limit: 16_384,
        ..TargetDescription::PLAIN
    }
}

pub fn pipeline(options: &Options) -> Pipeline {
    let mut pipeline = crate::spirv::reading_pipeline::<()>(options);
    middle::add_early_passes(&mut pipeline);
    pipeline.required("scalarize", scalarize::scalarize);
    pipeline.optional("fold", middle::FOLD.always());
    pipeline.required("expand-division", expand_division::expand_division);
    middle::add_late_passes(&mut pipeline);
    pipeline
}
