//! The decoder against LLVM's assembler and disassembler, and against arbitrary bytes.

use object::{Object, ObjectSection};

use super::super::instruction::Code;
use super::super::names::spelled;
use super::*;

pub fn text_section(object: &[u8]) -> Vec<u32> {
    let elf = object::read::elf::ElfFile64::<object::LittleEndian>::parse(object).unwrap();
    words(elf.section_by_name(".text").unwrap().data().unwrap())
}

#[test]
fn the_listed_encodings_are_llvms() {
    for chip in GENERATIONS {
        let (lines, listed): (Vec<_>, Vec<_>) = encodings(chip).unzip();
        let options = format!("{} -filetype=obj", llvm_mc_options(chip));
        let Some(object) = judge("llvm-mc-22", &options, lines.join("\n").as_bytes()) else { return };
        assert_eq!(text_section(&object), listed.concat());
    }
}

/// An encoding's fixed bits, and the first bit and the number of its opcodes.
type Encoding = (u64, u32, u64);

const SHARED_ENCODINGS: &[Encoding] = &[
    (0x8000_0000, 23, 96),
    (0xb000_0001, 23, 29),
    (0xbe80_0000, 8, 256),
    (0xbf00_0000, 16, 128),
    (0xbf80_0000, 16, 128),
    (0x0000_0100, 25, 62),
    (0x7e00_0100, 9, 256),
    (0x7c00_0100, 17, 256),
];

const VEGA_ENCODINGS: &[Encoding] = &[
    (0xc002_0000, 18, 256),
    (0xd000_0000, 16, 0x380),
    (0x1800_0000_d380_4000, 16, 128),
    (0xd400_0000, 16, 4),
    (0xd800_0000, 17, 256),
    (0x007f_0000_dc00_8000, 18, 128),
    (0xe000_0000, 18, 128),
    (0xe808_0000, 15, 16),
    (0xf000_1100, 18, 32),
    (0xf080_0100, 18, 32),
    (0xf100_0100, 18, 64),
];

const RDNA_ENCODINGS: &[Encoding] = &[
    (0xf400_0000, 18, 256),
    (0x0002_0100_d400_007e, 16, 0x100),
    (0x0202_0100_d500_0000, 16, 0x80),
    (0x0000_0100_d580_0000, 16, 0x80),
    (0x0002_0000_d600_0000, 16, 4),
    (0x0002_0100_d604_0000, 16, 0x1fc),
    (0xd800_0000, 18, 256),
    (0xe000_0000, 18, 256),
];

const RDNA2_ENCODINGS: &[Encoding] = &[
    (0xb07d_0000, 23, 29),
    (0x1800_0000_cc00_4000, 16, 128),
    (0xc800_0000, 16, 4),
    (0x007d_0000_dc00_8000, 18, 128),
    (0xe808_0000, 16, 8),
    (0x0020_0000_e808_0000, 16, 8),
    (0xf000_1100, 18, 32),
    (0xf000_1300, 18, 32),
    (0xf000_0100, 18, 128),
    (0xf000_0101, 18, 128),
    (0xf000_9f01, 18, 128),
];

const RDNA3_ENCODINGS: &[Encoding] = &[
    (0xb07c_0000, 23, 29),
    (0x1800_0000_cc00_4000, 16, 64),
    (0x1c02_2108_cc40_4000, 16, 64),
    (0x0402_0100_cd00_0000, 16, 128),
    (0xce00_0000, 20, 4),
    (0x0000_0101_c810_0100, 22, 16),
    (0x0000_0101_ca00_0100, 17, 32),
    (0x007c_0000_dc02_0000, 18, 128),
    (0xe808_0000, 15, 16),
    (0xf000_0180, 18, 24),
    (0xf000_0380, 18, 24),
    (0xf000_0100, 18, 128),
    (0xf000_8f80, 18, 128),
];

/// The names and the bytes of all that the decoder accepts.
fn accepted_opcodes(chip: Chip) -> (Vec<String>, String) {
    let (mut names, mut listing) = (Vec::new(), String::new());
    let own: &[_] = chip.pick([
        &[VEGA_ENCODINGS],
        &[RDNA_ENCODINGS, RDNA2_ENCODINGS],
        &[RDNA_ENCODINGS, RDNA3_ENCODINGS],
    ]);
    for &(fixed, first_bit, count) in own.iter().copied().flatten().chain(SHARED_ENCODINGS) {
        for opcode in 0..count {
            let bytes = u128::from(fixed + (opcode << first_bit)).to_le_bytes();
            // These have no operands, so LLVM refuses the fields that the others need.
            let is_bare = |name: &str| name == "v_nop" || name.starts_with("s_dcache") && !chip.is_rdna();
            if let Some(decoded) =
                Code::new(&words(&bytes), chip).fetch(0).ok().filter(|decoded| !is_bare(&decoded.name))
            {
                names.push(spelled(&decoded.name, chip.generation));
                listing += &format!("{:?}\n", &bytes[..4 * decoded.words]);
            }
        }
    }
    (names, listing)
}

#[test]
fn every_opcode_has_the_name_that_llvm_gives_it() {
    for chip in GENERATIONS {
        let (names, listing) = accepted_opcodes(chip);
        let options = format!("-triple=amdgcn -mcpu={} -disassemble", processor(chip));
        let Some(text) = judge("llvm-mc-22", &options, listing.as_bytes()) else { return };
        let text =
            String::from_utf8(text).unwrap().replace("_e32", "").replace("_e64", "").replace("_dual", "");
        let mnemonics = |line: &str| {
            line.split("::")
                .filter_map(|half| half.split_whitespace().next())
                .collect::<Vec<_>>()
                .join(" :: ")
        };
        let theirs: Vec<_> = text.lines().map(mnemonics).collect();
        assert!(names.len() > 1000);

        assert_eq!(names.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs), None, "{chip:?}");
        assert_eq!(names.len(), theirs.len());
    }
}

#[test]
fn arbitrary_instructions_fault_or_run_but_never_panic() {
    [VEGA].into_iter().chain(RDNA).for_each(run_arbitrary_instructions);
}

fn run_arbitrary_instructions(chip: Chip) {
    let known: Vec<_> = encodings(chip).map(|(_, words)| words).collect();
    let load = "buffer_load_dwordx4 v[4:7], off, s[12:15], 0; s_waitcnt vmcnt(0)";
    let (start, end) =
        (assemble(chip, &format!("{} {load}", compute_start(chip))), assemble(chip, "s_endpgm; s_endpgm"));
    let attempts = chip.pick([6000, 2000, 2000]);
    let mut completed = 0;
    for seed in 0..attempts {
        let random = random_words(12, (seed * chip.lanes).into());
        let mut instruction = known[random[0] as usize % known.len()].clone();
        for (word, noise) in instruction.iter_mut().zip(random[1..].chunks(3)) {
            *word ^= noise[0] & noise[1] & noise[2];
        }
        let code = [&start[..], &instruction, &end].concat();
        let mut program = program(chip, Stage::Compute, &[DescriptorKind::Buffer], code);
        (program.interface.vgprs, program.interface.sgprs, program.interface.float_mode) =
            (256, 102, random[7] as u8);
        let launch = Launch { step_limit: Some(100), ..launch_with(&[&random[8..]], Work::default()) };
        completed += u32::from(run(&program, &launch, UndefinedExports::Fault).is_ok());
    }
    assert!((attempts / 10..attempts * 9 / 10).contains(&completed), "{completed}");
}
