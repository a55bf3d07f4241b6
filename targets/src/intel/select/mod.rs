//! Instruction selection.
//!
//! Needs [`Phase::Scalar`], linearised, with its divergence known and exact [`Uses`]. Gives
//! [`Phase::Machine`] and preserves the control flow. A value that all lanes agree on lives in a wave
//! register and is computed once. A boolean is a dword of all ones or all zeros.

mod arrays;
mod build;
mod compare;
mod control;
mod floats;
mod images;
mod inputs;
mod integers;
mod memory;
mod resources;
mod subgroup;

use bumpalo::Bump;
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Reads, Writes};
use shoal_components::view::EditFlow;
use shoal_components::{
    BlockId, Column, ColumnRef, Failure, FlowIr, InstId, Modes, Op, Operand, Placement, Reconvergence,
    Traits, TypeId, Uniformity, ValueId, class,
};

use self::build::View;
use super::abi;
use super::abi::Interface;
use super::isa::{Element, Opcode};
use super::machine::{Form, Kernel, LANE_FILE, WAVE_FILE, WIDTHS};
use crate::selection::Selected;
use crate::selection::places::{Homes, Limits};
use crate::selection::walk::{HoldsIr, OldCode, Select, walk};

const MEMORY_LIMITS: Limits = Limits {
    shared: abi::MAX_SHARED_BYTES,
    scratch: abi::MAX_SCRATCH_BYTES / WIDTHS[1],
    constant_data: 1 << 20,
};

pub fn select(
    mut code: EditFlow,
    mut kernels: PerShader<Kernel>,
    mut usage: PerShader<RegisterUse>,
    mut placements: Writes<Placement>,
    uniformity: Reads<Uniformity>,
    reconvergence: Reads<Reconvergence>,
) {
    code.each_shader(|ir, bump| {
        let kernel = kernels.of(ir);
        let (workgroup_size, invocations) = (ir.shader.workgroup_size, ir.shader.invocations());
        if !(1..=abi::MAX_THREADS * WIDTHS[2]).contains(&invocations) {
            return Err(Failure::unsupported(format!("a workgroup of {invocations} invocations")));
        }
        let (narrowest, required) = (super::narrowest_width(invocations), ir.required_wave_size());
        if let Some(size) = required.filter(|size| *size < narrowest || !WIDTHS.contains(size)) {
            return Err(Failure::unsupported(format!(
                "subgroups of {size} in a workgroup of {invocations} invocations"
            )));
        }
        if ir.shader.modes.contains(Modes::DERIVATIVE_QUADS) {
            return Err(Failure::unsupported("derivative groups of quads"));
        }
        *kernel =
            Kernel { interface: Interface { workgroup_size, ..Interface::default() }, ..Kernel::default() };
        let mut selector = Selector {
            placements: placements.of(ir),
            uniformity: uniformity.of(ir),
            reconvergence: reconvergence.of(ir),
            homes: ir.table(bump, View::default()),
            notes: ir.table(bump, 0),
            old: OldCode::default(),
            inputs: inputs::Inputs::default(),
            memory: Homes::new(MEMORY_LIMITS),
            width: required.unwrap_or(narrowest),
            is_scalar: false,
            kernel,
            bump,
            ir,
        };
        selector.run()?;
        let withheld = selector.ir.target.registers.counts[LANE_FILE] - selector.lane_registers();
        *usage.of(ir) = RegisterUse::default();
        usage.of(ir).files[LANE_FILE].withheld = withheld;
        Ok(())
    });
}

struct Selector<'s, 'a> {
    ir: &'s mut FlowIr<'a>,
    bump: &'s Bump,
    kernel: &'s mut Kernel,
    placements: Column<'s, ValueId, Placement>,
    uniformity: ColumnRef<'s, ValueId, Uniformity>,
    reconvergence: ColumnRef<'s, BlockId, Reconvergence>,
    /// Where each value of the scalar phase is.
    homes: Column<'s, ValueId, View>,
    /// For a compare, the uses that need only the flag.
    notes: Column<'s, ValueId, u32>,
    old: OldCode<'s>,
    inputs: inputs::Inputs,
    memory: Homes,
    /// The narrowest that the workgroup and the pipeline allow.
    width: u32,
    /// New instructions run once for the thread, and write wave registers.
    is_scalar: bool,
}

impl Selector<'_, '_> {
    fn run(&mut self) -> Selected {
        self.count_flag_uses();
        self.old = OldCode::take(self.ir, self.bump);
        self.ir.insert_at_end(self.ir.functions[self.ir.shader.entry].first_block);
        self.start_thread();
        walk(self)?;
        self.kernel.private_bytes = self.memory.scratch_bytes;
        self.kernel.interface.shared_bytes = self.memory.shared_bytes;
        self.kernel.interface.constant_data = std::mem::take(&mut self.memory.constant_data);
        self.finish_inputs();
        Ok(())
    }

    /// What is left for the allocator, at the narrowest width.
    fn lane_registers(&self) -> u32 {
        let staging = self.kernel.staging_registers[(self.width / 16) as usize];
        let wave = self.ir.target.registers.counts[WAVE_FILE] / 8;
        super::register_budget(self.ir.options).saturating_sub(1 + wave + staging) / (self.width / 8)
    }

    fn reserve_staging(&mut self, registers: impl Fn(u32) -> u32) {
        for (reserved, width) in self.kernel.staging_registers.iter_mut().zip(WIDTHS) {
            *reserved = registers(width).max(*reserved);
        }
    }

    /// Moves a scalar to the file that its uniformity calls for.
    #[inline]
    fn define(&mut self, value: ValueId, mut view: View) {
        let Uniformity { divergent, outlives_loop } = self.uniformity[value];
        if !divergent && self.is_per_lane(view) && self.ir.ty(value).is_scalar() {
            view = self.first_lane(view);
        } else if outlives_loop && !self.is_per_lane(view) {
            view = self.in_lanes(|this| this.copied(view));
        }
        self.homes[value] = view;
    }
}

impl<'a> HoldsIr<'a> for Selector<'_, 'a> {
    fn ir(&mut self) -> &mut FlowIr<'a> {
        self.ir
    }
}

impl<'a> Select<'a> for Selector<'_, 'a> {
    fn enter(&mut self, block: BlockId) -> InstId {
        if !self.ir.flow[block].reachable {
            self.pass_over(block);
            return InstId::NONE;
        }
        let Reconvergence { anchor, next_waiting, .. } = self.reconvergence[block];
        if anchor.is_some() {
            self.add(Opcode::Join, Form::default(), next_waiting.get().map(Operand::from).as_slice());
        }
        self.old.firsts[block]
    }

    #[inline]
    fn select(&mut self, inst: InstId) -> Selected<InstId> {
        let (op, result) = (self.ir.op(inst), self.ir.result(inst));
        self.is_scalar = result.is_some() && !self.uniformity[result].divergent;
        let view = match op {
            Op::LoadAt => return self.load(inst),
            Op::StoreAt => return self.store(inst),
            Op::Branch | Op::BranchIf | Op::Return => return self.leave(inst).map(|()| inst),
            Op::ControlBarrier | Op::MemoryBarrier => return self.barrier(inst).map(|()| inst),
            Op::ImageWrite => return self.write_texel(inst).map(|()| inst),
            // Their users look through them.
            Op::Variable | Op::Load | Op::AccessChain | Op::SampledImage | Op::Image | Op::TexelPointer => {
                return Ok(inst);
            }
            Op::Construct if !self.is_register_array(self.ir.ty(result)) => return Ok(inst),
            _ if self.is_compare(op) && self.notes[result] == self.ir.uses[result].0 => return Ok(inst),
            _ if self.is_compare(op) => self.boolean(inst),
            Op::Phi => self.phi(inst),
            Op::Copy => self.source(inst, 0),
            Op::Select => self.choice(inst),
            Op::AtomicAt => self.atomic(inst)?,
            Op::BufferSize => self.buffer_size(inst)?,
            _ if matches!(
                op,
                Op::IndexedRead | Op::IndexedWrite | Op::Construct | Op::Extract | Op::Insert
            ) =>
            {
                self.array_operation(inst, op)?
            }
            _ if op.is_in(class::ATOMIC) => self.texel_atomic(inst, op)?,
            _ if op.is_in(class::IMAGE) => self.image(inst, op)?,
            _ if op.is_in(class::SUBGROUP) => self.subgroup(inst, op)?,
            _ if op.is(Traits::FLOAT) => self.float(inst, op)?,
            _ => self.integer(inst, op)?,
        };
        if result.is_some() {
            self.define(result, view);
        }
        Ok(inst)
    }
}

#[cold]
fn missing(op: Op, ty: TypeId) -> Failure {
    Failure::unsupported(format!("the operation {op:?} on {} bits", ty.bits()))
}

/// Integers are unsigned, and booleans are dwords.
#[inline]
fn element_of(ty: TypeId) -> Element {
    match ty.component() {
        TypeId::F32 => Element::F,
        TypeId::F16 => Element::Hf,
        TypeId::F64 => Element::Df,
        TypeId::U8 => Element::Ub,
        TypeId::U16 => Element::Uw,
        TypeId::U64 => Element::Uq,
        _ => Element::Ud,
    }
}
