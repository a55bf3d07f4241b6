//! Dead code removal.
//!
//! Marks what effects need and removes the rest: also cycles of phis, whole loops and `if`s, and
//! variables that are only written. Debug information keeps nothing alive. Globals stay, but for unread
//! private and workgroup variables of a machine target. A loop that reads what other invocations write
//! may be waiting for them, and stays.
//!
//! Gives exact [`Uses`]. Preserves the analyses of a function that loses no construct.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::view::EditFlow;
use shoal_components::{
    BlockId, Column, Flags, FlowIr, FunctionId, InstId, Kind, Op, Operation, Passes, StorageClass, Structure,
    Traits, Uses, ValueId,
};

use super::claims::{move_claims_out, release_dead_values};
use super::edit::chain_base;
use crate::analysis::find_enclosing_headers;

pub fn dead_code(mut code: EditFlow) {
    code.each_unsettled(Passes::DEAD_CODE, mark_and_sweep);
}

pub fn mark_and_sweep(ir: &mut FlowIr, bump: &Bump) -> Passes {
    let values = ir.count(Kind::Value);
    ir.uses.rows[..values].fill(Uses(0));
    let mut marker = Marker {
        doubtful: Vec::with_capacity_in(64, bump),
        revived: Vec::with_capacity_in(16, bump),
        enclosing: ir.table(bump, BlockId::NONE),
        live_blocks: ir.table(bump, false),
        live_headers: ir.table(bump, false),
        has_live_phi: ir.table(bump, false),
        entered_loops: ir.table(bump, false),
        newly_live: Vec::with_capacity_in(16, bump),
        empties_a_block: false,
        polls: Vec::new_in(bump),
        debug_insts: Vec::new_in(bump),
    };
    marker.mark_globals(ir);
    ir.function_ids().for_each(|function| marker.mark_function(ir, function));
    marker.sweep_instructions(ir);
    ir.function_ids().for_each(|function| marker.sweep_constructs(ir, function));
    if !ir.target.keeps_all_entry_points {
        remove_unread_globals(ir);
    }
    let mut unsettled = Passes::empty();
    unsettled.set(Passes::CLEANUP, marker.empties_a_block);
    unsettled.set(Passes::DEAD_CODE, marker.polls.iter().any(|&read| ir.op(read) == Op::Nop));
    unsettled
}

/// While the marker runs, the [`Uses`] of a value that nothing reads yet may have this bit. The others then give
/// the first row of [`Marker::doubtful`] that a use revives: the value's producer, or a store to it.
const AWAITED: u32 = 1 << 31;

#[inline]
fn is_read(ir: &FlowIr, value: ValueId) -> bool {
    (1..AWAITED).contains(&ir.uses[value].0)
}

/// An instruction that nothing needed when the marker passed it.
#[derive(Clone, Copy)]
struct Doubtful {
    /// `NONE` once it is revived.
    inst: InstId,
    awaited: ValueId,
    /// What the value's [`Uses`] were before: 0, or the next one that waits for it.
    next: u32,
}

/// It walks backwards, so only a loop makes it return to an instruction. A block is live if something
/// depends on reaching it, and then so are the branches of each construct around it.
struct Marker<'b> {
    doubtful: Vec<'b, Doubtful>,
    revived: Vec<'b, InstId>,
    enclosing: Column<'b, BlockId, BlockId>,
    live_blocks: Column<'b, BlockId, bool>,
    live_headers: Column<'b, BlockId, bool>,
    has_live_phi: Column<'b, BlockId, bool>,
    entered_loops: Column<'b, BlockId, bool>,
    newly_live: Vec<'b, BlockId>,
    empties_a_block: bool,
    /// The reads that a loop was kept for. If one goes all the same, its loop was no wait.
    polls: Vec<'b, InstId>,
    debug_insts: Vec<'b, InstId>,
}

impl Marker<'_> {
    fn mark_globals(&mut self, ir: &mut FlowIr) {
        let Some(globals) = ir.shader.globals.get() else { return };
        let mut insts = ir.walk(globals);
        while let Some(inst) = insts.next(ir) {
            if ir.op(inst) != Op::Debug {
                self.count_uses(ir, inst);
            }
        }
    }

    #[inline(never)]
    fn mark_function(&mut self, ir: &mut FlowIr, function: FunctionId) {
        find_enclosing_headers(ir, function, &mut self.enclosing);
        let mut blocks = ir.walk_blocks_back(function);
        while let Some(block) = blocks.previous(ir) {
            self.enter_loops(ir, block);
            let mut insts = ir.walk_back(block);
            let end = insts.previous(ir).expect("a block ends in a terminator");
            let mut is_live = self.mark_terminator(ir, block, end);
            let last_phi = if ir.structure[block].is_loop() { ir.phis(block).last() } else { None };
            while let Some(inst) = insts.previous(ir).filter(|&inst| inst != last_phi.unwrap_or_default()) {
                is_live |= self.visit(ir, inst);
            }
            if is_live {
                self.mark_block(ir, block);
            }
            self.follow_revivals(ir);
        }
    }

    /// A loop's phis go ahead of its body, most of which would otherwise be doubted and then revived.
    #[inline]
    fn enter_loops(&mut self, ir: &mut FlowIr, block: BlockId) {
        let mut header = ir.flow[block].loop_header;
        while header.is_some() && !std::mem::replace(&mut self.entered_loops[header], true) {
            self.visit_phis(ir, header);
            header = ir.flow[header].outer_loop;
        }
    }

    #[inline(never)]
    fn visit_phis(&mut self, ir: &mut FlowIr, header: BlockId) {
        ir.each_phi(header, |ir, phi| {
            if self.visit(ir, phi) {
                self.mark_block(ir, header);
            }
        });
        self.follow_revivals(ir);
    }

    /// Returns whether the terminator is needed whatever else is.
    fn mark_terminator(&mut self, ir: &mut FlowIr, block: BlockId, end: InstId) -> bool {
        match ir.op(end) {
            Op::Branch | Op::BranchIf | Op::Switch => {
                let merge = ir.structure[block].merge;
                if merge.is_some() && !ir.flow[merge].reachable {
                    self.mark_header(block);
                }
                self.enclosing[block].is_none() && merge.is_none()
            }
            Op::Unreachable => false,
            _ => {
                self.count_uses(ir, end);
                true
            }
        }
    }

    /// Returns whether the instruction makes its block live.
    #[inline(always)]
    fn visit(&mut self, ir: &mut FlowIr, inst: InstId) -> bool {
        let result = ir.result(inst);
        if result.is_none() || !is_read(ir, result) {
            let Operation { op, flags, .. } = ir.operation[inst];
            let awaited = match op {
                _ if flags.contains(Flags::VOLATILE) => None,
                Op::Store | Op::StoreAt => awaited_by_store(ir, inst),
                Op::Debug => {
                    self.debug_insts.push(inst);
                    return false;
                }
                Op::KillIf | Op::DemoteIf if ir.as_constant(ir.argument(inst, 0)) == Some(0) => {
                    Some(ValueId::NONE)
                }
                _ => (!op.is(Traits::EFFECT)).then_some(result),
            };
            if let Some(awaited) = awaited {
                self.doubt(ir, inst, awaited);
                let may_wait = op.is(Traits::READS) && is_poll(ir, inst);
                if may_wait {
                    self.polls.push(inst);
                }
                return may_wait;
            }
        }
        self.keep(ir, inst);
        true
    }

    #[inline]
    fn doubt(&mut self, ir: &mut FlowIr, inst: InstId, awaited: ValueId) {
        let row = AWAITED | self.doubtful.len() as u32;
        let next = awaited.get().map_or(0, |value| std::mem::replace(&mut ir.uses[value].0, row));
        self.doubtful.push(Doubtful { inst, awaited, next });
    }

    #[inline(always)]
    fn keep(&mut self, ir: &mut FlowIr, inst: InstId) {
        self.count_uses(ir, inst);
        if ir.op(inst) == Op::Phi {
            self.mark_phi_edges(ir, inst);
        }
    }

    /// The choice of an input depends on each edge into the block.
    #[inline(never)]
    fn mark_phi_edges(&mut self, ir: &mut FlowIr, phi: InstId) {
        let block = ir.block_of(phi);
        if std::mem::replace(&mut self.has_live_phi[block], true) {
            return;
        }
        for id in ir.operand_ids(phi).skip(1).step_by(2) {
            self.mark_edge(ir, ir.operand_rows[id].block());
        }
    }

    #[inline(always)]
    fn count_uses(&mut self, ir: &mut FlowIr, inst: InstId) {
        for operand in &ir.operand_rows.rows[ir.signature[inst].operands.range()] {
            let Some(value) = operand.as_value() else { continue };
            let Uses(uses) = &mut ir.uses[value];
            if *uses >= AWAITED {
                self.revive(std::mem::take(uses));
            }
            *uses += 1;
        }
    }

    #[inline(never)]
    fn revive(&mut self, mut link: u32) {
        while link != 0 {
            let doubtful = &mut self.doubtful[(link - AWAITED) as usize];
            self.revived.push(std::mem::take(&mut doubtful.inst));
            link = doubtful.next;
        }
    }

    #[inline]
    fn follow_revivals(&mut self, ir: &mut FlowIr) {
        if !self.revived.is_empty() || !self.newly_live.is_empty() {
            self.keep_revived(ir);
        }
    }

    #[inline(never)]
    fn keep_revived(&mut self, ir: &mut FlowIr) {
        loop {
            if let Some(inst) = self.revived.pop() {
                self.keep(ir, inst);
                self.mark_block(ir, ir.block_of(inst));
            } else if let Some(header) = self.newly_live.pop() {
                self.keep_construct(ir, header);
            } else {
                return;
            }
        }
    }

    fn mark_edge(&mut self, ir: &mut FlowIr, from: BlockId) {
        if ir.structure[from].merge.is_some() {
            self.mark_header(from);
        }
        self.mark_block(ir, from);
    }

    #[inline]
    fn mark_block(&mut self, ir: &mut FlowIr, block: BlockId) {
        if std::mem::replace(&mut self.live_blocks[block], true) {
            return;
        }
        if ir.structure[block].is_loop() {
            self.mark_header(block);
        } else if ir.structure[block].merge.is_none() && ir.op(ir.terminator(block)) == Op::BranchIf {
            self.count_uses(ir, ir.terminator(block));
        }
        if let Some(header) = self.enclosing[block].get() {
            self.mark_header(header);
        }
    }

    fn mark_header(&mut self, header: BlockId) {
        if !std::mem::replace(&mut self.live_headers[header], true) {
            self.newly_live.push(header);
        }
    }

    /// A construct that stays needs its condition, and each break, continue and back edge.
    fn keep_construct(&mut self, ir: &mut FlowIr, header: BlockId) {
        self.count_uses(ir, ir.terminator(header));
        self.mark_block(ir, header);
        let Structure { merge, continue_target, .. } = ir.structure[header];
        self.mark_edges_within(ir, header, merge);
        if continue_target.is_some() {
            self.mark_edges_within(ir, header, continue_target);
            self.mark_edges_within(ir, header, header);
        } else if ir.op(ir.terminator(header)) == Op::Switch {
            // One case may fall into another.
            let mut case = ir.blocks[header].next;
            while case != merge && case.is_some() {
                if ir.structure[case].merge.is_none() {
                    self.mark_block(ir, case);
                }
                case = ir.structure[case].merge.get().unwrap_or(ir.blocks[case].next);
            }
        }
    }

    fn mark_edges_within(&mut self, ir: &mut FlowIr, header: BlockId, target: BlockId) {
        let inside = ir.flow[header].index..ir.flow[ir.structure[header].merge].index;
        for row in ir.flow[target].predecessors.range() {
            let from = ir.operand_rows.rows[row].block();
            if inside.contains(&ir.flow[from].index) {
                self.mark_edge(ir, from);
            }
        }
    }

    fn sweep_instructions(&mut self, ir: &mut FlowIr) {
        let is_dead = |ir: &FlowIr, value| ir.uses[value].0 >= AWAITED;
        self.debug_insts.iter().rev().for_each(|&inst| release_dead_values(ir, inst, is_dead));
        let mut dead = self.doubtful.iter().filter(|doubtful| doubtful.inst.is_some()).peekable();
        while let Some(&Doubtful { inst, awaited, .. }) = dead.next() {
            let block = ir.block_of(inst);
            ir.remove(inst);
            awaited.get().into_iter().for_each(|value| ir.uses[value] = Uses(0));
            if dead.peek().is_none_or(|next| ir.block_of(next.inst) != block) {
                self.empties_a_block |= ir.is_idle(block);
            }
        }
    }

    /// The header of each dead construct goes straight to its merge block.
    fn sweep_constructs(&mut self, ir: &mut FlowIr, function: FunctionId) {
        let mut block = ir.functions[function].first_block;
        while block.is_some() {
            let (merge, end) = (ir.structure[block].merge, ir.terminator(block));
            if merge.is_some() && !self.live_headers[block] {
                if ir.shader.has_debug_info {
                    move_claims_out(ir, block, merge);
                }
                ir.rewrite(end, Op::Branch, &[merge.into()]);
                ir.structure[block] = Structure::default();
                ir.invalidate(function);
                self.empties_a_block = true;
                block = merge;
            } else {
                block = ir.blocks[block].next;
            }
        }
    }
}

/// Whether it reads, in a loop, memory in which it sees other invocations' writes.
fn is_poll(ir: &FlowIr, inst: InstId) -> bool {
    let class = || ir.storage_class(ir.argument(inst, 0));
    matches!(ir.op(inst), Op::Load | Op::LoadAt | Op::ImageRead | Op::SparseRead)
        && ir.flow[ir.block_of(inst)].loop_header.is_some()
        && (ir.flags(inst).contains(Flags::COHERENT)
            || matches!(class(), Some(StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT)))
}

/// What must be read for a store to matter: `NONE` if nothing can, and `None` if it matters already.
fn awaited_by_store(ir: &FlowIr, store: InstId) -> Option<ValueId> {
    let base = chain_base(ir, ir.argument(store, 0));
    ir.produced_by(base, Op::Variable).filter(|&variable| is_unshared(ir, variable))?;
    let stored = ir.argument(store, if ir.op(store) == Op::Store { 1 } else { 3 });
    if ir.is_undef(stored) { Some(ValueId::NONE) } else { (!is_read(ir, base)).then_some(base) }
}

/// Whether only this shader can read a variable, and only through its own pointer.
fn is_unshared(ir: &FlowIr, variable: InstId) -> bool {
    match ir.types.as_pointer(ir.result_type(variable)) {
        Some((StorageClass::Function | StorageClass::Private, _)) => true,
        // Workgroup blocks with an explicit layout all alias.
        Some((StorageClass::Workgroup, pointee)) => !ir.types.is_block(pointee),
        _ => false,
    }
}

fn remove_unread_globals(ir: &mut FlowIr) {
    let Some(globals) = ir.shader.globals.get() else { return };
    let mut insts = ir.walk(globals);
    while let Some(inst) = insts.next(ir) {
        if ir.op(inst) == Op::Variable && ir.uses[ir.result(inst)].0 == 0 && is_unshared(ir, inst) {
            if let Some(initialiser) = ir.operands(inst).first().map(|operand| operand.value()) {
                ir.uses[initialiser].0 -= 1;
            }
            ir.remove(inst);
        }
    }
}
