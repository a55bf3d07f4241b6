//! Tests written in assembly find their bytes in `encodings/`, so they need no assembler.

mod decoder;
mod expressions;
mod faults;
mod graphics;
mod hazards;
mod instructions;
mod kernels;
mod rdna_faults;
mod rdna_graphics;
mod rdna_instructions;

use shoal_components::pipeline_state::{DescriptorKind, Stage};
use shoal_systems::reference::environment::{BufferId, Effects, Launch, Slot, Work, scramble};

use super::chip::{Author, Chip, Generation};
use super::memory::little_endian;
use super::{Error, FaultKind, UndefinedExports, run};
use crate::amd::abi::{BindingPlace, Interface, Program, descriptor_stride};
use crate::emulation::testing::judge;

/// Denormals are kept in 16 and 64 bits, and flushed in 32.
const USUAL_FLOAT_MODE: u8 = 0xc0;

const VEGA: Chip = Chip { generation: Generation::Vega, lanes: 64, author: Author::Shoal };
const RDNA2_32: Chip = Chip { generation: Generation::Rdna2, lanes: 32, ..VEGA };
const RDNA2_64: Chip = Chip { generation: Generation::Rdna2, ..VEGA };
const RDNA3_32: Chip = Chip { generation: Generation::Rdna3, lanes: 32, ..VEGA };
const RDNA3_64: Chip = Chip { generation: Generation::Rdna3, ..VEGA };
const RDNA: [Chip; 4] = [RDNA2_32, RDNA2_64, RDNA3_32, RDNA3_64];
const GENERATIONS: [Chip; 3] = [VEGA, RDNA2_32, RDNA3_32];

fn processor(chip: Chip) -> &'static str {
    chip.pick(["gfx900", "gfx1030", "gfx1100"])
}

fn clang_options(chip: Chip) -> String {
    let wave_size = if chip.is_rdna() && chip.lanes == 64 { " -mwavefrontsize64" } else { "" };
    format!("-mcpu={}{wave_size} -nogpulib -c - -o -", processor(chip))
}

fn compile_opencl(chip: Chip, source: &str, options: &str) -> Option<Vec<u8>> {
    let fixed = "-x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -ffp-contract=off";
    judge("clang-22", &format!("{options} {fixed} {}", clang_options(chip)), source.as_bytes())
}

/// The assembler takes the syntax of both wave sizes.
fn llvm_mc_options(chip: Chip) -> String {
    let wave_sizes = if chip.is_rdna() { " -mattr=+wavefrontsize32,+wavefrontsize64" } else { "" };
    format!("-triple=amdgcn -mcpu={}{wave_sizes}", processor(chip))
}

fn encodings(chip: Chip) -> impl Iterator<Item = (&'static str, Vec<u32>)> {
    let lists = [
        include_str!("encodings/gfx900.txt"),
        include_str!("encodings/gfx1030.txt"),
        include_str!("encodings/gfx1100.txt"),
    ];
    chip.pick(lists).lines().map(|line| {
        let (words, text) = line.split_once(';').unwrap();
        (text.trim(), words.split_whitespace().map(|word| u32::from_str_radix(word, 16).unwrap()).collect())
    })
}

/// Instructions end at a semicolon.
fn assemble(chip: Chip, listing: &str) -> Vec<u32> {
    let encode = |line: &str| match encodings(chip).find(|(text, _)| *text == line) {
        Some((_, words)) => words,
        None => panic!("the encodings of {chip:?} lack `{line}`"),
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
fn program(chip: Chip, stage: Stage, kinds: &[DescriptorKind], code: Vec<u32>) -> Program {
    let place = |(&kind, binding)| BindingPlace {
        set: 0,
        binding,
        kind,
        count: 1,
        offset: 48 * binding,
        stride: descriptor_stride(kind),
    };
    let interface = Interface {
        generation: chip.generation,
        wave_size: chip.lanes,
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

/// Leaves the buffer's descriptor in `s[12:15]` and four times the invocation's number in `v1`.
fn compute_start(chip: Chip) -> String {
    let (root, shift) = (chip.pick(["s[4:5]", "s[4:5]", "s[0:1]"]), "v_lshlrev_b32 v1, 2, v0");
    format!(
        "s_load_dwordx2 s[12:13], {root}, 0x100; s_waitcnt lgkmcnt(0);
        s_load_dwordx4 s[12:15], s[12:13], 0x0; {shift}; s_waitcnt lgkmcnt(0);"
    )
}

const STORE_V2: &str = "; buffer_store_dword v2, v1, s[12:15], 0 offen";

/// Runs 64 invocations on one buffer, and returns the buffer.
fn run_compute(chip: Chip, body: &str, float_mode: u8, contents: &[u32]) -> Result<Vec<u32>, Error> {
    let code = assemble(chip, &format!("{} {body}; s_endpgm", compute_start(chip)));
    let mut program = program(chip, Stage::Compute, &[DescriptorKind::Buffer], code);
    program.interface.float_mode = float_mode;
    let launch = Launch { step_limit: Some(1000), ..launch_with(&[contents], Work::default()) };
    Ok(buffer(&run(&program, &launch, UndefinedExports::Fault)?, 0))
}

/// A `?` in the listing stands for the wrong or the right text.
fn check_faults(chip: Chip, kind: FaultKind, cases: &[(&str, &str, &str)]) {
    check_remedies(kind, "", cases, |listing| run_compute(chip, listing, USUAL_FLOAT_MODE, &[0; 256]).err());
}

/// The wrong text must give a fault of `kind` that mentions `cause`, and the right one none.
fn check_remedies(
    kind: FaultKind,
    cause: &str,
    cases: &[(&str, &str, &str)],
    error: impl Fn(&str) -> Option<Error>,
) {
    for (listing, wrong, right) in cases {
        assert_eq!(error(&listing.replace('?', right)), None, "{listing} with {right}");
        let found = error(&listing.replace('?', wrong));
        let is_expected =
            |error: &Error| error.fault_kind() == Some(kind) && error.to_string().contains(cause);
        assert!(found.as_ref().is_some_and(is_expected), "{listing} with {wrong} gives {found:?}");
    }
}

/// No assembler writes these, so each is a right instruction with some bits flipped.
fn check_flipped(chip: Chip, cases: &[(&str, &[u32], FaultKind)]) {
    for &(text, flips, kind) in cases {
        let mut program = program(chip, Stage::Compute, &[], assemble(chip, &format!("{text}; s_endpgm")));
        let outcome = |program: &Program| run(program, &Launch::default(), UndefinedExports::Fault).err();
        assert_eq!(outcome(&program), None, "{text}");
        program.code.iter_mut().zip(flips).for_each(|(word, flip)| *word ^= flip);
        assert_eq!(outcome(&program).and_then(|error| error.fault_kind()), Some(kind), "{text}");
    }
}

/// Each listing starts with its inputs in `v4` to `v7` and leaves its result in `v2`.
fn check_results(chip: Chip, float_mode: u8, cases: &[(&str, &[u32], u32)]) {
    for &(listing, inputs, expected) in cases {
        // Both waves of 32 load before either stores.
        let barrier = if chip.is_rdna() { "s_barrier;" } else { "" };
        let load = "buffer_load_dwordx4 v[4:7], off, s[12:15], 0; s_waitcnt vmcnt(0)";
        let result =
            run_compute(chip, &format!("{load}; {barrier} {listing} {STORE_V2}"), float_mode, inputs)
                .map(|words| words[0]);
        assert_eq!(result, Ok(expected), "{listing} of {inputs:x?} gives {result:x?} on {chip:?}");
    }
}

fn check_lanes(chip: Chip, listing: &str, expected: impl Fn(u32) -> u32) {
    let result = run_compute(chip, &format!("{listing} {STORE_V2}"), USUAL_FLOAT_MODE, &[0; 64]);
    assert_eq!(result, Ok((0..64).map(expected).collect()), "{listing} on {chip:?}");
}

fn bits(number: f32) -> u32 {
    number.to_bits()
}
