//! `--wrap-opkill`: in the functions that a continue construct calls, a kill becomes a call of a function
//! that only kills. The rest of them may then be inlined there.

use ahash::{AHashMap, AHashSet};
use rspirv::grammar::reflect::is_block_terminator;
use spirv::Op as Spv;

use super::edit::{Edit, Section};
use super::module::{Inst, Module};

pub fn wrap(module: &Module, edit: &mut Edit) {
    let (mut wrappers, mut result_type) = (AHashMap::new(), 0);
    for inst in module.reached_from(called_from_continue_constructs(module)) {
        match inst.op {
            Spv::Function => result_type = inst.ty,
            Spv::Kill | Spv::TerminateInvocation => {
                let void = edit.declare(Spv::TypeVoid, 0, &[]);
                let wrapper = *wrappers.entry(inst.op).or_insert_with(|| add_wrapper(edit, inst.op, void));
                edit.emit(inst, Spv::FunctionCall, void, &[wrapper]);
                if result_type == void {
                    edit.replace(inst, Spv::Return, 0, &[]);
                } else {
                    let result = edit.emit(inst, Spv::Undef, result_type, &[]);
                    edit.replace(inst, Spv::ReturnValue, 0, &[result]);
                }
            }
            _ => {}
        }
    }
}

fn add_wrapper(edit: &mut Edit, kill: Spv, void: u32) -> u32 {
    let ty = edit.declare(Spv::TypeFunction, 0, &[void]);
    let wrapper = edit.emit(Section::Functions, Spv::Function, void, &[0, ty]);
    edit.emit(Section::Functions, Spv::Label, 0, &[]);
    edit.put(Section::Functions, kill, [0; 2], &[]);
    edit.put(Section::Functions, Spv::FunctionEnd, [0; 2], &[]);
    wrapper
}

fn called_from_continue_constructs(module: &Module) -> Vec<u32> {
    let (mut callees, mut seen, mut header) = (Vec::new(), AHashSet::new(), 0);
    for inst in module.code() {
        match (inst.op, inst.args) {
            (Spv::Label, _) => header = inst.id,
            (Spv::LoopMerge, &[merge, continue_target, ..]) => {
                let mut blocks = vec![continue_target];
                while let Some(label) = blocks.pop() {
                    if !seen.insert(label) {
                        continue;
                    }
                    for inst in block(module, label).filter(|inst| inst.op != Spv::Phi) {
                        callees.extend((inst.op == Spv::FunctionCall).then(|| inst.arg(0)));
                        let labels = inst.used_ids().filter(|&id| module.def(id).op == Spv::Label);
                        blocks.extend(labels.filter(|&next| next != header && next != merge));
                    }
                }
            }
            _ => {}
        }
    }
    callees
}

fn block<'m>(module: &'m Module, label: u32) -> impl Iterator<Item = &'m Inst<'m>> {
    let from_label = module.insts.get(module.def(label).position..).unwrap_or_default();
    from_label.split_inclusive(|inst| is_block_terminator(inst.op)).take(1).flatten()
}
