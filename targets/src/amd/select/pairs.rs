//! 64-bit integer arithmetic, on pairs of registers.

use shoal_components::{InstId, Op, Operand, ValueId};

use super::conditions::{choose_pair, compare_words};
use super::integers::{Sign, field};
use crate::amd::builder::Builder;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{NO_LANES, literal};
use crate::selection::Selected;

type Pair = [Operand; 2];

const ZERO: Operand = literal(0);

pub fn pair_operation(b: &mut Builder, inst: InstId, op: Op) -> Selected<Operand> {
    let first = b.ir.argument(inst, 0);
    let second = if op.info().least_operands > 1 { b.ir.argument(inst, 1) } else { first };
    if matches!(op, Op::Shl | Op::UShr | Op::SShr) {
        let (value, count, [scalar, vector]) = (
            b.value(first),
            b.words_of(second)[0],
            match op {
                Op::Shl => [s_lshl_b64, v_lshlrev_b64],
                Op::UShr => [s_lshr_b64, v_lshrrev_b64],
                _ => [s_ashr_i64, v_ashrrev_i64],
            },
        );
        return Ok(match b.is_vector(value) || b.is_vector(count) {
            true => b.valu(vector, &[count, value]),
            false => b.salu(scalar, &[value, count]),
        });
    }
    let (x, y) = (known_halves(b, first), known_halves(b, second));
    let halves = match op {
        Op::IAdd => add_pairs(b, x, y),
        Op::ISub => subtract_pairs(b, x, y),
        Op::INeg => subtract_pairs(b, [ZERO; 2], x),
        Op::Not => x.map(|half| b.either_unary(s_not_b32, v_not_b32, half)),
        Op::And => [0, 1].map(|half| b.either(s_and_b32, v_and_b32, x[half], y[half])),
        Op::Or => [0, 1].map(|half| b.either(s_or_b32, v_or_b32, x[half], y[half])),
        Op::Xor => [0, 1].map(|half| b.either(s_xor_b32, v_xor_b32, x[half], y[half])),
        Op::IMul => {
            let [low, mut high] = widening_multiply_add(b, x[0], y[0], [ZERO; 2]);
            for (left, right) in
                [(x[1], y[0]), (x[0], y[1])].into_iter().filter(|pair| pair.0 != ZERO && pair.1 != ZERO)
            {
                let product = b.either(s_mul_i32, v_mul_lo_u32, left, right);
                high = b.either(s_add_u32, v_add_u32, high, product);
            }
            [low, high]
        }
        Op::UMulHigh | Op::SMulHigh => multiply_high(b, x, y, Sign::of(op)),
        Op::IAbs => {
            let sign = sign_word(b, x[1]);
            let flipped = x.map(|half| b.either(s_xor_b32, v_xor_b32, half, sign));
            subtract_pairs(b, flipped, [sign; 2])
        }
        Op::UMin | Op::UMax | Op::SMin | Op::SMax => {
            let (left, right) = (b.value(first), b.value(second));
            return Ok(extreme_pair(b, op, left, right));
        }
        _ => return Err(b.unsupported(inst)),
    };
    Ok(b.join(&halves))
}

/// The upper half of a zero-extended number is a constant.
fn known_halves(b: &mut Builder, value: ValueId) -> Pair {
    let [low, high] = b.halves(value);
    [low, if b.ir.produced_by(value, Op::UConvert).is_some() { ZERO } else { high }]
}

pub fn sign_word(b: &mut Builder, source: Operand) -> Operand {
    field(b, source, 31, 1, Sign::Signed).operand
}

pub fn extreme_pair(b: &mut Builder, op: Op, left: Operand, right: Operand) -> Operand {
    let test = match op {
        Op::UMin => Op::ULt,
        Op::UMax => Op::UGt,
        Op::SMin => Op::SLt,
        _ => Op::SGt,
    };
    let left_wins = compare_words(b, test, left, right);
    choose_pair(b, left_wins, b.split(left), b.split(right))
}

pub fn add_pairs(b: &mut Builder, x: Pair, y: Pair) -> Pair {
    chain(b, [s_add_u32, s_addc_u32, v_add_co_u32, v_addc_co_u32], x, y)
}

fn subtract_pairs(b: &mut Builder, x: Pair, y: Pair) -> Pair {
    chain(b, [s_sub_u32, s_subb_u32, v_sub_co_u32, v_subb_co_u32], x, y)
}

fn chain(b: &mut Builder, [scalar, scalar_carry, vector, vector_carry]: [Op; 4], x: Pair, y: Pair) -> Pair {
    if !x.iter().chain(&y).any(|&half| b.is_vector(half)) {
        return [b.salu(scalar, &[x[0], y[0]]), b.salu(scalar_carry, &[x[1], y[1]])];
    }
    let (low, carry) = b.valu_with_carry(vector, &[x[0], y[0]]);
    [low, b.valu_with_carry(vector_carry, &[x[1], y[1], carry]).0]
}

pub fn widening_multiply_add(b: &mut Builder, left: Operand, right: Operand, addend: Pair) -> Pair {
    if [left, right, addend[0], addend[1]].iter().any(|&operand| b.is_vector(operand)) {
        let addend = if addend == [ZERO; 2] { NO_LANES } else { b.join(&addend) };
        let (sum, _) = b.valu_with_carry(v_mad_u64_u32, &[left, right, addend]);
        return b.split(sum);
    }
    let product = [b.salu(s_mul_i32, &[left, right]), b.salu(s_mul_hi_u32, &[left, right])];
    if addend == [ZERO; 2] { product } else { add_pairs(b, product, addend) }
}

fn multiply_high(b: &mut Builder, x: Pair, y: Pair, sign: Sign) -> Pair {
    let lowest = b.either(s_mul_hi_u32, v_mul_hi_u32, x[0], y[0]);
    let first = widening_multiply_add(b, x[1], y[0], [lowest, ZERO]);
    let second = widening_multiply_add(b, x[0], y[1], [first[0], ZERO]);
    let top = widening_multiply_add(b, x[1], y[1], [first[1], ZERO]);
    let mut high = add_pairs(b, top, [second[1], ZERO]);
    for (sign, other) in [(x[1], y), (y[1], x)].into_iter().filter(|_| sign == Sign::Signed) {
        let sign = sign_word(b, sign);
        let excess = other.map(|half| b.either(s_and_b32, v_and_b32, half, sign));
        high = subtract_pairs(b, high, excess);
    }
    high
}
