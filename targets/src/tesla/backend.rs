//! Tesla as a target.

use shoal_systems::reference::environment::{Effects, Launch, Slot};

use super::abi::{ConstantBuffer, Program, ProgramType, WARP_LANES};
use super::{emulator, interface_file};
use crate::bare_backend::BareBackend;
use crate::{Emulated, EmulatorError, Subgroups};

pub const GT215: BareBackend<Program> = BareBackend {
    chip: "NVIDIA GeForce GT 240",
    wave_sizes: &[WARP_LANES],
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
        Subgroups { size: Some(WARP_LANES as usize), strict_barriers: true }
    }

    fn unbound(&self, launch: &Launch) -> Option<Slot> {
        let global = match &self.interface.program_type {
            ProgramType::Compute(compute) => &compute.global_buffers[..],
            ProgramType::Fragment(_) => &[],
        };
        let constant = self.interface.constant_buffers.iter().filter_map(|buffer| match buffer {
            ConstantBuffer::Buffer(slot) => Some(slot),
            _ => None,
        });
        global
            .iter()
            .chain(constant)
            .find(|slot| slot.index == 0 && !launch.buffers.contains_key(slot))
            .copied()
    }
}
