//! AMD Evergreen (Radeon HD 5000).

pub mod abi;
pub mod emulator;
