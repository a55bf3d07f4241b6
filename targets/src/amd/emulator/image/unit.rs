//! Image and sampler descriptors. Images have no storage, so a descriptor names its slot in place of an address.

use shoal_systems::reference::environment::{Image, Launch, Shape, Slot, WrittenTexels};

use super::super::access::Format;
use super::super::chip::{Chip, Generation};
use super::super::fault::{Checked, FaultKind};

const IDENTITY_SELECTS: u32 = 4 | 5 << 3 | 6 << 6 | 7 << 9;
const SAMPLER_MARK: u32 = 0x5a00_0000;

pub struct ImageUnit<'a> {
    launch: &'a Launch,
    chip: Chip,
    pub texels: WrittenTexels,
}

/// Cubes count their faces.
pub fn slices(image: &Image) -> u32 {
    if image.shape == Shape::Cube { 6 * image.layers } else { image.layers }
}

impl<'a> ImageUnit<'a> {
    pub fn new(launch: &'a Launch, chip: Chip) -> Self {
        Self { launch, chip, texels: WrittenTexels::default() }
    }

    /// The sizes, levels and type are where the hardware has them, since shaders may read them.
    pub fn image_descriptor(slot: Slot, image: &Image, chip: Chip) -> [u32; 8] {
        let [width, height, depth] = image.size.map(|size| size.saturating_sub(1) & 0x3fff);
        let (kind, last_slice) = match image.shape {
            Shape::Volume => (10, depth),
            Shape::Cube => (11, slices(image) - 1),
            Shape::Line if chip.is_rdna() => (8 + 4 * u32::from(image.arrayed), slices(image) - 1),
            _ if image.samples > 1 => (14 + u32::from(image.arrayed), slices(image) - 1),
            _ => (9 + 4 * u32::from(image.arrayed), slices(image) - 1),
        };
        let last_level = if image.samples > 1 { image.samples.ilog2() } else { image.levels - 1 };
        let format = Format::of_texels(image.format);
        let (formats, sizes) = match chip.generation {
            Generation::Vega => (format.data << 20 | format.number << 26, width | height << 14),
            generation => {
                let resource_level = u32::from(generation == Generation::Rdna2) << 31;
                (format.unified(chip) << 20 | width << 30, width >> 2 | height << 14 | resource_level)
            }
        };
        let layout = IDENTITY_SELECTS | (last_level & 15) << 16 | kind << 28;
        [slot.index, slot.set | formats, sizes, layout, last_slice & 0x1fff, 0, 0, slot.binding]
    }

    pub fn sampler_descriptor(slot: Slot) -> [u32; 4] {
        [SAMPLER_MARK | slot.set, slot.binding, slot.index, SAMPLER_MARK]
    }

    /// A descriptor of zeros has no image.
    pub fn image(&self, words: [u32; 8]) -> Checked<Option<(Slot, &'a Image)>> {
        let slot = Slot { set: words[1] & 0xff, binding: words[7], index: words[0] };
        match self.launch.images.get(&(slot.set, slot.binding)) {
            Some(image) if Self::image_descriptor(slot, image, self.chip) == words => Ok(Some((slot, image))),
            _ if words == [0; 8] => Ok(None),
            _ => Err(FaultKind::BadDescriptor.because("the descriptor is not an image's")),
        }
    }

    pub fn sampler(words: [u32; 4]) -> Checked<Slot> {
        let slot = Slot { set: words[0] & 0xff, binding: words[1], index: words[2] };
        if Self::sampler_descriptor(slot) != words {
            return Err(FaultKind::BadDescriptor.because("the descriptor is not a sampler's"));
        }
        Ok(slot)
    }
}
