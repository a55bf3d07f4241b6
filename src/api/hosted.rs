//! For a host that keeps no compiler and no thread pool, as programs in other languages do.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};
use shoal_components::job;
use shoal_targets::{Target, Worker};

use super::{Compiler, Error, Options, Output, Shader};

/// For how many different settings the process keeps working memory.
const KEPT_SETTINGS: usize = 8;

struct Kept {
    settings: (Target, job::Options),
    idle_workers: Arc<Mutex<Vec<Worker>>>,
}

/// The most recently used is last.
static KEPT: Mutex<Vec<Kept>> = Mutex::new(Vec::new());

impl Compiler {
    /// As [`new`](Self::new), but it is cheap to make one for each shader: those with equal options share
    /// their working memory, which the process keeps for the eight settings that were used last.
    pub fn shared(options: Options) -> Self {
        let Self { options, idle_workers } = Self::new(options);
        let settings = (options.target, options.inner.clone());
        let mut all = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        let place = all.iter().position(|kept| kept.settings == settings);
        let kept = place.map_or(Kept { settings, idle_workers }, |place| all.remove(place));
        let idle_workers = kept.idle_workers.clone();
        if all.len() == KEPT_SETTINGS {
            all.remove(0);
        }
        all.push(kept);
        Self { options, idle_workers }
    }

    /// Compiles shaders on threads of its own, which have ended when it returns. It takes one for each
    /// core, or `threads` if that is fewer. If the system grants none, the calling thread does the work.
    pub fn compile_many(
        &self,
        shaders: &[Shader],
        threads: Option<NonZeroUsize>,
    ) -> Vec<Result<Output, Error>> {
        let useful = threads.map_or(usize::MAX, NonZeroUsize::get).min(shaders.len());
        let in_parallel = || {
            let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
            let compile = |pool: &ThreadPool| pool.install(|| self.compile_all(shaders.to_vec()).collect());
            ThreadPoolBuilder::new()
                .num_threads(useful.min(cores))
                .build_scoped(ThreadBuilder::run, compile)
                .ok()
        };
        let in_turn = || shaders.iter().map(|shader| self.compile(shader)).collect();
        (useful > 1).then(in_parallel).flatten().unwrap_or_else(in_turn)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::KEPT_SETTINGS;
    use crate::{Compiler, Options, Target};

    #[test]
    fn equal_settings_share_workers_until_others_displace_them() {
        let workers = |cap| Compiler::shared(Options::new(Target::Gfx900).max_registers(cap)).idle_workers;
        let (first, second) = (workers(30), workers(31));
        assert!(Arc::ptr_eq(&first, &workers(30)) && !Arc::ptr_eq(&first, &second));
        (32..).take(KEPT_SETTINGS - 1).for_each(|cap| drop(workers(cap)));
        assert!(Arc::ptr_eq(&first, &workers(30)) && !Arc::ptr_eq(&second, &workers(31)));
    }
}
