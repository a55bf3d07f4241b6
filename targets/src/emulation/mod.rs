//! What the emulators share. No back end uses it.

pub mod atomic;
pub mod bits;
pub mod fault;
pub mod float;
pub mod storage;
#[cfg(test)]
pub mod testing;
