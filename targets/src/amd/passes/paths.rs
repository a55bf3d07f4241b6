//! The instructions that may run shortly before another, in final code.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{BlockId, EditIr, InstId};

use crate::amd::isa::Facts;
use crate::amd::isa::opcodes::*;

/// A walk gives up after this many instructions, so that none is quadratic.
const MOST_STEPS: usize = 256;

pub struct Paths<'b> {
    /// Each branch with its target, sorted.
    jumps: Vec<'b, (BlockId, InstId)>,
    open: Vec<'b, (InstId, u32)>,
}

impl<'b> Paths<'b> {
    pub fn new(ir: &EditIr, bump: &'b Bump) -> Self {
        let insts = ir.blocks_of(ir.shader.entry).flat_map(|block| ir.insts(block));
        let branches = insts.filter(|&inst| row(ir.op(inst)).facts.contains(Facts::BRANCH));
        let mut jumps =
            Vec::from_iter_in(branches.map(|branch| (ir.operand(branch, 0).block(), branch)), bump);
        jumps.sort_unstable();
        Self { jumps, open: Vec::new_in(bump) }
    }

    /// Visits what lies before `inst` on every path, each with the state that the later one's visit returned.
    /// `None` ends that path. Returns false if it gave up.
    #[inline]
    pub fn walk_back(
        &mut self,
        ir: &EditIr,
        inst: InstId,
        state: u32,
        mut visit: impl FnMut(InstId, u32) -> Option<u32>,
    ) -> bool {
        self.open.clear();
        self.push_earlier(ir, inst, state);
        for _ in 0..MOST_STEPS {
            let Some((earlier, state)) = self.open.pop().filter(|_| self.open.len() < MOST_STEPS) else {
                return self.open.is_empty();
            };
            if let Some(state) = visit(earlier, state) {
                self.push_earlier(ir, earlier, state);
            }
        }
        false
    }

    #[inline]
    fn push_earlier(&mut self, ir: &EditIr, inst: InstId, state: u32) {
        let (mut previous, mut block) = (ir.links[inst].previous, ir.block_of(inst));
        while previous.is_none() {
            let entering = self.jumps[self.jumps.partition_point(|jump| jump.0 < block)..].iter();
            self.open.extend(
                entering.take_while(|jump| jump.0 == block).take(MOST_STEPS + 1).map(|jump| (jump.1, state)),
            );
            let Some(before) = ir.blocks[block].previous.get() else { return };
            (previous, block) = (ir.body[before].last, before);
        }
        if !matches!(ir.op(previous), s_branch | s_endpgm) {
            self.open.push((previous, state));
        }
    }
}
