//! Encodes entries. An archive is `FILE_HEADER` and then any number of them.

use libdeflater::{CompressionLvl, Compressor};

use super::container::{ENTRY_HEADER_BYTES, EntryHeader, FORMAT_RAW, FORMAT_ZLIB};
use super::{Hash, Tag, module};

pub const FILE_HEADER: &[u8; 16] = b"\x81FOSSILIZEDB\0\0\0\x06";

/// Keeps the compressor's tables from one entry to the next.
#[derive(Default)]
pub struct EntryEncoder {
    compressor: Option<Compressor>,
    compressed: Vec<u8>,
}

impl EntryEncoder {
    /// A whole entry, header included.
    pub fn module(&mut self, hash: Hash, words: &[u32], flags: u32) -> Vec<u8> {
        let mut payload = Vec::with_capacity(words.len() * 2 + 128);
        module::encode(words, flags, hash, &mut payload);
        // The lowest level that compresses: higher ones would take longer than optimising does.
        let level = CompressionLvl::new(1).unwrap_or_default();
        let compressor = self.compressor.get_or_insert_with(|| Compressor::new(level));
        self.compressed.resize(payload.len(), 0);
        let (format, stored) = match compressor.zlib_compress(&payload, &mut self.compressed) {
            Ok(size) => (FORMAT_ZLIB, &self.compressed[..size]),
            Err(_) => (FORMAT_RAW, &payload[..]),
        };
        // The limits on a module keep both sizes far below 4 GiB.
        let (stored_bytes, inflated_bytes) = (stored.len() as u32, payload.len() as u32);
        let checksum = crc32fast::hash(stored);
        let mut entry = Vec::with_capacity(stored.len() + ENTRY_HEADER_BYTES);
        EntryHeader { tag: Tag::MODULE, hash, stored_bytes, format, checksum, inflated_bytes }
            .append_to(&mut entry);
        entry.extend_from_slice(stored);
        entry
    }
}
