//! How time and memory grow when a shader has ten times as much of one thing.
//!
//!     cargo bench -p shoal-properties --bench scaling [SHAPE]
//!
//! Each measurement runs in a process of its own, whose peak memory Linux reports.

use std::error::Error;
use std::process::{Command, ExitCode};
use std::time::Instant;

use shoal_components::job::Options;
use shoal_properties::shapes::{SHAPES, Shape};
use shoal_targets::{Target, Worker};

const MOST_GROWTH: f64 = 15.0;
const RUNS: usize = 3;
/// The two sizes take turns and the median turn counts, since a shared host keeps changing its speed.
const ROUNDS: usize = 15;

/// Prints the best time in seconds, and the peak memory in KiB.
fn measure(target: Target, shape: Shape, size: u32) -> Result<(), Box<dyn Error>> {
    let (jobs, mut worker) = (shape.jobs(size, target), Worker::new(target, &Options::default()));
    let mut best = f64::INFINITY;
    for _ in 0..RUNS {
        let start = Instant::now();
        worker.run(&jobs).into_iter().find_map(|outcome| outcome.failure).map_or(Ok(()), Err)?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no peak memory")?;
    println!("{best} {}", peak.trim_end_matches("kB"));
    Ok(())
}

fn measure_apart(target: usize, shape: usize, size: u32) -> Result<Vec<f64>, Box<dyn Error>> {
    let numbers = [target, shape, size as usize].map(|number| number.to_string());
    let output = Command::new(std::env::current_exe()?).arg("--measure").args(numbers).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().into());
    }
    Ok(String::from_utf8(output.stdout)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [_measure, target, shape, size] = &arguments[..] {
        let (target, shape) = (Target::ALL[target.parse::<usize>()?], SHAPES[shape.parse::<usize>()?]);
        return measure(target, shape, size.parse()?).map(|()| ExitCode::SUCCESS);
    }
    println!("| shape | target | size | ms | ms at 10x | time | memory |\n|---|---|---|---|---|---|---|");
    let mut scales = true;
    for (shape, &Shape { name, size, .. }) in SHAPES.iter().enumerate() {
        for target in (0..Target::ALL.len()).filter(|_| arguments.iter().all(|wanted| name.contains(wanted)))
        {
            let mut rounds = Vec::new();
            for _ in 0..ROUNDS {
                rounds.push((measure_apart(target, shape, size)?, measure_apart(target, shape, 10 * size)?));
            }
            rounds.sort_by(|left, right| (left.1[0] / left.0[0]).total_cmp(&(right.1[0] / right.0[0])));
            let (small, large) = &rounds[ROUNDS / 2];
            let (time, memory, [before, after]) =
                (large[0] / small[0], large[1] / small[1], [small[0] * 1e3, large[0] * 1e3]);
            println!(
                "| {name} | {:?} | {size} | {before:.2} | {after:.2} | {time:.1}x | {memory:.1}x |",
                Target::ALL[target]
            );
            scales &= time.max(memory) <= MOST_GROWTH;
        }
    }
    Ok(if scales { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
