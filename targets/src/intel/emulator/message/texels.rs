//! Surfaces with a format, and the typed messages that read and write them.

use shoal_systems::reference::environment::{Image, Shape, Slot, TexelFormat, TexelPlace, read_scalar};

use super::data_port::Access;
use super::memory::{Space, bad_surface};
use super::{Message, SharedFunctions, bad_message};
use crate::emulation::bits::{Tracked, lanes};
use crate::emulation::fault::{Checked, FaultKind};
use crate::intel::abi::Surface;

const TYPED_WIDTH: usize = 8;

#[derive(Clone, Copy)]
pub enum Texels<'a> {
    Buffer(Space, TexelFormat),
    Image(Slot, &'a Image),
}

/// Integer coordinates as a message gives them.
#[derive(Clone, Copy, Default)]
pub struct Coordinates {
    /// U, V and R. The layer follows the last axis.
    pub along: [i32; 3],
    pub level: i32,
    pub sample: i32,
}

impl Coordinates {
    fn place(self, slot: Slot, image: &Image) -> TexelPlace {
        let (axes, has_layers) = (image.shape.axes(), image.arrayed || image.shape == Shape::Cube);
        TexelPlace {
            image: slot,
            coordinates: std::array::from_fn(|axis| if axis < axes { self.along[axis] } else { 0 }),
            layer: self.along.get(axes).copied().filter(|_| has_layers).unwrap_or(0),
            level: self.level,
            sample: self.sample,
        }
    }

    fn byte_offset(self, format: TexelFormat, channel: usize) -> u64 {
        4 * (u64::from(self.along[0] as u32) * format.channels as u64 + channel as u64)
    }
}

impl<'a> SharedFunctions<'a> {
    pub(super) fn texels(&self, message: &Message) -> Checked<Texels<'a>> {
        let found = match self.surface(message)? {
            Surface::TexelBuffer(slot) => {
                let format = self.launch.texel_buffers.get(&(slot.set, slot.binding));
                format.map(|&format| Texels::Buffer(self.buffer(slot), format))
            }
            Surface::SampledImage(slot) | Surface::StorageImage(slot) => {
                self.launch.images.get(&(slot.set, slot.binding)).map(|image| Texels::Image(slot, image))
            }
            _ => None,
        };
        found.ok_or_else(|| bad_surface(message.bits(0, 8), "has no image or texel buffer"))
    }

    pub(super) fn read_texel(&self, texels: Texels, coordinates: Coordinates) -> [u32; 4] {
        match texels {
            Texels::Image(slot, image) => image.read(&coordinates.place(slot, image), &self.effects.texels),
            Texels::Buffer(space, format) => format.complete(std::array::from_fn(|channel| {
                read_scalar(self.bytes(space), coordinates.byte_offset(format, channel) as usize, 4)
                    .unwrap_or(0) as u32
            })),
        }
    }

    /// Only the channels of the format need be defined.
    fn write_texel(
        &mut self,
        message: &mut Message,
        texels: Texels,
        coordinates: Coordinates,
        data: [Tracked; 4],
    ) -> Checked {
        match texels {
            Texels::Buffer(space, format) => (0..format.channels).try_for_each(|channel| {
                self.store(message.thread, space, coordinates.byte_offset(format, channel), 4, data[channel])
            }),
            Texels::Image(slot, image) => {
                let mut texel = [0; 4];
                for (bits, channel) in texel.iter_mut().zip(data).take(image.format.channels) {
                    *bits = channel.require(FaultKind::UndefinedData, "the stored texel")? as u32;
                }
                image.write(coordinates.place(slot, image), texel, &mut self.effects.texels);
                Ok(())
            }
        }
    }

    /// `first_slot` is where its channels are in the header's pixel mask.
    pub(super) fn typed(&mut self, message: &mut Message, access: Access, first_slot: usize) -> Checked {
        if let Surface::SampledImage(_) = self.surface(message)? {
            return Err(bad_surface(message.bits(0, 8), "is only for the sampler"));
        }
        let texels = self.texels(message)?;
        let components = if let Access::Atomic(..) = access { 1 } else { message.components()? };
        let (sent, returned) = access.counts(components.count_ones() as usize);
        let parameters = message.body_length().saturating_sub(sent).clamp(1, 4);
        message.expect_width(TYPED_WIDTH)?;
        message.expect_lengths(parameters + sent, returned)?;
        if first_slot != message.instruction.first_channel % 16 / 8 * 8 {
            return Err(bad_message("the slot group is not that of the instruction's channels"));
        }
        message.apply_pixel_mask(first_slot)?;
        let axes = match texels {
            Texels::Buffer(..) => 1,
            Texels::Image(_, image) => {
                image.shape.axes() + usize::from(image.arrayed || image.shape == Shape::Cube)
            }
        };
        for channel in lanes(message.channels) {
            let place = |index: usize| 4 * (index * TYPED_WIDTH + channel);
            let mut given = [0; 4];
            for index in (0..parameters).filter(|&index| index < axes || index == 3) {
                given[index] =
                    message.body(place(index), 4).require(FaultKind::UndefinedAddress, "a coordinate")?
                        as i32;
            }
            let coordinates =
                Coordinates { along: [given[0], given[1], given[2]], level: given[3], sample: 0 };
            let operand = |index| message.body(place(parameters + index), 4);
            let mut texel = [Tracked::NEVER_WRITTEN; 4];
            if access == Access::Write {
                lanes(components)
                    .enumerate()
                    .for_each(|(index, component)| texel[component] = operand(index));
                self.write_texel(message, texels, coordinates, texel)?;
                continue;
            }
            texel = self.read_texel(texels, coordinates).map(|bits| Tracked::known(bits.into()));
            if let Access::Atomic(atomic, _) = access {
                let mut new = texel;
                (new[0], texel[0]) = atomic.apply(texel[0], operand, 32);
                self.write_texel(message, texels, coordinates, new)?;
            }
            for (index, component) in lanes(components).enumerate() {
                message.respond(place(index), 4, texel[component]);
            }
        }
        Ok(())
    }
}
