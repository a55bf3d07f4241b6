//! The worker threads. They start on first use, so that one small shader does not wait for them.

use std::cell::OnceCell;
use std::num::NonZeroUsize;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::allocator;
use crate::error::Result;

/// As much as the main thread has, so that no shader depends on the thread that it gets.
const STACK_BYTES: usize = 8 << 20;

pub struct Threads {
    requested: Option<NonZeroUsize>,
    count: OnceCell<usize>,
    pool: OnceCell<ThreadPool>,
}

impl Threads {
    /// Without a number, one for each core.
    pub fn new(requested: Option<NonZeroUsize>) -> Self {
        Self { requested, count: OnceCell::new(), pool: OnceCell::new() }
    }

    pub fn count(&self) -> usize {
        let available = || std::thread::available_parallelism().ok();
        *self.count.get_or_init(|| self.requested.or_else(available).map_or(1, NonZeroUsize::get))
    }

    /// How many threads to use for work that can keep `useful` of them busy.
    pub fn limit(&self, useful: usize) -> usize {
        if useful > 1 { useful.min(self.count()) } else { 1 }
    }

    fn pool(&self) -> Result<&ThreadPool> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool);
        }
        allocator::prepare_for_threads(self.count());
        let pool = ThreadPoolBuilder::new().num_threads(self.count()).stack_size(STACK_BYTES).build()?;
        Ok(self.pool.get_or_init(|| pool))
    }

    /// Runs `work` once on each of up to `useful` threads, this one among them.
    pub fn spread(&self, useful: usize, work: impl Fn() + Sync) -> Result<()> {
        match self.limit(useful) {
            1 => work(),
            count => self.pool()?.in_place_scope(|scope| {
                for _ in 1..count {
                    scope.spawn(|_| work());
                }
                work();
            }),
        }
        Ok(())
    }

    /// Maps `items` in order, in pieces of at least `piece` that each get a fresh state.
    pub fn map<Item: Send, State, Output: Send>(
        &self,
        items: Vec<Item>,
        piece: usize,
        new_state: impl Fn() -> State + Sync + Send,
        convert: impl Fn(&mut State, Item) -> Output + Sync + Send,
    ) -> Result<Vec<Output>> {
        if self.limit(items.len() / piece) == 1 {
            let mut state = new_state();
            return Ok(items.into_iter().map(|item| convert(&mut state, item)).collect());
        }
        Ok(self
            .pool()?
            .install(|| items.into_par_iter().with_min_len(piece).map_init(new_state, convert).collect()))
    }
}
