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
    let (mut at, mut void) = (super::words::HEADER_WORDS, 0);
    let (mut instructions, mut branches) = (0, 0);
    // Decoding the opcodes would take several times as long as all the rest.
    let is = |first: u32, opcode: Spv| first as u16 == opcode as u16;
    while let first @ 0x1_0000.. = word(at) {
        if is(first, Spv::TypeVoid) {
            void = word(at + 1);
        }
        at += (first >> 16) as usize;
        if !is(first, Spv::Label) {
            continue;
        }
        while let first @ 0x1_0000.. = word(at) {
            match ROLES.get(usize::from(first as u16)).copied().unwrap_or(Role::Code) {
                Role::Code => instructions += 1,
                Role::Branch => (instructions, branches) = (instructions + 1, branches + 1),
                Role::Extended => instructions += u32::from(word(at + 1) != void),
                Role::Marker => {}
                Role::End => break,
            }
            at += (first >> 16) as usize;
        }
    }
    (instructions, branches)
}

/// What an instruction behind a function's first label counts as.
#[derive(Clone, Copy)]
enum Role {
    Code,
    Branch,
    /// Debug information, if it is void.
    Extended,
    Marker,
    End,
}

const ROLES: [Role; Spv::NoLine as usize + 1] = {
    let mut roles = [Role::Code; _];
    roles[Spv::BranchConditional as usize] = Role::Branch;
    roles[Spv::Switch as usize] = Role::Branch;
    roles[Spv::ExtInst as usize] = Role::Extended;
    roles[Spv::Label as usize] = Role::Marker;
    roles[Spv::Line as usize] = Role::Marker;
    roles[Spv::NoLine as usize] = Role::Marker;
    roles[Spv::FunctionEnd as usize] = Role::End;
    roles
};
