//! All that a command writes. A file is written whole or not at all: it gets its name last.

mod claims;
pub mod console;
mod identity;
mod nameless;
mod partial;
pub mod statistics;
mod unchanged;

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

pub use self::claims::{Claims, INPUT, Placement, Text};
pub use self::identity::{Identity, Stamp, real_path};
use self::partial::{PARTIAL_EXTENSION, Partial, Rivals};
pub use self::unchanged::Due;
use self::unchanged::keep_if_equal;
use crate::error::{IoContext, Result};
use crate::paths::has_extension;

pub const STANDARD_INPUT: &str = "/dev/stdin";
const STANDARD_OUTPUT: &str = "/dev/stdout";

/// What a user writes for standard input or standard output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn is_standard_output(path: &Path) -> bool {
    ["-", STANDARD_OUTPUT, "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path.as_os_str() == *name)
}

pub fn is_partial_file(path: &Path) -> bool {
    has_extension(path, PARTIAL_EXTENSION)
}

/// Whether it ends in a separator.
pub fn names_folder(path: &Path) -> bool {
    path.to_string_lossy().ends_with(std::path::is_separator)
}

/// Whether names that differ only in case are different files in `folder`, which need not exist yet.
pub fn tells_case_apart(folder: &Path) -> bool {
    let name = format!(".case-{}.{PARTIAL_EXTENSION}", std::process::id());
    let probe = || {
        let real = real_path(folder).ok()?;
        let folder = real.ancestors().find(|folder| folder.is_dir())?;
        File::create_new(folder.join(&name)).ok()?;
        let is_apart = !folder.join(name.to_uppercase()).exists();
        fs::remove_file(folder.join(&name)).ok().map(|()| is_apart)
    };
    probe().unwrap_or(false)
}

/// Writes a file whose name Shoal chose. A link of that name is replaced, never followed.
pub fn write_file(path: &Path, bytes: &[u8], due: Due) -> Result<()> {
    replace(path, bytes, due).doing("write", path)
}

fn replace(path: &Path, bytes: &[u8], due: Due) -> io::Result<()> {
    let earlier = plain_file(path);
    let is_done = match &earlier {
        Some(earlier) => keep_if_equal(path, earlier, bytes.len() as u64, bytes, due),
        // If the fault is a lasting one, the other way reports it.
        None => nameless::write_new(path, bytes).is_ok(),
    };
    if is_done { Ok(()) } else { Partial::create(path, earlier.as_ref(), Rivals::Ignore)?.write(bytes) }
}

/// Whether the plain file that `path` leads to has these bytes already, and stays.
pub fn holds(path: &Path, bytes: &[u8]) -> bool {
    let earlier = fs::metadata(path).ok().filter(Metadata::is_file);
    earlier.is_some_and(|earlier| keep_if_equal(path, &earlier, bytes.len() as u64, bytes, Due::Never))
}

/// The first bytes of a plain file, enough to tell its kind, and none of anything else.
pub fn start_of(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(32).read_to_end(&mut start)?;
    }
    Ok(start)
}

/// Whether it leads to a device, a pipe or a folder.
fn is_special(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

fn plain_file(path: &Path) -> Option<Metadata> {
    fs::symlink_metadata(path).ok().filter(Metadata::is_file)
}

/// A file written bit by bit, which appears on `commit` and is removed if dropped before.
pub struct OutputFile {
    path: PathBuf,
    writer: BufWriter<Box<dyn Write + Send>>,
    partial: Option<Partial>,
    /// The file that it is made from and replaces.
    original: Option<Stamp>,
    due: Due,
}

impl OutputFile {
    /// For a name that Shoal chose.
    pub fn create(path: &Path) -> Result<Self> {
        let partial = Partial::create(path, plain_file(path).as_ref(), Rivals::Ignore);
        partial.and_then(|partial| Self::from_partial(path, partial)).doing("write", path)
    }

    /// For a name that the user gave, which may be `-`, a link, a device or a pipe.
    pub fn create_named(path: &Path) -> Result<Self> {
        Self::follow(path, Rivals::Ignore)
    }

    /// The same, but it waits until no other run is writing that file, and then others wait for this one.
    pub fn create_alone(path: &Path) -> Result<Self> {
        Self::follow(path, Rivals::Await)
    }

    /// Marks it as written in place. It will reach the disk before `original` goes, keep its hard links, and
    /// fail if `original` has changed.
    pub fn superseding(self, original: Option<Stamp>) -> Self {
        Self { original, ..self }
    }

    /// Without this, a file that already has the content always gets a new time.
    pub fn due(self, due: Due) -> Self {
        Self { due, ..self }
    }

    fn follow(path: &Path, rivals: Rivals) -> Result<Self> {
        if is_standard_output(path) {
            return Ok(Self::new(Path::new("to standard output"), Box::new(io::stdout()), None));
        }
        let open = || {
            if is_special(path) {
                return Ok(Self::new(path, Box::new(File::create(path)?), None));
            }
            let real = real_path(path)?;
            if names_folder(path) {
                return Err(ErrorKind::IsADirectory.into());
            }
            Self::from_partial(path, Partial::create(&real, plain_file(&real).as_ref(), rivals)?)
        };
        open().doing("write", path)
    }

    fn from_partial(path: &Path, partial: Partial) -> io::Result<Self> {
        Ok(Self::new(path, Box::new(partial.file().try_clone()?), Some(partial)))
    }

    fn new(path: &Path, writer: Box<dyn Write + Send>, partial: Option<Partial>) -> Self {
        Self {
            path: path.to_owned(),
            writer: BufWriter::with_capacity(1 << 16, writer),
            partial,
            original: None,
            due: Due::Always,
        }
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.writer.write_all(bytes).doing("write", &self.path)
    }

    /// Copies the rest of `input`, which comes from the file `source`, and returns its size.
    pub fn append_all(&mut self, mut input: impl BufRead, source: &Path) -> Result<u64> {
        let mut total = 0;
        loop {
            let bytes = input.fill_buf().doing("read", source)?;
            let count = bytes.len();
            if count == 0 {
                return Ok(total);
            }
            self.append(bytes)?;
            input.consume(count);
            total += count as u64;
        }
    }

    pub fn commit(self) -> Result<()> {
        let Self { path, mut writer, partial, original, due } = self;
        writer.flush().doing("write", &path)?;
        drop(writer);
        match (partial, original) {
            (Some(partial), _) if partial.changes_nothing(due) => Ok(()),
            (Some(partial), Some(original)) => partial.supersede(original),
            (partial, _) => partial.map_or(Ok(()), Partial::rename),
        }
        .doing("write", &path)
    }

    pub fn commit_with(mut self, bytes: &[u8]) -> Result<()> {
        self.append(bytes)?;
        self.commit()
    }
}

/// Writes all of a file that the user named.
pub fn write_named_file(path: &Path, bytes: &[u8]) -> Result<()> {
    write_named_file_if(path, bytes, Due::Always)
}

/// The same, but a file that has these bytes keeps its time unless it is `due`.
pub fn write_named_file_if(path: &Path, bytes: &[u8], due: Due) -> Result<()> {
    if is_standard_output(path) || names_folder(path) || is_special(path) {
        return OutputFile::create_named(path)?.commit_with(bytes);
    }
    real_path(path).and_then(|real| replace(&real, bytes, due)).doing("write", path)
}
