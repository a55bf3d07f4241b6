//! Small edits of control flow that several passes make.

use shoal_components::{
    BlockId, Body, Cursor, Definition, Edits, Flags, FlowIr, FunctionId, InstId, Ir, Kind, Links, Op,
    Operand, Operation, Origin, Run, Signature, StorageClass, Structure, TypeId, ValueId, View,
};

/// Ends a block that has no terminator.
pub fn terminate(ir: &mut FlowIr, block: BlockId, op: Op, operands: &[Operand]) {
    ir.insert_at_end(block);
    let end = ir.emit_inst(op, 0, None, operands);
    ir.origin[end] = Origin::NONE;
}

pub fn jump(ir: &mut FlowIr, from: BlockId, to: BlockId) {
    terminate(ir, from, Op::Branch, &[to.into()]);
}

/// Forgets a block's instructions, its terminator too.
pub fn empty_block(ir: &mut FlowIr, block: BlockId) {
    ir.body[block] = Body::default();
    ir.structure[block] = Structure::default();
}

/// Makes a terminated block the header of a loop that never repeats, so that any block in it may
/// leave for `merge`.
pub fn declare_one_trip_loop(ir: &mut FlowIr, header: BlockId, merge: BlockId) {
    let continue_target = ir.add_block_after(header);
    jump(ir, continue_target, header);
    ir.structure[header] = Structure { merge, continue_target, ..Structure::default() };
}

#[inline]
pub fn has_phis(ir: &Ir<impl View>, block: BlockId) -> bool {
    ir.op(ir.body[block].first) == Op::Phi
}

/// The item, if there is one and all are the same.
#[inline]
pub fn common<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|first| items.all(|other| other == *first))
}

/// A new phi at the top of a block, with the precision and uniformity in `flags`.
pub fn add_phi(ir: &mut Ir<impl Edits>, to: BlockId, ty: TypeId, flags: Flags, pairs: &[Operand]) -> ValueId {
    let flags = flags & (Flags::RELAXED_PRECISION | Flags::NON_UNIFORM);
    ir.cursor = Cursor { block: to, before: ir.body[to].first, flags, ..ir.cursor };
    ir.emit_value(Op::Phi, 0, ty, pairs)
}

/// The first instruction of a function that is neither a parameter nor a variable.
pub fn first_statement(ir: &Ir<impl View>, function: FunctionId) -> InstId {
    let entry = ir.functions[function].first_block;
    let is_statement = |&inst: &InstId| !matches!(ir.op(inst), Op::Parameter | Op::Variable);
    ir.insts(entry).find(is_statement).expect("a block ends in a terminator")
}

/// Puts a variable that is in no block behind a function's parameters.
pub fn link_local(ir: &mut Ir<impl Edits>, function: FunctionId, variable: InstId) {
    let entry = ir.functions[function].first_block;
    let next = ir.insts(entry).find(|&inst| ir.op(inst) != Op::Parameter).unwrap_or_default();
    ir.link(entry, next, variable);
}

pub fn add_local(ir: &mut Ir<impl Edits>, function: FunctionId, ty: TypeId) -> ValueId {
    let pointer = ir.types.pointer(StorageClass::Function, ty);
    add_variable(ir, function, pointer)
}

pub fn add_variable(ir: &mut Ir<impl Edits>, function: FunctionId, pointer: TypeId) -> ValueId {
    let operation = Operation { op: Op::Variable, ..Operation::default() };
    let variable = ir.add_inst(operation, Some(pointer), Run::default());
    link_local(ir, function, variable);
    ir.result(variable)
}

/// A copy of an instruction, in no block yet, that reads the same operands.
pub fn clone_inst(ir: &mut Ir<impl Edits>, inst: InstId) -> InstId {
    clone_mapped(ir, inst, |operand| operand)
}

/// As [`clone_inst`], with what `map` makes of each operand.
#[inline(always)]
pub fn clone_mapped(ir: &mut Ir<impl Edits>, inst: InstId, map: impl Fn(Operand) -> Operand) -> InstId {
    let (operation, origin, result) = (ir.operation[inst], ir.origin[inst], ir.result(inst));
    let operands = ir.map_operands(ir.signature[inst].operands, map);
    let clone = InstId(ir.take_rows(Kind::Inst, 1));
    let mut results = Run::default();
    if result.is_some() {
        let source_id = ir.source_id[result];
        let copy = ir.add_value(ir.ty(result), Definition::Inst(clone));
        (ir.source_id[copy], results) = (source_id, Run { first: copy.0, count: 1 });
    }
    ir.operation[clone] = operation;
    ir.signature[clone] = Signature { operands, results };
    ir.origin[clone] = origin;
    ir.links[clone] = Links::default();
    clone
}

/// For a value that takes the place of an instruction's result.
#[inline]
pub fn pass_on_non_uniform(ir: &mut Ir<impl Edits>, inst: InstId, value: ValueId) {
    if ir.flags(inst).contains(Flags::NON_UNIFORM)
        && let Some(producer) = ir.producer(ir.resolve(value))
        && ir.block_of(producer).get().is_some_and(|block| block != ir.shader.globals)
    {
        ir.operation[producer].flags |= Flags::NON_UNIFORM;
    }
}

/// The variable or other pointer that a chain of accesses starts from.
#[inline]
pub fn chain_base(ir: &Ir<impl View>, mut pointer: ValueId) -> ValueId {
    while let Some(chain) = ir.produced_by(pointer, Op::AccessChain) {
        pointer = ir.argument(chain, 0);
    }
    pointer
}
