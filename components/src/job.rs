//! What goes into a worker, and what comes out.

use std::sync::Arc;

use bevy_ecs::resource::Resource;

use crate::Stage;
use crate::pipeline_state::PipelineState;
use crate::profile::Profile;
use crate::timing::{Category, Limit};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// Words in the host's byte order.
    Spirv(Arc<[u32]>),
    Text(Arc<str>),
}

impl Default for Source {
    fn default() -> Self {
        Self::Spirv(Arc::default())
    }
}

impl Source {
    /// Its size in words, or about as many for text.
    pub fn weight(&self) -> usize {
        match self {
            Self::Spirv(words) => words.len(),
            Self::Text(text) => text.len() / 4,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EntryPoint {
    pub name: String,
    pub stage: Stage,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Job {
    pub source: Source,
    /// Without one, a machine target takes the module's first. SPIR-V output keeps them all.
    pub entry: Option<EntryPoint>,
    pub state: Arc<PipelineState>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Emit {
    /// An ELF object, bare instructions or a SPIR-V module, by target.
    #[default]
    Object,
    Assembly,
    Ir,
    /// A linked code object, which ROCm loads.
    Loadable,
    /// The assembly without source lines, and a [`Profile`] of it.
    Profile,
}

/// What a target that keeps the module may change in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModuleOptions {
    /// Do only what the other fields ask for, and optimise nothing.
    pub keep_code: bool,
    pub freeze_spec_constants: bool,
    /// Names, lines, sources and debug instructions.
    pub strip_debug: bool,
    /// Non-semantic instructions, and the decorations that only reflection reads.
    pub strip_non_semantic: bool,
    pub remove_unused_bindings: bool,
    /// Their removal is only part of optimising, so a module that cannot be optimised keeps them.
    pub bindings_may_stay: bool,
    pub remove_unused_spec_constants: bool,
    pub remove_unused_inputs: bool,
    /// Number the ids from 1. Otherwise what remains of the input keeps its ids.
    pub compact_ids: bool,
    /// The input is legalised even if it does not say that it is HLSL.
    pub may_be_hlsl: bool,
    /// The input is HLSL that awaits legalising. Refuse it unless the output is legal with no optional feature.
    pub demands_legal_hlsl: bool,
}

macro_rules! rewrites {
    ($($name:ident $flag:literal,)*) => {
        /// A change to a module that is no optimisation. It means what its flag means to spirv-opt.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Rewrite {
            $($name),*
        }

        impl Rewrite {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn flag(self) -> &'static str {
                [$($flag),*][self as usize]
            }

            pub fn of_flag(flag: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|rewrite| rewrite.flag() == flag)
            }
        }
    };
}

rewrites! {
    CanonicalizeIds "--canonicalize-ids",
    CompactIds "--compact-ids",
    ConvertRelaxedToHalf "--convert-relaxed-to-half",
    FlattenDecorations "--flatten-decorations",
    RemoveDuplicates "--remove-duplicates",
    RemoveUnusedInterface "--remove-unused-interface-variables",
    ReplaceInvalidOpcodes "--replace-invalid-opcode",
    ResolveBindingConflicts "--resolve-binding-conflicts",
    SplitCombinedSamplers "--split-combined-image-sampler",
    SplitDescriptors "--descriptor-scalar-replacement",
    SplitDescriptorArrays "--descriptor-array-scalar-replacement",
    SplitDescriptorStructs "--descriptor-composite-scalar-replacement",
    SpreadVolatile "--spread-volatile-semantics",
    TrimCapabilities "--trim-capabilities",
    UpgradeMemoryModel "--upgrade-memory-model",
    WrapKills "--wrap-opkill",
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Pipeline,
    Rewrite(Rewrite),
}

/// Which of the liberties that a module grants with floats are taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FloatRules {
    /// None for SPIR-V, where they are left to the driver. Machine code takes a driver's, but a compare
    /// keeps its answer for NaN, and a product of matrices its order.
    #[default]
    Default,
    Fast,
    Strict,
}

/// The same for every shader of a worker.
#[derive(Resource, Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub emit: Emit,
    pub max_registers: Option<u32>,
    /// Without one, the target's default. A pipeline's required subgroup size wins over both.
    pub wave_size: Option<u32>,
    pub floats: FloatRules,
    pub verify: bool,
    pub dump_after: Vec<String>,
    pub skip_passes: Vec<String>,
    /// Run only this many passes, and leave the IR for inspection.
    pub pass_limit: Option<usize>,
    pub module: ModuleOptions,
    /// What is done to a module, in order. Without any, the pipeline runs once.
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub instructions: u32,
    pub code_bytes: u32,
    pub branches: u32,
    pub vgprs: u32,
    pub sgprs: u32,
    pub waves_per_simd: u32,
    pub spilled_vgprs: u32,
    pub spilled_sgprs: u32,
    pub scratch_bytes: u32,
    pub lds_bytes: u32,
    /// The lanes of a wave or thread.
    pub simd_width: u32,
    /// These two are of the module that was optimised.
    pub input_instructions: u32,
    pub input_bytes: u32,
    /// The estimated time of one wave that runs alone, and for how much of it that keeps the busiest unit.
    pub cycles: u32,
    pub issue_cycles: u32,
    pub limited_by: Option<Limit>,
    /// The instructions of each [`Category`].
    pub by_category: [u32; Category::ALL.len()],
    /// These four are of a chip that runs clauses of bundles. The depth counts entries of its control-flow stack.
    pub bundles: u32,
    pub slots_filled: u32,
    pub clauses: u32,
    pub stack_depth: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Product {
    /// What [`Options::emit`] asks for.
    pub bytes: Vec<u8>,
    /// What a launch needs beside an object that is only instructions.
    pub interface: Option<String>,
    pub statistics: Statistics,
    pub warnings: Vec<String>,
    /// The IR after each pass of [`Options::dump_after`].
    pub dumps: String,
    pub profile: Option<Box<Profile>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub stage: Stage,
    /// After a failure it holds only warnings and dumps.
    pub product: Product,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FailureKind {
    /// The target lacks the stage.
    Skipped,
    Unsupported,
    Invalid,
    Internal,
}

/// Boxed, so that a `Result` of it stays small.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}", .0.cause, .0.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default())]
pub struct Failure(Box<FailureDetail>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct FailureDetail {
    kind: FailureKind,
    cause: String,
    place: Option<String>,
}

impl Failure {
    #[cold]
    pub fn new(kind: FailureKind, cause: impl Into<String>) -> Self {
        Self(Box::new(FailureDetail { kind, cause: cause.into(), place: None }))
    }

    /// `feature` names what is missing.
    pub fn unsupported(feature: impl Into<String>) -> Self {
        Self::new(FailureKind::Unsupported, feature)
    }

    pub fn invalid(cause: impl Into<String>) -> Self {
        Self::new(FailureKind::Invalid, cause)
    }

    pub fn internal(cause: impl Into<String>) -> Self {
        Self::new(FailureKind::Internal, cause)
    }

    /// Adds the place in the shader, unless one is known already.
    pub fn at(mut self, place: impl Into<String>) -> Self {
        self.0.place.get_or_insert_with(|| place.into());
        self
    }

    pub fn kind(&self) -> FailureKind {
        self.0.kind
    }

    /// Without the place, so that failures can be counted by it.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    pub fn place(&self) -> Option<&str> {
        self.0.place.as_deref()
    }
}
