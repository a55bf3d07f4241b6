//! Moves a kill at the top of an arm ahead of its branch, as a conditional kill.

use shoal_components::{BlockId, Flags, FlowIr, InstId, Op, Stage, Traits};

use super::invert::negation;

/// Returns whether it changed anything. Where an arm ended in the kill, the header is left with a plain
/// branch to the other arm, for the clean-up to finish.
pub fn hoist_kills(ir: &mut FlowIr, header: BlockId) -> bool {
    // In a loop the kill might come to lie in the continue construct, where SPIR-V cannot branch to it.
    if !ir.target.has_conditional_kill && ir.flow[header].loop_header.is_some() {
        return false;
    }
    let hoisted = hoist_from_arm(ir, header, true);
    ir.op(ir.terminator(header)) == Op::BranchIf && hoist_from_arm(ir, header, false) || hoisted
}

fn hoist_from_arm(ir: &mut FlowIr, header: BlockId, taken_if: bool) -> bool {
    let (end, merge) = (ir.terminator(header), ir.structure[header].merge);
    let (arm, other) = if taken_if { (1, 2) } else { (2, 1) };
    let arm = ir.operand(end, arm).block();
    let is_own = ir.flow[arm].index < ir.flow[merge].index && ir.predecessors(arm).len() == 1;
    if !is_own || ir.shader.stage != Stage::Fragment && !ir.target.keeps_all_entry_points {
        return false;
    }
    let (mut at_top, mut terminated, mut demoted, mut changed) = (true, false, false, false);
    let mut insts = ir.walk(arm);
    while let Some(inst) = insts.next(ir) {
        let Some((conditional, always)) = as_kill(ir, inst) else {
            at_top &= is_unobservable(ir, inst);
            continue;
        };
        let is_repeat = terminated || demoted && conditional == Op::DemoteIf;
        if always == Some(true) && !is_repeat && at_top {
            kill_ahead_of(ir, end, taken_if, conditional, ir.immediate(inst));
            (terminated, demoted) = (conditional == Op::KillIf, true);
        } else if always != Some(false) && !is_repeat {
            at_top = false;
            continue;
        }
        changed = true;
        match ir.op(inst) {
            Op::Kill => ir.rewrite(end, Op::Branch, &[ir.operand(end, other)]),
            _ => ir.remove(inst),
        }
    }
    changed
}

/// The conditional form of a kill, and its condition if that is known.
fn as_kill(ir: &FlowIr, inst: InstId) -> Option<(Op, Option<bool>)> {
    match ir.op(inst) {
        Op::Kill => Some((Op::KillIf, Some(true))),
        Op::Demote => Some((Op::DemoteIf, Some(true))),
        op @ (Op::KillIf | Op::DemoteIf) => {
            Some((op, ir.as_constant(ir.argument(inst, 0)).map(|bits| bits != 0)))
        }
        _ => None,
    }
}

/// Whether an instruction does the same ahead of a kill and behind it.
fn is_unobservable(ir: &FlowIr, inst: InstId) -> bool {
    match ir.op(inst) {
        Op::Debug => true,
        Op::IsHelper => false,
        op => !op.is(Traits::EFFECT | Traits::CONVERGENT) && !ir.flags(inst).contains(Flags::VOLATILE),
    }
}

fn kill_ahead_of(ir: &mut FlowIr, branch: InstId, taken_if: bool, op: Op, immediate: u32) {
    let condition = if taken_if { ir.argument(branch, 0) } else { negation(ir, branch) };
    ir.insert_before(branch);
    ir.emit_inst(op, immediate, None, &[condition.into()]);
}
