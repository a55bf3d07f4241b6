//! Encodes entries. An archive is `FILE_HEADER` and then any number of them.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::container::{EntryHeader, FORMAT_RAW, FORMAT_ZLIB};
use super::{Hash, Tag, module};

pub const FILE_HEADER: &[u8; 16] = b"\x81FOSSILIZEDB\0\0\0\x06";

/// Keeps the compressor's tables from one entry to the next.
#[derive(Default)]
pub struct EntryEncoder {
    compressor: Option<ZlibEncoder<Vec<u8>>>,
}

impl EntryEncoder {
    pub fn module(&mut self, hash: Hash, words: &[u32], flags: u32) -> io::Result<Vec<u8>> {
        let mut payload = Vec::with_capacity(words.len() * 2 + 128);
        module::encode(words, flags, hash, &mut payload);
        self.entry(Tag::MODULE, hash, &payload)
    }

    /// A whole entry, header included.
    pub fn entry(&mut self, tag: Tag, hash: Hash, payload: &[u8]) -> io::Result<Vec<u8>> {
        // Level 2 is the fastest that builds its own Huffman codes.
        let compressor =
            self.compressor.get_or_insert_with(|| ZlibEncoder::new(Vec::new(), Compression::new(2)));
        compressor.write_all(payload)?;
        let compressed = compressor.reset(Vec::new())?;
        let (format, stored) = if compressed.len() < payload.len() {
            (FORMAT_ZLIB, &compressed[..])
        } else {
            (FORMAT_RAW, payload)
        };
        let header = EntryHeader {
            tag,
            hash,
            stored_bytes: u32::try_from(stored.len()).map_err(io::Error::other)?,
            format,
            checksum: crc32fast::hash(stored),
            inflated_bytes: u32::try_from(payload.len()).map_err(io::Error::other)?,
        };
        let mut entry = Vec::with_capacity(stored.len() + 64);
        header.append_to(&mut entry);
        entry.extend_from_slice(stored);
        Ok(entry)
    }
}
