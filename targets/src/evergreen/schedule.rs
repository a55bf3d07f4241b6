//! Sorts stretches of arithmetic and fetches by how long each must wait for the others.
//!
//! Needs machine code ahead of allocation, and preserves the control flow. What could share a bundle or a clause
//! becomes neighbours, to which the allocator gives different channels. A stretch is short, to bound what it keeps live.

use bumpalo::collections::Vec;
use shoal_components::view::EditCode;
use shoal_components::{Column, EditIr, InstId, Op, ValueId};

use super::isa::opcodes::Format;
use super::machine::{Machine, Pseudo};

const LONGEST_STRETCH: u32 = 128;
/// A fetch takes the last level of a clause.
const LAST_LEVEL: u32 = 255;

/// The first levels at which a value may be read, and written.
#[derive(Clone, Copy, Default)]
struct Ready {
    to_read: u32,
    to_write: u32,
}

pub fn schedule(mut code: EditCode) {
    code.each_shader(|ir, bump| {
        let longest = LONGEST_STRETCH.min(ir.register_limit(0) / 4) as usize;
        let (mut ready, mut stretch) =
            (ir.table(bump, Ready::default()), Vec::with_capacity_in(longest, bump));
        let mut floor = 0;
        ir.each_inst(ir.shader.entry, |ir, inst| {
            match (stretch.len() < longest).then(|| level(ir, inst, floor, &mut ready)).flatten() {
                Some(level) => stretch.push((level, stretch.len() as u32, inst)),
                None => {
                    stretch.sort_unstable_by_key(|&(level, position, _)| {
                        u64::from(level) << 32 | u64::from(position)
                    });
                    floor = (stretch.last().map_or(floor, |last| last.0 + 1) | LAST_LEVEL) + 1;
                    stretch.drain(..).for_each(|(_, _, own)| ir.move_before(own, inst));
                }
            }
        });
        Ok(())
    });
}

/// `None` for an instruction that nothing moves past.
#[inline]
fn level(ir: &EditIr, inst: InstId, floor: u32, ready: &mut Column<ValueId, Ready>) -> Option<u32> {
    let (destination, sources) = ir.operands(inst).split_first().filter(|own| own.0.is_written())?;
    let (wait, latency) = match Machine::of(ir.op(inst)) {
        Some(Machine::Alu(opcode)) if opcode.row().format != Format::Shared => (0, 1),
        Some(Machine::Pseudo(Pseudo::Fetch | Pseudo::FetchWritten)) => (LAST_LEVEL, 1),
        None if ir.op(inst) == Op::Move => (0, 0),
        _ => return None,
    };
    let sources = || sources.iter().filter_map(|source| source.as_value());
    let first = floor.max(ready[destination.value()].to_write);
    let level = sources().fold(first, |level, source| level.max(ready[source].to_read)) | wait;
    sources().for_each(|source| ready[source].to_write = ready[source].to_write.max(level));
    let written = &mut ready[destination.value()];
    *written = Ready { to_read: written.to_read.max(level + latency), to_write: level };
    Some(level)
}
