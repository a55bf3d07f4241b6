//! Inverts a branch whose then-arm is empty, so that it needs no else.

use shoal_components::{FlowIr, FunctionId, InstId, Op, TypeId, ValueId};

use super::is_if;
use crate::passes::edit::clone_inst;

/// Each compare with the one that is true exactly where it is false, for NaN too.
const OPPOSITES: [(Op, Op); 12] = [
    (Op::LogicalEq, Op::LogicalNe),
    (Op::IEq, Op::INe),
    (Op::ULt, Op::UGe),
    (Op::ULe, Op::UGt),
    (Op::SLt, Op::SGe),
    (Op::SLe, Op::SGt),
    (Op::FEq, Op::FUnordNe),
    (Op::FNe, Op::FUnordEq),
    (Op::FLt, Op::FUnordGe),
    (Op::FLe, Op::FUnordGt),
    (Op::FGt, Op::FUnordLe),
    (Op::FGe, Op::FUnordLt),
];

pub(in crate::passes) fn opposite(op: Op) -> Option<Op> {
    partner(&OPPOSITES, op)
}

#[inline]
pub(in crate::passes) fn partner(pairs: &[(Op, Op)], op: Op) -> Option<Op> {
    pairs.iter().find_map(|&(one, other)| (op == one).then_some(other).or((op == other).then_some(one)))
}

/// The opposite of a branch's condition. The condition itself stays as it is, for its other readers.
pub fn negation(ir: &mut FlowIr, branch: InstId) -> ValueId {
    let condition = ir.argument(branch, 0);
    match ir.producer(condition).map(|inst| (inst, ir.op(inst), opposite(ir.op(inst)))) {
        Some((not, Op::LogicalNot, _)) => ir.argument(not, 0),
        Some((compare, _, Some(op))) => {
            let inverse = clone_inst(ir, compare);
            ir.operation[inverse].op = op;
            // Beside the original, so that its operands live no longer than they did.
            ir.link(ir.block_of(compare), compare, inverse);
            ir.result(inverse)
        }
        _ => {
            ir.insert_before(branch);
            ir.emit(Op::LogicalNot, TypeId::BOOL, &[condition])
        }
    }
}

/// Returns whether it inverted any. Phis name their predecessors, so they need no change; nor does the
/// block order.
pub fn invert_empty_then_arms(ir: &mut FlowIr, function: FunctionId) -> bool {
    let mut inverted_any = false;
    let mut blocks = ir.walk_blocks(function);
    while let Some(header) = blocks.next(ir) {
        let end = ir.terminator(header);
        if is_if(ir, header)
            && ir.operand(end, 1).block() == ir.structure[header].merge
            && is_worth_it(ir, end)
        {
            let negated = negation(ir, end);
            let operands = ir.operands_mut(end);
            operands[0] = negated.into();
            operands.swap(1, 2);
            // The branch weights, if there are any.
            operands[3..].reverse();
            inverted_any = true;
        }
    }
    inverted_any
}

/// SPIR-V has no else to lose, so there the negation must cost nothing. The count may be stale.
fn is_worth_it(ir: &FlowIr, branch: InstId) -> bool {
    let condition = ir.argument(branch, 0);
    let is_free =
        |inst| ir.op(inst) == Op::LogicalNot || opposite(ir.op(inst)).is_some() && ir.uses[condition].0 == 1;
    !ir.target.keeps_structure || ir.producer(condition).is_some_and(is_free)
}
