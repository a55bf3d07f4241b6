//! One thread's access to a set of archives: modules, and pipelines with their references followed.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};

use std::sync::Arc;

use ahash::AHashMap;
use serde::de::{DeserializeOwned, IgnoredAny};
use shoal_components::pipeline_state::{
    Attachment, LayoutBinding, Link, MAX_ATTACHMENTS, PipelineState, Refusal, Stage, VertexAttribute,
};

use super::attachments::attachments;
use super::audit::{Findings, Scope};
use super::module::{self, Module};
use super::payload::PayloadReader;
use super::pipeline::{self, Pipeline, PipelineLayout, RenderPass, SetLayout, ShaderStage};
use super::rules::{self, Rule};
use super::{ArchiveError, ArchiveSet, EntryId, Hash, Tag};
use crate::limits;

/// The caches start afresh when they hold about this many bindings and entries.
const CACHE_WEIGHT: usize = 1 << 15;

/// One stage of a pipeline, ready to compile.
#[derive(Debug)]
pub struct PipelineStage {
    pub module: EntryId,
    pub entry_point: String,
    pub state: PipelineState,
}

/// A stage that cannot be resolved fails alone.
type StageResult = (Option<Stage>, Result<PipelineStage, ArchiveError>);

/// A pipeline, or one of its libraries, with the archive that its references start from.
struct Part {
    archive: u32,
    pipeline: Pipeline,
    findings: Findings,
}

/// What one part of a pipeline states for the stages of all.
struct SharedState {
    attributes: Option<Vec<VertexAttribute>>,
    divisors: BTreeMap<u32, u32>,
    sample_shading: bool,
    lacks_primitive_id: bool,
    attachments: Option<[Attachment; MAX_ATTACHMENTS]>,
    /// It is whole, and nothing follows its vertex shader.
    ends_at_vertices: bool,
}

impl SharedState {
    fn of(parts: &[Part]) -> Self {
        let pipelines = || parts.iter().map(|part| &part.pipeline);
        let input =
            pipelines().find_map(|pipeline| Some((pipeline.vertex_attributes()?, pipeline.divisors())));
        let (attributes, divisors) = input.unzip();
        Self {
            attributes,
            divisors: divisors.unwrap_or_default(),
            sample_shading: pipelines().any(Pipeline::has_sample_shading),
            lacks_primitive_id: !pipelines().any(Pipeline::has_primitive_stage),
            attachments: None,
            ends_at_vertices: !parts[0].pipeline.is_library()
                && pipelines().map(Pipeline::stage_count).sum::<usize>() == 1,
        }
    }

    /// A stage gets only what concerns it, so that it is a duplicate whatever the rest says.
    fn of_stage(&self, stage: Stage) -> PipelineState {
        let mut state = PipelineState::default();
        match stage {
            Stage::Vertex => {
                state.link = self.ends_at_vertices.then(Link::new);
                (state.vertex_attributes, state.divisors) = (self.attributes.clone(), self.divisors.clone())
            }
            Stage::Fragment => {
                state.attachments = self.attachments;
                (state.sample_shading, state.lacks_primitive_id) =
                    (self.sample_shading, self.lacks_primitive_id)
            }
            _ => {}
        }
        state
    }
}

#[derive(Clone)]
struct Layout {
    bindings: Vec<LayoutBinding>,
    refusal: Option<Refusal>,
}

/// What a pipeline renders to.
#[derive(Clone)]
struct Target {
    is_multiview: bool,
    /// By subpass.
    color_formats: Arc<[Vec<u32>]>,
    refusal: Option<Refusal>,
}

pub struct Reader<'a> {
    archives: &'a ArchiveSet,
    payloads: PayloadReader,
    layouts: AHashMap<EntryId, Layout>,
    targets: AHashMap<EntryId, Target>,
    samplers: AHashMap<EntryId, Option<Refusal>>,
    cached_weight: usize,
}

impl<'a> Reader<'a> {
    pub fn new(archives: &'a ArchiveSet) -> Self {
        Self {
            archives,
            payloads: PayloadReader::default(),
            layouts: AHashMap::default(),
            targets: AHashMap::default(),
            samplers: AHashMap::default(),
            cached_weight: 0,
        }
    }

    /// An entry as it is stored, header included, whatever its size or state.
    pub fn stored_entry(&mut self, id: EntryId) -> io::Result<impl BufRead> {
        let size = self.archives.entry(id).total_bytes();
        Ok(BufReader::new(self.payloads.seek(self.archives, id)?.take(size)))
    }

    /// The checked and inflated payload.
    pub fn payload(&mut self, id: EntryId) -> Result<&[u8], ArchiveError> {
        self.payloads.read(self.archives, id)
    }

    pub fn module(&mut self, id: EntryId) -> Result<Module, ArchiveError> {
        let hash = self.archives.entry(id).hash;
        module::decode(self.payload(id)?, hash)
    }

    /// The stages that a pipeline states itself.
    pub fn own_stages(&mut self, id: EntryId) -> Result<Vec<ShaderStage>, ArchiveError> {
        Ok(self.parse::<Pipeline>(id)?.take_stages().collect())
    }

    /// Their modules, as far as they can be found.
    pub fn named_modules(&mut self, id: EntryId) -> io::Result<Vec<EntryId>> {
        let archives = self.archives;
        let resolve = |stage: ShaderStage| archives.resolve(id.archive, Tag::MODULE, stage.module).ok();
        match self.own_stages(id) {
            Err(ArchiveError::Io(error)) => Err(error),
            stages => Ok(stages.unwrap_or_default().into_iter().filter_map(resolve).collect()),
        }
    }

    /// The stages of a pipeline, those that a graphics pipeline takes from libraries included.
    pub fn pipeline_stages(&mut self, id: EntryId) -> Result<Vec<StageResult>, ArchiveError> {
        let tag = self.archives.entry(id).tag;
        let mut parts = self.pipeline_parts(id)?;
        let shared = SharedState { attachments: self.attachments(&parts), ..SharedState::of(&parts) };
        let (linked_layout, mut stages) = (parts[0].pipeline.layout, Vec::new());
        for number in 0..parts.len() {
            let descriptions: Vec<ShaderStage> = parts[number].pipeline.take_stages().collect();
            let part = &parts[number];
            let layout = if linked_layout.is_null() {
                (part.archive, part.pipeline.layout)
            } else {
                (id.archive, linked_layout)
            };
            for (position, description) in descriptions.into_iter().enumerate() {
                stages.push(match description.stage(tag) {
                    Ok(stage) => {
                        let mut state = shared.of_stage(stage);
                        state.refusal =
                            part.findings.first(|scope| scope == Scope::Position(position)).or_else(|| {
                                parts
                                    .iter()
                                    .find_map(|part| part.findings.first(|scope| scope.includes(stage)))
                            });
                        (Some(stage), self.resolve_stage(part, stage, description, layout, state))
                    }
                    Err(error) => (None, Err(error)),
                });
            }
        }
        Ok(stages)
    }

    /// `None` where another library will say, or where the render pass is missing, which each stage reports.
    fn attachments(&mut self, parts: &[Part]) -> Option<[Attachment; MAX_ATTACHMENTS]> {
        let part = parts.iter().find(|part| part.pipeline.has_color_output())?;
        let subpass = if part.pipeline.render_pass.is_null() { 0 } else { part.pipeline.subpass };
        let covers_by_alpha = parts.iter().any(|part| part.pipeline.may_cover_by_alpha());
        Some(attachments(
            self.target(part).ok()?.color_formats.get(subpass)?,
            part.pipeline.blending(),
            covers_by_alpha,
        ))
    }

    fn pipeline_parts(&mut self, id: EntryId) -> Result<Vec<Part>, ArchiveError> {
        let mut parts = vec![self.part(id)?];
        // Linking changes nothing in a ray tracing library's stages, which are compiled where they stand.
        if self.archives.entry(id).tag != Tag::GRAPHICS_PIPELINE {
            return Ok(parts);
        }
        let mut linked = vec![id];
        let mut next = 0;
        while let Some(part) = parts.get(next) {
            let (archive, libraries) = (part.archive, part.pipeline.libraries().collect::<Vec<_>>());
            for hash in libraries {
                let library = self.archives.resolve(archive, Tag::GRAPHICS_PIPELINE, hash)?;
                if linked.contains(&library) {
                    continue;
                }
                if linked.len() > limits::LINKED_LIBRARIES {
                    return Err(ArchiveError::TooManyLibraries);
                }
                linked.push(library);
                parts.push(
                    self.part(library).map_err(|error| error.in_reference(Tag::GRAPHICS_PIPELINE, hash))?,
                );
            }
            next += 1;
        }
        Ok(parts)
    }

    fn part(&mut self, id: EntryId) -> Result<Part, ArchiveError> {
        let (pipeline, findings) = self.audit(id, &rules::PIPELINE)?;
        Ok(Part { archive: id.archive, pipeline, findings })
    }

    /// Adds what the stage's own description and references say to its `state`.
    fn resolve_stage(
        &mut self,
        part: &Part,
        stage: Stage,
        description: ShaderStage,
        (layout_archive, layout): (u32, Hash),
        mut state: PipelineState,
    ) -> Result<PipelineStage, ArchiveError> {
        let module = self.archives.resolve(part.archive, Tag::MODULE, description.module)?;
        (state.specialization, state.subgroup_size) =
            (description.specialization()?, description.subgroup_size());
        if !layout.is_null() {
            let Layout { bindings, refusal } = self.layout(layout_archive, layout)?;
            (state.layout, state.refusal) = (Some(bindings), state.refusal.or(refusal));
        }
        let Target { is_multiview, refusal, .. } = self.target(part)?;
        (state.is_multiview, state.refusal) =
            (is_multiview && stage == Stage::Vertex, state.refusal.or(refusal));
        Ok(PipelineStage { module, entry_point: description.name, state })
    }

    fn target(&mut self, part: &Part) -> Result<Target, ArchiveError> {
        if part.pipeline.render_pass.is_null() {
            let color_formats = part.pipeline.color_formats().into_iter().collect();
            return Ok(Target { is_multiview: part.pipeline.has_view_mask(), color_formats, refusal: None });
        }
        let id = self.archives.resolve(part.archive, Tag::RENDER_PASS, part.pipeline.render_pass)?;
        if let Some(target) = self.targets.get(&id) {
            return Ok(target.clone());
        }
        let (pass, refusal) = self.audit_reference::<RenderPass>(id, &rules::RENDER_PASS)?;
        let target = Target {
            is_multiview: pass.has_view_masks(),
            color_formats: pass.color_formats().into(),
            refusal,
        };
        self.make_room(1 + target.color_formats.iter().map(Vec::len).sum::<usize>());
        self.targets.insert(id, target.clone());
        Ok(target)
    }

    fn layout(&mut self, archive: u32, hash: Hash) -> Result<Layout, ArchiveError> {
        let id = self.archives.resolve(archive, Tag::PIPELINE_LAYOUT, hash)?;
        if let Some(layout) = self.layouts.get(&id) {
            return Ok(layout.clone());
        }
        let layout = self.read_layout(id)?;
        self.make_room(layout.bindings.len() + 4);
        self.layouts.insert(id, layout.clone());
        Ok(layout)
    }

    fn make_room(&mut self, weight: usize) {
        if self.cached_weight > CACHE_WEIGHT {
            self.layouts.clear();
            self.targets.clear();
            self.samplers.clear();
            self.cached_weight = 0;
        }
        self.cached_weight += weight;
    }

    fn read_layout(&mut self, id: EntryId) -> Result<Layout, ArchiveError> {
        let (layout, mut refusal) = self.audit_reference::<PipelineLayout>(id, &rules::PIPELINE_LAYOUT)?;
        if layout.set_layouts.len() > limits::DESCRIPTOR_SETS {
            return Err(ArchiveError::TooManySets);
        }
        let mut bindings = Vec::new();
        // A library leaves null the sets that its own stages do not use.
        for (set, hash) in (0..).zip(layout.set_layouts).filter(|(_, hash)| !hash.is_null()) {
            let set_id = self.archives.resolve(id.archive, Tag::SET_LAYOUT, hash)?;
            let (set_layout, of_set) = self.audit_reference::<SetLayout>(set_id, &rules::SET_LAYOUT)?;
            refusal = refusal.or(of_set);
            for entry in set_layout.bindings {
                let (binding, count) = (entry.binding, entry.descriptor_count);
                let refusal = self.refused_sampler(set_id.archive, &entry.immutable_samplers)?;
                bindings.push(LayoutBinding { set, binding, kind: entry.kind()?, count, refusal });
            }
            limits::check_entry_size(size_of_val(bindings.as_slice()) as u64)?;
        }
        bindings.sort_by_key(|binding| (binding.set, binding.binding));
        Ok(Layout { bindings, refusal })
    }

    fn refused_sampler(&mut self, archive: u32, samplers: &[Hash]) -> Result<Option<Refusal>, ArchiveError> {
        for &hash in samplers.iter().filter(|hash| !hash.is_null()) {
            let id = self.archives.resolve(archive, Tag::SAMPLER, hash)?;
            if !self.samplers.contains_key(&id) {
                let (_, refusal) = self.audit_reference::<IgnoredAny>(id, &rules::SAMPLER)?;
                self.make_room(1);
                self.samplers.insert(id, refusal);
            }
            if let Some(refusal) = &self.samplers[&id] {
                return Ok(Some(refusal.clone()));
            }
        }
        Ok(None)
    }

    fn parse<T: DeserializeOwned>(&mut self, id: EntryId) -> Result<T, ArchiveError> {
        let hash = self.archives.entry(id).hash;
        pipeline::parse(self.payload(id)?, hash)
    }

    fn audit<T: DeserializeOwned>(
        &mut self,
        id: EntryId,
        rule: &Rule,
    ) -> Result<(T, Findings), ArchiveError> {
        let hash = self.archives.entry(id).hash;
        let payload = self.payload(id)?;
        Ok((pipeline::parse(payload, hash)?, Findings::of(payload, rule)?))
    }

    fn audit_reference<T: DeserializeOwned>(
        &mut self,
        id: EntryId,
        rule: &Rule,
    ) -> Result<(T, Option<Refusal>), ArchiveError> {
        let entry = self.archives.entry(id);
        let (object, findings) =
            self.audit(id, rule).map_err(|error| error.in_reference(entry.tag, entry.hash))?;
        Ok((object, findings.first(|_| true)))
    }
}
