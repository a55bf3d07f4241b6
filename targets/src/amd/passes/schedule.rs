//! Issues loads early and in clusters, so that they share one wait.
//!
//! Needs selected code with counted uses. In one sweep, each load joins the open cluster of its kind,
//! together with the few instructions that make its address, while the registers that this takes
//! cost no occupancy. A load that cannot join starts the next cluster.

use arrayvec::ArrayVec;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Reads};
use shoal_components::view::EditCode;
use shoal_components::{
    BlockId, Column, ColumnRef, Constraint, EditIr, Flags, InstId, Kind, Op, Operand, OperandKind, Placement,
    ValueId,
};

use crate::amd::chips::{Generation, Wave};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{EXEC, M0, MASK, VECTOR_FILE, is_inline_constant, is_same_register};
use crate::amd::isa::{Facts, Format, Row, operands};

const SCALAR: usize = 0;
const VECTOR: usize = 1;
const SHARED: usize = 2;
/// For each kind, how many instructions a load may pass, and how many registers a cluster may fill.
const REACH: [u32; 3] = [64, 160, 48];
const CLUSTER_REGISTERS: [u32; 3] = [40, 32, 16];
/// With this many scalar registers, a SIMD still holds all its waves.
const SCALAR_BUDGET: u32 = 68;
/// What the estimate of live vector registers may be short by.
const MARGIN: u32 = 3;
const NONE: u32 = u32::MAX;

pub fn schedule(mut code: EditCode, placements: Reads<Placement>, mut usage: PerShader<RegisterUse>) {
    code.each_shader(|ir, bump| {
        let free_registers = usage.of(ir).files[VECTOR_FILE].affordable;
        let mut scheduler = Scheduler::new(ir, placements.of(ir), free_registers, bump);
        let mut blocks = scheduler.ir.walk_blocks(scheduler.ir.shader.entry);
        while let Some(block) = blocks.next(scheduler.ir) {
            scheduler.visit_block(block);
        }
        Ok(())
    });
}

/// An instruction, in the original order of the whole shader.
#[derive(Clone, Copy)]
struct Entry {
    inst: InstId,
    /// The entry whose place it has moved ahead of.
    slot: Option<u32>,
    /// The entry that wrote the same value before it.
    earlier_write: u32,
}

#[derive(Clone, Copy)]
struct ValueState {
    last_write: u32,
    reads: u32,
    loop_depth: u8,
    /// It was written again after a read, so its writes stay where they are.
    is_rewritten: bool,
}

#[derive(Clone, Copy, Default)]
struct Cluster {
    /// Loads go ahead of this entry.
    slot: u32,
    first_load: u32,
    registers: u32,
    /// The most registers of its file that are live anywhere behind it.
    peak: u32,
    /// The last entry that wrote this kind of memory.
    last_store: u32,
}

struct Scheduler<'s, 'a> {
    ir: &'s mut EditIr<'a>,
    placements: ColumnRef<'s, ValueId, Placement>,
    entries: Vec<'s, Entry>,
    values: Column<'s, ValueId, ValueState>,
    clusters: [Cluster; 3],
    /// An estimate of the live scalar and vector registers.
    live: [u32; 2],
    /// By the loop depth of their values: registers whose last read is inside a deeper loop.
    held_by_loops: [[u32; 2]; 8],
    vector_budget: u32,
    loads_parameters: bool,
}

impl<'s, 'a> Scheduler<'s, 'a> {
    fn new(
        ir: &'s mut EditIr<'a>,
        placements: ColumnRef<'s, ValueId, Placement>,
        vector_budget: u32,
        bump: &'s Bump,
    ) -> Self {
        let values =
            ir.table(bump, ValueState { last_write: NONE, reads: 0, loop_depth: 0, is_rewritten: false });
        let entries = Vec::with_capacity_in(ir.count(Kind::Inst) / 2, bump);
        Self {
            loads_parameters: Wave::of(ir).is_since(Generation::Rdna3),
            ir,
            placements,
            entries,
            values,
            clusters: Default::default(),
            live: [0; 2],
            held_by_loops: Default::default(),
            vector_budget,
        }
    }

    fn visit_block(&mut self, block: BlockId) {
        let depth = self.ir.flow[block].loop_depth.min(7) as u8;
        for held in &mut self.held_by_loops[usize::from(depth)..] {
            (0..2).for_each(|bank| self.live[bank] -= std::mem::take(&mut held[bank]));
        }
        (0..3).for_each(|kind| self.open(kind, self.entries.len() as u32));
        let mut insts = self.ir.walk(block);
        while let Some(inst) = insts.next(self.ir) {
            let (number, op) = (self.entries.len() as u32, self.ir.op(inst));
            self.entries.push(Entry { inst, slot: None, earlier_write: NONE });
            let Row { format, facts, .. } = *row(op);
            let kind = match format {
                Format::Smem => Some(SCALAR),
                Format::Ds | Format::Parameter => Some(SHARED),
                _ => format.is_vector_memory().then_some(VECTOR),
            };
            match kind {
                Some(kind) if facts.contains(Facts::EFFECT) => self.clusters[kind].last_store = number,
                Some(kind) => self.place_load(kind, number),
                // Indexing borrows M0, which a parameter's load needs.
                None if self.ir.operands(inst).contains(&M0.written()) && self.loads_parameters => {
                    self.open(SHARED, number + 1)
                }
                None if op == fence => {
                    [VECTOR, SHARED].into_iter().for_each(|kind| self.clusters[kind].last_store = number)
                }
                None if matches!(op, Op::Unset | loop_start | loop_end | skip_start | skip_end)
                    || facts.contains(Facts::BRANCH)
                    || self.copies_argument(inst) =>
                {
                    (0..3).for_each(|kind| self.open(kind, number + 1));
                }
                None if format <= Format::Sop2
                    && (facts.contains(Facts::WRITES_EXEC)
                        || is_same_register(self.ir.operand(inst, 0), EXEC)) =>
                {
                    [VECTOR, SHARED].into_iter().for_each(|kind| self.open(kind, number + 1));
                }
                None => {}
            }
            self.track(number, depth);
        }
    }

    fn is_fixed(&self, operand: &Operand) -> bool {
        operand.as_value().is_some_and(|value| self.placements[value].constraint == Constraint::Fixed)
    }

    fn copies_argument(&self, inst: InstId) -> bool {
        self.ir.op(inst) == Op::Move
            && self.is_fixed(&self.ir.operand(inst, 1))
            && self.ir.ty(self.ir.argument(inst, 1)).register_class() != MASK
    }

    fn open(&mut self, kind: usize, slot: u32) {
        self.clusters[kind] = Cluster {
            slot,
            first_load: slot,
            registers: 0,
            peak: self.live[kind.min(1)],
            ..self.clusters[kind]
        };
    }

    #[inline]
    fn track(&mut self, number: u32, depth: u8) {
        let ir = &*self.ir;
        for operand in
            ir.operands(self.entries[number as usize].inst).iter().rev().filter(|operand| operand.is_value())
        {
            let (value, ty) = (operand.value(), ir.ty(operand.value()));
            let (state, bank) =
                (&mut self.values[value], usize::from(ty.register_class() == operands::VECTOR));
            if operand.is_written() {
                if state.last_write == NONE {
                    self.live[bank] += ty.register_count() * u32::from(state.reads < ir.uses[value].0);
                    state.loop_depth = depth;
                }
                state.is_rewritten |= state.reads > 0;
                self.entries[number as usize].earlier_write =
                    std::mem::replace(&mut state.last_write, number);
                continue;
            }
            state.reads += 1;
            if state.reads == ir.uses[value].0 && state.last_write != NONE {
                match state.loop_depth < depth {
                    true => self.held_by_loops[usize::from(state.loop_depth)][bank] += ty.register_count(),
                    false => self.live[bank] -= ty.register_count(),
                }
            }
        }
        for (kind, cluster) in self.clusters.iter_mut().enumerate() {
            cluster.peak = cluster.peak.max(self.live[kind.min(1)]);
        }
        if self.live[1] > self.vector_budget {
            self.vector_budget = Wave::of(self.ir).registers_for_same_waves(self.live[1]);
        }
    }

    fn place_load(&mut self, kind: usize, number: u32) {
        let (cluster, inst) = (self.clusters[kind], self.entries[number as usize].inst);
        let (flags, result) = (self.ir.flags(inst), self.ir.operand(inst, 0));
        let width = u32::from(result.width);
        let budget = if kind == SCALAR {
            SCALAR_BUDGET
        } else {
            self.vector_budget.min(self.ir.register_limit(VECTOR_FILE)) - MARGIN
        };
        let mut moving = ArrayVec::new();
        let may_move = (flags.contains(Flags::READ_ONLY) || cluster.last_store < cluster.slot)
            && !flags.contains(Flags::VOLATILE)
            && result.is_value()
            && !result.is_read()
            && number - cluster.slot <= REACH[kind]
            && cluster.registers + width <= CLUSTER_REGISTERS[kind]
            && cluster.peak + width <= budget
            && self.collect(kind, number, &mut moving);
        if !may_move {
            self.open(kind, number + 1);
            (self.clusters[kind].first_load, self.clusters[kind].registers) = (number, width);
            return;
        }
        self.clusters[kind].registers += width;
        self.clusters[kind].peak += width;
        for number in moving {
            self.move_to(number, cluster.slot);
        }
    }

    /// Lists an entry behind all that it needs from past the cluster, if they can all move there.
    /// The cluster's reach bounds the depth.
    fn collect(&self, kind: usize, number: u32, moving: &mut ArrayVec<u32, 24>) -> bool {
        let (ir, cluster) = (&*self.ir, self.clusters[kind]);
        let entry = self.entries[number as usize];
        for &operand in ir.operands(entry.inst) {
            let Some(value) = operand.as_value() else {
                // The scratch registers are never written.
                if operand.kind == OperandKind::Register
                    && !is_inline_constant(operand)
                    && row(ir.op(entry.inst)).format != Format::Mubuf
                {
                    return false;
                }
                continue;
            };
            let state = self.values[value];
            let write = if state.last_write >= number && operand.is_written() {
                entry.earlier_write
            } else {
                state.last_write
            };
            let Some(writer) = self.entries.get(write as usize).filter(|_| !moving.contains(&write)) else {
                continue;
            };
            let is_behind = writer.slot.map_or(write >= cluster.slot, |slot| slot > cluster.slot);
            let format = row(ir.op(writer.inst)).format;
            let is_same_kind =
                [format == Format::Smem, format.is_vector_memory(), format == Format::Ds][kind];
            if is_same_kind && write >= cluster.first_load || state.is_rewritten {
                return false;
            }
            if is_behind && !(self.can_follow(kind, writer.inst) && self.collect(kind, write, moving)) {
                return false;
            }
        }
        moving.try_push(number).is_ok()
    }

    /// Whether an instruction can move up with a load of this kind.
    fn can_follow(&self, kind: usize, inst: InstId) -> bool {
        let (op, first) = (self.ir.op(inst), self.ir.operand(inst, 0));
        let Row { format, facts, .. } = *row(op);

        let is_scalar = format == Format::Smem
            || op == Op::Move
                && first
                    .as_value()
                    .is_some_and(|value| self.ir.ty(value).register_class() != operands::VECTOR);
        let is_vector = op == Op::Move || format.is_vector_alu() && format < Format::Vinterp;
        (is_scalar || kind != SCALAR && is_vector)
            && !facts.contains(Facts::CARRIES)
            && !self.ir.operands(inst).iter().any(|operand| self.is_fixed(operand))
    }

    fn move_to(&mut self, number: u32, slot: u32) {
        let next = self.entries[slot as usize..]
            .iter()
            .find(|entry| entry.slot.is_none())
            .expect("the load has not moved yet");
        let inst = self.entries[number as usize].inst;
        if next.inst != inst {
            self.ir.move_before(inst, next.inst);
        }
        self.entries[number as usize].slot = Some(slot);
    }
}
