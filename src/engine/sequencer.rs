//! Hands units of work to threads, large ones first, and passes their results on in the input's order.
//!
//! A thread that gets too far ahead of the oldest unfinished unit waits, which bounds memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::engine::interrupt;
use crate::engine::threads::Threads;
use crate::error::{Error, Result};
use crate::output::console::Progress;

/// Units of at least this many bytes are started ahead of their neighbours, or they would end last, alone.
const LARGE_UNIT_BYTES: u32 = 16 << 10;

/// A thread is worth starting for this many bytes of SPIR-V.
const BYTES_PER_THREAD: u64 = 48 << 10;

/// The place of one result among all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    unit: u32,
    index: u32,
    is_last: bool,
}

impl Ticket {
    /// For the result `index` of a unit's `count`.
    pub fn new(unit: usize, index: usize, count: usize) -> Self {
        Self { unit: unit as u32, index: index as u32, is_last: index + 1 >= count }
    }
}

/// Results that a thread has yet to deliver. A unit without any delivers one `None`.
pub type Finished<T> = Vec<(Ticket, Option<T>)>;

pub enum Claim {
    Unit(usize),
    /// The thread must finish and deliver all that it holds, and then `wait` for this unit.
    Ahead(usize),
    End,
}

pub struct Sequencer<'a, T> {
    order: Vec<u32>,
    lookahead: usize,
    useful_threads: usize,
    cursor: AtomicUsize,
    /// How many units have gone to the sink.
    passed_on: AtomicUsize,
    stopped: AtomicBool,
    queue: Mutex<Queue<'a, T>>,
    advanced: Condvar,
}

struct Queue<'a, T> {
    waiting: BTreeMap<Ticket, Option<T>>,
    next: (u32, u32),
    /// Absent while a thread feeds it. The others then leave their results, and go on.
    sink: Option<&'a mut (dyn FnMut(T) -> Result<()> + Send)>,
    progress: Progress<'a>,
    error: Option<Error>,
}

impl<T> Queue<'_, T> {
    fn pop_next(&mut self) -> Option<(Ticket, Option<T>)> {
        let first =
            self.waiting.first_entry().filter(|first| (first.key().unit, first.key().index) == self.next)?;
        let Ticket { unit, index, is_last } = *first.key();
        self.next = if is_last { (unit + 1, 0) } else { (unit, index + 1) };
        Some(first.remove_entry())
    }
}

impl<'a, T: Send> Sequencer<'a, T> {
    /// `weights` has each unit's size in bytes. At most `lookahead` units' results wait in memory.
    pub fn new(
        weights: &'a [u32],
        lookahead: usize,
        sink: &'a mut (dyn FnMut(T) -> Result<()> + Send),
    ) -> Self {
        let mut order: Vec<u32> = (0..weights.len() as u32).collect();
        // From the back, so that the last window, which decides the tail, is a whole one.
        for window in order.rchunks_mut(lookahead.div_ceil(4)) {
            window.sort_by_key(|&unit| Reverse(weights[unit as usize] / LARGE_UNIT_BYTES));
        }
        let bytes: u64 = weights.iter().copied().map(u64::from).sum();
        let progress = Progress::new(weights);
        Self {
            order,
            lookahead,
            useful_threads: weights.len().min(bytes.div_ceil(BYTES_PER_THREAD) as usize),
            cursor: AtomicUsize::new(0),
            passed_on: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
            queue: Mutex::new(Queue {
                waiting: BTreeMap::new(),
                next: (0, 0),
                sink: Some(sink),
                progress,
                error: None,
            }),
            advanced: Condvar::new(),
        }
    }

    /// Runs `work` on each thread. The first error stops them all.
    pub fn run(self, threads: &Threads, work: impl Fn(&Self) -> Result<()> + Sync) -> Result<()> {
        threads.spread(self.useful_threads, || {
            let _guard = StopOnPanic(&self);
            if let Err(error) = work(&self) {
                self.stop(Some(error));
            }
        })?;
        self.lock().error.take().map_or(Ok(()), Err)
    }

    pub fn claim(&self) -> Result<Claim> {
        interrupt::check()?;
        if self.stopped.load(Ordering::Relaxed) {
            return Ok(Claim::End);
        }
        Ok(match self.order.get(self.cursor.fetch_add(1, Ordering::Relaxed)) {
            Some(&unit) if self.is_ahead(unit as usize) => Claim::Ahead(unit as usize),
            Some(&unit) => Claim::Unit(unit as usize),
            None => Claim::End,
        })
    }

    fn is_ahead(&self, unit: usize) -> bool {
        unit >= self.passed_on.load(Ordering::Relaxed) + self.lookahead
    }

    /// Returns false if the run was stopped instead.
    pub fn wait(&self, unit: usize) -> bool {
        let is_stopped = || self.stopped.load(Ordering::Relaxed);
        drop(self.advanced.wait_while(self.lock(), |_| self.is_ahead(unit) && !is_stopped()));
        !is_stopped()
    }

    pub fn deliver(&self, finished: &mut Finished<T>) -> Result<()> {
        let mut queue = self.lock();
        let tickets = finished.iter().map(|(ticket, _)| ticket);
        queue.progress.finish_units(tickets.filter(|ticket| ticket.is_last).map(|ticket| ticket.unit));
        queue.waiting.extend(finished.drain(..));
        let Some(sink) = queue.sink.take() else { return Ok(()) };
        let _span = tracing::trace_span!("deliver").entered();
        while !self.stopped.load(Ordering::Relaxed) {
            finished.extend(std::iter::from_fn(|| queue.pop_next()));
            if finished.is_empty() {
                break;
            }
            drop(queue);
            finished.drain(..).filter_map(|(_, result)| result).try_for_each(&mut *sink)?;
            queue = self.lock();
            self.passed_on.store(queue.next.0 as usize, Ordering::Relaxed);
            self.advanced.notify_all();
        }
        queue.sink = Some(sink);
        Ok(())
    }

    fn stop(&self, error: Option<Error>) {
        let mut queue = self.lock();
        queue.error = queue.error.take().or(error);
        self.stopped.store(true, Ordering::Relaxed);
        self.advanced.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, Queue<'a, T>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Keeps the other threads from waiting for ever on one that has died.
struct StopOnPanic<'s, 'a, T: Send>(&'s Sequencer<'a, T>);

impl<T: Send> Drop for StopOnPanic<'_, '_, T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop(None);
        }
    }
}

/// Computes one result for each unit on all threads, and gives them to `sink` in order.
pub fn map_in_order<State, T: Send>(
    threads: &Threads,
    weights: &[u32],
    new_state: impl Fn() -> State + Sync,
    process: impl Fn(&mut State, usize) -> Result<T> + Sync,
    mut sink: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    const LOOKAHEAD: usize = 4096;
    Sequencer::new(weights, LOOKAHEAD, &mut sink).run(threads, |sequencer| {
        let (mut state, mut finished) = (new_state(), Vec::new());
        loop {
            let unit = match sequencer.claim()? {
                Claim::Unit(unit) => unit,
                Claim::Ahead(unit) if sequencer.wait(unit) => unit,
                _ => return Ok(()),
            };
            finished.push((Ticket::new(unit, 0, 1), Some(process(&mut state, unit)?)));
            sequencer.deliver(&mut finished)?;
        }
    })
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;

    use super::*;

    #[test]
    fn results_keep_their_order_and_threads_stay_near_the_slowest() {
        let weights: Vec<u32> = (0..20_000).map(|unit| unit * 7919 % 100_000).collect();
        let (furthest, mut seen) = (AtomicUsize::new(0), Vec::new());
        let process = |(): &mut (), unit| {
            if unit == 0 {
                std::thread::sleep(std::time::Duration::from_millis(100));
                assert!(furthest.load(Ordering::Relaxed) < 4096);
            }
            furthest.fetch_max(unit, Ordering::Relaxed);
            Ok(unit)
        };
        let sink = |unit| {
            seen.push(unit);
            Ok(())
        };
        map_in_order(&Threads::new(NonZeroUsize::new(4)), &weights, || (), process, sink).unwrap();
        assert!(seen.into_iter().eq(0..weights.len()));
    }

    #[test]
    fn an_error_stops_threads_that_wait() {
        let process = |(): &mut (), unit| if unit == 5 { Err(Error::usage("full")) } else { Ok(()) };
        let result = map_in_order(&Threads::new(NonZeroUsize::new(4)), &[999; 50_000], || (), process, Ok);
        assert_eq!(result.unwrap_err().to_string(), "full");
    }
}
