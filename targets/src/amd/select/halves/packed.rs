//! Instructions that compute both halves of a register.

use arrayvec::ArrayVec;
use shoal_components::{InstId, Modifiers, Op, Operand, Traits, TypeId, ValueId};

use super::{Half, Pair, is_half, is_selected, make_ready, pack_halves, packs_for_free};
use crate::amd::builder::{Builder, Encodings, Scaling, negated};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{
    FIRST_FLOAT_CONSTANT, VECTOR, as_literal, inline_constant, literal, register,
};
use crate::amd::isa::{Facts, field};
use crate::amd::select::bytes::on_high_half;
use crate::amd::select::conditions::{choose, without_negations};
use crate::amd::select::floats::{scaling, unary_row};

/// One operand of the low half's instruction, and the same of the high half's.
type Sides = [Operand; 2];

fn packed_row(op: Op) -> Option<Op> {
    Some(match op {
        Op::FAdd | Op::FSub => v_pk_add_f16,
        Op::FMul => v_pk_mul_f16,
        Op::Fma => v_pk_fma_f16,
        Op::FMin | Op::NMin => v_pk_min_f16,
        Op::FMax | Op::NMax | Op::FClamp => v_pk_max_f16,
        Op::IAdd => v_pk_add_u16,
        Op::ISub => v_pk_sub_u16,
        Op::IMul => v_pk_mul_lo_u16,
        Op::Shl => v_pk_lshlrev_b16,
        Op::UShr => v_pk_lshrrev_b16,
        Op::SShr => v_pk_ashrrev_i16,
        Op::UMin => v_pk_min_u16,
        Op::UMax => v_pk_max_u16,
        Op::SMin => v_pk_min_i16,
        Op::SMax => v_pk_max_i16,
        _ => return None,
    })
}

/// What a 32-bit instruction does to both halves.
fn is_bitwise(op: Op) -> bool {
    matches!(op, Op::And | Op::Or | Op::Xor | Op::Not | Op::FNeg | Op::FAbs | Op::Select)
}

/// For two instructions of one opcode.
pub fn can_pair(b: &Builder, insts @ [low, high]: [InstId; 2]) -> bool {
    let op = b.ir.op(low);
    // Only a shift's count can be wider.
    let fits = |side: &Operand| {
        !side.modifiers.contains(Modifiers::ABSOLUTE)
            && (is_half(b.ir.ty(side.value()))
                || b.ir.as_constant(side.value()).is_some_and(|count| count < 16)
                    && b.ir.ty(side.value()).bits() < 64)
    };
    (packed_row(op).is_some() || is_bitwise(op))
        && scaling(b, low) == scaling(b, high)
        && (op != Op::Select || b.ir.argument(low, 0) == b.ir.argument(high, 0))
        && operand_pairs(b, insts).iter().flatten().all(fits)
}

/// All operands but a select's condition.
pub fn operand_pairs(b: &Builder, insts: [InstId; 2]) -> ArrayVec<Sides, 3> {
    let op = b.ir.op(insts[0]);
    let [low, high] = insts.map(|inst| &b.ir.operands(inst)[usize::from(op == Op::Select)..]);
    let mut pairs: ArrayVec<Sides, 3> = low.iter().zip(high).map(|(&low, &high)| [low, high]).collect();
    let is_same = |left: usize, right: usize| low[left].value() == high[right].value();
    if op.is(Traits::COMMUTATIVE) && (is_same(0, 1) || is_same(1, 0)) {
        (pairs[0][1], pairs[1][1]) = (high[1], high[0]);
    }
    pairs
}

/// Computes a value and its partner, if the partner's operands are ready and two instructions would be no fewer.
pub fn with_partner(b: &mut Builder, value: ValueId) -> Option<(Pair, Operand)> {
    let pair = b.narrow[value].pair.filter(|pair| !pair.iter().any(|&value| is_selected(b, value)))?;
    let insts = [b.ir.producer(pair[0])?, b.ir.producer(pair[1])?];
    let (op, operands) = (b.ir.op(insts[0]), operand_pairs(b, insts));
    if !operands.iter().flatten().all(|side| make_ready(b, side.value())) {
        return None;
    }
    let mut packs = 0;
    for pair in operands.iter().map(|sides| sides.map(Operand::value)) {
        packs +=
            u32::from(!(!is_bitwise(op) && in_one_register(b, pair).is_some() || packs_for_free(b, pair)));
    }
    // A pack and the packed instruction are as many as two plain ones. An integer's reader may have to unpack it too.
    if packs > u32::from(b.ir.ty(value) == TypeId::F16) {
        return None;
    }
    let word =
        if is_bitwise(op) { bitwise(b, insts[0], &operands) } else { arithmetic(b, insts[0], operands)? };
    Some((pair, word))
}

/// A float operation that reads a high half where it lies.
pub fn alone(b: &mut Builder, inst: InstId) -> Option<Operand> {
    let op = b.ir.op(inst);
    let reads_high = || b.ir.arguments(inst).any(|value| b.known(value).shift == 16);
    if b.ir.result_type(inst) != TypeId::F16
        || !op.is(Traits::FLOAT_RESULT)
        || is_bitwise(op)
        || !reads_high()
    {
        return None;
    }
    if can_pair(b, [inst; 2]) {
        return arithmetic(b, inst, b.ir.operands(inst).iter().map(|&operand| [operand; 2]).collect());
    }
    let result = on_high_half(b, unary_row(op, 16)?, b.ir.operand(inst, 0))?;
    b.scale(b.ir.body[b.block].last, scaling(b, inst));
    Some(result)
}

fn bitwise(b: &mut Builder, inst: InstId, operands: &[Sides]) -> Operand {
    let words: ArrayVec<Operand, 2> =
        operands.iter().map(|sides| pack_halves(b, sides.map(Operand::value))).collect();
    match b.ir.op(inst) {
        Op::And => b.either(s_and_b32, v_and_b32, words[0], words[1]),
        Op::Or => b.either(s_or_b32, v_or_b32, words[0], words[1]),
        Op::Xor => b.either(s_xor_b32, v_xor_b32, words[0], words[1]),
        Op::Not => b.valu(v_not_b32, &words),
        Op::FNeg => b.valu(v_xor_b32, &[literal(0x8000_8000), words[0]]),
        Op::FAbs => b.valu(v_and_b32, &[literal(0x7fff_7fff), words[0]]),
        _ => {
            let (condition, truth) = without_negations(b, b.ir.argument(inst, 0));
            let mask = b.value(condition);
            choose(b, mask, words[usize::from(!truth)], words[usize::from(truth)])
        }
    }
}

fn arithmetic(b: &mut Builder, inst: InstId, mut operands: ArrayVec<Sides, 3>) -> Option<Operand> {
    let (op, scaling) = (b.ir.op(inst), scaling(b, inst));
    let machine_op = packed_row(op)?;
    match op {
        Op::FSub => operands[1] = operands[1].map(negated),
        Op::Shl | Op::UShr | Op::SShr => operands.swap(0, 1),
        _ => {}
    }
    let sources: ArrayVec<Source, 3> = operands.iter().map(|&sides| source(b, machine_op, sides)).collect();
    if op != Op::FClamp {
        return Some(put_packed(b, machine_op, &sources, scaling));
    }
    let raised = put_packed(b, v_pk_max_f16, &sources[..2], Scaling::default());
    Some(put_packed(b, v_pk_min_f16, &[Source { register: raised, fields: 0 }, sources[2]], scaling))
}

#[derive(Clone, Copy)]
pub struct Source {
    pub register: Operand,
    /// Its bits of the immediate, as they are for a first source.
    pub fields: u32,
}

fn in_one_register(b: &mut Builder, pair: Pair) -> Option<Source> {
    let [low, high] = pair.map(|value| Half::of(b, value));
    let fields =
        (u32::from(low.is_high) * field::LOW_TAKES_HIGH) | (u32::from(!high.is_high) * field::HIGH_TAKES_LOW);
    (low.register == high.register && low.register.is_value())
        .then_some(Source { register: low.register, fields })
}

fn source(b: &mut Builder, op: Op, sides: Sides) -> Source {
    let pair = sides.map(Operand::value);
    let mut source = in_one_register(b, pair).unwrap_or_else(|| {
        let word = pack_halves(b, pair);
        as_literal(word).map_or(Source { register: word, fields: 0 }, |bits| constant(b, op, bits))
    });
    for (side, negation) in sides.into_iter().zip([field::NEGATE_LOW, field::NEGATE_HIGH]) {
        source.fields |= u32::from(side.modifiers.contains(Modifiers::NEGATE)) * negation;
    }
    source
}

/// The chips disagree on the high half of an inline constant, and on what a float is to an integer instruction.
fn constant(b: &mut Builder, op: Op, bits: u32) -> Source {
    let inline = inline_constant((bits & 0xffff).into(), 16);
    let is_read_alike = |&number: &u32| number < FIRST_FLOAT_CONSTANT || row(op).facts.contains(Facts::HALF);
    if let Some(number) = inline.filter(is_read_alike).filter(|_| bits >> 16 == bits & 0xffff) {
        return Source { register: register(number, 1), fields: field::HIGH_TAKES_LOW };
    }
    // An assembler would write such a literal as an inline constant.
    let looks_inline = inline_constant(bits.into(), 32).is_some() || inline.is_some() && bits >> 16 == 0;
    Source {
        register: if looks_inline { b.scalar_register(literal(bits)) } else { literal(bits) },
        fields: 0,
    }
}

pub fn put_packed(b: &mut Builder, op: Op, sources: &[Source], scaling: Scaling) -> Operand {
    let result = b.fresh(VECTOR, 1);
    let mut operands: ArrayVec<Operand, 4> = [result.written()].into_iter().collect();
    operands.extend(sources.iter().map(|source| source.register));
    b.fit_sources(&mut operands[1..], Encodings::Long);
    let immediate = sources.iter().enumerate().map(|(position, source)| source.fields << position).sum();
    let inst = b.put(op, immediate, &operands);
    b.scale(inst, scaling);
    result
}
