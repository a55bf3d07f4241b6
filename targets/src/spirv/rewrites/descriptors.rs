//! `--descriptor-scalar-replacement`: an array or a struct of resources becomes a variable for each, at
//! consecutive bindings. A resource gets its variable once code or an entry point names it.

use ahash::AHashMap;
use shoal_components::Failure;
use spirv::{Decoration, Op as Spv, StorageClass};

use super::edit::{Edit, Section};
use super::module::{Inst, Module};
use crate::spirv::words::{MAX_INSTRUCTION_WORDS, Text};

#[derive(Clone, Copy, PartialEq)]
pub enum Aggregates {
    All,
    Arrays,
    /// With the arrays around them.
    Structs,
}

/// A variable that is split, or a part of it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Piece {
    variable: u32,
    path: Vec<u32>,
    ty: u32,
}

struct Splitter<'e, 'm> {
    module: &'m Module<'m>,
    edit: &'e mut Edit<'m>,
    aggregates: Aggregates,
    /// By type: how many bindings it takes. There is none where specialisation decides that.
    sizes: AHashMap<u32, u32>,
    /// The pointers and values that stand for a piece which is to be split further, and for a value its load.
    pieces: AHashMap<u32, (Piece, Option<&'m Inst<'m>>)>,
    variables: AHashMap<Piece, u32>,
}

pub fn split<'m>(module: &'m Module<'m>, edit: &mut Edit<'m>, aggregates: Aggregates) -> Result<(), Failure> {
    let (sizes, pieces, variables) = Default::default();
    let mut splitter = Splitter { module, edit, aggregates, sizes, pieces, variables };
    module.globals().iter().try_for_each(|inst| splitter.note_global(inst))?;
    module.code().iter().try_for_each(|inst| splitter.follow(inst))?;
    for entry in module.entry_points() {
        let mut args = entry.head.to_vec();
        for &listed in entry.interface {
            match splitter.pieces.get(&listed) {
                Some((piece, _)) => splitter.list_resources(piece.clone(), &mut args)?,
                None => args.push(listed),
            }
        }
        splitter.edit.set_args(entry.inst, &args);
    }
    Ok(())
}

impl<'m> Splitter<'_, 'm> {
    fn is_resource_struct(&self, ty: &Inst) -> bool {
        let marks_of_buffer = [Decoration::Offset, Decoration::Block, Decoration::BufferBlock];
        ty.op == Spv::TypeStruct && !marks_of_buffer.into_iter().any(|mark| self.module.has(ty.id, mark))
    }

    fn is_split(&self, ty: u32) -> bool {
        let ty = self.module.def(ty);
        match (ty.op, self.aggregates) {
            (Spv::TypeArray, Aggregates::Structs) => self.is_split(ty.arg(0)),
            (Spv::TypeArray, _) => true,
            (_, aggregates) => aggregates != Aggregates::Arrays && self.is_resource_struct(ty),
        }
    }

    fn part_count(&self, ty: u32) -> Option<u32> {
        let ty = self.module.def(ty);
        if ty.op == Spv::TypeArray { self.module.constant(ty.arg(1)) } else { Some(ty.args.len() as u32) }
    }

    fn size_of(&self, types: &[u32]) -> Option<u32> {
        types.iter().try_fold(0_u32, |sum, ty| sum.checked_add(*self.sizes.get(ty)?))
    }

    /// How many bindings the parts ahead of one take.
    fn size_ahead(&self, ty: &Inst, index: u32) -> Option<u32> {
        match ty.op {
            Spv::TypeArray => self.size_of(&ty.args[..1])?.checked_mul(index),
            _ => self.size_of(&ty.args[..index as usize]),
        }
    }

    fn note_global(&mut self, inst: &'m Inst<'m>) -> Result<(), Failure> {
        let module = self.module;
        if inst.op == Spv::TypeArray || self.is_resource_struct(inst) {
            let size = self.part_count(inst.id).and_then(|count| self.size_ahead(inst, count));
            self.sizes.extend(size.map(|size| (inst.id, size)));
        } else if inst.op.is_type() {
            self.sizes.insert(inst.id, 1);
        } else if inst.op == Spv::Variable
            && module.has(inst.id, Decoration::DescriptorSet)
            && let Some(binding) = module.number(inst.id, Decoration::Binding)
            && self.is_split(module.pointee(inst.id).id)
        {
            let piece = Piece { variable: inst.id, path: Vec::new(), ty: module.pointee(inst.id).id };
            if self.size_of(&[piece.ty]).and_then(|size| size.checked_add(binding)).is_none() {
                return Err(self.refusal(&piece, "has a length that is not constant, or too great"));
            }
            self.pieces.insert(inst.id, (piece, None));
            self.edit.remove(inst);
        }
        Ok(())
    }

    fn follow(&mut self, inst: &'m Inst<'m>) -> Result<(), Failure> {
        let found = inst.used_ids().find_map(|id| self.pieces.get(&id));
        let Some((mut piece, mut load)) = found.filter(|_| !self.module.is_debug_info(inst)).cloned() else {
            return Ok(());
        };
        let mut indices = match inst.op {
            Spv::AccessChain | Spv::InBoundsAccessChain | Spv::CompositeExtract => &inst.args[1..],
            Spv::CopyObject => &[],
            Spv::Load => {
                load = Some(inst);
                &[]
            }
            op => return Err(self.refusal(&piece, &format!("is used as a whole by Op{op:?}"))),
        };
        while self.is_split(piece.ty) {
            let Some(&index) = indices.split_off_first() else {
                self.pieces.insert(inst.id, (piece, load));
                self.edit.remove(inst);
                return Ok(());
            };
            let index = if load.is_some() { Some(index) } else { self.module.constant(index) };
            piece = match index {
                Some(index) if Some(index) < self.part_count(piece.ty) => self.part(&piece, index),
                Some(_) => return Err(self.refusal(&piece, "has an index that is out of range")),
                None => return Err(self.refusal(&piece, "has an index that is not constant")),
            };
        }
        let mut base = self.variable(&piece);
        if let Some(load) = load {
            // A handle belongs in the block that uses it, while a buffer may have changed since the load.
            let is_handle = self.module.storage_class(piece.variable) == Some(StorageClass::UniformConstant);
            let args = [&[base], &load.args[1..]].concat();
            base = self.edit.emit(if is_handle { inst } else { load }, Spv::Load, piece.ty, &args);
        }
        if indices.is_empty() && load.is_none() {
            self.edit.remove(inst);
            self.edit.rename(inst.id, base);
        } else {
            let op = if indices.is_empty() { Spv::CopyObject } else { inst.op };
            self.edit.replace(inst, op, inst.ty, &[&[base], indices].concat());
        }
        Ok(())
    }

    fn part(&self, whole: &Piece, index: u32) -> Piece {
        let path = [&whole.path[..], &[index]].concat();
        Piece { variable: whole.variable, path, ty: self.module.part_type(whole.ty, index) }
    }

    fn list_resources(&mut self, piece: Piece, list: &mut Vec<u32>) -> Result<(), Failure> {
        if list.len() >= MAX_INSTRUCTION_WORDS {
            return Err(self.refusal(&piece, "has more resources than an entry point can list"));
        }
        if !self.is_split(piece.ty) {
            list.push(self.variable(&piece));
        } else if self.size_of(&[piece.ty]) != Some(0) {
            for index in 0..self.part_count(piece.ty).unwrap_or(0) {
                self.list_resources(self.part(&piece, index), list)?;
            }
        }
        Ok(())
    }

    fn variable(&mut self, piece: &Piece) -> u32 {
        if let Some(&variable) = self.variables.get(piece) {
            return variable;
        }
        let module = self.module;
        let class = module.def(piece.variable).arg(0);
        let pointer_type = self.edit.declare(Spv::TypePointer, 0, &[class, piece.ty]);
        let variable = self.edit.emit(Section::Globals, Spv::Variable, pointer_type, &[class]);
        self.variables.insert(piece.clone(), variable);

        let (mut ty, mut offset, mut suffix) = (module.pointee(piece.variable), 0, String::new());
        for &index in &piece.path {
            offset += self.size_ahead(ty, index).unwrap_or(0);
            let mut member_name = index.to_string();
            for note in module.notes(ty.id).filter(|note| note.member() == Some(index)) {
                let op = match note.op {
                    Spv::MemberName => {
                        member_name = Text(&note.args[2..]).decode();
                        continue;
                    }
                    Spv::MemberDecorateString => Spv::DecorateString,
                    Spv::MemberDecorateIdEXT => Spv::DecorateId,
                    _ => Spv::Decorate,
                };
                self.edit.put(Section::Annotations, op, [0; 2], &[&[variable], &note.args[2..]].concat());
            }
            suffix += &if ty.op == Spv::TypeArray { format!("[{index}]") } else { format!(".{member_name}") };
            ty = module.def(module.part_type(ty.id, index));
        }
        for note in module.notes(piece.variable).filter(|note| note.op.is_annotation()) {
            let mut args = [&[variable], &note.args[1..]].concat();
            if let Some((Decoration::Binding | Decoration::InputAttachmentIndex, &[first])) =
                note.decoration()
            {
                args[2] = first.saturating_add(offset);
            }
            self.edit.put(Section::Annotations, note.op, [0; 2], &args);
        }
        if let Some(name) = module.name(piece.variable) {
            self.edit.name(variable, &(name + &suffix));
        }
        variable
    }

    fn refusal(&self, piece: &Piece, cause: &str) -> Failure {
        Failure::unsupported(format!("a resource {cause}")).at(self.module.describe(piece.variable))
    }
}
