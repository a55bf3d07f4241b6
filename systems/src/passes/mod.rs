//! The passes that every target shares. Each is a system, which a target lists in its pipeline.

mod claims;
mod cleanup;
pub mod constructs;
mod contract;
mod cost;
mod dead_code;
mod divergence;
pub mod edit;
mod expand_division;
mod fold;
mod frequencies;
mod inline;
mod linearize;
mod scalarize;
mod select_conversion;
mod ssa;
mod unroll;
mod variable_pointers;

pub use cleanup::cleanup;
pub use contract::contract;
pub use dead_code::{dead_code, mark_and_sweep};
pub use divergence::divergence;
pub use expand_division::expand_division;
pub use fold::fold;
pub use frequencies::frequencies;
pub use inline::inline;
pub use linearize::linearize;
pub use scalarize::scalarize;
pub use select_conversion::select_conversion;
pub use ssa::{indexed_ssa, ssa};
pub use unroll::unroll;
pub use variable_pointers::variable_pointers;
