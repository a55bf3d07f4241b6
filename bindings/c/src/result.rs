//! A `shoal_result`, with the memory that it points to.

use std::ffi::c_char;
use std::ptr;

use shoal::Output;

use crate::status::{Fault, Status, c_string};

/// `shoal_statistic`.
#[repr(C)]
struct Statistic {
    name: *const c_char,
    value: u64,
}

/// C sees the fields before `storage`. They point into its heap blocks, which stay put when it moves.
#[repr(C)]
pub struct OwnedResult {
    status: Status,
    message: *const c_char,
    code: *const u32,
    size: usize,
    interface_text: *const c_char,
    statistics: *const Statistic,
    statistic_count: usize,
    limited_by: *const c_char,
    storage: Storage,
}

#[derive(Default)]
struct Storage {
    texts: Vec<Vec<u8>>,
    words: Vec<u32>,
    statistics: Vec<Statistic>,
}

impl Storage {
    fn keep(&mut self, text: &str) -> *const c_char {
        let bytes = c_string(text).into_bytes_with_nul();
        let start = bytes.as_ptr().cast();
        self.texts.push(bytes);
        start
    }
}

impl OwnedResult {
    pub fn new(outcome: &Result<Output, Fault>) -> Self {
        let mut storage = Storage::default();
        let (status, message) = match outcome {
            Ok(output) => (Status::Ok, storage.keep(&output.warnings().join("\n"))),
            Err(fault) => (fault.status, storage.keep(&fault.message)),
        };
        let output = outcome.as_ref().ok();
        for (name, value) in output.into_iter().flat_map(Output::statistics) {
            let name = storage.keep(name);
            storage.statistics.push(Statistic { name, value });
        }
        let bytes = output.map_or(&[][..], Output::bytes);
        storage.words = aligned(bytes);
        Self {
            status,
            message,
            code: output.map_or(ptr::null(), |_| storage.words.as_ptr()),
            size: bytes.len(),
            interface_text: output.and_then(Output::interface).map_or(ptr::null(), |text| storage.keep(text)),
            statistics: output.map_or(ptr::null(), |_| storage.statistics.as_ptr()),
            statistic_count: storage.statistics.len(),
            limited_by: output.and_then(Output::limited_by).map_or(ptr::null(), |name| storage.keep(name)),
            storage,
        }
    }
}

/// Vulkan takes a module as a pointer to words, and a `Vec<u8>` promises no alignment.
fn aligned(bytes: &[u8]) -> Vec<u32> {
    let (whole, rest) = bytes.as_chunks();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    whole.iter().chain([&last]).map(|&word| u32::from_ne_bytes(word)).collect()
}
