//! A draw's vertices, and the formats of their attributes.

use std::collections::BTreeMap;

use shoal_components::pipeline_state::VertexAttribute;
use shoal_components::{float_from_bits, sign_extend};

use super::{BufferId, read_scalar};

#[derive(Clone, Copy, Debug)]
pub struct VertexBuffer {
    pub buffer: BufferId,
    pub stride: u32,
}

/// Every vertex of the first instance, then of the next. A subgroup may span instances.
#[derive(Clone, Debug, Default)]
pub struct Vertices {
    pub vertex_count: u32,
    pub instance_count: u32,
    pub base_vertex: u32,
    pub base_instance: u32,
    pub draw_index: u32,
    pub attributes: Vec<VertexAttribute>,
    /// By binding. Each has an element for every vertex and instance index, bases included.
    pub buffers: BTreeMap<u32, VertexBuffer>,
}

impl Vertices {
    pub fn invocation_count(&self) -> usize {
        self.vertex_count as usize * self.instance_count as usize
    }

    /// An invocation's vertex and instance numbers, without their bases.
    pub fn numbers(&self, invocation: usize) -> (u32, u32) {
        (invocation as u32 % self.vertex_count, invocation as u32 / self.vertex_count)
    }
}

/// How the bits of a channel are read, in the order of Vulkan's formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    UnsignedNormalized,
    SignedNormalized,
    UnsignedScaled,
    SignedScaled,
    Unsigned,
    Signed,
    Float,
}

/// A `VkFormat` that a vertex attribute can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttributeFormat {
    /// The widths of the channels from the lowest bit up, and 0 for a missing one.
    pub widths: [u32; 4],
    pub encoding: Encoding,
    /// Blue comes first in memory.
    pub reversed: bool,
}

impl AttributeFormat {
    pub fn from_vulkan(format: u32) -> Option<Self> {
        use Encoding::*;
        const NARROW: [Encoding; 7] =
            [UnsignedNormalized, SignedNormalized, UnsignedScaled, SignedScaled, Unsigned, Signed, Float];
        let equal =
            |count, width| std::array::from_fn(|channel| if (channel as u32) < count { width } else { 0 });
        let (widths, encoding, reversed) = match format {
            // Each run of 8-bit formats ends with an sRGB one.
            9..=57 if (format - 9) % 7 != 6 => {
                let run = (format - 9) as usize / 7;
                (equal([1, 2, 3, 3, 4, 4, 4][run], 8), (format - 9) % 7, run == 3 || run == 5)
            }
            58..=69 => ([10, 10, 10, 2], (format - 58) % 6, format < 64),
            70..=97 => (equal((format - 70) / 7 + 1, 16), (format - 70) % 7, false),
            98..=109 => (equal((format - 98) / 3 + 1, 32), 4 + (format - 98) % 3, false),
            110..=121 => (equal((format - 110) / 3 + 1, 64), 4 + (format - 110) % 3, false),
            122 => ([11, 11, 10, 0], 6, false),
            _ => return None,
        };
        Some(Self { widths, encoding: NARROW[encoding as usize], reversed })
    }

    pub fn bytes(&self) -> u32 {
        self.widths.iter().sum::<u32>() / 8
    }

    /// Four components of 32 bits, or of 64 for such a format. Missing ones are 0, 0, 0 and 1.
    pub fn decode(&self, element: &[u8]) -> [u64; 4] {
        let is_integer = matches!(self.encoding, Encoding::Unsigned | Encoding::Signed);
        let mut components = [0, 0, 0, if is_integer { 1 } else { u64::from(1f32.to_bits()) }];
        let mut start = 0;
        for (component, &width) in components.iter_mut().zip(&self.widths).filter(|pair| *pair.1 != 0) {
            let size = (start % 8 + width).div_ceil(8) as usize;
            let field = read_scalar(element, start as usize / 8, size).unwrap_or(0) >> (start % 8);
            *component = self.convert(field & u64::MAX >> (64 - width), width);
            start += width;
        }
        if self.reversed {
            components.swap(0, 2);
        }
        components
    }

    fn convert(&self, field: u64, width: u32) -> u64 {
        if width >= 32 {
            return field;
        }
        let (signed, largest) = (sign_extend(field, width), (1u32 << width) - 1);
        let number = match self.encoding {
            Encoding::Unsigned => return field,
            Encoding::Signed => return u64::from(signed as u32),
            Encoding::UnsignedNormalized => field as f32 / largest as f32,
            Encoding::SignedNormalized => (signed as f32 / (largest >> 1) as f32).max(-1.0),
            Encoding::UnsignedScaled => field as f32,
            Encoding::SignedScaled => signed as f32,
            // A 10- or 11-bit float is a half without its sign and its lowest bits.
            Encoding::Float => float_from_bits(field << 15u32.saturating_sub(width), 16) as f32,
        };
        u64::from(number.to_bits())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(format: u32, element: &[u8]) -> [f32; 4] {
        AttributeFormat::from_vulkan(format).unwrap().decode(element).map(|bits| f32::from_bits(bits as u32))
    }

    #[test]
    fn formats_decode_as_vulkan_says() {
        let (bgra8_unorm, rg16_snorm, abgr10_uscaled, bgr11_float) = (44, 78, 66, 122);
        assert_eq!(floats(bgra8_unorm, &[255, 0, 51, 0]), [0.2, 0.0, 1.0, 0.0]);
        assert_eq!(floats(rg16_snorm, &[0, 0x80, 0xff, 0x7f]), [-1.0, 1.0, 0.0, 1.0]);
        let packed: u32 = 5 | 600 << 10 | 7 << 20 | 2 << 30;
        assert_eq!(floats(abgr10_uscaled, &packed.to_le_bytes()), [5.0, 600.0, 7.0, 2.0]);
        let packed: u32 = 15 << 6 | 16 << 17 | 14 << 27;
        assert_eq!(floats(bgr11_float, &packed.to_le_bytes()), [1.0, 2.0, 0.5, 1.0]);
    }
}
