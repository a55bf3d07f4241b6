//! Writes the IR as a module of the version that was read.
//!
//! Needs: only opcodes that SPIR-V has. Types, constants and private globals are written when
//! something names them, so the dead ones vanish here. What the IR does not hold (the preamble's
//! settings, names and decorations) comes from the input's words, by source id. Ids stay as they
//! were unless they are to be compacted.

mod code;
mod declarations;
mod decorations;
mod globals;
mod inlined_at;
mod lines;
mod sections;

use ahash::AHashMap;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::job::{ModuleOptions, Source};
use shoal_components::view::ReadCode;
use shoal_components::{
    BlockId, Column, Failure, FunctionId, Kind, Operand, OperandKind, ReadIr, TypeId, ValueId,
};
use spirv::Op as Spv;

use self::declarations::{Declared, Node};
use self::inlined_at::InlinedCalls;
use self::lines::Lines;
use super::measure::measure;
use super::preamble::{Note, Preamble};
use super::words::{MAX_ID_BOUND, MAX_INSTRUCTION_WORDS};

pub use self::declarations::intern_lengths;

/// The rows that scalars, vectors and matrices take in the table of types.
const NUMERIC_TYPES: usize = 1 << 8;

pub fn write(mut code: ReadCode) {
    code.each_shader(|ir, bump| {
        let job = ir.job;
        let Source::Spirv(words) = &job.source else {
            return Err(Failure::unsupported(
                "writing SPIR-V from text IR, which has no capabilities or interface",
            ));
        };
        let preamble = Preamble::read(words, bump)?;
        let bytes = Writer::new(ir, words, &preamble, bump)?.write_module()?;
        ir.product.bytes = bytes;
        measure(words, ir.product);
        Ok(())
    });
}

/// A section of the output.
struct Section<'w> {
    words: Vec<'w, u32>,
    /// An instruction outgrew its length field.
    overflowed: bool,
}

impl<'w> Section<'w> {
    fn new(capacity: usize, bump: &'w Bump) -> Self {
        Self { words: Vec::with_capacity_in(capacity, bump), overflowed: false }
    }

    #[inline(always)]
    fn push(&mut self, word: u32) {
        self.words.push(word);
    }

    /// Starts an instruction. [`end`](Self::end) takes the result.
    #[inline(always)]
    fn begin(&mut self, opcode: u32) -> usize {
        self.words.push(opcode);
        self.words.len() - 1
    }

    #[inline(always)]
    fn end(&mut self, start: usize) {
        let length = self.words.len() - start;
        self.overflowed |= length > MAX_INSTRUCTION_WORDS;
        self.words[start] |= (length as u32) << 16;
    }

    #[inline(always)]
    fn put(&mut self, opcode: Spv, first: &[u32], rest: &[u32]) {
        let length = 1 + first.len() + rest.len();
        self.overflowed |= length > MAX_INSTRUCTION_WORDS;
        self.push((length as u32) << 16 | opcode as u32);
        self.words.extend_from_slice_copy(first);
        match *rest {
            [] => {}
            [only] => self.push(only),
            _ => self.words.extend_from_slice_copy(rest),
        }
    }
}

struct Writer<'w, 'a> {
    ir: &'w ReadIr<'a>,
    bump: &'w Bump,
    words: &'w [u32],
    preamble: &'w Preamble<'w>,
    options: ModuleOptions,

    next_id: u32,
    compacts_ids: bool,
    /// By source id: the first id of the output that stands for it, or 0.
    renamed: &'w mut [u32],
    /// By source id: whether it is still a global variable.
    is_global: &'w mut [bool],
    value_ids: Column<'w, ValueId, u32>,
    block_ids: Column<'w, BlockId, u32>,
    function_ids: Column<'w, FunctionId, u32>,
    /// The numeric types, then the interned ones.
    types: &'w mut [Declared],
    function_types: AHashMap<&'w [u32], u32>,
    glsl_set: u32,
    /// The declarations that wait for their operands, each with the position of the next one.
    waiting: Vec<'w, (Node, u32)>,
    forward_pointers: Vec<'w, TypeId>,
    /// The decorations that are being copied.
    notes: Vec<'w, &'w Note<'w>>,
    /// Drivers lay shared memory out in the order of its variables, so while the functions are written
    /// those only get their ids.
    defers_shared: bool,

    modes: Section<'w>,
    decorations: Section<'w>,
    globals: Section<'w>,
    code: Section<'w>,
    lines: Lines<'w>,
    inlined: InlinedCalls<'w>,
    /// How the input limits contraction, and so how the output does.
    wrote_string_decoration: bool,
}

impl<'w, 'a> Writer<'w, 'a> {
    fn new(
        ir: &'w ReadIr<'a>,
        words: &'w [u32],
        preamble: &'w Preamble<'w>,
        bump: &'w Bump,
    ) -> Result<Self, Failure> {
        let (options, bound) = (ir.options.module, preamble.header.bound);
        let type_count = NUMERIC_TYPES + ir.types.interned_count();
        let most_new_ids =
            type_count + ir.count(Kind::Value) + ir.count(Kind::Block) + 2 * ir.count(Kind::Function);
        let compacts_ids = options.compact_ids || bound as usize + most_new_ids >= MAX_ID_BOUND as usize;
        Ok(Self {
            ir,
            bump,
            words,
            preamble,
            options,
            next_id: if compacts_ids { 1 } else { bound.max(1) },
            compacts_ids,
            renamed: bump.alloc_slice_fill_copy(bound as usize, 0),
            is_global: bump.alloc_slice_fill_copy(bound as usize, false),
            value_ids: ir.table(bump, 0),
            block_ids: ir.table(bump, 0),
            function_ids: ir.table(bump, 0),
            types: bump.alloc_slice_fill_copy(type_count, Declared::NOT_YET),
            function_types: AHashMap::default(),
            glsl_set: 0,
            waiting: Vec::with_capacity_in(16, bump),
            forward_pointers: Vec::new_in(bump),
            notes: Vec::with_capacity_in(32, bump),
            defers_shared: false,
            modes: Section::new(0, bump),
            decorations: Section::new(preamble.end, bump),
            globals: Section::new(words.len() / 2, bump),
            code: Section::new(words.len(), bump),
            lines: Lines::find(ir, words, bump)?,
            inlined: InlinedCalls::new(bump),
            wrote_string_decoration: false,
        })
    }

    fn write_module(&mut self) -> Result<std::vec::Vec<u8>, Failure> {
        let ir = self.ir;
        self.write_kept_globals();
        self.defers_shared = true;
        for function in ir.function_ids().filter(|&function| ir.has_body(function)) {
            self.write_function(function)?;
        }
        self.write_deferred_variables();
        self.write_side_globals()?;
        self.complete_forward_pointers();
        self.refuse_ill_formed_types()?;
        let head = self.write_head()?;
        let sections = [&head, &self.decorations, &self.globals, &self.inlined.section, &self.code];
        if sections.iter().any(|section| section.overflowed) {
            return Err(Failure::unsupported("an instruction grows past 65535 words"));
        }
        let mut bytes = std::vec::Vec::with_capacity(sections.iter().map(|own| own.words.len() * 4).sum());
        for section in sections {
            bytes.extend(section.words.iter().flat_map(|word| word.to_le_bytes()));
        }
        Ok(bytes)
    }

    /// The first to claim a source id takes over its name and, unless ids are compacted, its number.
    #[inline(always)]
    fn claim_id(&mut self, source: u32) -> u32 {
        let unclaimed = self.renamed.get_mut(source as usize).filter(|id| **id == 0 && source != 0);
        let id = if unclaimed.is_some() && !self.compacts_ids {
            source
        } else {
            self.next_id += 1;
            self.next_id - 1
        };
        if let Some(renamed) = unclaimed {
            *renamed = id;
        }
        id
    }

    /// The id of something that the input has exactly once, such as a string.
    fn shared_id(&mut self, source: u32) -> u32 {
        self.written_id(source).unwrap_or_else(|| self.claim_id(source))
    }

    #[inline]
    fn written_id(&self, source: u32) -> Option<u32> {
        self.renamed.get(source as usize).copied().filter(|&id| id != 0)
    }

    #[inline(always)]
    fn value_id(&mut self, value: ValueId) -> u32 {
        match self.value_ids[value] {
            0 => self.first_mention(value),
            id => id,
        }
    }

    #[inline]
    fn block_id(&mut self, block: BlockId) -> u32 {
        if self.block_ids[block] == 0 {
            self.block_ids[block] = self.claim_id(self.ir.blocks[block].source_id);
        }
        self.block_ids[block]
    }

    fn function_id(&mut self, function: FunctionId) -> u32 {
        if self.function_ids[function] == 0 {
            self.function_ids[function] = self.claim_id(self.ir.functions[function].source_id);
        }
        self.function_ids[function]
    }

    #[inline(always)]
    fn operand_word(&mut self, operand: Operand) -> u32 {
        match operand.kind {
            OperandKind::Value => self.value_id(operand.value()),
            OperandKind::Literal | OperandKind::Register => operand.payload,
            OperandKind::Block => self.block_id(operand.block()),
            OperandKind::Function => self.function_id(operand.function()),
            OperandKind::Type => self.type_id(TypeId(operand.payload)),
        }
    }
}
