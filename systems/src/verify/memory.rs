//! The signatures of variables, accesses, atomics and barriers.

use shoal_components::{InstId, Length, Member, Op, Phase, Scalar, Stage, StorageClass, Type, TypeId, class};
use spirv::MemoryAccess;

use super::signatures::{Checked, is_float, is_float_scalar, is_integer_scalar};

impl Checked<'_, '_> {
    #[inline(always)]
    fn pointee(&self, position: usize) -> Option<TypeId> {
        self.ir.types.as_pointer(self.ty(position)).map(|pointer| pointer.1)
    }

    /// What a pointer points to, if that can be written.
    #[inline(always)]
    pub fn written(&self, position: usize) -> Option<TypeId> {
        use StorageClass::*;
        let (class, pointee) = self.ir.types.as_pointer(self.ty(position))?;
        (!matches!(class, Input | UniformConstant | PushConstant)).then_some(pointee)
    }

    /// Whether pointers of a class convert to numbers.
    pub fn has_addresses(&self, class: StorageClass) -> bool {
        class == StorageClass::PhysicalStorageBuffer || self.ir.shader.stage == Stage::Kernel
    }

    #[inline(always)]
    pub fn variable(&self) -> bool {
        use StorageClass::*;
        let Some((class, pointee)) = self.ir.types.as_pointer(self.result) else { return false };
        let may_be_unsized = matches!(class, StorageBuffer | Uniform | UniformConstant);
        let is_fixed = |value| self.ir.producer(value).is_none_or(|inst| self.is_global(inst));
        let has_initializer =
            self.operands.len() == 1 && self.same(pointee, self.ty(0)) && self.value(0).is_some_and(is_fixed);
        self.function.is_some() == (class == Function)
            && !matches!(class, PhysicalStorageBuffer | Image | Generic)
            && (self.unsized_types.is_value_type(pointee) || may_be_unsized && pointee != TypeId::VOID)
            && (self.operands.is_empty() || has_initializer)
    }

    fn is_global(&self, inst: InstId) -> bool {
        self.ir.op(inst) == Op::Composite || self.ir.block_of(inst) == self.ir.shader.globals
    }

    #[inline(always)]
    pub fn memory(&self) -> bool {
        let (result, types) = (self.result, &*self.ir.types);
        let gives_nothing = result == TypeId::VOID;
        let is_address = |ty| types.as_pointer(ty).is_some_and(|(class, _)| self.has_addresses(class));
        match self.op {
            Op::Load => self.is_accessed(self.pointee(0), result) && self.has_memory_operands(1),
            Op::Store => {
                gives_nothing && self.is_accessed(self.written(0), self.ty(1)) && self.has_memory_operands(2)
            }
            Op::AccessChain => self.chain(1).is_some(),
            Op::PointerAccessChain => is_integer_scalar(self.ty(1)) && self.chain(2).is_some(),
            Op::ArrayLength => {
                let members = self.pointee(0).map_or(&[][..], |block| types.members(block));
                let is_open =
                    |last: &Member| matches!(types.get(last.ty), Type::Array { length: Length::Runtime, .. });
                is_integer_scalar(result)
                    && members.last().is_some_and(is_open)
                    && self.literal(1) == Some(members.len() as u32 - 1)
            }
            Op::PointerToInteger => {
                let is_compared =
                    types.as_pointer(self.ty(0)).is_some_and(|(class, _)| self.ir.may_vary(class));
                is_integer_scalar(result) && (is_address(self.ty(0)) || is_compared)
            }
            Op::IntegerToPointer => is_address(result) && is_integer_scalar(self.ty(0)),
            Op::ControlBarrier => gives_nothing && self.is_scope(0) && self.is_ordering(1),
            Op::MemoryBarrier => gives_nothing && self.is_ordering(0),
            Op::IndexedRead => self.wide_element() == Some(result),
            Op::IndexedWrite => result == self.ty(0) && self.wide_element() == Some(self.ty(2)),
            op if op <= Op::AtomicFMax => self.atomic(),
            _ => self.byte_addressed(),
        }
    }

    #[inline(always)]
    fn is_accessed(&self, pointee: Option<TypeId>, value: TypeId) -> bool {
        pointee.is_some_and(|pointee| self.same(pointee, value)) && self.unsized_types.is_value_type(value)
    }

    /// A scope, and memory semantics behind it.
    fn is_ordering(&self, position: usize) -> bool {
        self.is_scope(position) && self.is_constant_integer(position + 1)
    }

    #[inline(always)]
    fn has_memory_operands(&self, first: usize) -> bool {
        self.operands.len() == first || self.has_mask_and_parameters(first)
    }

    #[inline(never)]
    fn has_mask_and_parameters(self, first: usize) -> bool {
        let Some(mask) = self.literal(first).and_then(MemoryAccess::from_bits) else { return false };
        let mut next = first + 1;
        let mut take = |holds: &dyn Fn(usize) -> bool| {
            next += 1;
            holds(next - 1)
        };
        let are_right = mask.iter().all(|bit| match bit {
            MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER => true,
            MemoryAccess::ALIGNED => take(&|at| self.literal(at).is_some()),
            MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE => {
                take(&|at| self.is_scope(at))
            }
            _ => take(&|at| self.value(at).is_some()),
        });
        are_right && next == self.operands.len()
    }

    /// The indices from `first` on lead to what the result points to.
    #[inline(always)]
    fn chain(&self, first: usize) -> Option<()> {
        let types = &*self.ir.types;
        let (class, mut part) = types.as_pointer(self.ty(0))?;
        for position in first..self.operands.len() {
            part = match types.get(part) {
                Type::Struct { .. } => types.part(part, self.number(position)?.try_into().ok()?),
                _ => types.part(part, 0).filter(|_| is_integer_scalar(self.ty(position))),
            }?;
        }
        let (result_class, pointee) = types.as_pointer(self.result)?;
        (result_class == class && self.same(pointee, part)).then_some(())
    }

    fn wide_element(&self) -> Option<TypeId> {
        let Type::Array { element, length: Length::Fixed(_), .. } = self.ir.types.get(self.ty(0)) else {
            return None;
        };
        (element.is_scalar() && is_integer_scalar(self.ty(1))).then_some(element)
    }

    fn atomic(&self) -> bool {
        let pointee = if self.op == Op::AtomicLoad { self.pointee(0) } else { self.written(0) };
        let Some(ty) = pointee.filter(|&ty| takes_atomic(self.op, ty)) else { return false };
        // Scalar code has no signed values, while an image keeps its texel type.
        let has_lost_sign = self.ir.shader.phase == Phase::Scalar && ty.is_integer();
        let ty = if has_lost_sign { TypeId::scalar(Scalar::Unsigned, ty.bits()) } else { ty };
        let first_value = if self.op == Op::AtomicCompareExchange { 4 } else { 3 };
        self.result == if self.op == Op::AtomicStore { TypeId::VOID } else { ty }
            && self.is_ordering(1)
            && self.is_constant_integer(first_value - 1)
            && (first_value..self.operands.len()).all(|position| self.ty(position) == ty)
    }

    fn byte_addressed(&self) -> bool {
        let (result, count) = (self.result, self.operands.len());
        let is_variable = self.value(0).is_some_and(|base| self.ir.produced_by(base, Op::Variable).is_some());
        let has_base = (is_variable || self.ty(0) == TypeId::U64) && self.ty(1) == TypeId::U32;
        let has_place = has_base && self.ty(2) == TypeId::U32;
        match self.op {
            Op::LoadAt => has_place && result.is_scalar(),
            Op::StoreAt => has_place && result == TypeId::VOID && self.ty(3).is_scalar(),
            Op::BufferSize => has_base && is_variable && result == TypeId::U32,
            Op::InterpolateAt => {
                let is_offset = count == 5 && is_float_scalar(self.ty(3)) && is_float_scalar(self.ty(4));
                has_place
                    && is_float_scalar(result)
                    && (count == 3 || count == 4 && self.ty(3) == TypeId::U32 || is_offset)
            }
            _ => {
                let op = Op(self.literal(3).and_then(|number| number.try_into().ok()).unwrap_or(0));
                let ty = self.ty(4);
                let compares = op == Op::AtomicCompareExchange;
                has_place
                    && op.is_in(class::ATOMIC)
                    && takes_atomic(op, ty)
                    && (result == ty || result == TypeId::VOID)
                    && if compares { count == 6 && self.ty(5) == ty } else { count == 5 }
            }
        }
    }
}

fn takes_atomic(op: Op, ty: TypeId) -> bool {
    match op {
        Op::AtomicFAdd | Op::AtomicFMin | Op::AtomicFMax => is_float(ty),
        Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange => is_float(ty) || is_integer_scalar(ty),
        _ => is_integer_scalar(ty),
    }
}
