//! The command line.

mod argument_files;
mod bench;
mod cache;
mod check;
mod compile;
mod inspect;
mod ledger;
mod opt;
mod options;
mod report;
mod run;
mod spirv_opt;
mod upkeep;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use shoal_targets::{Profile, Target};
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use self::options::GlobalArgs;
use self::spirv_opt::{Guise, Spellings};
pub use crate::engine::allocator::Allocator;
use crate::engine::interrupt;
use crate::error::{Error, IoContext, Result};
use crate::output::{Claims, console};

/// A batch shader compiler: SPIR-V and Fossilize archives to optimised SPIR-V or GPU machine code
#[derive(Parser, Debug)]
#[command(name = "shoal", version, propagate_version = true)]
#[command(after_help = "Examples:
  shoal compile game.foz --stats stats.csv
  shoal opt shaders/ -o optimised/
  shoal cache list game.foz

An argument @FILE stands for the arguments in that file.

Exit codes: 0, all done; 1, some shader failed and all the others are done;
2, wrong usage, no usable input, or a file that cannot be written.")]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArgs,
}

#[derive(Subcommand, Debug)]
enum Command {
    /// Compile shaders to GPU machine code, with statistics
    Compile(compile::CompileArgs),
    /// Optimise SPIR-V modules and archives, as spirv-opt and fossilize-opt do
    Opt(opt::OptArgs),
    /// Run a compute shader in the interpreter, or compiled in an emulator
    Run(run::RunArgs),
    /// Run shaders before and after compiling, and compare all that they write
    Check(check::CheckArgs),
    /// Show where one shader's cycles and registers go, by source line
    Inspect(inspect::InspectArgs),
    /// Summarise a statistics file, or compare two
    Report(report::ReportArgs),
    /// Measure how fast this host compiles, on one thread and on many
    Bench(bench::BenchArgs),
    /// List the targets, each with its chip, stages and wave sizes
    #[command(after_help = "Example:\n  shoal targets")]
    Targets,
    /// List, extract, pack and merge Fossilize archives
    #[command(subcommand)]
    #[command(after_help = "Examples:
  shoal cache list game.foz
  shoal cache extract game.foz -o modules/
  shoal cache pack shaders/ -o shaders.foz
  shoal cache merge monday.foz tuesday.foz -o all.foz

Of a Steam shader cache, `shoal compile` gives statistics, and `merge` a copy with each entry once.")]
    Cache(cache::CacheCommand),
    /// Inspect, prune and merge the files of --store
    #[command(subcommand)]
    #[command(after_help = "Examples:
  shoal store prune results.db --unused-for 30
  shoal store merge part*.db -o results.db")]
    Store(upkeep::StoreCommand),
    /// Merge the files of --stats
    #[command(subcommand)]
    #[command(after_help = "Example:\n  shoal stats merge part*.csv -o stats.csv")]
    Stats(upkeep::StatsCommand),
    /// Print the completion script for a shell
    #[command(
        after_help = "Example:\n  shoal completions bash > ~/.local/share/bash-completion/completions/shoal"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each command
    #[command(after_help = "Examples:\n  shoal man | man -l -\n  shoal man -o ~/.local/share/man/man1")]
    Man {
        /// The folder to write all pages to
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
}

/// How a command that ran to its end went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Done,
    /// Some shader failed, mismatched or regressed, and all the others are done.
    SomeFailed,
}

impl Verdict {
    fn of(some_failed: bool) -> Self {
        if some_failed { Self::SomeFailed } else { Self::Done }
    }
}

pub fn main() -> ExitCode {
    let result = std::panic::catch_unwind(|| run(std::env::args_os().collect()));
    match result.unwrap_or(Err(Error::Panicked)) {
        Ok(Verdict::Done) => ExitCode::SUCCESS,
        Ok(Verdict::SomeFailed) => ExitCode::FAILURE,
        Err(error) => {
            console::error(error);
            interrupt::resume();
            ExitCode::from(2)
        }
    }
}

fn run(arguments: Vec<OsString>) -> Result<Verdict> {
    let (spellings, arguments) = take_spellings(argument_files::expand(arguments)?)?;
    let CommandLine { command, global } = parse(&arguments);
    if global.quiet {
        console::be_quiet();
    }
    start_logging(global.verbose);
    match &command {
        Command::Compile(arguments) => compile::run(arguments, &global),
        Command::Opt(arguments) => opt::run(arguments, &spellings, &global),
        Command::Run(arguments) => run::run(arguments),
        Command::Check(arguments) => check::run(arguments, &global),
        Command::Inspect(arguments) => inspect::run(arguments, &global),
        Command::Report(arguments) => report::run(arguments),
        Command::Bench(arguments) => bench::run(arguments, &global),
        Command::Targets => print_targets(),
        Command::Cache(command) => cache::run(command, &global),
        Command::Store(command) => upkeep::run_store(command),
        Command::Stats(command) => upkeep::run_stats(command),
        Command::Completions { shell } => print_completions(*shell),
        Command::Man { output } => write_manual(output.as_deref()),
    }
}

/// Build systems call `opt` and `compile` for each file, so those are first tried without describing the others.
fn parse(arguments: &[OsString]) -> CommandLine {
    fn alone<Own: Args>(arguments: &[OsString], command: fn(Own) -> Command) -> Option<CommandLine> {
        let flags = GlobalArgs::augment_args(Own::augment_args(clap::Command::new("shoal")));
        let matches = allow_overrides(flags).try_get_matches_from(&arguments[1..]).ok()?;
        let command = command(Own::from_arg_matches(&matches).ok()?);
        Some(CommandLine { command, global: GlobalArgs::from_arg_matches(&matches).ok()? })
    }
    let parsed = match arguments.get(1).and_then(|name| name.to_str()) {
        Some("opt") => alone(arguments, Command::Opt),
        Some("compile") => alone(arguments, Command::Compile),
        _ => None,
    };
    parsed.unwrap_or_else(|| {
        let matches = allow_overrides(CommandLine::command()).get_matches_from(arguments);
        CommandLine::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    })
}

/// A later setting overrides an earlier one. A second file or shader is refused, as the first would be ignored.
fn allow_overrides(command: clap::Command) -> clap::Command {
    let allow = |flag: Arg| {
        let names_file = flag.get_value_parser().type_id() == std::any::TypeId::of::<PathBuf>();
        let id = flag.get_id().clone();
        let is_setting = !names_file && !flag.is_positional() && !["entry", "only"].contains(&id.as_str());
        match flag.get_action() {
            ArgAction::Set | ArgAction::SetTrue if is_setting => flag.overrides_with(id),
            _ => flag,
        }
    };
    command.mut_args(allow).mut_subcommands(allow_overrides)
}

/// Makes a call by another tool's name one of `opt`, and takes that tool's flags out of any call of `opt`.
fn take_spellings(mut arguments: Vec<OsString>) -> Result<(Spellings, Vec<OsString>)> {
    let guise = arguments.first().map_or(Guise::Shoal, |program| Guise::of(program.as_ref()));
    if guise != Guise::Shoal {
        arguments.splice(..1, ["shoal".into(), "opt".into()]);
    }
    let is_command = |argument: &OsString| {
        argument.to_str().is_some_and(|name| name == "help" || Command::has_subcommand(name))
    };
    let place = (1..arguments.len()).find(|&place| is_command(&arguments[place]));
    let Some(place) = place.filter(|&place| arguments[place] == "opt") else {
        return Ok((Spellings::default(), arguments));
    };
    let (spellings, own) = spirv_opt::translate(arguments.split_off(place + 1), guise)?;
    arguments.extend(own);
    Ok((spellings, arguments))
}

fn start_logging(verbosity: u8) {
    if verbosity == 0 {
        // A pass that panics fails its shader, whose row has the message. `main` reports any other panic.
        std::panic::set_hook(Box::new(|_| {}));
        return;
    }
    tracing_subscriber::fmt()
        .with_max_level(if verbosity == 1 { Level::DEBUG } else { Level::TRACE })
        .with_span_events(FmtSpan::CLOSE)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(io::stderr)
        .init();
}

fn print_targets() -> Result<Verdict> {
    fn listed(items: &[impl ToString]) -> String {
        let words: Vec<_> = items.iter().map(ToString::to_string).collect();
        if words.is_empty() { "any".into() } else { words.join(",") }
    }
    let line = |[name, chip, stages, waves]: [&str; 4]| format!("{name:10} {chip:30} {stages:24} {waves}\n");
    let mut text = line(["target", "chip", "stages", "wave sizes"]);
    for target in Target::all() {
        let Profile { chip, wave_sizes, .. } = target.profile();
        text += &line([target.name(), chip, &listed(target.stages()), &listed(wave_sizes)]);
    }
    console::print(text).map(|()| Verdict::Done)
}

fn print_completions(shell: clap_complete::Shell) -> Result<Verdict> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "shoal", &mut script);
    console::print(String::from_utf8_lossy(&script)).map(|()| Verdict::Done)
}

fn write_manual(folder: Option<&Path>) -> Result<Verdict> {
    let command = CommandLine::command();
    Claims::new().write_folder("-o", folder)?;
    match folder {
        Some(folder) => {
            std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(command, folder))
                .doing("write to", folder)?;
        }
        None => clap_mangen::Man::new(command).render(&mut io::stdout()).map_err(Error::StandardOutput)?,
    }
    Ok(Verdict::Done)
}
