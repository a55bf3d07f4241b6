//! What changed between two runs. These types are the JSON.

use ahash::{AHashMap, AHashSet};
use serde::Serialize;

use super::gate::{Gate, Regression};
use super::metric::{Change, Number, Spread};
use super::pairing::Pairing;
use super::summary::Run;
use super::table::{Shader, Table};

#[derive(Clone, Copy, Serialize)]
pub struct ShaderChange<'a> {
    pub name: &'a str,
    #[serde(flatten)]
    pub change: Change,
}

impl<'a> Pairing<'a> {
    /// Of the shaders that have the metric in both runs.
    pub fn changes(&self, key: &str) -> impl Iterator<Item = ShaderChange<'a>> {
        let (old, new) = (self.before.column(key), self.after.column(key));
        self.rows.iter().filter_map(move |&rows| {
            let change = Change::new(old?.values[rows.0?]?, new?.values[rows.1?]?);
            Some(ShaderChange { name: self.name(rows), change })
        })
    }
}

/// The shaders that a change helped, or those that it hurt.
pub struct Side<'a> {
    pub shaders: usize,
    /// Of the sizes of the changes, and of those in percent that did not start from zero.
    pub absolute: Option<Spread>,
    pub relative: Option<Spread>,
    pub largest: Vec<ShaderChange<'a>>,
}

impl<'a> Side<'a> {
    fn new(mut changes: Vec<ShaderChange<'a>>, top: usize) -> Self {
        let sizes = |shader: &ShaderChange| {
            [shader.change.percent().abs(), (shader.change.after.0 - shader.change.before.0).abs()]
        };
        let spread = |which: usize| {
            Spread::of(
                changes.iter().map(|shader| sizes(shader)[which]).filter(|size| size.is_finite()).collect(),
            )
        };
        let (shaders, relative, absolute) = (changes.len(), spread(0), spread(1));
        changes.sort_by_key(|shader| std::cmp::Reverse(sizes(shader).map(f64::to_bits)));
        changes.truncate(top);
        Self { shaders, absolute, relative, largest: changes }
    }
}

pub struct MetricChange<'a> {
    pub metric: &'a str,
    pub total: Change,
    /// The total over the shaders in which it changed.
    pub affected: Change,
    pub helped: Side<'a>,
    pub hurt: Side<'a>,
}

impl<'a> MetricChange<'a> {
    fn new(pairing: &Pairing<'a>, metric: &'a str, top: usize) -> Self {
        let changed = || pairing.changes(metric).filter(|shader| shader.change.before != shader.change.after);
        let (hurt, helped) = changed().partition(|shader| shader.change.harm(metric) > 0.0);
        Self {
            metric,
            total: Change::overall(metric, pairing.changes(metric).map(|shader| shader.change)),
            affected: Change::overall(metric, changed().map(|shader| shader.change)),
            helped: Side::new(helped, top),
            hurt: Side::new(hurt, top),
        }
    }

    pub fn has_changed(&self) -> bool {
        self.helped.shaders + self.hurt.shaders > 0
    }
}

impl Serialize for MetricChange<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({
            "metric": self.metric,
            "before": self.total.before,
            "after": self.total.after,
            "percent": Number(self.total.percent()),
            "affected": self.affected,
            "helped": self.helped.shaders,
            "hurt": self.hurt.shaders,
            "most_helped": self.helped.largest,
            "most_hurt": self.hurt.largest,
        })
        .serialize(serializer)
    }
}

/// A shader that compiles in only one of the runs, and what the other says of it.
#[derive(Serialize)]
pub struct Unpaired<'a> {
    pub name: &'a str,
    /// `absent` if it has no row.
    pub status: &'static str,
    pub message: &'a str,
    /// Nothing shows that its file was merely added to the input or removed from it.
    #[serde(skip)]
    pub did_not_compile: bool,
}

#[derive(Serialize)]
pub struct Comparison<'a> {
    pub before: Run<'a>,
    pub after: Run<'a>,
    /// The shaders that compile in both. Only they count in the metrics.
    pub shared: usize,
    pub metrics: Vec<MetricChange<'a>>,
    pub lost: Vec<Unpaired<'a>>,
    pub gained: Vec<Unpaired<'a>>,
    /// Only with a gate.
    pub regressions: Option<Vec<Regression<'a>>>,
}

impl<'a> Comparison<'a> {
    pub fn new(pairing: &Pairing<'a>, gate: Option<&Gate>, top: usize) -> Self {
        let Pairing { before, after, rows, roots } = pairing;
        let compiles = |table: &Table, row: Option<usize>| row.is_some_and(|row| table.shaders[row].is_ok());
        let forwards = rows.iter().map(|&rows| (pairing.name(rows), rows.0, rows.1));
        let backwards = forwards.clone().map(|(name, old, new)| (name, new, old));
        let lost = only_in((before, roots.0), (after, roots.1), forwards);
        Self {
            before: Run::of(before),
            after: Run::of(after),
            shared: rows.iter().filter(|rows| compiles(before, rows.0) && compiles(after, rows.1)).count(),
            metrics: pairing.keys().map(|key| MetricChange::new(pairing, key, top)).collect(),
            gained: only_in((after, roots.1), (before, roots.0), backwards),
            regressions: gate.map(|gate| gate.regressions(pairing, &lost)),
            lost,
        }
    }
}

/// The shaders that compile in `own` and not in `other`. Each table comes with the length of its root.
fn only_in<'a>(
    (own, own_root): (&'a Table, usize),
    (other, other_root): (&'a Table, usize),
    rows: impl Iterator<Item = (&'a str, Option<usize>, Option<usize>)> + Clone,
) -> Vec<Unpaired<'a>> {
    // A folder, file or pipeline that cannot be read has one row, in place of those of its shaders.
    let failed = other.shaders.iter().filter(|shader| !shader.is_ok());
    let failed: AHashMap<&str, &Shader> = failed
        .flat_map(|shader| [&shader.name[..], &shader.name[other_root..]].map(|name| (name, shader)))
        .collect();
    let failed_whole = |name: &str| {
        let ends = name.rmatch_indices(['/', '#', '.', '@']).map(|(end, _)| end);
        ends.filter_map(|end| failed.get(&name[..end])).next().copied()
    };
    let file = |shader: &'a Shader, root: usize| shader.path().get(root..).unwrap_or_default();
    let files: AHashSet<&str> = other.shaders.iter().map(|shader| file(shader, other_root)).collect();
    // A failed row of a new name may be any shader that is gone, unless the runs share nothing.
    let has_pairs = rows.clone().any(|(_, own_row, other_row)| own_row.and(other_row).is_some());
    let has_new_failure = rows.clone().any(|(_, own_row, other_row)| {
        own_row.is_none() && other_row.is_some_and(|row| !other.shaders[row].is_ok())
    });
    let unpaired = |(name, own_row, other_row): (&'a str, Option<usize>, Option<usize>)| {
        let shader = Some(&own.shaders[own_row?]).filter(|shader| shader.is_ok())?;
        let whole = || failed_whole(&shader.name[own_root..]).or_else(|| failed_whole(&shader.name));
        match other_row.map(|row| &other.shaders[row]).or_else(whole) {
            Some(partner) if partner.is_ok() => None,
            Some(Shader { status, message, .. }) => {
                Some(Unpaired { name, status: status.name(), message, did_not_compile: true })
            }
            None => {
                let may_be_there = has_new_failure || files.contains(file(shader, own_root));
                let did_not_compile = !other.lists_failures || (has_pairs && may_be_there);
                Some(Unpaired { name, status: "absent", message: "", did_not_compile })
            }
        }
    };
    let mut shaders: Vec<_> = rows.filter_map(unpaired).collect();
    shaders.sort_by_key(|shader| !shader.did_not_compile);
    shaders
}
