//! Turns the claim that a source variable lies in a promoted variable into claims of its values.
//!
//! There is one at each store, and one wherever the paths from stores meet: of the phi if the code has
//! one, and otherwise that the value is not known. So no phi is made for debug information.

use ahash::{AHashMap, AHashSet};
use shoal_components::{BlockId, Claim, EditIr, FunctionId, InstId, Op, Operand};

use super::phis::{Frontiers, Holding, Phis};
use super::variables::{Fate, Home, Node, Variables};

/// The work that a function's claims may take: this much, and more for each access. A variable that is
/// not done by then gets none.
const FREE_STEPS: usize = 1 << 16;
const STEPS_PER_ACCESS: usize = 32;
const NO_NODE: u32 = u32::MAX;

/// A variable of the source, in one call.
struct Source {
    declaration: InstId,
    node: u32,
    /// Its memory is filled outside its call: it is a parameter, or a table that an earlier run has made.
    is_borrowed: bool,
    /// The last block that dominates its declarations and stores.
    top: BlockId,
    claims: Vec<InstId>,
    /// The nodes that are written, and where.
    stores: Vec<(u32, BlockId)>,
    is_abandoned: bool,
}

#[derive(Clone, Copy)]
struct Place {
    parent: u32,
    /// It or a part of it stays in memory.
    has_memory: bool,
    last_written: BlockId,
    /// The code lacks the last store to it.
    is_lost: bool,
}

pub struct Describer<'b, 'v> {
    variables: &'v Variables<'b>,
    /// By node.
    places: Vec<Place>,
    sources: Vec<Source>,
    source_of_declaration: AHashMap<InstId, usize>,
    /// By variable, and by the call whose stores concern them. `NONE` stands for all.
    watchers: AHashMap<(u32, InstId), Vec<usize>>,
    /// Claims of what may become a phi.
    undecided: Vec<(InstId, Holding)>,
    steps: usize,
}

impl<'b, 'v> Describer<'b, 'v> {
    #[cold]
    pub fn new(ir: &EditIr, function: FunctionId, variables: &'v Variables<'b>) -> Box<Self> {
        let unwritten =
            Place { parent: NO_NODE, has_memory: false, last_written: BlockId::NONE, is_lost: false };
        let mut places = vec![unwritten; variables.nodes.len()];
        // Parts are younger than their whole.
        for (row, node) in variables.nodes.iter().enumerate().rev() {
            places[row].has_memory = matches!(node.home, Home::Memory(_));
            let Home::Parts(parts) = node.home else { continue };
            for part in parts.range() {
                places[part].parent = row as u32;
                places[row].has_memory |= places[part].has_memory;
            }
        }
        let mut describer = Box::new(Self {
            variables,
            places,
            sources: Vec::new(),
            source_of_declaration: AHashMap::new(),
            watchers: AHashMap::new(),
            undecided: Vec::new(),
            steps: FREE_STEPS + STEPS_PER_ACCESS * variables.accesses.len(),
        });
        describer.find_sources(ir, function);
        describer
    }

    fn find_sources(&mut self, ir: &EditIr, function: FunctionId) {
        // Unrolling copies declarations.
        let mut known = AHashMap::new();
        for declaration in ir.insts_of(function).filter(|&inst| ir.claim(inst) == Some(Claim::Memory)) {
            let Some(node) = self.declared_node(ir, declaration) else { continue };
            let source = *known.entry((ir.declaration(declaration), node)).or_insert(self.sources.len());
            if source == self.sources.len() {
                let (variable, call) =
                    (self.variables.nodes[node as usize].variable, ir.origin[declaration].call);
                let memory = self.variables.list[variable as usize].inst;
                let is_borrowed =
                    call != ir.origin[memory].call || call.is_some() && !ir.operands(memory).is_empty();
                let watched = if is_borrowed { call } else { InstId::NONE };
                self.watchers.entry((variable, watched)).or_default().push(source);
                let (top, claims, stores) = (ir.block_of(declaration), Vec::new(), Vec::new());
                self.sources.push(Source {
                    declaration,
                    node,
                    is_borrowed,
                    top,
                    claims,
                    stores,
                    is_abandoned: false,
                });
            }
            self.source_of_declaration.insert(declaration, source);
        }
    }

    /// `None` also for a pointer into a node, since no value is just that part.
    fn declared_node(&self, ir: &EditIr, declaration: InstId) -> Option<u32> {
        let row = self.variables.pointees[ir.subject(declaration)?];
        let is_wanted = self.variables.list.get(row as usize)?.fate == Fate::Promoted
            && ir.flow[ir.block_of(declaration)].reachable
            && !ir.operand(declaration, Claim::EXPRESSION).is_value();
        let path = self.variables.path(ir, declaration, row).filter(|_| is_wanted)?;
        self.variables.locate(ir, row, &path).filter(|&(_, levels)| levels == path.len()).map(|found| found.0)
    }

    /// Returns false if the source has been given up.
    fn pay(&mut self, source: usize) -> bool {
        self.sources[source].is_abandoned |= self.steps == 0;
        self.steps = self.steps.saturating_sub(1);
        !self.sources[source].is_abandoned
    }

    /// The indices from a source variable down to a node, if that is a part of it.
    fn path(&self, source: usize, mut node: u32) -> Option<Vec<u32>> {
        let mut path = Vec::new();
        while node != self.sources[source].node {
            let parent = self.places[node as usize].parent;
            let Home::Parts(parts) = self.variables.nodes.get(parent as usize)?.home else { return None };
            path.insert(0, node - parts.first);
            node = parent;
        }
        Some(path)
    }

    fn add(
        &mut self,
        ir: &mut EditIr,
        next: InstId,
        source: usize,
        node: u32,
        claim: Claim,
        subject: Operand,
    ) -> InstId {
        let path = self.path(source, node).expect("the node is a part of the source");
        let inst = ir.add_claim(next, self.sources[source].declaration, &path, claim, subject);
        self.sources[source].claims.push(inst);
        inst
    }

    fn widen(&mut self, ir: &EditIr, source: usize, block: BlockId) {
        while !ir.dominates(self.sources[source].top, block) && self.pay(source) {
            self.sources[source].top = ir.dominance[self.sources[source].top].immediate;
        }
    }

    /// A borrowed variable starts with what its memory holds.
    pub fn visit_declaration(&mut self, ir: &mut EditIr, inst: InstId, holdings: &[Holding], phis: &Phis) {
        let Some(&source) = self.source_of_declaration.get(&inst) else { return };
        let Source { node: root, is_borrowed, .. } = self.sources[source];
        let block = ir.block_of(inst);
        self.widen(ir, source, block);
        if ir.operands(inst).len() == Claim::INDICES {
            self.add(ir, inst, source, root, Claim::Start, Operand::literal(0));
        }
        let mut nodes = vec![root];
        while let Some(node) = nodes.pop().filter(|_| self.pay(source)) {
            let (place, ty) = (self.places[node as usize], self.variables.nodes[node as usize].ty);
            match self.variables.nodes[node as usize].home {
                _ if !is_borrowed && !place.has_memory => {}
                Home::Parts(parts) => nodes.extend((parts.first..parts.first + parts.count).rev()),
                Home::Memory(part) => drop(self.add(ir, inst, source, node, Claim::Memory, part.into())),
                _ => {
                    let claim = self.add(ir, inst, source, node, Claim::Value, ty.into());
                    if !place.is_lost && (place.last_written == block || phis.is_followed_across_blocks(node))
                    {
                        self.undecided.push((claim, holdings[node as usize]));
                    }
                }
            }
        }
    }

    /// The instruction `store` writes the node `stored`, and so gives `value` to that or to its part `node`.
    pub fn visit_write(&mut self, ir: &mut EditIr, store: InstId, stored: u32, node: u32, value: Operand) {
        let (block, Place { parent, has_memory, .. }) = (ir.block_of(store), self.places[node as usize]);
        if has_memory || !ir.flow[block].reachable {
            return;
        }
        self.places[node as usize].last_written = block;
        self.places[node as usize].is_lost = !value.is_value();
        let is_outermost = node == stored || self.places[parent as usize].has_memory;
        let is_leaf = !matches!(self.variables.nodes[node as usize].home, Home::Parts(_));
        for source in self.watchers_of(ir, store, self.variables.nodes[node as usize].variable) {
            if !self.pay(source) || self.path(source, node).is_none() {
                continue;
            }
            if is_outermost || node == self.sources[source].node {
                self.add(ir, store, source, node, Claim::Value, value);
            }
            if is_leaf {
                self.sources[source].stores.push((node, block));
                self.widen(ir, source, block);
            }
        }
    }

    /// What it wrote is unknown until the next store.
    pub fn visit_lost_store(&mut self, ir: &mut EditIr, inst: InstId) {
        let Some(pointer) = ir.subject(inst) else { return };
        let (variables, row) = (self.variables, self.variables.pointees[pointer]);
        let written = variables.path(ir, inst, row).and_then(|path| variables.locate(ir, row, &path));
        let mut nodes = vec![written.map_or(row, |found| found.0)];
        while let Some(node) = nodes.pop() {
            let Node { ty, home, .. } = variables.nodes[node as usize];
            match home {
                Home::Parts(parts) => nodes.extend((parts.first..parts.first + parts.count).rev()),
                Home::Memory(part) => drop(ir.add_claim(inst, inst, &[], Claim::LostStore, part.into())),
                _ => self.visit_write(ir, inst, node, node, ty.into()),
            }
        }
    }

    fn watchers_of(&mut self, ir: &EditIr, store: InstId, variable: u32) -> Vec<usize> {
        let (mut found, mut call) = (Vec::new(), ir.origin[store].call);
        // No parameter outside the variable's own call can name it.
        let own_call = ir.origin[self.variables.list[variable as usize].inst].call;
        while call.is_some() && call != own_call && self.steps > 0 {
            found.extend(self.watchers.get(&(variable, call)).into_iter().flatten());
            (call, self.steps) = (ir.origin[call].call, self.steps - 1);
        }
        if self.steps == 0 {
            self.watchers
                .drain()
                .flat_map(|entry| entry.1)
                .for_each(|source| self.sources[source].is_abandoned = true);
        }
        found.extend(self.watchers.get(&(variable, InstId::NONE)).into_iter().flatten());
        found
    }

    /// Call it once the code has all its phis.
    pub fn finish(&mut self, ir: &mut EditIr, function: FunctionId, phis: &Phis) {
        for &(claim, holding) in &self.undecided {
            if let Some(value) = phis.existing_value(holding) {
                ir.operands_mut(claim)[Claim::SUBJECT] = value.into();
            }
        }
        let frontiers = Frontiers::new(ir, function, self.variables.bump);
        let existing: AHashMap<_, _> = phis.existing().collect();
        let mut first_statements = AHashMap::new();
        for source in 0..self.sources.len() {
            for (node, join) in self.joins(ir, source, &frontiers) {
                let first_statement =
                    || ir.insts(join).find(|&inst| ir.op(inst) != Op::Phi).unwrap_or_default();
                let next = *first_statements.entry(join).or_insert_with(first_statement);
                let unknown = self.variables.nodes[node as usize].ty.into();
                let subject = existing.get(&(node, join)).map_or(unknown, |&phi| Operand::from(phi));
                self.add(ir, next, source, node, Claim::Value, subject);
            }
        }
        for source in &self.sources {
            for &claim in &source.claims {
                if source.is_abandoned
                    || ir.claim(claim) == Some(Claim::Start) && ir.block_of(claim) != source.top
                {
                    ir.remove(claim);
                }
            }
        }
    }

    /// The iterated dominance frontier of each node's stores, as far as the source variable reaches.
    fn joins(&mut self, ir: &EditIr, source: usize, frontiers: &Frontiers) -> Vec<(u32, BlockId)> {
        let (mut pending, top) = (std::mem::take(&mut self.sources[source].stores), self.sources[source].top);
        let (mut joins, mut seen) = (Vec::new(), AHashSet::new());
        pending.dedup();
        while let Some((node, block)) = pending.pop() {
            for join in frontiers.of(block) {
                if !self.pay(source) {
                    return Vec::new();
                }
                if join != top && ir.dominates(top, join) && seen.insert((node, join)) {
                    joins.push((node, join));
                    pending.push((node, join));
                }
            }
        }
        joins
    }
}
