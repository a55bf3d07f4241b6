//! Orders each block so that loads start early and no instruction waits while another could run.
//!
//! Needs selected code. It is a list scheduler that only ever lifts an instruction above earlier ones, and only
//! where there are registers for that. So where they are short, the order stays as it was.

mod graph;
mod queue;

use std::ops::Range;

use bumpalo::Bump;
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Reads};
use shoal_components::view::EditCode;
use shoal_components::{EditIr, Placement};

use self::graph::{Graph, Role};
use self::queue::Queue;
use super::pressure::Pressure;
use crate::amd::chips::Wave;
use crate::amd::isa::operands::{SCALAR_FILE, VECTOR_FILE};

/// How many instructions each kind may be lifted past.
const LOADS: [(Role, u32); 3] = [(Role::ScalarLoad, 128), (Role::VectorLoad, FAR), (Role::SharedLoad, NEAR)];
const FAR: u32 = 320;
const NEAR: u32 = 64;
/// The addresses of this many vector loads are made ahead of other work.
const LOADS_AHEAD: u32 = 4;
/// How many candidates of a kind are looked at in one step.
const TRIES: usize = 3;
/// Vector registers that other work leaves to the next load.
const RESERVE: i16 = 2;

pub fn schedule(mut code: EditCode, placements: Reads<Placement>, mut usage: PerShader<RegisterUse>) {
    code.each_shader(|ir, bump| {
        let mut pressure = Pressure::new(ir, bump);
        let graph = Graph::build(ir, &placements.of(ir), &mut pressure, bump);
        let budgets = Budgets::of(ir, usage.of(ir), &pressure, &graph);
        let mut scheduler = Scheduler::new(&pressure, graph, budgets, bump);
        pressure.blocks.iter().for_each(|(_, positions)| scheduler.order(ir, positions.clone()));
        Ok(())
    });
}

struct Budgets {
    /// By file, how many registers may be live at once.
    files: [u32; 2],
    /// The vector registers among them that cost waves, which only vector loads are worth.
    for_loads: u32,
}

impl Budgets {
    fn of(ir: &EditIr, usage: &RegisterUse, pressure: &Pressure, graph: &Graph) -> Self {
        let (wave, vectors, limit) = (Wave::of(ir), usage.files[VECTOR_FILE], ir.register_limit(VECTOR_FILE));
        let needed = pressure.peaks[VECTOR_FILE] + vectors.withheld;
        let free = vectors.affordable.max(wave.registers_for_same_waves(needed + 1)).min(limit);
        // Fewer waves with more loads under way in each keep the memory busier.
        let registers = match needed + graph.most_loaded > free {
            true => wave.registers_of_each(wave.chip.waves_for_loads).clamp(free, limit),
            false => free,
        };
        let gaps_between_tuples = 2 + registers / 16;
        let mut files = [0; 2];
        files[VECTOR_FILE] = registers.saturating_sub(vectors.withheld + gaps_between_tuples);
        files[SCALAR_FILE] = wave.scalar_budget(needed);
        Self { files, for_loads: registers - free }
    }
}

struct Scheduler<'s, 'b> {
    pressure: &'s Pressure<'b>,
    graph: Graph<'b>,
    queue: Queue<'b>,
    /// By file and position: the registers to spare there, with what has been lifted past it.
    room: [&'b mut [i16]; 2],
    for_loads: i16,
    /// The positions of the block from the first that has not been issued.
    rest: Range<u32>,
    vector_loads: u32,
    now: u32,
}

/// An instruction that can be issued now, and by file how many more registers are live where it passes.
#[derive(Clone, Copy)]
struct Choice {
    position: u32,
    growth: [i16; 2],
}

impl<'s, 'b> Scheduler<'s, 'b> {
    fn new(pressure: &'s Pressure<'b>, graph: Graph<'b>, budgets: Budgets, bump: &'b Bump) -> Self {
        let room = [0, 1].map(|file| {
            let spare = |&live: &i32| (budgets.files[file] as i32 - live).max(i16::MIN as i32 / 2) as i16;
            bump.alloc_slice_fill_iter(pressure.live[file].iter().map(spare))
        });
        let (queue, for_loads) = (Queue::new(pressure.insts.len(), bump), budgets.for_loads as i16);
        Self { pressure, graph, queue, room, for_loads, rest: 0..0, vector_loads: 0, now: 0 }
    }

    fn order(&mut self, ir: &mut EditIr, block: Range<u32>) {
        self.rest = block.clone();
        for (position, node) in block.clone().zip(&self.graph.nodes[block.start as usize..]) {
            if node.awaited == 0 {
                self.queue.add(position, node, self.now);
            }
        }
        while !self.rest.is_empty() {
            self.queue.admit(self.now, &self.graph.nodes);
            match self.choose(ir) {
                Some(choice) => self.issue(ir, choice),
                None => {
                    self.now = self.queue.next_time().min(self.graph.nodes[self.rest.start as usize].ready)
                }
            }
        }
    }

    /// Loads go first, then what they need, and then whatever comes first.
    #[inline]
    fn choose(&self, ir: &EditIr) -> Option<Choice> {
        let first = self.rest.start;
        let candidates = |role, reach: u32| self.queue.ready(role, first..self.rest.end.min(first + reach));
        let in_order = (self.graph.nodes[first as usize].ready <= self.now)
            .then_some(Choice { position: first, growth: [0; 2] });
        if in_order.is_some() && !self.queue.has_urgent() {
            return in_order;
        }
        let mut is_starved = false;
        for (role, reach) in LOADS {
            let Some(load) = candidates(role, reach).next() else { continue };
            match self.lift(ir, load, if role == Role::SharedLoad { self.for_loads } else { 0 }) {
                None => is_starved |= role == Role::VectorLoad,
                choice => return choice,
            }
        }
        let reserve = if is_starved { i16::MAX / 2 } else { RESERVE };
        let lift_address =
            |position: u32| match self.graph.nodes[position as usize].feeds.saturating_sub(self.vector_loads)
            {
                0 if !is_starved => self.lift(ir, position, 0),
                ..LOADS_AHEAD => self.lift(ir, position, reserve + RESERVE),
                _ if position < first + NEAR => self.lift(ir, position, reserve + RESERVE + self.for_loads),
                _ => None,
            };
        let lift_filler = |position| self.lift(ir, position, reserve + self.for_loads);
        (candidates(Role::Address, FAR).take(TRIES).find_map(lift_address))
            .or(in_order)
            .or_else(|| candidates(Role::Filler, NEAR).take(TRIES).find_map(lift_filler))
    }

    /// The choice of an instruction, if lifting it leaves `reserve` vector registers on its way.
    fn lift(&self, ir: &EditIr, position: u32, reserve: i16) -> Option<Choice> {
        let (mut growth, passed) = ([0; 2], self.rest.start as usize..position as usize);
        if passed.is_empty() {
            return Some(Choice { position, growth });
        }
        let is_issued = |earlier: u32| self.graph.nodes[earlier as usize].is_issued;
        for &operand in
            ir.operands(self.pressure.insts[position as usize]).iter().filter(|own| own.is_value())
        {
            for unit in &self.pressure.units[self.pressure.units_of(operand)] {
                growth[usize::from(unit.file)] += match (operand.is_read(), operand.is_written()) {
                    (false, _) => 1,
                    (true, false) => -i16::from(unit.end() == position && is_issued(unit.access_before)),
                    (true, true) => 0,
                };
            }
        }
        let has_room = |file: usize, reserve: i16| {
            let least =
                || self.room[file][passed.clone()].iter().fold(i16::MAX, |least, &own| least.min(own));
            growth[file] <= 0 || least() >= growth[file] + reserve
        };
        (has_room(VECTOR_FILE, reserve) && has_room(SCALAR_FILE, 0)).then_some(Choice { position, growth })
    }

    #[inline]
    fn issue(&mut self, ir: &mut EditIr, Choice { position, growth }: Choice) {
        let passed = self.rest.start as usize..position as usize;
        if !passed.is_empty() {
            ir.move_before(self.pressure.insts[passed.end], self.pressure.insts[passed.start]);
            for (room, growth) in self.room.iter_mut().zip(growth).filter(|own| own.1 != 0) {
                room[passed.clone()].iter_mut().for_each(|room| *room = room.saturating_sub(growth));
            }
        }
        let node = &mut self.graph.nodes[position as usize];
        node.is_issued = true;
        let (arrival, mut next) = (self.now + u32::from(node.latency), node.first_edge);
        self.now += u32::from(node.issue);
        self.vector_loads += u32::from(node.is_vector_load);
        self.queue.remove(position, node.role);
        while let Some(&(successor, following)) = self.graph.edges.get(next as usize) {
            next = following;
            let node = &mut self.graph.nodes[successor as usize];
            (node.awaited, node.ready) = (node.awaited - 1, node.ready.max(arrival));
            if node.awaited == 0 && successor < self.rest.end {
                self.queue.add(successor, node, self.now);
            }
        }
        while !self.rest.is_empty() && self.graph.nodes[self.rest.start as usize].is_issued {
            self.rest.start += 1;
        }
    }
}
