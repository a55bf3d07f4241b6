//! Which lanes are real pixels, and which only help with derivatives.

use shoal_components::{Failure, InstId, Modes, Op, Operand, Traits, class};

use super::Builder;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{EXEC, MASK, NO_LANES, OFF};
use crate::selection::Selected;

#[derive(Default)]
pub struct Helpers {
    /// The lanes that are no helpers, while EXEC may hold others.
    live: Option<Operand>,
    uses_left: u32,
    kills: bool,
}

impl<'b> Builder<'b, '_> {
    /// Returns whether the shader kills.
    pub fn survey_helpers(&mut self) -> bool {
        for inst in self.ir.blocks_of(self.ir.shader.entry).flat_map(|block| self.ir.insts(block)) {
            self.helpers.uses_left += u32::from(self.needs_helpers(self.ir.op(inst)));
            self.helpers.kills |= matches!(self.ir.op(inst), Op::Demote | Op::DemoteIf);
        }
        self.helpers.kills
    }

    pub fn wake_helpers(&mut self) {
        if self.helpers.uses_left > 0 || self.helpers.kills {
            self.helpers.live = Some(self.own_copy(MASK, EXEC));
        }
        if self.helpers.uses_left > 0 {
            self.salu_to(EXEC, s_wqm_b64, &[EXEC]);
        }
    }

    /// Counts an instruction that has been selected.
    #[inline]
    pub fn note_helper_use(&mut self, op: Op) {
        if self.needs_helpers(op) {
            self.helpers.uses_left = self.helpers.uses_left.saturating_sub(1);
        }
    }

    /// Leaves only the real pixels active.
    pub fn drop_helpers(&mut self) {
        if let Some(live) = self.helpers.live.take() {
            self.salu_to(EXEC, s_mov_b64, &[live]);
        }
    }

    #[inline]
    fn needs_helpers(&self, op: Op) -> bool {
        op.is(Traits::DERIVATIVE)
            || self.ir.shader.modes.contains(Modes::MAXIMAL_RECONVERGENCE) && op.is_in(class::SUBGROUP)
    }

    pub fn demote(&mut self, inst: InstId) -> Selected {
        let live = self.helpers.live.ok_or_else(|| Failure::invalid("a kill outside a fragment shader"))?;
        let mut killed = EXEC;
        if self.ir.op(inst) == Op::DemoteIf {
            killed = self.source(inst, 0);
            if !self.has_all_lanes() {
                killed = self.mask_operation(s_and_b64, &[killed, EXEC]);
            }
        }
        self.salu_to(live, s_andn2_b64, &[live, killed]);
        Ok(())
    }

    /// Whether every lane that started is active in this block, and stays so until its end.
    pub fn has_all_lanes(&self) -> bool {
        let exit = self.ir.functions[self.ir.shader.entry].last_block;
        self.ir.flow[self.block].loop_depth == 0
            && self.reconvergence[self.block].next_waiting.is_none()
            && self.ir.dominates(self.block, exit)
    }

    /// Leaves whole-quad mode for good, if nothing needs it any more.
    pub fn release_helpers(&mut self) {
        if self.helpers.uses_left == 0 && !self.helpers.kills && self.has_all_lanes() {
            self.drop_helpers();
        }
    }

    pub fn helper_lanes(&mut self) -> Operand {
        self.helpers.live.map_or(NO_LANES, |live| self.mask_operation(s_not_b64, &[live]))
    }

    /// The lanes that take part in a subgroup operation: no helpers, unless there are only those or
    /// reconvergence is maximal.
    pub fn participating_lanes(&mut self) -> Operand {
        if self.ir.shader.modes.contains(Modes::MAXIMAL_RECONVERGENCE) {
            return EXEC;
        }
        self.release_helpers();
        let Some(live) = self.helpers.live else { return EXEC };
        let real = self.mask_operation(s_and_b64, &[EXEC, live]);
        self.mask_operation(s_cselect_b64, &[real, EXEC])
    }

    /// Emits a write to memory, which helpers must not make. Returns `OFF`.
    pub fn put_effect(&mut self, op: Op, immediate: u32, operands: &[Operand]) -> Operand {
        let saved = self.helpers.live.map(|live| self.mask_operation(s_and_saveexec_b64, &[live]));
        self.put(op, immediate, operands);
        if let Some(saved) = saved {
            self.salu_to(EXEC, s_mov_b64, &[saved]);
        }
        OFF
    }
}
