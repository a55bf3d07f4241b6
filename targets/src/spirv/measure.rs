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
        // Decoding the opcode would take twice as long as all the rest.
        let is = |opcode: Spv| word(at) & 0xffff == opcode as u32;
        if is(Spv::Label) || is(Spv::FunctionEnd) {
            is_in_block = is(Spv::Label);
        } else if is_in_block {
            let is_debug = is(Spv::Line) || is(Spv::NoLine) || is(Spv::ExtInst) && word(at + 1) == void;
            instructions += u32::from(!is_debug);
            branches += u32::from(is(Spv::BranchConditional) || is(Spv::Switch));
        } else if is(Spv::TypeVoid) {
            void = word(at + 1);
        }
        at += length as usize;
    }
    (instructions, branches)
}
