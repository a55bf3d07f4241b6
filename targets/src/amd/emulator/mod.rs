//! An emulator of Vega, RDNA2 and RDNA3 that is stricter than the hardware. `docs/emulator.md` lists what it checks.
//!
//! It is written from the manuals and shares only the ABI with the back end, so that it can judge it.

mod access;
mod chip;
mod clause;
mod control;
mod export;
mod float;
mod footprint;
mod hazards;
mod image;
mod instruction;
mod launch;
mod machine;
mod memory;
mod names;
mod operand;
mod primitive_shader;
mod scalar;
mod scoreboard;
#[cfg(test)]
mod tests;
mod vector;
mod wave;

use crate::emulation::{bits, fault};
pub use fault::{Error, Fault, FaultKind};
pub use launch::{CodeObject, UndefinedExports, run};
