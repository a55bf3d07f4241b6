//! Recognises a loose file by its content, and says what it is if it is no shader.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use shoal_components::job::Source;
use shoal_components::{Failure, text};
use shoal_targets::spirv;

use crate::archive::{self, ArchiveError};
use crate::error::Error;
use crate::limits;
use crate::paths::has_extension;

pub const TEXT_IR_EXTENSION: &str = "sir";

/// A file of this size at most is read with one call, into memory that the thread keeps.
const BUFFERED_BYTES: u64 = 256 << 10;

/// Why an input gives no job.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{failure}")]
pub struct Problem {
    pub failure: Failure,
    /// False if it is no shader at all, rather than a bad one.
    pub is_shader: bool,
    /// It says nothing of the input, so it must end the run.
    is_host_fault: bool,
}

impl Problem {
    pub fn unreadable(error: &io::Error) -> Self {
        Self { is_host_fault: is_host_fault(error), ..Self::not_a_shader(format!("cannot read it: {error}")) }
    }

    /// Gives back only a problem of the input itself, which is all that a shader's status may tell.
    pub fn unless_of_host(self, name: impl AsRef<Path>) -> Result<Self, Error> {
        if self.is_host_fault { Err(Error::file(name.as_ref(), self)) } else { Ok(self) }
    }

    fn not_a_shader(cause: impl Into<String>) -> Self {
        Self::from(Failure::invalid(cause)).unrecognised()
    }

    pub fn unrecognised(self) -> Self {
        Self { is_shader: false, ..self }
    }
}

/// Any error but those that a wrong name or a file's permissions cause.
fn is_host_fault(error: &io::Error) -> bool {
    use ErrorKind::{InvalidFilename, InvalidInput, IsADirectory, NotADirectory, NotFound, PermissionDenied};
    let is_of_name =
        matches!(error.kind(), NotFound | IsADirectory | NotADirectory | InvalidFilename | InvalidInput);
    let is_loop_or_socket = cfg!(unix) && matches!(error.raw_os_error(), Some(libc::ELOOP | libc::ENXIO));
    !(is_of_name || is_loop_or_socket || error.kind() == PermissionDenied)
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        Self { failure, is_shader: true, is_host_fault: false }
    }
}

impl From<ArchiveError> for Problem {
    fn from(error: ArchiveError) -> Self {
        match error {
            ArchiveError::OverLimit(error) => Failure::from(error).into(),
            ArchiveError::Io(error) => Self { is_shader: true, ..Self::unreadable(&error) },
            ArchiveError::InReference { tag, hash, cause } => {
                let cause = Self::from(*cause);
                Self { failure: cause.failure.at(format!("{} {hash}", tag.name())), ..cause }
            }
            ArchiveError::DescriptorType(_) | ArchiveError::TooManyLibraries | ArchiveError::TooManySets => {
                Failure::unsupported(error.to_string()).into()
            }
            _ => Failure::invalid(error.to_string()).into(),
        }
    }
}

/// Reads a SPIR-V module or a text IR file.
pub fn read_source(path: &Path, size: u64) -> Result<Source, Problem> {
    thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    let mut file = File::open(path).map_err(|error| Problem::unreadable(&error))?;
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(buffer.len().max(size.min(BUFFERED_BYTES) as usize + 1), 0);
        let count = file.read(buffer).map_err(|error| Problem::unreadable(&error))?;
        // A read that stops short, at the size that the file had, has found its end.
        if count as u64 == size && count < buffer.len() {
            return source_from_bytes(&buffer[..count], path);
        }
        source_from_bytes(&read_limited(buffer[..count].chain(file), size)?, path)
    })
}

/// `expected_size` may be zero if it is not known.
pub fn read_limited(input: impl Read, expected_size: u64) -> Result<Vec<u8>, Problem> {
    limits::check_module_size(expected_size).map_err(Failure::from)?;
    // The spare room lets the read that finds the end need no new allocation.
    let mut bytes = Vec::with_capacity(expected_size as usize + 1);
    input
        .take(limits::MODULE_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| Problem::unreadable(&error))?;
    limits::check_module_size(bytes.len() as u64).map_err(Failure::from)?;
    Ok(bytes)
}

/// `path` serves only to word the message for a file that is neither SPIR-V nor text IR.
pub fn source_from_bytes(bytes: &[u8], path: &Path) -> Result<Source, Problem> {
    if spirv::is_spirv(bytes) {
        return Ok(spirv::source_from_bytes(bytes)?);
    }
    if !text::is_text(bytes) {
        return Err(Problem::not_a_shader(describe_other(bytes, path)));
    }
    Ok(Source::Text(
        str::from_utf8(bytes)
            .map_err(|error| Failure::invalid(format!("text IR must be UTF-8: {error}")))?
            .into(),
    ))
}

fn describe_other(bytes: &[u8], path: &Path) -> &'static str {
    const SOURCE_EXTENSIONS: [&str; 18] = [
        "glsl", "hlsl", "wgsl", "slang", "vert", "frag", "comp", "geom", "tesc", "tese", "mesh", "task",
        "rgen", "rint", "rahit", "rchit", "rmiss", "rcall",
    ];
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(16 << 10)]);
    if bytes.is_empty() {
        "the file is empty"
    } else if bytes.starts_with(archive::MAGIC) {
        "this is a Fossilize archive, which is read only from a file given by name or not named *.spv"
    } else if bytes.starts_with(b"\x7fELF") {
        "this is an ELF file: only `shoal run` takes one, and only for a chip that `shoal targets` lists"
    } else if start.contains("OpCapability") {
        "this is SPIR-V assembly: assemble it first, for example with spirv-as"
    } else if start.contains("#version") || start.contains("void main") {
        "this is GLSL source: compile it to SPIR-V first, for example with glslc"
    } else if SOURCE_EXTENSIONS.iter().any(|extension| has_extension(path, extension)) {
        "this is shader source: compile it to SPIR-V first, for example with glslc, dxc, slangc or naga"
    } else if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) {
        "this is UTF-16 text: SPIR-V must be saved as binary, and text IR as UTF-8"
    } else if start.starts_with("version https://git-lfs") {
        "this is a Git LFS pointer: fetch the file itself with `git lfs pull`"
    } else {
        "not a SPIR-V module, a Fossilize archive or text IR"
    }
}
