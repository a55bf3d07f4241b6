//! Groups of flags that several commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args};
use shoal_components::job::{Emit, FloatRules, Options};
use shoal_components::pipeline_state::SpecValue;
use shoal_targets::{Target, Worker};

use crate::api::flags::{register_cap, wave_size};
use crate::engine::threads::Threads;
use crate::error::{Error, Result};
use crate::input::{Inputs, Overrides, Selection, list_files, manifest};
use crate::output::{Claims, Text};
use crate::store::Store;

#[derive(Args, Debug)]
#[command(next_help_heading = "General options")]
pub struct GlobalArgs {
    /// Threads to use [default: all cores]
    #[arg(short = 'j', long = "jobs", value_name = "N", global = true)]
    pub jobs: Option<NonZeroUsize>,
    /// Log each shader and each pass's time; twice for everything
    #[arg(short, long, action = ArgAction::Count, global = true)]
    pub verbose: u8,
    /// Print no progress, warnings or summary
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

impl GlobalArgs {
    pub fn threads(&self) -> Threads {
        Threads::new(self.jobs)
    }
}

#[derive(Args, Debug)]
pub struct InputArgs {
    /// SPIR-V modules, Fossilize archives, text IR files, or folders to search for them
    #[arg(value_name = "INPUT", required_unless_present = "manifest")]
    pub inputs: Vec<PathBuf>,
    /// A JSON file that lists modules with their specialisation constants; repeatable
    #[arg(long, value_name = "FILE")]
    pub manifest: Vec<PathBuf>,
}

impl InputArgs {
    /// Refuses an input that the command writes. The folder `excluded` is not searched.
    pub fn discover(
        &self,
        claims: &mut Claims,
        excluded: Option<&Path>,
        threads: &Threads,
    ) -> Result<Inputs> {
        claims.read("--manifest", &self.manifest)?;
        let mut files = list_files(&self.inputs, excluded)?;
        for path in &self.manifest {
            files.extend(manifest::read(path)?);
        }
        let inputs = Inputs::recognise(files, threads)?;
        claims.admit(&inputs).map(|()| inputs)
    }
}

#[derive(Args, Debug)]
pub struct SpecArgs {
    /// Set a specialisation constant; repeatable
    #[arg(long = "spec", value_name = "ID=VALUE", value_parser = parse_constant)]
    pub constants: Vec<(u32, SpecValue)>,
}

/// The parser of a `--target` that takes these.
pub fn one_of(targets: impl Iterator<Item = Target>) -> impl TypedValueParser<Value = Target> {
    let names = targets.map(|target| PossibleValue::new(target.name()).help(target.profile().chip));
    PossibleValuesParser::new(names).map(|name| Target::named(&name).expect("the name is a target's"))
}

/// Every flag that changes an entry point's code.
#[derive(Args, Debug)]
pub struct CodeArgs {
    /// Use at most N vector registers (24 or more)
    #[arg(long = "max-regs", value_name = "N", value_parser = register_cap)]
    max_registers: Option<u32>,
    /// Use waves of this many lanes, unless a pipeline requires another size
    #[arg(long = "wave", value_name = "LANES")]
    wave_size: Option<String>,
    /// Compile each stage of a pipeline alone: keep every varying in place, and export colours whole
    #[arg(long)]
    no_link: bool,
    /// Take only the entry points of this name
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    #[command(flatten)]
    pub spec: SpecArgs,
    #[command(flatten)]
    pub compiler: CompilerArgs,
}

impl CodeArgs {
    pub fn selection(&self, target: Target, options: &Options) -> Selection {
        let linking = (target.profile().links_stages && !self.no_link).then(|| (target, options.clone()));
        let (entry_point, specialization) = (self.entry.clone(), Overrides::new(&self.spec.constants));
        Selection { entry_point, specialization, linking, ..Selection::default() }
    }

    pub fn options(&self, target: Target, emit: Emit) -> Result<Options> {
        if self.max_registers.is_some() && !target.is_machine() {
            return Err(Error::usage("--max-regs needs a --target that has registers"));
        }
        let wave_size = self.wave_size.as_deref().map(|lanes| wave_size(lanes, target)).transpose()?;
        let max_registers = self.max_registers;
        self.compiler.options(target, Options { emit, max_registers, wave_size, ..Options::default() })
    }

    /// The words of a command line that gives a shader the same code.
    pub fn spelled(&self) -> Vec<String> {
        let constant = |(id, value): &(u32, SpecValue)| match value {
            SpecValue::Bits(bits) => ("--spec", format!("{id}={bits}")),
            SpecValue::Text(text) => ("--spec", format!("{id}={text}")),
        };
        let CompilerArgs { strict_float, fast_math, skip_passes, .. } = &self.compiler;
        (self.max_registers.iter().map(|count| ("--max-regs", count.to_string())))
            .chain(self.wave_size.clone().map(|lanes| ("--wave", lanes)))
            .chain(self.spec.constants.iter().map(constant))
            .chain(skip_passes.iter().map(|pass| ("--skip-pass", pass.clone())))
            .flat_map(|(flag, value)| [flag.into(), value])
            .chain(self.no_link.then(|| "--no-link".into()))
            .chain(strict_float.then(|| "--strict-float".into()))
            .chain(fast_math.then(|| "--fast-math".into()))
            .collect()
    }
}

#[derive(Args, Debug)]
pub struct CompilerArgs {
    /// Rewrite no floating-point arithmetic in a way that could change its result [default for SPIR-V]
    #[arg(long)]
    strict_float: bool,
    /// Take every liberty with floats that the shader permits: NaN guards may go, and results may change
    #[arg(long, conflicts_with = "strict_float")]
    fast_math: bool,
    /// Print the IR after this pass; repeatable
    #[arg(long, value_name = "PASS")]
    pub dump_after: Vec<String>,
    /// Leave out an optional pass; repeatable
    #[arg(long = "skip-pass", value_name = "PASS")]
    pub skip_passes: Vec<String>,
    /// Verify the IR after each pass
    #[arg(long)]
    pub verify: bool,
}

impl CompilerArgs {
    pub fn floats(&self) -> FloatRules {
        match (self.strict_float, self.fast_math) {
            (true, _) => FloatRules::Strict,
            (_, true) => FloatRules::Fast,
            _ => FloatRules::Default,
        }
    }

    /// Adds these flags to `base`, and refuses a pass that `target` does not have or cannot do without.
    pub fn options(&self, target: Target, base: Options) -> Result<Options> {
        let options = Options {
            floats: self.floats(),
            verify: self.verify,
            dump_after: self.dump_after.clone(),
            skip_passes: self.skip_passes.clone(),
            ..base
        };
        if let Some(pass) = self.dump_after.iter().find(|pass| self.skip_passes.contains(pass)) {
            return Err(Error::usage(format!("--dump-after names {pass}, which --skip-pass leaves out")));
        }
        if !self.dump_after.is_empty() || !self.skip_passes.is_empty() {
            let worker = Worker::new(target, &options);
            let passes = || worker.passes().iter();
            let reached = passes().filter(|pass| pass.is_reached);
            check_pass_names("--dump-after", &self.dump_after, reached.map(|pass| pass.name))?;
            check_pass_names(
                "--skip-pass",
                &self.skip_passes,
                passes().filter(|pass| pass.optional).map(|pass| pass.name),
            )?;
        }
        Ok(options)
    }
}

#[derive(Args, Debug)]
pub struct RecordArgs {
    /// Write a row of statistics for each job; - for standard output
    #[arg(long, value_name = "FILE.csv")]
    pub stats: Option<PathBuf>,
    /// Keep results in this file, and compile only what it lacks
    #[arg(long, value_name = "FILE")]
    pub store: Option<PathBuf>,
}

impl RecordArgs {
    pub fn claims(&self) -> Result<Claims> {
        let mut claims = Claims::new();
        claims.write_store("--store", self.store.as_deref())?;
        claims.write_text("--stats", Text::Statistics, self.stats.as_deref())?;
        Ok(claims)
    }

    /// Only after the search for inputs, which may open the store's files: closing one drops SQLite's locks.
    pub fn open_store(&self) -> Result<Option<Store>> {
        self.store.as_deref().map(Store::open).transpose()
    }
}

fn check_pass_names<'a>(flag: &str, given: &[String], passes: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut known = Vec::new();
    for pass in passes {
        if !known.contains(&pass) {
            known.push(pass);
        }
    }
    match given.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => {
            Err(Error::usage(format!("{flag} cannot take '{name}' here; it takes {}", known.join(", "))))
        }
        None => Ok(()),
    }
}

fn parse_constant(text: &str) -> std::result::Result<(u32, SpecValue), &'static str> {
    let (id, value) = text
        .split_once('=')
        .filter(|(_, value)| !value.is_empty())
        .ok_or("expected ID=VALUE, such as 0=64")?;
    Ok((id.parse().map_err(|_| "ID must be the constant's number")?, SpecValue::Text(value.to_owned())))
}
