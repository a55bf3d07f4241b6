//! Where phis may be needed: the iterated dominance frontiers of each node's stores. These candidates
//! are only rows of a table. One becomes an instruction when a load or another phi reads it.
//!
//! Many variables that meet over many edges would take quadratically many inputs, so they stay in memory.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{BlockId, EditIr, FunctionId, FunctionTable, Run, ValueId};

use super::variables::{Access, Fate, Home, Node, Variables};
use crate::passes::edit::add_phi;

/// The inputs that a function's candidates may have: this many, and more for each access and block.
const FREE_INPUTS: usize = 1 << 15;
const INPUTS_PER_ITEM: usize = 16;

/// What a node holds at some point: a value, a candidate phi, or nothing yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Holding(u32);

impl Holding {
    pub const NOTHING: Self = Self(u32::MAX);
    const CANDIDATE: u32 = 1 << 31;

    #[inline]
    pub fn value(value: ValueId) -> Self {
        Self(value.0)
    }

    #[inline]
    pub fn candidate(row: u32) -> Self {
        Self(row | Self::CANDIDATE)
    }
}

const END: u32 = u32::MAX;

/// Lists of blocks that share one vector. A list is the row of its first link, or `END`.
struct BlockLists<'b>(Vec<'b, (BlockId, u32)>);

impl BlockLists<'_> {
    /// Returns false if the block heads the list already.
    #[inline]
    fn push(&mut self, list: &mut u32, block: BlockId) -> bool {
        let is_new = self.blocks(*list).next() != Some(block);
        if is_new {
            self.0.push((block, *list));
            *list = self.0.len() as u32 - 1;
        }
        is_new
    }

    #[inline]
    fn blocks(&self, mut list: u32) -> impl Iterator<Item = BlockId> {
        std::iter::from_fn(move || {
            let (block, next) = *self.0.get(list as usize)?;
            list = next;
            Some(block)
        })
    }
}

#[derive(Clone, Copy)]
struct Stores {
    /// The blocks with a store, the latest first.
    list: u32,
    /// Some load has no store ahead of it in its block.
    read_across_blocks: bool,
    /// There are stores in several blocks, or a load that the only one does not dominate.
    may_meet: bool,
}

#[derive(Clone, Copy)]
pub struct Candidate {
    pub node: u32,
    /// The next candidate of the same block.
    pub next: u32,
    block: BlockId,
    first_input: u32,
    phi: ValueId,
}

pub struct Phis<'b> {
    pub candidates: Vec<'b, Candidate>,
    pub first_of_block: FunctionTable<'b, BlockId, u32>,
    /// Each candidate's, in the order of its block's predecessors.
    inputs: Vec<'b, Holding>,
    /// Candidates that have become phis, which have no operands yet.
    unfilled: Vec<'b, u32>,
    /// By node. Empty if no paths meet.
    stores: &'b [Stores],
    bump: &'b Bump,
}

#[derive(Clone, Copy, PartialEq)]
enum Touch {
    Read,
    Write,
    /// A write of a part, which keeps the rest.
    Update,
}

struct StoreFinder<'b, 'v> {
    variables: &'v Variables<'b>,
    stores: &'b mut [Stores],
    lists: BlockLists<'b>,
}

impl StoreFinder<'_, '_> {
    fn find(&mut self, ir: &EditIr, entry: BlockId) {
        for (row, variable) in (0..).zip(&self.variables.list) {
            if variable.fate == Fate::Promoted && !ir.operands(variable.inst).is_empty() {
                self.note(ir, row, entry, Touch::Write);
            }
        }
        for access in &self.variables.accesses {
            let Access { block, is_store, .. } = *access;
            if self.variables.list[access.variable as usize].fate != Fate::Promoted {
                continue;
            }
            let touch = if is_store { Touch::Write } else { Touch::Read };
            if access.is_whole {
                self.note(ir, access.variable, block, touch);
            } else if let Some(path) = self.variables.path(ir, access.inst, access.variable)
                && let Some((node, levels)) = self.variables.locate(ir, access.variable, &path)
            {
                let touch = if is_store && levels < path.len() { Touch::Update } else { touch };
                self.note(ir, node, block, touch);
            }
        }
    }

    #[inline(never)]
    fn note_parts(&mut self, ir: &EditIr, parts: Run, block: BlockId, touch: Touch) {
        parts.range().for_each(|part| self.note(ir, part as u32, block, touch));
    }

    #[inline(always)]
    fn note(&mut self, ir: &EditIr, node: u32, block: BlockId, touch: Touch) {
        if let Home::Parts(parts) = self.variables.nodes[node as usize].home {
            return self.note_parts(ir, parts, block, touch);
        }
        let stores = &mut self.stores[node as usize];
        let latest = self.lists.blocks(stores.list).next();
        if latest == Some(block) {
            return;
        }
        if touch != Touch::Write {
            stores.read_across_blocks = true;
            stores.may_meet |= !latest.is_some_and(|latest| ir.dominates(latest, block));
        }
        if touch != Touch::Read {
            stores.may_meet |= latest.is_some();
            self.lists.push(&mut stores.list, block);
        }
    }
}

fn dominance_frontiers<'b>(
    ir: &EditIr,
    function: FunctionId,
    lists: &mut BlockLists,
    bump: &'b Bump,
) -> FunctionTable<'b, BlockId, u32> {
    let mut frontiers = ir.function_table(function, bump, END);
    for join in ir.blocks_of(function).filter(|&block| ir.predecessors(block).len() > 1) {
        for mut block in ir.predecessors(join).filter(|&block| ir.flow[block].reachable) {
            while block != ir.dominance[join].immediate && lists.push(&mut frontiers[block], join) {
                block = ir.dominance[block].immediate;
            }
        }
    }
    frontiers
}

/// Dominance frontiers, for other uses than placing phis.
pub struct Frontiers<'b>(BlockLists<'b>, FunctionTable<'b, BlockId, u32>);

impl<'b> Frontiers<'b> {
    pub fn new(ir: &EditIr, function: FunctionId, bump: &'b Bump) -> Self {
        let mut lists = BlockLists(Vec::new_in(bump));
        let heads = dominance_frontiers(ir, function, &mut lists, bump);
        Self(lists, heads)
    }

    pub fn of(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.0.blocks(self.1[block])
    }
}

struct Placer<'b> {
    lists: BlockLists<'b>,
    frontiers: FunctionTable<'b, BlockId, u32>,
    pending: Vec<'b, BlockId>,
}

impl Placer<'_> {
    /// Proposes a node's phis, at a step for each input and each repeated visit. False if the steps run out.
    #[inline]
    fn place(&mut self, ir: &EditIr, phis: &mut Phis, node: u32, stores: &Stores, steps: &mut usize) -> bool {
        self.pending.clear();
        self.pending.extend(self.lists.blocks(stores.list));
        while let Some(block) = self.pending.pop() {
            for join in self.lists.blocks(self.frontiers[block]) {
                let is_new = !phis.has_candidate(node, join);
                let price = if is_new { ir.predecessors(join).len() } else { 1 };
                let Some(left) = steps.checked_sub(price) else { return false };
                *steps = left;
                if is_new {
                    phis.propose(ir, node, join);
                    self.pending.push(join);
                }
            }
        }
        true
    }
}

impl<'b> Phis<'b> {
    pub fn place(ir: &EditIr, function: FunctionId, variables: &mut Variables<'b>, bump: &'b Bump) -> Self {
        let (candidates, inputs, unfilled) = (Vec::new_in(bump), Vec::new_in(bump), Vec::new_in(bump));
        let first_of_block = ir.function_table(function, bump, END);
        let mut phis = Self { candidates, first_of_block, inputs, unfilled, stores: &[], bump };
        if ir.blocks_of(function).all(|block| ir.predecessors(block).len() < 2) {
            return phis;
        }
        let unwritten = Stores { list: END, read_across_blocks: false, may_meet: false };
        let stores = bump.alloc_slice_fill_copy(variables.nodes.len(), unwritten);
        let items = variables.accesses.len() + ir.flow[ir.functions[function].last_block].index as usize;
        let lists = BlockLists(Vec::with_capacity_in(items, bump));
        let mut finder = StoreFinder { variables: &*variables, stores, lists };
        finder.find(ir, ir.functions[function].first_block);
        let StoreFinder { stores, mut lists, .. } = finder;
        phis.stores = stores;
        let frontiers = dominance_frontiers(ir, function, &mut lists, bump);
        let mut placer = Placer { lists, frontiers, pending: Vec::with_capacity_in(16, bump) };
        let meeting =
            (0..).zip(phis.stores).filter(|(_, stores)| stores.read_across_blocks && stores.may_meet);
        let mut steps = FREE_INPUTS + INPUTS_PER_ITEM * items;
        if meeting.clone().all(|(node, stores)| placer.place(ir, &mut phis, node, stores, &mut steps)) {
            return phis;
        }
        // Each node now pays with its own stores, so a later run of the pass refuses the same ones.
        phis.candidates.drain(..).for_each(|candidate| phis.first_of_block[candidate.block] = END);
        phis.inputs.clear();
        for (node, stores) in meeting {
            let Node { ty, variable, .. } = variables.nodes[node as usize];
            // A handle cannot be kept in memory.
            let earned = INPUTS_PER_ITEM * placer.lists.blocks(stores.list).count();
            let mut steps = if ir.is_data(ty) { earned } else { usize::MAX };
            if !placer.place(ir, &mut phis, node, stores, &mut steps) {
                variables.list[variable as usize].fate = Fate::Stays;
            }
        }
        phis
    }

    #[inline]
    fn has_candidate(&self, node: u32, block: BlockId) -> bool {
        self.candidates.get(self.first_of_block[block] as usize).is_some_and(|latest| latest.node == node)
    }

    #[inline]
    fn propose(&mut self, ir: &EditIr, node: u32, block: BlockId) {
        let next = self.first_of_block[block];
        let first_input = self.inputs.len() as u32;
        self.inputs.resize(self.inputs.len() + ir.predecessors(block).len(), Holding::NOTHING);
        self.first_of_block[block] = self.candidates.len() as u32;
        self.candidates.push(Candidate { node, next, block, first_input, phi: ValueId::NONE });
    }

    /// Records what each node holds on the edge from one block to another.
    #[inline]
    pub fn note_edge(&mut self, ir: &EditIr, from: BlockId, to: BlockId, holdings: &[Holding]) {
        let mut row = self.first_of_block[to];
        if row == END {
            return;
        }
        let predecessors = &ir.operand_rows.rows[ir.flow[to].predecessors.range()];
        let position =
            predecessors.partition_point(|other| ir.flow[other.block()].index < ir.flow[from].index);
        while let Some(candidate) = self.candidates.get(row as usize) {
            self.inputs[candidate.first_input as usize + position] = holdings[candidate.node as usize];
            row = candidate.next;
        }
    }

    /// The value of what a node holds.
    #[inline]
    pub fn demand(&mut self, ir: &mut EditIr, variables: &Variables, node: u32, holding: Holding) -> ValueId {
        match holding.0.checked_sub(Holding::CANDIDATE) {
            None => ValueId(holding.0),
            Some(row) => self.materialise(ir, variables, node, row),
        }
    }

    fn materialise(&mut self, ir: &mut EditIr, variables: &Variables, node: u32, row: u32) -> ValueId {
        let node = variables.nodes[node as usize];
        let ty = if let Home::Wide(flat) = node.home { flat } else { node.ty };
        let Some(candidate) = self.candidates.get_mut(row as usize) else { return ir.undef(ty) };
        if candidate.phi.is_none() {
            let cursor = ir.cursor;
            let variable = variables.list[node.variable as usize].inst;
            let flags = ir.flags(variable);
            // A profile names the phi's registers by it.
            if !ir.target.is_compiled_again {
                ir.cursor.origin = ir.origin[variable];
            }
            candidate.phi = add_phi(ir, candidate.block, ty, flags, &[]);
            ir.cursor = cursor;
            self.unfilled.push(row);
        }
        candidate.phi
    }

    /// Whether what a node holds is right in every block, and not only where the code loads it.
    pub fn is_followed_across_blocks(&self, node: u32) -> bool {
        self.stores.get(node as usize).is_none_or(|stores| stores.read_across_blocks || !stores.may_meet)
    }

    /// As [`demand`](Self::demand), but it makes nothing.
    pub fn existing_value(&self, holding: Holding) -> Option<ValueId> {
        match holding.0.checked_sub(Holding::CANDIDATE) {
            None => Some(ValueId(holding.0)),
            Some(row) => self.candidates.get(row as usize)?.phi.get(),
        }
    }

    /// The demanded phis, each behind its node and block.
    pub fn existing(&self) -> impl Iterator<Item = ((u32, BlockId), ValueId)> {
        self.candidates.iter().filter_map(|own| Some(((own.node, own.block), own.phi.get()?)))
    }

    /// Gives the demanded phis their inputs, which may demand more.
    pub fn fill(&mut self, ir: &mut EditIr, variables: &Variables) {
        let mut pairs = Vec::with_capacity_in(8, self.bump);
        while let Some(row) = self.unfilled.pop() {
            let Candidate { node, block, first_input, phi, .. } = self.candidates[row as usize];
            pairs.clear();
            for (input, from) in (first_input as usize..).zip(ir.flow[block].predecessors.range()) {
                pairs.push(self.demand(ir, variables, node, self.inputs[input]).into());
                pairs.push(ir.operand_rows.rows[from]);
            }
            ir.set_operands(ir.producer(phi).expect("a phi is an instruction"), &pairs);
        }
    }
}
