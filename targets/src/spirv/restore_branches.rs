//! Turns each conditional kill or demote back into a branch, which is all that SPIR-V has.
//!
//! Preserves the analyses of a function that has none.

use shoal_components::view::EditFlow;
use shoal_components::{FlowIr, InstId, Op, Operation, Structure};

pub fn restore_branches(mut code: EditFlow) {
    code.each_shader(|ir, _| {
        let is_conditional = |ir: &FlowIr, inst| matches!(ir.op(inst), Op::KillIf | Op::DemoteIf);
        if !ir.has_any([Op::KillIf, Op::DemoteIf]) {
            return Ok(());
        }
        for function in ir.function_ids() {
            let mut blocks = ir.walk_blocks(function);
            while let Some(block) = blocks.next(ir) {
                // The last goes first, so that no instruction moves twice.
                let mut insts = ir.walk_back(block);
                while let Some(inst) = insts.previous(ir) {
                    if is_conditional(ir, inst) {
                        restore(ir, inst);
                    }
                }
            }
        }
        Ok(())
    });
}

fn restore(ir: &mut FlowIr, inst: InstId) {
    let (block, Operation { op, immediate, .. }) = (ir.block_of(inst), ir.operation[inst]);
    let condition = ir.operand(inst, 0);
    let rest = ir.split_block(ir.links[inst].next);
    ir.cursor.origin = ir.origin[inst];
    ir.remove(inst);

    // A block holds one merge instruction, so a loop's header needs a block behind it.
    let mut header = block;
    if ir.structure[block].is_loop() {
        header = ir.add_block_after(block);
        ir.insert_at_end(block);
        ir.emit_inst(Op::Branch, 0, None, &[header.into()]);
    }
    // Nothing may leave a continue construct. A kill is only in one because its block was merged
    // with the continue target, so the construct can start behind it.
    if let Some(own_loop) = ir.flow[block].loop_header.get()
        && ir.structure[own_loop].continue_target == block
        && (op == Op::KillIf || own_loop == block)
    {
        let continue_target = ir.split_block(ir.body[rest].first);
        ir.insert_at_end(rest);
        ir.emit_inst(Op::Branch, 0, None, &[continue_target.into()]);
        ir.structure[own_loop].continue_target = continue_target;
    }

    let arm = ir.add_block_after(header);
    ir.structure[header] = Structure { merge: rest, ..Structure::default() };
    ir.insert_at_end(header);
    ir.emit_inst(Op::BranchIf, 0, None, &[condition, arm.into(), rest.into()]);
    ir.insert_at_end(arm);
    if op == Op::KillIf {
        ir.emit_inst(Op::Kill, immediate, None, &[]);
    } else {
        ir.emit_inst(Op::Demote, 0, None, &[]);
        ir.emit_inst(Op::Branch, 0, None, &[rest.into()]);
    }
}
