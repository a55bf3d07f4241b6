//! Phis of one value. A loop's phis read values from later in the sweep, so they are looked at again behind it.

use shoal_components::{InstId, Op, Passes, ValueId};

use super::Folder;

impl Folder<'_, '_, '_> {
    #[inline(never)]
    pub(super) fn visit_phi(&mut self, phi: InstId) {
        match self.only_input(phi) {
            Some(value) => self.replace(phi, value),
            None => self.number(phi, self.numbering.epoch()),
        }
        if self.ir.op(phi) == Op::Phi {
            self.revisited.push(phi);
        } else {
            self.unsettled |= Passes::CLEANUP;
        }
    }

    /// The value of a phi whose inputs are that value, itself or undef.
    fn only_input(&mut self, phi: InstId) -> Option<ValueId> {
        let (own, ir) = (self.ir.result(phi), &mut *self.ir);
        let inputs = ir.operands(phi).as_chunks::<2>().0.iter().map(|[input, _]| input.value());
        let mut inputs = inputs.filter(|&input| input != own && !ir.is_undef(input));
        let Some(first) = inputs.next() else { return Some(ir.undef(ir.ty(own))) };
        let block = ir.block_of(phi);
        let is_available = |producer: InstId| {
            ir.block_of(producer).get().is_none_or(|home| {
                ir.blocks[home].function.is_none() || home != block && ir.dominates(home, block)
            })
        };
        (inputs.all(|input| input == first) && ir.producer(first).is_none_or(is_available)).then_some(first)
    }

    pub(super) fn revisit(&mut self) {
        let mut replaced_any = false;
        for position in 0..self.revisited.len() {
            let inst = self.revisited[position];
            self.ir.resolve_operands(inst);
            if self.ir.op(inst) == Op::Phi
                && self.ir.flow[self.ir.block_of(inst)].reachable
                && let Some(value) = self.only_input(inst)
            {
                self.replace(inst, value);
                replaced_any = true;
            }
        }
        self.revisited.clear();
        if replaced_any {
            self.ir.resolve_copies(self.function);
            self.unsettled |= Passes::FOLD | Passes::CLEANUP;
        }
    }
}
