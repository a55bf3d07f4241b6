//! A target whose object is bare instructions, with the text of their interface in a file beside them.

use shoal_components::Failure;
use shoal_components::job::{Job, Options, Product};
use shoal_components::target::TargetDescription;
use shoal_systems::pipeline::Pipeline;

use crate::{Backend, Emulated, Executable, Profile};

pub struct BareBackend<Program> {
    pub chip: &'static str,
    pub wave_sizes: &'static [u32],
    pub description: fn(&Options) -> TargetDescription,
    pub pipeline: fn(&Options) -> Pipeline,
    /// The first word of the interface.
    pub signature: &'static str,
    pub read: fn(&[u8], &str) -> Result<Program, Failure>,
}

impl<Program: Emulated + 'static> Backend for BareBackend<Program> {
    fn profile(&self) -> Profile {
        Profile {
            chip: self.chip,
            wave_sizes: self.wave_sizes,
            links_stages: false,
            has_loadable_objects: false,
            extension: "bin",
            interface_extension: Some("interface"),
        }
    }

    fn description(&self, options: &Options) -> TargetDescription {
        (self.description)(options)
    }

    fn pipeline(&self, options: &Options) -> Pipeline {
        (self.pipeline)(options)
    }

    /// Bare instructions have no signature, so only the file beside them tells.
    fn recognises(&self, object: &Product) -> bool {
        object.interface.as_ref().is_some_and(|text| text.trim_start().starts_with(self.signature))
    }

    fn load(&self, object: &Product, _: &Job) -> Result<Executable, Failure> {
        let program = (self.read)(&object.bytes, object.interface.as_deref().unwrap_or_default())?;
        Ok(Executable::Machine(Box::new(program)))
    }
}
