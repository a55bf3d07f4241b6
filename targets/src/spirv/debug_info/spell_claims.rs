//! Turns the claims that tell a debugger something into `DebugDeclare` and `DebugValue`.
//!
//! A value that is unknown, or that may not be named where its claim stands, is spelt `OpUndef`. A private
//! variable that lives in values becomes a local one, since only those can have a `DebugValue`.
//! Needs the code in its final form. Preserves the control flow.

use ahash::{AHashMap, AHashSet};
use bumpalo::Bump;
use shoal_components::view::EditCode;
use shoal_components::{
    BlockId, Claim, Column, Cursor, EditIr, Flags, FunctionId, InstId, Op, Operand, Origin, TypeId, ValueId,
};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv};

use super::{DEREF, Expression, NUMBER, Numbers, SET, debug_op, named};
use crate::spirv::dead_members::Shrunk;

const FLAG_IS_LOCAL: u32 = 4;
/// `DebugGlobalVariable` and `DebugLocalVariable` have this many operands in common.
const COMMON_OPERANDS: usize = 8;

pub fn spell_claims(mut code: EditCode) {
    code.each_shader(|ir, bump| {
        if ir.shader.has_debug_info {
            spell_all(ir, bump);
        }
        Ok(())
    });
}

fn spell_all(ir: &mut EditIr, bump: &Bump) {
    let mut judge = Judge {
        homes: ir.table(bump, BlockId::NONE),
        is_used: ir.table(bump, false),
        shrunk: Shrunk::find(ir, bump),
    };
    for inst in ir.all_insts().filter(|&inst| ir.op(inst) != Op::Debug) {
        ir.arguments(inst).for_each(|value| judge.is_used[value] = true);
    }
    let mut speller = Speller { expressions: AHashMap::new() };
    let mut globals = ir.walk(ir.shader.globals);
    while let Some(inst) = globals.next(ir) {
        speller.visit_global(ir, inst, judge.shrunk);
    }
    for function in ir.function_ids() {
        ir.each_inst(function, |ir, inst| judge.visit(ir, inst));
        drop_unknown_variables(ir, function);
        ir.each_block(function, drop_repetitions);
        ir.each_inst(function, |ir, inst| speller.spell(ir, inst));
    }
}

/// Finds the subjects that may not be named.
struct Judge<'b> {
    /// The block of each value that the walk has passed.
    homes: Column<'b, ValueId, BlockId>,
    is_used: Column<'b, ValueId, bool>,
    shrunk: Shrunk<'b>,
}

impl Judge<'_> {
    fn visit(&mut self, ir: &mut EditIr, inst: InstId) {
        let block = ir.block_of(inst);
        let is_sound = match ir.claim(inst) {
            Some(_) if !self.has_operands(ir, inst, Claim::VARIABLE) => false,
            Some(Claim::Value) => {
                if !ir.subject(inst).is_some_and(|value| self.may_be_shown(ir, value, block)) {
                    ir.forget_subject(inst);
                }
                true
            }
            Some(Claim::Memory) => {
                let is_described = named(ir, ir.operand(inst, Claim::VARIABLE), DebugOp::DebugGlobalVariable)
                    .is_some()
                    && ir.operands(inst).len() == Claim::INDICES;
                !is_described && ir.subject(inst).is_some_and(|pointer| self.is_intact(ir, pointer, block))
            }
            Some(Claim::Start | Claim::LostStore) => false,
            None => ir.op(inst) != Op::Debug || self.has_operands(ir, inst, 0),
        };
        if !is_sound {
            ir.remove(inst);
        } else if let Some(result) = ir.result(inst).get() {
            self.homes[result] = block;
        }
    }

    /// Whether the operands from a position on may be named.
    fn has_operands(&self, ir: &EditIr, inst: InstId, first: usize) -> bool {
        let mut values = ir.operands(inst)[first..].iter().filter_map(|operand| operand.as_value());
        values.all(|value| self.is_at_hand(ir, value, ir.block_of(inst)))
    }

    fn is_at_hand(&self, ir: &EditIr, value: ValueId, block: BlockId) -> bool {
        let Some(producer) = ir.producer(value).filter(|_| !ir.is_constant(value)) else { return true };
        let is_above = |home: BlockId| {
            ir.blocks[home].function == ir.blocks[block].function && ir.dominates(home, block)
        };
        ir.block_of(producer) == ir.shader.globals || self.homes[value].get().is_some_and(is_above)
    }

    /// A claim must not bring back a variable that the code has lost.
    fn is_intact(&self, ir: &EditIr, pointer: ValueId, block: BlockId) -> bool {
        let is_variable = ir.produced_by(pointer, Op::Variable).is_some() && self.is_used[pointer];
        (is_variable || ir.produced_by(pointer, Op::Parameter).is_some())
            && self.is_at_hand(ir, pointer, block)
            && !self.shrunk.affects(ir, pointer)
    }

    /// SPIR-V limits what may read an image, a narrow number and a conversion with a rounding mode.
    fn may_be_shown(&self, ir: &EditIr, value: ValueId, block: BlockId) -> bool {
        let is_rounded = ir.produced_by(value, Op::FConvert).is_some_and(|inst| ir.immediate(inst) != 0);
        let is_near_handle = ir.is_handle(ir.ty(value))
            && ir.produced_by(value, Op::Load).is_some_and(|load| ir.block_of(load) == block);
        let is_data = ir.is_data(ir.ty(value)) && !ir.is_undef(value) && !is_rounded;
        (is_data || is_near_handle) && self.is_at_hand(ir, value, block) && !self.shrunk.affects(ir, value)
    }
}

/// A variable in one call, whichever instruction of the input spoke of it.
fn instance(ir: &EditIr, claim: InstId) -> (Operand, InstId) {
    (ir.operand(claim, Claim::VARIABLE), ir.origin[claim].call)
}

/// A variable that never has a value needs no claim of that.
fn drop_unknown_variables(ir: &mut EditIr, function: FunctionId) {
    let claims = ir.insts_of(function).filter(|&inst| ir.claim(inst).is_some());
    let known: AHashSet<_> =
        claims.filter(|&claim| ir.subject(claim).is_some()).map(|claim| instance(ir, claim)).collect();
    ir.each_inst(function, |ir, inst| {
        if ir.claim(inst).is_some() && !known.contains(&instance(ir, inst)) {
            ir.remove(inst);
        }
    });
}

/// Drops a claim that repeats the one before, and an unknown value that is replaced before any code runs.
fn drop_repetitions(ir: &mut EditIr, block: BlockId) {
    let (mut latest, mut last_code) = (AHashMap::new(), InstId::NONE);
    let mut insts = ir.walk(block);
    while let Some(inst) = insts.next(ir) {
        if ir.claim(inst).is_none() {
            last_code = inst;
            continue;
        }
        let Some((earlier, code_before)) = latest.insert(instance(ir, inst), (inst, last_code)) else {
            continue;
        };
        // Their scopes may say that an earlier optimiser inlined them for different calls.
        if ir.origin[earlier] != ir.origin[inst] {
            continue;
        }
        let indices = |claim| &ir.operands(claim)[Claim::INDICES..];
        if ir.operands(earlier) == ir.operands(inst) {
            latest.insert(instance(ir, inst), (earlier, code_before));
            ir.remove(inst);
        } else if code_before == last_code
            && ir.subject(earlier).is_none()
            && indices(earlier).starts_with(indices(inst))
        {
            ir.remove(earlier);
        }
    }
}

struct Speller {
    /// By set.
    expressions: AHashMap<(Operand, Expression), Operand>,
}

impl Speller {
    fn visit_global(&mut self, ir: &mut EditIr, inst: InstId, shrunk: Shrunk) {
        let Some(op) = debug_op(ir, inst) else { return };
        let set = ir.operand(inst, SET);
        if op == DebugOp::DebugExpression
            && let Some(meaning) = Expression::of(ir, inst)
        {
            self.expressions.insert((set, meaning), ir.result(inst).into());
        }
        for id in ir.operand_ids(inst) {
            // Its description names members that are gone.
            if ir.operand_rows[id].as_value().is_some_and(|value| shrunk.affects(ir, value)) {
                ir.operand_rows[id] = add_global(ir, inst, set, DebugOp::DebugInfoNone, &[]);
            }
        }
    }

    fn spell(&mut self, ir: &mut EditIr, inst: InstId) {
        let Some(claim) = ir.claim(inst) else { return };
        let [subject, variable, expression] =
            [Claim::SUBJECT, Claim::VARIABLE, Claim::EXPRESSION].map(|at| ir.operand(inst, at));
        let indices = ir.operands(inst)[Claim::INDICES..].to_vec();
        let description = ir.producer(variable.value()).expect("a claim names a description");
        let set = ir.operand(description, SET);
        if debug_op(ir, description) == Some(DebugOp::DebugGlobalVariable) {
            let (mut operands, flags) =
                (ir.operands(description)[..COMMON_OPERANDS].to_vec(), number(ir, set, FLAG_IS_LOCAL));
            operands[NUMBER] = Operand::literal(DebugOp::DebugLocalVariable as u32);
            ir.set_operands(description, &[&operands[..], &[flags]].concat());
        }
        // Only one of the sets can declare a part.
        let (op, meaning) = match claim {
            Claim::Memory if indices.is_empty() || expression.is_value() => {
                (DebugOp::DebugDeclare, Expression::Nothing)
            }
            Claim::Memory => (DebugOp::DebugValue, Expression::Dereference),
            _ => (DebugOp::DebugValue, Expression::Nothing),
        };
        let expression = if expression.is_value() { expression } else { self.expression(ir, set, meaning) };
        let subject = if subject.is_value() { subject } else { unknown(ir, TypeId(subject.payload)) };
        let head = [set, Operand::literal(op as u32), variable, subject, expression];
        ir.set_operands(inst, &[&head[..], &indices].concat());
        ir.operation[inst].immediate = Spv::ExtInst as u32;
    }

    fn expression(&mut self, ir: &mut EditIr, set: Operand, meaning: Expression) -> Operand {
        *self.expressions.entry((set, meaning)).or_insert_with(|| {
            let operation = (meaning == Expression::Dereference).then(|| {
                let code = number(ir, set, DEREF);
                add_global(ir, InstId::NONE, set, DebugOp::DebugOperation, &[code])
            });
            add_global(ir, InstId::NONE, set, DebugOp::DebugExpression, operation.as_slice())
        })
    }
}

fn unknown(ir: &mut EditIr, ty: TypeId) -> Operand {
    ir.undef(if ty != TypeId::VOID && ir.is_data(ty) { ty } else { TypeId::U32 }).into()
}

fn number(ir: &mut EditIr, set: Operand, number: u32) -> Operand {
    match Numbers::of(ir, set) {
        Numbers::Literals => Operand::literal(number),
        Numbers::Constants => ir.word(number).into(),
    }
}

/// Ahead of `next`, or last if that is `NONE`.
fn add_global(ir: &mut EditIr, next: InstId, set: Operand, op: DebugOp, arguments: &[Operand]) -> Operand {
    ir.cursor =
        Cursor { block: ir.shader.globals, before: next, flags: Flags::DEBUG_INFO, origin: Origin::NONE };
    let operands = [&[set, Operand::literal(op as u32)], arguments].concat();
    ir.emit_value(Op::Debug, Spv::ExtInst as u32, TypeId::VOID, &operands).into()
}
