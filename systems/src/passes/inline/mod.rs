//! Inlining.
//!
//! Gives entry points without calls, and removes the functions that they called. A target that keeps
//! the module also keeps the calls of a function that is marked `DontInline`, or whose body SPIR-V
//! could not express in its caller. Preserves the analyses of a function that calls nothing.

mod call_graph;
mod dominance;
mod returns;
mod splice;

use bumpalo::Bump;
use shoal_components::view::EditFlow;
use shoal_components::{BlockId, Failure, FlowIr, Kind, Op};

use self::call_graph::{CallGraph, Role};
use self::returns::merge_returns;
use self::splice::Splicer;

pub fn inline(mut code: EditFlow) {
    code.each_shader(inline_calls);
}

fn inline_calls(ir: &mut FlowIr, bump: &Bump) -> Result<(), Failure> {
    if ir.count(Kind::Function) < 2 && !ir.has_any([Op::Call]) {
        return Ok(());
    }
    let graph = CallGraph::new(ir, bump)?;
    for function in ir.function_ids() {
        if graph.nodes[function].role == Role::Inlined {
            if graph.nodes[function].in_continue {
                returns::return_after_kills(ir, function);
            }
            merge_returns(ir, function, bump);
        }
    }
    let mut splicer = Splicer::new(ir, &graph, bump);
    for function in ir.function_ids() {
        if graph.nodes[function].role == Role::Kept && graph.nodes[function].calls.count > 0 {
            splicer.inline_into(ir, function);
        }
    }
    for function in ir.function_ids() {
        if graph.nodes[function].role != Role::Kept && ir.has_body(function) {
            ir.functions[function].first_block = BlockId::NONE;
            ir.functions[function].last_block = BlockId::NONE;
        }
    }
    Ok(())
}
