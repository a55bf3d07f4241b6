//! Arrays in registers, and the components of the vectors that survive scalarising.

use shoal_components::{Failure, InstId, Modifiers, Op, Type, TypeId, ValueId};

use super::build::{View, predicated};
use super::{Selector, element_of};
use crate::intel::isa::{Condition, Element, Opcode, Predicate};
use crate::intel::machine::Form;
use crate::selection::Selected;

impl Selector<'_, '_> {
    pub(super) fn is_register_array(&self, ty: TypeId) -> bool {
        matches!(self.ir.types.get(ty), Type::Array { element, .. } if element.is_scalar())
    }

    fn shape(&self, ty: TypeId) -> (Element, u32) {
        (element_of(self.ir.types.part(ty, 0).unwrap_or_default()), self.ir.types.part_count(ty).unwrap_or(1))
    }

    pub(super) fn new_array(&mut self, ty: TypeId) -> View {
        let (element, length) = self.shape(ty);
        self.in_lanes(|this| this.tuple(element, length))
    }

    fn element_at(array: View, element: Element, index: u32) -> View {
        let registers = element.bytes().div_ceil(4);
        array.registers(index * registers, registers).typed(element)
    }

    /// A scalar counts as a vector of one.
    pub(super) fn component(&mut self, whole: ValueId, index: u32) -> View {
        let ty = self.ir.ty(whole);
        if ty.is_scalar() {
            return self.view(whole);
        }
        let element = self.shape(ty).0;
        match self.ir.producer(whole).map(|inst| (inst, self.ir.op(inst))) {
            Some((inst, Op::Construct)) if ty.is_vector() => self.source(inst, index as usize),
            Some((inst, Op::Composite)) => self.source(inst, index as usize),
            None => View::constant(0, element),
            Some((_, Op::Ballot)) if index > 0 => View::dword(0),
            Some(_) => Self::element_at(self.homes[whole], element, index),
        }
    }

    fn has_registers(&self, array: ValueId) -> bool {
        self.ir.producer(array).is_some_and(|inst| self.ir.op(inst) != Op::Composite)
    }

    pub(super) fn copy_array(&mut self, destination: View, array: ValueId) {
        if self.has_registers(array) {
            return self.copy(destination, self.homes[array]);
        }
        if self.ir.is_undef(array) {
            return self.unset(destination);
        }
        let (element, length) = self.shape(self.ir.ty(array));
        for index in 0..length {
            let constant = self.component(array, index);
            self.copy(Self::element_at(destination, element, index), constant);
        }
    }

    fn array_copy(&mut self, array: ValueId) -> View {
        let copy = self.new_array(self.ir.ty(array));
        self.copy_array(copy, array);
        copy
    }

    pub(super) fn array_operation(&mut self, inst: InstId, op: Op) -> Selected<View> {
        let (first, ty) = (self.ir.argument(inst, 0), self.ir.result_type(inst));
        Ok(match op {
            Op::Extract if ty.is_scalar() && self.ir.operands(inst).len() == 2 => {
                let part = self.component(first, self.ir.operand(inst, 1).payload);
                // A view would keep the old array alive, and so the next write from being in place.
                if self.ir.ty(first).is_vector() || part.bits().is_some() {
                    part
                } else {
                    self.in_lanes(|this| this.copied(part))
                }
            }
            Op::Construct => {
                let (array, (element, length)) = (self.new_array(ty), self.shape(ty));
                (0..length).for_each(|index| {
                    self.copy(Self::element_at(array, element, index), self.source(inst, index as usize))
                });
                array
            }
            Op::Insert if self.is_register_array(ty) => {
                let array = self.array_copy(self.ir.argument(inst, 1));
                self.copy(
                    Self::element_at(array, self.shape(ty).0, self.ir.operand(inst, 2).payload),
                    self.view(first),
                );
                array
            }
            Op::IndexedRead => self.read_element(inst),
            Op::IndexedWrite => self.write_element(inst),
            _ => return Err(Failure::unsupported(format!("the operation {op:?} on a vector"))),
        })
    }

    /// In a register of its own file.
    fn element_index(&mut self, inst: InstId) -> View {
        let (index, offset) = (self.source(inst, 1), self.ir.immediate(inst));
        match offset {
            0 => self.in_register(index),
            _ => self.with_scalar(!self.is_per_lane(index), |this| {
                this.apply(Opcode::Add, &[index, View::dword(offset)])
            }),
        }
    }

    fn read_element(&mut self, inst: InstId) -> View {
        let whole = self.ir.argument(inst, 0);
        let array = if self.has_registers(whole) { self.homes[whole] } else { self.array_copy(whole) };
        let index = self.element_index(inst).typed(Element::Uw);
        self.is_scalar = false;
        let element = self.temporary(Element::unsigned(self.shape(self.ir.ty(whole)).0.bytes()));
        let read = self.add_views(Op::IndirectRead, Form::default(), element, &[array, index]);
        self.ir.operands_mut(read)[0].modifiers |= Modifiers::EARLY;
        element
    }

    /// A destination has one address for all lanes, so an index that differs by lane takes a chain of moves.
    fn write_element(&mut self, inst: InstId) -> View {
        let (array, index) = (self.array_copy(self.ir.argument(inst, 0)), self.element_index(inst));
        let new = self.in_register(self.source(inst, 2).unsigned());
        let element = new.element().executed();
        self.is_scalar = false;
        if !self.is_per_lane(index) {
            self.add_views(
                Op::IndirectWrite,
                Form::default(),
                array.typed(element).kept(),
                &[index.typed(Element::Uw), new],
            );
            return array;
        }
        for position in 0..self.shape(self.ir.result_type(inst)).1 {
            self.test(Condition::Eq, index, View::dword(position));
            self.put(
                Opcode::Mov,
                predicated(Predicate::Set),
                Self::element_at(array, element, position).kept(),
                &[new],
            );
        }
        array
    }
}
