//! Which values differ between lanes, and where lanes wait for each other.
//!
//! Needs linearised control flow. A wave runs blocks in order. Lanes that branch ahead of the
//! others wait at their target, so that block's phis are divergent, and so is every later branch
//! that would jump past it. Gives [`Uniformity`] and [`Reconvergence`], and changes no code.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::storage::Writes;
use shoal_components::view::ReadCode;
use shoal_components::{
    BlockId, Column, Failure, Flags, InstId, Kind, Op, ReadIr, Reconvergence, StorageClass, Traits,
    Uniformity, ValueId, class,
};
use spirv::BuiltIn;

const NEVER: u32 = u32::MAX;
/// A sweep carries divergence once around a loop. After this many, all that loops carry counts as divergent.
const EXACT_SWEEPS: u32 = 48;

pub fn divergence(
    mut code: ReadCode,
    mut uniformity: Writes<Uniformity>,
    mut reconvergence: Writes<Reconvergence>,
) {
    code.each_shader(|ir, bump| {
        let (values, blocks) = (uniformity.of(ir), reconvergence.of(ir));
        values.rows[..ir.count(Kind::Value)].fill(Uniformity::default());
        blocks.rows[..ir.count(Kind::Block)].fill(Reconvergence::default());
        let order = Vec::from_iter_in(ir.blocks_of(ir.shader.entry), bump).into_bump_slice();
        let mut analysis = Analysis {
            ir,
            values,
            blocks,
            order,
            waits_from: ir.table(bump, NEVER),
            is_left_unevenly: ir.table(bump, false),
            any_left_unevenly: false,
            stale: true,
        };
        let mut sweeps = 0;
        while std::mem::take(&mut analysis.stale) {
            if sweeps == EXACT_SWEEPS {
                analysis.give_up_on_loops();
            }
            sweeps += 1;
            analysis.sweep(bump)?;
        }
        analysis.find_anchors(bump);
        Ok(())
    });
}

struct Analysis<'s, 'a> {
    ir: &'s ReadIr<'a>,
    values: Column<'s, ValueId, Uniformity>,
    blocks: Column<'s, BlockId, Reconvergence>,
    order: &'s [BlockId],
    /// The position of the first block that may run while lanes wait at this one.
    waits_from: Column<'s, BlockId, u32>,
    /// For a loop header: lanes may leave the loop at different turns.
    is_left_unevenly: Column<'s, BlockId, bool>,
    any_left_unevenly: bool,
    /// Something changed that the sweep had already relied on.
    stale: bool,
}

impl Analysis<'_, '_> {
    fn position(&self, block: BlockId) -> u32 {
        self.ir.flow[block].index
    }

    fn give_up_on_loops(&mut self) {
        let ir = self.ir;
        for &header in self.order.iter().filter(|&&block| ir.structure[block].is_loop()) {
            ir.phis(header).for_each(|phi| self.values[ir.result(phi)].divergent = true);
        }
    }

    fn sweep(&mut self, bump: &Bump) -> Result<(), Failure> {
        let known = self.order.iter().filter(|&&block| self.waits_from[block] != NEVER);
        let mut upcoming =
            Vec::from_iter_in(known.map(|&block| (self.waits_from[block], self.position(block))), bump);
        upcoming.sort_unstable_by(|left, right| right.cmp(left));
        // Positions, the nearest last.
        let mut waiting = Vec::new_in(bump);
        let wait_at = |waiting: &mut Vec<u32>, position: u32| {
            if let Err(place) = waiting.binary_search_by(|other| position.cmp(other)) {
                waiting.insert(place, position);
            }
        };
        for (position, &block) in (0..).zip(self.order) {
            while let Some((_, target)) = upcoming.last().copied().filter(|next| next.0 <= position) {
                wait_at(&mut waiting, target);
                upcoming.pop();
            }
            while waiting.last().is_some_and(|&nearest| nearest <= position) {
                waiting.pop();
            }
            if !self.ir.flow[block].reachable {
                continue;
            }
            self.visit_instructions(block);
            let nearest = waiting.last().copied().unwrap_or(NEVER);
            self.blocks[block].next_waiting = self.order.get(nearest as usize).copied().unwrap_or_default();
            for target in self.visit_branch(block, nearest)?.into_iter().flatten() {
                self.park(block, target);
                wait_at(&mut waiting, self.position(target));
            }
        }
        Ok(())
    }

    /// The targets at which the block's lanes have to wait. `waiting` is the nearest place where others do.
    fn visit_branch(&mut self, block: BlockId, waiting: u32) -> Result<[Option<BlockId>; 2], Failure> {
        let ir = self.ir;
        let near = ir.successors(block).min_by_key(|&target| self.position(target));
        let far = ir.successors(block).max_by_key(|&target| self.position(target));
        let (Some(near), Some(far)) = (near, far) else { return Ok([None; 2]) };
        if self.position(near) <= self.position(block) {
            if self.order.get(waiting as usize).is_some_and(|&waiting| ir.loop_contains(near, waiting)) {
                return Err(Failure::unsupported("a loop whose back edge is not its last block"));
            }
            self.revisit_header_phis(near, block);
        }
        let overtakes = |target| self.position(target) > waiting;
        let masked =
            near != far && (overtakes(far) || self.values[ir.argument(ir.terminator(block), 0)].divergent);
        let parked = [overtakes(near).then_some(near), masked.then_some(far)];
        self.blocks[block].masked = masked;
        Ok(parked)
    }

    fn revisit_header_phis(&mut self, header: BlockId, latch: BlockId) {
        let is_divergent = |value: ValueId| self.values[value].divergent;
        let lags = |phi| {
            !is_divergent(self.ir.result(phi)) && self.ir.phi_input(phi, latch).is_some_and(is_divergent)
        };
        self.stale |= self.ir.phis(header).any(lags);
    }

    fn park(&mut self, block: BlockId, target: BlockId) {
        let mut outermost = None;
        let mut header = self.ir.flow[block].loop_header;
        while header.is_some() && !self.ir.loop_contains(header, target) {
            (outermost, header) = (Some(header), self.ir.flow[header].outer_loop);
        }
        let from = outermost.map_or(self.position(block) + 1, |header| self.position(header));
        if let Some(header) = outermost {
            self.any_left_unevenly = true;
            self.stale |= !std::mem::replace(&mut self.is_left_unevenly[header], true)
                || from < self.waits_from[target];
        }
        self.waits_from[target] = self.waits_from[target].min(from);
    }

    fn visit_instructions(&mut self, block: BlockId) {
        let ir = self.ir;
        for inst in ir.insts(block) {
            let op = ir.op(inst);
            let mut any_divergent = false;
            for (position, operand) in ir.operands(inst).iter().enumerate() {
                let Some(value) = operand.as_value() else { continue };
                if self.any_left_unevenly {
                    let user = if op == Op::Phi { ir.operand(inst, position + 1).block() } else { block };
                    self.note_use(value, user);
                }
                any_divergent |= self.values[value].divergent;
            }
            let Some(result) = ir.result(inst).get() else { continue };
            self.values[result].divergent |= match op {
                Op::Phi => any_divergent || self.waits_from[block] != NEVER,
                _ => self.diverges(inst, op, any_divergent),
            };
            // Instruction selection looks through these, to the scalars behind them.
            if self.values[result].outlives_loop && !ir.ty(result).is_scalar() {
                ir.arguments(inst).for_each(|value| self.outlive(value));
            }
        }
    }

    #[inline]
    fn note_use(&mut self, value: ValueId, user: BlockId) {
        let Some(home) = self.home(value) else { return };
        if home == user || !self.ir.flow[user].reachable {
            return;
        }
        let mut header = self.ir.flow[home].loop_header;
        while header.is_some() && !self.ir.loop_contains(header, user) {
            if self.is_left_unevenly[header] {
                return self.outlive(value);
            }
            header = self.ir.flow[header].outer_loop;
        }
    }

    #[inline]
    fn home(&self, value: ValueId) -> Option<BlockId> {
        self.ir.block_of(self.ir.producer(value)?).get()
    }

    fn outlive(&mut self, value: ValueId) {
        let is_in_loop = self.home(value).is_some_and(|home| self.ir.flow[home].loop_depth > 0);
        if is_in_loop && !self.values[value].outlives_loop {
            self.values[value] = Uniformity { divergent: true, outlives_loop: true };
            self.stale = true;
        }
    }

    #[inline]
    fn diverges(&self, inst: InstId, op: Op, any_divergent: bool) -> bool {
        let ir = self.ir;
        if op.is(Traits::PURE) {
            return any_divergent;
        }
        let is_divergent = |position| self.values[ir.argument(inst, position)].divergent;
        let is_reduction = || ir.operand(inst, 1).payload == spirv::GroupOperation::Reduce as u32;
        match op {
            Op::LoadAt => any_divergent || self.is_per_lane_memory(inst),
            Op::Variable | Op::Load => any_divergent,
            Op::QuerySize | Op::QuerySizeLod | Op::QueryLevels | Op::QuerySamples => any_divergent,
            Op::VoteAll | Op::VoteAny | Op::VoteEqual | Op::BroadcastFirst | Op::Ballot => false,
            Op::Broadcast | Op::LaneShuffle => is_divergent(1) && is_divergent(2),
            Op::BallotBit | Op::BallotLsb | Op::BallotMsb => any_divergent,
            Op::BallotCount => any_divergent || !is_reduction(),
            _ if op.is_in(class::REDUCTION) => !is_reduction(),
            _ => true,
        }
    }

    fn is_per_lane_memory(&self, load: InstId) -> bool {
        let ir = self.ir;
        let Some(variable) = ir.produced_by(ir.argument(load, 0), Op::Variable) else { return false };
        match ir.storage_class(ir.result(variable)) {
            Some(StorageClass::Input) => match ir.variable_decorations(variable).builtin {
                Some(BuiltIn::GlobalInvocationId | BuiltIn::LocalInvocationId) => {
                    ir.shader.workgroup_size.get(ir.immediate(load) as usize / 4) != Some(&1)
                }
                builtin => !builtin.is_some_and(is_uniform_builtin),
            },
            Some(StorageClass::Function | StorageClass::Private) => {
                !ir.flags(load).contains(Flags::READ_ONLY)
            }
            class => class == Some(StorageClass::Output),
        }
    }

    /// Widens each waiting block's region backwards until no edge enters it from before its start.
    fn find_anchors(&mut self, bump: &Bump) {
        let ir = self.ir;
        // For each finished region: where it starts, and the furthest block that its blocks lead to.
        let mut regions = ir.table::<BlockId, Option<(u32, u32)>>(bump, None);
        for &target in self.order.iter().filter(|&&block| self.waits_from[block] != NEVER) {
            let end = self.position(target);
            let (mut start, mut position, mut reach) = (self.waits_from[target].min(end) - 1, end, 0);
            loop {
                let block = self.order[position as usize];
                if ir.flow[block].reachable && position < end {
                    reach =
                        ir.successors(block).map(|successor| self.position(successor)).fold(reach, u32::max);
                }
                if position == start {
                    let header = ir.flow[block].loop_header;
                    if ir.flow[block].reachable && (header.is_none() || ir.loop_contains(header, target)) {
                        break;
                    }
                    start -= 1;
                }
                let entering = ir.predecessors(block).filter(|&other| ir.flow[other].reachable);
                start = entering.map(|other| self.position(other)).fold(start, u32::min);
                position = match regions[block] {
                    // What widened an inner region widens this one too.
                    Some((inner_start, inner_reach)) => {
                        (start, reach) = (start.min(inner_start), reach.max(inner_reach));
                        inner_start
                    }
                    None => position - 1,
                };
            }
            regions[target] = Some((start, reach));
            self.blocks[target].anchor = self.order[start as usize];
            self.blocks[target].closed = reach <= end;
            self.blocks[target].waits_from = self.order[self.waits_from[target].min(end) as usize];
        }
    }
}

fn is_uniform_builtin(builtin: BuiltIn) -> bool {
    use BuiltIn::*;
    matches!(builtin, WorkgroupId | WorkgroupSize | NumWorkgroups | SubgroupId | NumSubgroups | SubgroupSize)
        || matches!(builtin, BaseVertex | BaseInstance | DrawIndex | ViewIndex | DeviceIndex)
}
