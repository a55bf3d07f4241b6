//! The components of a shader entity.

use bevy_ecs::component::Component;
use bitflags::bitflags;

use crate::job::{Failure, Job, Product};
use crate::{BlockId, Contents, FunctionId, Kind, Stage};

/// The form that a shader's instructions are in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Vectors, aggregates and pointers, as in SPIR-V.
    #[default]
    Vector,
    /// Arithmetic is on scalars and memory is addressed in bytes. Only here do modifiers appear.
    Scalar,
    /// The target's own instructions. A value may be written more than once.
    Machine,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Denormals {
    #[default]
    Unspecified,
    Preserve,
    Flush,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatMode {
    pub denormals: Denormals,
    pub round_to_zero: bool,
    /// A whole module's entry points disagree, so only what holds in every mode may be done.
    pub varies: bool,
}

impl FloatMode {
    #[inline]
    pub fn may_flush(self) -> bool {
        self.denormals == Denormals::Flush || self.varies
    }
}

bitflags! {
    /// The shared passes that run more than once. A shader's settled ones would find nothing new.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Passes: u8 {
        const SSA = 1;
        const FOLD = 1 << 1;
        const CLEANUP = 1 << 2;
        const DEAD_CODE = 1 << 3;
        const UNROLL = 1 << 4;
    }
}

bitflags! {
    /// How a shader's invocations are arranged, and what they may do.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Modes: u8 {
        /// Each four lanes of a compute shader have 2 by 2 neighbouring local ids.
        const DERIVATIVE_QUADS = 1;
        /// Helpers take part in every subgroup operation.
        const MAXIMAL_RECONVERGENCE = 1 << 1;
        /// A fragment shader runs once for each sample.
        const SAMPLE_SHADING = 1 << 2;
        /// Pointers to buffers and to shared memory may be chosen at run time.
        const VARIABLE_POINTERS = 1 << 3;
        /// 16-bit floats must round to the nearest even number, where otherwise a conversion may also truncate.
        const HALVES_ROUND_TO_EVEN = 1 << 4;
    }
}

impl Modes {
    /// As the text form spells them.
    pub const NAMES: [(Self, &str); 5] = [
        (Self::DERIVATIVE_QUADS, "derivative_quads"),
        (Self::MAXIMAL_RECONVERGENCE, "maximal_reconvergence"),
        (Self::SAMPLE_SHADING, "sample_shading"),
        (Self::VARIABLE_POINTERS, "variable_pointers"),
        (Self::HALVES_ROUND_TO_EVEN, "halves_round_to_even"),
    ];
}

#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Shader {
    pub stage: Stage,
    pub phase: Phase,
    /// Its control flow is only ordered and reducible, and no longer structured.
    pub is_linearized: bool,
    /// The entry point's function. A whole module, which may have several, names its first.
    pub entry: FunctionId,
    /// Global variables, specialisation constants and opaque module-level instructions.
    pub globals: BlockId,
    /// The SPIR-V version, as in a module's header.
    pub version: u32,
    pub workgroup_size: [u32; 3],
    /// For 16, 32 and 64 bits.
    pub float_modes: [FloatMode; 3],
    pub pixel_center_integer: bool,
    pub early_fragment_tests: bool,
    /// The widths that a whole module may only load, store and convert.
    pub storage_only: Contents,
    /// A whole module from a compiler of HLSL, which leaves it to an optimiser to make it legal.
    pub awaits_legalizing: bool,
    /// A whole module has debug or other non-semantic instructions, beyond `OpLine`.
    pub has_debug_info: bool,
    pub modes: Modes,
    pub settled: Passes,
}

impl Shader {
    /// In one workgroup.
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().fold(1, |all, &size| all.saturating_mul(size))
    }

    #[inline]
    pub fn float_mode(&self, bits: u32) -> FloatMode {
        self.float_modes[(bits / 32) as usize]
    }
}

/// A shader's share of one kind's pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub start: u32,
    pub capacity: u32,
    pub used: u32,
}

#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Windows(pub [Window; Kind::ALL.len()]);

#[derive(Component, Clone, Debug, Default)]
pub enum Status {
    /// The entity has no job in this batch.
    #[default]
    Idle,
    Running,
    /// Its product is complete, so later passes leave it alone.
    Finished,
    Failed(Failure),
    /// It needs more rows of this kind, and will start again with them.
    OutOfRows(Kind),
}

#[derive(Component, Clone, Debug, Default)]
pub struct Input(pub Job);

#[derive(Component, Clone, Debug, Default)]
pub struct Output(pub Product);
