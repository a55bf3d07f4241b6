//! SPIR-V: the reader that every target starts with, and the writer.

pub mod assembler;
pub(crate) mod backend;
mod dead_members;
mod debug_info;
mod grammar;
mod legalize;
mod measure;
mod preamble;
mod reader;
mod repeat_handles;
mod respell_operands;
mod restore_branches;
pub(crate) mod rewrites;
mod rules;
mod source_line;
mod source_map;
mod source_names;
mod words;
mod writer;

use bevy_ecs::bundle::Bundle;
use shoal_components::job::{Job, Options, Source};
use shoal_components::target::TargetDescription;
use shoal_systems::passes::{cleanup, dead_code, fold, inline, select_conversion, ssa, unroll};
use shoal_systems::pipeline::Pipeline;

pub use self::source_map::{Line, SourceFile, SourceMap};
pub use self::source_names::{SourceNames, Variable};
pub use self::words::{MAX_ID_BOUND, constant_ids, entry_points, is_spirv, source_from_bytes};

const DESCRIPTION: TargetDescription = TargetDescription {
    name: "spirv",
    keeps_all_entry_points: true,
    is_compiled_again: true,
    has_calls: true,
    keeps_vectors: true,
    keeps_pointers: true,
    keeps_structure: true,
    has_conditional_kill: false,
    ..TargetDescription::PLAIN
};

/// A pipeline that starts by reading each job. `Extra` is what later passes keep on shader entities.
pub fn reading_pipeline<Extra: Bundle + Default>(options: &Options) -> Pipeline {
    let mut pipeline = Pipeline::new::<Extra>(options);
    pipeline.required("read", reader::read);
    pipeline
}

/// `None` for text IR.
fn module_words(job: &Job) -> Option<&[u32]> {
    if let Source::Spirv(words) = &job.source { Some(words) } else { None }
}

fn pipeline(options: &Options) -> Pipeline {
    let mut pipeline = reading_pipeline::<rules::InputBreaches>(options);
    if !options.module.keep_code {
        pipeline.required("note-rules", rules::note_input);
        pipeline.required("read-claims", debug_info::read_claims);
        pipeline.required("inline", inline);
        pipeline.optional("ssa", ssa);
        pipeline.required("peel", legalize::peel);
        pipeline.optional("fold", fold);
        pipeline.optional("cleanup", cleanup);
        pipeline.optional("dead-code", dead_code);
        pipeline.optional("unroll", unroll);
        // What unrolling has made constant frees arrays, which may hold more loops' bounds.
        pipeline.optional("ssa", ssa);
        pipeline.optional("fold", fold);
        pipeline.optional("cleanup", cleanup);
        pipeline.optional("unroll", unroll);
        pipeline.optional("ssa", ssa);
        pipeline.optional("fold", fold);
        pipeline.optional("cleanup", cleanup);
        pipeline.optional("dead-code", dead_code);
        pipeline.required("legalize", legalize::legalize);
        pipeline.optional("select-conversion", select_conversion);
        pipeline.optional("fold", fold);
        pipeline.optional("cleanup", cleanup);
        pipeline.optional("dead-code", dead_code);
        pipeline.optional("cleanup", cleanup);
        pipeline.optional("dead-members", dead_members::dead_members);
        pipeline.required("restore-branches", restore_branches::restore_branches);
        pipeline.required("repeat-samplers", repeat_handles::repeat_handles);
        pipeline.required("respell-operands", respell_operands::respell_operands);
        pipeline.required("spell-claims", debug_info::spell_claims);
        pipeline.required("check-rules", rules::check_output);
    } else if options.module.freeze_spec_constants {
        pipeline.required("respell-operands", respell_operands::respell_operands);
    }
    pipeline.emit_ir_here();
    pipeline.required("intern-lengths", writer::intern_lengths);
    pipeline.required("write", writer::write);
    pipeline
}
