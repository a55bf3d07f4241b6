//! Pure operations, of which those that only move cells about are done here.

use shoal_components::{InstId, Op, Operand, Traits, TypeId};

use super::arithmetic::select;
use super::cell::{Cell, Doubt};
use super::machine::Machine;

impl Machine<'_, '_> {
    pub(super) fn compute(&self, inst: InstId, lane: usize, out: &mut Vec<Cell>) {
        let (operands, op) = (self.ir.operands(inst), self.ir.op(inst));
        let cells = |position| self.operand(inst, position, lane);
        match op {
            Op::Copy | Op::CopyLogical => out.extend_from_slice(cells(0)),
            Op::Construct => (0..operands.len()).for_each(|position| out.extend_from_slice(cells(position))),
            Op::Extract => {
                let start = self.leaves_before(self.operand_type(inst, 0), &operands[1..]);
                let count = self.ir.types.extent(self.ir.result_type(inst)).leaves as usize;
                out.extend(cells(0).iter().skip(start).take(count));
            }
            Op::Insert => {
                out.extend_from_slice(cells(1));
                let start = self.leaves_before(self.operand_type(inst, 1), &operands[2..]);
                out.iter_mut().skip(start).zip(cells(0)).for_each(|(old, new)| *old = *new);
            }
            Op::Shuffle => {
                let chosen =
                    |index: &Operand| cells(0).iter().chain(cells(1)).nth(index.payload as usize).copied();
                out.extend(operands[2..].iter().map(|index| chosen(index).unwrap_or(Cell::UNDEFINED)));
            }
            Op::ExtractDynamic | Op::IndexedRead => {
                let (index, doubt) = self.dynamic_index(inst, 1, lane);
                let outside =
                    Cell { doubt: outside_doubt(doubt), ..Cell::undefined(self.ir.result_type(inst)) };
                out.push(cells(0).get(index).map_or(outside, |cell| cell.doubted(doubt)));
            }
            Op::InsertDynamic | Op::IndexedWrite => {
                let (index_position, new_position) = if op == Op::InsertDynamic { (2, 1) } else { (1, 2) };
                let (index, doubt) = self.dynamic_index(inst, index_position, lane);
                let doubt = if index < cells(0).len() { doubt } else { outside_doubt(doubt) };
                let new = self.single(inst, new_position, lane);
                let chosen = |(at, &old)| if at == index { new } else { old }.doubted(doubt);
                out.extend(cells(0).iter().enumerate().map(chosen));
            }
            Op::Select => {
                let ty = self.ir.result_type(inst);
                let cell = |position: usize, leaf| self.argument(operands[position], lane, leaf).cell;
                let chosen = |leaf| select(cell(0, leaf), ty, cell(1, leaf), cell(2, leaf));
                out.extend((0..cells(1).len()).map(chosen));
            }
            Op::Transpose => {
                let rows = self.operand_type(inst, 0).lanes() as usize;
                (0..rows).for_each(|row| out.extend(cells(0).iter().skip(row).step_by(rows)));
            }
            _ if op.is(Traits::COMPONENTWISE) => self.componentwise(inst, lane, out),
            _ => self.on_vectors(inst, op, 8, lane, out),
        }
    }

    /// How many cells come before the part that literal indices lead to. Past the end, all do.
    fn leaves_before(&self, mut ty: TypeId, indices: &[Operand]) -> usize {
        let (types, mut before) = (self.ir.types, 0);
        for index in indices.iter().map(|index| index.payload) {
            let Some(part) = types.part(ty, index).filter(|_| Some(index) < types.part_count(ty)) else {
                return usize::MAX;
            };
            before += types.leaves_before(ty, index);
            ty = part;
        }
        before
    }

    fn dynamic_index(&self, inst: InstId, position: usize, lane: usize) -> (usize, Doubt) {
        let index = self.single(inst, position, lane);
        let sum =
            u32::try_from(index.bits).map_or(u32::MAX, |index| index.wrapping_add(self.ir.immediate(inst)));
        (sum as usize, index.bit_doubt())
    }
}

/// An index that is out of range is the shader's fault only if it is sure.
pub(super) fn outside_doubt(of_index: Doubt) -> Doubt {
    if of_index == Doubt::None { Doubt::Undefined } else { of_index }
}
