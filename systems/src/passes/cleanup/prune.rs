//! Constant branches, unreachable blocks and phis of one value, in one sweep.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{BlockId, Flow, FlowIr, FunctionId, FunctionTable, Op, Operand, Structure};

use super::{Progress, only_target};
use crate::analysis::enclosing_headers;
use crate::passes::edit::{common, declare_one_trip_loop, empty_block, terminate};

struct Pruner<'b, 'p> {
    function: FunctionId,
    bump: &'b Bump,
    live: FunctionTable<'b, BlockId, bool>,
    /// The one successor that a block has left after its branch was folded.
    survivor: FunctionTable<'b, BlockId, BlockId>,
    /// Computed when it is first needed.
    enclosing: Option<FunctionTable<'b, BlockId, BlockId>>,
    /// Edges from unreachable blocks that the structure calls for.
    idle_edges: Vec<'b, (BlockId, BlockId)>,
    progress: &'p mut Progress,
}

pub fn prune(ir: &mut FlowIr, function: FunctionId, bump: &Bump, progress: &mut Progress) {
    let (live, survivor) =
        (ir.function_table(function, bump, false), ir.function_table(function, bump, BlockId::NONE));
    let mut pruner =
        Pruner { function, bump, live, survivor, enclosing: None, idle_edges: Vec::new_in(bump), progress };
    pruner.live[ir.functions[function].first_block] = true;
    let (mut dead, mut continue_end) = (Vec::new_in(bump), 0);
    let mut blocks = ir.walk_blocks(function);
    while let Some(block) = blocks.next(ir) {
        let Flow { index, loop_header, .. } = ir.flow[block];
        let is_continue_target = loop_header.is_some() && ir.structure[loop_header].continue_target == block;
        if pruner.live[block] {
            if is_continue_target {
                continue_end = ir.flow[ir.structure[loop_header].merge].index.max(continue_end);
            }
            pruner.visit(ir, block);
        } else if is_continue_target && pruner.live[loop_header] {
            pruner.simplify_phis(ir, loop_header);
            dead.push((block, loop_header));
        } else {
            dead.push((block, if index < continue_end { pruner.way_on(ir, block) } else { BlockId::NONE }));
        }
    }
    dead.iter().for_each(|&(block, target)| pruner.hollow_out(ir, block, target));
    pruner.idle_edges.iter().for_each(|&(from, to)| add_undefined_inputs(ir, from, to));
}

impl Pruner<'_, '_> {
    fn visit(&mut self, ir: &mut FlowIr, block: BlockId) {
        if !ir.structure[block].is_loop() {
            self.simplify_phis(ir, block);
        }
        let end = ir.terminator(block);
        if matches!(ir.op(end), Op::BranchIf | Op::Switch) {
            if self.progress.replaced_phis {
                ir.resolve_operands(end);
            }
            if let Some(target) = only_target(ir, end) {
                self.fold_branch(ir, block, target);
            }
        }
        for id in ir.operand_ids(end) {
            let Some(successor) = ir.operand_rows[id].as_block() else { continue };
            self.live[successor] = true;
            if ir.flow[successor].index <= ir.flow[block].index {
                self.simplify_phis(ir, successor);
            }
        }
    }

    /// A selection keeps its merge for now, since other branches may lead there.
    fn fold_branch(&mut self, ir: &mut FlowIr, block: BlockId, target: BlockId) {
        let (end, header) = (ir.terminator(block), ir.flow[block].loop_header);
        let cuts_back_edge = target != header && ir.successors(block).any(|successor| successor == header);
        if cuts_back_edge && !self.continues_in_line(ir, header) {
            return;
        }
        if ir.op(end) == Op::BranchIf {
            ir.rewrite(end, Op::Branch, &[target.into()]);
        } else if ir.operands(end).len() > 2 || !ir.is_constant(ir.argument(end, 0)) {
            let any = ir.word(0);
            ir.set_operands(end, &[any.into(), target.into()]);
        } else {
            return;
        }
        self.survivor[block] = target;
        ir.invalidate(self.function);
        if cuts_back_edge {
            self.simplify_phis(ir, header);
            declare_one_trip_loop(ir, header, ir.structure[header].merge);
            self.idle_edges.push((ir.structure[header].continue_target, header));
        }
    }

    /// Whether a loop's continue target would do as an ordinary block.
    fn continues_in_line(&mut self, ir: &FlowIr, header: BlockId) -> bool {
        let Structure { merge, continue_target, .. } = ir.structure[header];
        let is_last_in_body = |from: BlockId, enclosing: BlockId| {
            let is_plain = from == header || enclosing == header && ir.structure[from].merge.is_none();
            is_plain && ir.successors(from).all(|target| target == continue_target || target == merge)
        };
        continue_target == header
            || ir.predecessors(continue_target).all(|from| is_last_in_body(from, self.enclosing(ir, from)))
    }

    fn enclosing(&mut self, ir: &FlowIr, block: BlockId) -> BlockId {
        self.enclosing.get_or_insert_with(|| enclosing_headers(ir, self.function, self.bump))[block]
    }

    /// Every path through a continue construct must reach the back edge, even one that is never taken.
    fn way_on(&mut self, ir: &mut FlowIr, block: BlockId) -> BlockId {
        let header = self.enclosing(ir, block);
        let Structure { merge, continue_target, .. } = ir.structure[header];
        if !self.live[header] {
            return BlockId::NONE;
        }
        if continue_target.is_some() && ir.flow[continue_target].index <= ir.flow[block].index {
            self.simplify_phis(ir, header);
            return header;
        }
        merge
    }

    #[inline]
    fn simplify_phis(&mut self, ir: &mut FlowIr, block: BlockId) {
        ir.each_phi(block, |ir, phi| {
            let is_taken =
                |from| self.live[from] && self.survivor[from].get().is_none_or(|only| only == block);
            ir.retain_inputs(phi, |_, from| is_taken(from));
            if self.progress.replaced_phis {
                ir.resolve_operands(phi);
            }
            let own = ir.result(phi);
            if let Some(only) = common(ir.arguments(phi).filter(|&input| input != own)) {
                ir.replace(phi, only);
                self.progress.replaced_phis = true;
                // The sweep has passed the readers of a loop's phis.
                self.progress.again |= ir.structure[block].is_loop();
            }
        });
    }

    /// Leaves an unreachable block only a terminator, which leads to `target` if there is one.
    fn hollow_out(&mut self, ir: &mut FlowIr, block: BlockId, target: BlockId) {
        let end = ir.terminator(block);
        let op = if target.is_some() { Op::Branch } else { Op::Unreachable };
        let is_hollow =
            ir.body[block].first == end && ir.op(end) == op && ir.successors(block).eq(target.get());
        if !is_hollow {
            empty_block(ir, block);
            terminate(ir, block, op, target.get().map(Operand::from).as_slice());
            ir.invalidate(self.function);
        }
        if target.is_some() {
            self.idle_edges.push((block, target));
        }
    }
}

fn add_undefined_inputs(ir: &mut FlowIr, from: BlockId, to: BlockId) {
    ir.each_phi(to, |ir, phi| {
        let undef = ir.undef(ir.result_type(phi));
        ir.signature[phi].operands = ir.copy_operands(ir.signature[phi].operands, 2);
        if let [.., value, predecessor] = ir.operands_mut(phi) {
            (*value, *predecessor) = (undef.into(), from.into());
        }
    });
}
