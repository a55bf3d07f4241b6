//! The statistics of a module, counted in the same way before and after.

use shoal_components::job::{Product, Statistics};
use spirv::Op as Spv;

/// For a product that holds a module.
pub fn measure(input: &[u32], product: &mut Product) {
    let output = product.bytes.as_chunks::<4>().0;
    let (instructions, branches) = count(output, u32::from_le_bytes);
    product.statistics = Statistics {
        instructions,
        branches,
        code_bytes: product.bytes.len() as u32,
        input_instructions: count(input, u32::from).0,
        input_bytes: size_of_val(input) as u32,
        ..Statistics::default()
    };
}

/// The instructions inside blocks, without debug information, and the conditional branches among them.
fn count<W: Copy>(words: &[W], number: impl Fn(W) -> u32) -> (u32, u32) {
    let word = |at: usize| words.get(at).map_or(0, |&word| number(word));
    let (mut at, mut void, mut is_in_block) = (super::words::HEADER_WORDS, 0, false);
    let (mut instructions, mut branches) = (0, 0);
    while let length @ 1.. = word(at) >> 16 {
        match Spv::from_u32(word(at) & 0xffff) {
            Some(Spv::TypeVoid) => void = word(at + 1),
            Some(Spv::Label) => is_in_block = true,
            Some(Spv::FunctionEnd) => is_in_block = false,
            Some(Spv::Line | Spv::NoLine) => {}
            Some(Spv::ExtInst) if word(at + 1) == void => {}
            opcode => {
                instructions += u32::from(is_in_block);
                branches += u32::from(matches!(opcode, Some(Spv::BranchConditional | Spv::Switch)));
            }
        }
        at += length as usize;
    }
    (instructions, branches)
}
