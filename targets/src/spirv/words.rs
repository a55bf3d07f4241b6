//! A module's words: its header, its instructions and their strings.

use std::ops::Range;

use shoal_components::job::{EntryPoint, Source};
use shoal_components::{Failure, Scalar, Stage, TypeId, sign_extend};
use spirv::{MAGIC_NUMBER, Op as Spv};

pub const HEADER_WORDS: usize = 5;
/// SPIR-V's own universal limit.
pub const MAX_ID_BOUND: u32 = 4_194_303;
pub const MAX_INSTRUCTION_WORDS: usize = 0xffff;
/// 64 MiB.
pub const MAX_MODULE_WORDS: usize = 1 << 24;

pub fn is_spirv(start: &[u8]) -> bool {
    start.starts_with(&MAGIC_NUMBER.to_le_bytes()) || start.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// A module as a file holds it, in either byte order.
pub fn source_from_bytes(bytes: &[u8]) -> Result<Source, Failure> {
    if !is_spirv(bytes) {
        return Err(Failure::invalid("not a SPIR-V module"));
    }
    let (words, rest) = bytes.as_chunks();
    if !rest.is_empty() {
        let cause = "the module is cut off or damaged: its size is not a whole number of 32-bit words";
        return Err(Failure::invalid(cause).at(format!("{} bytes", bytes.len())));
    }
    Ok(Source::Spirv(if bytes.starts_with(&MAGIC_NUMBER.to_be_bytes()) {
        words.iter().map(|&word| u32::from_be_bytes(word)).collect()
    } else {
        words.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }))
}

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub version: u32,
    pub bound: u32,
}

impl Header {
    pub fn read(words: &[u32]) -> Result<Self, Failure> {
        let &[magic, version, _, bound, _, ..] = words else {
            return Err(Failure::invalid("the module is shorter than a SPIR-V header"));
        };
        if magic != MAGIC_NUMBER {
            return Err(Failure::invalid("the module does not start with SPIR-V's magic number"));
        }
        let [high, major, minor, low] = version.to_be_bytes();
        if high != 0 || low != 0 || major == 0 {
            return Err(Failure::invalid(format!("{version:#010x} is not a SPIR-V version")));
        }
        if major != 1 || minor > 6 {
            return Err(Failure::unsupported(format!("SPIR-V {major}.{minor}")));
        }
        if bound > MAX_ID_BOUND {
            return Err(Failure::invalid(format!("the id bound is past the limit of {MAX_ID_BOUND}")));
        }
        if words.len() > MAX_MODULE_WORDS {
            let mebibytes = MAX_MODULE_WORDS >> 18;
            return Err(Failure::unsupported(format!("the module is past the limit of {mebibytes} MiB")));
        }
        Ok(Self { version, bound })
    }
}

/// The stretches of a module that are to be read, in order, as word offsets.
#[derive(Clone, Copy, Debug)]
pub struct Parts<'w>(pub &'w [Range<usize>]);

impl Parts<'_> {
    pub const WHOLE: Self = Self(std::slice::from_ref(&(HEADER_WORDS..usize::MAX)));

    /// The first offset from `at` on that is to be read, or `usize::MAX`. `at` may only grow.
    #[inline]
    pub fn next(&mut self, at: usize) -> usize {
        while self.0.first().is_some_and(|part| part.end <= at) {
            self.0 = &self.0[1..];
        }
        self.0.first().map_or(usize::MAX, |part| part.start.max(at))
    }
}

/// One instruction, not yet decoded.
#[derive(Clone, Copy, Debug)]
pub struct Raw<'w> {
    /// Its word offset in the module.
    pub at: usize,
    pub opcode: u32,
    /// Every word but the first.
    pub words: &'w [u32],
}

impl<'w> Raw<'w> {
    #[inline]
    pub fn read(module: &'w [u32], at: usize) -> Result<Self, Failure> {
        let first = module.get(at).copied().unwrap_or(0);
        match module.get(at + 1..at + (first >> 16) as usize) {
            Some(words) => Ok(Self { at, opcode: first & 0xffff, words }),
            None => Err(cut_short(module, at)),
        }
    }

    /// A module's instructions, up to any that is cut short.
    pub fn all(module: &'w [u32]) -> impl Iterator<Item = Self> {
        let read = move |at| Self::read(module, at).ok();
        std::iter::successors(read(HEADER_WORDS), move |raw| read(raw.end()))
    }

    /// Where the next instruction starts.
    #[inline]
    pub fn end(self) -> usize {
        self.at + 1 + self.words.len()
    }

    #[inline]
    pub fn is(self, opcode: Spv) -> bool {
        self.opcode == opcode as u32
    }

    /// Decoding any opcode is slow, so those that make up most of a preamble are tried first.
    #[inline(always)]
    pub fn preamble_opcode(self) -> Option<Spv> {
        let frequent = [Spv::Name, Spv::Decorate, Spv::MemberDecorate, Spv::MemberName];
        frequent.into_iter().find(|&opcode| self.is(opcode)).or_else(|| Spv::from_u32(self.opcode))
    }

    /// Its first `N` words, and the rest.
    #[inline]
    pub fn split<const N: usize>(self) -> Result<([u32; N], &'w [u32]), Failure> {
        match self.words.split_first_chunk() {
            Some((&first, rest)) => Ok((first, rest)),
            None => Err(self.wrong_length("few")),
        }
    }

    #[inline]
    pub fn exactly<const N: usize>(self) -> Result<[u32; N], Failure> {
        let (words, rest) = self.split()?;
        if rest.is_empty() { Ok(words) } else { Err(self.wrong_length("many")) }
    }

    #[cold]
    pub fn wrong_length(self, few_or_many: &str) -> Failure {
        at_word(Failure::invalid(format!("{} has too {few_or_many} operands", self.name())), self.at)
    }

    pub fn name(self) -> String {
        Spv::from_u32(self.opcode).map_or(format!("opcode {}", self.opcode), |opcode| format!("Op{opcode:?}"))
    }
}

#[cold]
fn cut_short(module: &[u32], at: usize) -> Failure {
    let cause = match module.get(at) {
        None => "the module ends inside a function",
        Some(first) if first >> 16 == 0 => "an instruction has a length of zero",
        Some(_) => "the module ends inside an instruction",
    };
    at_word(Failure::invalid(cause), at)
}

#[cold]
pub fn at_word(failure: Failure, at: usize) -> Failure {
    failure.at(format!("at byte {:#x}", at * 4))
}

/// The ids of a module's specialisation constants, sorted, as far as it can be read.
pub fn constant_ids(words: &[u32]) -> Vec<u32> {
    let (mut ids, mut at) = (Vec::new(), HEADER_WORDS);
    while at < words.len()
        && let Ok(raw) = Raw::read(words, at)
        && !raw.is(Spv::Function)
    {
        if let &[_, decoration, id] = raw.words
            && raw.is(Spv::Decorate)
            && decoration == spirv::Decoration::SpecId as u32
        {
            ids.push(id);
        }
        at = raw.end();
    }
    ids.sort_unstable();
    ids
}

/// A number as SPIR-V spells it: a narrow signed one fills its word with its sign.
#[inline]
pub fn literal_words(ty: TypeId, bits: u64) -> impl ExactSizeIterator<Item = u32> {
    let bits = if ty.kind() == Scalar::Signed { sign_extend(bits, ty.bits()) as u64 } else { bits };
    let count = if ty.is_bool() { 0 } else { ty.bits().div_ceil(32) };
    (0..count).map(move |word| (bits >> (32 * word)) as u32)
}

/// A literal string, in whole words.
#[derive(Clone, Copy, Debug)]
pub struct Text<'w>(pub &'w [u32]);

impl<'w> Text<'w> {
    /// The string at the start of `words`, and what follows it.
    pub fn split(words: &'w [u32]) -> Result<(Self, &'w [u32]), Failure> {
        let last = words.iter().position(|word| word.to_le_bytes().contains(&0));
        let (text, rest) = words.split_at(last.ok_or_else(|| Failure::invalid("a string has no end"))? + 1);
        Ok((Self(text), rest))
    }

    pub fn bytes(self) -> impl Iterator<Item = u8> {
        self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
    }

    pub fn is(self, text: &str) -> bool {
        self.bytes().eq(text.bytes())
    }

    pub fn starts_with(self, prefix: &str) -> bool {
        self.bytes().take(prefix.len()).eq(prefix.bytes())
    }

    pub fn decode(self) -> String {
        String::from_utf8_lossy(&self.bytes().collect::<Vec<_>>()).into_owned()
    }
}

/// What an `OpEntryPoint` says.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'w> {
    pub stage: Stage,
    pub function: u32,
    pub name: Text<'w>,
    pub interface: &'w [u32],
}

impl<'w> Entry<'w> {
    pub fn read(raw: Raw<'w>) -> Result<Self, Failure> {
        let ([model, function], rest) = raw.split()?;
        let (name, interface) = Text::split(rest).map_err(|failure| at_word(failure, raw.at))?;
        let stage = Stage::from_execution_model(model)
            .ok_or_else(|| at_word(Failure::invalid(format!("{model} is not an execution model")), raw.at))?;
        Ok(Self { stage, function, name, interface })
    }
}

/// A module's entry points in order, from its first few instructions.
pub fn entry_points(words: &[u32]) -> Result<Vec<EntryPoint>, Failure> {
    Header::read(words)?;
    let (mut entries, mut at) = (Vec::new(), HEADER_WORDS);
    while at < words.len() {
        let raw = Raw::read(words, at)?;
        if raw.is(Spv::EntryPoint) {
            let entry = Entry::read(raw)?;
            entries.push(EntryPoint { name: entry.name.decode(), stage: entry.stage });
        } else if (Spv::TypeVoid as u32..=Spv::Function as u32).contains(&raw.opcode) {
            break;
        }
        at = raw.end();
    }
    Ok(entries)
}
