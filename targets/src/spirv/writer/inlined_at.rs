//! A `DebugInlinedAt` for each call whose code is left.

use ahash::AHashMap;
use bumpalo::Bump;
use shoal_components::{InstId, Operand, Origin, TypeId};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv};

use super::lines::{Markers, Place};
use super::{Section, Writer};
use crate::spirv::debug_info::{ARGUMENTS, Numbers, SET, named};

/// Of a chain that the input has already, only this many calls are repeated for each further one.
const LONGEST_CHAIN: usize = 64;

#[derive(Clone, Copy, Default)]
struct Call {
    place: Place,
    /// Its `DebugInlinedAt`, or 0 if it is in no scope.
    id: u32,
}

pub struct InlinedCalls<'w> {
    /// It follows the scopes that it names.
    pub section: Section<'w>,
    calls: AHashMap<InstId, Call>,
    /// By a `DebugInlinedAt` of the input and the id of the call around it.
    chains: AHashMap<(Operand, u32), u32>,
}

impl<'w> InlinedCalls<'w> {
    pub fn new(bump: &'w Bump) -> Self {
        Self { section: Section::new(0, bump), calls: AHashMap::new(), chains: AHashMap::new() }
    }
}

impl Writer<'_, '_> {
    pub(super) fn place_of(&mut self, origin: Origin) -> Place {
        let ir = self.ir;
        let around = std::iter::successors(origin.call.get(), |&call| ir.origin[call].call.get());
        let new: Vec<_> = around.take_while(|call| !self.inlined.calls.contains_key(call)).collect();
        for &call in new.iter().rev() {
            let place = self.place_in_known_call(ir.origin[call]);
            let id = place.markers.scope.get().map_or(0, |scope| {
                let words = [self.line_word(place.markers), self.operand_word(ir.operand(scope, ARGUMENTS))];
                self.write_inlined_at(scope, words, place.inlined_at)
            });
            self.inlined.calls.insert(call, Call { place, id });
        }
        self.place_in_known_call(origin)
    }

    /// Code with no scope of its own counts as part of its call.
    fn place_in_known_call(&mut self, origin: Origin) -> Place {
        let markers = self.lines.by_origin.get(origin.at as usize).copied().unwrap_or_default();
        let call = self.inlined.calls.get(&origin.call).copied().unwrap_or_default();
        match markers.scope.get().map(|scope| self.ir.operands(scope).get(ARGUMENTS + 1)) {
            None if call.id != 0 => call.place,
            None => Place { markers, inlined_at: 0 },
            Some(None) => Place { markers, inlined_at: call.id },
            Some(Some(&earlier)) => Place { markers, inlined_at: self.extend_chain(earlier, call.id) },
        }
    }

    /// For code that an earlier optimiser had inlined into what is now inlined itself.
    fn extend_chain(&mut self, innermost: Operand, call: u32) -> u32 {
        if call == 0 {
            return self.operand_word(innermost);
        }
        let (ir, mut links, mut outer) = (self.ir, Vec::new(), call);
        let mut next = Some(innermost);
        while let Some(link) = next.filter(|_| links.len() < LONGEST_CHAIN) {
            if let Some(&known) = self.inlined.chains.get(&(link, call)) {
                outer = known;
                break;
            }
            let Some(inst) = named(ir, link, DebugOp::DebugInlinedAt) else { break };
            let &[_, _, line, scope, ref further @ ..] = ir.operands(inst) else { break };
            links.push((link, inst, [line, scope]));
            next = further.first().copied();
        }
        for &(link, inst, operands) in links.iter().rev() {
            let words = operands.map(|operand| self.operand_word(operand));
            outer = self.write_inlined_at(inst, words, outer);
            self.inlined.chains.insert((link, call), outer);
        }
        outer
    }

    fn write_inlined_at(&mut self, like: InstId, [line, scope]: [u32; 2], outer: u32) -> u32 {
        let head = self.head_like(like, DebugOp::DebugInlinedAt);
        self.inlined.section.put(Spv::ExtInst, &head, &[line, scope, outer][..2 + usize::from(outer != 0)]);
        head[1]
    }

    /// The line as the scope's set spells it. It is 0 where the input gives none.
    fn line_word(&mut self, markers: Markers) -> u32 {
        let ir = self.ir;
        let line = markers.line.get().map_or(0, |marker| ir.operand(marker, 1).payload);
        if Numbers::of(ir, ir.operand(markers.scope, SET)) == Numbers::Literals {
            return line;
        }
        if let Some(&start) =
            markers.debug_line.get().and_then(|marker| ir.operands(marker).get(ARGUMENTS + 1))
        {
            return self.operand_word(start);
        }
        let constant = [self.type_id(TypeId::U32), self.claim_id(0), line];
        self.globals.put(Spv::Constant, &constant, &[]);
        constant[1]
    }
}
