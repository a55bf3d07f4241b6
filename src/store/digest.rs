//! Digests, by which duplicates and stored results are recognised.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};

use polyval::Polyval;
use polyval::universal_hash::UniversalHash;
use shoal_components::job::Source;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The bytes that `Hash` feeds in hold only within one build, which is part of every stored key.
    pub fn of(value: &impl Hash) -> Self {
        let mut bytes = Collector(Vec::with_capacity(256));
        value.hash(&mut bytes);
        Self(blake3::hash(&bytes.0).into())
    }

    /// The code comes first and in one piece, which lets BLAKE3 hash its chunks side by side.
    pub fn of_source(source: &Source) -> Self {
        let (code, kind) = bytes_of(source);
        Self(blake3::Hasher::new().update(code).update(&[kind]).finalize().into())
    }

    pub fn prefix(&self) -> u64 {
        u64::from_le_bytes(self.0.as_chunks().0[0])
    }
}

/// How one module is told from another.
#[derive(Clone)]
pub enum Fingerprint {
    Lasting,
    /// Several times as fast. Whatever two modules hold, they match for at most one in 2^107 of the keys.
    Keyed([u8; 16]),
}

impl Fingerprint {
    /// The key is random, and no input can learn it.
    pub fn for_this_run() -> Self {
        let random = RandomState::new();
        Self::Keyed(bytemuck::cast([0, 1].map(|half: u8| random.hash_one(half))))
    }

    pub fn of(&self, source: &Source) -> Digest {
        let Self::Keyed(key) = self else { return Digest::of_source(source) };
        let ((code, kind), mut hasher, mut digest) = (bytes_of(source), Polyval::new(key.into()), [0; 32]);
        hasher.update_padded(code);
        digest[..16].copy_from_slice(&hasher.finalize());
        digest[16..24].copy_from_slice(&(code.len() as u64).to_le_bytes());
        digest[24] = kind;
        Digest(digest)
    }
}

fn bytes_of(source: &Source) -> (&[u8], u8) {
    match source {
        Source::Spirv(words) => (bytemuck::cast_slice(words), b's'),
        Source::Text(text) => (text.as_bytes(), b't'),
    }
}

struct Collector(Vec<u8>);

impl Hasher for Collector {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        Digest(blake3::hash(&self.0).into()).prefix()
    }
}
