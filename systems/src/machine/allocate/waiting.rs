//! Keeps the registers of lanes that wait, for targets whose lane values have several layouts.
//!
//! Where every value gives a lane the same bytes of a register, the arms of a branch can share one. Where
//! they do not, a running lane's write could hit a waiting lane's value. So what is live into a block keeps
//! its registers for as long as lanes may wait there. Coalescing, whose moves keep a layout, comes first.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{BlockId, ColumnRef, EditIr, Reconvergence};

use super::coalesce::Bundles;
use super::liveness::{Liveness, Segment};
use super::{file_of, is_per_lane};

/// A block at which lanes may wait, from one point up to its start.
#[derive(Clone, Copy)]
struct Wait {
    block: BlockId,
    from: u32,
    until: u32,
    /// The next of the waits that begins no later.
    next_around: usize,
}

fn waits<'b>(
    ir: &EditIr,
    blocks: &[BlockId],
    liveness: &Liveness,
    reconvergence: &ColumnRef<BlockId, Reconvergence>,
    bump: &'b Bump,
) -> Vec<'b, Wait> {
    let start = |block: BlockId| liveness.block_starts[ir.flow[block].index as usize];
    let wait = |&block: &BlockId| {
        let from = start(reconvergence[block].waits_from.get()?);
        Some(Wait { block, from, until: start(block), next_around: 0 })
    };
    let mut waits = Vec::from_iter_in(blocks.iter().filter_map(wait), bump);
    for index in (0..waits.len()).rev() {
        let mut next = index + 1;
        while let Some(inner) = waits.get(next).filter(|later| later.from > waits[index].from) {
            next = inner.next_around;
        }
        waits[index].next_around = next;
    }
    waits
}

pub(super) fn hold_registers<'b>(
    ir: &EditIr,
    reconvergence: &ColumnRef<BlockId, Reconvergence>,
    liveness: &mut Liveness<'b>,
    bundles: &mut Bundles<'b>,
    bump: &'b Bump,
) {
    let blocks = Vec::from_iter_in(ir.blocks_of(ir.shader.entry), bump);
    let waits = waits(ir, &blocks, liveness, reconvergence, bump);
    if waits.is_empty() {
        return;
    }
    // A unit holds nothing ahead of its first write, but for an earlier turn of a loop that the waiting lanes have left.
    let earliest = |birth: u32, waiting: BlockId| {
        let home = blocks[liveness.block_starts.partition_point(|&start| start <= birth) - 1];
        let loops = std::iter::successors(ir.flow[home].loop_header.get(), |&header| {
            ir.flow[header].outer_loop.get()
        });
        let left = loops.take_while(|&header| !ir.loop_contains(header, waiting)).last();
        left.map_or(birth, |header| liveness.block_starts[ir.flow[header].index as usize])
    };
    let mut segments: Vec<Segment> = Vec::with_capacity_in(liveness.segments.len(), bump);
    let starts = bump.alloc_slice_copy(liveness.starts);
    for &value in &liveness.values {
        let ty = ir.ty(value);
        for (register, unit) in (0..ty.register_count()).zip(liveness.first_unit[value]..) {
            let (own, first) = (liveness.segments(unit), segments.len());
            for &(mut segment) in own {
                let mut next = if is_per_lane(ir, file_of(ir, value)) {
                    waits.partition_point(|wait| wait.until < segment.from)
                } else {
                    waits.len()
                };
                let live_from = segment.from;
                while let Some(wait) = waits.get(next).filter(|wait| wait.until < segment.to) {
                    if wait.from < segment.from {
                        segment.from = segment.from.min(wait.from.max(earliest(own[0].from, wait.block)));
                    }
                    next = wait.next_around;
                }
                if segment.from < live_from {
                    bundles.extend(value, register, segment);
                }
                while let Some(covered) = segments[first..].last().filter(|earlier| earlier.to > segment.from)
                {
                    segment.from = segment.from.min(covered.from);
                    segments.pop();
                }
                segments.push(segment);
            }
            starts[unit as usize + 1] = segments.len() as u32;
        }
    }
    (liveness.segments, liveness.starts) = (segments.into_bump_slice(), starts);
}
