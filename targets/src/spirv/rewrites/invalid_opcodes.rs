//! `--replace-invalid-opcode`: an instruction that its stage may not have goes, and its result becomes a
//! constant that is easy to spot.

use std::collections::BTreeMap;

use ahash::AHashSet;
use shoal_components::Failure;
use spirv::{ExecutionMode, ExecutionModel as Model, Op as Spv};

use super::edit::Edit;
use super::module::Module;

const MARK: u32 = 0xdead_beef;

const NEED_DERIVATIVES: [Spv; 18] = [
    Spv::DPdx,
    Spv::DPdy,
    Spv::Fwidth,
    Spv::DPdxFine,
    Spv::DPdyFine,
    Spv::FwidthFine,
    Spv::DPdxCoarse,
    Spv::DPdyCoarse,
    Spv::FwidthCoarse,
    Spv::ImageSampleImplicitLod,
    Spv::ImageSampleDrefImplicitLod,
    Spv::ImageSampleProjImplicitLod,
    Spv::ImageSampleProjDrefImplicitLod,
    Spv::ImageSparseSampleImplicitLod,
    Spv::ImageSparseSampleDrefImplicitLod,
    Spv::ImageSparseSampleProjImplicitLod,
    Spv::ImageSparseSampleProjDrefImplicitLod,
    Spv::ImageQueryLod,
];

pub fn replace(module: &Module, edit: &mut Edit) -> Result<(), Failure> {
    let groups =
        [ExecutionMode::DerivativeGroupQuadsKHR as u32, ExecutionMode::DerivativeGroupLinearKHR as u32];
    let modes = module.all(Spv::ExecutionMode).filter(|mode| groups.contains(&mode.arg(1)));
    let with_derivative_groups: AHashSet<u32> = modes.map(|mode| mode.arg(0)).collect();
    // By position.
    let mut verdicts = BTreeMap::new();
    for entry in module.entry_points() {
        let has_derivatives =
            entry.model == Some(Model::Fragment) || with_derivative_groups.contains(&entry.function);
        let has_barriers = module.is_at_least(3)
            || matches!(
                entry.model,
                Some(Model::TessellationControl | Model::GLCompute | Model::TaskNV | Model::MeshNV)
            );
        for inst in module.reached_from([entry.function]) {
            let is_valid = match inst.op {
                Spv::ControlBarrier => has_barriers,
                op if NEED_DERIVATIVES.contains(&op) => has_derivatives,
                _ => continue,
            };
            if verdicts.insert(inst.position, is_valid) == Some(!is_valid) {
                let cause = format!("entry points share an Op{:?} that only some of them may have", inst.op);
                return Err(Failure::unsupported(cause));
            }
        }
    }
    for (position, _) in verdicts.into_iter().filter(|&(_, is_valid)| !is_valid) {
        let inst = &module.insts[position];
        edit.remove(inst);
        if inst.id != 0 {
            let mark = marked_constant(module, edit, inst.ty);
            edit.rename(inst.id, mark);
        }
        let warning = format!("removed Op{:?}, which the stage may not have", inst.op);
        if !edit.warnings.contains(&warning) {
            edit.warnings.push(warning);
        }
    }
    Ok(())
}

fn marked_constant(module: &Module, edit: &mut Edit, ty: u32) -> u32 {
    let declaration = module.def(ty);
    let parts = match (declaration.op, declaration.args) {
        (Spv::TypeVector, &[part, count]) => vec![part; count as usize],
        (Spv::TypeStruct, members) => members.to_vec(),
        (Spv::TypeFloat | Spv::TypeInt, &[32, ..]) => return edit.declare(Spv::Constant, ty, &[MARK]),
        (Spv::TypeFloat | Spv::TypeInt, &[64, ..]) => return edit.declare(Spv::Constant, ty, &[MARK; 2]),
        (Spv::TypeFloat, &[16]) => return edit.declare(Spv::Constant, ty, &[MARK & 0xffff]),
        _ => return edit.declare(Spv::ConstantNull, ty, &[]),
    };
    let parts: Vec<u32> = parts.into_iter().map(|part| marked_constant(module, edit, part)).collect();
    edit.declare(Spv::ConstantComposite, ty, &parts)
}
