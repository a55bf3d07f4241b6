//! What the decoder makes of an instruction. Its three encodings differ only in what they can say.

use super::arithmetic::Operation;
use crate::emulation::atomic::Atomic;

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub words: usize,
    pub predicate: Predicate,
    pub marker: Marker,
    pub action: Action,
}

#[derive(Clone, Copy, Debug)]
pub struct Predicate {
    /// Bit `n` says whether flags of the value `n` pass.
    pub truths: u16,
    pub register: usize,
}

impl Predicate {
    pub const ALWAYS: Self = Self { truths: u16::MAX, register: 0 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Plain,
    Exit,
    Join,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Nothing,
    Calculate(Calculation),
    /// Moves, loads and stores of one or more consecutive words, in the lanes of each quad that a mask names.
    Move {
        to: Operand,
        from: Operand,
        count: u32,
        quad_lanes: u32,
    },
    LoadAndLock {
        to: Operand,
        from: Location,
        flags: usize,
    },
    StoreAndUnlock {
        to: Location,
        from: Operand,
    },
    Atomic {
        old: Operand,
        place: Location,
        update: Atomic,
        operands: [Operand; 2],
    },
    Interpolate {
        to: Operand,
        input: Address,
        place: Sampling,
        factor: Option<Source>,
    },
    Texture(TextureAccess),
    Control(Control),
}

#[derive(Clone, Copy, Debug)]
pub struct Calculation {
    pub operation: Operation,
    pub to: Operand,
    pub flags: Option<usize>,
    pub sources: [Source; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampling {
    Flat,
    Center,
    Centroid,
}

#[derive(Clone, Copy, Debug)]
pub enum Control {
    Branch(usize),
    JoinAt(usize),
    BreakAddress(usize),
    Break,
    Return,
    Discard,
    QuadOn,
    QuadPop,
    Barrier,
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// Reads as zero, and drops what is written.
    Nowhere,
    Immediate(u32),
    Register(usize),
    /// Twice the register, plus one for its high half.
    Half(usize),
    Flags(usize),
    Address(usize),
    SampleId,
    Memory(Location),
}

impl Operand {
    /// The operand some words further on, in a load or store of several.
    pub fn advanced(self, words: u32) -> Self {
        match self {
            Self::Register(number) => Self::Register(number + words as usize),
            Self::Memory(location) => Self::Memory(Location { word: words, ..location }),
            other => other,
        }
    }
}

/// An operand with its modifiers, which clear some bits and then flip some.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub operand: Operand,
    pub cleared: u32,
    pub flipped: u32,
}

impl From<Operand> for Source {
    fn from(operand: Operand) -> Self {
        Self { operand, cleared: 0, flipped: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Constant(usize),
    Global(usize),
    Shared,
    Local,
}

#[derive(Clone, Copy, Debug)]
pub enum Address {
    /// An address register and a byte offset, whose sum wraps at 16 bits.
    Offset(usize, u32),
    Register(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub space: Space,
    pub address: Address,
    /// Of the whole access.
    pub integer: Integer,
    /// Which word of an access of 64 or 128 bits.
    pub word: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub bits: u32,
    pub is_signed: bool,
}

impl Integer {
    pub const fn unsigned(bits: u32) -> Self {
        Self { bits, is_signed: false }
    }

    pub const fn signed(bits: u32) -> Self {
        Self { bits, is_signed: true }
    }

    pub fn extend(self, value: u64) -> i64 {
        let spare = 64 - self.bits;
        if self.is_signed { (value << spare) as i64 >> spare } else { (value << spare >> spare) as i64 }
    }

    pub fn clamp(self, number: i64) -> i64 {
        let least = if self.is_signed { -1 << (self.bits - 1) } else { 0 };
        number.clamp(least, least + (1 << self.bits) - 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextureOperation {
    Implicit,
    Biased,
    AtLevel,
    Gather,
    QueryLevel,
    Fetch,
    Size,
    PrepareCube,
}

#[derive(Clone, Copy, Debug)]
pub struct TextureAccess {
    pub operation: TextureOperation,
    pub is_cube: bool,
    pub skips_helpers: bool,
    pub texture: usize,
    pub sampler: usize,
    pub first_register: usize,
    pub arguments: usize,
    pub channels: u32,
    pub offset: [i32; 3],
}
