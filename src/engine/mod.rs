//! The batch engine. Each thread reads its own input, fills a batch, compiles it in its own world, and
//! writes its own output. Only finished rows pass through a lock, a batch at a time.

pub mod allocator;
pub mod interrupt;
mod memo;
mod sequencer;
pub mod threads;
pub mod trace;

use std::mem::ManuallyDrop;
use std::sync::Arc;

use shoal_components::job::{Job, Options, Outcome};
use shoal_targets::{Target, Worker};

use self::memo::{Lookup, Memo};
pub use self::sequencer::map_in_order;
use self::sequencer::{Claim, Finished, Sequencer, Ticket};
use self::threads::Threads;
use crate::error::{Error, Result};
use crate::input::{Label, Plan, Problem, Selection, Task, TaskReader};
use crate::limits;
use crate::output::console;
use crate::output::statistics::Status;
use crate::store::digest::{Digest, Fingerprint};
use crate::store::{Store, StoreReader};

/// Results that needed no compiling are delivered this many at a time.
const DELIVERY_SIZE: usize = 64;

/// How a task came by its outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Compiled,
    Duplicate,
    Stored,
    /// It could not be read.
    Input,
    /// It is no shader at all.
    Unusable,
}

/// What a command does with outcomes. `finish` runs on the workers, in any order.
pub trait Consumer: Sync {
    /// Each thread has its own.
    type Scratch: Default;
    type Row: Send;

    /// Fewer of such rows may wait in memory for an earlier one.
    fn rows_hold_code(&self) -> bool {
        false
    }

    /// Whether `finish` looks at the code, rather than only at the statistics.
    fn needs_code(&self) -> bool;

    fn finish(
        &self,
        scratch: &mut Self::Scratch,
        label: Label,
        outcome: &Outcome,
        origin: Origin,
    ) -> Result<Self::Row>;

    /// The row of a unit that has no tasks.
    fn finish_empty(&self, _unit: usize) -> Option<Self::Row> {
        None
    }
}

pub struct Engine<'a> {
    pub plan: &'a Plan,
    pub selection: &'a Selection,
    pub target: Target,
    pub options: &'a Options,
    pub store: Option<&'a Store>,
}

type Waiter = (Ticket, Label);

impl Engine<'_> {
    /// `sink` gets the rows in the input's order.
    pub fn run<C: Consumer>(
        &self,
        threads: &Threads,
        consumer: &C,
        mut sink: impl FnMut(C::Row) -> Result<()> + Send,
    ) -> Result<()> {
        let context = Digest::of(&(self.target, self.options, self.store.map(Store::build)));
        let fingerprint =
            if self.store.is_some() { Fingerprint::Lasting } else { Fingerprint::for_this_run() };
        // The process ends with the run, which frees the results and the worlds faster than dropping them.
        let memo = ManuallyDrop::new(Memo::new());
        let lookahead = if consumer.rows_hold_code() { 1 << 13 } else { 1 << 16 };
        let result = Sequencer::new(&self.plan.weights, lookahead, &mut sink).run(threads, |sequencer| {
            let mut lane = Lane {
                engine: self,
                consumer,
                memo: &memo,
                context,
                reader: TaskReader::new(self.plan, self.selection).fingerprinting(fingerprint.clone()),
                store: self.store.map(Store::reader).transpose()?,
                worker: None,
                batch: Batch::default(),
                scratch: C::Scratch::default(),
                finished: Vec::new(),
            };
            lane.run(sequencer)
        });
        // What was compiled before an error or an interrupt is kept too.
        let saved = self.store.map_or(Ok(()), Store::flush);
        result.and(saved).inspect(|()| self.selection.specialization.warn_of_unmet())
    }
}

#[derive(Default)]
struct Batch {
    jobs: Vec<Job>,
    owners: Vec<(Digest, Waiter)>,
    words: usize,
}

/// One thread's share of a run.
struct Lane<'a, C: Consumer> {
    engine: &'a Engine<'a>,
    consumer: &'a C,
    memo: &'a Memo<Waiter>,
    context: Digest,
    reader: TaskReader<'a>,
    store: Option<StoreReader<'a>>,
    /// Made on first use: a run that finds everything in the store needs none.
    worker: Option<ManuallyDrop<Worker>>,
    batch: Batch,
    scratch: C::Scratch,
    finished: Finished<C::Row>,
}

impl<C: Consumer> Lane<'_, C> {
    fn run(&mut self, sequencer: &Sequencer<C::Row>) -> Result<()> {
        loop {
            match sequencer.claim()? {
                Claim::Unit(unit) => self.take_unit(unit, sequencer)?,
                Claim::Ahead(unit) => {
                    self.compile_batch(sequencer)?;
                    if sequencer.wait(unit) {
                        self.take_unit(unit, sequencer)?;
                    }
                }
                Claim::End => return self.compile_batch(sequencer),
            }
            if self.finished.len() >= DELIVERY_SIZE {
                self.release_store()?;
                sequencer.deliver(&mut self.finished)?;
            }
        }
    }

    fn take_unit(&mut self, unit: usize, sequencer: &Sequencer<C::Row>) -> Result<()> {
        let tasks = self.reader.tasks(unit);
        let count = tasks.len();
        if count == 0 {
            self.finished.push((Ticket::new(unit, 0, 0), self.consumer.finish_empty(unit)));
        }
        for (index, task) in tasks.into_iter().enumerate() {
            self.take_task(Ticket::new(unit, index, count), task)?;
            if limits::is_batch_full(self.batch.jobs.len(), self.batch.words) {
                self.compile_batch(sequencer)?;
                interrupt::check()?;
            }
        }
        Ok(())
    }

    fn take_task(&mut self, ticket: Ticket, Task { label, shader }: Task) -> Result<()> {
        let shader = match shader {
            Ok(shader) => shader,
            Err(problem) => {
                let problem = problem.unless_of_host(&label.name)?;
                let origin = if problem.is_shader { Origin::Input } else { Origin::Unusable };
                return self.finish((ticket, label), &failed(problem), origin);
            }
        };
        let key = shader.digest(&self.context);
        let waiter = match self.memo.look_up(key, (ticket, label)) {
            Lookup::Known(outcome, waiter) => return self.finish(waiter, &outcome, Origin::Duplicate),
            Lookup::Queued => return Ok(()),
            Lookup::New(waiter) => waiter,
        };
        if let Some(store) = &mut self.store
            && let Some(outcome) = store.find(key)?
        {
            return self.complete(key, waiter, outcome, Origin::Stored);
        }
        match self.reader.job(shader) {
            Ok(job) => {
                self.batch.words += job.source.weight();
                self.batch.jobs.push(job);
                self.batch.owners.push((key, waiter));
                Ok(())
            }
            Err(problem) => {
                let outcome = failed(problem.unless_of_host(&waiter.1.name)?);
                self.complete(key, waiter, outcome, Origin::Input)
            }
        }
    }

    /// Afterwards this thread holds nothing that another could be waiting for.
    fn compile_batch(&mut self, sequencer: &Sequencer<C::Row>) -> Result<()> {
        self.release_store()?;
        let Batch { jobs, owners, words } = std::mem::take(&mut self.batch);
        if !jobs.is_empty() {
            let _span = tracing::debug_span!("batch", jobs = jobs.len(), words).entered();
            let Engine { target, options, .. } = *self.engine;
            let outcomes =
                self.worker.get_or_insert_with(|| ManuallyDrop::new(Worker::new(target, options))).run(&jobs);
            for ((key, waiter), outcome) in owners.into_iter().zip(outcomes) {
                if outcome.failure.as_ref().is_some_and(limits::is_out_of_memory) {
                    return Err(Error::file(waiter.1.name.as_ref(), "the host is out of memory"));
                }
                if let Some(store) = self.engine.store {
                    store.save(key, &outcome)?;
                }
                self.complete(key, waiter, outcome, Origin::Compiled)?;
            }
        }
        sequencer.deliver(&mut self.finished)
    }

    fn complete(&mut self, key: Digest, first: Waiter, mut outcome: Outcome, origin: Origin) -> Result<()> {
        if !self.consumer.needs_code() {
            (outcome.product.bytes, outcome.product.interface) = Default::default();
        }
        let outcome = Arc::new(outcome);
        let duplicates = self.memo.complete(key, &outcome);
        self.finish(first, &outcome, origin)?;
        duplicates.into_iter().try_for_each(|waiter| self.finish(waiter, &outcome, Origin::Duplicate))
    }

    fn finish(&mut self, (ticket, label): Waiter, outcome: &Outcome, origin: Origin) -> Result<()> {
        tracing::debug!(status = Status::of(outcome).name(), ?origin, "{}", console::printable(&label.name));
        let row = self.consumer.finish(&mut self.scratch, label, outcome, origin)?;
        self.finished.push((ticket, Some(row)));
        Ok(())
    }

    fn release_store(&mut self) -> Result<()> {
        self.store.as_mut().map_or(Ok(()), StoreReader::release)
    }
}

fn failed(problem: Problem) -> Outcome {
    Outcome { failure: Some(problem.failure), ..Outcome::default() }
}
