//! Which pointers and images lead to memory that is decorated `Coherent` or `Volatile`.

use ahash::AHashMap;
use spirv::{Decoration, Op as Spv};

use super::module::{Inst, Module};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq)]
    pub struct Qualifiers: u8 {
        const COHERENT = 1;
        const VOLATILE = 2;
    }
}

impl Qualifiers {
    pub fn stated_by(annotation: &Inst) -> Self {
        match annotation.decoration() {
            Some((Decoration::Coherent, _)) => Self::COHERENT,
            Some((Decoration::Volatile, _)) => Self::VOLATILE,
            _ => Self::empty(),
        }
    }
}

/// By struct and member.
type Members = AHashMap<[u32; 2], Qualifiers>;

pub struct Qualified<'m> {
    module: &'m Module<'m>,
    /// By id. A type has those of all the members inside it, and a function those of its result.
    qualifiers: Vec<Qualifiers>,
}

impl<'m> Qualified<'m> {
    pub fn find(module: &'m Module<'m>) -> Self {
        let mut qualifiers = vec![Qualifiers::empty(); module.header.bound as usize];
        let (mut heirs, mut function) = (AHashMap::<u32, Vec<u32>>::new(), 0);
        let mut members = Members::new();
        for note in module.all(Spv::MemberDecorate) {
            *members.entry([note.arg(0), note.arg(1)]).or_default() |= Qualifiers::stated_by(note);
        }
        let mut inherit = |from: u32, heir: u32| heirs.entry(from).or_default().push(heir);
        for inst in &module.insts {
            qualifiers[inst.id as usize] = match inst.op {
                Spv::AccessChain | Spv::InBoundsAccessChain => members_on_path(module, &members, inst, 1),
                Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => {
                    members_on_path(module, &members, inst, 2)
                }
                _ => module.notes(inst.id).map(Qualifiers::stated_by).collect(),
            };
            let handles = inst.used_ids().filter(|&id| is_handle(module, id));
            match inst.op {
                Spv::TypeStruct | Spv::TypeArray | Spv::TypeRuntimeArray => {
                    inst.used_ids().for_each(|part| inherit(part, inst.id));
                }
                Spv::Function => function = inst.id,
                Spv::ReturnValue => handles.for_each(|result| inherit(result, function)),
                Spv::FunctionCall => {
                    let callee = module.function(inst.arg(0)).iter().take_while(|inst| inst.op != Spv::Label);
                    let parameters = callee.filter(|inst| inst.op == Spv::FunctionParameter);
                    parameters
                        .zip(&inst.args[1..])
                        .for_each(|(parameter, &argument)| inherit(argument, parameter.id));
                    inherit(inst.arg(0), inst.id);
                }
                Spv::Store if is_handle(module, inst.arg(1)) => {
                    inherit(inst.arg(1), base_of(module, inst.arg(0)))
                }
                _ if is_handle(module, inst.id) => handles.for_each(|source| inherit(source, inst.id)),
                _ => {}
            }
        }
        let mut changed: Vec<u32> =
            (0..module.header.bound).filter(|&id| !qualifiers[id as usize].is_empty()).collect();
        while let Some(id) = changed.pop() {
            let own = qualifiers[id as usize];
            for &heir in heirs.get(&id).into_iter().flatten() {
                if !qualifiers[heir as usize].contains(own) {
                    qualifiers[heir as usize] |= own;
                    changed.push(heir);
                }
            }
        }
        Self { module, qualifiers }
    }

    /// Of all that is read or written through a pointer or an image.
    pub fn of_access(&self, handle: u32) -> Qualifiers {
        let pointee = self.module.storage_class(handle).map_or(0, |_| self.module.pointee(handle).id);
        self.qualifiers[handle as usize] | self.qualifiers[pointee as usize]
    }
}

/// A pointer, an image, or an array of those.
fn is_handle(module: &Module, value: u32) -> bool {
    let op = module.innermost(module.def(value).ty).op;
    matches!(op, Spv::TypePointer | Spv::TypeUntypedPointerKHR | Spv::TypeImage | Spv::TypeSampledImage)
}

fn base_of(module: &Module, pointer: u32) -> u32 {
    let mut pointer = module.def(pointer);
    while pointer.is_access_chain() && module.def(pointer.arg(0)).position < pointer.position {
        pointer = module.def(pointer.arg(0));
    }
    pointer.id
}

fn members_on_path(module: &Module, members: &Members, chain: &Inst, first_index: usize) -> Qualifiers {
    let (mut ty, mut qualifiers) = (module.pointee(chain.arg(0)).id, Qualifiers::empty());
    for index in chain.args.iter().skip(first_index).map(|&index| module.constant(index).unwrap_or(0)) {
        qualifiers.extend(members.get(&[ty, index]).copied());
        ty = module.part_type(ty, index);
    }
    qualifiers
}
