//! Turns a seeded launch into one that a driver can run too: real textures, and one real triangle.

use std::collections::BTreeMap;

use ash::vk::DescriptorType;
use shoal_components::*;
use shoal_systems::reference::environment::*;
use shoal_systems::reference::interpreter::interface::{Global, Port, Role, globals, ports};
use spirv::{BuiltIn, Dim};

/// The triangle joins the target's top left, top right and bottom left corners.
pub const TARGET_SIZE: [u32; 2] = [16, 8];
pub const VERTEX_DEPTHS: [f32; 3] = [0.25, 0.5, 0.75];
pub const CLIP_W: f32 = 2.0;
const TEXTURE_SIDE: u32 = 4;
const UNSIZED_ARRAY_LENGTH: u32 = 16;
const MAX_SETS: u32 = 7;

pub struct Scene {
    pub launch: Launch,
    /// By set and binding, with the length of the array.
    pub bindings: BTreeMap<(u32, u32), (DescriptorType, u32)>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

impl Scene {
    /// The error says why the shader is left out.
    pub fn new(ir: &ReadIr, launch: Launch, subgroup_size: usize) -> Result<Self, &'static str> {
        let launch =
            Launch { subgroup_size: Some(subgroup_size), step_limit: Some(400_000), view_index: 0, ..launch };
        let (inputs, outputs) = (ports(ir, StorageClass::Input), ports(ir, StorageClass::Output));
        let mut scene = Self { launch, bindings: BTreeMap::new(), inputs, outputs };
        scene.check_code(ir)?;
        globals(ir).try_for_each(|global| scene.add_binding(ir, &global))?;
        match &mut scene.launch.work {
            Work::Compute(_) => {}
            // A geometry shader cannot tell instances apart.
            Work::Vertex(vertices) => (vertices.instance_count, vertices.draw_index) = (1, 0),
            Work::Fragment(fragments) => *fragments = one_triangle(&fragments.primitives[0]),
        }
        Ok(scene)
    }

    fn check_code(&self, ir: &ReadIr) -> Result<(), &'static str> {
        let stage = ir.shader.stage;
        for inst in ir.all_insts() {
            let (op, pointer) = (ir.op(inst), ir.types.as_pointer(ir.result_type(inst)));
            if pointer.is_some_and(|(class, _)| class == StorageClass::PhysicalStorageBuffer) {
                return Err("device addresses");
            }
            let is_plain =
                matches!(op, Op::Sample | Op::SampleLod | Op::SampleProj | Op::SampleProjLod | Op::Fetch);
            if op.is_in(class::FILTERED) && !is_plain || op == Op::QueryLod || op.is_in(class::SPARSE) {
                return Err("comparing, gathering or sparse samples");
            }
            if stage != Stage::Compute && op.is_in(class::SUBGROUP) && !op.is(Traits::DERIVATIVE) {
                return Err("subgroups in a draw");
            }
        }
        let is_provided = |port: &Port| match port.role {
            Role::Location { .. } => {
                port.leaf.ty.bits() == 32 && !port.attributes.contains(Attributes::PER_VERTEX)
            }
            Role::BuiltIn(builtin, _) => {
                stage != Stage::Fragment
                    || matches!(
                        builtin,
                        BuiltIn::FragCoord | BuiltIn::FrontFacing | BuiltIn::HelperInvocation
                    )
            }
        };
        let is_captured = |port: &Port| match port.role {
            Role::Location { .. } => port.leaf.ty.bits() == 32,
            Role::BuiltIn(builtin, _) => {
                stage == Stage::Vertex && !matches!(builtin, BuiltIn::Layer | BuiltIn::ViewportIndex)
            }
        };
        let is_supported = self.inputs.iter().all(is_provided) && self.outputs.iter().all(is_captured);
        if is_supported && (stage != Stage::Fragment || !self.outputs.is_empty()) {
            Ok(())
        } else {
            Err("an uncommon input or output")
        }
    }

    fn add_binding(&mut self, ir: &ReadIr, global: &Global) -> Result<(), &'static str> {
        let kind = match (global.class, ir.types.get(global.ty)) {
            _ if global.is_storage_buffer(ir.types) => DescriptorType::STORAGE_BUFFER,
            (StorageClass::Uniform, _) => DescriptorType::UNIFORM_BUFFER,
            (StorageClass::UniformConstant, Type::Sampler) => DescriptorType::SAMPLER,
            (StorageClass::UniformConstant, Type::SampledImage(_)) => DescriptorType::COMBINED_IMAGE_SAMPLER,
            (StorageClass::UniformConstant, Type::Image(image)) if image.sampled == 2 => {
                DescriptorType::STORAGE_IMAGE
            }
            (StorageClass::UniformConstant, Type::Image(_)) => DescriptorType::SAMPLED_IMAGE,
            (StorageClass::UniformConstant, _) => return Err("an uncommon descriptor"),
            _ => return Ok(()),
        };
        if let Some(ty) = ir.types.as_image(global.ty) {
            let is_filtered_integer = ty.sampled != 2 && !ty.sampled_type.is_float();
            if ty.multisampled
                || matches!(ty.dim, Dim::DimBuffer | Dim::DimSubpassData)
                || is_filtered_integer
            {
                return Err("an uncommon descriptor");
            }
            make_real(self.launch.images.get_mut(&global.binding()).unwrap(), ty.sampled == 2);
        }
        let count = global
            .descriptors
            .map_or(1, |length| if let Length::Fixed(count) = length { count } else { UNSIZED_ARRAY_LENGTH });
        let known = self.bindings.entry(global.binding()).or_insert((kind, count));
        match [known.0, kind] {
            _ if global.binding().0 >= MAX_SETS
                || count > 64
                || global.descriptors == Some(Length::Runtime) =>
            {
                return Err("too many descriptors");
            }
            [first, second] if first == second => {}
            [DescriptorType::SAMPLER, DescriptorType::SAMPLED_IMAGE]
            | [DescriptorType::SAMPLED_IMAGE, DescriptorType::SAMPLER] => {
                known.0 = DescriptorType::COMBINED_IMAGE_SAMPLER;
            }
            _ => return Err("two kinds of descriptor at one binding"),
        }
        Ok(())
    }
}

fn one_triangle(seeded: &Primitive) -> Fragments {
    let [width, height] = TARGET_SIZE;
    let plane = |[first, second, third]: [f32; 3]| Plane {
        at_origin: first,
        per_x: (second - first) / width as f32,
        per_y: (third - first) / height as f32,
    };
    let weights = [plane([0.0, 1.0, 0.0]), plane([0.0, 0.0, 1.0])];
    let (depth, clip_w) = (plane(VERTEX_DEPTHS), plane([CLIP_W; 3]));
    let primitive = Primitive { perspective: weights, linear: weights, depth, clip_w, ..seeded.clone() };
    let covers = |x: u32, y: u32| {
        weights.iter().map(|weight| weight.at([x as f32 + 0.5, y as f32 + 0.5])).sum::<f32>() < 1.0
    };
    let corners = (0..height).step_by(2).flat_map(|y| (0..width).step_by(2).map(move |x| [x, y]));
    let quad = |[x, y]: [u32; 2]| Quad {
        corner: [x, y],
        coverage: [0, 1, 2, 3].map(|pixel| covers(x + pixel % 2, y + pixel / 2).into()),
        ..Quad::default()
    };
    let quads = corners.map(quad).filter(|quad| quad.coverage != [0; 4]).collect();
    Fragments { primitives: vec![primitive], quads, sample_positions: [[0.5; 2]; 16], centroid: [0.5; 2] }
}

/// One level, filtered linearly and clamped at its edges.
fn make_real(image: &mut Image, is_storage: bool) {
    *image = Image { levels: 1, content, filter, filter_error: 1e-6, ..*image };
    if !is_storage {
        image.size = image.size.map(|side| side.min(TEXTURE_SIDE));
        image.format.channels = 4;
    }
}

pub fn layer_count(image: &Image) -> u32 {
    image.layers * if image.shape == Shape::Cube { 6 } else { 1 }
}

pub fn contains(image: &Image, place: &TexelPlace) -> bool {
    let is_inside = place.coordinates.iter().zip(image.size).all(|(&along, side)| (along as u32) < side);
    is_inside && (place.layer as u32) < layer_count(image) && place.level == 0
}

/// Floats vary so little that filtering them is no steeper than the interpreter assumes.
fn content(image: &Image, place: &TexelPlace) -> [f64; 4] {
    let contrast = if image.format.kind == Scalar::Float { f64::from(TEXTURE_SIDE).recip() } else { 1.0 };
    let texel = procedural_fetch(image, place).map(|channel| 0.5 + (channel - 0.5) * contrast);
    if contains(image, place) { texel } else { [0.0; 4] }
}

fn filter(image: &Image, request: &SampleRequest) -> [f64; 4] {
    let layer = request.layer.clamp(0, image.layers as i32 - 1) * (layer_count(image) / image.layers) as i32
        + request.face as i32;
    let mut sum = [0.0; 4];
    for corner in 0..1 << image.shape.axes() {
        let (mut place, mut weight) =
            (TexelPlace { image: request.image, layer, ..TexelPlace::default() }, 1.0);
        for axis in 0..image.shape.axes() {
            let side = f64::from(image.size[axis]);
            let position =
                f64::from(request.coordinates[axis]) * side - 0.5 + f64::from(request.offset[axis]);
            let texel = position.floor() + f64::from(corner >> axis & 1);
            weight *= 1.0 - (texel - position).abs();
            place.coordinates[axis] = texel.clamp(0.0, side - 1.0) as i32;
        }
        sum.iter_mut().zip(content(image, &place)).for_each(|(sum, channel)| *sum += weight * channel);
    }
    sum
}
