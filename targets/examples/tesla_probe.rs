//! Lets `scripts/tesla_models.py` run raw code in the Tesla emulator.
//!
//! Each line of the input is `STAGE STEPS CODE / DATA`, where the stage is `cp` or `fp` and the rest is in hexadecimal
//! words. A compute shader runs one warp for each 512 bytes of the data, which is `g0[]`. The answer is a line with
//! the data after the run, or with the kind of fault.

use std::error::Error;
use std::num::ParseIntError;

use shoal_systems::reference::environment::{Fragments, Launch, Primitive, Quad, Slot, Work};
use shoal_targets::tesla::abi::{Compute, Fragment, Interface, MAX_REGISTERS, Program, ProgramType};
use shoal_targets::tesla::emulator::run;

fn words(text: &str) -> Result<Vec<u32>, ParseIntError> {
    text.split_whitespace().map(|word| u32::from_str_radix(word, 16)).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    for line in std::io::stdin().lines() {
        let line = line?;
        let (stage, rest) = line.split_once(' ').ok_or("no stage")?;
        let (code, data) = rest.split_once('/').ok_or("no data")?;
        let (code, data) = (words(code)?, words(data)?);
        let (&steps, code) = code.split_first().ok_or("no step limit")?;
        let mut launch = Launch { step_limit: Some(steps.into()), ..Launch::default() };
        let buffer = launch.memory.add(data.iter().flat_map(|word| word.to_le_bytes()).collect());
        launch.buffers.insert(Slot::default(), buffer);
        let program_type = if stage == "cp" {
            launch.work = Work::Compute([data.len().div_ceil(128).max(1) as u32, 1, 1]);
            let global_buffers = vec![Slot::default()];
            ProgramType::Compute(Compute { workgroup_size: [32, 1, 1], shared_bytes: 0, global_buffers })
        } else {
            let (primitives, quads) = (vec![Primitive::default()], vec![Quad::default()]);
            launch.work = Work::Fragment(Fragments { primitives, quads, ..Fragments::default() });
            ProgramType::Fragment(Fragment::default())
        };
        let interface = Interface { program_type, registers: MAX_REGISTERS, ..Interface::default() };
        match run(&Program { interface, code: code.to_vec() }, &launch) {
            Ok(effects) => {
                let data = effects.memory.bytes(buffer).as_chunks().0.iter();
                let text: Vec<_> = data.map(|&word| format!("{:x}", u32::from_le_bytes(word))).collect();
                println!("{}", text.join(" "));
            }
            Err(error) => println!("{:?}", error.fault_kind().ok_or(error)?),
        }
    }
    Ok(())
}
