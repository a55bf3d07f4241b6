//! The passes that a file test can name.

use shoal_systems::pipeline::Pipeline;

/// False for an unknown name.
pub fn add(pipeline: &mut Pipeline, name: &str) -> bool {
    match name {
        "order" => pipeline.required("order", order),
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
