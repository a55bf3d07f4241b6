//! Constants and undefs: values in no block, one for each type and content.

use std::collections::hash_map::Entry;

use ahash::AHashMap;
use half::f16;

use crate::{Definition, Edits, Ir, Kind, Op, Operation, TypeId, ValueId, View};

#[derive(Debug, Default)]
pub(crate) struct Constants {
    scalars: AHashMap<(TypeId, u64), ValueId>,
    undefs: AHashMap<TypeId, ValueId>,
    /// By a hash of type and parts. A collision moves on to the next number.
    composites: AHashMap<u64, ValueId>,
}

impl Constants {
    pub(crate) fn clear(&mut self) {
        self.scalars.clear();
        self.undefs.clear();
        self.composites.clear();
    }
}

/// The nearest float of a width to a number.
pub fn float_bits(number: f64, bits: u32) -> u64 {
    match bits {
        16 => u64::from(f16::from_f64(number).to_bits()),
        32 => u64::from((number as f32).to_bits()),
        _ => number.to_bits(),
    }
}

pub fn float_from_bits(pattern: u64, bits: u32) -> f64 {
    match bits {
        16 => f16::from_bits(pattern as u16).to_f64(),
        32 => f64::from(f32::from_bits(pattern as u32)),
        _ => f64::from_bits(pattern),
    }
}

#[inline]
pub fn sign_extend(pattern: u64, bits: u32) -> i64 {
    ((pattern << (64 - bits)) as i64) >> (64 - bits)
}

impl<V: View> Ir<'_, V> {
    pub fn existing_constant(&self, ty: TypeId, bits: u64) -> Option<ValueId> {
        self.constants.scalars.get(&(ty, bits)).copied()
    }

    /// The bits of a scalar constant, or 0 for any null value.
    #[inline]
    pub fn as_constant(&self, value: ValueId) -> Option<u64> {
        if let Definition::Constant(bits) = self.definition[value] { Some(bits) } else { None }
    }

    #[inline]
    pub fn is_undef(&self, value: ValueId) -> bool {
        self.definition[value] == Definition::Undef
    }

    /// A scalar constant, a null value or a constant composite.
    #[inline]
    pub fn is_constant(&self, value: ValueId) -> bool {
        match self.definition[value] {
            Definition::Constant(_) => true,
            Definition::Undef => false,
            Definition::Inst(inst) => self.op(inst) == Op::Composite,
        }
    }
}

impl<V: Edits> Ir<'_, V> {
    /// A scalar with the low bits of `bits`, or the null value of any other type.
    #[inline]
    pub fn constant(&mut self, ty: TypeId, bits: u64) -> ValueId {
        debug_assert!(ty.is_scalar() || bits == 0);
        let bits = bits & ty.mask();
        let next = ValueId(self.count(Kind::Value) as u32);
        match self.constants.scalars.entry((ty, bits)) {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(vacant) => vacant.insert(next),
        };
        self.add_value(ty, Definition::Constant(bits))
    }

    #[inline]
    pub fn word(&mut self, word: u32) -> ValueId {
        self.constant(TypeId::U32, u64::from(word))
    }

    #[inline]
    pub fn boolean(&mut self, truth: bool) -> ValueId {
        self.constant(TypeId::BOOL, u64::from(truth))
    }

    pub fn float(&mut self, ty: TypeId, number: f64) -> ValueId {
        self.splat(ty, float_bits(number, ty.bits()))
    }

    /// A scalar, or a vector with these bits in each component.
    pub fn splat(&mut self, ty: TypeId, bits: u64) -> ValueId {
        let component = self.constant(ty.component(), bits);
        if ty.is_scalar() {
            return component;
        }
        self.composite(ty, &[component; TypeId::MAX_LANES as usize][..ty.lanes() as usize])
    }

    pub fn undef(&mut self, ty: TypeId) -> ValueId {
        if let Some(&known) = self.constants.undefs.get(&ty) {
            return known;
        }
        let value = self.add_value(ty, Definition::Undef);
        self.constants.undefs.insert(ty, value);
        value
    }

    /// `parts` has one constant or undef for each part of the type.
    pub fn composite(&mut self, ty: TypeId, parts: &[ValueId]) -> ValueId {
        let mut key = self.constants.composites.hasher().hash_one((ty, parts));
        while let Some(&known) = self.constants.composites.get(&key) {
            let has_parts = |inst| self.arguments(inst).eq(parts.iter().copied());
            if self.ty(known) == ty && self.producer(known).is_some_and(has_parts) {
                return known;
            }
            key = key.wrapping_add(1);
        }
        let operands = self.add_operands(parts.iter().map(|&part| part.into()));
        let inst = self.add_inst(Operation { op: Op::Composite, ..Operation::default() }, Some(ty), operands);
        let value = self.result(inst);
        self.constants.composites.insert(key, value);
        value
    }

    /// A part of a constant or undef composite.
    pub fn constant_part(&mut self, whole: ValueId, index: u32) -> Option<ValueId> {
        let part_type = self.types.part(self.ty(whole), index)?;
        match self.definition[whole] {
            Definition::Constant(_) => Some(self.constant(part_type, 0)),
            Definition::Undef => Some(self.undef(part_type)),
            Definition::Inst(inst) if self.op(inst) == Op::Composite => {
                self.operands(inst).get(index as usize).map(|part| part.value())
            }
            Definition::Inst(_) => None,
        }
    }
}
