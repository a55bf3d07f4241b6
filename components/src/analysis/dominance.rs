//! The dominator tree. Structured control flow is reducible, so one sweep in block order finds it.

use bumpalo::Bump;

use super::require_order;
use crate::{Analyses, BlockId, Dominance, FlowIr, FunctionId};

#[inline]
pub fn require_dominance(ir: &mut FlowIr, function: FunctionId, bump: &Bump) {
    require_order(ir, function, bump);
    if !ir.functions[function].valid.contains(Analyses::DOMINANCE) {
        find_dominance(ir, function);
    }
}

fn find_dominance(ir: &mut FlowIr, function: FunctionId) {
    ir.functions[function].valid |= Analyses::DOMINANCE;

    let mut blocks = ir.walk_blocks(function);
    while let Some(block) = blocks.next(ir) {
        let comes_before =
            |&other: &BlockId| ir.flow[other].reachable && ir.flow[other].index < ir.flow[block].index;
        // The latest first: each step then only climbs, so many predecessors cost no more than their depth.
        let forward = ir.predecessors(block).rev().filter(comes_before);
        let immediate = forward.reduce(|left, right| common_dominator(ir, left, right)).unwrap_or_default();
        let (skip, depth) = immediate.get().map_or((block, 0), |parent| place_below(ir, parent));
        ir.dominance[block] = Dominance { immediate, skip, depth, preorder: 0, subtree: 1 };
    }

    let mut blocks = ir.walk_blocks_back(function);
    while let Some(block) = blocks.previous(ir) {
        let Dominance { immediate, subtree, .. } = ir.dominance[block];
        if immediate.is_some() {
            // For now, the distance from the parent's number.
            ir.dominance[block].preorder = ir.dominance[immediate].subtree;
            ir.dominance[immediate].subtree += subtree;
        }
    }

    let mut next_root = 0;
    let mut blocks = ir.walk_blocks(function);
    while let Some(block) = blocks.next(ir) {
        let Dominance { immediate, subtree, .. } = ir.dominance[block];
        if immediate.is_some() {
            ir.dominance[block].preorder += ir.dominance[immediate].preorder;
        } else {
            ir.dominance[block].preorder = next_root;
            next_root += subtree;
        }
    }
}

/// The skip and the depth of a child. Two skips of one length join into one, as in skew binary numbers.
fn place_below(ir: &FlowIr, parent: BlockId) -> (BlockId, u32) {
    let own = ir.dominance[parent];
    let next = ir.dominance[own.skip];
    let are_equal = own.depth - next.depth == next.depth - ir.dominance[next.skip].depth;
    (if are_equal { next.skip } else { parent }, own.depth + 1)
}

/// The last block that dominates two reachable blocks.
pub fn common_dominator(ir: &FlowIr, mut left: BlockId, mut right: BlockId) -> BlockId {
    while left != right {
        if ir.flow[left].index > ir.flow[right].index {
            (left, right) = (right, left);
        }
        let Dominance { immediate, skip, .. } = ir.dominance[right];
        right = if ir.flow[skip].index >= ir.flow[left].index { skip } else { immediate };
    }
    left
}
