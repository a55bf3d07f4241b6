//! The cycle model: one wave runs once through the final code, and each block counts as often as it is expected to run.
//!
//! The walk and the clock know no target. For each instruction a target tells the [`Clock`] what it awaits, its
//! [`Timing`], and what it leaves under way.

mod record;

use std::ops::Range;

use bumpalo::Bump;
use shoal_components::timing::{Category, Frequency, Timing, Unit};
use shoal_components::{BlockId, ColumnRef, ReadIr};

use self::record::Record;

/// How many counters of accesses under way a target may have, and how many accesses each remembers.
const COUNTERS: usize = 4;
const DEPTH: usize = 64;
/// Longer than any latency.
const SETTLING: u64 = 1 << 16;

/// Sets the statistics of time, and the counts by category. `run` takes the clock through one block's
/// instructions, which name registers below `registers`.
#[inline(never)]
pub fn estimate_cycles(
    ir: &mut ReadIr,
    frequencies: ColumnRef<BlockId, Frequency>,
    registers: usize,
    bump: &Bump,
    mut run: impl FnMut(&ReadIr, BlockId, &mut Clock),
) {
    let mut clock = Clock::new(registers, bump);
    clock.record = ir.product.profile.is_some().then(Box::default);
    let (mut runs, mut cycles, mut busy) = (1.0, 0.0, [0.0; Unit::ALL.len()]);
    for block in ir.blocks_of(ir.shader.entry) {
        // A block that was split off from another has no place in the flow, and runs as often as that one.
        let frequency = ir.flow[block].reachable.then(|| frequencies[block]);
        let trips = frequency.and_then(|frequency| frequency.trips);
        runs = frequency.map_or(runs, |frequency| frequency.runs.into());
        // What was asked for ahead of a loop is awaited only once, and not on each trip.
        clock.now += if trips.is_some() { SETTLING } else { 0 };
        let start = clock.now;
        clock.record.iter_mut().for_each(|record| record.enter(start, runs, trips));
        run(ir, block, &mut clock);
        clock.now = clock.free.into_iter().fold(clock.now, u64::max);
        clock.record.iter_mut().for_each(|record| record.leave(clock.now));
        cycles += runs * (clock.now - start) as f64;
        for (total, own) in busy.iter_mut().zip(std::mem::take(&mut clock.busy)) {
            *total += runs * f64::from(own);
        }
    }
    // The casts saturate.
    let statistics = &mut ir.product.statistics;
    statistics.cycles = cycles.round() as u32;
    statistics.issue_cycles = busy.into_iter().fold(0.0, f64::max).round() as u32;
    statistics.by_category = clock.counts;
    if let Some((profile, record)) = ir.product.profile.as_mut().zip(clock.record) {
        (profile.steps, profile.busy) = (record.steps, busy);
    }
}

pub struct Clock<'b> {
    /// When the next instruction can start.
    now: u64,
    /// When the last instruction's result arrives.
    done: u64,
    /// By unit: when it takes the next instruction, and how long this block has kept it.
    free: [u64; Unit::ALL.len()],
    busy: [u32; Unit::ALL.len()],
    /// By register: when it has its value.
    ready: &'b mut [u64],
    /// By counter: how many accesses it has counted, and when the last ones arrive.
    counted: [usize; COUNTERS],
    arrivals: &'b mut [[u64; DEPTH]; COUNTERS],
    counts: [u32; Category::ALL.len()],
    record: Option<Box<Record>>,
}

impl<'b> Clock<'b> {
    fn new(registers: usize, bump: &'b Bump) -> Self {
        Self {
            now: 0,
            done: 0,
            free: Default::default(),
            busy: Default::default(),
            ready: bump.alloc_slice_fill_copy(registers, 0),
            counted: [0; COUNTERS],
            arrivals: bump.alloc_with(|| [[0; DEPTH]; COUNTERS]),
            counts: Default::default(),
            record: None,
        }
    }

    /// Waits until these registers have their values.
    #[inline(always)]
    pub fn await_registers(&mut self, registers: Range<usize>) {
        match self.ready.get(registers) {
            Some(&[only]) => self.now = self.now.max(only),
            several => several.into_iter().flatten().for_each(|&ready| self.now = self.now.max(ready)),
        }
    }

    /// Waits until at most `left` of a counter's accesses are under way.
    #[inline]
    pub fn await_counter(&mut self, counter: usize, left: usize) {
        if let Some(awaited) = self.counted[counter].checked_sub(left + 1).filter(|_| left < DEPTH) {
            self.now = self.now.max(self.arrivals[counter][awaited % DEPTH]);
        }
    }

    /// Waits for every access that was counted, as a wave does before it ends.
    pub fn await_all(&mut self) {
        (0..COUNTERS).for_each(|counter| self.await_counter(counter, 0));
    }

    /// Starts an instruction. It is called once for each, behind the waits.
    #[inline(always)]
    pub fn issue(&mut self, timing: &Timing) {
        let ready = self.now;
        let mut start = self.occupy(timing.unit, timing.busy, ready);
        if let Some((unit, busy)) = timing.second_unit {
            start = self.occupy(unit, busy, start);
        }
        (self.now, self.done) = (start + u64::from(timing.issue), start + u64::from(timing.latency));
        self.counts[timing.category as usize] += 1;
        if let Some(record) = &mut self.record {
            record.add(*timing, [ready, self.now, self.done]);
        }
    }

    #[inline(always)]
    fn occupy(&mut self, unit: Unit, cycles: u16, earliest: u64) -> u64 {
        let start = earliest.max(self.free[unit as usize]);
        self.free[unit as usize] = start + u64::from(cycles);
        self.busy[unit as usize] += u32::from(cycles);
        start
    }

    /// The last instruction writes these registers.
    #[inline(always)]
    pub fn write(&mut self, registers: Range<usize>) {
        match self.ready.get_mut(registers) {
            Some([only]) => *only = self.done,
            several => several.into_iter().for_each(|ready| ready.fill(self.done)),
        }
    }

    /// The last instruction is an access that a counter counts. Those of one counter arrive in order.
    #[inline]
    pub fn count(&mut self, counter: usize) {
        let (arrivals, number) = (&mut self.arrivals[counter], self.counted[counter]);
        arrivals[number % DEPTH] = self.done.max(arrivals[number.wrapping_sub(1) % DEPTH]);
        self.counted[counter] += 1;
    }
}
