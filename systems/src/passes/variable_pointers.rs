//! Gives every access through a pointer that is chosen at run time a known variable.
//!
//! Where the pointer may lead into several, the access is repeated for each, under a test. Needs one function.

use bumpalo::collections::Vec;
use shoal_components::view::EditFlow;
use shoal_components::{Failure, Flags, FlowIr, InstId, Modes, Op, Phase, TypeId, ValueId, class};

use super::constructs::{choose, open_before};
use super::edit::{add_phi, clone_inst};

/// Each access is repeated this often at most.
const MAX_VARIABLES: usize = 32;

pub fn variable_pointers(mut code: EditFlow) {
    code.each_shader(|ir, bump| {
        if !ir.shader.modes.contains(Modes::VARIABLE_POINTERS) || ir.shader.phase != Phase::Vector {
            return Ok(());
        }
        let (mut variables, mut accesses) = (Vec::new_in(bump), Vec::new_in(bump));
        for inst in ir.globals().chain(ir.insts_of(ir.shader.entry)) {
            let passed_on = match ir.op(inst) {
                Op::Phi | Op::Select | Op::Construct | Op::Insert | Op::Variable => ir.operands(inst),
                Op::Store => &ir.operands(inst)[1..2],
                _ => &[],
            };
            let pointers = passed_on.iter().filter_map(|operand| start_of(ir, operand.as_value()?));
            variables.extend(pointers.filter(|&start| is_variable(ir, start)));
            let start = pointer_position(ir.op(inst)).and_then(|at| start_of(ir, ir.argument(inst, at)));
            accesses.extend(start.filter(|&start| !is_variable(ir, start)).map(|start| (inst, start)));
        }
        variables.sort_unstable();
        variables.dedup();
        if variables.len() > MAX_VARIABLES {
            let feature = format!("pointers that are chosen among more than {MAX_VARIABLES} variables");
            return Err(Failure::unsupported(feature));
        }
        for &(access, start) in accesses.iter().rev() {
            let is_possible = |&variable: &ValueId| ir.storage_class(variable) == ir.storage_class(start);
            let possible = Vec::from_iter_in(variables.iter().copied().filter(is_possible), bump);
            open_before(ir, access);
            match repeat_access(ir, access, &possible).get() {
                Some(result) => ir.replace(access, result),
                None => ir.remove(access),
            }
        }
        ir.resolve_copies(ir.shader.entry);
        Ok(())
    });
}

fn is_variable(ir: &FlowIr, pointer: ValueId) -> bool {
    ir.produced_by(pointer, Op::Variable).is_some()
}

fn pointer_position(op: Op) -> Option<usize> {
    match op {
        Op::Modf | Op::Frexp => Some(1),
        _ => (matches!(op, Op::Load | Op::Store | Op::ArrayLength) || op.is_in(class::ATOMIC)).then_some(0),
    }
}

/// What a pointer is derived from, if it is of a class that may vary.
fn start_of(ir: &FlowIr, mut pointer: ValueId) -> Option<ValueId> {
    ir.storage_class(pointer).filter(|&class| ir.may_vary(class))?;
    let derives = |&inst: &InstId| {
        matches!(ir.op(inst), Op::AccessChain | Op::PointerAccessChain | Op::Displace | Op::Copy)
    };
    while let Some(step) = ir.producer(pointer).filter(derives) {
        pointer = ir.argument(step, 0);
    }
    Some(pointer)
}

/// Returns the result, if the access has one. With no variable the pointer is null, so the access never runs.
fn repeat_access(ir: &mut FlowIr, access: InstId, variables: &[ValueId]) -> ValueId {
    let position = pointer_position(ir.op(access)).expect("it is an access");
    let (pointer, ty) = (ir.argument(access, position), ir.result(access).get().map(|own| ir.ty(own)));
    match *variables {
        [] => ty.map_or(ValueId::NONE, |ty| ir.undef(ty)),
        [only] => {
            let (rebased, copy) =
                (ir.emit(Op::Rebase, ir.ty(pointer), &[pointer, only]), clone_inst(ir, access));
            ir.operands_mut(copy)[position] = rebased.into();
            ir.link(ir.cursor.block, ir.cursor.before, copy);
            ir.result(copy)
        }
        [first, ref rest @ ..] => {
            let is_first = ir.emit(Op::PointsInto, TypeId::BOOL, &[pointer, first]);
            let [(one, from), (other, other_from)] = choose(
                ir,
                is_first,
                |ir| repeat_access(ir, access, &[first]),
                |ir| repeat_access(ir, access, rest),
            );
            let cursor = ir.cursor;
            let pairs = || [one.into(), from.into(), other.into(), other_from.into()];
            let result =
                ty.map_or(ValueId::NONE, |ty| add_phi(ir, cursor.block, ty, Flags::empty(), &pairs()));
            ir.cursor = cursor;
            result
        }
    }
}
