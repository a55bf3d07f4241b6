//! Standard output and standard error. Unlike `println!`, nothing here panics on a closed pipe.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anstyle::{AnsiColor, Style};
use indicatif::{HumanCount, ProgressBar, ProgressState, ProgressStyle};
use serde::Serialize;

use crate::error::{Error, Result};

static QUIET: AtomicBool = AtomicBool::new(false);

/// The bar on show, which a diagnostic must not be written across.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

pub fn be_quiet() {
    QUIET.store(true, Ordering::Relaxed);
}

pub fn is_quiet() -> bool {
    QUIET.load(Ordering::Relaxed)
}

/// Writes a result to standard output.
pub fn print(text: impl Display) -> Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(text.to_string().as_bytes()).and_then(|()| output.flush()).map_err(Error::StandardOutput)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value).expect("it is plain data, and its keys are strings") + "\n")
}

/// Prints a closing line, unless the user asked for quiet.
pub fn summarise(line: impl Display) -> Result<()> {
    if is_quiet() { Ok(()) } else { print(format_args!("{line}\n")) }
}

pub fn error(message: impl Display) {
    diagnose("error", AnsiColor::Red, message);
}

pub fn warning(message: impl Display) {
    if !is_quiet() {
        diagnose("warning", AnsiColor::Yellow, message);
    }
}

pub fn note(message: impl Display) {
    if !is_quiet() {
        diagnose("note", AnsiColor::Cyan, message);
    }
}

fn diagnose(label: &str, colour: AnsiColor, message: impl Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    print_aside(format!("{style}{label}:{style:#} {}\n", printable(&message.to_string())));
}

/// Writes to standard error, whose failure there is nowhere to report.
pub fn print_aside(text: impl Display) {
    let write = || drop(anstream::stderr().write_all(text.to_string().as_bytes()));
    match &*BAR.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// Keeps names from the input from steering the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}

/// A progress bar, shown on a terminal only. It goes by bytes, since large shaders are started first.
pub struct Progress<'a> {
    bar: Option<ProgressBar>,
    weights: &'a [u32],
    finished_units: Arc<AtomicU64>,
}

impl<'a> Progress<'a> {
    /// `weights` has each unit's size.
    pub fn new(weights: &'a [u32]) -> Self {
        let finished_units = Arc::new(AtomicU64::new(0));
        let bar = (weights.len() > 1 && !is_quiet() && io::stderr().is_terminal()).then(|| {
            let (finished, total) = (finished_units.clone(), HumanCount(weights.len() as u64).to_string());
            let count = move |state: &ProgressState, output: &mut dyn fmt::Write| {
                let finished = finished.load(Ordering::Relaxed);
                let rate = finished as f64 / state.elapsed().as_secs_f64();
                write!(output, "{}/{total}  {}/s", HumanCount(finished), HumanCount(rate as u64)).ok();
            };
            let style = ProgressStyle::with_template("{wide_bar} {count}  {eta} left");
            let style = style.expect("the template is well formed").with_key("count", count);
            ProgressBar::new(weights.iter().copied().map(u64::from).sum()).with_style(style)
        });
        BAR.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&bar);
        Self { bar, weights, finished_units }
    }

    pub fn finish_units(&self, units: impl Iterator<Item = u32>) {
        let Some(bar) = &self.bar else { return };
        let (count, bytes) = units
            .fold((0, 0), |(count, bytes), unit| (count + 1, bytes + u64::from(self.weights[unit as usize])));
        self.finished_units.fetch_add(count, Ordering::Relaxed);
        bar.inc(bytes);
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if let Some(bar) = BAR.lock().unwrap_or_else(PoisonError::into_inner).take() {
            bar.finish_and_clear();
        }
    }
}
