//! Reads entries from disk, checks them and inflates them, with buffers that are reused.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use libdeflater::Decompressor;

use super::container::{ENTRY_HEADER_BYTES, EntryHeader, FORMAT_RAW, FORMAT_ZLIB};
use super::{ArchiveError, ArchiveSet, EntryId};
use crate::limits;

/// Each thread keeps so few files open that 64 threads stay within the usual limit of 1024.
const OPEN_FILES: usize = 4;

/// Deflate cannot expand its input further.
const MAX_INFLATION: u64 = 1032;

#[derive(Default)]
pub struct PayloadReader {
    /// By archive, the most recently opened last.
    open_files: Vec<(u32, File)>,
    stored: Vec<u8>,
    inflated: Vec<u8>,
    inflater: Option<Decompressor>,
}

impl PayloadReader {
    /// The entry's file, positioned at its header.
    pub fn seek(&mut self, archives: &ArchiveSet, id: EntryId) -> std::io::Result<&mut File> {
        let place = match self.open_files.iter().position(|open| open.0 == id.archive) {
            Some(place) => place,
            None => {
                if self.open_files.len() == OPEN_FILES {
                    self.open_files.remove(0);
                }
                self.open_files.push((id.archive, File::open(&archives.archive(id.archive).path)?));
                self.open_files.len() - 1
            }
        };
        let file = &mut self.open_files[place].1;
        file.seek(SeekFrom::Start(archives.entry(id).offset))?;
        Ok(file)
    }

    pub fn read(&mut self, archives: &ArchiveSet, id: EntryId) -> Result<&[u8], ArchiveError> {
        let entry = archives.entry(id);
        limits::check_entry_size(entry.stored_bytes.into())?;
        let mut buffer = std::mem::take(&mut self.stored);
        buffer.resize(entry.total_bytes() as usize, 0);
        self.seek(archives, id)?.read_exact(&mut buffer)?;
        self.stored = buffer;

        let header = self.stored.first_chunk().and_then(EntryHeader::parse);
        let header = header.ok_or(ArchiveError::Malformed("the file changed while it was being read"))?;
        let stored = &self.stored[ENTRY_HEADER_BYTES..];
        if header.checksum != 0 && header.checksum != crc32fast::hash(stored) {
            return Err(ArchiveError::Checksum);
        }
        match header.format {
            FORMAT_RAW => Ok(stored),
            FORMAT_ZLIB => {
                let inflater = self.inflater.get_or_insert_with(Decompressor::new);
                inflate(inflater, stored, header.inflated_bytes.into(), &mut self.inflated)
            }
            other => Err(ArchiveError::StorageFormat(other)),
        }
    }
}

pub fn inflate<'a>(
    inflater: &mut Decompressor,
    stored: &[u8],
    size: u64,
    buffer: &'a mut Vec<u8>,
) -> Result<&'a [u8], ArchiveError> {
    /// The inflater's fast loop runs only while a whole match fits in the output.
    const SLACK: usize = 320;

    limits::check_entry_size(size)?;
    if size > stored.len() as u64 * MAX_INFLATION {
        return Err(ArchiveError::Inflate);
    }
    buffer.resize(size as usize + SLACK, 0);
    match inflater.zlib_decompress(stored, buffer) {
        Ok(inflated) if inflated as u64 == size => Ok(&buffer[..inflated]),
        _ => Err(ArchiveError::Inflate),
    }
}
