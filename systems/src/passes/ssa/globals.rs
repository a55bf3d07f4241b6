//! What the rest of a module does with private variables. Each entry point has its own, which it
//! shares with the functions that it calls.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{Column, EditIr, FunctionId, InstId, Op, StorageClass, ValueId};

pub struct Globals<'b> {
    privates: Vec<'b, InstId>,
    /// What code outside the entry points names. Empty if there are no private variables.
    named: Column<'b, ValueId, bool>,
    pub has_several_entry_points: bool,
}

impl<'b> Globals<'b> {
    pub fn survey(ir: &EditIr, bump: &'b Bump) -> Self {
        let privates = Vec::from_iter_in(ir.globals().filter(|&inst| is_private(ir, inst)), bump);
        if privates.is_empty() {
            return Self { privates, named: Column::new(&mut []), has_several_entry_points: false };
        }
        let functions = || ir.function_ids().filter(|&function| ir.has_body(function));
        let is_entry_point = |&function: &FunctionId| ir.functions[function].is_entry_point;
        let callees = functions().filter(|function| !is_entry_point(function));
        let mut named = ir.table(bump, false);
        let outside = callees.flat_map(|callee| ir.insts_of(callee)).chain(ir.globals());
        for inst in outside.filter(|&inst| ir.op(inst) != Op::Debug) {
            ir.arguments(inst).for_each(|value| named[value] = true);
        }
        Self { privates, named, has_several_entry_points: functions().filter(is_entry_point).count() > 1 }
    }

    pub fn is_named_elsewhere(&self, variable: ValueId) -> bool {
        self.named[variable]
    }

    /// The private variables that are a function's to promote. One entry point of several gets those that it names.
    pub fn of(&self, ir: &EditIr, function: FunctionId, bump: &'b Bump) -> &[InstId] {
        if !ir.functions[function].is_entry_point {
            return &[];
        }
        if !self.has_several_entry_points {
            return &self.privates;
        }
        let read = ir.insts_of(function).flat_map(|inst| ir.arguments(inst));
        let producers = read.filter_map(|value| ir.producer(value));
        let mut named = Vec::from_iter_in(producers.filter(|&inst| is_private(ir, inst)), bump);
        named.sort_unstable();
        named.dedup();
        named.into_bump_slice()
    }
}

fn is_private(ir: &EditIr, inst: InstId) -> bool {
    ir.op(inst) == Op::Variable && ir.storage_class(ir.result(inst)) == Some(StorageClass::Private)
}
