//! Single instructions as the hardware has them: their opcodes, operands, encoding and assembly.

pub mod encode;
mod encode_memory;
pub mod explain;
mod names;
pub mod opcodes;
pub mod operands;
pub mod print;

use bitflags::bitflags;
use shoal_components::{Op, Operand};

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
    /// The immediate has the bits of [`field::NEGATE_LOW`] and those behind it.
    Vop3p,
    /// Two instructions that issue together. See [`dual_halves`].
    Dual,
    /// The immediate is the most that expcnt may hold.
    Vinterp,
    /// The immediate is four times the attribute, plus the channel.
    Vintrp,
    /// With the immediate of `Vintrp`, and above it how many vector instructions may still be running.
    Parameter,
    /// Destination or `OFF`, address, then data. The immediate is the offset field.
    Ds,
    /// Data, address or `OFF`, descriptor and scalar offset.
    Mubuf,
    Mtbuf,
    /// Data, address, descriptor, an optional sampler, and any addresses that do not follow the first.
    Mimg,
    /// Destination or `OFF`, address, data or `OFF`, and scalar base or `OFF`.
    Global,
    Scratch,
    Export,
    /// Expanded before encoding.
    Pseudo,
}

impl Format {
    #[inline]
    pub fn is_vector_alu(self) -> bool {
        (Format::Vop1..=Format::Vintrp).contains(&self)
    }

    /// Its results arrive while later instructions run.
    pub const fn is_memory(self) -> bool {
        matches!(self, Format::Smem | Format::Ds)
            || Format::Mubuf as u8 <= self as u8 && self as u8 <= Format::Scratch as u8
    }

    #[inline]
    pub fn is_vector_memory(self) -> bool {
        (Format::Mubuf..=Format::Scratch).contains(&self)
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
        const HALF_RESULT = 1 << 11;
        const TRANSCENDENTAL = 1 << 12;
        /// Each source is a 32-bit float or a half, and has its modifiers on its operand.
        const MIXED = 1 << 13;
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
    /// With `DPP`: inactive lanes are read too.
    pub const DPP_INACTIVE: u32 = 1 << 17;
    pub const PARAMETER_WAIT_SHIFT: u32 = 8;
    /// For `v_interp_mov_f32`: the vertex whose value it takes.
    pub const VERTEX_SHIFT: u32 = 8;
    /// The selectors of the two sources are in bits 0-2 and 4-6.
    pub const SDWA: u32 = 1 << 22;
    pub const SDWA_DWORD: u32 = 6;
    /// With `SDWA`: the result goes to the high half, and the low half stays.
    pub const SDWA_HIGH_RESULT: u32 = 1 << 8;
    /// For `Vop3p`: these are the first source's, and each of the others has the next bit. An integer dot or
    /// matrix product takes a negation to say that the source is signed.
    pub const NEGATE_LOW: u32 = 1;
    pub const NEGATE_HIGH: u32 = 1 << 3;
    pub const LOW_TAKES_HIGH: u32 = 1 << 6;
    pub const HIGH_TAKES_LOW: u32 = 1 << 9;
    /// In place of that, for a mixed instruction: the source has 16 bits.
    pub const MIXED_HALF: u32 = HIGH_TAKES_LOW;
    pub const BUFFER_OFFSET: u32 = 0xfff;
    pub const BUFFER_OFFEN: u32 = 1 << 12;
    pub const BUFFER_IDXEN: u32 = 1 << 13;
    pub const BUFFER_GLC: u32 = 1 << 14;
    pub const BUFFER_TFE: u32 = 1 << 15;
    /// For `Mtbuf`: the format, in the generation's numbering.
    pub const BUFFER_FORMAT_SHIFT: u32 = 16;
    pub const GLOBAL_GLC: u32 = 1 << 16;
    pub const IMAGE_DMASK_SHIFT: u32 = 8;
    pub const IMAGE_UNORM: u32 = 1 << 12;
    pub const IMAGE_GLC: u32 = 1 << 13;
    /// 1D, 2D, 3D, cube, 1D array, 2D array, multisampled, multisampled array.
    pub const IMAGE_DIM: u32 = 7;
    pub const IMAGE_TFE: u32 = 1 << 16;
    pub const IMAGE_D16: u32 = 1 << 17;
    pub const EXPORT_PRIMITIVE: u32 = 20;
    pub const EXPORT_DUAL_SOURCE: u32 = 21;
    pub const EXPORT_TARGET_SHIFT: u32 = 4;
    /// Before RDNA3: two registers hold the four channels.
    pub const EXPORT_COMPRESSED: u32 = 1 << 10;
    pub const EXPORT_DONE: u32 = 1 << 11;
    pub const EXPORT_VALID_MASK: u32 = 1 << 12;
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub format: Format,
    /// By [`Generation`](super::chips::Generation).
    pub numbers: [Option<u16>; 3],
    pub facts: Facts,
}

/// That of `s_waitcnt` has a byte for each of vmcnt, expcnt and lgkmcnt.
pub fn wait_immediate([vector, export, shared]: [u32; 3]) -> u32 {
    vector | export << 8 | shared << 16
}

pub fn wait_counts(immediate: u32) -> [u32; 3] {
    [0, 8, 16].map(|shift| immediate >> shift & 0xff)
}

/// Of an image instruction's operands.
pub fn has_sampler(operands: &[Operand]) -> bool {
    operands.get(3).is_some_and(|&sampler| sampler != operands::OFF)
}

/// A `Vop3p` instruction's `neg_lo`, `neg_hi`, `op_sel` and `op_sel_hi`, each with a bit for each source.
pub fn packed_fields(op: Op, immediate: u32) -> [u32; 4] {
    let [negate_low, negate_high, low, high] = [0, 3, 6, 9].map(|shift| immediate >> shift & 7);
    [
        negate_low,
        negate_high,
        low,
        if opcodes::row(op).facts.contains(Facts::MIXED) { high } else { high ^ 7 },
    ]
}

/// Vega only asks whether an image has layers or faces.
pub fn is_layered(immediate: u32) -> bool {
    matches!(immediate & field::IMAGE_DIM, 3..=5 | 7)
}

/// What can issue with another, each with its number there. From 16 on, only as the second.
pub const DUAL_OPCODES: [(Op, u32); 13] = {
    use opcodes::*;
    [
        (v_fmac_f32, 0),
        (v_fmaak_f32, 1),
        (v_mul_f32, 3),
        (v_add_f32, 4),
        (v_sub_f32, 5),
        (v_subrev_f32, 6),
        (v_mov_b32, 8),
        (v_cndmask_b32, 9),
        (v_max_f32, 10),
        (v_min_f32, 11),
        (v_add_u32, 16),
        (v_lshlrev_b32, 17),
        (v_and_b32, 18),
    ]
};

/// The immediate's bytes are the halves' positions in [`DUAL_OPCODES`], and how many operands the first has.
pub fn dual_halves(immediate: u32, operands: &[Operand]) -> [((Op, u32), &[Operand]); 2] {
    let [first, second, count, _] = immediate.to_le_bytes().map(usize::from);
    [(DUAL_OPCODES[first], &operands[..count]), (DUAL_OPCODES[second], &operands[count..])]
}
