//! SSA rename.
//!
//! Turns function and private variables into values, with pruned phis. A variable whose pointer is
//! used by anything but a load, a store or an access chain stays in memory. Structs and arrays split as
//! far as they are written in parts. An array with an index that is not constant stays in memory, until
//! [`indexed_ssa`] makes it one wide value; if it only ever holds one constant, that
//! becomes its initialiser and its stores go.
//!
//! Needs inlining to have run, or private variables that other functions use stay.

mod access;
mod describe;
mod globals;
mod phis;
mod rename;
mod variables;
mod wide;

use bumpalo::Bump;
use shoal_components::view::EditCode;
use shoal_components::{Attributes, EditIr, InstId, Member, Op, Operand, Passes};

use self::globals::Globals;
use self::phis::Phis;
use self::variables::Variables;

/// Leaves dynamically indexed arrays in memory, since unrolling may yet make their indices constant.
pub fn ssa(mut code: EditCode) {
    code.each_unsettled(Passes::SSA, |ir, bump| promote_variables(ir, bump, 0));
}

/// The last run: a dynamically indexed array that fits the target's limit becomes one wide value.
pub fn indexed_ssa(mut code: EditCode) {
    code.each_unsettled(Passes::empty(), |ir, bump| promote_variables(ir, bump, ir.indexed_array_words()));
}

fn promote_variables(ir: &mut EditIr, bump: &Bump, wide_words: u32) -> Passes {
    let (mut unsettled, globals) = (Passes::empty(), Globals::survey(ir, bump));
    for function in ir.function_ids() {
        let survey = |ir: &EditIr| Variables::survey(ir, function, &globals, bump);
        let Some(mut variables) = survey(ir) else { continue };
        // A driver does this itself, and the module would grow.
        if !variables.pointer_results.is_empty() && !ir.target.is_compiled_again {
            variables.pointer_results.iter().for_each(|&inst| store_second_result(ir, inst));
            variables = survey(ir).expect("the variables are still there");
        }
        if variables.decide(ir, function, wide_words) {
            let phis = Phis::place(ir, function, &mut variables, bump);
            rename::rename(ir, function, &variables, phis);
            unsettled = Passes::all();
        }
    }
    unsettled
}

/// Turns a `Modf` or `Frexp` into its struct form and a plain store.
fn store_second_result(ir: &mut EditIr, inst: InstId) {
    let (number, pointer) = (ir.argument(inst, 0), ir.argument(inst, 1));
    let Some(second_type) = ir.pointee(pointer) else { return };
    let members = [ir.result_type(inst), second_type].map(|ty| Member { ty, ..Member::default() });
    let pair_type = ir.types.add_struct(members, Attributes::empty());
    ir.insert_before(inst);
    let op = if ir.op(inst) == Op::Modf { Op::ModfStruct } else { Op::FrexpStruct };
    let pair = ir.emit(op, pair_type, &[number]);
    let second = access::part_of(ir, pair, 1);
    ir.emit_inst(Op::Store, 0, None, &[pointer.into(), second.into()]);
    ir.rewrite(inst, Op::Extract, &[pair.into(), Operand::literal(0)]);
}
