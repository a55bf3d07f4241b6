//! An index of a module with many entry points, so that compiling one of them reads only what it reaches.

use std::ops::Range;
use std::sync::Arc;

use ahash::AHashMap;
use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use rspirv::grammar::{OperandKind as Kind, OperandQuantifier as Quantifier};
use shoal_components::job::EntryPoint;
use shoal_components::{Failure, FlowIr};
use spirv::{BuiltIn, Decoration, MemoryAccess, Op as Spv};

use super::ids::Id;
use crate::spirv::grammar::{GRAMMAR, is_id};
use crate::spirv::preamble::Preamble;
use crate::spirv::words::{Entry, HEADER_WORDS, Parts, Raw, Text};

/// A module with no more entry points than this is read whole for each.
const FEW_ENTRY_POINTS: usize = 16;

/// What the reader is to read of a module, and its table of ids.
pub struct Scope<'r> {
    pub preamble: &'r Preamble<'r>,
    pub ids: &'r mut [Id],
}

/// What is known of the module that was read last, if reading it again would be slow.
#[derive(Default)]
pub struct LastModule(Option<Known>);

type Known = (Arc<[u32]>, Result<Library, Failure>);

impl LastModule {
    pub fn scope<'r>(
        &'r mut self,
        ir: &FlowIr,
        words: &'r Arc<[u32]>,
        bump: &'r Bump,
    ) -> Result<Scope<'r>, Failure> {
        let (_, library) = match self.0.take().filter(|(known, _)| Arc::ptr_eq(known, words)) {
            Some(known) => self.0.insert(known),
            None => match Preamble::read(words, bump) {
                Ok(preamble)
                    if ir.target.keeps_all_entry_points || preamble.entries.len() <= FEW_ENTRY_POINTS =>
                {
                    let ids = bump.alloc_slice_fill_copy(preamble.header.bound as usize, Id::UNDEFINED);
                    return Ok(Scope { preamble: bump.alloc(preamble), ids });
                }
                preamble => self.0.insert((words.clone(), preamble.map(|own| Library::new(words, &own)))),
            },
        };
        library.as_mut().map_err(|failure| failure.clone())?.scope(words, ir.job.entry.as_ref(), bump)
    }
}

/// Whole instructions, as word offsets.
type Span = Range<usize>;

struct Library {
    entries: AHashMap<EntryPoint, Span>,
    first_entry: Span,
    /// What holds for every entry point, and what is damaged.
    common: Vec<Span>,
    /// What defines or annotates each id, sorted by the id.
    by_id: Vec<(u32, Span)>,
    /// What the last entry point reached. The tables below are blank but for the ids in there.
    reached: Vec<Span>,
    is_reached: Vec<bool>,
    ids: Vec<Id>,
    last_notes: Vec<u32>,
}

impl Library {
    fn new(words: &[u32], preamble: &Preamble) -> Self {
        let bound = preamble.header.bound as usize;
        let mut library = Self {
            entries: AHashMap::new(),
            first_entry: 0..0,
            common: Vec::new(),
            by_id: Vec::new(),
            reached: Vec::new(),
            is_reached: vec![false; bound],
            ids: vec![Id::UNDEFINED; bound],
            last_notes: vec![0; bound],
        };
        let (mut at, mut workgroup_size) = (HEADER_WORDS, None);
        while at < words.len() {
            let Ok((raw, end)) = instruction_or_function(words, at) else {
                library.common.push(at..words.len());
                break;
            };
            let result = library.add(raw, at..end).map(|id| preamble.number(id, Decoration::BuiltIn));
            if result == Some(Ok(Some(BuiltIn::WorkgroupSize as u32))) {
                workgroup_size = Some(at..end);
            }
            at = end;
        }
        library.common.extend(workgroup_size);
        library.by_id.sort_by_key(|&(id, _)| id);
        library
    }

    /// Returns the id that the span defines.
    fn add(&mut self, raw: Raw, span: Span) -> Option<u32> {
        let form = GRAMMAR.form(raw.opcode);
        let result =
            form.filter(|form| form.has_result).and_then(|form| raw.words.get(usize::from(form.has_type)));
        let (owners, step) = match form.map(|form| form.opcode) {
            Some(Spv::EntryPoint) => {
                let entry = Entry::read(raw).ok()?;
                if self.entries.is_empty() {
                    self.first_entry = span.clone();
                }
                self.entries
                    .entry(EntryPoint { name: entry.name.decode(), stage: entry.stage })
                    .or_insert(span);
                return None;
            }
            _ if result.is_some() => (result.map(std::slice::from_ref), 1),
            Some(opcode) if opcode.is_debug() || opcode == Spv::Nop => return None,
            Some(Spv::GroupDecorate) => (raw.words.get(1..), 1),
            Some(Spv::GroupMemberDecorate) => (raw.words.get(1..), 2),
            Some(Spv::ExecutionMode | Spv::ExecutionModeId | Spv::TypeForwardPointer) => {
                (raw.words.get(..1), 1)
            }
            Some(opcode) if opcode.is_annotation() => (raw.words.get(..1), 1),
            _ => (None, 1),
        };
        match owners {
            Some(owners) => self.by_id.extend(owners.iter().step_by(step).map(|&id| (id, span.clone()))),
            None => self.common.push(span),
        }
        result.copied()
    }

    fn scope<'r>(
        &'r mut self,
        words: &'r [u32],
        entry: Option<&EntryPoint>,
        bump: &'r Bump,
    ) -> Result<Scope<'r>, Failure> {
        self.clear_tables(words);
        self.reached.extend_from_slice(&self.common);
        self.reached.extend(entry.map_or(Some(&self.first_entry), |entry| self.entries.get(entry)).cloned());
        self.follow_ids(words, bump);
        self.reached.sort_unstable_by_key(|span| span.start);
        self.reached.dedup();
        let mut preamble = Preamble::read_parts(words, Parts(&self.reached), &mut self.last_notes, bump)?;
        preamble.has_several_entries = true;
        Ok(Scope { preamble: bump.alloc(preamble), ids: &mut self.ids })
    }

    fn clear_tables(&mut self, words: &[u32]) {
        let bound = self.ids.len();
        let named = self.reached.drain(..).flat_map(|span| &words[span]).map(|&word| word as usize);
        for id in named.filter(|&id| id < bound) {
            (self.is_reached[id], self.ids[id], self.last_notes[id]) = (false, Id::UNDEFINED, 0);
        }
    }

    fn follow_ids(&mut self, words: &[u32], bump: &Bump) {
        let (mut named, mut visited) = (BumpVec::new_in(bump), 0);
        while let Some(Span { start: mut at, end }) = self.reached.get(visited).cloned() {
            visited += 1;
            while let Some(raw) = (at < end).then(|| Raw::read(words, at).ok()).flatten() {
                list_ids(raw, &mut named);
                at = raw.end();
            }
            for id in named.drain(..) {
                if self.is_reached.get_mut(id as usize).is_some_and(|seen| !std::mem::replace(seen, true)) {
                    let own = &self.by_id[self.by_id.partition_point(|&(other, _)| other < id)..];
                    self.reached.extend(own.iter().take_while(|row| row.0 == id).map(|row| row.1.clone()));
                }
            }
        }
    }
}

/// The instruction at an offset, and its end or that of the function which it starts.
fn instruction_or_function(words: &[u32], at: usize) -> Result<(Raw<'_>, usize), Failure> {
    let first = Raw::read(words, at)?;
    let mut last = first;
    while first.is(Spv::Function) && !last.is(Spv::FunctionEnd) {
        last = Raw::read(words, last.end())?;
    }
    Ok((first, last.end()))
}

/// Adds every id that an instruction defines or needs. Behind a mask it may take a literal for one.
fn list_ids(raw: Raw, ids: &mut BumpVec<u32>) -> Option<()> {
    let form = GRAMMAR.form(raw.opcode)?;
    let (own, mut rest) =
        raw.words.split_at_checked(usize::from(form.has_type) + usize::from(form.has_result))?;
    ids.extend_from_slice(own);
    let has_id_parameters =
        matches!(form.opcode, Spv::ExecutionModeId | Spv::DecorateId | Spv::MemberDecorateIdEXT);
    for operand in form.operands {
        let literals = match operand.kind {
            kind if is_id(kind) && operand.quantifier != Quantifier::ZeroOrMore => {
                ids.push(*rest.split_off_first()?);
                continue;
            }
            Kind::LiteralString => {
                rest = Text::split(rest).ok()?.1;
                continue;
            }
            // A group's targets need the group, but not each other.
            _ if form.opcode == Spv::GroupDecorate => break,
            kind if is_id(kind) || kind == Kind::PairIdRefIdRef => 0,
            Kind::MemoryAccess => 1 + usize::from(rest.first()? & MemoryAccess::ALIGNED.bits() != 0),
            Kind::ImageOperands
            | Kind::TensorOperands
            | Kind::TensorAddressingOperands
            | Kind::LiteralSpecConstantOpInteger => 1,
            Kind::Decoration | Kind::ExecutionMode if has_id_parameters => 1,
            _ => {
                rest.split_off_first()?;
                continue;
            }
        };
        ids.extend_from_slice(rest.get(literals..)?);
        break;
    }
    Some(())
}
