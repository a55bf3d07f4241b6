//! `cache pack` and `cache merge`. Each has its output to itself before it reads, so that runs take turns.

use std::path::{Path, PathBuf};

use ahash::AHashMap;
use shoal_components::Failure;
use shoal_components::job::Source;

use super::{Attempt, each_unit, entry_of, not_an_archive, only_archives};
use crate::archive::{
    self, ArchiveError, Entry, EntryEncoder, EntryId, FILE_HEADER, Hash, MAGIC, Reader, Tag,
};
use crate::cli::Verdict;
use crate::engine::interrupt;
use crate::engine::threads::Threads;
use crate::error::{Error, IoContext, Result};
use crate::input::{FileKind, InputFile, Inputs, Part, Plan, Unit, list_files};
use crate::output::{self, Claims, OutputFile, Stamp, console};
use crate::store::digest::Digest;

pub fn pack(paths: &[PathBuf], path: &Path, threads: &Threads) -> Result<Verdict> {
    interrupt::defer();
    let output = OutputFile::create_alone(path)?;
    let mut inputs = Inputs::recognise(list_files(paths, None)?, threads)?;
    let original = claim(path, &inputs)?;
    inputs.passed_over.extend(inputs.files.extract_if(.., |file| file.depth > 0 && is_archive(file)));
    combine(&Plan::of_entries(inputs), (output, path), original, threads)
}

/// An archive that is there already counts as the last input.
pub fn merge(paths: &[PathBuf], path: &Path, threads: &Threads) -> Result<Verdict> {
    interrupt::defer();
    let output = OutputFile::create_alone(path)?;
    let mut files = list_files(paths, None)?;
    let real = output::real_path(path).doing("write", path)?;
    if !output::is_standard_output(path) && output::start_of(&real).doing("read", path)?.starts_with(MAGIC) {
        let own = Stamp::of(&real);
        if files.iter().all(|file| Stamp::of(&file.path) != own) {
            console::note(format_args!("{}: its entries are kept, and the others added", path.display()));
            files.push(InputFile::named(if path.exists() { path } else { &real }));
        }
    }
    let inputs = Inputs::recognise(files, threads)?;
    let original = claim(path, &inputs)?;
    let plan = only_archives(inputs)?;
    if let Some(file) = plan.inputs.files.iter().find(|file| !is_archive(file)) {
        return Err(Error::file(&file.path, format!("{}; nothing was written", not_an_archive(&file.kind))));
    }
    combine(&plan, (output, path), original, threads)
}

fn is_archive(file: &InputFile) -> bool {
    matches!(file.kind, FileKind::Archive(_))
}

/// Returns the input that the output replaces, if it does.
fn claim(path: &Path, inputs: &Inputs) -> Result<Option<Stamp>> {
    let mut claims = Claims::new();
    claims.admit(inputs)?;
    Ok(claims.write_result(path, inputs, is_archive)?.and_then(|file| file.stamp))
}

/// An entry on its way into a new archive.
struct Candidate {
    name: (Tag, Hash),
    content: Content,
}

enum Content {
    /// Checked, and to be copied as it is stored.
    Stored(EntryId),
    Packed {
        unit: Unit,
        entry: Vec<u8>,
        code_digest: u64,
    },
}

fn combine(
    plan: &Plan,
    (mut output, path): (OutputFile, &Path),
    original: Option<Stamp>,
    threads: &Threads,
) -> Result<Verdict> {
    output.append(FILE_HEADER)?;
    let mut reader = Reader::new(&plan.inputs.archives);
    // Only the names are kept, and for a packed module what its name stands for.
    let mut written: AHashMap<(Tag, Hash), Option<u64>> = AHashMap::default();
    let prepare =
        |(reader, encoder): &mut (Reader, EntryEncoder), unit| Ok(candidate(plan, reader, encoder, unit));
    let verdict = each_unit(plan, threads, prepare, |Candidate { name, content }| {
        match (content, written.get(&name)) {
            (Content::Packed { unit, code_digest, .. }, Some(&Some(other))) if other != code_digest => {
                Err(Error::file(
                    &plan.file(unit).path,
                    format!("a different module has the same hash, {}", name.1),
                ))
            }
            (_, Some(_)) if name.0 != Tag::WIDE => Ok(()),
            (Content::Packed { entry, code_digest, .. }, _) => {
                written.insert(name, Some(code_digest));
                output.append(&entry)
            }
            (Content::Stored(id), _) => {
                written.insert(name, None);
                let source = &plan.inputs.archives.archive(id.archive).path;
                output.append_all(reader.stored_entry(id).doing("read", source)?, source).map(drop)
            }
        }
    })?;
    if written.is_empty() && !plan.inputs.files.iter().any(is_archive) {
        return Err(Error::usage("no usable input: found no SPIR-V module"));
    }
    drop(reader);
    if let Some(original) = original {
        check_nothing_is_lost(&plan.inputs, original, |entry| {
            written.contains_key(&(entry.tag, entry.hash))
        })?;
    }
    output.superseding(original).commit()?;
    if !output::is_standard_output(path) {
        console::summarise(format_args!("wrote {} entries to {}", written.len(), path.display()))?;
    }
    Ok(verdict)
}

fn check_nothing_is_lost(
    inputs: &Inputs,
    original: Stamp,
    is_written: impl Fn(&Entry) -> bool,
) -> Result<()> {
    let is_original = |file: &&InputFile| file.stamp == Some(original);
    let Some(InputFile { path, kind: FileKind::Archive(archive), .. }) = inputs.looked_at().find(is_original)
    else {
        return Ok(());
    };
    let contents = &inputs.archives.archive(*archive).contents;
    let mut lost = contents.entries.iter().filter(|entry| !is_written(entry));
    let cause = if inputs.files.iter().any(|file| is_original(&file)) {
        let loses = lost.next().is_some() || !contents.damaged_offsets.is_empty();
        loses.then_some("it would lose what could not be read")
    } else {
        // In a searched folder `pack` meets its own earlier output, which has only modules.
        lost.any(|entry| entry.tag != Tag::MODULE).then_some("it would lose its pipelines")
    };
    cause.map_or(Ok(()), |cause| {
        Err(Error::file(path, format!("{cause}, so nothing was written; name another output")))
    })
}

fn candidate(plan: &Plan, reader: &mut Reader, encoder: &mut EntryEncoder, unit: Unit) -> Attempt<Candidate> {
    if unit.part != Part::WholeFile {
        let id = entry_of(plan, unit)?;
        let entry = plan.inputs.archives.entry(id);
        // An entry too large to check is copied all the same.
        return match entry.tag.is_known().then(|| reader.payload(id)) {
            Some(Err(error)) if !matches!(error, ArchiveError::OverLimit(_)) => Err(error.into()),
            _ => Ok(Candidate { name: (entry.tag, entry.hash), content: Content::Stored(id) }),
        };
    }
    let source = plan.file(unit).read_source()?;
    let Source::Spirv(words) = &source else {
        return Err(Failure::invalid("an archive holds SPIR-V, and this is text IR").into());
    };
    shoal_targets::spirv::entry_points(words)?;
    let hash = archive::module_hash(words, 0);
    let entry = encoder.module(hash, words, 0);
    let content = Content::Packed { unit, entry, code_digest: Digest::of_source(&source).prefix() };
    Ok(Candidate { name: (Tag::MODULE, hash), content })
}
