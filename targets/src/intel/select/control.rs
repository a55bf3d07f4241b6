//! Phis and branches.
//!
//! Blocks run in order. Lanes that branch ahead wait by `goto` for the `join` at their target, and
//! lanes that leave a loop at its end wait behind its `while`. A branch that all lanes agree on is a `jmpi`.

use shoal_components::{BlockId, InstId, Op, Operand, Reconvergence, ValueId};

use super::build::{View, predicated};
use super::{Selector, element_of};
use crate::intel::isa::{Opcode, Predicate, architecture};
use crate::intel::machine::{Form, Pseudo};
use crate::selection::Selected;
use crate::selection::walk::Handover;

impl Selector<'_, '_> {
    fn position(&self, block: BlockId) -> u32 {
        block.get().map_or(u32::MAX, |block| self.ir.flow[block].index)
    }

    fn next_reachable(&self, block: BlockId) -> BlockId {
        let mut later = std::iter::successors(self.ir.blocks[block].next.get(), |&block| {
            self.ir.blocks[block].next.get()
        });
        later.find(|&block| self.ir.flow[block].reachable).unwrap_or_default()
    }

    /// An unreachable block keeps what is live around it in one piece.
    pub(super) fn pass_over(&mut self, block: BlockId) {
        let next = self.ir.blocks[block].next.get().map(Operand::from);
        self.edges(next.as_slice(), next.as_slice());
    }

    fn edges(&mut self, of_lanes: &[Operand], of_wave: &[Operand]) {
        let all = arrayvec::ArrayVec::<Operand, 6>::from_iter(of_lanes.iter().chain(of_wave).copied());
        self.ir.emit_inst(Op::Edges, of_lanes.len() as u32, None, &all);
    }

    fn registers_like(&mut self, value: ValueId) -> View {
        let ty = self.ir.ty(value);
        match ty.is_scalar() {
            true => {
                self.with_scalar(!self.uniformity[value].divergent, |this| this.temporary(element_of(ty)))
            }
            false => self.new_array(ty),
        }
    }

    pub(super) fn phi(&mut self, inst: InstId) -> View {
        let phi = self.ir.result(inst);
        let (own, carrier) =
            (self.registers_like(phi), self.old.carrier(phi).expect("a predecessor came first"));
        self.copy(own, View::new(carrier, element_of(self.ir.ty(phi))));
        own
    }

    fn pass_inputs(&mut self, edge: [BlockId; 2]) -> Selected {
        let mut old = std::mem::take(&mut self.old);
        let registers_like = |this: &mut Self, phi| Ok(this.registers_like(phi).operand);
        old.hand_over(self, edge, registers_like, |this, Handover { phi, input, carrier, .. }| {
            let carrier = View::new(carrier, element_of(this.ir.ty(phi)));
            match input {
                _ if this.ir.is_undef(input) => this.unset(carrier),
                _ if this.ir.ty(input).is_scalar() => this.copy(carrier, this.view(input)),
                _ => this.copy_array(carrier, input),
            }
        })?;
        self.old = old;
        Ok(())
    }

    pub(super) fn unset(&mut self, registers: View) {
        self.add(Op::Unset, Form::default(), &[registers.operand.written()]);
    }

    pub(super) fn leave(&mut self, terminator: InstId) -> Selected {
        let block = self.ir.block_of(terminator);
        let (then, otherwise) = match (self.ir.op(terminator), self.ir.operands(terminator)) {
            (Op::Branch, &[target]) => (target.block(), target.block()),
            (Op::BranchIf, &[_, then, otherwise, ..]) => (then.block(), otherwise.block()),
            _ => {
                self.add(Pseudo::EndThread, Form::default(), &[]);
                self.edges(&[], &[]);
                return Ok(());
            }
        };
        let (near, far) = if self.position(then) <= self.position(otherwise) {
            (then, otherwise)
        } else {
            (otherwise, then)
        };
        let Reconvergence { next_waiting: mut waiting, masked, .. } = self.reconvergence[block];
        let mut of_wave = arrayvec::ArrayVec::<Operand, 2>::new();
        self.pass_inputs([block, near])?;
        if near != far {
            self.pass_inputs([block, far])?;
            self.is_scalar = !masked;
            let holds = self.flag_for(terminator);
            let goes_near = if near == then { holds } else { holds.inverted() };
            let loops = self.position(near) <= self.position(block);
            if loops && far == self.next_reachable(block) {
                self.add(
                    if masked { Opcode::While } else { Opcode::Jmpi },
                    predicated(goes_near),
                    &[near.into()],
                );
                self.edges(&[near.into(), far.into()], &[near.into(), far.into()]);
                return Ok(());
            }
            if masked {
                waiting = if self.position(far) < self.position(waiting) { far } else { waiting };
                self.add(Opcode::Goto, predicated(goes_near), &[waiting.into(), far.into()]);
            } else {
                self.add(Opcode::Jmpi, predicated(goes_near.inverted()), &[far.into()]);
            }
            of_wave.push(if masked { waiting } else { far }.into());
        }
        of_wave.push(self.go_to(block, near, waiting).into());
        self.edges(&[near.into(), far.into()][..of_wave.len()], &of_wave);
        Ok(())
    }

    /// Sends all running lanes to a target, and returns the block that the thread runs next.
    fn go_to(&mut self, block: BlockId, target: BlockId, waiting: BlockId) -> BlockId {
        if self.position(target) > self.position(waiting) {
            let flag = View::architecture(architecture::FLAG);
            self.once(|this| this.put(Opcode::Mov, Form::default(), flag, &[View::dword(0)]));
            self.add(Opcode::Goto, predicated(Predicate::Set), &[waiting.into(), target.into()]);
            return waiting;
        }
        if target != self.next_reachable(block) {
            self.add(Opcode::Jmpi, Form::default(), &[target.into()]);
        }
        target
    }

    pub(super) fn barrier(&mut self, inst: InstId) -> Selected {
        let semantics = self.ir.argument(inst, self.ir.operands(inst).len() - 1);
        self.fence(semantics);
        let scope = self.ir.as_constant(self.ir.argument(inst, 0));
        if self.ir.op(inst) == Op::ControlBarrier && scope != Some(spirv::Scope::Subgroup as u64) {
            self.kernel.interface.uses_barrier = true;
            self.add(Pseudo::Barrier, Form::default(), &[]);
        }
        Ok(())
    }

    pub(super) fn fence(&mut self, semantics: ValueId) {
        if self.ir.as_constant(semantics) != Some(0) {
            self.add(Pseudo::Fence, Form::default(), &[]);
        }
    }
}
