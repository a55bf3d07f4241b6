//! Block order and dominance. They are true between passes, until the code becomes machine code.

mod dominance;
mod order;

pub use dominance::{common_dominator, require_dominance};
pub(crate) use order::nest_loops;
pub use order::require_order;
