//! Full unrolling of loops whose trip count is known.
//!
//! Inner loops go first. What is constant in a trip is folded as the trip is copied, so a loop whose
//! bounds come from an outer counter is unrolled in the next round. Other breaks and continues survive as
//! jumps ahead, which the clean-up turns into `if`s where it can.
//!
//! Needs SSA form and clean control flow, and gives both. Preserves the analyses of a function in which
//! no loop is unrolled.

mod choose;
mod copy;
pub(super) mod trips;

use bumpalo::Bump;
use shoal_components::view::EditFlow;
use shoal_components::{FlowIr, Passes};

use super::cleanup::{Readers, finish_edits};

/// A round takes one level of each nest. The bound keeps the pass linear.
const MAX_ROUNDS: usize = 8;

pub fn unroll(mut code: EditFlow) {
    code.each_unsettled(Passes::UNROLL, unroll_loops);
}

fn unroll_loops(ir: &mut FlowIr, bump: &Bump) -> Passes {
    let mut unsettled = Passes::empty();
    for function in ir.function_ids() {
        for _ in 0..MAX_ROUNDS {
            let plans = choose::choose_loops(ir, function, bump);
            if plans.is_empty() {
                break;
            }
            let is_nested = plans.iter().any(|plan| plan.is_in_nest);
            copy::copy_trips(ir, &plans, bump);
            let escapes = plans.iter().any(|plan| !plan.escaping.is_empty());
            finish_edits(ir, function, if escapes { Readers::Unresolved } else { Readers::Resolved }, bump);
            unsettled = Passes::SSA | Passes::FOLD | Passes::DEAD_CODE;
            if !is_nested {
                break;
            }
        }
    }
    unsettled
}
