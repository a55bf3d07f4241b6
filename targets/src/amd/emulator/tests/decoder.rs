//! The decoder against LLVM's assembler and disassembler, and against arbitrary bytes.

use object::{Object, ObjectSection};

use super::super::instruction::Code;
use super::*;

const TARGET: &str = "-triple=amdgcn -mcpu=gfx900";

pub fn text_section(object: &[u8]) -> Vec<u32> {
    let elf = object::read::elf::ElfFile64::<object::LittleEndian>::parse(object).unwrap();
    words(elf.section_by_name(".text").unwrap().data().unwrap())
}

#[test]
fn the_listed_encodings_are_llvms() {
    let (lines, listed): (Vec<_>, Vec<_>) = encodings().unzip();
    let Some(object) = judge("llvm-mc-22", &format!("{TARGET} -filetype=obj"), lines.join("\n").as_bytes())
    else {
        return;
    };
    assert_eq!(text_section(&object), listed.concat());
}

/// Each encoding's fixed bits, and the first bit and the number of its opcodes.
const ENCODINGS: [(u64, u32, u64); 17] = [
    (0x8000_0000, 23, 96),
    (0xb000_0001, 23, 29),
    (0xbe80_0000, 8, 256),
    (0xbf00_0000, 16, 128),
    (0xbf80_0000, 16, 128),
    (0xc002_0000, 18, 256),
    (0x0000_0100, 25, 62),
    (0x7e00_0100, 9, 256),
    (0x7c00_0100, 17, 256),
    (0xd000_0000, 16, 0x380),
    (0x1800_0000_d380_4000, 16, 128),
    (0xd400_0000, 16, 4),
    (0xd800_0000, 17, 256),
    (0x007f_0000_dc00_8000, 18, 128),
    (0xe000_0000, 18, 128),
    (0xe808_0000, 15, 16),
    (0xf000_0100, 18, 128),
];

#[test]
fn every_opcode_has_the_name_that_llvm_gives_it() {
    let (mut names, mut listing) = (Vec::new(), String::new());
    for (fixed, first_bit, count) in ENCODINGS {
        for opcode in 0..count {
            let unnormalized = if fixed == 0xf000_0100 && opcode < 32 { 1 << 12 } else { 0 };
            let bytes = (fixed | opcode << first_bit | unnormalized).to_le_bytes();
            let words = words(&bytes);
            // These have no operands, so LLVM refuses the fields that the others need.
            let is_bare = |name: &str| name == "v_nop" || name.starts_with("s_dcache");
            if let Some(decoded) = Code::new(&words).fetch(0).ok().filter(|decoded| !is_bare(&decoded.name)) {
                names.push(decoded.name.clone());
                listing += &format!("{:?}\n", &bytes[..4 * decoded.words]);
            }
        }
    }
    let Some(text) = judge("llvm-mc-22", &format!("{TARGET} -disassemble"), listing.as_bytes()) else {
        return;
    };
    let text = String::from_utf8(text).unwrap().replace("_e32", "").replace("_e64", "");
    let theirs: Vec<_> = text.lines().filter_map(|line| line.split_whitespace().next()).collect();
    assert!(names.len() > 1000);
    assert_eq!(names.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs), None);
    assert_eq!(names.len(), theirs.len());
}

#[test]
fn arbitrary_instructions_fault_or_run_but_never_panic() {
    let known: Vec<_> = encodings().map(|(_, words)| words).collect();
    let start = assemble(&format!(
        "{COMPUTE_START} buffer_load_dwordx4 v[4:7], off, s[12:15], 0; s_waitcnt vmcnt(0)"
    ));
    let mut completed = 0;
    for seed in 0..6000 {
        let random = random_words(12, seed);
        let mut instruction = known[random[0] as usize % known.len()].clone();
        for (word, noise) in instruction.iter_mut().zip(random[1..].chunks(3)) {
            *word ^= noise[0] & noise[1] & noise[2];
        }
        let code = [&start[..], &instruction, &[0xbf81_0000; 2]].concat();
        let mut program = program(Stage::Compute, &[DescriptorKind::Buffer], code);
        (program.interface.vgprs, program.interface.sgprs, program.interface.float_mode) =
            (256, 102, random[7] as u8);
        let launch = Launch { step_limit: Some(100), ..launch_with(&[&random[8..]], Work::default()) };
        completed += u32::from(run(&program, &launch, UndefinedExports::Fault).is_ok());
    }
    assert!((600..5400).contains(&completed), "{completed}");
}
