//! What feeds an `Invariant` output has no float permissions, since a rewrite may depend on other code.
//!
//! The closure is taken before SSA, so it runs through variables and calls. It includes every
//! branch condition, and all of a block of which one member is invariant.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    Attributes, Column, Decorations, Flags, FlowIr, Handle, InstId, Kind, Op, StorageClass, ValueId,
};

/// For each value, and then for each function's result, the values that flow into it other than
/// through its own operands.
struct Sources<'b> {
    /// One more than the position of the last link.
    last: &'b mut [u32],
    links: Vec<'b, (ValueId, u32)>,
}

impl Sources<'_> {
    fn add(&mut self, node: usize, source: ValueId) {
        self.links.push((source, self.last[node]));
        self.last[node] = self.links.len() as u32;
    }

    /// Each node gives its sources once.
    fn take(&mut self, node: usize) -> impl Iterator<Item = ValueId> {
        let link = |position: u32| self.links.get((position as usize).wrapping_sub(1));
        let last = std::mem::take(&mut self.last[node]);
        std::iter::successors(link(last), move |later| link(later.1)).map(|link| link.0)
    }
}

pub fn protect(ir: &mut FlowIr, bump: &Bump) {
    let value_count = ir.count(Kind::Value);
    let mut pending = Vec::new_in(bump);
    let outputs = ir.insts(ir.shader.globals).filter(|&inst| is_invariant_output(ir, inst));
    pending.extend(outputs.map(|inst| ir.result(inst)));
    if pending.is_empty() {
        return;
    }
    let mut sources = find_sources(ir, bump, &mut pending);
    let mut seen: Column<ValueId, bool> = ir.table(bump, false);
    while let Some(value) = pending.pop() {
        let Some(inst) = ir.producer(value).filter(|_| !std::mem::replace(&mut seen[value], true)) else {
            continue;
        };
        ir.operation[inst].flags -= Flags::PERMISSIONS;
        pending.extend(ir.operands(inst).iter().filter_map(|operand| operand.as_value()));
        pending.extend(sources.take(value.index()));
        if ir.op(inst) == Op::Call {
            pending.extend(sources.take(value_count + ir.operand(inst, 0).function().index()));
        }
    }
}

fn is_invariant_output(ir: &FlowIr, inst: InstId) -> bool {
    let Some((StorageClass::Output, ty)) = ir.types.as_pointer(ir.result_type(inst)) else {
        return false;
    };
    let ty = ir.types.innermost(ty);
    let is_invariant = |decorations: &Decorations| decorations.attributes.contains(Attributes::INVARIANT);
    ir.op(inst) == Op::Variable
        && (is_invariant(ir.variable_decorations(inst))
            || ir.types.members(ty).iter().any(|member| is_invariant(&member.decorations)))
}

fn find_sources<'b>(ir: &FlowIr, bump: &'b Bump, conditions: &mut Vec<ValueId>) -> Sources<'b> {
    let value_count = ir.count(Kind::Value);
    let last = bump.alloc_slice_fill_copy(value_count + ir.count(Kind::Function), 0);
    let mut sources = Sources { last, links: Vec::new_in(bump) };
    for function in ir.function_ids() {
        for inst in ir.blocks_of(function).flat_map(|block| ir.insts(block)) {
            let mut values = ir.operands(inst).iter().filter_map(|operand| operand.as_value());
            match ir.op(inst) {
                Op::BranchIf | Op::Switch => conditions.extend(values.next()),
                Op::Return => values.for_each(|value| sources.add(value_count + function.index(), value)),
                Op::Store => sources.add(ir.argument(inst, 0).index(), ir.argument(inst, 1)),
                Op::Modf | Op::Frexp => sources.add(ir.argument(inst, 1).index(), ir.result(inst)),
                // What is stored through a part reaches the whole.
                Op::AccessChain | Op::Copy if ir.types.as_pointer(ir.result_type(inst)).is_some() => {
                    sources.add(ir.argument(inst, 0).index(), ir.result(inst));
                }
                Op::Call => {
                    let entry = ir.functions[ir.operand(inst, 0).function()].first_block;
                    let parameters = ir.insts(entry).take_while(|&inst| ir.op(inst) == Op::Parameter);
                    for (parameter, argument) in parameters.map(|inst| ir.result(inst)).zip(values) {
                        sources.add(parameter.index(), argument);
                        if ir.types.as_pointer(ir.ty(argument)).is_some() {
                            sources.add(argument.index(), parameter);
                        }
                    }
                }
                _ => {}
            }
        }
    }
    sources
}
