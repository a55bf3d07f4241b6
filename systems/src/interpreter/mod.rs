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
mod images;
pub mod interface;
mod lanes;
mod machine;
mod observation;
mod program;
mod races;
mod stages;
mod storage;

use bumpalo::Bump;
use shoal_components::{Failure, Ir};

pub use self::cell::Doubt;
use self::machine::Machine;
pub use self::observation::{Difference, Evidence, Observation};
use self::program::Program;
use crate::environment::{Effects, Launch};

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

    fn indefinite(cause: impl Into<String>) -> Self {
        Self::Indefinite(Failure::invalid(cause))
    }

    /// Without the place, so that stops can be counted by it.
    pub fn cause(&self) -> String {
        match self {
            Self::StepLimit => self.to_string(),
            Self::Unsupported(failure) | Self::Indefinite(failure) => failure.cause().to_owned(),
        }
    }
}

/// One of the results that the shader may have. An undefined value is an arbitrary pattern.
pub fn run(ir: &mut Ir, bump: &Bump, launch: &Launch) -> Result<Effects, Stop> {
    Ok(execute(ir, bump, launch, false)?.effects)
}

/// Runs under scrutiny, for a result that others can be compared with.
pub fn observe(ir: &mut Ir, bump: &Bump, launch: &Launch) -> Result<Observation, Stop> {
    execute(ir, bump, launch, true)
}

fn execute(ir: &mut Ir, bump: &Bump, launch: &Launch, scrutinises: bool) -> Result<Observation, Stop> {
    for function in ir.function_ids() {
        crate::analysis::require_order(ir, function, bump);
    }
    let program = Program::new(ir)?;
    Machine::new(ir, &program, launch, scrutinises).run()
}
