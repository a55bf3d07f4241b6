//! Merges instructions into their neighbours: negations and absolute values become operand modifiers,
//! products and sums become multiply-adds, and scalings and clamps become result factors and saturation.
//!
//! Needs [`Phase::Scalar`], folded code with constants on the right, and exact [`Uses`]. It keeps
//! them exact, leaves no dead instruction behind, and preserves the control flow.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::view::EditCode;
use shoal_components::{
    Column, Definition, Denormals, EditIr, Flags, FunctionId, InstId, Modifiers, Op, Operand, Phase, Traits,
    TypeId, ValueId, float_from_bits,
};

use crate::evaluate::{Number, modified};

pub fn contract(mut code: EditCode) {
    code.each_shader(|ir, bump| {
        if ir.shader.phase == Phase::Scalar {
            ir.function_ids().for_each(|function| contract_function(ir, function, bump));
        }
        Ok(())
    });
}

fn contract_function(ir: &mut EditIr, function: FunctionId, bump: &Bump) {
    if !ir.has_body(function) {
        return;
    }
    // How many of a product's uses could take it in.
    let mut absorbers: Column<ValueId, u32> = ir.table(bump, 0);
    let mut sums = Vec::with_capacity_in(64, bump);
    let mut others = Vec::with_capacity_in(64, bump);
    ir.each_inst(function, |ir, inst| {
        if ir.op(inst).is(Traits::FLOAT_SOURCES) {
            absorb_modifiers(ir, inst, ir.target.float_modifiers);
        } else if !ir.target.integer_modifiers.is_empty() && ir.op(inst).is(Traits::INTEGER_SOURCES) {
            absorb_modifiers(ir, inst, ir.target.integer_modifiers);
        }
        match ir.op(inst) {
            Op::FAdd => {
                for side in (0..2).filter(|&side| fusable_product(ir, inst, side).is_some()) {
                    absorbers[ir.argument(inst, side)] += 1;
                    sums.push(inst);
                }
            }
            Op::FMul | Op::FNeg | Op::FClamp | Op::NMin | Op::FMin => others.push(inst),
            _ => {}
        }
    });
    for sum in sums {
        fuse(ir, sum, &mut absorbers);
    }
    for &inst in &others {
        match ir.op(inst) {
            Op::FMul => scale_result(ir, inst).or_else(|| scale_product(ir, inst)),
            Op::FNeg => negate_sources(ir, inst),
            Op::FClamp | Op::NMin | Op::FMin => saturate(ir, inst),
            _ => None,
        };
    }
    for inst in others {
        double_by_adding(ir, inst);
    }
}

fn acquire(ir: &mut EditIr, operand: Operand) -> Operand {
    ir.uses[operand.value()].0 += 1;
    operand
}

/// Drops a use of a result whose operands have just gained a reader, so that only it can die.
fn release(ir: &mut EditIr, producer: InstId) {
    let result = ir.result(producer);
    ir.uses[result].0 -= 1;
    if ir.uses[result].0 == 0 {
        discard(ir, producer);
    }
}

fn discard(ir: &mut EditIr, inst: InstId) {
    for id in ir.operand_ids(inst) {
        let value = ir.operand_rows[id].value();
        ir.uses[value].0 -= 1;
    }
    ir.remove(inst);
}

/// `producer` now computes what its only user did, and takes over that user's result.
fn take_over(ir: &mut EditIr, producer: InstId, user: InstId) {
    let (old, result) = (ir.result(producer), ir.result(user));
    ir.signature[producer].results = ir.signature[user].results;
    ir.definition[result] = Definition::Inst(producer);
    discard(ir, user);
    ir.signature[user].results.first = old.0;
    ir.definition[old] = Definition::Inst(user);
}

/// The modifiers that apply `outer` after `inner`, if there are such.
fn compose(inner: Modifiers, outer: Modifiers) -> Option<Modifiers> {
    if inner.contains(Modifiers::NOT) && !(outer - Modifiers::NOT).is_empty() {
        return None;
    }
    Some(if outer.contains(Modifiers::ABSOLUTE) { outer } else { inner ^ outer })
}

/// A constant takes the modifiers into its bits.
fn modify(ir: &mut EditIr, inst: InstId, position: usize, outer: Modifiers) {
    let operand = ir.operand(inst, position);
    let modifiers = compose(operand.modifiers, outer).expect("floats have no `not`");
    ir.operands_mut(inst)[position] = match ir.as_constant(operand.value()) {
        Some(bits) => {
            let Number { ty, bits } = modified(Number { ty: ir.ty(operand.value()), bits }, modifiers);
            ir.uses[operand.value()].0 -= 1;
            let constant = ir.constant(ty, bits);
            acquire(ir, constant.into())
        }
        None => operand.with_modifiers(modifiers),
    };
}

#[inline]
fn absorb_modifiers(ir: &mut EditIr, inst: InstId, supported: Modifiers) {
    if ir.op(inst) == Op::FSub && supported.contains(Modifiers::NEGATE) {
        ir.operation[inst].op = Op::FAdd;
        modify(ir, inst, 1, Modifiers::NEGATE);
        if ir.is_constant(ir.argument(inst, 0)) {
            ir.operands_mut(inst).swap(0, 1);
        }
    }
    for id in ir.operand_ids(inst) {
        while let Some(producer) = ir.producer(ir.operand_rows[id].value()) {
            let own = match ir.op(producer) {
                Op::FNeg | Op::INeg => Modifiers::NEGATE,
                Op::FAbs | Op::IAbs => Modifiers::ABSOLUTE,
                Op::Not => Modifiers::NOT,
                _ => break,
            };
            let source = ir.operand(producer, 0);
            let composed = compose(own, ir.operand_rows[id].modifiers);
            let is_possible = |all: &Modifiers| supported.contains(*all) && source.modifiers.is_empty();
            let Some(modifiers) = composed.filter(is_possible) else { break };
            ir.operand_rows[id] = acquire(ir, source.with_modifiers(modifiers));
            release(ir, producer);
        }
    }
}

fn has_plain_result(ir: &EditIr, inst: InstId) -> bool {
    ir.operation[inst].factor == 0 && !ir.flags(inst).contains(Flags::SATURATE)
}

/// A product from outside a loop stays there.
fn fusable_product(ir: &EditIr, sum: InstId, side: usize) -> Option<InstId> {
    let product = ir.produced_by(ir.argument(sum, side), Op::FMul)?;
    let loop_of = |inst| ir.flow[ir.block_of(inst)].loop_header;
    let is_allowed = (ir.flags(sum) & ir.flags(product)).contains(Flags::CONTRACT);
    (is_allowed && has_plain_result(ir, product) && loop_of(sum) == loop_of(product)).then_some(product)
}

fn fuse(ir: &mut EditIr, sum: InstId, absorbers: &mut Column<ValueId, u32>) {
    if ir.op(sum) != Op::FAdd {
        return;
    }
    let candidates = [1, 0].into_iter().filter_map(|side| Some((side, fusable_product(ir, sum, side)?)));
    let uses = |product: InstId| ir.uses[ir.result(product)].0;
    let would_vanish = candidates.filter(|&(_, product)| absorbers[ir.result(product)] == uses(product));
    let Some((side, product)) = would_vanish.min_by_key(|&(_, product)| uses(product)) else { return };
    let (outer, addend) = (ir.operand(sum, side).modifiers, ir.operand(sum, 1 - side));
    if fusable_product(ir, sum, 1 - side).is_some() {
        absorbers[addend.value()] -= 1;
    }
    absorbers[ir.result(product)] -= 1;
    let [left, right] = [0, 1].map(|position| acquire(ir, ir.operand(product, position)));
    ir.rewrite(sum, Op::Fma, &[left, right, addend]);
    if outer.contains(Modifiers::ABSOLUTE) {
        (0..2).for_each(|position| modify(ir, sum, position, Modifiers::ABSOLUTE));
    }
    if outer.contains(Modifiers::NEGATE) {
        modify(ir, sum, 1, Modifiers::NEGATE);
    }
    share_permissions(ir, sum, product);
    release(ir, product);
}

fn share_permissions(ir: &mut EditIr, survivor: InstId, other: InstId) {
    let lacking = Flags::PERMISSIONS - ir.flags(other);
    ir.operation[survivor].flags -= lacking;
}

/// The instruction behind an operand, if nothing else reads it and no modifier or saturation lies between.
fn sole_source(ir: &EditIr, inst: InstId, position: usize) -> Option<InstId> {
    let operand = ir.operand(inst, position);
    let is_direct = operand.modifiers.is_empty() && ir.uses[operand.value()].0 == 1;
    ir.producer(operand.value()).filter(|&producer| {
        is_direct && ir.op(producer).is(Traits::FLOAT_RESULT) && !ir.flags(producer).contains(Flags::SATURATE)
    })
}

fn constant_operand(ir: &EditIr, inst: InstId, position: usize) -> Option<f64> {
    let operand = ir.operand(inst, position);
    let (bits, width) = (ir.as_constant(operand.value())?, ir.ty(operand.value()).bits());
    operand.modifiers.is_empty().then(|| float_from_bits(bits, width))
}

/// The factor that stands for `scaling`'s constant and both results' factors, and whether a sign is left over.
fn merged_factor(ir: &EditIr, scaling: InstId, other: InstId, needed: Flags) -> Option<(i8, bool)> {
    let (fraction, exponent) = libm::frexp(constant_operand(ir, scaling, 1)?);
    let factor =
        exponent - 1 + i32::from(ir.operation[scaling].factor) + i32::from(ir.operation[other].factor);
    let factor = i8::try_from(factor).ok()?;
    let can_negate = ir.op(other) == Op::FMul && ir.target.float_modifiers.contains(Modifiers::NEGATE);
    let is_possible = (fraction == 0.5 || fraction == -0.5 && can_negate)
        && (factor == 0 || ir.target.result_factors.contains(&factor))
        && ir.result_type(scaling) == TypeId::F32
        && ir.shader.float_mode(32).denormals != Denormals::Preserve
        && (ir.flags(scaling) & ir.flags(other)).contains(needed | Flags::NO_SIGNED_ZERO);
    is_possible.then_some((factor, fraction < 0.0))
}

/// `f(x) * 2^k` becomes `f` with a factor.
fn scale_result(ir: &mut EditIr, scaling: InstId) -> Option<()> {
    let source = sole_source(ir, scaling, 0)?;
    let (factor, is_negative) = merged_factor(ir, scaling, source, Flags::CONTRACT)?;
    if is_negative {
        modify(ir, source, 1, Modifiers::NEGATE);
    }
    let saturation = ir.flags(scaling) & Flags::SATURATE;
    ir.operation[source].factor = factor;
    ir.operation[source].flags |= saturation;
    share_permissions(ir, source, scaling);
    take_over(ir, source, scaling);
    Some(())
}

/// `(x * 2^k) * y` becomes `x * y` with a factor.
fn scale_product(ir: &mut EditIr, product: InstId) -> Option<()> {
    let (side, scaling, (factor, is_negative)) = (0..2).find_map(|side| {
        let scaling = sole_source(ir, product, side).filter(|&source| ir.op(source) == Op::FMul)?;
        Some((side, scaling, merged_factor(ir, scaling, product, Flags::REASSOCIATE)?))
    })?;
    ir.operands_mut(product)[side] = acquire(ir, ir.operand(scaling, 0));
    if is_negative {
        modify(ir, product, side, Modifiers::NEGATE);
    }
    ir.operation[product].factor = factor;
    share_permissions(ir, product, scaling);
    release(ir, scaling);
    Some(())
}

fn double_by_adding(ir: &mut EditIr, product: InstId) -> Option<()> {
    let scale = (ir.op(product) == Op::FMul).then(|| constant_operand(ir, product, 1))??;
    let sign = match scale {
        2.0 => Modifiers::empty(),
        -2.0 if ir.target.float_modifiers.contains(Modifiers::NEGATE) => Modifiers::NEGATE,
        _ => return None,
    };
    modify(ir, product, 0, sign);
    let (doubled, two) = (acquire(ir, ir.operand(product, 0)), ir.argument(product, 1));
    ir.uses[two].0 -= 1;
    ir.rewrite(product, Op::FAdd, &[doubled; 2]);
    Some(())
}

/// A negation that no reader could take moves into what it negates.
fn negate_sources(ir: &mut EditIr, negation: InstId) -> Option<()> {
    let source =
        sole_source(ir, negation, 0).filter(|_| ir.target.float_modifiers.contains(Modifiers::NEGATE))?;
    let ignores_zero_sign = (ir.flags(source) & ir.flags(negation)).contains(Flags::NO_SIGNED_ZERO);
    let negated: &[usize] = match ir.op(source) {
        Op::FMul if ignores_zero_sign || has_plain_result(ir, source) => &[1],
        Op::FAdd if ignores_zero_sign => &[0, 1],
        Op::Fma if ignores_zero_sign => &[1, 2],
        _ => return None,
    };
    negated.iter().for_each(|&position| modify(ir, source, position, Modifiers::NEGATE));
    take_over(ir, source, negation);
    Some(())
}

/// For a clamp to [0, 1], which may be a minimum of a maximum.
fn saturate(ir: &mut EditIr, clamp: InstId) -> Option<()> {
    let is = |inst, position, bound: f64| {
        constant_operand(ir, inst, position).map(f64::to_bits) == Some(bound.to_bits())
    };
    if !ir.target.saturate || ir.operation[clamp].factor != 0 || !is(clamp, ir.operands(clamp).len() - 1, 1.0)
    {
        return None;
    }
    let raising = match ir.op(clamp) {
        Op::FClamp => clamp,
        _ => sole_source(ir, clamp, 0)
            .filter(|&inner| matches!(ir.op(inner), Op::NMax | Op::FMax) && has_plain_result(ir, inner))?,
    };
    let stops_nan = !(ir.flags(raising) & ir.flags(clamp)).contains(Flags::NO_NAN);
    if !is(raising, 1, 0.0) || stops_nan && ir.target.saturation_keeps_nan {
        return None;
    }
    if raising != clamp {
        take_over(ir, raising, clamp);
    }
    if let Some(source) = sole_source(ir, raising, 0) {
        ir.operation[source].flags |= Flags::SATURATE;
        take_over(ir, source, raising);
    } else if raising != clamp {
        ir.operation[raising].flags |= Flags::SATURATE;
    }
    Some(())
}
