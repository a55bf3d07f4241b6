//! Splits the inputs into units of work: a loose file, a pipeline, or an archived module.
//!
//! A unit is only an index entry. Whichever thread takes it reads it and makes its jobs.

use std::num::NonZeroU64;
use std::str::FromStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use shoal_components::Failure;

use super::{FileKind, InputFile, Inputs, Problem};
use crate::archive::{ArchiveSet, EntryId, Reader, Tag};
use crate::engine::threads::Threads;
use crate::error::{IoContext, Result};
use crate::store::digest::Digest;

const PIPELINES_PER_THREAD: usize = 64;

/// About how many bytes of SPIR-V a stored byte of an archive gives.
const STORED_BYTE_WEIGHT: u64 = 3;

#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub file: u32,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    WholeFile,
    /// By its place among the archive's entries.
    Pipeline(u32),
    Module(u32),
    /// Of any kind.
    Entry(u32),
    /// By its place among the archive's damaged offsets.
    Damage(u32),
    /// Follows an archive's modules when the archive is to be rewritten.
    ArchiveEnd,
}

/// One of several parts of the work, counted from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: NonZeroU64,
    count: NonZeroU64,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parse = |(number, count): (&str, &str)| {
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = text.split_once('/').and_then(parse).filter(|shard| shard.number <= shard.count);
        shard.ok_or("expected K/N with K from 1 to N, such as 2/8")
    }
}

pub struct Plan {
    pub inputs: Inputs,
    pub units: Vec<Unit>,
    /// For each unit, roughly its bytes of SPIR-V.
    pub weights: Vec<u32>,
    /// By archive and entry: the digests of modules that pipelines share, so that each is inflated for it once.
    module_digests: Vec<OnceLock<Box<[OnceLock<Digest>]>>>,
}

impl Plan {
    /// Units for each pipeline and for each module that no pipeline names.
    pub fn of_pipelines(inputs: Inputs, threads: &Threads) -> Result<Self> {
        let usage = ModuleUsage::find(&inputs.archives, threads)?;
        let mut pipeline_weights = usage.pipeline_weights.into_iter();
        Ok(Self::build(inputs, |archives, archive, add| {
            for (index, entry) in archives.archive(archive).contents.counting_entries() {
                if entry.tag.is_pipeline() {
                    add(Part::Pipeline(index), pipeline_weights.next().unwrap_or_default());
                } else if entry.tag == Tag::MODULE
                    && !usage.named[archive as usize][index as usize].load(Ordering::Relaxed)
                {
                    add(Part::Module(index), entry.stored_bytes.into());
                }
            }
        }))
    }

    /// Units for every module entry, and one that ends each archive.
    pub fn of_modules(inputs: Inputs) -> Self {
        Self::build(inputs, |archives, archive, add| {
            for (index, entry) in (0..).zip(&archives.archive(archive).contents.entries) {
                if entry.tag == Tag::MODULE {
                    add(Part::Module(index), entry.stored_bytes.into());
                }
            }
            add(Part::ArchiveEnd, 0);
        })
    }

    pub fn of_entries(inputs: Inputs) -> Self {
        Self::build(inputs, |archives, archive, add| {
            for (index, entry) in (0..).zip(&archives.archive(archive).contents.entries) {
                add(Part::Entry(index), entry.stored_bytes.into());
            }
        })
    }

    /// `list_archive` adds each part of an archive with its stored size.
    fn build(
        inputs: Inputs,
        mut list_archive: impl FnMut(&ArchiveSet, u32, &mut dyn FnMut(Part, u64)),
    ) -> Self {
        let (mut units, mut weights) = (Vec::new(), Vec::new());
        for (file, input) in (0..).zip(&inputs.files) {
            let mut add = |part, bytes: u64| {
                units.push(Unit { file, part });
                weights.push(bytes.try_into().unwrap_or(u32::MAX));
            };
            match input.kind {
                FileKind::Archive(archive) => {
                    for damage in 0..inputs.archives.archive(archive).contents.damaged_offsets.len() {
                        add(Part::Damage(damage as u32), 0);
                    }
                    list_archive(&inputs.archives, archive, &mut |part, stored| {
                        add(part, stored * STORED_BYTE_WEIGHT)
                    });
                }
                FileKind::Module { bytes } => add(Part::WholeFile, bytes),
                FileKind::Piped(_) | FileKind::Unreadable(_) => add(Part::WholeFile, 0),
            }
        }
        let module_digests = inputs.archives.archives().iter().map(|_| OnceLock::new()).collect();
        Self { inputs, units, weights, module_digests }
    }

    pub fn module_digest(&self, module: EntryId) -> &OnceLock<Digest> {
        let entries = &self.inputs.archives.archive(module.archive).contents.entries;
        let digests = self.module_digests[module.archive as usize]
            .get_or_init(|| vec![OnceLock::new(); entries.len()].into());
        &digests[module.entry as usize]
    }

    pub fn file(&self, unit: Unit) -> &InputFile {
        &self.inputs.files[unit.file as usize]
    }

    /// The archive entry that a unit stands for, if it does.
    pub fn entry(&self, unit: Unit) -> Option<EntryId> {
        match (&self.file(unit).kind, unit.part) {
            (
                &FileKind::Archive(archive),
                Part::Pipeline(entry) | Part::Module(entry) | Part::Entry(entry),
            ) => Some(EntryId { archive, entry }),
            _ => None,
        }
    }

    /// What is wrong, if the unit stands for a damaged stretch of an archive.
    pub fn damage(&self, unit: Unit) -> Option<Problem> {
        let (&FileKind::Archive(archive), Part::Damage(index)) = (&self.file(unit).kind, unit.part) else {
            return None;
        };
        let offset = self.inputs.archives.archive(archive).contents.damaged_offsets[index as usize];
        let failure = Failure::invalid("the archive is damaged: an entry's header is unreadable");
        Some(failure.at(format!("at byte {offset}")).into())
    }

    pub fn has_readable_input(&self) -> bool {
        self.inputs.files.iter().any(|file| !matches!(file.kind, FileKind::Unreadable(_)))
    }

    /// A unit's shard follows from its own name, so it is the same whatever else is in the input.
    pub fn keep_shard(&mut self, shard: Shard) {
        let is_kept =
            |&(unit, _): &(Unit, u32)| self.name_digest(unit) % shard.count == shard.number.get() - 1;
        let all = self.units.iter().copied().zip(self.weights.iter().copied());
        (self.units, self.weights) = all.filter(is_kept).unzip();
    }

    /// Leaves out where a searched folder, a manifest or an archive lies, which may differ between machines.
    fn name_digest(&self, unit: Unit) -> u64 {
        let (file, mut hasher) = (self.file(unit), blake3::Hasher::new());
        let path = match (&file.variant, file.depth, unit.part) {
            (Some(_), ..) => file.path_end(file.kept_components),
            // Files given by name may differ in nothing but their folders.
            (None, 0, Part::WholeFile) => &file.path,
            (None, depth, _) => file.path_end(depth.max(1)),
        };
        for component in path {
            hasher.update(component.as_encoded_bytes()).update(b"/");
        }
        let variant = file.variant.as_ref().and_then(|variant| variant.name.as_deref());
        hasher.update(variant.unwrap_or_default().as_bytes());
        if let Some(id) = self.entry(unit) {
            hasher.update(&self.inputs.archives.entry(id).hash.0.to_le_bytes());
        }
        Digest(hasher.finalize().into()).prefix()
    }
}

struct ModuleUsage {
    /// By archive and entry.
    named: Vec<Vec<AtomicBool>>,
    /// The stored bytes of each pipeline and its modules, in the input's order.
    pipeline_weights: Vec<u64>,
}

impl ModuleUsage {
    /// Pipelines are parsed here and again when they are compiled, since keeping them would take unbounded memory.
    fn find(archives: &ArchiveSet, threads: &Threads) -> Result<Self> {
        let mut named: Vec<Vec<AtomicBool>> = Vec::new();
        let mut pipelines = Vec::new();
        for (archive, file) in (0..).zip(archives.archives()) {
            named.push(file.contents.entries.iter().map(|_| AtomicBool::new(false)).collect());
            let entries = file.contents.counting_entries().filter(|(_, entry)| entry.tag.is_pipeline());
            pipelines.extend(entries.map(|(entry, _)| EntryId { archive, entry }));
        }
        let mark_modules = |reader: &mut Reader, pipeline: EntryId| {
            let modules =
                reader.named_modules(pipeline).doing("read", &archives.archive(pipeline.archive).path)?;
            for module in &modules {
                named[module.archive as usize][module.entry as usize].store(true, Ordering::Relaxed);
            }
            Ok(modules
                .into_iter()
                .chain([pipeline])
                .map(|id| u64::from(archives.entry(id).stored_bytes))
                .sum())
        };
        let pipeline_weights =
            threads.map(pipelines, PIPELINES_PER_THREAD, || Reader::new(archives), mark_modules)?;
        Ok(Self { named, pipeline_weights: pipeline_weights.into_iter().collect::<Result<_>>()? })
    }
}
