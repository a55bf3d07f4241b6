//! Instruction selection.
//!
//! Needs the scalar phase, linearised, with its divergence known and exact uses. Gives the machine phase and
//! preserves the control flow. Each scalar takes one channel, or is a literal or a dword of the constant cache.
//! A boolean is all ones or all zeros.

mod arithmetic;
mod arrays;
mod build;
mod compare;
mod control;
mod images;
mod inputs;
mod memory;
mod outputs;
mod resources;
mod sampling;
mod scopes;

use bumpalo::Bump;
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Reads, Writes};
use shoal_components::view::EditFlow;
use shoal_components::{
    BlockId, Column, ColumnRef, Denormals, Failure, FlowIr, InstId, Modes, Op, Operand, Placement, Stage,
    Uniformity, ValueId, class,
};
use spirv::BuiltIn;

use self::build::ZERO;
use self::scopes::Plan;
use super::WAVE_SIZE;
use super::abi::{self, Interface};
use super::isa::CHANNELS;
use super::isa::opcodes::Format;
use super::machine::{Kernel, Machine, STAGING_REGISTER};
use crate::selection::Selected;
use crate::selection::places::{Homes, Limits};
use crate::selection::walk::{HoldsIr, OldCode, Select, walk};

const MEMORY_LIMITS: Limits =
    Limits { shared: abi::MAX_LDS_BYTES, scratch: 4 * abi::MAX_SCRATCH_VECTORS, constant_data: 1 << 20 };
/// Twelve registers leave room for 20 waves.
const ROTATED_CHANNELS: u32 = 12 * CHANNELS;

pub fn select(
    mut code: EditFlow,
    mut kernels: PerShader<Kernel>,
    mut usage: PerShader<RegisterUse>,
    mut placements: Writes<Placement>,
    uniformity: Reads<Uniformity>,
) {
    code.each_shader(|ir, bump| {
        check_modes(ir)?;
        let (kernel, plan) = (kernels.of(ir), Plan::new(ir, bump));
        let interface = Interface {
            stage: ir.shader.stage,
            workgroup_size: ir.shader.workgroup_size,
            stack_entries: plan.stack_elements.div_ceil(4),
            ..Interface::default()
        };
        if interface.stack_entries > abi::MAX_STACK_ENTRIES {
            return Err(Failure::unsupported("control flow that nests deeper than the stack"));
        }
        *kernel = Kernel { interface, ..Kernel::default() };
        *usage.of(ir) = RegisterUse::default();
        let file = &mut usage.of(ir).files[0];
        (file.affordable, file.for_scratch) = (ROTATED_CHANNELS, 15 << (STAGING_REGISTER * CHANNELS));
        Selector {
            placements: placements.of(ir),
            uniformity: uniformity.of(ir),
            homes: ir.table(bump, ZERO),
            flags: ir.table(bump, [None; 2]),
            flags_until: 0,
            steps_taken: 0,
            writes_images: ir.has_any([Op::ImageWrite, Op::TexelPointer]),
            old: OldCode::take(ir, bump),
            inputs: Default::default(),
            outputs: Default::default(),
            memory: Homes::new(MEMORY_LIMITS),
            plan,
            kernel,
            bump,
            ir,
        }
        .run()
    });
}

fn check_modes(ir: &FlowIr) -> Selected {
    let (invocations, floats) = (ir.shader.invocations(), ir.shader.float_mode(32));
    Err(Failure::unsupported(match ir.wave_size() {
        _ if ir.shader.stage == Stage::Compute
            && !(1..=abi::MAX_WORKGROUP_INVOCATIONS).contains(&invocations) =>
        {
            format!("a workgroup of {invocations} invocations")
        }
        _ if ir.shader.modes.contains(Modes::DERIVATIVE_QUADS) => "derivative groups of quads".into(),
        _ if floats.denormals == Denormals::Preserve => "preserved denormals".into(),
        _ if floats.round_to_zero => "rounding to zero".into(),
        WAVE_SIZE => return Ok(()),
        size => format!("subgroups of {size}"),
    }))
}

struct Selector<'s, 'a> {
    ir: &'s mut FlowIr<'a>,
    bump: &'s Bump,
    kernel: &'s mut Kernel,
    placements: Column<'s, ValueId, Placement>,
    uniformity: ColumnRef<'s, ValueId, Uniformity>,
    /// Where each value of the scalar phase is.
    homes: Column<'s, ValueId, Operand>,
    old: OldCode<'s>,
    plan: Plan<'s>,
    steps_taken: usize,
    /// The registers of each block's flags, and the position ahead of which the last one so far is tested.
    flags: Column<'s, BlockId, [Option<Operand>; 2]>,
    flags_until: u32,
    writes_images: bool,
    inputs: inputs::Inputs,
    outputs: outputs::Outputs,
    memory: Homes,
}

impl Selector<'_, '_> {
    fn run(mut self) -> Selected {
        self.ir.insert_at_end(self.ir.functions[self.ir.shader.entry].first_block);
        self.start_inputs();
        walk(&mut self)?;
        self.finish_inputs();
        self.remove_unread();
        let interface = &mut self.kernel.interface;
        self.kernel.private_vectors = self.memory.scratch_bytes / 4;
        interface.lds_bytes = self.memory.shared_bytes;
        interface.constant_data = self.memory.constant_data;
        if interface.color_targets + interface.rats.len() as u32 > abi::MAX_RATS {
            let most = abi::MAX_RATS;
            return Err(Failure::unsupported(format!(
                "more than {most} colour outputs, written buffers and images"
            )));
        }
        Ok(())
    }

    /// Mostly these are compares that their users have taken in.
    fn remove_unread(&mut self) {
        let mut blocks = self.ir.walk_blocks_back(self.ir.shader.entry);
        while let Some(block) = blocks.previous(self.ir) {
            let mut insts = self.ir.walk_back(block);
            while let Some(inst) = insts.previous(self.ir) {
                let is_pure = match Machine::of(self.ir.op(inst)) {
                    Some(Machine::Alu(opcode)) => opcode.row().format != Format::Shared,
                    _ => self.ir.op(inst) == Op::Move,
                };
                let is_unread = |own: &Operand| own.is_written() && self.ir.uses[own.value()].0 == 0;
                if is_pure && self.ir.operands(inst).first().is_some_and(is_unread) {
                    for id in self.ir.operand_ids(inst).skip(1) {
                        self.ir.operand_rows[id]
                            .as_value()
                            .into_iter()
                            .for_each(|read| self.ir.uses[read].0 -= 1);
                    }
                    self.ir.remove(inst);
                }
            }
        }
    }
}

impl<'a> HoldsIr<'a> for Selector<'_, 'a> {
    fn ir(&mut self) -> &mut FlowIr<'a> {
        self.ir
    }
}

impl<'a> Select<'a> for Selector<'_, 'a> {
    fn enter(&mut self, block: BlockId) -> InstId {
        if self.ir.flow[block].reachable {
            return self.old.firsts[block];
        }
        // An unreachable block keeps what is live around it in one piece.
        self.edges(self.ir.blocks[block].next.get().map(Operand::from).as_slice());
        InstId::NONE
    }

    #[inline]
    fn select(&mut self, inst: InstId) -> Selected<InstId> {
        let (op, result) = (self.ir.op(inst), self.ir.result(inst));
        self.check_widths(inst, op)?;
        let home = match op {
            Op::LoadAt => return self.load(inst),
            Op::StoreAt => return self.store(inst),
            Op::Branch | Op::BranchIf | Op::Return => return self.leave(inst).map(|()| inst),
            Op::ControlBarrier | Op::MemoryBarrier => {
                self.barrier(inst);
                ZERO
            }
            Op::Demote | Op::DemoteIf => {
                self.demote(inst);
                ZERO
            }
            // Their users look through them.
            Op::Variable | Op::Load | Op::AccessChain | Op::SampledImage | Op::Image | Op::TexelPointer => {
                ZERO
            }
            Op::Construct if !self.is_register_array(self.ir.ty(result)) => ZERO,
            Op::Copy => self.source(inst, 0),
            Op::Phi => self.phi(result)?,
            Op::Select if self.ir.ty(result).is_scalar() => self.choice(inst),
            Op::IsHelper => self.builtin(BuiltIn::HelperInvocation, 0)?,
            Op::InterpolateAt => self.interpolate_at(inst)?,
            Op::AtomicAt => self.atomic(inst)?,
            Op::BufferSize => self.buffer_size(inst)?,
            _ if op.is_in(class::PARTS) => self.array_operation(inst, op)?,
            _ if op.is_in(class::ATOMIC) => self.texel_atomic(inst, op)?,
            _ if op.is_in(class::IMAGE) => self.image(inst, op)?,
            _ if op.is_in(class::DERIVATIVE) => self.derivative(op, self.source(inst, 0))?,
            _ if op.is_in(class::SUBGROUP) => return Err(Failure::unsupported("subgroup operations")),
            _ => self.arithmetic(inst, op)?,
        };
        if result.is_some() {
            self.homes[result] = home;
        }
        Ok(inst)
    }
}
