//! What all waves share: the resources as a driver would bind them, and the effects so far.

use shoal_systems::reference::environment::{
    BufferId, Effects, Fragments, Image, Launch, Memory, Shape, Slot, TexelFormat, TexelPlace, Work,
    read_scalar,
};

use super::wave::{Vector, defined};
use crate::emulation::bits::Tracked;
use crate::emulation::fault::{Cause, Checked, FaultKind};
use crate::evergreen::abi::{Interface, Resource, root};

pub struct Device<'a> {
    pub interface: &'a Interface,
    pub launch: &'a Launch,
    pub fragments: Option<&'a Fragments>,
    pub effects: Effects,
    /// The running workgroup's, by dword.
    pub lds: Vec<Tracked>,
    root: Vec<u8>,
}

pub fn bad_resource(problem: impl std::fmt::Display) -> Cause {
    FaultKind::BadDescriptor.because(problem)
}

pub fn entry<T: Copy>(table: &[T], number: u32, what: &str) -> Checked<T> {
    table
        .get(number as usize)
        .copied()
        .ok_or_else(|| bad_resource(format_args!("{what} {number} is not in the interface")))
}

pub fn dword(bytes: &[u8], offset: usize) -> u32 {
    read_scalar(bytes, offset, 4).unwrap_or(0) as u32
}

/// From x, y and z. Nothing, if one that counts is undefined.
pub fn texel_place(slot: Slot, image: &Image, address: &Vector) -> Option<TexelPlace> {
    let mut place = TexelPlace { image: slot, ..TexelPlace::default() };
    for (coordinate, &given) in place.coordinates.iter_mut().zip(address).take(image.shape.axes()) {
        *coordinate = defined(given)? as i32;
    }
    if image.arrayed || image.shape == Shape::Cube {
        place.layer = defined(address[2])? as i32;
    }
    Some(place)
}

impl<'a> Device<'a> {
    pub fn new(interface: &'a Interface, launch: &'a Launch) -> Self {
        let (fragments, groups) = match &launch.work {
            Work::Fragment(fragments) => (Some(fragments), [0; 3]),
            Work::Compute(groups) => (None, *groups),
            Work::Vertex(_) => (None, [0; 3]),
        };
        let layers = interface.resources.iter().map(|resource| match resource {
            Resource::Image(slot) => {
                launch.images.get(&(slot.set, slot.binding)).map_or(0, |image| image.layers)
            }
            _ => 0,
        });
        let positions = fragments.iter().flat_map(|fragments| fragments.sample_positions.as_flattened());
        let mut root = launch.push_constants.clone();
        for (offset, words) in [
            (root::WORKGROUP_COUNT, groups.to_vec()),
            (root::VIEW_INDEX, vec![launch.view_index]),
            (root::SAMPLE_POSITIONS, positions.map(|along| along.to_bits()).collect()),
            (root::LAYER_COUNTS, layers.collect()),
        ] {
            root.resize(offset as usize, 0);
            root.extend(words.into_iter().flat_map(u32::to_le_bytes));
        }
        Self { interface, launch, fragments, effects: Effects::before(launch), lds: Vec::new(), root }
    }

    /// Nothing, for one that is not bound or not the launch's own.
    pub fn buffer(&self, resource: Resource) -> Option<BufferId> {
        match resource {
            Resource::Buffer(slot) | Resource::TexelBuffer(slot) => self.launch.buffers.get(&slot).copied(),
            _ => None,
        }
    }

    pub fn bytes<'b>(&'b self, resource: Resource, memory: &'b Memory) -> Checked<&'b [u8]> {
        match resource {
            Resource::Root => Ok(&self.root),
            Resource::ConstantData => Ok(&self.interface.constant_data),
            Resource::Buffer(_) | Resource::TexelBuffer(_) => {
                Ok(self.buffer(resource).map_or(&[], |buffer| memory.bytes(buffer)))
            }
            _ => Err(bad_resource(format_args!("{resource:?} is no buffer"))),
        }
    }

    /// The constant cache does not see what the launch writes.
    pub fn constant(&self, resource: Resource, offset: u32) -> Checked<u32> {
        Ok(dword(self.bytes(resource, &self.launch.memory)?, offset as usize))
    }

    pub fn texel_format(&self, slot: Slot) -> Checked<TexelFormat> {
        let format = self.launch.texel_buffers.get(&(slot.set, slot.binding));
        format.copied().ok_or_else(|| bad_resource(format_args!("{slot} has no texel buffer")))
    }

    pub fn image(&self, resource: Resource) -> Checked<(Slot, &'a Image)> {
        let found = match resource {
            Resource::Image(slot) => {
                self.launch.images.get(&(slot.set, slot.binding)).map(|image| (slot, image))
            }
            _ => None,
        };
        found.ok_or_else(|| bad_resource(format_args!("{resource:?} has no image")))
    }
}
