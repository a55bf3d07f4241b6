//! The sequences of passes that the targets share.

use super::cleanup::cleanup;
use super::dead_code::dead_code;
use super::inline::inline;
use super::ssa::{ssa, ssa_with_indexed_arrays};
use crate::pipeline::Pipeline;

/// From the reader's output to optimised code that still has vectors and pointers.
pub fn add_early_passes(pipeline: &mut Pipeline) {
    pipeline.required("inline", inline);
    pipeline.optional("ssa", ssa);
    pipeline.optional("cleanup", cleanup);
    pipeline.optional("ssa", ssa_with_indexed_arrays);
    pipeline.optional("dead-code", dead_code);
}

/// After scalarising.
pub fn add_late_passes(pipeline: &mut Pipeline) {
    pipeline.optional("cleanup", cleanup);
    pipeline.required("dead-code", dead_code);
}
