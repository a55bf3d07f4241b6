//! The walk over a shader's blocks, and phis as moves.
//!
//! A phi's predecessors move their inputs into its *carrier*, and the phi copies that. Nothing else reads a
//! carrier, so phis may swap, and lanes that go elsewhere may write it too.

use bumpalo::Bump;
use shoal_components::{BlockId, Column, FlowIr, InstId, Kind, Op, Operand, Phase, ValueId};

use super::Selected;

pub trait HoldsIr<'a> {
    fn ir(&mut self) -> &mut FlowIr<'a>;
}

pub trait Select<'a>: HoldsIr<'a> {
    /// Starts a block. Returns its first instruction to select, if any.
    fn enter(&mut self, block: BlockId) -> InstId;
    /// Returns the last instruction that it has dealt with.
    fn select(&mut self, inst: InstId) -> Selected<InstId>;
}

/// Fills the blocks with machine code, in order.
#[inline]
pub fn walk<'a>(selector: &mut impl Select<'a>) -> Selected {
    let entry = selector.ir().shader.entry;
    let mut blocks = selector.ir().walk_blocks(entry);
    while let Some(block) = blocks.next(selector.ir()) {
        selector.ir().insert_at_end(block);
        let mut inst = selector.enter(block);
        while inst.is_some() {
            selector.ir().cursor.origin = selector.ir().origin[inst];
            let last = selector.select(inst).map_err(|failure| selector.ir().locate(inst, failure))?;
            inst = selector.ir().links[last].next;
        }
    }
    selector.ir().shader.phase = Phase::Machine;
    Ok(())
}

/// The scalar phase's instructions. They have left their blocks, but keep their links and stay readable.
pub struct OldCode<'b> {
    pub firsts: Column<'b, BlockId, InstId>,
    carriers: Column<'b, ValueId, Option<Operand>>,
}

/// One input of a phi.
pub struct Handover {
    pub phi: ValueId,
    pub input: ValueId,
    pub carrier: Operand,
    /// No earlier predecessor has written the carrier.
    pub is_first: bool,
}

impl Default for OldCode<'_> {
    fn default() -> Self {
        Self { firsts: Column::new(&mut []), carriers: Column::new(&mut []) }
    }
}

impl<'b> OldCode<'b> {
    pub fn take(ir: &mut FlowIr, bump: &'b Bump) -> Self {
        let (mut firsts, mut has_phis) = (ir.table(bump, InstId::NONE), false);
        let mut blocks = ir.walk_blocks(ir.shader.entry);
        while let Some(block) = blocks.next(ir) {
            firsts[block] = std::mem::take(&mut ir.body[block]).first;
            has_phis |= ir.op(firsts[block]) == Op::Phi;
        }
        Self {
            firsts,
            carriers: Column::filled(bump, if has_phis { ir.count(Kind::Value) } else { 0 }, None),
        }
    }

    pub fn carrier(&self, phi: ValueId) -> Option<Operand> {
        self.carriers[phi]
    }

    /// Calls `pass` for each phi at the end of an edge. `registers_like` makes the carriers.
    pub fn hand_over<'a, S: HoldsIr<'a>>(
        &mut self,
        selector: &mut S,
        [from, to]: [BlockId; 2],
        registers_like: impl Fn(&mut S, ValueId) -> Selected<Operand>,
        pass: impl Fn(&mut S, Handover),
    ) -> Selected {
        let mut inst = self.firsts[to];
        while selector.ir().op(inst) == Op::Phi {
            let phi = selector.ir().result(inst);
            let input = selector.ir().phi_input(inst, from).expect("a phi has an input for each predecessor");
            let known = self.carriers[phi];
            let carrier = known.map_or_else(|| registers_like(selector, phi), Ok)?;
            self.carriers[phi] = Some(carrier);
            pass(selector, Handover { phi, input, carrier, is_first: known.is_none() });
            inst = selector.ir().links[inst].next;
        }
        Ok(())
    }
}
