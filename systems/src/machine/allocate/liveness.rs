//! Where each register of each value is live.
//!
//! A *unit* is one register of a value. A *point* lies just behind an instruction, or at the start
//! of a block. No unit is live ahead of its first write, so a value that a loop carries is first
//! written, if only by `Unset`, outside that loop.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{BlockId, Column, EditIr, Kind, Modifiers, Op, Operand, ValueId};

use super::boundaries::{Boundaries, Crossing, Paths};
use super::is_per_lane;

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
    /// The latest of its accesses in other blocks.
    last_crossing: u32,
    written_once_per_turn: bool,
    paths: Paths,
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
    pub fn compute(ir: &EditIr, bump: &'b Bump) -> Self {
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
        let mut boundaries = Boundaries::new(ir, &blocks, liveness.points, bump);
        for (number, unit) in (0..).zip(&units).filter(|(_, unit)| unit.last_crossing != NONE) {
            boundaries.trace(number, unit.paths, unit.home, &crossings, unit.last_crossing);
        }
        liveness.collect_segments(ir, &blocks, &units, &boundaries, bump);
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
        ir: &EditIr,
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
                            let earlier = std::mem::replace(&mut unit.last_crossing, crossings.len() as u32);
                            crossings.push(Crossing { earlier, block: position, reads: operand.is_read() });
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
    fn add_value(&mut self, ir: &EditIr, value: ValueId, units: &mut Vec<Unit>) {
        let (ty, first) = (ir.ty(value), units.len() as u32);
        self.first_unit[value] = first;
        self.values.push(value);
        let paths = if is_per_lane(ir, ir.class_of(ty).file) { Paths::Lanes } else { Paths::Wave };
        for content in first..first + ty.register_count() {
            units.push(Unit {
                home: NONE,
                last_write: 0,
                content,
                last_crossing: NONE,
                written_once_per_turn: true,
                paths,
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
        ir: &EditIr,
        blocks: &[BlockId],
        units: &[Unit],
        boundaries: &Boundaries,
        bump: &'b Bump,
    ) {
        let mut found: Vec<(u32, Segment)> = Vec::with_capacity_in(units.len() * 3 / 2, bump);
        // Where the segment ends that each unit is in, going backwards.
        let ends = bump.alloc_slice_fill_copy(units.len(), 0u32);

        let mut point = self.points;
        for (position, &block) in blocks.iter().enumerate().rev() {
            let block_end = point;
            boundaries.for_each_change(position, |unit, is_live| {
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
