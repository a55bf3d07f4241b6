//! Files that are written whole or not at all: under another name first, and then renamed.

use std::fs::{self, File};
use std::io::{self, BufRead, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use crate::error::{IoContext, Result};

const PARTIAL_EXTENSION: &str = "shoal-partial";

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
    let (mut file, partial) = Partial::create(path).doing("write", path)?;
    file.write_all(bytes).doing("write", path)?;
    drop(file);
    partial.rename().doing("write", path)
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
        let (file, partial) = Partial::create(path).doing("write", path)?;
        Ok(Self::new(path, Box::new(file), Some(partial)))
    }

    /// For a name that the user gave, which may be `-`, a link, a device or a pipe.
    pub fn create_named(path: &Path) -> Result<Self> {
        if is_standard_output(path) {
            return Ok(Self::new(Path::new("to standard output"), Box::new(io::stdout()), None));
        }
        let open = || {
            let Ok(metadata) = fs::metadata(path) else {
                return Partial::create(path).map(|(file, partial)| (file, Some(partial)));
            };
            if !metadata.is_file() {
                return Ok((File::create(path)?, None));
            }
            let (file, partial) = Partial::create(&fs::canonicalize(path)?)?;
            file.set_permissions(metadata.permissions())?;
            Ok((file, Some(partial)))
        };
        let (file, partial) = open().doing("write", path)?;
        Ok(Self::new(path, Box::new(file), partial))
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
    let mut file = OutputFile::create_named(path)?;
    file.append(bytes)?;
    file.commit()
}

/// The temporary name of a file that is being written.
struct Partial {
    temporary: Option<PathBuf>,
    destination: PathBuf,
}

impl Partial {
    /// The temporary name follows from the destination's, so that a rerun finds what a killed run left.
    fn create(destination: &Path) -> io::Result<(File, Self)> {
        static FIRST_WRITE: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);
        static COUNTER: AtomicU64 = AtomicU64::new(0);

        let first_write = *FIRST_WRITE;
        let name = destination.file_name().ok_or(ErrorKind::IsADirectory)?;
        let digest = blake3::hash(name.as_encoded_bytes()).to_hex();
        let mut temporary = destination.with_file_name(format!(".{}.{PARTIAL_EXTENSION}", &digest[..16]));
        let file = match File::create_new(&temporary) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(destination.parent().ok_or(error)?)?;
                File::create(&temporary)?
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let modified = fs::symlink_metadata(&temporary).and_then(|metadata| metadata.modified());
                if modified.is_ok_and(|modified| modified < first_write) {
                    fs::remove_file(&temporary).ok();
                }
                // Another process may still be writing under the usual name.
                let (process, count) = (std::process::id(), COUNTER.fetch_add(1, Ordering::Relaxed));
                temporary.set_extension(format!("{process}-{count}.{PARTIAL_EXTENSION}"));
                File::create(&temporary)?
            }
            result => result?,
        };
        Ok((file, Self { temporary: Some(temporary), destination: destination.to_owned() }))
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
