//! Structured block order, predecessors and loop nesting.
//!
//! In structured order every edge but a loop's back edge leads forward, a construct's blocks lie
//! together between its header and its merge block, and a loop's continue construct comes last in it.
//! Blocks that neither an edge nor a merge declaration leads to are removed, with their phi inputs.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::*;

pub fn require_order(ir: &mut Ir, function: FunctionId, bump: &Bump) {
    let Function { valid, first_block, last_block, .. } = ir.functions[function];
    if valid.contains(Analyses::ORDER) || first_block.is_none() {
        return;
    }
    ir.functions[function].valid = Analyses::ORDER;
    if first_block == last_block {
        ir.flow[first_block] = Flow { reachable: true, ..Flow::default() };
        return;
    }
    let (order, seen) = structured_order(ir, first_block, bump);
    relink(ir, function, &order, &seen);
    list_predecessors(ir, &order, bump);
    nest_loops(ir, &order);
}

/// A reverse postorder that finishes the merge block first and the continue target second.
fn structured_order<'b>(
    ir: &Ir,
    entry: BlockId,
    bump: &'b Bump,
) -> (Vec<'b, BlockId>, Column<'b, BlockId, bool>) {
    enum Step {
        Enter(BlockId),
        Leave(BlockId),
    }
    let mut seen = ir.table(bump, false);
    let mut order = Vec::with_capacity_in(ir.count(Kind::Block), bump);
    let mut stack = Vec::with_capacity_in(32, bump);
    stack.push(Step::Enter(entry));
    while let Some(step) = stack.pop() {
        match step {
            Step::Leave(block) => order.push(block),
            Step::Enter(block) if seen[block] => {}
            Step::Enter(block) => {
                seen[block] = true;
                stack.push(Step::Leave(block));
                let Structure { merge, continue_target, .. } = ir.structure[block];
                // A switch's default goes last among the cases, unless it falls into one.
                let is_switch = ir.op(ir.terminator(block)) == Op::Switch;
                let default = ir.successors(block).take(usize::from(is_switch));
                let targets = ir.successors(block).skip(usize::from(is_switch)).chain(default);
                for next in targets.chain(continue_target.get()).chain(merge.get()) {
                    if !seen[next] {
                        stack.push(Step::Enter(next));
                    }
                }
            }
        }
    }
    order.reverse();
    (order, seen)
}

fn relink(ir: &mut Ir, function: FunctionId, order: &[BlockId], seen: &Column<BlockId, bool>) {
    let mut removed_any = false;
    let mut blocks = ir.walk_blocks(function);
    while let Some(block) = blocks.next(ir) {
        if !seen[block] {
            ir.blocks[block].function = FunctionId::NONE;
            removed_any = true;
        }
    }
    for (index, &block) in order.iter().enumerate() {
        ir.blocks[block].previous = index.checked_sub(1).map_or(BlockId::NONE, |before| order[before]);
        ir.blocks[block].next = order.get(index + 1).copied().unwrap_or_default();
        ir.flow[block].index = index as u32;
        ir.flow[block].reachable = index == 0;
        if removed_any {
            drop_phi_inputs(ir, block, seen);
        }
    }
    ir.functions[function].last_block = order[order.len() - 1];
}

fn drop_phi_inputs(ir: &mut Ir, block: BlockId, seen: &Column<BlockId, bool>) {
    let mut insts = ir.walk(block);
    while let Some(phi) = insts.next(ir).filter(|&inst| ir.op(inst) == Op::Phi) {
        let operands = ir.operands_mut(phi);
        let mut kept = 0;
        for pair in (0..operands.len()).step_by(2) {
            if seen[operands[pair + 1].block()] {
                operands.copy_within(pair..pair + 2, kept);
                kept += 2;
            }
        }
        ir.signature[phi].operands.count = kept as u32;
    }
}

fn list_predecessors(ir: &mut Ir, order: &[BlockId], bump: &Bump) {
    let mut edges: Column<BlockId, u32> = ir.table(bump, 0);
    for &block in order {
        ir.successors(block).for_each(|successor| edges[successor] += 1);
    }
    for &block in order {
        let old = ir.flow[block].predecessors;
        let needed = edges[block];
        let first =
            if needed <= old.count { old.first } else { ir.take_rows(Kind::Operand, needed as usize) };
        ir.flow[block].predecessors = Run { first, count: 0 };
    }
    for &block in order {
        for id in ir.operand_ids(ir.terminator(block)) {
            let Some(successor) = ir.operand_rows[id].as_block() else { continue };
            if ir.predecessors(successor).next_back() != Some(block) {
                let run = ir.flow[successor].predecessors;
                ir.operand_rows[OperandId(run.first + run.count)] = block.into();
                ir.flow[successor].predecessors.count += 1;
                ir.flow[successor].reachable |= ir.flow[block].reachable;
            }
        }
    }
}

fn nest_loops(ir: &mut Ir, order: &[BlockId]) {
    let (mut header, mut depth) = (BlockId::NONE, 0);
    for &block in order {
        while header.is_some() && !ir.loop_contains(header, block) {
            (header, depth) = (ir.flow[header].outer_loop, depth - 1);
        }
        ir.flow[block].outer_loop = BlockId::NONE;
        if ir.structure[block].is_loop() {
            ir.flow[block].outer_loop = header;
            (header, depth) = (block, depth + 1);
        }
        ir.flow[block].loop_header = header;
        ir.flow[block].loop_depth = depth;
    }
}
