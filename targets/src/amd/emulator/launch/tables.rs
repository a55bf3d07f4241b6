//! The root table and the descriptor sets of Shoal's ABI.

use shoal_components::pipeline_state::DescriptorKind;
use shoal_systems::reference::environment::{Launch, Slot, Vertices, Work};

use super::super::access::{BufferDescriptor, Format};
use super::super::chip::Chip;
use super::super::fault::Error;
use super::super::image::ImageUnit;
use super::super::memory::Memory;
use super::{bytes_of, require, scenes};
use crate::amd::abi::{BindingPlace, COMBINED_SAMPLER_OFFSET, Interface, descriptor_stride, root};

const MAX_SET_BYTES: u64 = 64 << 20;
const MAX_STRIDE: u32 = (1 << 14) - 1;

pub struct Tables {
    pub root: u64,
    pub sets: Vec<u64>,
}

fn put(table: &mut [u8], offset: u32, words: &[u32]) {
    table[offset as usize..][..4 * words.len()].copy_from_slice(&bytes_of(words));
}

/// Copies as much as both have room for.
pub fn put_bytes(table: &mut [u8], bytes: &[u8]) {
    table.iter_mut().zip(bytes).for_each(|(place, &byte)| *place = byte);
}

impl Tables {
    pub fn build(
        interface: &Interface,
        launch: &Launch,
        chip: Chip,
        memory: &mut Memory,
    ) -> Result<Self, Error> {
        let mut contents = vec![Vec::new(); root::MAX_SETS as usize];
        for place in &interface.bindings {
            let set = contents.get_mut(place.set as usize);
            write_binding(
                set.ok_or_else(|| Error::Launch(format!("there is no set {}", place.set)))?,
                place,
                launch,
                chip,
            )?;
            if matches!(place.kind, DescriptorKind::AccelerationStructure | DescriptorKind::Mutable) {
                let slot = |index| Slot { set: place.set, binding: place.binding, index };
                for (slot, scene) in launch.scenes.range(slot(0)..slot(place.count)) {
                    let (address, offset) =
                        (scenes::build(scene, memory), place.offset + slot.index * place.stride);
                    put(&mut contents[place.set as usize], offset, &[address as u32, (address >> 32) as u32]);
                }
            }
        }
        let sets: Vec<u64> = contents.into_iter().map(|set| memory.add_constant(set)).collect();
        let mut table = vec![0; root::BYTES as usize];
        put_bytes(
            &mut table[root::PUSH_CONSTANTS as usize..][..root::PUSH_CONSTANT_BYTES as usize],
            &launch.push_constants,
        );
        for (address, set) in sets.iter().zip(0..) {
            put(&mut table, root::SET_ADDRESSES + 8 * set, &[*address as u32, (address >> 32) as u32]);
        }
        put(&mut table, root::VIEW_INDEX, &[launch.view_index]);
        match &launch.work {
            Work::Compute(groups) => put(&mut table, root::WORKGROUP_COUNT, groups),
            Work::Vertex(vertices) => write_vertex_buffers(&mut table, vertices, launch, chip)?,
            Work::Fragment(fragments) => {
                let positions = fragments.sample_positions.map(|position| position.map(f32::to_bits));
                put(&mut table, root::PRIMITIVE_VERTICES, &[3]);
                put(&mut table, root::SAMPLE_POSITIONS, positions.as_flattened());
            }
        }
        Ok(Self { root: memory.add_constant(table), sets })
    }
}

fn write_vertex_buffers(
    table: &mut [u8],
    vertices: &Vertices,
    launch: &Launch,
    chip: Chip,
) -> Result<(), Error> {
    put(table, root::DRAW_INDEX, &[vertices.draw_index]);
    for (&binding, source) in &vertices.buffers {
        require(binding < root::MAX_VERTEX_BUFFERS && source.stride <= MAX_STRIDE, || {
            format!("vertex binding {binding} with stride {} is out of range", source.stride)
        })?;
        let records = (launch.memory.bytes(source.buffer).len() as u32).div_ceil(source.stride.max(1));
        let descriptor = BufferDescriptor::vertices(source.buffer.address(), source.stride, records);
        put(table, root::VERTEX_BUFFERS + 16 * binding, &descriptor.words(chip));
    }
    Ok(())
}

fn write_binding(set: &mut Vec<u8>, place: &BindingPlace, launch: &Launch, chip: Chip) -> Result<(), Error> {
    let slot = |index| Slot { set: place.set, binding: place.binding, index };
    let stride = place.stride.max(descriptor_stride(place.kind));
    let end = (u64::from(place.offset) + u64::from(place.count) * u64::from(stride)).next_multiple_of(16);
    require(end <= MAX_SET_BYTES, || format!("{} ends past {MAX_SET_BYTES} bytes", slot(0)))?;
    set.resize(set.len().max(end as usize), 0);
    if place.kind == DescriptorKind::InlineUniformBlock {
        let data = launch.buffers.get(&slot(0)).map_or(&[][..], |&buffer| launch.memory.bytes(buffer));
        put_bytes(&mut set[place.offset as usize..][..place.count as usize], data);
        return Ok(());
    }
    for index in 0..place.count {
        write_descriptor(
            &mut set[(place.offset + index * stride) as usize..],
            place.kind,
            slot(index),
            launch,
            chip,
        );
    }
    Ok(())
}

/// What the launch does not bind stays zero, which is the hardware's null descriptor.
fn write_descriptor(place: &mut [u8], kind: DescriptorKind, slot: Slot, launch: &Launch, chip: Chip) {
    use DescriptorKind::*;
    let binding = (slot.set, slot.binding);
    if let (Image | CombinedImageSampler | Mutable, Some(image)) = (kind, launch.images.get(&binding)) {
        put(place, 0, &ImageUnit::image_descriptor(slot, image, chip));
    } else if let (Buffer | TexelBuffer | Mutable, Some(&buffer)) = (kind, launch.buffers.get(&slot)) {
        let bytes = launch.memory.bytes(buffer).len() as u32;
        let descriptor = match launch.texel_buffers.get(&binding).copied().map(Format::of_texels) {
            Some(format) => {
                let stride = format.bytes() as u32;
                BufferDescriptor::texels(buffer.address(), stride, bytes / stride, format)
            }
            None => BufferDescriptor::raw(buffer.address(), bytes),
        };
        put(place, 0, &descriptor.words(chip));
    }
    match kind {
        Sampler => put(place, 0, &ImageUnit::sampler_descriptor(slot)),
        CombinedImageSampler | Mutable => {
            put(place, COMBINED_SAMPLER_OFFSET, &ImageUnit::sampler_descriptor(slot))
        }
        _ => {}
    }
}
