//! Chooses values to keep in slots, and rewrites their reads and writes.
//!
//! A slot records the type in which its value was written. A reader keeps its own offset, width and
//! modifiers, relative to what is reloaded. A write is stored at once, so under its own lane mask, and
//! a partial one leaves the rest of the slot. Constants are made again instead.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::registers::{RegisterUse, Spills};
use shoal_components::{
    Column, Constraint, Definition, EditIr, InstId, Kind, Op, Operand, OperandKind, Placement, SlotId,
    SpillSlot, TypeId, ValueId,
};

use super::excess::Excess;
use super::file_of;
use super::liveness::Liveness;

pub(super) struct Spiller<'s, 'a, 'p> {
    pub ir: &'s mut EditIr<'a>,
    pub placements: &'s mut Column<'p, ValueId, Placement>,
    pub slots: &'s mut Column<'p, SlotId, SpillSlot>,
    pub usage: &'s mut RegisterUse,
    pub file: usize,
}

#[derive(Clone, Copy, Default)]
struct Candidate {
    /// Reads and writes, weighted by loop depth.
    accesses: f32,
    writes: u32,
    /// What its only write moves into it, if that is a constant.
    constant: Option<Operand>,
    chosen: bool,
}

type Candidates<'b> = Column<'b, ValueId, Candidate>;

impl Spiller<'_, '_, '_> {
    /// Spills until at most `target` registers are live anywhere. Returns whether it spilled anything.
    pub fn reduce_pressure(&mut self, liveness: &Liveness, target: u32, bump: &Bump) -> bool {
        let mut candidates = self.weigh(bump);
        let chosen = self.choose(liveness, &mut candidates, target, bump);
        self.lay_out_slots(liveness, &candidates, &chosen, bump);
        let mut blocks = self.ir.walk_blocks(self.ir.shader.entry);
        while let Some(block) = blocks.next(self.ir) {
            let mut insts = self.ir.walk(block);
            while let Some(inst) = insts.next(self.ir) {
                self.rewrite(inst, &candidates);
            }
        }
        !chosen.is_empty()
    }

    fn weigh<'b>(&self, bump: &'b Bump) -> Candidates<'b> {
        let ir = &*self.ir;
        let mut candidates: Candidates = ir.table(bump, Candidate::default());
        for block in ir.blocks_of(ir.shader.entry) {
            let weight = (1u32 << (2 * ir.flow[block].loop_depth.min(8))) as f32;
            for inst in ir.insts(block) {
                let operands = ir.operands(inst);
                for operand in operands.iter().filter(|operand| operand.is_value()) {
                    let candidate = &mut candidates[operand.value()];
                    candidate.accesses += weight * f32::from(operand.width);
                    if operand.is_written() {
                        candidate.writes += 1;
                        let is_whole = u32::from(operand.width) == ir.ty(operand.value()).register_count();
                        let is_literal = ir.op(inst) == Op::Move && operands[1].kind == OperandKind::Literal;
                        candidate.constant =
                            (candidate.writes == 1 && is_whole && is_literal).then(|| operands[1]);
                    }
                }
            }
        }
        candidates
    }

    fn choose<'b>(
        &self,
        liveness: &Liveness,
        candidates: &mut Candidates,
        target: u32,
        bump: &'b Bump,
    ) -> Vec<'b, ValueId> {
        let ir = &*self.ir;
        let segments = |value| liveness.segments_of(value, ir.ty(value).register_count());
        let excess = bump.alloc_slice_fill_copy(liveness.points as usize + 1, 0i32);
        let mut ranked = Vec::new_in(bump);
        for &value in liveness.values.iter().filter(|&&value| file_of(ir, value) == self.file) {
            let mut length = 0;
            for segment in segments(value) {
                excess[segment.from as usize] += 1;
                excess[segment.to as usize] -= 1;
                length += segment.to - segment.from - 1;
            }
            if self.placements[value].constraint == Constraint::Free && length > 0 {
                let cost = candidates[value].accesses
                    * if candidates[value].constant.is_some() { 0.25 } else { 1.0 };
                ranked.push((cost / length as f32, value));
            }
        }
        let mut running = -(target as i32);
        for point in excess.iter_mut() {
            running += *point;
            *point = running;
        }
        ranked.sort_unstable_by(|left, right| left.0.total_cmp(&right.0).then(left.1.cmp(&right.1)));
        let (mut excess, mut chosen) = (Excess::new(excess, bump), Vec::new_in(bump));
        for &(_, value) in &ranked {
            // At its first point a value still needs a register, from which it is stored.
            let relieved =
                segments(value).iter().map(|segment| segment.from as usize + 1..segment.to as usize);
            if relieved.clone().any(|points| excess.any_in(points)) {
                relieved.for_each(|points| excess.relieve(points));
                candidates[value].chosen = true;
                chosen.push(value);
            }
        }
        chosen
    }

    /// A value takes over the space of one as wide that is dead for good.
    fn lay_out_slots(
        &mut self,
        liveness: &Liveness,
        candidates: &Candidates,
        chosen: &[ValueId],
        bump: &Bump,
    ) {
        let mut spans = Vec::new_in(bump);
        for &value in chosen.iter().filter(|&&value| candidates[value].constant.is_none()) {
            let width = self.ir.ty(value).register_count();
            let segments = liveness.segments_of(value, width).iter();
            let (from, to) = segments
                .fold((u32::MAX, 0), |(from, to), segment| (segment.from.min(from), segment.to.max(to)));
            spans.push((width, from, to, value));
        }
        spans.sort_unstable();
        let (to_memory, is_per_lane) = {
            let file = &self.ir.target.registers.files[self.file];
            (matches!(file.spills, Spills::ToMemory(_)), file.is_per_lane)
        };
        let (size, statistics) = (&mut self.usage.files[self.file].slots, &mut self.ir.product.statistics);
        let count = if is_per_lane { &mut statistics.spilled_vgprs } else { &mut statistics.spilled_sgprs };
        *count += spans.iter().map(|span| span.0).sum::<u32>();
        for same_width in spans.chunk_by(|left, right| left.0 == right.0) {
            let mut in_use = BinaryHeap::<Reverse<(u32, u32)>>::new();
            for &(width, from, to, value) in same_width {
                let dead = in_use
                    .peek_mut()
                    .filter(|earliest| matches!(**earliest, Reverse((end, _)) if end < from));
                let offset = dead
                    .map_or_else(|| std::mem::replace(size, *size + width), |dead| PeekMut::pop(dead).0.1);
                in_use.push(Reverse((to, offset)));
                let slot = SlotId(self.ir.take_rows(Kind::Slot, 1));
                self.slots[slot] =
                    SpillSlot { written_type: self.ir.ty(value), offset, ..SpillSlot::default() };
                self.placements[value].slot = slot;
            }
        }
        self.usage.uses_scratch |= to_memory && *size > 0;
    }

    fn rewrite(&mut self, inst: InstId, candidates: &Candidates) {
        let spilled = |operand: Operand| {
            operand.as_value().and_then(|value| candidates.get(value)).filter(|value| value.chosen)
        };
        if !self.ir.operands(inst).iter().any(|&operand| spilled(operand).is_some()) {
            return;
        }
        self.ir.insert_before(inst);
        let (op, first) = (self.ir.op(inst), self.ir.operand(inst, 0));
        let is_constant = first.is_written() && spilled(first).is_some_and(|value| value.constant.is_some());
        if op == Op::Unset || is_constant {
            return self.ir.remove(inst);
        }
        if op == Op::Move {
            let source = self.ir.operand(inst, 1);
            let is_register = |side: Operand| {
                side.is_value() && spilled(side).is_none() && file_of(self.ir, side.value()) == self.file
            };
            if is_register(first) || is_register(source) {
                match spilled(source) {
                    Some(candidate) => self.reload(first, source, candidate.constant),
                    None => self.store(source, first),
                }
                return self.ir.remove(inst);
            }
        }
        for id in self.ir.operand_ids(inst) {
            let operand = self.ir.operand_rows[id];
            let Some(candidate) = spilled(operand) else { continue };
            let temporary = self.temporary(operand);
            self.ir.operand_rows[id] = temporary.with_modifiers(operand.modifiers);
            // An instruction may be able to read one register twice, but not two registers.
            for other in self.ir.operands_mut(inst).iter_mut().filter(|_| !operand.is_written()) {
                if !other.is_written() && other.with_modifiers(operand.modifiers) == operand {
                    *other = temporary.with_modifiers(other.modifiers);
                }
            }
            if operand.is_read() {
                self.ir.cursor.before = inst;
                self.reload(temporary, operand, candidate.constant);
            }
            if operand.is_written() {
                self.ir.cursor.before = self.ir.links[inst].next;
                self.store(temporary, operand);
            }
        }
    }

    /// Registers for the part of a spilled value that an operand names, in the type that it was written in.
    fn temporary(&mut self, operand: Operand) -> Operand {
        let value = operand.value();
        let written_type =
            self.placements[value].slot.get().map_or(self.ir.ty(value), |slot| self.slots[slot].written_type);
        let ty = TypeId::registers(written_type.register_class(), operand.width.into());
        let temporary = self.ir.add_value(ty, Definition::Undef);
        self.placements[temporary] = Placement { constraint: Constraint::Pinned, ..Placement::default() };
        Operand::registers(temporary, ty)
    }

    fn reload(&mut self, into: Operand, spilled: Operand, constant: Option<Operand>) {
        match constant {
            Some(constant) => _ = self.ir.emit_inst(Op::Move, 0, None, &[into.written(), constant]),
            None => self.access(Op::Reload, into.written(), spilled),
        }
    }

    fn store(&mut self, from: Operand, spilled: Operand) {
        self.access(Op::Spill, from, spilled);
    }

    fn access(&mut self, op: Op, registers: Operand, spilled: Operand) {
        let slot = self.placements[spilled.value()].slot;
        self.ir.emit_inst(op, slot.0, None, &[registers, Operand::literal(spilled.offset.into())]);
    }
}
