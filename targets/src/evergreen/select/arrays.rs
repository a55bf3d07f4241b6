//! Arrays in registers, four elements to each, and the components of the vectors that survive scalarising.

use shoal_components::{Failure, InstId, Modifiers, Op, Operand, Type, TypeId, ValueId};

use super::Selector;
use super::build::ZERO;
use crate::evergreen::isa::CHANNELS;
use crate::evergreen::isa::opcodes::Opcode::{AND_INT, CNDE_INT, LSHR_INT, MIN_UINT, XOR_INT};
use crate::selection::Selected;

impl Selector<'_, '_> {
    pub(super) fn is_register_array(&self, ty: TypeId) -> bool {
        matches!(self.ir.types.get(ty), Type::Array { element, .. } if element.is_scalar())
    }

    fn length(&self, ty: TypeId) -> u32 {
        self.ir.types.part_count(ty).unwrap_or(1)
    }

    pub(super) fn new_array(&mut self, ty: TypeId) -> Selected<Operand> {
        match self.length(ty).next_multiple_of(CHANNELS) {
            channels @ ..=64 if self.is_register_array(ty) => Ok(self.fresh(channels)),
            _ => Err(Failure::unsupported("a composite value that is chosen at run time")),
        }
    }

    /// A scalar counts as a vector of one.
    pub(super) fn component(&self, whole: ValueId, index: u32) -> Operand {
        let ty = self.ir.ty(whole);
        match self.ir.producer(whole).map(|inst| (inst, self.ir.op(inst))) {
            _ if ty.is_scalar() => self.home(whole),
            Some((inst, Op::Construct)) if ty.is_vector() => self.source(inst, index as usize),
            Some((inst, Op::Composite)) => self.source(inst, index as usize),
            Some(_) => self.homes[whole].part(index, 1),
            None => ZERO,
        }
    }

    fn has_registers(&self, array: ValueId) -> bool {
        self.ir.producer(array).is_some_and(|inst| self.ir.op(inst) != Op::Composite)
    }

    pub(super) fn copy_array(&mut self, destination: Operand, array: ValueId) {
        if self.has_registers(array) {
            return self.copy(destination, self.homes[array]);
        }
        self.unset(destination);
        if !self.ir.is_undef(array) {
            for index in 0..self.length(self.ir.ty(array)) {
                self.copy(destination.part(index, 1), self.component(array, index));
            }
        }
    }

    fn array_copy(&mut self, array: ValueId) -> Selected<Operand> {
        let copy = self.new_array(self.ir.ty(array))?;
        self.copy_array(copy, array);
        Ok(copy)
    }

    pub(super) fn array_operation(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        let (first, ty) = (self.ir.argument(inst, 0), self.ir.result_type(inst));
        Ok(match op {
            Op::Extract if ty.is_scalar() && self.ir.operands(inst).len() == 2 => {
                let part = self.component(first, self.ir.operand(inst, 1).payload);
                // A part would keep the old array alive, and so the next write from being in place.
                if self.ir.ty(first).is_vector() || !part.is_value() { part } else { self.copied(part) }
            }
            Op::Construct => {
                let array = self.new_array(ty)?;
                self.unset(array);
                (0..self.length(ty))
                    .for_each(|at| self.copy(array.part(at, 1), self.source(inst, at as usize)));
                array
            }
            Op::Insert if self.is_register_array(ty) => {
                let array = self.array_copy(self.ir.argument(inst, 1))?;
                self.copy(array.part(self.ir.operand(inst, 2).payload, 1), self.home(first));
                array
            }
            Op::IndexedRead => {
                let array =
                    if self.has_registers(first) { self.homes[first] } else { self.array_copy(first)? };
                let (index, _, four) = self.read_row(inst, array);
                let [odd, upper] = [1, 2].map(|bit| self.alu(AND_INT, &[index, Operand::literal(bit)]));
                let [low, high] =
                    [0, 2].map(|at| self.alu(CNDE_INT, &[odd, four.part(at, 1), four.part(at + 1, 1)]));
                self.alu(CNDE_INT, &[upper, low, high])
            }
            Op::IndexedWrite => {
                let (array, new) = (self.array_copy(first)?, self.source(inst, 2));
                let (index, row, four) = self.read_row(inst, array);
                let channel = self.alu(AND_INT, &[index, Operand::literal(3)]);
                let parts = [0, 1, 2, 3].map(|at| {
                    let differs =
                        if at == 0 { channel } else { self.alu(XOR_INT, &[channel, Operand::literal(at)]) };
                    self.alu(CNDE_INT, &[differs, new, four.part(at, 1)])
                });
                let (changed, four) = (Modifiers::WRITTEN | Modifiers::MODIFIED, self.aligned_vector(&parts));
                match row {
                    Some(row) => {
                        _ = self.put(Op::IndirectWrite, 0, &[array.with_modifiers(changed), row, four])
                    }
                    None => self.copy(array, four),
                }
                array
            }
            _ => return Err(Failure::unsupported(format!("the operation {op:?} on a vector"))),
        })
    }

    /// An access's index, its register in an array of several, and that register's four elements.
    fn read_row(&mut self, access: InstId, array: Operand) -> (Operand, Option<Operand>, Operand) {
        let index = self.plus(self.source(access, 1), self.ir.immediate(access));
        let last_row = u32::from(array.width) / CHANNELS - 1;
        if last_row == 0 {
            return (index, None, array);
        }
        let row = self.alu(LSHR_INT, &[index, Operand::literal(2)]);
        let (row, four) = (self.alu(MIN_UINT, &[row, Operand::literal(last_row)]), self.fresh(CHANNELS));
        self.put(Op::IndirectRead, 0, &[four.written(), array, row]);
        (index, Some(row), four)
    }
}
