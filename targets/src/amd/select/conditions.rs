//! Compares, boolean logic and selects.

use shoal_components::{InstId, Op, Operand, OperandKind, TypeId, ValueId, class, float_bits};

use super::integers::{Sign, extended};
use crate::amd::builder::{Builder, Encodings, Located, absolute, folded, negated};
use crate::amd::chips::Generation;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{ALL_LANES, EXEC, MASK, NO_LANES, VECTOR, is_inline_constant, literal};
use crate::selection::Selected;

/// For 16, 32 and 64 bits.
fn float_compares(test: Op) -> [Op; 3] {
    match test {
        Op::FEq => [v_cmp_eq_f16, v_cmp_eq_f32, v_cmp_eq_f64],
        Op::FNe => [v_cmp_lg_f16, v_cmp_lg_f32, v_cmp_lg_f64],
        Op::FLt => [v_cmp_lt_f16, v_cmp_lt_f32, v_cmp_lt_f64],
        Op::FGt => [v_cmp_gt_f16, v_cmp_gt_f32, v_cmp_gt_f64],
        Op::FLe => [v_cmp_le_f16, v_cmp_le_f32, v_cmp_le_f64],
        Op::FGe => [v_cmp_ge_f16, v_cmp_ge_f32, v_cmp_ge_f64],
        Op::FUnordEq => [v_cmp_nlg_f16, v_cmp_nlg_f32, v_cmp_nlg_f64],
        Op::FUnordNe => [v_cmp_neq_f16, v_cmp_neq_f32, v_cmp_neq_f64],
        Op::FUnordLt => [v_cmp_nge_f16, v_cmp_nge_f32, v_cmp_nge_f64],
        Op::FUnordGt => [v_cmp_nle_f16, v_cmp_nle_f32, v_cmp_nle_f64],
        Op::FUnordLe => [v_cmp_ngt_f16, v_cmp_ngt_f32, v_cmp_ngt_f64],
        Op::FUnordGe => [v_cmp_nlt_f16, v_cmp_nlt_f32, v_cmp_nlt_f64],
        _ => [v_cmp_u_f16, v_cmp_u_f32, v_cmp_u_f64],
    }
}

/// On the vector unit for 32 and 64 bits, and on the scalar unit.
fn integer_compares(test: Op) -> ([Op; 3], Sign) {
    match test {
        Op::IEq => ([v_cmp_eq_u32, v_cmp_eq_u64, s_cmp_eq_u32], Sign::Unsigned),
        Op::INe => ([v_cmp_ne_u32, v_cmp_ne_u64, s_cmp_lg_u32], Sign::Unsigned),
        Op::UGt => ([v_cmp_gt_u32, v_cmp_gt_u64, s_cmp_gt_u32], Sign::Unsigned),
        Op::UGe => ([v_cmp_ge_u32, v_cmp_ge_u64, s_cmp_ge_u32], Sign::Unsigned),
        Op::ULt => ([v_cmp_lt_u32, v_cmp_lt_u64, s_cmp_lt_u32], Sign::Unsigned),
        Op::ULe => ([v_cmp_le_u32, v_cmp_le_u64, s_cmp_le_u32], Sign::Unsigned),
        Op::SGt => ([v_cmp_gt_i32, v_cmp_gt_i64, s_cmp_gt_i32], Sign::Signed),
        Op::SGe => ([v_cmp_ge_i32, v_cmp_ge_i64, s_cmp_ge_i32], Sign::Signed),
        Op::SLt => ([v_cmp_lt_i32, v_cmp_lt_i64, s_cmp_lt_i32], Sign::Signed),
        _ => ([v_cmp_le_i32, v_cmp_le_i64, s_cmp_le_i32], Sign::Signed),
    }
}

/// What holds of the operands in the other order.
fn mirrored(test: Op) -> Op {
    const MIRRORS: [[Op; 2]; 8] = [
        [Op::FLt, Op::FGt],
        [Op::FLe, Op::FGe],
        [Op::FUnordLt, Op::FUnordGt],
        [Op::FUnordLe, Op::FUnordGe],
        [Op::ULt, Op::UGt],
        [Op::ULe, Op::UGe],
        [Op::SLt, Op::SGt],
        [Op::SLe, Op::SGe],
    ];
    MIRRORS.iter().find(|pair| pair.contains(&test)).map_or(test, |pair| pair[usize::from(pair[0] == test)])
}

pub fn condition(b: &mut Builder, inst: InstId, op: Op) -> Selected<Operand> {
    let result = b.ir.result(inst);
    if op.is_in(class::INTEGER_COMPARE) && scalar_compare(b, inst) {
        b.scc = result;
        return Ok(b.mask_operation(s_cselect_b64, &[ALL_LANES, NO_LANES]));
    }
    let bits = b.ir.ty(b.ir.argument(inst, 0)).bits();
    Ok(match op {
        Op::LogicalNot => {
            let source = b.source(inst, 0);
            b.mask_operation(s_not_b64, &[source])
        }
        Op::LogicalEq | Op::LogicalNe => {
            let sources = [b.source(inst, 0), b.source(inst, 1)];
            b.mask_operation(if op == Op::LogicalEq { s_xnor_b64 } else { s_xor_b64 }, &sources)
        }
        Op::LogicalAnd | Op::LogicalOr => connective(b, inst),
        Op::Any | Op::All => return Err(b.unsupported(inst)),
        Op::IsNan => {
            let source = b.source(inst, 0);
            compare(b, op, [source; 2], bits)
        }
        Op::IsInf => {
            let infinity = float_bits(f64::INFINITY, bits);
            let infinity = if bits == 64 {
                b.join(&[literal(0), literal((infinity >> 32) as u32)])
            } else {
                literal(infinity as u32)
            };
            let source = absolute(b.source(inst, 0));
            compare(b, Op::FEq, [source, infinity], bits)
        }
        _ if op.is_in(class::FLOAT_COMPARE) => {
            let sources = [b.source(inst, 0), b.source(inst, 1)];
            compare(b, op, sources, bits)
        }
        _ => {
            let [left, right] =
                [0, 1].map(|position| extended(b, b.ir.argument(inst, position), integer_compares(op).1));
            compare_words(b, op, left, right)
        }
    })
}

pub fn compare_words(b: &mut Builder, test: Op, left: Operand, right: Operand) -> Operand {
    compare(b, test, [left, right], if left.width == 2 { 64 } else { 32 })
}

pub fn compare_floats(b: &mut Builder, test: Op, left: Operand, right: Operand) -> Operand {
    compare(b, test, [left, right], 32)
}

pub fn compare(b: &mut Builder, mut test: Op, sources: [Operand; 2], bits: u32) -> Operand {
    let mut sources = sources.map(|source| folded(source, bits.min(32)));
    if b.is_vector(sources[0]) && !b.is_vector(sources[1]) {
        sources.swap(0, 1);
        test = mirrored(test);
    }
    let row = match test.is_in(class::INTEGER_COMPARE) {
        true => integer_compares(test).0[bits as usize / 64],
        false => float_compares(test)[bits as usize / 32],
    };
    test_lanes(b, row, sources)
}

pub fn test_lanes(b: &mut Builder, op: Op, mut sources: [Operand; 2]) -> Operand {
    b.fit_sources(&mut sources, Encodings::ShortOrLong);
    let result = b.mask();
    // On Vega, only the encoding that writes VCC has room for a literal.
    let written = if sources[0].kind == OperandKind::Literal && !b.wave.is_since(Generation::Rdna2) {
        b.vcc()
    } else {
        result
    };
    b.put(op, 0, &[written.written(), sources[0], sources[1]]);
    if written != result {
        b.copy(result, written);
    }
    result
}

fn is_scalar_compare(b: &Builder, inst: InstId) -> bool {
    let op = b.ir.op(inst);
    let is_scalar = |position| {
        let value = b.ir.argument(inst, position);
        !b.is_vector(b.known(value).operand)
            && (b.ir.ty(value).bits() < 64 || matches!(op, Op::IEq | Op::INe))
    };
    op.is_in(class::INTEGER_COMPARE) && is_scalar(0) && is_scalar(1)
}

/// Puts an integer compare's result in SCC, if the scalar unit can make it.
fn scalar_compare(b: &mut Builder, inst: InstId) -> bool {
    if !is_scalar_compare(b, inst) {
        return false;
    }
    let ([.., narrow], sign) = integer_compares(b.ir.op(inst));
    let [left, right] = [0, 1].map(|position| extended(b, b.ir.argument(inst, position), sign));
    let wide = if narrow == s_cmp_eq_u32 { s_cmp_eq_u64 } else { s_cmp_lg_u64 };
    let sources = b.one_literal(left, right);
    b.put(if left.width == 2 { wide } else { narrow }, 0, &sources);
    true
}

/// A boolean behind any negations, and which of its values makes the original true.
pub fn without_negations(b: &Builder, mut condition: ValueId) -> (ValueId, bool) {
    let mut truth = true;
    while let Some(not) = b.behind(condition).filter(|&inst| b.ir.op(inst) == Op::LogicalNot) {
        (condition, truth) = (b.ir.argument(not, 0), !truth);
    }
    (condition, truth)
}

/// Puts a uniform boolean in SCC. Returns what SCC holds if the boolean is true.
pub fn set_scc(b: &mut Builder, condition: ValueId) -> bool {
    let (condition, truth) = without_negations(b, condition);
    if b.scc != condition && !b.behind(condition).is_some_and(|inst| scalar_compare(b, inst)) {
        let mask = b.value(condition);
        b.mask_operation(s_and_b64, &[mask, EXEC]);
    }
    b.scc = condition;
    truth
}

fn connective(b: &mut Builder, inst: InstId) -> Operand {
    let is_and = b.ir.op(inst) == Op::LogicalAnd;
    let sides = [0, 1].map(|position| without_negations(b, b.ir.argument(inst, position)));
    // A scalar compare need not become a mask of its own.
    let in_scc = |side: &(ValueId, bool)| b.behind(side.0).is_some_and(|inst| is_scalar_compare(b, inst));
    if let Some(position) = sides.iter().rposition(in_scc) {
        let other = b.source(inst, 1 - position);
        let mut choices = if is_and { [other, NO_LANES] } else { [ALL_LANES, other] };
        if !set_scc(b, b.ir.argument(inst, position)) {
            choices.reverse();
        }
        return b.mask_operation(s_cselect_b64, &choices);
    }
    let last = usize::from(sides[0].1 || !sides[1].1);
    let sources = [b.source(inst, 1 - last), b.value(sides[last].0)];
    b.mask_operation(
        [[s_orn2_b64, s_or_b64], [s_andn2_b64, s_and_b64]][usize::from(is_and)][usize::from(sides[last].1)],
        &sources,
    )
}

pub fn select_value<'b>(b: &mut Builder<'b, '_>, inst: InstId, ty: TypeId) -> Located<'b> {
    let (condition, truth) = without_negations(b, b.ir.argument(inst, 0));
    let [then, otherwise] = if truth { [1, 2] } else { [2, 1] }.map(|position| b.ir.argument(inst, position));
    let (first, second) = (b.locate(then), b.locate(otherwise));
    let is_scalar = !b.is_divergent(condition) && !b.is_vector(first.operand) && !b.is_vector(second.operand);
    let in_scc = b.behind(condition).is_some_and(|inst| is_scalar_compare(b, inst));
    let operand = if is_scalar && (in_scc || !ty.is_float()) {
        set_scc(b, condition);
        match ty {
            TypeId::BOOL => b.mask_operation(s_cselect_b64, &[first.operand, second.operand]),
            _ => b.salu(
                if ty.bits() == 64 { s_cselect_b64 } else { s_cselect_b32 },
                &[first.operand, second.operand],
            ),
        }
    } else if ty == TypeId::BOOL {
        let mask = b.value(condition);
        let chosen = [
            b.mask_operation(s_and_b64, &[first.operand, mask]),
            b.mask_operation(s_andn2_b64, &[second.operand, mask]),
        ];
        b.mask_operation(s_or_b64, &chosen)
    } else if ty.bits() == 64 {
        let (mask, then, otherwise) = (b.value(condition), b.halves(then), b.halves(otherwise));
        choose_pair(b, mask, then, otherwise)
    } else {
        let (mask, then, otherwise) = (b.value(condition), choice(b, then), choice(b, otherwise));
        choose(b, mask, then, otherwise)
    };
    Located::bounded(operand, first.bound.max(second.bound))
}

/// `v_cndmask` can change a float's sign on the way.
fn choice(b: &mut Builder, value: ValueId) -> Operand {
    let is_exact = b.ir.ty(value) == TypeId::F32;
    match b.behind(value).filter(|_| is_exact).map(|inst| (inst, b.ir.op(inst))) {
        Some((inst, Op::FNeg)) if b.is_vector(b.known(value).operand) => negated(b.source(inst, 0)),
        Some((inst, Op::FAbs)) if b.is_vector(b.known(value).operand) => absolute(b.source(inst, 0)),
        _ => b.value(value),
    }
}

pub fn choose(b: &mut Builder, mask: Operand, then: Operand, otherwise: Operand) -> Operand {
    if is_inline_constant(mask) {
        let mask = b.own_copy(MASK, mask);
        return choose(b, mask, then, otherwise);
    }
    let mut sources = [folded(otherwise, 32), folded(then, 32), mask];
    b.fit_sources(&mut sources, Encodings::Long);
    let result = b.fresh(VECTOR, 1);
    b.put(v_cndmask_b32, 0, &[result.written(), sources[0], sources[1], mask]);
    result
}

pub fn choose_pair(b: &mut Builder, mask: Operand, then: [Operand; 2], otherwise: [Operand; 2]) -> Operand {
    let halves = [0, 1].map(|half| choose(b, mask, then[half], otherwise[half]));
    b.join(&halves)
}
