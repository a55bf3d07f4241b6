//! One shader as a page. Its script builds everything from embedded JSON, and sets the source only as text.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Inspection;
use super::layout::{HOW_TO_GET_LINES, Layout};
use crate::page::Page;
use crate::report::document::Section;

const PAGE: Page = Page {
    title: "Shoal inspect",
    style: include_str!("page/page.css"),
    body: include_str!("page/page.html"),
    script: concat!(
        include_str!("page/model.js"),
        include_str!("page/panes.js"),
        include_str!("page/drawings.js"),
        include_str!("page/main.js")
    ),
};

#[derive(Serialize)]
struct Data<'a> {
    shader: &'a Inspection,
    title: String,
    headlines: Vec<[String; 3]>,
    sections: Vec<Section>,
    /// Only those that have code.
    files: Vec<File<'a>>,
    how_to_get_lines: &'static str,
}

#[derive(Serialize)]
struct File<'a> {
    name: &'a str,
    label: &'a str,
    lines: &'a BTreeMap<u32, String>,
}

pub fn page(shader: &Inspection, top: usize) -> String {
    let (layout, labels) = (Layout::new(shader, top), shader.file_labels());
    let used: BTreeSet<_> =
        shader.lines.iter().chain(&shader.calls).filter_map(|own| Some(own.place.line?.file)).collect();
    let file =
        |at: usize| File { name: &shader.files[at].name, label: labels[at], lines: &shader.files[at].lines };
    PAGE.with(&Data {
        shader,
        title: layout.title(),
        headlines: layout.headlines(),
        sections: layout.details(),
        files: used.into_iter().map(file).collect(),
        how_to_get_lines: HOW_TO_GET_LINES,
    })
}
