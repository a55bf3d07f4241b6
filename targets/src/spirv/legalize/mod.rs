//! Makes legal what compilers of HLSL leave to an optimiser.
//!
//! The shared passes do most of it: once calls are inlined and locals are values, a resource is read straight
//! from its descriptor. But they take only well-typed code. So [`admit`] puts a stand-in wherever an operand
//! has the wrong type, [`peel`] carries the true types on to the accesses, and [`legalize`] resolves the rest.
//! A stand-in that is still alive then fails the module.

mod admit;
mod copies;
mod interlocks;
mod interpolants;
mod nested_arrays;
mod retype;
mod stand_ins;

use bumpalo::Bump;
use shoal_components::view::{EditCode, EditFlow};
use shoal_components::{Failure, FlowIr, InstId, Op, Passes, text};
use shoal_systems::passes::mark_and_sweep;
use shoal_systems::verify;

pub use self::admit::{admit, awaits_legalizing};
pub use self::stand_ins::rebuild;
use self::stand_ins::{StandIn, disguised, resemble, stand_in};
use super::source_line::locate;

/// The opcode of an opaque type that SPIR-V does not allow. Writing one fails the module.
pub const ILL_FORMED_TYPE: spirv::Op = spirv::Op::Nop;

/// Needs inlining and SSA rename to have run. Folding may not follow a pointer that is still in disguise,
/// since it would take the wrong memory for it.
pub fn peel(mut code: EditCode) {
    code.each_shader(|ir, bump| {
        if !(ir.shader.awaits_legalizing && ir.has_any([Op::OpaquePure])) {
            return Ok(());
        }
        ir.shader.settled = Passes::empty();
        retype::peel_disguises(ir, bump)?;
        let is_hidden = |value| disguised(ir, value).is_some_and(|own| ir.pointee(own).is_some());
        let hides_pointer = |&inst: &InstId| {
            ir.op(inst) != Op::Debug && stand_in(ir, inst).is_none() && ir.arguments(inst).any(is_hidden)
        };
        match ir.all_insts().find(hides_pointer) {
            Some(inst) => Err(locate(ir, inst, stays_illegal("a pointer is used as one of another type"))),
            None => Ok(()),
        }
    });
}

/// Runs once unrolling and folding have made constant all that they can.
pub fn legalize(mut code: EditFlow) {
    code.each_shader(|ir, bump| if ir.shader.awaits_legalizing { finish(ir, bump) } else { Ok(()) });
}

fn finish(ir: &mut FlowIr, bump: &Bump) -> Result<(), Failure> {
    let rows_before = ir.windows.0.map(|window| window.used);
    if ir.has_any([Op::OpaquePure]) {
        retype::peel_disguises(ir, bump)?;
    }
    copies::forward(ir, bump)?;
    if ir.options.module.demands_legal_hlsl {
        nested_arrays::flatten(ir);
        interlocks::place(ir, bump)?;
    }
    let has_stand_ins =
        ir.has_any([Op::OpaquePure]) && ir.all_insts().any(|inst| stand_in(ir, inst).is_some());
    if !has_stand_ins && rows_before == ir.windows.0.map(|window| window.used) {
        return Ok(());
    }
    for function in ir.function_ids() {
        ir.each_inst(function, |ir, inst| {
            interpolants::trace(ir, inst);
            admit::restore_offset(ir, inst);
        });
    }
    mark_and_sweep(ir, bump);
    ir.shader.settled = Passes::empty();
    let left = ir.all_insts().find_map(|inst| Some((inst, stand_in(ir, inst)?)));
    let Some((inst, kind)) = left else { return Ok(()) };
    let failure = explain(ir, inst, kind);
    Err(locate(ir, inst, failure))
}

fn explain(ir: &mut FlowIr, inst: InstId, kind: StandIn) -> Failure {
    match kind {
        StandIn::Interpolant => stays_illegal("what is interpolated is not an input"),
        StandIn::Offset => stays_illegal("a texel offset is not constant"),
        StandIn::Disguise => {
            let types = [ir.ty(ir.argument(inst, 0)), ir.result_type(inst)];
            let [own, wanted] = types.map(|ty| text::print_type_outline(ir.types, ty));
            let cause = format!("a value of type {own} is used as one of type {wanted}");
            if resemble(ir.types, types[0], types[1]) {
                stays_illegal(&cause)
            } else {
                Failure::invalid(cause)
            }
        }
        StandIn::IllTyped(op) => {
            ir.operation[inst].op = op;
            let otherwise = || Failure::invalid(format!("an operand of `{op:?}` is not a constant"));
            verify::operation(ir, inst).err().unwrap_or_else(otherwise)
        }
    }
}

pub fn stays_illegal(breach: &str) -> Failure {
    Failure::unsupported(format!("it stays illegal for Vulkan: {breach}"))
}
