//! `shoal inspect`.

use std::path::{Path, PathBuf};

use clap::Args;
use shoal_components::job::{Emit, Job, Options, Outcome, Source};
use shoal_components::{Failure, Stage};
use shoal_targets::{Target, Worker};

use super::Verdict;
use super::options::{CodeArgs, GlobalArgs, InputArgs, one_of};
use crate::engine::map_in_order;
use crate::engine::threads::Threads;
use crate::error::{Error, IoContext, Result};
use crate::input::{Inputs, Label, Plan, Selection, Task, TaskReader, list_files};
use crate::inspect::difference::Difference;
use crate::inspect::layout::{Layout, ranking};
use crate::inspect::sources::{Finder, Newer};
use crate::inspect::{Inspection, page};
use crate::output::statistics::Status;
use crate::output::{Claims, Text, console, is_standard_output, is_standard_stream, write_named_file};
use crate::report::document;

const NAMES_SHOWN: usize = 5;

#[derive(Args, Debug)]
#[command(after_help = "Examples:
  shoal inspect blur.comp.spv --target gfx1030 --html blur.html
  glslc -g blur.comp -o - | shoal inspect - --against old.spv
  shoal inspect game.foz
  shoal inspect game.foz --only 1f3a.fragment --json")]
pub struct InspectArgs {
    #[command(flatten)]
    input: InputArgs,
    /// The GPU to compile for
    #[arg(long, value_parser = one_of(Target::machines()), default_value = Target::DEFAULT.name())]
    target: Target,
    /// Take the shader of this name, or else those whose names end with it or hold it
    #[arg(long, value_name = "NAME")]
    only: Option<String>,
    /// Show what has changed since this earlier version of the shader
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
    /// Also write a self-contained page, with the source beside the assembly
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print JSON, with every instruction
    #[arg(long)]
    json: bool,
    /// How many rows each list shows
    #[arg(long, value_name = "N", default_value = "10")]
    top: std::num::NonZeroUsize,
    /// Read source files that the module names from below this folder; repeatable
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,
    #[command(flatten)]
    code: CodeArgs,
}

pub fn run(arguments: &InspectArgs, global: &GlobalArgs) -> Result<Verdict> {
    let (mut claims, threads, target) = (Claims::new(), global.threads(), arguments.target);
    claims.write_text("--html", Text::Other, arguments.html.as_deref())?;
    if arguments.json {
        claims.print("--json")?;
    }
    if arguments.input.inputs.iter().chain(&arguments.against).filter(|path| is_standard_stream(path)).count()
        > 1
    {
        return Err(Error::usage("standard input can be only one of the inputs"));
    }
    let options = arguments.code.options(target, Emit::Profile)?;
    let folder = |path: &PathBuf| path.join(".").canonicalize().doing("read the folder", path);
    let session = Session {
        arguments,
        selection: arguments.code.selection(target, &options),
        options,
        source_folders: arguments.source_dir.iter().map(folder).collect::<Result<_>>()?,
        output_is_taken: claims.has_printer(),
    };
    let plan = Plan::of_pipelines(arguments.input.discover(&mut claims, None, &threads)?, &threads)?;
    let shaders = session.list(&plan, &threads)?;
    session.selection.specialization.warn_of_unmet();
    let shaders = match &arguments.only {
        Some(name) => matching(&shaders, name)
            .ok_or_else(|| Error::usage(format!("--only {name} matches none of {}", described(&shaders))))?,
        None => shaders,
    };
    match &shaders[..] {
        [shader] => session.show_one(&plan, shader, &mut claims, &threads),
        _ if arguments.html.is_some() || arguments.against.is_some() => {
            let flag = if arguments.html.is_some() { "--html" } else { "--against" };
            Err(Error::usage(format!(
                "{flag} is for one shader, so pick with --only among {}",
                described(&shaders)
            )))
        }
        _ => session.show_many(&plan, &shaders, &threads),
    }
}

/// A task, by its unit and its position there.
#[derive(Clone)]
struct Shader {
    unit: usize,
    position: usize,
    label: Label,
}

/// Those that fit the name best, if any do.
fn matching(shaders: &[Shader], name: &str) -> Option<Vec<Shader>> {
    let ends_with_part =
        |own: &str| own.strip_suffix(name).is_some_and(|start| start.ends_with(['/', '\\', '#', '@', '.']));
    let tests: [&dyn Fn(&str) -> bool; 3] = [&|own| own == name, &ends_with_part, &|own| own.contains(name)];
    let passing = |test: &dyn Fn(&str) -> bool| {
        Vec::from_iter(shaders.iter().filter(|own| test(&own.label.name)).cloned())
    };
    tests.into_iter().map(passing).find(|found| !found.is_empty())
}

fn described(shaders: &[Shader]) -> String {
    let names: String =
        shaders.iter().take(NAMES_SHOWN).map(|own| format!("\n  {}", own.label.name)).collect();
    let more = if shaders.len() > NAMES_SHOWN { "\n  ..." } else { "" };
    format!("the {} shader{}:{names}{more}", shaders.len(), if shaders.len() == 1 { "" } else { "s" })
}

struct Session<'a> {
    arguments: &'a InspectArgs,
    options: Options,
    selection: Selection,
    source_folders: Vec<PathBuf>,
    output_is_taken: bool,
}

struct Compiled {
    label: Label,
    job: Job,
    outcome: Outcome,
}

impl Session<'_> {
    /// Without what `--entry` leaves out.
    fn list(&self, plan: &Plan, threads: &Threads) -> Result<Vec<Shader>> {
        let (mut shaders, mut has_shader, mut first_problem) = (Vec::new(), false, None);
        let new_reader = || TaskReader::new(plan, &self.selection);
        map_in_order(
            threads,
            &plan.weights,
            new_reader,
            |reader, unit| Ok((unit, reader.tasks(unit))),
            |(unit, tasks)| {
                for (position, Task { label, shader }) in tasks.into_iter().enumerate() {
                    let problem = shader.err().filter(|problem| !problem.is_shader);
                    has_shader |= problem.is_none();
                    if let Some(problem) = &problem {
                        first_problem.get_or_insert_with(|| format!("{}: {problem}", label.name));
                    }
                    if problem
                        .is_none_or(|problem| Some(problem.failure.kind()) != Status::Skipped.failure_kind())
                    {
                        shaders.push(Shader { unit, position, label });
                    }
                }
                Ok(())
            },
        )?;
        let cause =
            first_problem.unwrap_or("found no SPIR-V module or text IR, loose or in an archive".into());
        if has_shader { Ok(shaders) } else { Err(Error::usage(format!("no usable input: {cause}"))) }
    }

    /// The shaders are of one unit.
    fn compile(
        &self,
        shaders: &[Shader],
        (reader, worker): &mut (TaskReader, Worker),
    ) -> Result<Vec<Compiled>> {
        let tasks = reader.tasks(shaders[0].unit).into_iter().enumerate();
        let wanted =
            tasks.filter(|task| shaders.binary_search_by_key(&task.0, |shader| shader.position).is_ok());
        let mut compiled = Vec::new();
        for (_, Task { label, shader }) in wanted {
            let (job, outcome) = match shader.and_then(|shader| reader.job(shader)) {
                Ok(job) => (job.clone(), worker.run(&[job]).remove(0)),
                Err(problem) => {
                    let failure = Some(problem.unless_of_host(&label.name)?.failure);
                    (Job::default(), Outcome { failure, ..Outcome::default() })
                }
            };
            compiled.push(Compiled { label, job, outcome });
        }
        Ok(compiled)
    }

    fn compile_one(&self, plan: &Plan, shader: &Shader) -> Result<Compiled> {
        let mut tools =
            (TaskReader::new(plan, &self.selection), Worker::new(self.arguments.target, &self.options));
        let compiled = self.compile(std::slice::from_ref(shader), &mut tools)?.pop();
        let compiled = compiled
            .ok_or_else(|| Error::file(shader.label.name.as_ref(), "it changed while it was read"))?;
        self.remark(&compiled.label, &compiled.outcome).map(|()| compiled)
    }

    fn remark(&self, label: &Label, outcome: &Outcome) -> Result<()> {
        let (name, status) = (&label.name, Status::of(outcome));
        outcome
            .product
            .warnings
            .iter()
            .for_each(|warning| console::warning(format_args!("{name}: {warning}")));
        if let Some(failure) = outcome.failure.as_ref().filter(|_| status.is_failure()) {
            console::error(format_args!("{name}: {}: {failure}", status.name()));
        }
        if !self.output_is_taken {
            return console::print(&outcome.product.dumps);
        }
        console::print_aside(&outcome.product.dumps);
        Ok(())
    }

    /// `None` for a shader that has no code. `claims` keeps the page from replacing a source file.
    fn inspect(
        &self,
        plan: &Plan,
        compiled: &Compiled,
        newer: Newer,
        claims: Option<&mut Claims>,
    ) -> Result<Option<Inspection>> {
        let (Compiled { label, job, outcome }, target) = (compiled, self.arguments.target);
        let words = if let Source::Spirv(words) = &job.source { &words[..] } else { &[] };
        let mut finder = Finder::new(&self.source_folders, &plan.file(label.unit).path, newer);
        let inspect =
            || Inspection::new(label.name.clone(), target, words, outcome, |file| finder.find(file));
        let inspection = outcome.failure.is_none().then(inspect);
        claims.map_or(Ok(()), |claims| claims.read("a source file", &finder.files_read)).map(|()| inspection)
    }

    fn show_one(
        &self,
        plan: &Plan,
        shader: &Shader,
        claims: &mut Claims,
        threads: &Threads,
    ) -> Result<Verdict> {
        let InspectArgs { against, html, json, top, .. } = self.arguments;
        let compiled = self.compile_one(plan, shader)?;
        let Some(mut inspection) = self.inspect(plan, &compiled, Newer::Warn, Some(claims))? else {
            return self.without_code(&compiled);
        };
        if let Some(path) = against {
            let (old_plan, old_shader) = self.find_partner(path, &shader.label, claims, threads)?;
            let old = self.compile_one(&old_plan, &old_shader)?;
            let Some(old) = self.inspect(&old_plan, &old, Newer::Refuse, Some(claims))? else {
                return self.without_code(&old);
            };
            inspection.against = Some(Difference::new(&old, &inspection));
        }
        if let Some(path) = html {
            write_named_file(path, page::page(&inspection, top.get()).as_bytes())?;
        }
        if *json {
            console::print(format_args!("{JSON_START}{}{JSON_END}", to_json(&inspection)))?;
        } else if !html.as_deref().is_some_and(is_standard_output) {
            console::print(document::text(&Layout::new(&inspection, top.get()).terminal()))?;
        }
        Ok(Verdict::Done)
    }

    fn without_code(&self, compiled: &Compiled) -> Result<Verdict> {
        if let Some(failure) =
            compiled.outcome.failure.as_ref().filter(|_| Status::of(&compiled.outcome) == Status::Skipped)
        {
            return Err(Error::usage(format!(
                "nothing to inspect: {} is skipped: {failure}",
                compiled.label.name
            )));
        }
        if self.arguments.json {
            console::print(format_args!("{JSON_START}{}{JSON_END}", compiled.failure_as_json()))?;
        }
        Ok(Verdict::SomeFailed)
    }

    /// OLD's only shader, or its only one of the same name behind the file's, of `--only`, or of the same stage.
    fn find_partner(
        &self,
        old: &Path,
        new: &Label,
        claims: &Claims,
        threads: &Threads,
    ) -> Result<(Plan, Shader)> {
        let inputs = Inputs::recognise(list_files(&[old.to_owned()], None)?, threads)?;
        claims.admit(&inputs)?;
        let plan = Plan::of_pipelines(inputs, threads)?;
        let shaders = self.list(&plan, threads)?;
        let own_name = new.name.rsplit(['/', '\\', '#']).next();
        let named = own_name
            .into_iter()
            .chain(self.arguments.only.as_deref())
            .filter_map(|name| matching(&shaders, name));
        let of_stage = shaders.iter().filter(|shader| shader.label.stage == new.stage).cloned().collect();
        let partner =
            [shaders.clone()].into_iter().chain(named).chain([of_stage]).find(|found| found.len() == 1);
        let mut partner = partner.ok_or_else(|| {
            Error::usage(format!(
                "--against finds no single partner for {} among {}",
                new.name,
                described(&shaders)
            ))
        })?;
        Ok((plan, partner.remove(0)))
    }

    /// JSON is written as it comes, since all the instructions of a large archive would not fit in memory.
    fn show_many(&self, plan: &Plan, shaders: &[Shader], threads: &Threads) -> Result<Verdict> {
        let InspectArgs { json, target, top, .. } = *self.arguments;
        let options =
            Options { emit: if json { Emit::Profile } else { Emit::Object }, ..self.options.clone() };
        let units: Vec<_> = shaders.chunk_by(|left, right| left.unit == right.unit).collect();
        let weights: Vec<_> = units.iter().map(|shaders| plan.weights[shaders[0].unit]).collect();
        let (mut ranked, mut separator, mut some_failed) = (Vec::new(), JSON_START, false);
        let finish = |mut compiled: Compiled| {
            let inspection = json.then(|| self.inspect(plan, &compiled, Newer::Warn, None)).transpose()?;
            let text = inspection.map(|own| own.as_ref().map_or_else(|| compiled.failure_as_json(), to_json));
            (compiled.outcome.product.bytes, compiled.outcome.product.profile) = Default::default();
            Ok((compiled.label, compiled.outcome, text))
        };
        map_in_order(
            threads,
            &weights,
            || (TaskReader::new(plan, &self.selection), Worker::new(target, &options)),
            |tools, unit| {
                self.compile(units[unit], tools)?.into_iter().map(finish).collect::<Result<Vec<_>>>()
            },
            |finished| {
                for (label, outcome, text) in finished {
                    self.remark(&label, &outcome)?;
                    some_failed |= Status::of(&outcome).is_failure();
                    ranked.extend(
                        outcome.failure.is_none().then_some((label.name, outcome.product.statistics)),
                    );
                    if let Some(text) = text {
                        console::print(format_args!("{}{text}", std::mem::replace(&mut separator, ",\n")))?;
                    }
                }
                Ok(())
            },
        )?;
        let is_empty = ranked.is_empty();
        if json {
            console::print(JSON_END)?;
        } else if !is_empty {
            console::print(document::text(&ranking(ranked, top.get())))?;
        }
        if is_empty && !some_failed {
            return Err(Error::usage(format!(
                "nothing to inspect: {} lacks the stage of every shader",
                target.name()
            )));
        }
        Ok(Verdict::of(some_failed))
    }
}

const JSON_START: &str = "{\"shaders\":[\n";
const JSON_END: &str = "\n]}\n";

fn to_json(inspection: &Inspection) -> String {
    serde_json::to_string(inspection).expect("it is plain data, and its keys are strings")
}

impl Compiled {
    fn failure_as_json(&self) -> String {
        let shader = serde_json::json!({
            "name": self.label.name,
            "stage": self.label.stage.map(Stage::name),
            "status": Status::of(&self.outcome).name(),
            "message": self.outcome.failure.as_ref().map(Failure::to_string),
            "instructions": [],
        });
        shader.to_string()
    }
}
