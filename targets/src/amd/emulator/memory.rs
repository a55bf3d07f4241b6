//! One flat address space of regions. LDS and scratch are regions too, which remember their undefined bits.

use std::cell::Cell;

use super::bits::{Tracked, low_mask};
use super::fault::{Checked, FaultKind};

pub const SHARED_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;
pub const CODE_ADDRESS: u64 = 0x0fff_0000_0000;

/// Allocations lie just below a multiple of 4 GiB, so that a carry lost from an address shows.
const FIRST_ALLOCATION: u64 = 0xffff_ff00;
const ALLOCATION_SPACING: u64 = 2 << 32;

enum Access {
    ReadOnly,
    Writable,
    /// Holds the undefined bits of each byte.
    Temporary(Vec<u8>),
}

struct Region {
    base: u64,
    bytes: Vec<u8>,
    access: Access,
}

#[derive(Default)]
pub struct Memory {
    /// By address.
    regions: Vec<Region>,
    allocations: u64,
    last_used: Cell<usize>,
}

impl Memory {
    /// An address with 4 GiB free after it.
    pub fn reserve(&mut self) -> u64 {
        self.allocations += 1;
        FIRST_ALLOCATION + self.allocations * ALLOCATION_SPACING
    }

    /// Replaces any region that starts at `base`.
    fn map(&mut self, base: u64, bytes: Vec<u8>, access: Access) {
        let region = Region { base, bytes, access };
        match self.regions.binary_search_by_key(&base, |region| region.base) {
            Ok(index) => self.regions[index] = region,
            Err(index) => self.regions.insert(index, region),
        }
    }

    pub fn map_constant(&mut self, base: u64, bytes: Vec<u8>) {
        self.map(base, bytes, Access::ReadOnly);
    }

    pub fn map_writable(&mut self, base: u64, bytes: Vec<u8>) {
        self.map(base, bytes, Access::Writable);
    }

    pub fn map_temporary(&mut self, base: u64, size: usize) {
        self.map(base, vec![0xcd; size], Access::Temporary(vec![0xff; size]));
    }

    pub fn add_constant(&mut self, bytes: Vec<u8>) -> u64 {
        let base = self.reserve();
        self.map_constant(base, bytes);
        base
    }

    /// Empties the region that starts at `base`.
    pub fn take(&mut self, base: u64) -> Vec<u8> {
        let found = self.regions.binary_search_by_key(&base, |region| region.base);
        found.map(|index| std::mem::take(&mut self.regions[index].bytes)).unwrap_or_default()
    }

    #[inline]
    fn find(&self, address: u64, size: usize) -> Checked<(usize, usize)> {
        let within = |index: usize| {
            let region = self.regions.get(index)?;
            let offset = address.checked_sub(region.base)?;
            (offset.checked_add(size as u64)? <= region.bytes.len() as u64)
                .then_some((index, offset as usize))
        };
        let search = || within(self.regions.partition_point(|region| region.base <= address).checked_sub(1)?);
        let found = within(self.last_used.get()).or_else(search).ok_or_else(|| {
            FaultKind::BadAddress.because(match address.checked_sub(SHARED_APERTURE) {
                Some(offset @ ..=0xffff_ffff) => {
                    format!("{size} bytes at {offset:#x} are past the declared LDS")
                }
                _ => format!("{size} bytes at {address:#x} lie outside every region"),
            })
        })?;
        self.last_used.set(found.0);
        Ok(found)
    }

    /// Up to eight bytes.
    #[inline]
    pub fn read(&self, address: u64, size: usize) -> Checked<Tracked> {
        let (index, offset) = self.find(address, size)?;
        let region = &self.regions[index];
        let undefined = match &region.access {
            Access::Temporary(undefined) => little_endian(&undefined[offset..offset + size]),
            _ => 0,
        };
        Ok(Tracked { value: little_endian(&region.bytes[offset..offset + size]), undefined })
    }

    #[inline]
    pub fn write(&mut self, address: u64, size: usize, data: Tracked) -> Checked {
        let (index, offset) = self.find(address, size)?;
        let region = &mut self.regions[index];
        let span = offset..offset + size;
        match &mut region.access {
            Access::ReadOnly => {
                return Err(FaultKind::BadAddress.because(format_args!("{address:#x} is read-only")));
            }
            Access::Writable => {
                let stored = data.map(|bits| bits & low_mask(8 * size as u32));
                stored.require(FaultKind::UndefinedData, "the stored data")?;
            }
            Access::Temporary(undefined) => {
                undefined[span.clone()].copy_from_slice(&data.undefined.to_le_bytes()[..size]);
            }
        }
        region.bytes[span].copy_from_slice(&data.value.to_le_bytes()[..size]);
        Ok(())
    }
}

#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}
