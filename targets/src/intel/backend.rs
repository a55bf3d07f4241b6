//! Intel's chips as targets.

use shoal_systems::reference::environment::{Effects, Launch, Slot};

use super::abi::{Program, Surface};
use super::{emulator, interface_file};
use crate::bare_backend::BareBackend;
use crate::{Emulated, EmulatorError, Subgroups};

pub const GEN9: BareBackend<Program> = BareBackend {
    chip: "Intel Skylake to Comet Lake",
    wave_sizes: &[8, 16, 32],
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
        Subgroups { size: Some(self.interface.simd_width as usize), strict_barriers: true }
    }

    fn unbound(&self, launch: &Launch) -> Option<Slot> {
        self.interface.surfaces.iter().find_map(|surface| match *surface {
            Surface::Buffer(slot @ Slot { index: 0, .. }) if !launch.buffers.contains_key(&slot) => {
                Some(slot)
            }
            _ => None,
        })
    }
}
