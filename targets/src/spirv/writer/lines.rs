//! Source lines and debug scopes. Their markers are instructions in no block, so passes never meet
//! them, and each instruction gets those that governed its origin.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{Column, Failure, FunctionId, InstId, Kind, Op, OperandKind, ReadIr, TypeId};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv};

use super::Writer;
use crate::spirv::debug_info::{ARGUMENTS, SET, debug_op};
use crate::spirv::words::Raw;

/// The markers in force. Each may be `NONE`.
#[derive(Clone, Copy, Default)]
pub struct Markers {
    pub line: InstId,
    pub scope: InstId,
    pub debug_line: InstId,
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    pub markers: Markers,
    /// The id of the scope's `DebugInlinedAt`, or 0.
    pub inlined_at: u32,
}

pub struct Lines<'w> {
    /// By word offset. Empty for a module with no markers.
    pub by_origin: &'w [Markers],
    /// By function: its `DebugFunctionDefinition`.
    definitions: Column<'w, FunctionId, InstId>,
    written: Place,
}

impl<'w> Lines<'w> {
    pub fn find(ir: &ReadIr, words: &[u32], bump: &'w Bump) -> Result<Self, Failure> {
        let mut lines =
            Self { by_origin: &[], definitions: ir.table(bump, InstId::NONE), written: Place::default() };
        let rows = (0..ir.count(Kind::Inst) as u32).map(InstId);
        let markers = Vec::from_iter_in(
            rows.filter(|&inst| ir.op(inst) == Op::Debug && ir.block_of(inst).is_none()),
            bump,
        );
        let Some(&first) = markers.first() else { return Ok(lines) };
        let by_origin = bump.alloc_slice_fill_default(words.len());
        let (mut at, mut current) = (ir.origin[first].at as usize, Markers::default());
        let mut markers = markers.iter().peekable();
        while at < words.len() {
            let raw = Raw::read(words, at)?;
            if let Some(&marker) = markers.next_if(|&&marker| ir.origin[marker].at as usize == at) {
                lines.follow(ir, marker, &mut current);
            } else if raw.is(Spv::Label) || raw.is(Spv::Function) {
                current = Markers::default();
            }
            by_origin[at] = current;
            at = raw.end();
        }
        lines.by_origin = by_origin;
        Ok(lines)
    }

    fn follow(&mut self, ir: &ReadIr, marker: InstId, current: &mut Markers) {
        match debug_op(ir, marker) {
            None if ir.immediate(marker) == Spv::Line as u32 => current.line = marker,
            None => current.line = InstId::NONE,
            Some(DebugOp::DebugScope) if ir.operands(marker).len() > ARGUMENTS => current.scope = marker,
            Some(DebugOp::DebugScope | DebugOp::DebugNoScope) => current.scope = InstId::NONE,
            Some(DebugOp::DebugLine) => current.debug_line = marker,
            Some(DebugOp::DebugNoLine) => current.debug_line = InstId::NONE,
            Some(_) => {
                let function = ir.operands(marker).last().filter(|last| last.kind == OperandKind::Function);
                function.into_iter().for_each(|function| self.definitions[function.function()] = marker);
            }
        }
    }

    #[inline]
    pub fn start_block(&mut self) {
        self.written = Place::default();
    }
}

impl Writer<'_, '_> {
    /// What a pass has made from nothing goes with the instruction before it.
    #[inline(always)]
    pub(super) fn write_markers(&mut self, inst: InstId) {
        if !self.lines.by_origin.is_empty() && self.ir.origin[inst].at != 0 {
            self.move_to(inst);
        }
    }

    #[inline(never)]
    fn move_to(&mut self, inst: InstId) {
        let (ir, old) = (self.ir, self.lines.written);
        let mut new = self.place_of(ir.origin[inst]);
        // A new `DebugValue` needs its variable's scope, but must not step a debugger back to the declaration.
        if debug_op(ir, inst).is_some() && ir.source_id[ir.result(inst)].0 == 0 {
            new.markers = Markers { scope: new.markers.scope, ..old.markers };
        }
        self.lines.written = new;
        let differs = |kind: fn(Markers) -> InstId| {
            let operands = |place: Place| kind(place.markers).get().map(|marker| ir.operands(marker));
            operands(old) != operands(new)
        };
        if differs(|markers| markers.line) {
            match new.markers.line.get() {
                Some(marker) => self.write_marker(marker),
                None => self.code.put(Spv::NoLine, &[], &[]),
            }
        }
        if differs(|markers| markers.scope) || old.inlined_at != new.inlined_at {
            match new.markers.scope.get() {
                Some(marker) => {
                    let words = [self.operand_word(ir.operand(marker, ARGUMENTS)), new.inlined_at];
                    self.write_like(
                        marker,
                        DebugOp::DebugScope,
                        &words[..1 + usize::from(new.inlined_at != 0)],
                    );
                }
                None => self.write_like(old.markers.scope, DebugOp::DebugNoScope, &[]),
            }
        }
        if differs(|markers| markers.debug_line) {
            match new.markers.debug_line.get() {
                Some(marker) => self.write_marker(marker),
                None => self.write_like(old.markers.debug_line, DebugOp::DebugNoLine, &[]),
            }
        }
    }

    pub(super) fn write_function_definition(&mut self, function: FunctionId) {
        if let Some(marker) = self.lines.definitions[function].get() {
            self.write_markers(marker);
            self.write_marker(marker);
        }
    }

    /// A marker may be written many times, so its result is new each time.
    fn write_marker(&mut self, marker: InstId) {
        let start = self.code.begin(self.ir.immediate(marker));
        if self.ir.result(marker).is_some() {
            let head = [self.type_id(self.ir.result_type(marker)), self.claim_id(0)];
            self.code.words.extend_from_slice_copy(&head);
        }
        self.push_operands(self.ir.operands(marker));
        self.code.end(start);
    }

    fn write_like(&mut self, marker: InstId, op: DebugOp, arguments: &[u32]) {
        let head = self.head_like(marker, op);
        self.code.put(Spv::ExtInst, &head, arguments);
    }

    /// The type, a new result, the set and the number of an instruction in the same set as another.
    pub(super) fn head_like(&mut self, other: InstId, op: DebugOp) -> [u32; 4] {
        let set = self.operand_word(self.ir.operand(other, SET));
        [self.type_id(TypeId::VOID), self.claim_id(0), set, op as u32]
    }
}
