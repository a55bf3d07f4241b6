//! The two targets whose output is interpreted: SPIR-V, and the IR as it was read.

use shoal_components::Failure;
use shoal_components::job::{Job, Options, Product};
use shoal_components::target::TargetDescription;
use shoal_systems::pipeline::Pipeline;

use super::{DESCRIPTION, pipeline, reading_pipeline, source_from_bytes};
use crate::{Backend, Executable};

pub struct Portable {
    chip: &'static str,
    description: TargetDescription,
    pipeline: fn(&Options) -> Pipeline,
}

pub const WRITER: Portable =
    Portable { chip: "any with a Vulkan driver", description: DESCRIPTION, pipeline };

pub const READER: Portable = Portable {
    chip: "the interpreter, on unoptimised IR",
    description: TargetDescription::PLAIN,
    pipeline: reading_pipeline::<()>,
};

impl Backend for Portable {
    fn description(&self, _: &Options) -> TargetDescription {
        self.description.clone()
    }

    fn pipeline(&self, options: &Options) -> Pipeline {
        (self.pipeline)(options)
    }

    fn chip(&self) -> &'static str {
        self.chip
    }

    fn wave_sizes(&self) -> &'static [u32] {
        &[]
    }

    fn extension(&self) -> &'static str {
        "spv"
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
