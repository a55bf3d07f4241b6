//! Copies an archive byte for byte, but for the entries that are replaced and a last one that is cut off.

use std::fs::File;
use std::io::{BufReader, Read};

use super::Archive;
use crate::error::{Error, IoContext, Result};
use crate::output::OutputFile;

pub struct Rewriter<'a> {
    archive: &'a Archive,
    input: BufReader<File>,
    /// How much of the input has been copied or replaced.
    position: u64,
    output: OutputFile,
}

impl<'a> Rewriter<'a> {
    pub fn new(archive: &'a Archive, output: OutputFile) -> Result<Self> {
        let input = BufReader::new(File::open(&archive.path).doing("read", &archive.path)?);
        Ok(Self { archive, input, position: 0, output })
    }

    /// Entries must come in the file's order.
    pub fn replace(&mut self, entry: u32, replacement: &[u8]) -> Result<()> {
        let entries = &self.archive.contents.entries[entry as usize..];
        let (start, size) = (entries[0].offset, entries[0].total_bytes());
        // In a damaged archive an entry's stated size may cover the next ones, which must not be lost.
        if start < self.position || entries.get(1).is_some_and(|next| next.offset < start + size) {
            return Ok(());
        }
        self.copy_up_to(start)?;
        self.input.seek_relative(size as i64).doing("read", &self.archive.path)?;
        self.position += size;
        self.output.append(replacement)
    }

    pub fn finish(mut self) -> Result<()> {
        match self.archive.contents.cut_offset {
            Some(end) => self.copy_up_to(end)?,
            None => drop(self.output.append_all(&mut self.input, &self.archive.path)?),
        }
        drop(self.input);
        self.output.commit()
    }

    fn copy_up_to(&mut self, end: u64) -> Result<()> {
        let wanted = end.saturating_sub(self.position);
        if self.output.append_all((&mut self.input).take(wanted), &self.archive.path)? != wanted {
            return Err(Error::file(&self.archive.path, "the file shrank while it was being read"));
        }
        self.position += wanted;
        Ok(())
    }
}
