//! The parts of Fossilize's JSON that decide how a shader compiles. `rules` judges the rest.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use shoal_components::pipeline_state::{DescriptorKind, SpecValue, Stage, VertexAttribute};

use super::attachments::Blending;
use super::module::{decode_base64, split_payload};
use super::{ArchiveError, Hash, Tag};

const INPUT_RATE_INSTANCE: u32 = 1;
const DYNAMIC_STATE_VERTEX_INPUT: u32 = 1_000_352_000;
const DYNAMIC_STATE_ALPHA_TO_COVERAGE: u32 = 1_000_455_007;
/// Whether to blend, how, and the write mask.
const DYNAMIC_STATES_OF_BLENDING: std::ops::RangeInclusive<u32> = 1_000_455_010..=1_000_455_012;
const DYNAMIC_RENDERING: u64 = 1_000_044_002;
const PIPELINE_FLAGS: u64 = 1_000_470_005;
const LIBRARY_FLAG: u64 = 0x800;

#[derive(Deserialize)]
struct Document<T> {
    #[serde(
        rename = "setLayouts",
        alias = "pipelineLayouts",
        alias = "samplers",
        alias = "renderPasses",
        alias = "renderPasses2",
        alias = "graphicsPipelines",
        alias = "computePipelines",
        alias = "raytracingPipelines"
    )]
    objects: BTreeMap<Hash, T>,
}

pub fn parse<T: DeserializeOwned>(payload: &[u8], hash: Hash) -> Result<T, ArchiveError> {
    let mut document: Document<T> = serde_json::from_slice(split_payload(payload).0)?;
    document.objects.remove(&hash).ok_or(ArchiveError::MissingObject)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SetLayout {
    pub bindings: Vec<SetBinding>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetBinding {
    pub binding: u32,
    descriptor_type: u32,
    pub descriptor_count: u32,
    #[serde(default)]
    pub immutable_samplers: Vec<Hash>,
}

impl SetBinding {
    pub fn kind(&self) -> Result<DescriptorKind, ArchiveError> {
        Ok(match self.descriptor_type {
            0 => DescriptorKind::Sampler,
            1 => DescriptorKind::CombinedImageSampler,
            2 | 3 | 10 | 1_000_440_000 | 1_000_440_001 => DescriptorKind::Image,
            4 | 5 => DescriptorKind::TexelBuffer,
            6..=9 => DescriptorKind::Buffer,
            1_000_138_000 => DescriptorKind::InlineUniformBlock,
            1_000_150_000 | 1_000_165_000 => DescriptorKind::AccelerationStructure,
            1_000_351_000 => DescriptorKind::Mutable,
            other => return Err(ArchiveError::DescriptorType(other)),
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PipelineLayout {
    pub set_layouts: Vec<Hash>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pipeline {
    pub layout: Hash,
    pub render_pass: Hash,
    pub subpass: usize,
    flags: u64,
    multisample_state: Multisample,
    color_blend_state: Option<ColorBlend>,
    stage: Option<ShaderStage>,
    stages: Vec<ShaderStage>,
    vertex_input_state: Option<VertexInput>,
    dynamic_state: DynamicState,
    p_next: Vec<Extension>,
}

impl Pipeline {
    pub fn take_stages(&mut self) -> impl Iterator<Item = ShaderStage> {
        self.stage.take().into_iter().chain(self.stages.drain(..))
    }

    pub fn stage_count(&self) -> usize {
        self.stages.len()
    }

    /// Whether a stage comes between the vertex and the fragment shader, or stands in for the former.
    pub fn has_primitive_stage(&self) -> bool {
        let is_plain = |own: &ShaderStage| {
            matches!(Stage::from_vulkan_bit(own.stage), Some(Stage::Vertex | Stage::Fragment))
        };
        !self.stages.iter().all(is_plain)
    }

    pub fn libraries(&self) -> impl Iterator<Item = Hash> {
        self.p_next.iter().flat_map(|extension| &extension.libraries).copied().filter(|hash| !hash.is_null())
    }

    pub fn has_sample_shading(&self) -> bool {
        self.multisample_state.sample_shading_enable != 0
    }

    pub fn is_library(&self) -> bool {
        let later = self.p_next.iter().filter(|own| own.s_type == PIPELINE_FLAGS).map(|own| own.flags);
        later.chain([self.flags]).any(|flags| flags & LIBRARY_FLAG != 0)
    }

    /// Whether it says what becomes of colours.
    pub fn has_color_output(&self) -> bool {
        self.color_blend_state.is_some()
    }

    /// `None` if it is set at draw time.
    pub fn blending(&self) -> Option<&[Blending]> {
        let is_dynamic =
            self.dynamic_state.dynamic_state.iter().any(|own| DYNAMIC_STATES_OF_BLENDING.contains(own));
        self.color_blend_state.as_ref().filter(|_| !is_dynamic).map(|state| &state.attachments[..])
    }

    pub fn may_cover_by_alpha(&self) -> bool {
        self.multisample_state.alpha_to_coverage_enable != 0
            || self.dynamic_state.dynamic_state.contains(&DYNAMIC_STATE_ALPHA_TO_COVERAGE)
    }

    /// These and the view mask count only without a render pass.
    pub fn color_formats(&self) -> Option<Vec<u32>> {
        let rendering = self.p_next.iter().find(|own| own.s_type == DYNAMIC_RENDERING)?;
        Some(rendering.color_attachment_formats.clone())
    }

    pub fn has_view_mask(&self) -> bool {
        self.p_next.iter().any(|extension| extension.view_mask != 0)
    }

    /// Those other than 1, of bindings that advance by instance.
    pub fn divisors(&self) -> BTreeMap<u32, u32> {
        let input = self.vertex_input_state.iter().flat_map(|input| &input.p_next);
        let divisors = input.flat_map(|extension| &extension.vertex_binding_divisors);
        divisors.filter(|own| own.divisor != 1).map(|own| (own.binding, own.divisor)).collect()
    }

    /// `None` if the pipeline leaves them to a library or to draw time.
    pub fn vertex_attributes(&self) -> Option<Vec<VertexAttribute>> {
        if self.dynamic_state.dynamic_state.contains(&DYNAMIC_STATE_VERTEX_INPUT) {
            return None;
        }
        let input = self.vertex_input_state.as_ref()?;
        let instanced = input.bindings.iter().filter(|binding| binding.input_rate == INPUT_RATE_INSTANCE);
        let mut instanced: Vec<u32> = instanced.map(|binding| binding.binding).collect();
        instanced.sort_unstable();
        let convert = |&Attribute { location, binding, offset, format }| {
            let per_instance = instanced.binary_search(&binding).is_ok();
            VertexAttribute { location, binding, offset, format, per_instance }
        };
        Some(input.attributes.iter().map(convert).collect())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RenderPass {
    attachments: Vec<AttachmentDescription>,
    subpasses: Vec<Subpass>,
    p_next: Vec<Extension>,
}

impl RenderPass {
    /// By subpass and location. An unused attachment has format 0.
    pub fn color_formats(&self) -> Vec<Vec<u32>> {
        let format = |own: &AttachmentReference| {
            usize::try_from(own.attachment)
                .ok()
                .and_then(|number| self.attachments.get(number))
                .map_or(0, |own| own.format)
        };
        self.subpasses.iter().map(|subpass| subpass.color_attachments.iter().map(format).collect()).collect()
    }

    /// Either every subpass has a view mask, or none has.
    pub fn has_view_masks(&self) -> bool {
        let older = self.p_next.iter().flat_map(|extension| extension.view_masks.iter().copied());
        self.subpasses.iter().map(|subpass| subpass.view_mask).chain(older).any(|mask| mask != 0)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Subpass {
    view_mask: u32,
    color_attachments: Vec<AttachmentReference>,
}

#[derive(Deserialize)]
struct AttachmentReference {
    attachment: i64,
}

#[derive(Deserialize)]
struct AttachmentDescription {
    format: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ColorBlend {
    attachments: Vec<Blending>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Multisample {
    sample_shading_enable: u32,
    alpha_to_coverage_enable: u32,
}

/// The honoured members of all extension structures.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Extension {
    s_type: u64,
    flags: u64,
    color_attachment_formats: Vec<u32>,
    libraries: Vec<Hash>,
    view_mask: u32,
    view_masks: Vec<u32>,
    vertex_binding_divisors: Vec<Divisor>,
    required_subgroup_size: Option<u32>,
}

#[derive(Deserialize)]
struct Divisor {
    binding: u32,
    divisor: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DynamicState {
    dynamic_state: Vec<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VertexInput {
    p_next: Vec<Extension>,
    attributes: Vec<Attribute>,
    bindings: Vec<VertexBinding>,
}

#[derive(Deserialize)]
struct Attribute {
    location: u32,
    binding: u32,
    offset: u32,
    format: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct VertexBinding {
    binding: u32,
    input_rate: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShaderStage {
    stage: u32,
    pub module: Hash,
    pub name: String,
    specialization_info: Option<Specialization>,
    #[serde(default)]
    p_next: Vec<Extension>,
}

impl ShaderStage {
    pub fn subgroup_size(&self) -> Option<u32> {
        self.p_next.iter().find_map(|extension| extension.required_subgroup_size)
    }

    pub fn stage(&self, pipeline_tag: Tag) -> Result<Stage, ArchiveError> {
        let kind_of = |stage: Stage| match stage {
            Stage::Compute => Tag::COMPUTE_PIPELINE,
            Stage::RayGeneration
            | Stage::Intersection
            | Stage::AnyHit
            | Stage::ClosestHit
            | Stage::Miss
            | Stage::Callable => Tag::RAYTRACING_PIPELINE,
            _ => Tag::GRAPHICS_PIPELINE,
        };
        let stage = Stage::from_vulkan_bit(self.stage).filter(|&stage| kind_of(stage) == pipeline_tag);
        stage.ok_or(ArchiveError::StageBit(self.stage))
    }

    pub fn specialization(&self) -> Result<Vec<(u32, SpecValue)>, ArchiveError> {
        let Some(info) = &self.specialization_info else { return Ok(Vec::new()) };
        let data = decode_base64(&info.data)?;
        let value_of = |entry: &MapEntry| {
            let bytes = data.get(entry.offset..).and_then(|rest| rest.get(..entry.size));
            let bytes =
                bytes.ok_or(ArchiveError::Malformed("a specialisation constant lies outside its data"))?;
            let bits = bytes.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            Ok((entry.constant_id, SpecValue::Bits(bits)))
        };
        info.map_entries.iter().filter(|entry| entry.size != 0).map(value_of).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Specialization {
    data: String,
    map_entries: Vec<MapEntry>,
}

#[derive(Deserialize)]
struct MapEntry {
    #[serde(rename = "constantID")]
    constant_id: u32,
    offset: usize,
    size: usize,
}
