//! The program that any bytes describe has the same effects on every target.
#![no_main]

use shoal_properties::Choices;
use shoal_properties::agreement::Trial;
use shoal_properties::generator::generate;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Trial::new(&generate(&Choices::new(bytes))).and_then(|trial| trial.on_each_target()).unwrap();
});
