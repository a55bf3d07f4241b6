//! A local that is only ever a copy of descriptors or of an input is replaced by its source. SSA rename leaves
//! those that are indexed at run time, and those that a texel pointer names.

use ahash::AHashMap;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{Failure, Flags, FlowIr, FunctionId, InstId, Op, StorageClass, ValueId};
use shoal_systems::passes::edit::chain_base;

use super::retype::peel_disguises;
use super::stand_ins::{StandIn, disguised};

/// A round takes one link of each chain of copies. The bound keeps the pass linear.
const MAX_ROUNDS: usize = 16;

#[derive(Clone, Copy)]
struct Copied {
    source: ValueId,
    /// The first store.
    store: InstId,
}

pub fn forward(ir: &mut FlowIr, bump: &Bump) -> Result<(), Failure> {
    let interpolates =
        ir.has_any([Op::InterpolateAtCentroid, Op::InterpolateAtSample, Op::InterpolateAtOffset]);
    let classes = &[StorageClass::UniformConstant, StorageClass::Input][..1 + usize::from(interpolates)];
    for _ in 0..MAX_ROUNDS {
        let mut has_changed = false;
        for function in ir.function_ids() {
            let entry = ir.functions[function].first_block.get();
            if !entry.is_some_and(|entry| ir.insts(entry).any(|inst| ir.op(inst) == Op::Variable)) {
                continue;
            }
            let copies = find_copies(ir, function, classes);
            has_changed |= copies.values().any(Option::is_some);
            replace_copies(ir, function, &copies, bump);
        }
        if !has_changed {
            break;
        }
        peel_disguises(ir, bump)?;
    }
    Ok(())
}

/// By local variable. `None` for one that is no copy.
type Copies = AHashMap<ValueId, Option<Copied>>;

fn find_copies(ir: &FlowIr, function: FunctionId, classes: &[StorageClass]) -> Copies {
    let mut copies = Copies::new();
    let is_candidate = |variable: ValueId| {
        ir.storage_class(variable) == Some(StorageClass::Function)
            && ir.produced_by(variable, Op::Variable).is_some_and(|inst| ir.operands(inst).is_empty())
    };
    for inst in ir.insts_of(function).filter(|&inst| ir.op(inst) != Op::Debug) {
        for (position, pointer) in ir.arguments(inst).enumerate() {
            let variable = ir.is_local(pointer).then(|| chain_base(ir, pointer));
            let Some(variable) = variable.filter(|&variable| is_candidate(variable)) else { continue };
            let known = copies.get(&variable).copied();
            let is_first = known.is_none();
            let reached =
                known.flatten().filter(|copied| ir.dominates(ir.block_of(copied.store), ir.block_of(inst)));
            let copied = match (ir.op(inst), position) {
                (Op::Store, 0) if pointer == variable => {
                    let source = source_of(ir, ir.argument(inst, 1), classes);
                    match source.filter(|_| is_first) {
                        Some(source) => Some(Copied { source, store: inst }),
                        None => reached.filter(|copied| Some(copied.source) == source),
                    }
                }
                (Op::Load | Op::AccessChain | Op::TexelPointer, 0) => reached,
                _ => None,
            };
            copies.insert(variable, copied);
        }
    }
    copies
}

fn source_of(ir: &FlowIr, value: ValueId, classes: &[StorageClass]) -> Option<ValueId> {
    let value = ir.resolve(disguised(ir, value).unwrap_or(value));
    let pointer = ir.argument(ir.produced_by(value, Op::Load)?, 0);
    let is_volatile = ir.producer(value).is_some_and(|load| ir.flags(load).contains(Flags::VOLATILE));
    (classes.contains(&ir.storage_class(pointer)?) && !is_volatile).then_some(pointer)
}

fn replace_copies(ir: &mut FlowIr, function: FunctionId, copies: &Copies, bump: &Bump) {
    let readers = ir.insts_of(function).filter(|&inst| ir.op(inst) != Op::Debug).filter_map(|inst| {
        let variable = ir.operands(inst).first()?.as_value()?;
        Some((inst, variable, (*copies.get(&variable)?)?.source))
    });
    for (inst, variable, source) in Vec::from_iter_in(readers, bump) {
        if ir.op(inst) == Op::Store {
            ir.remove(inst);
        } else {
            ir.insert_before(inst);
            ir.operands_mut(inst)[0] = StandIn::Disguise.emit(ir, source, ir.ty(variable)).into();
        }
    }
}
