//! SSA rename.
//!
//! Turns function and private variables into values, with pruned phis. A variable whose pointer is
//! used by anything but a load, a store or an access chain stays in memory. Structs and arrays split as
//! far as they are written in parts. An array with an index that is not constant stays in memory, until
//! [`ssa_with_indexed_arrays`] makes it one wide value; if it only ever holds one constant, that
//! becomes its initialiser and its stores go.
//!
//! Needs inlining to have run, or private variables that other functions use stay. Preserves control flow.

mod access;
mod phis;
mod rename;
mod variables;
mod wide;

use bumpalo::Bump;
use shoal_components::*;

use crate::analysis::require_dominance;
use phis::Phis;
use variables::Variables;

/// Leaves dynamically indexed arrays in memory, since unrolling may yet make their indices constant.
pub fn ssa(ir: &mut Ir, bump: &Bump) -> Passes {
    promote_variables(ir, bump, 0)
}

/// The last run: a dynamically indexed array that fits the target's limit becomes one wide value.
pub fn ssa_with_indexed_arrays(ir: &mut Ir, bump: &Bump) -> Passes {
    promote_variables(ir, bump, ir.indexed_array_words())
}

fn promote_variables(ir: &mut Ir, bump: &Bump, wide_words: u32) -> Passes {
    let mut unsettled = Passes::empty();
    for function in ir.function_ids() {
        let Some(mut variables) = Variables::declared_for(ir, function, bump) else { continue };
        require_dominance(ir, function, bump);
        variables.survey(ir, function);
        if variables.decide(ir, function, wide_words) {
            let phis = Phis::place(ir, function, &variables, bump);
            rename::rename(ir, function, &variables, phis, bump);
            unsettled = Passes::all();
        }
    }
    unsettled
}
