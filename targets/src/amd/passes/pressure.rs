//! An estimate of the registers that are live behind each instruction of selected code.
//!
//! A register lives from a write to the last read in the order of the blocks, or to the end of a loop that reads it.

use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{BlockId, Column, EditIr, InstId, Kind, Operand, ValueId};

use crate::amd::isa::operands::{SCALAR_FILE, VECTOR, VECTOR_FILE};

pub const NONE: u32 = u32::MAX;

/// One register of a value, with positions of instructions.
#[derive(Clone, Copy)]
pub struct Unit {
    pub file: u8,
    /// `NONE` until it is written.
    pub last_write: u32,
    pub last_access: u32,
    pub access_before: u32,
    /// The start of its latest life, and the end of the loops that need it on every turn.
    born: u32,
    held_to: u32,
}

impl Unit {
    #[inline]
    pub fn end(&self) -> u32 {
        self.last_access.max(self.held_to)
    }
}

pub struct Pressure<'b> {
    /// By position.
    pub insts: Vec<'b, InstId>,
    pub blocks: Vec<'b, (BlockId, Range<u32>)>,
    pub units: Vec<'b, Unit>,
    first_unit: Column<'b, ValueId, u32>,
    /// By file and position. Until `finish` they are the changes from one position to the next.
    pub live: [&'b mut [i32]; 2],
    pub peaks: [u32; 2],
    loop_ends: Column<'b, BlockId, u32>,
    /// The loops around the current block, the outermost first, and where the innermost starts.
    loops: Vec<'b, Range<u32>>,
    loop_start: u32,
}

impl<'b> Pressure<'b> {
    pub fn measure(ir: &EditIr, bump: &'b Bump) -> Self {
        let mut pressure = Self::new(ir, bump);
        for block in 0..pressure.blocks.len() {
            for position in pressure.enter(ir, block) {
                let operands = ir.operands(pressure.insts[position as usize]).iter().rev();
                operands
                    .filter(|own| own.is_value())
                    .for_each(|&own| pressure.access(ir, own, position, |_| {}));
            }
        }
        pressure.finish();
        pressure
    }

    /// For a walk that enters each block, tells of each access, and finishes.
    pub fn new(ir: &EditIr, bump: &'b Bump) -> Self {
        let (mut insts, mut blocks) =
            (Vec::with_capacity_in(ir.count(Kind::Inst) / 2, bump), Vec::new_in(bump));
        let mut loop_ends = ir.table(bump, 0);
        for block in ir.blocks_of(ir.shader.entry) {
            let start = insts.len() as u32;
            ir.insts(block).for_each(|inst| insts.push(inst));
            blocks.push((block, start..insts.len() as u32));
            if let Some(header) = ir.flow[block].loop_header.get() {
                loop_ends[header] = insts.len() as u32;
            }
        }
        Self {
            units: Vec::with_capacity_in(insts.len() * 3 / 2, bump),
            first_unit: ir.table(bump, NONE),
            live: [0, 1].map(|_| bump.alloc_slice_fill_copy(insts.len() + 1, 0)),
            peaks: [0; 2],
            loops: Vec::new_in(bump),
            loop_start: 0,
            insts,
            blocks,
            loop_ends,
        }
    }

    /// Returns the positions of a block.
    pub fn enter(&mut self, ir: &EditIr, index: usize) -> Range<u32> {
        let (block, positions) = self.blocks[index].clone();
        while self.loops.last().is_some_and(|innermost| innermost.end <= positions.start) {
            self.loops.pop();
        }
        if ir.flow[block].loop_header == block {
            self.loops.push(positions.start..self.loop_ends[block]);
        }
        self.loop_start = self.loops.last().map_or(0, |innermost| innermost.start);
        positions
    }

    #[inline]
    pub fn units_of(&self, operand: Operand) -> Range<usize> {
        let first = self.first_unit[operand.value()] as usize + usize::from(operand.offset);
        first..first + usize::from(operand.width)
    }

    /// An instruction's reads come ahead of its writes. `before` sees each unit as it was.
    #[inline(always)]
    pub fn access(&mut self, ir: &EditIr, operand: Operand, position: u32, mut before: impl FnMut(&Unit)) {
        if self.first_unit[operand.value()] == NONE {
            self.add_value(ir, operand.value(), position);
        }
        let units = self.units_of(operand);
        for unit in &mut self.units[units] {
            before(unit);
            if !operand.is_read() {
                if unit.born != position {
                    let live = &mut self.live[usize::from(unit.file)];
                    live[unit.born as usize] += 1;
                    live[unit.last_access as usize] -= 1;
                    unit.born = position;
                }
            } else if unit.born < self.loop_start {
                unit.held_to = self.loops[self.loops.partition_point(|own| own.start <= unit.born)].end;
            }
            if unit.last_access != position {
                (unit.access_before, unit.last_access) = (unit.last_access, position);
            }
            if operand.is_written() {
                unit.last_write = position;
            }
        }
    }

    #[inline]
    fn add_value(&mut self, ir: &EditIr, value: ValueId, at: u32) {
        self.first_unit[value] = self.units.len() as u32;
        let ty = ir.ty(value);
        let file = if ty.register_class() == VECTOR { VECTOR_FILE } else { SCALAR_FILE } as u8;
        let unit = Unit { file, last_write: NONE, last_access: at, access_before: at, born: at, held_to: 0 };
        (0..ty.register_count()).for_each(|_| self.units.push(unit));
    }

    pub fn finish(&mut self) {
        for unit in &self.units {
            let live = &mut self.live[usize::from(unit.file)];
            live[unit.born as usize] += 1;
            live[unit.end() as usize] -= 1;
        }
        for (live, peak) in self.live.iter_mut().zip(&mut self.peaks) {
            let (mut total, mut most) = (0, 0);
            for change in live.iter_mut() {
                total += *change;
                (*change, most) = (total, most.max(total));
            }
            *peak = most as u32;
        }
    }
}
