//! A module's instructions, indexed by id. It never changes; an [`Edit`](super::edit::Edit) notes the changes.

use std::ops::Range;

use ahash::{AHashMap, AHashSet};
use bumpalo::Bump;
use rspirv::grammar::OperandKind as Kind;
use shoal_components::Failure;
use spirv::{Capability, Decoration, ExecutionModel, GlslStd450Op, Op as Spv, StorageClass};

use super::operands;
use crate::spirv::grammar::{GRAMMAR, is_id};
use crate::spirv::words::{HEADER_WORDS, Header, Raw, Text};

/// A type or result that it lacks is 0.
#[derive(Clone, Copy)]
pub struct Inst<'w> {
    pub op: Spv,
    pub ty: u32,
    pub id: u32,
    /// The words behind the result.
    pub args: &'w [u32],
    /// Of each of those.
    pub kinds: &'w [Kind],
    /// Among the module's instructions.
    pub position: usize,
}

const NOTHING: Inst = Inst { op: Spv::Nop, ty: 0, id: 0, args: &[], kinds: &[], position: usize::MAX };

impl<'w> Inst<'w> {
    /// 0 if there is none.
    pub fn arg(&self, position: usize) -> u32 {
        self.args.get(position).copied().unwrap_or(0)
    }

    pub fn operands(&self) -> impl Iterator<Item = (Kind, u32)> + use<'w> {
        self.kinds.iter().copied().zip(self.args.iter().copied())
    }

    pub fn used_ids(&self) -> impl Iterator<Item = u32> + use<'w> {
        self.operands().filter(|&(kind, _)| is_id(kind)).map(|(_, id)| id)
    }

    /// Its arguments, with each id changed.
    pub fn map_ids(&self, mut change: impl FnMut(u32) -> u32) -> Vec<u32> {
        self.operands().map(|(kind, word)| if is_id(kind) { change(word) } else { word }).collect()
    }

    /// What an annotation gives its target or a member of that, and the parameters.
    pub fn decoration(&self) -> Option<(Decoration, &'w [u32])> {
        let position = self.kinds.iter().position(|&kind| kind == Kind::Decoration)?;
        Some((Decoration::from_u32(self.args[position])?, &self.args[position + 1..]))
    }

    /// The member that a name or an annotation is about.
    pub fn member(&self) -> Option<u32> {
        (self.kinds.get(1) == Some(&Kind::LiteralInteger)).then(|| self.arg(1))
    }

    pub fn is_access_chain(&self) -> bool {
        matches!(self.op, Spv::AccessChain | Spv::InBoundsAccessChain)
    }

    pub fn is_array_type(&self) -> bool {
        matches!(self.op, Spv::TypeArray | Spv::TypeRuntimeArray)
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.op, Spv::Variable | Spv::UntypedVariableKHR)
    }

    pub fn is_note(&self) -> bool {
        self.op.is_annotation() || matches!(self.op, Spv::Name | Spv::MemberName)
    }
}

pub struct EntryPoint<'m> {
    pub inst: &'m Inst<'m>,
    pub model: Option<ExecutionModel>,
    pub function: u32,
    /// The words ahead of the interface.
    pub head: &'m [u32],
    pub interface: &'m [u32],
}

pub struct Module<'w> {
    pub words: &'w [u32],
    pub header: Header,
    pub insts: Vec<Inst<'w>>,
    /// By id: the position of its definition.
    definitions: Vec<u32>,
    /// By id: the positions of its names and decorations, and of those of its members.
    notes: AHashMap<u32, Vec<usize>>,
    functions: AHashMap<u32, Range<usize>>,
    code_start: usize,
}

impl<'w> Module<'w> {
    pub fn read(words: &'w [u32], bump: &'w Bump) -> Result<Self, Failure> {
        let header = Header::read(words)?;
        let mut module = Self {
            words,
            header,
            insts: Vec::with_capacity(words.len() / 4),
            definitions: vec![u32::MAX; header.bound as usize],
            notes: AHashMap::default(),
            functions: AHashMap::default(),
            code_start: usize::MAX,
        };
        let (mut at, mut function, mut kinds) = (HEADER_WORDS, NOTHING, Vec::new());
        while at < words.len() {
            let raw = Raw::read(words, at)?;
            at = raw.end();
            let form = GRAMMAR.form(raw.opcode).ok_or_else(|| Failure::unsupported(raw.name()))?;
            let (mut args, position) = (raw.words, module.insts.len());
            let mut take = |is_there: bool| is_there.then(|| args.split_off_first().copied()).flatten();
            let [ty, id] = [take(form.has_type), take(form.has_result)].map(Option::unwrap_or_default);
            operands::classify(&module, form, args, &mut kinds)?;
            let inst = Inst { op: form.opcode, ty, id, args, kinds: bump.alloc_slice_copy(&kinds), position };
            if let Some(definition) = module.definitions.get_mut(id as usize).filter(|_| id != 0) {
                *definition = position as u32;
            }
            match inst.op {
                Spv::Function => (function, module.code_start) = (inst, module.code_start.min(position)),
                Spv::FunctionEnd => _ = module.functions.insert(function.id, function.position..position + 1),
                _ if inst.is_note() => module.notes.entry(inst.arg(0)).or_default().push(position),
                _ => {}
            }
            module.insts.push(inst);
        }
        module.code_start = module.code_start.min(module.insts.len());
        for inst in &module.insts {
            let mut ids = inst.used_ids().chain((inst.ty != 0).then_some(inst.ty));
            if let Some(id) = ids.find(|&id| module.def(id).id == 0) {
                return Err(Failure::unsupported(format!("Op{:?} is left without its %{id}", inst.op)));
            }
        }
        Ok(module)
    }

    /// An `OpNop` if there is none.
    pub fn def(&self, id: u32) -> &Inst<'w> {
        let position = self.definitions.get(id as usize);
        position.and_then(|&position| self.insts.get(position as usize)).unwrap_or(&NOTHING)
    }

    pub fn type_of(&self, value: u32) -> &Inst<'w> {
        self.def(self.def(value).ty)
    }

    /// All that is ahead of the functions.
    pub fn globals(&self) -> &[Inst<'w>] {
        &self.insts[..self.code_start]
    }

    pub fn code(&self) -> &[Inst<'w>] {
        &self.insts[self.code_start..]
    }

    /// Of the globals.
    pub fn all(&self, op: Spv) -> impl Iterator<Item = &Inst<'w>> {
        self.globals().iter().filter(move |inst| inst.op == op)
    }

    pub fn is_global_variable(&self, id: u32) -> bool {
        self.def(id).is_variable() && self.def(id).position < self.code_start
    }

    pub fn is_at_least(&self, minor_version: u32) -> bool {
        self.header.version >= 0x1_0000 | minor_version << 8
    }

    pub fn declares(&self, capability: Capability) -> bool {
        self.all(Spv::Capability).any(|inst| inst.arg(0) == capability as u32)
    }

    pub fn entry_points(&self) -> impl Iterator<Item = EntryPoint<'_>> {
        self.all(Spv::EntryPoint).map(|inst| {
            let listed = inst.kinds.iter().rev().take_while(|&&kind| is_id(kind)).count();
            let (head, interface) = inst.args.split_at(inst.args.len() - listed);
            EntryPoint {
                inst,
                model: ExecutionModel::from_u32(inst.arg(0)),
                function: inst.arg(1),
                head,
                interface,
            }
        })
    }

    pub fn function(&self, id: u32) -> &[Inst<'w>] {
        self.functions.get(&id).map_or(&[], |range| &self.insts[range.clone()])
    }

    /// The instructions of these functions, and of all that they call.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = u32>) -> impl Iterator<Item = &Inst<'w>> {
        let mut seen = AHashSet::new();
        let mut functions: Vec<u32> = roots.into_iter().filter(|&root| seen.insert(root)).collect();
        let mut next = 0;
        while let Some(&caller) = functions.get(next) {
            let calls = self.function(caller).iter().filter(|inst| inst.op == Spv::FunctionCall);
            functions.extend(calls.map(|call| call.arg(0)).filter(|&callee| seen.insert(callee)));
            next += 1;
        }
        functions.into_iter().flat_map(|function| self.function(function))
    }

    /// The global variables that a function and its callees name, each once.
    pub fn variables_used_by(&self, function: u32) -> Vec<u32> {
        let mut seen = AHashSet::new();
        let named = self.reached_from([function]).flat_map(Inst::used_ids);
        // A variable's initialiser may be another variable.
        let with_initialisers = named
            .filter(|&id| self.is_global_variable(id))
            .flat_map(|id| [id].into_iter().chain(self.def(id).used_ids()));
        with_initialisers.filter(|&id| self.is_global_variable(id) && seen.insert(id)).collect()
    }

    /// The names and decorations of an id and of its members.
    pub fn notes(&self, id: u32) -> impl Iterator<Item = &Inst<'w>> {
        self.notes.get(&id).into_iter().flatten().map(|&position| &self.insts[position])
    }

    /// What gives an id, or any member of it, a decoration.
    pub fn annotation(&self, id: u32, wanted: Decoration) -> Option<&Inst<'w>> {
        self.notes(id).find(|note| note.decoration().is_some_and(|(own, _)| own == wanted))
    }

    pub fn has(&self, id: u32, decoration: Decoration) -> bool {
        self.annotation(id, decoration).is_some()
    }

    /// The first parameter of a decoration.
    pub fn number(&self, id: u32, decoration: Decoration) -> Option<u32> {
        self.annotation(id, decoration)?.decoration()?.1.first().copied()
    }

    pub fn name(&self, id: u32) -> Option<String> {
        self.notes(id).find(|note| note.op == Spv::Name).map(|note| Text(&note.args[1..]).decode())
    }

    /// For messages.
    pub fn describe(&self, id: u32) -> String {
        self.name(id).filter(|name| !name.is_empty()).map_or(format!("%{id}"), |name| format!("{name:?}"))
    }

    /// The value of an integer that is constant and fits.
    pub fn constant(&self, id: u32) -> Option<u32> {
        match (self.def(id).op, self.def(id).args) {
            (Spv::Constant, &[value] | &[value, 0]) => Some(value),
            (Spv::ConstantNull, _) => Some(0),
            _ => None,
        }
    }

    /// `None` for a value that is no pointer.
    pub fn storage_class(&self, pointer: u32) -> Option<StorageClass> {
        let ty = self.type_of(pointer);
        let is_pointer = matches!(ty.op, Spv::TypePointer | Spv::TypeUntypedPointerKHR);
        StorageClass::from_u32(ty.arg(0)).filter(|_| is_pointer)
    }

    pub fn pointee(&self, pointer: u32) -> &Inst<'w> {
        self.def(self.type_of(pointer).arg(1))
    }

    /// A type without the arrays around it.
    pub fn innermost(&self, ty: u32) -> &Inst<'w> {
        let mut ty = self.def(ty);
        while ty.is_array_type() {
            ty = self.def(ty.arg(0));
        }
        ty
    }

    /// The type of a member or an element.
    pub fn part_type(&self, ty: u32, index: u32) -> u32 {
        let ty = self.def(ty);
        ty.arg(if ty.op == Spv::TypeStruct { index as usize } else { 0 })
    }

    /// The name of an extended instruction's set.
    pub fn set_of(&self, inst: &Inst) -> Option<Text<'w>> {
        let is_extended = matches!(inst.op, Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR);
        is_extended.then(|| Text(self.def(inst.arg(0)).args))
    }

    pub fn glsl_op(&self, inst: &Inst) -> Option<GlslStd450Op> {
        self.set_of(inst)
            .filter(|set| set.is("GLSL.std.450"))
            .and_then(|_| GlslStd450Op::from_u32(inst.arg(1)))
    }

    pub fn is_debug_info(&self, inst: &Inst) -> bool {
        self.set_of(inst).is_some_and(|set| {
            set.starts_with("NonSemantic.Shader.DebugInfo.") || set.is("OpenCL.DebugInfo.100")
        })
    }
}
