//! Spells out integer divisions with float reciprocals, for targets with no divider.
//!
//! Needs [`Phase::Scalar`], after folding has taken the constant divisors. It runs before value
//! numbering, so that divisions by one divisor share their reciprocal. Preserves the control flow.

use shoal_components::view::EditCode;
use shoal_components::{EditIr, Flags, Op, Passes, TypeId, ValueId, class};

pub fn expand_division(mut code: EditCode) {
    code.each_shader(|ir, _| {
        ir.each_inst(ir.shader.entry, |ir, inst| {
            if ir.op(inst).is_in(class::DIVISION) {
                ir.insert_before(inst);
                ir.cursor.flags = Flags::empty();
                let result = divide(ir, ir.op(inst), ir.argument(inst, 0), ir.argument(inst, 1));
                // It becomes the expansion's last step, which nothing else reads, so no reader changes.
                let last = ir.producer(result).expect("an expansion ends in an instruction");
                ir.operation[inst] = ir.operation[last];
                ir.signature[inst].operands = ir.signature[last].operands;
                ir.remove(last);
                ir.shader.settled -= Passes::FOLD | Passes::DEAD_CODE;
            }
        });
        Ok(())
    });
}

fn apply(ir: &mut EditIr, op: Op, left: ValueId, right: ValueId) -> ValueId {
    ir.emit(op, ir.ty(left), &[left, right])
}

fn divide(ir: &mut EditIr, op: Op, dividend: ValueId, divisor: ValueId) -> ValueId {
    let ty = ir.ty(dividend);
    let signed = matches!(op, Op::SDiv | Op::SRem | Op::SMod);
    if ty.bits() < 32 {
        let widen = if signed { Op::SConvert } else { Op::UConvert };
        let [dividend, divisor] = [dividend, divisor].map(|value| ir.emit(widen, TypeId::U32, &[value]));
        let result = divide(ir, op, dividend, divisor);
        return ir.emit(Op::UConvert, ty, &[result]);
    }
    if !signed {
        let (quotient, remainder) = divide_unsigned(ir, dividend, divisor);
        return if op == Op::UDiv { quotient } else { remainder };
    }
    let [top, bottom] = [dividend, divisor].map(|value| ir.emit(Op::IAbs, ty, &[value]));
    let (quotient, remainder) = divide_unsigned(ir, top, bottom);
    let signs = apply(ir, Op::Xor, dividend, divisor);
    if op == Op::SDiv {
        return with_sign_of(ir, quotient, signs);
    }
    let remainder = with_sign_of(ir, remainder, dividend);
    if op == Op::SRem {
        return remainder;
    }
    let zero = ir.constant(ty, 0);
    let signs_differ = ir.emit(Op::SLt, TypeId::BOOL, &[signs, zero]);
    let inexact = ir.emit(Op::INe, TypeId::BOOL, &[remainder, zero]);
    let (wraps, wrapped) =
        (apply(ir, Op::LogicalAnd, signs_differ, inexact), apply(ir, Op::IAdd, remainder, divisor));
    ir.emit(Op::Select, ty, &[wraps, wrapped, remainder])
}

fn with_sign_of(ir: &mut EditIr, magnitude: ValueId, sign: ValueId) -> ValueId {
    let top = ir.word(ir.ty(sign).bits() - 1);
    let ones_if_negative = apply(ir, Op::SShr, sign, top);
    let flipped = apply(ir, Op::Xor, magnitude, ones_if_negative);
    apply(ir, Op::ISub, flipped, ones_if_negative)
}

/// The quotient and the remainder.
fn divide_unsigned(ir: &mut EditIr, dividend: ValueId, divisor: ValueId) -> (ValueId, ValueId) {
    let ty = ir.ty(dividend);
    let (estimate, corrections) = match ty.bits() {
        32 => (estimate_word(ir, dividend, divisor), 2),
        _ => (estimate_double_word(ir, dividend, divisor), 1),
    };
    let (mut quotient, mut remainder) = (estimate, rest(ir, dividend, divisor, estimate));
    let one = ir.constant(ty, 1);
    for _ in 0..corrections {
        let too_small = ir.emit(Op::UGe, TypeId::BOOL, &[remainder, divisor]);
        let (larger, smaller) = (apply(ir, Op::IAdd, quotient, one), apply(ir, Op::ISub, remainder, divisor));
        quotient = ir.emit(Op::Select, ty, &[too_small, larger, quotient]);
        remainder = ir.emit(Op::Select, ty, &[too_small, smaller, remainder]);
    }
    (quotient, remainder)
}

fn rest(ir: &mut EditIr, dividend: ValueId, divisor: ValueId, quotient: ValueId) -> ValueId {
    let taken = apply(ir, Op::IMul, quotient, divisor);
    apply(ir, Op::ISub, dividend, taken)
}

/// At most 2 below the quotient, by Rodeheffer's method ("Software Integer Division", 2008): a
/// reciprocal that errs low, and one Newton step in integers.
fn estimate_word(ir: &mut EditIr, dividend: ValueId, divisor: ValueId) -> ValueId {
    let float = ir.emit(Op::UToF, TypeId::F32, &[divisor]);
    let (reciprocal, just_below_range) =
        (ir.emit(Op::Reciprocal, TypeId::F32, &[float]), ir.float(TypeId::F32, 4294966272.0));
    let scaled = apply(ir, Op::FMul, reciprocal, just_below_range);
    let (inverse, negated) =
        (ir.emit(Op::FToU, TypeId::U32, &[scaled]), ir.emit(Op::INeg, TypeId::U32, &[divisor]));
    let error = apply(ir, Op::IMul, negated, inverse);
    let step = apply(ir, Op::UMulHigh, inverse, error);
    let inverse = apply(ir, Op::IAdd, inverse, step);
    apply(ir, Op::UMulHigh, dividend, inverse)
}

/// At most 1 below the quotient. A double reciprocal that errs low by 2^-48 gives 47 bits of it,
/// and the same again on what is left gives the rest.
fn estimate_double_word(ir: &mut EditIr, dividend: ValueId, divisor: ValueId) -> ValueId {
    let (float, just_below_one) =
        (ir.emit(Op::UToF, TypeId::F64, &[divisor]), ir.float(TypeId::F64, 1.0 - 1.0 / (1u64 << 48) as f64));
    let reciprocal = apply(ir, Op::FDiv, just_below_one, float);
    let estimate = |ir: &mut EditIr, value: ValueId| {
        let float = ir.emit(Op::UToF, TypeId::F64, &[value]);
        let scaled = apply(ir, Op::FMul, float, reciprocal);
        ir.emit(Op::FToU, TypeId::U64, &[scaled])
    };
    let coarse = estimate(ir, dividend);
    let left = rest(ir, dividend, divisor, coarse);
    let fine = estimate(ir, left);
    apply(ir, Op::IAdd, coarse, fine)
}
