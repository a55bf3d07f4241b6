//! Specialises and optimises a shader at build time, for the program to embed.

use std::{env, error::Error, fs, path::Path};

use shoal::{Compiler, Options, Shader, Target};

const SOURCE: &str = "../shaders/blur.comp.spv";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let compiler = Compiler::new(Options::new(Target::Spirv).specialize(true).strip(true));
    let output = compiler.compile(&Shader::new(&fs::read(SOURCE)?).constant(0, 3))?;
    for warning in output.warnings() {
        println!("cargo::warning={SOURCE}: {warning}");
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("blur.spv"), output.bytes())?;
    Ok(())
}
