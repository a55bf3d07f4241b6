//! Gives a function one return, in its last block.
//!
//! The body becomes a loop that never repeats, and a return breaks out of it. From inside another loop
//! it breaks out of that one first, with a flag. The clean-up pass turns most of these loops into `if`s.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::analysis::require_order;
use shoal_components::{BlockId, Flags, FlowIr, Function, FunctionId, Op, Operand, TypeId, ValueId};

use super::dominance::{can_repair_dominance, repair_dominance};
use crate::passes::edit::{add_phi, declare_one_trip_loop, first_statement, jump, terminate};

/// An edge that is on its way to the function's exit.
#[derive(Clone, Copy)]
struct Leaving {
    from: BlockId,
    /// `NONE` in a void function.
    value: ValueId,
}

/// Stands for the target of a [`Leaving`] edge until that is known.
const PENDING: BlockId = BlockId::NONE;

/// Whether [`merge_returns`] needs no phi, undef or variable of a type that may have none.
pub fn can_merge_returns(ir: &FlowIr, function: FunctionId) -> bool {
    let Function { last_block, return_type, .. } = ir.functions[function];
    returning_blocks(ir, function).eq([last_block])
        || ir.is_data(return_type)
            && (returning_blocks(ir, function).all(|block| ir.flow[block].loop_header.is_none())
                || can_repair_dominance(ir, function))
}

fn returning_blocks<'i>(ir: &'i FlowIr, function: FunctionId) -> impl Iterator<Item = BlockId> + 'i {
    ir.blocks_of(function).filter(|&block| ir.op(ir.terminator(block)) == Op::Return)
}

pub fn merge_returns(ir: &mut FlowIr, function: FunctionId, bump: &Bump) {
    require_order(ir, function, bump);
    let returns = Vec::from_iter_in(returning_blocks(ir, function), bump);
    if returns[..] == [ir.functions[function].last_block] {
        return;
    }
    let leaves_loops = returns.iter().any(|&block| ir.flow[block].loop_header.is_some());
    // By the position of a loop's header, which is never the entry block: that stands for no loop.
    let list_of =
        |ir: &FlowIr, header: BlockId| header.get().map_or(0, |header| ir.flow[header].index as usize);
    let mut by_loop = Vec::new_in(bump);
    by_loop.resize(if leaves_loops { ir.blocks_of(function).count() } else { 1 }, Vec::new_in(bump));
    for &from in &returns {
        let ret = ir.terminator(from);
        let value = ir.operands(ret).first().map_or(ValueId::NONE, |operand| operand.value());
        ir.rewrite(ret, Op::Branch, &[PENDING.into()]);
        by_loop[list_of(ir, ir.flow[from].loop_header)].push(Leaving { from, value });
    }
    let mut blocks = ir.walk_blocks_back(function);
    while let Some(header) = blocks.previous(ir).filter(|_| leaves_loops) {
        if ir.structure[header].is_loop() && !by_loop[list_of(ir, header)].is_empty() {
            let onward = leave_loop(ir, header, &by_loop[list_of(ir, header)], bump);
            by_loop[list_of(ir, ir.flow[header].outer_loop)].push(onward);
        }
    }
    add_exit(ir, function, &by_loop[0], bump);
    ir.invalidate(function);
    if leaves_loops {
        repair_dominance(ir, function, bump);
    }
    require_order(ir, function, bump);
}

/// Gives a loop a new merge block, which goes on towards the exit if the loop returned.
fn leave_loop(ir: &mut FlowIr, header: BlockId, leaving: &[Leaving], bump: &Bump) -> Leaving {
    let old_merge = ir.structure[header].merge;
    let breaks = ir.predecessors(old_merge).filter(|&block| ir.loop_contains(header, block));
    let breaks = Vec::from_iter_in(breaks, bump);
    let merge = ir.add_block_after(header);
    let mut pairs = Vec::new_in(bump);
    ir.each_phi(old_merge, |ir, phi| {
        let (ty, mut outer) = (ir.result_type(phi), Vec::new_in(bump));
        pairs.clear();
        for pair in ir.operands(phi).chunks_exact(2) {
            if ir.loop_contains(header, pair[1].block()) { &mut pairs } else { &mut outer }
                .extend_from_slice(pair);
        }
        let undef = ir.undef(ty);
        pairs.extend(leaving.iter().flat_map(|edge| [Operand::from(undef), edge.from.into()]));
        let inner = add_phi(ir, merge, ty, ir.flags(phi), &pairs);
        outer.extend([Operand::from(inner), merge.into()]);
        ir.set_operands(phi, &outer);
    });
    breaks.iter().for_each(|&block| ir.retarget(ir.terminator(block), old_merge, merge));
    let value = join(ir, merge, leaving, &breaks, bump);
    let (yes, no) = (ir.boolean(true), ir.boolean(false));
    pairs.clear();
    pairs.extend(breaks.iter().flat_map(|&block| [Operand::from(no), block.into()]));
    pairs.extend(leaving.iter().flat_map(|edge| [Operand::from(yes), edge.from.into()]));
    let returned = add_phi(ir, merge, TypeId::BOOL, Flags::empty(), &pairs);
    terminate(ir, merge, Op::BranchIf, &[returned.into(), PENDING.into(), old_merge.into()]);
    ir.structure[header].merge = merge;
    Leaving { from: merge, value }
}

/// Leads edges to a block that `others` reach too, and returns the function's value there.
fn join(ir: &mut FlowIr, block: BlockId, leaving: &[Leaving], others: &[BlockId], bump: &Bump) -> ValueId {
    leaving.iter().for_each(|edge| ir.retarget(ir.terminator(edge.from), PENDING, block));
    let ty = ir.functions[ir.blocks[block].function].return_type;
    if ty == TypeId::VOID {
        return ValueId::NONE;
    }
    let undef = ir.undef(ty);
    if leaving.is_empty() {
        return undef;
    }
    let inputs = others.iter().map(|&from| Leaving { from, value: undef }).chain(leaving.iter().copied());
    let pairs =
        Vec::from_iter_in(inputs.flat_map(|edge| [Operand::from(edge.value), edge.from.into()]), bump);
    add_phi(ir, block, ty, Flags::empty(), &pairs)
}

fn add_exit(ir: &mut FlowIr, function: FunctionId, leaving: &[Leaving], bump: &Bump) {
    let Function { first_block: entry, last_block, .. } = ir.functions[function];
    let exit = ir.add_block_after(last_block);
    let value = join(ir, exit, leaving, &[], bump);
    terminate(ir, exit, Op::Return, value.get().map(Operand::from).as_slice());
    let body = ir.split_block(first_statement(ir, function));
    let header = ir.add_block_after(entry);
    jump(ir, entry, header);
    jump(ir, header, body);
    declare_one_trip_loop(ir, header, exit);
}

/// Makes each block that ends the invocation return as well, so that the function can be part of a
/// continue construct.
pub fn return_after_kills(ir: &mut FlowIr, function: FunctionId) {
    let return_type = ir.functions[function].return_type;
    let mut blocks = ir.walk_blocks(function);
    while let Some(block) = blocks.next(ir) {
        let end = ir.terminator(block);
        if ir.op(end) == Op::Kill {
            let always = ir.boolean(true);
            ir.insert_before(end);
            ir.emit_inst(Op::KillIf, ir.immediate(end), None, &[always.into()]);
            let value = (return_type != TypeId::VOID).then(|| Operand::from(ir.undef(return_type)));
            ir.rewrite(end, Op::Return, value.as_slice());
        }
    }
}
