//! What a pipeline adds to a module: its stage, layout, specialisation data and other state.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    #[default]
    Compute,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
    Kernel,
}

/// Each stage with its name, its SPIR-V execution models and its `VkShaderStageFlagBits`.
const STAGES: [(Stage, &str, &[u32], u32); 15] = [
    (Stage::Vertex, "vertex", &[0], 0x1),
    (Stage::TessellationControl, "tess-control", &[1], 0x2),
    (Stage::TessellationEvaluation, "tess-evaluation", &[2], 0x4),
    (Stage::Geometry, "geometry", &[3], 0x8),
    (Stage::Fragment, "fragment", &[4], 0x10),
    (Stage::Compute, "compute", &[5], 0x20),
    (Stage::Task, "task", &[5364, 5267], 0x40),
    (Stage::Mesh, "mesh", &[5365, 5268], 0x80),
    (Stage::RayGeneration, "ray-generation", &[5313], 0x100),
    (Stage::Intersection, "intersection", &[5314], 0x1000),
    (Stage::AnyHit, "any-hit", &[5315], 0x200),
    (Stage::ClosestHit, "closest-hit", &[5316], 0x400),
    (Stage::Miss, "miss", &[5317], 0x800),
    (Stage::Callable, "callable", &[5318], 0x2000),
    (Stage::Kernel, "kernel", &[6], 0),
];

impl Stage {
    pub fn name(self) -> &'static str {
        STAGES[self as usize].1
    }

    pub fn from_name(name: &str) -> Option<Self> {
        STAGES.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub fn from_execution_model(model: u32) -> Option<Self> {
        STAGES.iter().find(|row| row.2.contains(&model)).map(|row| row.0)
    }

    pub fn from_vulkan_bit(bit: u32) -> Option<Self> {
        STAGES.iter().find(|row| row.3 == bit && bit != 0).map(|row| row.0)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DescriptorKind {
    Sampler,
    CombinedImageSampler,
    /// Sampled and storage images, and input attachments.
    Image,
    TexelBuffer,
    /// Uniform and storage buffers, dynamic or not.
    Buffer,
    /// Its count is its size in bytes.
    InlineUniformBlock,
    AccelerationStructure,
    /// Any kind that a mutable descriptor may hold.
    Mutable,
}

/// The name of a piece of state that no machine target honours.
pub type Refusal = Arc<str>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LayoutBinding {
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    pub count: u32,
    /// It concerns only a shader that uses the binding.
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VertexAttribute {
    pub location: u32,
    pub binding: u32,
    pub offset: u32,
    /// A `VkFormat`.
    pub format: u32,
    pub per_instance: bool,
}

/// The value of a specialisation constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SpecValue {
    /// Little-endian bits, as a pipeline holds them.
    Bits(u64),
    /// As a user typed it. The constant's type decides how it is read.
    Text(String),
}

/// How each component that a fragment shader reads comes to it. A component's number is four times its location,
/// plus its place there.
pub type Link = BTreeMap<u32, Passage>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passage {
    Constant(u32),
    /// As the component of this number.
    Moved(u32),
}

pub const MAX_ATTACHMENTS: usize = 8;

/// What a colour attachment needs of a fragment shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attachment {
    /// A bit for each channel that is written or that blending reads.
    pub channels: u8,
    pub packing: Packing,
}

impl Attachment {
    pub fn needs(self, channel: u32) -> bool {
        self.channels >> channel & 1 != 0
    }
}

/// The narrowest form of a colour that loses nothing that its attachment can hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Packing {
    /// These four have 32 bits in a channel.
    #[default]
    Whole,
    Red,
    RedGreen,
    RedAlpha,
    /// These have 16 bits in each of four.
    Half,
    UnsignedNormalized,
    SignedNormalized,
    Unsigned,
    Signed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PipelineState {
    /// Sorted by set, then binding. Without one, the layout comes from reflection.
    pub layout: Option<Vec<LayoutBinding>>,
    /// Without them, the attributes come from reflection.
    pub vertex_attributes: Option<Vec<VertexAttribute>>,
    /// By constant id. The last entry for an id counts.
    pub specialization: Vec<(u32, SpecValue)>,
    /// By vertex binding: how many instances share an element, if not one. With 0, all do.
    pub divisors: BTreeMap<u32, u32>,
    pub subgroup_size: Option<u32>,
    /// A vertex shader's primitives go to the layer of their view.
    pub is_multiview: bool,
    /// A fragment shader runs once for each sample, and interpolates there.
    pub sample_shading: bool,
    /// No stage of a fragment shader's pipeline hands it a primitive id.
    pub lacks_primitive_id: bool,
    /// Without one, every output and input keeps its location.
    pub link: Option<Link>,
    /// By location. Without them, a fragment shader exports every colour whole.
    pub attachments: Option<[Attachment; MAX_ATTACHMENTS]>,
    pub refusal: Option<Refusal>,
}
