//! Turns each `DebugDeclare` and `DebugValue` into a claim, and adds one for each described private variable.
//!
//! Preserves the control flow.

use shoal_components::view::EditCode;
use shoal_components::{Claim, EditIr, Flags, InstId, Op, Operand, StorageClass, TypeId};
use shoal_systems::passes::edit::first_statement;
use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;

use super::{DESCRIBED_VARIABLE, Expression, debug_op, named};

const NO_EXPRESSION: Operand = Operand::literal(0);

pub fn read_claims(mut code: EditCode) {
    code.each_shader(|ir, _| {
        if ir.shader.has_debug_info {
            ir.function_ids().for_each(|function| ir.each_inst(function, read_claim));
            declare_privates(ir);
        }
        Ok(())
    });
}

fn read_claim(ir: &mut EditIr, inst: InstId) {
    let Some(op @ (DebugOp::DebugDeclare | DebugOp::DebugValue)) = debug_op(ir, inst) else { return };
    let &[_, _, variable, subject, expression, ref indices @ ..] = ir.operands(inst) else { return };
    let is_index = |index: &Operand| index.as_value().is_some_and(|value| ir.ty(value).is_integer());
    let is_sound = named(ir, variable, DebugOp::DebugLocalVariable).is_some() && indices.iter().all(is_index);
    let Some(value) = subject.as_value().filter(|_| is_sound) else { return };
    let Some(steps) = named(ir, expression, DebugOp::DebugExpression) else { return };
    let is_variable = ir.produced_by(value, Op::Variable).is_some();
    // A parameter that is passed by value is declared too, and that value may be an address.
    let is_place = ir.storage_class(value).is_some_and(|class| class != StorageClass::PhysicalStorageBuffer);
    let claim = if op == DebugOp::DebugDeclare && is_place { Claim::Memory } else { Claim::Value };
    let (claim, expression) = match Expression::of(ir, steps) {
        Some(Expression::Nothing) => (claim, NO_EXPRESSION),
        Some(Expression::Dereference) if op == DebugOp::DebugValue && is_variable => {
            (Claim::Memory, NO_EXPRESSION)
        }
        _ => (claim, expression),
    };
    let operands = [&[subject, variable, expression], indices].concat();
    ir.set_operands(inst, &operands);
    ir.operation[inst].immediate = claim as u32;
    if op == DebugOp::DebugDeclare && claim == Claim::Value {
        ir.add_claim(inst, inst, &[], Claim::Start, Operand::literal(0));
    }
}

/// With several entry points each would need a claim for each variable, so they get none.
fn declare_privates(ir: &mut EditIr) {
    if ir.function_ids().filter(|&function| ir.functions[function].is_entry_point).count() != 1 {
        return;
    }
    ir.insert_before(first_statement(ir, ir.shader.entry));
    ir.cursor.flags = Flags::DEBUG_INFO;
    let mut globals = ir.walk(ir.shader.globals);
    while let Some(description) = globals.next(ir) {
        if debug_op(ir, description) == Some(DebugOp::DebugGlobalVariable)
            && let Some(variable) =
                ir.operands(description).get(DESCRIBED_VARIABLE).and_then(|own| own.as_value())
            && ir.storage_class(variable) == Some(StorageClass::Private)
        {
            let operands = [variable.into(), ir.result(description).into(), NO_EXPRESSION];
            ir.emit_inst(Op::Debug, Claim::Memory as u32, Some(TypeId::VOID), &operands);
        }
    }
}
