//! A rough price of an instruction, in simple scalar instructions, for passes that copy or speculate code.

use shoal_components::{InstId, Ir, Op, Traits, View, class};

/// What takes no work beyond naming registers costs nothing.
#[inline]
pub fn cost(ir: &Ir<impl View>, inst: InstId) -> u32 {
    let op = ir.op(inst);
    let each = match op {
        Op::Copy | Op::Phi | Op::Branch | Op::Debug | Op::Variable => return 0,
        Op::Bitcast | Op::Join | Op::Part => return 0,
        Op::Construct | Op::Extract | Op::Insert | Op::Shuffle | Op::FNeg | Op::FAbs => return 0,
        Op::ExtractDynamic | Op::InsertDynamic => return 6,
        Op::IndexedRead | Op::IndexedWrite => return 16,
        Op::Dot | Op::Length | Op::Distance => return 4,
        Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod => 6,
        Op::FDiv | Op::FRem | Op::FMod | Op::Pow | Op::SmoothStep | Op::MatrixInverse | Op::Determinant => 4,
        Op::Reciprocal | Op::Sqrt | Op::InverseSqrt | Op::Normalize | Op::Mix => 2,
        _ if op.is_in(class::LONG_FORMULA) => 12,
        _ if matches!(op, Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix) => 4,
        _ if op.is_in(class::TRANSCENDENTAL) => 2,
        _ if !op.is(Traits::PURE) => return 1,
        _ => 1,
    };
    match ir.result_type(inst) {
        ty if ty.is_numeric() => each * ty.lanes() * ty.columns() * ty.bits().div_ceil(32),
        _ => each,
    }
}
