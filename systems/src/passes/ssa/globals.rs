//! What the rest of a module does with private variables. Each entry point has its own, which it
//! shares with the functions that it calls.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{Column, EditIr, FunctionId, InstId, Op, StorageClass, ValueId};

/// What names a variable outside the entry points.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Namer {
    Nothing,
    DebugInformation,
    Code,
}

pub struct Globals<'b> {
    privates: Vec<'b, InstId>,
    /// Empty if there are no private variables.
    namers: Column<'b, ValueId, Namer>,
    pub has_several_entry_points: bool,
}

impl<'b> Globals<'b> {
    pub fn survey(ir: &EditIr, bump: &'b Bump) -> Self {
        let privates = Vec::from_iter_in(ir.globals().filter(|&inst| is_private(ir, inst)), bump);
        if privates.is_empty() {
            return Self { privates, namers: Column::new(&mut []), has_several_entry_points: false };
        }
        let functions = || ir.function_ids().filter(|&function| ir.has_body(function));
        let is_entry_point = |&function: &FunctionId| ir.functions[function].is_entry_point;
        let callees = functions().filter(|function| !is_entry_point(function));
        let mut namers = ir.table(bump, Namer::Nothing);
        for inst in callees.flat_map(|callee| ir.insts_of(callee)).chain(ir.globals()) {
            let namer = if ir.op(inst) == Op::Debug { Namer::DebugInformation } else { Namer::Code };
            ir.arguments(inst).for_each(|value| namers[value] = namer.max(namers[value]));
        }
        Self { privates, namers, has_several_entry_points: functions().filter(is_entry_point).count() > 1 }
    }

    pub fn namer(&self, variable: ValueId) -> Namer {
        self.namers[variable]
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
