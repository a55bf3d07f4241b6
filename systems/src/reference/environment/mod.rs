//! One launch of a shader and its effects, in terms that no target owns.
//!
//! The interpreter and each emulator take the same [`Launch`] and give [`Effects`], which can then
//! be compared. Invocations fill subgroups of [`SUBGROUP_SIZE`] in the order that [`Work`] states.

mod fragments;
mod images;
mod memory;
mod scenes;
pub mod seeded;
mod vertices;

use std::collections::BTreeMap;

pub use fragments::{Blend, Fragments, Plane, Primitive, Quad, Spot, Varying};
pub use images::{
    INTEGER_TEXEL_STEPS, Image, SampleKind, SampleRequest, Shape, TEXEL_SLOPE, TexelFormat, TexelPlace,
    WrittenTexels, encode_channel, procedural_fetch, procedural_sample, scramble,
};
pub use memory::{BufferId, FIRST_BUFFER_ADDRESS, Memory, read_scalar, write_scalar};
pub use scenes::{Instance, Outline, Piece, Scene, Transform};
pub use vertices::{AttributeFormat, Encoding, VertexBuffer, Vertices};

pub const SUBGROUP_SIZE: usize = 64;

/// One descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub set: u32,
    pub binding: u32,
    /// In the binding's array.
    pub index: u32,
}

impl std::fmt::Display for Slot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "set {} binding {}", self.set, self.binding)?;
        if self.index == 0 { Ok(()) } else { write!(formatter, "[{}]", self.index) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub memory: Memory,
    /// Uniform, storage and texel buffers, and the data of inline uniform blocks. A slot that is not
    /// here has size 0. Two slots may name one buffer.
    pub buffers: BTreeMap<Slot, BufferId>,
    /// The texel buffers among them, by set and binding, with the number of 32-bit channels in an element.
    pub texel_buffers: BTreeMap<(u32, u32), TexelFormat>,
    /// By set and binding: every element of an array has the same shape, and its own texels.
    /// A sampler is nothing but its slot, so it needs no entry.
    pub images: BTreeMap<(u32, u32), Image>,
    /// An acceleration structure that is not here is null, and every ray misses it.
    pub scenes: BTreeMap<Slot, Scene>,
    /// Bytes past the end read as zero.
    pub push_constants: Vec<u8>,
    pub view_index: u32,
    pub work: Work,
    /// For a target whose subgroups are narrower than [`SUBGROUP_SIZE`]: a power of two from 4 on.
    pub subgroup_size: Option<usize>,
    /// A barrier waits for subgroups that have ended too, as Vulkan allows. The interpreter then stops.
    pub strict_barriers: bool,
    /// The most instructions that all subgroups may run together.
    pub step_limit: Option<u64>,
    pub latitude: Latitude,
}

/// How far floats may lie from the interpreter's, in code that is compared with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Latitude {
    /// Not at all, but for the payload of a NaN that arithmetic makes. The interpreter runs both sides.
    Exact,
    /// As far as Vulkan's precision and each instruction's permissions allow.
    #[default]
    Bounded,
    /// And anything, even a select, may change the sign of a zero.
    Fast,
}

#[derive(Clone, Debug)]
pub enum Work {
    /// Workgroup counts. Workgroups run with x varying fastest, and so do the invocations of each.
    Compute([u32; 3]),
    Vertex(Vertices),
    Fragment(Fragments),
}

impl Default for Work {
    fn default() -> Self {
        Self::Compute([1; 3])
    }
}

/// One 32-bit output. A 16-bit one is widened (a float converted, an integer extended by its sign),
/// and a 64-bit one takes two components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Output {
    /// The second source of dual-source blending counts as location 1.
    Location {
        location: u32,
        component: u32,
    },
    Position(u32),
    PointSize,
    Layer,
    ViewportIndex,
    ClipDistance(u32),
    CullDistance(u32),
    /// Whether a primitive asks for fragments of more than one pixel: across, or else down.
    Coarse(u32),
    Depth,
    Stencil,
    SampleMask,
}

impl std::fmt::Display for Output {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Location { location, component } => {
                write!(formatter, "location {location} component {component}")
            }
            builtin => write!(formatter, "{builtin:?}"),
        }
    }
}

/// What one vertex or fragment invocation hands on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    /// Only components that hold a defined value need be here.
    pub outputs: BTreeMap<Output, u32>,
    /// It was killed or demoted, or was a helper from the start. Its outputs mean nothing.
    pub discarded: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub memory: Memory,
    pub texels: WrittenTexels,
    /// In launch order, helpers included. Empty for a compute shader.
    pub invocations: Vec<Invocation>,
}

impl Effects {
    /// The state before any instruction has run.
    pub fn before(launch: &Launch) -> Self {
        let count = match &launch.work {
            Work::Compute(_) => 0,
            Work::Vertex(vertices) => vertices.invocation_count(),
            Work::Fragment(fragments) => 4 * fragments.quads.len(),
        };
        let invocations = vec![Invocation::default(); count];
        Self { memory: launch.memory.clone(), texels: WrittenTexels::default(), invocations }
    }
}
