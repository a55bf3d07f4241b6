//! Access chains, and constant terms of offsets and indices.

use arrayvec::ArrayVec;
use shoal_components::*;

use super::{Folded, Folder};

const LONGEST_CHAIN: usize = 10;

impl Folder<'_, '_, '_> {
    pub(super) fn fold_access_chain(&mut self, inst: InstId) -> Option<Folded> {
        let (base, indices) = self.ir.operands(inst).split_first()?;
        if indices.is_empty() && self.ir.ty(base.value()) == self.ir.result_type(inst) {
            return Some(Folded::Into(base.value()));
        }
        let inner = self.ir.produced_by(base.value(), Op::AccessChain)?;
        let mut joined = ArrayVec::<Operand, LONGEST_CHAIN>::try_from(self.ir.operands(inner)).ok()?;
        joined.try_extend_from_slice(indices).ok()?;
        self.ir.set_operands(inst, &joined);
        let Operation { flags, immediate: in_bounds, .. } = self.ir.operation[inner];
        self.ir.operation[inst].flags |= flags & Flags::NON_UNIFORM;
        self.ir.operation[inst].immediate &= in_bounds;
        Some(Folded::Rewritten)
    }

    /// Moves the constant term of a place's offset, or of its address, into the immediate.
    #[inline]
    pub(super) fn fold_offset(&mut self, inst: InstId) {
        self.absorb_constant_term(inst, 2);
        if self.ir.ty(self.ir.argument(inst, 0)) == TypeId::U64
            && self.ir.as_constant(self.ir.argument(inst, 2)) == Some(0)
        {
            self.absorb_constant_term(inst, 0);
        }
    }

    /// Hardware has no negative immediates, so such a term stays in a sum that accesses can share.
    #[inline]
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
