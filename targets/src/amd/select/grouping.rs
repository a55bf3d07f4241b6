//! Finds the loads of a block that one instruction can make.

use bumpalo::collections::Vec;
use shoal_components::{BlockId, Column, Flags, InstId, Op, Operation, Traits, ValueId, class};

use super::shared::pair_step;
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
    /// The loads of another word of shared memory.
    pub partner: &'b [Access],
}

impl Group<'_> {
    pub fn start(&self) -> u32 {
        let first = self.members[0];
        if self.is_scalar && first.bytes < 4 { first.offset & !3 } else { first.offset }
    }

    pub fn bytes(&self) -> u32 {
        let ends = self.members.iter().map(|member| member.offset.wrapping_sub(self.start()) + member.bytes);
        ends.max().unwrap_or(0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    /// The operands and flags, and the number of effects before it.
    place: ([u32; 3], u32, u32),
    pub offset: u32,
    position: u32,
    pub bytes: u32,
    pub inst: InstId,
    /// Nothing that its invocation has to see can have written the place since the shader started.
    is_unwritten: bool,
}

pub struct Groups<'b> {
    pub of_load: Column<'b, InstId, Group<'b>>,
    /// On some path up to its end, a buffer may have been written or a barrier met.
    has_written: Column<'b, BlockId, bool>,
}

impl<'b> Groups<'b> {
    pub fn new(b: &Builder<'b, '_>) -> Self {
        Self { of_load: b.ir.table(b.bump, Group::default()), has_written: b.ir.table(b.bump, false) }
    }
}

fn may_write_buffers(b: &Builder, inst: InstId) -> bool {
    match b.ir.op(inst) {
        Op::StoreAt | Op::AtomicAt => matches!(b.space(inst), Space::Buffer | Space::Address),
        op => op.is(Traits::EFFECT) && !op.is_in(class::CONTROL),
    }
}

/// Blocks come in order.
pub fn group_loads<'b>(b: &Builder<'b, '_>, first: InstId, groups: &mut Groups<'b>) {
    let (ir, mut accesses, mut effects) = (&*b.ir, Vec::new_in(b.bump), 0);
    let block = ir.block_of(first);
    let mut has_written =
        ir.flow[block].loop_depth > 0 || ir.predecessors(block).any(|earlier| groups.has_written[earlier]);
    for (position, inst) in (0..).zip(std::iter::successors(first.get(), |&inst| ir.links[inst].next.get())) {
        let Operation { op, flags, immediate: offset, .. } = ir.operation[inst];
        effects += u32::from(op.is(Traits::EFFECT) || flags.contains(Flags::VOLATILE));
        has_written = has_written || may_write_buffers(b, inst);
        if op == Op::LoadAt && !matches!(b.space(inst), Space::Input | Space::Output) {
            let operands = [0, 1, 2].map(|position| ir.argument(inst, position).0);
            let kind = flags & (Flags::READ_ONLY | Flags::COHERENT | Flags::VOLATILE);
            let place = (operands, kind.bits(), if flags.contains(Flags::READ_ONLY) { 0 } else { effects });
            let is_unwritten =
                flags.contains(Flags::READ_ONLY) || !has_written && b.space(inst) == Space::Buffer;
            let bytes = ir.result_type(inst).bits() / 8;
            accesses.push(Access { place, offset, position, bytes, inst, is_unwritten });
        }
    }
    groups.has_written[block] = has_written;
    accesses.sort_unstable();
    let (mut rest, mut words) = (accesses.into_bump_slice(), Vec::new_in(b.bump));
    while !rest.is_empty() {
        let (length, is_scalar) = first_group(b, rest);
        let members = rest.split_off(..length).unwrap_or_default();
        let group = Group { members, is_scalar, partner: &[] };
        members.iter().for_each(|member| groups.of_load[member.inst] = group);
        if b.space(members[0].inst) == Space::Shared
            && group.bytes() == 4
            && members[0].offset.is_multiple_of(4)
        {
            words.push(members);
        }
    }
    pair_words(b, &mut words, groups);
}

/// One instruction reads any two words of shared memory that lie near each other.
fn pair_words<'b>(b: &Builder, words: &mut [&'b [Access]], groups: &mut Groups<'b>) {
    words.sort_unstable_by_key(|members| (members[0].place, members[0].position));
    let mut rest = &*words;
    while let [first, second, ..] = *rest {
        let [one, other] = [first[0], second[0]];
        let are_paired = one.place == other.place
            && other.position - one.position <= VECTOR_WINDOW
            && pair_step([one.offset, other.offset]).is_some()
            && !b.ir.flags(one.inst).contains(Flags::VOLATILE)
            && alignment(b, b.ir.argument(one.inst, 2)) >= 4;
        if are_paired {
            let group = Group { members: first, is_scalar: false, partner: second };
            first.iter().chain(second).for_each(|member| groups.of_load[member.inst] = group);
        }
        rest = &rest[1 + usize::from(are_paired)..];
    }
}

/// The scalar cache does not see vector stores, and reads whole aligned words.
fn is_scalar_load(b: &Builder, &Access { inst: load, bytes, is_unwritten, .. }: &Access) -> bool {
    let ir = &*b.ir;
    let is_aligned = match b.space(load) {
        Space::Address => bytes >= 4 && ir.immediate(load).is_multiple_of(4),
        _ if bytes >= 4 => true,
        _ => alignment(b, ir.argument(load, 2)) >= 4 && ir.immediate(load) % 4 + bytes <= 4,
    };
    is_unwritten && is_aligned && (0..3).all(|position| !b.is_divergent(ir.argument(load, position)))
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
    let is_scalar = is_scalar_load(b, &accesses[0]);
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
            true => is_scalar_load(b, next) && (end <= 16 || 2 * used > end.next_power_of_two()),
            false => end == 2 || end.is_multiple_of(4),
        };
        if is_whole {
            length = count;
        }
    }
    (length, is_scalar)
}
