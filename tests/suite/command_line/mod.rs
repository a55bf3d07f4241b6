//! `compile`, `opt`, `cache` and the store, through the binary.

mod archives;
mod compile;
mod files;
mod flags;
mod fossil;
mod linking;
mod opt;
#[cfg(target_os = "linux")]
mod overwriting;
mod state;
mod store;
