//! Turns the paths on a command line into a list of files, each recognised and each archive indexed.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ahash::AHashMap;
use shoal_components::job::Source;
use shoal_components::text;
use shoal_targets::spirv::is_spirv;
use walkdir::{DirEntry, WalkDir};

use super::content::{self, Problem, TEXT_IR_EXTENSION};
use super::manifest::Variant;
use crate::archive::{Archive, ArchiveSet, MAGIC};
use crate::engine::threads::Threads;
use crate::error::{Error, IoContext, Result};
use crate::limits;
use crate::output::{self, Due, Stamp, console};
use crate::paths::has_extension;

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
    /// As it was when it was looked at, if it was there.
    pub stamp: Option<Stamp>,
    is_link: bool,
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
        Self::listed(path.to_owned(), 1, None)
    }

    pub fn listed(path: PathBuf, kept_components: u32, variant: Option<Variant>) -> Self {
        let (kind, variant) = (FileKind::Module { bytes: 0 }, variant.map(Arc::new));
        Self { path, kept_components, depth: 0, variant, kind, stamp: None, is_link: false }
    }

    fn claims_to_be_input(&self) -> bool {
        self.depth == 0 || has_input_extension(&self.path)
    }

    /// Its path, and for a link the one that it leads to.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let target = self.is_link.then(|| output::real_path(self.system_path()).ok()).flatten();
        [self.system_path().to_owned()].into_iter().chain(target)
    }

    fn system_path(&self) -> &Path {
        if output::is_standard_stream(&self.path) { output::STANDARD_INPUT.as_ref() } else { &self.path }
    }

    /// Notes which file it is, and returns what the system knows of it.
    fn identify(&mut self) -> io::Result<fs::Metadata> {
        let mut metadata = fs::symlink_metadata(self.system_path())?;
        self.is_link = metadata.is_symlink();
        if self.is_link {
            metadata = fs::metadata(self.system_path())?;
        }
        self.stamp = Some(Stamp::new(self.system_path(), &metadata));
        Ok(metadata)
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
    /// They give no work, but are the user's data all the same.
    pub passed_over: Vec<InputFile>,
}

impl Inputs {
    pub fn looked_at(&self) -> impl Iterator<Item = &InputFile> {
        self.files.iter().chain(&self.passed_over)
    }

    /// For the outputs of one file, in a run whose own is `due`.
    pub fn due_of(&self, file: u32, due: Due) -> Due {
        due.max(Due::of(self.files[file as usize].stamp))
    }

    pub fn due_of_all(&self, due: Due) -> Due {
        self.files.iter().map(|file| Due::of(file.stamp)).fold(due, Due::max)
    }

    /// Drops files in folders that are no input, and archives of other programs.
    pub fn recognise(candidates: Vec<InputFile>, threads: &Threads) -> Result<Self> {
        let archive_count = candidates.iter().filter(|file| has_extension(&file.path, "foz")).count();
        let piece = if archive_count > 1 { 1 } else { FILES_PER_THREAD };
        let probed = threads.map(candidates, piece, || (), |(), file| probe(file))?;
        let mut inputs = Self::default();
        for found in probed {
            let Some((mut file, archive)) = found? else { continue };
            if let Some(archive) = archive {
                let path = file.path.display();
                if archive.contents.is_foreign {
                    console::note(format_args!(
                        "{path}: passed over: it has a Fossilize header but holds no SPIR-V"
                    ));
                    inputs.passed_over.push(file);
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

fn has_input_extension(path: &Path) -> bool {
    ["spv", "foz", TEXT_IR_EXTENSION].iter().any(|extension| has_extension(path, extension))
}

/// Searches folders in the order of their names, but not `excluded`, the run's own output.
pub fn list_files(paths: &[PathBuf], excluded: Option<&Path>) -> Result<Vec<InputFile>> {
    let mut files = Vec::new();
    for path in paths {
        if output::is_standard_stream(path) || !path.is_dir() {
            files.push(InputFile::named(path));
        } else {
            let (found, keeps_own_name) = (files.len(), paths.len() > 1 && path.file_name().is_some());
            list_folder(path, excluded, &mut files)?;
            files[found..].iter_mut().for_each(|file| file.kept_components += u32::from(keeps_own_name));
        }
    }
    Ok(files)
}

fn list_folder(root: &Path, excluded: Option<&Path>, files: &mut Vec<InputFile>) -> Result<()> {
    let excluded = excluded.and_then(Stamp::of);
    let mut ways = AHashMap::default();
    let walk =
        WalkDir::new(root).follow_links(true).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
    let mut walk = walk.into_iter();
    while let Some(found) = walk.next() {
        let (depth, path, kind) = match found {
            Ok(entry) if entry.file_type().is_file() && !output::is_partial_file(entry.path()) => {
                (entry.depth(), entry.into_path(), FileKind::Module { bytes: 0 })
            }
            Ok(entry) => {
                let is_subfolder = entry.file_type().is_dir() && entry.depth() > 0;
                if is_subfolder && !should_enter(&entry, excluded, &mut ways)? {
                    walk.skip_current_dir();
                }
                continue;
            }
            Err(error) => {
                // Without a cause it is a loop of links.
                let (path, Some(cause)) = (error.path().unwrap_or(root), error.io_error()) else { continue };
                let problem = Problem::unreadable(cause).unless_of_host(path)?;
                if !has_input_extension(path) && !path.is_dir() {
                    continue;
                }
                (error.depth(), path.to_owned(), FileKind::Unreadable(Box::new(problem)))
            }
        };
        files.push(InputFile { depth: depth as u32, kind, ..InputFile::listed(path, depth as u32, None) });
    }
    Ok(())
}

/// A link to a folder above it is a loop. `ways` counts the others, by the folder that they lead to.
fn should_enter(
    folder: &DirEntry,
    excluded: Option<Stamp>,
    ways: &mut AHashMap<PathBuf, u32>,
) -> Result<bool> {
    if excluded.is_some_and(|excluded| Stamp::of(folder.path()).is_some_and(|own| own.id == excluded.id)) {
        return Ok(false);
    }
    if !folder.path_is_symlink() {
        return Ok(true);
    }
    let Ok(real_path) = fs::canonicalize(folder.path()) else { return Ok(true) };
    let parent = folder.path().parent().unwrap_or(folder.path());
    if fs::canonicalize(parent).doing("search", parent)?.starts_with(&real_path) {
        return Ok(false);
    }
    let count = ways.entry(real_path).or_default();
    *count += 1;
    if *count > limits::WAYS_TO_A_FOLDER {
        let cause = format!("links lead to this folder in more than the limit of {} ways", *count - 1);
        return Err(Error::file(folder.path(), cause));
    }
    Ok(true)
}

enum Probed {
    File(FileKind),
    Archive(Box<Archive>),
    Foreign,
}

fn probe(mut file: InputFile) -> Result<Option<(InputFile, Option<Box<Archive>>)>> {
    if matches!(file.kind, FileKind::Unreadable(_)) {
        return Ok(Some((file, None)));
    }
    let metadata = file.identify();
    file.kind = match look_at(&file, metadata) {
        Ok(Probed::File(FileKind::Unreadable(problem))) => {
            FileKind::Unreadable(Box::new(problem.unless_of_host(&file.path)?))
        }
        Ok(Probed::File(kind)) => kind,
        Ok(Probed::Archive(archive)) => return Ok(Some((file, Some(archive)))),
        Ok(Probed::Foreign) => return Ok(None),
        Err(problem) => {
            let problem = problem.unless_of_host(&file.path)?;
            if !file.claims_to_be_input() {
                return Ok(None);
            }
            FileKind::Unreadable(Box::new(problem))
        }
    };
    Ok(Some((file, None)))
}

fn look_at(file: &InputFile, metadata: io::Result<fs::Metadata>) -> std::result::Result<Probed, Problem> {
    let path = &file.path;
    let unreadable = |error: io::Error| Problem::unreadable(&error);
    if output::is_standard_stream(path) {
        return Ok(Probed::File(FileKind::Piped(content::read_limited(io::stdin().lock(), 0)?.into())));
    }
    let metadata = metadata.map_err(unreadable)?;
    // The common case is opened only once, by the thread that compiles it.
    if file.depth > 0 && has_extension(path, "spv") {
        return Ok(Probed::File(FileKind::Module { bytes: metadata.len() }));
    }
    let opened = File::open(path).map_err(unreadable)?;
    if !metadata.is_file() {
        return Ok(Probed::File(FileKind::Piped(content::read_limited(opened, 0)?.into())));
    }
    let mut start = Vec::with_capacity(PROBED_BYTES);
    opened.take(PROBED_BYTES as u64).read_to_end(&mut start).map_err(unreadable)?;
    Ok(if start.starts_with(MAGIC) {
        match Archive::open(path) {
            Ok(archive) => Probed::Archive(Box::new(archive)),
            Err(error) => Probed::File(FileKind::Unreadable(Box::new(Problem::from(error).unrecognised()))),
        }
    } else if file.claims_to_be_input() || is_spirv(&start) || text::is_text(&start) {
        Probed::File(FileKind::Module { bytes: metadata.len() })
    } else {
        Probed::Foreign
    })
}
