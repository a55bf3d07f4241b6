//! Float arithmetic and derivatives.

use shoal_components::{Denormals, Flags, InstId, Modifiers, Op, Operand, OperandKind, TypeId};

use super::conditions::{choose_pair, test_lanes};
use super::integers::{Sign, field};
use crate::amd::builder::{Builder, Located, Scaling, bare, folded, negated};
use crate::amd::chips::Generation;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{OFF, VECTOR, inline_constant, literal, register};
use crate::amd::isa::{Facts, Format, field};
use crate::selection::Selected;

/// The `v_cmp_class` bits of both zeros and positive infinity.
const ZERO_OR_INFINITE: u32 = 0x260;

pub fn double(number: f64) -> Operand {
    register(inline_constant(number.to_bits(), 64).expect("it is an inline constant"), 2)
}

/// The DPP control that gives each lane of a quad the lane that its entry names.
pub fn quad_permutation(lanes: [u32; 4]) -> u32 {
    lanes[0] | lanes[1] << 2 | lanes[2] << 4 | lanes[3] << 6
}

#[inline]
pub fn scaling(b: &Builder, inst: InstId) -> Scaling {
    let operation = b.ir.operation[inst];
    Scaling { factor: operation.factor, saturate: operation.flags.contains(Flags::SATURATE) }
}

pub fn float_operation<'b>(b: &mut Builder<'b, '_>, inst: InstId, op: Op) -> Selected<Located<'b>> {
    let (bits, scaling) = (b.ir.ty(b.ir.argument(inst, 0)).bits(), scaling(b, inst));
    let mut all_sources = [OFF; 3];
    let sources = &mut all_sources[..b.ir.operands(inst).len()];
    for (position, source) in sources.iter_mut().enumerate() {
        *source = b.source(inst, position);
    }
    let by_width = |choices: [Op; 3]| choices[bits as usize / 32];
    let machine_op = match op {
        // A subtraction has a short encoding, where a negation needs the long one.
        Op::FAdd
            if bits < 64 && (sources[0].modifiers ^ sources[1].modifiers).contains(Modifiers::NEGATE) =>
        {
            if sources[0].modifiers.contains(Modifiers::NEGATE) {
                sources.swap(0, 1);
            }
            sources[1] = negated(sources[1]);
            by_width([v_sub_f16, v_sub_f32, Op::Nop])
        }
        Op::FAdd => by_width([v_add_f16, v_add_f32, v_add_f64]),
        Op::FMul => by_width([v_mul_f16, v_mul_f32, v_mul_f64]),
        Op::FSub if bits == 64 => {
            sources[1] = negated(sources[1]);
            v_add_f64
        }
        Op::FSub => by_width([v_sub_f16, v_sub_f32, Op::Nop]),
        Op::Fma if bits == 32 && (b.wave.is_since(Generation::Rdna2) || may_flush_product(b, inst)) => {
            return Ok(Located::at(multiply_add(b, all_sources, scaling)));
        }
        Op::Fma => by_width([v_fma_legacy_f16, v_fma_f32, v_fma_f64]),
        Op::FMin | Op::NMin | Op::FMax | Op::NMax => {
            let is_minimum = matches!(op, Op::FMin | Op::NMin);
            if let Some(fused) =
                three_way(b, inst, if is_minimum { v_min3_f32 } else { v_max3_f32 }).filter(|_| bits == 32)
            {
                return Ok(Located {
                    is_fused: true,
                    ..Located::at(b.valu_scaled(fused.0, &fused.1, scaling))
                });
            }
            by_width(if is_minimum {
                [v_min_f16, v_min_f32, v_min_f64]
            } else {
                [v_max_f16, v_max_f32, v_max_f64]
            })
        }
        Op::FClamp if bits == 32 => v_med3_f32,
        Op::FrexpExponent if bits > 16 => by_width([Op::Nop, v_frexp_exp_i32_f32, v_frexp_exp_i32_f64]),
        Op::Ldexp if bits > 16 => by_width([Op::Nop, v_ldexp_f32, v_ldexp_f64]),
        _ => unary_row(op, bits).unwrap_or(Op::Nop),
    };
    if machine_op == Op::Nop {
        return float_sequence(b, inst, op, bits, sources).map(Located::at);
    }
    Ok(Located::at(b.valu_scaled(machine_op, sources, scaling)))
}

/// The instruction for a function from a float to a float.
#[inline]
pub fn unary_row(op: Op, bits: u32) -> Option<Op> {
    let rows = match op {
        Op::Floor => [v_floor_f16, v_floor_f32, v_floor_f64],
        Op::Ceil => [v_ceil_f16, v_ceil_f32, v_ceil_f64],
        Op::Trunc => [v_trunc_f16, v_trunc_f32, v_trunc_f64],
        Op::RoundEven => [v_rndne_f16, v_rndne_f32, v_rndne_f64],
        Op::Fract => [v_fract_f16, v_fract_f32, v_fract_f64],
        Op::FrexpMantissa => [v_frexp_mant_f16, v_frexp_mant_f32, v_frexp_mant_f64],
        Op::Reciprocal => [v_rcp_f16, v_rcp_f32, Op::Nop],
        Op::Sqrt => [v_sqrt_f16, v_sqrt_f32, Op::Nop],
        Op::InverseSqrt => [v_rsq_f16, v_rsq_f32, Op::Nop],
        Op::Exp2 => [v_exp_f16, v_exp_f32, Op::Nop],
        Op::Log2 => [v_log_f16, v_log_f32, Op::Nop],
        Op::SinTurns => [v_sin_f16, v_sin_f32, Op::Nop],
        Op::CosTurns => [v_cos_f16, v_cos_f32, Op::Nop],
        _ => return None,
    };
    Some(rows[bits as usize / 32]).filter(|&row| row != Op::Nop)
}

/// What no single instruction does.
fn float_sequence(
    b: &mut Builder,
    inst: InstId,
    op: Op,
    bits: u32,
    sources: &[Operand],
) -> Selected<Operand> {
    let result = match (op, sources) {
        (Op::FNeg | Op::FAbs, _) => {
            let mut words = b.words_of(b.ir.argument(inst, 0));
            let (top, sign) = (words.len() - 1, 1 << (bits.min(32) - 1));
            words[top] = match op {
                Op::FNeg => b.either(s_xor_b32, v_xor_b32, words[top], literal(sign)),
                _ => b.either(s_and_b32, v_and_b32, words[top], literal(sign - 1)),
            };
            b.join(&words)
        }
        (Op::FClamp, &[x, low, high]) => {
            let (maximum, minimum) = if bits == 16 { (v_max_f16, v_min_f16) } else { (v_max_f64, v_min_f64) };
            let raised = b.valu(maximum, &[x, low]);
            return Ok(b.valu_scaled(minimum, &[raised, high], scaling(b, inst)));
        }
        (Op::FrexpExponent, _) => {
            let exponent = b.valu(v_frexp_exp_i16_f16, sources);
            field(b, exponent, 0, 16, Sign::Signed).operand
        }
        (Op::Ldexp, &[x, exponent]) => {
            let wide = b.valu(v_cvt_f32_f16, &[x]);
            let scaled = b.valu(v_ldexp_f32, &[wide, exponent]);
            b.valu(v_cvt_f16_f32, &[scaled])
        }
        (Op::FDiv, &[x, y]) if bits == 64 => divide_doubles(b, x, y),
        (Op::Reciprocal, &[x]) => divide_doubles(b, double(1.0), x),
        (Op::Sqrt, &[x]) => root_of_double(b, x),
        (Op::InverseSqrt, &[x]) => {
            let root = root_of_double(b, x);
            divide_doubles(b, double(1.0), root)
        }
        _ => return Err(b.unsupported(inst)),
    };
    Ok(if scaling(b, inst).saturate {
        b.valu_scaled(v_max_f64, &[result; 2], scaling(b, inst))
    } else {
        result
    })
}

/// `v_mad_f32` rounds its product and flushes denormals.
fn may_flush_product(b: &Builder, inst: InstId) -> bool {
    b.ir.flags(inst).contains(Flags::CONTRACT) && b.ir.shader.float_mode(32).denormals != Denormals::Preserve
}

pub fn multiply_add(b: &mut Builder, sources: [Operand; 3], scaling: Scaling) -> Operand {
    let [mut left, mut right, addend] = sources.map(|source| folded(source, 32));
    if left.kind == OperandKind::Literal || !b.is_vector(right) && right.kind != OperandKind::Literal {
        (left, right) = (right, left);
    }
    if right.kind == OperandKind::Literal && left.modifiers == Modifiers::NEGATE {
        (left, right) = (bare(left), folded(negated(right), 32));
    }
    let is_plain =
        (left.modifiers | right.modifiers | addend.modifiers).is_empty() && scaling == Scaling::default();
    let [long, by_constant, plus_constant] = match b.wave.chip.generation {
        Generation::Vega => [v_mad_f32, v_madmk_f32, v_madak_f32],
        _ => [v_fma_f32, v_fmamk_f32, v_fmaak_f32],
    };
    let op = match (right.kind, addend.kind) {
        _ if !is_plain || b.takes_bus(left) => long,
        (OperandKind::Literal, _) if b.is_vector(addend) => by_constant,
        (_, OperandKind::Literal) if b.is_vector(right) => plus_constant,
        _ => long,
    };
    if op == long {
        return b.valu_scaled(op, &[left, right, addend], scaling);
    }
    let result = b.fresh(VECTOR, 1);
    b.put(op, 0, &[result.written(), left, right, addend]);
    result
}

/// The sources of a minimum or maximum of which one is another such.
fn three_way(b: &mut Builder, inst: InstId, fused: Op) -> Option<(Op, [Operand; 3])> {
    (0..2).find_map(|position| {
        let operand = b.ir.operand(inst, position);
        let inner = b.only_use_of(operand.value(), b.ir.op(inst))?;
        let sources = [b.source(inner, 0), b.source(inner, 1), b.source(inst, 1 - position)];
        (operand.modifiers.is_empty() && scaling(b, inner) == Scaling::default() && b.fits(sources))
            .then_some((fused, sources))
    })
}

/// The manual's sequence: scale, refine the reciprocal twice, round once, and mend the special cases.
fn divide_doubles(b: &mut Builder, numerator: Operand, denominator: Operand) -> Operand {
    // `v_div_scale` has no room for an absolute.
    let [numerator, denominator] = [numerator, denominator].map(|source| match source.modifiers.is_empty() {
        true => b.vector(source),
        false => b.valu(v_mul_f64, &[source, double(1.0)]),
    });
    let (below, _) = b.valu_with_carry(v_div_scale_f64, &[denominator, denominator, numerator]);
    let (above, rescale) = b.valu_with_carry(v_div_scale_f64, &[numerator, denominator, numerator]);
    let mut reciprocal = b.valu(v_rcp_f64, &[below]);
    for _ in 0..2 {
        let error = b.valu(v_fma_f64, &[negated(below), reciprocal, double(1.0)]);
        reciprocal = b.valu(v_fma_f64, &[reciprocal, error, reciprocal]);
    }
    let estimate = b.valu(v_mul_f64, &[above, reciprocal]);
    let rest = b.valu(v_fma_f64, &[negated(below), estimate, above]);
    let (vcc, quotient) = (b.vcc(), b.fresh(VECTOR, 2));
    b.copy(vcc, rescale);
    b.put(v_div_fmas_f64, 0, &[quotient.written(), rest, reciprocal, estimate, vcc]);
    b.valu(v_div_fixup_f64, &[quotient, denominator, numerator])
}

/// Goldschmidt's iteration on the hardware's estimate, which has only single precision.
fn root_of_double(b: &mut Builder, source: Operand) -> Operand {
    let x = if source.modifiers.is_empty() {
        b.vector(source)
    } else {
        b.valu(v_mul_f64, &[source, double(1.0)])
    };
    let inverse = b.valu(v_rsq_f64, &[x]);
    let (mut root, half) = (b.valu(v_mul_f64, &[x, inverse]), b.valu(v_mul_f64, &[inverse, double(0.5)]));
    let error = b.valu(v_fma_f64, &[negated(half), root, double(0.5)]);
    root = b.valu(v_fma_f64, &[root, error, root]);
    let half = b.valu(v_fma_f64, &[half, error, half]);
    for _ in 0..2 {
        let rest = b.valu(v_fma_f64, &[negated(root), root, x]);
        root = b.valu(v_fma_f64, &[rest, half, root]);
    }
    let is_own_root = test_lanes(b, v_cmp_class_f64, [x, literal(ZERO_OR_INFINITE)]);
    choose_pair(b, is_own_root, b.split(x), b.split(root))
}

pub fn derivative(b: &mut Builder, inst: InstId, op: Op, ty: TypeId) -> Selected<Operand> {
    let (from, to) = match op {
        _ if ty.bits() == 64 => return Err(b.unsupported(inst)),
        Op::DxFine => ([0, 0, 2, 2], [1, 1, 3, 3]),
        Op::DyFine => ([0, 1, 0, 1], [2, 3, 2, 3]),
        Op::Dx | Op::DxCoarse => ([0; 4], [1; 4]),
        _ => ([0; 4], [2; 4]),
    };
    let source = b.source(inst, 0);
    Ok(quad_difference(b, if ty.bits() == 16 { v_sub_f16 } else { v_sub_f32 }, source, from, to))
}

pub fn quad_difference(
    b: &mut Builder,
    subtract: Op,
    source: Operand,
    from: [u32; 4],
    to: [u32; 4],
) -> Operand {
    let (source, result) = (b.vector(source), b.fresh(VECTOR, 1));
    let start = permute(b, source, quad_permutation(from));
    if !takes_dpp(b, subtract) {
        let end = permute(b, source, quad_permutation(to));
        return b.valu(subtract, &[end, start]);
    }
    b.put(subtract, field::DPP | field::DPP_BOUND | quad_permutation(to), &[result.written(), source, start]);
    result
}

pub fn permute(b: &mut Builder, source: Operand, control: u32) -> Operand {
    let (source, result) = (b.vector(source), b.fresh(VECTOR, 1));
    b.put(v_mov_b32, field::DPP | field::DPP_BOUND | control, &[result.written(), source]);
    result
}

/// With DPP, RDNA3's 16-bit instructions reach only half of the registers.
pub fn takes_dpp(b: &Builder, op: Op) -> bool {
    row(op).format == Format::Vop2
        && !(row(op).facts.contains(Facts::HALF) && b.wave.is_since(Generation::Rdna3))
}
