//! The two targets whose output is interpreted: SPIR-V, and the IR as it was read.

use shoal_components::Failure;
use shoal_components::job::{Job, Options, Product};
use shoal_components::target::TargetDescription;
use shoal_systems::pipeline::Pipeline;
use shoal_systems::reference::environment::SUBGROUP_SIZE;

use super::{DESCRIPTION, pipeline, reading_pipeline, source_from_bytes};
use crate::{Backend, Executable, Profile};

pub struct Portable {
    profile: Profile,
    description: TargetDescription,
    pipeline: fn(&Options) -> Pipeline,
}

const MODULE: Profile = Profile {
    chip: "any with a Vulkan driver",
    wave_sizes: &[],
    links_stages: false,
    has_loadable_objects: false,
    extension: "spv",
    interface_extension: None,
};

pub const WRITER: Portable = Portable { profile: MODULE, description: DESCRIPTION, pipeline };

pub const READER: Portable = Portable {
    profile: Profile { chip: "the interpreter, on unoptimised IR", ..MODULE },
    description: TargetDescription {
        has_matrices: true,
        wave_size: SUBGROUP_SIZE as u32,
        ..TargetDescription::PLAIN
    },
    pipeline: reading_pipeline::<()>,
};

impl Backend for Portable {
    fn profile(&self) -> Profile {
        self.profile
    }

    fn description(&self, _: &Options) -> TargetDescription {
        self.description.clone()
    }

    fn pipeline(&self, options: &Options) -> Pipeline {
        (self.pipeline)(options)
    }

    fn recognises(&self, _: &Product) -> bool {
        false
    }

    fn load(&self, object: &Product, job: &Job) -> Result<Executable, Failure> {
        let is_writer = self.description.is_compiled_again;
        let source = if is_writer { source_from_bytes(&object.bytes)? } else { job.source.clone() };
        Ok(Executable::Module(Job { source, ..job.clone() }))
    }
}
