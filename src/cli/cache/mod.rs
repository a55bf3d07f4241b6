//! `shoal cache`: look into Fossilize archives, take them apart and put them together.

mod combine;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde::Serialize;

use super::Verdict;
use super::options::GlobalArgs;
use crate::archive::{ArchiveError, Entry, EntryEncoder, EntryId, Reader, Tag};
use crate::engine::threads::Threads;
use crate::engine::{interrupt, map_in_order};
use crate::error::{Error, IoContext, Result};
use crate::input::{FileKind, Inputs, Naming, OutputNames, Plan, Problem, Unit, list_files};
use crate::output::{self, Claims, OutputFile, console};

/// The result of one entry or file, which fails alone.
type Attempt<T> = std::result::Result<T, Problem>;

#[derive(Subcommand, Debug)]
pub enum CacheCommand {
    /// Check every entry, and print a line for each
    List(ListArgs),
    /// Write each module as HASH.spv
    Extract(ExtractArgs),
    /// Make an archive of SPIR-V modules
    Pack(CombineArgs),
    /// Add archives to one; of two entries with one name, the first counts
    Merge(CombineArgs),
}

#[derive(Args, Debug)]
pub struct ListArgs {
    /// Archives, or folders to search for them
    #[arg(value_name = "ARCHIVE", required = true)]
    inputs: Vec<PathBuf>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Args, Debug)]
pub struct ExtractArgs {
    /// Archives, or folders to search for them
    #[arg(value_name = "ARCHIVE", required = true)]
    inputs: Vec<PathBuf>,
    /// The folder to write to; with several archives, each gets a folder in it
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Write every other entry too, as HASH.KIND.json
    #[arg(long)]
    all: bool,
}

#[derive(Args, Debug)]
pub struct CombineArgs {
    /// Files, or folders to search
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The archive to write, which may be one of the inputs
    #[arg(short, long, value_name = "OUT.foz")]
    output: PathBuf,
}

pub fn run(command: &CacheCommand, global: &GlobalArgs) -> Result<Verdict> {
    let threads = global.threads();
    match command {
        CacheCommand::List(arguments) => list(arguments, &threads),
        CacheCommand::Extract(arguments) => extract(arguments, &threads),
        CacheCommand::Pack(arguments) => combine::pack(&arguments.inputs, &arguments.output, &threads),
        CacheCommand::Merge(arguments) => combine::merge(&arguments.inputs, &arguments.output, &threads),
    }
}

fn archives_in(paths: &[PathBuf], threads: &Threads) -> Result<Plan> {
    let inputs = Inputs::recognise(list_files(paths, None)?, threads)?;
    Claims::new().admit(&inputs)?;
    only_archives(inputs)
}

/// Loose modules in a folder are passed over. One given by name will be reported.
fn only_archives(mut inputs: Inputs) -> Result<Plan> {
    inputs.files.retain(|file| file.depth == 0 || !matches!(file.kind, FileKind::Module { .. }));
    if inputs.archives.archives().is_empty() {
        for file in &inputs.files {
            console::error(format_args!("{}: {}", file.path.display(), not_an_archive(&file.kind)));
        }
        return Err(Error::usage("no usable input: found no Fossilize archive"));
    }
    Ok(Plan::of_entries(inputs))
}

fn not_an_archive(kind: &FileKind) -> Problem {
    match kind {
        FileKind::Unreadable(problem) => Problem::clone(problem),
        _ => ArchiveError::NotAnArchive.into(),
    }
}

/// Runs `process` for every unit on all threads, and `sink` in order. Each problem is reported.
fn each_unit<T: Send>(
    plan: &Plan,
    threads: &Threads,
    process: impl Fn(&mut (Reader, EntryEncoder), Unit) -> Result<Attempt<T>> + Sync,
    mut sink: impl FnMut(T) -> Result<()> + Send,
) -> Result<Verdict> {
    let mut failed = false;
    let new_state = || (Reader::new(&plan.inputs.archives), EntryEncoder::default());
    let process_unit = |state: &mut _, unit: usize| {
        let unit = plan.units[unit];
        Ok((unit, plan.damage(unit).map_or_else(|| process(state, unit), |damage| Ok(Err(damage)))?))
    };
    map_in_order(threads, &plan.weights, new_state, process_unit, |(unit, result)| match result {
        Ok(value) => sink(value),
        Err(problem) => {
            let problem = problem.unless_of_host(&plan.file(unit).path)?;
            failed = true;
            let hash = plan.entry(unit).map(|id| format!("#{}", plan.inputs.archives.entry(id).hash));
            console::error(format_args!(
                "{}{}: {problem}",
                plan.file(unit).path.display(),
                hash.unwrap_or_default()
            ));
            Ok(())
        }
    })?;
    Ok(Verdict::of(failed))
}

fn entry_of(plan: &Plan, unit: Unit) -> Attempt<EntryId> {
    plan.entry(unit).ok_or_else(|| not_an_archive(&plan.file(unit).kind))
}

#[derive(Serialize)]
struct Listed {
    archive: String,
    kind: &'static str,
    hash: String,
    stored_bytes: u32,
    /// Of a module's code, or of another entry's JSON.
    bytes: usize,
    stages: Vec<ListedStage>,
}

#[derive(Serialize)]
struct ListedStage {
    stage: &'static str,
    entry: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
}

fn list(&ListArgs { ref inputs, json }: &ListArgs, threads: &Threads) -> Result<Verdict> {
    let plan = &archives_in(inputs, threads)?;
    let mut output = OutputFile::create_named(Path::new("-"))?;
    let line = |(reader, _): &mut (Reader, _), unit| {
        let format = |listed: Listed| match json {
            true => serde_json::to_string(&listed).expect("strings and numbers serialise"),
            false if plan.inputs.files.len() > 1 => listed.line(&format!("{}#", listed.archive)),
            false => listed.line(""),
        };
        Ok(entry_of(plan, unit).and_then(|id| describe(plan, reader, id)).map(format))
    };
    let (opening, separator, closing) = if json { ("[\n", ",\n", "\n]\n") } else { ("", "", "") };
    output.append(opening.as_bytes())?;
    let mut before = "";
    let verdict = each_unit(plan, threads, line, |line| {
        output.append(std::mem::replace(&mut before, separator).as_bytes())?;
        output.append(line.as_bytes())
    })?;
    output.append(closing.as_bytes())?;
    output.commit().map(|()| verdict)
}

fn describe(plan: &Plan, reader: &mut Reader, id: EntryId) -> Attempt<Listed> {
    let archives = &plan.inputs.archives;
    let entry = archives.entry(id);
    let (bytes, stages) = if entry.tag == Tag::MODULE {
        let words = reader.module(id)?.words;
        let entry_points = shoal_targets::spirv::entry_points(&words).unwrap_or_default().into_iter();
        let stages = entry_points.map(|entry| ListedStage {
            stage: entry.stage.name(),
            entry: entry.name,
            module: None,
        });
        (words.len() * 4, stages.collect())
    } else if entry.tag.is_pipeline() {
        let stages = reader.own_stages(id)?.into_iter().map(|description| ListedStage {
            stage: description.stage(entry.tag).map_or("unknown", |stage| stage.name()),
            module: Some(description.module.to_string()),
            entry: description.name,
        });
        (reader.payload(id)?.len(), stages.collect())
    } else {
        (if entry.tag.is_known() { reader.payload(id)?.len() } else { 0 }, Vec::new())
    };
    let (archive, kind) =
        (archives.archive(id.archive).path.to_string_lossy().into_owned(), entry.tag.name());
    Ok(Listed {
        archive,
        kind,
        hash: entry.hash.to_string(),
        stored_bytes: entry.stored_bytes,
        bytes,
        stages,
    })
}

impl Listed {
    fn line(&self, archive: &str) -> String {
        let stage = |stage: &ListedStage| {
            format!("  {} {}", stage.stage, stage.module.as_ref().unwrap_or(&stage.entry))
        };
        let stages: String = self.stages.iter().map(stage).collect();
        let line = format!("{archive}{}  {:<19} {:>9}{stages}", self.hash, self.kind, self.bytes);
        console::printable(&line).replace('\n', " ") + "\n"
    }
}

fn extract(arguments: &ExtractArgs, threads: &Threads) -> Result<Verdict> {
    let (plan, folder) = (&archives_in(&arguments.inputs, threads)?, arguments.output.as_path());
    let names = OutputNames::assign(&plan.inputs.files, Naming::Stem { extension: "" });
    let folder_of =
        |file| if plan.inputs.files.len() > 1 { names.below(folder, file) } else { folder.into() };
    let mut claims = Claims::new();
    claims.write_folder("-o", Some(folder))?;
    claims.write_stems(&plan.inputs, folder_of, &["spv", "json"])?;
    std::fs::create_dir_all(folder).doing("create the folder", folder)?;
    interrupt::defer();
    let entries = plan.inputs.archives.archives().iter().flat_map(|archive| &archive.contents.entries);
    if arguments.all
        && let count @ 1.. = entries.filter(|entry| !entry.tag.is_known()).count()
    {
        console::warning(format_args!("--all leaves out {count} entries of a kind that Shoal does not know"));
    }
    let write = |(reader, _): &mut (Reader, _), unit: Unit| match extracted(plan, reader, unit, arguments) {
        Ok(Some((name, bytes))) => {
            output::write_file(&folder_of(unit.file).join(name), &bytes, output::Due::Always).map(|()| Ok(1))
        }
        other => Ok(other.map(|_| 0)),
    };
    let mut count = 0;
    let add = |written: usize| {
        count += written;
        Ok(())
    };
    let verdict = each_unit(plan, threads, write, add)?;
    console::summarise(format_args!("wrote {count} files to {}", folder.display())).map(|()| verdict)
}

/// The name and content of the entry's file, if it is to have one.
fn extracted(
    plan: &Plan,
    reader: &mut Reader,
    unit: Unit,
    arguments: &ExtractArgs,
) -> Attempt<Option<(String, Vec<u8>)>> {
    let (archives, id) = (&plan.inputs.archives, entry_of(plan, unit)?);
    let &Entry { tag, hash, .. } = archives.entry(id);
    Ok(if archives.archive(id.archive).contents.find(tag, hash) != Some(id.entry) {
        None
    } else if tag == Tag::MODULE {
        let bytes = reader.module(id)?.words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Some((format!("{hash}.spv"), bytes))
    } else if arguments.all {
        Some((format!("{hash}.{}.json", tag.name()), reader.payload(id)?.to_vec()))
    } else {
        None
    })
}
