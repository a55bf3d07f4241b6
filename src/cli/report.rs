//! `shoal report`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use super::Verdict;
use crate::error::{Error, Result};
use crate::output::{Claims, INPUT, Text, console, is_standard_output, write_named_file};
use crate::report::comparison::Comparison;
use crate::report::document::{self, Section};
use crate::report::gate::{Gate, Tolerance};
use crate::report::html;
use crate::report::layout::{self, Medium};
use crate::report::pairing::Pairing;
use crate::report::summary::Summary;
use crate::report::table::Table;

#[derive(Args, Debug)]
#[command(after_help = "Examples:
  shoal report stats.csv
  shoal report old.csv new.csv --html report.html
  shoal report old.csv new.csv --markdown --fail-on-regression
  shoal report old.csv new.csv --fail-on cycles:2 --fail-on spills")]
pub struct ReportArgs {
    /// Statistics from `shoal compile --stats` or from fossilize-replay
    #[arg(value_name = "STATS.csv")]
    statistics: PathBuf,
    /// A later run, to compare with the first
    #[arg(value_name = "NEW.csv")]
    later: Option<PathBuf>,
    /// Also write a self-contained page with charts and a table of every shader
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// How many shaders each list shows
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Exit with 1 if a shader stops compiling, or gets worse in instructions, cycles, occupancy or spills
    #[arg(long, requires = "later")]
    fail_on_regression: bool,
    /// Exit with 1 if a shader stops compiling, or gets worse in METRIC by more than PERCENT (default 0)
    #[arg(long, value_name = "METRIC[:PERCENT]", requires = "later")]
    fail_on: Vec<Tolerance>,
}

pub fn run(arguments: &ReportArgs) -> Result<Verdict> {
    let mut claims = Claims::new();
    claims.read(INPUT, [&arguments.statistics].into_iter().chain(&arguments.later))?;
    claims.write_text("--html", Text::Other, arguments.html.as_deref())?;
    if arguments.json || arguments.markdown {
        claims.print(if arguments.json { "--json" } else { "--markdown" })?;
    }
    let first = read(&arguments.statistics)?;
    let Some(later) = &arguments.later else {
        let summary = Summary::new(&first, arguments.top);
        let sections = |medium| layout::summary(&summary, medium, arguments.top);
        return arguments
            .show(&summary, sections, |sections| html::summary(&first, sections))
            .map(|()| Verdict::Done);
    };
    let second = read(later)?;
    let pairing = Pairing::new(&first, &second);
    let has_gate = arguments.fail_on_regression || !arguments.fail_on.is_empty();
    let mut gate = Gate::default();
    if arguments.fail_on_regression {
        gate.watch_usual(&pairing)?;
    }
    arguments.fail_on.iter().try_for_each(|tolerance| gate.watch(tolerance, &pairing))?;
    let gate = has_gate.then_some(gate);
    let comparison = Comparison::new(&pairing, gate.as_ref(), arguments.top);
    let regressed = comparison.regressions.as_ref().is_some_and(|regressions| !regressions.is_empty());
    // A gate that compared nothing must not pass.
    let gap = match &gate {
        Some(_) if regressed => None,
        Some(gate) => gate.blind_spot(&pairing),
        None if pairing.has_changed_status() => None,
        None => pairing.why_nothing_compares(pairing.keys()),
    };
    if let Some(gap) = gap.as_ref().filter(|_| has_gate) {
        return Err(Error::usage(gap));
    }
    let sections = |medium| layout::comparison(&comparison, medium, arguments.top);
    arguments.show(&comparison, sections, |sections| html::comparison(&pairing, sections))?;
    gap.map_or(Ok(Verdict::of(regressed)), |gap| Err(Error::usage(gap)))
}

fn read(path: &Path) -> Result<Table> {
    let table = Table::read(path)?;
    table.warnings.iter().for_each(|warning| console::warning(format_args!("{}: {warning}", table.file)));
    Ok(table)
}

impl ReportArgs {
    fn show(
        &self,
        report: &impl Serialize,
        sections: impl Fn(Medium) -> Vec<Section>,
        page: impl Fn(&[Section]) -> String,
    ) -> Result<()> {
        if let Some(path) = &self.html {
            write_named_file(path, page(&sections(Medium::Page)).as_bytes())?;
            if is_standard_output(path) {
                return Ok(());
            }
        }
        if self.json {
            console::print_json(report)
        } else if self.markdown {
            console::print(document::markdown(&sections(Medium::Markdown)))
        } else {
            console::print(document::text(&sections(Medium::Terminal)))
        }
    }
}
