//! Finds the loads of a block that one instruction can make.

use bumpalo::collections::Vec;
use shoal_components::{Column, Flags, InstId, Op, Operation, Traits, ValueId};

use crate::amd::builder::Builder;
use crate::selection::places::Space;

/// How far apart, in instructions, loads may be and still merge. The result holds registers that long.
const VECTOR_WINDOW: u32 = 64;
const SCALAR_WINDOW: u32 = 256;

/// Loads of one place, by ascending offset.
#[derive(Clone, Copy, Default)]
pub struct Group<'b> {
    pub members: &'b [Access],
    pub is_scalar: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    /// The operands and flags, and the number of effects before it.
    place: ([u32; 3], u32, u32),
    pub offset: u32,
    position: u32,
    pub bytes: u32,
    pub inst: InstId,
}

pub fn group_loads<'b>(b: &Builder<'b, '_>, first: InstId, groups: &mut Column<InstId, Group<'b>>) {
    let (ir, mut accesses, mut effects) = (&*b.ir, Vec::new_in(b.bump), 0);
    for (position, inst) in (0..).zip(std::iter::successors(first.get(), |&inst| ir.links[inst].next.get())) {
        let Operation { op, flags, immediate: offset, .. } = ir.operation[inst];
        effects += u32::from(op.is(Traits::EFFECT) || flags.contains(Flags::VOLATILE));
        if op == Op::LoadAt && !matches!(b.space(inst), Space::Input | Space::Output) {
            let operands = [0, 1, 2].map(|position| ir.argument(inst, position).0);
            let kind = flags & (Flags::READ_ONLY | Flags::COHERENT | Flags::VOLATILE);
            let place = (operands, kind.bits(), if flags.contains(Flags::READ_ONLY) { 0 } else { effects });
            accesses.push(Access { place, offset, position, bytes: ir.result_type(inst).bits() / 8, inst });
        }
    }
    accesses.sort_unstable();
    let mut rest = accesses.into_bump_slice();
    while !rest.is_empty() {
        let (length, is_scalar) = first_group(b, rest);
        let members = rest.split_off(..length).unwrap_or_default();
        members.iter().for_each(|member| groups[member.inst] = Group { members, is_scalar });
    }
}

/// The scalar cache does not see vector stores, and reads whole aligned words.
fn is_scalar_load(b: &Builder, load: InstId) -> bool {
    let (ir, bytes) = (&*b.ir, b.ir.result_type(load).bits() / 8);
    let is_aligned = match b.space(load) {
        Space::Address => bytes >= 4 && ir.immediate(load).is_multiple_of(4),
        _ if bytes >= 4 => true,
        _ => alignment(b, ir.argument(load, 2)) >= 4 && ir.immediate(load) % 4 + bytes <= 4,
    };
    ir.flags(load).contains(Flags::READ_ONLY)
        && is_aligned
        && (0..3).all(|position| !b.is_divergent(ir.argument(load, position)))
}

/// A power of two, up to 16, that divides a value.
pub fn alignment(b: &Builder, value: ValueId) -> u32 {
    1 << trailing_zeros(b, value, 4).min(4)
}

fn trailing_zeros(b: &Builder, value: ValueId, depth: u32) -> u32 {
    if let Some(bits) = b.ir.as_constant(value) {
        return bits.trailing_zeros().min(32);
    }
    let Some(inst) = b.ir.producer(value).filter(|_| depth > 0) else { return 0 };
    let side = |position| trailing_zeros(b, b.ir.argument(inst, position), depth - 1);
    match b.ir.op(inst) {
        Op::IAdd | Op::ISub | Op::Or => side(0).min(side(1)),
        Op::IMul => side(0) + side(1),
        Op::And => side(0).max(side(1)),
        Op::Shl => side(0) + b.constant_argument(inst, 1).unwrap_or(0) % 32,
        _ => 0,
    }
}

/// How many of the sorted accesses go with the first, and whether the scalar unit loads them.
fn first_group(b: &Builder, accesses: &[Access]) -> (usize, bool) {
    let is_scalar = is_scalar_load(b, accesses[0].inst);
    let (first, space) = (accesses[0], b.space(accesses[0].inst));
    let start = if is_scalar && first.bytes < 4 { first.offset & !3 } else { first.offset };
    let (window, most_bytes) = match space {
        // Reading past what the program reads could fault.
        Space::Address if is_scalar => (0, 8),
        Space::Scratch => (0, 4),
        _ if is_scalar => (SCALAR_WINDOW, 64),
        _ => (VECTOR_WINDOW, 16),
    };
    let (mut end, mut earliest, mut latest) =
        (first.bytes + (first.offset - start), first.position, first.position);
    let (mut length, mut used) = (1, first.bytes);
    for (count, next) in (2..).zip(&accesses[1..]) {
        let within = next.offset.wrapping_sub(start);
        (earliest, latest) = (earliest.min(next.position), latest.max(next.position));
        let gap = if is_scalar { 16 } else { 0 };
        let stays_in_word =
            within % 4 + next.bytes.min(4) <= 4 && (!is_scalar || next.bytes < 8 || within.is_multiple_of(8));
        if next.place != first.place
            || within > end + gap
            || within + next.bytes > most_bytes
            || latest - earliest > window
            || !stays_in_word
        {
            break;
        }
        (end, used) = (end.max(within + next.bytes), used + next.bytes);
        let is_whole = match is_scalar {
            true => is_scalar_load(b, next.inst) && (end <= 16 || 2 * used > end.next_power_of_two()),
            false => end == 2 || end.is_multiple_of(4),
        };
        if is_whole {
            length = count;
        }
    }
    (length, is_scalar)
}
