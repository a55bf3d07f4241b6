//! The data and number formats of typed buffer accesses.

use shoal_components::Scalar;
use shoal_systems::reference::environment::TexelFormat;

use super::super::bits::{flag, lanes, low_mask, sign_extend};
use super::super::chip::Chip;
use super::super::fault::{Checked, FaultKind};
use super::super::float::{self, Real, Rounding};
use super::super::operand::Type;

const UNORM: u32 = 0;
const SNORM: u32 = 1;
const USCALED: u32 = 2;
const SSCALED: u32 = 3;
const UINT: u32 = 4;
const SINT: u32 = 5;
const FLOAT: u32 = 7;

/// The widths of each data format's channels, from the lowest bits up. The manual names them from the highest.
const CHANNELS: [&[u32]; 15] = [
    &[],
    &[8],
    &[16],
    &[8; 2],
    &[32],
    &[16; 2],
    &[11, 11, 10],
    &[10, 11, 11],
    &[2, 10, 10, 10],
    &[10, 10, 10, 2],
    &[8; 4],
    &[32; 2],
    &[16; 4],
    &[32; 3],
    &[32; 4],
];

/// Sets of number formats.
const FIXED: u32 = (1 << (SINT + 1)) - 1;
const ONLY_FLOAT: u32 = 1 << FLOAT;
const EVERY: u32 = FIXED | ONLY_FLOAT;
const OF_WORDS: u32 = 1 << UINT | 1 << SINT | ONLY_FLOAT;
const UNSCALED: u32 = FIXED & !(1 << USCALED | 1 << SSCALED);

/// For each data format, the number formats that RDNA2's unified numbers count through, and those that RDNA3's do.
/// Both chips have only the second.
#[rustfmt::skip]
const UNIFIED: [[u32; 2]; 15] = [
    [1; 2], [FIXED; 2], [EVERY; 2], [FIXED; 2], [OF_WORDS; 2], [EVERY; 2], [EVERY, ONLY_FLOAT], [EVERY, ONLY_FLOAT],
    [FIXED, UNSCALED], [FIXED; 2], [FIXED; 2], [OF_WORDS; 2], [EVERY; 2], [OF_WORDS; 2], [OF_WORDS; 2],
];

/// In the order of their unified numbers.
fn unified_formats(chip: Chip) -> impl Iterator<Item = Format> {
    UNIFIED.iter().zip(0..).flat_map(move |(numbers, data)| {
        lanes(numbers[usize::from(chip.is_rdna3())].into())
            .map(move |number| Format { data, number: number as u32 })
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub data: u32,
    pub number: u32,
}

impl Format {
    pub const NONE: Self = Self { data: 0, number: 0 };
    pub const WORD: Self = Self { data: 4, number: FLOAT };
    pub const FOUR_WORDS: Self = Self { data: 14, number: FLOAT };
    /// One channel of 16 bits, in the order of the colour export formats.
    pub const OF_PACKED_COLORS: [Self; 5] =
        [Self::half(FLOAT), Self::half(UNORM), Self::half(SNORM), Self::half(UINT), Self::half(SINT)];

    const fn half(number: u32) -> Self {
        Self { data: 2, number }
    }

    pub fn from_unified(number: u32, chip: Chip) -> Checked<Self> {
        let exists = |format: &Self| flag(UNIFIED[format.data as usize][1].into(), format.number);
        let missing =
            || FaultKind::BadDescriptor.because(format_args!("the hardware lacks buffer format {number}"));
        unified_formats(chip).nth(number as usize).filter(exists).ok_or_else(missing)
    }

    pub fn unified(self, chip: Chip) -> u32 {
        unified_formats(chip).position(|format| format == self).unwrap_or(0) as u32
    }

    /// From one to four channels of 32 bits.
    pub fn of_texels(format: TexelFormat) -> Self {
        let number = match format.kind {
            Scalar::Float => FLOAT,
            Scalar::Signed => SINT,
            _ => UINT,
        };
        Self { data: [4, 11, 13, 14][format.channels.clamp(1, 4) - 1], number }
    }

    pub fn channels(self) -> &'static [u32] {
        CHANNELS.get(self.data as usize).copied().unwrap_or_default()
    }

    pub fn bytes(self) -> usize {
        self.channels().iter().sum::<u32>() as usize / 8
    }

    pub fn is_integer(self) -> bool {
        matches!(self.number, UINT | SINT)
    }

    /// What a driver selects: zero for a missing channel, and one for a missing alpha.
    pub fn usual_select(self, channel: u32) -> u32 {
        if (channel as usize) < self.channels().len() { 4 + channel } else { u32::from(channel == 3) }
    }

    pub fn check(self) -> Checked<Self> {
        let supports = |&width: &u32| match self.number {
            FLOAT => matches!(width, 16 | 32) || matches!(self.data, 6 | 7),
            UINT | SINT => true,
            number => number <= SSCALED && width < 32,
        };
        if !self.channels().iter().all(supports) {
            return Err(FaultKind::BadDescriptor.because(format_args!("the hardware lacks {self:?}")));
        }
        Ok(self)
    }

    pub fn unpack(self, mut element: u128) -> [u32; 4] {
        let mut values = [0; 4];
        for (value, &width) in values.iter_mut().zip(self.channels()) {
            *value = self.decode(element as u64 & low_mask(width), width);
            element >>= width;
        }
        values
    }

    pub fn pack(self, values: [u32; 4]) -> u128 {
        let channels = self.channels().iter().zip(values).rev();
        channels.fold(0, |element, (&width, value)| {
            element << width | u128::from(self.encode(value, width) & low_mask(width))
        })
    }

    fn decode(self, bits: u64, width: u32) -> u32 {
        let signed = sign_extend(bits, width);
        let number = match self.number {
            UNORM => bits as f32 / low_mask(width) as f32,
            SNORM => (signed as f32 / low_mask(width - 1) as f32).max(-1.0),
            USCALED => bits as f32,
            SSCALED => signed as f32,
            SINT => return signed as u32,
            FLOAT if width < 32 => float::widen(bits << 15u32.saturating_sub(width), Type::F16) as f32,
            _ => return bits as u32,
        };
        number.to_bits()
    }

    fn encode(self, value: u32, width: u32) -> u64 {
        let number = f64::from(f32::from_bits(value));
        let (unsigned_max, signed_max) = (low_mask(width) as f64, low_mask(width - 1) as f64);
        let half = |number: f64| float::narrow(Real::exact(number), Type::F16, Rounding::NearestEven);
        let integer = match self.number {
            UNORM => number.clamp(0.0, 1.0) * unsigned_max,
            SNORM => number.clamp(-1.0, 1.0) * signed_max,
            USCALED => number.clamp(0.0, unsigned_max),
            SSCALED => number.clamp(-signed_max - 1.0, signed_max),
            UINT => f64::from(value).min(unsigned_max),
            SINT => f64::from(value as i32).clamp(-signed_max - 1.0, signed_max),
            _ if width == 32 => return value.into(),
            _ if width == 16 => return half(number),
            _ => return half(number.max(0.0)) >> (15 - width),
        };
        integer.round_ties_even() as i64 as u64
    }

    /// What a D16 load leaves of a channel.
    pub fn to_16_bits(self, value: u32) -> u64 {
        if self.is_integer() {
            u64::from(value) & 0xffff
        } else {
            Self { number: FLOAT, ..self }.encode(value, 16)
        }
    }

    pub fn widen_16_bits(self, bits: u64) -> u32 {
        if self.is_integer() { self } else { Self { number: FLOAT, ..self } }.decode(bits, 16)
    }

    pub fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }
}
