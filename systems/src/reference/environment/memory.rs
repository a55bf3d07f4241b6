//! Buffers, and the device addresses at which they lie.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BufferId(pub u32);

/// An emulator keeps its own tables below this address.
pub const FIRST_BUFFER_ADDRESS: u64 = 1 << 44;
const BUFFER_SPACING: u64 = 1 << 33;
/// Each buffer starts just under a multiple of 4 GiB, so that a lost carry shows.
const BUFFER_START: u64 = (1 << 32) - 256;

impl BufferId {
    pub fn address(self) -> u64 {
        FIRST_BUFFER_ADDRESS + u64::from(self.0) * BUFFER_SPACING + BUFFER_START
    }
}

/// Through a descriptor, a scalar that is not wholly inside its buffer reads as zero and is not
/// written. Through an address, it is a fault.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Each is smaller than 4 GiB.
    pub buffers: Vec<Vec<u8>>,
}

impl Memory {
    pub fn add(&mut self, bytes: Vec<u8>) -> BufferId {
        self.buffers.push(bytes);
        BufferId(self.buffers.len() as u32 - 1)
    }

    pub fn bytes(&self, buffer: BufferId) -> &[u8] {
        &self.buffers[buffer.0 as usize]
    }

    pub fn bytes_mut(&mut self, buffer: BufferId) -> &mut [u8] {
        &mut self.buffers[buffer.0 as usize]
    }

    /// The buffer that holds `size` bytes from an address on, and their offset in it.
    pub fn locate(&self, address: u64, size: usize) -> Option<(BufferId, usize)> {
        let distance = address.checked_sub(FIRST_BUFFER_ADDRESS + BUFFER_START)?;
        let (number, offset) = (distance / BUFFER_SPACING, (distance % BUFFER_SPACING) as usize);
        let buffer = self.buffers.get(usize::try_from(number).ok()?)?;
        (offset + size <= buffer.len()).then_some((BufferId(number as u32), offset))
    }
}

/// A little-endian scalar of up to eight bytes, if all of it is in range.
#[inline]
pub fn read_scalar(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    Some(match *bytes.get(offset..offset.checked_add(size)?)? {
        [first, second, third, fourth] => u32::from_le_bytes([first, second, third, fourth]).into(),
        ref bytes => bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte)),
    })
}

/// Does nothing unless all of the scalar is in range.
#[inline]
pub fn write_scalar(bytes: &mut [u8], offset: usize, size: usize, scalar: u64) {
    if let Some(place) = bytes.get_mut(offset..offset.saturating_add(size)) {
        place.copy_from_slice(&scalar.to_le_bytes()[..size]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_leads_back_to_its_buffer_and_no_further() {
        let mut memory = Memory::default();
        memory.add(vec![0; 16]);
        let second = memory.add(vec![0; 1024]);
        assert_eq!(memory.locate(second.address() + 1020, 4), Some((second, 1020)));
        assert_eq!(memory.locate(second.address() + 1021, 4), None);
        assert_eq!(memory.locate(second.address() - 4, 4), None);
        assert_eq!(memory.locate(0, 4), None);
    }
}
