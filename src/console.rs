//! Standard output and standard error. Unlike `println!`, nothing here panics on a closed pipe.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};

use crate::error::{Error, Result};

static QUIET: AtomicBool = AtomicBool::new(false);

/// The bar on show, which a diagnostic must not be written across.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

pub fn set_quiet(quiet: bool) {
    QUIET.store(quiet, Ordering::Relaxed);
}

pub fn is_quiet() -> bool {
    QUIET.load(Ordering::Relaxed)
}

/// Writes a result to standard output.
pub fn print(text: impl Display) -> Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(text.to_string().as_bytes()).and_then(|()| output.flush()).map_err(Error::StandardOutput)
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

/// A progress bar, shown on a terminal only.
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn new(total: usize) -> Self {
        const TEMPLATE: &str = "{wide_bar} {human_pos}/{human_len}  {per_sec:0}  {eta} left";
        let bar = (total > 1 && !is_quiet() && io::stderr().is_terminal()).then(|| {
            let style = ProgressStyle::with_template(TEMPLATE).expect("the template is well formed");
            ProgressBar::new(total as u64).with_style(style)
        });
        BAR.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&bar);
        Self(bar)
    }

    pub fn set_done(&self, done: usize) {
        if let Some(bar) = &self.0 {
            bar.set_position(done as u64);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = BAR.lock().unwrap_or_else(PoisonError::into_inner).take() {
            bar.finish_and_clear();
        }
    }
}
