//! One self-contained page. Its script builds everything from embedded JSON, and sets names only as text.

use serde::Serialize;

use super::document::Section;
use super::metric::{Number, is_better_higher};
use super::pairing::Pairing;
use super::table::Table;
use crate::page::Page;

const PAGE: Page = Page {
    title: "Shoal report",
    style: include_str!("page/page.css"),
    body: include_str!("page/page.html"),
    script: concat!(
        include_str!("page/common.js"),
        include_str!("page/charts.js"),
        include_str!("page/table.js"),
        include_str!("page/main.js")
    ),
};

#[derive(Serialize)]
struct Metric<'a> {
    key: &'a str,
    is_better_higher: bool,
    /// By run, and then by shader.
    values: Vec<Vec<Option<Number>>>,
}

#[derive(Serialize)]
struct Data<'a> {
    files: Vec<&'a str>,
    sections: &'a [Section],
    names: Vec<&'a str>,
    stages: Vec<&'a str>,
    /// By run, and then by shader.
    statuses: Vec<Vec<&'static str>>,
    messages: Vec<&'a str>,
    metrics: Vec<Metric<'a>>,
}

/// A table, and the row of it for each shader of the page.
type Run<'a> = (&'a Table, Vec<Option<usize>>);

pub fn summary(table: &Table, sections: &[Section]) -> String {
    let rows = 0..table.shaders.len();
    let names = rows.clone().map(|row| table.short_name(row)).collect();
    let keys = table.columns.iter().map(|column| column.key.as_str());
    page(&[(table, rows.map(Some).collect())], names, keys, sections)
}

pub fn comparison(pairing: &Pairing, sections: &[Section]) -> String {
    let (old, new) = pairing.rows.iter().copied().unzip();
    let names = pairing.rows.iter().map(|&rows| pairing.name(rows)).collect();
    page(&[(pairing.before, old), (pairing.after, new)], names, pairing.keys(), sections)
}

fn page<'a>(
    runs: &[Run<'a>],
    names: Vec<&'a str>,
    keys: impl Iterator<Item = &'a str>,
    sections: &'a [Section],
) -> String {
    let latest =
        |index: usize| runs.iter().rev().find_map(|(table, rows)| Some(&table.shaders[rows[index]?]));
    let latest = (0..names.len()).filter_map(latest);
    let statuses = |(table, rows): &Run| {
        rows.iter().map(|row| row.map_or("absent", |row| table.shaders[row].status.name())).collect()
    };
    let metric = |key| {
        let values = |(table, rows): &Run| {
            let column = table.column(key);
            rows.iter().map(|&row| column?.values[row?].map(Number)).collect()
        };
        Metric { key, is_better_higher: is_better_higher(key), values: runs.iter().map(values).collect() }
    };
    let data = Data {
        files: runs.iter().map(|(table, _)| table.file.as_str()).collect(),
        sections,
        stages: latest.clone().map(|shader| shader.stage.as_str()).collect(),
        messages: latest.map(|shader| shader.message.as_str()).collect(),
        statuses: runs.iter().map(statuses).collect(),
        metrics: keys.map(metric).collect(),
        names,
    };
    PAGE.with(&data)
}
