//! Removes branches that cost more than they save, and masks that nothing runs under. Needs lowered code.

use shoal_components::view::EditCode;
use shoal_components::{BlockId, EditIr, InstId, Op};

use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{EXEC, is_same_register};
use crate::amd::isa::{Facts, Format, Row};

/// Running this many instructions with no lane active is no slower than jumping over them.
const WORTH_SKIPPING: usize = 8;

pub fn tidy_branches(mut code: EditCode) {
    code.each_shader(|ir, _| {
        // Whether the next instruction to run replaces EXEC without reading it.
        let mut exec_is_dead = false;
        let mut blocks = ir.walk_blocks_back(ir.shader.entry);
        while let Some(block) = blocks.previous(ir) {
            let mut insts = ir.walk_back(block);
            while let Some(inst) = insts.previous(ir) {
                let replaces_exec = matches!(ir.op(inst), s_mov_b64 | s_mov_b32)
                    && is_same_register(ir.operand(inst, 0), EXEC);
                if replaces_exec && exec_is_dead {
                    ir.remove(inst);
                } else if row(ir.op(inst)).facts.contains(Facts::BRANCH) {
                    tidy(ir, inst);
                }
                if ir.op(inst) != Op::Nop {
                    exec_is_dead = replaces_exec;
                }
            }
        }
        Ok(())
    });
}

fn tidy(ir: &mut EditIr, branch: InstId) {
    let (op, target) = (ir.op(branch), ir.operand(branch, 0).block());
    if falls_to(ir, branch, target, if op == s_cbranch_execz { WORTH_SKIPPING } else { 0 }) {
        return ir.remove(branch);
    }
    let opposite = match op {
        s_cbranch_scc0 => s_cbranch_scc1,
        s_cbranch_scc1 => s_cbranch_scc0,
        s_cbranch_execz => s_cbranch_execnz,
        s_cbranch_execnz => s_cbranch_execz,
        _ => return,
    };
    if let Some(jump) = ir.links[branch].next.get().filter(|&next| ir.op(next) == s_branch)
        && falls_to(ir, jump, target, 0)
    {
        ir.operation[jump].op = opposite;
        ir.remove(branch);
    }
}

/// Whether `target` comes at most `budget` instructions behind `from`, each harmless with no lane active.
fn falls_to(ir: &EditIr, from: InstId, target: BlockId, mut budget: usize) -> bool {
    let (mut block, mut next) = (ir.block_of(from), ir.links[from].next);
    loop {
        while let Some(inst) = next.get() {
            if budget == 0 || !is_harmless(ir, inst) {
                return false;
            }
            (budget, next) = (budget - 1, ir.links[inst].next);
        }
        block = ir.blocks[block].next;
        if block.is_none() || block == target {
            return block == target;
        }
        next = ir.body[block].first;
    }
}

fn is_harmless(ir: &EditIr, inst: InstId) -> bool {
    let Row { format, facts, .. } = *row(ir.op(inst));
    let is_arithmetic = format <= Format::Sopc || format.is_vector_alu();
    // Setting EXEC outright could wake lanes that were to wait.
    let sets_lanes =
        ir.operands(inst).first().is_some_and(|&first| first.is_written() && is_same_register(first, EXEC));
    is_arithmetic && !facts.intersects(Facts::ONE_LANE | Facts::EFFECT) && !sets_lanes
}
