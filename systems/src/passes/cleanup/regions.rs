//! Turns jumps to the end of a region into nested `if`s.
//!
//! A region is a construct that only skips ahead (a loop that never repeats, a switch with one target,
//! an `if` with one arm inside it), or a loop's body up to its continue target. In
//! `if (c) { a; break; } b;` the rest of the region moves into the other arm: `if (c) a; else b;`.
//! That takes only new merge blocks, and changes no dominance. It works where the paths through the
//! headers that hold a jump never meet again before the end; any other region stays as it is.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{BlockId, FlowIr, FunctionId, FunctionTable, Op, Operand, Structure, ValueId};

use super::{Progress, lies_between, only_target};
use crate::analysis::enclosing_headers;
use crate::passes::edit::{add_phi, has_phis, jump};

/// SPIR-V limits nesting to 1,023 levels, so there a loop or switch with more jumps than this stays.
const MAX_MODULE_LEVELS: usize = 64;

#[derive(Clone, Copy)]
struct Region {
    header: BlockId,
    end: BlockId,
}

/// An edge to the merge block of a level. Level 0 is the region's end.
#[derive(Clone, Copy)]
struct Exit {
    from: BlockId,
    level: u32,
}

#[derive(Clone, Copy, Default)]
struct Marks {
    /// The header of the last region whose jumps this block's construct holds.
    holds_jump_of: BlockId,
    /// The header of the last region whose plan reached this block.
    reached_by: BlockId,
    /// Its construct has changed in this round, so the analyses no longer describe it.
    rebuilt: bool,
}

struct Dissolver<'b> {
    bump: &'b Bump,
    enclosing: FunctionTable<'b, BlockId, BlockId>,
    marks: FunctionTable<'b, BlockId, Marks>,
    /// What the phi in hand takes from each block.
    inputs: FunctionTable<'b, BlockId, ValueId>,
    /// From level 1 on: the block that heads the level, and the level around it.
    levels: Vec<'b, Exit>,
    exits: Vec<'b, Exit>,
    /// Headers with one target, which become plain blocks.
    flattened: Vec<'b, BlockId>,
    pending: Vec<'b, Exit>,
}

pub fn dissolve_regions(ir: &mut FlowIr, function: FunctionId, bump: &Bump, progress: &mut Progress) {
    let regions = Vec::from_iter_in(ir.blocks_of(function).filter_map(|block| region_of(ir, block)), bump);
    if regions.is_empty() {
        return;
    }
    let mut dissolver = Dissolver {
        bump,
        enclosing: enclosing_headers(ir, function, bump),
        marks: ir.function_table(function, bump, Marks::default()),
        inputs: ir.function_table(function, bump, ValueId::NONE),
        levels: Vec::new_in(bump),
        exits: Vec::new_in(bump),
        flattened: Vec::new_in(bump),
        pending: Vec::new_in(bump),
    };
    let (mut any_stayed, mut any_dissolved) = (false, false);
    for region in regions {
        if dissolver.marks[region.header].rebuilt {
            continue;
        }
        if dissolver.plan(ir, region) {
            dissolver.rebuild(ir, region, progress);
        } else if !ir.structure[region.header].is_loop() && ir.op(ir.terminator(region.header)) == Op::Branch
        {
            // Only a merge block that is a continue target too is reached in other ways, and it stays one.
            ir.structure[region.header] = Structure::default();
        } else {
            any_stayed = true;
            continue;
        }
        any_dissolved = true;
        ir.invalidate(function);
    }
    progress.again |= any_stayed && any_dissolved;
}

#[inline]
fn region_of(ir: &FlowIr, header: BlockId) -> Option<Region> {
    let Structure { merge, continue_target, .. } = ir.structure[header];
    let whole = Region { header, end: merge.get()? };
    if continue_target.is_none() {
        let end = ir.terminator(header);
        let leaves = |target| target != merge && !lies_between(ir, header, merge, target);
        let skips = match ir.op(end) {
            Op::BranchIf => ir.successors(header).any(leaves),
            _ => ir.operands(end).len() <= 2,
        };
        return skips.then_some(whole);
    }
    if !ir.flow[continue_target].reachable {
        return Some(whole);
    }
    // SPIR-V grows by the new merge blocks, so there they must end the loop to be worth it.
    let back_edge = ir.terminator(ir.predecessors(header).next_back()?);
    let is_wanted = !ir.target.keeps_structure || only_target(ir, back_edge) == Some(merge);
    (is_wanted && continues_early(ir, header)).then_some(Region { header, end: continue_target })
}

/// Whether a loop's body jumps to the continue target from before its end. Needs [`Analyses::ORDER`].
pub fn continues_early(ir: &FlowIr, header: BlockId) -> bool {
    let continue_target = ir.structure[header].continue_target;
    let is_early = |from: BlockId| {
        let goes_on = |target| lies_between(ir, header, continue_target, target);
        from != header && (ir.blocks[from].next != continue_target || ir.successors(from).any(goes_on))
    };
    continue_target != header && ir.predecessors(continue_target).any(is_early)
}

impl Dissolver<'_> {
    /// Finds the levels and exits that the region would have. Returns whether it can have them.
    fn plan(&mut self, ir: &FlowIr, region: Region) -> bool {
        self.mark_jump_holders(ir, region);
        self.levels.clear();
        self.exits.clear();
        self.flattened.clear();
        self.pending.clear();
        let stays_header = region.end != ir.structure[region.header].merge;
        if stays_header {
            self.follow_edges(ir, region, Exit { from: region.header, level: 0 });
        } else {
            self.follow_branch(ir, region, Exit { from: region.header, level: 0 });
        }
        while let Some(place @ Exit { from: block, level }) = self.pending.pop() {
            if std::mem::replace(&mut self.marks[block].reached_by, region.header) == region.header {
                return false;
            }
            let merge = ir.structure[block].merge;
            if merge.is_none() {
                self.follow_branch(ir, region, place);
            } else if self.marks[block].holds_jump_of != region.header {
                if merge == region.end {
                    return false;
                }
                self.pending.push(Exit { from: merge, level });
            } else if self.can_move_merge(ir, block) {
                self.follow_branch(ir, region, place);
            } else {
                return false;
            }
        }
        let may_stay =
            ir.structure[region.header].is_loop() || ir.op(ir.terminator(region.header)) == Op::Switch;
        !(ir.target.keeps_structure && may_stay && self.levels.len() > MAX_MODULE_LEVELS)
    }

    fn mark_jump_holders(&mut self, ir: &FlowIr, region: Region) {
        let is_jump =
            |&from: &BlockId| ir.flow[from].reachable && lies_between(ir, region.header, region.end, from);
        for mut block in ir.predecessors(region.end).filter(is_jump) {
            while block != region.header && self.marks[block].holds_jump_of != region.header {
                self.marks[block].holds_jump_of = region.header;
                block = self.enclosing[block];
            }
        }
    }

    /// The plan does not look into constructs without a jump, so none may break to this header's merge.
    fn can_move_merge(&self, ir: &FlowIr, header: BlockId) -> bool {
        let is_direct =
            |from| from == header || self.enclosing[from] == header && ir.structure[from].merge.is_none();
        let is_switch = ir.op(ir.terminator(header)) == Op::Switch;
        !ir.structure[header].is_loop()
            && (!is_switch || ir.predecessors(ir.structure[header].merge).all(is_direct))
    }

    /// Opens a level at a block that chooses between two ways to the region's end.
    fn follow_branch(&mut self, ir: &FlowIr, region: Region, mut place: Exit) {
        let stays =
            |&target: &BlockId| target == region.end || lies_between(ir, region.header, region.end, target);
        let is_switch =
            ir.op(ir.terminator(place.from)) == Op::Switch && ir.successors(place.from).nth(1).is_some();
        if is_switch || ir.successors(place.from).filter(stays).nth(1).is_some() {
            self.levels.push(place);
            place.level = self.levels.len() as u32;
        } else if ir.structure[place.from].merge.is_some() || place.from == region.header {
            self.flattened.push(place.from);
        }
        self.follow_edges(ir, region, place);
    }

    fn follow_edges(&mut self, ir: &FlowIr, region: Region, place: Exit) {
        if ir.successors(place.from).any(|target| target == region.end) {
            self.exits.push(place);
        }
        let first = self.pending.len();
        let inside =
            ir.successors(place.from).filter(|&target| lies_between(ir, region.header, region.end, target));
        self.pending.extend(inside.map(|from| Exit { from, ..place }));
        if self.pending.len() > first + 1 && ir.op(ir.terminator(place.from)) == Op::Switch {
            // Several cases may share a block.
            let mut cases = self.pending.split_off(first);
            cases.sort_unstable_by_key(|case| ir.flow[case.from].index);
            cases.dedup_by_key(|case| case.from);
            self.pending.append(&mut cases);
        }
    }

    fn rebuild(&mut self, ir: &mut FlowIr, region: Region, progress: &mut Progress) {
        for &block in &self.flattened {
            let end = ir.terminator(block);
            if ir.op(end) == Op::Switch {
                ir.rewrite(end, Op::Branch, &[ir.operand(end, 1)]);
            }
            ir.structure[block] = Structure::default();
            self.marks[block].rebuilt = true;
        }
        let mut merges = Vec::with_capacity_in(self.levels.len() + 1, self.bump);
        merges.push(region.end);
        for &Exit { from: header, level: outer } in &self.levels {
            let merge = ir.add_block_after(header);
            jump(ir, merge, merges[outer as usize]);
            merges.push(merge);
            let control = if ir.structure[header].is_loop() { 0 } else { ir.structure[header].control };
            ir.structure[header] = Structure { merge, control, ..Structure::default() };
            self.marks[header].rebuilt = true;
        }
        for exit in &self.exits {
            ir.retarget(ir.terminator(exit.from), region.end, merges[exit.level as usize]);
        }
        progress.again |= !self.levels.is_empty();
        if has_phis(ir, region.end) && !self.levels.is_empty() {
            self.spread_phis(ir, region, &merges);
        }
    }

    /// Gives each level's merge block its share of the phis at the region's end.
    fn spread_phis(&mut self, ir: &mut FlowIr, region: Region, merges: &[BlockId]) {
        let mut inputs = Vec::new_in(self.bump);
        inputs.resize(merges.len(), Vec::new_in(self.bump));
        ir.each_phi(region.end, |ir, phi| {
            inputs.iter_mut().for_each(Vec::clear);
            for pair in ir.operands(phi).chunks_exact(2) {
                let from = pair[1].block();
                if from == region.header || lies_between(ir, region.header, region.end, from) {
                    self.inputs[from] = pair[0].value();
                } else {
                    inputs[0].extend_from_slice(pair);
                }
            }
            for exit in &self.exits {
                inputs[exit.level as usize].extend([Operand::from(self.inputs[exit.from]), exit.from.into()]);
            }
            let ty = ir.result_type(phi);
            for (level, &merge) in merges.iter().enumerate().skip(1).rev() {
                let value = match inputs[level][..] {
                    [] => ir.undef(ty),
                    _ => add_phi(ir, merge, ty, ir.flags(phi), &inputs[level]),
                };
                inputs[self.levels[level - 1].level as usize].extend([Operand::from(value), merge.into()]);
            }
            ir.set_operands(phi, &inputs[0]);
        });
    }
}
