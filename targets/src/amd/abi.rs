//! What a compiled shader expects of whoever launches it. `docs/amd.md` describes it in full.

use shoal_components::pipeline_state::{DescriptorKind, Stage, VertexAttribute};
pub use shoal_systems::reference::environment::Varying;

/// Byte offsets in the root table, which is a compute shader's kernel argument segment.
pub mod root {
    pub const PUSH_CONSTANTS: u32 = 0;
    pub const PUSH_CONSTANT_BYTES: u32 = 256;
    pub const SET_ADDRESSES: u32 = 256;
    pub const MAX_SETS: u32 = 32;
    pub const WORKGROUP_COUNT: u32 = 512;
    pub const DRAW_INDEX: u32 = 524;
    pub const VIEW_INDEX: u32 = 528;
    /// 1 for points, 2 for lines and 3 for triangles.
    pub const PRIMITIVE_VERTICES: u32 = 532;
    /// Sixteen pairs of floats, each from 0 to 1.
    pub const SAMPLE_POSITIONS: u32 = 544;
    pub const VERTEX_BUFFERS: u32 = 672;
    pub const MAX_VERTEX_BUFFERS: u32 = 32;
    pub const BYTES: u32 = VERTEX_BUFFERS + 16 * MAX_VERTEX_BUFFERS;
}

/// The scalar registers that hold something at launch.
pub mod sgpr {
    pub const SCRATCH_DESCRIPTOR: u16 = 0;
    pub const ROOT_TABLE: u16 = 4;
    pub const COMPUTE_WORKGROUP_ID: u16 = 6;
    pub const COMPUTE_WORKGROUP_INFO: u16 = 9;
    pub const COMPUTE_SCRATCH_OFFSET: u16 = 10;
    pub const GRAPHICS_SET_ADDRESSES: u16 = 6;
    pub const GRAPHICS_SETS: u32 = 4;
    pub const VERTEX_BASE_VERTEX: u16 = 14;
    pub const VERTEX_BASE_INSTANCE: u16 = 15;
    pub const VERTEX_SCRATCH_OFFSET: u16 = 16;
    pub const FRAGMENT_PRIMITIVE_MASK: u16 = 14;
    pub const FRAGMENT_SCRATCH_OFFSET: u16 = 15;
    /// On RDNA. It has two bits for each quad, and the scratch offset comes behind it.
    pub const FRAGMENT_PROVOKING_VERTICES: u16 = 15;

    /// The last of a stage's scalar registers.
    pub fn scratch_offset(stage: super::Stage) -> u16 {
        match stage {
            super::Stage::Vertex => VERTEX_SCRATCH_OFFSET,
            super::Stage::Fragment => FRAGMENT_SCRATCH_OFFSET,
            _ => COMPUTE_SCRATCH_OFFSET,
        }
    }
}

/// Where a stage finds its arguments. Each is the number of a scalar register, but for `vertex_numbers`.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub root_table: u16,
    pub sets: u16,
    /// Three ids, and then the workgroup's info.
    pub workgroup: u16,
    /// The base vertex, and then the base instance.
    pub bases: u16,
    /// The vector registers of the vertex number and the instance number.
    pub vertex_numbers: [u32; 2],
    /// The descriptor and the wave's offset, of scratch or, on RDNA3, of a vertex shader's attribute ring.
    pub ring: [u16; 2],
    /// How many scalar and vector registers the launch fills.
    pub counts: [u32; 2],
}

impl Arguments {
    /// The counts of a primitive shader's subgroup, and those of its wave.
    pub const SUBGROUP_INFO: u16 = 2;
    pub const WAVE_INFO: u16 = 3;

    pub fn of(generation: Generation, stage: Stage) -> Self {
        let offset = sgpr::scratch_offset(stage);
        let vega = Self {
            root_table: sgpr::ROOT_TABLE,
            sets: sgpr::GRAPHICS_SET_ADDRESSES,
            workgroup: sgpr::COMPUTE_WORKGROUP_ID,
            bases: sgpr::VERTEX_BASE_VERTEX,
            vertex_numbers: [0, 1],
            ring: [sgpr::SCRATCH_DESCRIPTOR, offset],
            counts: [u32::from(offset) + 1, if stage == Stage::Vertex { 2 } else { 3 }],
        };
        match (generation, stage) {
            (Generation::Vega, _) => vega,
            (_, Stage::Vertex) => Self {
                root_table: 12,
                sets: 14,
                bases: 22,
                vertex_numbers: [5, 8],
                ring: [8, 5],
                counts: [24, 9],
                ..vega
            },
            (_, Stage::Fragment) => Self {
                ring: [sgpr::SCRATCH_DESCRIPTOR, offset + 1],
                counts: [u32::from(offset) + 2, 3],
                ..vega
            },
            // gfx1100 starts waves of 32 wrongly unless it fills 16 registers.
            (Generation::Rdna3, Stage::Compute) => {
                Self { root_table: 0, workgroup: 12, counts: [16, 1], ..vega }
            }
            _ => vega,
        }
    }
}

/// Where a binding's descriptors lie in their set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BindingPlace {
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    pub count: u32,
    pub offset: u32,
    pub stride: u32,
}

/// The sampler of a combined descriptor follows its image.
pub const COMBINED_SAMPLER_OFFSET: u32 = 32;

pub fn descriptor_stride(kind: DescriptorKind) -> u32 {
    match kind {
        DescriptorKind::InlineUniformBlock => 1,
        DescriptorKind::Image => 32,
        DescriptorKind::CombinedImageSampler | DescriptorKind::Mutable => 48,
        DescriptorKind::Sampler
        | DescriptorKind::TexelBuffer
        | DescriptorKind::Buffer
        | DescriptorKind::AccelerationStructure => 16,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    #[default]
    Vega,
    Rdna2,
    Rdna3,
}

/// Everything beside the code that a launch needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    pub generation: Generation,

    pub wave_size: u32,
    pub stage: Stage,
    pub vgprs: u32,
    /// Those that follow the others, and that the halves of a wave share.
    pub shared_vgprs: u32,
    /// Without VCC.
    pub sgprs: u32,
    /// Per lane.
    pub scratch_bytes: u32,
    pub lds_bytes: u32,
    /// The FP_ROUND and FP_DENORM fields of the MODE register. IEEE mode is off and DX10_CLAMP on.
    pub float_mode: u8,
    pub workgroup_size: [u32; 3],
    pub bindings: Vec<BindingPlace>,
    pub vertex_attributes: Vec<VertexAttribute>,
    /// By parameter number: a vertex shader's `paramN` exports, or a fragment shader's `attrN`.
    pub varyings: Vec<Varying>,
    /// A bit for each of a fragment shader's parameters that is flat, and for each that it reads by vertex.
    pub flat_varyings: u32,
    pub per_vertex_varyings: u32,
    pub clip_distances: u32,
    pub cull_distances: u32,
    /// `SPI_PS_INPUT_ENA` and `SPI_PS_INPUT_ADDR`.
    pub fragment_inputs: u32,
    pub kills: bool,
    /// As `SPI_SHADER_COL_FORMAT`, four bits for each target. Zero in a field means `32_ABGR`.
    pub color_formats: u32,
}

/// A compiled shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    pub interface: Interface,
    pub code: Vec<u32>,
}
