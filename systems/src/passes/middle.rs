//! The sequences of passes that the targets share.
//!
//! Each pass here returns the [`Passes`] that it may have given more to do. A repeated pass leaves out
//! the shaders for which it is still settled.

use bumpalo::Bump;
use shoal_components::storage::Code;
use shoal_components::*;

use super::cleanup::cleanup;
use super::dead_code::dead_code;
use super::fold::fold;
use super::inline::inline;
use super::select_conversion::select_conversion;
use super::ssa::{ssa, ssa_with_indexed_arrays};
use super::unroll::unroll;
use crate::pipeline::Pipeline;

/// A pass over one shader. It invalidates the analyses of a function whose control flow it changes.
#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    settles: Passes,
    run: fn(&mut Ir, &Bump) -> Passes,
}

pub const SSA: Pass = Pass { name: "ssa", settles: Passes::SSA, run: ssa };
pub const INDEXED_SSA: Pass =
    Pass { name: "indexed-ssa", settles: Passes::SSA, run: ssa_with_indexed_arrays };
pub const FOLD: Pass = Pass { name: "fold", settles: Passes::FOLD, run: fold };
pub const CLEANUP: Pass = Pass { name: "cleanup", settles: Passes::CLEANUP, run: cleanup };
pub const DEAD_CODE: Pass = Pass { name: "dead-code", settles: Passes::DEAD_CODE, run: dead_code };
pub const UNROLL: Pass = Pass { name: "unroll", settles: Passes::UNROLL, run: unroll };
pub const SELECT_CONVERSION: Pass =
    Pass { name: "select-conversion", settles: Passes::empty(), run: select_conversion };

impl Pass {
    /// The pass as a system, for every shader.
    pub fn always(self) -> impl FnMut(Code) {
        self.when(|_| true)
    }

    fn unless_settled(self) -> impl FnMut(Code) {
        self.when(move |ir| !ir.shader.settled.contains(self.settles))
    }

    fn when(self, is_due: impl Fn(&Ir) -> bool) -> impl FnMut(Code) {
        move |mut code| {
            code.each_shader(Analyses::CONTROL_FLOW, |ir, bump| {
                if is_due(ir) {
                    let unsettled = (self.run)(ir, bump);
                    ir.shader.settled = (ir.shader.settled | self.settles) - unsettled;
                }
                Ok(())
            });
        }
    }
}

fn repeat(pipeline: &mut Pipeline, passes: &[Pass]) {
    passes.iter().for_each(|pass| pipeline.optional(pass.name, pass.unless_settled()));
}

/// From the reader's output to optimised code that still has vectors and pointers.
fn add_first_passes(pipeline: &mut Pipeline) {
    pipeline.required("inline", inline);
    repeat(pipeline, &[SSA, FOLD, CLEANUP, DEAD_CODE, UNROLL]);
    // What unrolling has made constant frees arrays, which may hold more loops' bounds.
    repeat(pipeline, &[SSA, FOLD, CLEANUP, UNROLL]);
}

/// All that a target which keeps the module needs between its reader and its writer.
pub fn add_module_passes(pipeline: &mut Pipeline) {
    add_first_passes(pipeline);
    repeat(pipeline, &[SSA, FOLD, CLEANUP, DEAD_CODE]);
    pipeline.optional(SELECT_CONVERSION.name, SELECT_CONVERSION.always());
    repeat(pipeline, &[FOLD, CLEANUP, DEAD_CODE, CLEANUP]);
}

/// What a machine target runs between its reader and scalarising.
pub fn add_early_passes(pipeline: &mut Pipeline) {
    add_first_passes(pipeline);
    pipeline.optional(INDEXED_SSA.name, INDEXED_SSA.always());
    repeat(pipeline, &[DEAD_CODE]);
}

/// What a machine target runs once its scalar code is folded. It leaves exact [`Uses`].
pub fn add_late_passes(pipeline: &mut Pipeline) {
    pipeline.optional(CLEANUP.name, CLEANUP.always());
    pipeline.required(DEAD_CODE.name, DEAD_CODE.always());
    pipeline.optional(SELECT_CONVERSION.name, SELECT_CONVERSION.always());
    repeat(pipeline, &[FOLD, CLEANUP]);
    pipeline.required(DEAD_CODE.name, DEAD_CODE.unless_settled());
}
