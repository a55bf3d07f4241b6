//! Structured block order, predecessors and loop nesting.
//!
//! In structured order every edge but a loop's back edge leads forward, a construct's blocks lie
//! together between its header and its merge block, and a loop's continue construct comes last in it.
//! Blocks that neither an edge nor a merge declaration leads to are removed, with their phi inputs.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use crate::{
    Analyses, Block, BlockId, Flow, FlowIr, Function, FunctionId, FunctionTable, Kind, Op, Operand, Run,
    Structure,
};

const UNSEEN: u32 = 1 << 31;

#[inline]
pub fn require_order(ir: &mut FlowIr, function: FunctionId, bump: &Bump) {
    if !ir.functions[function].valid.contains(Analyses::ORDER) && ir.has_body(function) {
        find_order(ir, function, bump);
    }
}

fn find_order(ir: &mut FlowIr, function: FunctionId, bump: &Bump) {
    let Function { first_block, last_block, .. } = ir.functions[function];
    ir.functions[function].valid = Analyses::ORDER;
    if first_block == last_block {
        ir.flow[first_block] = Flow { reachable: true, ..Flow::default() };
        return;
    }
    let (order, edges) = structured_order(ir, function, bump);
    relink(ir, function, order, &edges);
    list_predecessors(ir, order);
    nest_loops(ir, order);
}

/// A reverse postorder that finishes the merge block first and the continue target second. Also gives
/// the edges into each block, or [`UNSEEN`] for one that is not in the order.
fn structured_order<'b>(
    ir: &FlowIr,
    function: FunctionId,
    bump: &'b Bump,
) -> (&'b [BlockId], FunctionTable<'b, BlockId, u32>) {
    let mut edges = ir.function_table(function, bump, UNSEEN);
    let mut postorder = Vec::with_capacity_in(ir.count(Kind::Block).min(256), bump);
    // A block stays on it, with `true`, while those that it leads to are visited.
    let mut stack = Vec::with_capacity_in(64, bump);
    stack.push((ir.functions[function].first_block, false));
    while let Some((block, is_open)) = stack.last_mut() {
        let block = *block;
        if *is_open || edges[block] & UNSEEN == 0 {
            if *is_open {
                postorder.push(block);
            }
            stack.pop();
            continue;
        }
        (edges[block], *is_open) = (edges[block] & !UNSEEN, true);
        let end = ir.terminator(block);
        let mut follow = |operand: &Operand| {
            let Some(target) = operand.as_block() else { return };
            edges[target] += 1;
            if edges[target] & UNSEEN != 0 {
                stack.push((target, false));
            }
        };
        match (ir.op(end), ir.operands(end)) {
            // A switch's default goes last among the cases, unless it falls into one.
            (Op::Switch, operands) => {
                let (head, cases) = operands.split_at(operands.len().min(2));
                cases.iter().chain(head).for_each(follow)
            }
            (_, operands) => operands.iter().for_each(&mut follow),
        }
        let Structure { merge, continue_target, .. } = ir.structure[block];
        if continue_target.is_some() {
            stack.push((continue_target, false));
        }
        if merge.is_some() {
            stack.push((merge, false));
        }
    }
    postorder.reverse();
    (postorder.into_bump_slice(), edges)
}

/// Also leaves each block with no predecessors, and room for them.
fn relink(ir: &mut FlowIr, function: FunctionId, order: &[BlockId], edges: &FunctionTable<BlockId, u32>) {
    let mut removed_any = false;
    ir.each_block(function, |ir, block| {
        if edges[block] == UNSEEN {
            ir.blocks[block].function = FunctionId::NONE;
            removed_any = true;
        }
    });
    let mut previous = BlockId::NONE;
    for (index, &block) in order.iter().enumerate() {
        let next = order.get(index + 1).copied().unwrap_or(BlockId::NONE);
        ir.blocks[block] = Block { previous, next, ..ir.blocks[block] };
        let (old, needed) = (ir.flow[block].predecessors, edges[block]);
        let first =
            if needed <= old.count { old.first } else { ir.take_rows(Kind::Operand, needed as usize) };
        let predecessors = Run { first, count: 0 };
        ir.flow[block] = Flow { index: index as u32, predecessors, reachable: index == 0, ..Flow::default() };
        if removed_any {
            ir.each_phi(block, |ir, phi| ir.retain_inputs(phi, |_, from| edges[from] != UNSEEN));
        }
        previous = block;
    }
    ir.functions[function].last_block = previous;
}

fn list_predecessors(ir: &mut FlowIr, order: &[BlockId]) {
    for &block in order {
        let reachable = ir.flow[block].reachable;
        for row in ir.signature[ir.terminator(block)].operands.range() {
            let Some(successor) = ir.operand_rows.rows[row].as_block() else { continue };
            let flow = &mut ir.flow[successor];
            let end = flow.predecessors.range().end;
            if flow.predecessors.count == 0 || ir.operand_rows.rows[end - 1].payload != block.0 {
                ir.operand_rows.rows[end] = block.into();
                flow.predecessors.count += 1;
                flow.reachable |= reachable;
            }
        }
    }
}

pub(crate) fn nest_loops(ir: &mut FlowIr, order: &[BlockId]) {
    let (mut header, mut depth) = (BlockId::NONE, 0);
    for &block in order {
        while header.is_some() && !ir.loop_contains(header, block) {
            (header, depth) = (ir.flow[header].outer_loop, depth - 1);
        }
        let flow = &mut ir.flow[block];
        if ir.structure[block].is_loop() {
            flow.outer_loop = header;
            (header, depth) = (block, depth + 1);
        }
        (flow.loop_header, flow.loop_depth) = (header, depth);
    }
}
