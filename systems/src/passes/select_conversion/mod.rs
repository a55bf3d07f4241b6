//! Select conversion.
//!
//! Flattens each `if` whose arms hold only cheap work that is safe to speculate, innermost first, and
//! turns its phis into selects. A kill at the top of an arm becomes a conditional kill ahead of the
//! branch. A branch that stays, with an empty then-arm, is inverted.
//!
//! Needs clean control flow, and gives it. Preserves the analyses of a function in which no `if` changes.

pub(super) mod invert;
mod kills;

use bumpalo::Bump;
use shoal_components::view::EditFlow;
use shoal_components::{
    BlockId, Flags, FlowIr, InstId, Op, Operand, Passes, Phase, StorageClass, Structure, Traits, TypeId,
    ValueId,
};

use super::claims::speculate_claims;
use super::cleanup::{Readers, finish_edits};
use super::cost::cost;

/// From this version on, SPIR-V selects between vectors by one scalar.
const SCALAR_CONDITION_VERSION: u32 = 0x0001_0400;
/// Bounds the search through instructions that cost nothing.
const FREE_INSTRUCTIONS: u32 = 128;

pub fn select_conversion(mut code: EditFlow) {
    code.each_unsettled(Passes::empty(), convert_ifs);
}

fn convert_ifs(ir: &mut FlowIr, bump: &Bump) -> Passes {
    let mut unsettled = Passes::empty();
    for function in ir.function_ids() {
        let mut changed = false;
        let mut blocks = ir.walk_blocks_back(function);
        while let Some(header) = blocks.previous(ir) {
            if is_if(ir, header) {
                changed |= kills::hoist_kills(ir, header);
                changed |= is_if(ir, header) && flatten(ir, header);
            } else if !ir.target.keeps_structure && switch_to_if(ir, header) {
                changed |= flatten(ir, header);
            }
        }
        if changed {
            finish_edits(ir, function, Readers::Unresolved, bump);
            unsettled |= Passes::FOLD | Passes::DEAD_CODE;
        }
        if invert::invert_empty_then_arms(ir, function) {
            unsettled |= Passes::DEAD_CODE;
        }
    }
    unsettled
}

#[inline]
fn is_if(ir: &FlowIr, block: BlockId) -> bool {
    let structure = ir.structure[block];
    structure.merge.is_some() && !structure.is_loop() && ir.op(ir.terminator(block)) == Op::BranchIf
}

/// A switch with one case beside its default becomes an `if`, where that can be flattened.
fn switch_to_if(ir: &mut FlowIr, header: BlockId) -> bool {
    let end = ir.terminator(header);
    let (Op::Switch, &[selector, default, ref cases @ ..]) = (ir.op(end), ir.operands(end)) else {
        return false;
    };
    let mut others = cases.as_chunks::<2>().0.iter().filter(|case| case[1] != default);
    let (Some(&[label, target]), None) = (others.next(), others.next()) else { return false };
    if ir.structure[header].merge.is_none() || flat_arms(ir, header, [target, default]).is_none() {
        return false;
    }
    ir.insert_before(end);
    let is_case = ir.emit_value(Op::IEq, 0, TypeId::BOOL, &[selector, label]);
    ir.rewrite(end, Op::BranchIf, &[is_case.into(), target, default]);
    true
}

/// A line of blocks from a header to its merge. An empty one ends in the header.
#[derive(Clone, Copy)]
struct Arm {
    first: BlockId,
    last: BlockId,
}

/// What both arms may still take.
struct Budget {
    cost: u32,
    instructions: u32,
}

/// Chains the arms between the header and the merge. The blocks are merged once every `if` is done.
fn flatten(ir: &mut FlowIr, header: BlockId) -> bool {
    let (end, merge) = (ir.terminator(header), ir.structure[header].merge);
    let Some([yes, no]) = flat_arms(ir, header, [1, 2].map(|arm| ir.operand(end, arm))) else { return false };
    let condition = ir.operand(end, 0);
    ir.each_phi(merge, |ir, phi| {
        let input = |arm: Arm| ir.phi_input(phi, arm.last).expect("a phi names each predecessor");
        let [yes, no] = [yes, no].map(input);
        ir.origin[phi] = ir.origin[end];
        select(ir, phi, condition, yes, no);
    });
    let mut next = merge;
    for arm in [no, yes].into_iter().filter(|arm| arm.first != merge) {
        remove_promises(ir, arm);
        ir.retarget(ir.terminator(arm.last), merge, next);
        next = arm.first;
    }
    ir.rewrite(end, Op::Branch, &[next.into()]);
    ir.structure[header] = Structure::default();
    true
}

fn flat_arms(ir: &FlowIr, header: BlockId, [yes, no]: [Operand; 2]) -> Option<[Arm; 2]> {
    let Structure { merge, control, .. } = ir.structure[header];
    let is_selectable = |phi| ir.result_type(phi).is_scalar() || ir.result_type(phi).is_vector();
    let refuses = control & spirv::SelectionControl::DONT_FLATTEN.bits() != 0;
    if refuses || ir.predecessors(merge).len() != 2 || ir.structure[merge].is_loop() {
        return None;
    }
    let limit = ir.target.select_cost_limit;
    let mut budget = Budget { cost: limit, instructions: limit.saturating_add(FREE_INSTRUCTIONS) };
    let mut arm = |first: Operand| flat_arm(ir, header, first.block(), &mut budget);
    Some([arm(yes)?, arm(no)?]).filter(|_| ir.phis(merge).all(is_selectable))
}

fn flat_arm(ir: &FlowIr, header: BlockId, first: BlockId, budget: &mut Budget) -> Option<Arm> {
    let merge = ir.structure[header].merge;
    let (mut last, mut block) = (header, first);
    while block != merge {
        let end = ir.terminator(block);
        let is_inside = (ir.flow[header].index + 1..ir.flow[merge].index).contains(&ir.flow[block].index);
        if !is_inside || ir.op(end) != Op::Branch || ir.structure[block].merge.is_some() {
            return None;
        }
        for inst in ir.code(block) {
            budget.instructions = budget.instructions.checked_sub(1)?;
            budget.cost =
                budget.cost.checked_sub(cost(ir, inst)).filter(|_| inst == end || is_safe(ir, inst))?;
        }
        (last, block) = (block, ir.operand(end, 0).block());
    }
    Some(Arm { first, last })
}

/// Whether an instruction may run where the shader did not ask for it.
fn is_safe(ir: &FlowIr, inst: InstId) -> bool {
    match ir.op(inst) {
        Op::UDiv | Op::UMod => every_lane(ir, ir.operand(inst, 1), |bits, _| bits != 0),
        Op::SDiv | Op::SRem | Op::SMod => {
            every_lane(ir, ir.operand(inst, 1), |bits, ones| bits != 0 && bits != ones)
        }
        // A machine gives some integer for a number that is out of range.
        Op::FToU | Op::FToS => ir.shader.phase == Phase::Scalar,
        Op::LoadAt => is_always_readable(ir, inst),
        op => op.is(Traits::SPECULABLE),
    }
}

/// Whether a load has a fixed place in memory that no descriptor leads to, since one may be unbound.
fn is_always_readable(ir: &FlowIr, load: InstId) -> bool {
    let Some((class, pointee)) = ir.types.as_pointer(ir.ty(ir.argument(load, 0))) else { return false };
    let is_inside =
        |offset| (offset as u32).wrapping_add(ir.immediate(load)) < ir.types.extent(pointee).bytes;
    (matches!(class, StorageClass::PushConstant | StorageClass::Input) || ir.is_local(ir.argument(load, 0)))
        && ir.as_constant(ir.argument(load, 2)).is_some_and(is_inside)
        && ir.flags(load) & (Flags::READ_ONLY | Flags::VOLATILE) == Flags::READ_ONLY
}

/// Whether an operand is a constant whose lanes all pass a test of their bits and their type's mask.
fn every_lane(ir: &FlowIr, operand: Operand, test: impl Fn(u64, u64) -> bool) -> bool {
    let passes = |lane: &Operand| {
        ir.as_constant(lane.value()).is_some_and(|bits| test(bits, ir.ty(lane.value()).mask()))
    };
    match ir.produced_by(operand.value(), Op::Composite) {
        Some(composite) => ir.operands(composite).iter().all(passes),
        None => operand.modifiers.is_empty() && passes(&operand),
    }
}

fn select(ir: &mut FlowIr, phi: InstId, mut condition: Operand, yes: ValueId, no: ValueId) {
    let (yes, no, ty) = (ir.resolve(yes), ir.resolve(no), ir.result_type(phi));
    if ir.is_undef(yes) || ir.is_undef(no) || yes == no {
        return ir.replace(phi, if ir.is_undef(yes) { no } else { yes });
    }
    if ty.is_vector() && ir.target.keeps_vectors && ir.shader.version < SCALAR_CONDITION_VERSION {
        condition = spread(ir, phi, condition.value(), ty.lanes()).into();
    }
    ir.rewrite(phi, Op::Select, &[condition, yes.into(), no.into()]);
}

fn spread(ir: &mut FlowIr, before: InstId, condition: ValueId, lanes: u32) -> ValueId {
    ir.insert_before(before);
    ir.cursor.flags = Flags::empty();
    let parts = [condition; TypeId::MAX_LANES as usize];
    ir.emit(Op::Construct, TypeId::BOOL.with_lanes(lanes), &parts[..lanes as usize])
}

/// What debug information says of a variable, and a promise not to overflow, held only behind the guard.
fn remove_promises(ir: &mut FlowIr, arm: Arm) {
    let (mut block, mut debug_insts) = (arm.first, Vec::new());
    loop {
        let mut insts = ir.walk(block);
        while let Some(inst) = insts.next(ir) {
            ir.operation[inst].flags -= Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP;
            if ir.op(inst) == Op::Debug {
                debug_insts.push(inst);
            }
        }
        if block == arm.last {
            break;
        }
        block = ir.operand(ir.terminator(block), 0).block();
    }
    if !debug_insts.is_empty() {
        speculate_claims(ir, &debug_insts, ir.terminator(block));
    }
}
