//! The sections of each kind of report.

use super::comparison::{Comparison, MetricChange, Side, Unpaired};
use super::document::Kind::{Number, Quoted, Word};
use super::document::{Section, row};
use super::gate::Regression;
use super::metric::{self, CYCLES, Change, INSTRUCTIONS, OCCUPANCY, REGISTERS, SPILLS, Spread, is_width};
use super::summary::{Run, Summary, Total};
use crate::api::metrics::LIMITED_BY;
use crate::output::statistics::Status;

const ALL: usize = usize::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    /// It shows totals in the lines of Mesa's shader-db, which people paste into commit messages.
    Terminal,
    Markdown,
    /// It has room for the worst shaders of every metric.
    Page,
}

fn shaders(count: usize) -> String {
    format!("{count} shader{}", if count == 1 { "" } else { "s" })
}

pub fn percent(change: Change) -> String {
    match change.percent() {
        0.0 => "0.00%".into(),
        percent if percent.is_finite() => format!("{percent:+.2}%"),
        _ => "from 0".into(),
    }
}

fn runs<const N: usize>(runs: [(&str, &Run); N]) -> Section {
    let describe = |(role, run): (&str, &Run)| {
        let counts = Status::ALL.map(|status| (run.statuses[status.name()], status.name()));
        let counts: Vec<_> = counts
            .iter()
            .filter(|count| count.0 > 0)
            .map(|(count, status)| format!("{count} {status}"))
            .collect();
        row![role, run.file, run.shaders, counts.join(", "), run.root]
    };
    let columns =
        [("", Word), ("file", Quoted), ("shaders", Number), ("status", Word), ("names are below", Quoted)];
    let mut section = Section::new("Statistics").with_rows(columns, runs.map(describe), ALL);
    if let [(_, before), (_, after)] = runs[..]
        && before.target != after.target
        && !before.target.is_empty()
        && !after.target.is_empty()
    {
        section.lines.push(format!(
            "The files are for different targets: {} before, {} after.",
            before.target, after.target
        ));
    }
    section
}

pub fn summary(summary: &Summary, medium: Medium, top: usize) -> Vec<Section> {
    let total = |Total { metric, total, spread, .. }: &Total| {
        let total = total.map(|total| total.to_string()).unwrap_or_default();
        row![metric, total, spread.min, spread.median, format!("{:.2}", spread.mean.0), spread.max]
    };
    let columns = [
        ("metric", Word),
        ("total", Number),
        ("min", Number),
        ("median", Number),
        ("mean", Number),
        ("max", Number),
    ];
    let mut sections = vec![
        runs([("run", &summary.run)]),
        Section::new("Totals").with_rows(columns, summary.metrics.iter().map(total), ALL),
    ];
    let telling: Vec<_> = summary
        .metrics
        .iter()
        .filter(|total| {
            medium == Medium::Page || [INSTRUCTIONS, REGISTERS, CYCLES[0]].contains(&total.metric)
        })
        .collect();
    for total in if telling.is_empty() { summary.metrics.iter().take(2).collect() } else { telling } {
        let rows = total.worst.iter().map(|shader| row![shader.value, shader.name]);
        sections.push(Section::about("Worst", total.metric).with_rows(
            [("value", Number), ("shader", Quoted)],
            rows,
            ALL,
        ));
    }
    let measured: usize = summary.occupancy.iter().map(|level| level.shaders).sum();
    let share = |count: usize| format!("{:.1}%", 100.0 * count as f64 / measured as f64);
    let levels =
        summary.occupancy.iter().map(|level| row![level.waves_per_simd, level.shaders, share(level.shaders)]);
    sections.push(Section::new("Occupancy").with_rows(
        [(OCCUPANCY, Number), ("shaders", Number), ("share", Number)],
        levels,
        ALL,
    ));
    let limits = summary.limited_by.iter().map(|(limit, &count)| row![limit, count, share(count)]);
    let columns = [(LIMITED_BY, Word), ("shaders", Number), ("share", Number)];
    sections.push(Section::new("What limits occupancy").with_rows(columns, limits, ALL));
    sections.retain(|section| section.grid.is_some());
    if let Some(spills) = &summary.spills {
        let rows = spills.iter().map(|spill| row![spill.spilled_vgprs, spill.spilled_sgprs, spill.name]);
        let columns = [(SPILLS[0], Number), (SPILLS[1], Number), ("shader", Quoted)];
        sections
            .push(Section::new(format!("Spills: {}", shaders(spills.len()))).with_rows(columns, rows, top));
    }
    if !summary.failures.is_empty() {
        let rows = summary
            .failures
            .iter()
            .map(|group| row![group.shaders, group.status, group.cause, group.example]);
        let columns = [("shaders", Number), ("status", Word), ("cause", Quoted), ("for example", Quoted)];
        sections.push(Section::new("Failures by cause").with_rows(columns, rows, top));
    }
    sections
}

pub fn comparison(comparison: &Comparison, medium: Medium, top: usize) -> Vec<Section> {
    let mut sections = vec![runs([("before", &comparison.before), ("after", &comparison.after)])];
    let (changed, unchanged): (Vec<_>, Vec<_>) =
        comparison.metrics.iter().partition(|metric| metric.has_changed());
    let heading = format!("Totals over the {} in both runs", shaders(comparison.shared));
    if medium != Medium::Terminal {
        sections.push(totals_table(heading, &comparison.metrics));
    } else {
        sections.push(Section {
            lines: unchanged.into_iter().map(total_line).collect(),
            ..Section::new(heading)
        });
        sections.extend(changed.iter().copied().map(shader_db_lines));
    }
    for metric in changed {
        for (word, side) in [("Most hurt", &metric.hurt), ("Most helped", &metric.helped)] {
            let rows = side.largest.iter().map(|shader| {
                row![shader.change.before, shader.change.after, percent(shader.change), shader.name]
            });
            let columns = [("before", Number), ("after", Number), ("change", Number), ("shader", Quoted)];
            let section = Section::about(word, metric.metric).with_rows(columns, rows, ALL);
            sections.extend(section.grid.is_some().then_some(section));
        }
    }
    sections.push(unpaired("LOST", "now", &comparison.lost, top));
    sections.push(unpaired("GAINED", "before", &comparison.gained, top));
    // A terminal shows the end of a report, and a page its start.
    let place = if medium == Medium::Terminal { sections.len() } else { 1 };
    comparison.regressions.iter().for_each(|all| sections.insert(place, regressions(all, top)));
    sections
}

fn totals_table(heading: String, metrics: &[MetricChange]) -> Section {
    let columns = ["metric", "before", "after", "change", "in affected", "helped", "hurt"];
    let row = |MetricChange { metric, total, affected, helped, hurt }: &MetricChange| {
        row![
            if is_width(metric) { format!("{metric} (mean)") } else { metric.to_string() },
            total.before,
            total.after,
            percent(*total),
            percent(*affected),
            helped.shaders,
            hurt.shaders
        ]
    };
    let columns = columns.map(|heading| (heading, if heading == "metric" { Word } else { Number }));
    Section::new(heading).with_rows(columns, metrics.iter().map(row), ALL)
}

fn arrow(change: Change) -> String {
    format!("{} -> {} ({})", change.before, change.after, percent(change))
}

fn total_line(metric: &MetricChange) -> String {
    let kind = if is_width(metric.metric) { "mean" } else { "total" };
    format!("{kind} {} in shared programs: {}", metric.metric, arrow(metric.total))
}

fn shader_db_lines(metric: &MetricChange) -> Section {
    let mut lines = vec![
        total_line(metric),
        format!("{} in affected programs: {}", metric.metric, arrow(metric.affected)),
    ];
    let sides: [(_, &Side); 2] = [("helped", &metric.helped), ("HURT", &metric.hurt)];
    lines.extend(sides.map(|(word, side)| format!("{word}: {}", side.shaders)));
    for (word, side) in sides {
        for (kind, spread, unit) in [("abs", side.absolute, ""), ("rel", side.relative, "%")] {
            let Some(Spread { min, median, mean, max }) = spread else { continue };
            let [min, max, mean, median] =
                [min, max, mean, median].map(|number: metric::Number| format!("{number}{unit}"));
            lines.push(format!("{word} stats ({kind}) min: {min} max: {max} mean: {mean} median: {median}"));
        }
    }
    Section { lines, ..Section::default() }
}

fn unpaired(word: &str, when: &'static str, all: &[Unpaired], top: usize) -> Section {
    let rows = all.iter().map(|shader| row![shader.name, shader.status, shader.message]);
    Section::new(format!("{word}: {}", all.len())).with_rows(
        [("shader", Quoted), (when, Word), ("message", Quoted)],
        rows,
        top,
    )
}

fn regressions(all: &[Regression], top: usize) -> Section {
    let row = |regression: &Regression| {
        row![regression.metric, regression.change.map_or("no longer compiles".into(), arrow), regression.name]
    };
    Section::new(format!("Regressions: {}", all.len())).with_rows(
        [("metric", Word), ("change", Word), ("shader", Quoted)],
        all.iter().map(row),
        top,
    )
}
