//! Fits ordered, reducible control flow to the stack of lane masks.
//!
//! Blocks run in order. A *scope* is a run of blocks under one entry of the stack: a loop, or the lanes that a guard
//! lets in. A block needs a guard if its scope has lanes that are bound for a later one. The guard is the condition
//! of the branch just ahead, or the other lanes of the scope just closed, or else a *flag* that each edge to the
//! block sets. An edge out of a loop is a break; out of several, it also sets a flag for each break that is to follow.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{BlockId, Column, FlowIr, Op};

const LOOP_ELEMENTS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Enters(BlockId),
    /// The lane has left the loop of this header, and must leave the next one too.
    Escapes(BlockId),
}

/// What happens between two blocks.
#[derive(Clone, Copy)]
pub enum Step {
    Pop,
    Else,
    StartLoop,
    EndLoop,
    BreakIf(Flag),
    GuardByFlag(Flag),
    /// Lets in the lanes that the last branch sends to this block.
    GuardByBranch(BlockId),
}

#[derive(Clone, Copy, Default)]
pub struct Notes {
    /// The next reachable block, and the end of the steps that lead there.
    pub next: BlockId,
    pub end_of_steps: usize,
    pub has_flag: bool,
    pub has_escape: bool,
    /// The position of the head of its scope, doubled, and one more for a loop.
    scope: u32,
    /// Of a header: the place on the stack of the scope around its loop.
    outer_scope: usize,
}

#[derive(Clone, Copy)]
struct Scope {
    head: BlockId,
    is_loop: bool,
    /// The innermost loop around its blocks.
    within: BlockId,
    /// The block whose branch is its guard.
    opener: BlockId,
    /// The last position that one of its lanes is bound for.
    farthest: u32,
    elements: u32,
}

/// A flag is cleared behind its anchor, which all lanes that will test it pass.
#[derive(Clone, Copy)]
pub struct Anchored {
    pub anchor: u32,
    pub flag: Flag,
    /// It is tested ahead of the block at this position.
    pub until: u32,
}

pub struct Plan<'b> {
    pub notes: Column<'b, BlockId, Notes>,
    pub steps: Vec<'b, Step>,
    /// The last anchor comes first.
    pub flags: Vec<'b, Anchored>,
    pub stack_elements: u32,
    scopes: Vec<'b, Scope>,
}

/// The loops that an edge leaves, the innermost first.
pub fn loops_left(ir: &FlowIr, from: BlockId, to: BlockId) -> impl Iterator<Item = BlockId> {
    std::iter::successors(ir.flow[from].loop_header.get(), |&header| ir.flow[header].outer_loop.get())
        .take_while(move |&header| !ir.loop_contains(header, to))
}

impl<'b> Plan<'b> {
    pub fn new(ir: &FlowIr, bump: &'b Bump) -> Self {
        let mut last = ir.functions[ir.shader.entry].first_block;
        let none = BlockId::NONE;
        let whole =
            Scope { head: last, is_loop: false, within: none, opener: none, farthest: 0, elements: 0 };
        let mut plan = Self {
            notes: ir.table(bump, Notes::default()),
            steps: Vec::new_in(bump),
            flags: Vec::new_in(bump),
            stack_elements: 0,
            scopes: bumpalo::vec![in bump; whole],
        };
        for block in ir.blocks_of(ir.shader.entry).skip(1).filter(|&block| ir.flow[block].reachable) {
            plan.leave(ir, last);
            plan.enter(ir, last, block);
            (plan.notes[last].next, plan.notes[last].end_of_steps) = (block, plan.steps.len());
            last = block;
        }
        plan.leave(ir, last);
        while plan.scopes.len() > 1 {
            plan.close(ir, u32::MAX);
        }
        plan.notes[last].end_of_steps = plan.steps.len();
        plan.flags.sort_by_key(|flag| !flag.anchor);
        plan
    }

    fn top(&self) -> Scope {
        self.scopes[self.scopes.len() - 1]
    }

    /// Notes where a block's lanes wait.
    fn leave(&mut self, ir: &FlowIr, block: BlockId) {
        for target in ir.successors(block) {
            let mut waits_in = self.scopes.len() - 1;
            let mut inner = None;
            for header in loops_left(ir, block, target) {
                inner.replace(header).into_iter().for_each(|inner| self.notes[inner].has_escape = true);
                waits_in = self.notes[header].outer_scope;
            }
            let position = Some(ir.flow[target].index).filter(|&own| own > ir.flow[block].index);
            self.scopes[waits_in].farthest = self.scopes[waits_in].farthest.max(position.unwrap_or(u32::MAX));
        }
        // A break may have a guard of its own.
        self.stack_elements =
            self.stack_elements.max(self.top().elements + 2 * u32::from(self.top().within.is_some()));
    }

    fn close(&mut self, ir: &FlowIr, until: u32) -> Scope {
        let closed = self.scopes.pop().expect("the whole shader's scope stays");
        self.steps.push(if closed.is_loop { Step::EndLoop } else { Step::Pop });
        if !closed.is_loop {
            let outer = self.scopes.len() - 1;
            self.scopes[outer].farthest = self.scopes[outer].farthest.max(closed.farthest);
        } else if self.notes[closed.head].has_escape {
            let (anchor, flag) =
                (ir.flow[ir.dominance[closed.head].immediate].index, Flag::Escapes(closed.head));
            self.flags.push(Anchored { anchor, flag, until });
            self.steps.push(Step::BreakIf(flag));
        }
        closed
    }

    fn open(&mut self, head: BlockId, opener: BlockId, step: Step) {
        let (is_loop, outer) = (matches!(step, Step::StartLoop), self.top());
        let (within, elements) = if is_loop { (head, LOOP_ELEMENTS) } else { (outer.within, 1) };
        self.scopes.push(Scope {
            head,
            is_loop,
            within,
            opener,
            farthest: 0,
            elements: outer.elements + elements,
        });
        self.stack_elements = self.stack_elements.max(outer.elements + elements + 1);
        self.steps.push(step);
    }

    fn name_of_top(&self, ir: &FlowIr) -> u32 {
        2 * ir.flow[self.top().head].index + u32::from(self.top().is_loop)
    }

    fn enter(&mut self, ir: &FlowIr, last: BlockId, block: BlockId) {
        let position = |block: BlockId| ir.flow[block].index;
        let is_ahead = |&from: &BlockId| ir.flow[from].reachable && position(from) < position(block);
        let mut sources = ir.predecessors(block).filter(is_ahead);
        let first = sources.next().expect("an earlier block leads to a reachable one");
        let is_only = sources.next().is_none();
        let mut closed = None;
        while let Scope { head, within, .. } = self.top()
            && (position(head) > position(first) || within.is_some() && !ir.loop_contains(within, block))
        {
            closed = Some(self.close(ir, position(block)));
        }
        match closed {
            _ if self.top().farthest <= position(block) => {}
            None if is_only && first == last && ir.op(ir.terminator(last)) == Op::BranchIf => {
                self.open(block, last, Step::GuardByBranch(block))
            }
            Some(closed) if is_only && closed.opener == first => {
                self.steps.pop();
                self.open(block, BlockId::NONE, Step::Else);
            }
            _ => {
                let mut dominators =
                    std::iter::successors(Some(block), |&own| ir.dominance[own].immediate.get()).skip(1);
                let is_whole =
                    |&own: &BlockId| self.notes[own].scope == self.name_of_top(ir) || own == self.top().head;
                let anchor =
                    position(dominators.find(is_whole).expect("a scope's head dominates its blocks"));
                self.flags.push(Anchored { anchor, flag: Flag::Enters(block), until: position(block) });
                self.notes[block].has_flag = true;
                self.open(block, BlockId::NONE, Step::GuardByFlag(Flag::Enters(block)));
            }
        }
        if ir.structure[block].is_loop() {
            self.notes[block].outer_scope = self.scopes.len() - 1;
            self.open(block, BlockId::NONE, Step::StartLoop);
        }
        self.notes[block].scope = self.name_of_top(ir);
    }
}
