//! Checks an allocation from outside, by following what each register and spill slot holds.
//!
//! It uses none of the allocator's analyses. A *cell* is one register of a value or of a slot. A write
//! makes its cell valid, and makes stale every other valid cell in the same place, unless that
//! provably holds the same bits. No path may lead to a read of a stale cell.

use shoal_components::{
    BlockId, EditIr, Failure, Handle, InstId, Modifiers, Op, Placement, SpillSlot, TypeId,
};

use super::is_per_lane;

const UNKNOWN: u32 = u32::MAX;
const VALID: u8 = 1;
const STALE: u8 = 2;

#[derive(Clone, Copy)]
struct Cell {
    file: usize,
    /// Whether it is in the spill area, and where.
    place: (bool, u32),
    /// The positions of the first and the last block that write it.
    writers: (u32, u32),
    /// Cells with the same known number hold the same bits.
    bits: u32,
}

/// An instruction's reads and then its writes, each write with the cell that it copies, if any.
struct Step {
    inst: InstId,
    reads: Vec<usize>,
    writes: Vec<(usize, Option<usize>)>,
    writes_early: bool,
}

struct Checker<'s, 'a> {
    ir: &'s EditIr<'a>,
    placements: &'s [Placement],
    slots: &'s [SpillSlot],
    cells: Vec<Cell>,
    /// By whether it is a slot's, and the handle.
    first_cells: ahash::AHashMap<(bool, u32), usize>,
}

pub(super) fn check(ir: &EditIr, placements: &[Placement], slots: &[SpillSlot]) -> Result<(), Failure> {
    let mut checker = Checker { ir, placements, slots, cells: Vec::new(), first_cells: Default::default() };
    let blocks: Vec<BlockId> = ir.blocks_of(ir.shader.entry).collect();
    let mut steps = Vec::new();
    for (position, &block) in (0..).zip(&blocks) {
        steps.push(ir.insts(block).map(|inst| checker.step(inst, position)).collect::<Result<Vec<_>, _>>()?);
    }
    let mut sharing: ahash::AHashMap<_, Vec<usize>> = Default::default();
    for (number, cell) in checker.cells.iter().enumerate() {
        sharing.entry((cell.file, cell.place)).or_default().push(number);
    }
    let mut entering: Vec<Vec<u8>> = vec![Vec::new(); blocks.len()];
    let mut again = true;
    while std::mem::take(&mut again) {
        for (position, &block) in blocks.iter().enumerate() {
            let mut state = entering[position].clone();
            state.resize(checker.cells.len(), 0);
            checker.run_block(&steps[position], position as u32, &mut state, &sharing)?;
            for (number, successor) in (0..).zip(ir.successors(block)) {
                let is_of_lanes = number < ir.immediate(ir.terminator(block));
                let target = ir.flow[successor].index;
                again |= checker.merge(
                    &mut entering[target as usize],
                    &state,
                    |file| is_per_lane(ir, file) == is_of_lanes,
                    target,
                ) && target as usize <= position;
            }
        }
    }
    Ok(())
}

impl Checker<'_, '_> {
    fn cells_of(
        &mut self,
        in_slot: bool,
        handle: u32,
        ty: TypeId,
        start: u32,
        part: (u32, u8),
    ) -> std::ops::Range<usize> {
        let first = *self.first_cells.entry((in_slot, handle)).or_insert_with(|| {
            let new = |offset| Cell {
                file: self.ir.class_of(ty).file,
                place: (in_slot, start + offset),
                writers: (UNKNOWN, 0),
                bits: UNKNOWN,
            };
            self.cells.extend((0..ty.register_count()).map(new));
            self.cells.len() - ty.register_count() as usize
        });
        first + part.0 as usize..first + part.0 as usize + usize::from(part.1)
    }

    fn step(&mut self, inst: InstId, position: u32) -> Result<Step, Failure> {
        let (ir, op) = (self.ir, self.ir.op(inst));
        let mut step = Step { inst, reads: Vec::new(), writes: Vec::new(), writes_early: false };
        let mut written = Vec::new();
        for operand in ir.operands(inst).iter().filter(|operand| operand.is_value()) {
            let (value, ty) = (operand.value(), ir.ty(operand.value()));
            if u32::from(operand.offset) + u32::from(operand.width) > ty.register_count() {
                return Err(self.fault(inst, "names registers past the end of a value"));
            }
            let start = self.placements[value.index()].register.into();
            let cells = self.cells_of(false, value.0, ty, start, (operand.offset.into(), operand.width));
            step.reads.extend(cells.clone().filter(|_| operand.is_read()));
            written.extend(cells.filter(|_| operand.is_written()));
            step.writes_early |= operand.modifiers.contains(Modifiers::EARLY);
        }
        if matches!(op, Op::Spill | Op::Reload) {
            let (registers, offset, slot) =
                (ir.operand(inst, 0), ir.operand(inst, 1).payload, self.slots[ir.immediate(inst) as usize]);
            let fits = offset + u32::from(registers.width) <= slot.written_type.register_count();
            if !fits || ir.class_of(slot.written_type).file != ir.class_of(ir.ty(registers.value())).file {
                return Err(self.fault(inst, "does not fit the type in which its slot was written"));
            }
            let cells = self.cells_of(
                true,
                ir.immediate(inst),
                slot.written_type,
                slot.offset,
                (offset, registers.width),
            );
            if op == Op::Spill { written.extend(cells) } else { step.reads.extend(cells) }
        }
        for (lane, cell) in written.into_iter().enumerate() {
            self.cells[cell].writers = (self.cells[cell].writers.0.min(position), position);
            step.writes.push((cell, step.reads.get(lane).copied().filter(|_| op == Op::Move)));
        }
        Ok(step)
    }

    fn run_block(
        &mut self,
        steps: &[Step],
        position: u32,
        state: &mut [u8],
        sharing: &ahash::AHashMap<(usize, (bool, u32)), Vec<usize>>,
    ) -> Result<(), Failure> {
        // What several blocks write depends on the path here.
        self.cells
            .iter_mut()
            .filter(|cell| cell.writers.0 != cell.writers.1 || cell.writers.0 >= position)
            .for_each(|cell| cell.bits = UNKNOWN);
        for step in steps {
            if !step.writes_early {
                self.read(step, state)?;
            }
            for (lane, &(cell, source)) in step.writes.iter().enumerate() {
                let Cell { file, place, .. } = self.cells[cell];
                let stays = source.is_some_and(|source| {
                    (self.cells[source].file, self.cells[source].place) == (file, place)
                });
                let copied = source.map(|source| self.cells[source].bits).filter(|&bits| bits != UNKNOWN);
                let bits = copied.unwrap_or(step.inst.0 << 8 | lane as u32);
                for &other in sharing[&(file, place)].iter().filter(|_| !stays) {
                    if state[other] & VALID != 0 && self.cells[other].bits != bits {
                        state[other] = STALE;
                    }
                }
                (state[cell], self.cells[cell].bits) = (VALID, bits);
            }
            if step.writes_early {
                self.read(step, state)?;
            }
        }
        Ok(())
    }

    fn read(&self, step: &Step, state: &[u8]) -> Result<(), Failure> {
        let Some(&stale) = step.reads.iter().find(|&&cell| state[cell] & STALE != 0) else { return Ok(()) };
        let Cell { file, place: (in_slot, number), .. } = self.cells[stale];
        let name = self.ir.target.registers.files[file].name;
        let place = if in_slot { "spill slot" } else { "register" };
        Err(self.fault(
            step.inst,
            &format!("reads {name} {place} {number} after another value has overwritten it"),
        ))
    }

    /// Returns whether `into` changed. Nothing is carried to a block ahead of its first write.
    fn merge(&self, into: &mut Vec<u8>, from: &[u8], follows: impl Fn(usize) -> bool, target: u32) -> bool {
        let mut changed = false;
        into.resize(from.len(), 0);
        for ((into, &from), cell) in into.iter_mut().zip(from).zip(&self.cells) {
            if follows(cell.file) && cell.writers.0 < target {
                changed |= from & !*into != 0;
                *into |= from;
            }
        }
        changed
    }

    fn fault(&self, inst: InstId, what: &str) -> Failure {
        let name = self.ir.info(self.ir.op(inst)).name;
        self.ir.locate(inst, Failure::internal(format!("the allocation is wrong: `{name}` {what}")))
    }
}
