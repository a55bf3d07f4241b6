//! `shoal compile`: machine code and statistics for every entry point and pipeline stage.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Args, ValueEnum};
use shoal_components::job::{Emit, Outcome};
use shoal_targets::Target;

use super::Verdict;
use super::ledger::{Extent, Ledger, Report, Reporter};
use super::options::{CodeArgs, GlobalArgs, InputArgs, RecordArgs, one_of};
use crate::engine::trace::Recorder;
use crate::engine::{Consumer, Engine, Origin, interrupt};
use crate::error::{Error, IoContext, Result};
use crate::input::content::TEXT_IR_EXTENSION;
use crate::input::{Inputs, Label, Naming, OutputNames, Plan, Shard};
use crate::output::{self, Due, OutputFile, Text};

#[derive(Args, Debug)]
#[command(after_help = "Examples:
  shoal compile game.foz --stats stats.csv
  shoal compile shaders/ -o out --emit asm
  shoal compile shadercache/ --store results.db --shard 2/8 --stats part2.csv")]
pub struct CompileArgs {
    #[command(flatten)]
    input: InputArgs,
    /// The GPU to compile for
    #[arg(long, value_parser = one_of(Target::machines()), default_value = Target::DEFAULT.name())]
    target: Target,
    /// Write each job's code below this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t)]
    emit: Format,
    #[command(flatten)]
    record: RecordArgs,
    /// Write each batch's and each pass's time on each thread, for Perfetto
    #[arg(long, value_name = "FILE.json", conflicts_with = "verbose")]
    trace: Option<PathBuf>,
    /// Do only part K of N, for K from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    code: CodeArgs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
enum Format {
    /// An object file
    #[default]
    Obj,
    /// Assembly text
    Asm,
    /// Shoal's text IR
    Ir,
    /// A compute shader as a linked code object, for ROCm to load
    Hsaco,
}

pub fn run(arguments: &CompileArgs, global: &GlobalArgs) -> Result<Verdict> {
    let (start, target) = (Instant::now(), arguments.target);
    let (emit, extension) = match arguments.emit {
        Format::Obj => (Emit::Object, target.profile().extension),
        Format::Asm => (Emit::Assembly, "s"),
        Format::Ir => (Emit::Ir, TEXT_IR_EXTENSION),
        Format::Hsaco if target.profile().has_loadable_objects => (Emit::Loadable, "hsaco"),
        Format::Hsaco => return Err(Error::usage("--emit hsaco needs one of AMD's chips as --target")),
    };
    let options = arguments.code.options(target, emit)?;
    let interface_extension = target.profile().interface_extension.filter(|_| emit == Emit::Object);
    let (folder, mut claims) = (arguments.output.as_deref(), arguments.record.claims()?);
    claims.write_text("--trace", Text::Other, arguments.trace.as_deref())?;
    claims.write_folder("-o", folder)?;

    let recorder = arguments.trace.as_ref().map(|_| Recorder::for_all_threads()).transpose()?;
    let planning = tracing::trace_span!("plan").entered();
    let threads = global.threads();
    // Only text IR would be taken for input by the next run.
    let inputs = arguments.input.discover(&mut claims, folder.filter(|_| emit == Emit::Ir), &threads)?;
    let mut plan = Plan::of_pipelines(inputs, &threads)?;
    let shard = arguments.shard.filter(|_| plan.has_readable_input());
    if let Some(shard) = shard {
        plan.keep_shard(shard);
    }
    let destination =
        folder.map(|folder| (folder, OutputNames::assign(&plan.inputs.files, Naming::Stem { extension })));
    if let Some((folder, names)) = &destination {
        let extensions: Vec<_> = interface_extension.into_iter().chain([extension]).collect();
        claims.write_stems(&plan.inputs, |file| names.below(folder, file), &extensions)?;
    }
    let store = arguments.record.open_store()?;
    if let Some(folder) = folder.filter(|_| plan.has_readable_input()) {
        std::fs::create_dir_all(folder).doing("create the folder", folder)?;
    }

    interrupt::defer();
    let trace = arguments.trace.as_deref().map(OutputFile::create_named).transpose()?;
    let (inputs, due) = (&plan.inputs, claims.due(&plan.inputs));
    let statistics = arguments.record.stats.as_deref();
    let mut ledger = Ledger::new(start, target, statistics, &claims, inputs.due_of_all(due), global)?;
    let reporter = ledger.reporter();
    let writer = CodeWriter { inputs, due, destination, extension, interface_extension, reporter };
    let selection = arguments.code.selection(target, &options);
    let engine =
        Engine { plan: &plan, selection: &selection, target, options: &options, store: store.as_ref() };
    drop(planning);
    engine.run(&threads, &writer, |report| ledger.record(report))?;
    if let Some((file, recorder)) = trace.zip(recorder) {
        file.commit_with(&recorder.to_json())?;
    }
    ledger.close(if shard.is_some() { Extent::MaybeNoJob } else { Extent::Jobs })
}

struct CodeWriter<'a> {
    inputs: &'a Inputs,
    due: Due,
    destination: Option<(&'a Path, OutputNames<'a>)>,
    extension: &'static str,
    interface_extension: Option<&'static str>,
    reporter: Reporter,
}

impl Consumer for CodeWriter<'_> {
    type Scratch = ();
    type Row = Report;

    fn needs_code(&self) -> bool {
        self.destination.is_some()
    }

    fn finish(&self, (): &mut (), label: Label, outcome: &Outcome, origin: Origin) -> Result<Report> {
        let path = self.destination.as_ref().filter(|_| outcome.failure.is_none()).map(|(folder, names)| {
            let mut path = names.below(folder, label.unit.file).into_os_string();
            path.push([&label.output_suffix, ".", self.extension].concat());
            PathBuf::from(path)
        });
        if let Some(path) = &path {
            let due = self.inputs.due_of(label.unit.file, self.due);
            if let (Some(interface), Some(extension)) = (&outcome.product.interface, self.interface_extension)
            {
                output::write_file(&path.with_extension(extension), interface.as_bytes(), due)?;
            }
            output::write_file(path, &outcome.product.bytes, due)?;
        }
        Ok(self.reporter.report(label, outcome, origin, path.as_deref()))
    }
}
