//! The fixed-size parts of the format: the file's magic and the header of an entry.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, Unexpected, Visitor};

pub const MAGIC: &[u8; 12] = b"\x81FOSSILIZEDB";
pub const FILE_HEADER_BYTES: usize = 16;
pub const ENTRY_HEADER_BYTES: usize = 56;

pub const FORMAT_RAW: u32 = 1;
pub const FORMAT_ZLIB: u32 = 2;

/// The name of an object. It need not identify the content: optimisers keep the original's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Hash(pub u64);

impl Hash {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct HashVisitor;

        impl Visitor<'_> for HashVisitor {
            type Value = Hash;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a hash of 16 hexadecimal digits")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Hash, E> {
                let invalid = |_| E::invalid_value(Unexpected::Other("other text"), &self);
                u64::from_str_radix(text, 16).map(Hash).map_err(invalid)
            }
        }

        deserializer.deserialize_str(HashVisitor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tag(pub u32);

impl Tag {
    pub const SAMPLER: Self = Self(1);
    pub const SET_LAYOUT: Self = Self(2);
    pub const PIPELINE_LAYOUT: Self = Self(3);
    pub const MODULE: Self = Self(4);
    pub const RENDER_PASS: Self = Self(5);
    pub const GRAPHICS_PIPELINE: Self = Self(6);
    pub const COMPUTE_PIPELINE: Self = Self(7);
    pub const RAYTRACING_PIPELINE: Self = Self(9);
    /// Any tag too wide for 32 bits. Mesa's caches use the whole name as a key.
    pub const WIDE: Self = Self(u32::MAX);

    const NAMES: [&str; 11] = [
        "application",
        "sampler",
        "set-layout",
        "pipeline-layout",
        "module",
        "render-pass",
        "graphics-pipeline",
        "compute-pipeline",
        "link",
        "raytracing-pipeline",
        "bucket",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES.get(self.0 as usize).copied().unwrap_or("unknown")
    }

    pub fn is_known(self) -> bool {
        (self.0 as usize) < Self::NAMES.len()
    }

    pub fn is_pipeline(self) -> bool {
        matches!(self, Self::GRAPHICS_PIPELINE | Self::COMPUTE_PIPELINE | Self::RAYTRACING_PIPELINE)
    }
}

/// Where an entry lies. An archive's index holds one for each, so it is kept small.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub tag: Tag,
    pub hash: Hash,
    /// Of its header.
    pub offset: u64,
    pub stored_bytes: u32,
}

impl Entry {
    /// Its size in the file, header included.
    pub fn total_bytes(&self) -> u64 {
        ENTRY_HEADER_BYTES as u64 + u64::from(self.stored_bytes)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct EntryHeader {
    pub tag: Tag,
    pub hash: Hash,
    pub stored_bytes: u32,
    pub format: u32,
    /// Of the stored bytes; zero if there is none.
    pub checksum: u32,
    pub inflated_bytes: u32,
}

impl EntryHeader {
    /// Fails unless the name is 40 hexadecimal digits.
    pub fn parse(bytes: &[u8; ENTRY_HEADER_BYTES]) -> Option<Self> {
        let (numbers, _) = bytes[40..].as_chunks();
        let number = |index: usize| u32::from_le_bytes(numbers[index]);
        let is_wide = parse_hexadecimal(&bytes[..16])? != 0;
        let tag = Tag(parse_hexadecimal(&bytes[16..24])? as u32);
        Some(Self {
            tag: if is_wide { Tag::WIDE } else { tag },
            hash: Hash(parse_hexadecimal(&bytes[24..40])?),
            stored_bytes: number(0),
            format: number(1),
            checksum: number(2),
            inflated_bytes: number(3),
        })
    }

    pub fn append_to(&self, output: &mut Vec<u8>) {
        output.extend_from_slice(format!("{:024x}{}", self.tag.0, self.hash).as_bytes());
        for number in [self.stored_bytes, self.format, self.checksum, self.inflated_bytes] {
            output.extend_from_slice(&number.to_le_bytes());
        }
    }
}

fn parse_hexadecimal(digits: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
