//! Times the compiler alone: the jobs are in memory, duplicates are compiled too, and nothing is written.

mod host;
pub mod page;
pub mod workload;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use shoal_components::FailureKind;
use shoal_components::job::{Job, Options, Outcome};
use shoal_targets::{Target, Worker};

use self::host::Host;
use crate::engine::threads::Threads;
use crate::engine::trace::Recorder;
use crate::error::{Error, Result};
use crate::limits;

/// How to measure.
pub struct Method {
    /// In rising order.
    pub thread_counts: Vec<usize>,
    pub repeats: usize,
    /// Of all repeats on one number of threads. Each repeat compiles every job at least once.
    pub duration: Duration,
}

#[derive(Serialize)]
pub struct Measurement {
    /// The shaders per second of the fastest run.
    pub score: f64,
    pub version: &'static str,
    pub host: Host,
    pub target: &'static str,
    pub shaders: usize,
    pub failed: usize,
    /// Of a stage that the target lacks.
    pub skipped: usize,
    pub input_bytes: u64,
    /// Of the output.
    pub instructions: u64,
    pub repeats: usize,
    /// BLAKE3 of every output, in the input's order.
    pub checksum: String,
    pub runs: Vec<Run>,
    /// On one thread, in the pipeline's order.
    pub passes: Vec<PassTime>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub each: Vec<ShaderTime>,
}

#[derive(Serialize)]
pub struct Run {
    pub threads: usize,
    /// For compiling every job once, in the median repeat.
    pub seconds: f64,
    pub shaders_per_second: f64,
    pub instructions_per_second: f64,
    pub bytes_per_second: f64,
    pub speedup: f64,
    /// From the fastest repeat to the slowest, as a share of the median.
    pub spread: f64,
    /// The most that was resident after any batch.
    pub peak_memory_bytes: usize,
}

#[derive(Serialize)]
pub struct PassTime {
    pub name: String,
    pub seconds: f64,
    pub share: f64,
}

#[derive(Serialize)]
pub struct ShaderTime {
    pub name: String,
    pub seconds: f64,
}

struct Bench<'a> {
    target: Target,
    options: &'a Options,
    jobs: &'a [Job],
    /// The heaviest first, so that none is left for the end.
    batches: Vec<Range<usize>>,
    /// How long one repeat goes on starting new rounds of all batches.
    stretch: Duration,
}

pub fn measure(target: Target, options: &Options, jobs: &[Job], method: &Method) -> Result<Measurement> {
    let (repeats, stretch) = (method.repeats, method.duration.div_f64(method.repeats as f64));
    let bench = Bench { target, options, jobs, batches: batches(jobs), stretch };
    let input_bytes = jobs.iter().map(|job| 4 * job.source.weight() as u64).sum();
    let mut measurement = Measurement {
        score: 0.0,
        version: env!("CARGO_PKG_VERSION"),
        host: Host::this(),
        target: target.name(),
        shaders: jobs.len(),
        failed: 0,
        skipped: 0,
        input_bytes,
        instructions: 0,
        repeats,
        checksum: String::new(),
        runs: Vec::new(),
        passes: bench.time_passes(),
        each: Vec::new(),
    };
    for &count in &method.thread_counts {
        let (threads, workers) = (Threads::new(NonZeroUsize::new(count)), Mutex::default());
        let peak_memory_bytes = bench.warm_up(&threads, &workers, &mut measurement)?;
        let mut times =
            (0..repeats).map(|_| bench.run(&threads, &workers, |_, _| {})).collect::<Result<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        let seconds = times[repeats / 2];
        measurement.score = measurement.score.max(jobs.len() as f64 / seconds);
        let one_thread = measurement
            .runs
            .first()
            .map_or(count as f64 * seconds, |first| first.threads as f64 * first.seconds);
        measurement.runs.push(Run {
            threads: count,
            seconds,
            shaders_per_second: jobs.len() as f64 / seconds,
            instructions_per_second: measurement.instructions as f64 / seconds,
            bytes_per_second: input_bytes as f64 / seconds,
            speedup: one_thread / seconds,
            spread: (times[repeats - 1] - times[0]) / seconds,
            peak_memory_bytes,
        });
    }
    Ok(measurement)
}

/// The median seconds of each job in a batch of its own. A repeat goes through all jobs, so none finds its
/// own data in the caches.
pub fn time_each(target: Target, options: &Options, jobs: &[Job], repeats: usize) -> Vec<f64> {
    let (mut worker, mut times) = (Worker::new(target, options), vec![Vec::new(); jobs.len()]);
    for _ in 0..repeats {
        for (job, times) in jobs.chunks(1).zip(&mut times) {
            let start = Instant::now();
            worker.run(job);
            times.push(start.elapsed().as_secs_f64());
        }
    }
    times.iter_mut().map(|times| *times.select_nth_unstable_by(repeats / 2, f64::total_cmp).1).collect()
}

fn batches(jobs: &[Job]) -> Vec<Range<usize>> {
    let (mut batches, mut start, mut words) = (Vec::new(), 0, 0);
    for (end, job) in (1..).zip(jobs) {
        words += job.source.weight();
        if limits::is_batch_full(end - start, words) || end == jobs.len() {
            batches.push((std::mem::take(&mut words), std::mem::replace(&mut start, end)..end));
        }
    }
    batches.sort_by_key(|batch| std::cmp::Reverse(batch.0));
    batches.into_iter().map(|batch| batch.1).collect()
}

impl Bench<'_> {
    /// One repeat. Returns the seconds of a round. `see` gets each batch's first job and its outcomes.
    fn run(
        &self,
        threads: &Threads,
        workers: &Mutex<Vec<Worker>>,
        see: impl Fn(usize, Vec<Outcome>) + Sync,
    ) -> Result<f64> {
        let (start, next) = (Instant::now(), AtomicUsize::new(0));
        let idle = || workers.lock().unwrap_or_else(PoisonError::into_inner);
        let goes_on = |taken: usize| {
            taken == 0 || !taken.is_multiple_of(self.batches.len()) || start.elapsed() < self.stretch
        };
        let take = || {
            next.try_update(Ordering::Relaxed, Ordering::Relaxed, |taken| goes_on(taken).then_some(taken + 1))
        };
        threads.spread(usize::MAX, || {
            let known = idle().pop();
            let mut worker = known.unwrap_or_else(|| Worker::new(self.target, self.options));
            while let Ok(taken) = take() {
                let batch = &self.batches[taken % self.batches.len()];
                see(batch.start, worker.run(&self.jobs[batch.clone()]));
            }
            idle().push(worker);
        })?;
        Ok(start.elapsed().as_secs_f64() / (next.into_inner() / self.batches.len()) as f64)
    }

    /// An untimed run that sums up the output. Returns the peak memory.
    fn warm_up(
        &self,
        threads: &Threads,
        workers: &Mutex<Vec<Worker>>,
        measurement: &mut Measurement,
    ) -> Result<usize> {
        let (results, peak) = (vec![OnceLock::new(); self.jobs.len()], AtomicUsize::new(0));
        self.run(threads, workers, |first, outcomes| {
            peak.fetch_max(
                memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem),
                Ordering::Relaxed,
            );
            for (result, Outcome { product, failure, .. }) in results[first..].iter().zip(outcomes) {
                result.get_or_init(|| {
                    (
                        blake3::hash(&product.bytes),
                        product.statistics.instructions,
                        failure.map(|failure| failure.kind()),
                    )
                });
            }
        })?;
        let mut hasher = blake3::Hasher::new();
        (measurement.instructions, measurement.failed, measurement.skipped) = (0, 0, 0);
        for (hash, instructions, failure) in results.into_iter().filter_map(OnceLock::into_inner) {
            hasher.update(hash.as_bytes());
            measurement.instructions += u64::from(instructions);
            match failure {
                Some(FailureKind::Skipped) => measurement.skipped += 1,
                Some(_) => measurement.failed += 1,
                None => {}
            }
        }
        let checksum = hasher.finalize().to_hex()[..32].to_owned();
        let earlier = std::mem::replace(&mut measurement.checksum, checksum);
        if !earlier.is_empty() && earlier != measurement.checksum {
            return Err(Error::usage(format!(
                "the output on {} threads differs from that on fewer",
                threads.count()
            )));
        }
        Ok(peak.into_inner())
    }

    fn time_passes(&self) -> Vec<PassTime> {
        let events = Recorder::record(|| {
            let mut worker = Worker::new(self.target, self.options);
            self.batches.iter().for_each(|batch| drop(worker.run(&self.jobs[batch.clone()])));
        });
        let total: f64 = events.iter().map(|event| event.duration).sum();
        let mut passes: Vec<PassTime> = Vec::new();
        for event in events {
            let (seconds, share) = (event.duration / 1e6, event.duration / total);
            match passes.iter_mut().find(|pass| pass.name == event.name) {
                Some(pass) => (pass.seconds, pass.share) = (pass.seconds + seconds, pass.share + share),
                None => passes.push(PassTime { name: event.name, seconds, share }),
            }
        }
        passes
    }
}
