//! The passes that a file test can name.

use shoal_systems::passes::{self, middle};
use shoal_systems::pipeline::Pipeline;

/// False for an unknown name.
pub fn add(pipeline: &mut Pipeline, name: &str) -> bool {
    match name {
        "order" => pipeline.required("order", order),
        "inline" => pipeline.required("inline", passes::inline::inline),
        "ssa" => pipeline.required("ssa", middle::SSA.always()),
        "indexed-ssa" => pipeline.required("indexed-ssa", middle::INDEXED_SSA.always()),
        "cleanup" => pipeline.required("cleanup", middle::CLEANUP.always()),
        "dead-code" => pipeline.required("dead-code", middle::DEAD_CODE.always()),
        "unroll" => pipeline.required("unroll", middle::UNROLL.always()),
        "select-conversion" => pipeline.required("select-conversion", middle::SELECT_CONVERSION.always()),
        "fold" => pipeline.required("fold", passes::middle::FOLD.always()),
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
