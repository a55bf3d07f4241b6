//! Front and back ends. Internal to `shoal-compiler`: nothing here is a stable API.

pub mod amd;
mod emulation;
pub mod intel;
mod selection;
pub mod spirv;

use shoal_components::job::Options;
use shoal_components::target::TargetDescription;
use shoal_systems::batch::BatchRunner;
use shoal_systems::pipeline::Pipeline;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// One entry point, read and left as it is, for the interpreter.
    Ir,
    Spirv,
    Gfx900,
    Gen9,
}

impl Target {
    pub fn description(self, options: &Options) -> TargetDescription {
        match self {
            Self::Ir => TargetDescription::PLAIN,
            Self::Spirv => spirv::DESCRIPTION,
            Self::Gfx900 => amd::description(options),
            Self::Gen9 => intel::description(options),
        }
    }

    pub fn pipeline(self, options: &Options) -> Pipeline {
        match self {
            Self::Ir => spirv::reading_pipeline::<()>(options),
            Self::Spirv => spirv::pipeline(options),
            Self::Gfx900 => amd::pipeline(options),
            Self::Gen9 => intel::pipeline(options),
        }
    }
}

/// One thread's compiler. It keeps its world from batch to batch.
pub struct Worker(BatchRunner);

impl Worker {
    pub fn new(target: Target, options: &Options) -> Self {
        let own_options = options.clone();
        Self(BatchRunner::new(target.description(options), move || target.pipeline(&own_options)))
    }
}

impl std::ops::Deref for Worker {
    type Target = BatchRunner;

    fn deref(&self) -> &BatchRunner {
        &self.0
    }
}

impl std::ops::DerefMut for Worker {
    fn deref_mut(&mut self) -> &mut BatchRunner {
        &mut self.0
    }
}
