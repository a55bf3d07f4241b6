//! A report as headings, lines and tables, which become plain text or Markdown here, and HTML in the page.

use std::fmt::Write;

use serde::Serialize;

use crate::output::console::printable;

/// In a terminal, a column of text is padded to at most this width.
const MAX_PADDING: usize = 72;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Shoal's own words.
    Word,
    Number,
    /// Text from a file, which must never be taken for markup.
    Quoted,
}

#[derive(Serialize)]
pub struct Grid {
    pub columns: Vec<(&'static str, Kind)>,
    pub rows: Vec<Vec<String>>,
    /// How many rows are left out.
    pub more: usize,
}

#[derive(Default, Serialize)]
pub struct Section {
    pub heading: String,
    /// Markdown takes them and the heading for markup, so there they hold no text from a file but the keys of metrics.
    pub lines: Vec<String>,
    pub grid: Option<Grid>,
    /// The page shows it only while this metric is chosen.
    pub metric: Option<String>,
}

impl Section {
    pub fn new(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), ..Self::default() }
    }

    pub fn about(heading: &str, metric: &str) -> Self {
        Self { metric: Some(metric.into()), ..Self::new(format!("{heading} in {metric}")) }
    }

    pub fn with_rows<const N: usize>(
        self,
        columns: [(&'static str, Kind); N],
        rows: impl IntoIterator<Item = [String; N]>,
        limit: usize,
    ) -> Self {
        let mut rows = rows.into_iter();
        let shown: Vec<_> = rows.by_ref().take(limit).map(Vec::from).collect();
        let grid =
            (!shown.is_empty()).then(|| Grid { columns: columns.into(), rows: shown, more: rows.count() });
        Self { grid, ..self }
    }
}

macro_rules! row {
    ($($cell:expr),*) => { [$($cell.to_string()),*] };
}
pub(crate) use row;

pub fn one_line(text: &str) -> String {
    printable(&text.replace(['\n', '\r', '\t'], " "))
}

impl Grid {
    fn headings(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.0.to_owned()).collect()
    }

    fn write_text(&self, text: &mut String) {
        let cleaned = self.rows.iter().map(|row| row.iter().map(|cell| one_line(cell)).collect());
        let rows: Vec<Vec<String>> = std::iter::once(self.headings()).chain(cleaned).collect();
        let width = |column: usize| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(MAX_PADDING)
        };
        let widths: Vec<_> = (0..self.columns.len()).map(width).collect();
        for row in &rows {
            let pad = |((cell, &width), (_, kind)): ((&String, &usize), &(_, Kind))| match kind {
                Kind::Number => format!("  {cell:>width$}"),
                _ => format!("  {cell:width$}"),
            };
            let line: String = row.iter().zip(&widths).zip(&self.columns).map(pad).collect();
            writeln!(text, "{}", line.trim_end()).ok();
        }
        if self.more > 0 {
            writeln!(text, "  and {} more", self.more).ok();
        }
    }

    fn write_markdown(&self, text: &mut String) {
        let rule = self
            .columns
            .iter()
            .map(|column| if column.1 == Kind::Number { "---:" } else { "---" }.to_owned());
        let quote = |(cell, (_, kind)): (&String, &(_, Kind))| {
            if *kind == Kind::Quoted { code_span(cell) } else { cell.clone() }
        };
        let rows = self.rows.iter().map(|row| row.iter().zip(&self.columns).map(quote).collect());
        for row in [self.headings(), rule.collect()].into_iter().chain(rows) {
            writeln!(text, "| {} |", row.join(" | ")).ok();
        }
        if self.more > 0 {
            writeln!(text, "\nand {} more", self.more).ok();
        }
    }
}

/// Inside one, nothing is markup, a link or a mention. Only a table's `|` must be escaped even there.
fn code_span(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    // Parsers disagree on a backslash before an escaped bar, so the two are kept apart.
    let escaped = one_line(text).replace("\\|", "\\ |").replace('|', "\\|");
    format!("{fence}{space}{escaped}{space}{fence}")
}

pub fn text(sections: &[Section]) -> String {
    let section_text = |section: &Section| {
        let lines = std::iter::once(&section.heading).chain(&section.lines).filter(|line| !line.is_empty());
        let mut text: String = lines.flat_map(|line| [line, "\n"]).collect();
        section.grid.iter().for_each(|grid| grid.write_text(&mut text));
        text
    };
    sections.iter().map(section_text).collect::<Vec<_>>().join("\n")
}

pub fn markdown(sections: &[Section]) -> String {
    let section_text = |section: &Section| {
        let mut text = format!("### {}\n", section.heading);
        text.extend(section.lines.iter().flat_map(|line| ["\n", line, "\n"]));
        if let Some(grid) = &section.grid {
            text.push('\n');
            grid.write_markdown(&mut text);
        }
        text
    };
    sections.iter().map(section_text).collect::<Vec<_>>().join("\n")
}
