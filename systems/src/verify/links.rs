//! Handles are in range, lists run both ways, and no two instructions share a row.

use bumpalo::Bump;
use shoal_components::{
    BlockId, COMMON_OPCODES, Column, FlowIr, Handle, InstId, Kind, Op, OperandId, OperandKind, Signature,
    Structure,
};

use super::{Place, Verdict};

fn exists<H: Handle>(ir: &FlowIr, handle: H) -> bool {
    handle.index() < ir.count(H::KIND)
}

pub fn check(ir: &FlowIr, bump: &Bump) -> Verdict {
    let mut taken = ir.table(bump, false);
    if let Some(globals) = ir.shader.globals.get() {
        Place::Shader.require(exists(ir, globals), "the block of globals does not exist")?;
        check_block(ir, globals, &mut taken)?;
    }
    for function in ir.function_ids().filter(|&function| ir.has_body(function)) {
        let (mut previous, mut block) = (BlockId::NONE, ir.functions[function].first_block);
        while block.is_some() {
            let place = Place::Block(block);
            place.require(exists(ir, block), "a block does not exist")?;
            // A cycle would reach some block from two sides.
            place.require(ir.blocks[block].previous == previous, "a block does not link back")?;
            place.require(ir.blocks[block].function == function, "a block names another function")?;
            let Structure { merge, continue_target, .. } = ir.structure[block];
            let is_sound = |named: BlockId| named.is_none() || exists(ir, named);
            place.require(is_sound(merge) && is_sound(continue_target), "a header names no block")?;
            check_block(ir, block, &mut taken)?;
            (previous, block) = (block, ir.blocks[block].next);
        }
        Place::Block(previous)
            .require(ir.functions[function].last_block == previous, "a function ends in another block")?;
    }
    Ok(())
}

fn check_block(ir: &FlowIr, block: BlockId, taken: &mut Column<OperandId, bool>) -> Verdict {
    let (mut previous, mut inst) = (InstId::NONE, ir.body[block].first);
    while inst.is_some() {
        Place::Block(block).require(exists(ir, inst), "an instruction does not exist")?;
        let place = Place::Inst(inst);
        place.require(ir.links[inst].previous == previous, "an instruction does not link back")?;
        place.require(ir.block_of(inst) == block, "an instruction names another block")?;
        check_inst(ir, inst, taken)?;
        (previous, inst) = (inst, ir.links[inst].next);
    }
    Place::Block(block).require(ir.body[block].last == previous, "a block ends in another instruction")
}

fn check_inst(ir: &FlowIr, inst: InstId, taken: &mut Column<OperandId, bool>) -> Verdict {
    let (place, op) = (Place::Inst(inst), ir.op(inst));
    let is_known = match op.0.checked_sub(Op::FIRST_TARGET) {
        Some(row) => usize::from(row) < ir.target.opcodes.len(),
        None => usize::from(op.0) < COMMON_OPCODES.len(),
    };
    place.require(is_known, "an opcode does not exist")?;
    let Signature { operands, results } = ir.signature[inst];
    place.require(operands.range().end <= ir.count(Kind::Operand), "an operand does not exist")?;
    place.require(results.range().end <= ir.count(Kind::Value), "a result does not exist")?;
    for id in ir.operand_ids(inst) {
        place.require(!std::mem::replace(&mut taken[id], true), "two instructions share an operand")?;
        let operand = ir.operand_rows[id];
        let is_sound = match operand.kind {
            OperandKind::Value => exists(ir, operand.value()),
            OperandKind::Block => exists(ir, operand.block()),
            OperandKind::Function => exists(ir, operand.function()),
            _ => true,
        };
        place.require(is_sound, "an operand names an entity that does not exist")?;
    }
    Ok(())
}

/// Each result knows its instruction, and no operand reads one that was removed.
pub fn check_definitions(ir: &FlowIr) -> Verdict {
    let is_linked = |block: BlockId| {
        block.is_some()
            && (block == ir.shader.globals
                || ir.blocks[block].function.get().is_some_and(|own| ir.has_body(own)))
    };
    for inst in ir.all_insts().chain(ir.globals()) {
        let place = Place::Inst(inst);
        let owns_result = ir.result(inst).get().is_none_or(|result| ir.producer(result) == Some(inst));
        place.require(owns_result, "a result names another definition")?;
        for (value, producer) in ir.arguments(inst).filter_map(|value| Some((value, ir.producer(value)?))) {
            let is_live = ir.op(producer) == Op::Composite || is_linked(ir.block_of(producer));
            let is_defined = is_live && ir.result(producer) == value;
            place.require(is_defined || ir.op(inst) == Op::Debug, "an operand reads a removed value")?;
        }
    }
    Ok(())
}
