//! `--resolve-binding-conflicts`: no two resources of an entry point share a binding.
//!
//! Bindings only rise, and keep their order. Where two are equal, a sampler moves, or else the higher id.

use std::collections::BTreeMap;

use ahash::AHashMap;
use shoal_components::Failure;
use spirv::{Decoration, Op as Spv};

use super::edit::Edit;
use super::module::Module;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Resource {
    set: u32,
    binding: u32,
    is_sampler: bool,
    variable: u32,
}

impl Resource {
    fn of(module: &Module, variable: u32) -> Option<Self> {
        Some(Self {
            set: module.number(variable, Decoration::DescriptorSet)?,
            binding: module.number(variable, Decoration::Binding)?,
            is_sampler: module.innermost(module.pointee(variable).id).op == Spv::TypeSampler,
            variable,
        })
    }
}

pub fn resolve_conflicts(module: &Module, edit: &mut Edit) -> Result<(), Failure> {
    let mut users = BTreeMap::<Resource, Vec<u32>>::new();
    for entry in module.entry_points() {
        let variables = module.variables_used_by(entry.function);
        for resource in variables.into_iter().filter_map(|variable| Resource::of(module, variable)) {
            users.entry(resource).or_default().push(entry.function);
        }
    }
    let mut first_free = AHashMap::<(u32, u32), u64>::new();
    for (Resource { set, binding, variable, .. }, entries) in users {
        let floors = entries.iter().filter_map(|&entry| first_free.get(&(entry, set)).copied());
        let binding = floors.fold(binding.into(), u64::max);
        first_free.extend(entries.iter().map(|&entry| ((entry, set), binding + 1)));
        let binding = u32::try_from(binding).map_err(|_| {
            Failure::unsupported(format!("no binding is left for {}", module.describe(variable)))
        })?;
        if let Some(annotation) = module.annotation(variable, Decoration::Binding) {
            edit.set_args(annotation, &[variable, Decoration::Binding as u32, binding]);
        }
    }
    Ok(())
}
