//! Any words are refused or compiled, by every target.
#![no_main]

use shoal_properties::{Choices, damage, spirv_job, to_bytes, to_words};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    damage::is_survived(&spirv_job(&to_words(bytes))).unwrap();
});

// Few changes of single bytes get past the decoder, so most changes are of whole operands.
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    if seed.is_multiple_of(4) {
        return libfuzzer_sys::fuzzer_mutate(bytes, size, max_size);
    }
    let damaged = to_bytes(&damage::damaged(&to_words(&bytes[..size]), &mut Choices::from_seed(seed.into())));
    bytes[..damaged.len()].copy_from_slice(&damaged);
    damaged.len()
});
