//! Decodes a module's words straight into columns.
//!
//! Gives: the whole module for a target that keeps it. For any other, one entry point with the
//! functions that it reaches, no debug information, and frozen specialisation constants.

mod access;
mod constants;
mod debug_info;
mod decorations;
mod functions;
mod ids;
mod instructions;
mod invariance;
mod library;
mod matrices;
mod modes;
mod operands;
mod pointers;
mod state;
mod twins;
mod types;
mod unchanged;
mod unlegalised;

use ahash::AHashMap;
use bevy_ecs::system::Local;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::job::Source;
use shoal_components::view::EditFlow;
use shoal_components::{
    Contents, Failure, FailureKind, Flags, FlowIr, FunctionId, Operand, Origin, TypeId, ValueId, text,
};
use shoal_systems::verify;
use spirv::{Capability, CooperativeMatrixUse, Op as Spv};

pub use self::access::access_flags;
use self::ids::{Forward, Id, Meaning};
use self::library::{LastModule, Scope};
use self::pointers::Untyped;
pub use self::twins::COPY_LOGICAL_VERSION;
use super::debug_info::OPENCL_SET;
use super::grammar::{Form, GRAMMAR, Grammar};
use super::legalize;
use super::preamble::Preamble;
use super::words::{Entry, Raw, Text, at_word};

/// No machine target has these. The first two also change what the rest of a module means.
const UNMODELLED_CAPABILITIES: [Capability; 3] =
    [Capability::Kernel, Capability::GraphARM, Capability::DescriptorHeapEXT];

pub fn read(mut code: EditFlow, mut last_module: Local<LastModule>) {
    code.each_shader(|ir, bump| {
        let job = ir.job;
        match &job.source {
            Source::Spirv(words) => read_module(ir, words, last_module.scope(ir, words, bump)?, bump),
            Source::Text(source) => text::parse(ir, source).and_then(|()| admit_stage(ir)),
        }?;
        let verify = if ir.shader.awaits_legalizing { legalize::admit } else { verify::input };
        if ir.finished { Ok(()) } else { verify(ir, bump).and_then(|()| state::admit(ir)) }
    });
}

fn read_module(ir: &mut FlowIr, words: &[u32], scope: Scope, bump: &Bump) -> Result<(), Failure> {
    let mut reader = Reader::new(ir, words, scope.preamble, scope.ids, bump)?;
    let Err(failure) = reader.read_all() else { return Ok(()) };
    let failure = match reader.ir.cursor.origin.at {
        0 => failure,
        at => at_word(failure, at as usize),
    };
    if !(reader.past_grammar && reader.reads_whole_module) {
        return Err(failure);
    }
    unchanged::copy(reader.ir, words, failure)
}

struct Reader<'r, 'a> {
    /// Its cursor holds the current block and instruction.
    ir: &'r mut FlowIr<'a>,
    bump: &'r Bump,
    words: &'r [u32],
    grammar: &'static Grammar,
    preamble: &'r Preamble<'r>,
    /// The one that a machine target compiles.
    entry: Option<Entry<'r>>,
    /// Its interface, sorted.
    interface: &'r [u32],
    ids: &'r mut [Id],
    forwards: Vec<'r, Forward>,
    /// The operands of the instruction that is being decoded by its grammar.
    operands: Vec<'r, Operand>,
    /// By function row: where it starts.
    function_offsets: Vec<'r, u32>,
    function: FunctionId,
    /// By position among the preamble's definitions.
    preamble_values: &'r mut [ValueId],
    /// What float instructions of 16, 32 and 64 bits may assume unless they are decorated.
    permissions: [Flags; 3],
    /// The coherence and volatility that anything in the module is decorated with.
    any_access_flags: Flags,
    /// By interned type: the same, for the members inside it.
    inner_access_flags: Vec<'r, Flags>,
    /// The cooperative matrix types that have become arrays.
    matrices: AHashMap<TypeId, CooperativeMatrixUse>,
    lane_number: ValueId,
    untyped: Untyped,
    reads_whole_module: bool,
    has_opaque_types: bool,
    has_invariant: bool,
    has_frozen_constants: bool,
    /// The failure is that the module is newer than the grammar.
    past_grammar: bool,
}

impl<'r, 'a> Reader<'r, 'a> {
    fn new(
        ir: &'r mut FlowIr<'a>,
        words: &'r [u32],
        preamble: &'r Preamble<'r>,
        ids: &'r mut [Id],
        bump: &'r Bump,
    ) -> Result<Self, Failure> {
        let entry = choose_entry(ir, preamble)?;
        let interface = bump.alloc_slice_copy(entry.map_or(&[][..], |entry| entry.interface));
        interface.sort_unstable();
        ir.shader.version = preamble.header.version;
        ir.shader.storage_only = storage_only_widths(ir, preamble);
        ir.shader.awaits_legalizing = legalize::awaits_legalizing(ir, words);
        ir.shader.globals = ir.add_block();
        ir.insert_at_end(ir.shader.globals);
        Ok(Self {
            bump,
            words,
            grammar: &GRAMMAR,
            preamble,
            entry: entry.filter(|_| !ir.target.keeps_all_entry_points),
            interface,
            ids,
            forwards: Vec::new_in(bump),
            operands: Vec::with_capacity_in(16, bump),
            function_offsets: Vec::new_in(bump),
            function: FunctionId::NONE,
            preamble_values: bump.alloc_slice_fill_copy(preamble.definitions.len(), ValueId::NONE),
            permissions: [Flags::PERMISSIONS; 3],
            any_access_flags: Flags::empty(),
            inner_access_flags: Vec::new_in(bump),
            matrices: AHashMap::default(),
            lane_number: ValueId::NONE,
            untyped: Untyped::default(),
            reads_whole_module: ir.target.keeps_all_entry_points,
            has_opaque_types: false,
            has_invariant: false,
            has_frozen_constants: false,
            past_grammar: false,
            ir,
        })
    }

    fn read_all(&mut self) -> Result<(), Failure> {
        let refused = &UNMODELLED_CAPABILITIES[..if self.reads_whole_module { 2 } else { 3 }];
        if let Some(capability) = refused.iter().find(|&&own| self.preamble.declares(own)) {
            return Err(self.unknown(format!("the {capability:?} capability")));
        }
        if !self.reads_whole_module
            && let Some(number) = self.preamble.unknown_decoration()
        {
            return Err(self.unknown(format!("decoration {number}")));
        }
        for &raw in &self.preamble.definitions {
            self.ir.cursor.origin = Origin::at(raw.at as u32);
            self.read_string_or_import(raw)?;
        }
        let modes = self.modes_by_entry();
        self.read_float_modes(modes)?;
        let (mut at, mut parts) = (self.preamble.end, self.preamble.rest);
        while at < self.words.len() {
            let (raw, form) = self.fetch(at)?;
            if form.opcode == Spv::Function {
                break;
            }
            self.read_global(raw, form)?;
            at = parts.next(raw.end());
        }
        self.check_interfaces()?;
        self.admit_modes()?;
        self.read_modes(modes)?;
        self.read_functions(at)?;
        self.admit_decorations()?;
        self.keep_id_annotations()?;
        self.resolve_forwards()?;
        self.respell_pointers()?;
        if self.has_invariant {
            invariance::protect(self.ir, self.bump);
        }
        Ok(())
    }

    fn check_interfaces(&mut self) -> Result<(), Failure> {
        self.ir.cursor.origin = Origin::NONE;
        let mut ids = self.preamble.entries.iter().flat_map(|entry| entry.interface);
        match ids.find(|&&id| !matches!(self.id(id).meaning, Meaning::Value | Meaning::Nothing)) {
            Some(id) => {
                Err(Failure::invalid(format!("%{id} of an entry point's interface is not a global variable")))
            }
            None => Ok(()),
        }
    }

    /// Makes the instruction at this offset the current one.
    #[inline(always)]
    fn fetch(&mut self, at: usize) -> Result<(Raw<'r>, &'static Form), Failure> {
        let raw = Raw::read(self.words, at)?;
        self.ir.cursor.origin = Origin::at(at as u32);
        match self.grammar.form(raw.opcode) {
            Some(form) => Ok((raw, form)),
            None => Err(self.unknown(raw.name())),
        }
    }

    #[cold]
    fn unknown(&mut self, what: String) -> Failure {
        self.past_grammar = true;
        Failure::unsupported(what)
    }

    fn read_global(&mut self, raw: Raw<'r>, form: &Form) -> Result<(), Failure> {
        match form.opcode {
            Spv::Variable => self.read_variable(raw),
            Spv::UntypedVariableKHR if !self.reads_whole_module => self.read_untyped_variable(raw),
            Spv::Undef => self.read_undef(raw),
            Spv::Line | Spv::NoLine | Spv::Nop => Ok(()),
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => self.read_extended(raw),
            opcode if opcode.is_type() => self.read_type(raw, form),
            opcode if opcode.is_constant() || opcode == Spv::UntypedVariableKHR => {
                self.read_constant(raw, form)
            }

            _ => Err(misplaced(raw, "among the types and globals")),
        }
    }

    fn read_string_or_import(&mut self, raw: Raw<'r>) -> Result<(), Failure> {
        let ([id], rest) = raw.split()?;
        let (text, _) = Text::split(rest)?;
        let meaning = match () {
            () if raw.is(Spv::String) => Meaning::String,
            () if text.is("GLSL.std.450") => Meaning::GlslSet,
            () if text.starts_with("NonSemantic.Shader.DebugInfo.") => Meaning::DebugInfoSet,
            () if text.is("NonSemantic.DebugPrintf") || text.is("NonSemantic.DebugBreak") => {
                Meaning::PrintSet
            }
            () if text.starts_with("NonSemantic.") => Meaning::NonSemanticSet,
            () if self.reads_whole_module && text.starts_with("SPV_AMD_") => Meaning::IdOperandSet,
            () if text.is(OPENCL_SET) => Meaning::OpenClDebugInfoSet,
            () => Meaning::UnknownSet,
        };
        self.define(id, meaning, raw.at as u32)
    }
}

fn storage_only_widths(ir: &FlowIr, preamble: &Preamble) -> Contents {
    let narrow = [
        (Capability::Float16, Contents::HALVES),
        (Capability::Int16, Contents::SHORTS),
        (Capability::Int8, Contents::BYTES),
    ];
    narrow
        .iter()
        .filter(|row| ir.target.keeps_all_entry_points && !preamble.declares(row.0))
        .map(|row| row.1)
        .collect()
}

/// Sets the shader's stage before anything can fail for another reason.
fn choose_entry<'w>(ir: &mut FlowIr, preamble: &Preamble<'w>) -> Result<Option<Entry<'w>>, Failure> {
    let mut entries = preamble.entries.iter().copied();
    let entry = match ir.job.entry.as_ref().filter(|_| !ir.target.keeps_all_entry_points) {
        Some(wanted) => {
            ir.shader.stage = wanted.stage;
            let entry =
                entries.find(|entry| entry.stage == wanted.stage && entry.name.decode() == wanted.name);
            let missing = || format!("the module has no {} entry point {:?}", wanted.stage, wanted.name);
            entry.ok_or_else(|| Failure::invalid(missing()))?
        }
        None => match entries.next() {
            Some(entry) => entry,
            None if ir.target.keeps_all_entry_points => return Ok(None),
            None => return Err(Failure::invalid("the module has no entry point")),
        },
    };
    ir.shader.stage = entry.stage;
    admit_stage(ir).map(|()| Some(entry))
}

fn admit_stage(ir: &FlowIr) -> Result<(), Failure> {
    if ir.target.stages.is_empty() || ir.target.stages.contains(&ir.shader.stage) {
        return Ok(());
    }
    Err(Failure::new(FailureKind::Skipped, format!("{} has no {} stage", ir.target.name, ir.shader.stage)))
}

#[cold]
fn misplaced(raw: Raw, place: &str) -> Failure {
    Failure::invalid(format!("{} may not appear {place}", raw.name()))
}
