//! Final instructions, field by field.

mod encode;
pub mod opcodes;
mod print;
#[cfg(test)]
mod tests;

use self::opcodes::Row;

pub const CHANNELS: u32 = 4;
/// The first source numbers of the two sets of locked constants, and of the parameters.
pub const LOCKED_CONSTANTS: [u16; 2] = [128, 160];
pub const PARAMETERS: u16 = 448;

/// What a fetch or an export may select, beside a channel.
pub mod select {
    pub const ZERO: u8 = 4;
    pub const ONE: u8 = 5;
    pub const MASKED: u8 = 7;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Source {
    pub select: u16,
    pub channel: u8,
    pub is_relative: bool,
    pub negate: bool,
    pub absolute: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Alu {
    pub row: &'static Row,
    pub sources: [Source; 3],
    pub register: u8,
    pub channel: u8,
    pub is_relative: bool,
    pub writes: bool,
    pub clamp: bool,
    /// None, times two, times four, or a half.
    pub scale: u8,
    pub bank_swizzle: u8,
    pub updates_mask: bool,
    pub updates_predicate: bool,
    pub predicate: u8,
}

impl Alu {
    pub fn new(row: &'static Row) -> Self {
        Self {
            row,
            sources: Default::default(),
            register: 0,
            channel: 0,
            is_relative: false,
            writes: false,
            clamp: false,
            scale: 0,
            bank_swizzle: 0,
            updates_mask: false,
            updates_predicate: false,
            predicate: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Fetch {
    pub opcode: u8,
    pub resource: u8,
    /// 1 or 2 adds that index register to the resource.
    pub index_mode: u8,
    pub source: u8,
    pub source_selects: [u8; 4],
    pub destination: u8,
    pub destination_selects: [u8; 4],
    pub unit: FetchUnit,
}

#[derive(Clone, Copy, Debug)]
pub enum FetchUnit {
    /// Without a count of dwords, the resource gives the format.
    Vertex {
        dwords: Option<u8>,
        offset: u16,
        cached_bytes: u8,
    },
    Scratch {
        base: u16,
        last_index: Option<u16>,
    },
    /// The offsets count half texels, and `normalized` has a bit for each coordinate.
    Texture {
        modifier: u8,
        sampler: u8,
        sampler_index_mode: u8,
        offsets: [i8; 3],
        normalized: u8,
    },
}

impl FetchUnit {
    pub const fn texture(modifier: u8, normalized: u8) -> Self {
        Self::Texture { modifier, sampler: 0, sampler_index_mode: 0, offsets: [0; 3], normalized }
    }
}

impl Default for FetchUnit {
    fn default() -> Self {
        Self::texture(0, 0)
    }
}

/// One or two lines of 16 vectors of a constant buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    pub bank: u8,
    pub line: u8,
    pub lines: u8,
}

/// A control-flow instruction. Addresses count pairs of dwords, and a `count` is one less than a clause's length.
#[derive(Clone, Copy, Debug)]
pub enum Control {
    Alu { opcode: u8, address: u32, count: u32, locks: [Lock; 2] },
    Flow { opcode: u8, address: u32, count: u32, pops: u8, ends_program: bool },
    Export(Export),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Export {
    pub opcode: u8,
    pub register: u8,
    pub index_register: u8,
    /// A bit each for an index and for an acknowledgement.
    pub kind: u8,
    /// In dwords, less one.
    pub element_size: u8,
    pub only_valid_pixels: bool,
    pub ends_program: bool,
    pub target: ExportTarget,
}

impl Export {
    pub const INDEXED: u8 = 1;
    pub const ACKNOWLEDGED: u8 = 2;
}

#[derive(Clone, Copy, Debug)]
pub enum ExportTarget {
    Pixel { target: u8, selects: [u8; 4] },
    Scratch { base: u16, last_index: u16, mask: u8 },
    Rat { number: u8, operation: u8, index_mode: u8, mask: u8 },
}

impl Default for ExportTarget {
    fn default() -> Self {
        Self::Pixel { target: 0, selects: [select::MASKED; 4] }
    }
}
