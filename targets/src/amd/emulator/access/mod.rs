//! Memory instructions. Each encoding finds its addresses, and a `Transfer` moves the data.

mod atomic;
mod buffer;
mod descriptor;
mod flat;
mod format;
mod lds;
mod scalar_load;
mod transfer;
mod typed;

pub use atomic::{ATOMICS, Atomic};
pub use buffer::BufferInstruction;
pub use descriptor::BufferDescriptor;
pub use flat::FlatInstruction;
pub use format::Format;
pub use lds::LdsInstruction;
pub use scalar_load::ScalarLoad;
pub use transfer::{Half, check_dlc, in_lane};
