//! Loads descriptors and push constants once, in the first block, as far as scalar registers are to spare.
//! Needs selected code. A later load of the same words becomes a move, which the allocator coalesces.

use bumpalo::collections::Vec;
use shoal_components::view::EditCode;
use shoal_components::{Column, EditIr, Flags, Function, InstId, Op, Operand, ValueId};

use super::pressure::Pressure;
use crate::amd::builder::bare;
use crate::amd::chips::Wave;
use crate::amd::isa::Facts;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{SCALAR_FILE, VECTOR_FILE};

/// Left for the scheduler.
const KEPT_REGISTERS: u32 = 4;
/// How many of the first block's loads are searched for the same words.
const LONGEST_SEARCH: usize = 32;

pub fn hoist_loads(mut code: EditCode) {
    code.each_shader(|ir, bump| {
        let Function { first_block, last_block, .. } = ir.functions[ir.shader.entry];
        if first_block == last_block {
            return Ok(());
        }
        let (mut loads, mut open_loops, mut early) = (Vec::new_in(bump), 0, ir.table(bump, None));
        for inst in ir.insts_of(ir.shader.entry) {
            match ir.op(inst) {
                // A loop within a block has listed the values that it needs.
                loop_start => open_loops += 1,
                loop_end => open_loops -= 1,
                _ if open_loops > 0 => {}
                // Each argument is a copy of the registers in which it arrives.
                Op::Move if ir.block_of(inst) == first_block && ir.operand(inst, 0).is_value() => {
                    early[ir.argument(inst, 0)] = Some(bare(ir.operand(inst, 0)))
                }
                _ if ir.flags(inst).contains(Flags::SPECULABLE) => loads.push(inst),
                _ => {}
            }
        }
        if loads.last().is_none_or(|&last| ir.block_of(last) == first_block) {
            return Ok(());
        }
        let peaks = Pressure::measure(ir, bump).peaks;
        let budget = Wave::of(ir).scalar_budget(peaks[VECTOR_FILE]);
        let mut hoister = Hoister {
            end: ir.insts(first_block).find(|&inst| is_exit(ir, inst)).expect("a block ends in its edges"),
            room: budget.saturating_sub(peaks[SCALAR_FILE] + KEPT_REGISTERS),
            hoisted: Vec::new_in(bump),
            early,
        };
        loads.iter().for_each(|&load| _ = hoister.hoist(ir, load));
        Ok(())
    });
}

fn is_exit(ir: &EditIr, inst: InstId) -> bool {
    ir.op(inst) == Op::Edges || row(ir.op(inst)).facts.contains(Facts::BRANCH)
}

struct Hoister<'b> {
    /// The first block's first branch.
    end: InstId,
    /// A load that serves later blocks counts as live everywhere.
    room: u32,
    /// The first block's loads, each with whether it has been counted so.
    hoisted: Vec<'b, (InstId, bool)>,
    /// What holds a value at the end of the first block.
    early: Column<'b, ValueId, Option<Operand>>,
}

impl Hoister<'_> {
    fn hoist(&mut self, ir: &mut EditIr, load: InstId) -> Option<()> {
        let (result, base) = (ir.operand(load, 0), self.early[ir.argument(load, 1)]?);
        let is_same =
            |other: InstId| ir.operation[other] == ir.operation[load] && ir.operand(other, 1) == base;
        let earlier = self.hoisted.iter_mut().rev().take(LONGEST_SEARCH).find(|other| is_same(other.0));
        let moves = ir.block_of(load) != ir.block_of(self.end);
        if earlier.as_ref().map_or(moves, |earlier| !earlier.1) {
            self.room = self.room.checked_sub(result.width.into())?;
        }
        let original = bare(ir.operand(earlier.as_ref().map_or(load, |earlier| earlier.0), 0));
        self.early[result.value()] = Some(original);
        if let Some((_, is_counted)) = earlier {
            *is_counted = true;
            ir.rewrite(load, Op::Move, &[result, original]);
            ir.operation[load].flags = Flags::empty();
            return Some(());
        }
        if moves {
            ir.move_before(load, self.end);
        }
        ir.operands_mut(load)[1] = base;
        self.hoisted.push((load, moves));
        Some(())
    }
}
