//! Where each value of the scalar phase is.

use shoal_components::{Definition, Failure, InstId, Op, Operand, TypeId, Uniformity, ValueId};

use super::Builder;
use crate::amd::isa::operands::{ALL_LANES, NO_LANES, OFF, SCALAR, inline_constant, literal, register};
use crate::amd::select::arrays::constant_composite;
use crate::amd::select::control::keep_past_loop;
use crate::selection::places::Space;

/// Where an IR value is.
#[derive(Clone, Copy)]
pub struct Located<'b> {
    pub operand: Operand,
    /// The most that the operand's register can hold, as an unsigned number.
    pub bound: u32,
    /// A register that has a narrow value `shift` bits up.
    pub container: Operand,
    pub shift: u8,
    /// Its instruction has swallowed another, and would have to give it back to be swallowed itself.
    pub is_fused: bool,
    /// The components of a vector.
    pub parts: &'b [Operand],
}

impl Default for Located<'_> {
    fn default() -> Self {
        Self::at(OFF)
    }
}

impl Located<'_> {
    #[inline]
    pub fn at(operand: Operand) -> Self {
        Self { operand, bound: u32::MAX, container: operand, shift: 0, is_fused: false, parts: &[] }
    }

    #[inline]
    pub fn bounded(operand: Operand, bound: u32) -> Self {
        Self { bound, ..Self::at(operand) }
    }
}

/// How many registers a scalar takes.
#[inline]
pub fn words(ty: TypeId) -> u32 {
    1 + u32::from(ty.bits() == 64)
}

impl<'b> Builder<'b, '_> {
    #[inline]
    pub fn define(&mut self, value: ValueId, mut located: Located<'b>) {
        if self.uniformity[value].outlives_loop {
            located = keep_past_loop(self, value, located);
        }
        self.located[value] = located;
    }

    #[inline]
    pub fn locate(&mut self, value: ValueId) -> Located<'b> {
        match self.ir.definition[value] {
            Definition::Inst(inst) if self.ir.op(inst) != Op::Composite => self.located[value],
            _ => self.locate_constant(value),
        }
    }

    /// An undef is zero.
    pub fn locate_constant(&mut self, value: ValueId) -> Located<'b> {
        let (ty, bits) = (self.ir.ty(value), self.ir.as_constant(value).unwrap_or(0));
        match ty {
            TypeId::BOOL => Located::at(if bits == 0 { NO_LANES } else { ALL_LANES }),
            _ if !ty.is_scalar() => constant_composite(self, value),
            _ if ty.bits() < 64 => Located::bounded(literal(bits as u32), bits as u32),
            _ => Located::at(match inline_constant(bits, 64) {
                Some(number) => register(number, 2),
                None => self.gather(SCALAR, &[literal(bits as u32), literal((bits >> 32) as u32)]),
            }),
        }
    }

    /// Where a value is that has been selected, or else `OFF`.
    #[inline]
    pub fn known(&self, value: ValueId) -> Located<'b> {
        self.located[value]
    }

    /// For a value that is made ahead of its turn, or has moved within its block.
    pub fn foretell(&mut self, value: ValueId, located: Located<'b>) {
        self.located[value] = located;
    }

    #[inline]
    pub fn value(&mut self, value: ValueId) -> Operand {
        self.locate(value).operand
    }

    /// An instruction's operand, with its modifiers.
    #[inline]
    pub fn source(&mut self, inst: InstId, position: usize) -> Operand {
        let operand = self.ir.operand(inst, position);
        self.value(operand.value()).with_modifiers(operand.modifiers)
    }

    /// The registers of a scalar, one by one.
    pub fn words_of(&mut self, value: ValueId) -> arrayvec::ArrayVec<Operand, 2> {
        match self.ir.ty(value).bits() {
            64 => self.halves(value).into(),
            _ => [self.value(value)].into_iter().collect(),
        }
    }

    pub fn uniformity(&self, value: ValueId) -> Uniformity {
        self.uniformity[value]
    }

    #[inline]
    pub fn is_divergent(&self, value: ValueId) -> bool {
        self.uniformity[value].divergent
    }

    /// The instruction behind a value, if a pattern may read that instruction's operands here instead.
    #[inline]
    pub fn behind(&self, value: ValueId) -> Option<InstId> {
        self.ir.producer(value).filter(|_| !self.uniformity[value].outlives_loop)
    }

    /// The same, if the pattern would also make that instruction dead.
    #[inline]
    pub fn only_use_of(&self, value: ValueId, op: Op) -> Option<InstId> {
        self.ir.produced_by(value, op).filter(|&inst| {
            self.ir.uses[value].0 == 1
                && !self.located[value].is_fused
                && self.ir.block_of(inst) == self.block
        })
    }

    #[inline]
    pub fn constant_argument(&self, inst: InstId, position: usize) -> Option<u32> {
        self.ir.as_constant(self.ir.argument(inst, position)).map(|bits| bits as u32)
    }

    #[cold]
    pub fn unsupported(&self, inst: InstId) -> Failure {
        let ty = self.ir.result_type(inst);
        let width = if ty.is_numeric() { format!(" on {}-bit numbers", ty.bits()) } else { String::new() };
        Failure::unsupported(format!("the instruction {:?}{width}", self.ir.op(inst)))
    }

    #[inline]
    pub fn space(&self, access: InstId) -> Space {
        Space::of(self.ir, access)
    }
}
