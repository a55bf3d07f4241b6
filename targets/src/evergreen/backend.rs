//! Evergreen as a target.

use shoal_systems::reference::environment::{Effects, Launch, Slot};

use super::abi::{Program, Resource};
use super::{WAVE_SIZE, emulator, interface_file};
use crate::bare_backend::BareBackend;
use crate::{Emulated, EmulatorError, Subgroups};

pub const CYPRESS: BareBackend<Program> = BareBackend {
    chip: "AMD Radeon HD 5800",
    wave_sizes: &[WAVE_SIZE],
    description: super::description,
    pipeline: super::pipeline,
    signature: interface_file::SIGNATURE,
    read: interface_file::read,
};

impl Emulated for Program {
    fn run(&self, launch: &Launch) -> Result<Effects, EmulatorError> {
        emulator::run(self, launch)
    }

    fn subgroups(&self) -> Subgroups {
        Subgroups { size: Some(WAVE_SIZE as usize), strict_barriers: true }
    }

    fn unbound(&self, launch: &Launch) -> Option<Slot> {
        let tables = [&self.interface.constant_buffers, &self.interface.resources, &self.interface.rats];
        tables.into_iter().flatten().find_map(|resource| match *resource {
            Resource::Buffer(slot @ Slot { index: 0, .. }) if !launch.buffers.contains_key(&slot) => {
                Some(slot)
            }
            _ => None,
        })
    }
}
