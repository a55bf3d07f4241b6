//! Integer arithmetic of up to 32 bits, with an upper bound for each result.

use shoal_components::{InstId, Op, Operand, TypeId, ValueId, sign_extend};

use super::bytes::on_parts;
use super::conditions::{choose, compare_words};
use crate::amd::builder::{Builder, Located};
use crate::amd::chips::Generation;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{as_literal, literal};
use crate::selection::Selected;

const MOST_24_BITS: u32 = 0xff_ffff;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    /// How an operation takes its integers.
    pub fn of(op: Op) -> Self {
        match op {
            Op::SConvert
            | Op::SToF
            | Op::FToS
            | Op::SShr
            | Op::SBitExtract
            | Op::FindSMsb
            | Op::SMulHigh
            | Op::GroupSMin
            | Op::GroupSMax => Self::Signed,
            _ => Self::Unsigned,
        }
    }

    pub fn pick<T>(self, signed: T, unsigned: T) -> T {
        if self == Self::Signed { signed } else { unsigned }
    }
}

/// The least number of the form 2^n - 1 that is no smaller.
fn all_ones(bound: u32) -> u32 {
    u32::MAX.unbounded_shr(bound.leading_zeros())
}

pub fn integer_operation<'b>(
    b: &mut Builder<'b, '_>,
    inst: InstId,
    op: Op,
    ty: TypeId,
) -> Selected<Located<'b>> {
    let first = b.ir.argument(inst, 0);
    if op.info().least_operands == 1 {
        return unary(b, inst, op, first);
    }
    let second = b.ir.argument(inst, 1);
    let (mut left, mut right) = (b.locate(first), b.locate(second));
    match op {
        Op::Shl | Op::UShr | Op::SShr => return Ok(shift(b, op, first, second)),
        Op::BitInsert | Op::UBitExtract | Op::SBitExtract => return Ok(bit_field(b, inst, op)),
        Op::UMin | Op::UMax | Op::UMulHigh => {
            (left, right) = (zero_extended(b, first), zero_extended(b, second))
        }
        Op::SMin | Op::SMax | Op::SMulHigh => {
            [left, right] = [first, second].map(|value| sign_extended(b, value))
        }
        _ => {}
    }
    let (low, high) = (left.bound.min(right.bound), left.bound.max(right.bound));
    let (scalar, vector, bound) = match op {
        Op::IAdd => (s_add_u32, v_add_u32, low.saturating_add(high)),
        Op::ISub => (s_sub_u32, v_sub_u32, u32::MAX),
        Op::IMul if high <= MOST_24_BITS || ty.bits() < 32 => {
            (s_mul_i32, v_mul_u32_u24, low.saturating_mul(high))
        }
        Op::IMul => (s_mul_i32, v_mul_lo_u32, low.saturating_mul(high)),
        Op::UMulHigh | Op::SMulHigh if ty.bits() < 32 => {
            let product = b.either(s_mul_i32, v_mul_lo_u32, left.operand, right.operand);
            return Ok(Located::at(b.either(s_lshr_b32, v_lshrrev_b32, product, literal(ty.bits()))));
        }
        Op::UMulHigh => (s_mul_hi_u32, v_mul_hi_u32, ((u64::from(low) * u64::from(high)) >> 32) as u32),
        Op::SMulHigh => (s_mul_hi_i32, v_mul_hi_i32, u32::MAX),
        Op::And => (s_and_b32, v_and_b32, low),
        Op::Or => (s_or_b32, v_or_b32, all_ones(high)),
        Op::Xor => (s_xor_b32, v_xor_b32, all_ones(high)),
        Op::UMin => (s_min_u32, v_min_u32, low),
        Op::UMax => (s_max_u32, v_max_u32, high),
        Op::SMin => (s_min_i32, v_min_i32, high),
        Op::SMax => (s_max_i32, v_max_i32, high),
        _ => return Err(b.unsupported(inst)),
    };
    let fused = if ty.bits() == 32 {
        fuse(b, op, first, right.operand).or_else(|| fuse(b, op, second, left.operand))
    } else {
        None
    };
    let operand = fused
        .or_else(|| on_parts(b, vector, [first, second]))
        .unwrap_or_else(|| b.either(scalar, vector, left.operand, right.operand));
    Ok(Located { is_fused: fused.is_some(), ..Located::bounded(operand, bound) })
}

/// One instruction for an operation and the one that made its operand `inner`.
#[inline]
fn fuse(b: &mut Builder, op: Op, inner: ValueId, other: Operand) -> Option<Operand> {
    let inner_op = b.ir.op(b.ir.producer(inner)?);
    let fused = match (op, inner_op) {
        (Op::IAdd, Op::Shl) => v_lshl_add_u32,
        (Op::IAdd, Op::IAdd) => v_add3_u32,
        (Op::IAdd, Op::IMul) => v_mad_u32_u24,
        (Op::IAdd, Op::Xor) => v_xad_u32,
        (Op::Shl, Op::IAdd) => v_add_lshl_u32,
        (Op::Or, Op::Shl) => v_lshl_or_b32,
        (Op::Or, Op::And) => v_and_or_b32,
        (Op::Or, Op::Or) => v_or3_b32,
        (Op::Xor, Op::Xor) if b.wave.is_since(Generation::Rdna2) => v_xor3_b32,
        (Op::IAdd, Op::SDot | Op::UDot | Op::SUDot) => {
            return Some(byte_dot(b, b.only_use_of(inner, inner_op)?, other));
        }
        (Op::UMin, Op::UMin) => v_min3_u32,
        (Op::UMax, Op::UMax) => v_max3_u32,
        (Op::SMin, Op::SMin) => v_min3_i32,
        (Op::SMax, Op::SMax) => v_max3_i32,
        _ => return None,
    };
    let inst = b.only_use_of(inner, inner_op)?;
    let [left, right] = [0, 1].map(|position| b.locate(b.ir.argument(inst, position)));
    if right.operand.width != 1 {
        return None;
    }
    if !b.is_vector(b.known(inner).operand) {
        let steps = as_literal(right.operand)
            .filter(|steps| (1..=4).contains(steps) && fused == v_lshl_add_u32 && !b.is_vector(other))?;
        return Some(b.salu(SCALAR_SHIFT_ADDS[steps as usize - 1], &[left.operand, other]));
    }
    let sources = [left.operand, right.operand, other];
    let is_exact = fused != v_mad_u32_u24 || left.bound.max(right.bound) <= MOST_24_BITS;
    (is_exact && b.fits(sources)).then(|| b.valu(fused, &sources))
}

fn unary<'b>(b: &mut Builder<'b, '_>, inst: InstId, op: Op, value: ValueId) -> Selected<Located<'b>> {
    let source = if op == Op::IAbs { sign_extended(b, value).operand } else { b.value(value) };
    Ok(Located::at(match op {
        Op::INeg => b.either(s_sub_u32, v_sub_u32, literal(0), source),
        Op::Not => b.either_unary(s_not_b32, v_not_b32, source),
        Op::BitReverse => b.either_unary(s_brev_b32, v_bfrev_b32, source),
        Op::FindLsb => b.either_unary(s_ff1_i32_b32, v_ffbl_b32, source),
        Op::IAbs if b.is_vector(source) => {
            let negated = b.valu(v_sub_u32, &[literal(0), source]);
            b.valu(v_max_i32, &[source, negated])
        }
        Op::IAbs => b.salu(s_abs_i32, &[source]),
        Op::BitCount if b.is_vector(source) => {
            return Ok(Located::bounded(b.valu(v_bcnt_u32_b32, &[source, literal(0)]), 32));
        }
        Op::BitCount => return Ok(Located::bounded(b.salu(s_bcnt1_i32_b32, &[source]), 32)),
        Op::FindUMsb | Op::FindSMsb => highest_bit(b, source, Sign::of(op)),
        _ => return Err(b.unsupported(inst)),
    }))
}

pub fn highest_bit(b: &mut Builder, source: Operand, sign: Sign) -> Operand {
    let (scalar, vector) = sign.pick((s_flbit_i32, v_ffbh_i32), (s_flbit_i32_b32, v_ffbh_u32));
    // The hardware counts from the top, and gives -1 for none.
    let from_top = b.either_unary(scalar, vector, source);
    let position = b.either(s_xor_b32, v_xor_b32, from_top, literal(31));
    b.either(s_max_i32, v_max_i32, position, literal(u32::MAX))
}

fn shift<'b>(b: &mut Builder<'b, '_>, op: Op, value: ValueId, distance: ValueId) -> Located<'b> {
    let count = b.words_of(distance)[0];
    let shifted = |b: &mut Builder, [scalar, vector]: [Op; 2], source: Operand| {
        on_parts(b, vector, [distance, value]).unwrap_or_else(|| b.either(scalar, vector, source, count))
    };
    let steps = as_literal(count).map(|steps| steps & 31);
    let located = b.locate(value);
    let bits = b.ir.ty(value).bits();
    match (op, steps) {
        (Op::Shl, _) => {
            let fused = if bits == 32 { fuse(b, op, value, count) } else { None };
            let bound = steps.map_or(u32::MAX, |steps| located.bound.saturating_mul(1 << steps));
            let operand = fused.unwrap_or_else(|| shifted(b, [s_lshl_b32, v_lshlrev_b32], located.operand));
            Located { is_fused: fused.is_some(), ..Located::bounded(operand, bound) }
        }
        (_, Some(steps)) if steps < bits && bits < 32 => {
            field(b, located.container, u32::from(located.shift) + steps, bits - steps, Sign::of(op))
        }
        (Op::UShr, _) => {
            let source = zero_extended(b, value);
            Located::bounded(
                shifted(b, [s_lshr_b32, v_lshrrev_b32], source.operand),
                source.bound >> steps.unwrap_or(0),
            )
        }
        _ => {
            let source = sign_extended(b, value);
            let bound = if source.bound >> 31 == 0 { source.bound >> steps.unwrap_or(0) } else { u32::MAX };
            Located::bounded(shifted(b, [s_ashr_i32, v_ashrrev_i32], source.operand), bound)
        }
    }
}

/// Some bits of a register, extended to all 32. `offset + count` is at most 32.
pub fn field<'b>(
    b: &mut Builder<'b, '_>,
    source: Operand,
    offset: u32,
    count: u32,
    sign: Sign,
) -> Located<'b> {
    let mask = u32::MAX.unbounded_shr(32 - count);
    let operand = match (as_literal(source), sign == Sign::Signed) {
        _ if count == 0 => literal(0),
        (Some(bits), true) => literal(sign_extend((bits >> offset).into(), count) as u32),
        (Some(bits), false) => literal(bits >> offset & mask),
        _ if count == 32 => source,
        (_, true) if offset + count == 32 => b.either(s_ashr_i32, v_ashrrev_i32, source, literal(offset)),
        (_, false) if offset + count == 32 => b.either(s_lshr_b32, v_lshrrev_b32, source, literal(offset)),
        _ if b.is_vector(source) => {
            b.valu(sign.pick(v_bfe_i32, v_bfe_u32), &[source, literal(offset), literal(count)])
        }
        (_, true) if offset == 0 && matches!(count, 8 | 16) => {
            b.salu(if count == 8 { s_sext_i32_i8 } else { s_sext_i32_i16 }, &[source])
        }
        _ => b.salu(sign.pick(s_bfe_i32, s_bfe_u32), &[source, literal(count << 16 | offset)]),
    };
    Located::bounded(operand, sign.pick(u32::MAX, mask))
}

pub fn zero_extended<'b>(b: &mut Builder<'b, '_>, value: ValueId) -> Located<'b> {
    let (located, ty) = (b.locate(value), b.ir.ty(value));
    if u64::from(located.bound) <= ty.mask() {
        located
    } else {
        field(b, located.container, located.shift.into(), ty.bits(), Sign::Unsigned)
    }
}

pub fn sign_extended<'b>(b: &mut Builder<'b, '_>, value: ValueId) -> Located<'b> {
    let (located, ty) = (b.locate(value), b.ir.ty(value));
    match ty.bits() >= 32 || u64::from(located.bound) <= ty.mask() >> 1 {
        true => located,
        false => field(b, located.container, located.shift.into(), ty.bits(), Sign::Signed),
    }
}

pub fn extended(b: &mut Builder, value: ValueId, sign: Sign) -> Operand {
    if sign == Sign::Signed { sign_extended(b, value) } else { zero_extended(b, value) }.operand
}

fn bit_field<'b>(b: &mut Builder<'b, '_>, inst: InstId, op: Op) -> Located<'b> {
    let first = if op == Op::BitInsert { 2 } else { 1 };
    let (base, offset, count) =
        (b.source(inst, 0), b.source(inst, first), b.locate(b.ir.argument(inst, first + 1)));
    let known = as_literal(offset)
        .zip(as_literal(count.operand))
        .filter(|(offset, count)| offset.saturating_add(*count) <= 32);
    let (narrower, whole) = match (op, known) {
        (Op::BitInsert, _) => {
            let inserted = b.source(inst, 1);
            let mask = match known {
                Some((offset, count)) => literal(u32::MAX.unbounded_shr(32 - count).unbounded_shl(offset)),
                None => b.valu(v_bfm_b32, &[count.operand, offset]),
            };
            let shifted = b.either(s_lshl_b32, v_lshlrev_b32, inserted, offset);
            (b.valu(v_bfi_b32, &[mask, shifted, base]), inserted)
        }
        (_, Some((offset, count))) => return field(b, base, offset, count, Sign::of(op)),
        _ => (
            b.valu(if op == Op::SBitExtract { v_bfe_i32 } else { v_bfe_u32 }, &[base, offset, count.operand]),
            base,
        ),
    };
    if count.bound < 32 {
        return Located::bounded(
            narrower,
            if op == Op::UBitExtract { (1 << count.bound) - 1 } else { u32::MAX },
        );
    }
    // The hardware takes the count modulo 32.
    let is_whole = compare_words(b, Op::UGt, count.operand, literal(31));
    Located::at(choose(b, is_whole, whole, narrower))
}

/// A dot product of four packed bytes, plus a word.
pub fn byte_dot(b: &mut Builder, inst: InstId, addend: Operand) -> Operand {
    let (op, signs) = match b.ir.op(inst) {
        Op::UDot => (v_dot4_u32_u8, 0),
        Op::SUDot => (v_dot4_i32_iu8, 0b01),
        _ if b.wave.is_since(Generation::Rdna3) => (v_dot4_i32_iu8, 0b11),
        _ => (v_dot4_i32_i8, 0),
    };
    let sources = [b.source(inst, 0), b.source(inst, 1), addend];
    let sum = b.valu(op, &sources);
    b.ir.operation[b.ir.body[b.block].last].immediate = signs;
    sum
}
