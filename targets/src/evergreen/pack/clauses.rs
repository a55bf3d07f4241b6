//! Puts each instruction into the earliest clause and bundle that has room, behind all that it depends on.

use std::ops::Range;

use arrayvec::ArrayVec;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::Origin;

use super::bundle::{Bundle, Input, Request, Results};
use crate::evergreen::isa::opcodes::{clause, control};
use crate::evergreen::isa::{Control, Export, Fetch};
use crate::evergreen::machine::Fixed;

/// In pairs of dwords.
const MOST_SLOTS: u32 = 128;
const MOST_FETCHES: usize = 16;
/// How far back an instruction looks for room.
const RECENT_CLAUSES: usize = 8;
const RECENT_BUNDLES: usize = 24;

/// What instructions depend on: the channels, and behind them these.
pub mod state {
    pub const MEMORY: usize = 512;
    pub const SHARED_MEMORY: usize = 513;
    pub const INDICES: usize = 514;
    pub const COUNT: usize = 515;
}

/// A control-flow instruction, with the bundles or fetches that it starts.
pub struct Clause<'b> {
    pub control: Control,
    pub origin: Origin,
    pub bundles: Vec<'b, &'b mut Bundle>,
    pub fetches: Vec<'b, (Fetch, Origin)>,
    /// In pairs of dwords.
    pub size: u32,
}

/// A clause, counted from 1, and a bundle of it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Time(u32);

impl Time {
    #[inline]
    fn new(clause: usize, bundle: usize) -> Self {
        Self(((clause as u32 + 1) << 8) + bundle as u32)
    }

    #[inline]
    fn next_bundle(self) -> Self {
        Self(self.0 + 1)
    }

    /// The index of the clause behind its own.
    #[inline]
    fn next_clause(self) -> usize {
        self.0 as usize >> 8
    }
}

#[derive(Clone, Copy, Default)]
struct Accessed {
    read: Time,
    written: Time,
}

pub struct Clauses<'b> {
    pub list: Vec<'b, Clause<'b>>,
    /// The first clause that may still grow.
    floor: usize,
    accessed: &'b mut [Accessed],
    bump: &'b Bump,
}

/// Calls `visit` with each place that an instruction reads, or writes.
#[inline(always)]
fn each_read(request: &Request, mut visit: impl FnMut(usize)) {
    for input in request.inputs() {
        match *input {
            Input::Fixed(Fixed::Channel(number)) => visit(number.into()),
            Input::Fixed(Fixed::Relative(first)) => {
                (0..request.reach.into()).for_each(|row: usize| visit(usize::from(first) + 4 * row))
            }
            _ => {}
        }
    }
}

#[inline(always)]
fn writes(Request { alu, reach, .. }: &Request) -> impl Iterator<Item = usize> + use<> {
    let first = 4 * usize::from(alu.register) + usize::from(alu.channel);
    (0..if alu.is_relative { *reach } else { alu.writes.into() }).map(move |row| first + 4 * usize::from(row))
}

impl<'b> Clauses<'b> {
    pub fn new(bump: &'b Bump) -> Self {
        let accessed = bump.alloc_slice_fill_default(state::COUNT);
        Self { list: Vec::with_capacity_in(16, bump), floor: 0, accessed, bump }
    }

    /// Nothing that comes later goes into the clauses so far.
    pub fn seal(&mut self) {
        self.floor = self.list.len();
    }

    pub fn push(&mut self, control: Control, origin: Origin) -> usize {
        let (bundles, fetches) = (Vec::new_in(self.bump), Vec::new_in(self.bump));
        self.list.push(Clause { control, origin, bundles, fetches, size: 0 });
        self.list.len() - 1
    }

    pub fn flow(&mut self, opcode: u8, origin: Origin) -> usize {
        self.push(Control::Flow { opcode, address: 0, count: 0, pops: 0, ends_program: false }, origin)
    }

    fn first_open(&self) -> usize {
        self.floor.max(self.list.len().saturating_sub(RECENT_CLAUSES))
    }

    /// Sources are read before any slot of the bundle writes.
    #[inline(always)]
    fn earliest(&self, request: &Request, mut time: Time) -> Time {
        each_read(request, |place| time = time.max(self.accessed[place].written.next_bundle()));
        for Accessed { read, written } in writes(request).map(|place| self.accessed[place]) {
            time = time.max(read).max(written.next_bundle());
        }
        time
    }

    #[inline(always)]
    fn note(&mut self, request: &Request, time: Time) {
        each_read(request, |place| self.accessed[place].read = self.accessed[place].read.max(time));
        writes(request).for_each(|place| self.accessed[place].written = time);
    }

    /// Calls `place` with each ALU clause from a time on, and its first bundle to try, until one has room.
    #[inline(always)]
    fn search(
        &mut self,
        from: Time,
        origin: Origin,
        mut place: impl FnMut(&mut Clause<'b>, usize) -> Option<usize>,
    ) -> Option<Time> {
        let (first, mut bundle) = (from.next_clause() - 1, from.0 as usize & 0xff);
        let end = self.list.len();
        for index in first.min(end)..=end {
            if index == end {
                self.push(
                    Control::Alu { opcode: clause::ALU, address: 0, count: 0, locks: Default::default() },
                    origin,
                );
            }
            if let Some(position) = place(&mut self.list[index], std::mem::take(&mut bundle)) {
                return Some(Time::new(index, position));
            }
        }
        None
    }

    /// `None` if no bundle can hold the instruction.
    pub fn alu(&mut self, request: &Request, changed: Option<usize>) -> Option<()> {
        let mut from = self.earliest(request, Time::new(self.first_open(), 0));
        if let Some(changed) = changed {
            from = from.max(self.accessed[changed].written.next_bundle());
        }
        let time = self.place(request, from)?;
        changed.into_iter().for_each(|changed| self.accessed[changed].written = time);
        Some(())
    }

    /// An instruction that must be in the last bundle of all so far. Returns its clause.
    pub fn last(&mut self, request: &Request) -> Option<usize> {
        let end = self.list.last().map_or(0, |last| last.bundles.len().saturating_sub(1));
        let last = Time::new(self.list.len().saturating_sub(1), end).max(Time::new(self.floor, 0));
        let time = self.place(request, self.earliest(request, last))?;
        self.seal();
        Some(time.next_clause() - 1)
    }

    #[inline]
    fn place(&mut self, request: &Request, from: Time) -> Option<Time> {
        let bump = self.bump;
        let time = self.search(from, request.origin, |clause, first| {
            let Clause { control: Control::Alu { locks, .. }, bundles, size, .. } = clause else {
                return None;
            };
            // An instruction brings at most two pairs of literals.
            let (end, has_room) = (bundles.len(), *size + 3 <= MOST_SLOTS);
            let mut positions =
                first.min(end).max(end.saturating_sub(RECENT_BUNDLES))..end + usize::from(has_room);
            positions.find(|&position| {
                let before = position.checked_sub(1).map_or(Results::NONE, |before| bundles[before].results);
                if position == end {
                    bundles.push(bump.alloc(Bundle::EMPTY));
                }
                let slot = bundles[position].slot_for(request).filter(|_| has_room);
                let growth = slot.and_then(|slot| bundles[position].add(request, slot, before, locks));
                if growth.is_none() && position == end {
                    bundles.pop();
                }
                growth.inspect(|growth| *size += growth).is_some()
            })
        })?;
        self.note(request, time);
        Some(time)
    }

    /// Instructions that need new bundles in a row, in one clause. Each comes with its bundle, from 0.
    pub fn run(&mut self, requests: &[(usize, Request)], changed: Option<usize>) -> Option<()> {
        let mut from = Time::new(self.first_open(), 0);
        from = requests.iter().fold(from, |from, (_, request)| self.earliest(request, from));
        if let Some(Accessed { read, written }) = changed.map(|changed| self.accessed[changed]) {
            from = from.max(read).max(written);
        }
        let bump = self.bump;
        let start = self.search(from, requests[0].1.origin, |clause, _| {
            let Clause { control: Control::Alu { locks, .. }, bundles, size, .. } = clause else {
                return None;
            };
            let (mut new, mut new_locks, mut new_size) = (ArrayVec::<Bundle, 2>::new(), *locks, *size);
            for &(position, ref request) in requests {
                new.extend((position == new.len()).then_some(Bundle::EMPTY));
                let slot = new[position].slot_for(request)?;
                new_size += new[position].add(request, slot, Results::NONE, &mut new_locks)?;
            }
            (new_size <= MOST_SLOTS).then(|| {
                (*locks, *size) = (new_locks, new_size);
                bundles.extend(new.iter().map(|&bundle| bump.alloc(bundle)));
                bundles.len() - new.len()
            })
        })?;
        let time_of = |position: usize| Time(start.0 + position as u32);
        requests.iter().for_each(|&(position, ref request)| self.note(request, time_of(position)));
        let end = time_of(requests[requests.len() - 1].0);
        changed.into_iter().for_each(|changed| self.accessed[changed].written = end);
        Some(())
    }

    /// Fetches that share a clause. None may read what an earlier one of the clause has written.
    pub fn fetch(&mut self, fetches: &[Fetch], origin: Origin, reads: &[usize], writes: Range<usize>) {
        let behind_sources = reads.iter().map(|&place| self.accessed[place].written.next_clause());
        let with_readers = self.accessed[writes.clone()]
            .iter()
            .map(|own| own.read.max(own.written).next_clause().saturating_sub(1));
        let first = behind_sources.chain(with_readers).fold(self.first_open(), usize::max);
        let has_room =
            |&index: &usize| (1..=MOST_FETCHES - fetches.len()).contains(&self.list[index].fetches.len());
        let index = (first..self.list.len()).find(has_room).unwrap_or_else(|| self.flow(control::TC, origin));
        self.list[index].fetches.extend(fetches.iter().map(|&fetch| (fetch, origin)));
        self.list[index].size += 2 * fetches.len() as u32;
        self.note_clause(index, reads, writes);
    }

    pub fn export(&mut self, export: Export, origin: Origin, reads: &[usize]) {
        let index = self.push(Control::Export(export), origin);
        self.note_clause(index, reads, state::MEMORY..state::MEMORY + 1);
    }

    pub fn await_stores(&mut self, origin: Origin) {
        let index = self.flow(control::WAIT_ACK, origin);
        self.note_clause(index, &[], state::MEMORY..state::MEMORY + 1);
    }

    fn note_clause(&mut self, index: usize, reads: &[usize], writes: Range<usize>) {
        let time = Time::new(index, 0);
        reads.iter().for_each(|&place| self.accessed[place].read = self.accessed[place].read.max(time));
        self.accessed[writes].iter_mut().for_each(|own| own.written = time);
    }
}
