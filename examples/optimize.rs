//! Optimises one module: `cargo run --example optimize -- IN.spv OUT.spv`.

use std::{env, error::Error, fs};

use shoal::{Compiler, Options, Shader, Target};

fn main() -> Result<(), Box<dyn Error>> {
    let [input, output] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: optimize IN.spv OUT.spv".into());
    };
    let spirv = fs::read(input)?;
    let compiler = Compiler::new(Options::new(Target::Spirv).strip(true));
    let optimised = compiler.compile(&Shader::new(&spirv))?;
    fs::write(output, optimised.bytes())?;
    println!("{} bytes became {}", spirv.len(), optimised.bytes().len());
    Ok(())
}
