//! Intel Gen9, from Skylake to Comet Lake.

pub mod abi;
pub mod emulator;
