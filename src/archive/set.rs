//! Archives that are read together, so that a reference in one can lead into another.

use std::path::Path;
use std::sync::OnceLock;

use ahash::AHashMap;

use super::{Archive, ArchiveError, Entry, Hash, Tag};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryId {
    pub archive: u32,
    pub entry: u32,
}

#[derive(Debug, Default)]
pub struct ArchiveSet {
    archives: Vec<Archive>,
    /// Built when a reference first leaves its own archive.
    siblings: OnceLock<Siblings>,
}

#[derive(Debug)]
struct Siblings {
    /// A number for each archive's folder.
    folders: Vec<u32>,
    /// Tag, hash, folder and archive of each entry that can be referred to: by those, then by path.
    names: Vec<(Tag, Hash, u32, u32)>,
}

impl ArchiveSet {
    /// Returns the archive's number.
    pub fn add(&mut self, archive: Archive) -> u32 {
        self.siblings.take();
        self.archives.push(archive);
        self.archives.len() as u32 - 1
    }

    pub fn archives(&self) -> &[Archive] {
        &self.archives
    }

    pub fn archive(&self, number: u32) -> &Archive {
        &self.archives[number as usize]
    }

    pub fn entry(&self, id: EntryId) -> &Entry {
        &self.archive(id.archive).contents.entries[id.entry as usize]
    }

    /// Looks in the archive `from`, then in its folder, then in the others: an optimised copy of an
    /// archive has the same hashes and other content. The order of the inputs plays no part.
    pub fn resolve(&self, from: u32, tag: Tag, hash: Hash) -> Result<EntryId, ArchiveError> {
        let find_in =
            |archive| Some(EntryId { archive, entry: self.archive(archive).contents.find(tag, hash)? });
        let found = find_in(from).or_else(|| find_in(self.sibling_with(from, tag, hash)?));
        found.ok_or(ArchiveError::MissingReference { tag, hash })
    }

    fn sibling_with(&self, from: u32, tag: Tag, hash: Hash) -> Option<u32> {
        if self.archives.len() == 1 {
            return None;
        }
        let Siblings { folders, names } = self.siblings.get_or_init(|| self.list_siblings());
        let first_from = |folder: u32| {
            let place = names.partition_point(|name| (name.0, name.1, name.2) < (tag, hash, folder));
            names.get(place).filter(|name| (name.0, name.1) == (tag, hash))
        };
        let folder = folders[from as usize];
        first_from(folder).filter(|name| name.2 == folder).or_else(|| first_from(0)).map(|name| name.3)
    }

    fn list_siblings(&self) -> Siblings {
        let mut by_path: Vec<u32> = (0..self.archives.len() as u32).collect();
        by_path.sort_by_key(|&number| &self.archive(number).path);
        let mut folder_numbers: AHashMap<Option<&Path>, u32> = AHashMap::default();
        let mut siblings = Siblings { folders: vec![0; by_path.len()], names: Vec::new() };
        for number in by_path {
            let archive = self.archive(number);
            let next_folder = folder_numbers.len() as u32;
            let folder = *folder_numbers.entry(archive.path.parent()).or_insert(next_folder);
            siblings.folders[number as usize] = folder;
            let referable = archive
                .contents
                .entries
                .iter()
                .filter(|entry| (Tag::SAMPLER..=Tag::GRAPHICS_PIPELINE).contains(&entry.tag));
            siblings.names.extend(referable.map(|entry| (entry.tag, entry.hash, folder, number)));
        }
        siblings.names.sort_by_key(|name| (name.0, name.1, name.2));
        siblings
    }
}
