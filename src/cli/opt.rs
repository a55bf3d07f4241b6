//! `shoal opt`: optimised SPIR-V for a module, an archive, or a tree of them.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use shoal_components::job::{ModuleOptions, Options, Outcome};
use shoal_targets::Target;

use super::Verdict;
use super::ledger::{Ledger, Report};
use super::options::{CompilerArgs, GlobalArgs, InputArgs, RecordArgs, SpecArgs};
use super::spirv_opt::Spellings;
use crate::archive::{EntryEncoder, Rewriter};
use crate::engine::{Consumer, Engine, Origin};
use crate::error::{Error, IoContext, Result};
use crate::input::{FileKind, Label, Naming, OutputNames, Part, Plan, Selection};
use crate::output::{self, OutputFile};
use crate::store::Store;
use crate::{console, interrupt};

#[derive(Args, Debug)]
#[command(after_help = "spirv-opt's and fossilize-opt's flags work too, and mean what they mean there:
  -O, -Os, -Oconfig=FILE, --target-env=ENV, --strip-debug, --strip-nonsemantic, --strip-reflect,
  --freeze-spec-const, --set-spec-const-default-value, --compact-ids, --preserve-bindings,
  --preserve-interface, --preserve-spec-constants, --skip-validation, the layout flags,
  the passes that -O runs, --input-db, --output-db and --optimize-size.

Examples:
  shoal opt blur.spv -o blur.opt.spv
  shoal opt shaders/ -o optimised/ --strip --store results.db
  shoal opt game.foz -o game.foz
  glslc -o - blur.comp | shoal opt -O - -o blur.spv")]
pub struct OptArgs {
    #[command(flatten)]
    input: InputArgs,
    /// A file for one file, otherwise a folder; it may be the input, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Freeze all specialisation constants, and fold them
    #[arg(long)]
    specialize: bool,
    /// Remove names, lines and all other debug and reflection information
    #[arg(long)]
    strip: bool,
    /// Remove resource variables that no code uses
    #[arg(long)]
    remove_unused_bindings: bool,
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    record: RecordArgs,
    #[command(flatten)]
    compiler: CompilerArgs,
}

impl OptArgs {
    fn module_options(&self, spellings: &Spellings) -> ModuleOptions {
        let theirs = spellings.module_options();
        ModuleOptions {
            keep_code: theirs.keep_code && !(self.specialize || self.strip || self.remove_unused_bindings),
            freeze_spec_constants: theirs.freeze_spec_constants || self.specialize,
            strip_debug: theirs.strip_debug || self.strip,
            strip_non_semantic: theirs.strip_non_semantic || self.strip,
            remove_unused_bindings: theirs.remove_unused_bindings || self.remove_unused_bindings,
            ..theirs
        }
    }

    fn writes_one_file(&self) -> bool {
        let is_folder = |path: &Path| !output::is_standard_stream(path) && path.is_dir();
        let names_folder =
            self.output.to_string_lossy().ends_with(std::path::is_separator) || is_folder(&self.output);
        self.input.manifest.is_none()
            && !names_folder
            && matches!(&self.input.inputs[..], [only] if !is_folder(only))
    }
}

pub fn run(arguments: &OptArgs, spellings: &Spellings, global: &GlobalArgs) -> Result<Verdict> {
    let start = Instant::now();
    let base = Options { module: arguments.module_options(spellings), ..Options::default() };
    let options = arguments.compiler.options(Target::Spirv, base)?;
    let (path, writes_one_file) = (arguments.output.as_path(), arguments.writes_one_file());
    if !writes_one_file && output::is_standard_stream(path) {
        return Err(Error::usage("standard output takes one file; name a folder with -o"));
    }
    let store = arguments.record.store.as_deref().map(Store::open).transpose()?;
    let threads = global.threads();
    let plan = Plan::of_modules(arguments.input.discover(Some(path), &threads)?);
    let has_archives = !plan.inputs.archives.archives().is_empty();
    if has_archives && options.module.freeze_spec_constants {
        console::warning(
            "with their constants frozen, an archive's modules ignore its pipelines' specialisation data",
        );
    }
    let destination =
        if writes_one_file { Destination::File(path) } else { Destination::folder(path, &plan)? };

    interrupt::defer();
    let statistics = arguments.record.stats.as_deref();
    let output_is_taken =
        output::is_standard_output(path) || statistics.is_some_and(output::is_standard_output);
    let mut ledger = Ledger::new(start, statistics, output_is_taken, global.verbose > 0)?;
    let writer = ModuleWriter { plan: &plan, destination, wants_lines: statistics.is_some() };
    let selection = Selection {
        whole_modules: true,
        version_limit: spellings.version_limit(),
        specialization: arguments.spec.constants.clone(),
        ..Selection::default()
    };
    let engine = Engine {
        plan: &plan,
        selection: &selection,
        target: Target::Spirv,
        options: &options,
        store: store.as_ref(),
    };
    let mut open_archive = None;
    engine.run(&threads, &writer, |Row { report, edit }| {
        edit.map_or(Ok(()), |edit| writer.apply(edit, &mut open_archive))?;
        report.map_or(Ok(()), |report| ledger.record(report))
    })?;
    // An archive of pipelines alone is usable input here, though it has no jobs.
    ledger.close(has_archives || !writes_one_file, has_archives)
}

enum Destination<'a> {
    File(&'a Path),
    Folder(&'a Path, OutputNames<'a>),
}

impl<'a> Destination<'a> {
    fn folder(folder: &'a Path, plan: &'a Plan) -> Result<Self> {
        if plan.has_readable_input() {
            std::fs::create_dir_all(folder).doing("create the folder", folder)?;
        }
        let names = OutputNames::assign(&plan.inputs.files, Naming::Same);
        for (number, file) in (0..).zip(&plan.inputs.files).filter(|&(number, _)| names.is_renamed(number)) {
            let (input, output) = (file.path.display(), folder.join(names.of(number)));
            console::warning(format_args!("{input}: its name is taken, so it goes to {}", output.display()));
        }
        Ok(Self::Folder(folder, names))
    }

    fn path(&self, file: u32) -> PathBuf {
        match self {
            Self::File(path) => path.into(),
            Self::Folder(folder, names) => folder.join(names.of(file)),
        }
    }

    fn create(&self, file: u32) -> Result<OutputFile> {
        match self {
            Self::File(path) => OutputFile::create_named(path),
            Self::Folder(..) => OutputFile::create(&self.path(file)),
        }
    }
}

struct Row {
    report: Option<Report>,
    edit: Option<ArchiveEdit>,
}

/// Archives are written in order, so workers only prepare their entries.
struct ArchiveEdit {
    file: u32,
    archive: u32,
    /// An entry's place and its new bytes. Without them, the archive is complete.
    replacement: Option<(u32, Vec<u8>)>,
}

struct ModuleWriter<'a> {
    plan: &'a Plan,
    destination: Destination<'a>,
    wants_lines: bool,
}

impl Consumer for ModuleWriter<'_> {
    type Scratch = EntryEncoder;
    type Row = Row;

    fn rows_hold_code(&self) -> bool {
        !self.plan.inputs.archives.archives().is_empty()
    }

    fn needs_code(&self) -> bool {
        true
    }

    fn finish(
        &self,
        encoder: &mut EntryEncoder,
        label: Label,
        outcome: &Outcome,
        origin: Origin,
    ) -> Result<Row> {
        let (file, code) = (label.unit.file, outcome.failure.is_none().then_some(&outcome.product.bytes));
        let path = self.destination.path(file);
        let (mut edit, mut is_written) = (None, true);
        match (self.plan.entry(label.unit), code) {
            (Some(id), Some(code)) => {
                let words: Vec<u32> =
                    code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
                let hash = self.plan.inputs.archives.entry(id).hash;
                let entry = encoder.module(hash, &words, label.module_flags);
                edit = Some(ArchiveEdit { file, archive: id.archive, replacement: Some((id.entry, entry)) });
            }
            (None, Some(code)) => match self.destination {
                Destination::File(path) => output::write_named_file(path, code)?,
                Destination::Folder(..) => output::write_file(&path, code)?,
            },
            (None, None) if label.unit.part == Part::WholeFile => is_written = self.carry_over(file)?,
            (_, None) => {}
        }
        let report = Report::new(label, outcome, origin, is_written.then_some(&path), self.wants_lines);
        Ok(Row { report: Some(report), edit })
    }

    fn finish_empty(&self, unit: usize) -> Option<Row> {
        let unit = self.plan.units[unit];
        let FileKind::Archive(archive) = self.plan.file(unit).kind else { return None };
        Some(Row { report: None, edit: Some(ArchiveEdit { file: unit.file, archive, replacement: None }) })
    }
}

impl<'a> ModuleWriter<'a> {
    /// Copies a file that could not be optimised into the output folder. Returns whether it did.
    fn carry_over(&self, file: u32) -> Result<bool> {
        let Destination::Folder(..) = self.destination else { return Ok(false) };
        let input = &self.plan.inputs.files[file as usize];
        if let FileKind::Piped(bytes) = &input.kind {
            return output::write_file(&self.destination.path(file), bytes).map(|()| true);
        }
        let Some(original) = input.path.is_file().then(|| File::open(&input.path).ok()).flatten() else {
            return Ok(false);
        };
        let mut copy = self.destination.create(file)?;
        copy.append_all(BufReader::new(original), &input.path)?;
        copy.commit().map(|()| true)
    }

    fn apply(&self, edit: ArchiveEdit, open_archive: &mut Option<Rewriter<'a>>) -> Result<()> {
        let mut rewriter = match open_archive.take() {
            Some(rewriter) => rewriter,
            None => Rewriter::new(
                self.plan.inputs.archives.archive(edit.archive),
                self.destination.create(edit.file)?,
            )?,
        };
        match edit.replacement {
            Some((entry, bytes)) => rewriter.replace(entry, &bytes).map(|()| *open_archive = Some(rewriter)),
            None => rewriter.finish(),
        }
    }
}
