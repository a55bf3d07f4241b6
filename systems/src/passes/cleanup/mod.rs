//! Control-flow clean-up.
//!
//! Follows constant branches, removes unreachable code and phis of one value, turns constructs that
//! only skip ahead into plain `if`s, merges blocks and drops empty arms. Control flow stays structured.
//! An unreachable block that a header must still name is left with only a terminator.
//!
//! Preserves the analyses of a function whose edges do not change.

mod blocks;
mod prune;
mod regions;

use bumpalo::Bump;
use shoal_components::analysis::require_order;
use shoal_components::view::EditFlow;
use shoal_components::{Analyses, BlockId, FlowIr, FunctionId, InstId, Op, Passes};

pub(super) use regions::continues_early;

/// Real shaders settle in two or three. The bound keeps the pass linear.
const MAX_ROUNDS: usize = 8;

pub fn cleanup(mut code: EditFlow) {
    code.each_unsettled(Passes::CLEANUP, |ir, bump| {
        ir.function_ids().map(|function| clean_function(ir, function, Progress::default(), bump)).collect()
    });
}

/// What the steps of a round tell each other.
#[derive(Default)]
struct Progress {
    /// Some phi has become a copy, so its readers need resolving.
    replaced_phis: bool,
    /// A step did something that may give an earlier one more to do.
    again: bool,
}

/// Whether a pass has replaced instructions whose readers are not resolved yet.
#[derive(PartialEq)]
pub enum Readers {
    Resolved,
    Unresolved,
}

/// Finishes another pass's changes to the control flow, which may leave selection headers that end in a plain branch.
pub fn finish_edits(ir: &mut FlowIr, function: FunctionId, readers: Readers, bump: &Bump) {
    ir.invalidate(function);
    let replaced_phis = readers == Readers::Unresolved;
    clean_function(ir, function, Progress { replaced_phis, again: false }, bump);
}

fn clean_function(ir: &mut FlowIr, function: FunctionId, mut progress: Progress, bump: &Bump) -> Passes {
    let mut unsettled = Passes::empty();
    let mut refresh_order = |ir: &mut FlowIr| {
        if !ir.functions[function].valid.contains(Analyses::ORDER) {
            unsettled |= Passes::DEAD_CODE;
            require_order(ir, function, bump);
        }
    };
    refresh_order(ir);
    for _ in 0..MAX_ROUNDS {
        if ir.functions[function].first_block == ir.functions[function].last_block {
            break;
        }
        prune::prune(ir, function, bump, &mut progress);
        refresh_order(ir);
        regions::dissolve_regions(ir, function, bump, &mut progress);
        refresh_order(ir);
        blocks::join_blocks(ir, function, bump, &mut progress);
        refresh_order(ir);
        if !std::mem::take(&mut progress.again) {
            break;
        }
    }
    if progress.replaced_phis {
        ir.resolve_copies(function);
        unsettled |= Passes::FOLD | Passes::DEAD_CODE;
    }
    unsettled
}

/// Whether a block lies behind a header and ahead of `end`. Needs [`Analyses::ORDER`].
#[inline]
fn lies_between(ir: &FlowIr, header: BlockId, end: BlockId, block: BlockId) -> bool {
    (ir.flow[header].index + 1..ir.flow[end].index).contains(&ir.flow[block].index)
}

/// The only block that a terminator can lead to, if there is one.
#[inline]
pub(super) fn only_target(ir: &FlowIr, end: InstId) -> Option<BlockId> {
    let (selector, default, cases) = match (ir.op(end), ir.operands(end)) {
        (Op::Branch, [target]) => return Some(target.block()),
        (Op::BranchIf, [_, yes, no, ..]) if yes == no => return Some(yes.block()),
        (Op::BranchIf, [condition, yes, no, ..]) => {
            let is_true = ir.as_constant(condition.value())? != 0;
            return Some(if is_true { yes } else { no }.block());
        }
        (Op::Switch, [selector, default, cases @ ..]) => (selector.value(), default, cases.chunks_exact(2)),
        _ => return None,
    };
    match ir.as_constant(selector) {
        Some(bits) => {
            let matching = cases.into_iter().find(|case| ir.as_constant(case[0].value()) == Some(bits));
            Some(matching.map_or(default, |case| &case[1]).block())
        }
        None => cases.into_iter().all(|case| case[1] == *default).then(|| default.block()),
    }
}
