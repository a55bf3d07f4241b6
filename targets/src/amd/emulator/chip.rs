//! What decoding and execution need to know of the chip.

use super::bits::LANES;
use super::operand::{M0, NULL};
pub use crate::amd::abi::Generation;

/// An operation's opcode on Vega, RDNA2 and RDNA3.
pub type Numbers = [u32; 3];

/// In place of an opcode, where a generation lacks the operation.
pub const NO: u32 = 1 << 16;

/// LLVM breaks two of the manuals' rules for scalar operands, so only Shoal's code is held to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Shoal,
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chip {
    pub generation: Generation,
    pub lanes: u32,
    pub author: Author,
}

impl Chip {
    #[inline]
    pub fn pick<T: Copy>(self, each: [T; 3]) -> T {
        each[self.generation as usize]
    }

    #[inline]
    pub fn is_rdna(self) -> bool {
        self.generation != Generation::Vega
    }

    #[inline]
    pub fn is_rdna3(self) -> bool {
        self.generation == Generation::Rdna3
    }

    /// Whether a lane mask takes two scalar registers.
    #[inline]
    pub fn has_wide_masks(self) -> bool {
        self.lanes == LANES as u32
    }

    /// How many scalar registers have no special use.
    pub fn plain_scalars(self) -> u16 {
        self.pick([102, 106, 106])
    }

    /// The register that a seven-bit code names.
    pub fn scalar(self, code: u32) -> u16 {
        match (self.generation, code) {
            (Generation::Rdna2, 125) | (Generation::Rdna3, 124) => NULL,
            (Generation::Rdna3, 125) => M0,
            _ => code as u16,
        }
    }
}
