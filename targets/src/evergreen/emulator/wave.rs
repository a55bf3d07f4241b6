//! The state of one wave: registers, masks, and the control-flow stack.

use std::collections::BTreeMap;

use shoal_systems::reference::environment::{BufferId, Invocation};

use super::rules::demand;
use crate::emulation::bits::{LANES, Tracked, field, lanes};
use crate::emulation::fault::{Cause, Checked, FaultKind, illegal};
use crate::evergreen::abi::{Interface, MAX_REGISTERS};

pub const CLAUSE_TEMPORARIES: u32 = MAX_REGISTERS;
pub const UNDEFINED: Tracked = Tracked::NEVER_WRITTEN;

/// One value for each lane.
pub type Channel = [Tracked; LANES];
pub type Vector = [Tracked; 4];

pub fn known(bits: u32) -> Tracked {
    Tracked::known(bits.into())
}

pub fn defined(value: Tracked) -> Option<u32> {
    (value.undefined == 0).then_some(value.value as u32)
}

pub fn known_if(bits: Option<u32>) -> Tracked {
    bits.map_or(UNDEFINED, known)
}

pub fn selects(fields: u32) -> [u32; 4] {
    [0, 3, 6, 9].map(|first| field(fields.into(), first, 3))
}

/// Nothing, for the select that masks.
pub fn select(vector: &Vector, select: u32) -> Checked<Option<Tracked>> {
    Ok(match select {
        0..4 => Some(vector[select as usize]),
        4 => Some(known(0)),
        5 => Some(known(1f32.to_bits())),
        6 => return Err(illegal("select 6 is reserved")),
        _ => None,
    })
}

/// The lanes of every quad that has one of these.
pub fn whole_quads(mask: u64) -> u64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111) * 15
}

pub fn bad_flow(problem: &str) -> Cause {
    FaultKind::BadControlFlow.because(problem)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Running,
    AtBarrier,
    Ended,
}

/// What a write has set out for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    Buffer(BufferId, usize),
    Scratch(u32),
    Returned(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receipt {
    Requested,
    Never,
}

pub struct Loop {
    /// The address of its `LOOP_END`.
    pub end: usize,
    pub entered: u64,
    pub broken: u64,
    pub continued: u64,
    /// How many pushes lie outside it.
    pub depth: usize,
}

pub struct Wave {
    pub number: u32,
    pub pc: usize,
    pub status: Status,
    pub active: u64,
    /// The lanes that are neither helpers nor killed.
    pub valid: u64,
    pub pushed: Vec<u64>,
    pub loops: Vec<Loop>,
    /// `CF_IDX0` and `CF_IDX1`.
    pub indices: [Option<u32>; 2],
    /// By lane and vector.
    pub scratch: BTreeMap<(usize, u32), Vector>,
    /// By RAT and lane.
    pub returned: BTreeMap<(usize, usize), Vector>,
    pub in_flight: BTreeMap<Destination, Receipt>,
    /// Among the launch's fragments.
    pub first_invocation: usize,
    pub invocations: Vec<Invocation>,
    /// A bit for each target.
    pub exported: u64,
    pub has_finished_exports: bool,
    /// The declared registers, and then the clause temporaries.
    channels: Vec<Channel>,
    stack_entries: u32,
}

impl Wave {
    pub fn new(interface: &Interface, number: u32, present: u64) -> Self {
        Self {
            number,
            pc: 0,
            status: Status::Running,
            active: present,
            valid: present,
            pushed: Vec::new(),
            loops: Vec::new(),
            indices: [None; 2],
            scratch: BTreeMap::new(),
            returned: BTreeMap::new(),
            in_flight: BTreeMap::new(),
            first_invocation: 0,
            invocations: Vec::new(),
            exported: 0,
            has_finished_exports: false,
            channels: vec![[UNDEFINED; LANES]; 4 * (interface.registers as usize + 4)],
            stack_entries: interface.stack_entries,
        }
    }

    /// `SE_ID` and `HW_WAVE_ID`. Neither starts from zero, so that leaving one out shows.
    pub fn hardware_ids(&self) -> [u32; 2] {
        [1, 3 + self.number % 128]
    }

    pub fn return_address(&self, lane: usize) -> u32 {
        let [engine, wave] = self.hardware_ids();
        (engine * 256 + wave) * LANES as u32 + lane as u32
    }

    pub fn declared_registers(&self) -> u32 {
        self.channels.len() as u32 / 4 - 4
    }

    fn place(&self, register: u32, channel: u32) -> Checked<usize> {
        let declared = self.declared_registers();
        let register = match register.checked_sub(CLAUSE_TEMPORARIES) {
            Some(temporary @ 0..4) => declared + temporary,
            _ if register < declared => register,
            _ => {
                return Err(
                    FaultKind::RegisterOutOfRange.because(format_args!("R{register} is not declared"))
                );
            }
        };
        Ok((4 * register + channel) as usize)
    }

    pub fn channel(&self, register: u32, channel: u32) -> Checked<&Channel> {
        Ok(&self.channels[self.place(register, channel)?])
    }

    pub fn channel_mut(&mut self, register: u32, channel: u32) -> Checked<&mut Channel> {
        let place = self.place(register, channel)?;
        Ok(&mut self.channels[place])
    }

    pub fn vector(&self, register: u32, lane: usize) -> Checked<Vector> {
        let first = self.place(register, 0)?;
        Ok([0, 1, 2, 3].map(|channel| self.channels[first + channel][lane]))
    }

    pub fn preload(&mut self, register: u32, channel: u32, value: impl Fn(usize) -> u32) {
        for lane in lanes(self.active) {
            self.channels[(4 * register + channel) as usize][lane] = known(value(lane));
        }
    }

    pub fn forget_temporaries(&mut self) {
        self.channels.iter_mut().rev().take(16).for_each(|channel| *channel = [UNDEFINED; LANES]);
    }

    /// What an index mode adds to a resource's number.
    pub fn index(&self, mode: u32) -> Checked<u32> {
        let Some(register) = mode.checked_sub(1) else { return Ok(0) };
        let index =
            self.indices.get(register as usize).ok_or_else(|| illegal("the index mode is reserved"))?;
        index.ok_or_else(|| FaultKind::UndefinedAddress.because("the index register is not set"))
    }

    pub fn require_arrival(&self, destination: Destination) -> Checked {
        let problem = "it reads what the wave has written, with no acknowledgement waited for";
        demand(!self.in_flight.contains_key(&destination), FaultKind::MissingWait, problem)
    }

    /// Those that have left this round of the innermost loop.
    pub fn departed(&self) -> u64 {
        self.loops.last().map_or(0, |inner| inner.broken | inner.continued)
    }

    pub fn check_stack(&self) -> Checked {
        let elements = 4 * self.loops.len() + self.pushed.len() + usize::from(!self.pushed.is_empty());
        let fits = elements <= 4 * self.stack_entries as usize;
        demand(fits, FaultKind::BadControlFlow, "the stack is deeper than the interface declares")
    }

    pub fn push(&mut self) -> Checked {
        self.pushed.push(self.active);
        self.check_stack()
    }

    /// The lanes of the last push that are still in the loop.
    pub fn top(&self) -> Checked<u64> {
        let own = &self.pushed[self.loops.last().map_or(0, |inner| inner.depth)..];
        Ok(own.last().ok_or_else(|| bad_flow("no push is on top of the stack"))? & !self.departed())
    }

    pub fn pop(&mut self, count: u32) -> Checked {
        for _ in 0..count {
            self.active = self.top()?;
            self.pushed.pop();
        }
        Ok(())
    }
}
