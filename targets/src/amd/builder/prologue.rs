//! The start of a program, where all lanes are active: its arguments, and what is made of them once.

use shoal_components::{InstId, Op, Operand, ValueId};

use super::Builder;
use crate::amd::isa::operands::{OFF, SCALAR, VECTOR};
use crate::amd::stages::attributes::Rate;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    Scalar(u16),
    /// A register, or a fragment shader's input bit.
    Vector(u32),
    ScratchArrayBase,
    ConstantData,
    UnpackedId(u32),
    LocalId(u32),
    ElementIndex(Rate),
    /// These two are of a vertex binding.
    VertexBuffer(u32),
    DividedIndex(u32),
    Slope(u32),
    TriangleTurns,
}

#[derive(Default)]
pub struct Prologue {
    /// Each with its value, and the fixed value that it was copied from.
    arguments: std::vec::Vec<(Argument, Operand, Operand)>,
    /// Markers: the copies of the arguments come first, and then what is derived from them.
    arguments_end: InstId,
    end: InstId,
    is_open: bool,
}

impl Prologue {
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    pub fn defines(&self, value: ValueId) -> bool {
        self.arguments.iter().any(|argument| argument.1.as_value() == Some(value))
    }
}

impl<'b> Builder<'b, '_> {
    pub fn begin_prologue(&mut self) {
        self.prologue.arguments_end = self.put(Op::Nop, 0, &[]);
        self.prologue.end = self.put(Op::Nop, 0, &[]);
    }

    pub fn end_prologue(&mut self) {
        self.ir.remove(self.prologue.arguments_end);
        self.ir.remove(self.prologue.end);
    }

    /// Gives the vector arguments other registers than they were asked for by.
    pub fn renumber_vector_arguments(&mut self, register: impl Fn(u32) -> u32) {
        for &(argument, _, fixed) in &self.prologue.arguments {
            if let Argument::Vector(number) = argument {
                self.placements[fixed.value()].register = register(number) as u16;
            }
        }
    }

    /// Emits at the end of the prologue, where all lanes are active.
    pub fn in_prologue<R>(&mut self, emit: impl FnOnce(&mut Self) -> R) -> R {
        let outside = (self.ir.cursor, std::mem::take(&mut self.copies), self.scc, self.prologue.is_open);
        self.ir.insert_before(self.prologue.end);
        (self.ir.cursor.origin, self.prologue.is_open) = (outside.0.origin, true);
        let result = emit(self);
        (self.ir.cursor, self.copies, self.scc, self.prologue.is_open) = outside;
        result
    }

    fn once(&mut self, argument: Argument, make: impl FnOnce(&mut Self) -> (Operand, Operand)) -> Operand {
        if let Some(known) = self.prologue.arguments.iter().find(|known| known.0 == argument) {
            return known.1;
        }
        let (value, fixed) = self.in_prologue(make);
        self.prologue.arguments.push((argument, value, fixed));
        value
    }

    /// A value that the prologue computes once for each `key`.
    pub fn derived_argument(&mut self, key: Argument, make: impl FnOnce(&mut Self) -> Operand) -> Operand {
        self.once(key, |this| (make(this), OFF))
    }

    pub fn argument(&mut self, argument: Argument, class: u32, width: u32, register: u32) -> Operand {
        self.once(argument, |this| {
            let fixed = this.fixed(class, width, register);
            this.start_life(this.ir.cursor.block, fixed);
            this.ir.cursor.before = this.prologue.arguments_end;
            (this.own_copy(class, fixed), fixed)
        })
    }

    pub fn scalar_argument(&mut self, register: u16, width: u32) -> Operand {
        self.argument(Argument::Scalar(register), SCALAR, width, register.into())
    }

    pub fn vector_argument(&mut self, register: u32) -> Operand {
        self.argument(Argument::Vector(register), VECTOR, 1, register)
    }
}
