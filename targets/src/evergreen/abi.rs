//! What a compiled shader expects of whoever launches it. `docs/evergreen-emulator.md` describes it in full.

use shoal_components::Stage;
pub use shoal_systems::reference::environment::{Slot, Varying};

/// The last four of the 128 are clause temporaries.
pub const MAX_REGISTERS: u32 = 124;
pub const MAX_STACK_ENTRIES: u32 = 255;
pub const MAX_WORKGROUP_INVOCATIONS: u32 = 1024;
pub const MAX_LDS_BYTES: u32 = 32 << 10;
pub const MAX_SCRATCH_VECTORS: u32 = 4096;
pub const MAX_CONSTANT_BUFFERS: u32 = 16;
pub const MAX_RESOURCES: u32 = 176;
pub const MAX_SAMPLERS: u32 = 18;
/// Colour targets count among them.
pub const MAX_RATS: u32 = 12;
pub const MAX_VARYINGS: u32 = 32;

/// Byte offsets in [`Resource::Root`].
pub mod root {
    pub const PUSH_CONSTANTS: u32 = 0;
    pub const PUSH_CONSTANT_BYTES: u32 = 256;
    pub const WORKGROUP_COUNT: u32 = 256;
    pub const VIEW_INDEX: u32 = 268;
    /// Sixteen pairs of floats, each from 0 to 1.
    pub const SAMPLE_POSITIONS: u32 = 272;
    /// A dword for each fetch resource: an image's layers, in whole cubes for a cube.
    pub const LAYER_COUNTS: u32 = 400;
}

/// What a constant buffer, a fetch resource or a RAT (random access target) is bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// Push constants and the driver's own: see [`root`].
    Root,
    /// [`Interface::constant_data`].
    ConstantData,
    /// A uniform or storage buffer, or an inline uniform block.
    Buffer(Slot),
    TexelBuffer(Slot),
    /// A sampled or storage image, or an input attachment.
    Image(Slot),
    /// Where the RAT at this place in [`Interface::rats`] leaves what it returns.
    Returned(u32),
}

/// What the launch of a fragment shader puts in registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FragmentInputs {
    /// A bit for each pair of barycentrics: perspective at the sample, the centre and the centroid, then linear
    /// likewise. Those that are set fill `R0.xy`, `R0.zw`, `R1.xy` and so on with I and J. At least one is set.
    pub barycentrics: u32,
    /// The register of the pixel's centre, its depth and the clip-space w.
    pub position: Option<u32>,
    /// The register whose x is a float that is positive on a front face, and whose z is the coverage mask.
    pub face: Option<u32>,
    /// The register whose x and y are the pixel as integers, and whose w is the sample's number.
    pub fixed_position: Option<u32>,
}

/// Everything beside the code that a launch needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    pub stage: Stage,
    pub workgroup_size: [u32; 3],
    /// Of four channels each, with those that the launch fills.
    pub registers: u32,
    /// Of four elements each.
    pub stack_entries: u32,
    pub lds_bytes: u32,
    /// Per lane, of 16 bytes each.
    pub scratch_vectors: u32,
    /// By kcache bank.
    pub constant_buffers: Vec<Resource>,
    /// By the `BUFFER_ID` or `RESOURCE_ID` of a fetch.
    pub resources: Vec<Resource>,
    /// By `SAMPLER_ID`.
    pub samplers: Vec<Slot>,
    /// By `RAT_ID` less `color_targets`.
    pub rats: Vec<Resource>,
    /// A whole number of dwords.
    pub constant_data: Vec<u8>,
    pub fragment_inputs: FragmentInputs,
    /// By parameter number.
    pub varyings: Vec<Varying>,
    /// A bit for each parameter that is flat.
    pub flat_varyings: u32,
    /// One more than the highest colour target that is exported.
    pub color_targets: u32,
    pub kills: bool,
}

/// A compiled shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    pub interface: Interface,
    /// Control flow instructions from the start, and then their clauses.
    pub code: Vec<u32>,
}
