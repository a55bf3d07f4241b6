//! Picks the loops of one round. None of them lies in another.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::analysis::require_dominance;
use shoal_components::{
    BlockId, FlowIr, FunctionId, FunctionTable, InstId, Kind, Op, OperandKind, Traits, ValueId, class,
};
use spirv::{ImageOperands, LoopControl};

use super::trips::{Slice, TripCount, each_exit_test};
use crate::analysis::enclosing_headers;
use crate::passes::cleanup::continues_early;
use crate::passes::cost::cost;
use crate::passes::edit::chain_base;

/// The most trips of a loop that nothing speaks for but its size.
const MAX_PLAIN_TRIPS: u32 = 32;
/// How many times the limit a loop may grow to if that frees an array from indexed registers, or from memory.
const REGISTER_ARRAY_FACTOR: u32 = 2;
const MEMORY_ARRAY_FACTOR: u32 = 4;
/// A loop that reads at most this many texels in a trip waits for each. Unrolled, its reads overlap.
const FEW_TEXELS: u32 = 2;
const TEXEL_FACTOR: u32 = 4;
/// Nothing is unrolled that would take a shader past this many instructions, removed ones included.
const MAX_UNROLLED_ROWS: usize = 1 << 17;

pub struct Plan<'b> {
    pub header: BlockId,
    pub latch: BlockId,
    pub count: TripCount,
    /// Each trip needs a construct of its own, for its continues to leave.
    pub wraps_trips: bool,
    /// It holds a loop or lies in one.
    pub is_in_nest: bool,
    /// Its instructions whose results are read behind it, other than by the merge block's phis.
    pub escaping: Vec<'b, InstId>,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// With its inner loops', once those are judged.
    cost: u32,
    /// 0 unless unrolling frees an array.
    array_factor: u32,
    texel_reads: u32,
    bounds_inner_loop: bool,
    holds_loop: bool,
    /// It holds HLSL that is only legal once a counter is constant.
    is_demanded: bool,
    is_or_holds_chosen: bool,
}

/// For a value that is made of constants and counters, the innermost of those counters' loops.
type Counted<'b> = FunctionTable<'b, ValueId, BlockId>;

struct Chooser<'b> {
    function: FunctionId,
    /// By loop header.
    facts: FunctionTable<'b, BlockId, Facts>,
    enclosing: Option<FunctionTable<'b, BlockId, BlockId>>,
    rows: usize,
    bump: &'b Bump,
}

fn has_control(ir: &FlowIr, header: BlockId, control: LoopControl) -> bool {
    ir.structure[header].control & control.bits() != 0
}

/// SPIR-V output unrolls only on request: the driver knows its own limits better.
fn may_unroll(ir: &FlowIr, block: BlockId) -> bool {
    ir.structure[block].is_loop()
        && !has_control(ir, block, LoopControl::DONT_UNROLL)
        && (!ir.target.is_compiled_again || has_control(ir, block, LoopControl::UNROLL))
}

/// Only a loop with a constant to start from, or inside such a loop, can have a known trip count.
fn starts_from_constant(ir: &FlowIr, header: BlockId) -> bool {
    ir.phis(header).any(|phi| ir.arguments(phi).any(|input| ir.is_constant(input)))
}

/// Spares the measuring where every loop runs to a bound that is only known at run time.
fn has_known_test(ir: &FlowIr, header: BlockId) -> bool {
    let Some(latch) = only_latch(ir, header) else { return false };
    let mut is_known = false;
    each_exit_test(ir, header, latch, |test| {
        is_known =
            is_known || Slice::new(ir, header, latch, test).is_some_and(|slice| slice.looks_countable(ir));
    });
    is_known
}

/// The block of the back edge, if that can be taken and the loop has one way in.
fn only_latch(ir: &FlowIr, header: BlockId) -> Option<BlockId> {
    let latch = ir.predecessors(header).next_back()?;
    (ir.predecessors(header).len() == 2 && ir.flow[latch].reachable).then_some(latch)
}

pub fn choose_loops<'b>(ir: &mut FlowIr, function: FunctionId, bump: &'b Bump) -> Vec<'b, Plan<'b>> {
    let mut plans = Vec::new_in(bump);
    if !ir.blocks_of(function).any(|block| may_unroll(ir, block) && starts_from_constant(ir, block)) {
        return plans;
    }
    require_dominance(ir, function, bump);
    if !ir.blocks_of(function).any(|block| may_unroll(ir, block) && has_known_test(ir, block)) {
        return plans;
    }
    let facts = ir.function_table(function, bump, Facts::default());
    let mut chooser = Chooser { function, facts, enclosing: None, rows: ir.count(Kind::Inst), bump };
    chooser.measure(ir);
    let mut blocks = ir.walk_blocks_back(function);
    while let Some(header) = blocks.previous(ir) {
        if ir.structure[header].is_loop() {
            plans.extend(chooser.judge(ir, header));
        }
    }
    if !plans.is_empty() {
        find_escaping_values(ir, function, &mut plans, bump);
        plans.retain(|plan| {
            has_one_exit(ir, plan) || plan.escaping.iter().all(|&inst| ir.is_data(ir.result_type(inst)))
        });
    }
    plans
}

fn has_one_exit(ir: &FlowIr, plan: &Plan) -> bool {
    let merge = ir.structure[plan.header].merge;
    let is_own_exit =
        |from| ir.dominates(plan.count.test.block, from) && !ir.dominates(onward(ir, plan), from);
    let mut exits = ir.predecessors(merge);
    plan.count.is_exact
        && exits.len() == 1
        && exits.all(|from| from == plan.count.test.block || is_own_exit(from))
}

/// Where the exit test leads while the loop goes on.
fn onward(ir: &FlowIr, plan: &Plan) -> BlockId {
    ir.operand(ir.terminator(plan.count.test.block), if plan.count.test.stays_if { 1 } else { 2 }).block()
}

impl<'b> Chooser<'b> {
    fn measure(&mut self, ir: &FlowIr) {
        let mut counted: Counted = ir.function_table(self.function, self.bump, BlockId::NONE);
        let (mut chains, mut staying) = (Vec::new_in(self.bump), BlockId::NONE);
        for block in ir.blocks_of(self.function) {
            let Some(header) = ir.flow[block].loop_header.get() else { continue };
            // An inner loop's bound may become known once the outer one is unrolled.
            let may_count =
                block == header && (ir.flow[header].outer_loop.is_some() || has_known_test(ir, header));
            // An outermost loop with no known test stays whatever it costs. Only its indices matter.
            if block == header && !may_count || header == staying {
                (staying, self.facts[header].cost) = (header, 1);
                let is_chain =
                    |&inst: &InstId| ir.op(inst) == Op::AccessChain && ir.is_local(ir.result(inst));
                ir.insts(block).filter(is_chain).for_each(|chain| chains.push(chain));
                continue;
            }
            for inst in ir.code(block) {
                self.facts[header].cost += cost(ir, inst).max(1);
                self.facts[header].is_demanded |= ir.shader.awaits_legalizing && needs_constant(ir, inst);
                match ir.op(inst) {
                    op if op.is_in(class::FILTERED) => self.facts[header].texel_reads += 1,
                    Op::Phi if may_count && has_counted_input(ir, inst, &counted) => {
                        counted[ir.result(inst)] = header
                    }
                    Op::AccessChain if ir.is_local(ir.result(inst)) => chains.push(inst),
                    op if op.is(Traits::PURE) && ir.result_type(inst).is_integer() => {
                        counted[ir.result(inst)] = innermost_counter(ir, inst, &counted).unwrap_or_default();
                    }
                    _ => {}
                }
            }
        }
        self.find_indexing_loops(ir, &chains, &counted);
    }

    /// Unrolling frees an array only if counters give each of the indices that loops use on it.
    fn find_indexing_loops(&mut self, ir: &FlowIr, chains: &[InstId], counted: &Counted) {
        if chains.is_empty() {
            return;
        }
        let indices = |chain| ir.arguments(chain).skip(1).filter(|&index| !ir.is_constant(index));
        let mut stays_indexed = ir.function_table(self.function, self.bump, false);
        for &chain in chains.iter().filter(|&&chain| indices(chain).any(|index| counted[index].is_none())) {
            stays_indexed[chain_base(ir, ir.result(chain))] = true;
        }
        for &chain in chains.iter().filter(|&&chain| !stays_indexed[chain_base(ir, ir.result(chain))]) {
            let pointee = ir.pointee(chain_base(ir, ir.result(chain)));
            let fits = pointee.is_some_and(|ty| ir.types.extent(ty).leaves <= ir.target.indexed_array_words);
            for index in indices(chain) {
                let factor = &mut self.facts[counted[index]].array_factor;
                *factor = if fits { REGISTER_ARRAY_FACTOR.max(*factor) } else { MEMORY_ARRAY_FACTOR };
            }
        }
    }

    /// Inner loops are judged first.
    fn judge(&mut self, ir: &FlowIr, header: BlockId) -> Option<Plan<'b>> {
        let plan = self.plan(ir, header);
        self.facts[header].is_or_holds_chosen |= plan.is_some();
        let facts = self.facts[header];
        if let Some(outer) = ir.flow[header].outer_loop.get() {
            let outer = &mut self.facts[outer];
            outer.cost += facts.cost;
            outer.holds_loop = true;
            outer.is_demanded |= facts.is_demanded;
            outer.is_or_holds_chosen |= facts.is_or_holds_chosen;
        }
        plan
    }

    fn plan(&mut self, ir: &FlowIr, header: BlockId) -> Option<Plan<'b>> {
        let (facts, merge) = (self.facts[header], ir.structure[header].merge);
        let latch = only_latch(ir, header)?;
        // A merge block that heads a chosen loop is about to change.
        let waits = facts.is_or_holds_chosen || self.facts[merge].is_or_holds_chosen;
        if !may_unroll(ir, header) || waits {
            return None;
        }
        let count = self.count_trips(ir, header, latch)?;
        let wraps_trips = continues_early(ir, header)
            || ir.predecessors(ir.structure[header].continue_target).len() > 1 && latch != header;
        let is_in_nest = facts.holds_loop || ir.flow[header].outer_loop.is_some();
        let plan = Plan { header, latch, count, wraps_trips, is_in_nest, escaping: Vec::new_in(self.bump) };
        // Jumps that survive would leave SPIR-V larger, and the driver no better off.
        let is_refused = ir.target.is_compiled_again
            && !facts.is_demanded
            && (wraps_trips || facts.holds_loop || !has_one_exit(ir, &plan));
        if is_refused || wraps_trips && self.continues_from_switch(ir, header) {
            return None;
        }
        self.rows += (facts.cost * (count.repeats + 1)) as usize;
        Some(plan)
    }

    fn most_trips(&self, ir: &FlowIr, header: BlockId) -> u32 {
        let Facts { cost, array_factor, texel_reads, bounds_inner_loop, holds_loop, is_demanded, .. } =
            self.facts[header];
        let trips = match has_control(ir, header, LoopControl::UNROLL) {
            true if is_demanded => u32::MAX,
            true => ir.target.hinted_unroll_limit / cost,
            false if array_factor > 0 => ir.target.unroll_limit.saturating_mul(array_factor) / cost,
            // The inner loop will be unrolled in each trip, about half as often.
            false if bounds_inner_loop => (ir.target.unroll_limit / cost).saturating_mul(2).isqrt(),
            false if holds_loop => 0,
            false if (1..=FEW_TEXELS).contains(&texel_reads) => {
                (ir.target.unroll_limit.saturating_mul(TEXEL_FACTOR) / cost)
                    .min(MAX_PLAIN_TRIPS * TEXEL_FACTOR)
            }
            false => (ir.target.unroll_limit / cost).min(MAX_PLAIN_TRIPS),
        };
        // One trip is never larger than the loop.
        trips.min(MAX_UNROLLED_ROWS.saturating_sub(self.rows) as u32 / cost).max(1)
    }

    fn count_trips(&mut self, ir: &FlowIr, header: BlockId, latch: BlockId) -> Option<TripCount> {
        let (mut best, most_trips) = (None::<TripCount>, self.most_trips(ir, header));
        each_exit_test(ir, header, latch, |test| {
            let Some(slice) = Slice::new(ir, header, latch, test) else { return };
            if let Some(outer) = slice.outer_loop.get() {
                self.facts[outer].bounds_inner_loop = true;
            }
            // A test in the header ends the last pass before it does any work.
            let limit = best.map_or(most_trips - u32::from(test.block == latch), |best| best.repeats);
            best = slice.count(ir, test, limit).or(best);
        });
        best
    }

    /// From there, a continue could not leave the switch that wraps its trip.
    fn continues_from_switch(&mut self, ir: &FlowIr, header: BlockId) -> bool {
        let enclosing = self.enclosing.get_or_insert_with(|| enclosing_headers(ir, self.function, self.bump));
        ir.predecessors(ir.structure[header].continue_target).any(|from| {
            let mut around = std::iter::successors(Some(from), |&block| enclosing[block].get())
                .take_while(|&block| block != header);
            around.any(|block| ir.op(ir.terminator(block)) == Op::Switch)
        })
    }
}

/// A texel offset that varies, or an index into a local array of resources.
fn needs_constant(ir: &FlowIr, inst: InstId) -> bool {
    if ir.op(inst) == Op::AccessChain {
        return ir.is_local(ir.result(inst)) && ir.pointee(ir.result(inst)).is_some_and(|ty| !ir.is_data(ty));
    }
    let mask = ir.operands(inst).iter().find(|operand| operand.kind == OperandKind::Literal);
    let offsets = (ImageOperands::OFFSET | ImageOperands::OFFSETS).bits();
    ir.op(inst).is_in(class::IMAGE_ACCESS) && mask.is_some_and(|mask| mask.payload & offsets != 0)
}

fn has_counted_input(ir: &FlowIr, phi: InstId, counted: &Counted) -> bool {
    ir.arguments(phi).any(|input| ir.is_constant(input) || counted[input].is_some())
}

fn innermost_counter(ir: &FlowIr, inst: InstId, counted: &Counted) -> Option<BlockId> {
    let mut innermost = None;
    for value in ir.arguments(inst).filter(|&value| !ir.is_constant(value)) {
        let header = counted[value].get()?;
        let is_deeper = |&other: &BlockId| ir.flow[other].index > ir.flow[header].index;
        innermost = innermost.filter(is_deeper).or(Some(header));
    }
    innermost
}

fn find_escaping_values(ir: &FlowIr, function: FunctionId, plans: &mut [Plan], bump: &Bump) {
    const NO_PLAN: u32 = u32::MAX;
    let mut plan_of_block: FunctionTable<BlockId, u32> = ir.function_table(function, bump, NO_PLAN);
    let mut plan_of_value: FunctionTable<ValueId, u32> = ir.function_table(function, bump, NO_PLAN);
    for (row, plan) in (0..).zip(&*plans) {
        for block in loop_blocks(ir, plan.header) {
            plan_of_block[block] = row;
            let results = ir.insts(block).filter_map(|inst| ir.result(inst).get());
            results.for_each(|value| plan_of_value[value] = row);
        }
    }
    let first = plans.iter().map(|plan| ir.flow[plan.header].index).min().unwrap_or(0);
    // Ahead of the loops, only an outer loop's phis can read their values.
    let may_read = |&block: &BlockId| ir.flow[block].index >= first || ir.structure[block].is_loop();
    for block in ir.blocks_of(function).filter(may_read) {
        for inst in ir.code(block) {
            for (position, operand) in ir.operands(inst).iter().enumerate() {
                let Some(value) = operand.as_value().filter(|&value| plan_of_value[value] != NO_PLAN) else {
                    continue;
                };
                let reader =
                    if ir.op(inst) == Op::Phi { ir.operand(inst, position + 1).block() } else { block };
                if plan_of_block[reader] != plan_of_value[value] {
                    let row = std::mem::replace(&mut plan_of_value[value], NO_PLAN);
                    plans[row as usize].escaping.extend(ir.producer(value));
                }
            }
        }
    }
}

/// In structured order.
pub fn loop_blocks(ir: &FlowIr, header: BlockId) -> impl Iterator<Item = BlockId> {
    let merge = ir.structure[header].merge;
    std::iter::successors(Some(header), move |&block| {
        Some(ir.blocks[block].next).filter(|&next| next != merge)
    })
}
