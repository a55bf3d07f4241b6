//! The runs of passes that every GPU's pipeline has. A back end puts its own between them.

use bevy_ecs::bundle::Bundle;
use shoal_components::job::{Emit, Options};
use shoal_systems::machine::{allocate, note_pressure};
use shoal_systems::passes::{
    cleanup, contract, dead_code, divergence, expand_division, fold, frequencies, indexed_ssa, inline,
    linearize, scalarize, select_conversion, ssa, unroll, variable_pointers,
};
use shoal_systems::pipeline::Pipeline;

use crate::expand_floats::expand_floats;

/// All that comes ahead of instruction selection, for a chip without rays or linked stages.
pub(crate) fn up_to_selection<Extra: Bundle + Default>(options: &Options) -> Pipeline {
    let mut pipeline = crate::spirv::reading_pipeline::<Extra>(options);
    pipeline.required("inline", inline);
    make_scalars(&mut pipeline);
    pipeline.optional("fold", fold);
    pipeline.required("expand-division", expand_division);
    pipeline.required("expand-floats", expand_floats);
    prepare_selection(&mut pipeline);
    pipeline
}

pub(crate) fn make_scalars(pipeline: &mut Pipeline) {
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
}

pub(crate) fn prepare_selection(pipeline: &mut Pipeline) {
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
}

pub(crate) fn allocate_registers(pipeline: &mut Pipeline, options: &Options) {
    pipeline.required("allocate", allocate);
    if options.emit == Emit::Profile {
        pipeline.required("note-pressure", note_pressure);
    }
}
