//! Passes on machine code, for any target.

pub mod allocate;
