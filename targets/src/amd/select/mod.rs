//! Instruction selection, with control flow as operations on EXEC.
//!
//! Needs linearised [`Phase::Scalar`] code, its divergence, and counted uses. Gives
//! [`Phase::Machine`]. A uniform value is in scalar registers where the scalar unit can compute it.
//! A boolean is a lane mask whose inactive bits mean nothing. A narrow number is in the low bits of
//! a register, whose other bits mean nothing unless its bound says so.

mod arrays;
mod atomics;
mod attributes;
mod conditions;
mod control;
mod conversions;
mod dead;
mod descriptors;
mod floats;
mod grouping;
mod images;
mod inputs;
mod integers;
mod launch;
mod machine;
mod memory;
mod outputs;
mod pairs;
mod ports;
mod sampling;
mod subgroup;

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::storage::{PerShader, Reads, Writes};
use shoal_components::target::{RegisterUse, file};
use shoal_components::view::EditFlow;
use shoal_components::*;

use super::abi::{self, Interface};
use super::emit::Linkage;
use super::opcodes::*;
use super::operands::*;

pub fn select(
    mut code: EditFlow,
    uniformity: Reads<Uniformity>,
    reconvergence: Reads<Reconvergence>,
    mut placements: Writes<Placement>,
    mut usage: PerShader<RegisterUse>,
    mut linkage: PerShader<Linkage>,
) {
    code.each_shader(|ir, bump| {
        let (usage, linkage) = (usage.of(ir), linkage.of(ir));
        (*usage, *linkage) = Default::default();
        let selector = Selector {
            uniformity: uniformity.of(ir),
            reconvergence: reconvergence.of(ir),
            placements: placements.of(ir),
            usage,
            interface: &mut linkage.interface,
            constant_data: &mut linkage.constant_data,
            bump,
            located: ir.table(bump, Located::default()),
            block: BlockId::NONE,
            copies: machine::Copies::default(),
            scc: ValueId::NONE,
            flow: control::FlowState::new(ir, bump),
            launch: launch::LaunchState::new(bump),
            memory: memory::MemoryState::new(ir, bump),
            descriptors: Vec::new_in(bump),
            attributes: Vec::new_in(bump),
            outputs: Vec::new_in(bump),
            ir,
        };
        selector.run()
    });
}

/// Where an IR value is.
#[derive(Clone, Copy)]
struct Located<'b> {
    operand: Operand,
    /// The most that the operand's register can hold, as an unsigned number.
    bound: u32,
    /// A register that has a narrow value `shift` bits up.
    container: Operand,
    shift: u8,
    /// Its instruction has swallowed another, and would have to give it back to be swallowed itself.
    is_fused: bool,
    /// The components of a vector.
    parts: &'b [Operand],
}

impl Default for Located<'_> {
    fn default() -> Self {
        Self::at(OFF)
    }
}

impl Located<'_> {
    #[inline]
    fn at(operand: Operand) -> Self {
        Self { operand, bound: u32::MAX, container: operand, shift: 0, is_fused: false, parts: &[] }
    }

    #[inline]
    fn bounded(operand: Operand, bound: u32) -> Self {
        Self { bound, ..Self::at(operand) }
    }
}

struct Selector<'s, 'a, 'b> {
    ir: &'s mut FlowIr<'a>,
    uniformity: ColumnRef<'s, ValueId, Uniformity>,
    reconvergence: ColumnRef<'s, BlockId, Reconvergence>,
    placements: Column<'s, ValueId, Placement>,
    usage: &'s mut RegisterUse,
    interface: &'s mut Interface,
    constant_data: &'s mut std::vec::Vec<u32>,
    bump: &'b Bump,
    located: Column<'b, ValueId, Located<'b>>,
    block: BlockId,
    copies: machine::Copies,
    /// The boolean that SCC holds.
    scc: ValueId,
    flow: control::FlowState<'b>,
    launch: launch::LaunchState<'b>,
    memory: memory::MemoryState<'b>,
    descriptors: Vec<'b, descriptors::Loaded>,
    attributes: Vec<'b, attributes::Fetched>,
    outputs: Vec<'b, outputs::Output>,
}

type Selected<T = ()> = Result<T, Failure>;

/// How many registers a scalar takes.
#[inline]
fn words(ty: TypeId) -> u32 {
    1 + u32::from(ty.bits() == 64)
}

impl<'b> Selector<'_, '_, 'b> {
    fn run(mut self) -> Selected {
        let function = self.ir.shader.entry;
        self.describe_shader()?;
        self.index_junctions();
        let mut blocks = self.ir.walk_blocks(function);
        while let Some(block) = blocks.next(self.ir) {
            if !self.ir.flow[block].reachable && self.ir.blocks[block].next.is_some() {
                self.ir.unlink_block(block);
                continue;
            }
            self.select_block(block)?;
        }
        self.finish_launch();
        let mut blocks = self.ir.walk_blocks(function);
        for position in 0.. {
            let Some(block) = blocks.next(self.ir) else { break };
            self.ir.flow[block].index = position;
        }
        dead::remove_dead_code(self.ir);
        self.ir.shader.phase = Phase::Machine;
        Ok(())
    }

    /// The block's old instructions keep their links and stay readable, outside the block.
    fn select_block(&mut self, block: BlockId) -> Selected {
        self.group_loads(block);
        let mut insts = self.ir.walk(block);
        self.ir.body[block].first = InstId::NONE;
        self.ir.body[block].last = InstId::NONE;
        self.ir.insert_at_end(block);
        (self.block, self.scc) = (block, ValueId::NONE);
        self.copies.clear();
        if self.ir.flow[block].index == 0 {
            self.begin_launch();
        }
        self.enter_block();
        while let Some(inst) = insts.next(self.ir) {
            self.ir.cursor.origin = self.ir.origin[inst];
            self.select_inst(inst).map_err(|failure| self.ir.locate(inst, failure))?;
        }
        Ok(())
    }

    #[inline]
    fn select_inst(&mut self, inst: InstId) -> Selected {
        let (op, ty) = (self.ir.op(inst), self.ir.result_type(inst));
        if op != Op::StoreAt && !op.is(Traits::PURE) {
            self.flush_stores()?;
        }
        let located = match op {
            _ if op.is_in(class::FLOAT) => self.float_operation(inst, op)?,
            _ if op.is_in(class::INTEGER) && ty.bits() == 64 => Located::at(self.pair_operation(inst, op)?),
            _ if op.is_in(class::INTEGER) => self.integer_operation(inst, op, ty)?,
            _ if op.is_in(class::CONDITION) => Located::at(self.condition(inst, op)?),
            _ if op.is_in(class::CONVERSION) => self.convert(inst, op, ty)?,
            Op::Select if ty.is_scalar() => self.select_value(inst, ty),
            Op::Copy => self.locate(self.ir.argument(inst, 0)),
            Op::LoadAt => return self.load(inst),
            Op::StoreAt => return self.store(inst),
            Op::Phi => return self.phi(inst),
            Op::Branch | Op::BranchIf => return self.branch(inst),
            Op::Return => return self.end_program(),
            Op::AtomicAt => Located::at(self.atomic(inst)?),
            Op::BufferSize => Located::at(self.buffer_size(inst)?),
            Op::ControlBarrier | Op::MemoryBarrier => return self.barrier(inst, op),
            Op::Demote | Op::DemoteIf => return self.demote(inst),
            Op::IsHelper => Located::at(self.helper_lanes()),
            Op::InterpolateAt => Located::at(self.interpolate_at(inst)?),
            _ if op.is_in(class::DERIVATIVE) => Located::at(self.derivative(inst, op, ty)?),
            _ if op.is_in(class::PARTS) => self.composite(inst, op, ty)?,
            // Handles are looked through, by the instructions that use them.
            Op::Variable
            | Op::Load
            | Op::AccessChain
            | Op::SampledImage
            | Op::Image
            | Op::TexelPointer
            | Op::Nop => return Ok(()),
            _ if op.is_in(class::IMAGE) || op.is_in(class::ATOMIC) => self.image(inst, op)?,
            _ if op.is_in(class::SUBGROUP) => self.subgroup(inst, op, ty)?,
            _ => return Err(self.unsupported(inst)),
        };
        if self.needs_helpers(op) {
            self.launch.helper_uses_left = self.launch.helper_uses_left.saturating_sub(1);
        }
        if let Some(result) = self.ir.result(inst).get() {
            self.define(result, located);
        }
        Ok(())
    }

    #[cold]
    fn unsupported(&self, inst: InstId) -> Failure {
        let ty = self.ir.result_type(inst);
        let width = if ty.is_numeric() { format!(" on {}-bit numbers", ty.bits()) } else { String::new() };
        Failure::unsupported(format!("the instruction {:?}{width}", self.ir.op(inst)))
    }

    #[inline]
    fn define(&mut self, value: ValueId, mut located: Located<'b>) {
        if self.uniformity[value].outlives_loop {
            located = self.keep_past_loop(value, located);
        }
        self.located[value] = located;
    }

    #[inline]
    fn locate(&mut self, value: ValueId) -> Located<'b> {
        match self.ir.definition[value] {
            Definition::Inst(inst) if self.ir.op(inst) != Op::Composite => self.located[value],
            _ => self.locate_constant(value),
        }
    }

    /// An undef is zero.
    fn locate_constant(&mut self, value: ValueId) -> Located<'b> {
        let (ty, bits) = (self.ir.ty(value), self.ir.as_constant(value).unwrap_or(0));
        match ty {
            TypeId::BOOL => Located::at(if bits == 0 { NO_LANES } else { ALL_LANES }),
            _ if !ty.is_scalar() => self.constant_composite(value),
            _ if ty.bits() < 64 => Located::bounded(literal(bits as u32), bits as u32),
            _ => Located::at(match inline_constant(bits, 64) {
                Some(number) => register(number, 2),
                None => self.gather(file::WAVE, &[literal(bits as u32), literal((bits >> 32) as u32)]),
            }),
        }
    }

    #[inline]
    fn value(&mut self, value: ValueId) -> Operand {
        self.locate(value).operand
    }

    /// An instruction's operand, with its modifiers.
    #[inline]
    fn source(&mut self, inst: InstId, position: usize) -> Operand {
        let operand = self.ir.operand(inst, position);
        self.value(operand.value()).with_modifiers(operand.modifiers)
    }

    /// The registers of a scalar, one by one.
    fn words_of(&mut self, value: ValueId) -> arrayvec::ArrayVec<Operand, 2> {
        match self.ir.ty(value).bits() {
            64 => self.halves(value).into(),
            _ => [self.value(value)].into_iter().collect(),
        }
    }

    #[inline]
    fn is_divergent(&self, value: ValueId) -> bool {
        self.uniformity[value].divergent
    }

    /// The instruction behind a value, if a pattern may read that instruction's operands here instead.
    #[inline]
    fn behind(&self, value: ValueId) -> Option<InstId> {
        self.ir.producer(value).filter(|_| !self.uniformity[value].outlives_loop)
    }

    /// The same, if the pattern would also make that instruction dead.
    #[inline]
    fn only_use_of(&self, value: ValueId, op: Op) -> Option<InstId> {
        self.ir.produced_by(value, op).filter(|&inst| {
            self.ir.uses[value].0 == 1
                && !self.located[value].is_fused
                && self.ir.block_of(inst) == self.block
        })
    }

    #[inline]
    fn constant_argument(&self, inst: InstId, position: usize) -> Option<u32> {
        self.ir.as_constant(self.ir.argument(inst, position)).map(|bits| bits as u32)
    }
}
