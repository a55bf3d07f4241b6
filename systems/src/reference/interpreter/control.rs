//! Control flow, and the choice of what runs each instruction.
//!
//! Of the blocks that lanes wait at, the first in structured order runs next. So lanes meet again at
//! each merge block and continue target.

use shoal_components::{BlockId, Flags, FunctionId, Handle, InstId, Op, Traits, ValueId, class};

use super::cell::Cell;
use super::machine::{Machine, Mask, lanes_of};
use super::{Pause, Stop};
use crate::analysis::ray_query_opcode;

/// One call of a function.
pub(super) struct Frame {
    function: FunctionId,
    call: InstId,
    /// The next instruction of the lanes in `active`; `NONE` between blocks.
    next: InstId,
    active: Mask,
    /// The last runs first.
    waiting: Vec<(BlockId, Mask)>,
}

impl Machine<'_, '_> {
    pub(super) fn enter(&mut self, function: FunctionId, call: InstId, mask: Mask) -> Result<(), Stop> {
        if !self.ir.has_body(function) || self.subgroup.frames.iter().any(|frame| frame.function == function)
        {
            return Err(Stop::unsupported("recursive and imported functions"));
        }
        let entry = self.ir.functions[function].first_block;
        let parameters = self.ir.insts(entry).filter(|&inst| self.ir.op(inst) == Op::Parameter);
        let arguments = call.get().map_or(&[][..], |call| &self.ir.operands(call)[1..]);
        for (parameter, argument) in parameters.zip(arguments) {
            self.copy(self.ir.result(parameter), argument.value(), mask)?;
        }
        let waiting = vec![(entry, mask)];
        self.subgroup.frames.push(Frame { function, call, next: InstId::NONE, active: 0, waiting });
        Ok(())
    }

    fn copy(&mut self, to: ValueId, from: ValueId, mask: Mask) -> Result<(), Stop> {
        let mut cells = std::mem::take(&mut self.scratch);
        for lane in lanes_of(mask) {
            self.read(from, lane).clone_into(&mut cells);
            self.write(to, lane, &cells)?;
        }
        self.scratch = cells;
        Ok(())
    }

    /// Runs the subgroup to its end, or to just after a barrier of the workgroup.
    pub(super) fn resume(&mut self) -> Result<(), Stop> {
        while let Some(frame) = self.subgroup.frames.last_mut() {
            let (inst, mask) = (frame.next, frame.active & !self.subgroup.killed);
            if inst.is_none() || mask == 0 {
                match frame.waiting.pop() {
                    Some((block, mask)) => {
                        (frame.next, frame.active) = (self.ir.body[block].first, mask);
                        self.reached[block.index()] = true;
                    }
                    None => drop(self.subgroup.frames.pop()),
                }
                continue;
            }
            frame.next = self.ir.links[inst].next;
            let steps = self.steps_for(inst);
            self.cost.steps += steps;
            self.cost.effort += steps * (u64::from(mask.count_ones()) + 2);
            if self.launch.step_limit.is_some_and(|limit| self.cost.steps > limit) {
                return Err(Stop::StepLimit);
            }
            if let Some(debugger) = self.debugger {
                lanes_of(mask).for_each(|lane| debugger(&Pause { machine: self, inst, lane }));
            }
            if self.ir.op(inst) != Op::ControlBarrier {
                self.step(inst, mask).map_err(|stop| self.located(inst, stop))?;
            } else if self.single(inst, 0, mask.trailing_zeros() as usize).bits
                == spirv::Scope::Subgroup as u64
            {
                self.moment.time += 1;
                self.subgroup.last_barrier = self.moment.time;
            } else {
                break;
            }
        }
        Ok(())
    }

    /// Moving an aggregate counts for more, so that the step limit bounds the time.
    fn steps_for(&self, inst: InstId) -> u64 {
        let moved =
            if self.ir.op(inst) == Op::Store { self.ir.argument(inst, 1) } else { self.ir.result(inst) };
        1 + moved.get().map_or(0, |value| u64::from(self.program.homes[value.index()].leaves / 32))
    }

    fn located(&self, inst: InstId, stop: Stop) -> Stop {
        match stop {
            Stop::StepLimit => stop,
            Stop::Unsupported(failure) => Stop::Unsupported(self.ir.locate(inst, failure)),
            Stop::Indefinite(failure) => Stop::Indefinite(self.ir.locate(inst, failure)),
        }
    }

    fn step(&mut self, inst: InstId, mask: Mask) -> Result<(), Stop> {
        let op = self.ir.op(inst);
        if self.ir.flags(inst).contains(Flags::VOLATILE) && op.is(Traits::READS) {
            self.volatile_accesses += u64::from((mask & !self.subgroup.helpers).count_ones());
        }
        match op {
            Op::Nop | Op::Debug | Op::Parameter | Op::Phi | Op::MemoryBarrier => Ok(()),
            Op::Opaque | Op::OpaquePure if let Some(opcode) = ray_query_opcode(self.ir, inst) => {
                self.each_lane(inst, mask, |machine, lane, out| machine.ray_query(inst, opcode, lane, out))
            }
            Op::MatrixProduct => self.matrix_product(inst, mask),
            _ if op.is_in(class::LOWERED_POINTER) => self.access(inst, mask),
            Op::SceneAddress | Op::IntersectNode => {
                Err(Stop::unsupported("a target's acceleration structures"))
            }
            _ if op.is_in(class::UNMODELLED) => Err(Stop::unsupported(opaque_name(self.ir.immediate(inst)))),
            Op::Variable => self.initialise(inst, mask),
            Op::Call => self.enter(self.ir.operand(inst, 0).function(), inst, mask),
            _ if op.is_in(class::CONTROL) => self.change_flow(inst, mask),
            _ if op.is_in(class::ATOMIC) || op == Op::AtomicAt => {
                self.each_lane(inst, mask, |machine, lane, out| {
                    machine.atomic(inst, lane).map(|old| out.push(old))
                })
            }
            Op::Modf | Op::Frexp | Op::LoadAt | Op::StoreAt | Op::BufferSize => self.access(inst, mask),
            _ if op.is_in(class::POINTER) => self.access(inst, mask),
            _ if op == Op::InterpolateAt || op.is_in(class::INTERPOLATION) => {
                self.each_lane(inst, mask, |machine, lane, out| machine.interpolate(inst, lane, out))
            }
            _ if op.is_in(class::IMAGE) => self.use_image(inst, mask),
            _ if op.is_in(class::DERIVATIVE) || op.is_in(class::SUBGROUP) => self.across_lanes(inst, mask),
            _ if op.is(Traits::PURE) => {
                self.screen_operands(inst, mask)?;
                self.each_lane(inst, mask, |machine, lane, out| {
                    machine.compute(inst, lane, out);
                    Ok(())
                })
            }
            _ => Err(Stop::unsupported(format_args!("{op:?}"))),
        }
    }

    fn change_flow(&mut self, inst: InstId, mask: Mask) -> Result<(), Stop> {
        let (block, operands) = (self.ir.block_of(inst), self.ir.operands(inst));
        match self.ir.op(inst) {
            Op::Branch => self.follow(block, operands[0].block(), mask)?,
            Op::BranchIf => {
                let taken = self.lanes_where(inst, mask, 1)?;
                self.follow(block, operands[1].block(), taken)?;
                self.follow(block, operands[2].block(), mask & !taken)?;
            }
            Op::Switch => {
                let mut rest = mask;
                for case in operands[2..].chunks_exact(2) {
                    let taken = self.lanes_where(inst, rest, self.read(case[0].value(), 0)[0].bits)?;
                    rest &= !taken;
                    self.follow(block, case[1].block(), taken)?;
                }
                self.follow(block, operands[1].block(), rest)?;
            }
            Op::Return => {
                let result =
                    self.subgroup.frames.last().and_then(|frame| self.ir.result(frame.call.get()?).get());
                if let (Some(result), Some(returned)) = (result, operands.first()) {
                    self.copy(result, returned.value(), mask)?;
                }
            }
            Op::Kill => self.subgroup.killed |= mask,
            Op::KillIf => self.subgroup.killed |= self.lanes_where(inst, mask, 1)?,
            Op::Demote => self.subgroup.helpers |= mask,
            Op::DemoteIf => self.subgroup.helpers |= self.lanes_where(inst, mask, 1)?,
            Op::IsHelper => self.each_lane(inst, mask, |machine, lane, out| {
                out.push(Cell::truth(machine.is_helper(lane)));
                Ok(())
            })?,
            _ => return Err(Stop::indefinite("the shader reaches code that it declares unreachable")),
        }
        Ok(())
    }

    /// The lanes whose first operand has these bits.
    fn lanes_where(&mut self, inst: InstId, mask: Mask, bits: u64) -> Result<Mask, Stop> {
        let mut found = 0;
        for lane in lanes_of(mask) {
            let cell = self.single(inst, 0, lane);
            self.stray(lane, cell.bit_doubt(), "a branch")?;
            found |= Mask::from(cell.bits == bits) << lane;
        }
        Ok(found)
    }

    fn follow(&mut self, from: BlockId, to: BlockId, mask: Mask) -> Result<(), Stop> {
        if mask == 0 {
            return Ok(());
        }
        self.set_phis(from, to, mask)?;
        let flow = &self.ir.flow;
        let waiting = &mut self.subgroup.frames.last_mut().expect("a running subgroup has a frame").waiting;
        match waiting.binary_search_by(|&(block, _)| flow[to].index.cmp(&flow[block].index)) {
            Ok(position) => waiting[position].1 |= mask,
            Err(position) => waiting.insert(position, (to, mask)),
        }
        Ok(())
    }

    /// Reads every input before it writes any phi, since one may be another's input.
    fn set_phis(&mut self, from: BlockId, to: BlockId, mask: Mask) -> Result<(), Stop> {
        let (ir, mut cells) = (self.ir, std::mem::take(&mut self.scratch));
        cells.clear();
        for phi in ir.phis(to) {
            let fits = |&input: &ValueId| ir.types.extent(ir.ty(input)).leaves == self.leaves(phi);
            let input = ir.phi_input(phi, from).filter(fits);
            let input = input.ok_or_else(|| Stop::invalid("a phi lacks an input of its type"))?;
            lanes_of(mask).for_each(|lane| cells.extend_from_slice(self.read(input, lane)));
        }
        let mut rest = &cells[..];
        for phi in ir.phis(to) {
            for lane in lanes_of(mask) {
                let own;
                (own, rest) = rest.split_at(self.leaves(phi) as usize);
                self.write(ir.result(phi), lane, own)?;
            }
        }
        self.scratch = cells;
        Ok(())
    }

    fn leaves(&self, inst: InstId) -> u32 {
        self.program.homes[self.ir.result(inst).index()].leaves
    }
}

fn opaque_name(opcode: u32) -> String {
    spirv::Op::from_u32(opcode).map_or_else(|| format!("opcode {opcode}"), |op| format!("Op{op:?}"))
}
