//! What every back end's instruction selection asks of the scalar phase.

pub mod images;
pub mod places;

use shoal_systems::passes::{contract, divergence, expand_division, linearize, middle, scalarize};
use shoal_systems::pipeline::Pipeline;

/// From the reader to instruction selection. `expand` spells out what the target lacks, ahead of the late folding.
pub fn add_shared_passes(pipeline: &mut Pipeline, expand: impl FnOnce(&mut Pipeline)) {
    middle::add_early_passes(pipeline);
    pipeline.required("scalarize", scalarize::scalarize);
    pipeline.optional("fold", middle::FOLD.always());
    pipeline.required("expand-division", expand_division::expand_division);
    expand(pipeline);
    middle::add_late_passes(pipeline);
    pipeline.optional("contract", contract::contract);
    pipeline.emit_ir_here();
    pipeline.required("linearize", linearize::linearize);
    pipeline.required("divergence", divergence::divergence);
}
