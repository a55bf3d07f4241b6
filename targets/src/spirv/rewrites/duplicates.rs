//! `--remove-duplicates`: each capability, extension, import, type and decoration is declared once.

use ahash::{AHashMap, AHashSet};
use spirv::Op as Spv;

use super::edit::Edit;
use super::module::{Inst, Module};

pub fn remove(module: &Module, edit: &mut Edit) {
    // Earlier types already name these.
    let forward_pointers: AHashSet<u32> =
        module.all(Spv::TypeForwardPointer).map(|inst| inst.arg(0)).collect();
    let mut originals = AHashMap::new();
    for inst in
        module.globals().iter().filter(|inst| may_repeat(inst) && !forward_pointers.contains(&inst.id))
    {
        let annotations = module.notes(inst.id).filter(|note| note.op.is_annotation());
        let mut decorations: Vec<_> = annotations.map(|note| (note.op, &note.args[1..])).collect();
        decorations.sort_unstable();
        decorations.dedup();
        let key = (inst.op, inst.map_ids(|id| edit.renamed(id)), decorations);
        let original: &Inst = originals.entry(key).or_insert(inst);
        if original.position != inst.position {
            edit.remove(inst);
            edit.rename(inst.id, original.id);
        }
    }
    // A logical copy needs two types.
    for copy in module.code().iter().filter(|inst| inst.op == Spv::CopyLogical) {
        let ty = edit.renamed(copy.ty);
        if ty == edit.renamed(module.def(copy.arg(0)).ty) {
            edit.replace(copy, Spv::CopyObject, ty, copy.args);
        }
    }
}

fn may_repeat(inst: &Inst) -> bool {
    matches!(inst.op, Spv::Capability | Spv::Extension | Spv::ExtInstImport)
        || inst.op.is_annotation()
        || inst.op.is_type()
}
