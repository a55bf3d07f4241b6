//! Folding, copy propagation, value numbering and the removal of redundant memory accesses.
//!
//! One sweep in block order. Each instruction is simplified until nothing applies, and then looked up
//! among those that dominate it. What it no longer reads is left to dead code removal.
//!
//! Modifiers and saturation are first spelled out as instructions, so that no rule can lose or double
//! one; [`contract`](super::contract) puts them back. An instruction with a result factor is only evaluated.
//!
//! For a target whose output a driver compiles again, no rewrite
//! adds to the instructions that stay alive.

mod addresses;
mod composites;
mod conversions;
mod division;
mod facts;
mod matrices;
mod memory;
mod numbering;
mod phis;
mod rules;
mod survey;
#[cfg(test)]
mod tests;
mod vectors;

use arrayvec::ArrayVec;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::view::EditCode;
use shoal_components::{
    BlockId, EditIr, Flags, FunctionId, InstId, Modifiers, Op, Operand, Operation, Passes, Phase, Traits,
    TypeId, ValueId, class,
};

pub(super) use self::composites::{constructed_lane, shuffled_lane};
use self::facts::Facts;
use self::memory::Memory;
use self::numbering::Numbering;
use self::rules::Shape;
use self::survey::{Shapes, Survey};
use super::edit::pass_on_non_uniform;
use super::select_conversion::invert::partner;
use crate::evaluate;

/// How often one instruction is rewritten, and how deeply new ones are, before it is left as it is.
const MOST_REWRITES: u32 = 12;
const DEEPEST_BUILD: u32 = 8;

pub fn fold(mut code: EditCode) {
    code.each_unsettled(Passes::FOLD, fold_functions);
}

fn fold_functions(ir: &mut EditIr, bump: &Bump) -> Passes {
    let mut folder = Folder {
        numbering: Numbering::new(ir, bump),
        memory: Memory::new(ir, bump),
        facts: Facts::new(bump),
        shapes: Shapes::new(ir, bump),
        revisited: Vec::with_capacity_in(32, bump),
        function: FunctionId::NONE,
        depth: 0,
        changes: 0,
        unsettled: Passes::empty(),
        bump,
        ir,
    };
    for function in folder.ir.function_ids() {
        if folder.ir.has_body(function) {
            folder.sweep(function);
        }
    }
    let after_any_change = Passes::SSA | Passes::DEAD_CODE | Passes::UNROLL;
    if folder.changes == 0 { Passes::empty() } else { folder.unsettled | after_any_change }
}

struct Folder<'i, 'a, 'b> {
    ir: &'i mut EditIr<'a>,
    bump: &'b Bump,
    numbering: Numbering<'b>,
    memory: Memory<'b>,
    facts: Facts<'b>,
    shapes: Shapes<'b>,
    /// Instructions that may read a value from later in the sweep.
    revisited: Vec<'b, InstId>,
    function: FunctionId,
    depth: u32,
    changes: usize,
    unsettled: Passes,
}

#[derive(Clone, Copy, PartialEq)]
enum Folded {
    /// The instruction computes the same in another way now.
    Rewritten,
    /// The same, and nothing more applies to it.
    Settled,
    /// Its result is this value.
    Into(ValueId),
}

impl Folder<'_, '_, '_> {
    fn sweep(&mut self, function: FunctionId) {
        self.function = function;
        self.facts.forget_uses();
        let mut blocks = self.ir.walk_blocks(function);
        while let Some(block) = blocks.next(self.ir) {
            if !self.ir.flow[block].reachable {
                self.revisited.extend(self.ir.insts(block));
                continue;
            }
            self.numbering.start_epoch();
            self.memory.enter(self.ir, block);
            let changes = self.changes;
            self.visit_block(block);
            if self.changes != changes && self.ir.is_idle(block) || has_fixed_choice(self.ir, block) {
                self.unsettled |= Passes::CLEANUP;
            }
            self.memory.leave(block);
        }
        self.revisit();
    }

    #[inline(never)]
    fn visit_block(&mut self, block: BlockId) {
        let mut insts = self.ir.walk(block);
        while let Some(inst) = insts.next(self.ir) {
            self.visit(inst);
        }
    }

    /// Most instructions stay as they are, so all that changes one is kept out of line.
    #[inline(always)]
    fn visit(&mut self, inst: InstId) {
        let mut survey = self.survey(self.ir.signature[inst].operands);
        if survey.has_modifiers() || self.ir.flags(inst).contains(Flags::SATURATE) {
            survey = self.spell_out_modifiers(inst);
        }
        let operation = self.ir.operation[inst];
        let scope = if operation.op.is(Traits::PURE) {
            if let Some(folded) = self.simplify(inst, operation, survey) {
                return self.go_on_folding(inst, folded);
            }
            self.scope_of_pure(operation.op)
        } else {
            let Some(scope) = self.visit_impure(inst, operation.op, survey) else { return };
            scope
        };
        self.number(inst, scope);
    }

    /// SPIR-V wants a sampled image made in the block that uses it.
    #[inline(always)]
    fn scope_of_pure(&self, op: Op) -> u32 {
        if op == Op::SampledImage && self.ir.target.keeps_pointers { self.numbering.epoch() } else { 0 }
    }

    #[inline(never)]
    fn go_on_folding(&mut self, inst: InstId, mut folded: Folded) {
        for rewrites in 1.. {
            if let Folded::Into(value) = folded {
                return self.replace(inst, value);
            }
            self.note_change();
            if folded == Folded::Settled || rewrites == MOST_REWRITES {
                break;
            }
            let survey = self.survey(self.ir.signature[inst].operands);
            let Some(next) = self.simplify(inst, self.ir.operation[inst], survey) else { break };
            folded = next;
        }
        self.number(inst, self.scope_of_pure(self.ir.op(inst)));
    }

    #[inline(always)]
    fn simplify(&mut self, inst: InstId, operation: Operation, survey: Survey) -> Option<Folded> {
        let op = operation.op;
        if survey.is_all_constant() {
            if let Some(value) = self.evaluate(inst) {
                return Some(Folded::Into(value));
            }
            if op.is(Traits::FLOAT) {
                return None;
            }
        }
        if operation.factor != 0 {
            return None;
        }
        if op.is(Traits::COMPONENTWISE) {
            return self.fold_arithmetic(inst, op, survey);
        }
        match op {
            Op::Copy => Some(Folded::Into(self.ir.argument(inst, 0))),
            Op::AccessChain => self.fold_access_chain(inst),
            Op::TexelPointer => self.fold_texel_pointer(inst),
            Op::Extract => self.fold_extract(inst),
            Op::Insert => self.fold_insert(inst),
            Op::Construct => self.fold_construct(inst),
            Op::Shuffle => self.fold_vector(inst),
            Op::ExtractDynamic | Op::InsertDynamic | Op::IndexedRead | Op::IndexedWrite => {
                self.fold_indexed(inst)
            }
            Op::Bitcast | Op::CopyLogical => self.fold_cast(inst),
            Op::MatrixTimesVector | Op::VectorTimesMatrix => self.fold_transform(inst),
            Op::Join => self.fold_join(inst),
            Op::Part => self.fold_part(inst),
            _ => None,
        }
    }

    #[inline(always)]
    fn fold_arithmetic(&mut self, inst: InstId, mut op: Op, mut survey: Survey) -> Option<Folded> {
        if survey.shape(0).is_constant()
            && !survey.shape(1).is_constant()
            && let Some(mirrored) = mirrored(self.ir, op)
        {
            self.ir.operands_mut(inst).swap(0, 1);
            survey.swap_first_two();
            (op, self.ir.operation[inst].op) = (mirrored, mirrored);
        }
        if op == Op::Select
            && let Some(folded) = self.fold_select(inst)
        {
            return Some(folded);
        }
        if survey.shape(0) == Shape::SELECT
            && let Some(folded) = self.apply_to_selected_constants(inst)
        {
            return Some(folded);
        }
        if let Some(folded) = self.apply_rules(inst, op, survey) {
            return Some(folded);
        }
        match op {
            Op::UConvert | Op::SConvert => self.fold_resize(inst),
            Op::FConvert => self.fold_float_resize(inst),
            Op::FToU | Op::FToS => self.skip_rounding(inst),
            Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod => self.expand_division(inst),
            Op::FMul if self.ir.target.keeps_vectors => self.scale_by_scalar(inst),
            _ => None,
        }
    }

    #[inline(never)]
    fn evaluate(&mut self, inst: InstId) -> Option<ValueId> {
        let (operation, ty) = (self.ir.operation[inst], self.ir.result_type(inst));
        // A back end expects its vectors and arrays to be built by instructions.
        if self.ir.shader.phase == Phase::Scalar && !ty.is_scalar() {
            return None;
        }
        let operands = self.bump.alloc_slice_copy(self.ir.operands(inst));
        evaluate::constant(self.ir, operation, ty, operands)
    }

    /// Returns the scope in which to look for its equal, if it may have one.
    #[inline(always)]
    fn visit_impure(&mut self, inst: InstId, op: Op, survey: Survey) -> Option<u32> {
        if matches!(op, Op::LoadAt | Op::StoreAt | Op::AtomicAt) {
            self.fold_offset(inst, survey);
        }
        match op {
            Op::Load | Op::LoadAt => return self.visit_load(inst),
            Op::Phi => self.visit_phi(inst),
            Op::Store | Op::StoreAt => self.visit_store(inst),
            Op::BranchIf if self.ir.target.keeps_structure => self.branch_on_opposite(inst),
            Op::KillIf | Op::DemoteIf if self.ir.as_constant(self.ir.argument(inst, 0)) == Some(0) => {
                self.remove(inst)
            }
            Op::Variable | Op::Specialized | Op::Parameter | Op::Debug => {}
            _ if op.is(Traits::TERMINATOR) => {}
            _ if op.is(Traits::EFFECT) => {
                self.memory.note_effect(self.ir, inst);
                self.numbering.start_epoch();
            }
            _ if op.is(Traits::READS) => self.memory.note_unknown_read(),
            _ if self.ir.flags(inst).intersects(Flags::VOLATILE | Flags::COHERENT) => {}
            // Within one turn of a loop, a block has all the lanes of those that it dominates.
            _ if op.is_in(class::IMAGE) && self.ir.target.is_machine() && op.is(Traits::CONVERGENT) => {
                return Some(self.ir.flow[self.ir.block_of(inst)].loop_header.0);
            }
            _ if op.is(Traits::CONVERGENT) => return Some(self.numbering.epoch()),
            _ => return Some(0),
        }
        None
    }

    fn branch_on_opposite(&mut self, branch: InstId) {
        let Some(not) = self.ir.produced_by(self.ir.argument(branch, 0), Op::LogicalNot) else { return };
        self.note_change();
        self.unsettled |= Passes::CLEANUP;
        let condition = self.ir.operand(not, 0);
        let operands = self.ir.operands_mut(branch);
        operands[0] = condition;
        // The targets, and their weights if there are any.
        operands[1..].chunks_exact_mut(2).for_each(<[Operand]>::reverse);
    }

    #[cold]
    fn spell_out_modifiers(&mut self, inst: InstId) -> Survey {
        self.note_change();
        for id in self.ir.operand_ids(inst) {
            let operand = self.ir.operand_rows[id];
            let Some(mut value) = operand.as_value() else { continue };
            let ty = self.ir.ty(value);
            let (absolute, negate) = if ty.is_float() { (Op::FAbs, Op::FNeg) } else { (Op::IAbs, Op::INeg) };
            let steps =
                [(Modifiers::ABSOLUTE, absolute), (Modifiers::NEGATE, negate), (Modifiers::NOT, Op::Not)];
            for (modifier, op) in steps {
                if operand.modifiers.contains(modifier) {
                    value = self.build(inst, op, ty, &[value]);
                }
            }
            self.ir.operand_rows[id] = value.into();
        }
        let operation = self.ir.operation[inst];
        if operation.flags.contains(Flags::SATURATE) && operation.factor == 0 {
            let ty = self.ir.result_type(inst);
            self.ir.operation[inst].flags -= Flags::SATURATE;
            let arguments: ArrayVec<ValueId, 3> = self.ir.arguments(inst).collect();
            let unclamped = self.build(inst, operation.op, ty, &arguments);
            let [zero, one] = [0.0, 1.0].map(|number| self.ir.float(ty, number));
            let raised = self.build(inst, Op::NMax, ty, &[unclamped, zero]);
            self.rewrite(inst, Op::NMin, &[raised.into(), one.into()]);
        }
        self.survey(self.ir.signature[inst].operands)
    }
}

/// Changing the IR.
impl Folder<'_, '_, '_> {
    #[inline(never)]
    fn replace(&mut self, inst: InstId, value: ValueId) {
        pass_on_non_uniform(self.ir, inst, value);
        let result = self.ir.result(inst);
        self.facts.merge(result, value);
        self.shapes.note_replaced(result);
        self.ir.replace(inst, value);
        self.note_change();
    }

    fn remove(&mut self, inst: InstId) {
        self.ir.remove(inst);
        self.note_change();
    }

    #[inline]
    fn note_change(&mut self) {
        self.changes += 1;
    }

    #[inline]
    fn rewrite(&mut self, inst: InstId, op: Op, operands: &[Operand]) -> Folded {
        self.ir.operation[inst].flags -= Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP;
        self.ir.rewrite(inst, op, operands);
        Folded::Rewritten
    }

    /// `value` has the result's bits, but perhaps another signedness.
    fn reinterpret(&mut self, inst: InstId, value: ValueId) -> Folded {
        if self.ir.ty(value) == self.ir.result_type(inst) {
            return Folded::Into(value);
        }
        self.rewrite(inst, Op::Bitcast, &[value.into()])
    }

    /// A new operation ahead of `user`, folded in its turn.
    fn build(&mut self, user: InstId, op: Op, ty: TypeId, arguments: &[ValueId]) -> ValueId {
        self.ir.insert_before(user);
        let value = self.ir.emit(op, ty, arguments);
        self.facts.inherit(self.ir.result(user), value);
        if self.depth < DEEPEST_BUILD {
            self.depth += 1;
            self.visit_new(self.ir.links[user].previous);
            self.depth -= 1;
        }
        self.ir.resolve(value)
    }

    #[inline(never)]
    fn visit_new(&mut self, inst: InstId) {
        self.visit(inst);
    }
}

#[inline]
fn has_fixed_choice(ir: &EditIr, block: BlockId) -> bool {
    let end = ir.terminator(block);
    matches!(ir.op(end), Op::BranchIf | Op::Switch) && ir.is_constant(ir.argument(end, 0))
}

/// Which operand a driver's minimum or maximum gives for a NaN, or for two zeros, may depend on their order.
fn commutes(ir: &EditIr, op: Op) -> bool {
    let chooses = matches!(op, Op::FMin | Op::FMax | Op::NMin | Op::NMax);
    op.is(Traits::COMMUTATIVE) && !(chooses && ir.target.is_compiled_again && ir.float_licence().is_empty())
}

/// The opcode that computes the same with the first two operands swapped.
fn mirrored(ir: &EditIr, op: Op) -> Option<Op> {
    const PAIRS: [(Op, Op); 8] = [
        (Op::UGt, Op::ULt),
        (Op::SGt, Op::SLt),
        (Op::UGe, Op::ULe),
        (Op::SGe, Op::SLe),
        (Op::FGt, Op::FLt),
        (Op::FGe, Op::FLe),
        (Op::FUnordGt, Op::FUnordLt),
        (Op::FUnordGe, Op::FUnordLe),
    ];
    if commutes(ir, op) { Some(op) } else { partner(&PAIRS, op) }
}
