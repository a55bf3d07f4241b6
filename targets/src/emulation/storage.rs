//! Bytes that may never have been written.

use super::bits::{Tracked, low_mask};

#[derive(Clone, Default)]
pub struct Storage {
    size: usize,
    /// Both are padded, so that any scalar can be accessed as eight bytes.
    values: Vec<u8>,
    undefined: Vec<u8>,
}

impl Storage {
    pub fn new(size: usize) -> Self {
        Self { size, values: vec![0xcd; size + 8], undefined: vec![0xff; size + 8] }
    }

    pub fn holds(&self, offset: usize, size: usize) -> bool {
        offset + size <= self.size
    }

    #[inline]
    pub fn read(&self, offset: usize, size: usize) -> Tracked {
        let word = |bytes: &[u8]| bytes[offset..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
        Tracked { value: word(&self.values), undefined: word(&self.undefined) }
            .map(|bits| bits & low_mask(8 * size as u32))
    }

    #[inline]
    pub fn write(&mut self, offset: usize, size: usize, data: Tracked) {
        let merged = self.read(offset, 8).merge(data, low_mask(8 * size as u32));
        self.values[offset..offset + 8].copy_from_slice(&merged.value.to_le_bytes());
        self.undefined[offset..offset + 8].copy_from_slice(&merged.undefined.to_le_bytes());
    }
}
