//! BLAKE3 digests, by which duplicates and stored results are recognised.

use std::hash::{Hash, Hasher};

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
        let (code, kind): (&[u8], _) = match source {
            Source::Spirv(words) => (bytemuck::cast_slice(words), b"s"),
            Source::Text(text) => (text.as_bytes(), b"t"),
        };
        Self(blake3::Hasher::new().update(code).update(kind).finalize().into())
    }

    pub fn prefix(&self) -> u64 {
        u64::from_le_bytes(self.0.as_chunks().0[0])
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
