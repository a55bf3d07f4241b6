//! Where each register of each value is live.
//!
//! A *unit* is one register of a value. A *point* lies just behind an instruction, or at the start
//! of a block. No unit is live ahead of its first write, so a value that a loop carries is first
//! written, if only by `Unset`, outside that loop.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::*;

use super::Bank;

pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Segment {
    pub from: u32,
    pub to: u32,
    /// Segments with the same content, other than `NONE`, hold the same bits and can share a register.
    pub content: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub destination: Operand,
    pub source: Operand,
    pub point: u32,
    pub loop_depth: u32,
}

#[derive(Clone, Copy)]
struct Unit {
    /// The position of the first block that writes it.
    home: u32,
    last_write: u32,
    content: u32,
    /// Its bit in the block sets, if a block other than its home names it.
    bit: u32,
    written_once_per_turn: bool,
    bank: Bank,
}

pub(super) struct Liveness<'b> {
    /// The machine values, by first appearance.
    pub values: Vec<'b, ValueId>,
    pub first_unit: Column<'b, ValueId, u32>,
    /// The moves between values, in order.
    pub transfers: Vec<'b, Transfer>,
    pub points: u32,
    /// The first point of each block, by position.
    pub block_starts: Vec<'b, u32>,
    pub segments: &'b [Segment],
    /// Where each unit's segments start; they are sorted.
    pub starts: &'b [u32],
}

impl<'b> Liveness<'b> {
    pub fn compute(ir: &Ir, bump: &'b Bump) -> Self {
        let blocks = Vec::from_iter_in(ir.blocks_of(ir.shader.entry), bump);
        let mut liveness = Self {
            values: Vec::with_capacity_in(ir.count(Kind::Value) / 2, bump),
            first_unit: ir.table(bump, NONE),
            transfers: Vec::new_in(bump),
            points: 0,
            block_starts: Vec::with_capacity_in(blocks.len(), bump),
            segments: &[],
            starts: &[],
        };
        let mut units = Vec::with_capacity_in(ir.count(Kind::Value), bump);
        let crossings = liveness.number(ir, &blocks, &mut units, bump);
        liveness.trace_contents(&mut units);
        let sets = BlockSets::solve(ir, &blocks, &mut units, &crossings, bump);
        liveness.collect_segments(ir, &blocks, &units, &sets, bump);
        liveness
    }

    #[inline]
    pub fn segments(&self, unit: u32) -> &'b [Segment] {
        &self.segments[self.starts[unit as usize] as usize..self.starts[unit as usize + 1] as usize]
    }

    /// The segments of all of a value's units.
    #[inline]
    pub fn segments_of(&self, value: ValueId, width: u32) -> &'b [Segment] {
        let first = self.first_unit[value] as usize;
        &self.segments[self.starts[first] as usize..self.starts[first + width as usize] as usize]
    }

    #[inline]
    fn units(&self, operand: Operand) -> std::ops::Range<usize> {
        let first = self.first_unit[operand.value()] as usize + usize::from(operand.offset);
        first..first + usize::from(operand.width)
    }

    /// Numbers units and points, and lists each access outside the unit's home block.
    fn number(
        &mut self,
        ir: &Ir,
        blocks: &[BlockId],
        units: &mut Vec<Unit>,
        bump: &'b Bump,
    ) -> Vec<'b, Crossing> {
        let mut crossings = Vec::new_in(bump);
        for (position, &block) in (0..).zip(blocks) {
            self.block_starts.push(self.points);
            self.points += 1;
            for inst in ir.insts(block) {
                let operands = ir.operands(inst);
                // Written operands come first, so this order has the reads ahead of them.
                for &operand in operands.iter().rev().filter(|operand| operand.is_value()) {
                    if self.first_unit[operand.value()] == NONE {
                        self.add_value(ir, operand.value(), units);
                    }
                    for index in self.units(operand) {
                        let unit = &mut units[index];
                        if operand.is_written() {
                            unit.home = unit.home.min(position);
                            unit.written_once_per_turn &= unit.home == position;
                            unit.last_write = self.points;
                        }
                        if unit.home < position {
                            unit.bit = 0;
                            crossings.push(Crossing {
                                unit: index as u32,
                                block: position,
                                reads: operand.is_read(),
                            });
                        }
                    }
                }
                if let (Op::Move, &[destination, source]) = (ir.op(inst), operands)
                    && destination.is_value()
                    && source.is_value()
                {
                    let loop_depth = ir.flow[block].loop_depth;
                    self.transfers.push(Transfer { destination, source, point: self.points, loop_depth });
                }
                self.points += 1;
            }
        }
        crossings
    }

    #[inline]
    fn add_value(&mut self, ir: &Ir, value: ValueId, units: &mut Vec<Unit>) {
        let (ty, first) = (ir.ty(value), units.len() as u32);
        self.first_unit[value] = first;
        self.values.push(value);
        for content in first..first + ty.register_count() {
            units.push(Unit {
                home: NONE,
                last_write: 0,
                content,
                bit: NONE,
                written_once_per_turn: true,
                bank: Bank::of(ty),
            });
        }
    }

    fn trace_contents(&self, units: &mut [Unit]) {
        for transfer in &self.transfers {
            for (to, from) in self.units(transfer.destination).zip(self.units(transfer.source)) {
                let content = units[from].content_at(transfer.point - 1);
                if content != NONE && units[to].last_write == transfer.point {
                    units[to].content = content;
                }
            }
        }
    }

    fn collect_segments(
        &mut self,
        ir: &Ir,
        blocks: &[BlockId],
        units: &[Unit],
        sets: &BlockSets,
        bump: &'b Bump,
    ) {
        let mut found: Vec<(u32, Segment)> = Vec::with_capacity_in(units.len() * 3 / 2, bump);
        // Where the segment ends that each unit is in, going backwards.
        let ends = bump.alloc_slice_fill_copy(units.len(), 0u32);
        let open = bump.alloc_slice_fill_copy(sets.words, 0u64);
        let mut point = self.points;
        for (position, &block) in blocks.iter().enumerate().rev() {
            let block_end = point;
            sets.for_each_change(position, open, |unit, is_live| {
                let to = std::mem::replace(&mut ends[unit as usize], if is_live { block_end } else { 0 });
                if to > block_end {
                    found.push((
                        unit,
                        Segment { from: block_end, to, content: units[unit as usize].content_at(NONE) },
                    ));
                }
            });
            let mut insts = ir.walk_back(block);
            while let Some(inst) = insts.previous(ir) {
                point -= 1;
                let operands = ir.operands(inst);
                let copied = (ir.op(inst) == Op::Move && operands[1].is_value())
                    .then(|| self.units(operands[1]).start);
                let mut reads_end = point;
                for &operand in operands.iter().filter(|operand| operand.is_value()) {
                    if operand.is_written() {
                        reads_end +=
                            u32::from(reads_end == point && operand.modifiers.contains(Modifiers::EARLY));
                        for (lane, index) in self.units(operand).enumerate() {
                            let mut to = std::mem::take(&mut ends[index]).max(point + 1);
                            let mut content = units[index].content_at(point);
                            if let (NONE, Some(source)) = (content, copied) {
                                // A later block may hold what another path wrote.
                                if to > block_end {
                                    found.push((index as u32, Segment { from: block_end, to, content }));
                                    to = block_end;
                                }
                                content = units[source + lane].content_at(point - 1);
                            }
                            found.push((index as u32, Segment { from: point, to, content }));
                        }
                    }
                    if operand.is_read() {
                        let end = if operand.is_written() { point } else { reads_end };
                        for index in self.units(operand).filter(|&index| units[index].home <= position as u32)
                        {
                            ends[index] = ends[index].max(end);
                        }
                    }
                }
            }
            point -= 1;
            sets.enter(position, open);
        }
        self.sort_segments(&found, units.len(), bump);
    }

    fn sort_segments(&mut self, found: &[(u32, Segment)], unit_count: usize, bump: &'b Bump) {
        let starts = bump.alloc_slice_fill_copy(unit_count + 1, 0u32);
        found.iter().for_each(|&(unit, _)| starts[unit as usize] += 1);
        let mut total = 0;
        for start in starts.iter_mut() {
            total += *start;
            *start = total;
        }
        let segments = bump.alloc_slice_fill_copy(found.len(), Segment::default());
        for &(unit, segment) in found {
            starts[unit as usize] -= 1;
            segments[starts[unit as usize] as usize] = segment;
        }
        (self.segments, self.starts) = (segments, starts);
    }
}

impl Unit {
    #[inline]
    fn content_at(&self, point: u32) -> u32 {
        if self.written_once_per_turn && point >= self.last_write { self.content } else { NONE }
    }
}

/// An access to a unit in a block behind its home.
struct Crossing {
    unit: u32,
    block: u32,
    reads: bool,
}

/// The units that are live into and out of each block, as rows of bits.
struct BlockSets<'b> {
    words: usize,
    unit_of_bit: Vec<'b, u32>,
    live_in: &'b mut [u64],
    live_out: &'b mut [u64],
}

impl<'b> BlockSets<'b> {
    fn solve(
        ir: &Ir,
        blocks: &[BlockId],
        units: &mut [Unit],
        crossings: &[Crossing],
        bump: &'b Bump,
    ) -> Self {
        let mut unit_of_bit = Vec::new_in(bump);
        for (index, unit) in (0..).zip(units.iter_mut()).filter(|(_, unit)| unit.bit != NONE) {
            unit.bit = unit_of_bit.len() as u32;
            unit_of_bit.push(index);
        }
        let words = unit_of_bit.len().div_ceil(64);
        let rows = |count: usize| bump.alloc_slice_fill_copy(count * words, 0u64);
        let (live_in, live_out, killed, lane_units) =
            (rows(blocks.len()), rows(blocks.len()), rows(blocks.len()), rows(1));
        let place = |block: u32, bit: u32| (block as usize * words + bit as usize / 64, 1u64 << (bit % 64));
        for unit in unit_of_bit.iter().map(|&unit| units[unit as usize]) {
            let (word, mask) = place(unit.home, unit.bit);
            killed[word] |= mask;
            if unit.bank == Bank::Lane {
                lane_units[unit.bit as usize / 64] |= mask;
            }
        }
        let unborn = unborn_units(killed, words, bump);
        for crossing in crossings {
            let (word, mask) = place(crossing.block, units[crossing.unit as usize].bit);
            match crossing.reads {
                true => live_in[word] |= mask & !killed[word],
                false => killed[word] |= mask,
            }
        }
        let mut sets = Self { words, unit_of_bit, live_in, live_out };
        while words > 0 && sets.propagate(ir, blocks, killed, unborn, lane_units) {}
        sets
    }

    /// One backward sweep. Returns whether the target of a back edge changed.
    fn propagate(
        &mut self,
        ir: &Ir,
        blocks: &[BlockId],
        killed: &[u64],
        unborn: &[u64],
        lane_units: &[u64],
    ) -> bool {
        let (words, mut again) = (self.words, false);
        for (position, &block) in blocks.iter().enumerate().rev() {
            let edges = ir.terminator(block);
            let row = position * words..(position + 1) * words;
            for (number, successor) in (0..).zip(ir.successors(block)) {
                let other_bank = if number < ir.immediate(edges) { 0 } else { u64::MAX };
                let entering = &self.live_in[ir.flow[successor].index as usize * words..][..words];
                for ((out, entering), lane) in
                    self.live_out[row.clone()].iter_mut().zip(entering).zip(lane_units)
                {
                    *out |= entering & (lane ^ other_bank);
                }
            }
            let mut added = 0;
            for word in row {
                let through = self.live_out[word] & !killed[word] & !unborn[word];
                added |= through & !self.live_in[word];
                self.live_in[word] |= through;
            }
            again |= added != 0 && ir.structure[block].is_loop();
        }
        again
    }

    /// Tells of each unit whose liveness at the end of a block differs from `open`.
    #[inline]
    fn for_each_change(&self, position: usize, open: &[u64], mut changed: impl FnMut(u32, bool)) {
        for (word, (&was, &is)) in open.iter().zip(&self.live_out[position * self.words..]).enumerate() {
            let mut differing = was ^ is;
            while differing != 0 {
                let bit = differing.trailing_zeros();
                changed(self.unit_of_bit[word * 64 + bit as usize], is >> bit & 1 == 1);
                differing &= differing - 1;
            }
        }
    }

    fn enter(&self, position: usize, open: &mut [u64]) {
        open.copy_from_slice(&self.live_in[position * self.words..][..self.words]);
    }
}

/// For each block, the units whose home is that block or a later one.
fn unborn_units<'b>(homes: &[u64], words: usize, bump: &'b Bump) -> &'b [u64] {
    let unborn = bump.alloc_slice_copy(homes);
    for word in (0..unborn.len().saturating_sub(words)).rev() {
        unborn[word] |= unborn[word + words];
    }
    unborn
}
