//! The ways from a shader to its effects. The verifier runs after every pass on each of them.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use shoal_components::job::{FloatRules, Job, Options, Product};
use shoal_components::{Failure, FailureKind};
use shoal_systems::reference::environment::{Effects, Launch, SUBGROUP_SIZE};
use shoal_systems::reference::interpreter;
use shoal_targets::{Executable, Target, Worker};

use crate::Choices;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    pub target: Target,
    pub max_registers: Option<u32>,
    pub wave_size: Option<u32>,
    pub floats: FloatRules,
    /// A bit for each of the target's optional passes.
    pub skipped: u32,
    /// Interpret the IR after this many passes.
    pub pass_limit: Option<usize>,
}

impl Route {
    pub const IR: Self = Self::to(Target::IR, None);
    pub const SPIRV: Self = Self::to(Target::SPIRV, None);
    pub const GFX900: Self = Self::to(Target::GFX900, None);
    pub const GEN9: Self = Self::to(Target::GEN9, None);

    pub const fn to(target: Target, max_registers: Option<u32>) -> Self {
        Self {
            target,
            max_registers,
            wave_size: None,
            floats: FloatRules::Default,
            skipped: 0,
            pass_limit: None,
        }
    }

    /// Every target with its default options.
    pub fn plain() -> impl Iterator<Item = Self> {
        Target::all().map(|target| Self::to(target, None))
    }

    /// Every target, the machines also with few registers, and the default one with the fewest.
    pub fn compiled() -> Vec<Self> {
        let routes = |target: Target| {
            let count = 1 + usize::from(target.is_machine()) + usize::from(target == Target::DEFAULT);
            [None, Some(32), Some(24)].map(|registers| Self::to(target, registers)).into_iter().take(count)
        };
        Target::all().flat_map(routes).flat_map(Self::in_each_wave_size).collect()
    }

    /// The route, and the same in waves of 32 where a chip has them beside those of 64.
    fn in_each_wave_size(self) -> impl Iterator<Item = Self> {
        let narrow =
            (self.target.profile().wave_sizes == [64, 32]).then_some(Self { wave_size: Some(32), ..self });
        std::iter::once(self).chain(narrow)
    }

    /// One of [`Self::compiled`] under any float rules, or a target without some of its optional passes.
    pub fn chosen(choices: &mut Choices) -> Self {
        if choices.one_in(2) { Self::skipping(choices) } else { Self::with_any_floats(choices) }
    }

    /// [`Self::compiled`] and two more, which the last choices decide.
    pub fn all_for(choices: &Choices) -> Vec<Self> {
        let mut last = Choices::new(&Vec::from_iter(choices.bytes().iter().rev().copied()));
        [Self::compiled(), vec![Self::skipping(&mut last), Self::with_any_floats(&mut last)]].concat()
    }

    /// An older chip without some of its optional passes, which the last choices decide.
    pub fn older(choices: &Choices) -> Self {
        let mut last = Choices::new(&Vec::from_iter(choices.bytes().iter().rev().copied()));
        last.pick(&Vec::from_iter(Self::compiled().into_iter().filter(|route| route.is_older())))
            .without_some(&mut last)
    }

    fn with_any_floats(choices: &mut Choices) -> Self {
        let floats =
            choices.pick(&[FloatRules::Default, FloatRules::Fast, FloatRules::Fast, FloatRules::Strict]);
        Self { floats, ..choices.pick(&Self::compiled()) }
    }

    fn skipping(choices: &mut Choices) -> Self {
        Self::to(choices.pick(Target::ALL), None).without_some(choices)
    }

    fn without_some(self, choices: &mut Choices) -> Self {
        let count = self.optional_passes().len() as u32;
        let skipped = if choices.one_in(4) { choices.below(1 << count) } else { 1 << choices.below(count) };
        Self { skipped, ..self }
    }

    fn optional_passes(self) -> BTreeSet<&'static str> {
        let passes = Self::to(self.target, None).with_worker(|worker| worker.passes().to_vec());
        passes.iter().filter(|pass| pass.optional).map(|pass| pass.name).collect()
    }

    fn skipped_passes(self) -> Vec<String> {
        let names = (self.skipped != 0).then(|| self.optional_passes()).into_iter().flatten().enumerate();
        names.filter(|(bit, _)| self.skipped >> bit & 1 == 1).map(|(_, name)| name.into()).collect()
    }

    /// Workers are slow to make, so each thread keeps them, but for those of routes that seldom come again.
    pub fn with_worker<R>(self, work: impl FnOnce(&mut Worker) -> R) -> R {
        thread_local!(static WORKERS: RefCell<HashMap<Route, Worker>> = RefCell::default());
        let (Self { target, max_registers, wave_size, floats, pass_limit, .. }, skip_passes) =
            (self, self.skipped_passes());
        let options = Options {
            max_registers,
            wave_size,
            floats,
            skip_passes,
            pass_limit,
            verify: true,
            ..Options::default()
        };
        WORKERS.with_borrow_mut(|workers| {
            if !workers.contains_key(&self) {
                workers.retain(|route, _| {
                    route.skipped.count_ones() + u32::from(route.pass_limit.is_some()) < 2
                });
            }
            work(workers.entry(self).or_insert_with(|| Worker::new(target, &options)))
        })
    }

    pub fn compile(self, job: &Job) -> Result<Product, Failure> {
        let outcome = self.with_worker(|worker| worker.run(std::slice::from_ref(job)).remove(0));
        outcome.failure.map_or(Ok(outcome.product), Err)
    }

    /// Its chip has no narrow or wide types, no subgroups and few descriptors.
    pub fn is_older(self) -> bool {
        matches!(self.target.name(), "evergreen" | "tesla")
    }

    /// Whether an older chip refuses a shader, for something that it does not have.
    pub fn lacks(self, job: &Job) -> bool {
        self.is_older() && self.compile(job).is_err_and(|failure| failure.kind() == FailureKind::Unsupported)
    }

    fn build(self, job: &Job) -> Result<Executable, Failure> {
        self.with_worker(|worker| worker.build(job, &mut String::new()))
    }

    /// The size of a shader's subgroups on this route, if it is not the default.
    pub fn subgroup_size(self, job: &Job) -> Option<usize> {
        let built = (!self.is_interpreted()).then(|| self.build(job))?;
        built.ok()?.subgroups().size.filter(|&size| size != SUBGROUP_SIZE)
    }

    fn is_interpreted(self) -> bool {
        self.target == Target::IR || self.pass_limit.is_some()
    }

    /// As [`Self::run`], and the interpreter stops at undefined behaviour.
    pub fn run_defined(self, job: &Job, launch: &Launch) -> Result<Effects, String> {
        if !self.is_interpreted() {
            return self.run(job, launch);
        }
        let run =
            self.with_worker(|worker| worker.inspect(job, |ir, _| interpreter::run_defined(ir, launch)));
        run.map_err(|failure| failure.to_string())?.map_err(|stop| stop.to_string())
    }

    pub fn run(self, job: &Job, launch: &Launch) -> Result<Effects, String> {
        let describe = |failure: Failure| format!("{:?}: {failure}", failure.kind());
        if self.is_interpreted() {
            let run = self.with_worker(|worker| worker.inspect(job, |ir, _| interpreter::run(ir, launch)));
            return run.map_err(describe)?.map_err(|stop| stop.to_string());
        }
        match self.build(job).map_err(describe)? {
            Executable::Module(written) => Self::IR.run(&written, launch),
            Executable::Machine(code) => code.run(launch).map_err(|error| error.to_string()),
        }
    }
}

impl std::fmt::Display for Route {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?}", self.target)?;
        self.max_registers.iter().try_for_each(|limit| write!(formatter, " with {limit} registers"))?;
        self.wave_size.iter().try_for_each(|lanes| write!(formatter, " in waves of {lanes}"))?;
        if self.floats != FloatRules::Default {
            write!(formatter, " with {:?} floats", self.floats)?;
        }
        if self.skipped != 0 {
            write!(formatter, " without {}", self.skipped_passes().join(","))?;
        }
        let Some(count) = self.pass_limit else { return Ok(()) };
        write!(
            formatter,
            " after pass {count}, {}",
            self.with_worker(|worker| worker.passes()[count - 1].name)
        )
    }
}
