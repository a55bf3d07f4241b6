//! Scalar operations on integers, booleans and bare bits. The caller cuts the result to its width.

use shoal_components::{Op, Operation, TypeId, sign_extend};

use super::{Number, sign_bit};

#[inline(always)]
pub(super) fn evaluate(operation: Operation, result: TypeId, operands: &[Number]) -> Option<u64> {
    let operand = |position: usize| operands.get(position).copied().unwrap_or(operands[0]);
    let (first, second, third) = (operands[0], operand(1), operand(2));
    let (x, y, z) = (first.bits, second.bits, third.bits);
    let (signed_x, signed_y) = (first.signed(), second.signed());
    let width = first.ty.bits();
    let shift = (y < u64::from(width)).then_some(y);
    let signed_divisor = || (y != 0 && (signed_y != -1 || x != sign_bit(first.ty))).then_some(signed_y);
    Some(match operation.op {
        Op::Copy | Op::UConvert => x,
        Op::Bitcast if result.bits() == width => x,
        Op::Select => [z, y][usize::from(x != 0)],
        Op::Join => operands.iter().rev().fold(0, |high: u64, part| high.wrapping_shl(width) | part.bits),
        Op::Part => x.checked_shr(operation.immediate.checked_mul(result.bits())?)?,
        Op::SConvert => signed_x as u64,
        Op::INeg => x.wrapping_neg(),
        Op::IAdd => x.wrapping_add(y),
        Op::ISub => x.wrapping_sub(y),
        Op::IMul => x.wrapping_mul(y),
        Op::UMulHigh => ((u128::from(x) * u128::from(y)) >> width) as u64,
        Op::SMulHigh => ((i128::from(signed_x) * i128::from(signed_y)) >> width) as u64,
        Op::UDiv => x.checked_div(y)?,
        Op::UMod => x.checked_rem(y)?,
        Op::SDiv => signed_x.checked_div(signed_divisor()?)? as u64,
        Op::SRem => signed_x.checked_rem(signed_divisor()?)? as u64,
        Op::SMod => {
            let remainder = signed_x.checked_rem(signed_divisor()?)?;
            (if remainder != 0 && remainder ^ signed_y < 0 { remainder + signed_y } else { remainder }) as u64
        }
        Op::IAbs => signed_x.unsigned_abs(),
        Op::ISign => signed_x.signum() as u64,
        Op::UMin => x.min(y),
        Op::UMax => x.max(y),
        Op::SMin => signed_x.min(signed_y) as u64,
        Op::SMax => signed_x.max(signed_y) as u64,
        Op::UClamp if y <= z => x.clamp(y, z),
        Op::SClamp if signed_y <= third.signed() => signed_x.clamp(signed_y, third.signed()) as u64,
        Op::Shl => x << shift?,
        Op::UShr => x >> shift?,
        Op::SShr => (signed_x >> shift?) as u64,
        Op::And | Op::LogicalAnd => x & y,
        Op::Or | Op::LogicalOr => x | y,
        Op::Xor => x ^ y,
        Op::Not | Op::LogicalNot => !x,
        Op::BitInsert => {
            let field = field_mask(z, operand(3).bits, width)?.wrapping_shl(z as u32);
            x & !field | y.wrapping_shl(z as u32) & field
        }
        Op::SBitExtract if z != 0 => sign_extend(field_mask(y, z, width)? & x >> y, z as u32) as u64,
        Op::UBitExtract | Op::SBitExtract => field_mask(y, z, width)? & x.wrapping_shr(y as u32),
        Op::BitReverse => x.reverse_bits() >> (64 - width),
        Op::BitCount => x.count_ones().into(),
        Op::FindLsb => highest_bit(x & x.wrapping_neg()),
        Op::FindUMsb => highest_bit(x),
        Op::FindSMsb => highest_bit((signed_x ^ signed_x >> 63) as u64),
        Op::IEq | Op::LogicalEq => (x == y).into(),
        Op::INe | Op::LogicalNe => (x != y).into(),
        Op::UGt => (x > y).into(),
        Op::UGe => (x >= y).into(),
        Op::ULt => (x < y).into(),
        Op::ULe => (x <= y).into(),
        Op::SGt => (signed_x > signed_y).into(),
        Op::SGe => (signed_x >= signed_y).into(),
        Op::SLt => (signed_x < signed_y).into(),
        Op::SLe => (signed_x <= signed_y).into(),
        _ => return None,
    })
}

/// `count` ones, if such a field fits at `offset`.
fn field_mask(offset: u64, count: u64, width: u32) -> Option<u64> {
    (offset.checked_add(count)? <= u64::from(width)).then(|| ((1u128 << count) - 1) as u64)
}

/// All ones for zero.
fn highest_bit(bits: u64) -> u64 {
    bits.checked_ilog2().map_or(u64::MAX, u64::from)
}
