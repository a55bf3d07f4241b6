//! Evergreen as a target.

use shoal_components::Failure;
use shoal_components::job::{Job, Options, Product};
use shoal_components::target::TargetDescription;
use shoal_systems::pipeline::Pipeline;
use shoal_systems::reference::environment::{Effects, Launch, Slot};

use super::abi::{Program, Resource};
use super::{WAVE_SIZE, emulator, interface_file};
use crate::{Backend, Emulated, EmulatorError, Executable, Profile, Subgroups, interface_text};

pub struct Evergreen(Profile);

pub const CYPRESS: Evergreen = Evergreen(Profile {
    chip: "AMD Radeon HD 5800",
    wave_sizes: &[WAVE_SIZE],
    links_stages: false,
    has_loadable_objects: false,
    extension: "bin",
    interface_extension: Some(interface_text::EXTENSION),
});

impl Backend for Evergreen {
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
