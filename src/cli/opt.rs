//! `shoal opt`: optimised SPIR-V for a module, an archive, or a tree of them.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use shoal_components::job::{Options, Outcome};
use shoal_targets::Target;

use super::Verdict;
use super::ledger::{Extent, Ledger, Report, Reporter};
use super::options::{CompilerArgs, GlobalArgs, InputArgs, RecordArgs, SpecArgs};
use super::spirv_opt::Spellings;
use crate::api::flags::OwnFlags;
use crate::archive::{EntryEncoder, Rewriter};
use crate::engine::{Consumer, Engine, Origin, interrupt};
use crate::error::{Error, IoContext, Result};
use crate::input::{
    FileKind, InputFile, Inputs, Label, OutputNames, Overrides, Part, Plan, Problem, Selection,
};
use crate::output::{self, Claims, Due, OutputFile, Placement, console};

#[derive(Args, Debug)]
#[command(after_help = "spirv-opt's and fossilize-opt's flags work too, and mean what they mean there:
  -O, -Os, -Oconfig=FILE, --target-env=ENV, --strip-debug, --strip-nonsemantic, --strip-reflect,
  --freeze-spec-const, --set-spec-const-default-value, --compact-ids, --preserve-bindings,
  --preserve-interface, --preserve-spec-constants, --skip-validation, the layout flags,
  the passes that only optimise, --canonicalize-ids, --convert-relaxed-to-half,
  --descriptor-scalar-replacement, --flatten-decorations, --legalize-hlsl, --max-id-bound, --remove-duplicates,
  --remove-unused-interface-variables, --replace-invalid-opcode, --resolve-binding-conflicts,
  --split-combined-image-sampler, --spread-volatile-semantics, --trim-capabilities,
  --upgrade-memory-model, --wrap-opkill, --input-db, --output-db and --optimize-size.

Examples:
  shoal opt blur.spv -o blur.opt.spv
  shoal opt shaders/ -o optimised/ --strip --store results.db
  shoal opt shaders/ -o shaders/
  glslc -o - blur.comp | shoal opt -O - -o blur.spv

A game submits its original SPIR-V, so an optimised copy of its shader cache is of no use to the driver.")]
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
    fn own_flags(&self) -> OwnFlags {
        let Self { specialize, strip, remove_unused_bindings, .. } = *self;
        OwnFlags { specialize, strip, remove_unused_bindings }
    }

    fn writes_one_file(&self) -> bool {
        let is_folder = |path: &Path| !output::is_standard_stream(path) && path.is_dir();
        let names_folder = output::names_folder(&self.output) || is_folder(&self.output);
        self.input.manifest.is_empty()
            && !names_folder
            && matches!(&self.input.inputs[..], [only] if !is_folder(only))
    }
}

pub fn run(arguments: &OptArgs, spellings: &Spellings, global: &GlobalArgs) -> Result<Verdict> {
    let start = Instant::now();
    let flags = &spellings.flags;
    flags.check_against(arguments.own_flags())?;
    flags.warnings.iter().for_each(console::warning);
    let module = flags.module_options(arguments.own_flags());
    let base = Options { module, steps: flags.steps(), ..Options::default() };
    let options = arguments.compiler.options(Target::SPIRV, base)?;
    let (path, writes_one_file) = (arguments.output.as_path(), arguments.writes_one_file());
    let mut claims = arguments.record.claims()?;
    claims.read("-Oconfig", &spellings.configurations)?;
    let threads = global.threads();
    let mut plan = Plan::of_modules(arguments.input.discover(&mut claims, Some(path), &threads)?);
    let has_archives = !plan.inputs.archives.archives().is_empty();
    if has_archives && options.module.freeze_spec_constants {
        console::warning(
            "with their constants frozen, an archive's modules ignore its pipelines' specialisation data",
        );
    }
    if spellings.names_database && !(writes_one_file && has_archives) {
        return Err(Error::usage("--output-db writes one .foz archive, and needs one as its only input"));
    }
    let (destination, placements) = match writes_one_file {
        true => Destination::file(path, &plan.inputs, &mut claims)?,
        false => Destination::folder(path, &plan.inputs, &mut claims)?,
    };
    let all = plan.units.iter().copied().zip(plan.weights.iter().copied());
    (plan.units, plan.weights) =
        all.filter(|(unit, _)| placements[unit.file as usize] != Placement::Repeat).unzip();
    let store = arguments.record.open_store()?;
    if !writes_one_file && plan.has_readable_input() {
        std::fs::create_dir_all(path).doing("create the folder", path)?;
    }

    interrupt::defer();
    let (due, statistics) = (claims.due(&plan.inputs), arguments.record.stats.as_deref());
    let mut ledger =
        Ledger::new(start, Target::SPIRV, statistics, &claims, plan.inputs.due_of_all(due), global)?;
    let writer = ModuleWriter { plan: &plan, destination, placements, due, reporter: ledger.reporter() };
    let selection = Selection {
        whole_modules: true,
        environment: flags.environment(),
        specialization: Overrides::new(&[&flags.defaults[..], &arguments.spec.constants].concat()),
        ..Selection::default()
    };
    let engine = Engine {
        plan: &plan,
        selection: &selection,
        target: Target::SPIRV,
        options: &options,
        store: store.as_ref(),
    };
    let mut open_archive = None;
    engine.run(&threads, &writer, |Row { report, edit }| {
        edit.map_or(Ok(()), |edit| writer.apply(edit, &mut open_archive))?;
        report.map_or(Ok(()), |report| ledger.record(report))
    })?;
    let extent = if writes_one_file { Extent::OneModule } else { Extent::Jobs };
    ledger.close(if has_archives { Extent::MaybeNoJob } else { extent })
}

enum Destination<'a> {
    File(&'a Path),
    Folder(&'a Path, OutputNames<'a>),
}

impl<'a> Destination<'a> {
    fn file(path: &'a Path, inputs: &Inputs, claims: &mut Claims) -> Result<(Self, Vec<Placement>)> {
        // Another hard link of the input is another name, which alone is replaced.
        let is_same_name = |input: &InputFile| {
            let real = |path: &Path| output::real_path(path).ok();
            input.paths().any(|own| real(&own) == real(path))
        };
        let is_in_place = claims.write_result(path, inputs, |_| true)?.is_some_and(is_same_name);
        Ok((Self::File(path), vec![if is_in_place { Placement::InPlace } else { Placement::Apart }]))
    }

    fn folder(folder: &'a Path, inputs: &'a Inputs, claims: &mut Claims) -> Result<(Self, Vec<Placement>)> {
        claims.write_folder("-o", Some(folder))?;
        let names = OutputNames::mirror(&inputs.files, folder);
        let placements = claims.write_mirror(inputs, |file| names.below(folder, file))?;
        for ((number, file), &placement) in (0..).zip(&inputs.files).zip(&placements) {
            let input = file.path.display();
            if placement == Placement::Repeat {
                console::note(format_args!(
                    "{input}: it is linked to an earlier input, and optimised as that"
                ));
            } else if names.is_renamed(number) {
                let output = names.below(folder, number);
                console::warning(format_args!(
                    "{input}: its name is taken, so it goes to {}",
                    output.display()
                ));
            }
        }
        Ok((Self::Folder(folder, names), placements))
    }

    fn path(&self, file: u32) -> PathBuf {
        match self {
            Self::File(path) => path.into(),
            Self::Folder(folder, names) => names.below(folder, file),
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
    /// By input file.
    placements: Vec<Placement>,
    due: Due,
    reporter: Reporter,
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
                _ if self.is_in_place(file) && output::holds(&path, code) => {}
                _ if self.is_in_place(file) => self.create(file)?.commit_with(code)?,
                Destination::Folder(..) => output::write_file(&path, code, self.due_of(file))?,
                Destination::File(_) => output::write_named_file_if(&path, code, self.due_of(file))?,
            },
            (None, None) if label.unit.part == Part::WholeFile => is_written = self.carry_over(file)?,
            (_, None) => {}
        }
        let mut report = self.reporter.report(label, outcome, origin, is_written.then_some(&path));
        if is_written && code.is_none() {
            report.add_consequence("it is in the output unchanged, and no flag was applied to it");
        }
        Ok(Row { report: Some(report), edit })
    }

    fn finish_empty(&self, unit: usize) -> Option<Row> {
        let unit = self.plan.units[unit];
        let FileKind::Archive(archive) = self.plan.file(unit).kind else { return None };
        Some(Row { report: None, edit: Some(ArchiveEdit { file: unit.file, archive, replacement: None }) })
    }
}

impl<'a> ModuleWriter<'a> {
    fn is_in_place(&self, file: u32) -> bool {
        self.placements[file as usize] == Placement::InPlace
    }

    fn create(&self, file: u32) -> Result<OutputFile> {
        let path = self.destination.path(file);
        let output = match self.destination {
            _ if self.is_in_place(file) => {
                OutputFile::create_alone(&path)?.superseding(self.plan.inputs.files[file as usize].stamp)
            }
            Destination::File(_) => OutputFile::create_named(&path)?,
            Destination::Folder(..) => OutputFile::create(&path)?,
        };
        Ok(output.due(self.due_of(file)))
    }

    /// A file that is its own output cannot be stale.
    fn due_of(&self, file: u32) -> Due {
        if self.is_in_place(file) { Due::Never } else { self.plan.inputs.due_of(file, self.due) }
    }

    /// Copies a file that could not be optimised into the output folder. Returns whether it did.
    fn carry_over(&self, file: u32) -> Result<bool> {
        let Destination::Folder(..) = self.destination else { return Ok(false) };
        let input = &self.plan.inputs.files[file as usize];
        if self.is_in_place(file) {
            return Ok(input.stamp.is_some());
        }
        if let FileKind::Piped(bytes) = &input.kind {
            return output::write_file(&self.destination.path(file), bytes, self.due_of(file)).map(|()| true);
        }
        let original = match input.path.is_file().then(|| File::open(&input.path)) {
            Some(Ok(original)) => original,
            Some(Err(error)) => {
                return Problem::unreadable(&error).unless_of_host(&input.path).map(|_| false);
            }
            None => return Ok(false),
        };
        let mut copy = self.create(file)?;
        copy.append_all(BufReader::new(original), &input.path)?;
        copy.commit().map(|()| true)
    }

    fn apply(&self, edit: ArchiveEdit, open_archive: &mut Option<Rewriter<'a>>) -> Result<()> {
        let mut rewriter = match open_archive.take() {
            Some(rewriter) => rewriter,
            None => Rewriter::new(self.plan.inputs.archives.archive(edit.archive), self.create(edit.file)?)?,
        };
        match edit.replacement {
            Some((entry, bytes)) => rewriter.replace(entry, &bytes).map(|()| *open_archive = Some(rewriter)),
            None => rewriter.finish(),
        }
    }
}
