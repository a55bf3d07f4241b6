//! Instruction selection, with control flow as operations on EXEC.
//!
//! Needs linearised [`Phase::Scalar`] code, its divergence, and counted uses. Gives
//! [`Phase::Machine`]. A uniform value is in scalar registers where the scalar unit can compute it.
//! A boolean is a lane mask whose inactive bits mean nothing. A narrow number is in the low bits of
//! a register, whose other bits mean nothing unless its bound says so.

pub mod arrays;
pub mod atomics;
pub mod bytes;
pub mod conditions;
pub mod control;
pub mod conversions;
mod dead;
pub mod descriptors;
pub mod floats;
pub mod grouping;
pub mod halves;
pub mod images;
pub mod integers;
pub mod matrices;
pub mod memory;
pub mod pairs;
pub mod rays;
pub mod reductions;
pub mod sampling;
mod shared;
pub mod subgroup;

use bumpalo::collections::Vec;
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Reads, Writes};
use shoal_components::view::EditFlow;
use shoal_components::{
    BlockId, Flags, FlowIr, InstId, Op, Placement, Reconvergence, Stage, Traits, Uniformity, class,
};

use self::arrays::composite;
use self::atomics::{atomic, barrier};
use self::conditions::{condition, select_value};
use self::control::Control;
use self::conversions::convert;
use self::floats::{derivative, float_operation};
use self::halves::{narrow_operation, note_writer, survey};
use self::images::Images;
use self::integers::{byte_dot, integer_operation};
use self::matrices::matrix_product;
use self::memory::Memory;
use self::pairs::pair_operation;
use self::rays::{intersect_node, scene_address};
use self::subgroup::subgroup;
use super::abi::Generation;
use super::builder::{Builder, Located};
use super::chips::Wave;
use super::isa::opcodes::*;
use super::isa::operands::{VECTOR_FILE, literal};
use super::passes::Linkage;
use super::stages::attributes::VertexInputs;
use super::stages::inputs::load_input;
use super::stages::launch::describe_shader;
use super::stages::outputs::Outputs;
use super::stages::pixel::Pixel;
use super::stages::primitives::start_primitives;
use crate::selection::Selected;
use crate::selection::places::Space;
use crate::selection::walk::{HoldsIr, Select, walk};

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
        let (uniformity, reconvergence, placements) =
            (uniformity.of(ir), reconvergence.of(ir), placements.of(ir));
        let mut b = Builder::new(ir, bump, uniformity, reconvergence, placements);
        linkage.interface = describe_shader(&mut b)?;
        survey(&mut b);
        let mut selector = Selector {
            linkage,
            memory: Memory::new(&b)?,
            control: Control::new(&mut b),
            vertex: VertexInputs::default(),
            pixel: Pixel::default(),
            outputs: Outputs(Vec::new_in(bump)),
            b,
        };
        walk(&mut selector)?;
        *usage = selector.finish();
        let mut blocks = ir.walk_blocks(ir.shader.entry);
        for position in 0.. {
            let Some(block) = blocks.next(ir) else { break };
            ir.flow[block].index = position;
        }
        dead::remove_dead_code(ir);
        Ok(())
    });
}

/// It only hands each instruction to the part that knows it.
struct Selector<'b, 'a> {
    b: Builder<'b, 'a>,
    linkage: &'b mut Linkage,
    control: Control<'b>,
    memory: Memory<'b>,
    vertex: VertexInputs,
    pixel: Pixel,
    outputs: Outputs<'b>,
}

impl<'a> HoldsIr<'a> for Selector<'_, 'a> {
    fn ir(&mut self) -> &mut FlowIr<'a> {
        self.b.ir
    }
}

impl<'a> Select<'a> for Selector<'_, 'a> {
    fn enter(&mut self, block: BlockId) -> InstId {
        let (b, first) = (&mut self.b, self.control.old.firsts[block]);
        if !b.ir.flow[block].reachable && b.ir.blocks[block].next.is_some() {
            b.ir.unlink_block(block);
            return InstId::NONE;
        }
        self.memory.prepare(b, first);
        b.enter(block);
        if b.ir.flow[block].index == 0 {
            if b.ir.shader.stage == Stage::Vertex && b.wave.is_since(Generation::Rdna2) {
                start_primitives(b);
            }
            b.wake_helpers();
            b.begin_prologue();
        }
        self.control.enter_block(b);
        first
    }

    #[inline]
    fn select(&mut self, inst: InstId) -> Selected<InstId> {
        self.dispatch(inst).map(|()| inst)
    }
}

impl Selector<'_, '_> {
    #[inline]
    fn dispatch(&mut self, inst: InstId) -> Selected {
        let Self { b, control, memory, vertex, pixel, outputs, .. } = self;
        let (op, ty) = (b.ir.op(inst), b.ir.result_type(inst));
        if op != Op::StoreAt && !op.is(Traits::PURE) && !b.ir.flags(inst).contains(Flags::READ_ONLY) {
            memory.flush_stores(b)?;
        }
        let has_halves = !b.narrow.rows.is_empty();
        let located = match op {
            _ if has_halves && let Some(located) = narrow_operation(b, inst, op, ty) => located,
            _ if op.is_in(class::FLOAT) => float_operation(b, inst, op)?,
            _ if op.is_in(class::INTEGER) && ty.bits() == 64 => Located::at(pair_operation(b, inst, op)?),
            _ if op.is_in(class::INTEGER) => integer_operation(b, inst, op, ty)?,
            _ if b.wave.chip.byte_dots.contains(&op) && ty.bits() == 32 => {
                Located::at(byte_dot(b, inst, literal(0)))
            }
            _ if op.is_in(class::CONDITION) => Located::at(condition(b, inst, op)?),
            _ if op.is_in(class::CONVERSION) => convert(b, inst, op, ty)?,
            Op::Select if ty.is_scalar() => select_value(b, inst, ty),
            Op::Copy => b.locate(b.ir.argument(inst, 0)),
            Op::LoadAt => match b.space(inst) {
                Space::Input => load_input(b, vertex, pixel, inst)?,
                Space::Output => Located::at(outputs.load_output(b, inst)?),
                _ => memory.load(b, inst)?,
            },
            Op::StoreAt if b.ir.is_undef(b.ir.argument(inst, 3)) => return Ok(()),
            Op::StoreAt if b.space(inst) == Space::Output => return outputs.store_output(b, inst),
            Op::StoreAt => return memory.store(b, inst),
            Op::Phi => return control.phi(b, inst),
            Op::Branch | Op::BranchIf => return control.branch(b, inst),
            Op::Return => return self.end_program(),
            Op::AtomicAt => Located::at(atomic(b, memory, inst)?),
            Op::BufferSize => Located::at(memory.buffer_size(b, inst)?),
            Op::ControlBarrier | Op::MemoryBarrier => return barrier(b, inst, op),
            Op::Demote | Op::DemoteIf => return b.demote(inst),
            Op::IsHelper => Located::at(b.helper_lanes()),
            Op::InterpolateAt => Located::at(pixel.interpolate_at(b, inst)?),
            _ if op.is_in(class::DERIVATIVE) => Located::at(derivative(b, inst, op, ty)?),
            _ if op.is_in(class::PARTS) => composite(b, pixel, inst, op, ty)?,
            // Handles are looked through, by the instructions that use them.
            Op::Variable
            | Op::Load
            | Op::AccessChain
            | Op::SampledImage
            | Op::Image
            | Op::TexelPointer
            | Op::Nop => return Ok(()),
            _ if op.is_in(class::IMAGE) || op.is_in(class::ATOMIC) => {
                Images { bindings: &memory.bindings, pixel }.image(b, inst, op)?
            }
            _ if op.is_in(class::SUBGROUP) => subgroup(b, inst, op, ty)?,
            Op::SceneAddress if b.wave.chip.has_rays => {
                Located::at(scene_address(b, &memory.bindings, inst)?)
            }
            Op::IntersectNode if b.wave.chip.has_rays => intersect_node(b, inst)?,
            Op::MatrixProduct if b.wave.chip.has_matrices => Located::at(matrix_product(b, inst)),
            _ => return Err(b.unsupported(inst)),
        };
        b.note_helper_use(op);
        if let Some(result) = b.ir.result(inst).get() {
            b.define(result, located);
            if has_halves {
                note_writer(b, result);
            }
        }
        Ok(())
    }

    fn end_program(&mut self) -> Selected {
        match self.b.ir.shader.stage {
            Stage::Vertex => self.outputs.export_vertex(&mut self.b, &mut self.linkage.interface)?,
            Stage::Fragment => self.outputs.export_fragment(&mut self.b, &mut self.linkage.interface)?,
            _ => {}
        }
        self.b.put(s_endpgm, 0, &[]);
        self.b.put(Op::Edges, 0, &[]);
        Ok(())
    }

    fn finish(self) -> RegisterUse {
        let Self { mut b, linkage, .. } = self;
        b.end_prologue();
        linkage.interface.shared_vgprs = if b.shares_registers { b.wave.chip.shared_registers } else { 0 };
        self.memory.finish(&mut b, linkage);
        self.vertex.finish(&mut b, &mut linkage.interface);
        match b.ir.shader.stage {
            Stage::Fragment => self.pixel.finish(&mut b, &mut linkage.interface),
            _ => linkage.interface.vgprs = b.arguments.counts[1],
        }
        b.usage.files[VECTOR_FILE].affordable = Wave::of(b.ir).free_vector_registers(&linkage.interface);
        b.usage
    }
}
