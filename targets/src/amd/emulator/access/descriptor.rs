//! Buffer descriptors, and the addresses and range checks that follow from them.

use super::super::bits::{field, flag};
use super::super::chip::{Chip, Generation};
use super::super::fault::{Checked, FaultKind};
use super::Format;
use super::transfer::Span;

/// Bits of the last word.
const ADD_LANE: u32 = 23;
const RESOURCE_LEVEL: u32 = 24;
pub const WORD_ELEMENT: u64 = 4;
const RING_ELEMENT: u64 = 16;
const RING_GROUP: u64 = 32;

/// When an access is out of range. The first four are the values of RDNA's `OOB_SELECT`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bounds {
    IndexOrOffset,
    Index,
    Empty,
    Bytes,
    /// Vega goes by the instruction and the stride.
    Implied,
}

/// Interleaves the elements of `group` consecutive records.
#[derive(Clone, Copy)]
pub struct Swizzle {
    pub element: u64,
    pub group: u64,
}

impl Swizzle {
    pub fn place(self, record: u64, offset: u64, stride: u64, size: usize) -> Checked<u64> {
        let Self { element, group } = self;
        let within = offset % element;
        if within + size as u64 > element {
            return Err(FaultKind::BadAddress
                .because(format_args!("a swizzled access crosses a {element}-byte element")));
        }
        Ok((record / group * stride + offset - within) * group + record % group * element + within)
    }
}

#[derive(Clone, Copy)]
pub struct BufferDescriptor {
    base: u64,
    stride: u64,
    records: u64,
    pub format: Format,
    selects: u32,
    pub adds_lane: bool,
    pub swizzle: Option<Swizzle>,
    bounds: Bounds,
}

fn check_kind(words: [u32; 4]) -> Checked {
    if words[3] >> 30 != 0 {
        return Err(FaultKind::BadDescriptor.because("the descriptor is not a buffer's"));
    }
    Ok(())
}

/// The base, the stride and the number of records.
fn extent(words: [u32; 4]) -> [u64; 3] {
    [
        u64::from(words[0]) | u64::from(words[1] & 0xffff) << 32,
        field(words[1].into(), 16, 14).into(),
        words[2].into(),
    ]
}

/// The bytes that scalar loads may read through a descriptor.
pub fn scalar_range(words: [u32; 4]) -> Checked<Span> {
    check_kind(words)?;
    let [address, stride, records] = extent(words);
    Ok(Span { address, size: (records * stride.max(1)) as usize })
}

impl BufferDescriptor {
    pub fn texels(base: u64, stride: u32, records: u32, format: Format) -> Self {
        Self {
            base,
            stride: stride.into(),
            records: records.into(),
            format,
            selects: (0..4).map(|channel| format.usual_select(channel) << (3 * channel)).sum(),
            adds_lane: false,
            swizzle: None,
            bounds: Bounds::IndexOrOffset,
        }
    }

    pub fn vertices(base: u64, stride: u32, records: u32) -> Self {
        let bounds = if stride == 0 { Bounds::Bytes } else { Bounds::Index };
        Self { bounds, ..Self::texels(base, stride, records, Format::WORD) }
    }

    pub fn raw(base: u64, bytes: u32) -> Self {
        Self::vertices(base, 0, bytes)
    }

    pub fn scratch(base: u64, chip: Chip) -> Self {
        let swizzle = Some(Swizzle { element: WORD_ELEMENT, group: chip.lanes.into() });
        let scratch = Self { adds_lane: true, swizzle, ..Self::raw(base, u32::MAX) };
        if chip.is_rdna() { scratch } else { Self { format: Format::NONE, selects: 0, ..scratch } }
    }

    pub fn attribute_ring(base: u64, parameters: u32) -> Self {
        let swizzle = Some(Swizzle { element: RING_ELEMENT, group: RING_GROUP });
        let stride = RING_ELEMENT as u32 * parameters.max(1);
        Self { swizzle, ..Self::texels(base, stride, u32::MAX, Format::FOUR_WORDS) }
    }

    pub fn is_attribute_ring(self) -> bool {
        self.swizzle.is_some_and(|swizzle| swizzle.element == RING_ELEMENT)
    }

    /// How many bytes hold so many records.
    pub fn bytes_for(self, records: u64) -> u64 {
        records.next_multiple_of(self.swizzle.map_or(1, |swizzle| swizzle.group)) * self.stride
    }

    pub fn words(self, chip: Chip) -> [u32; 4] {
        let (swizzle, group) = match self.swizzle {
            None => (0, 0),
            Some(Swizzle { element, group }) => {
                (chip.pick([2, 2, if element == RING_ELEMENT { 3 } else { 1 }]), group.ilog2() - 3)
            }
        };
        let layout = match chip.generation {
            Generation::Vega => self.format.number << 12 | self.format.data << 15,
            _ => {
                let level = u32::from(!chip.is_rdna3()) << RESOURCE_LEVEL;
                self.format.unified(chip) << 12 | level | (self.bounds as u32) << 28
            }
        };
        [
            self.base as u32,
            (self.base >> 32) as u32 | (self.stride as u32) << 16 | swizzle << 30,
            self.records as u32,
            self.selects | layout | group << 21 | u32::from(self.adds_lane) << ADD_LANE,
        ]
    }

    pub fn parse(words: [u32; 4], chip: Chip) -> Checked<Self> {
        check_kind(words)?;
        let ([base, stride, records], last) = (extent(words), u64::from(words[3]));
        let (format, bounds) = match chip.generation {
            Generation::Vega => {
                (Format { data: field(last, 15, 4), number: field(last, 12, 3) }, Bounds::Implied)
            }
            _ => (
                Format::from_unified(field(last, 12, 7), chip)?,
                [Bounds::IndexOrOffset, Bounds::Index, Bounds::Empty, Bounds::Bytes]
                    [field(last, 28, 2) as usize],
            ),
        };
        if chip.generation == Generation::Rdna2 && format != Format::NONE && !flag(last, RESOURCE_LEVEL) {
            return Err(FaultKind::BadDescriptor.because("the descriptor's resource level is not 1"));
        }
        let element = match (chip.is_rdna3(), words[1] >> 30) {
            (false, 2 | 3) | (true, 1) => Some(WORD_ELEMENT),
            (true, 3) => Some(RING_ELEMENT),
            (true, 2) => return Err(FaultKind::BadDescriptor.because("the descriptor's swizzle is reserved")),
            _ => None,
        };
        let swizzle = element.map(|element| Swizzle { element, group: 8 << field(last, 21, 2) });
        let (selects, adds_lane) = (field(last, 0, 12), flag(last, ADD_LANE));
        Ok(Self { base, stride, records, format, selects, adds_lane, swizzle, bounds })
    }

    pub fn select(self, channel: u32) -> u32 {
        field(self.selects.into(), 3 * channel, 3)
    }

    #[inline]
    pub fn locate(
        &self,
        lane: usize,
        index: Option<u32>,
        offset: u64,
        scalar_offset: u32,
        size: usize,
    ) -> Checked<Span> {
        let record = u64::from(index.unwrap_or(0)) + if self.adds_lane { lane as u64 } else { 0 };
        let (stride, records, end) = (self.stride, self.records, offset + size as u64);
        let all_if = |is_in_range: bool| u64::MAX * u64::from(is_in_range);
        let available = match self.bounds {
            _ if self.adds_lane => u64::MAX,
            _ if self.format.data == 0 => 0,
            Bounds::Implied if index.is_some() && stride != 0 => all_if(record < records),
            Bounds::Implied => (records * stride.max(1)).saturating_sub(offset + u64::from(scalar_offset)),
            Bounds::Index => all_if(record < records),
            Bounds::Empty => all_if(records != 0),
            Bounds::Bytes if self.swizzle.is_none() || stride == 0 => {
                all_if(end + u64::from(scalar_offset) <= records)
            }
            Bounds::Bytes | Bounds::IndexOrOffset => all_if(record < records && end <= stride),
        };
        let place = match self.swizzle {
            Some(swizzle) => swizzle.place(record, offset, stride, size)?,
            None => record * stride + offset,
        };
        Ok(Span {
            address: self.base + u64::from(scalar_offset) + place,
            size: available.min(size as u64) as usize,
        })
    }
}
