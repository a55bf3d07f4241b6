//! Phis, branches and joins.
//!
//! Lanes that part run one after the other, and meet again only at the `join` of a `joinat`. Each block at which lanes
//! may wait gets one, pushed at its anchor, and these *regions* nest. A lane that has to go beyond the end of a region
//! goes there first, with the number of blocks still to go in [`DISTANCE`], and is sent on behind the join.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    BlockId, Column, ColumnRef, Failure, FlowIr, InstId, Op, Operand, Reconvergence, Stage, ValueId,
};
use spirv::{MemorySemantics, Scope};

use super::Selector;
use super::build::literal;
use crate::selection::Selected;
use crate::selection::walk::Handover;
use crate::tesla::isa::{Form, Opcode, Predicate, condition};
use crate::tesla::machine::{DISTANCE, SPARE_FLAG};

struct Region {
    end: BlockId,
    join_at: InstId,
    onward: Onward,
}

/// Where lanes go from a region's end without running that block, each with its position. The nearest comes first.
type Onward = BinaryHeap<Reverse<(u32, BlockId)>>;

pub struct Joins<'b> {
    /// For an anchor, the furthest end of its regions; and for an end, the next nearer one of the same anchor.
    furthest: Column<'b, BlockId, BlockId>,
    nearer: Column<'b, BlockId, BlockId>,
    /// The innermost last.
    open: Vec<'b, Region>,
    /// The last block, if it does nothing, so that lanes can end on the way to it.
    idle_exit: BlockId,
}

impl<'b> Joins<'b> {
    pub fn new(ir: &FlowIr, reconvergence: ColumnRef<BlockId, Reconvergence>, bump: &'b Bump) -> Self {
        let last = ir.functions[ir.shader.entry].last_block;
        let is_idle = ir.shader.stage == Stage::Compute && ir.body[last].first == ir.body[last].last;
        let idle_exit =
            if is_idle && ir.op(ir.terminator(last)) == Op::Return { last } else { BlockId::NONE };
        let (mut furthest, mut nearer) = (ir.table(bump, BlockId::NONE), ir.table(bump, BlockId::NONE));
        for end in ir.blocks_of(ir.shader.entry).filter(|&end| end != idle_exit && ir.flow[end].reachable) {
            if let Some(anchor) = reconvergence[end].anchor.get() {
                nearer[end] = std::mem::replace(&mut furthest[anchor], end);
            }
        }
        Self { furthest, nearer, open: Vec::new_in(bump), idle_exit }
    }
}

impl Selector<'_, '_> {
    fn position(&self, block: BlockId) -> u32 {
        self.ir.flow[block].index
    }

    /// An unreachable block keeps what is live around it in one piece.
    pub(super) fn pass_over(&mut self, block: BlockId) {
        let next = self.ir.blocks[block].next.get().map(Operand::from);
        self.edges(next.as_slice());
    }

    /// All registers belong to lanes, so the wave's own edges do not matter.
    fn edges(&mut self, targets: &[Operand]) {
        self.ir.emit_inst(Op::Edges, targets.len() as u32, None, targets);
    }

    fn registers_like(&mut self, value: ValueId) -> Operand {
        self.fresh(self.array_length(self.ir.ty(value)).unwrap_or(1))
    }

    pub(super) fn phi(&mut self, phi: ValueId) -> Operand {
        self.copied(self.old.carrier(phi).expect("a predecessor came first"))
    }

    fn pass_inputs(&mut self, edge: [BlockId; 2]) -> Selected {
        let mut old = std::mem::take(&mut self.old);
        let registers_like = |this: &mut Self, phi| Ok(this.registers_like(phi));
        old.hand_over(self, edge, registers_like, |this, Handover { input, carrier, .. }| match input {
            _ if this.ir.is_undef(input) => this.unset(carrier),
            _ if this.ir.ty(input).is_scalar() => {
                let input = this.operand(input);
                this.copy(carrier, input);
            }
            _ => this.copy_array(carrier, input),
        })?;
        self.old = old;
        Ok(())
    }

    pub(super) fn leave(&mut self, terminator: InstId) -> Selected {
        let block = self.ir.block_of(terminator);
        let (then, otherwise) = match (self.ir.op(terminator), self.ir.operands(terminator)) {
            (Op::Branch, &[target]) => (target.block(), target.block()),
            (Op::BranchIf, &[_, then, otherwise, ..]) => (then.block(), otherwise.block()),
            _ => {
                self.exit()?;
                self.edges(&[]);
                return Ok(());
            }
        };
        let is_next = |target| self.position(target) == self.position(block) + 1;
        let (taken, rest) = if is_next(then) { (otherwise, then) } else { (then, otherwise) };
        // The test comes first, so that a phi's old value can die ahead of the move of its new one.
        let holds = (taken != rest).then(|| self.predicate(self.ir.argument(terminator, 0)));
        self.pass_inputs([block, rest])?;
        if taken != rest {
            self.pass_inputs([block, taken])?;
        }
        self.open_regions(block);
        if let Some(holds) = holds {
            self.go_to(taken, if taken == then { holds } else { holds.inverted() });
        }
        self.go_to(rest, Predicate::ALWAYS);
        self.edges(&[rest.into(), taken.into()][..1 + usize::from(taken != rest)]);
        Ok(())
    }

    fn open_regions(&mut self, anchor: BlockId) {
        let mut end = self.joins.furthest[anchor];
        while end.is_some() {
            let join_at = self.add(Opcode::JoinAt, Form::PLAIN, &[end.into()]);
            self.joins.open.push(Region { end, join_at, onward: Onward::new() });
            end = self.joins.nearer[end];
        }
    }

    /// The end of the innermost region, if it lies ahead of a position.
    fn end_before(&self, position: u32) -> Option<BlockId> {
        self.joins.open.last().map(|region| region.end).filter(|&end| self.position(end) < position)
    }

    /// Tells the innermost region of targets beyond its end.
    fn pass_on(&mut self, mut targets: Onward) {
        let region = self.joins.open.last_mut().expect("a region ends ahead of them");
        let (join_at, is_first) = (region.join_at, region.onward.is_empty());
        region.onward.append(&mut targets);
        if is_first {
            let reset = self.set_distance(0);
            self.ir.move_before(reset, join_at);
            self.withheld = self.withheld.max(1);
        }
    }

    fn set_distance(&mut self, blocks: u32) -> InstId {
        self.add(Opcode::Mov, Form::PLAIN, &[DISTANCE.written(), literal(blocks)])
    }

    fn go_to(&mut self, target: BlockId, guard: Predicate) {
        if guard == Predicate::ALWAYS && self.ir.blocks[self.ir.cursor.block].next == target {
            return;
        }
        if target == self.joins.idle_exit {
            self.add(Opcode::Return, Form::under(guard), &[]);
            return;
        }
        let stop = self.end_before(self.position(target)).unwrap_or(target);
        if stop != target {
            self.pass_on(Onward::from([Reverse((self.position(target), target))]));
            self.set_distance(self.position(target) - self.position(stop));
        }
        self.add(Opcode::Branch, Form::under(guard), &[stop.into()]);
        if stop != target && guard != Predicate::ALWAYS {
            self.set_distance(0);
        }
    }

    /// Starts a block. The lanes that stay have a distance of at most 0, and it only falls.
    pub(super) fn join(&mut self, block: BlockId) {
        if self.joins.open.last().is_none_or(|region| region.end != block) {
            return;
        }
        let Region { mut onward, .. } = self.joins.open.pop().expect("it was just seen");
        self.ir.cursor.origin = self.ir.origin[self.old.firsts[block]];
        self.add(Opcode::Join, Form::PLAIN, &[]);
        let mut stops = Vec::new_in(self.bump);
        while let Some(&Reverse((position, target))) = onward.peek() {
            if let Some(end) = self.end_before(position) {
                stops.push(end);
                self.pass_on(onward);
                break;
            }
            stops.push(target);
            onward.pop();
        }
        stops.dedup();
        let mut counted_from = self.position(block);
        for &stop in stops.iter().rev() {
            let change =
                std::mem::replace(&mut counted_from, self.position(stop)).wrapping_sub(self.position(stop));
            self.add(Opcode::Add, Form::PLAIN, &[DISTANCE.written(), DISTANCE, literal(change)]);
            self.add(Opcode::Or, Form::setting(SPARE_FLAG), &[DISTANCE, DISTANCE]);
            let goes_on = Predicate::new(SPARE_FLAG, condition::GREATER | condition::EQUAL);
            self.add(Opcode::Branch, Form::under(goes_on), &[stop.into()]);
        }
    }

    /// A multiprocessor sees its own accesses in order. The chip has no fence that orders them for the others.
    pub(super) fn barrier(&mut self, inst: InstId) -> Selected {
        let constant =
            |position| self.ir.as_constant(self.ir.argument(inst, position)).map(|bits| bits as u32);
        let scope = |position| constant(position).and_then(Scope::from_u32);
        let last = self.ir.operands(inst).len() - 1;
        let orders_buffers =
            constant(last).is_none_or(|bits| bits & MemorySemantics::UNIFORM_MEMORY.bits() != 0);
        if orders_buffers
            && !matches!(scope(last - 1), Some(Scope::Workgroup | Scope::Subgroup | Scope::Invocation))
        {
            return Err(Failure::unsupported("a memory barrier on buffers beyond the workgroup"));
        }
        match self.ir.shader.stage {
            _ if self.ir.op(inst) == Op::MemoryBarrier || scope(0) == Some(Scope::Subgroup) => {}
            Stage::Compute => _ = self.add(Opcode::Barrier, Form::PLAIN, &[]),
            _ => return Err(Failure::unsupported("a barrier outside a compute shader")),
        }
        Ok(())
    }
}
