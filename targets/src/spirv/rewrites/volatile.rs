//! `--spread-volatile-semantics`: a built-in that can change while an invocation runs is read as volatile.
//! Vulkan's memory model says so on each load, and the others on the variable.

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;
use shoal_components::Failure;
use spirv::{BuiltIn, Capability, Decoration, ExecutionModel as Model, MemoryAccess, Op as Spv};

use super::edit::{Edit, Section};
use super::module::Module;

const VOLATILE: u32 = MemoryAccess::VOLATILE.bits();

pub fn spread(module: &Module, edit: &mut Edit) -> Result<(), Failure> {
    // The loads of what can change, by position, each with its variable; and what is read where it cannot.
    let (mut changing, mut steady) = (BTreeMap::new(), BTreeSet::new());
    for entry in module.entry_points() {
        let mut variables: AHashMap<u32, u32> = entry.interface.iter().map(|&id| (id, id)).collect();
        for inst in module.reached_from([entry.function]) {
            let Some(&variable) = inst.used_ids().next().and_then(|base| variables.get(&base)) else {
                continue;
            };
            if inst.is_access_chain() || inst.op == Spv::CopyObject {
                variables.insert(inst.id, variable);
            } else if inst.op == Spv::Load && inst.arg(1) & VOLATILE == 0 {
                match can_change(module, variable, entry.model) {
                    true => _ = changing.insert(inst.position, variable),
                    false => _ = steady.insert(variable),
                }
            }
        }
    }
    if module.declares(Capability::VulkanMemoryModel) {
        for load in changing.keys().map(|&position| &module.insts[position]) {
            let parameters = load.args.get(2..).unwrap_or_default();
            edit.set_args(load, &[&[load.arg(0), load.arg(1) | VOLATILE], parameters].concat());
        }
        return Ok(());
    }
    for variable in BTreeSet::from_iter(changing.into_values()) {
        if steady.contains(&variable) {
            let name = module.describe(variable);
            return Err(Failure::unsupported(format!("{name} must be volatile in only some entry points")));
        }
        if !module.has(variable, Decoration::Volatile) {
            edit.put(Section::Annotations, Spv::Decorate, [0; 2], &[variable, Decoration::Volatile as u32]);
        }
    }
    Ok(())
}

fn can_change(module: &Module, variable: u32, model: Option<Model>) -> bool {
    let built_in = module.number(variable, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
    let Some((built_in, model)) = built_in.zip(model) else { return false };
    match built_in {
        BuiltIn::HelperInvocation => model == Model::Fragment && module.is_at_least(6),
        BuiltIn::RayTmaxKHR => model == Model::IntersectionKHR,
        // A shader may go on in another subgroup after it has called one.
        BuiltIn::SMIDNV
        | BuiltIn::WarpIDNV
        | BuiltIn::SubgroupSize
        | BuiltIn::SubgroupLocalInvocationId
        | BuiltIn::SubgroupEqMask
        | BuiltIn::SubgroupGeMask
        | BuiltIn::SubgroupGtMask
        | BuiltIn::SubgroupLeMask
        | BuiltIn::SubgroupLtMask => matches!(
            model,
            Model::RayGenerationKHR
                | Model::ClosestHitKHR
                | Model::MissKHR
                | Model::CallableKHR
                | Model::IntersectionKHR
        ),
        _ => false,
    }
}
