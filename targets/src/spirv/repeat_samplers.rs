//! Makes each sampled image again in every block that uses it, as SPIR-V demands.
//!
//! Inlining and restored branches split blocks between the two. Preserves the control flow.

use shoal_components::storage::Code;
use shoal_components::*;

pub fn repeat_samplers(mut code: Code) {
    code.each_shader(Analyses::CONTROL_FLOW, |ir, bump| {
        if !ir.has_any([Op::SampledImage]) {
            return Ok(());
        }
        let mut latest = ir.table(bump, ValueId::NONE);
        for function in ir.function_ids() {
            let mut blocks = ir.walk_blocks(function);
            while let Some(block) = blocks.next(ir) {
                let mut insts = ir.walk(block);
                while let Some(user) = insts.next(ir) {
                    if !matches!(ir.op(user), Op::Phi | Op::Debug) {
                        repeat_for(ir, user, &mut latest);
                    }
                }
            }
        }
        Ok(())
    });
}

/// `latest` holds the last repetition of each sampled image.
fn repeat_for(ir: &mut Ir, user: InstId, latest: &mut Column<ValueId, ValueId>) {
    let block = ir.block_of(user);
    for id in ir.operand_ids(user) {
        let Some(value) = ir.operand_rows[id].as_value() else { continue };
        let Some(maker) = ir.produced_by(value, Op::SampledImage).filter(|&inst| ir.block_of(inst) != block)
        else {
            continue;
        };
        let known = latest[value].get().and_then(|copy| ir.producer(copy));
        if known.is_none_or(|copy| ir.block_of(copy) != block) {
            ir.insert_before(user);
            latest[value] =
                ir.emit(Op::SampledImage, ir.ty(value), &[ir.argument(maker, 0), ir.argument(maker, 1)]);
            let copy = ir.links[user].previous;
            ir.operation[copy] = ir.operation[maker];
        }
        ir.operand_rows[id] = latest[value].into();
    }
}
