//! The passes that every target shares.

pub mod cleanup;
pub mod contract;
mod cost;
pub mod dead_code;
pub mod divergence;
pub mod edit;
pub mod expand_division;
pub mod fold;
pub mod inline;
pub mod linearize;
pub mod middle;
pub mod scalarize;
pub mod select_conversion;
pub mod ssa;
pub mod unroll;
