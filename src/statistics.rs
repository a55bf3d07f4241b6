//! The statistics file: its columns, and its rows as text.

use std::borrow::Cow;

use shoal_components::FailureKind;
use shoal_components::job::{Outcome, Statistics};

pub const TEXT_COLUMNS: [&str; 5] = ["name", "stage", "status", "message", "file"];

type Field = fn(&mut Statistics) -> &mut u32;

pub const METRICS: [(&str, Field); 10] = [
    ("instructions", |statistics| &mut statistics.instructions),
    ("code_bytes", |statistics| &mut statistics.code_bytes),
    ("branches", |statistics| &mut statistics.branches),
    ("vgprs", |statistics| &mut statistics.vgprs),
    ("sgprs", |statistics| &mut statistics.sgprs),
    ("waves_per_simd", |statistics| &mut statistics.waves_per_simd),
    ("spilled_vgprs", |statistics| &mut statistics.spilled_vgprs),
    ("spilled_sgprs", |statistics| &mut statistics.spilled_sgprs),
    ("scratch_bytes", |statistics| &mut statistics.scratch_bytes),
    ("lds_bytes", |statistics| &mut statistics.lds_bytes),
];

/// A store would lose a field that has no column.
const _: () = assert!(size_of::<Statistics>() == size_of::<[u32; METRICS.len()]>());

pub fn values(mut statistics: Statistics) -> [u32; METRICS.len()] {
    METRICS.map(|(_, field)| *field(&mut statistics))
}

pub fn from_values(values: [u32; METRICS.len()]) -> Statistics {
    let mut statistics = Statistics::default();
    for ((_, field), value) in METRICS.into_iter().zip(values) {
        *field(&mut statistics) = value;
    }
    statistics
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Status {
    Ok,
    Skipped,
    Unsupported,
    Invalid,
    InternalError,
}

impl Status {
    pub const ALL: [Self; 5] =
        [Self::Ok, Self::Skipped, Self::Unsupported, Self::Invalid, Self::InternalError];

    pub fn of(outcome: &Outcome) -> Self {
        let kind = outcome.failure.as_ref().map(|failure| failure.kind());
        Self::ALL.into_iter().find(|status| status.failure_kind() == kind).unwrap_or(Self::InternalError)
    }

    pub fn failure_kind(self) -> Option<FailureKind> {
        match self {
            Self::Ok => None,
            Self::Skipped => Some(FailureKind::Skipped),
            Self::Unsupported => Some(FailureKind::Unsupported),
            Self::Invalid => Some(FailureKind::Invalid),
            Self::InternalError => Some(FailureKind::Internal),
        }
    }

    pub fn name(self) -> &'static str {
        ["ok", "skipped", "unsupported", "invalid", "internal-error"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.name() == name)
    }

    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Ok | Self::Skipped)
    }
}

pub struct Row<'a> {
    pub name: &'a str,
    pub stage: &'a str,
    pub status: Status,
    pub message: &'a str,
    pub file: &'a str,
    pub statistics: Statistics,
}

pub fn header_line() -> Vec<u8> {
    csv_line(TEXT_COLUMNS.into_iter().chain(METRICS.map(|(name, _)| name)))
}

impl Row<'_> {
    /// A shader without code has empty cells for its numbers.
    pub fn line(&self) -> Vec<u8> {
        // A path stays usable behind `./`.
        let (name, file, message) =
            (inert(self.name, "./"), inert(self.file, "./"), inert(self.message, "'"));
        let number = |value: u32| if self.status == Status::Ok { value.to_string() } else { String::new() };
        let numbers = values(self.statistics).map(number);
        let texts = [&name, self.stage, self.status.name(), &message, &file];
        csv_line(texts.into_iter().chain(numbers.iter().map(String::as_str)))
    }
}

/// Puts `prefix` before text that a spreadsheet would take for a formula or a number.
fn inert<'a>(text: &'a str, prefix: &str) -> Cow<'a, str> {
    let is_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
    if is_formula || text.parse::<f64>().is_ok() { [prefix, text].concat().into() } else { text.into() }
}

pub fn csv_line(fields: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    writer.write_record(fields).expect("memory takes any write");
    writer.into_inner().expect("memory takes any write")
}
