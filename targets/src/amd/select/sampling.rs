//! Samples, gathers and level queries. An address is: offset, bias, reference, derivatives,
//! coordinates, and then the level or its clamp.

use shoal_components::pipeline_state::DescriptorKind;
use shoal_components::{Failure, Flags, InstId, Op, Operand};
use spirv::Dim;

use super::conditions::{choose, compare_floats};
use super::conversions::shift_in;
use super::descriptors::{descriptor, with_uniform};
use super::floats::multiply_add;
use super::images::{
    Address, Request, components, components_read, image_operands, place_address, spread, texel_registers,
};
use super::integers::{Sign, field};
use crate::amd::abi;
use crate::amd::builder::{Builder, Scaling, absolute, bare, negated};
use crate::amd::chips::Generation;
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{float, literal};
use crate::selection::Selected;

pub fn sample<'b>(
    b: &mut Builder<'b, '_>,
    inst: InstId,
    op: Op,
    request: &Request,
) -> Selected<&'b [Operand]> {
    let compares = matches!(
        op,
        Op::SampleCompare
            | Op::SampleCompareLod
            | Op::GatherCompare
            | Op::SparseSampleCompare
            | Op::SparseSampleCompareLod
            | Op::SparseGatherCompare
    );
    let gathers = matches!(op, Op::Gather | Op::GatherCompare | Op::SparseGather | Op::SparseGatherCompare);
    let mut address = Address::new();
    address.extend(request.bias);
    if compares {
        address.push(components(b, b.ir.argument(inst, 2))?[0]);
    }
    add_coordinates(b, request, op, &mut address)?;
    let level = request.level.filter(|&level| level != literal(0));
    address.extend(level.or(request.least_level));
    let clamps = request.least_level.is_some();
    let rows = match (request.level, request.bias, request.gradients) {
        _ if op == Op::QueryLod => [image_get_lod; 4],
        _ if level.is_some() => {
            if gathers {
                LEVEL_GATHERS
            } else {
                LEVEL_SAMPLES
            }
        }
        (None, Some(_), _) if gathers => {
            if clamps {
                CLAMPED_BIAS_GATHERS
            } else {
                BIAS_GATHERS
            }
        }
        (None, ..) if gathers && clamps => return Err(Failure::unsupported("a gather with a least level")),
        _ if gathers => BASE_GATHERS,
        (None, Some(_), _) => {
            if clamps {
                CLAMPED_BIAS_SAMPLES
            } else {
                BIAS_SAMPLES
            }
        }
        (None, _, Some(_)) => {
            if clamps {
                CLAMPED_GRADIENT_SAMPLES
            } else {
                GRADIENT_SAMPLES
            }
        }
        (None, ..) => {
            if clamps {
                CLAMPED_SAMPLES
            } else {
                SAMPLES
            }
        }
        _ => BASE_SAMPLES,
    };
    let rows = if compares { [rows[2], rows[3]] } else { [rows[0], rows[1]] };
    if !gathers {
        let mask = components_read(b, inst);

        let texel = issue(b, rows, request, request.offsets, &address, [mask; 2])?;
        return Ok(spread(b, request, texel, mask));
    }
    let component = if compares { Some(0) } else { b.constant_argument(inst, 2) };
    let mask = 1
        << component
            .filter(|&component| component < 4)
            .ok_or_else(|| Failure::invalid("a gather of no constant component"))?;
    if request.offsets.len() < 8 {
        let texels = issue(b, rows, request, request.offsets, &address, [mask, 0xf])?;
        return Ok(spread(b, request, texels, 0xf));
    }
    // With four offsets, each gives the texel that it points at: the last of its own gather.
    let parts = b.bump.alloc_slice_fill_copy(5, literal(0));
    for (lane, offset) in request.offsets.chunks(2).take(4).enumerate() {
        let texels = issue(b, rows, request, offset, &address, [mask, 0xf])?;
        parts[1 + lane] = texels.part(3, 1);
        if texels.width == 5 {
            parts[0] = b.valu(v_or_b32, &[parts[0], texels.part(4, 1)]);
        }
    }
    Ok(&parts[usize::from(request.flags & field::IMAGE_TFE == 0)..])
}

/// `mask` names the components to read, and `returned` those that come back.
fn issue(
    b: &mut Builder,
    [mut op, with_offset]: [Op; 2],
    request: &Request,
    offset: &[Operand],
    address: &Address,
    [mask, returned]: [u32; 2],
) -> Selected<Operand> {
    let sampler = request.sampler.ok_or_else(|| Failure::invalid("a sample without a sampler"))?;
    // A level query has no layer, so on RDNA its dimension has none.
    let is_flat = op == image_get_lod && request.ty.dim != Dim::DimCube && b.wave.is_since(Generation::Rdna2);
    let (mut address, flags) = (address.clone(), if is_flat { request.flags & !4 } else { request.flags });
    if offset.iter().any(|&axis| axis != literal(0)) {
        let mut packed = literal(0);
        for (axis, &steps) in (0..3).zip(offset) {
            let steps = field(b, steps, 0, 6, Sign::Unsigned).operand;
            packed = if axis == 0 { steps } else { shift_in(b, steps, 8 * axis, packed) };
        }
        address.insert(0, packed);
        op = with_offset;
    }
    if row(op).numbers[b.wave.chip.generation as usize].is_none() {
        return Err(Failure::unsupported("a gather with both an offset and a level or bias"));
    }
    let address = place_address(b, &address);
    let immediate = flags & !field::IMAGE_GLC | mask << field::IMAGE_DMASK_SHIFT;
    with_uniform(b, [request.image, sampler], |b, [image, sampler]| {
        let follows_image =
            matches!(sampler.place.kind, DescriptorKind::CombinedImageSampler | DescriptorKind::Mutable);
        let image = descriptor(b, image, 0, 8);
        let sampler = descriptor(b, sampler, if follows_image { abi::COMBINED_SAMPLER_OFFSET } else { 0 }, 4);
        let texel = texel_registers(b, request, returned.count_ones());
        let load = b.put(op, immediate, &image_operands(texel, &address, [image, sampler]));
        b.ir.operation[load].flags = Flags::READ_ONLY;
        Ok(bare(texel))
    })
}

fn add_coordinates(b: &mut Builder, request: &Request, op: Op, address: &mut Address) -> Selected {
    let (dimensions, has_layer) = (request.dimensions(), request.ty.arrayed && op != Op::QueryLod);
    let gradients = request.gradients.as_slice().as_flattened();
    if request.coordinates.len() < dimensions + usize::from(has_layer)
        || gradients.iter().any(|gradient| gradient.len() < dimensions)
    {
        return Err(Failure::invalid("too few image coordinates"));
    }
    let position = &request.coordinates[..dimensions];
    let layer = has_layer.then(|| b.valu(v_rndne_f32, &[request.coordinates[dimensions]]));
    if request.ty.dim == Dim::DimCube {
        add_cube_coordinates(b, position, layer, gradients, address);
        return Ok(());
    }
    let is_line = dimensions == 1 && !b.wave.is_since(Generation::Rdna2);
    for gradient in gradients {
        address.extend(gradient[..dimensions].iter().copied().chain(is_line.then_some(float(0.0))));
    }
    address.extend(position.iter().copied().chain(is_line.then_some(float(0.5))).chain(layer));
    Ok(())
}

fn add_cube_coordinates(
    b: &mut Builder,
    direction: &[Operand],
    layer: Option<Operand>,
    gradients: &[&[Operand]],
    address: &mut Address,
) {
    let [mut face, across, down, twice_major] =
        [v_cubeid_f32, v_cubesc_f32, v_cubetc_f32, v_cubema_f32].map(|op| b.valu(op, direction));
    let scale = b.valu(v_rcp_f32, &[absolute(twice_major)]);
    for gradient in gradients {
        let [along_across, along_down, along_major] = on_face(b, gradient, face, twice_major);
        // The quotient rule, for a coordinate over twice the major axis.
        let growth = b.valu(v_mul_f32, &[along_major, scale]);
        let growth = b.valu(v_add_f32, &[growth, growth]);
        for (coordinate, along) in [(across, along_across), (down, along_down)] {
            let change = multiply_add(b, [negated(coordinate), growth, along], Scaling::default());
            address.push(b.valu(v_mul_f32, &[change, scale]));
        }
    }
    address.extend(
        [across, down].map(|coordinate| multiply_add(b, [coordinate, scale, float(1.5)], Scaling::default())),
    );
    if let Some(layer) = layer {
        // No image has this many layers, and in the sum a much larger one would round the face away.
        let layer = b.valu(v_med3_f32, &[layer, float(0.0), float(65_536.0)]);
        face = multiply_add(b, [layer, float(8.0), face], Scaling::default());
    }
    address.push(face);
}

/// A vector's components along a face's s, t and outward axes.
fn on_face(b: &mut Builder, vector: &[Operand], face: Operand, major: Operand) -> [Operand; 3] {
    let (x, y, z) = (vector[0], vector[1], vector[2]);
    let is_negative = compare_floats(b, Op::FLt, major, float(0.0));
    let [signed_x, signed_y, signed_z] = [x, y, z].map(|axis| choose(b, is_negative, negated(axis), axis));
    let (past_x, past_y) =
        (compare_floats(b, Op::FGe, face, float(2.0)), compare_floats(b, Op::FGe, face, float(4.0)));
    [[negated(signed_z), x, signed_x], [negated(y), signed_z, negated(y)], [signed_x, signed_y, signed_z]]
        .map(|[on_x, on_y, on_z]| {
            let not_on_z = choose(b, past_x, on_y, on_x);
            choose(b, past_y, on_z, not_on_z)
        })
}
