//! The vector ALU: VOP1, VOP2, VOPC, VOP3, VOP3P and VINTRP, with SDWA and DPP.

mod decode;
mod evaluate;
mod execute;
mod lane_moves;
mod operations;

use arrayvec::ArrayVec;

pub use decode::{decode_interpolation, decode_short, decode_vop3};
pub use execute::Workspace;
pub use lane_moves::LaneMove;

use super::operand::{Operand, Type};
use lane_moves::Dpp;
use operations::{Operation, Rest};

/// Some bits of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Part {
    shift: u32,
    width: u32,
}

impl Part {
    const WHOLE: Self = Self { shift: 0, width: 32 };

    fn half(high: bool) -> Self {
        Self { shift: 16 * u32::from(high), width: 16 }
    }
}

/// Which bit of M0's index mode offsets the destination. The sources have the three below.
const DESTINATION_SLOT: u32 = 3;

#[derive(Clone, Copy)]
struct Source {
    operand: Operand,
    kind: Type,
    slot: u32,
    part: Part,
    sign_extends: bool,
    absolute: bool,
    negates: bool,
}

type Sources = ArrayVec<Source, 4>;

pub struct VectorInstruction {
    operation: Operation,
    sources: Sources,
    /// The sources of a packed instruction's high half.
    high_sources: Option<Sources>,
    destination: u16,
    part: Part,
    rest: Rest,
    scalar_destination: u16,
    clamps: bool,
    output_modifier: u32,
    dpp: Option<Dpp>,
}
