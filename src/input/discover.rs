//! Turns the paths on a command line into a list of files, each recognised and each archive indexed.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ahash::AHashSet;
use shoal_components::job::Source;
use shoal_components::text;
use walkdir::{DirEntry, WalkDir};

use super::content::{self, Problem, TEXT_IR_EXTENSION};
use super::manifest::Variant;
use crate::archive::{Archive, ArchiveSet, MAGIC};
use crate::error::Result;
use crate::threads::Threads;
use crate::{console, output, words};

/// Looking at fewer files than this takes less time than starting a thread.
const FILES_PER_THREAD: usize = 128;

/// Enough for the comments that text IR may start with.
const PROBED_BYTES: usize = 1024;

#[derive(Debug)]
pub struct InputFile {
    /// As given or found.
    pub path: PathBuf,
    /// How many of the path's last components name the file below an output folder.
    pub kept_components: u32,
    /// How many of them lie inside the folder that was searched. Zero for a file given by name.
    pub depth: u32,
    pub variant: Option<Arc<Variant>>,
    pub kind: FileKind,
}

#[derive(Debug)]
pub enum FileKind {
    /// SPIR-V or text IR, yet to be read.
    Module {
        bytes: u64,
    },
    /// What a pipe held, since it cannot be read twice.
    Piped(Box<[u8]>),
    /// Its number in the `ArchiveSet`.
    Archive(u32),
    Unreadable(Box<Problem>),
}

impl InputFile {
    pub fn named(path: &Path) -> Self {
        let kind = FileKind::Module { bytes: 0 };
        Self { path: path.to_owned(), kept_components: 1, depth: 0, variant: None, kind }
    }

    pub fn read_source(&self) -> std::result::Result<Source, Problem> {
        match &self.kind {
            &FileKind::Module { bytes } => content::read_source(&self.path, bytes),
            FileKind::Piped(bytes) => content::source_from_bytes(bytes, &self.path),
            FileKind::Archive(_) => content::source_from_bytes(MAGIC, &self.path),
            FileKind::Unreadable(problem) => Err(Problem::clone(problem)),
        }
    }

    /// The last `count` components of the path.
    pub fn path_end(&self, count: u32) -> &Path {
        let start = self.path.ancestors().nth(count as usize);
        start.and_then(|start| self.path.strip_prefix(start).ok()).unwrap_or(&self.path)
    }
}

#[derive(Debug, Default)]
pub struct Inputs {
    pub files: Vec<InputFile>,
    pub archives: ArchiveSet,
}

impl Inputs {
    /// Searches folders in the order of their names, but not `excluded`, the run's own output.
    pub fn discover(paths: &[PathBuf], excluded: Option<&Path>, threads: &Threads) -> Result<Self> {
        Self::recognise(list_files(paths, excluded), threads)
    }

    /// Drops files in folders that are no input, and archives of other programs.
    pub fn recognise(candidates: Vec<InputFile>, threads: &Threads) -> Result<Self> {
        let archive_count = candidates.iter().filter(|file| has_extension(&file.path, "foz")).count();
        let piece = if archive_count > 1 { 1 } else { FILES_PER_THREAD };
        let probed = threads.map(candidates, piece, || (), |(), file| probe(file))?;
        let mut inputs = Self::default();
        for (mut file, archive) in probed.into_iter().flatten() {
            if let Some(archive) = archive {
                let path = file.path.display();
                if archive.contents.is_foreign {
                    console::note(format_args!(
                        "{path}: passed over: it has a Fossilize header but holds no SPIR-V"
                    ));
                    continue;
                }
                if let Some(offset) = archive.contents.cut_offset {
                    let count = archive.contents.entries.len();
                    console::warning(format_args!(
                        "{path}: the last entry, at byte {offset}, is cut off; the {count} entries before it are whole"
                    ));
                }
                file.kind = FileKind::Archive(inputs.archives.add(*archive));
            }
            inputs.files.push(file);
        }
        Ok(inputs)
    }
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn has_input_extension(path: &Path) -> bool {
    ["spv", "foz", TEXT_IR_EXTENSION].iter().any(|extension| has_extension(path, extension))
}

pub fn list_files(paths: &[PathBuf], excluded: Option<&Path>) -> Vec<InputFile> {
    let mut files = Vec::new();
    for path in paths {
        if output::is_standard_stream(path) || !path.is_dir() {
            files.push(InputFile::named(path));
        } else {
            let keeps_own_name = paths.len() > 1 && path.file_name().is_some();
            list_folder(path, keeps_own_name, excluded, &mut files);
        }
    }
    files
}

fn list_folder(root: &Path, keeps_own_name: bool, excluded: Option<&Path>, files: &mut Vec<InputFile>) {
    let excluded = excluded.and_then(|path| fs::canonicalize(path).ok());
    let mut linked_folders = AHashSet::default();
    let walk =
        WalkDir::new(root).follow_links(true).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
    let is_wanted = |entry: &DirEntry| {
        !entry.file_type().is_dir()
            || entry.depth() == 0
            || should_enter(entry, excluded.as_deref(), &mut linked_folders)
    };
    for found in walk.into_iter().filter_entry(is_wanted) {
        let (depth, path, kind) = match found {
            Ok(entry) if entry.file_type().is_file() && !output::is_partial_file(entry.path()) => {
                (entry.depth(), entry.into_path(), FileKind::Module { bytes: 0 })
            }
            Ok(_) => continue,
            Err(error) => match (error.path(), error.io_error()) {
                (Some(path), Some(cause)) if has_input_extension(path) || path.is_dir() => (
                    error.depth(),
                    path.to_owned(),
                    FileKind::Unreadable(Box::new(Problem::unreadable(cause))),
                ),
                // A loop of links, or a dangling link that does not claim to be a shader.
                _ => continue,
            },
        };
        let depth = depth as u32;
        files.push(InputFile {
            path,
            kept_components: depth + u32::from(keeps_own_name),
            depth,
            variant: None,
            kind,
        });
    }
}

/// A link to a folder above it is a loop. Other linked folders are entered once, however many links lead there.
fn should_enter(folder: &DirEntry, excluded: Option<&Path>, linked_folders: &mut AHashSet<PathBuf>) -> bool {
    if excluded.is_none() && !folder.path_is_symlink() {
        return true;
    }
    let Ok(real_path) = fs::canonicalize(folder.path()) else { return true };
    if excluded == Some(&real_path) {
        return false;
    }
    let leads_upward = || {
        let parent = folder.path().parent().and_then(|parent| fs::canonicalize(parent).ok());
        parent.is_some_and(|parent| parent.starts_with(&real_path))
    };
    !folder.path_is_symlink() || (!leads_upward() && linked_folders.insert(real_path))
}

enum Probed {
    File(FileKind),
    Archive(Box<Archive>),
    Foreign,
}

fn probe(mut file: InputFile) -> Option<(InputFile, Option<Box<Archive>>)> {
    if matches!(file.kind, FileKind::Unreadable(_)) {
        return Some((file, None));
    }
    let claims_to_be_input = file.depth == 0 || has_input_extension(&file.path);
    file.kind = match look_at(&file, claims_to_be_input) {
        Ok(Probed::File(kind)) => kind,
        Ok(Probed::Archive(archive)) => return Some((file, Some(archive))),
        Err(problem) if claims_to_be_input => FileKind::Unreadable(Box::new(problem)),
        Ok(Probed::Foreign) | Err(_) => return None,
    };
    Some((file, None))
}

fn look_at(file: &InputFile, claims_to_be_input: bool) -> std::result::Result<Probed, Problem> {
    let path = &file.path;
    let unreadable = |error: io::Error| Problem::unreadable(&error);
    if output::is_standard_stream(path) {
        return Ok(Probed::File(FileKind::Piped(content::read_limited(io::stdin().lock(), 0)?.into())));
    }
    // The common case is opened only once, by the thread that compiles it.
    if file.depth > 0 && has_extension(path, "spv") {
        return Ok(Probed::File(FileKind::Module { bytes: fs::metadata(path).map_err(unreadable)?.len() }));
    }
    let opened = File::open(path).map_err(unreadable)?;
    let metadata = opened.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Ok(Probed::File(FileKind::Piped(content::read_limited(opened, 0)?.into())));
    }
    let mut start = Vec::with_capacity(PROBED_BYTES);
    opened.take(PROBED_BYTES as u64).read_to_end(&mut start).map_err(unreadable)?;
    Ok(if start.starts_with(MAGIC) {
        Probed::Archive(Box::new(Archive::open(path).map_err(|error| Problem::from(error).unrecognised())?))
    } else if claims_to_be_input || words::is_spirv(&start) || text::is_text(&start) {
        Probed::File(FileKind::Module { bytes: metadata.len() })
    } else {
        Probed::Foreign
    })
}
