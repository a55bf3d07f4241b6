//! Shapes the control flow for a wave that runs blocks in order, under a lane mask.
//!
//! Needs [`Phase::Scalar`]. Gives only two-way branches, and one `Return`, in the last block.
//! A killed lane is demoted; where it must really stop, it branches to that block. The result is
//! reducible and ordered, but no longer structured by SPIR-V's rules.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::analysis::require_order;
use shoal_components::view::EditFlow;
use shoal_components::{BlockId, FlowIr, FunctionId, InstId, Op, Stage, Structure, TypeId, ValueId, class};

use super::edit::{add_phi, has_phis, jump, terminate};

pub fn linearize(mut code: EditFlow) {
    code.each_shader(|ir, bump| {
        let function = ir.shader.entry;
        ir.shader.is_linearized = true;
        add_preheaders(ir, function, bump);
        if ir.shader.stage == Stage::Fragment {
            lower_conditional_kills(ir, function);
        }
        let mut blocks = ir.walk_blocks(function);
        while let Some(block) = blocks.next(ir) {
            let terminator = ir.terminator(block);
            match *ir.operands(terminator) {
                _ if ir.op(terminator) == Op::Switch => lower_switch(ir, block, bump),
                [_, then, otherwise, ..] if then == otherwise => ir.rewrite(terminator, Op::Branch, &[then]),
                _ => {}
            }
        }
        join_exits(ir, function);
        require_order(ir, function, bump);
        bypass_empty_blocks(ir, function, bump);
        require_order(ir, function, bump);
        ir.each_block(function, |ir, block| ir.each_phi(block, sort_inputs));
        Ok(())
    });
}

/// Instruction selection looks up an input for each edge.
fn sort_inputs(ir: &mut FlowIr, phi: InstId) {
    ir.operands_mut(phi).as_chunks_mut::<2>().0.sort_unstable_by_key(|pair| pair[1].block());
}

/// Lanes cannot wait at a loop header, which runs again at each turn. So each loop is entered by one
/// plain branch.
fn add_preheaders(ir: &mut FlowIr, function: FunctionId, bump: &Bump) {
    let mut preheaders = None;
    let mut blocks = ir.walk_blocks(function);
    while let Some(header) = blocks.next(ir) {
        if !ir.structure[header].is_loop() {
            continue;
        }
        let is_ahead = |&block: &BlockId| ir.flow[block].index < ir.flow[header].index;
        let entries = Vec::from_iter_in(ir.predecessors(header).filter(is_ahead), bump);
        if entries.len() > 1 || entries.iter().any(|&entry| ir.op(ir.terminator(entry)) != Op::Branch) {
            let preheader = add_preheader(ir, header, &entries, bump);
            preheaders.get_or_insert_with(|| ir.table(bump, BlockId::NONE))[header] = preheader;
        }
    }
    let Some(preheaders) = preheaders else { return };
    let mut blocks = ir.walk_blocks(function);
    while let Some(block) = blocks.next(ir) {
        let Structure { merge, continue_target, .. } = &mut ir.structure[block];
        for named in [merge, continue_target].into_iter().filter(|named| **named != block) {
            *named = preheaders.get(*named).and_then(|preheader| preheader.get()).unwrap_or(*named);
        }
    }
    ir.invalidate(function);
    require_order(ir, function, bump);
}

fn add_preheader(ir: &mut FlowIr, header: BlockId, entries: &[BlockId], bump: &Bump) -> BlockId {
    let preheader = ir.add_block_after(ir.blocks[header].previous);
    jump(ir, preheader, header);
    entries.iter().for_each(|&entry| ir.retarget(ir.terminator(entry), header, preheader));
    let is_entry = |ir: &FlowIr, block: BlockId| ir.flow[block].index < ir.flow[header].index;
    ir.each_phi(header, |ir, phi| {
        let pairs = ir.operands(phi).chunks_exact(2).filter(|pair| is_entry(ir, pair[1].block()));
        let pairs = Vec::from_iter_in(pairs.flatten().copied(), bump);
        let entering = add_phi(ir, preheader, ir.result_type(phi), ir.flags(phi), &pairs);
        ir.uses[entering].0 = 1;
        ir.retain_inputs(phi, |ir, block| !is_entry(ir, block));
        let inputs = ir.operands(phi).iter().copied().chain([entering.into(), preheader.into()]);
        let inputs = Vec::from_iter_in(inputs, bump);
        ir.set_operands(phi, &inputs);
    });
    preheader
}

/// A killed lane may run on as a helper, unless it could hang a loop or show in a subgroup operation.
fn lower_conditional_kills(ir: &mut FlowIr, function: FunctionId) {
    let mut must_stop = false;
    let mut blocks = ir.walk_blocks_back(function);
    while let Some(block) = blocks.previous(ir) {
        must_stop |= ir.flow[block].loop_depth > 0;
        let mut insts = ir.walk_back(block);
        while let Some(inst) = insts.previous(ir) {
            must_stop |= ir.op(inst).is_in(class::SUBGROUP);
            if ir.op(inst) != Op::KillIf {
                continue;
            }
            ir.rewrite(inst, Op::DemoteIf, &[ir.operand(inst, 0)]);
            if must_stop {
                let rest = ir.split_block(ir.links[inst].next);
                let stop = ir.add_block_after(block);
                terminate(ir, block, Op::BranchIf, &[ir.operand(inst, 0), stop.into(), rest.into()]);
                terminate(ir, stop, Op::Return, &[]);
            }
        }
    }
}

/// One test for each target, with all the values that lead there.
fn lower_switch(ir: &mut FlowIr, header: BlockId, bump: &Bump) {
    let switch = ir.terminator(header);
    let (selector, default) = (ir.argument(switch, 0), ir.operand(switch, 1).block());
    let cases = ir.operands(switch)[2..].chunks_exact(2).map(|case| (case[1].block(), case[0].value()));
    let mut cases = Vec::from_iter_in(cases.filter(|case| case.0 != default), bump);
    cases.sort_by_key(|case| (ir.flow[case.0].index, case.0));
    ir.remove(switch);
    let mut block = header;
    let mut groups = cases.chunk_by(|left, right| left.0 == right.0).peekable();
    while let Some(group) = groups.next() {
        ir.insert_at_end(block);
        let mut taken = None;
        for &(_, label) in group {
            let equal = ir.emit(Op::IEq, TypeId::BOOL, &[selector, label]);
            ir.uses[equal].0 = 1;
            taken =
                Some(taken.map_or(equal, |earlier| ir.emit(Op::LogicalOr, TypeId::BOOL, &[earlier, equal])));
        }
        let next = if groups.peek().is_some() { ir.add_block_after(block) } else { default };
        let taken = taken.expect("a group has a case");
        ir.emit_inst(Op::BranchIf, 0, None, &[taken.into(), group[0].0.into(), next.into()]);
        ir.rename_phi_predecessor(group[0].0, header, block);
        if next == default {
            ir.rename_phi_predecessor(default, header, block);
        }
        block = next;
    }
    if cases.is_empty() {
        jump(ir, header, default);
    }
    ir.invalidate(ir.shader.entry);
}

fn join_exits(ir: &mut FlowIr, function: FunctionId) {
    let leaves =
        |ir: &FlowIr, block| matches!(ir.op(ir.terminator(block)), Op::Return | Op::Kill | Op::Unreachable);
    let last = ir.functions[function].last_block;
    let only_last = ir.blocks_of(function).all(|block| leaves(ir, block) == (block == last));
    if only_last && ir.op(ir.terminator(last)) == Op::Return {
        return;
    }
    let exit = ir.add_block();
    let mut blocks = ir.walk_blocks(function);
    while let Some(block) = blocks.next(ir) {
        if leaves(ir, block) {
            let terminator = ir.terminator(block);
            if ir.op(terminator) == Op::Kill {
                ir.insert_before(terminator);
                ir.emit_inst(Op::Demote, 0, None, &[]);
            }
            ir.rewrite(terminator, Op::Branch, &[exit.into()]);
        }
    }
    ir.append_block(function, exit);
    terminate(ir, exit, Op::Return, &[]);
    ir.invalidate(function);
}

/// Lanes need not wait at a block that only passes them on. It stays behind, unreachable, since
/// a header may name it.
fn bypass_empty_blocks(ir: &mut FlowIr, function: FunctionId, bump: &Bump) {
    let mut shortcuts = Vec::new_in(bump);
    // For a block that now leads straight to phis, the predecessor whose inputs it brings.
    let mut stands_for = ir.table(bump, BlockId::NONE);
    let mut blocks = ir.walk_blocks_back(function);
    while let Some(block) = blocks.previous(ir) {
        let branch = ir.terminator(block);
        if ir.body[block].first != branch || ir.op(branch) != Op::Branch || ir.flow[block].index == 0 {
            continue;
        }
        let target = ir.operand(branch, 0).block();
        if ir.structure[block].is_loop() || ir.structure[target].is_loop() {
            continue;
        }
        let has_phis = has_phis(ir, target);
        for predecessor in Vec::from_iter_in(ir.predecessors(block), bump) {
            let jump = ir.terminator(predecessor);
            let is_other_arm = ir.successors(predecessor).any(|successor| successor == target);
            if has_phis && (is_other_arm || ir.predecessors(block).len() > 1) {
                continue;
            }
            match is_other_arm {
                true => ir.rewrite(jump, Op::Branch, &[target.into()]),
                false => ir.retarget(jump, block, target),
            }
            if has_phis {
                stands_for[predecessor] = stands_for[block].get().unwrap_or(block);
                shortcuts.push(Shortcut { target, old: stands_for[predecessor], new: predecessor });
            }
            ir.invalidate(function);
        }
    }
    if !shortcuts.is_empty() {
        add_phi_inputs(ir, &mut shortcuts, bump);
    }
}

/// An edge from `new` to `target`, whose phis take the same from it as from `old`.
struct Shortcut {
    target: BlockId,
    old: BlockId,
    new: BlockId,
}

fn add_phi_inputs(ir: &mut FlowIr, shortcuts: &mut [Shortcut], bump: &Bump) {
    shortcuts.sort_by_key(|shortcut| shortcut.target);
    let mut inputs = ir.table(bump, ValueId::NONE);
    for shortcuts in shortcuts.chunk_by(|left, right| left.target == right.target) {
        ir.each_phi(shortcuts[0].target, |ir, phi| {
            ir.operands(phi).chunks_exact(2).for_each(|pair| inputs[pair[1].block()] = pair[0].value());
            let old = ir.signature[phi].operands;
            ir.signature[phi].operands = ir.copy_operands(old, 2 * shortcuts.len() as u32);
            let added = ir.operands_mut(phi)[old.count as usize..].chunks_exact_mut(2);
            for (pair, shortcut) in added.zip(shortcuts) {
                pair.copy_from_slice(&[inputs[shortcut.old].into(), shortcut.new.into()]);
            }
        });
    }
}
