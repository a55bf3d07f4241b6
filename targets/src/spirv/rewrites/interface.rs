//! `--remove-unused-interface-variables`: each entry point lists exactly the variables that it uses.

use spirv::StorageClass;

use super::edit::Edit;
use super::module::Module;

pub fn list_used_variables(module: &Module, edit: &mut Edit) {
    for entry in module.entry_points() {
        let mut used = module.variables_used_by(entry.function);
        used.retain(|&variable| {
            let class = module.storage_class(variable);
            module.is_at_least(4) || matches!(class, Some(StorageClass::Input | StorageClass::Output))
        });
        used.sort_unstable_by_key(|&variable| module.def(variable).position);
        edit.set_args(entry.inst, &[entry.head, &used].concat());
    }
}
