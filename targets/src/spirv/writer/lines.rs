//! Source lines and debug scopes. Their markers are instructions in no block, so passes never meet
//! them, and each instruction gets those that governed its origin.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{Column, Failure, FunctionId, InstId, Kind, Op, OperandKind, ReadIr};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv};

use super::Writer;
use crate::spirv::words::Raw;

/// The marker in force of each kind: `OpLine`, `DebugScope` and `DebugLine`.
type Markers = [InstId; 3];

const NO_MARKERS: Markers = [InstId::NONE; 3];

pub struct Lines<'w> {
    /// By word offset. Empty for a module with no markers.
    by_origin: &'w [Markers],
    /// By function: its `DebugFunctionDefinition`.
    definitions: Column<'w, FunctionId, InstId>,
    written: Markers,
}

impl<'w> Lines<'w> {
    pub fn find(ir: &ReadIr, words: &[u32], bump: &'w Bump) -> Result<Self, Failure> {
        let mut lines =
            Self { by_origin: &[], definitions: ir.table(bump, InstId::NONE), written: NO_MARKERS };
        let rows = (0..ir.count(Kind::Inst) as u32).map(InstId);
        let markers = Vec::from_iter_in(
            rows.filter(|&inst| ir.op(inst) == Op::Debug && ir.block_of(inst).is_none()),
            bump,
        );
        let Some(&first) = markers.first() else { return Ok(lines) };
        let by_origin = bump.alloc_slice_fill_copy(words.len(), NO_MARKERS);
        let (mut at, mut current) = (ir.origin[first].0 as usize, NO_MARKERS);
        let mut markers = markers.iter().peekable();
        while at < words.len() {
            let raw = Raw::read(words, at)?;
            if let Some(&marker) = markers.next_if(|&&marker| ir.origin[marker].0 as usize == at) {
                lines.follow(ir, marker, &mut current);
            } else if raw.is(Spv::Label) {
                current = NO_MARKERS;
            }
            by_origin[at] = current;
            at = raw.end();
        }
        lines.by_origin = by_origin;
        Ok(lines)
    }

    fn follow(&mut self, ir: &ReadIr, marker: InstId, current: &mut Markers) {
        if [Spv::Line as u32, Spv::NoLine as u32].contains(&ir.immediate(marker)) {
            current[0] = marker;
            return;
        }
        match DebugOp::from_u32(ir.operand(marker, 1).payload) {
            Some(DebugOp::DebugScope | DebugOp::DebugNoScope) => current[1] = marker,
            Some(DebugOp::DebugLine | DebugOp::DebugNoLine) => current[2] = marker,
            _ => {
                let function = ir.operands(marker).last().filter(|last| last.kind == OperandKind::Function);
                function.into_iter().for_each(|function| self.definitions[function.function()] = marker);
            }
        }
    }

    #[inline]
    pub fn start_block(&mut self) {
        self.written = NO_MARKERS;
    }
}

impl Writer<'_, '_> {
    #[inline(always)]
    pub(super) fn write_markers(&mut self, inst: InstId) {
        if let Some(&wanted) = self.lines.by_origin.get(self.ir.origin[inst].0 as usize) {
            for (kind, marker) in wanted.into_iter().enumerate() {
                if marker.is_some() && std::mem::replace(&mut self.lines.written[kind], marker) != marker {
                    self.write_marker(marker);
                }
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
    #[inline(never)]
    fn write_marker(&mut self, marker: InstId) {
        let start = self.code.begin(self.ir.immediate(marker));
        if self.ir.result(marker).is_some() {
            let head = [self.type_id(self.ir.result_type(marker)), self.claim_id(0)];
            self.code.words.extend_from_slice_copy(&head);
        }
        self.push_operands(self.ir.operands(marker));
        self.code.end(start);
    }
}
