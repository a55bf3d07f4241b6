//! Shortens final code: predicates stand for short jumps, joins and the exit ride on their neighbours, and short
//! instructions pair up. Each step takes the list once.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::isa::{Instruction, Mark, Opcode, Predicate};
use super::lower::Listing;
use super::timings::Pace;

/// The most instructions that are predicated to save a jump.
const MAX_PREDICATED: usize = 6;
/// Bounds the search through empty blocks.
const MAX_PASSED: usize = 32;

pub fn tidy(listing: &mut Listing, bump: &Bump) {
    predicate_arms(listing, bump);
    drop_idle_joins(&mut listing.code, bump);
    merge_marks(&mut listing.code);
    listing.code.retain(|own| !is_gone(own));
    pair_short_instructions(&mut listing.code);
}

/// By label: how many instructions name it.
pub fn references<'b>(listing: &Listing, bump: &'b Bump) -> &'b mut [u32] {
    let counts = bump.alloc_slice_fill_copy(listing.labels as usize, 0);
    for jump in listing.code.iter().filter(|own| matches!(own.opcode, Opcode::Branch | Opcode::JoinAt)) {
        counts[jump.sources[0].payload as usize] += 1;
    }
    counts
}

fn remove(instruction: &mut Instruction) {
    (instruction.opcode, instruction.mark) = (Opcode::Nop, Mark::None);
}

fn is_gone(instruction: &Instruction) -> bool {
    instruction.opcode == Opcode::Nop && instruction.mark == Mark::None
}

/// Texture instructions and `quadop` depend on the lanes around them.
fn takes_predicate(instruction: &Instruction, guard: Predicate) -> bool {
    instruction.form.predicate == Predicate::ALWAYS
        && instruction.form.sets_flag != Some(guard.flag)
        && !instruction.has_immediate()
        && instruction.opcode.row().pace != Pace::Texture
        && instruction.opcode.takes_predicate()
        && !matches!(instruction.opcode, Opcode::Nop | Opcode::QuadOp)
}

/// The jump that ends a first arm is predicated with it, and may then go the same way.
fn predicate_arms(listing: &mut Listing, bump: &Bump) {
    let (references, code) = (references(listing, bump), &mut listing.code);
    for at in 0..code.len() {
        let Instruction { opcode: Opcode::Branch, form, sources: &[target], .. } = code[at] else { continue };
        let (guard, mut count) = (form.predicate.inverted(), 0);
        let can_pass = |own: &&Instruction| match own.opcode {
            Opcode::Label => own.sources[0] != target && references[own.sources[0].payload as usize] == 0,
            _ => {
                count += 1;
                form.predicate != Predicate::ALWAYS && count <= MAX_PREDICATED && takes_predicate(own, guard)
            }
        };
        let end = at + 1 + code[at + 1..].iter().take(MAX_PASSED).take_while(can_pass).count();
        let mut labels = code[end..].iter().take(MAX_PASSED).take_while(|own| own.opcode == Opcode::Label);
        if labels.any(|label| label.sources[0] == target) {
            code[at + 1..end].iter_mut().for_each(|own| own.form.predicate = guard);
            references[target.payload as usize] -= 1;
            remove(&mut code[at]);
        }
    }
}

/// Lanes cannot part where no jump is left.
fn drop_idle_joins(code: &mut [Instruction], bump: &Bump) {
    let (mut open, mut last_jump) = (Vec::new_in(bump), 0);
    for at in 0..code.len() {
        match code[at].opcode {
            Opcode::Branch => last_jump = at,
            Opcode::JoinAt => open.push(at),
            _ if code[at].mark == Mark::Join => {
                if let Some(start) = open.pop().filter(|&start| start >= last_jump) {
                    [start, at].into_iter().for_each(|own| remove(&mut code[own]));
                }
            }
            _ => {}
        }
    }
}

fn merge_marks(code: &mut [Instruction]) {
    for at in 0..code.len() {
        let neighbour = match (code[at].opcode, code[at].mark) {
            (Opcode::Nop, Mark::Join) => at + 1,
            (Opcode::Nop, Mark::Exit) => at - 1,
            _ => continue,
        };
        let has_room = |own: &Instruction| {
            own.mark == Mark::None && own.opcode.row().pace != Pace::Control && !own.has_immediate()
        };
        if code.get(neighbour).is_some_and(has_room) {
            code[neighbour].mark = code[at].mark;
            remove(&mut code[at]);
        }
    }
}

/// A long instruction starts at an even word.
fn pair_short_instructions(code: &mut [Instruction]) {
    let mut waits = false;
    for at in 0..code.len() {
        let can_be_short = code[at].can_be_short();
        if waits && can_be_short {
            (code[at - 1].is_short, code[at].is_short) = (true, true);
        }
        waits = can_be_short && !waits;
    }
}
