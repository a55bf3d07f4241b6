//! NVIDIA Tesla (GT215).

pub mod abi;
pub mod emulator;
