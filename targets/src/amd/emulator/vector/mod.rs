//! The vector ALU: VOP1, VOP2, VOPC, VOP3, VOP3P, VOPD and interpolation, with SDWA and DPP.

mod arithmetic;
mod decode;
mod dpp;
mod dual;
mod evaluate;
mod execute;
mod interpolation;
mod lane_moves;
mod matrix;
mod modifiers;
mod operations;
mod table;
mod validate;

use arrayvec::ArrayVec;

pub use decode::{decode_short, decode_vop3, decode_vop3p};
pub use dual::Dual;
pub use execute::Workspace;
pub use interpolation::{ParameterLoad, decode_vinterp, decode_vintrp};
pub use lane_moves::LaneMove;
pub use matrix::MatrixProduct;

use super::operand::{Operand, Type};
use dpp::Dpp;
use operations::{Operation, Rest};

/// The operand code of `v0`.
const FIRST_VGPR: u32 = 256;
const MAX_SOURCES: usize = 5;

/// Some bits of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Part {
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
    /// Each lane reads this lane of its quad.
    quad_lane: Option<u8>,
}

type Sources = ArrayVec<Source, MAX_SOURCES>;

pub struct VectorInstruction {
    operation: Operation,
    sources: Sources,
    /// The sources of a packed instruction's high half.
    high_sources: Option<Sources>,
    destination: u16,
    part: Part,
    rest: Rest,
    /// Null where only EXEC is written.
    scalar_destination: u16,
    clamps: bool,
    output_modifier: u32,
    dpp: Option<Dpp>,
    /// RDNA3's interpolation first waits until expcnt is so low.
    export_wait: Option<u32>,
}
