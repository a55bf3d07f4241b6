//! Liveness across blocks. Each unit is traced from its reads back to its writes, so the work is
//! that of the blocks in which it is live, whatever the size of the shader or the depth of its loops.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::*;

use super::Bank;
use super::liveness::NONE;

/// An access to a unit in a block behind its home. A unit's accesses form a list, the latest first.
pub(super) struct Crossing {
    pub earlier: u32,
    pub block: u32,
    pub reads: bool,
}

/// A block, by its position. The last three fields name the latest unit of which they were true.
#[derive(Clone, Copy)]
struct Node {
    /// For each bank, the first of the edges that enter it.
    entering: [u32; 2],
    first_change: u32,
    overwrites: u32,
    live_in: u32,
    live_out: u32,
}

pub(super) struct Boundaries<'b> {
    nodes: &'b mut [Node],
    /// Each with its source and the next edge into the same block.
    edges: Vec<'b, (u32, u32)>,
    /// Each with its unit, whether that is live, and the block's next change.
    changes: Vec<'b, (u32, bool, u32)>,
    entered: Vec<'b, u32>,
    left: Vec<'b, u32>,
}

impl<'b> Boundaries<'b> {
    pub fn new(ir: &Ir, blocks: &[BlockId], bump: &'b Bump) -> Self {
        let node =
            Node { entering: [NONE; 2], first_change: NONE, overwrites: NONE, live_in: NONE, live_out: NONE };
        let (nodes, mut edges) = (bump.alloc_slice_fill_copy(blocks.len() + 1, node), Vec::new_in(bump));
        for (position, &block) in (0..).zip(blocks) {
            for (number, successor) in (0..).zip(ir.successors(block)) {
                let bank = if number < ir.immediate(ir.terminator(block)) { Bank::Lane } else { Bank::Wave };
                let first = &mut nodes[ir.flow[successor].index as usize].entering[bank as usize];
                edges.push((position, std::mem::replace(first, edges.len() as u32)));
            }
        }
        Self { nodes, edges, changes: Vec::new_in(bump), entered: Vec::new_in(bump), left: Vec::new_in(bump) }
    }

    pub fn trace(&mut self, unit: u32, bank: Bank, home: u32, crossings: &[Crossing], mut next: u32) {
        self.entered.clear();
        self.left.clear();
        self.nodes[home as usize].overwrites = unit;
        while let Some(crossing) = crossings.get(next as usize) {
            next = crossing.earlier;
            let node = &mut self.nodes[crossing.block as usize];
            let is_first_in_block =
                crossings.get(next as usize).is_none_or(|earlier| earlier.block != crossing.block);
            if !crossing.reads {
                node.overwrites = unit;
            } else if is_first_in_block {
                node.live_in = unit;
                self.entered.push(crossing.block);
            }
        }
        let mut visited = 0;
        while let Some(&block) = self.entered.get(visited) {
            visited += 1;
            let mut edge = self.nodes[block as usize].entering[bank as usize];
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
        let mut note_change = |node: &mut Node, is_live: bool| {
            let next = std::mem::replace(&mut node.first_change, self.changes.len() as u32);
            self.changes.push((unit, is_live, next));
        };
        for &block in &self.entered {
            let before = &mut self.nodes[block as usize - 1];
            if before.live_out != unit {
                note_change(before, false);
            }
        }
        for &block in &self.left {
            if self.nodes[block as usize + 1].live_in != unit {
                note_change(&mut self.nodes[block as usize], true);
            }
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
