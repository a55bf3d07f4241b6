//! Front and back ends. Internal to `shoal-compiler`: nothing here is a stable API.

pub mod gfx900;
