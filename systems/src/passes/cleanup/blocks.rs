//! Merges each block with a successor that nothing else reaches, and leads branches past empty arms.

use bumpalo::Bump;
use shoal_components::{BlockId, FlowIr, FunctionId, FunctionTable, InstId, Op, Structure};

use super::Progress;
use crate::analysis::enclosing_headers;
use crate::passes::claims::{Passage, move_claims};
use crate::passes::edit::has_phis;

struct Joiner<'b> {
    is_merge: FunctionTable<'b, BlockId, bool>,
    enclosing: FunctionTable<'b, BlockId, BlockId>,
    /// The block that has taken over a removed one's edges.
    heir: FunctionTable<'b, BlockId, BlockId>,
    changed: bool,
}

pub fn join_blocks(ir: &mut FlowIr, function: FunctionId, bump: &Bump, progress: &mut Progress) {
    let mut joiner = Joiner {
        is_merge: ir.function_table(function, bump, false),
        enclosing: enclosing_headers(ir, function, bump),
        heir: ir.function_table(function, bump, BlockId::NONE),
        changed: false,
    };
    let mut block = ir.functions[function].first_block;
    while block.is_some() {
        loop {
            if let Some(merge) = ir.structure[block].merge.get() {
                joiner.is_merge[merge] = true;
            }
            let Some(next) = joiner.mergeable_successor(ir, block) else { break };
            joiner.merge(ir, block, next, progress);
        }
        block = ir.blocks[block].next;
    }
    let mut blocks = ir.walk_blocks_back(function);
    while let Some(block) = blocks.previous(ir) {
        match ir.op(ir.terminator(block)) {
            Op::BranchIf => joiner.skip_empty_arms(ir, block, progress),
            Op::Switch => joiner.skip_empty_cases(ir, block, progress),
            _ => {}
        }
    }
    if joiner.changed {
        ir.each_block(function, |ir, block| ir.each_phi(block, |ir, phi| joiner.name_heirs(ir, phi)));
        ir.invalidate(function);
    }
}

fn continued_loop(ir: &FlowIr, block: BlockId) -> Option<BlockId> {
    ir.flow[block].loop_header.get().filter(|&header| ir.structure[header].continue_target == block)
}

impl Joiner<'_> {
    /// The successor of a plain branch.
    #[inline]
    fn branch_target(ir: &FlowIr, block: BlockId) -> Option<BlockId> {
        let end = ir.terminator(block);
        (ir.op(end) == Op::Branch).then(|| ir.operand(end, 0).block())
    }

    #[inline]
    fn mergeable_successor(&self, ir: &FlowIr, block: BlockId) -> Option<BlockId> {
        let next = Self::branch_target(ir, block)?;
        if ir.predecessors(next).len() != 1 || self.is_merge[next] || !ir.flow[block].reachable {
            return None;
        }
        let is_loop = ir.structure[block].is_loop();
        let fits_header = ir.structure[next].merge.is_none()
            && matches!(ir.op(ir.terminator(next)), Op::Branch | Op::BranchIf);
        let may_merge = match continued_loop(ir, next) {
            Some(header) if header == block => {
                fits_header && ir.successors(next).any(|target| target == block)
            }
            Some(header) => self.enclosing[block] == header && !is_loop && !self.is_merge[block],
            None => !is_loop || fits_header,
        };
        may_merge.then_some(next)
    }

    fn merge(&mut self, ir: &mut FlowIr, block: BlockId, next: BlockId, progress: &mut Progress) {
        ir.each_phi(next, |ir, phi| {
            ir.replace(phi, ir.argument(phi, 0));
            (progress.replaced_phis, progress.again) = (true, true);
        });
        if let Some(header) = continued_loop(ir, next) {
            ir.structure[header].continue_target = block;
        }
        if ir.structure[next].merge.is_some() {
            ir.structure[block] = ir.structure[next];
        }
        ir.remove(ir.terminator(block));
        ir.move_rest(ir.body[next].first, block);
        self.remove(ir, next, block);
    }

    fn remove(&mut self, ir: &mut FlowIr, block: BlockId, heir: BlockId) {
        ir.unlink_block(block);
        self.heir[block] = heir;
        self.changed = true;
    }

    fn remove_arm(&mut self, ir: &mut FlowIr, arm: BlockId, header: BlockId, target: BlockId) {
        if ir.shader.has_debug_info {
            let passage =
                if ir.predecessors(target).len() == 1 { Passage::Certain } else { Passage::Possible };
            move_claims(ir, &[(arm, passage)], target);
        }
        self.remove(ir, arm, header);
    }

    /// Where an arm leads that does nothing, and that no header names.
    #[inline]
    fn past_empty_arm(&self, ir: &FlowIr, arm: BlockId) -> Option<BlockId> {
        let is_empty = ir.is_idle(arm) && ir.predecessors(arm).len() == 1;
        let is_free = is_empty && !self.is_merge[arm] && continued_loop(ir, arm).is_none();
        if is_free { Self::branch_target(ir, arm) } else { None }
    }

    fn skip_empty_arms(&mut self, ir: &mut FlowIr, block: BlockId, progress: &mut Progress) {
        let (end, own) = (ir.terminator(block), ir.structure[block]);
        let around = ir.flow[block].loop_header.get().map(|header| ir.structure[header]).unwrap_or_default();
        // The else-arm first: where only one can go, the branch then needs no inverting.
        for (position, other) in [(2, 1), (1, 2)] {
            let (arm, other) = (ir.operand(end, position).block(), ir.operand(end, other).block());
            let Some(target) = self.past_empty_arm(ir, arm) else { continue };
            let is_exit = [own.merge, around.merge, around.continue_target].contains(&target);
            if !is_exit
                || target == other && has_phis(ir, target)
                || ir.structure[target].is_loop() && target != own.merge
            {
                continue;
            }
            ir.operands_mut(end)[position] = target.into();
            self.remove_arm(ir, arm, block, target);
            // A selection with an edge that leaves it needs no merge block.
            progress.again |= target == other || own.merge.is_some() && target != own.merge;
            if target == other {
                ir.rewrite(end, Op::Branch, &[target.into()]);
                if !own.is_loop() {
                    ir.structure[block] = Structure::default();
                }
                return;
            }
        }
    }

    fn skip_empty_cases(&mut self, ir: &mut FlowIr, block: BlockId, progress: &mut Progress) {
        let merge = ir.structure[block].merge;
        let mut reaches_merge = ir.successors(block).any(|target| target == merge);
        for id in ir.operand_ids(ir.terminator(block)) {
            let Some(case) = ir.operand_rows[id].as_block() else { continue };
            if self.heir[case].is_none() {
                if self.past_empty_arm(ir, case) != Some(merge) || reaches_merge && has_phis(ir, merge) {
                    continue;
                }
                self.remove_arm(ir, case, block, merge);
            }
            ir.operand_rows[id] = merge.into();
            (reaches_merge, progress.again) = (true, true);
        }
    }

    fn name_heirs(&self, ir: &mut FlowIr, phi: InstId) {
        for from in ir.operands_mut(phi).iter_mut().skip(1).step_by(2) {
            while let Some(heir) = self.heir[from.block()].get() {
                *from = heir.into();
            }
        }
    }
}
