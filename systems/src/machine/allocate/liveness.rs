//! Where each register of each value is live.
//!
//! A *unit* is one register of a value. A *point* lies just behind an instruction, or at the start
//! of a block. No unit is live ahead of its first write, so a value that a loop carries is first
//! written, if only by `Unset`, outside that loop. Most units never leave the block of that write,
//! their *home*, so one walk forwards settles them. Only the other accesses are walked again, backwards.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{Column, EditIr, InstId, Kind, Modifiers, Op, Operand, Traits, ValueId};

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

/// A load, up to the first instruction that needs any of its result.
#[derive(Clone, Copy)]
pub(super) struct Flight {
    pub destination: Operand,
    pub from: u32,
    pub to: u32,
}

/// From a write to the last read in the same block.
#[derive(Clone, Copy)]
struct Piece {
    from: u32,
    to: u32,
    /// The unit that the write copies.
    source: u32,
}

#[derive(Clone, Copy)]
struct Unit {
    /// The position of the first block that writes it, and its latest piece there.
    home: u32,
    piece: Piece,
    last_write: u32,
    content: u32,
    /// The latest of its accesses in other blocks.
    last_crossing: u32,
    /// The load whose result it holds.
    flight: u32,
    written_once_per_turn: bool,
    paths: Paths,
}

/// What the walk forwards finds.
struct Accesses<'b> {
    units: Vec<'b, Unit>,
    /// Pieces in a unit's home that a later write there has ended.
    earlier_pieces: Vec<'b, (u32, Piece)>,
    crossings: Vec<'b, Crossing>,
    /// For each crossing, its unit. A read has only `to`, and a write only `from` and `source`.
    crossing_pieces: Vec<'b, (u32, Piece)>,
}

pub(super) struct Liveness<'b> {
    /// The machine values, by first appearance.
    pub values: Vec<'b, ValueId>,
    pub first_unit: Column<'b, ValueId, u32>,
    /// The moves between values, in order.
    pub transfers: Vec<'b, Transfer>,
    pub flights: Vec<'b, Flight>,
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
            flights: Vec::new_in(bump),
            points: 0,
            block_starts: Vec::with_capacity_in(blocks.len(), bump),
            segments: &[],
            starts: &[],
        };
        let mut accesses = Accesses {
            units: Vec::with_capacity_in(ir.count(Kind::Value) / 2, bump),
            earlier_pieces: Vec::new_in(bump),
            crossings: Vec::new_in(bump),
            crossing_pieces: Vec::new_in(bump),
        };
        for (position, &block) in (0..).zip(&blocks) {
            liveness.block_starts.push(liveness.points);
            liveness.points += 1;
            ir.insts(block).for_each(|inst| liveness.visit(ir, inst, position, &mut accesses));
        }
        liveness.trace_contents(&mut accesses.units);
        let mut boundaries = Boundaries::new(ir, &blocks, liveness.points, bump);
        if !accesses.crossings.is_empty() {
            for (number, unit) in (0..).zip(&accesses.units).filter(|(_, unit)| unit.last_crossing != NONE) {
                boundaries.trace(number, unit.paths, unit.home, &accesses.crossings, unit.last_crossing);
            }
        }
        liveness.collect_segments(&accesses, &boundaries, bump);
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

    #[inline]
    fn visit(&mut self, ir: &EditIr, inst: InstId, block: u32, accesses: &mut Accesses) {
        let (op, operands, point) = (ir.op(inst), ir.operands(inst), self.points);
        let values = || operands.iter().rev().filter(|operand| operand.is_value());
        let is_early = values().any(|operand| operand.modifiers.contains(Modifiers::EARLY));
        let mut copied = None;
        for &operand in values().filter(|operand| !operand.is_written()) {
            let units = self.number(ir, operand, &mut accesses.units);
            copied = (op == Op::Move).then_some(units.start);
            for unit in units {
                let flight = accesses.read(unit, block, point + u32::from(is_early));
                if let Some(flight) = self.flights.get_mut(flight as usize).filter(|_| op != Op::Move) {
                    flight.to = flight.to.min(point);
                }
            }
        }
        for &destination in values().filter(|operand| operand.is_written()) {
            let mut flight = NONE;
            if copied.is_some() {
                let loop_depth = ir.flow[ir.block_of(inst)].loop_depth;
                self.transfers.push(Transfer { destination, source: operands[1], point, loop_depth });
            } else if ir.info(op).traits.contains(Traits::READS) {
                flight = self.flights.len() as u32;
                self.flights.push(Flight { destination, from: point, to: NONE });
            }
            for (lane, unit) in self.number(ir, destination, &mut accesses.units).enumerate() {
                if destination.is_read() {
                    accesses.read(unit, block, point);
                }
                let source = copied.map_or(NONE, |first| (first + lane) as u32);
                let flight = accesses.units.get(source as usize).map_or(flight, |source| source.flight);
                let earlier =
                    accesses.write(unit, block, Piece { from: point, to: point + 1, source }, flight);
                if let Some(earlier) = self.flights.get_mut(earlier as usize) {
                    earlier.to = earlier.to.min(point);
                }
            }
        }
        self.points += 1;
    }

    /// An operand's units, which are numbered when their value first appears.
    #[inline(always)]
    fn number(&mut self, ir: &EditIr, operand: Operand, units: &mut Vec<Unit>) -> std::ops::Range<usize> {
        if self.first_unit[operand.value()] == NONE {
            self.add_value(ir, operand.value(), units);
        }
        self.units(operand)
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
                piece: Piece { from: 0, to: 0, source: NONE },
                last_write: 0,
                content,
                last_crossing: NONE,
                flight: NONE,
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

    fn collect_segments(&mut self, accesses: &Accesses, boundaries: &Boundaries, bump: &'b Bump) {
        let Accesses { units, earlier_pieces, crossings, crossing_pieces } = accesses;
        let end_of = |block: u32| self.block_starts.get(block as usize + 1).copied().unwrap_or(self.points);
        // A piece that reaches `to`, and the part of that in later blocks if it may hold what another path wrote.
        let segments_of = |unit: &Unit, block: u32, Piece { from, source, .. }: Piece, to: u32| match (
            unit.content_at(from),
            units.get(source as usize),
        ) {
            (NONE, Some(source)) => (
                Segment { from, to: to.min(end_of(block)), content: source.content_at(from - 1) },
                (to > end_of(block)).then(|| Segment { from: end_of(block), to, content: NONE }),
            ),
            (content, _) => (Segment { from, to, content }, None),
        };
        // Where the segment ends that each unit is in, going backwards, and the segments behind the homes.
        let (ends, mut away) = (bump.alloc_slice_fill_copy(units.len(), 0u32), Vec::new_in(bump));
        let mut crossings = crossings.iter().zip(crossing_pieces).rev().peekable();
        for block in (0..self.block_starts.len() as u32).rev() {
            let block_end = end_of(block);
            boundaries.for_each_change(block as usize, |unit, is_live| {
                let to = std::mem::replace(&mut ends[unit as usize], if is_live { block_end } else { 0 });
                if to > block_end {
                    away.push((
                        unit,
                        Segment { from: block_end, to, content: units[unit as usize].content_at(NONE) },
                    ));
                }
            });
            while let Some((crossing, &(unit, piece))) = crossings.next_if(|next| next.0.block == block) {
                let to = std::mem::take(&mut ends[unit as usize]).max(piece.to);
                if crossing.reads {
                    ends[unit as usize] = to;
                } else {
                    let (own, beyond) = segments_of(&units[unit as usize], block, piece, to);
                    away.extend(beyond.into_iter().chain([own]).map(|segment| (unit, segment)));
                }
            }
        }
        away.reverse();
        away.sort_by_key(|segment| segment.0);
        let earlier_pieces = bump.alloc_slice_copy(earlier_pieces);
        earlier_pieces.sort_by_key(|piece| piece.0);
        let mut segments = Vec::with_capacity_in(units.len() + earlier_pieces.len() + 2 * away.len(), bump);
        let (mut earlier_pieces, mut away) = (earlier_pieces.iter().peekable(), away.iter().peekable());
        let starts = bump.alloc_slice_fill_copy(units.len() + 1, 0);
        for (number, unit) in (0..).zip(units) {
            while let Some(&(_, piece)) = earlier_pieces.next_if(|next| next.0 == number) {
                segments.push(segments_of(unit, unit.home, piece, piece.to).0);
            }
            if unit.home != NONE {
                let (own, beyond) =
                    segments_of(unit, unit.home, unit.piece, unit.piece.to.max(ends[number as usize]));
                segments.push(own);
                beyond.into_iter().for_each(|beyond| segments.push(beyond));
            }
            while let Some(&(_, segment)) = away.next_if(|next| next.0 == number) {
                segments.push(segment);
            }
            starts[number as usize + 1] = segments.len() as u32;
        }
        (self.segments, self.starts) = (segments.into_bump_slice(), starts);
    }
}

impl Accesses<'_> {
    /// Returns the unit's flight.
    #[inline(always)]
    fn read(&mut self, number: usize, block: u32, to: u32) -> u32 {
        let unit = &mut self.units[number];
        let flight = unit.flight;
        if unit.home == block {
            unit.piece.to = unit.piece.to.max(to);
        } else if unit.home < block {
            self.cross(number, block, Piece { from: NONE, to, source: NONE });
        }
        flight
    }

    /// Returns the flight that a new one takes over from, as in the other arm of a branch.
    #[inline(always)]
    fn write(&mut self, number: usize, block: u32, piece: Piece, flight: u32) -> u32 {
        let unit = &mut self.units[number];
        let earlier = if flight == NONE { NONE } else { std::mem::replace(&mut unit.flight, flight) };
        unit.last_write = piece.from;
        if unit.home == NONE {
            (unit.home, unit.piece) = (block, piece);
        } else if unit.home == block {
            self.earlier_pieces.push((number as u32, std::mem::replace(&mut unit.piece, piece)));
        } else {
            unit.written_once_per_turn = false;
            self.cross(number, block, piece);
        }
        earlier
    }

    fn cross(&mut self, number: usize, block: u32, piece: Piece) {
        let earlier = std::mem::replace(&mut self.units[number].last_crossing, self.crossings.len() as u32);
        self.crossings.push(Crossing { earlier, block, reads: piece.from == NONE });
        self.crossing_pieces.push((number as u32, piece));
    }
}

impl Unit {
    #[inline]
    fn content_at(&self, point: u32) -> u32 {
        if self.written_once_per_turn && point >= self.last_write { self.content } else { NONE }
    }
}
