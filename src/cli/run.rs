//! `shoal run`: one dispatch of a compute shader, on buffers that are files.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use shoal_components::job::{Emit, EntryPoint, Job, Options, Product, Source};
use shoal_components::pipeline_state::PipelineState;
use shoal_components::{Failure, FailureKind, Stage};
use shoal_systems::reference::environment::{Effects, Launch, Slot, Work};
use shoal_systems::reference::interpreter;
use shoal_targets::{Executable, Profile, Target, Worker};

use super::Verdict;
use super::options::{CodeArgs, one_of};
use crate::error::{Error, IoContext, Result};
use crate::input::{Overrides, Problem, content};
use crate::output::{self, Claims, INPUT, console};
use crate::paths::has_extension;

const MAX_BUFFER_BYTES: u64 = 1 << 30;

#[derive(Args, Debug)]
#[command(after_help = "Example:
  shoal run sum.spv --target gfx900 --groups 4 --buffer 0=in.bin --buffer 1=zero.bin --save 1=out.bin")]
pub struct RunArgs {
    /// A SPIR-V module, a text IR file, or machine code as `shoal compile` writes it
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Where to run it [default: ir, or the target of compiled code]
    #[arg(long, value_parser = one_of([Target::IR].into_iter().chain(Target::all())))]
    target: Option<Target>,
    /// The number of workgroups
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_groups, default_value = "1")]
    groups: [u32; 3],
    /// A file with the push constants
    #[arg(long, value_name = "PATH")]
    push: Option<PathBuf>,
    /// A file with a buffer's contents, which is only read; repeatable
    #[arg(long = "buffer", value_name = "[SET:]BINDING=PATH", value_parser = parse_binding)]
    buffers: Vec<(Slot, PathBuf)>,
    /// Write a buffer's final contents to a file; repeatable
    #[arg(long = "save", value_name = "[SET:]BINDING=PATH", value_parser = parse_binding)]
    saves: Vec<(Slot, PathBuf)>,
    /// Give up after this many instructions, counting one for a whole subgroup
    #[arg(long, value_name = "N", default_value_t = 100_000_000)]
    max_steps: u64,
    #[command(flatten)]
    code: CodeArgs,
}

fn stopped(cause: impl ToString) -> Error {
    Failure::invalid(cause.to_string()).into()
}

pub fn run(arguments: &RunArgs) -> Result<Verdict> {
    arguments.claim_files()?;
    let launch = arguments.launch()?;
    let effects = match arguments.execute(&launch) {
        Err(Error::Shader(cause)) => {
            let kind = if cause.kind() == FailureKind::Unsupported { "unsupported: " } else { "" };
            console::error(format_args!("{}: {kind}{cause}", arguments.file.display()));
            return Ok(Verdict::SomeFailed);
        }
        result => result?,
    };
    for (slot, path) in &arguments.saves {
        output::write_named_file(path, effects.memory.bytes(launch.buffers[slot]))?;
    }
    Ok(Verdict::Done)
}

impl RunArgs {
    fn claim_files(&self) -> Result<()> {
        let mut claims = Claims::new();
        claims.read(INPUT, [&self.file])?;
        claims.read(INPUT, Target::all().filter_map(|target| self.interface_path(target)))?;
        claims.read("--push", &self.push)?;
        claims.read("--buffer", self.buffers.iter().map(|(_, path)| path))?;
        if !self.code.compiler.dump_after.is_empty() {
            claims.print("--dump-after")?;
        }
        claims.write("--save", self.saves.iter().map(|(_, path)| path))
    }

    /// The file beside the input, if that is named like an object of this target, and those have one.
    fn interface_path(&self, target: Target) -> Option<PathBuf> {
        let Profile { extension, interface_extension, .. } = target.profile();
        has_extension(&self.file, extension).then_some(self.file.with_extension(interface_extension?))
    }

    fn launch(&self) -> Result<Launch> {
        let mut launch = Launch {
            work: Work::Compute(self.groups),
            step_limit: Some(self.max_steps),
            ..Launch::default()
        };
        launch.push_constants = self.push.as_deref().map(read_buffer).transpose()?.unwrap_or_default();
        for (slot, path) in &self.buffers {
            if launch.buffers.insert(*slot, launch.memory.add(read_buffer(path)?)).is_some() {
                return Err(Error::usage(format!("--buffer names {slot} twice")));
            }
        }
        match self.saves.iter().find(|(slot, _)| !launch.buffers.contains_key(slot)) {
            Some((slot, _)) => Err(Error::usage(format!("--save names {slot}, which no --buffer does"))),
            None => Ok(launch),
        }
    }

    fn execute(&self, launch: &Launch) -> Result<Effects> {
        let refuse = |problem: Problem| match problem.is_shader {
            true => problem.failure.into(),
            false => Error::file(&self.file, problem),
        };
        let bytes =
            content::read_limited(File::open(&self.file).doing("read", &self.file)?, 0).map_err(refuse)?;
        let unbound = |slot| Error::usage(format!("the shader uses {slot}, which no --buffer names"));
        let mut reader =
            Worker::new(Target::IR, &Options { floats: self.code.compiler.floats(), ..Options::default() });
        let executable = match content::source_from_bytes(&bytes, &self.file) {
            Err(problem) if !problem.is_shader => self.load(bytes)?.ok_or_else(|| refuse(problem))?,
            source => {
                let (job, target) = (self.job(source.map_err(refuse)?)?, self.target.unwrap_or(Target::IR));
                let options = self.code.options(target, Emit::Object)?;
                if let Some(slot) =
                    reader.inspect(&job, |ir, _| interpreter::interface::unbound(ir, launch))?
                {
                    return Err(unbound(slot));
                }
                let mut dumps = String::new();
                let built = Worker::new(target, &options).build(&job, &mut dumps);
                console::print(dumps)?;
                built?
            }
        };
        match executable {
            Executable::Module(job) => {
                reader.inspect(&job, |ir, _| interpreter::run(ir, launch))?.map_err(stopped)
            }
            Executable::Machine(code) => match code.unbound(launch) {
                Some(slot) => Err(unbound(slot)),
                None => code.run(launch).map_err(stopped),
            },
        }
    }

    fn job(&self, source: Source) -> Result<Job> {
        let entries = match &source {
            Source::Spirv(words) => shoal_targets::spirv::entry_points(words)?,
            Source::Text(text) => vec![shoal_components::text::entry_point(text)],
        };
        let is_wanted = |entry: &&EntryPoint| self.code.entry.as_ref().is_none_or(|name| entry.name == *name);
        let mut fitting = entries.iter().filter(|entry| entry.stage == Stage::Compute).filter(is_wanted);
        let entry = match (fitting.next(), fitting.next()) {
            (Some(entry), None) => Some(entry.clone()),
            (first, _) => {
                let names: Vec<_> =
                    entries.iter().take(8).map(|entry| format!("{} ({})", entry.name, entry.stage)).collect();
                let need =
                    if first.is_some() { "--entry must choose one" } else { "no compute entry point fits" };
                return Err(Error::file(&self.file, format!("{need}; it has: {}", names.join(", "))));
            }
        };
        let overrides = Overrides::new(&self.code.spec.constants);
        overrides.meet(&source);
        overrides.warn_of_unmet();
        let state =
            PipelineState { specialization: self.code.spec.constants.clone(), ..PipelineState::default() };
        Ok(Job { source, entry, state: Arc::new(state) })
    }

    /// `None` if no target recognises the file.
    fn load(&self, bytes: Vec<u8>) -> Result<Option<Executable>> {
        let mut object = Product { bytes, ..Product::default() };
        for target in Target::all() {
            object.interface = self.interface_path(target).as_deref().map(read_interface).transpose()?;
            if !target.recognises(&object) {
                continue;
            }
            let compiler = &self.code.compiler;
            if !self.code.spelled().is_empty() || compiler.verify || !compiler.dump_after.is_empty() {
                return Err(Error::file(
                    &self.file,
                    "it is compiled already, so no flag of the compiler applies",
                ));
            }
            if self.target.is_some_and(|asked| asked != target) {
                return Err(Error::file(&self.file, format!("it runs only with --target {}", target.name())));
            }
            let entry = self.code.entry.clone().map(|name| EntryPoint { name, stage: Stage::Compute });
            return Ok(Some(target.load(&object, &Job { entry, ..Job::default() })?));
        }
        Ok(None)
    }
}

fn read_interface(path: &Path) -> Result<String> {
    let file = File::open(path).doing("read the interface", path)?;
    let text = content::read_limited(file, 0).map_err(|problem| Error::file(path, problem))?;
    Ok(String::from_utf8_lossy(&text).into())
}

fn read_buffer(path: &Path) -> Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path).doing("read", path)?, Vec::new());
    let stated_size = file.metadata().doing("read", path)?.len();
    if stated_size > MAX_BUFFER_BYTES
        || file.take(MAX_BUFFER_BYTES + 1).read_to_end(&mut bytes).doing("read", path)? as u64
            > MAX_BUFFER_BYTES
    {
        return Err(Error::file(path, "a buffer may hold at most 1 GiB"));
    }
    Ok(bytes)
}

fn parse_groups(text: &str) -> std::result::Result<[u32; 3], &'static str> {
    let counts: Option<Vec<u32>> = text.split(',').map(|count| count.trim().parse().ok()).collect();
    let counts =
        counts.filter(|counts| counts.len() <= 3).ok_or("expected up to three numbers, such as 4,2,1")?;
    Ok(std::array::from_fn(|axis| counts.get(axis).copied().unwrap_or(1)))
}

fn parse_binding(text: &str) -> std::result::Result<(Slot, PathBuf), &'static str> {
    let parse = || {
        let (name, path) = text.split_once('=').filter(|(_, path)| !path.is_empty())?;
        let (set, binding) = name.split_once(':').unwrap_or(("0", name));
        Some((Slot { set: set.parse().ok()?, binding: binding.parse().ok()?, index: 0 }, path.into()))
    };
    parse().ok_or("expected [SET:]BINDING=PATH, such as 0=input.bin")
}
