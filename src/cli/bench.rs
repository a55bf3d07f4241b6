//! `shoal bench`: how fast this host compiles, on one thread and on many.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use shoal_components::job::{Emit, Job};
use shoal_targets::Target;

use super::Verdict;
use super::options::{CodeArgs, GlobalArgs, InputArgs, one_of};
use crate::bench::page::{Page, Table};
use crate::bench::{Method, ShaderTime, measure, time_each, workload};
use crate::engine::threads::Threads;
use crate::error::{Error, Result};
use crate::input::{Plan, TaskReader};
use crate::output::{self, Claims, Text, console};

const BUILT_IN_DURATION: Duration = Duration::from_secs(3);

#[derive(Args, Debug)]
#[command(after_help = "Examples:
  shoal bench
  shoal bench --duration 30 --threads 1,64,128
  shoal bench game.foz --target spirv --json --html bench.html")]
pub struct BenchArgs {
    /// Modules, archives or folders [default: a built-in workload]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// What to compile to
    #[arg(long, value_parser = one_of(Target::all()), default_value = Target::DEFAULT.name())]
    target: Target,
    /// Timed runs for each number of threads
    #[arg(long, value_name = "N", default_value = "5")]
    repeats: NonZeroUsize,
    /// How long those runs take together, at least [default: 3, or with INPUT 0]
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// The numbers of threads to run on [default: 1, 2, 4 and so on, up to -j]
    #[arg(long, value_name = "N,N...", value_delimiter = ',')]
    threads: Vec<NonZeroUsize>,
    /// Add each shader's time, compiled alone, to the JSON
    #[arg(long, requires = "json")]
    each: bool,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    /// Write a page with plots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    code: CodeArgs,
}

pub fn run(arguments: &BenchArgs, global: &GlobalArgs) -> Result<Verdict> {
    let target = arguments.target;
    let (options, threads) = (arguments.code.options(target, Emit::Object)?, global.threads());
    let (method, mut claims) = (arguments.method(global, &threads)?, Claims::new());
    claims.write_text("--html", Text::Other, arguments.html.as_deref())?;
    if arguments.json {
        claims.print("--json")?;
    }
    if !options.dump_after.is_empty() {
        return Err(Error::usage("bench prints no IR; use --dump-after with compile or opt"));
    }
    let (jobs, some_unreadable) = if arguments.inputs.is_empty() {
        if arguments.code.entry.is_some() || !arguments.code.spec.constants.is_empty() {
            return Err(Error::usage("--entry and --spec need an INPUT; the built-in workload is fixed"));
        }
        (workload::jobs(), false)
    } else {
        arguments.read_jobs(&mut claims, &threads)?
    };
    if jobs.is_empty() {
        return Err(Error::usage("the input has no shader"));
    }
    let (names, jobs): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
    let mut measurement = measure(target, &options, &jobs, &method)?;
    if arguments.each {
        let times = names.into_iter().zip(time_each(target, &options, &jobs, method.repeats));
        measurement.each = times.map(|(name, seconds)| ShaderTime { name, seconds }).collect();
    }
    if let Some(path) = &arguments.html {
        output::write_named_file(path, Page(&measurement).to_string().as_bytes())?;
    }
    match arguments.json {
        true => console::print_json(&measurement)?,
        false if claims.has_printer() => console::print_aside(Table(&measurement)),
        false => console::print(Table(&measurement))?,
    }
    Ok(Verdict::of(some_unreadable || measurement.failed > 0))
}

fn parse_duration(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds, such as 30 or 0.5")
}

impl BenchArgs {
    fn method(&self, global: &GlobalArgs, threads: &Threads) -> Result<Method> {
        let mut thread_counts: Vec<usize> = self.threads.iter().map(|count| count.get()).collect();
        if thread_counts.is_empty() {
            let doublings = std::iter::successors(Some(1), |count: &usize| count.checked_mul(2));
            thread_counts
                .extend(doublings.take_while(|&count| count < threads.count()).chain([threads.count()]));
        } else if global.jobs.is_some() {
            return Err(Error::usage("--threads and -j both say how many threads to use; give one of them"));
        }
        thread_counts.sort_unstable();
        thread_counts.dedup();
        let default = if self.inputs.is_empty() { BUILT_IN_DURATION } else { Duration::ZERO };
        Ok(Method { thread_counts, repeats: self.repeats.get(), duration: self.duration.unwrap_or(default) })
    }

    /// Each job with its name, and whether some input could not be read.
    fn read_jobs(&self, claims: &mut Claims, threads: &Threads) -> Result<(Vec<(String, Job)>, bool)> {
        let inputs = InputArgs { inputs: self.inputs.clone(), manifest: Vec::new() }
            .discover(claims, None, threads)?;
        let plan = if self.target.is_machine() {
            Plan::of_pipelines(inputs, threads)?
        } else {
            Plan::of_modules(inputs)
        };
        let selection = self.code.selection(self.target, &self.code.options(self.target, Emit::Object)?);
        let (mut reader, mut jobs, mut some_unreadable) =
            (TaskReader::new(&plan, &selection), Vec::new(), false);
        for unit in 0..plan.weights.len() {
            for task in reader.tasks(unit) {
                match task.shader.and_then(|shader| reader.job(shader)) {
                    Ok(job) => jobs.push((task.label.name, job)),
                    Err(problem) => {
                        let problem = problem.unless_of_host(&task.label.name)?;
                        console::error(format!(
                            "{}: {}",
                            console::printable(&task.label.name),
                            problem.failure
                        ));
                        some_unreadable = true;
                    }
                }
            }
        }
        selection.specialization.warn_of_unmet();
        Ok((jobs, some_unreadable))
    }
}
