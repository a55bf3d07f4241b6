//! One thread's access to a set of archives: modules, and pipelines with their references followed.

use std::io::{self, BufRead, BufReader, Read};

use ahash::AHashMap;
use serde::de::DeserializeOwned;
use shoal_components::pipeline_state::{LayoutBinding, PipelineState, Stage, VertexAttribute};

use super::module::{self, Module};
use super::payload::PayloadReader;
use super::pipeline::{self, Pipeline, PipelineLayout, SetLayout, ShaderStage};
use super::{ArchiveError, ArchiveSet, EntryId, Hash, Tag};
use crate::limits;

/// The cache of layouts starts afresh when it holds this many bindings and layouts.
const LAYOUT_CACHE_WEIGHT: usize = 1 << 15;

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
type Part = (u32, Pipeline);

pub struct Reader<'a> {
    archives: &'a ArchiveSet,
    payloads: PayloadReader,
    layouts: AHashMap<EntryId, Vec<LayoutBinding>>,
    layouts_weight: usize,
}

impl<'a> Reader<'a> {
    pub fn new(archives: &'a ArchiveSet) -> Self {
        Self { archives, payloads: PayloadReader::default(), layouts: AHashMap::default(), layouts_weight: 0 }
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
        let attributes = parts.iter().find_map(|(_, part)| part.vertex_attributes());
        let linked_layout = parts[0].1.layout;
        let mut stages = Vec::new();
        for (archive, part) in &mut parts {
            let layout =
                if linked_layout.is_null() { (*archive, part.layout) } else { (id.archive, linked_layout) };
            for description in part.take_stages() {
                stages.push(match description.stage(tag) {
                    Ok(stage) => {
                        let attributes = attributes.as_deref().filter(|_| stage == Stage::Vertex);
                        (Some(stage), self.resolve_stage(*archive, description, layout, attributes))
                    }
                    Err(error) => (None, Err(error)),
                });
            }
        }
        Ok(stages)
    }

    fn pipeline_parts(&mut self, id: EntryId) -> Result<Vec<Part>, ArchiveError> {
        let mut parts = vec![(id.archive, self.parse::<Pipeline>(id)?)];
        // Linking changes nothing in a ray tracing library's stages, which are compiled where they stand.
        if self.archives.entry(id).tag != Tag::GRAPHICS_PIPELINE {
            return Ok(parts);
        }
        let mut linked = vec![id];
        let mut next = 0;
        while let Some((archive, part)) = parts.get(next) {
            let (archive, libraries) = (*archive, part.libraries().collect::<Vec<_>>());
            for hash in libraries {
                let library = self.archives.resolve(archive, Tag::GRAPHICS_PIPELINE, hash)?;
                if linked.contains(&library) {
                    continue;
                }
                if linked.len() > limits::LINKED_LIBRARIES {
                    return Err(ArchiveError::TooManyLibraries);
                }
                linked.push(library);
                parts.push((library.archive, self.parse_reference(library)?));
            }
            next += 1;
        }
        Ok(parts)
    }

    fn resolve_stage(
        &mut self,
        archive: u32,
        description: ShaderStage,
        (layout_archive, layout): (u32, Hash),
        attributes: Option<&[VertexAttribute]>,
    ) -> Result<PipelineStage, ArchiveError> {
        let module = self.archives.resolve(archive, Tag::MODULE, description.module)?;
        let state = PipelineState {
            layout: if layout.is_null() { None } else { Some(self.layout(layout_archive, layout)?) },
            vertex_attributes: attributes.map(<[_]>::to_vec),
            specialization: description.specialization()?,
        };
        Ok(PipelineStage { module, entry_point: description.name, state })
    }

    fn layout(&mut self, archive: u32, hash: Hash) -> Result<Vec<LayoutBinding>, ArchiveError> {
        let id = self.archives.resolve(archive, Tag::PIPELINE_LAYOUT, hash)?;
        if let Some(bindings) = self.layouts.get(&id) {
            return Ok(bindings.clone());
        }
        let bindings = self.read_layout(id)?;
        if self.layouts_weight > LAYOUT_CACHE_WEIGHT {
            self.layouts.clear();
            self.layouts_weight = 0;
        }
        self.layouts_weight += bindings.len() + 4;
        self.layouts.insert(id, bindings.clone());
        Ok(bindings)
    }

    fn read_layout(&mut self, id: EntryId) -> Result<Vec<LayoutBinding>, ArchiveError> {
        let layout: PipelineLayout = self.parse_reference(id)?;
        if layout.set_layouts.len() > limits::DESCRIPTOR_SETS {
            return Err(ArchiveError::TooManySets);
        }
        let mut bindings = Vec::new();
        // A library leaves null the sets that its own stages do not use.
        for (set, hash) in (0..).zip(layout.set_layouts).filter(|(_, hash)| !hash.is_null()) {
            let set_layout = self.archives.resolve(id.archive, Tag::SET_LAYOUT, hash)?;
            for entry in self.parse_reference::<SetLayout>(set_layout)?.bindings {
                let (binding, count) = (entry.binding, entry.descriptor_count);
                bindings.push(LayoutBinding { set, binding, kind: entry.kind()?, count });
            }
            limits::check_entry_size(size_of_val(bindings.as_slice()) as u64)?;
        }
        bindings.sort_by_key(|binding| (binding.set, binding.binding));
        Ok(bindings)
    }

    fn parse<T: DeserializeOwned>(&mut self, id: EntryId) -> Result<T, ArchiveError> {
        let hash = self.archives.entry(id).hash;
        pipeline::parse(self.payload(id)?, hash)
    }

    fn parse_reference<T: DeserializeOwned>(&mut self, id: EntryId) -> Result<T, ArchiveError> {
        let entry = self.archives.entry(id);
        self.parse(id).map_err(|error| error.in_reference(entry.tag, entry.hash))
    }
}
