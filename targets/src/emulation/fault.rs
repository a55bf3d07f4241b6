//! Why a run stopped.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// An unknown opcode, or a use of one that the hardware forbids or the emulator does not model.
    IllegalInstruction,
    MissingWait,
    MissingWaitState,
    RegisterOutOfRange,
    MisalignedRegister,
    ConstantBus,
    IllegalRegion,
    /// Its lengths, header or payload do not suit its descriptor.
    BadMessage,
    /// Channels are left behind by a jump, or threads wait at a barrier for ever.
    BadControlFlow,
    BadAddress,
    BadDescriptor,
    BadExport,
    /// Stored or exported data comes from something never written.
    UndefinedData,
    UndefinedAddress,
    /// A branch condition or the EXEC mask comes from something never written.
    UndefinedControl,
    StepLimit,
}

impl FaultKind {
    pub(crate) fn because(self, detail: impl fmt::Display) -> Cause {
        Cause { kind: self, detail: detail.to_string().into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Cause {
    pub kind: FaultKind,
    pub detail: Box<str>,
}

pub(crate) type Checked<T = ()> = Result<T, Cause>;

pub(crate) fn illegal(detail: impl fmt::Display) -> Cause {
    FaultKind::IllegalInstruction.because(detail)
}

pub(crate) fn unknown_opcode(encoding: &str, opcode: u32) -> Cause {
    illegal(format_args!("{encoding} opcode {opcode} is unknown or not modelled"))
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at {pc:#x}, {instruction}: {cause}")]
pub struct Fault {
    pub kind: FaultKind,
    /// In bytes from the start of the code.
    pub pc: usize,
    pub instruction: String,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Fault(#[from] Fault),
    /// Nothing ran: the code object or the launch is unusable.
    #[error("{0}")]
    Launch(String),
}

impl Error {
    pub fn fault_kind(&self) -> Option<FaultKind> {
        match self {
            Self::Fault(fault) => Some(fault.kind),
            Self::Launch(_) => None,
        }
    }
}

pub(crate) fn require(condition: bool, problem: impl FnOnce() -> String) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(Error::Launch(problem())) }
}
