//! Passes on machine code, for any target.

mod allocate;
pub mod indirect_expansion;
pub mod spill_typing;

pub use allocate::allocate;
pub use indirect_expansion::indirect_expansion;
pub use spill_typing::spill_typing;
