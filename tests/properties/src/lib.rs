//! Random programs and the properties that hold of them, shared by the tests and the fuzz targets.
//! `docs/testing.md` says how to run them.

pub mod agreement;
pub mod assembler;
mod choices;
pub mod damage;
pub mod generator;
pub mod round_trip;
pub mod route;
pub mod shapes;

pub use choices::Choices;
use shoal_components::job::{Job, Source};

/// What went wrong, if anything did.
pub type Verdict = Result<(), String>;

pub fn spirv_job(words: &[u32]) -> Job {
    Job { source: Source::Spirv(words.into()), ..Job::default() }
}

pub fn text_job(text: &str) -> Job {
    Job { source: Source::Text(text.into()), ..Job::default() }
}

pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
