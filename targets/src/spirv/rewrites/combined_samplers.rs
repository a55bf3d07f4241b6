//! `--split-combined-image-sampler`: a combined variable or parameter becomes an image and a sampler, which
//! are joined again where they are used. Both keep the binding.

use ahash::AHashMap;
use shoal_components::Failure;
use spirv::{Op as Spv, StorageClass};

use super::edit::{Edit, Section};
use super::module::{Inst, Module};

/// An image and a sampler, or their types.
type Pair = [u32; 2];

struct Splitter<'e, 'm> {
    module: &'m Module<'m>,
    edit: &'e mut Edit<'m>,
    /// The types and values that are split.
    pairs: AHashMap<u32, Pair>,
    function_types: AHashMap<u32, u32>,
    /// The values that the current block has joined.
    joined: AHashMap<u32, u32>,
}

pub fn split<'m>(module: &'m Module<'m>, edit: &mut Edit<'m>) -> Result<(), Failure> {
    let (pairs, function_types, joined) = Default::default();
    let mut splitter = Splitter { module, edit, pairs, function_types, joined };
    module.globals().iter().for_each(|inst| splitter.split_global(inst));
    for entry in module.entry_points() {
        let interface = entry.interface.iter().flat_map(|&variable| splitter.parts(variable));
        let args: Vec<u32> = entry.head.iter().copied().chain(interface).collect();
        splitter.edit.set_args(entry.inst, &args);
    }
    module.code().iter().try_for_each(|inst| splitter.split_code(inst))
}

impl Splitter<'_, '_> {
    fn parts(&self, id: u32) -> Vec<u32> {
        self.pairs.get(&id).map_or(vec![id], |pair| pair.to_vec())
    }

    fn split_global(&mut self, inst: &Inst) {
        let pair = match (inst.op, inst.args) {
            (Spv::TypeArray | Spv::TypeRuntimeArray, &[element, ref length @ ..])
                if self.is_combined(element) =>
            {
                self.type_pair(element).map(|part| self.edit.declare(inst.op, 0, &[&[part], length].concat()))
            }
            (Spv::TypePointer, &[class, pointee])
                if class == StorageClass::UniformConstant as u32 && self.is_combined(pointee) =>
            {
                self.type_pair(pointee)
                    .map(|part| self.edit.pointer_type(StorageClass::UniformConstant, part))
            }
            (Spv::TypeFunction, &[result, ref parameters @ ..])
                if parameters.iter().any(|&ty| self.is_combined(ty)) =>
            {
                let mut args = vec![result];
                for &ty in parameters {
                    match self.is_combined(ty) {
                        true => args.extend(self.type_pair(ty)),
                        false => args.push(ty),
                    }
                }
                self.function_types.insert(inst.id, self.edit.declare(inst.op, 0, &args));
                return self.edit.remove(inst);
            }
            (Spv::Variable, _) if self.is_combined(inst.ty) => {
                let pair = self
                    .type_pair(inst.ty)
                    .map(|ty| self.edit.emit(Section::Globals, inst.op, ty, inst.args));
                return self.replace_value(inst, pair);
            }
            _ => return,
        };
        self.pairs.insert(inst.id, pair);
        self.edit.remove(inst);
    }

    fn is_combined(&self, ty: u32) -> bool {
        self.pairs.contains_key(&ty) || self.module.def(ty).op == Spv::TypeSampledImage
    }

    fn type_pair(&mut self, combined: u32) -> Pair {
        let known = self.pairs.get(&combined).copied();
        known.unwrap_or_else(|| {
            [self.module.def(combined).arg(0), self.edit.declare(Spv::TypeSampler, 0, &[])]
        })
    }

    fn replace_value(&mut self, inst: &Inst, pair: Pair) {
        for (part, suffix) in pair.into_iter().zip(["image", "sampler"]) {
            self.edit.copy_decorations(inst.id, part);
            if let Some(name) = self.module.name(inst.id) {
                self.edit.name(part, &format!("{name}_{suffix}"));
            }
        }
        self.pairs.insert(inst.id, pair);
        self.edit.remove(inst);
    }

    fn split_code(&mut self, inst: &Inst) -> Result<(), Failure> {
        let base = inst.used_ids().next().and_then(|base| self.pairs.get(&base).copied());
        let derives =
            inst.is_access_chain() || matches!(inst.op, Spv::Load | Spv::CopyObject | Spv::CompositeExtract);
        match (inst.op, base) {
            (Spv::Label, _) => self.joined = AHashMap::default(),
            (Spv::Function, _) => {
                self.edit
                    .set_args(inst, &inst.map_ids(|ty| self.function_types.get(&ty).copied().unwrap_or(ty)));
            }
            (Spv::FunctionParameter, _) if self.is_combined(inst.ty) => {
                let pair = self.type_pair(inst.ty).map(|ty| self.edit.emit(inst, inst.op, ty, &[]));
                self.replace_value(inst, pair);
            }
            (_, Some(base)) if derives => {
                let types = self.type_pair(inst.ty);
                let pair = [0, 1].map(|part| {
                    self.edit.emit(inst, inst.op, types[part], &[&[base[part]], &inst.args[1..]].concat())
                });
                self.replace_value(inst, pair);
            }
            (Spv::FunctionCall, _) => {
                let mut args = vec![inst.arg(0)];
                for argument in inst.args[1..].iter().map(|&id| self.module.def(id)) {
                    match argument.op {
                        Spv::SampledImage => args.extend(argument.args),
                        _ if self.is_combined(argument.ty) && !self.pairs.contains_key(&argument.id) => {
                            return Err(refusal(argument));
                        }
                        _ => args.extend(self.parts(argument.id)),
                    }
                }
                self.edit.set_args(inst, &args);
            }
            _ if self.module.is_debug_info(inst) => {}
            _ if inst.used_ids().any(|id| self.pairs.contains_key(&id)) => self.join_operands(inst)?,
            _ => {}
        }
        Ok(())
    }

    fn join_operands(&mut self, user: &Inst) -> Result<(), Failure> {
        let hands_on = matches!(
            user.op,
            Spv::Phi | Spv::Select | Spv::Store | Spv::ReturnValue | Spv::CompositeConstruct
        );
        for id in user.used_ids() {
            let Some(pair) = self.pairs.get(&id).filter(|_| hands_on || !self.joined.contains_key(&id))
            else {
                continue;
            };
            let ty = self.module.type_of(id);
            if hands_on || ty.op != Spv::TypeSampledImage {
                return Err(refusal(user));
            }
            let joined = self.edit.emit(user, Spv::SampledImage, ty.id, pair);
            self.edit.copy_decorations(id, joined);
            self.joined.insert(id, joined);
        }
        self.edit.set_args(user, &user.map_ids(|id| self.joined.get(&id).copied().unwrap_or(id)));
        Ok(())
    }
}

fn refusal(inst: &Inst) -> Failure {
    Failure::unsupported(format!("a combined image and sampler goes through Op{:?}", inst.op))
}
