//! Replaces a loop by copies of its body. If they break, they lie inside a loop that never repeats.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    BlockId, Flags, FlowIr, FunctionId, FunctionTable, InstId, Op, Operand, Structure, Traits, ValueId,
};

use super::choose::{Plan, loop_blocks};
use crate::evaluate;
use crate::passes::cleanup::only_target;
use crate::passes::edit::{
    add_phi, clone_inst, clone_mapped, declare_one_trip_loop, empty_block, jump, terminate,
};

/// What has become of one of the loop's blocks in the trip that is being copied.
#[derive(Clone, Copy, Default)]
struct Image {
    /// A block may share it with its only predecessor.
    copy: BlockId,
    is_reached: bool,
    /// Its one successor, if its branch is constant in this trip.
    survivor: BlockId,
}

struct Copier<'b> {
    function: FunctionId,
    /// Each of the loop's values in this trip, and `NONE` for others.
    values: FunctionTable<'b, ValueId, ValueId>,
    /// The loop's values whose first copy serves every trip.
    is_invariant: FunctionTable<'b, ValueId, bool>,
    images: FunctionTable<'b, BlockId, Image>,
    body: Vec<'b, BlockId>,
    /// Where the next trip starts.
    next_trip: BlockId,
    /// Phis of inner loops and their copies, whose inputs are known only when the trip is done.
    late_phis: Vec<'b, (InstId, InstId)>,
    /// The merge block's phis, with the inputs that they will have.
    exit_phis: Vec<'b, (InstId, Vec<'b, Operand>)>,
    operands: Vec<'b, Operand>,
    bump: &'b Bump,
}

/// It leaves copies to resolve and control flow to clean up.
pub fn copy_trips(ir: &mut FlowIr, plans: &[Plan], bump: &Bump) {
    let function = ir.blocks[plans[0].header].function;
    let mut copier = Copier {
        function,
        values: ir.function_table(function, bump, ValueId::NONE),
        is_invariant: ir.function_table(function, bump, false),
        images: ir.function_table(function, bump, Image::default()),
        body: Vec::new_in(bump),
        next_trip: BlockId::NONE,
        late_phis: Vec::new_in(bump),
        exit_phis: Vec::new_in(bump),
        operands: Vec::new_in(bump),
        bump,
    };
    plans.iter().for_each(|plan| copier.unroll(ir, plan));
}

/// Whether only the last trip leaves the loop, and from outside any construct, so that it needs none to break from.
fn ends_at_its_top(ir: &FlowIr, plan: &Plan) -> bool {
    let (header, test) = (plan.header, plan.count.test.block);
    let follows_header = ir.successors(header).eq([test]) && ir.structure[test].merge.is_none();
    plan.count.is_exact
        && !plan.wraps_trips
        && (test == header || follows_header)
        && ir.predecessors(ir.structure[header].merge).eq([test])
}

impl Copier<'_> {
    fn unroll(&mut self, ir: &mut FlowIr, plan: &Plan) {
        let (header, merge) = (plan.header, ir.structure[plan.header].merge);
        self.body.clear();
        self.body.extend(loop_blocks(ir, header));
        let is_straight = ends_at_its_top(ir, plan);
        let outside_values = self.open_exit_phis(ir, plan);
        let first_trip = self.new_block(ir);
        self.next_trip = first_trip;
        let mut from = ir.predecessors(header).next().expect("a loop has a way in");
        for trip in 0..=plan.count.repeats {
            if self.next_trip.is_some() {
                self.enter_header(ir, header, from);
                self.copy_trip(ir, plan, trip);
                from = plan.latch;
            }
        }
        self.exit_phis.drain(..).for_each(|(phi, inputs)| ir.set_operands(phi, &inputs));
        for (&inst, &outside) in plan.escaping.iter().zip(&outside_values) {
            self.values[ir.result(inst)] = ValueId::NONE;
            ir.replace(inst, outside);
        }
        empty_block(ir, header);
        jump(ir, header, first_trip);
        if !is_straight {
            declare_one_trip_loop(ir, header, merge);
        }
    }

    /// Gives each escaping value a phi in the merge block, and returns those.
    fn open_exit_phis<'b>(&mut self, ir: &mut FlowIr, plan: &Plan<'b>) -> Vec<'b, ValueId> {
        let merge = ir.structure[plan.header].merge;
        let mut outside_values = Vec::new_in(plan.escaping.bump());
        for &inst in &plan.escaping {
            let phi = add_phi(ir, merge, ir.result_type(inst), ir.flags(inst), &[]);
            self.operands.clear();
            for from in ir.predecessors(merge) {
                let input = if ir.loop_contains(plan.header, from) { ir.result(inst) } else { phi };
                self.operands.extend([Operand::from(input), from.into()]);
            }
            ir.set_operands(ir.body[merge].first, &self.operands);
            outside_values.push(phi);
        }
        for phi in ir.phis(merge) {
            let is_outside = |pair: &&[Operand]| !ir.loop_contains(plan.header, pair[1].block());
            let kept = ir.operands(phi).chunks_exact(2).filter(is_outside);
            self.exit_phis.push((phi, Vec::from_iter_in(kept.flatten().copied(), self.bump)));
        }
        outside_values
    }

    fn new_block(&self, ir: &mut FlowIr) -> BlockId {
        let block = ir.add_block();
        ir.append_block(self.function, block);
        block
    }

    #[inline]
    fn current(&self, value: ValueId) -> ValueId {
        self.values[value].get().unwrap_or(value)
    }

    fn input(&self, ir: &FlowIr, phi: InstId, from: BlockId) -> ValueId {
        self.current(ir.phi_input(phi, from).expect("a phi names each predecessor"))
    }

    /// The phis take their inputs all at once, since one may read another.
    fn enter_header(&mut self, ir: &FlowIr, header: BlockId, from: BlockId) {
        self.operands.clear();
        for phi in ir.phis(header) {
            self.operands.push(self.input(ir, phi, from).into());
        }
        let inputs = ir.phis(header).zip(&self.operands);
        inputs.for_each(|(phi, input)| self.values[ir.result(phi)] = input.value());
    }

    fn copy_of(&mut self, ir: &mut FlowIr, block: BlockId) -> BlockId {
        if self.images[block].copy.is_none() {
            self.images[block].copy = self.new_block(ir);
        }
        self.images[block].copy
    }

    fn copy_trip(&mut self, ir: &mut FlowIr, plan: &Plan, trip: u32) {
        self.body.iter().for_each(|&block| self.images[block] = Image::default());
        let mut start = std::mem::take(&mut self.next_trip);
        if plan.wraps_trips {
            let (wrapper, any) = (std::mem::replace(&mut start, self.new_block(ir)), ir.word(0));
            terminate(ir, wrapper, Op::Switch, &[any.into(), start.into()]);
            ir.structure[wrapper].merge = self.copy_of(ir, ir.structure[plan.header].continue_target);
        }
        self.images[plan.header] = Image { copy: start, is_reached: true, survivor: BlockId::NONE };
        for position in 0..self.body.len() {
            let block = self.body[position];
            let Image { copy, is_reached, .. } = self.images[block];
            // An inner loop is copied as it is, with its unreachable blocks.
            if is_reached || copy.is_some() && ir.flow[block].loop_header != plan.header {
                self.images[block].is_reached = true;
                self.copy_instructions(ir, plan, block, trip);
                self.copy_terminator(ir, plan, block, trip);
            } else if copy.is_some() {
                terminate(ir, copy, Op::Unreachable, &[]);
            }
        }
        while let Some((phi, copy)) = self.late_phis.pop() {
            self.gather_inputs(ir, phi);
            ir.set_operands(copy, &self.operands);
        }
    }

    /// The inputs of a phi along the edges that this trip has.
    fn gather_inputs(&mut self, ir: &FlowIr, phi: InstId) {
        self.operands.clear();
        for pair in ir.operands(phi).chunks_exact(2) {
            let Image { copy, is_reached, survivor } = self.images[pair[1].block()];
            if is_reached && survivor.get().is_none_or(|only| only == ir.block_of(phi)) {
                self.operands.extend([Operand::from(self.current(pair[0].value())), copy.into()]);
            }
        }
    }

    #[inline(never)]
    fn copy_instructions(&mut self, ir: &mut FlowIr, plan: &Plan, block: BlockId, trip: u32) {
        let (copy, end) = (self.images[block].copy, ir.terminator(block));
        let reaches_later_trips = trip == 0 && ir.dominates(block, plan.latch);
        let mut insts = ir.walk(block);
        while let Some(inst) = insts.next(ir).filter(|&inst| inst != end) {
            let result = ir.result(inst);
            if trip > 0 && result.is_some() && self.is_invariant[result] {
                continue;
            }
            if reaches_later_trips && result.is_some() {
                self.is_invariant[result] = self.is_the_same_in_each_trip(ir, inst);
            }
            let value = match ir.op(inst) {
                Op::Phi if block == plan.header => continue,
                Op::Phi => self.copy_phi(ir, inst, copy),
                _ => self.copy_or_fold(ir, inst, copy),
            };
            if value.is_some() {
                self.values[result] = value;
            }
        }
    }

    /// Folding would merge all its copies.
    fn is_the_same_in_each_trip(&self, ir: &FlowIr, inst: InstId) -> bool {
        let access = ir.flags(inst) & (Flags::READ_ONLY | Flags::VOLATILE | Flags::COHERENT);
        (ir.op(inst).is(Traits::PURE) && ir.op(inst) != Op::TexelPointer
            || ir.op(inst) == Op::Load && access == Flags::READ_ONLY)
            && ir.arguments(inst).all(|value| self.values[value].is_none() || self.is_invariant[value])
    }

    fn copy_phi(&mut self, ir: &mut FlowIr, phi: InstId, block: BlockId) -> ValueId {
        let is_late = ir.structure[ir.block_of(phi)].is_loop();
        self.gather_inputs(ir, phi);
        if let ([only, _], false) = (&self.operands[..], is_late) {
            return only.value();
        }
        let copy = clone_inst(ir, phi);
        ir.link(block, InstId::NONE, copy);
        ir.set_operands(copy, if is_late { &[] } else { &self.operands });
        self.late_phis.extend(is_late.then_some((phi, copy)));
        ir.result(copy)
    }

    #[inline(always)]
    fn copy_or_fold(&mut self, ir: &mut FlowIr, inst: InstId, block: BlockId) -> ValueId {
        if ir.op(inst).is(Traits::PURE)
            && ir.arguments(inst).all(|value| ir.is_constant(self.current(value)))
            && let Some(constant) = self.evaluate(ir, inst)
        {
            return constant;
        }
        let copy = self.copy_inst(ir, inst, block);
        ir.result(copy)
    }

    #[inline(never)]
    fn evaluate(&mut self, ir: &mut FlowIr, inst: InstId) -> Option<ValueId> {
        self.operands.clear();
        for &operand in ir.operands(inst) {
            self.operands.push(self.current_operand(operand));
        }
        evaluate::constant(ir, ir.operation[inst], ir.result_type(inst), &self.operands)
    }

    #[inline]
    fn current_operand(&self, operand: Operand) -> Operand {
        operand.as_value().map_or(operand, |value| Operand { payload: self.current(value).0, ..operand })
    }

    #[inline(always)]
    fn copy_inst(&self, ir: &mut FlowIr, inst: InstId, block: BlockId) -> InstId {
        let copy = clone_mapped(ir, inst, |operand| self.current_operand(operand));
        ir.link(block, InstId::NONE, copy);
        copy
    }

    fn copy_terminator(&mut self, ir: &mut FlowIr, plan: &Plan, block: BlockId, trip: u32) {
        let copy = self.images[block].copy;
        let end = self.copy_inst(ir, ir.terminator(block), copy);
        let is_own = ir.flow[block].loop_header == plan.header;
        let (test, is_last) = (plan.count.test, trip == plan.count.repeats);
        if block == test.block && (is_last || plan.count.is_exact) {
            let truth = ir.boolean(test.stays_if != is_last);
            ir.operands_mut(end)[0] = truth.into();
        }
        let structure = if block == plan.header { Structure::default() } else { ir.structure[block] };
        if let Some(target) = only_target(ir, end).filter(|_| is_own) {
            self.images[block].survivor = target;
            if structure.merge.is_none() && self.goes_on_in_place(ir, plan, target, copy) {
                return ir.remove(end);
            }
            match ir.op(end) {
                Op::Switch => ir.set_operands(end, &[ir.operand(end, 0), target.into()]),
                _ => ir.rewrite(end, Op::Branch, &[target.into()]),
            }
        }
        self.copy_edges(ir, plan, block, end);
        let mut copy_declared = |block: BlockId| block.get().map_or(block, |block| self.copy_of(ir, block));
        let (merge, continue_target) =
            (copy_declared(structure.merge), copy_declared(structure.continue_target));
        ir.structure[copy] = Structure { merge, continue_target, ..structure };
    }

    /// Lets the next trip, or a block that nothing else reaches, continue the block `copy`.
    fn goes_on_in_place(&mut self, ir: &FlowIr, plan: &Plan, target: BlockId, copy: BlockId) -> bool {
        if target == plan.header {
            self.next_trip = copy;
            return true;
        }
        let is_free = ir.predecessors(target).len() == 1
            && ir.loop_contains(plan.header, target)
            && self.images[target].copy.is_none();
        if is_free {
            self.images[target] = Image { copy, is_reached: true, survivor: BlockId::NONE };
        }
        is_free
    }

    fn copy_edges(&mut self, ir: &mut FlowIr, plan: &Plan, block: BlockId, end: InstId) {
        let merge = ir.structure[plan.header].merge;
        if ir.operands(end).contains(&merge.into()) {
            for position in 0..self.exit_phis.len() {
                let input = self.input(ir, self.exit_phis[position].0, block);
                self.exit_phis[position].1.extend([Operand::from(input), ir.block_of(end).into()]);
            }
        }
        for id in ir.operand_ids(end) {
            let Some(target) = ir.operand_rows[id].as_block().filter(|&target| target != merge) else {
                continue;
            };
            ir.operand_rows[id] = if target == plan.header {
                self.next_trip = self.new_block(ir);
                self.next_trip.into()
            } else {
                self.images[target].is_reached = true;
                self.copy_of(ir, target).into()
            };
        }
    }
}
