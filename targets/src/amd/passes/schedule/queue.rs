//! The instructions whose predecessors have all been issued.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use bumpalo::Bump;

use super::graph::{Node, Role};

const LIFTED_ROLES: usize = Role::Pinned as usize;

pub struct Queue<'b> {
    /// For each role, a bit for each position whose operands have arrived, and how many are set.
    arrived: [(&'b mut [u64], u32); LIFTED_ROLES],
    /// The others, by the time at which they will.
    waiting: BinaryHeap<Reverse<(u32, u32)>>,
}

impl<'b> Queue<'b> {
    pub fn new(positions: usize, bump: &'b Bump) -> Self {
        let arrived = std::array::from_fn(|_| (bump.alloc_slice_fill_copy(positions / 64 + 1, 0), 0));
        Self { arrived, waiting: BinaryHeap::new() }
    }

    #[inline]
    pub fn add(&mut self, position: u32, node: &Node, now: u32) {
        match self.arrived.get_mut(node.role as usize) {
            None => {}
            Some(_) if node.ready > now => self.waiting.push(Reverse((node.ready, position))),
            Some((bits, count)) => {
                bits[position as usize / 64] |= 1 << (position % 64);
                *count += 1;
            }
        }
    }

    #[inline]
    pub fn admit(&mut self, now: u32, nodes: &[Node]) {
        while let Some(&Reverse((_, position))) = self.waiting.peek().filter(|next| next.0.0 <= now) {
            self.waiting.pop();
            self.add(position, &nodes[position as usize], now);
        }
    }

    /// Whether there is a load, or anything that one needs.
    #[inline]
    pub fn has_urgent(&self) -> bool {
        self.arrived[..Role::Filler as usize].iter().fold(0, |any, role| any | role.1) != 0
    }

    pub fn next_time(&self) -> u32 {
        self.waiting.peek().map_or(u32::MAX, |next| next.0.0)
    }

    #[inline]
    pub fn remove(&mut self, position: u32, role: Role) {
        if let Some((bits, count)) = self.arrived.get_mut(role as usize) {
            bits[position as usize / 64] &= !(1 << (position % 64));
            *count -= 1;
        }
    }

    /// In ascending order. No position below the range is in the queue.
    #[inline]
    pub fn ready(&self, role: Role, within: Range<u32>) -> impl Iterator<Item = u32> {
        let (words, count) = &self.arrived[role as usize];
        let end = if *count == 0 { 0 } else { within.end };
        let mut start = within.start & !63;
        let mut bits = words[start as usize / 64];
        std::iter::from_fn(move || {
            while bits == 0 {
                start += 64;
                bits = *words.get(start as usize / 64).filter(|_| start < end)?;
            }
            let position = start + bits.trailing_zeros();
            bits &= bits - 1;
            (position < end).then_some(position)
        })
    }
}
