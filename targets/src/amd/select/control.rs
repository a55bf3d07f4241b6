//! Control flow as masks, and phis as moves.
//!
//! Lanes that branch ahead are taken out of EXEC and wait in their target's mask. Where all the
//! lanes of a region come back together, its start saves EXEC instead, and leaving costs nothing more.

use arrayvec::ArrayVec;
use shoal_components::{BlockId, Column, InstId, Op, Operand, Reconvergence, Stage, TypeId, ValueId};

use super::arrays::array_registers;
use super::conditions::{compare_words, set_scc, without_negations};
use super::halves::{pack_halves, phi_pair, share};
use crate::amd::builder::{Builder, Located, words};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{ALL_LANES, EXEC, MASK, NO_LANES, OFF, SCALAR, VECTOR};
use crate::selection::Selected;
use crate::selection::walk::{Handover, OldCode};

#[derive(Clone, Copy)]
struct Junction {
    /// The lanes that wait here; or, if the region is closed, EXEC at its anchor.
    mask: Operand,
    /// For an else-arm: its lanes are those of `mask` for which this condition is as given.
    condition: Option<(Operand, bool)>,
    /// Blocks with the same anchor form a list.
    first_anchored: BlockId,
    next_anchored: BlockId,
}

pub struct Control<'b> {
    pub old: OldCode<'b>,
    junctions: Column<'b, BlockId, Junction>,
    /// Where the wave may go from the start of this block.
    early_exit: BlockId,
}

impl<'b> Control<'b> {
    pub fn new(b: &mut Builder<'b, '_>) -> Self {
        let none = BlockId::NONE;
        let junction = Junction { mask: OFF, condition: None, first_anchored: none, next_anchored: none };
        let mut control = Self {
            old: OldCode::take(b.ir, b.bump),
            junctions: b.ir.table(b.bump, junction),
            early_exit: none,
        };
        for block in b.ir.blocks_of(b.ir.shader.entry) {
            if let Some(anchor) =
                b.reconvergence[block].anchor.get().filter(|_| !control.lanes_may_stay_off(b, block))
            {
                control.junctions[block].next_anchored =
                    std::mem::replace(&mut control.junctions[anchor].first_anchored, block);
            }
        }
        control
    }

    /// Lanes need not come back for a last block that has nothing for them to do.
    fn lanes_may_stay_off(&self, b: &Builder, block: BlockId) -> bool {
        let first = self.old.firsts[block];
        b.ir.shader.stage == Stage::Compute && b.ir.op(first) == Op::Return
    }

    pub fn enter_block(&mut self, b: &mut Builder) {
        let Reconvergence { anchor, closed, next_waiting, .. } = b.reconvergence[b.block];
        let Junction { mask, condition, .. } = self.junctions[b.block];
        self.early_exit = BlockId::NONE;
        if anchor.is_some() && mask != OFF {
            match condition {
                Some((condition, truth)) => {
                    b.salu_to(EXEC, if truth { s_and_b64 } else { s_andn2_b64 }, &[mask, condition])
                }
                None if closed || only_predecessor(b, b.block).is_some() => {
                    b.salu_to(EXEC, s_mov_b64, &[mask])
                }
                None => b.salu_to(EXEC, s_or_b64, &[EXEC, mask]),
            }
            if !closed && next_waiting.is_some() {
                b.put(s_cbranch_execz, 0, &[next_waiting.into()]);
                self.early_exit = next_waiting;
            }
        }
    }

    pub fn branch(&mut self, b: &mut Builder, inst: InstId) -> Selected {
        let position = |block: BlockId| b.ir.flow[block].index;
        let targets: ArrayVec<BlockId, 2> =
            b.ir.operands(inst).iter().filter_map(|operand| operand.as_block()).collect();
        let near_is_then = targets.get(1).is_none_or(|&otherwise| position(targets[0]) < position(otherwise));
        let (near, far) =
            (targets[usize::from(!near_is_then)], targets.get(usize::from(near_is_then)).copied());
        if b.ir.structure[near].is_loop() && position(near) > position(b.block) {
            b.release_helpers();
        }
        for &target in &targets {
            self.old.hand_over(b, [b.block, target], registers_for, |b, handover| {
                pass_input(b, target, handover)
            })?;
        }
        let mut wave_targets: ArrayVec<BlockId, 3> = self.early_exit.get().into_iter().collect();
        match far {
            Some(far) if b.reconvergence[b.block].masked => {
                let (condition, truth) = without_negations(b, b.ir.argument(inst, 0));
                let condition = b.value(condition);
                self.narrow(b, (condition, truth == near_is_then), far);
                let waiting = b.reconvergence[b.block].next_waiting.get();
                let nearest =
                    waiting.filter(|&waiting| b.ir.flow[waiting].index < b.ir.flow[far].index).unwrap_or(far);
                if near != nearest && b.ir.flow[near].index <= b.ir.flow[nearest].index {
                    b.put(s_cbranch_execz, 0, &[nearest.into()]);
                    wave_targets.push(nearest);
                }
                wave_targets.push(self.go_on(b, near, nearest));
            }
            Some(far) => {
                self.open_regions(b, None);
                let truth = set_scc(b, b.ir.argument(inst, 0)) == near_is_then;
                b.put(if truth { s_cbranch_scc0 } else { s_cbranch_scc1 }, 0, &[far.into()]);
                b.put(s_branch, 0, &[near.into()]);
                wave_targets.extend([near, far]);
            }
            None => {
                self.open_regions(b, None);
                wave_targets.push(self.go_on(b, near, b.reconvergence[b.block].next_waiting));
            }
        }
        let edges: ArrayVec<Operand, 5> =
            targets.iter().chain(&wave_targets).map(|&block| block.into()).collect();
        b.put(Op::Edges, targets.len() as u32, &edges);
        Ok(())
    }

    /// Sends the active lanes to `target`. The wave goes there too, unless lanes wait at an earlier block.
    /// Returns where it goes.
    fn go_on(&mut self, b: &mut Builder, target: BlockId, waiting: BlockId) -> BlockId {
        let mut next = target;
        if waiting.is_some() && b.ir.flow[target].index > b.ir.flow[waiting].index {
            let mask = self.junctions[target].mask;
            if !b.reconvergence[target].closed && mask != OFF {
                b.salu_to(mask, s_or_b64, &[mask, EXEC]);
            }
            let adds_to_exec = !b.reconvergence[waiting].closed && only_predecessor(b, waiting).is_none();
            if adds_to_exec && self.junctions[waiting].mask != OFF {
                b.salu_to(EXEC, s_mov_b64, &[NO_LANES]);
            }
            next = waiting;
        }
        b.put(s_branch, 0, &[next.into()]);
        next
    }

    /// Keeps the lanes for which `condition` is `truth`, and makes the others wait at `far`.
    fn narrow(&mut self, b: &mut Builder, (condition, truth): (Operand, bool), far: BlockId) {
        let (keep, drop) = if truth { (s_and_b64, s_andn2_b64) } else { (s_andn2_b64, s_and_b64) };
        let Reconvergence { anchor, closed, .. } = b.reconvergence[far];
        let is_first = anchor == b.block;
        let saved = self.open_regions(b, Some(far));
        if !closed && !self.lanes_may_stay_off(b, far) {
            let mask = self.junctions[far].mask;
            match saved {
                Some(saved) if is_first && only_predecessor(b, far).is_some() => {
                    self.junctions[far].mask = saved;
                    self.junctions[far].condition = Some((condition, !truth));
                }
                _ if is_first => b.salu_to(mask, drop, &[EXEC, condition]),
                _ => {
                    let leaving = b.mask_operation(drop, &[EXEC, condition]);
                    b.salu_to(mask, s_or_b64, &[mask, leaving]);
                }
            }
        }
        match saved {
            Some(saved) => {
                b.salu_to(saved, if truth { s_and_saveexec_b64 } else { s_andn1_saveexec_b64 }, &[condition])
            }
            None => b.salu_to(EXEC, keep, &[EXEC, condition]),
        }
    }

    /// Sets up the masks of the blocks that are anchored here. A masked branch names its far
    /// target, and itself fills that one's mask and the returned copy of EXEC.
    fn open_regions(&mut self, b: &mut Builder, far: Option<BlockId>) -> Option<Operand> {
        let mut saved = None;
        let mut next = self.junctions[b.block].first_anchored;
        while let Some(target) = next.get() {
            let mask = match b.reconvergence[target].closed {
                true => *saved.get_or_insert_with(|| b.mask()),
                false if far == Some(target) => b.mask(),
                false => b.own_copy(MASK, NO_LANES),
            };
            self.junctions[target].mask = mask;
            next = self.junctions[target].next_anchored;
        }
        if let (Some(saved), None) = (saved, far) {
            b.copy(saved, EXEC);
        }
        saved
    }

    pub fn phi(&mut self, b: &mut Builder, inst: InstId) -> Selected {
        let result = b.ir.result(inst);
        let pair = phi_pair(b, result);
        if pair.is_some_and(|[_, high]| high == result) {
            return Ok(());
        }
        let registers = registers_for(b, result)?;
        if let Some(carrier) = self.old.carrier(result) {
            b.copy(registers, carrier);
        }
        match pair {
            Some(pair) => share(b, pair, registers),
            None => b.define(result, Located::at(registers)),
        }
        Ok(())
    }
}

fn only_predecessor(b: &Builder, block: BlockId) -> Option<BlockId> {
    let mut reachable = b.ir.predecessors(block).filter(|&other| b.ir.flow[other].reachable);
    reachable.next().filter(|_| reachable.next().is_none())
}

fn registers_for(b: &mut Builder, value: ValueId) -> Selected<Operand> {
    let ty = b.ir.ty(value);
    Ok(match ty {
        TypeId::BOOL => b.mask(),
        _ if ty.is_scalar() && ty.is_integer() && !b.is_divergent(value) => b.fresh(SCALAR, words(ty)),
        _ if ty.is_scalar() => b.fresh(VECTOR, words(ty)),
        _ => array_registers(b, ty)?,
    })
}

fn pass_input(b: &mut Builder, target: BlockId, Handover { phi, input, carrier, is_first }: Handover) {
    let (anchor, is_boolean) = (b.reconvergence[target].anchor, b.ir.ty(phi) == TypeId::BOOL);
    if let Some(pair) = phi_pair(b, phi) {
        if phi == pair[0] {
            let high = b.ir.producer(pair[1]).and_then(|high| b.ir.phi_input(high, b.block));
            let word = pack_halves(b, [input, high.expect("a phi has an input for each predecessor")]);
            b.copy(carrier, word);
        }
    } else if is_boolean && anchor.is_some() && anchor != b.block {
        if is_first {
            b.start_life(anchor, carrier);
        }
        let input = b.value(input);
        merge_lanes(b, carrier, input);
    } else if is_boolean || !b.ir.is_undef(input) {
        let from = b.value(input);
        let from = if b.is_vector(carrier) { from } else { b.scalar(from) };
        b.copy(carrier, from);
    } else if is_first && b.ir.structure[target].is_loop() {
        b.put(Op::Unset, 0, &[carrier.written()]);
    }
}

/// Sets the active lanes' bits of a mask.
fn merge_lanes(b: &mut Builder, mask: Operand, bits: Operand) {
    if bits == ALL_LANES {
        return b.salu_to(mask, s_or_b64, &[mask, EXEC]);
    }
    b.salu_to(mask, s_andn2_b64, &[mask, EXEC]);
    if bits != NO_LANES {
        let active = b.mask_operation(s_and_b64, &[bits, EXEC]);
        b.salu_to(mask, s_or_b64, &[mask, active]);
    }
}

/// Lanes that have left a loop must keep what they last computed in it.
pub fn keep_past_loop<'b>(b: &mut Builder<'b, '_>, value: ValueId, located: Located<'b>) -> Located<'b> {
    if b.ir.ty(value) == TypeId::BOOL {
        let kept = b.mask();
        b.carry_through_loops(kept);
        merge_lanes(b, kept, located.operand);
        return Located::at(kept);
    }
    if located.parts.is_empty() && located.shift != 0 && b.is_vector(located.container) {
        return located;
    }
    let bump = b.bump;
    let mut keep = |operand: Operand| match operand.is_value() && !b.is_vector(operand) {
        true => b.own_copy(VECTOR, operand),
        false => operand,
    };
    let parts = bump.alloc_slice_fill_iter(located.parts.iter().map(|&part| keep(part)));
    Located { parts, ..Located::bounded(keep(located.operand), located.bound) }
}

/// Runs `body` once for each distinct value of `keys` among the active lanes, with just the
/// lanes that have it, and with the keys in scalar registers. Returns what `body` returns.
pub fn for_each_distinct<'b, 'a>(
    b: &mut Builder<'b, 'a>,
    keys: &[Operand],
    body: impl FnOnce(&mut Builder<'b, 'a>, &[Operand]) -> Selected<Operand>,
) -> Selected<Operand> {
    b.until_no_lane_is_left(|b| {
        let scalars: ArrayVec<Operand, 2> = keys.iter().map(|&key| b.scalar(key)).collect();
        let mut chosen = None;
        for (&key, &scalar) in keys.iter().zip(&scalars) {
            let equal = compare_words(b, Op::IEq, scalar, key);
            chosen = Some(chosen.map_or(equal, |both| b.mask_operation(s_and_b64, &[both, equal])));
        }
        let left = b.mask_operation(s_and_saveexec_b64, &[chosen.unwrap_or(ALL_LANES)]);
        let result = body(b, &scalars)?;
        b.salu_to(EXEC, s_xor_b64, &[EXEC, left]);
        Ok(result)
    })
}
