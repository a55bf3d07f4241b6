//! The first bytes choose a route, and the rest a program, which must keep its effects on that route.
#![no_main]

use shoal_properties::Choices;
use shoal_properties::agreement::Trial;
use shoal_properties::generator::{generate, generate_plain};
use shoal_properties::route::Route;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut choices = Choices::new(bytes);
    let route = Route::chosen(&mut choices);
    let module = if route.is_older() { generate_plain(&choices) } else { generate(&choices) };
    Trial::new(&module).and_then(|trial| trial.blaming(route)).unwrap();
});
