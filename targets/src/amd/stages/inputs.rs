//! Built-ins, and which stage an input comes from.

use shoal_components::{Failure, InstId, Modes, Op, Operand, Stage};
use spirv::BuiltIn;

use super::attributes::{Rate, VertexInputs, element_index};
use super::pixel::{Pixel, pixel_input};
use crate::amd::abi::root;
use crate::amd::builder::{Argument, Builder, Located, bare};
use crate::amd::chips::Generation;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{OFF, VECTOR, float, inline_constant, literal, register};
use crate::amd::select::conditions::compare_floats;
use crate::amd::select::integers::{Sign, field};
use crate::amd::select::subgroup::lane_number;
use crate::selection::Selected;
use crate::selection::ports::{Port, find_leaf};

pub fn load_input<'b>(
    b: &mut Builder<'b, '_>,
    vertex: &mut VertexInputs,
    pixel: &mut Pixel,
    inst: InstId,
) -> Selected<Located<'b>> {
    let leaf = find_leaf(b.ir, inst)?;
    match (leaf.port, b.ir.shader.stage) {
        (Port::BuiltIn(BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR, ..), Stage::Fragment) => {
            pixel.interpolated(b, &leaf, None).map(Located::at)
        }
        (Port::BuiltIn(builtin, element, _), _) if leaf.port.varying().is_none() => {
            load_builtin(b, pixel, builtin, element)
        }
        (Port::Location { location, component, .. }, Stage::Vertex) => {
            vertex.attribute(b, location, component, leaf.ty).map(Located::at)
        }
        (_, Stage::Fragment) => pixel.interpolated(b, &leaf, None).map(Located::at),
        _ => Err(Failure::invalid("an input that the stage does not have")),
    }
}

fn load_builtin<'b>(
    b: &mut Builder<'b, '_>,
    pixel: &mut Pixel,
    builtin: BuiltIn,
    element: u32,
) -> Selected<Located<'b>> {
    use BuiltIn::*;
    let (stage, size) = (b.ir.shader.stage, b.ir.shader.workgroup_size);
    let invocations = b.ir.shader.invocations();
    let constant = |number: u32| Ok(Located::bounded(literal(number), number));
    Ok(Located::at(match (builtin, stage) {
        (SubgroupSize, _) => return constant(b.wave.lanes),
        (DeviceIndex, _) => return constant(0),
        (SubgroupLocalInvocationId, _) => return Ok(Located::bounded(lane_number(b), b.wave.lanes - 1)),
        (SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask, _) => {
            lane_mask(b, builtin, element)
        }
        (ViewIndex, _) => b.root_words(root::VIEW_INDEX, 1),

        (_, Stage::Compute) if element > 2 => {
            return Err(Failure::invalid(format!("the built-in {builtin:?} has too many components")));
        }
        (WorkgroupSize, Stage::Compute) => return constant(size[element as usize]),
        (NumSubgroups, Stage::Compute) => return constant(invocations.div_ceil(b.wave.lanes)),
        (SubgroupId, Stage::Compute) if invocations <= b.wave.lanes => return constant(0),
        (SubgroupId, Stage::Compute) => {
            let info = b.scalar_argument(b.arguments.workgroup + 3, 1);
            return Ok(if b.wave.is_since(Generation::Rdna2) {
                field(b, info, 20, 5, Sign::Unsigned)
            } else {
                field(b, info, 6, 6, Sign::Unsigned)
            });
        }
        (NumWorkgroups, Stage::Compute) => b.root_words(root::WORKGROUP_COUNT, 4).part(element, 1),
        (WorkgroupId, Stage::Compute) => b.scalar_argument(b.arguments.workgroup + element as u16, 1),
        (LocalInvocationId, Stage::Compute) if size[element as usize] == 1 => return constant(0),
        (LocalInvocationId, Stage::Compute) => {
            return Ok(Located::bounded(local_id(b, element), size[element as usize] - 1));
        }
        (GlobalInvocationId, Stage::Compute) => global_id(b, element, size[element as usize]),
        (LocalInvocationIndex, Stage::Compute) => {
            let mut index = local_id(b, 0);
            for (axis, stride) in
                [(1, size[0]), (2, size[0] * size[1])].into_iter().filter(|&(axis, _)| size[axis] > 1)
            {
                let id = local_id(b, axis as u32);
                index = b.valu(v_mad_u32_u24, &[id, literal(stride), index]);
            }
            return Ok(Located::bounded(index, invocations - 1));
        }

        (VertexIndex | VertexId, Stage::Vertex) => element_index(b, Rate::Vertex),
        (InstanceIndex, Stage::Vertex) => element_index(b, Rate::Instance),
        (InstanceId, Stage::Vertex) => b.vector_argument(b.arguments.vertex_numbers[1]),
        (BaseVertex, Stage::Vertex) => b.scalar_argument(b.arguments.bases, 1),
        (BaseInstance, Stage::Vertex) => b.scalar_argument(b.arguments.bases + 1, 1),
        (DrawIndex, Stage::Vertex) => b.root_words(root::DRAW_INDEX, 1),

        (FragCoord, Stage::Fragment) if element < 4 => {
            let position = pixel.pixel_argument(b, pixel_input::POSITION + element);
            match element {
                0 | 1 if b.ir.shader.pixel_center_integer => b.valu(v_add_f32, &[position, float(-0.5)]),
                3 => b.valu(v_rcp_f32, &[position]),
                _ => position,
            }
        }
        (FrontFacing, Stage::Fragment) => {
            let face = pixel.pixel_argument(b, pixel_input::FRONT_FACE);
            compare_floats(b, Op::FGt, face, float(0.0))
        }
        (HelperInvocation, Stage::Fragment) => b.helper_lanes(),
        (ShadingRateKHR, Stage::Fragment) if b.wave.is_since(Generation::Rdna2) => pixel.shading_rate(b),
        (SampleId, Stage::Fragment) => pixel.sample_number(b),
        (SamplePosition, Stage::Fragment) => {
            let sample = pixel.sample_number(b);
            sample_position(b, sample).part(element.min(1), 1)
        }
        (SampleMask, Stage::Fragment) if element > 0 => return constant(0),
        (SampleMask, Stage::Fragment) => pixel.sample_mask(b),
        (Layer, Stage::Fragment) => return Ok(pixel.layer(b)),
        _ => return Err(Failure::unsupported(format!("the built-in {builtin:?}"))),
    }))
}

/// RDNA3 packs the three ids into one register.
fn hardware_id(b: &mut Builder, axis: u32) -> Operand {
    if !b.wave.is_since(Generation::Rdna3) {
        return b.vector_argument(axis);
    }
    let packed = b.vector_argument(0);
    if axis == 0 && b.ir.shader.workgroup_size[1..] == [1, 1] {
        return packed;
    }
    b.derived_argument(Argument::UnpackedId(axis), |b| {
        field(b, packed, 10 * axis, 10, Sign::Unsigned).operand
    })
}

/// The hardware numbers lanes row by row. For quads, each two rows deal their lanes out anew.
fn local_id(b: &mut Builder, axis: u32) -> Operand {
    if axis == 2 || !b.ir.shader.modes.contains(Modes::DERIVATIVE_QUADS) {
        return hardware_id(b, axis);
    }
    b.derived_argument(Argument::LocalId(axis), |b| {
        let (x, y) = (hardware_id(b, 0), hardware_id(b, 1));
        let row = b.valu(v_and_b32, &[y, literal(1)]);
        let lane = b.valu(v_mad_u32_u24, &[row, literal(b.ir.shader.workgroup_size[0]), x]);
        let pair = b.valu(v_lshrrev_b32, &[literal(1), lane]);
        b.valu(v_bfi_b32, &if axis == 0 { [literal(1), lane, pair] } else { [literal(1), pair, y] })
    })
}

fn global_id(b: &mut Builder, axis: u32, size: u32) -> Operand {
    let group = b.scalar_argument(b.arguments.workgroup + axis as u16, 1);
    if size == 1 {
        return group;
    }
    let local = local_id(b, axis);
    if size.is_power_of_two() {
        return b.valu(v_lshl_add_u32, &[group, literal(size.ilog2()), local]);
    }
    let first = b.salu(s_mul_i32, &[group, literal(size)]);
    b.valu(v_add_u32, &[first, local])
}

fn lane_mask(b: &mut Builder, builtin: BuiltIn, element: u32) -> Operand {
    if element >= b.wave.mask_width() {
        return literal(0);
    }
    let first = match builtin {
        BuiltIn::SubgroupEqMask => 1,
        BuiltIn::SubgroupGeMask | BuiltIn::SubgroupLtMask => -1,
        _ => -2i64,
    };
    let (lane, first) = (lane_number(b), register(inline_constant(first as u64, 64).unwrap_or(0), 2));
    let half = b.valu(v_lshlrev_b64, &[lane, first]).part(element, 1);
    if matches!(builtin, BuiltIn::SubgroupLtMask | BuiltIn::SubgroupLeMask) {
        b.valu(v_not_b32, &[half])
    } else {
        half
    }
}

pub fn sample_position(b: &mut Builder, sample: Operand) -> Operand {
    let sample = b.either(s_and_b32, v_and_b32, sample, literal(15));
    let offset = b.either(s_lshl_b32, v_lshlrev_b32, sample, literal(3));
    let operands =
        [b.fresh(VECTOR, 2).written(), b.vector(offset), OFF, b.scalar_argument(b.arguments.root_table, 2)];
    b.put(global_load_dwordx2, root::SAMPLE_POSITIONS, &operands);
    bare(operands[0])
}
