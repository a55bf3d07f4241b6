//! Files that are written whole or not at all: under another name first, and then renamed.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use same_file::Handle;

use crate::digest::Digest;
use crate::error::{IoContext, Result};

const PARTIAL_EXTENSION: &str = "shoal-partial";

/// How many processes may write one file at the same time.
const MAX_WRITERS: u32 = 1024;

/// What a user writes for standard input or standard output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn is_standard_output(path: &Path) -> bool {
    is_standard_stream(path) || path.as_os_str() == "/dev/stdout"
}

pub fn is_partial_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == PARTIAL_EXTENSION)
}

/// Writes a file whose name Shoal chose. A link of that name is replaced, never followed.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    if touch_if_equal(path, bytes) {
        return Ok(());
    }
    let partial = Partial::create(path).doing("write", path)?;
    partial.file.as_file().write_all(bytes).and_then(|()| partial.rename()).doing("write", path)
}

/// A file written bit by bit, which appears on `commit` and is removed if dropped before.
pub struct OutputFile {
    path: PathBuf,
    writer: BufWriter<Box<dyn Write + Send>>,
    partial: Option<Partial>,
}

impl OutputFile {
    /// For a name that Shoal chose.
    pub fn create(path: &Path) -> Result<Self> {
        Partial::create(path).and_then(|partial| Self::from_partial(path, partial)).doing("write", path)
    }

    /// For a name that the user gave, which may be `-`, a link, a device or a pipe.
    pub fn create_named(path: &Path) -> Result<Self> {
        if is_standard_output(path) {
            return Ok(Self::new(Path::new("to standard output"), Box::new(io::stdout()), None));
        }
        let Ok(metadata) = fs::metadata(path) else { return Self::create(path) };
        let open = || {
            if !metadata.is_file() {
                return Ok(Self::new(path, Box::new(File::create(path)?), None));
            }
            let partial = Partial::create(&fs::canonicalize(path)?)?;
            partial.file.as_file().set_permissions(metadata.permissions())?;
            Self::from_partial(path, partial)
        };
        open().doing("write", path)
    }

    fn from_partial(path: &Path, partial: Partial) -> io::Result<Self> {
        Ok(Self::new(path, Box::new(partial.file.as_file().try_clone()?), Some(partial)))
    }

    fn new(path: &Path, writer: Box<dyn Write + Send>, partial: Option<Partial>) -> Self {
        Self { path: path.to_owned(), writer: BufWriter::with_capacity(1 << 16, writer), partial }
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
        let Self { path, mut writer, partial } = self;
        writer.flush().doing("write", &path)?;
        drop(writer);
        partial.map_or(Ok(()), Partial::rename).doing("write", &path)
    }
}

/// Writes all of a file that the user named.
pub fn write_named_file(path: &Path, bytes: &[u8]) -> Result<()> {
    if !is_standard_output(path) && touch_if_equal(path, bytes) {
        return Ok(());
    }
    let mut file = OutputFile::create_named(path)?;
    file.append(bytes)?;
    file.commit()
}

/// Gives a file that already has this content the time of a new one, for build tools to see.
///
/// Renaming over a file makes ext4 start writing to the disk, which takes longer than compiling.
fn touch_if_equal(path: &Path, bytes: &[u8]) -> bool {
    let touch = || {
        let mut file = File::options().read(true).write(true).open(path)?;
        let mut content = vec![0; bytes.len()];
        file.read_exact(&mut content)?;
        io::Result::Ok(content == bytes && file.set_modified(SystemTime::now()).is_ok())
    };
    let has_size = |metadata: fs::Metadata| metadata.is_file() && metadata.len() == bytes.len() as u64;
    fs::symlink_metadata(path).is_ok_and(has_size) && touch().unwrap_or(false)
}

/// A file under its temporary name.
///
/// That name follows from the destination's, so a rerun takes over what a killed run left. A lock,
/// held until the rename, tells such a file from one that another process is still writing.
struct Partial {
    file: Handle,
    temporary: Option<PathBuf>,
    destination: PathBuf,
}

impl Partial {
    fn create(destination: &Path) -> io::Result<Self> {
        let name = destination.file_name().ok_or(ErrorKind::IsADirectory)?;
        let digest = Digest::of(&name.as_encoded_bytes()).prefix();
        for attempt in 0..MAX_WRITERS {
            let temporary =
                destination.with_file_name(format!(".{digest:016x}-{attempt}.{PARTIAL_EXTENSION}"));
            if let Some(file) = take_temporary(&temporary)? {
                return Ok(Self { file, temporary: Some(temporary), destination: destination.to_owned() });
            }
        }
        Err(ErrorKind::ResourceBusy.into())
    }

    fn rename(mut self) -> io::Result<()> {
        if let Some(temporary) = &self.temporary {
            fs::rename(temporary, &self.destination)?;
        }
        self.temporary = None;
        Ok(())
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            fs::remove_file(temporary).ok();
        }
    }
}

/// An empty, locked file at `path`, unless another process has that name.
fn take_temporary(path: &Path) -> io::Result<Option<Handle>> {
    let mut created = File::create_new(path);
    if created.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        created = File::create_new(path);
    }
    let (file, is_new) = match created {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let is_plain_file = fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_file());
            let Some(Ok(file)) = is_plain_file.then(|| File::options().write(true).open(path)) else {
                return Ok(None);
            };
            (file, false)
        }
        result => (result?, true),
    };
    // Any other error means a file system without locks, where one writer at a time is all that works.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Ok(None);
    }
    // Whoever held the lock before may have renamed the file since it was opened.
    let file = Handle::from_file(file)?;
    if !Handle::from_path(path).is_ok_and(|current| current == file) {
        return Ok(None);
    }
    if !is_new {
        file.as_file().set_len(0)?;
    }
    Ok(Some(file))
}
