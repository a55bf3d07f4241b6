//! A GT215 emulator that is stricter than the hardware. `docs/tesla-emulator.md` lists what it checks.
//!
//! It is written from envytools and Mesa and shares only the ABI with the back end, so that it can judge it.

mod arithmetic;
mod control;
mod decode;
mod execute;
mod float;
mod instruction;
mod launch;
mod memory;
mod operands;
#[cfg(test)]
mod tests;
mod texture;
mod warp;

pub use launch::run;
