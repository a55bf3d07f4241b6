//! A shader's interface as little-endian words. Users store objects, so a change needs a new version.

use shoal_components::Stage;
use shoal_components::pipeline_state::{DescriptorKind, VertexAttribute};

use crate::amd::abi::{BindingPlace, Generation, Interface, Varying};

/// The note's type. Version 1 is of Vega, and lacks the first three words.
pub const VERSION: u32 = 2;

const GENERATIONS: [Generation; 3] = [Generation::Vega, Generation::Rdna2, Generation::Rdna3];
const STAGES: [Stage; 3] = [Stage::Vertex, Stage::Fragment, Stage::Compute];
const KINDS: [DescriptorKind; 8] = {
    use DescriptorKind::*;
    [
        Sampler,
        CombinedImageSampler,
        Image,
        TexelBuffer,
        Buffer,
        InlineUniformBlock,
        AccelerationStructure,
        Mutable,
    ]
};

fn varyings(number: u32) -> [Varying; 6] {
    use Varying::*;
    [Location(number), PrimitiveId, Layer, ViewportIndex, PointCoord, Distances(number)]
}

fn position<T: PartialEq>(all: &[T], own: T) -> u32 {
    all.iter().position(|other| *other == own).expect("the list is complete") as u32
}

pub fn write(interface: &Interface) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    let mut put = |words: &[u32]| words.iter().for_each(|word| bytes.extend(word.to_le_bytes()));
    put(&[position(&GENERATIONS, interface.generation), interface.wave_size, interface.color_formats]);
    put(&[
        position(&STAGES, interface.stage),
        interface.vgprs,
        interface.sgprs,
        interface.scratch_bytes,
        interface.lds_bytes,
    ]);
    put(&[interface.float_mode.into()]);
    put(&interface.workgroup_size);
    put(&[
        interface.clip_distances,
        interface.cull_distances,
        interface.fragment_inputs,
        interface.kills.into(),
    ]);
    put(&[interface.bindings.len() as u32]);
    for place in &interface.bindings {
        put(&[
            place.set,
            place.binding,
            position(&KINDS, place.kind),
            place.count,
            place.offset,
            place.stride,
        ]);
    }
    put(&[interface.vertex_attributes.len() as u32]);
    for attribute in &interface.vertex_attributes {
        put(&[
            attribute.location,
            attribute.binding,
            attribute.offset,
            attribute.format,
            attribute.per_instance.into(),
        ]);
    }
    put(&[interface.varyings.len() as u32]);
    for &varying in &interface.varyings {
        let number =
            if let Varying::Location(number) | Varying::Distances(number) = varying { number } else { 0 };
        put(&[position(&varyings(number), varying), number]);
    }
    bytes
}

struct Words<'b>(&'b [u8]);

impl Words<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u32; N]> {
        let words = self.0.split_off(..4 * N)?.as_chunks().0;
        Some(std::array::from_fn(|at| u32::from_le_bytes(words[at])))
    }

    fn list<T, const N: usize>(&mut self, item: impl Fn([u32; N]) -> Option<T>) -> Option<Vec<T>> {
        let [count] = self.take()?;
        (0..count).map(|_| item(self.take()?)).collect()
    }
}

pub fn read(version: u32, bytes: &[u8]) -> Option<Interface> {
    let mut words = Words(bytes);
    let [generation, wave_size, color_formats] = if version == 1 { [0, 64, 0] } else { words.take()? };
    let [stage, vgprs, sgprs, scratch_bytes, lds_bytes, float_mode] = words.take()?;
    let workgroup_size = words.take()?;
    let [clip_distances, cull_distances, fragment_inputs, kills] = words.take()?;
    Some(Interface {
        generation: *GENERATIONS.get(generation as usize)?,
        wave_size: [32, 64].into_iter().find(|&size| size == wave_size)?,
        color_formats,
        stage: *STAGES.get(stage as usize)?,
        vgprs,
        sgprs,
        scratch_bytes,
        lds_bytes,
        float_mode: float_mode.try_into().ok()?,
        workgroup_size,
        clip_distances,
        cull_distances,
        fragment_inputs,
        kills: kills != 0,
        bindings: words.list(|[set, binding, kind, count, offset, stride]| {
            Some(BindingPlace { set, binding, kind: *KINDS.get(kind as usize)?, count, offset, stride })
        })?,
        vertex_attributes: words.list(|[location, binding, offset, format, per_instance]| {
            Some(VertexAttribute { location, binding, offset, format, per_instance: per_instance != 0 })
        })?,
        varyings: words.list(|[kind, number]| varyings(number).get(kind as usize).copied())?,
    })
}
