//! `shoal check`: whether compiled shaders compute what their sources do.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;
use std::sync::{Mutex, PoisonError};

use ahash::AHashMap;
use clap::Args;
use serde::Serialize;
use shoal_components::job::Emit;
use shoal_components::{Failure, FailureKind, Stage};
use shoal_targets::Target;

use super::Verdict;
use super::options::{CodeArgs, GlobalArgs, InputArgs, one_of};
use crate::check::{Checker, Finding};
use crate::engine::map_in_order;
use crate::error::{Error, Result};
use crate::input::{Label, Part, Plan, Task, TaskReader};
use crate::output::{Claims, console};
use crate::store::digest::Digest;

const REASONS_SHOWN: usize = 8;

#[derive(Args, Debug)]
#[command(after_help = "Examples:
  shoal check game.foz --max-regs 32
  shoal check shaders/ --target spirv --seed 2 --json")]
pub struct CheckArgs {
    #[command(flatten)]
    input: InputArgs,
    /// The output to check
    #[arg(long, value_parser = one_of(Target::all()), default_value = Target::DEFAULT.name())]
    target: Target,
    /// Chooses the inputs that the shaders run on
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print the counts, and each shader's result, as JSON
    #[arg(long)]
    json: bool,
    /// Check only the shader that the results call NAME
    #[arg(long, value_name = "NAME")]
    only: Option<String>,
    #[command(flatten)]
    code: CodeArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Matched,
    Mismatched,
    Failed,
    NotRun,
    Skipped,
}

impl Status {
    fn name(self) -> &'static str {
        ["matched", "mismatched", "failed", "not run", "skipped"][self as usize]
    }
}

#[derive(Serialize)]
struct Row {
    name: String,
    stage: Option<&'static str>,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    compared: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pass: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    /// The reason without its place.
    #[serde(skip)]
    cause: Option<String>,
    #[serde(skip)]
    is_shader: bool,
    #[serde(skip)]
    dumps: String,
}

#[derive(Default, Serialize)]
struct Results {
    matched: usize,
    mismatched: usize,
    not_run: usize,
    failed: usize,
    skipped: usize,
    seed: u64,
    shaders: Vec<Row>,
    #[serde(skip)]
    causes: BTreeMap<(Status, String), usize>,
    #[serde(skip)]
    has_shader: bool,
}

pub fn run(arguments: &CheckArgs, global: &GlobalArgs) -> Result<Verdict> {
    let options = arguments.code.options(arguments.target, Emit::Object)?;
    let (threads, selection) = (global.threads(), arguments.code.selection(arguments.target, &options));
    let plan = Plan::of_pipelines(arguments.input.discover(&mut Claims::new(), None, &threads)?, &threads)?;
    let session = Session { arguments, plan: &plan, known: Mutex::default() };
    let mut results = Results { seed: arguments.seed, ..Results::default() };
    map_in_order(
        &threads,
        &plan.weights,
        || (TaskReader::new(&plan, &selection), Checker::new(arguments.target, &options, arguments.seed)),
        |(reader, checker), unit| {
            let is_wanted = |task: &Task| arguments.only.as_ref().is_none_or(|name| task.label.name == *name);
            let tasks = reader.tasks(unit).into_iter().filter(is_wanted);
            tasks.map(|task| session.check(task, reader, checker)).collect::<Result<Vec<_>>>()
        },
        |rows| rows.into_iter().try_for_each(|row| results.record(row, arguments, global)),
    )?;
    selection.specialization.warn_of_unmet();
    if !results.has_shader {
        return Err(Error::usage("no usable input"));
    }
    if arguments.json {
        console::print_json(&results)?;
    } else if !console::is_quiet() {
        console::print(results.summary())?;
    }
    if results.matched + results.mismatched + results.failed == 0 {
        return Err(Error::usage("nothing was compared: every shader was skipped or could not be run"));
    }
    Ok(Verdict::of(results.mismatched + results.failed > 0))
}

struct Session<'a> {
    arguments: &'a CheckArgs,
    plan: &'a Plan,
    /// A duplicate gets the same inputs, so it need not run again.
    known: Mutex<AHashMap<Digest, Finding>>,
}

impl Session<'_> {
    fn check(
        &self,
        Task { label, shader }: Task,
        reader: &mut TaskReader,
        checker: &mut Checker,
    ) -> Result<Row> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let finding = shader.and_then(|shader| {
            let key = shader.digest(&Digest::of(&()));
            if let Some(finding) = known().get(&key) {
                return Ok(finding.clone());
            }
            let _span = tracing::trace_span!("check", shader = label.name).entered();
            let finding = checker.check(&reader.job(shader)?);
            known().insert(key, finding.clone());
            Ok(finding)
        });
        let finding = match finding {
            Err(problem) => Err(problem.unless_of_host(&label.name)?),
            found => found,
        };
        let is_shader = finding.as_ref().map_or_else(|problem| problem.is_shader, |_| true);
        let (status, compared, mismatch, failure) =
            match finding.unwrap_or_else(|problem| Finding::Failed(problem.failure)) {
                Finding::Matched { compared } => (Status::Matched, Some(compared), None, None),
                Finding::Mismatched { difference, pass } => {
                    (Status::Mismatched, None, Some((difference, pass)), None)
                }
                Finding::NotRun(reason) => (Status::NotRun, None, None, Some(reason)),
                Finding::Failed(reason) if reason.kind() == FailureKind::Skipped => {
                    (Status::Skipped, None, None, Some(reason))
                }
                Finding::Failed(reason) => (Status::Failed, None, None, Some(reason)),
            };
        let (difference, pass) = mismatch.unzip();
        Ok(Row {
            command: pass.as_ref().map(|_| self.repeating_command(&label)),
            name: label.name,
            stage: label.stage.map(Stage::name),
            status,
            compared,
            reason: difference.or(failure.as_ref().map(Failure::to_string)),
            pass,
            cause: failure.map(|failure| failure.cause().to_owned()),
            is_shader,
            dumps: std::mem::take(&mut checker.dumps),
        })
    }

    fn repeating_command(&self, label: &Label) -> String {
        let CheckArgs { input, target, seed, code, .. } = self.arguments;
        let file = self.plan.file(label.unit);
        let mut words: Vec<OsString> = vec!["shoal".into(), "check".into()];
        // A pipeline may take its modules from other archives, and a variant its constants from the manifest.
        if label.unit.part == Part::WholeFile && file.variant.is_none() {
            words.push(file.path.clone().into());
        } else {
            words.extend(input.inputs.iter().map(OsString::from));
            words.extend(input.manifest.iter().flat_map(|manifest| ["--manifest".into(), manifest.into()]));
        }
        if label.name != file.path.to_string_lossy() {
            words.extend(["--only", &label.name].map(OsString::from));
        }
        words.extend(["--target", target.name(), "--seed", &seed.to_string()].map(OsString::from));
        words.extend(code.spelled().into_iter().map(OsString::from));
        shell_words::join(words.iter().map(|word| word.to_string_lossy()))
    }
}

impl Results {
    fn record(&mut self, mut row: Row, arguments: &CheckArgs, global: &GlobalArgs) -> Result<()> {
        *[&mut self.matched, &mut self.mismatched, &mut self.failed, &mut self.not_run, &mut self.skipped]
            [row.status as usize] += 1;
        self.has_shader |= row.is_shader;
        if let Some(cause) = row.cause.take() {
            *self.causes.entry((row.status, cause)).or_default() += 1;
        }
        let reason = row.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let mut line = format!("{}: {}{reason}", row.name, row.status.name());
        if let (Some(pass), Some(command)) = (&row.pass, &row.command) {
            write!(line, "\n  first changed by: {pass}\n  repeat with: {command}").ok();
        }
        if row.status == Status::Failed {
            console::error(&line);
        }
        if arguments.json {
            console::print_aside(std::mem::take(&mut row.dumps));
            self.shaders.push(row);
            return Ok(());
        }
        console::print(&row.dumps)?;
        match row.status {
            Status::Failed => Ok(()),
            Status::NotRun if console::is_quiet() => Ok(()),
            Status::Matched | Status::Skipped if global.verbose == 0 => Ok(()),
            _ => console::print(console::printable(&line) + "\n"),
        }
    }

    fn summary(&self) -> String {
        let Self { matched, mismatched, not_run, failed, skipped, .. } = self;
        let mut text = format!("{matched} matched, {mismatched} mismatched, {not_run} not run");
        for (count, status) in [(failed, Status::Failed), (skipped, Status::Skipped)] {
            if *count > 0 {
                write!(text, ", {count} {}", status.name()).ok();
            }
        }
        let mut causes: Vec<_> = self.causes.iter().collect();
        causes.sort_by_key(|&((status, _), &count)| (*status == Status::Skipped, Reverse(count)));
        for ((status, cause), count) in causes.into_iter().take(REASONS_SHOWN) {
            write!(text, "\n{count:>8}  {}: {}", status.name(), console::printable(cause)).ok();
        }
        text + "\n"
    }
}
