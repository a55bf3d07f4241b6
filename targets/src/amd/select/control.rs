//! Control flow as masks, and phis as moves.
//!
//! Lanes that branch ahead are taken out of EXEC and wait in their target's mask. Where all the
//! lanes of a region come back together, its start saves EXEC instead, and leaving costs nothing more.

use arrayvec::ArrayVec;

use super::machine::bare;
use super::*;

#[derive(Clone, Copy)]
struct Junction {
    /// The lanes that wait here; or, if the region is closed, EXEC at its anchor.
    mask: Operand,
    /// For an else-arm: its lanes are those of `mask` for which this condition is as given.
    condition: Option<(Operand, bool)>,
    /// Blocks with the same anchor form a list.
    first_anchored: BlockId,
    next_anchored: BlockId,
    /// The block's old first instruction, once selection has replaced it.
    first_phi: InstId,
}

pub(super) struct FlowState<'b> {
    junctions: Column<'b, BlockId, Junction>,
    /// What each phi's predecessors move their inputs into.
    carriers: Column<'b, ValueId, Operand>,
    /// Where the wave may go from the start of this block.
    early_exit: BlockId,
}

impl<'b> FlowState<'b> {
    pub fn new(ir: &FlowIr, bump: &'b Bump) -> Self {
        let none = BlockId::NONE;
        let junction = Junction {
            mask: OFF,
            condition: None,
            first_anchored: none,
            next_anchored: none,
            first_phi: InstId::NONE,
        };
        let has_phis = ir.functions[ir.shader.entry].first_block != ir.functions[ir.shader.entry].last_block;
        let carriers = Column::filled(bump, if has_phis { ir.count(Kind::Value) } else { 0 }, OFF);
        Self { junctions: ir.table(bump, junction), carriers, early_exit: none }
    }
}

impl<'b> Selector<'_, '_, 'b> {
    pub(super) fn index_junctions(&mut self) {
        for block in self.ir.blocks_of(self.ir.shader.entry) {
            self.flow.junctions[block].first_phi = self.ir.body[block].first;
            if let Some(anchor) =
                self.reconvergence[block].anchor.get().filter(|_| !self.lanes_may_stay_off(block))
            {
                self.flow.junctions[block].next_anchored =
                    std::mem::replace(&mut self.flow.junctions[anchor].first_anchored, block);
            }
        }
    }

    /// Lanes need not come back for a last block that has nothing for them to do.
    fn lanes_may_stay_off(&self, block: BlockId) -> bool {
        let first = self.flow.junctions[block].first_phi;
        self.ir.shader.stage == Stage::Compute && self.ir.op(first) == Op::Return
    }

    pub(super) fn enter_block(&mut self) {
        let Reconvergence { anchor, closed, next_waiting, .. } = self.reconvergence[self.block];
        let Junction { mask, condition, .. } = self.flow.junctions[self.block];
        self.flow.early_exit = BlockId::NONE;
        if anchor.is_some() && mask != OFF {
            match condition {
                Some((condition, truth)) => {
                    self.salu_to(EXEC, if truth { s_and_b64 } else { s_andn2_b64 }, &[mask, condition])
                }
                None if closed || self.only_predecessor(self.block).is_some() => {
                    self.salu_to(EXEC, s_mov_b64, &[mask])
                }
                None => self.salu_to(EXEC, s_or_b64, &[EXEC, mask]),
            }
            if !closed && next_waiting.is_some() {
                self.put(s_cbranch_execz, 0, &[next_waiting.into()]);
                self.flow.early_exit = next_waiting;
            }
        }
    }

    fn only_predecessor(&self, block: BlockId) -> Option<BlockId> {
        let mut reachable = self.ir.predecessors(block).filter(|&other| self.ir.flow[other].reachable);
        reachable.next().filter(|_| reachable.next().is_none())
    }

    pub(super) fn branch(&mut self, inst: InstId) -> Selected {
        let position = |block: BlockId| self.ir.flow[block].index;
        let targets: ArrayVec<BlockId, 2> =
            self.ir.operands(inst).iter().filter_map(|operand| operand.as_block()).collect();
        let near_is_then = targets.get(1).is_none_or(|&otherwise| position(targets[0]) < position(otherwise));
        let (near, far) =
            (targets[usize::from(!near_is_then)], targets.get(usize::from(near_is_then)).copied());
        if self.ir.structure[near].is_loop() && position(near) > position(self.block) {
            self.release_helpers();
        }
        for &target in &targets {
            self.move_phi_inputs(target)?;
        }
        let mut wave_targets: ArrayVec<BlockId, 3> = self.flow.early_exit.get().into_iter().collect();
        match far {
            Some(far) if self.reconvergence[self.block].masked => {
                let (condition, truth) = self.without_negations(self.ir.argument(inst, 0), near_is_then);
                let condition = self.value(condition);
                self.narrow(condition, truth, far);
                let waiting = self.reconvergence[self.block].next_waiting.get();
                let nearest = waiting
                    .filter(|&waiting| self.ir.flow[waiting].index < self.ir.flow[far].index)
                    .unwrap_or(far);
                self.go_on(near, nearest, true, &mut wave_targets);
            }
            Some(far) => {
                self.open_regions(None);
                let truth = self.set_scc(self.ir.argument(inst, 0)) == near_is_then;
                self.put(if truth { s_cbranch_scc0 } else { s_cbranch_scc1 }, 0, &[far.into()]);
                self.put(s_branch, 0, &[near.into()]);
                wave_targets.extend([near, far]);
            }
            None => {
                self.open_regions(None);
                self.go_on(near, self.reconvergence[self.block].next_waiting, false, &mut wave_targets);
            }
        }
        let edges: ArrayVec<Operand, 5> =
            targets.iter().chain(&wave_targets).map(|&block| block.into()).collect();
        self.put(Op::Edges, targets.len() as u32, &edges);
        Ok(())
    }

    /// Sends the active lanes to `target`. The wave goes there too, unless lanes wait at an earlier block.
    fn go_on(
        &mut self,
        target: BlockId,
        waiting: BlockId,
        may_be_empty: bool,
        wave_targets: &mut ArrayVec<BlockId, 3>,
    ) {
        let mut next = target;
        if waiting.is_some() && self.ir.flow[target].index > self.ir.flow[waiting].index {
            let mask = self.flow.junctions[target].mask;
            if !self.reconvergence[target].closed && mask != OFF {
                self.salu_to(mask, s_or_b64, &[mask, EXEC]);
            }
            let adds_to_exec =
                !self.reconvergence[waiting].closed && self.only_predecessor(waiting).is_none();
            if adds_to_exec && self.flow.junctions[waiting].mask != OFF {
                self.salu_to(EXEC, s_mov_b64, &[NO_LANES]);
            }
            next = waiting;
        } else if may_be_empty && target != waiting {
            self.put(s_cbranch_execz, 0, &[waiting.into()]);
            wave_targets.push(waiting);
        }
        self.put(s_branch, 0, &[next.into()]);
        wave_targets.push(next);
    }

    /// Keeps the lanes for which `condition` is `truth`, and makes the others wait at `far`.
    fn narrow(&mut self, condition: Operand, truth: bool, far: BlockId) {
        let (keep, drop) = if truth { (s_and_b64, s_andn2_b64) } else { (s_andn2_b64, s_and_b64) };
        let Reconvergence { anchor, closed, .. } = self.reconvergence[far];
        let is_first = anchor == self.block;
        let saved = self.open_regions(Some(far));
        if !closed && !self.lanes_may_stay_off(far) {
            let mask = self.flow.junctions[far].mask;
            match saved {
                Some(saved) if is_first && self.only_predecessor(far).is_some() => {
                    self.flow.junctions[far].mask = saved;
                    self.flow.junctions[far].condition = Some((condition, !truth));
                }
                _ if is_first => self.salu_to(mask, drop, &[EXEC, condition]),
                _ => {
                    let leaving = self.mask_operation(drop, &[EXEC, condition]);
                    self.salu_to(mask, s_or_b64, &[mask, leaving]);
                }
            }
        }
        match saved {
            Some(saved) => self.salu_to(
                saved,
                if truth { s_and_saveexec_b64 } else { s_andn1_saveexec_b64 },
                &[condition],
            ),
            None => self.salu_to(EXEC, keep, &[EXEC, condition]),
        }
    }

    /// Sets up the masks of the blocks that are anchored here. A masked branch names its far
    /// target, and itself fills that one's mask and the returned copy of EXEC.
    fn open_regions(&mut self, far: Option<BlockId>) -> Option<Operand> {
        let mut saved = None;
        let mut next = self.flow.junctions[self.block].first_anchored;
        while let Some(target) = next.get() {
            let mask = match self.reconvergence[target].closed {
                true => *saved.get_or_insert_with(|| self.mask()),
                false if far == Some(target) => self.mask(),
                false => self.own_copy(file::MASK, NO_LANES),
            };
            self.flow.junctions[target].mask = mask;
            next = self.flow.junctions[target].next_anchored;
        }
        if let (Some(saved), None) = (saved, far) {
            self.copy(saved, EXEC);
        }
        saved
    }

    fn move_phi_inputs(&mut self, target: BlockId) -> Selected {
        let anchor = self.reconvergence[target].anchor;
        let mut phi = self.flow.junctions[target].first_phi;
        while self.ir.op(phi) == Op::Phi {
            let (result, input) = (self.ir.result(phi), self.ir.phi_input(phi, self.block));
            let input =
                input.ok_or_else(|| Failure::internal("a phi without an input from a predecessor"))?;
            let is_new = self.flow.carriers[result] == OFF;
            if is_new {
                self.flow.carriers[result] = self.registers_for(result)?;
            }
            let carrier = self.flow.carriers[result];
            if self.ir.ty(result) == TypeId::BOOL && anchor.is_some() && anchor != self.block {
                if is_new {
                    self.start_life(anchor, carrier);
                }
                let input = self.value(input);
                self.merge_lanes(carrier, input);
            } else if !self.ir.is_undef(input) || self.ir.ty(result) == TypeId::BOOL {
                self.copy_value(carrier, input);
            } else if is_new && self.ir.structure[target].is_loop() {
                self.put(Op::Unset, 0, &[carrier.written()]);
            }
            phi = self.ir.links[phi].next;
        }
        Ok(())
    }

    fn registers_for(&mut self, value: ValueId) -> Selected<Operand> {
        let ty = self.ir.ty(value);
        Ok(match ty {
            TypeId::BOOL => self.mask(),
            _ if ty.is_scalar() && ty.is_integer() && !self.is_divergent(value) => {
                self.fresh(file::WAVE, words(ty))
            }
            _ if ty.is_scalar() => self.fresh(file::LANE, words(ty)),
            _ => self.array_registers(ty)?,
        })
    }

    fn copy_value(&mut self, to: Operand, value: ValueId) {
        let mut from = self.value(value);
        if !self.is_vector(to) {
            from = self.scalar(from);
        }
        self.copy(to, from);
    }

    /// Sets the active lanes' bits of a mask.
    fn merge_lanes(&mut self, mask: Operand, bits: Operand) {
        if bits == ALL_LANES {
            return self.salu_to(mask, s_or_b64, &[mask, EXEC]);
        }
        self.salu_to(mask, s_andn2_b64, &[mask, EXEC]);
        if bits != NO_LANES {
            let active = self.mask_operation(s_and_b64, &[bits, EXEC]);
            self.salu_to(mask, s_or_b64, &[mask, active]);
        }
    }

    pub(super) fn phi(&mut self, inst: InstId) -> Selected {
        let result = self.ir.result(inst);
        let (registers, carrier) = (self.registers_for(result)?, self.flow.carriers[result]);
        if carrier != OFF {
            self.copy(registers, carrier);
        }
        self.define(result, Located::at(registers));
        Ok(())
    }

    /// Lanes that have left a loop must keep what they last computed in it.
    pub(super) fn keep_past_loop(&mut self, value: ValueId, located: Located<'b>) -> Located<'b> {
        if self.ir.ty(value) == TypeId::BOOL {
            let kept = self.mask();
            self.carry_through_loops(kept);
            self.merge_lanes(kept, located.operand);
            return Located::at(kept);
        }
        let bump = self.bump;
        let mut keep = |operand: Operand| match operand.is_value() && !self.is_vector(operand) {
            true => self.own_copy(file::LANE, operand),
            false => operand,
        };
        let parts = bump.alloc_slice_fill_iter(located.parts.iter().map(|&part| keep(part)));
        Located { parts, ..Located::bounded(keep(located.operand), located.bound) }
    }

    /// Runs `body` once for each distinct value of `keys` among the active lanes, with just the
    /// lanes that have it, and with the keys in scalar registers. Returns what `body` returns.
    pub(super) fn for_each_distinct(
        &mut self,
        keys: &[Operand],
        body: impl FnOnce(&mut Self, &[Operand]) -> Selected<Operand>,
    ) -> Selected<Operand> {
        self.until_no_lane_is_left(|this| {
            let scalars: ArrayVec<Operand, 2> = keys.iter().map(|&key| this.scalar(key)).collect();
            let mut chosen = None;
            for (&key, &scalar) in keys.iter().zip(&scalars) {
                let equal = this.compare_words(Op::IEq, scalar, key);
                chosen = Some(chosen.map_or(equal, |both| this.mask_operation(s_and_b64, &[both, equal])));
            }
            let left = this.mask_operation(s_and_saveexec_b64, &[chosen.unwrap_or(ALL_LANES)]);
            let result = body(this, &scalars)?;
            this.salu_to(EXEC, s_xor_b64, &[EXEC, left]);
            Ok(result)
        })
    }

    /// A loop within the block, whose `body` takes the lanes that are done out of EXEC.
    pub(super) fn until_no_lane_is_left(
        &mut self,
        body: impl FnOnce(&mut Self) -> Selected<Operand>,
    ) -> Selected<Operand> {
        let all = self.own_copy(file::MASK, EXEC);
        let first_inside = ValueId(self.ir.count(Kind::Value) as u32);
        let start = self.put(loop_start, 0, &[]);
        let loaded_before = self.descriptors.len();
        self.copies.clear();
        let result = body(self)?;
        let needed = self.pin_loop_operands(start, first_inside);
        self.put(loop_end, 0, needed);
        self.salu_to(EXEC, s_mov_b64, &[all]);
        self.descriptors.truncate(loaded_before);
        self.copies.clear();
        Ok(if result == OFF { OFF } else { self.own_copy(file::LANE, result) })
    }

    /// No vector may be spilled or reloaded in such a loop, where only some lanes are active.
    /// Returns the values from before it that it reads.
    fn pin_loop_operands(&mut self, start: InstId, first_inside: ValueId) -> &'b [Operand] {
        let mut needed: Vec<(Operand, Operand)> = Vec::new_in(self.bump);
        let (cursor, mut next) = (self.ir.cursor, self.ir.links[start].next);
        self.ir.cursor.before = start;
        while let Some(inst) = next.get() {
            for id in self.ir.operand_ids(inst) {
                let operand = self.ir.operand_rows[id];
                let Some(value) = operand.as_value() else { continue };
                let mut own = bare(operand);
                if let Some(known) = needed.iter().find(|known| known.0 == own) {
                    own = known.1;
                } else if value < first_inside || self.launch.defines(value) {
                    if self.is_vector(own) && self.placements[value].constraint == Constraint::Free {
                        own = self.own_copy(file::LANE, own);
                    }
                    needed.push((bare(operand), own));
                }
                if self.is_vector(own) {
                    self.placements[own.value()].constraint = Constraint::Pinned;
                }
                self.ir.operand_rows[id] = own.with_modifiers(operand.modifiers);
            }
            next = self.ir.links[inst].next;
        }
        self.ir.cursor = cursor;
        self.bump.alloc_slice_fill_iter(needed.iter().map(|pair| pair.1))
    }
}
