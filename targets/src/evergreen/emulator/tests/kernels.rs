//! LLVM as the judge: OpenCL kernels that it compiles must give what the host computes.

use object::{Object, ObjectSection, ObjectSymbol};
use shoal_systems::reference::environment::{Launch, Slot, Work, scramble};

use super::{bytes_of, words_of};
use crate::emulation::testing::judge;
use crate::evergreen::abi::{Interface, Program, Resource};
use crate::evergreen::emulator::run;

const GROUP: usize = 96;
const INVOCATIONS: usize = 2 * GROUP;
const SEED: u32 = 0x9e37_79b9;

/// What a kernel leaves at an index of its output.
type Expectation = fn(&[u32], usize) -> u32;

macro_rules! kernels {
    ($($name:literal: $expectation:expr,)*) => {
        [$(($name, concat!(include_str!("kernels/prelude.cl"), include_str!(concat!("kernels/", $name, ".cl"))), $expectation)),*]
    };
}

const KERNELS: [(&str, &str, Expectation); 10] = kernels! {
    "hash": |input, id| {
        let x = input[id] ^ SEED;
        let x = (x ^ x >> 16).wrapping_mul(0x7feb_352d);
        let x = x.rotate_left(7).wrapping_add((x as i32 >> 3) as u32);
        x.wrapping_add(x.count_ones() + (x | 1).leading_zeros() + (x >> 5 & 0x3ff))
    },
    "division": |input, id| {
        let (x, y) = (input[id], input[id + 1] >> (id & 31) | 1);
        (x / y).wrapping_add((x % y).wrapping_mul(3)).wrapping_add((x as i32 / (id as i32 + 2)) as u32)
    },
    "floats": |input, id| {
        let (x, y) = ((input[id] & 0xffff) as f32 * 0.37 - 9000.0, input[id + 1] as i32 as f32);
        let z = x.mul_add(x, y) + x.floor() * x.abs();
        (if x > 100.0 { z } else { -z }).to_bits().wrapping_add(x as i32 as u32)
    },
    "collatz": |input, id| {
        let next = |&x: &u32| (x != 1).then_some(if x & 1 == 1 { 3 * x + 1 } else { x / 2 });
        std::iter::successors(Some((input[id] & 255) + 1), next).count() as u32 - 1
    },
    "branches": |input, id| {
        input[id..id + (id & 7)].iter().fold(SEED, |sum, &x| match x & 1 {
            1 => input[..x as usize >> 30].iter().fold(sum, |sum, &y| sum.wrapping_mul(3).wrapping_add(y)),
            _ => sum ^ input[x as usize >> 26],
        })
    },
    "shared": |input, id| {
        let (tile, lane) = (&input[id - id % GROUP..], id % GROUP);
        tile[GROUP - 1 - lane].wrapping_sub(tile[lane / 2])
    },
    "histogram": |input, id| {
        let tile = &input[id - id % GROUP..];
        (0..GROUP).filter(|&lane| tile[lane] as usize & 15 == id & 15).sum::<usize>() as u32
    },
    "array": |input, id| {
        let mut table = input[id..id + 6].to_vec();
        table[input[id] as usize & 3] = SEED;
        table[id % 6].wrapping_add(table[1])
    },
    "vectors": |input, id| input[id ^ 3].wrapping_mul(5).wrapping_add(input[id] >> 3),
    "wide": |input, id| {
        let x = (u64::from(input[id]) * u64::from(input[id + 1])).wrapping_add(u64::from(SEED) << 29) >> (id & 63);
        x as u32 ^ (x >> 32) as u32
    },
};

/// Under LLVM's ABI the arguments are in constant buffer 0, and resource 1 and RAT 0 are all of memory.
fn compile(source: &str) -> Option<Program> {
    let flags = "-x cl -O2 -target r600 -mcpu=cypress -nogpulib -cl-no-stdinc -S -emit-llvm -o - -";
    let module = judge("clang-22", flags, source.as_bytes())?;
    let bytes = judge("llc-22", "-mtriple=r600 -mcpu=cypress -filetype=obj -o -", &module)?;
    let file = object::File::parse(&bytes[..]).unwrap();
    let section = |name| file.section_by_name(name).unwrap().data().unwrap();
    let (kernel, resources) = (file.symbol_by_name("test").unwrap(), words_of(section(".AMDGPU.config"))[1]);
    let memory = Resource::Buffer(Slot::default());
    let interface = Interface {
        workgroup_size: [GROUP as u32, 1, 1],
        registers: resources & 0xff,
        stack_entries: resources >> 8 & 0xff,
        lds_bytes: 4 * GROUP as u32,
        constant_buffers: vec![Resource::Root],
        resources: vec![Resource::Root, memory],
        rats: vec![memory],
        ..Interface::default()
    };
    let code = words_of(&section(".text")[kernel.address() as usize..][..kernel.size() as usize]);
    Some(Program { interface, code })
}

/// Each kernel's name and program, or none if LLVM is not installed.
pub fn compiled() -> impl Iterator<Item = (&'static str, Program)> {
    KERNELS.into_iter().map_while(|(name, source, _)| Some((name, compile(source)?)))
}

#[test]
fn kernels_from_llvm_give_what_the_host_computes() {
    let input: Vec<u32> = (0..INVOCATIONS as u64 + 8).map(|index| scramble(index) as u32).collect();
    let arguments = [&[0; 9][..], &[0, 4 * INVOCATIONS as u32, SEED, 0]].concat();
    let mut launch =
        Launch { push_constants: bytes_of(&arguments), work: Work::Compute([2, 1, 1]), ..Launch::default() };
    let memory = launch.memory.add(bytes_of(&[&[0; INVOCATIONS][..], &input].concat()));
    launch.buffers.insert(Slot::default(), memory);
    for ((name, program), (_, _, expectation)) in compiled().zip(KERNELS) {
        let effects = run(&program, &launch).unwrap_or_else(|error| panic!("{name}: {error}"));
        let expected: Vec<u32> = (0..INVOCATIONS).map(|id| expectation(&input, id)).collect();
        assert_eq!(words_of(effects.memory.bytes(memory))[..INVOCATIONS], expected, "{name}");
    }
}
