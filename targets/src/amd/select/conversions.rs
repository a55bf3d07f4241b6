//! Conversions between types, and narrow numbers packed into registers.

use arrayvec::ArrayVec;
use shoal_components::{Failure, InstId, Op, Operand, TypeId, ValueId};

use super::bytes::{Part, on_high_half, on_part, pack_bytes};
use super::conditions::{choose, compare_floats, compare_words};
use super::halves::pack_halves;
use super::integers::{Sign, extended, field, sign_extended, zero_extended};
use super::pairs::sign_word;
use crate::amd::builder::{Builder, Located, absolute, negated};
use crate::amd::chips::Generation;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{as_literal, float, literal};
use crate::selection::Selected;

const ROUND_TO_ZERO: u32 = spirv::FPRoundingMode::RTZ as u32 + 1;
const ROUND_TO_EVEN: u32 = spirv::FPRoundingMode::RTE as u32 + 1;

pub fn convert<'b>(b: &mut Builder<'b, '_>, inst: InstId, op: Op, ty: TypeId) -> Selected<Located<'b>> {
    let value = b.ir.argument(inst, 0);
    let (from, to) = (b.ir.ty(value).bits(), ty.bits());
    let sign = Sign::of(op);
    Ok(match op {
        Op::Bitcast if from == to && ty.is_scalar() => Located { is_fused: false, ..b.locate(value) },
        Op::Join => {
            let parts: ArrayVec<ValueId, 8> = b.ir.operands(inst).iter().map(|part| part.value()).collect();
            let words: ArrayVec<Operand, 2> =
                parts.chunks((32 / from) as usize).map(|parts| pack(b, parts)).collect();
            Located::at(b.join(&words))
        }
        Op::Part => part(b, value, b.ir.immediate(inst) * to, to),
        Op::UConvert | Op::SConvert if to <= from => part(b, value, 0, to),
        Op::UConvert | Op::SConvert => {
            let low = if sign == Sign::Signed { sign_extended(b, value) } else { zero_extended(b, value) };
            if to < 64 {
                return Ok(Located::bounded(low.operand, low.bound));
            }
            let high = if sign == Sign::Signed && low.bound >> 31 != 0 {
                sign_word(b, low.operand)
            } else {
                literal(0)
            };
            Located::at(b.join(&[low.operand, high]))
        }
        Op::FToU | Op::FToS => Located::at(float_to_integer(b, inst, sign, from, to)),
        Op::UToF | Op::SToF => Located::at(integer_to_float(b, value, sign, from, to)),
        Op::FConvert => {
            let operand = resize_float(b, inst, from, to)?;
            // Since RDNA2 the upper half keeps its old content.
            Located::bounded(
                operand,
                if to == 16 && !b.wave.is_since(Generation::Rdna2) { 0xffff } else { u32::MAX },
            )
        }
        Op::Quantize => {
            let source = b.source(inst, 0);
            let half = b.valu(v_cvt_f16_f32, &[source]);
            let rounded = b.valu(v_cvt_f32_f16, &[half]);
            let is_denormal =
                compare_floats(b, Op::FLt, absolute(rounded), float(half::f16::MIN_POSITIVE.to_f32()));
            let signed_zero = b.valu(v_and_b32, &[rounded, literal(1 << 31)]);
            Located::at(choose(b, is_denormal, signed_zero, rounded))
        }
        _ => return Err(b.unsupported(inst)),
    })
}

fn part<'b>(b: &mut Builder<'b, '_>, whole: ValueId, offset: u32, bits: u32) -> Located<'b> {
    let located = match b.ir.ty(whole).bits() {
        64 if bits < 64 => Located::at(b.halves(whole)[offset as usize / 32]),
        _ => b.locate(whole),
    };
    match offset % 32 {
        0 => Located { is_fused: false, ..located },
        offset => packed(b, located.container, u32::from(located.shift) + offset),
    }
}

/// A narrow value that lies `shift` bits up in a register.
pub fn packed<'b>(b: &mut Builder<'b, '_>, container: Operand, shift: u32) -> Located<'b> {
    Located { container, shift: shift as u8, ..field(b, container, shift, 32 - shift, Sign::Unsigned) }
}

/// Narrow values of one width side by side in a register, the first lowest.
pub fn pack(b: &mut Builder, parts: &[ValueId]) -> Operand {
    let bits = b.ir.ty(parts[0]).bits();
    let first = b.locate(parts[0]);
    let mut in_place = true;
    for (position, &part) in (0..).zip(parts) {
        let own = b.locate(part);
        in_place &= own.container == first.container && u32::from(own.shift) == position * bits;
    }
    match *parts {
        [_] => return first.operand,
        _ if in_place => return first.container,
        [low, high] if bits == 16 => return pack_halves(b, [low, high]),
        _ if let Some(word) = pack_bytes(b, parts) => return word,
        _ => {}
    }
    let mut word = zero_extended(b, parts[0]).operand;
    for (position, &part) in (0..).zip(parts).skip(1) {
        // What lies above the last part is shifted out, or means nothing.
        let own =
            if position + 1 == parts.len() as u32 { b.value(part) } else { zero_extended(b, part).operand };
        word = shift_in(b, own, position * bits, word);
    }
    word
}

/// `high << shift | low`.
pub fn shift_in(b: &mut Builder, high: Operand, shift: u32, low: Operand) -> Operand {
    match (as_literal(high), as_literal(low)) {
        (Some(high), Some(low)) => literal(high << shift | low),
        (Some(high), _) => b.either(s_or_b32, v_or_b32, literal(high << shift), low),
        _ if b.is_vector(high) || b.is_vector(low) => b.valu(v_lshl_or_b32, &[high, literal(shift), low]),
        _ => {
            let shifted = b.salu(s_lshl_b32, &[high, literal(shift)]);
            b.salu(s_or_b32, &[shifted, low])
        }
    }
}

fn half_to_single(b: &mut Builder, inst: InstId) -> Operand {
    let operand = b.ir.operand(inst, 0);
    on_high_half(b, v_cvt_f32_f16, operand).unwrap_or_else(|| {
        let source = b.source(inst, 0);
        b.valu(v_cvt_f32_f16, &[source])
    })
}

fn resize_float(b: &mut Builder, inst: InstId, from: u32, to: u32) -> Selected<Operand> {
    let mut source = b.source(inst, 0);
    let in_force = if b.ir.shader.float_mode(to).round_to_zero { ROUND_TO_ZERO } else { ROUND_TO_EVEN };
    let rounding = if b.ir.immediate(inst) == 0 || to > from { in_force } else { b.ir.immediate(inst) };
    if rounding != in_force && (rounding, from, to) != (ROUND_TO_ZERO, 32, 16) {
        return Err(Failure::unsupported("a conversion with a rounding mode of its own"));
    }
    source = match from {
        16 => half_to_single(b, inst),
        64 => b.valu(v_cvt_f32_f64, &[source]),
        _ => source,
    };
    Ok(match to {
        16 if rounding == ROUND_TO_ZERO => b.valu(v_cvt_pkrtz_f16_f32, &[source, literal(0)]),
        16 => b.valu(v_cvt_f16_f32, &[source]),
        64 => b.valu(v_cvt_f64_f32, &[source]),
        _ => source,
    })
}

fn float_to_integer(b: &mut Builder, inst: InstId, sign: Sign, from: u32, to: u32) -> Operand {
    let mut source = if from == 16 { half_to_single(b, inst) } else { b.source(inst, 0) };
    let from_double = sign.pick(v_cvt_i32_f64, v_cvt_u32_f64);
    let result = if to < 64 {
        b.valu(if from == 64 { from_double } else { sign.pick(v_cvt_i32_f32, v_cvt_u32_f32) }, &[source])
    } else {
        if from < 64 {
            source = b.valu(v_cvt_f64_f32, &[source]);
        }
        let whole = b.valu(v_trunc_f64, &[source]);
        let scaled = b.valu(v_ldexp_f64, &[whole, literal(-32i32 as u32)]);
        let high = b.valu(v_floor_f64, &[scaled]);
        let above = b.valu(v_ldexp_f64, &[high, literal(32)]);
        let low = b.valu(v_add_f64, &[whole, negated(above)]);
        let halves = [b.valu(v_cvt_u32_f64, &[low]), b.valu(from_double, &[high])];
        b.join(&halves)
    };
    // What follows from a uniform integer can then stay on the scalar unit.
    if b.is_divergent(b.ir.result(inst)) { result } else { b.scalar(result) }
}

fn integer_to_float(b: &mut Builder, value: ValueId, sign: Sign, from: u32, to: u32) -> Operand {
    let (to_single, to_double) = sign.pick((v_cvt_f32_i32, v_cvt_f64_i32), (v_cvt_f32_u32, v_cvt_f64_u32));
    let part = match from {
        _ if to == 64 => None,
        32 => {
            Part::behind(b, value).filter(|part| sign == Sign::Signed || part.register.modifiers.is_empty())
        }
        _ => Part::of_narrow(b, value).map(|part| sign.pick(part.signed(), part)),
    };
    let result = if from == 64 {
        let [mut low, high] = b.halves(value);
        if to < 64 {
            low = rounded_to_odd(b, low, high, sign);
        }
        let (low, high) = (b.valu(v_cvt_f64_u32, &[low]), b.valu(to_double, &[high]));
        let high = b.valu(v_ldexp_f64, &[high, literal(32)]);
        let sum = b.valu(v_add_f64, &[high, low]);
        if to == 64 { sum } else { b.valu(v_cvt_f32_f64, &[sum]) }
    } else if let Some(byte) = part.filter(|part| part.is_unsigned_byte()) {
        b.valu(BYTE_CONVERSIONS[byte.shift as usize / 8], &[byte.register])
    } else if let Some(part) = part.filter(|_| !b.wave.is_since(Generation::Rdna3)) {
        on_part(b, to_single, part)
    } else {
        let source = extended(b, value, sign);
        b.valu(if to == 64 { to_double } else { to_single }, &[source])
    };
    if to == 16 { b.valu(v_cvt_f16_f32, &[result]) } else { result }
}

/// Folds the bits that a double would round away into one, so that only the final conversion rounds.
fn rounded_to_odd(b: &mut Builder, low: Operand, high: Operand, sign: Sign) -> Operand {
    const LOST: u32 = 0x7ff;
    let lost = b.either(s_and_b32, v_and_b32, low, literal(LOST));
    let carried = b.either(s_add_u32, v_add_u32, lost, literal(LOST));
    let merged = b.either(s_or_b32, v_or_b32, carried, low);
    let sticky = b.either(s_and_b32, v_and_b32, merged, literal(!LOST));
    let biased = b.either(s_add_u32, v_add_u32, high, literal(sign.pick(1 << 21, 0)));
    let is_long = compare_words(b, Op::UGe, biased, literal(sign.pick(1 << 22, 1 << 21)));
    choose(b, is_long, sticky, low)
}
