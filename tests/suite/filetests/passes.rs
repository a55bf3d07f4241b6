//! The passes that a file test can name.

use shoal_systems::passes;
use shoal_systems::pipeline::Pipeline;

/// False for an unknown name.
pub fn add(pipeline: &mut Pipeline, name: &str) -> bool {
    match name {
        "none" => {}
        "inline" => pipeline.required("inline", passes::inline),
        "ssa" => pipeline.required("ssa", passes::ssa),
        "indexed-ssa" => pipeline.required("indexed-ssa", passes::indexed_ssa),
        "cleanup" => pipeline.required("cleanup", passes::cleanup),
        "dead-code" => pipeline.required("dead-code", passes::dead_code),
        "unroll" => pipeline.required("unroll", passes::unroll),
        "select-conversion" => pipeline.required("select-conversion", passes::select_conversion),
        "fold" => pipeline.required("fold", passes::fold),
        "contract" => pipeline.required("contract", passes::contract),
        _ => return false,
    }
    true
}
