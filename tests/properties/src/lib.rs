//! Random programs and the properties that hold of them, shared by the tests and the fuzz targets.
//! `docs/testing.md` says how to run them.

pub mod agreement;
mod bindings;
mod choices;
pub mod damage;
pub mod debugging;
pub mod generator;
pub mod module;
pub mod notes;
pub mod round_trip;
pub mod route;
pub mod shapes;
pub mod validation;

pub use choices::Choices;
use shoal_components::job::{Job, Source};
use spirv::Op;

const HEADER_WORDS: usize = 5;

/// What went wrong, if anything did.
pub type Verdict = Result<(), String>;

pub fn spirv_job(words: &[u32]) -> Job {
    Job { source: Source::Spirv(words.into()), ..Job::default() }
}

pub fn text_job(text: &str) -> Job {
    Job { source: Source::Text(text.into()), ..Job::default() }
}

/// The opcodes and operands of a module, as far as it is well formed.
pub fn instructions(module: &[u32]) -> impl Iterator<Item = (Op, &[u32])> {
    let mut rest = module.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (first, operands) = rest.split_off(..(*rest.first()? >> 16) as usize)?.split_first()?;
        Some((Op::from_u32(first & 0xffff)?, operands))
    })
}

pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
