//! What every case runs against. Its images answer with the request, in decimal digits.

use shoal_components::Scalar;
use shoal_systems::reference::environment::{
    Image, Launch, SampleKind, SampleRequest, Shape, Slot, TexelFormat, TexelPlace,
};

use crate::intel::abi::{Interface, Surface};

fn slot(binding: u32) -> Slot {
    Slot { binding, ..Slot::default() }
}

fn echo_sample(_: &Image, request: &SampleRequest) -> [f64; 4] {
    let [along_x, along_y] = request.derivatives.unwrap_or_default();
    let along = |axis: usize| request.coordinates[axis] + 100.0 * along_x[axis] + 1000.0 * along_y[axis];
    let place = 10 * request.layer
        + 100 * request.face as i32
        + 1000 * request.offset[0]
        + 10_000 * request.offset[1];
    let gathered = if let SampleKind::Gather(component) = request.kind { component + 1 } else { 0 };
    let choices = 100 * gathered + 1000 * request.sampler.binding;
    let levels = request.lod + 10.0 * request.reference.unwrap_or(0.0);
    [along(0), along(1), along(2) + place as f32, levels + choices as f32].map(f64::from)
}

fn echo_fetch(_: &Image, place: &TexelPlace) -> [f64; 4] {
    let [x, y, z] = place.coordinates;
    [x, y, z + 10 * place.layer, place.level + 10 * place.sample].map(f64::from)
}

pub fn interface() -> Interface {
    let surfaces = vec![
        Surface::Buffer(slot(0)),
        Surface::TexelBuffer(slot(1)),
        Surface::SampledImage(slot(2)),
        Surface::StorageImage(slot(2)),
        Surface::PushConstants,
        Surface::ConstantData,
        Surface::SampledImage(slot(3)),
        Surface::SampledImage(slot(4)),
        Surface::StorageImage(slot(3)),
    ];
    Interface {
        simd_width: 16,
        workgroup_size: [16, 1, 1],
        registers: 100,
        push_constant_registers: 1,
        surfaces,
        samplers: vec![slot(0), slot(7)],
        constant_data: vec![1, 2, 3, 4],
        shared_bytes: 256,
        scratch_bytes: 2048,
        uses_barrier: true,
    }
}

/// The buffer, which is the texel buffer too, holds the dwords 100 to 115.
pub fn launch() -> Launch {
    let mut launch =
        Launch { push_constants: vec![7, 0, 0, 0, 9], step_limit: Some(500), ..Launch::default() };
    let buffer = launch.memory.add((100..116u32).flat_map(u32::to_le_bytes).collect());
    launch.buffers.extend([(slot(0), buffer), (slot(1), buffer)]);
    launch.texel_buffers.insert((0, 1), TexelFormat { kind: Scalar::Float, channels: 2 });
    for (binding, shape) in [(2, Shape::Plane), (3, Shape::Cube), (4, Shape::Volume)] {
        let image = Image {
            shape,
            arrayed: shape != Shape::Volume,
            format: TexelFormat { kind: Scalar::Float, channels: 4 },
            size: [64, 32, if shape == Shape::Volume { 16 } else { 1 }],
            layers: 5,
            levels: 3,
            samples: 4,
            filter: echo_sample,
            content: echo_fetch,
            filter_error: 0.0,
        };
        launch.images.insert((0, binding), image);
    }
    launch
}
