//! 32-bit arithmetic that converts its 16-bit sources, or its result, on the way.

use shoal_components::{Denormals, Flags, InstId, Modifiers, Op, Operand, OperandKind, TypeId, ValueId};

use super::Half;
use super::packed::{Source, put_packed};
use crate::amd::builder::{Builder, Located, Scaling, folded};
use crate::amd::chips::Generation;
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{FIRST_FLOAT_CONSTANT, NO_LANES, register};
use crate::amd::select::floats::scaling;

/// A product with the one and a sum with the other change no number.
pub const ONE: Operand = register(FIRST_FLOAT_CONSTANT + 2, 1);
pub const MINUS_ZERO: Operand = Operand { modifiers: Modifiers::NEGATE, ..register(NO_LANES.payload, 1) };

/// For a 32-bit sum, product or multiply-add. Vega's instruction rounds its product, and flushes all denormals.
pub fn can_mix(b: &Builder, inst: InstId) -> bool {
    let denormals = |bits| b.ir.shader.float_mode(bits).denormals;
    let suits_vega = || {
        denormals(16) == Denormals::Flush
            && denormals(32) != Denormals::Preserve
            && (b.ir.op(inst) != Op::Fma || b.ir.flags(inst).contains(Flags::CONTRACT))
    };
    b.ir.operation[inst].factor == 0 && (b.wave.is_since(Generation::Rdna2) || suits_vega())
}

/// The conversion from 16 bits that has made a 32-bit value.
pub fn widening(b: &Builder, value: ValueId) -> Option<InstId> {
    b.behind(value)
        .filter(|&inst| b.ir.op(inst) == Op::FConvert && b.ir.ty(b.ir.argument(inst, 0)) == TypeId::F16)
}

/// The same, if no reader needs it.
fn absorbed(b: &Builder, value: ValueId) -> Option<InstId> {
    widening(b, value).filter(|_| b.narrow[value].absorbers == b.ir.uses[value].0)
}

fn is_multiply_add(op: Op) -> bool {
    matches!(op, Op::FAdd | Op::FMul | Op::Fma)
}

pub fn with_narrow_sources<'b>(b: &mut Builder<'b, '_>, inst: InstId) -> Option<Located<'b>> {
    let op = b.ir.op(inst);
    let sources = if is_multiply_add(op) && b.ir.arguments(inst).any(|value| absorbed(b, value).is_some()) {
        if let Some(sum) = dot_product(b, inst) {
            return Some(Located { is_fused: true, ..Located::at(sum) });
        }
        terms(b, inst)
    } else if op == Op::FConvert && b.wave.is_since(Generation::Rdna3) {
        // RDNA3 has no SDWA to read a high half with.
        let half = narrow_source(b, widening(b, b.ir.result(inst))?, Modifiers::empty())?;
        (half.fields & field::LOW_TAKES_HIGH != 0).then_some([half, single(ONE), single(MINUS_ZERO)])?
    } else {
        return None;
    };
    Some(Located::at(put_packed(b, v_mad_mix_f32, &sources, scaling(b, inst))))
}

/// A conversion to 16 bits, together with the arithmetic that only it reads.
pub fn with_narrow_result(b: &mut Builder, conversion: InstId) -> Option<Operand> {
    let source = b.ir.operand(conversion, 0);
    let op = Some(b.ir.op(b.ir.producer(source.value())?)).filter(|&op| is_multiply_add(op))?;
    let inner = b.only_use_of(source.value(), op)?;
    let has_literal = b.ir.arguments(inner).any(|value| b.ir.is_constant(value));
    // It may round once, where the two instructions round twice.
    let is_allowed = b.ir.ty(source.value()) == TypeId::F32
        && source.modifiers.is_empty()
        && b.ir.immediate(conversion) == 0
        && (b.ir.flags(inner) & b.ir.flags(conversion)).contains(Flags::CONTRACT)
        && [16, 32].iter().all(|&bits| !b.ir.shader.float_mode(bits).round_to_zero)
        && b.wave.is_since(Generation::Rdna2)
        && can_mix(b, inner);
    if !is_allowed || has_literal && !b.ir.arguments(inner).any(|value| absorbed(b, value).is_some()) {
        return None;
    }
    let sources = terms(b, inner);
    Some(put_packed(b, v_mad_mixlo_f16, &sources, scaling(b, inner)))
}

fn single(register: Operand) -> Source {
    Source { register, fields: 0 }
}

/// The source of a widening, as one that reads its result with `outer` modifiers has it.
fn narrow_source(b: &mut Builder, widening: InstId, outer: Modifiers) -> Option<Source> {
    let inner = b.ir.operand(widening, 0);
    let Half { register, is_high } = Half::of(b, inner.value());
    let modifiers = if outer.contains(Modifiers::ABSOLUTE) { outer } else { inner.modifiers ^ outer };
    let fields = field::MIXED_HALF | (u32::from(is_high) * field::LOW_TAKES_HIGH);
    register.is_value().then_some(Source { register: register.with_modifiers(modifiers), fields })
}

fn term(b: &mut Builder, inst: InstId, position: usize) -> Source {
    let operand = b.ir.operand(inst, position);
    let narrow =
        absorbed(b, operand.value()).and_then(|widening| narrow_source(b, widening, operand.modifiers));
    narrow.unwrap_or_else(|| {
        let source = folded(b.source(inst, position), 32);
        // LLVM's assembler takes any literal here for 16 bits.
        single(if source.kind == OperandKind::Literal { b.scalar_register(source) } else { source })
    })
}

/// Two factors and an addend.
fn terms(b: &mut Builder, inst: InstId) -> [Source; 3] {
    let [first, second] = [0, 1].map(|position| term(b, inst, position));
    match b.ir.op(inst) {
        Op::FAdd => [first, single(ONE), second],
        Op::FMul => [first, second, single(MINUS_ZERO)],
        _ => [first, second, term(b, inst, 2)],
    }
}

/// The registers of two factors that lie unmodified in the same half of each, and whether that is the high one.
fn aligned_factors(b: &mut Builder, product: InstId) -> Option<([Operand; 2], bool)> {
    let [left, right] = [0, 1].map(|position| {
        let operand = b.ir.operand(product, position);
        narrow_source(b, absorbed(b, operand.value())?, operand.modifiers)
    });
    let (left, right) = (left?, right?);
    let is_plain = (left.register.modifiers | right.register.modifiers).is_empty();
    (is_plain && left.fields == right.fields)
        .then_some(([left.register, right.register], left.fields & field::LOW_TAKES_HIGH != 0))
}

/// `a.x * b.x + (a.y * b.y + c)`. The instruction has its own order and rounding, and flushes 32-bit denormals.
fn dot_product(b: &mut Builder, outer: InstId) -> Option<Operand> {
    let addend = *b.ir.operands(outer).get(2).filter(|addend| addend.modifiers.is_empty())?;
    let inner = [Op::Fma, Op::FMul].into_iter().find_map(|op| b.only_use_of(addend.value(), op))?;
    let (half, single_mode) = (b.ir.shader.float_mode(16), b.ir.shader.float_mode(32));
    let needed = Flags::CONTRACT | Flags::REASSOCIATE | Flags::NO_SIGNED_ZERO;
    let is_allowed = b.wave.is_since(Generation::Rdna2)
        && (b.ir.flags(outer) & b.ir.flags(inner)).contains(needed)
        && [outer, inner].iter().all(|&inst| scaling(b, inst) == Scaling::default())
        && half.denormals == Denormals::Unspecified
        && single_mode.denormals != Denormals::Preserve
        && !single_mode.round_to_zero;
    let ([left, right], is_high) = aligned_factors(b, outer).filter(|_| is_allowed)?;
    let others = aligned_factors(b, inner)?;
    if others != ([left, right], !is_high) && others != ([right, left], !is_high) {
        return None;
    }
    let rest = if b.ir.op(inner) == Op::Fma {
        folded(b.source(inner, 2), 32)
    } else {
        register(NO_LANES.payload, 1)
    };
    // Some chips would read an inline float as a pair of halves.
    let is_float_constant = rest.kind == OperandKind::Register && rest.payload >= FIRST_FLOAT_CONSTANT;
    (rest.modifiers.is_empty() && !is_float_constant)
        .then(|| put_packed(b, v_dot2_f32_f16, &[left, right, rest].map(single), Scaling::default()))
}
