//! Any text is refused or compiled, and one that reads also prints and reads back.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| shoal_properties::damage::text_is_survived(text).unwrap());
