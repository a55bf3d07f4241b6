//! Facts about a function that several passes need. Each is computed only when it is stale.

mod dominance;
mod nesting;
mod order;

pub use dominance::{common_dominator, require_dominance};
pub use nesting::{enclosing_headers, find_enclosing_headers};
pub use order::require_order;
