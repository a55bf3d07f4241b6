//! Arrays in registers, and the components of the vectors that survive scalarising.

use shoal_components::{InstId, Modifiers, Op, Operand, Type, TypeId, ValueId};

use super::build::{early, literal};
use super::{Selector, missing};
use crate::selection::Selected;
use crate::tesla::isa::{Form, Opcode};

impl Selector<'_, '_> {
    /// Void for any other type.
    #[inline]
    pub(super) fn array_element(&self, ty: TypeId) -> TypeId {
        match self.ir.types.get(ty) {
            Type::Array { element, .. } if element.is_scalar() => element,
            _ => TypeId::VOID,
        }
    }

    pub(super) fn array_length(&self, ty: TypeId) -> Option<u32> {
        self.ir.types.part_count(ty).filter(|_| self.array_element(ty) != TypeId::VOID)
    }

    /// The home of a vector.
    pub(super) fn vector(&mut self, components: &[Operand]) -> Operand {
        self.components.extend_from_slice(components);
        literal((self.components.len() - components.len()) as u32)
    }

    /// A scalar counts as a vector of one.
    pub(super) fn component(&mut self, whole: ValueId, index: u32) -> Operand {
        let ty = self.ir.ty(whole);
        match (self.homes[whole], self.ir.producer(whole)) {
            _ if ty.is_scalar() => self.operand(whole),
            (Some(first), _) if ty.is_vector() => self.components[(first.payload + index) as usize],
            (Some(array), _) => array.part(index, 1),
            (None, Some(parts)) => self.source(parts, index as usize),
            (None, None) => literal(0),
        }
    }

    pub(super) fn copy_array(&mut self, to: Operand, array: ValueId) {
        match self.homes[array] {
            Some(registers) => self.copy(to, registers),
            None if self.ir.is_undef(array) => self.unset(to),
            None => (0..to.width.into()).for_each(|index| {
                let element = self.component(array, index);
                self.copy(to.part(index, 1), element);
            }),
        }
    }

    fn array_copy(&mut self, array: ValueId) -> Selected<Operand> {
        // A word has a bit for each element.
        let length = self.array_length(self.ir.ty(array)).filter(|length| (1..=32).contains(length));
        let copy = self.fresh(length.ok_or_else(|| missing(Op::Construct))?);
        self.copy_array(copy, array);
        Ok(copy)
    }

    pub(super) fn array_operation(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        let (first, result) = (self.ir.argument(inst, 0), self.ir.result(inst));
        Ok(match op {
            Op::Extract if self.ir.ty(result).is_scalar() && self.ir.operands(inst).len() == 2 => {
                let part = self.component(first, self.ir.operand(inst, 1).payload);
                // A part would keep the old array alive, and so the next write from being in place.
                if self.ir.ty(first).is_vector() || !part.is_value() { part } else { self.copied(part) }
            }
            Op::Construct => self.array_copy(result)?,
            Op::Insert => {
                let (array, element) = (self.array_copy(self.ir.argument(inst, 1))?, self.operand(first));
                self.copy(array.part(self.ir.operand(inst, 2).payload, 1), element);
                array
            }
            Op::IndexedRead => {
                let array = self.homes[first].map_or_else(|| self.array_copy(first), Ok)?;
                let (chosen, element, temporary) = (self.bit_of_index(inst), self.fresh(1), self.fresh(1));
                self.add(Op::IndirectRead, Form::PLAIN, &[early(element), early(temporary), array, chosen]);
                element
            }
            Op::IndexedWrite => {
                let (element, chosen) = (self.source(inst, 2), self.bit_of_index(inst));
                let (element, array, temporary) =
                    (self.in_register(element), self.array_copy(first)?, self.fresh(1));
                let written =
                    array.with_modifiers(Modifiers::WRITTEN | Modifiers::MODIFIED | Modifiers::EARLY);
                self.add(Op::IndirectWrite, Form::PLAIN, &[written, early(temporary), element, chosen]);
                array
            }
            _ => return Err(missing(op)),
        })
    }

    fn bit_of_index(&mut self, inst: InstId) -> Operand {
        let index = self.source(inst, 1);
        let index = self.with_word(Opcode::Add, index, self.ir.immediate(inst));
        let bit = self.combine(Opcode::Shl, literal(1), index);
        self.in_register(bit)
    }
}
