//! Analyses and passes. Internal to `shoal-compiler`: nothing here is a stable API.

pub mod allocate;
pub mod analysis;
pub mod batch;
pub mod environment;
pub mod evaluate;
pub mod interpreter;
pub mod passes;
pub mod pipeline;
pub mod verify;
