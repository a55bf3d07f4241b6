//! Buffer descriptors, and the addresses and range checks that follow from them.

use super::super::bits::{field, flag};
use super::super::fault::{Checked, FaultKind};
use super::Format;
use super::transfer::Span;

const SWIZZLED: u32 = 1 << 31;
const ADD_LANE: u32 = 1 << 23;
const INDEX_STRIDE_64: u32 = 3 << 21;
const SWIZZLE_ELEMENT: u64 = 4;

#[derive(Clone, Copy)]
pub struct BufferDescriptor(pub [u32; 4]);

impl BufferDescriptor {
    pub fn new(base: u64, stride: u32, records: u32, format: Format) -> Self {
        let selects = (0..4).map(|channel| format.usual_select(channel) << (3 * channel)).sum::<u32>();
        let last = selects | format.number << 12 | format.data << 15;
        Self([base as u32, (base >> 32) as u32 | stride << 16, records, last])
    }

    pub fn raw(base: u64, bytes: u32) -> Self {
        Self::new(base, 0, bytes, Format::WORD)
    }

    pub fn scratch(base: u64) -> Self {
        Self([base as u32, (base >> 32) as u32 | SWIZZLED, u32::MAX, ADD_LANE | INDEX_STRIDE_64])
    }

    pub fn base(self) -> u64 {
        u64::from(self.0[0]) | u64::from(self.0[1] & 0xffff) << 32
    }

    fn stride(self) -> u64 {
        field(self.0[1].into(), 16, 14).into()
    }

    pub fn format(self) -> Format {
        Format { data: field(self.0[3].into(), 15, 4), number: field(self.0[3].into(), 12, 3) }
    }

    pub fn select(self, channel: u32) -> u32 {
        field(self.0[3].into(), 3 * channel, 3)
    }

    pub fn check(self) -> Checked<Self> {
        if self.0[3] >> 30 != 0 {
            return Err(FaultKind::BadDescriptor.because("the descriptor is not a buffer's"));
        }
        Ok(self)
    }

    /// What a scalar load may read at `offset`.
    pub fn scalar_span(self, offset: u64) -> Span {
        let bytes = u64::from(self.0[2]) * self.stride().max(1);
        Span { address: self.base() + offset, size: bytes.saturating_sub(offset).min(4) as usize }
    }

    pub fn locate(
        self,
        lane: usize,
        index: Option<u32>,
        offset: u64,
        scalar_offset: u32,
        size: usize,
    ) -> Checked<Span> {
        let adds_lane = self.0[3] & ADD_LANE != 0;
        let record = u64::from(index.unwrap_or(0)) + if adds_lane { lane as u64 } else { 0 };
        let (stride, records) = (self.stride(), u64::from(self.0[2]));
        let available = match index {
            _ if adds_lane => u64::MAX,
            _ if self.format().data == 0 => 0,
            Some(_) if stride != 0 => u64::MAX * u64::from(record < records),
            _ => (records * stride.max(1)).saturating_sub(offset + u64::from(scalar_offset)),
        };
        let place = if flag(self.0[1].into(), 31) {
            swizzle(record, offset, stride, 8 << field(self.0[3].into(), 21, 2), size)?
        } else {
            record * stride + offset
        };
        Ok(Span {
            address: self.base() + u64::from(scalar_offset) + place,
            size: available.min(size as u64) as usize,
        })
    }

    pub fn is_swizzled(self) -> bool {
        self.0[1] & SWIZZLED != 0
    }
}

/// Interleaves the words of `group` consecutive records.
pub fn swizzle(record: u64, offset: u64, stride: u64, group: u64, size: usize) -> Checked<u64> {
    let within = offset % SWIZZLE_ELEMENT;
    if within + size as u64 > SWIZZLE_ELEMENT {
        return Err(FaultKind::BadAddress.because("a swizzled access crosses a 4-byte element"));
    }
    Ok((record / group * stride + offset - within) * group + record % group * SWIZZLE_ELEMENT + within)
}
