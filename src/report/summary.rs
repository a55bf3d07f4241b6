//! What one run says. These types are the JSON.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::metric::{Number, OCCUPANCY, SPILLS, Spread, is_better_higher, is_width};
use super::table::{Column, Table};
use crate::output::statistics::Status;

#[derive(Serialize)]
pub struct Run<'a> {
    pub file: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub target: &'a str,
    /// Left out of the names.
    pub root: &'a str,
    pub shaders: usize,
    pub statuses: BTreeMap<&'static str, usize>,
}

impl<'a> Run<'a> {
    pub fn of(table: &'a Table) -> Self {
        let count = |status| table.shaders.iter().filter(|shader| shader.status == status).count();
        let statuses = Status::ALL.into_iter().map(|status| (status.name(), count(status))).collect();
        Self {
            file: &table.file,
            target: &table.target,
            root: table.root(),
            shaders: table.shaders.len(),
            statuses,
        }
    }
}

#[derive(Serialize)]
pub struct Measured<'a> {
    pub name: &'a str,
    pub value: Number,
}

#[derive(Serialize)]
pub struct Total<'a> {
    pub metric: &'a str,
    /// A width has none.
    pub total: Option<Number>,
    #[serde(flatten)]
    pub spread: Spread,
    pub worst: Vec<Measured<'a>>,
}

#[derive(Serialize)]
pub struct Spill<'a> {
    pub name: &'a str,
    pub spilled_vgprs: Number,
    pub spilled_sgprs: Number,
}

#[derive(Serialize)]
pub struct Occupancy {
    pub waves_per_simd: u64,
    pub shaders: usize,
}

#[derive(Serialize)]
pub struct Failures<'a> {
    pub status: &'static str,
    pub cause: &'a str,
    pub shaders: usize,
    pub example: &'a str,
}

#[derive(Serialize)]
pub struct Summary<'a> {
    #[serde(flatten)]
    pub run: Run<'a>,
    pub metrics: Vec<Total<'a>>,
    /// Every shader that spills, the worst first. Nothing if the file does not say.
    pub spills: Option<Vec<Spill<'a>>>,
    pub occupancy: Vec<Occupancy>,
    /// For how many shaders each thing is what caps the occupancy.
    pub limited_by: BTreeMap<&'static str, usize>,
    /// The commonest first, and skipped shaders last.
    pub failures: Vec<Failures<'a>>,
}

impl<'a> Summary<'a> {
    pub fn new(table: &'a Table, top: usize) -> Self {
        Self {
            run: Run::of(table),
            metrics: table.columns.iter().filter_map(|column| total(table, column, top)).collect(),
            spills: spills(table),
            occupancy: occupancy(table),
            limited_by: limits(table),
            failures: failures(table),
        }
    }
}

fn total<'a>(table: &'a Table, column: &'a Column, top: usize) -> Option<Total<'a>> {
    let values: Vec<f64> = column.values.iter().flatten().copied().collect();
    let measured = |(row, value): (usize, &Option<f64>)| {
        Some(Measured { name: table.short_name(row), value: Number((*value)?) })
    };
    let mut worst: Vec<_> = column.values.iter().enumerate().filter_map(measured).collect();
    let sign = if is_better_higher(&column.key) { 1.0 } else { -1.0 };
    worst.sort_by(|left, right| (sign * left.value.0).total_cmp(&(sign * right.value.0)));
    worst.truncate(top);
    Some(Total {
        metric: &column.key,
        total: (!is_width(&column.key)).then(|| Number(values.iter().sum())),
        spread: Spread::of(values)?,
        worst,
    })
}

fn spills(table: &Table) -> Option<Vec<Spill<'_>>> {
    let columns = SPILLS.map(|key| table.column(key));
    let spill = |row: usize| {
        let [spilled_vgprs, spilled_sgprs] =
            columns.map(|column| Number(column.and_then(|column| column.values[row]).unwrap_or(0.0)));
        (spilled_vgprs.0 + spilled_sgprs.0 > 0.0).then(|| Spill {
            name: table.short_name(row),
            spilled_vgprs,
            spilled_sgprs,
        })
    };
    let mut spills: Vec<_> = (0..table.shaders.len()).filter_map(spill).collect();
    spills.sort_by_key(|spill| Reverse((spill.spilled_vgprs.0 as u64, spill.spilled_sgprs.0 as u64)));
    columns.iter().any(Option::is_some).then_some(spills)
}

fn occupancy(table: &Table) -> Vec<Occupancy> {
    let mut counts = BTreeMap::new();
    for waves in table.column(OCCUPANCY).iter().flat_map(|column| column.values.iter().flatten()) {
        *counts.entry(*waves as u64).or_default() += 1;
    }
    counts.into_iter().map(|(waves_per_simd, shaders)| Occupancy { waves_per_simd, shaders }).collect()
}

fn limits(table: &Table) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    for limit in table.shaders.iter().filter_map(|shader| shader.limited_by) {
        *counts.entry(limit.name()).or_default() += 1;
    }
    counts
}

fn failures(table: &Table) -> Vec<Failures<'_>> {
    let mut causes = BTreeMap::new();
    for (row, shader) in table.shaders.iter().enumerate().filter(|(_, shader)| !shader.is_ok()) {
        let (status, cause) = (shader.status.name(), shader.cause());
        let first = Failures { status, cause, shaders: 0, example: table.short_name(row) };
        causes.entry((shader.status, cause)).or_insert(first).shaders += 1;
    }
    let mut failures: Vec<_> = causes.into_values().collect();
    failures.sort_by_key(|failures| (failures.status == Status::Skipped.name(), Reverse(failures.shaders)));
    failures
}
