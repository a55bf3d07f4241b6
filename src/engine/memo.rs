//! Recent results and jobs under way, shared by all threads, so that a duplicate is not compiled again.

use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ahash::AHashMap;
use shoal_components::job::{Outcome, Product};

use crate::store::digest::Digest;

const SHARDS: usize = 64;

/// Results stay for one or two generations, so 64 MiB is the most that they take.
const GENERATION_BYTES: usize = (32 << 20) / SHARDS;

/// What a result takes beside its code.
const RESULT_BYTES: usize = 256;

pub enum Lookup<W> {
    Known(Arc<Outcome>, W),
    /// Another thread has the job, and will get the waiter from `complete`.
    Queued,
    /// The caller must do the job, and then call `complete`.
    New(W),
}

pub struct Memo<W> {
    shards: [Mutex<Shard<W>>; SHARDS],
}

/// Aligned, so that no two locks share a cache line.
#[repr(align(128))]
struct Shard<W> {
    under_way: AHashMap<Digest, Vec<W>>,
    young: AHashMap<Digest, Arc<Outcome>>,
    old: AHashMap<Digest, Arc<Outcome>>,
    young_bytes: usize,
}

impl<W> Memo<W> {
    pub fn new() -> Self {
        let shard = || Shard {
            under_way: AHashMap::new(),
            young: AHashMap::new(),
            old: AHashMap::new(),
            young_bytes: 0,
        };
        Self { shards: std::array::from_fn(|_| Mutex::new(shard())) }
    }

    pub fn look_up(&self, key: Digest, waiter: W) -> Lookup<W> {
        let mut shard = self.shard(key);
        if let Some(outcome) = shard.young.get(&key) {
            return Lookup::Known(outcome.clone(), waiter);
        }
        if let Some(outcome) = shard.old.remove(&key) {
            shard.remember(key, outcome.clone());
            return Lookup::Known(outcome, waiter);
        }
        match shard.under_way.entry(key) {
            Entry::Occupied(waiters) => {
                waiters.into_mut().push(waiter);
                Lookup::Queued
            }
            Entry::Vacant(vacant) => {
                vacant.insert(Vec::new());
                Lookup::New(waiter)
            }
        }
    }

    pub fn complete(&self, key: Digest, outcome: &Arc<Outcome>) -> Vec<W> {
        let mut shard = self.shard(key);
        shard.remember(key, outcome.clone());
        shard.under_way.remove(&key).unwrap_or_default()
    }

    fn shard(&self, key: Digest) -> MutexGuard<'_, Shard<W>> {
        self.shards[key.prefix() as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<W> Shard<W> {
    fn remember(&mut self, key: Digest, outcome: Arc<Outcome>) {
        if self.young_bytes > GENERATION_BYTES {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
            self.young_bytes = 0;
        }
        let Product { bytes, interface, dumps, .. } = &outcome.product;
        let interface_bytes = interface.as_ref().map_or(0, String::capacity);
        self.young_bytes += RESULT_BYTES + bytes.capacity() + interface_bytes + dumps.len();
        self.young.insert(key, outcome);
    }
}
