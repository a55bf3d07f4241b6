//! A Gen9 EU emulator that is stricter than the hardware. `docs/gen9-emulator.md` lists what it checks.
//!
//! It is written from the manuals and shares only the ABI with the back end, so that it can judge it.

mod arithmetic;
mod control;
mod decode;
mod execute;
mod instruction;
mod launch;
mod machine;
mod message;
mod rules;
#[cfg(test)]
mod tests;
mod thread;

pub use launch::run;
