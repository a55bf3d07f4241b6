//! Which changes fail the command.

use std::collections::BTreeMap;

use serde::Serialize;

use super::comparison::Unpaired;
use super::metric::{CYCLES, Change, INSTRUCTIONS, OCCUPANCY, SPILLS, key};
use super::pairing::Pairing;
use crate::error::{Error, Result};

/// One `--fail-on`.
#[derive(Clone, Debug)]
pub struct Tolerance {
    metric: String,
    percent: f64,
}

impl std::str::FromStr for Tolerance {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (metric, percent) = text.rsplit_once(':').unwrap_or((text, "0"));
        let number = percent
            .trim_end_matches('%')
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite() && *number >= 0.0);
        let percent =
            number.ok_or_else(|| format!("`{percent}` is not a percentage of 0 or more, such as 2.5"))?;
        Ok(Self { metric: key(metric), percent })
    }
}

#[derive(Serialize)]
pub struct Regression<'a> {
    pub name: &'a str,
    /// `status` for a shader that no longer compiles, which has no change.
    pub metric: &'a str,
    #[serde(flatten)]
    pub change: Option<Change>,
}

#[derive(Default)]
pub struct Gate {
    /// By how many percent each watched metric may get worse in any one shader.
    watched: BTreeMap<String, f64>,
    /// The metrics that each flag stands for.
    by_flag: Vec<Vec<String>>,
}

impl Gate {
    /// Instructions, cycles, occupancy and spills may not get worse at all.
    pub fn watch_usual(&mut self, pairing: &Pairing) -> Result<()> {
        self.watch_any(&[INSTRUCTIONS, CYCLES[0], CYCLES[1], OCCUPANCY, SPILLS[0], SPILLS[1]], 0.0, pairing)
    }

    pub fn watch(&mut self, Tolerance { metric, percent }: &Tolerance, pairing: &Pairing) -> Result<()> {
        let is_column = pairing.keys().any(|key| key == metric);
        match metric.as_str() {
            "occupancy" if !is_column => self.watch_any(&[OCCUPANCY], *percent, pairing),
            "spills" if !is_column => self.watch_any(&SPILLS, *percent, pairing),
            other => self.watch_any(&[other], *percent, pairing),
        }
    }

    /// Watches those of `wanted` that both runs have.
    fn watch_any(&mut self, wanted: &[&str], percent: f64, pairing: &Pairing) -> Result<()> {
        let shared: Vec<_> = pairing.keys().collect();
        let keys: Vec<_> =
            wanted.iter().filter(|key| shared.contains(key)).map(|&key| key.to_owned()).collect();
        if keys.is_empty() {
            let (wanted, shared) = (wanted.join("` or `"), shared.join(", "));
            return Err(Error::usage(format!(
                "`{wanted}` is not a metric of both files, which share: {shared}"
            )));
        }
        self.watched.extend(keys.iter().map(|key| (key.clone(), percent)));
        self.by_flag.push(keys);
        Ok(())
    }

    /// Why the lack of regressions shows nothing: a flag met no numbers, or a shader has one in one run only.
    pub fn blind_spot(&self, pairing: &Pairing) -> Option<String> {
        let Pairing { before, after, rows, .. } = pairing;
        let one_sided = |key: &String| {
            let (old_values, new_values) = (&before.column(key)?.values, &after.column(key)?.values);
            let (old, new) = rows.iter().filter_map(|&(old, new)| old.zip(new)).find(|&(old, new)| {
                let compiles = before.shaders[old].is_ok() && after.shaders[new].is_ok();
                compiles && old_values[old].is_some() != new_values[new].is_some()
            })?;
            let file = if old_values[old].is_none() { &before.file } else { &after.file };
            let name = pairing.name((Some(old), Some(new)));
            Some(format!("`{key}` of {name} was not compared: it is empty in {file}"))
        };
        let unmet = |keys: &Vec<String>| pairing.why_nothing_compares(keys.iter().map(String::as_str));
        self.by_flag.iter().find_map(unmet).or_else(|| self.watched.keys().find_map(one_sided))
    }

    /// Shaders that no longer compile, and then the others from the worst down.
    pub fn regressions<'a>(&self, pairing: &Pairing<'a>, lost: &[Unpaired<'a>]) -> Vec<Regression<'a>> {
        let broken = lost.iter().filter(|shader| shader.did_not_compile);
        let mut regressions: Vec<_> =
            broken.map(|shader| Regression { name: shader.name, metric: "status", change: None }).collect();
        for metric in pairing.keys() {
            let Some(&tolerance) = self.watched.get(metric) else { continue };
            let worse = pairing.changes(metric).filter(|shader| shader.change.harm(metric) > tolerance);
            regressions.extend(worse.map(|shader| Regression {
                name: shader.name,
                metric,
                change: Some(shader.change),
            }));
        }
        let harm = |regression: &Regression| {
            regression.change.map_or(f64::INFINITY, |change| change.harm(regression.metric))
        };
        regressions.sort_by(|left, right| harm(right).total_cmp(&harm(left)));
        regressions
    }
}
