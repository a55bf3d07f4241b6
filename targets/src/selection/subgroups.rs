//! What a reduction or a scan asks for.

use shoal_components::{Failure, FlowIr, InstId, Op, float_bits};
use spirv::GroupOperation;

use super::Selected;

/// Of a clustered reduction or a rotation that names one, in a wave of at most `lanes`.
pub fn cluster_size(ir: &FlowIr, inst: InstId, lanes: u32) -> Option<u32> {
    let size = ir.as_constant(ir.operands(inst).get(3)?.as_value()?)?;
    Some(size.clamp(1, lanes.into()).next_power_of_two() as u32)
}

/// The operation, and how many lanes it combines.
pub fn reduction(ir: &FlowIr, inst: InstId, lanes: u32) -> Selected<(GroupOperation, u32)> {
    use GroupOperation::{ClusteredReduce, ExclusiveScan, InclusiveScan, Reduce};
    match GroupOperation::from_u32(ir.operand(inst, 1).payload) {
        Some(ClusteredReduce) => Ok((ClusteredReduce, cluster_size(ir, inst, lanes).unwrap_or(lanes))),
        Some(whole @ (Reduce | InclusiveScan | ExclusiveScan)) => Ok((whole, lanes)),
        _ => Err(Failure::unsupported("partitioned subgroup operations")),
    }
}

/// What an inactive lane adds, for integers of `bits` or floats of `float_width` bits.
pub fn identity(op: Op, bits: u32, float_width: u32) -> u64 {
    let ones = u64::MAX >> (64 - bits);
    match op {
        Op::GroupIMul => 1,
        Op::GroupFMul => float_bits(1.0, float_width),
        Op::GroupFMin => float_bits(f64::INFINITY, float_width),
        Op::GroupFMax => float_bits(f64::NEG_INFINITY, float_width),
        Op::GroupSMin => ones >> 1,
        Op::GroupSMax => !(ones >> 1),
        Op::GroupUMin | Op::GroupAnd | Op::GroupLogicalAnd => ones,
        _ => 0,
    }
}
