//! Vertices and fragments for the inputs that a shader declares.

use std::collections::BTreeMap;

use shoal_components::pipeline_state::{Passage, VertexAttribute};
use shoal_components::{ReadIr, Scalar, StorageClass, TypeId, float_bits, float_from_bits};

use super::Recipe;
use super::numbers::Numbers;
use crate::reference::environment::{
    AttributeFormat, Encoding, Fragments, Memory, Plane, Primitive, Quad, Varying, VertexBuffer, Vertices,
    write_scalar,
};
use crate::reference::interpreter::interface::{Port, Role, ports};

/// Both make more than one subgroup, of which the last is not full.
const VERTICES_AND_INSTANCES: (u32, u32) = (25, 3);
const PRIMITIVES_AND_QUADS: (usize, usize) = (6, 4);
const SCREEN_SIDE: u32 = 64;
/// Attributes that end further into their element than this are left unfilled.
const MAX_STRIDE: u32 = 1 << 13;

/// `VK_FORMAT_R32G32B32A32_UINT`. The signed and the float format follow it.
const FOUR_WORDS: u32 = 107;

pub(super) fn vertices(ir: &ReadIr, recipe: &Recipe, numbers: &mut Numbers, memory: &mut Memory) -> Vertices {
    let inputs = ports(ir, StorageClass::Input);
    let (mut vertex_count, mut instance_count) =
        if recipe.is_small { (2, 2) } else { VERTICES_AND_INSTANCES };
    if !ir.job.state.divisors.is_empty() {
        (vertex_count, instance_count) = (instance_count, vertex_count);
    }
    let mut vertices = Vertices {
        vertex_count,
        instance_count,
        base_vertex: numbers.below(3),
        base_instance: numbers.below(2),
        draw_index: numbers.below(3),
        attributes: ir.job.state.vertex_attributes.clone().unwrap_or_else(|| reflected_attributes(&inputs)),
        buffers: BTreeMap::new(),
    };
    let mut by_binding: BTreeMap<u32, Vec<(u32, AttributeFormat)>> = BTreeMap::new();
    for attribute in vertices.attributes.iter().filter(|own| own.offset < MAX_STRIDE && own.binding < 32) {
        let placed = AttributeFormat::from_vulkan(attribute.format).map(|format| (attribute.offset, format));
        by_binding.entry(attribute.binding).or_default().extend(placed);
    }
    for (binding, attributes) in by_binding {
        let end = attributes.iter().map(|(offset, format)| offset + format.bytes()).max().unwrap_or(0);
        let stride = end.max(1).next_multiple_of(4);
        let size =
            stride * (vertices.base_vertex + vertex_count).max(vertices.base_instance + instance_count);
        let mut bytes: Vec<u8> = (0..size).map(|_| numbers.bits() as u8).collect();
        for element in bytes.chunks_mut(stride as usize) {
            attributes.iter().for_each(|(offset, format)| {
                fill_attribute(&mut element[*offset as usize..], format, numbers)
            });
        }
        vertices.buffers.insert(binding, VertexBuffer { buffer: memory.add(bytes), stride });
    }
    vertices
}

/// Any bits will do for a format that is normalised, scaled or packed.
fn fill_attribute(bytes: &mut [u8], format: &AttributeFormat, numbers: &mut Numbers) {
    let kind = match format.encoding {
        _ if !format.widths[0].is_power_of_two() => return,
        Encoding::Float => Scalar::Float,
        Encoding::Unsigned | Encoding::Signed => Scalar::Unsigned,
        _ => return,
    };
    for (channel, &width) in format.widths.iter().enumerate().filter(|&(_, &width)| width != 0) {
        let size = width as usize / 8;
        write_scalar(bytes, channel * size, size, numbers.datum(TypeId::scalar(kind, width)));
    }
}

/// A module without a pipeline reads 32-bit components from binding 0, at 16 times the location.
fn reflected_attributes(inputs: &[Port]) -> Vec<VertexAttribute> {
    let mut attributes = BTreeMap::new();
    for port in inputs {
        let Role::Location { location, .. } = port.role else { continue };
        let format = match port.leaf.ty.kind() {
            // `VK_FORMAT_R64G64_SFLOAT`.
            Scalar::Float if port.leaf.ty.bits() == 64 => 115,
            Scalar::Float => FOUR_WORDS + 2,
            kind => FOUR_WORDS + u32::from(kind == Scalar::Signed),
        };
        let offset = location.saturating_mul(16);
        attributes
            .insert(location, VertexAttribute { location, binding: 0, offset, format, per_instance: false });
    }
    attributes.into_values().collect()
}

pub(super) fn fragments(ir: &ReadIr, recipe: &Recipe, view_index: u32, numbers: &mut Numbers) -> Fragments {
    let inputs = ports(ir, StorageClass::Input);
    let (primitive_count, quads_each) = if recipe.is_small { (1, 1) } else { PRIMITIVES_AND_QUADS };
    let mut sixteenth = || numbers.below(16) as f32 / 16.0;
    let mut fragments = Fragments {
        sample_positions: std::array::from_fn(|_| [sixteenth(), sixteenth()]),
        centroid: [sixteenth(), sixteenth()],
        primitives: (0..primitive_count).map(|_| primitive(&inputs, view_index, numbers)).collect(),
        quads: Vec::new(),
    };
    for (&component, &passage) in ir.job.state.link.iter().flatten() {
        let Passage::Constant(bits) = passage else { continue };
        for primitive in &mut fragments.primitives {
            let vertices = primitive.varyings.entry(Varying::Location(component / 4)).or_default();
            vertices.iter_mut().for_each(|vertex| vertex[component as usize % 4] = bits);
        }
    }
    for number in 0..primitive_count * quads_each {
        // A row of its own keeps each quad from writing where another does.
        let corner = [2 * numbers.below(SCREEN_SIDE / 2), 2 * (number as u32 * 13 % (SCREEN_SIDE / 2))];
        let has_helpers = recipe.has_helpers && !recipe.is_small && numbers.below(2) == 0;
        let covered = if has_helpers { 1 + numbers.below(15) } else { 15 };
        let sample = numbers.below(4);
        let coverage =
            std::array::from_fn(|pixel| (covered >> pixel & 1) * (1 << sample | numbers.below(16)));
        fragments.quads.push(Quad { primitive: number / quads_each, corner, coverage, sample });
    }
    fragments
}

fn primitive(inputs: &[Port], view_index: u32, numbers: &mut Numbers) -> Primitive {
    let mut varyings = BTreeMap::new();
    let mut provide = |varying: Varying, component: u32, ty: TypeId| {
        let vertices: &mut [[u32; 4]; 3] = varyings.entry(varying).or_default();
        for vertex in vertices {
            let bits = numbers.datum(ty);
            let bits = if ty == TypeId::F16 { float_bits(float_from_bits(bits, 16), 32) } else { bits };
            let words = [bits as u32, (bits >> 32) as u32].into_iter().take(ty.bits().div_ceil(32) as usize);
            vertex.iter_mut().skip(component as usize).zip(words).for_each(|(place, word)| *place = word);
        }
    };
    for port in inputs {
        if let Role::Location { location, component } = port.role {
            provide(Varying::Location(location), component, port.leaf.ty);
        }
    }
    for varying in [0, 4, 8, 12].map(Varying::Distances).into_iter().chain([Varying::PointCoord]) {
        (0..4).for_each(|component| provide(varying, component, TypeId::F32));
    }
    for varying in [Varying::PrimitiveId, Varying::Layer, Varying::ViewportIndex] {
        // Under multiview no shader chooses the layer.
        let is_view = varying == Varying::Layer && view_index != 0;
        let number = if is_view { view_index * numbers.below(2) } else { numbers.below(4) };
        varyings.insert(varying, [[number, 0, 0, 0]; 3]);
    }
    let reads_rate = inputs.iter().any(|port| port.role == Role::BuiltIn(spirv::BuiltIn::ShadingRateKHR, 0));
    // From the origin to the far corner of the screen, a plane rises by less than `along_x + along_y`.
    let mut plane = |at_origin: f32, along_x: f64, along_y: f64| {
        let mut slope = |rise: f64| (numbers.between(0.5, 1.0) * rise / f64::from(SCREEN_SIDE)) as f32;
        Plane { at_origin, per_x: slope(along_x), per_y: slope(along_y) }
    };
    Primitive {
        varyings,
        perspective: [plane(0.0, 0.5, 0.1), plane(0.0, 0.1, 0.4)],
        linear: [plane(0.0, 0.4, 0.1), plane(0.0, 0.1, 0.5)],
        depth: plane(0.1, 0.4, 0.4),
        clip_w: plane(0.5, 1.0, 1.0),
        front_facing: numbers.below(2) == 0,
        is_coarse: [(); 2].map(|()| reads_rate && numbers.below(2) == 0),
    }
}
