//! Compiles a stream of variants on all cores, and prints what each costs: `cargo run --example variants`.

use shoal::{Compiler, Options, Shader, Target};

fn main() -> Result<(), shoal::Error> {
    let lighting = Shader::new(include_bytes!("shaders/lighting.frag.spv"));
    let light_counts = 1..=8;
    let variants = light_counts.clone().map(|count| lighting.clone().constant(0, count));

    let compiler = Compiler::new(Options::new(Target::Gfx900));
    for (count, output) in light_counts.zip(compiler.compile_all(variants)) {
        let output = output?;
        let [instructions, registers] =
            ["instructions", "vgprs"].map(|name| output.statistic(name).unwrap_or(0));
        println!("{count} lights: {instructions} instructions, {registers} vector registers");
    }
    Ok(())
}
