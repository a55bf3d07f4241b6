//! A GT215 emulator that is stricter than the hardware. `docs/tesla-emulator.md` lists what it checks.

use shoal_systems::reference::environment::{Effects, Launch};

use super::abi::Program;
use crate::EmulatorError;

pub fn run(_: &Program, _: &Launch) -> Result<Effects, EmulatorError> {
    Err(EmulatorError::Launch("the Tesla emulator is not written yet".into()))
}
