//! Tests written in assembly find their bytes in `encodings.txt`, so they need no assembler.

mod decoder;
mod expressions;
mod faults;
mod graphics;
mod instructions;
mod kernels;

use shoal_components::pipeline_state::{DescriptorKind, Stage};
use shoal_systems::reference::environment::{BufferId, Effects, Launch, Slot, Work, scramble};

use super::memory::little_endian;
use super::{Error, UndefinedExports, run};
use crate::amd::abi::{BindingPlace, Interface, Program, descriptor_stride};
use crate::emulation::testing::judge;

/// Denormals are kept in 16 and 64 bits, and flushed in 32.
const USUAL_FLOAT_MODE: u8 = 0xc0;

fn compile_opencl(source: &str, options: &str) -> Option<Vec<u8>> {
    let fixed =
        "-x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -ffp-contract=off -c - -o -";
    judge("clang-22", &format!("{options} {fixed}"), source.as_bytes())
}

fn encodings() -> impl Iterator<Item = (&'static str, Vec<u32>)> {
    include_str!("encodings.txt").lines().map(|line| {
        let (words, text) = line.split_once(';').unwrap();
        (text.trim(), words.split_whitespace().map(|word| u32::from_str_radix(word, 16).unwrap()).collect())
    })
}

/// Instructions end at a semicolon.
fn assemble(listing: &str) -> Vec<u32> {
    let encode = |line: &str| match encodings().find(|(text, _)| *text == line) {
        Some((_, words)) => words,
        None => panic!("encodings.txt lacks `{line}`"),
    };
    listing.split(';').map(str::trim).filter(|line| !line.is_empty()).flat_map(encode).collect()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks(4).map(|word| little_endian(word) as u32).collect()
}

fn random_words(count: usize, seed: u64) -> Vec<u32> {
    (0..count as u64).map(|index| scramble(seed << 32 | index) as u32).collect()
}

fn slot(binding: u32) -> Slot {
    Slot { binding, ..Slot::default() }
}

fn launch_with(buffers: &[&[u32]], work: Work) -> Launch {
    let mut launch = Launch { work, step_limit: Some(5_000_000), ..Launch::default() };
    for (buffer, binding) in buffers.iter().zip(0..) {
        let buffer = launch.memory.add(buffer.iter().flat_map(|word| word.to_le_bytes()).collect());
        launch.buffers.insert(slot(binding), buffer);
    }
    launch
}

fn buffer(effects: &Effects, number: u32) -> Vec<u32> {
    words(effects.memory.bytes(BufferId(number)))
}

/// Binding N of set 0 lies at 48 times N.
fn program(stage: Stage, kinds: &[DescriptorKind], code: Vec<u32>) -> Program {
    let place = |(&kind, binding)| BindingPlace {
        set: 0,
        binding,
        kind,
        count: 1,
        offset: 48 * binding,
        stride: descriptor_stride(kind),
    };
    let interface = Interface {
        stage,
        vgprs: 16,
        sgprs: 40,
        scratch_bytes: 16,
        lds_bytes: 1024,
        float_mode: USUAL_FLOAT_MODE,
        workgroup_size: [64, 1, 1],
        bindings: kinds.iter().zip(0..).map(place).collect(),
        ..Interface::default()
    };
    Program { interface, code }
}

/// Leaves the buffer's descriptor in `s[12:15]` and four times the lane number in `v1`.
const COMPUTE_START: &str = "s_load_dwordx2 s[12:13], s[4:5], 0x100; s_waitcnt lgkmcnt(0);
    s_load_dwordx4 s[12:15], s[12:13], 0x0; v_lshlrev_b32 v1, 2, v0; s_waitcnt lgkmcnt(0);";
const STORE_V2: &str = "; buffer_store_dword v2, v1, s[12:15], 0 offen";

/// Runs one wave on one buffer, and returns the buffer.
fn run_compute(body: &str, float_mode: u8, contents: &[u32]) -> Result<Vec<u32>, Error> {
    let code = assemble(&format!("{COMPUTE_START} {body}; s_endpgm"));
    let mut program = program(Stage::Compute, &[DescriptorKind::Buffer], code);
    program.interface.float_mode = float_mode;
    let launch = Launch { step_limit: Some(1000), ..launch_with(&[contents], Work::default()) };
    Ok(buffer(&run(&program, &launch, UndefinedExports::Fault)?, 0))
}
