//! The passes that every target shares.

pub mod expand_division;
pub mod scalarize;
