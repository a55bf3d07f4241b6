//! Tesla as a target.

use shoal_components::Failure;
use shoal_components::job::{Job, Options, Product};
use shoal_components::target::TargetDescription;
use shoal_systems::pipeline::Pipeline;
use shoal_systems::reference::environment::{Effects, Launch, Slot};

use super::abi::{ConstantBuffer, Program, ProgramType, WARP_LANES};
use super::{emulator, interface_file};
use crate::{Backend, Emulated, EmulatorError, Executable, Profile, Subgroups, interface_text};

pub struct Tesla(Profile);

pub const GT215: Tesla = Tesla(Profile {
    chip: "NVIDIA GeForce GT 240",
    wave_sizes: &[WARP_LANES],
    links_stages: false,
    has_loadable_objects: false,
    extension: "bin",
    interface_extension: Some(interface_text::EXTENSION),
});

impl Backend for Tesla {
    fn profile(&self) -> Profile {
        self.0
    }

    fn description(&self, options: &Options) -> TargetDescription {
        super::description(options)
    }

    fn pipeline(&self, options: &Options) -> Pipeline {
        super::pipeline(options)
    }

    fn recognises(&self, object: &Product) -> bool {
        interface_text::is_signed(object, interface_file::SIGNATURE)
    }

    fn load(&self, object: &Product, _: &Job) -> Result<Executable, Failure> {
        let program = interface_file::read(&object.bytes, object.interface.as_deref().unwrap_or_default())?;
        Ok(Executable::Machine(Box::new(program)))
    }
}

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
