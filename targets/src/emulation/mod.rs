//! What the emulators share. No back end uses it.

pub mod atomic;
pub mod bits;
pub mod fault;
pub mod float;
#[cfg(test)]
pub mod testing;
