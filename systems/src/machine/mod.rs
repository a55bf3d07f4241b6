//! Passes on machine code, for any target.

mod allocate;
mod cycles;
pub mod indirect_expansion;
pub mod spill_typing;
mod waves;

pub use allocate::{allocate, note_pressure};
pub use cycles::{Clock, estimate_cycles};
pub use indirect_expansion::indirect_expansion;
pub use spill_typing::spill_typing;
pub use waves::count_waves;
