//! New exits from a loop can bypass the definition of a value that is read behind it. Data then goes through a
//! variable. A pointer or handle is computed again where it is read, if that gives the same.

use ahash::{AHashMap, AHashSet};
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    BlockId, Flags, FlowIr, FunctionId, InstId, Op, OperandId, StorageClass, Traits, ValueId,
};

use crate::passes::edit::{add_local, clone_inst};
use shoal_components::analysis::require_dominance;

/// Whether each value that leaves a loop is data or can be computed again. Needs the block order.
pub fn can_repair_dominance(ir: &FlowIr, function: FunctionId) -> bool {
    let handles_from_loops = |reader: InstId| {
        let handles = ir.arguments(reader).filter(|&value| !ir.is_data(ir.ty(value)));
        let producers = handles.filter_map(|value| ir.producer(value));
        producers.filter_map(|producer| Some((producer, ir.flow[home(ir, producer)?].loop_header.get()?)))
    };
    let mut repeated = std::vec::Vec::new();
    for block in ir.blocks_of(function) {
        if ir.phis(block).any(|phi| !ir.is_data(ir.result_type(phi))) {
            return false;
        }
        let read = ir.code(block).flat_map(handles_from_loops);
        repeated.extend(read.filter(|&(_, header)| !ir.loop_contains(header, block)));
    }
    let mut seen = AHashSet::new();
    while let Some((inst, _)) = repeated.pop() {
        if !is_repeatable(ir, inst) {
            return false;
        }
        repeated.extend(handles_from_loops(inst).filter(|&(operand, _)| seen.insert(operand)));
    }
    true
}

fn is_repeatable(ir: &FlowIr, inst: InstId) -> bool {
    let reads_descriptor = || ir.storage_class(ir.argument(inst, 0)) == Some(StorageClass::UniformConstant);
    match ir.op(inst) {
        Op::Load => ir.flags(inst).contains(Flags::READ_ONLY) || reads_descriptor(),
        op => op.is(Traits::PURE),
    }
}

/// The block of an instruction that is in a function.
fn home(ir: &FlowIr, inst: InstId) -> Option<BlockId> {
    ir.block_of(inst).get().filter(|&block| block != ir.shader.globals)
}

pub fn repair_dominance(ir: &mut FlowIr, function: FunctionId, bump: &Bump) {
    require_dominance(ir, function, bump);
    let mut variables = AHashMap::new();
    let mut readers = Vec::from_iter_in(ir.blocks_of(function).flat_map(|block| ir.code(block)), bump);
    while let Some(reader) = readers.pop() {
        for id in ir.operand_ids(reader) {
            let Some(value) = ir.operand_rows[id].as_value() else { continue };
            let place = match ir.op(reader) {
                Op::Phi => ir.terminator(ir.operand_rows[OperandId(id.0 + 1)].block()),
                _ => reader,
            };
            let Some(producer) = bypassed_producer(ir, value, ir.block_of(place)) else { continue };
            let carried = if !ir.is_data(ir.ty(value)) && is_repeatable(ir, producer) {
                let clone = clone_inst(ir, producer);
                ir.link(ir.block_of(place), place, clone);
                readers.push(clone);
                ir.result(clone)
            } else {
                let variable = *variables.entry(value).or_insert_with(|| store(ir, function, producer));
                ir.insert_before(place);
                ir.cursor.flags = ir.flags(producer) & (Flags::RELAXED_PRECISION | Flags::NON_UNIFORM);
                ir.emit(Op::Load, ir.ty(value), &[variable])
            };
            ir.operand_rows[id].payload = carried.0;
        }
    }
}

fn bypassed_producer(ir: &FlowIr, value: ValueId, reader: BlockId) -> Option<InstId> {
    let producer = ir.producer(value)?;
    (ir.flow[reader].reachable && !ir.dominates(home(ir, producer)?, reader)).then_some(producer)
}

/// A new variable that takes an instruction's result.
fn store(ir: &mut FlowIr, function: FunctionId, producer: InstId) -> ValueId {
    let variable = add_local(ir, function, ir.result_type(producer));
    ir.insert_before(ir.terminator(ir.block_of(producer)));
    ir.emit_inst(Op::Store, 0, None, &[variable.into(), ir.result(producer).into()]);
    variable
}
