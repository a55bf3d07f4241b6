//! The statistics file: its columns, and its rows as text.

use std::borrow::Cow;

use shoal_components::FailureKind;
use shoal_components::job::{Outcome, Statistics};

use crate::api::metrics::{METRICS, values};

pub const TEXT_COLUMNS: [&str; 5] = ["name", "stage", "status", "message", "file"];

/// It follows the numbers.
pub const TARGET_COLUMN: &str = "target";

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
    pub target: &'a str,
}

pub fn header_line() -> Vec<u8> {
    csv_line(TEXT_COLUMNS.into_iter().chain(METRICS.map(|(name, _)| name)).chain([TARGET_COLUMN]))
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
        csv_line(texts.into_iter().chain(numbers.iter().map(String::as_str)).chain([self.target]))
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
