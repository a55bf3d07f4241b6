//! What each instruction has to follow. One that is *pinned* is issued only after all that came before it,
//! so it needs no edges from those.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    ColumnRef, Constraint, EditIr, Flags, InstId, Op, Operand, OperandKind, Placement, ValueId,
};

use crate::amd::chips::Wave;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{FIRST_WHOLE_WAVE, MASK, VECTOR, VECTOR_FILE, is_inline_constant};
use crate::amd::isa::{Facts, Format, Row};
use crate::amd::passes::pressure::{NONE, Pressure};
use crate::amd::timings::Timings;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Role {
    ScalarLoad,
    VectorLoad,
    SharedLoad,
    /// A load of its block depends on it.
    Address,
    Filler,
    Pinned,
    /// Lifting it may cost a move, so it is lifted only as an address.
    Reluctant,
}

#[derive(Clone, Copy)]
pub struct Node {
    /// Its predecessors that have not been issued, and when the results of the others arrive.
    pub awaited: u32,
    pub ready: u32,
    pub first_edge: u32,
    /// The number of the first vector load that depends on it.
    pub feeds: u32,
    pub latency: u16,
    pub issue: u8,
    pub role: Role,
    pub is_vector_load: bool,
    pub is_issued: bool,
}

pub struct Graph<'b> {
    /// By position.
    pub nodes: Vec<'b, Node>,
    /// Each with its successor, and the next edge of its node.
    pub edges: Vec<'b, (u32, u32)>,
    /// The most registers that one block fills from vector memory.
    pub most_loaded: u32,
}

/// The last positions in the block that others may not pass.
struct Barriers {
    for_all: u32,
    for_lanes: u32,
    for_vector_loads: u32,
    for_shared_loads: u32,
    scc_write: u32,
    scc_read: u32,
    /// Of a value that is fixed to VCC. No two of those may be live at once.
    vcc_access: u32,
}

const NO_BARRIERS: Barriers = Barriers {
    for_all: NONE,
    for_lanes: NONE,
    for_vector_loads: NONE,
    for_shared_loads: NONE,
    scc_write: NONE,
    scc_read: NONE,
    vcc_access: NONE,
};

struct Builder<'s, 'a, 'b> {
    ir: &'s EditIr<'a>,
    placements: &'s ColumnRef<'s, ValueId, Placement>,
    timings: &'static Timings,
    graph: Graph<'b>,
    barriers: Barriers,
    /// Writes of SCC that nothing has read. They may pass each other.
    idle_scc_writes: Vec<'b, u32>,
    vector_loads: u32,
    loaded: u32,
}

impl<'b> Graph<'b> {
    /// Measures the pressure in the same walk.
    pub fn build(
        ir: &EditIr,
        placements: &ColumnRef<ValueId, Placement>,
        pressure: &mut Pressure<'b>,
        bump: &'b Bump,
    ) -> Self {
        let count = pressure.insts.len();
        let (nodes, edges) = (Vec::with_capacity_in(count, bump), Vec::with_capacity_in(3 * count, bump));
        let mut builder = Builder {
            ir,
            placements,
            // The narrowest waves have the most instructions under way.
            timings: Wave::of(ir).chip.timings.last().expect("a chip has a size of wave"),
            graph: Self { nodes, edges, most_loaded: 0 },
            barriers: NO_BARRIERS,
            idle_scc_writes: Vec::new_in(bump),
            vector_loads: 0,
            loaded: 0,
        };
        for block in 0..pressure.blocks.len() {
            let positions = pressure.enter(ir, block);
            (builder.barriers, builder.loaded) = (NO_BARRIERS, 0);
            builder.idle_scc_writes.clear();
            positions.clone().for_each(|position| builder.add(pressure, position));
            let graph = &mut builder.graph;
            graph.most_loaded = graph.most_loaded.max(builder.loaded);
            let last_load = positions.clone().rfind(|&own| graph.nodes[own as usize].role < Role::Address);
            (positions.start..last_load.unwrap_or(0)).rev().for_each(|position| graph.find_address(position));
        }
        pressure.finish();
        builder.graph
    }

    #[inline(always)]
    fn follow(&mut self, earlier: u32, position: u32) {
        if earlier < position {
            let first_edge =
                std::mem::replace(&mut self.nodes[earlier as usize].first_edge, self.edges.len() as u32);
            self.edges.push((position, first_edge));
            self.nodes[position as usize].awaited += 1;
        }
    }

    /// Edges into later blocks do not exist yet.
    #[inline]
    fn find_address(&mut self, position: u32) {
        let mut node = self.nodes[position as usize];
        let mut next =
            if matches!(node.role, Role::Filler | Role::Reluctant) { node.first_edge } else { NONE };
        while let Some(&(successor, following)) = self.edges.get(next as usize) {
            next = following;
            let successor = &self.nodes[successor as usize];
            if successor.role <= Role::Address {
                (node.role, node.feeds) = (Role::Address, node.feeds.min(successor.feeds));
            }
        }
        self.nodes[position as usize] = node;
    }
}

/// What an instruction's operands tell.
#[derive(Default)]
struct Needs {
    /// It runs under EXEC, and one of its operands was made behind the last change of that.
    lanes: bool,
    is_behind_lanes: bool,
    stops_lanes: bool,
    stops_all: bool,
    is_pinned: bool,
    is_reluctant: bool,
}

impl Builder<'_, '_, '_> {
    #[inline]
    fn add(&mut self, pressure: &mut Pressure, position: u32) {
        let inst = pressure.insts[position as usize];
        let (op, flags) = (self.ir.op(inst), self.ir.flags(inst));
        let Row { format, facts, .. } = *row(op);
        let (issue, latency) = self.timing(inst);
        let role = match format {
            _ if facts.contains(Facts::EFFECT) || flags.contains(Flags::VOLATILE) => Role::Pinned,
            Format::Smem => Role::ScalarLoad,
            Format::Ds | Format::Parameter => Role::SharedLoad,
            _ if format.is_vector_memory() => Role::VectorLoad,
            _ => Role::Filler,
        };
        let is_vector_load = role == Role::VectorLoad;
        let feeds = if is_vector_load { self.vector_loads } else { NONE };
        let node = Node {
            awaited: 0,
            ready: 0,
            first_edge: NONE,
            feeds,
            latency,
            issue,
            role,
            is_vector_load,
            is_issued: false,
        };
        self.graph.nodes.push(node);
        let mut needs = Needs { lanes: format > Format::Smem && op != Op::Move, ..Needs::default() };
        self.follow_operands(pressure, position, &mut needs);
        if facts.intersects(Facts::READS_SCC | Facts::WRITES_SCC) {
            self.order_scc(position, facts);
        }
        let Barriers { for_all, for_lanes, for_vector_loads, for_shared_loads, .. } = self.barriers;
        if !needs.is_behind_lanes {
            self.graph.follow(if needs.lanes { for_lanes } else { for_all }, position);
        }
        match role {
            Role::Filler => needs.stops_all |= matches!(op, Op::Unset | Op::Edges),
            Role::Pinned if format == Format::Ds => self.barriers.for_shared_loads = position,
            Role::Pinned if format.is_vector_memory() => self.barriers.for_vector_loads = position,
            Role::Pinned => {
                needs.stops_lanes |= format != Format::Export;
                needs.stops_all |= facts.contains(Facts::BRANCH) || format == Format::Pseudo && op != fence;
            }
            _ if flags.contains(Flags::READ_ONLY) => {}
            Role::VectorLoad => self.graph.follow(for_vector_loads, position),
            Role::SharedLoad => self.graph.follow(for_shared_loads, position),
            _ => {}
        }
        if is_vector_load {
            self.vector_loads += 1;
            self.loaded += u32::from(self.ir.operand(inst, 0).width);
        }
        if needs.stops_all {
            self.barriers.for_all = position;
        }
        if needs.stops_all || needs.stops_lanes {
            (self.barriers.for_lanes, needs.is_pinned) = (position, true);
        }
        if needs.is_pinned || needs.is_reluctant && role == Role::Filler {
            self.graph.nodes[position as usize].role =
                if needs.is_pinned { Role::Pinned } else { Role::Reluctant };
        }
    }

    #[inline]
    fn follow_operands(&mut self, pressure: &mut Pressure, position: u32, needs: &mut Needs) {
        let (ir, inst) = (self.ir, pressure.insts[position as usize]);
        let (for_lanes, mut followed) = (self.barriers.for_lanes, NONE);
        for &operand in ir.operands(inst).iter().rev() {
            if operand.kind == OperandKind::Register && !is_inline_constant(operand) {
                // EXEC, M0, registers of the whole wave, and those of scratch, which are never written.
                needs.lanes = true;
                needs.stops_lanes |= operand.is_written() || operand.payload >= FIRST_WHOLE_WAVE;
            }
            let Some(value) = operand.as_value() else { continue };
            pressure.access(ir, operand, position, |unit| {
                needs.lanes |= usize::from(unit.file) == VECTOR_FILE;
                if unit.last_write != followed && unit.last_write < position {
                    followed = unit.last_write;
                    self.graph.follow(followed, position);
                    needs.is_behind_lanes |= usize::from(unit.file) == VECTOR_FILE && followed >= for_lanes;
                }
                // A write follows the one read of the old content. After several, it stays where it is.
                if operand.is_written() && unit.last_write < position {
                    self.graph.follow(unit.last_access, position);
                    needs.is_pinned |= unit.access_before > unit.last_write;
                    needs.is_reluctant |= !operand.is_read();
                }
            });
            if self.placements[value].constraint != Constraint::Fixed {
                needs.is_reluctant |=
                    operand.is_written() && ir.op(inst) == Op::Move && ir.ty(value).register_count() > 4;
            } else if ir.ty(value).register_class() == MASK {
                self.graph.follow(std::mem::replace(&mut self.barriers.vcc_access, position), position);
                needs.is_reluctant |= operand.is_written();
            } else {
                // An argument stays in its register only if it is copied ahead of everything else.
                needs.stops_all = true;
            }
        }
    }

    /// The cycles until the next instruction can start, and until one that depends on this can.
    #[inline]
    fn timing(&self, inst: InstId) -> (u8, u16) {
        let (op, operands) = (self.ir.op(inst), self.ir.operands(inst));
        let class = |operand: Operand| operand.as_value().map(|value| self.ir.ty(value).register_class());
        let timing = match (op, operands) {
            (Op::Move, &[to, from]) if class(to) != class(from) => {
                self.timings.of(if class(to) == Some(VECTOR) { v_mov_b32 } else { s_mov_b32 }, operands)
            }
            _ if row(op).format == Format::Pseudo => return (0, 0),
            _ => self.timings.of(op, operands),
        };
        let is_store = row(op).facts.contains(Facts::EFFECT) && !operands.iter().any(|own| own.is_written());
        (timing.issue as u8, if is_store { timing.issue } else { timing.latency })
    }

    #[inline]
    fn order_scc(&mut self, position: u32, facts: Facts) {
        let Barriers { scc_write, scc_read, .. } = self.barriers;
        self.graph.follow(scc_read, position);
        if facts.contains(Facts::READS_SCC) {
            while let Some(idle) = self.idle_scc_writes.pop() {
                self.graph.follow(idle, scc_write);
            }
            self.graph.follow(scc_write, position);
            self.barriers.scc_read = position;
        }
        if facts.contains(Facts::WRITES_SCC) {
            self.idle_scc_writes.push(position);
            self.barriers.scc_write = position;
        }
    }
}
