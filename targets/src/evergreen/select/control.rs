//! Phis, branches and kills, by the plan of [`scopes`](super::scopes).

use arrayvec::ArrayVec;
use shoal_components::{BlockId, InstId, Modifiers, Op, Operand, Stage, ValueId};

use super::Selector;
use super::build::{FALSE, TRUE};
use super::compare::{Purpose, Test};
use super::scopes::{Flag, Step, loops_left};
use crate::evergreen::isa::opcodes::{Opcode, control};
use crate::evergreen::machine::Pseudo;
use crate::selection::Selected;
use crate::selection::walk::Handover;

impl Selector<'_, '_> {
    pub(super) fn flow(&mut self, opcode: u8) {
        self.put(Pseudo::Flow, opcode.into(), &[]);
    }

    pub(super) fn edges(&mut self, targets: &[Operand]) {
        self.put(Op::Edges, targets.len() as u32, targets);
    }

    fn registers_like(&mut self, value: ValueId) -> Selected<Operand> {
        let ty = self.ir.ty(value);
        if ty.is_scalar() { Ok(self.fresh(1)) } else { self.new_array(ty) }
    }

    pub(super) fn phi(&mut self, phi: ValueId) -> Selected<Operand> {
        let own = self.registers_like(phi)?;
        self.copy(own, self.old.carrier(phi).expect("a predecessor came first"));
        Ok(own)
    }

    fn pass_inputs(&mut self, edge: [BlockId; 2]) -> Selected {
        let mut old = std::mem::take(&mut self.old);
        old.hand_over(
            self,
            edge,
            Self::registers_like,
            |this, Handover { input, carrier, .. }| match input {
                _ if this.ir.is_undef(input) => this.unset(carrier),
                _ if this.ir.ty(input).is_scalar() => this.copy(carrier, this.home(input)),
                _ => this.copy_array(carrier, input),
            },
        )?;
        self.old = old;
        Ok(())
    }

    /// Holds for the lanes that a branch sends to a block.
    fn goes_to(&mut self, branch: InstId, target: BlockId) -> Test {
        let test = self.condition(branch);
        if self.ir.operand(branch, 1).block() == target { test } else { test.inverted() }
    }

    fn flag(&mut self, flag: Flag) -> &mut Option<Operand> {
        match flag {
            Flag::Enters(block) => &mut self.flags[block][0],
            Flag::Escapes(header) => &mut self.flags[header][1],
        }
    }

    /// Lanes that wait test a flag, and a reload would overwrite what they hold. So it is never spilled.
    fn set_flag(&mut self, flag: Flag, truth: Operand) {
        let register = match *self.flag(flag) {
            // It stays live for the lanes that pass by.
            Some(known) => known.with_modifiers(Modifiers::WRITTEN | Modifiers::MODIFIED),
            None => self.pinned(1).written(),
        };
        *self.flag(flag) = Some(register.with_modifiers(Modifiers::empty()));
        self.put(Opcode::MOV, 0, &[register, truth]);
    }

    fn set_flags(&mut self, branch: InstId, block: BlockId, target: BlockId) {
        let mut flags = bumpalo::vec![in self.bump];
        flags.extend(loops_left(self.ir, block, target).map(Flag::Escapes));
        flags.pop();
        let is_forward = self.ir.flow[target].index > self.ir.flow[block].index;
        flags.extend((is_forward && self.plan.notes[target].has_flag).then_some(Flag::Enters(target)));
        let mut truth = (self.ir.op(branch) == Op::Branch).then_some(TRUE);
        for flag in flags {
            let truth = *truth.get_or_insert_with(|| {
                let test = self.goes_to(branch, target);
                self.boolean(test)
            });
            self.set_flag(flag, truth);
        }
    }

    fn break_if(&mut self, test: Test) {
        self.act_on(test, Purpose::Guard);
        self.flow(control::LOOP_BREAK);
        self.flow(control::POP);
    }

    pub(super) fn leave(&mut self, terminator: InstId) -> Selected {
        let block = self.ir.block_of(terminator);
        let targets =
            ArrayVec::<_, 2>::from_iter(self.ir.operands(terminator).iter().filter_map(|own| own.as_block()));
        for &target in &targets {
            self.pass_inputs([block, target])?;
            self.set_flags(terminator, block, target);
        }
        let position = self.ir.flow[block].index;
        while let Some(&anchored) = self.plan.flags.last().filter(|next| next.anchor == position) {
            if self.flag(anchored.flag).is_none() {
                self.set_flag(anchored.flag, FALSE);
            }
            self.flags_until = self.flags_until.max(anchored.until);
            self.plan.flags.pop();
        }
        let leaves = |&target: &BlockId| loops_left(self.ir, block, target).next().is_some();
        match ArrayVec::<_, 2>::from_iter(targets.iter().copied().filter(leaves))[..] {
            [] => {}
            [exit] if targets.len() == 2 => {
                let test = self.goes_to(terminator, exit);
                self.break_if(test);
            }
            _ => self.flow(control::LOOP_BREAK),
        }
        let notes = self.plan.notes[block];
        for step in std::mem::replace(&mut self.steps_taken, notes.end_of_steps)..notes.end_of_steps {
            self.take_step(self.plan.steps[step], terminator);
        }
        if notes.next.is_none() {
            if self.ir.shader.stage == Stage::Fragment {
                self.export_outputs();
            }
            self.flow(control::NOP);
        }
        // Lanes that are yet to test a flag pass by every block.
        let onward = notes.next.get().filter(|next| position < self.flags_until && !targets.contains(next));
        self.edges(&ArrayVec::<_, 3>::from_iter(targets.into_iter().chain(onward).map(Operand::from)));
        Ok(())
    }

    fn take_step(&mut self, step: Step, branch: InstId) {
        let mut is_set = |flag| Test::is_true(self.flag(flag).expect("its anchor came first"));
        match step {
            Step::Pop => self.flow(control::POP),
            Step::Else => self.flow(control::ELSE),
            Step::StartLoop => self.flow(control::LOOP_START_DX10),
            Step::EndLoop => self.flow(control::LOOP_END),
            Step::BreakIf(flag) => {
                let test = is_set(flag);
                self.break_if(test);
            }
            Step::GuardByFlag(flag) => {
                let test = is_set(flag);
                self.act_on(test, Purpose::Guard);
            }
            Step::GuardByBranch(target) => {
                let test = self.goes_to(branch, target);
                self.act_on(test, Purpose::Guard);
            }
        }
    }

    pub(super) fn demote(&mut self, inst: InstId) {
        let test = if self.ir.op(inst) == Op::DemoteIf { self.condition(inst) } else { Test::is_true(TRUE) };
        if let Some(helper) = self.inputs.helper {
            let killed = self.boolean(test);
            self.put(Opcode::OR_INT, 0, &[helper.written(), helper, killed]);
        }
        self.kernel.interface.kills = true;
        self.act_on(test, Purpose::Kill);
    }

    pub(super) fn barrier(&mut self, inst: InstId) {
        self.fence(self.ir.argument(inst, self.ir.operands(inst).len() - 1));
        let scope = self.ir.as_constant(self.ir.argument(inst, 0));
        if self.ir.op(inst) == Op::ControlBarrier && scope != Some(spirv::Scope::Subgroup as u64) {
            self.put(Opcode::GROUP_BARRIER, 0, &[]);
        }
    }

    pub(super) fn fence(&mut self, semantics: ValueId) {
        if self.ir.as_constant(semantics) != Some(0) {
            self.flow(control::WAIT_ACK);
        }
    }
}
