//! Shoal, a batch shader compiler.

// These two are public only for the binary and the fuzz targets, and may change in any release.
#[doc(hidden)]
pub mod archive;
#[doc(hidden)]
pub mod cli;

mod check;
mod console;
mod digest;
mod engine;
mod error;
mod input;
mod interrupt;
mod limits;
mod output;
mod statistics;
mod store;
mod threads;
