//! Intel's chips as targets.

use shoal_components::Failure;
use shoal_components::job::{Job, Options, Product};
use shoal_components::target::TargetDescription;
use shoal_systems::pipeline::Pipeline;
use shoal_systems::reference::environment::{Effects, Launch, Slot};

use super::abi::{Program, Surface};
use super::{emulator, interface_file};
use crate::{Backend, Emulated, EmulatorError, Executable, Profile, Subgroups, interface_text};

pub struct Intel(Profile);

pub const GEN9: Intel = Intel(Profile {
    chip: "Intel Skylake to Comet Lake",
    wave_sizes: &[8, 16, 32],
    links_stages: false,
    has_loadable_objects: false,
    extension: "bin",
    interface_extension: Some(interface_text::EXTENSION),
});

impl Backend for Intel {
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
