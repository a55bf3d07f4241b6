//! From a job to a target's output, and from that to something that runs.

use shoal_components::Failure;
use shoal_components::job::{Job, Options, Outcome};
use shoal_systems::batch::BatchRunner;
use shoal_systems::reference::environment::{Effects, Launch, Slot};

use crate::spirv::rewrites::Rewriter;
use crate::{EmulatorError, Target};

/// One thread's compiler. It keeps its world from batch to batch.
pub struct Worker {
    target: Target,
    runner: BatchRunner,
    rewriter: Option<Rewriter>,
}

impl Worker {
    pub fn new(target: Target, options: &Options) -> Self {
        let own_options = options.clone();
        let runner = BatchRunner::new(target.description(options), move || target.pipeline(&own_options));
        Self { target, runner, rewriter: Rewriter::new(options) }
    }

    /// One outcome for each job, in order.
    pub fn run(&mut self, jobs: &[Job]) -> Vec<Outcome> {
        match &mut self.rewriter {
            Some(rewriter) => jobs.iter().map(|job| rewriter.run(&mut self.runner, job)).collect(),
            None => self.runner.run(jobs),
        }
    }

    /// Compiles a job and reads the output back. What `--dump-after` asks for is added to `dumps`.
    pub fn build(&mut self, job: &Job, dumps: &mut String) -> Result<Executable, Failure> {
        // A module is optimised whole, and only then specialised, as it is on its way to a driver.
        let whole = || Job { source: job.source.clone(), ..Job::default() };
        let outcome =
            self.runner.run(&[if self.target == Target::SPIRV { whole() } else { job.clone() }]).remove(0);
        dumps.push_str(&outcome.product.dumps);
        outcome.failure.map_or(Ok(()), Err)?;
        let loaded = self.target.load(&outcome.product, job);
        loaded.map_err(|cause| Failure::internal(format!("the output is unreadable: {cause}")))
    }
}

impl std::ops::Deref for Worker {
    type Target = BatchRunner;

    fn deref(&self) -> &BatchRunner {
        &self.runner
    }
}

impl std::ops::DerefMut for Worker {
    fn deref_mut(&mut self) -> &mut BatchRunner {
        &mut self.runner
    }
}

/// A target's output, ready to run.
pub enum Executable {
    /// For a worker of [`Target::IR`] to read, and the interpreter to run.
    Module(Job),
    Machine(Box<dyn Emulated>),
}

impl Executable {
    pub fn subgroups(&self) -> Subgroups {
        if let Self::Machine(code) = self { code.subgroups() } else { Subgroups::default() }
    }
}

/// Machine code in its chip's emulator.
pub trait Emulated {
    fn run(&self, launch: &Launch) -> Result<Effects, EmulatorError>;

    fn subgroups(&self) -> Subgroups;

    /// A buffer that the launch lacks, where the object tells which ones the code uses.
    fn unbound(&self, _launch: &Launch) -> Option<Slot> {
        None
    }
}

/// The fields of a [`Launch`] with which the interpreter's subgroups behave as the code's do.
#[derive(Clone, Copy, Default)]
pub struct Subgroups {
    pub size: Option<usize>,
    pub strict_barriers: bool,
}
