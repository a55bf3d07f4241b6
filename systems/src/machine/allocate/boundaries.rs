//! Liveness across blocks. Each unit is traced from its reads back to its writes, so the work is
//! that of the blocks in which it is live. Once that work far exceeds the size of the shader, a
//! unit is taken to be live in every block that it spans, which costs registers but no time.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{BlockId, EditIr};

use super::liveness::NONE;

/// The blocks that tracing may visit for each point of the shader. Real shaders need fewer.
const VISITS_PER_POINT: usize = 24;
/// A unit that spans at most this many blocks is always traced.
const SHORT_SPAN: u32 = 32;

/// An access to a unit in a block behind its home. A unit's accesses form a list, the latest first.
pub(super) struct Crossing {
    pub earlier: u32,
    pub block: u32,
    pub reads: bool,
}

impl Crossing {
    #[inline]
    fn is_first_in_block(&self, all: &[Self]) -> bool {
        all.get(self.earlier as usize).is_none_or(|earlier| earlier.block != self.block)
    }
}

/// The edges along which a unit is live.
#[derive(Clone, Copy)]
pub(super) enum Paths {
    Wave,
    Lanes,
}

/// A block, by its position. The last three fields name the latest unit of which they were true.
#[derive(Clone, Copy)]
struct Node {
    /// The first of the wave's edges that enter it, and of the lanes'.
    entering: [u32; 2],
    first_change: u32,
    overwrites: u32,
    live_in: u32,
    live_out: u32,
}

impl Node {
    #[inline]
    fn note_change(&mut self, changes: &mut Vec<(u32, bool, u32)>, unit: u32, is_live: bool) {
        let next = std::mem::replace(&mut self.first_change, changes.len() as u32);
        changes.push((unit, is_live, next));
    }
}

pub(super) struct Boundaries<'b> {
    nodes: &'b mut [Node],
    /// Each with its source and the next edge into the same block.
    edges: Vec<'b, (u32, u32)>,
    /// Each with its target and its source, sorted.
    back_edges: Vec<'b, (u32, u32)>,
    /// Each with its unit, whether that is live, and the block's next change.
    changes: Vec<'b, (u32, bool, u32)>,
    entered: Vec<'b, u32>,
    left: Vec<'b, u32>,
    visits_left: usize,
}

impl<'b> Boundaries<'b> {
    pub fn new(ir: &EditIr, blocks: &[BlockId], points: u32, bump: &'b Bump) -> Self {
        let node =
            Node { entering: [NONE; 2], first_change: NONE, overwrites: NONE, live_in: NONE, live_out: NONE };
        let (nodes, mut edges) = (bump.alloc_slice_fill_copy(blocks.len() + 1, node), Vec::new_in(bump));
        let mut back_edges = Vec::new_in(bump);
        for (position, &block) in (0..).zip(blocks) {
            for (number, successor) in (0..).zip(ir.successors(block)) {
                let is_of_lanes = number < ir.immediate(ir.terminator(block));
                let target = ir.flow[successor].index;
                let first = &mut nodes[target as usize].entering[usize::from(is_of_lanes)];
                edges.push((position, std::mem::replace(first, edges.len() as u32)));
                if target <= position {
                    back_edges.push((target, position));
                }
            }
        }
        back_edges.sort_unstable();
        Self {
            nodes,
            edges,
            back_edges,
            changes: Vec::new_in(bump),
            entered: Vec::new_in(bump),
            left: Vec::new_in(bump),
            visits_left: VISITS_PER_POINT * points as usize,
        }
    }

    pub fn trace(&mut self, unit: u32, paths: Paths, home: u32, crossings: &[Crossing], mut next: u32) {
        if self.visits_left == 0 {
            let last_access = crossings[next as usize].block;
            let latch = self.latch_around(home, last_access);
            if latch.unwrap_or(last_access) - home > SHORT_SPAN {
                return self.cover(unit, latch, crossings, next);
            }
        }
        self.entered.clear();
        self.left.clear();
        self.nodes[home as usize].overwrites = unit;
        while let Some(crossing) = crossings.get(next as usize) {
            next = crossing.earlier;
            let node = &mut self.nodes[crossing.block as usize];
            if !crossing.reads {
                node.overwrites = unit;
            } else if crossing.is_first_in_block(crossings) {
                node.live_in = unit;
                self.entered.push(crossing.block);
            }
        }
        let mut visited = 0;
        while let Some(&block) = self.entered.get(visited) {
            visited += 1;
            let mut edge = self.nodes[block as usize].entering[paths as usize];
            while let Some(&(source, next)) = self.edges.get(edge as usize) {
                edge = next;
                let node = &mut self.nodes[source as usize];
                if source < home || std::mem::replace(&mut node.live_out, unit) == unit {
                    continue;
                }
                self.left.push(source);
                if node.overwrites != unit && std::mem::replace(&mut node.live_in, unit) != unit {
                    self.entered.push(source);
                }
            }
        }
        self.visits_left = self.visits_left.saturating_sub(visited);
        for &block in &self.entered {
            let before = &mut self.nodes[block as usize - 1];
            if before.live_out != unit {
                before.note_change(&mut self.changes, unit, false);
            }
        }
        for &block in &self.left {
            if self.nodes[block as usize + 1].live_in != unit {
                self.nodes[block as usize].note_change(&mut self.changes, unit, true);
            }
        }
    }

    /// The last block of the loops that start behind `home` and hold `block`.
    fn latch_around(&self, home: u32, block: u32) -> Option<u32> {
        let behind = &self.back_edges[self.back_edges.partition_point(|edge| edge.0 <= home)..];
        let mut latch = None;
        for &(target, source) in behind {
            let end = latch.unwrap_or(block);
            if target > end {
                break;
            }
            latch = if source >= end { Some(source) } else { latch };
        }
        latch
    }

    /// Makes a unit live behind every block from its home up to its last access, or to `latch`.
    fn cover(&mut self, unit: u32, latch: Option<u32>, crossings: &[Crossing], mut next: u32) {
        while let Some(crossing) = crossings.get(next as usize) {
            next = crossing.earlier;
            if !crossing.reads && crossing.is_first_in_block(crossings) {
                self.nodes[crossing.block as usize - 1].note_change(&mut self.changes, unit, true);
            }
        }
        if let Some(latch) = latch {
            self.nodes[latch as usize].note_change(&mut self.changes, unit, true);
        }
    }

    /// Tells of each unit that is live at the end of a block but not at the start of the next, or the reverse.
    #[inline]
    pub fn for_each_change(&self, position: usize, mut changed: impl FnMut(u32, bool)) {
        let mut next = self.nodes[position].first_change;
        while let Some(&(unit, is_live, following)) = self.changes.get(next as usize) {
            changed(unit, is_live);
            next = following;
        }
    }
}
