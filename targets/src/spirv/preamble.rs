//! What a module says ahead of its types: entry points, modes, names and decorations.
//!
//! None of it becomes IR. The reader takes what passes need, and the writer returns for the rest.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{Failure, Flags};
use spirv::{Capability, FPFastMathMode, Op as Spv};

use super::words::{Entry, HEADER_WORDS, Header, Parts, Raw, at_word};

/// The most decorations that a module may have once its groups are expanded.
pub const MAX_DECORATIONS: usize = 1 << 22;

/// Each permission with the bit of `FPFastMathMode` that grants it.
pub const FAST_MATH_BITS: [(Flags, FPFastMathMode); 5] = [
    (Flags::NO_NAN, FPFastMathMode::NOT_NAN),
    (Flags::NO_INFINITY, FPFastMathMode::NOT_INF),
    (Flags::NO_SIGNED_ZERO, FPFastMathMode::NSZ),
    (Flags::CONTRACT, FPFastMathMode::ALLOW_CONTRACT),
    (Flags::REASSOCIATE, FPFastMathMode::ALLOW_REASSOC),
];

/// A decoration, with the opcode that spells it.
#[derive(Clone, Copy, Debug)]
pub struct Note<'w> {
    pub opcode: Spv,
    pub target: u32,
    pub member: Option<u32>,
    pub decoration: u32,
    pub parameters: &'w [u32],
    /// One more than the position of the target's previous note.
    previous: u32,
}

impl Note<'_> {
    /// The only parameter.
    pub fn number(&self) -> Result<u32, Failure> {
        match *self.parameters {
            [number] => Ok(number),
            _ => Err(Failure::invalid("a decoration has the wrong number of operands")),
        }
    }
}

pub struct Preamble<'w> {
    pub header: Header,
    /// The offset of the first instruction behind it.
    pub end: usize,
    /// What is to be read from there on.
    pub rest: Parts<'w>,
    pub capabilities: Vec<'w, u32>,
    pub entries: Vec<'w, Entry<'w>>,
    /// In the whole module, of which `entries` may list a part.
    pub has_several_entries: bool,
    pub modes: Vec<'w, Raw<'w>>,
    /// Each `OpExtInstImport` and `OpString`.
    pub definitions: Vec<'w, Raw<'w>>,
    /// The decorations that take ids.
    pub id_decorations: Vec<'w, Raw<'w>>,
    /// Groups may give an id the same decoration twice.
    pub has_groups: bool,
    memory_models: usize,
    /// A bit for each decoration's number, modulo 64.
    decorations_seen: u64,
    notes: Vec<'w, Note<'w>>,
    /// By id: one more than the position of its last note.
    last_notes: &'w mut [u32],
}

impl<'w> Preamble<'w> {
    pub fn read(words: &'w [u32], bump: &'w Bump) -> Result<Self, Failure> {
        let last_notes = bump.alloc_slice_fill_copy(Header::read(words)?.bound as usize, 0);
        Self::read_parts(words, Parts::WHOLE, last_notes, bump)
    }

    /// `last_notes` has a 0 for each id.
    pub fn read_parts(
        words: &'w [u32],
        mut parts: Parts<'w>,
        last_notes: &'w mut [u32],
        bump: &'w Bump,
    ) -> Result<Self, Failure> {
        let mut preamble = Self {
            header: Header::read(words)?,
            end: parts.next(HEADER_WORDS),
            rest: parts,
            has_several_entries: false,
            capabilities: Vec::with_capacity_in(8, bump),
            entries: Vec::new_in(bump),
            modes: Vec::new_in(bump),
            definitions: Vec::new_in(bump),
            id_decorations: Vec::new_in(bump),
            last_notes,
            has_groups: false,
            memory_models: 0,
            decorations_seen: 0,
            notes: Vec::with_capacity_in(64, bump),
        };
        while preamble.end < words.len() {
            let raw = Raw::read(words, preamble.end)?;
            if !preamble.take(raw).map_err(|failure| at_word(failure, raw.at))? {
                break;
            }
            preamble.end = preamble.rest.next(raw.end()).min(words.len());
        }
        if preamble.memory_models != 1 {
            let failure = Failure::invalid("a module needs one OpMemoryModel ahead of its types");
            return Err(at_word(failure, preamble.end));
        }
        preamble.capabilities.sort_unstable();
        preamble.has_several_entries = preamble.entries.len() > 1;
        Ok(preamble)
    }

    /// False for an instruction of a later section.
    #[inline(always)]
    fn take(&mut self, raw: Raw<'w>) -> Result<bool, Failure> {
        let Some(opcode) = raw.preamble_opcode() else { return Ok(false) };
        match opcode {
            Spv::Name | Spv::MemberName | Spv::Source | Spv::SourceContinued | Spv::SourceExtension => {}
            Spv::Capability => self.capabilities.push(raw.exactly::<1>()?[0]),
            Spv::MemoryModel => self.memory_models += raw.exactly::<2>().map(|_| 1)?,
            Spv::Extension | Spv::ModuleProcessed => {}
            Spv::DecorationGroup => self.has_groups = true,
            Spv::SamplerImageAddressingModeNV | Spv::Nop => {}
            Spv::EntryPoint => self.entries.push(Entry::read(raw)?),
            Spv::ExecutionMode | Spv::ExecutionModeId => self.modes.push(raw),
            Spv::ExtInstImport | Spv::String => self.definitions.push(raw),
            Spv::DecorateId | Spv::MemberDecorateIdEXT => self.id_decorations.push(raw),
            Spv::Decorate | Spv::DecorateString => {
                let ([target, decoration], parameters) = raw.split()?;
                self.add(Note { opcode, target, member: None, decoration, parameters, previous: 0 })?;
            }
            Spv::MemberDecorate | Spv::MemberDecorateString => {
                let ([target, member, decoration], parameters) = raw.split()?;
                self.add(Note { opcode, target, member: Some(member), decoration, parameters, previous: 0 })?;
            }
            Spv::GroupDecorate => {
                let ([group], targets) = raw.split()?;
                targets.iter().try_for_each(|&target| self.apply_group(group, target, None))?;
            }
            Spv::GroupMemberDecorate => {
                let ([group], targets) = raw.split()?;
                let mut pairs = targets.chunks_exact(2);
                pairs.try_for_each(|pair| self.apply_group(group, pair[0], Some(pair[1])))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[inline(always)]
    fn add(&mut self, note: Note<'w>) -> Result<(), Failure> {
        let target = note.target;
        let last = self.last_notes.get_mut(target as usize).ok_or_else(|| past_bound(target))?;
        if self.notes.len() == MAX_DECORATIONS {
            return Err(Failure::unsupported(format!("more than {MAX_DECORATIONS} decorations")));
        }
        self.decorations_seen |= 1 << (note.decoration % u64::BITS);
        self.notes.push(Note { previous: *last, ..note });
        *last = self.notes.len() as u32;
        Ok(())
    }

    fn apply_group(&mut self, group: u32, target: u32, member: Option<u32>) -> Result<(), Failure> {
        let mut next = *self.last_notes.get(group as usize).ok_or_else(|| past_bound(group))?;
        while next != 0 {
            let note = self.notes[next as usize - 1];
            let opcode = match (member, note.opcode) {
                (None, opcode) => opcode,
                (Some(_), Spv::DecorateString) => Spv::MemberDecorateString,
                (Some(_), _) => Spv::MemberDecorate,
            };
            self.add(Note { opcode, target, member: member.or(note.member), ..note })?;
            next = note.previous;
        }
        Ok(())
    }

    #[inline]
    pub fn is_decorated(&self, id: u32) -> bool {
        self.last_notes.get(id as usize).is_some_and(|&last| last != 0)
    }

    /// The decorations of an id and of its members, the last first.
    #[inline]
    pub fn notes(&self, id: u32) -> impl Iterator<Item = &Note<'w>> {
        let note = |link: u32| self.notes.get((link as usize).wrapping_sub(1));
        let last = self.last_notes.get(id as usize).and_then(|&link| note(link));
        std::iter::successors(last, move |later| note(later.previous))
    }

    /// The first parameter of a decoration of the id itself.
    #[inline]
    pub fn number(&self, id: u32, decoration: spirv::Decoration) -> Result<Option<u32>, Failure> {
        let mut notes = self.notes(id);
        notes.find(|note| note.decoration == decoration as u32).map(Note::number).transpose()
    }

    pub fn declares(&self, capability: Capability) -> bool {
        self.capabilities.binary_search(&(capability as u32)).is_ok()
    }

    /// Of every id and member.
    pub fn all_notes(&self) -> &[Note<'w>] {
        &self.notes
    }

    /// A decoration that is newer than the grammar.
    pub fn unknown_decoration(&self) -> Option<u32> {
        self.notes
            .iter()
            .map(|note| note.decoration)
            .find(|&number| spirv::Decoration::from_u32(number).is_none())
    }

    /// Whether anything has this decoration.
    pub fn uses(&self, decoration: spirv::Decoration) -> bool {
        let number = decoration as u32;
        self.decorations_seen >> (number % u64::BITS) & 1 != 0
            && self.notes.iter().any(|note| note.decoration == number)
    }
}

#[cold]
pub fn past_bound(id: u32) -> Failure {
    Failure::invalid(format!("%{id} is not below the id bound"))
}
