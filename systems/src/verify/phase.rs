//! Which opcodes, modifiers and types each phase allows.

use shoal_components::{
    Flags, FlowIr, InstId, Modifiers, Op, Operation, Phase, Scalar, Traits, TypeId, class,
};

use super::{Place, Verdict, interface};

/// `has_marks`: some operand has a modifier, an offset or a width.
#[inline(always)]
pub fn check(ir: &FlowIr, inst: InstId, has_marks: bool) -> Verdict {
    let Operation { op, factor, flags, .. } = ir.operation[inst];
    let is_modified = has_marks || factor != 0 || flags.contains(Flags::SATURATE);
    if ir.shader.phase == Phase::Scalar {
        return check_scalar(ir, inst);
    }
    let is_scalar_only = op.is_in(class::SCALAR_ACCESS) || matches!(op, Op::Join | Op::Part);
    Place::Inst(inst).require(!is_scalar_only, "this opcode needs the scalar phase")?;
    Place::Inst(inst).require(!is_modified, "a modifier needs the scalar phase")
}

#[inline(never)]
fn check_scalar(ir: &FlowIr, inst: InstId) -> Verdict {
    let (place, Operation { op, factor, flags, .. }) = (Place::Inst(inst), ir.operation[inst]);
    if op.is(Traits::COMPONENTWISE) && op != Op::Select {
        let result = ir.result_type(inst);
        place.require(result.is_scalar(), "arithmetic in the scalar phase is on scalars")?;
        place.require(result.kind() != Scalar::Signed, "integers in the scalar phase have unsigned types")?;
    }
    if op.is_in(class::DERIVATIVE) || op.is_in(class::SUBGROUP_DATA) {
        let is_whole = op == Op::Ballot || op.is_in(class::BALLOT_READ);
        let is_right = is_whole || ir.arguments(inst).all(|value| ir.ty(value).is_scalar());
        place.require(is_right, "lanes exchange only scalars in the scalar phase")?;
    }
    if matches!(op, Op::LoadAt | Op::StoreAt | Op::InterpolateAt) {
        interface::check_access(ir, inst)?;
    }
    let loads_data = op == Op::Load && !ir.is_handle(ir.result_type(inst));
    place.require(!loads_data, "in the scalar phase `load` gives only handles")?;
    // The interpreter, which runs every stage, also runs every modifier.
    let (target, takes_all) = (ir.target, ir.target.stages.is_empty());
    let saturates = flags.contains(Flags::SATURATE);
    let is_offered =
        (factor == 0 || target.result_factors.contains(&factor)) && (!saturates || target.saturate);
    let may_scale = op.is(Traits::FLOAT_RESULT) && (takes_all || is_offered);
    place
        .require(may_scale || factor == 0 && !saturates, "this result cannot saturate or take this factor")?;
    for operand in ir.operands(inst) {
        let ty = operand.as_value().map_or(TypeId::VOID, |value| ir.ty(value));
        let (possible, offered) = if ty.is_float() && op.is(Traits::FLOAT_SOURCES) {
            (Modifiers::NEGATE | Modifiers::ABSOLUTE, target.float_modifiers)
        } else if ty.is_integer() && op.is(Traits::INTEGER_SOURCES) {
            (Modifiers::NEGATE | Modifiers::ABSOLUTE | Modifiers::NOT, target.integer_modifiers)
        } else {
            Default::default()
        };
        let allowed = if takes_all { possible } else { offered };
        let is_plain = allowed.contains(operand.modifiers) && (operand.offset, operand.width) == (0, 0);
        place.require(is_plain, "an operand cannot take this modifier")?;
    }
    Ok(())
}
