//! Loops within a block, for lanes that have to take turns.

use bumpalo::collections::Vec;
use shoal_components::{Constraint, InstId, Kind, Operand, ValueId};

use super::{Builder, bare};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{EXEC, MASK, OFF, VECTOR};
use crate::selection::Selected;

impl<'b> Builder<'b, '_> {
    /// A loop within the block, whose `body` takes the lanes that are done out of EXEC.
    pub fn until_no_lane_is_left(
        &mut self,
        body: impl FnOnce(&mut Self) -> Selected<Operand>,
    ) -> Selected<Operand> {
        let all = self.own_copy(MASK, EXEC);
        let first_inside = ValueId(self.ir.count(Kind::Value) as u32);
        let start = self.put(loop_start, 0, &[]);
        let loaded_before = self.loads.len();
        self.copies.clear();
        let result = body(self)?;
        let needed = self.pin_loop_operands(start, first_inside);
        self.put(loop_end, 0, needed);
        self.salu_to(EXEC, s_mov_b64, &[all]);
        self.loads.truncate(loaded_before);
        self.copies.clear();
        Ok(if result == OFF { OFF } else { self.own_copy(VECTOR, result) })
    }

    /// No vector may be spilled or reloaded in such a loop, where only some lanes are active.
    /// Returns the values from before it that it reads.
    fn pin_loop_operands(&mut self, start: InstId, first_inside: ValueId) -> &'b [Operand] {
        let mut needed: Vec<(Operand, Operand)> = Vec::new_in(self.bump);
        let (cursor, mut next) = (self.ir.cursor, self.ir.links[start].next);
        self.ir.cursor.before = start;
        while let Some(inst) = next.get() {
            for id in self.ir.operand_ids(inst) {
                let operand = self.ir.operand_rows[id];
                let Some(value) = operand.as_value() else { continue };
                let mut own = bare(operand);
                if let Some(known) = needed.iter().find(|known| known.0 == own) {
                    own = known.1;
                } else if value < first_inside || self.prologue.defines(value) {
                    if self.is_vector(own) && self.placements[value].constraint == Constraint::Free {
                        own = self.own_copy(VECTOR, own);
                    }
                    needed.push((bare(operand), own));
                }
                if self.is_vector(own) {
                    self.placements[own.value()].constraint = Constraint::Pinned;
                }
                self.ir.operand_rows[id] = own.with_modifiers(operand.modifiers);
            }
            next = self.ir.links[inst].next;
        }
        self.ir.cursor = cursor;
        self.bump.alloc_slice_fill_iter(needed.iter().map(|pair| pair.1))
    }
}
