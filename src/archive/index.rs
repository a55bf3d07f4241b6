//! One pass over an archive's headers, which finds its entries and reads next to no payload.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use libdeflater::Decompressor;

use super::ArchiveError;
use super::container::{
    ENTRY_HEADER_BYTES, Entry, EntryHeader, FILE_HEADER_BYTES, FORMAT_RAW, FORMAT_ZLIB, Hash, MAGIC, Tag,
};
use super::payload::inflate;

/// A file is taken for another program's after this many entries, none of which looks like Fossilize's.
const FOREIGN_AFTER_ENTRIES: usize = 256;

/// Whitelists, module identifiers and last-use logs have no larger payloads, and Fossilize no smaller.
const OPAQUE_PAYLOAD_BYTES: u32 = 32;

#[derive(Debug)]
pub struct Archive {
    pub path: PathBuf,
    pub contents: Contents,
}

/// What the headers tell of a file.
#[derive(Debug, Default)]
pub struct Contents {
    /// In the file's order, repeated and unknown ones too.
    pub entries: Vec<Entry>,
    /// The first entry of each known tag and hash, sorted by those.
    by_name: Vec<u32>,
    /// Offsets at which a header should have been and was not.
    pub damaged_offsets: Vec<u64>,
    /// The offset of a last entry that is not whole.
    pub cut_offset: Option<u64>,
    /// It has Fossilize's container but something else inside, and `entries` is empty.
    pub is_foreign: bool,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self, ArchiveError> {
        Ok(Self { path: path.to_owned(), contents: Contents::scan(File::open(path)?)? })
    }
}

impl Contents {
    pub fn scan(mut source: impl Read + Seek) -> Result<Self, ArchiveError> {
        let length = source.seek(io::SeekFrom::End(0))?;
        source.rewind()?;
        // A small buffer: most of what follows a header is skipped.
        let mut scanner = Scanner { source: BufReader::with_capacity(1024, source), position: 0, length };
        scanner.check_file_header()?;
        let mut contents = scanner.scan_entries()?;
        contents.sort_names();
        Ok(contents)
    }

    pub fn find(&self, tag: Tag, hash: Hash) -> Option<u32> {
        let place = self.by_name.binary_search_by_key(&(tag, hash), |&index| self.name(index)).ok()?;
        Some(self.by_name[place])
    }

    /// The entries that count, in the file's order: those of known tags that repeat no earlier name.
    pub fn counting_entries(&self) -> impl Iterator<Item = (u32, &Entry)> {
        let mut counts = vec![false; self.entries.len()];
        for &index in &self.by_name {
            counts[index as usize] = true;
        }
        (0..).zip(&self.entries).filter(move |&(index, _)| counts[index as usize])
    }

    fn name(&self, index: u32) -> (Tag, Hash) {
        let entry = &self.entries[index as usize];
        (entry.tag, entry.hash)
    }

    fn sort_names(&mut self) {
        let known = (0..).zip(&self.entries).filter(|(_, entry)| entry.tag.is_known());
        let mut names: Vec<(Tag, Hash, u32)> =
            known.map(|(index, entry)| (entry.tag, entry.hash, index)).collect();
        names.sort_unstable();
        names.dedup_by_key(|&mut (tag, hash, _)| (tag, hash));
        self.by_name = names.iter().map(|name| name.2).collect();
        self.entries.shrink_to_fit();
    }
}

struct Scanner<R> {
    source: BufReader<R>,
    position: u64,
    length: u64,
}

impl<R: Read + Seek> Scanner<R> {
    /// Reads as much of `buffer` as the file has at `offset`.
    fn read_at<'a>(&mut self, offset: u64, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        let count = self.length.saturating_sub(offset).min(buffer.len() as u64);
        self.source.seek_relative(offset as i64 - self.position as i64)?;
        self.source.read_exact(&mut buffer[..count as usize])?;
        self.position = offset + count;
        Ok(&buffer[..count as usize])
    }

    fn check_file_header(&mut self) -> Result<(), ArchiveError> {
        let mut buffer = [0; FILE_HEADER_BYTES];
        let header = self.read_at(0, &mut buffer)?;
        match header.strip_prefix(MAGIC) {
            Some([_, _, _, 5 | 6]) => Ok(()),
            Some(&[_, _, _, version]) => Err(ArchiveError::Version(version)),
            Some(_) => Err(ArchiveError::CutHeader),
            None => Err(ArchiveError::NotAnArchive),
        }
    }

    fn scan_entries(&mut self) -> io::Result<Contents> {
        let mut contents = Contents::default();
        let (mut is_fossilize, mut strange_entries) = (false, 0);
        let mut offset = FILE_HEADER_BYTES as u64;
        while offset < self.length && strange_entries < FOREIGN_AFTER_ENTRIES {
            let mut buffer = [0; ENTRY_HEADER_BYTES];
            let bytes = self.read_at(offset, &mut buffer)?;
            let header = bytes.first_chunk().and_then(EntryHeader::parse);
            let Some(header) = header.filter(|header| self.fits(offset, header)) else {
                // A crash can leave zeros where the last entry should be.
                let may_be_cut = header.is_some()
                    || bytes.len() < ENTRY_HEADER_BYTES
                    || bytes.iter().all(|&byte| byte == 0);
                // The fault may be the size of the entry before, which then hides whole entries.
                let next =
                    self.find_header(contents.entries.last().map_or(offset, |entry| entry.offset) + 1)?;
                match next {
                    None if may_be_cut => contents.cut_offset = Some(offset),
                    _ => contents.damaged_offsets.push(offset),
                }
                offset = next.unwrap_or(self.length);
                continue;
            };
            if !is_fossilize && (header.tag.is_known() || header.tag == Tag::WIDE) {
                is_fossilize = self.may_hold_json(offset, &header)?;
                strange_entries = if is_fossilize { 0 } else { strange_entries + 1 };
            }
            let entry =
                Entry { tag: header.tag, hash: header.hash, offset, stored_bytes: header.stored_bytes };
            contents.entries.push(entry);
            offset += entry.total_bytes();
        }
        Ok(if strange_entries > 0 { Contents { is_foreign: true, ..Contents::default() } } else { contents })
    }

    fn fits(&self, offset: u64, header: &EntryHeader) -> bool {
        offset + ENTRY_HEADER_BYTES as u64 + u64::from(header.stored_bytes) <= self.length
    }

    /// The first offset from `start` with the header of a whole entry of a known tag.
    fn find_header(&mut self, mut start: u64) -> io::Result<Option<u64>> {
        let mut buffer = [0; 4096];
        loop {
            let bytes = self.read_at(start, &mut buffer)?;
            if bytes.len() < ENTRY_HEADER_BYTES {
                return Ok(None);
            }
            for window in bytes.array_windows::<ENTRY_HEADER_BYTES>() {
                let header = window.starts_with(&[b'0'; 16]).then(|| EntryHeader::parse(window)).flatten();
                if header.is_some_and(|header| {
                    header.tag.is_known()
                        && matches!(header.format, FORMAT_RAW | FORMAT_ZLIB)
                        && self.fits(start, &header)
                }) {
                    return Ok(Some(start));
                }
                start += 1;
            }
        }
    }

    /// False only for a payload that is plainly not Fossilize's. A damaged one may have been.
    fn may_hold_json(&mut self, offset: u64, header: &EntryHeader) -> io::Result<bool> {
        let size = header.stored_bytes.max(header.inflated_bytes);
        if header.tag == Tag::WIDE || size <= OPAQUE_PAYLOAD_BYTES {
            return Ok(false);
        }
        const JUDGED_BYTES: usize = 12;
        const INFLATED_AT_MOST: u32 = 1 << 20;
        let wanted = match header.format {
            FORMAT_RAW => JUDGED_BYTES.min(header.stored_bytes as usize),
            FORMAT_ZLIB if size <= INFLATED_AT_MOST => header.stored_bytes as usize,
            _ => return Ok(true),
        };
        let (mut stored, mut inflated) = (vec![0; wanted], Vec::new());
        let mut start = self.read_at(offset + ENTRY_HEADER_BYTES as u64, &mut stored)?;
        if header.format == FORMAT_ZLIB {
            match inflate(&mut Decompressor::new(), start, header.inflated_bytes.into(), &mut inflated) {
                Ok(payload) => start = &payload[..payload.len().min(JUDGED_BYTES)],
                Err(_) => return Ok(true),
            }
        }
        let is_text = start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
        Ok(is_text && start.trim_ascii_start().starts_with(b"{"))
    }
}
