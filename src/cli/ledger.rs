//! What `compile` and `opt` tell of their jobs: the statistics file, diagnostics, and the closing summary.

use std::cmp::Reverse;
use std::fmt::Write;
use std::path::Path;
use std::time::Instant;

use ahash::AHashMap;
use shoal_components::job::{Outcome, Statistics};
use shoal_components::{Failure, Stage};
use shoal_targets::Target;

use super::Verdict;
use super::options::GlobalArgs;
use crate::engine::Origin;
use crate::error::{Error, Result};
use crate::input::Label;
use crate::output::statistics::{self, Row, Status};
use crate::output::{Claims, Due, OutputFile, console};

/// Without `-v`, further ones are only counted.
const DIAGNOSTICS_SHOWN: usize = 100;
const CAUSES_SHOWN: usize = 5;
/// Causes that hold a number of the shader's own could otherwise fill memory.
const CAUSES_COUNTED: usize = 4096;

/// One job's part, made ready on a worker.
pub struct Report {
    status: Status,
    origin: Origin,
    line: Vec<u8>,
    statistics: Statistics,
    remarks: Option<Box<Remarks>>,
}

struct Remarks {
    name: String,
    failure: Option<Failure>,
    warnings: Vec<String>,
    dumps: String,
    consequence: Option<&'static str>,
}

/// What the workers know of a [`Ledger`].
#[derive(Clone, Copy)]
pub struct Reporter {
    wants_lines: bool,
    target: Target,
}

impl Reporter {
    /// `file` is the path written for it.
    pub fn report(self, label: Label, outcome: &Outcome, origin: Origin, file: Option<&Path>) -> Report {
        let (status, product) = (Status::of(outcome), &outcome.product);
        let line = || {
            let stage = label.stage.or((status == Status::Ok).then_some(outcome.stage));
            let message =
                outcome.failure.as_ref().map_or_else(|| product.warnings.join("; "), Failure::to_string);
            let file = file.map(Path::to_string_lossy).unwrap_or_default();
            let (name, stage, statistics) = (&label.name, stage.map_or("", Stage::name), product.statistics);
            Row { name, stage, status, message: &message, file: &file, statistics, target: self.target }
                .line()
        };
        let line = if self.wants_lines { line() } else { Vec::new() };
        let has_remarks = status != Status::Ok || !product.warnings.is_empty() || !product.dumps.is_empty();
        let remarks = has_remarks.then(|| {
            let (failure, warnings, dumps) =
                (outcome.failure.clone(), product.warnings.clone(), product.dumps.clone());
            Box::new(Remarks { name: label.name, failure, warnings, dumps, consequence: None })
        });
        Report { status, origin, line, statistics: product.statistics, remarks }
    }
}

impl Report {
    /// What the diagnostic of a failure goes on to say.
    pub fn add_consequence(&mut self, consequence: &'static str) {
        self.remarks.iter_mut().for_each(|remarks| remarks.consequence = Some(consequence));
    }
}

/// What a run was given.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// It needs no summary.
    OneModule,
    Jobs,
    /// Input that is usable even if none of the run's own jobs is: a shard, or an archive of pipelines for `opt`.
    MaybeNoJob,
}

pub struct Ledger {
    start: Instant,
    target: Target,
    statistics: Option<OutputFile>,
    /// Standard output carries a file, so what would go there goes to standard error.
    output_is_taken: bool,
    diagnostics_limit: usize,
    diagnostics: usize,
    by_status: [usize; Status::ALL.len()],
    duplicates: usize,
    stored: usize,
    unusable: usize,
    causes: AHashMap<(Status, String), usize>,
    /// Those of the last shader.
    last: Statistics,
}

impl Ledger {
    pub fn new(
        start: Instant,
        target: Target,
        statistics: Option<&Path>,
        claims: &Claims,
        due: Due,
        global: &GlobalArgs,
    ) -> Result<Self> {
        let mut statistics =
            statistics.map(|path| OutputFile::create_named(path).map(|file| file.due(due))).transpose()?;
        if let Some(file) = &mut statistics {
            file.append(&statistics::header_line())?;
        }
        Ok(Self {
            start,
            target,
            statistics,
            output_is_taken: claims.has_printer(),
            diagnostics_limit: if global.verbose > 0 { usize::MAX } else { DIAGNOSTICS_SHOWN },
            diagnostics: 0,
            by_status: Default::default(),
            duplicates: 0,
            stored: 0,
            unusable: 0,
            causes: AHashMap::default(),
            last: Statistics::default(),
        })
    }

    pub fn reporter(&self) -> Reporter {
        Reporter { wants_lines: self.statistics.is_some(), target: self.target }
    }

    pub fn record(&mut self, report: Report) -> Result<()> {
        if let Some(file) = &mut self.statistics {
            file.append(&report.line)?;
        }
        self.by_status[report.status as usize] += 1;
        self.last = report.statistics;
        self.duplicates += usize::from(report.origin == Origin::Duplicate);
        self.stored += usize::from(report.origin == Origin::Stored);
        self.unusable += usize::from(report.origin == Origin::Unusable);
        report.remarks.map_or(Ok(()), |remarks| self.remark(report.status, *remarks))
    }

    fn remark(&mut self, status: Status, remarks: Remarks) -> Result<()> {
        let Remarks { name, failure, warnings, dumps, consequence } = remarks;
        if !dumps.is_empty() {
            self.print(format!("// {}\n{dumps}", console::printable(&name).replace('\n', " ")))?;
        }
        for warning in warnings {
            if self.may_diagnose() {
                console::warning(format_args!("{name}: {warning}"));
            }
        }
        let Some(failure) = failure else { return Ok(()) };
        if status.is_failure() && self.may_diagnose() {
            let consequence = consequence.map(|text| format!("; {text}")).unwrap_or_default();
            console::error(format_args!("{name}: {}: {failure}{consequence}", status.name()));
        }
        let cause = (status, failure.cause().to_owned());
        if self.causes.len() < CAUSES_COUNTED || self.causes.contains_key(&cause) {
            *self.causes.entry(cause).or_default() += 1;
        }
        Ok(())
    }

    fn may_diagnose(&mut self) -> bool {
        self.diagnostics += 1;
        self.diagnostics <= self.diagnostics_limit
    }

    fn print(&self, text: String) -> Result<()> {
        if !self.output_is_taken {
            return console::print(text);
        }
        console::print_aside(text);
        Ok(())
    }

    pub fn close(mut self, extent: Extent) -> Result<Verdict> {
        self.statistics.take().map_or(Ok(()), OutputFile::commit)?;
        if self.diagnostics > self.diagnostics_limit {
            let hidden = self.diagnostics - self.diagnostics_limit;
            console::note(format_args!(
                "{hidden} more diagnostics were left out; -v shows all, and --stats keeps them"
            ));
        }
        if self.unusable == self.total() && extent != Extent::MaybeNoJob {
            return Err(self.no_usable_input());
        }
        if extent != Extent::OneModule && !console::is_quiet() {
            self.print(self.summary())?;
        }
        let failed =
            Status::ALL.into_iter().any(|status| status.is_failure() && self.by_status[status as usize] > 0);
        Ok(Verdict::of(failed))
    }

    fn total(&self) -> usize {
        self.by_status.iter().sum()
    }

    fn no_usable_input(&self) -> Error {
        let skipped = self.causes.keys().filter(|(status, _)| *status == Status::Skipped).min();
        match skipped {
            Some((_, cause)) => Error::usage(format!("no usable input: {cause}")),
            None if self.total() > 0 => Error::usage("no usable input"),
            None => {
                Error::usage("no usable input: found no SPIR-V module or text IR, loose or in an archive")
            }
        }
    }

    fn summary(&self) -> String {
        let counts = |pairs: &mut dyn Iterator<Item = (usize, &str)>| {
            let present =
                pairs.filter(|&(count, _)| count > 0).map(|(count, what)| format!("{count} {what}"));
            present.collect::<Vec<_>>().join(", ")
        };
        let (total, seconds) = (self.total(), self.start.elapsed().as_secs_f64());
        let mut text = format!("{total} shader{} in {seconds:.3} s", if total == 1 { "" } else { "s" });
        let statuses = counts(&mut self.by_status.into_iter().zip(Status::ALL.map(Status::name)));
        let duplicates = if self.duplicates == 1 { "duplicate" } else { "duplicates" };
        let saved = counts(&mut [(self.duplicates, duplicates), (self.stored, "from the store")].into_iter());
        if !statuses.is_empty() {
            write!(text, ": {statuses}").ok();
        }
        if !saved.is_empty() {
            write!(text, " ({saved})").ok();
        }
        text.push('\n');
        // Only machine code has cycles.
        if total == 1 && self.last.cycles > 0 {
            text += &statistics::listed(&self.last, self.target);
        }
        let mut causes: Vec<_> = self.causes.iter().collect();
        causes.sort_unstable_by_key(|&(cause, &count)| (!cause.0.is_failure(), Reverse(count), cause));
        for ((status, cause), count) in causes.into_iter().take(CAUSES_SHOWN) {
            writeln!(text, "{count:>8}  {}: {}", status.name(), console::printable(cause)).ok();
        }
        text
    }
}
