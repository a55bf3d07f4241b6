//! A shader's interface as little-endian words. Users store objects, so a change needs a new version.

use shoal_components::Stage;
use shoal_components::pipeline_state::{DescriptorKind, VertexAttribute};

use crate::amd::abi::{BindingPlace, Generation, Interface, Varying};

/// The note's type. Version 1 is of Vega, and lacks the first six words.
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
    put(&[interface.shared_vgprs, interface.flat_varyings, interface.per_vertex_varyings]);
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
    let [generation, wave_size, color_formats, shared_vgprs, flat_varyings, per_vertex_varyings] =
        if version == 1 { [0, 64, 0, 0, 0, 0] } else { words.take()? };
    let [stage, vgprs, sgprs, scratch_bytes, lds_bytes, float_mode] = words.take()?;
    let workgroup_size = words.take()?;
    let [clip_distances, cull_distances, fragment_inputs, kills] = words.take()?;
    Some(Interface {
        generation: *GENERATIONS.get(generation as usize)?,
        wave_size: [32, 64].into_iter().find(|&size| size == wave_size)?,
        color_formats,
        shared_vgprs,
        flat_varyings,
        per_vertex_varyings,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read_whole() {
        let fixed = [1, 12, 20, 64, 0, 0xc0, 0, 0, 0, 0, 0, 0x302, 1];
        let lists = [1, 0, 3, 1, 2, 48, 48, 0, 2, 0, 5, 4, 0];
        let bytes: Vec<u8> = fixed.iter().chain(&lists).flat_map(|word: &u32| word.to_le_bytes()).collect();
        let kind = DescriptorKind::CombinedImageSampler;
        let expected = Interface {
            wave_size: 64,
            stage: Stage::Fragment,
            vgprs: 12,
            sgprs: 20,
            scratch_bytes: 64,
            float_mode: 0xc0,
            fragment_inputs: 0x302,
            kills: true,
            bindings: vec![BindingPlace { set: 0, binding: 3, kind, count: 2, offset: 48, stride: 48 }],
            varyings: vec![Varying::Location(5), Varying::PointCoord],
            ..Interface::default()
        };
        assert_eq!(read(1, &bytes).as_ref(), Some(&expected));
        assert_eq!(read(VERSION, &write(&expected)), Some(expected));
    }
}
