//! Runs a shader's IR, as it is after any pass up to the scalar phase.
//!
//! Subgroups of 64 lanes run in step and reconverge in structured order. Under scrutiny each value
//! also carries how far another correct implementation may differ from it, and races are found.

mod access;
mod arithmetic;
mod atomics;
mod bounds;
mod cell;
mod composites;
mod control;
mod estimate;
mod hazards;
mod images;
pub mod interface;
mod lanes;
mod machine;
mod matrices;
mod observation;
mod pause;
mod program;
mod races;
mod ray_queries;
mod rays;
mod stages;
mod storage;

use std::cell::RefCell;

use shoal_components::{Failure, ReadIr};

pub use self::cell::Doubt;
pub use self::hazards::Hazard;
use self::machine::Machine;
pub use self::observation::{Difference, Evidence, Observation};
pub use self::pause::Pause;
use self::program::Program;
use crate::reference::environment::{Effects, Launch};

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// The instructions that subgroups ran.
    pub steps: u64,
    /// About those that single lanes ran, which is what takes time.
    pub effort: u64,
}

/// Why a run did not reach its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("the shader did not end within the step limit")]
    StepLimit,
    /// The interpreter lacks something, whatever the inputs.
    #[error(transparent)]
    Unsupported(Failure),
    /// With these inputs, the shader has no one right result.
    #[error(transparent)]
    Indefinite(Failure),
}

impl Stop {
    fn unsupported(feature: impl std::fmt::Display) -> Self {
        Self::Unsupported(Failure::unsupported(format!("the interpreter lacks {feature}")))
    }

    fn invalid(cause: &str) -> Self {
        Self::Unsupported(Failure::invalid(cause))
    }

    fn indefinite(cause: impl Into<String>) -> Self {
        Self::Indefinite(Failure::invalid(cause))
    }

    fn undefined(act: &str) -> Self {
        Self::indefinite(format!("the shader {act}, which is undefined behaviour"))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Run,
    Audit,
    Observe,
}

/// One of the results that the shader may have. An undefined value is an arbitrary pattern.
pub fn run(ir: &ReadIr, launch: &Launch) -> Result<Effects, Stop> {
    Ok(execute(ir, launch, Purpose::Run).1?.effects)
}

/// Runs as under a debugger, which sees each invocation ahead of each of its instructions.
pub fn watch(ir: &ReadIr, launch: &Launch, debugger: impl FnMut(&Pause)) -> Result<(), Stop> {
    let (program, debugger) = (Program::new(ir)?, RefCell::new(debugger));
    let show = |pause: &Pause| debugger.borrow_mut()(pause);
    let mut machine = Machine::new(ir, &program, launch, Purpose::Run);
    machine.debugger = Some(&show);
    machine.run()
}

/// As [`run`], but it stops at undefined behaviour.
pub fn run_defined(ir: &ReadIr, launch: &Launch) -> Result<Effects, Stop> {
    Ok(execute(ir, launch, Purpose::Audit).1?.effects)
}

/// Runs what was made of an observed shader. It stops at what the original is known not to do: undefined
/// behaviour, or leaving out a volatile access.
pub fn audit(ir: &ReadIr, launch: &Launch, original: &Observation) -> Result<Effects, Stop> {
    if original.hazard != Hazard::None {
        return run(ir, launch);
    }
    let Observation { effects, volatile_accesses, .. } = execute(ir, launch, Purpose::Audit).1?;
    if volatile_accesses < original.volatile_accesses {
        return Err(Stop::indefinite(format!(
            "the shader makes {volatile_accesses} volatile accesses, and should make {}",
            original.volatile_accesses
        )));
    }
    Ok(effects)
}

/// Runs under scrutiny, for a result that others can be compared with. Also tells what it cost.
pub fn observe(ir: &ReadIr, launch: &Launch) -> (Cost, Result<Observation, Stop>) {
    execute(ir, launch, Purpose::Observe)
}

fn execute(ir: &ReadIr, launch: &Launch, purpose: Purpose) -> (Cost, Result<Observation, Stop>) {
    let program = match Program::new(ir) {
        Ok(program) => program,
        Err(stop) => return (Cost::default(), Err(stop)),
    };
    let mut machine = Machine::new(ir, &program, launch, purpose);
    let result = machine.run();
    (machine.cost, result.map(|()| Observation::of(machine)))
}
