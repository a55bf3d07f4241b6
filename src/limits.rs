//! Limits on sizes. Those on input are checked before anything of that size is read or allocated.

use shoal_components::{Failure, FailureKind};

const MIB: u64 = 1 << 20;

/// The largest SPIR-V module or text IR file.
pub const MODULE_BYTES: u64 = 32 * MIB;

/// The largest archive entry, stored or inflated: the largest module fits, even as base64.
pub const ENTRY_BYTES: u64 = 48 * MIB;

/// The most libraries that one graphics pipeline may link, directly or not. Vulkan has four parts.
pub const LINKED_LIBRARIES: usize = 64;

/// The most descriptor sets in a pipeline layout. Drivers allow 32 at most.
pub const DESCRIPTOR_SETS: usize = 256;

/// How many ways links may give to one folder. A few that lead to each other can give billions.
pub const WAYS_TO_A_FOLDER: u32 = 1024;

/// The lowest cap on vector registers.
pub const MIN_REGISTERS: u32 = 24;

/// A batch has a few thousand instructions, so that its world stays in L2.
pub fn is_batch_full(jobs: usize, words: usize) -> bool {
    jobs >= 64 || words >= 12_000
}

/// A pass's arena panics when the host has no more memory, which reads like a fault of the pass.
pub fn is_out_of_memory(failure: &Failure) -> bool {
    failure.kind() == FailureKind::Internal && failure.cause().contains("out of memory")
}

#[derive(Debug, thiserror::Error)]
#[error("{what} is larger than the limit of {} MiB", limit / MIB)]
pub struct OverLimit {
    what: &'static str,
    size: u64,
    limit: u64,
}

impl From<OverLimit> for Failure {
    fn from(error: OverLimit) -> Self {
        Self::unsupported(error.to_string()).at(format!("{} bytes", error.size))
    }
}

pub fn check_module_size(size: u64) -> Result<(), OverLimit> {
    check("the module", size, MODULE_BYTES)
}

pub fn check_entry_size(size: u64) -> Result<(), OverLimit> {
    check("the entry", size, ENTRY_BYTES)
}

fn check(what: &'static str, size: u64, limit: u64) -> Result<(), OverLimit> {
    if size > limit { Err(OverLimit { what, size, limit }) } else { Ok(()) }
}
