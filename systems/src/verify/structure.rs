//! SPIR-V's rules of structured control flow, which also make it reducible.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{BlockId, Column, Flow, FlowIr, FunctionId, Op, Operand, Structure, Traits};

use super::{Place, Verdict};

/// What finding the block order relies on: terminators, and blocks that are this function's own.
pub fn check_edges(ir: &FlowIr, function: FunctionId) -> Verdict {
    let is_own = |block: BlockId| ir.blocks[block].function == function;
    for block in ir.blocks_of(function) {
        let (place, terminator) = (Place::Block(block), ir.terminator(block));
        let is_ended = terminator.is_some() && ir.op(terminator).is(Traits::TERMINATOR);
        place.require(is_ended, "a block does not end in a terminator")?;
        place.require(ir.successors(block).all(is_own), "a branch leads to no block of its function")?;
        let Structure { merge, continue_target, .. } = ir.structure[block];
        let declares_own = merge.get().is_none_or(is_own) && continue_target.get().is_none_or(is_own);
        place.require(declares_own, "a header names no block of its function")?;
        place.require(merge.is_some() || continue_target.is_none(), "a loop has no merge block")?;
        for phi in ir.phis(block) {
            let (pairs, rest) = ir.operands(phi).as_chunks();
            let is_pair =
                |[value, from]: &[Operand; 2]| value.is_value() && from.as_block().is_some_and(is_own);
            let has_pairs = rest.is_empty() && pairs.iter().all(is_pair);
            Place::Inst(phi)
                .require(has_pairs, "a phi needs pairs of a value and a block of its function")?;
        }
    }
    Ok(())
}

/// The constructs around a point, by their headers.
#[derive(Clone, Copy, Default)]
struct Around {
    innermost: BlockId,
    /// The innermost loop, and the innermost switch inside it.
    loop_header: BlockId,
    switch_header: BlockId,
}

#[derive(Clone, Copy, Default)]
struct Role {
    /// A header lies outside its own construct here.
    around: Around,
    merge_of: BlockId,
    is_case: bool,
    back_edges: u32,
}

pub struct Constructs<'b> {
    roles: Column<'b, BlockId, Role>,
    case_values: Vec<'b, u64>,
}

impl<'b> Constructs<'b> {
    pub fn new(ir: &FlowIr, bump: &'b Bump) -> Self {
        Self { roles: ir.table(bump, Role::default()), case_values: Vec::new_in(bump) }
    }

    /// Needs [`Analyses::ORDER`].
    pub fn check(&mut self, ir: &FlowIr, function: FunctionId) -> Verdict {
        if ir.shader.is_linearized {
            return ir.blocks_of(function).try_for_each(|block| check_linear(ir, block));
        }
        let mut around = Around::default();
        for block in ir.blocks_of(function) {
            if let Some(header) = self.roles[block].merge_of.get() {
                around = self.roles[header].around;
            }
            self.roles[block].around = around;
            if ir.structure[block].merge.is_some() {
                self.check_header(ir, block)?;
                around = self.inside(ir, block);
            }
        }
        ir.blocks_of(function).try_for_each(|block| self.check_branches(ir, block))?;
        for header in ir.blocks_of(function).filter(|&block| ir.structure[block].is_loop()) {
            Place::Block(header)
                .require(self.roles[header].back_edges == 1, "a loop needs exactly one back edge")?;
        }
        let entry = ir.functions[function].first_block;
        Place::Block(entry)
            .require(ir.predecessors(entry).len() == 0, "a branch leads to a function's first block")
    }

    /// The constructs around a block's terminator.
    fn inside(&self, ir: &FlowIr, block: BlockId) -> Around {
        let (around, structure) = (self.roles[block].around, ir.structure[block]);
        if structure.merge.is_none() {
            around
        } else if structure.is_loop() {
            Around { innermost: block, loop_header: block, switch_header: BlockId::NONE }
        } else if ir.op(ir.terminator(block)) == Op::Switch {
            Around { innermost: block, switch_header: block, ..around }
        } else {
            Around { innermost: block, ..around }
        }
    }

    fn check_header(&mut self, ir: &FlowIr, header: BlockId) -> Verdict {
        let (place, index) = (Place::Block(header), |block: BlockId| ir.flow[block].index);
        let Structure { merge, continue_target, .. } = ir.structure[header];
        let is_first = std::mem::replace(&mut self.roles[merge].merge_of, header).is_none();
        place.require(is_first, "two headers share a merge block")?;
        let end = self.roles[header].around.innermost.get().map_or(u32::MAX, |outer| {
            let outer = ir.structure[outer];
            let ahead = outer.continue_target.get().filter(|&target| index(target) > index(header));
            index(ahead.unwrap_or(outer.merge))
        });
        place.require((index(header) + 1..end).contains(&index(merge)), "constructs do not nest")?;
        let op = ir.op(ir.terminator(header));
        if continue_target.is_some() {
            let is_inside = (index(header)..index(merge)).contains(&index(continue_target));
            place.require(is_inside, "a continue target lies outside its loop")?;
            return place
                .require(matches!(op, Op::Branch | Op::BranchIf), "a loop header does not end in a branch");
        }
        if op == Op::Switch {
            ir.successors(header).for_each(|case| self.roles[case].is_case = true);
            return self.check_case_values(ir, header);
        }
        place.require(op == Op::BranchIf, "a selection header does not end in a choice")
    }

    fn check_case_values(&mut self, ir: &FlowIr, header: BlockId) -> Verdict {
        let operands = ir.operands(ir.terminator(header)).iter().skip(2);
        self.case_values.clear();
        self.case_values.extend(operands.filter_map(|operand| ir.as_constant(operand.as_value()?)));
        self.case_values.sort_unstable();
        let are_distinct = self.case_values.windows(2).all(|pair| pair[0] != pair[1]);
        Place::Block(header).require(are_distinct, "a switch has two cases for one value")
    }

    fn check_branches(&mut self, ir: &FlowIr, block: BlockId) -> Verdict {
        let (place, structure, around) = (Place::Block(block), ir.structure[block], self.inside(ir, block));
        let is_selection = structure.merge.is_some() && !structure.is_loop();
        let is_switch = ir.op(ir.terminator(block)) == Op::Switch;
        place.require(is_selection || !is_switch, "a switch has no merge block")?;
        let (mut onward, mut repeats) = (BlockId::NONE, false);
        for target in ir.successors(block) {
            if ir.flow[target].index <= ir.flow[block].index {
                let is_back_edge = target == around.innermost
                    && target == around.loop_header
                    && is_continuing(ir, target, block);
                const ASTRAY: &str = "a branch leads back, but not from a continue construct to its header";
                place.require(is_back_edge, ASTRAY)?;
                self.roles[target].back_edges += u32::from(!std::mem::replace(&mut repeats, true));
            } else if !self.is_exit(ir, block, around, target)? {
                let stays_inside = self.stays_inside(ir, block, around, target);
                place.require(stays_inside, "a branch enters or leaves a construct midway")?;
                if !is_selection && !self.roles[target].is_case {
                    place.require(onward.is_none() || onward == target, "a choice has no merge block")?;
                    onward = target;
                }
            }
        }
        Ok(())
    }

    /// Whether an edge merges, breaks or continues.
    fn is_exit(&self, ir: &FlowIr, block: BlockId, around: Around, target: BlockId) -> Verdict<bool> {
        let (merged, loop_header) = (self.roles[target].merge_of, around.loop_header);
        if loop_header.is_some() && merged == loop_header {
            let whole_loop_continues = ir.structure[loop_header].continue_target == loop_header;
            let may_break = whole_loop_continues
                || !is_continuing(ir, loop_header, block)
                || ir.successors(block).any(|other| other == loop_header);
            Place::Block(block).require(may_break, "a continue construct breaks before its end")?;
            return Ok(true);
        }
        let continues = loop_header.is_some() && ir.structure[loop_header].continue_target == target;
        Ok(continues || merged.is_some() && (merged == around.innermost || merged == around.switch_header))
    }

    fn stays_inside(&self, ir: &FlowIr, block: BlockId, around: Around, target: BlockId) -> bool {
        let (role, header) = (self.roles[target], around.loop_header);
        role.around.innermost == around.innermost
            && role.merge_of.is_none()
            && (header.is_none() || is_continuing(ir, header, block) == is_continuing(ir, header, target))
    }
}

/// A branch has at most two ways, and leads back only to the header of its own loop.
fn check_linear(ir: &FlowIr, block: BlockId) -> Verdict {
    let Flow { index, loop_header, reachable, .. } = ir.flow[block];
    let is_ordered = |target: BlockId| ir.flow[target].index > index || target == loop_header || !reachable;
    let is_linear = ir.op(ir.terminator(block)) != Op::Switch && ir.successors(block).all(is_ordered);
    Place::Block(block).require(is_linear, "a branch is not linear")
}

/// Whether a block of a loop lies in its continue construct.
fn is_continuing(ir: &FlowIr, header: BlockId, block: BlockId) -> bool {
    ir.flow[block].index >= ir.flow[ir.structure[header].continue_target].index
}
