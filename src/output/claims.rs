//! Decides, before any work, that a command writes over nothing that it reads or writes as something else.
//!
//! A name that the user gave is written through, so it stands for the file that it leads to. A name that
//! Shoal chooses below a folder is replaced, so it stands only for that entry of the folder: its slot.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ahash::AHashMap;

use shoal_targets::spirv::is_spirv;

use super::identity::{FileId, Identity, Stamp, real_path};
use super::unchanged::Due;
use super::{STANDARD_INPUT, STANDARD_OUTPUT, is_standard_output, is_standard_stream, start_of};
use crate::archive::MAGIC;
use crate::error::{Error, Result};
use crate::input::{FileKind, InputFile, Inputs};
use crate::paths::{self, has_extension};

pub const INPUT: &str = "an input";

/// What SQLite adds to a database's name for the files that it keeps beside it.
const STORE_SUFFIXES: [&str; 4] = ["", "-wal", "-shm", "-journal"];

/// Like the redirections, they belong to the process, whatever its command.
static ARGUMENT_FILES: OnceLock<Vec<PathBuf>> = OnceLock::new();

struct Claim {
    /// A flag, or words for the user.
    role: &'static str,
    path: PathBuf,
    identity: Identity,
}

impl Claim {
    fn new(role: &'static str, path: &Path) -> Self {
        Self { role, path: path.to_owned(), identity: Identity::of(path) }
    }
}

/// The files that a command was given by name, and those that the shell has opened for it.
pub struct Claims {
    reads: Vec<Claim>,
    writes: Vec<Claim>,
    /// The flag that has sent its file to standard output.
    printer: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Text {
    Statistics,
    Other,
}

/// Where an input's result goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    Apart,
    InPlace,
    /// In place, but an earlier input is the same file.
    Repeat,
}

impl Claims {
    pub fn new() -> Self {
        let streams = [("standard output", STANDARD_OUTPUT), ("standard error", "/dev/stderr")];
        let redirected = streams.into_iter().filter(|(_, path)| Path::new(path).is_file());
        let writes = redirected.map(|(role, path)| Claim::new(role, path.as_ref())).collect();
        let argument_files = ARGUMENT_FILES.get().into_iter().flatten();
        let reads = argument_files.map(|path| Claim::new("a file of arguments", path)).collect();
        Self { reads, writes, printer: None }
    }

    pub fn protect_argument_files(paths: Vec<PathBuf>) {
        ARGUMENT_FILES.get_or_init(|| paths);
    }

    pub fn read(
        &mut self,
        role: &'static str,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<()> {
        for path in paths {
            let path = path.as_ref();
            let claim =
                Claim::new(role, if is_standard_stream(path) { STANDARD_INPUT.as_ref() } else { path });
            self.spare(role, path, &claim.identity)?;
            self.reads.push(claim);
        }
        Ok(())
    }

    pub fn write(
        &mut self,
        flag: &'static str,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<()> {
        for path in paths {
            let path = path.as_ref();
            if is_standard_output(path) {
                self.print(flag)?;
                continue;
            }
            // A device such as `/dev/null`, or a pipe, holds nothing that could be lost.
            if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir()) {
                continue;
            }
            let claim = Claim::new(flag, path);
            if let Some(other) = self.all().find(|other| other.identity == claim.identity) {
                return Err(clash(flag, path, other.role));
            }
            self.writes.push(claim);
        }
        Ok(())
    }

    /// Also spares data of another kind. In `--stats *.spv`, the first input has become the flag's value.
    pub fn write_text(&mut self, flag: &'static str, text: Text, path: Option<&Path>) -> Result<()> {
        self.write(flag, path)?;
        let Some(path) = path.filter(|path| !is_standard_output(path)) else { return Ok(()) };
        let start = start_of(path).unwrap_or_default();
        let kind = match () {
            () if is_spirv(&start) => "a SPIR-V module",
            () if start.starts_with(MAGIC) => "a Fossilize archive",
            () if start.starts_with(b"SQLite format") => "a database",
            () if start.starts_with(b"name,stage,status,") && text != Text::Statistics => "statistics",
            () => return Ok(()),
        };
        let path = path.display();
        Err(Error::usage(format!("{flag} would overwrite {path}, which holds {kind}; nothing was written")))
    }

    /// Gives standard output to one flag.
    pub fn print(&mut self, flag: &'static str) -> Result<()> {
        match self.printer.replace(flag) {
            Some(other) => Err(Error::usage(format!("{other} and {flag} cannot share standard output"))),
            None => Ok(()),
        }
    }

    pub fn has_printer(&self) -> bool {
        self.printer.is_some()
    }

    pub fn write_folder(&mut self, flag: &'static str, path: Option<&Path>) -> Result<()> {
        if path.is_some_and(is_standard_output) {
            return Err(Error::usage(format!("{flag} names a folder here, which standard output cannot be")));
        }
        self.write(flag, path)
    }

    pub fn read_store(&mut self, path: &Path) -> Result<()> {
        self.read("a store", store_files(path)?)
    }

    pub fn write_store(&mut self, role: &'static str, path: Option<&Path>) -> Result<()> {
        self.write(role, path.map(store_files).transpose()?.into_iter().flatten())
    }

    /// Refuses an input that any flag so far writes.
    pub fn admit(&self, inputs: &Inputs) -> Result<()> {
        inputs.looked_at().try_for_each(|file| match file.stamp {
            Some(stamp) => self.spare(INPUT, &file.path, &Identity::Existing(stamp.id)),
            None => Ok(()),
        })
    }

    /// For every output of a run: a build rule may depend on each file that its command names, and on Shoal.
    pub fn due(&self, inputs: &Inputs) -> Due {
        let is_named = |file: &&InputFile| file.depth == 0 && file.variant.is_none();
        let named = inputs.files.iter().filter(is_named).map(|file| Due::of(file.stamp));
        let others = self.reads.iter().map(|claim| claim.path.clone()).chain(std::env::current_exe());
        named.chain(others.map(|path| Due::of(Stamp::of(&path)))).max().unwrap_or(Due::Always)
    }

    /// The one output of `opt` or `cache`, which may replace an input that it `takes_in`.
    pub fn write_result<'a>(
        &mut self,
        path: &Path,
        inputs: &'a Inputs,
        takes_in: impl Fn(&InputFile) -> bool,
    ) -> Result<Option<&'a InputFile>> {
        if has_extension(path, "zip") {
            return Err(Error::file(path, "Shoal writes no ZIP files; an archive's name should end in .foz"));
        }
        let earlier = self.writes.len();
        self.write("-o", [path])?;
        let Some(claim) = self.writes.get(earlier) else { return Ok(None) };
        let is_output = |file: &&InputFile| {
            file.stamp.is_some_and(|stamp| claim.identity == Identity::Existing(stamp.id))
        };
        match inputs.looked_at().filter(is_output).find(|file| !takes_in(file)) {
            Some(file) => Err(clash("-o", &file.path, "an input that it cannot take in")),
            None => Ok(inputs.files.iter().find(is_output)),
        }
    }

    /// For a command that writes one file for each input, which may be that input itself.
    pub fn write_mirror(
        &self,
        inputs: &Inputs,
        output_of: impl Fn(u32) -> PathBuf,
    ) -> Result<Vec<Placement>> {
        let mut slots = Slots::default();
        let mut used = AHashMap::with_capacity(inputs.files.len());
        used.extend(self.uses(inputs).map(|used| (slots.of(&used.0), used)));
        let (mut outputs, mut rewritten) =
            (Outputs::for_all(inputs), AHashMap::<FileId, &InputFile>::default());
        let mut placements = Vec::with_capacity(inputs.files.len());
        for (number, file) in (0..).zip(&inputs.files) {
            let output = output_of(number);
            let slot = slots.of(&output);
            let Some((path, role)) = used.get(&slot) else {
                outputs.add(slot, file, &output)?;
                placements.push(Placement::Apart);
                continue;
            };
            if !file.paths().any(|own| slots.of(&own) == slot) {
                return Err(clash(format!("the result of {}", file.path.display()), path, role));
            }
            placements.push(match file.stamp.and_then(|stamp| rewritten.insert(stamp.id, file)) {
                None => Placement::InPlace,
                Some(first) if is_same_work(first, file) => Placement::Repeat,
                Some(_) => return Err(clash("-o", &file.path, "the input of another job")),
            });
        }
        let is_undermined = |(file, placement): &(&InputFile, &Placement)| {
            **placement == Placement::Apart
                && file.stamp.is_some_and(|stamp| rewritten.contains_key(&stamp.id))
        };
        match inputs.files.iter().zip(&placements).find(is_undermined) {
            Some((file, _)) => Err(clash("-o", &file.path, "the input of another job")),
            None => Ok(placements),
        }
    }

    /// For a command whose outputs are named only as inputs are read: `STEM.EXTENSION` or
    /// `STEM#ENTRY.EXTENSION` for a module, and `STEM/HASH.*EXTENSION` for an archive.
    pub fn write_stems(
        &self,
        inputs: &Inputs,
        stem_of: impl Fn(u32) -> PathBuf,
        extensions: &[&str],
    ) -> Result<()> {
        let (mut slots, mut endangered) = (Slots::default(), AHashMap::<Slot, _>::default());
        for used in self.uses(inputs) {
            let name = paths::split(&used.0).1.to_str().unwrap_or_default();
            for start in extensions.iter().filter_map(|&end| name.strip_suffix(end)?.strip_suffix('.')) {
                let (folder, _) = slots.of(&used.0);
                let [stem, hash] = ['#', '.'].map(|mark| start.split(mark).next().unwrap_or_default());
                endangered.insert((folder, stem.into()), used.clone());
                if hash.len() == 16 && hash.bytes().all(|digit| digit.is_ascii_hexdigit()) {
                    endangered.insert((folder, OsString::new()), used.clone());
                }
            }
        }
        let mut outputs = Outputs::for_all(inputs);
        for (number, file) in (0..).zip(&inputs.files) {
            let stem = stem_of(number);
            let slot = match file.kind {
                FileKind::Archive(_) => (slots.folder(&stem), OsString::new()),
                FileKind::Unreadable(_) => continue,
                _ => slots.of(&stem),
            };
            if let Some((path, role)) = endangered.get(&slot) {
                return Err(clash(format!("a result of {}", file.path.display()), path, role));
            }
            outputs.add(slot, file, &stem)?;
        }
        Ok(())
    }

    fn all(&self) -> impl Iterator<Item = &Claim> {
        self.reads.iter().chain(&self.writes)
    }

    /// Each path by which the command uses a file, with its role.
    fn uses(&self, inputs: &Inputs) -> impl Iterator<Item = (PathBuf, &'static str)> {
        let named = self.all().flat_map(|claim| {
            [claim.path.clone()].into_iter().chain(real_path(&claim.path)).map(|path| (path, claim.role))
        });
        named.chain(inputs.looked_at().flat_map(InputFile::paths).map(|path| (path, INPUT)))
    }

    fn spare(&self, role: &str, path: &Path, identity: &Identity) -> Result<()> {
        let writer = self.writes.iter().find(|claim| claim.identity == *identity && !claim.path.is_dir());
        writer.map_or(Ok(()), |writer| Err(clash(writer.role, path, role)))
    }
}

fn clash(writer: impl std::fmt::Display, path: &Path, role: &str) -> Error {
    let path = path.display();
    Error::usage(format!(
        "{writer} would overwrite {path}, which is also used as {role}; nothing was written"
    ))
}

fn store_files(path: &Path) -> Result<[PathBuf; STORE_SUFFIXES.len()]> {
    if is_standard_output(path) {
        return Err(Error::usage("a store must be a file, not a standard stream"));
    }
    // SQLite keeps the others beside the file that a link leads to.
    let real = real_path(path).unwrap_or_else(|_| path.to_owned());
    Ok(STORE_SUFFIXES.map(|suffix| {
        let mut name = if suffix.is_empty() { path } else { &real }.as_os_str().to_owned();
        name.push(suffix);
        name.into()
    }))
}

fn is_same_work(first: &InputFile, second: &InputFile) -> bool {
    first.stamp == second.stamp && first.variant == second.variant
}

/// A folder's number, and a name in it.
type Slot = (usize, OsString);

/// Asks the system once for each folder, and never for a file or for what lies in an absent folder.
#[derive(Default)]
struct Slots {
    by_path: AHashMap<OsString, usize>,
    by_identity: AHashMap<Identity, usize>,
    /// By number.
    identities: Vec<Identity>,
}

impl Slots {
    fn of(&mut self, path: &Path) -> Slot {
        let (folder, name) = paths::split(path);
        (self.folder(folder), name.to_owned())
    }

    fn folder(&mut self, mut path: &Path) -> usize {
        let mut unknown = Vec::new();
        let mut number = loop {
            if let Some(&number) = self.by_path.get(path.as_os_str()) {
                break number;
            }
            let Some((parent, name)) = paths::split_plain(path, 1) else {
                break self.add(path, Identity::of(path));
            };
            unknown.push((std::mem::replace(&mut path, parent), name));
        };
        for (path, name) in unknown.into_iter().rev() {
            let identity = match &self.identities[number] {
                Identity::Absent(parent) => Identity::Absent(parent.join(name)),
                Identity::Existing(_) => Identity::of(path),
            };
            number = self.add(path, identity);
        }
        number
    }

    fn add(&mut self, path: &Path, identity: Identity) -> usize {
        let number = *self.by_identity.entry(identity).or_insert_with_key(|identity| {
            self.identities.push(identity.clone());
            self.identities.len() - 1
        });
        self.by_path.insert(path.into(), number);
        number
    }
}

/// Linked folders below the output folder can lead two names to one place.
struct Outputs<'a>(AHashMap<Slot, &'a InputFile>);

impl<'a> Outputs<'a> {
    fn for_all(inputs: &Inputs) -> Self {
        Self(AHashMap::with_capacity(inputs.files.len()))
    }

    fn add(&mut self, slot: Slot, file: &'a InputFile, output: &Path) -> Result<()> {
        match self.0.insert(slot, file).filter(|other| !is_same_work(other, file)) {
            Some(other) => {
                let [own, other] = [file, other].map(|file| format!("the result of {}", file.path.display()));
                Err(clash(own, output, &other))
            }
            None => Ok(()),
        }
    }
}
