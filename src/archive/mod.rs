//! Fossilize archives: the container, the modules and pipelines in it, and references between files.

mod attachments;
mod audit;
mod container;
mod index;
mod module;
mod payload;
mod pipeline;
mod reader;
mod rewriter;
mod rules;
mod set;
mod writer;

pub use container::{Entry, Hash, MAGIC, Tag};
pub use index::{Archive, Contents};
pub use module::module_hash;
pub use reader::{PipelineStage, Reader};
pub use rewriter::Rewriter;
pub use set::{ArchiveSet, EntryId};
pub use writer::{EntryEncoder, FILE_HEADER};

use crate::limits::{self, OverLimit};

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("not a Fossilize archive")]
    NotAnArchive,
    #[error("the archive is cut off inside its header")]
    CutHeader,
    #[error("the archive has version {0}; only versions 5 and 6 can be read")]
    Version(u8),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error("the entry is damaged: its checksum does not match")]
    Checksum,
    #[error("the entry has the unknown storage format {0}")]
    StorageFormat(u32),
    #[error("the entry is damaged: it does not inflate to its stated size")]
    Inflate,
    #[error("the entry's JSON is malformed: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the entry's JSON has no object with the entry's hash")]
    MissingObject,
    #[error("the entry is malformed: {0}")]
    Malformed(&'static str),
    #[error("{} {hash} is in none of the archives given; a sibling archive may hold it", tag.name())]
    MissingReference { tag: Tag, hash: Hash },
    #[error("{} {hash}: {cause}", tag.name())]
    InReference { tag: Tag, hash: Hash, cause: Box<ArchiveError> },
    #[error("descriptor type {0} is not supported")]
    DescriptorType(u32),
    #[error("shader stage bit {0:#x} is not one of this kind of pipeline")]
    StageBit(u32),
    #[error("the pipeline links more than the limit of {} libraries", limits::LINKED_LIBRARIES)]
    TooManyLibraries,
    #[error("the layout has more than the limit of {} descriptor sets", limits::DESCRIPTOR_SETS)]
    TooManySets,
}

impl ArchiveError {
    pub fn in_reference(self, tag: Tag, hash: Hash) -> Self {
        Self::InReference { tag, hash, cause: Box::new(self) }
    }
}
