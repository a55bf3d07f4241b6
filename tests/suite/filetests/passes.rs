//! The passes that a file test can name.

use shoal_systems::passes;
use shoal_systems::pipeline::Pipeline;

/// False for an unknown name.
pub fn add(pipeline: &mut Pipeline, name: &str) -> bool {
    match name {
        "order" => pipeline.required("order", order),
        "inline" => pipeline.required("inline", passes::inline::inline),
        "ssa" => pipeline.required("ssa", passes::ssa::ssa),
        "ssa-indexed" => pipeline.required("ssa-indexed", passes::ssa::ssa_with_indexed_arrays),
        "cleanup" => pipeline.required("cleanup", passes::cleanup::cleanup),
        "dead-code" => pipeline.required("dead-code", passes::dead_code::dead_code),
        "fold" => pipeline.required("fold", passes::fold::fold),
        "contract" => pipeline.required("contract", passes::contract::contract),
        _ => return false,
    }
    true
}

fn order(mut code: shoal_components::storage::Code) {
    code.each_shader(shoal_components::Analyses::all(), |ir, bump| {
        ir.function_ids().for_each(|function| shoal_systems::analysis::require_order(ir, function, bump));
        Ok(())
    });
}
