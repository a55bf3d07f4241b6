//! Single instructions as the hardware has them: their opcodes, operands, encoding and assembly.

pub mod encode;
pub mod explain;
pub mod opcodes;
pub mod operands;
pub mod print;

use bitflags::bitflags;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    /// Destination, base and an optional scalar offset. The immediate is a byte offset.
    Smem,
    Vop1,
    Vop2,
    /// A VOP2 with a constant that is always a literal, in the place that its assembly has it.
    Vop2k,
    Vopc,
    Vop3,
    /// The immediate is four times the attribute, plus the channel.
    Vintrp,
    /// Destination or `OFF`, address, then data. The immediate is the offset field.
    Ds,
    /// Data, address or `OFF`, descriptor and scalar offset.
    Mubuf,
    Mtbuf,
    /// Data, address, descriptor and an optional sampler.
    Mimg,
    /// Destination or `OFF`, address, data or `OFF`, and scalar base or `OFF`.
    Global,
    Export,
    /// Expanded before encoding.
    Pseudo,
}

impl Format {
    #[inline]
    pub fn is_vector_alu(self) -> bool {
        (Format::Vop1..=Format::Vintrp).contains(&self)
    }

    #[inline]
    pub fn is_vector_memory(self) -> bool {
        (Format::Mubuf..=Format::Global).contains(&self)
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Facts: u16 {
        const WRITES_SCC = 1;
        const READS_SCC = 1 << 1;
        const WRITES_EXEC = 1 << 2;
        /// It stays even if nothing reads what it writes.
        const EFFECT = 1 << 3;
        /// Its destination is two registers.
        const WIDE = 1 << 4;
        /// Its sources are 16-bit floats.
        const HALF = 1 << 5;
        const COMMUTES = 1 << 6;
        /// Its second operand is a written lane mask.
        const CARRIES = 1 << 7;
        /// Its last operand is a lane mask.
        const TAKES_MASK = 1 << 8;
        /// It reads or writes one lane, whatever EXEC holds.
        const ONE_LANE = 1 << 9;
        const BRANCH = 1 << 10;
    }
}

/// Bits of an instruction's immediate.
pub mod field {
    pub const INDEX_SOURCE: u32 = 1;
    pub const INDEX_DESTINATION: u32 = 8;
    /// The control is in bits 0-8 and the inverted row mask in bits 12-15.
    pub const DPP: u32 = 1 << 23;
    /// With `DPP`: a lane without a source reads 0, rather than keeping its destination.
    pub const DPP_BOUND: u32 = 1 << 16;
    /// The selectors of the two sources are in bits 0-2 and 4-6.
    pub const SDWA: u32 = 1 << 22;
    pub const SDWA_DWORD: u32 = 6;
    pub const BUFFER_OFFSET: u32 = 0xfff;
    pub const BUFFER_OFFEN: u32 = 1 << 12;
    pub const BUFFER_IDXEN: u32 = 1 << 13;
    pub const BUFFER_GLC: u32 = 1 << 14;
    pub const BUFFER_TFE: u32 = 1 << 15;
    /// For `Mtbuf`: the data format, and the number format four bits above it.
    pub const BUFFER_FORMAT_SHIFT: u32 = 16;
    pub const GLOBAL_GLC: u32 = 1 << 16;
    pub const IMAGE_DMASK_SHIFT: u32 = 8;
    pub const IMAGE_UNORM: u32 = 1 << 12;
    pub const IMAGE_GLC: u32 = 1 << 13;
    pub const IMAGE_DA: u32 = 1 << 14;
    pub const IMAGE_TFE: u32 = 1 << 16;
    pub const EXPORT_TARGET_SHIFT: u32 = 4;
    pub const EXPORT_DONE: u32 = 1 << 11;
    pub const EXPORT_VALID_MASK: u32 = 1 << 12;
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub format: Format,
    /// By [`Generation`](super::chips::Generation).
    pub numbers: [u16; 1],
    pub facts: Facts,
}

/// That of `s_waitcnt` has a byte for each of vmcnt, expcnt and lgkmcnt.
pub fn wait_immediate([vector, export, shared]: [u32; 3]) -> u32 {
    vector | export << 8 | shared << 16
}

pub fn wait_counts(immediate: u32) -> [u32; 3] {
    [0, 8, 16].map(|shift| immediate >> shift & 0xff)
}
