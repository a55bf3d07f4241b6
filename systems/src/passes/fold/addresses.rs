//! Access chains, pointers to descriptors, and constant terms of offsets and indices.

use arrayvec::ArrayVec;
use shoal_components::{
    Definition, EditIr, Flags, InstId, Op, Operand, Operation, StorageClass, TypeId, ValueId,
};

use super::rules::Shape;
use super::survey::Survey;
use super::{Folded, Folder};

const LONGEST_CHAIN: usize = 10;

/// The pointer to the descriptor that a value was loaded from.
fn loaded_descriptor(ir: &EditIr, value: ValueId) -> Option<ValueId> {
    let pointer = ir.argument(ir.produced_by(value, Op::Load)?, 0);
    (ir.storage_class(pointer) == Some(StorageClass::UniformConstant)).then_some(pointer)
}

impl Folder<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn fold_access_chain(&mut self, inst: InstId) -> Option<Folded> {
        let (base, indices) = self.ir.operands(inst).split_first()?;
        if indices.is_empty() && self.ir.ty(base.value()) == self.ir.result_type(inst) {
            return Some(Folded::Into(base.value()));
        }
        let inner = self.ir.produced_by(base.value(), Op::AccessChain)?;
        self.join_chains(inner, inst)
    }

    #[inline(never)]
    fn join_chains(&mut self, inner: InstId, inst: InstId) -> Option<Folded> {
        let mut joined = ArrayVec::<Operand, LONGEST_CHAIN>::try_from(self.ir.operands(inner)).ok()?;
        joined.try_extend_from_slice(&self.ir.operands(inst)[1..]).ok()?;
        self.ir.set_operands(inst, &joined);
        let Operation { flags, immediate: in_bounds, .. } = self.ir.operation[inner];
        self.ir.operation[inst].flags |= flags & Flags::NON_UNIFORM;
        self.ir.operation[inst].immediate &= in_bounds;
        Some(Folded::Rewritten)
    }

    /// The reader copies an image from a local to another just ahead of its texel pointer. Once that
    /// copy is a load of a descriptor, the texel pointer can name the descriptor.
    #[inline(never)]
    pub(super) fn fold_texel_pointer(&mut self, inst: InstId) -> Option<Folded> {
        let ir = &mut *self.ir;
        let store = ir.links[inst].previous.get().filter(|&previous| ir.op(previous) == Op::Store)?;
        let descriptor = loaded_descriptor(ir, ir.argument(store, 1))?;
        (ir.argument(store, 0) == ir.argument(inst, 0)).then(|| {
            ir.operands_mut(inst)[0] = descriptor.into();
            Folded::Rewritten
        })
    }

    /// A part of a loaded array of descriptors is loaded by itself.
    #[inline(never)]
    pub(super) fn load_extracted_descriptor(&mut self, extract: InstId) -> Option<Folded> {
        let ir = &mut *self.ir;
        let (whole, ty) = (ir.argument(extract, 0), ir.result_type(extract));
        let load = ir.produced_by(whole, Op::Load).filter(|_| !ty.is_numeric())?;
        let mut chain = ArrayVec::<ValueId, LONGEST_CHAIN>::from_iter([loaded_descriptor(ir, whole)?]);
        for position in 1..ir.operands(extract).len() {
            chain.try_push(ir.word(ir.operand(extract, position).payload)).ok()?;
        }
        let pointer_type = ir.types.pointer(StorageClass::UniformConstant, ty);
        let inherited = ir.flags(load) & (Flags::READ_ONLY | Flags::NON_UNIFORM);
        let pointer = self.build(extract, Op::AccessChain, pointer_type, &chain);
        self.ir.insert_before(extract);
        self.ir.cursor.flags |= inherited;
        Some(Folded::Into(self.ir.emit(Op::Load, ty, &[pointer])))
    }

    /// Moves the constant term of a place's offset, or of its address, into the immediate.
    #[inline(always)]
    pub(super) fn fold_offset(&mut self, inst: InstId, survey: Survey) {
        let has_term = |position| survey.shape(position) == Shape::of(Op::IAdd);
        let is_zero = |ir: &EditIr| ir.as_constant(ir.argument(inst, 2)) == Some(0);
        if has_term(2) || survey.shape(2).is_constant() && !is_zero(self.ir) {
            self.absorb_constant_term(inst, 2);
        }
        if has_term(0) && self.ir.ty(self.ir.argument(inst, 0)) == TypeId::U64 && is_zero(self.ir) {
            self.absorb_constant_term(inst, 0);
        }
    }

    /// Hardware has no negative immediates, so such a term stays in a sum that accesses can share.
    #[inline(never)]
    pub(super) fn absorb_constant_term(&mut self, inst: InstId, position: usize) -> Option<Folded> {
        let value = self.ir.argument(inst, position);
        let ty = self.ir.ty(value);
        let (rest, term) = match self.ir.definition[value] {
            Definition::Constant(term) if term != 0 && ty.bits() == 32 => (None, term),
            Definition::Inst(sum) if self.ir.op(sum) == Op::IAdd && ty.bits() >= 32 => {
                (Some(self.ir.argument(sum, 0)), self.ir.as_constant(self.ir.argument(sum, 1))?)
            }
            _ => return None,
        };
        let total = term.wrapping_add(self.ir.immediate(inst).into()) & ty.mask();
        self.ir.operation[inst].immediate = i32::try_from(total).ok()? as u32;
        let rest = rest.unwrap_or_else(|| self.ir.constant(ty, 0));
        self.ir.operands_mut(inst)[position] = rest.into();
        self.note_change();
        Some(Folded::Rewritten)
    }
}
