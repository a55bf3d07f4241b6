//! Inserts `s_waitcnt` before a pending load's destination is read or written, before a pending
//! export's source is written, and at fences. Needs lowered code.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::view::EditCode;
use shoal_components::{BlockId, Column, EditIr, Flags, InstId, Op, Operand, OperandKind};

use crate::amd::chips::{Generation, Wave};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{EXEC, is_vector_register};
use crate::amd::isa::{Facts, Format, Row, has_sampler, wait_counts, wait_immediate};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Queue {
    VectorMemory,
    Export,
    Shared,
    /// Shares its counter with `Shared`, and returns in any order.
    ScalarMemory,
    /// Shares its counter with `Export`, and returns in order.
    Parameter,
    /// Since RDNA2, what returns nothing has a counter of its own.
    Store,
}

/// For vmcnt, expcnt, lgkmcnt and vscnt.
type Counts = [u32; 4];

#[derive(Clone, Copy, PartialEq, Eq)]
struct Pending {
    /// A width of 0 stands for an access that writes no register.
    first: u16,
    width: u16,
    queue: Queue,
    /// How many later operations are certain to return after it.
    younger: u8,
    order: Order,
}

/// Loads of one kind write their registers in order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    None,
    Shared,
    Plain,
    Sampled,
    /// A scalar load of memory that the shader may write later.
    BeforeStores,
}

fn order_of(ir: &EditIr, inst: InstId) -> Order {
    let Row { format, facts, .. } = *row(ir.op(inst));
    match format {
        Format::Smem if !ir.flags(inst).contains(Flags::READ_ONLY) => Order::BeforeStores,
        _ if facts.contains(Facts::EFFECT) => Order::None,
        Format::Ds => Order::Shared,
        Format::Mubuf | Format::Mtbuf | Format::Global | Format::Scratch => Order::Plain,
        Format::Mimg if has_sampler(ir.operands(inst)) && ir.op(inst) != image_get_lod => Order::Sampled,
        _ => Order::None,
    }
}

impl Pending {
    fn counter(self) -> usize {
        match self.queue {
            Queue::VectorMemory => 0,
            Queue::Export | Queue::Parameter => 1,
            Queue::Shared | Queue::ScalarMemory => 2,
            Queue::Store => 3,
        }
    }
}

pub fn insert_waits(mut code: EditCode) {
    code.each_shader(|ir, bump| {
        let wave = Wave::of(ir);
        let [memory, exports, shared] = wave.chip.wait_limits;
        let mut waits = Waits {
            entering: ir.table(bump, &[][..]),
            visited: ir.table(bump, false),
            pending: Vec::with_capacity_in(32, bump),
            fences: Vec::new_in(bump),
            limits: [memory, exports, shared, memory],
            counts_stores: wave.is_since(Generation::Rdna2),
            bump,
        };
        while waits.sweep(ir) {}
        waits.fences.iter().for_each(|&fenced| ir.remove(fenced));
        Ok(())
    });
}

struct Waits<'b> {
    /// What may be pending when a branch enters each block.
    entering: Column<'b, BlockId, &'b [Pending]>,
    visited: Column<'b, BlockId, bool>,
    pending: Vec<'b, Pending>,
    fences: Vec<'b, InstId>,
    limits: Counts,
    counts_stores: bool,
    bump: &'b Bump,
}

impl Waits<'_> {
    /// Returns whether a back edge brought something new.
    fn sweep(&mut self, ir: &mut EditIr) -> bool {
        let mut again = false;
        self.visited.rows.fill(false);
        self.fences.clear();
        let mut blocks = ir.walk_blocks(ir.shader.entry);
        while let Some(block) = blocks.next(ir) {
            merge(&mut self.pending, self.entering[block]);
            self.visited[block] = true;
            let mut insts = ir.walk(block);
            while let Some(inst) = insts.next(ir) {
                let op = ir.op(inst);
                match op {
                    s_waitcnt | s_waitcnt_vscnt => self.retire(self.awaited(ir, inst)),
                    s_endpgm => self.pending.clear(),
                    _ if row(op).facts.contains(Facts::BRANCH) => {
                        again |= self.leave(op, ir.operand(inst, 0).block())
                    }
                    _ => {
                        if op == fence {
                            self.fences.push(inst);
                        } else if row(op).format == Format::Vinterp {
                            self.retire(self.awaited(ir, inst));
                        }
                        if !self.pending.is_empty() {
                            self.wait_for(ir, inst);
                        }
                        self.issue(ir, inst);
                    }
                }
            }
        }
        again
    }

    fn leave(&mut self, op: Op, target: BlockId) -> bool {
        let mut changed = false;
        if !self.pending.is_empty() {
            let mut merged = Vec::from_iter_in(self.entering[target].iter().copied(), self.bump);
            changed = merge(&mut merged, &self.pending);
            self.entering[target] = merged.into_bump_slice();
        }
        if op == s_branch {
            self.pending.clear();
        }
        changed && self.visited[target]
    }

    #[inline]
    fn wait_for(&mut self, ir: &mut EditIr, inst: InstId) {
        let mut counts = self.limits;
        let mut need = |pending: &Pending| {
            let count = &mut counts[pending.counter()];
            *count = (*count).min(pending.younger.into());
        };
        let (Row { format, facts, .. }, order) = (*row(ir.op(inst)), order_of(ir, inst));
        if ir.op(inst) == fence || format.is_vector_memory() && facts.contains(Facts::EFFECT) {
            self.pending.iter().filter(|pending| pending.order == Order::BeforeStores).for_each(&mut need);
        }
        let is_in_order = matches!(order, Order::Shared | Order::Plain | Order::Sampled);
        if ir.op(inst) == fence && ir.immediate(inst) == 1 {
            self.pending
                .iter()
                .filter(|pending| matches!(pending.queue, Queue::VectorMemory | Queue::Shared | Queue::Store))
                .for_each(&mut need);
        }
        for operand in ir.operands(inst).iter().filter(|operand| operand.kind == OperandKind::Register) {
            let (first, end) = (operand.payload as u16, operand.payload as u16 + u16::from(operand.width));
            for pending in &self.pending {
                if pending.first < end
                    && first < pending.first + pending.width
                    && (pending.queue != Queue::Export || operand.is_written())
                    && !(is_in_order && pending.order == order && !operand.is_read())
                {
                    need(pending);
                }
            }
        }
        if counts == self.limits {
            return;
        }
        self.retire(counts);
        let [memory, mut exports, shared, stores] = counts;
        if format == Format::Vinterp {
            ir.operation[inst].immediate =
                ir.immediate(inst).min(std::mem::replace(&mut exports, self.limits[1]));
        }
        ir.insert_before(inst);
        if [memory, exports, shared] != self.limits[..3] {
            match ir.links[inst].previous.get().filter(|&previous| ir.op(previous) == s_waitcnt) {
                Some(wait) => {
                    let old = self.awaited(ir, wait);
                    ir.operation[wait].immediate =
                        wait_immediate([memory.min(old[0]), exports.min(old[1]), shared.min(old[2])]);
                }
                None => _ = ir.emit_inst(s_waitcnt, wait_immediate([memory, exports, shared]), None, &[]),
            }
        }
        if stores < self.limits[3] {
            ir.emit_inst(s_waitcnt_vscnt, stores, None, &[]);
        }
    }

    /// What an instruction that waits lets remain.
    fn awaited(&self, ir: &EditIr, inst: InstId) -> Counts {
        let (mut counts, immediate) = (self.limits, ir.immediate(inst));
        match ir.op(inst) {
            s_waitcnt => counts[..3].copy_from_slice(&wait_counts(immediate)),
            s_waitcnt_vscnt => counts[3] = immediate,
            _ => counts[1] = immediate,
        }
        counts
    }

    fn retire(&mut self, counts: Counts) {
        self.pending.retain(|pending| u32::from(pending.younger) < counts[pending.counter()]);
    }

    #[inline]
    fn issue(&mut self, ir: &EditIr, inst: InstId) {
        let queue = match row(ir.op(inst)).format {
            Format::Smem => Queue::ScalarMemory,
            Format::Ds => Queue::Shared,
            Format::Export => Queue::Export,
            Format::Parameter => Queue::Parameter,
            format if !format.is_vector_memory() => return,
            _ if !self.counts_stores || ir.operands(inst).iter().any(|operand| operand.is_written()) => {
                Queue::VectorMemory
            }
            // Invalidating a cache is counted nowhere.
            _ if ir.operands(inst).is_empty() => return,
            _ => Queue::Store,
        };
        let order = order_of(ir, inst);
        if queue == Queue::Export && self.counts_stores {
            self.pending.push(Pending { first: EXEC.payload as u16, width: 2, queue, younger: 0, order });
        }
        if !matches!(queue, Queue::Export | Queue::ScalarMemory) {
            self.pending.retain(|pending| pending.queue != queue || pending.width != 0);
            for pending in self.pending.iter_mut().filter(|pending| pending.queue == queue) {
                pending.younger = (pending.younger + 1).min(self.limits[pending.counter()] as u8 - 1);
            }
        }
        let held = |operand: &&Operand| {
            if queue == Queue::Export { is_vector_register(**operand) } else { operand.is_written() }
        };
        let before = self.pending.len();
        for operand in ir.operands(inst).iter().filter(held) {
            self.pending.push(Pending {
                first: operand.payload as u16,
                width: operand.width.into(),
                queue,
                younger: 0,
                order,
            });
        }
        if self.pending.len() == before {
            self.pending.push(Pending { first: 0, width: 0, queue, younger: 0, order });
        }
    }
}

/// Keeps the worse of each pair. Returns whether `into` changed.
fn merge(into: &mut Vec<Pending>, from: &[Pending]) -> bool {
    let mut changed = false;
    for &new in from {
        match into.iter_mut().find(|old| Pending { younger: new.younger, ..**old } == new) {
            Some(old) if old.younger <= new.younger => continue,
            Some(old) => *old = new,
            None => into.push(new),
        }
        changed = true;
    }
    changed
}
