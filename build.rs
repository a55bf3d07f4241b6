//! Links the program at a fixed address on GNU/Linux. Otherwise each start relocates some 75 pages of tables.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name, wanted| var(name).is_ok_and(|value| value == wanted);
    let flags = var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let is_left_to_us = !flags.contains("relocation-model") && !flags.contains("crt-static");
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && is_left_to_us {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
