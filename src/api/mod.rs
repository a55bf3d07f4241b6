//! The public API. Everything here is a promise, so no type of the inner crates shows through.

pub(crate) mod environment;
pub(crate) mod flags;
mod hosted;
pub(crate) mod metrics;

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use shoal_components::job::{self, EntryPoint, FloatRules, Job, Outcome, Product, Source};
use shoal_components::pipeline_state::{PipelineState, SpecValue};
use shoal_components::{Failure, FailureKind};
use shoal_targets::Worker;

use self::flags::{BadFlag, Flags, OwnFlags, Reading};
use crate::limits::{self, MIN_REGISTERS};

/// How many batches [`Compiler::compile_all`] reads ahead for each thread.
const BATCHES_PER_THREAD: usize = 16;

/// What a [`Compiler`] produces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The whole module again, optimised, as from `shoal opt`.
    Spirv,
    /// One entry point as an ELF object for AMD Vega, as from `shoal compile`.
    Gfx900,
    /// The same for AMD RDNA2, as in the Radeon RX 6800.
    Gfx1030,
    /// The same for the Steam Deck.
    Gfx1033,
    /// The same for AMD RDNA3, as in the Radeon RX 7900.
    Gfx1100,
    /// One compute entry point as bare instructions for Intel Gen9, as from `shoal compile --target gen9`.
    Gen9,
    /// One fragment or compute entry point as bare instructions for AMD Evergreen, as in the Radeon HD 5870.
    Evergreen,
    /// One fragment or compute entry point as bare instructions for NVIDIA Tesla, as in the GeForce GT 240.
    Tesla,
}

impl Target {
    const ALL: [Self; 8] = [
        Self::Spirv,
        Self::Gfx900,
        Self::Gfx1030,
        Self::Gfx1033,
        Self::Gfx1100,
        Self::Gen9,
        Self::Evergreen,
        Self::Tesla,
    ];

    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

const _: () = assert!(Target::ALL.len() == shoal_targets::Target::ALL.len());

/// Takes a name that `shoal targets` lists.
impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|target| target.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error(Cause::Flag(BadFlag(format!("unknown target '{name}'; there are {names}"))))
        })
    }
}

/// The settings of a [`Compiler`]. Each is off at first, and is named after its command-line flag.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    target: shoal_targets::Target,
    inner: job::Options,
    flags: Flags,
    own_flags: OwnFlags,
}

impl Options {
    /// The default settings for a target.
    pub fn new(target: Target) -> Self {
        let target =
            shoal_targets::Target::named(&target.name()).expect("a variant has the name of its target");
        Self {
            target,
            inner: job::Options::default(),
            flags: Flags::default(),
            own_flags: OwnFlags::default(),
        }
    }

    /// Adds flags of spirv-opt, one argument to an item, for [`Target::Spirv`].
    ///
    /// From the first call on, only what some flag names is done, so an empty list leaves a module's code
    /// as it is. `--specialize`, `--strip`, `--remove-unused-bindings`, `--fast-math`, `--strict-float` and
    /// `--verify` mean what they mean to `shoal opt`. Other targets take only the last three, `--wave` and
    /// `--max-regs`.
    ///
    /// ```
    /// use shoal::{ErrorKind, Options, Target};
    ///
    /// let options = Options::new(Target::Spirv).flags(["-O", "--target-env=vulkan1.3"])?;
    /// assert_eq!(options.flags(["--made-up"]).unwrap_err().kind(), ErrorKind::Usage);
    /// # Ok::<(), shoal::Error>(())
    /// ```
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        self.flags.is_explicit = true;
        let mut unread = flags.into_iter();
        while let Some(flag) = unread.next() {
            let following = || unread.next().map(|value| value.as_ref().to_owned());
            self.read_flag(flag.as_ref(), following).map_err(|flag| Error(Cause::Flag(flag)))?;
        }
        Ok(self)
    }

    fn read_flag(&mut self, flag: &str, following: impl FnOnce() -> Option<String>) -> Result<(), BadFlag> {
        match flag {
            "--fast-math" => self.inner.floats = FloatRules::Fast,
            "--strict-float" => self.inner.floats = FloatRules::Strict,
            "--verify" | "--validate-after-all" => self.inner.verify = true,
            _ if self.target.is_machine() => self.read_machine_flag(flag, following)?,
            "--specialize" => self.own_flags.specialize = true,
            "--strip" => self.own_flags.strip = true,
            "--remove-unused-bindings" => self.own_flags.remove_unused_bindings = true,
            _ if flag.starts_with("-Oconfig") || flag.starts_with('@') => {
                return Err(BadFlag(format!("{flag} is only for the command line; pass the file's flags")));
            }
            _ if self.flags.read(flag, following)? == Reading::Taken => {}
            _ => return Err(BadFlag(format!("unknown flag '{flag}'"))),
        }
        self.flags.check_against(self.own_flags)
    }

    fn read_machine_flag(
        &mut self,
        flag: &str,
        following: impl FnOnce() -> Option<String>,
    ) -> Result<(), BadFlag> {
        let (name, attached) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let value = || {
            attached
                .map(str::to_owned)
                .or_else(following)
                .ok_or_else(|| BadFlag(format!("{name} needs a value")))
        };
        match name {
            "--wave" => self.inner.wave_size = Some(flags::wave_size(&value()?, self.target)?),
            "--max-regs" => self.inner.max_registers = Some(flags::register_cap(&value()?)?),
            _ => return Err(BadFlag(format!("{flag} is not a flag for {}", self.target.name()))),
        }
        Ok(())
    }

    /// Rewrites no floating-point arithmetic in a way that could change its result, as is the default for
    /// SPIR-V. It takes the place of [`fast_math`](Self::fast_math).
    pub fn strict_float(self, on: bool) -> Self {
        self.float_rules(on.then_some(FloatRules::Strict), FloatRules::Strict)
    }

    /// Takes every liberty with floats that the module permits, so NaN guards may go and results may change.
    /// It takes the place of [`strict_float`](Self::strict_float).
    pub fn fast_math(self, on: bool) -> Self {
        self.float_rules(on.then_some(FloatRules::Fast), FloatRules::Fast)
    }

    fn float_rules(mut self, chosen: Option<FloatRules>, withdrawn: FloatRules) -> Self {
        let earlier = Some(self.inner.floats).filter(|&earlier| earlier != withdrawn);
        self.inner.floats = chosen.or(earlier).unwrap_or_default();
        self
    }

    /// Caps the vector registers of machine code. A cap below 24 counts as 24.
    pub fn max_registers(mut self, count: u32) -> Self {
        self.inner.max_registers = Some(count.max(MIN_REGISTERS));
        self
    }

    /// Sets the lanes of a wave of machine code. With a size that the chip lacks, each shader is unsupported.
    pub fn wave_size(mut self, lanes: u32) -> Self {
        self.inner.wave_size = Some(lanes);
        self
    }

    /// Freezes and folds the specialisation constants in SPIR-V output. Machine code always has them folded.
    pub fn specialize(mut self, on: bool) -> Self {
        self.own_flags.specialize = on;
        self
    }

    /// Removes debug and reflection information from SPIR-V output.
    pub fn strip(mut self, on: bool) -> Self {
        self.own_flags.strip = on;
        self
    }

    /// Removes resource variables that no code uses from SPIR-V output.
    pub fn remove_unused_bindings(mut self, on: bool) -> Self {
        self.own_flags.remove_unused_bindings = on;
        self
    }
}

/// A SPIR-V module, with the choices that differ from one variant of it to the next. Clones share the code.
#[derive(Clone, Debug)]
#[must_use]
pub struct Shader {
    source: Result<Source, Failure>,
    entry_point: Option<String>,
    constants: Vec<(u32, SpecValue)>,
}

impl Shader {
    /// Takes a module in either byte order. A fault in it shows when it is compiled.
    pub fn new(spirv: &[u8]) -> Self {
        let size = limits::check_module_size(spirv.len() as u64).map_err(Failure::from);
        Self {
            source: size.and_then(|()| shoal_targets::spirv::source_from_bytes(spirv)),
            entry_point: None,
            constants: Vec::new(),
        }
    }

    /// Chooses the entry point for machine code, which is needed if the module has several.
    ///
    /// Where stages share a name, add the stage, as in `main.fragment`.
    pub fn entry_point(mut self, name: &str) -> Self {
        self.entry_point = Some(name.to_owned());
        self
    }

    /// Sets a specialisation constant to a number or a Boolean, which is read as the constant's own type.
    pub fn constant(mut self, id: u32, value: impl fmt::Display) -> Self {
        self.constants.push((id, SpecValue::Text(value.to_string())));
        self
    }

    fn job(&self, Options { target, flags, .. }: &Options) -> Result<Job, Failure> {
        let source = self.source.clone()?;
        if let (Source::Spirv(words), Some(environment)) = (&source, flags.environment()) {
            environment.admit(words)?;
        }
        let entry = match &source {
            Source::Spirv(words) if target.is_machine() => self.choose_entry_point(words)?,
            _ => None,
        };
        let specialization = [&flags.defaults[..], &self.constants].concat();
        let state = Arc::new(PipelineState { specialization, ..PipelineState::default() });
        Ok(Job { source, entry, state })
    }

    fn choose_entry_point(&self, words: &[u32]) -> Result<Option<EntryPoint>, Failure> {
        let entries = shoal_targets::spirv::entry_points(words)?;
        let full_name = |entry: &EntryPoint| format!("{}.{}", entry.name, entry.stage);
        let is_wanted = |entry: &&EntryPoint| {
            self.entry_point
                .as_ref()
                .is_none_or(|wanted| *wanted == entry.name || *wanted == full_name(entry))
        };
        let mut wanted = entries.iter().filter(is_wanted);
        match (wanted.next(), wanted.next()) {
            (only, None) if only.is_some() || entries.is_empty() => Ok(only.cloned()),
            _ => {
                let names: Vec<String> = entries.iter().map(full_name).collect();
                Err(Failure::invalid(format!("choose one entry point of {}", names.join(", "))))
            }
        }
    }
}

/// A compiled shader.
#[derive(Clone, Debug)]
pub struct Output(Product, shoal_targets::Target);

impl Output {
    /// The object file, or the SPIR-V module in little-endian order.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// Where the bytes are bare instructions, as for [`Target::Gen9`]: the text of the `.interface` file, with the
    /// bindings, the constant tables and all else that a launch needs. Other targets have none.
    pub fn interface(&self) -> Option<&str> {
        self.0.interface.as_deref()
    }

    /// A number by the name of its column in a statistics file, such as `instructions` or `vgprs`.
    /// `None` for one that the target does not have.
    pub fn statistic(&self, name: &str) -> Option<u64> {
        self.statistics().find_map(|(own, value)| (own == name).then_some(value))
    }

    /// Each number that [`statistic`](Self::statistic) has, with its name.
    pub fn statistics(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let values = metrics::METRICS.iter().zip(metrics::measured(self.0.statistics, self.1));
        values.filter_map(|(metric, value)| Some((metric.0, value?.into())))
    }

    /// What keeps `waves_per_simd` below the chip's most: `vgprs`, `sgprs`, `lds` or `workgroup`.
    pub fn limited_by(&self) -> Option<&'static str> {
        self.0.statistics.limited_by.map(|limit| limit.name())
    }

    /// What a user should be told, such as that the module was left as it was.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }
}

/// Why a shader has no output, or a flag is refused. Its message names the cause and the place.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(Cause);

#[derive(Clone, Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Shader(Failure),
    #[error(transparent)]
    Flag(BadFlag),
}

/// The kinds of [`Error`], as in the `status` column of a statistics file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The target lacks the shader's stage.
    Skipped,
    /// The shader needs a feature that Shoal lacks, or is past a limit.
    Unsupported,
    /// The module is damaged, or breaks SPIR-V's rules.
    Invalid,
    /// A fault in Shoal.
    Internal,
    /// A flag is unknown or refused, or has a wrong value. No shader fails with this.
    Usage,
}

impl Error {
    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        let Cause::Shader(failure) = &self.0 else { return ErrorKind::Usage };
        match failure.kind() {
            FailureKind::Skipped => ErrorKind::Skipped,
            FailureKind::Unsupported => ErrorKind::Unsupported,
            FailureKind::Invalid => ErrorKind::Invalid,
            FailureKind::Internal => ErrorKind::Internal,
        }
    }
}

/// Compiles shaders. Keep one for many, since it reuses its memory; threads may share it.
///
/// It relies on unwinding, so it does not work with `panic = "abort"`.
pub struct Compiler {
    options: Options,
    idle_workers: Arc<Mutex<Vec<Worker>>>,
}

impl fmt::Debug for Compiler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Compiler").field("options", &self.options).finish_non_exhaustive()
    }
}

impl Compiler {
    /// Starts no threads, and allocates little until it is used.
    pub fn new(mut options: Options) -> Self {
        options.inner.module = options.flags.module_options(options.own_flags);
        options.inner.steps = options.flags.steps();
        Self { options, idle_workers: Arc::default() }
    }

    /// Compiles one shader on the calling thread.
    pub fn compile(&self, shader: &Shader) -> Result<Output, Error> {
        self.compile_batch(std::slice::from_ref(shader)).remove(0)
    }

    /// Compiles a stream of shaders on the current rayon pool, and yields a result for each in order.
    ///
    /// It reads only a bounded way ahead, so the stream may be larger than memory.
    pub fn compile_all(
        &self,
        shaders: impl IntoIterator<Item = Shader>,
    ) -> impl Iterator<Item = Result<Output, Error>> {
        let mut shaders = shaders.into_iter().fuse();
        let next_round = move || {
            let count = rayon::current_num_threads() * BATCHES_PER_THREAD;
            let batches: Vec<Vec<Shader>> =
                std::iter::from_fn(|| next_batch(&mut shaders)).take(count).collect();
            let results: Vec<_> =
                batches.par_iter().with_max_len(1).map(|batch| self.compile_batch(batch)).collect();
            (!results.is_empty()).then_some(results)
        };
        std::iter::from_fn(next_round).flatten().flatten()
    }

    fn compile_batch(&self, shaders: &[Shader]) -> Vec<Result<Output, Error>> {
        let Options { target, inner, flags, .. } = &self.options;
        let prepared: Vec<_> = shaders.iter().map(|shader| shader.job(&self.options)).collect();
        let jobs: Vec<Job> = prepared.iter().flatten().cloned().collect();
        let idle_worker = self.idle_workers().pop();
        let mut worker = idle_worker.unwrap_or_else(|| Worker::new(*target, inner));
        let mut outcomes = worker.run(&jobs).into_iter();
        self.idle_workers().push(worker);
        let result = |job: Result<Job, Failure>| {
            let job = job?;
            let Outcome { mut product, failure, .. } = outcomes.next().expect("each job has an outcome");
            if let (Source::Spirv(words), given @ [_, ..]) = (&job.source, &job.state.specialization[..]) {
                let ids = shoal_targets::spirv::constant_ids(words);
                let unmet = given.iter().filter(|(id, _)| ids.binary_search(id).is_err());
                product.warnings.extend(unmet.map(|(id, _)| format!("the module has no constant {id}")));
            }
            product.warnings.extend_from_slice(&flags.warnings);
            failure.map_or(Ok(Output(product, *target)), Err)
        };
        prepared
            .into_iter()
            .map(result)
            .map(|result| result.map_err(|failure| Error(Cause::Shader(failure))))
            .collect()
    }

    fn idle_workers(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle_workers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn next_batch(shaders: &mut impl Iterator<Item = Shader>) -> Option<Vec<Shader>> {
    let (mut batch, mut words) = (Vec::new(), 0);
    while !limits::is_batch_full(batch.len(), words)
        && let Some(shader) = shaders.next()
    {
        words += shader.source.as_ref().map_or(0, Source::weight);
        batch.push(shader);
    }
    (!batch.is_empty()).then_some(batch)
}
