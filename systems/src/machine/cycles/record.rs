//! Shares the clock's time out among the instructions, for a profile.

use ahash::AHashMap;
use shoal_components::profile::Step;
use shoal_components::timing::{Timing, Trips};

#[derive(Default)]
pub struct Record {
    pub steps: Vec<Step>,
    /// The time up to which every cycle has its instruction.
    shared_out: u64,
    runs: f64,
    /// Of a loop whose first instruction is yet to come.
    trips: Option<Trips>,
    /// The accesses, by the time at which they arrive.
    arriving: AHashMap<u64, usize>,
}

impl Record {
    pub fn enter(&mut self, now: u64, runs: f64, trips: Option<Trips>) {
        (self.shared_out, self.runs, self.trips) = (now, runs, trips.or(self.trips));
    }

    /// An instruction whose waits ended at `ready`, and whose result arrives at `done`.
    #[cold]
    pub fn add(&mut self, timing: Timing, [ready, now, done]: [u64; 3]) {
        let mut stall = 0.0;
        if let Some(&access) = self.arriving.get(&ready) {
            stall = self.share_until(ready);
            self.steps[access].cycles += stall;
        }
        // Where arithmetic is done at the same time, the wait is for that.
        match timing.category.is_access() {
            true => self.arriving.insert(done, self.steps.len()),
            false => self.arriving.remove(&done),
        };
        let cycles = self.share_until(now);
        self.steps.push(Step { timing, runs: self.runs, trips: self.trips.take(), cycles, stall });
    }

    pub fn leave(&mut self, now: u64) {
        let rest = self.share_until(now);
        self.steps.last_mut().into_iter().for_each(|last| last.cycles += rest);
    }

    fn share_until(&mut self, time: u64) -> f64 {
        self.runs * (time - std::mem::replace(&mut self.shared_out, time)) as f64
    }
}
