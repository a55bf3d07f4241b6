//! Analyses and passes. Internal to `shoal-compiler`: nothing here is a stable API.

pub mod analysis;
pub mod batch;
pub mod evaluate;
pub mod machine;
pub mod passes;
pub mod pipeline;
pub mod reference;
pub mod verify;
