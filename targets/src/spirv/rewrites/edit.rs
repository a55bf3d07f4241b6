//! The changes to a module, and the module that they give.

use ahash::{AHashMap, AHashSet};
use shoal_components::Failure;
use spirv::{Capability, NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv, StorageClass};

use super::module::{Inst, Module};
use crate::spirv::assembler::string_words;
use crate::spirv::words::{HEADER_WORDS, MAX_ID_BOUND, MAX_INSTRUCTION_WORDS, Text};

/// A part of a module that can be added to.
#[derive(Clone, Copy)]
pub enum Section {
    Capabilities,
    Extensions,
    Names,
    Annotations,
    Globals,
    Functions,
}

/// Where a new instruction goes: behind those that were put there earlier.
#[derive(Clone, Copy)]
pub enum Place {
    EndOf(Section),
    Before(usize),
}

impl From<Section> for Place {
    fn from(section: Section) -> Self {
        Self::EndOf(section)
    }
}

impl From<&Inst<'_>> for Place {
    fn from(inst: &Inst) -> Self {
        Self::Before(inst.position)
    }
}

pub struct Edit<'m> {
    module: &'m Module<'m>,
    pub version: u32,
    pub bound: u32,
    pub warnings: Vec<String>,
    additions: [Vec<u32>; Section::Functions as usize + 1],
    /// By position.
    insertions: AHashMap<usize, Vec<u32>>,
    /// By position.
    is_dropped: Vec<bool>,
    removed: AHashSet<u32>,
    renames: AHashMap<u32, u32>,
    /// Types and constants, by their words without the result. The module's own come in on first use.
    declared: Option<AHashMap<Vec<u32>, u32>>,
    overflowed: bool,
}

impl<'m> Edit<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        Self {
            module,
            version: module.header.version,
            bound: module.header.bound,
            warnings: Vec::new(),
            additions: Default::default(),
            insertions: AHashMap::default(),
            is_dropped: vec![false; module.insts.len()],
            removed: AHashSet::default(),
            renames: AHashMap::default(),
            declared: None,
            overflowed: false,
        }
    }

    pub fn fresh_id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    /// A type or result that the instruction lacks is 0.
    pub fn put(&mut self, place: impl Into<Place>, op: Spv, [ty, id]: [u32; 2], args: &[u32]) {
        let words = match place.into() {
            Place::EndOf(section) => &mut self.additions[section as usize],
            Place::Before(position) => self.insertions.entry(position).or_default(),
        };
        self.overflowed |= append(words, op, [ty, id], args.iter().copied()) > MAX_INSTRUCTION_WORDS;
    }

    /// Puts an instruction with a new result.
    pub fn emit(&mut self, place: impl Into<Place>, op: Spv, ty: u32, args: &[u32]) -> u32 {
        let id = self.fresh_id();
        self.put(place, op, [ty, id], args);
        id
    }

    /// The result keeps its id.
    pub fn replace(&mut self, inst: &Inst, op: Spv, ty: u32, args: &[u32]) {
        self.put(inst, op, [ty, inst.id], args);
        self.is_dropped[inst.position] = true;
    }

    pub fn set_args(&mut self, inst: &Inst, args: &[u32]) {
        if args != inst.args {
            self.replace(inst, inst.op, inst.ty, args);
        }
    }

    /// Its names and decorations go too, and debug information forgets it.
    pub fn remove(&mut self, inst: &Inst) {
        self.is_dropped[inst.position] = true;
        self.removed.insert(inst.id);
    }

    /// In each instruction that is not otherwise changed.
    pub fn rename(&mut self, old: u32, new: u32) {
        self.renames.insert(old, new);
    }

    pub fn renamed(&self, id: u32) -> u32 {
        self.renames.get(&id).copied().unwrap_or(id)
    }

    /// Finds or adds a type or a constant that has no decorations.
    pub fn declare(&mut self, op: Spv, ty: u32, args: &[u32]) -> u32 {
        let key = |op: Spv, ty: u32, args: &[u32]| [&[op as u32, ty], args].concat();
        let module = self.module;
        let declared = self.declared.get_or_insert_with(|| {
            let plain = module.globals().iter().rev().filter(|inst| {
                (inst.op.is_type() || inst.op.is_constant())
                    && !module.notes(inst.id).any(|note| note.op.is_annotation())
            });
            plain.map(|inst| (key(inst.op, inst.ty, inst.args), inst.id)).collect()
        });
        let id = *declared.entry(key(op, ty, args)).or_insert(self.bound);
        if id == self.bound { self.emit(Section::Globals, op, ty, args) } else { id }
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: u32) -> u32 {
        self.declare(Spv::TypePointer, 0, &[class as u32, pointee])
    }

    pub fn word_constant(&mut self, value: u32) -> u32 {
        let ty = self.declare(Spv::TypeInt, 0, &[32, 0]);
        self.declare(Spv::Constant, ty, &[value])
    }

    pub fn name(&mut self, id: u32, name: &str) {
        self.put(Section::Names, Spv::Name, [0; 2], &[vec![id], string_words(name)].concat());
    }

    pub fn copy_decorations(&mut self, from: u32, to: u32) {
        for note in self.module.notes(from).filter(|note| note.op.is_annotation()) {
            self.put(Section::Annotations, note.op, [0; 2], &[&[to], &note.args[1..]].concat());
        }
    }

    pub fn require_capability(&mut self, capability: Capability) {
        if !self.module.declares(capability) {
            self.put(Section::Capabilities, Spv::Capability, [0; 2], &[capability as u32]);
        }
    }

    pub fn require_extension(&mut self, name: &str) {
        if !self.module.all(Spv::Extension).any(|inst| Text(inst.args).is(name)) {
            self.put(Section::Extensions, Spv::Extension, [0; 2], &string_words(name));
        }
    }

    pub fn finish(mut self) -> Result<Vec<u32>, Failure> {
        self.forget_removed_ids();
        if self.overflowed {
            return Err(Failure::unsupported(format!(
                "an instruction grows past {MAX_INSTRUCTION_WORDS} words"
            )));
        }
        if self.bound > MAX_ID_BOUND {
            return Err(Failure::unsupported(format!("the output needs more than {MAX_ID_BOUND} ids")));
        }
        let mut words = self.module.words[..HEADER_WORDS].to_vec();
        (words[1], words[3]) = (self.version, self.bound);
        let mut section = 0;
        for inst in &self.module.insts {
            while section < section_of(inst) as usize {
                words.extend(&self.additions[section]);
                section += 1;
            }
            words.extend(self.insertions.get(&inst.position).into_iter().flatten());
            if !self.is_dropped[inst.position] {
                let head = [inst.ty, inst.id].map(|id| self.renamed(id));
                append(&mut words, inst.op, head, inst.map_ids(|id| self.renamed(id)));
            }
        }
        words.extend(self.additions[section..].iter().flatten());
        Ok(words)
    }

    fn forget_removed_ids(&mut self) {
        let module = self.module;
        for inst in &module.insts {
            let is_lost = |id: &u32| self.removed.contains(id) && !self.renames.contains_key(id);
            if inst.is_note() {
                self.is_dropped[inst.position] |=
                    self.removed.contains(&inst.arg(0)) || inst.used_ids().any(|id| is_lost(&id));
            } else if let Some(lost) = inst.used_ids().find(is_lost).filter(|_| module.is_debug_info(inst)) {
                if inst.arg(1) == DebugOp::DebugGlobalVariable as u32 {
                    let none =
                        self.emit(inst, Spv::ExtInst, inst.ty, &[inst.arg(0), DebugOp::DebugInfoNone as u32]);
                    self.set_args(inst, &inst.map_ids(|id| if id == lost { none } else { id }));
                } else {
                    self.is_dropped[inst.position] = true;
                }
            }
        }
    }
}

/// The section that an instruction is in at the earliest.
fn section_of(inst: &Inst) -> Section {
    match inst.op {
        Spv::Capability => Section::Capabilities,
        Spv::Extension => Section::Extensions,
        Spv::Function => Section::Functions,
        op if op.is_annotation() || op == Spv::ModuleProcessed => Section::Annotations,
        op if op.is_type() || matches!(op, Spv::Line | Spv::NoLine) => Section::Globals,
        _ => Section::Names,
    }
}

/// Returns the instruction's length.
fn append(words: &mut Vec<u32>, op: Spv, head: [u32; 2], args: impl IntoIterator<Item = u32>) -> usize {
    let start = words.len();
    words.push(op as u32);
    words.extend(head.into_iter().filter(|&id| id != 0).chain(args));
    let length = words.len() - start;
    words[start] |= (length as u32) << 16;
    length
}
