//! The IR. Internal to `shoal-compiler`: nothing here is a stable API.

pub mod pipeline_state;
