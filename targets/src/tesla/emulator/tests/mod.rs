//! The programs are in envyas's syntax. `encodings.txt` holds what it makes of each line.

mod faults;
mod fragments;
mod programs;

use shoal_systems::reference::environment::{Launch, Slot};

use super::run;
use crate::emulation::fault::Error;
use crate::tesla::abi::{Compute, ConstantBuffer, DriverValue, Interface, Program, ProgramType};

const LANES: u32 = 64;
const TABLE: [u32; 4] = [10, 20, 30, 0x8000_fffe];

/// An instruction is long unless it says `short`.
fn assemble(text: &str) -> Vec<u32> {
    let words = |line: &str| {
        let wanted = line.strip_prefix("short ").map_or(format!("long {line}"), str::to_owned);
        let mut known = include_str!("encodings.txt").lines().filter_map(|row| row.split_once("  "));
        let found = known.find(|row| row.1 == wanted || row.1 == line && row.0.contains(' '));
        let (words, _) = found.unwrap_or_else(|| panic!("encodings.txt lacks {line}"));
        words.split(' ').map(|word| u32::from_str_radix(word, 16).unwrap())
    };
    text.split(';').map(str::trim).flat_map(words).collect()
}

/// Two warps, with `g0[]` holding a zero for each lane. Gives that buffer.
fn compute(text: &str) -> Result<Vec<u32>, Error> {
    let compute = Compute {
        workgroup_size: [LANES, 1, 1],
        shared_bytes: 4 * LANES,
        global_buffers: vec![Slot::default()],
    };
    let interface = Interface {
        program_type: ProgramType::Compute(compute),
        registers: 8,
        local_bytes: 32,
        constant_buffers: vec![ConstantBuffer::Data, ConstantBuffer::DriverValues],
        constant_data: TABLE.map(u32::to_le_bytes).concat(),
        driver_values: vec![DriverValue::BufferBytes(Slot::default())],
        ..Interface::default()
    };
    let mut launch = Launch { step_limit: Some(5000), ..Launch::default() };
    let buffer = launch.memory.add(vec![0; 4 * LANES as usize]);
    launch.buffers.insert(Slot::default(), buffer);
    let effects = run(&Program { interface, code: assemble(text) }, &launch)?;
    Ok(effects.memory.bytes(buffer).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}
