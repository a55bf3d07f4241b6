//! Keeps [claims](shoal_components::Claim) about variables true where a pass removes a value, a store or a branch.

use ahash::AHashSet;
use shoal_components::{BlockId, Claim, EditIr, Flags, FlowIr, InstId, Op, Operand, TypeId, ValueId};

use super::fold::{constructed_lane, shuffled_lane};

/// The most claims that one about a dead value is split into.
const MOST_PARTS: usize = 64;
const LONGEST_TRACE: u32 = 12;

/// Whether all that reaches a block has come through another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passage {
    Certain,
    Possible,
}

/// Moves the claims of blocks that are about to go, given in their order, to the top of the block
/// that they led to. Without them, an earlier claim would outlive its truth.
pub fn move_claims(ir: &mut FlowIr, blocks: &[(BlockId, Passage)], to: BlockId) {
    let mut top = None;
    for &(block, passage) in blocks {
        let mut insts = ir.walk(block);
        while let Some(inst) = insts.next(ir).filter(|_| ir.flow[to].reachable) {
            let Some(claim) = ir.claim(inst) else { continue };
            if claim == Claim::Value && (passage == Passage::Possible || ir.structure[to].is_loop()) {
                ir.forget_subject(inst);
            }
            let first_statement = || ir.insts(to).find(|&inst| ir.op(inst) != Op::Phi);
            let top = *top.get_or_insert_with(|| first_statement().expect("a block ends in a terminator"));
            ir.move_before(inst, top);
        }
    }
}

/// For a construct whose header will go straight to its merge block. Needs dominance.
pub fn move_claims_out(ir: &mut FlowIr, header: BlockId, merge: BlockId) {
    let inside = std::iter::successors(ir.blocks[header].next.get(), |&block| ir.blocks[block].next.get());
    let passage = |block| if ir.dominates(block, merge) { Passage::Certain } else { Passage::Possible };
    let blocks: Vec<_> =
        inside.take_while(|&block| block != merge).map(|block| (block, passage(block))).collect();
    move_claims(ir, &blocks, merge);
}

/// For a line of blocks that will run whether or not its branch is taken. A variable that starts in it
/// keeps its values up to its end. Any other is unknown, until the merge block's claim names the select.
pub fn speculate_claims(ir: &mut FlowIr, debug_insts: &[InstId], end: InstId) {
    let (mut started, mut ended) = (AHashSet::new(), AHashSet::new());
    for &inst in debug_insts {
        match ir.claim(inst) {
            Some(Claim::Start) => drop(started.insert(ir.declaration(inst))),
            Some(Claim::Value) if started.contains(&ir.declaration(inst)) => {
                if ir.subject(inst).is_some() && ended.insert((ir.declaration(inst), indices(ir, inst))) {
                    let last = ir.add_claim(end, inst, &[], Claim::Value, ir.operand(inst, Claim::SUBJECT));
                    ir.forget_subject(last);
                }
            }
            Some(Claim::Value) => ir.forget_subject(inst),
            Some(Claim::Memory | Claim::LostStore) => {}
            None => ir.remove(inst),
        }
    }
}

fn indices(ir: &FlowIr, claim: InstId) -> Vec<Operand> {
    ir.operands(claim)[Claim::INDICES..].to_vec()
}

/// Call it before an overwritten store is removed. Its variable may yet be promoted, and must not show the older value.
pub fn note_lost_store(ir: &mut EditIr, store: InstId) {
    if ir.shader.has_debug_info && ir.is_local(ir.argument(store, 0)) {
        ir.insert_before(store);
        ir.cursor.flags = Flags::DEBUG_INFO;
        let operands = [ir.operand(store, 0), Operand::literal(0), Operand::literal(0)];
        ir.emit_inst(Op::Debug, Claim::LostStore as u32, Some(TypeId::VOID), &operands);
    }
}

/// Call it before dead instructions are removed. A claim of a dead composite becomes claims of the parts that live.
pub fn release_dead_values(ir: &mut FlowIr, inst: InstId, is_dead: impl Fn(&FlowIr, ValueId) -> bool) {
    if ir.claim(inst) != Some(Claim::Value) {
        if ir.arguments(inst).any(|value| is_dead(ir, value)) {
            ir.remove(inst);
        }
        return;
    }
    let (mut pending, mut room) = (vec![inst], MOST_PARTS);
    while let Some(claim) = pending.pop() {
        let Some(whole) = ir.subject(claim).filter(|&value| is_dead(ir, value)) else { continue };
        let parts = parts(ir, whole);
        let is_plain = !ir.operand(claim, Claim::EXPRESSION).is_value();
        if !is_plain || parts.len() > room || parts.iter().all(|(_, part)| !part.is_value()) {
            ir.forget_subject(claim);
            continue;
        }
        room -= parts.len();
        for (path, part) in parts {
            pending.push(ir.add_claim(claim, claim, &path, Claim::Value, part));
        }
        ir.remove(claim);
    }
}

/// What a composite is put together from, with the indices of each. A later part overrides an earlier one.
fn parts(ir: &mut FlowIr, whole: ValueId) -> Vec<(Vec<u32>, Operand)> {
    let (Some(maker), ty) = (ir.producer(whole), ir.ty(whole)) else { return Vec::new() };
    match (ir.op(maker), ir.operands(maker)) {
        _ if ty.is_vector() => {
            let mut subject = |lane| scalar_in(ir, whole, lane).map_or(ty.component().into(), Operand::from);
            (0..ty.lanes()).map(|lane| (vec![lane], subject(lane))).collect()
        }
        (Op::Construct, parts) if parts.len() <= MOST_PARTS => {
            (0..).zip(parts).map(|(index, &part)| (vec![index], part)).collect()
        }
        (Op::Insert, &[part, rest, ref path @ ..]) => {
            vec![(Vec::new(), rest), (path.iter().map(|index| index.payload).collect(), part)]
        }
        _ => Vec::new(),
    }
}

fn scalar_in(ir: &mut FlowIr, mut value: ValueId, mut lane: u32) -> Option<ValueId> {
    for _ in 0..LONGEST_TRACE {
        if !ir.ty(value).is_vector() {
            return Some(value);
        }
        (value, lane) = match ir.producer(value).map(|maker| (maker, ir.op(maker))) {
            Some((construct, Op::Construct)) => constructed_lane(ir, construct, lane)?,
            Some((shuffle, Op::Shuffle)) => shuffled_lane(ir, shuffle, lane)?,
            Some((insert, Op::Insert)) => {
                (ir.argument(insert, usize::from(ir.operands(insert).get(2)?.payload != lane)), lane)
            }
            _ => return ir.constant_part(value, lane),
        };
    }
    None
}
