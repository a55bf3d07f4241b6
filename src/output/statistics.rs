//! The statistics file: its columns, and its rows as text.

use std::borrow::Cow;

use shoal_components::FailureKind;
use shoal_components::job::{Outcome, Statistics};
use shoal_components::timing::Limit;
use shoal_targets::Target;

use crate::api::metrics::{LIMITED_BY, METRICS, measured};

pub const TEXT_COLUMNS: [&str; 5] = ["name", "stage", "status", "message", "file"];

pub const TARGET_COLUMN: &str = "target";
/// Scripts may rely on the places of columns, so newer numbers follow the target.
const NUMBERS_BEFORE_TARGET: usize = 11;
const NUMBERS_BEFORE_LIMIT: usize = 15;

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
    pub target: Target,
}

pub fn header_line() -> Vec<u8> {
    line_of(TEXT_COLUMNS, METRICS.map(|(name, ..)| name), [TARGET_COLUMN, LIMITED_BY])
}

fn line_of(
    texts: [&str; TEXT_COLUMNS.len()],
    numbers: [&str; METRICS.len()],
    [target, limit]: [&str; 2],
) -> Vec<u8> {
    let (older, newest) = numbers.split_at(NUMBERS_BEFORE_LIMIT);
    let (oldest, newer) = older.split_at(NUMBERS_BEFORE_TARGET);
    csv_line([&texts, oldest, &[target], newer, &[limit], newest].concat())
}

impl Row<'_> {
    /// A shader without code has empty cells for its numbers.
    pub fn line(&self) -> Vec<u8> {
        // A path stays usable behind `./`.
        let (name, file, message) =
            (inert(self.name, "./"), inert(self.file, "./"), inert(self.message, "'"));
        let cell =
            |value: Option<u32>| value.filter(|_| self.status == Status::Ok).map(|own| own.to_string());
        let numbers = measured(self.statistics, self.target).map(|value| cell(value).unwrap_or_default());
        let texts = [&name, self.stage, self.status.name(), &message, &file];
        let limit = self.statistics.limited_by.map_or("", Limit::name);
        line_of(texts, numbers.each_ref().map(String::as_str), [self.target.name(), limit])
    }
}

/// One shader's statistics for a terminal, a line for each.
pub fn listed(statistics: &Statistics, target: Target) -> String {
    let numbers = METRICS.iter().zip(measured(*statistics, target));
    let numbers = numbers.filter_map(|((name, ..), value)| Some((*name, value?.to_string())));
    let limit = statistics.limited_by.map(|limit| (LIMITED_BY, limit.name().to_owned()));
    numbers.chain(limit).map(|(name, value)| format!("  {name:20} {value:>10}\n")).collect()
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
