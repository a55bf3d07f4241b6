//! Shoal, a batch shader compiler.
