//! Analyses and passes. Internal to `shoal-compiler`: nothing here is a stable API.
