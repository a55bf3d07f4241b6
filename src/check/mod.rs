//! Runs a shader before and after compiling, on the same seeded inputs, and compares all that it writes.

mod blame;
mod search;
#[cfg(test)]
mod tests;

use shoal_components::job::{FloatRules, Job, Options};
use shoal_components::{Failure, FailureKind, Stage};
use shoal_systems::reference::environment::{Effects, Latitude, Launch, seeded};
use shoal_systems::reference::interpreter::{self, Hazard, Observation, Stop};
use shoal_targets::{EmulatorError, Executable, FaultKind, Target, Worker};

use self::search::Trial;

/// Compiled code may take this many steps for each of the unoptimised IR's, beside a fixed allowance.
const STEP_GROWTH: u64 = 64;
const STEP_ALLOWANCE: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub enum Finding {
    /// With the number of different values that agreed, of those that were known closely enough to tell.
    Matched {
        compared: usize,
    },
    Mismatched {
        difference: String,
        pass: String,
    },
    NotRun(Failure),
    /// It did not compile, or its stage is not checked.
    Failed(Failure),
}

/// One thread's compilers.
pub struct Checker {
    target: Target,
    options: Options,
    seed: u64,
    reader: Worker,
    compiler: Worker,
    /// The dumps that `--dump-after` asked for.
    pub dumps: String,
}

impl Checker {
    pub fn new(target: Target, options: &Options, seed: u64) -> Self {
        let reading = Options { floats: options.floats, wave_size: options.wave_size, ..Options::default() };
        let (reader, compiler) = (Worker::new(Target::IR, &reading), Worker::new(target, options));
        Self { target, options: options.clone(), seed, reader, compiler, dumps: String::new() }
    }

    fn latitude(&self) -> Latitude {
        match self.options.floats {
            FloatRules::Fast => Latitude::Fast,
            _ if self.target.is_machine() => Latitude::Bounded,
            _ => Latitude::Exact,
        }
    }

    pub fn check(&mut self, job: &Job) -> Finding {
        self.try_check(job).unwrap_or_else(Finding::Failed)
    }

    fn try_check(&mut self, job: &Job) -> Result<Finding, Failure> {
        let stage = match &job.entry {
            Some(entry) => entry.stage,
            None => self.reader.inspect(job, |ir, _| ir.shader.stage)?,
        };
        if !matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute) {
            return Err(Failure::new(FailureKind::Skipped, format!("{stage} shaders are not checked")));
        }
        let compiled = self.compiler.build(job, &mut self.dumps)?;
        self.judge(job, &compiled)
    }

    fn judge(&mut self, job: &Job, compiled: &Executable) -> Result<Finding, Failure> {
        let latitude = self.latitude();
        let search = match self
            .reader
            .inspect(job, |ir, _| search::search(ir, self.seed, compiled.subgroups(), latitude))
        {
            Ok(search) => search,
            Err(failure) if failure.kind() == FailureKind::Unsupported => {
                return Ok(Finding::NotRun(failure));
            }
            Err(failure) => return Err(failure),
        };
        let (mut compared, mut obstacle) = (0, search.obstacle);
        for trial in &search.trials {
            let evidence = trial.observation.evidence();
            match self.compare(compiled, trial) {
                Ok(None) if evidence.is_conclusive() => compared += evidence.distinct,
                Ok(None) => {}
                Ok(Some(difference)) => return self.explain(job, trial, difference),
                Err(cause) => obstacle = obstacle.or(Some(cause)),
            }
        }
        Ok(obstacle.filter(|_| compared == 0).map_or(Finding::Matched { compared }, Finding::NotRun))
    }

    /// A difference is no fault where the inputs make resources alias that no program could bind together.
    fn explain(&mut self, job: &Job, trial: &Trial, difference: String) -> Result<Finding, Failure> {
        Ok(match self.reader.inspect(job, |ir, _| seeded::contested_binding(ir))? {
            Some((set, binding)) => Finding::NotRun(Failure::unsupported(format!(
                "resources that cannot alias share binding {binding} of set {set}"
            ))),
            None => Finding::Mismatched { difference, pass: self.blame(job, trial) },
        })
    }

    /// How compiled code differs from a trial, if it does. The error says why it cannot be run.
    fn compare(
        &mut self,
        compiled: &Executable,
        Trial { launch, observation, .. }: &Trial,
    ) -> Result<Option<String>, Failure> {
        let emulated = match compiled {
            Executable::Module(job) => {
                return match interpret(&mut self.reader, job, launch, observation) {
                    Ok(difference) => difference,
                    Err(failure) => Ok(Some(format!("the output cannot be read back: {failure}"))),
                };
            }
            Executable::Machine(code) => code.run(launch),
        };
        match emulated {
            Ok(effects) => Ok(describe(observation, &effects)),
            Err(EmulatorError::Launch(cause)) => Err(Failure::unsupported(cause)),
            Err(EmulatorError::Fault(fault)) if excuses(observation.hazard, fault.kind) => {
                Err(hazardous(fault))
            }
            Err(error) => Ok(Some(error.to_string())),
        }
    }
}

/// Whether correct code may fault like this on a launch with this hazard.
fn excuses(hazard: Hazard, fault: FaultKind) -> bool {
    match fault {
        FaultKind::BadAddress | FaultKind::BadDescriptor | FaultKind::RegisterOutOfRange => {
            hazard >= Hazard::OtherPath
        }
        FaultKind::UndefinedData | FaultKind::UndefinedAddress | FaultKind::UndefinedControl => {
            hazard >= Hazard::WildData
        }
        FaultKind::StepLimit => hazard == Hazard::WildControl,
        _ => false,
    }
}

fn hazardous(consequence: impl ToString) -> Failure {
    Failure::invalid("the shader acts on an undefined value").at(consequence.to_string())
}

fn describe(observation: &Observation, effects: &Effects) -> Option<String> {
    observation.difference(effects).map(|difference| difference.to_string())
}

/// Compares the IR that a worker leaves. The outer error is the worker's.
fn interpret(
    worker: &mut Worker,
    job: &Job,
    launch: &Launch,
    observation: &Observation,
) -> Result<Result<Option<String>, Failure>, Failure> {
    worker.inspect(job, |ir, _| match interpreter::audit(ir, launch, observation) {
        Ok(effects) => Ok(describe(observation, &effects)),
        Err(Stop::Unsupported(failure)) => Err(failure),
        Err(stop @ Stop::Indefinite(_)) if observation.hazard != Hazard::None => Err(hazardous(stop)),
        Err(stop) if observation.hazard == Hazard::WildControl => Err(hazardous(stop)),
        Err(stop) => Ok(Some(stop.to_string())),
    })
}

/// The most steps that compiled code may take where the unoptimised IR took this many.
fn compiled_step_limit(steps: u64) -> u64 {
    steps * STEP_GROWTH + STEP_ALLOWANCE
}
