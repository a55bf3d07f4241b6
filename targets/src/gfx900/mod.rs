//! AMD Vega.

pub mod abi;
pub mod emulator;
