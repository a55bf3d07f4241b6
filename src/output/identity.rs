//! Which file a path means, however it is spelled. Nothing here opens one: closing a store's file would drop
//! SQLite's locks on it, and opening a pipe would wait.

use std::fs::{self, Metadata};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// The same for all links to one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

impl FileId {
    #[cfg(unix)]
    pub fn new(_: &Path, metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }

    #[cfg(not(unix))]
    pub fn new(path: &Path, _: &Metadata) -> Self {
        Self(0, crate::store::digest::Digest::of(&fs::canonicalize(path).as_deref().unwrap_or(path)).prefix())
    }
}

/// A file as it was at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub id: FileId,
    size: u64,
    pub modified: Option<SystemTime>,
}

impl Stamp {
    pub fn new(path: &Path, metadata: &Metadata) -> Self {
        Self { id: FileId::new(path, metadata), size: metadata.len(), modified: metadata.modified().ok() }
    }

    pub fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().map(|metadata| Self::new(path, &metadata))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    Existing(FileId),
    /// By its real path.
    Absent(PathBuf),
}

impl Identity {
    pub fn of(path: &Path) -> Self {
        if let Some(stamp) = Stamp::of(path) {
            return Self::Existing(stamp.id);
        }
        // `new/../old` comes to mean `old` once Shoal has made the folder `new`.
        let real = real_path(path).unwrap_or_else(|_| path.to_owned());
        Stamp::of(&real).map_or(Self::Absent(real), |stamp| Self::Existing(stamp.id))
    }
}

/// The absolute path without links or dots, also of what does not exist yet.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut whole = std::path::absolute(Path::new(".").join(path))?;
    'links: for _ in 0..=MAX_LINKS {
        let (mut real, mut rest) = (PathBuf::new(), whole.components());
        while let Some(component) = rest.next() {
            if component == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(component);
            if let Ok(target) = fs::read_link(&real) {
                real.pop();
                whole = real.join(target).join(rest.as_path());
                continue 'links;
            }
        }
        return Ok(real);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
