//! Selection is eager, and patterns look past what it has emitted. This removes what they left unread.

use shoal_components::{Flags, FlowIr, Op, Operand};

use crate::amd::isa::Facts;
use crate::amd::isa::opcodes::*;

pub(super) fn remove_dead_code(ir: &mut FlowIr) {
    let mut blocks = ir.walk_blocks_back(ir.shader.entry);
    while let Some(block) = blocks.previous(ir) {
        let mut scc_is_read = false;
        let mut insts = ir.walk_back(block);
        while let Some(inst) = insts.previous(ir) {
            let (op, facts) = (ir.op(inst), row(ir.op(inst)).facts);
            let is_needed = |operand: &Operand| {
                operand.is_written() && operand.as_value().is_none_or(|value| ir.uses[value].0 > 0)
            };
            let stays = facts.contains(Facts::EFFECT)
                || ir.flags(inst).contains(Flags::VOLATILE)
                || scc_is_read && facts.contains(Facts::WRITES_SCC)
                || ir.operands(inst).iter().take(2).any(is_needed)
                || op == Op::Edges;
            if stays {
                scc_is_read =
                    facts.contains(Facts::READS_SCC) || scc_is_read && !facts.contains(Facts::WRITES_SCC);
                continue;
            }
            for id in ir.operand_ids(inst) {
                let operand = ir.operand_rows[id];
                if operand.is_value() && !operand.is_written() {
                    ir.uses[operand.value()].0 -= 1;
                }
            }
            ir.remove(inst);
        }
    }
}
