//! `compile`, `opt`, `cache` and the store, through the binary.

mod archives;
mod compile;
mod files;
mod fossil;
mod opt;
mod store;
