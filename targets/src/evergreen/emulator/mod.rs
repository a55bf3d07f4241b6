//! An Evergreen emulator that is stricter than the hardware. `docs/evergreen-emulator.md` lists what it checks.
//!
//! It is written from Mesa's and LLVM's sources and shares only the ABI with the back end, so that it can judge it.

mod alu;
mod control;
pub(crate) mod decode;
mod fetch;
mod launch;
mod memory;
mod opcodes;
mod output;
mod rules;
#[cfg(test)]
pub(crate) mod tests;
mod texture;
mod wave;

pub use launch::run;
