//! What the report knows about a column of numbers.

use crate::api::metrics::METRICS;

pub const INSTRUCTIONS: &str = "instructions";
pub const CYCLES: [&str; 2] = ["cycles", "issue_cycles"];
pub const REGISTERS: &str = "vgprs";
pub const OCCUPANCY: &str = "waves_per_simd";
pub const SPILLS: [&str; 2] = ["spilled_vgprs", "spilled_sgprs"];

/// What RADV and ANV call Shoal's metrics in the CSV of `fossilize-replay`.
const DRIVER_NAMES: [(&str, &str); 9] = [
    ("code_size", "code_bytes"),
    ("subgroups_per_simd", OCCUPANCY),
    ("lds_size", "lds_bytes"),
    ("instruction_count", INSTRUCTIONS),
    ("spill_count", SPILLS[0]),
    ("valu", "valu_instructions"),
    ("salu", "salu_instructions"),
    ("vmem", "vmem_instructions"),
    ("smem", "smem_instructions"),
];

/// The same for every spelling of a heading: `Spilled VGPRs` gives `spilled_vgprs`.
pub fn key(heading: &str) -> String {
    let words = heading.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    let key = words.collect::<Vec<_>>().join("_").to_lowercase();
    DRIVER_NAMES.iter().find(|names| names.0 == key).map_or(key, |names| names.1.into())
}

/// Shoal's own metrics, which are all whole numbers. Other tools' cycles may have fractions.
pub fn is_count(key: &str) -> bool {
    rank(key) < METRICS.len() && !CYCLES.contains(&key)
}

/// Shoal's own metrics come first and in its order, wherever their columns are.
pub fn rank(key: &str) -> usize {
    METRICS.iter().take_while(|(name, ..)| *name != key).count()
}

pub fn is_better_higher(key: &str) -> bool {
    key == OCCUPANCY || is_width(key)
}

/// The lanes of a wave, whose sum means nothing.
pub fn is_width(key: &str) -> bool {
    matches!(key, "simd_width" | "subgroup_size")
}

/// One metric of one shader, or a total, in two runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Change {
    pub before: Number,
    pub after: Number,
}

impl Change {
    pub fn new(before: f64, after: f64) -> Self {
        Self { before: Number(before), after: Number(after) }
    }

    /// Of several shaders: the sum, or for a width the mean.
    pub fn overall(key: &str, changes: impl Iterator<Item = Self>) -> Self {
        let (before, after, count) = changes.fold((0.0, 0.0, 0.0), |(before, after, count), next| {
            (before + next.before.0, after + next.after.0, count + 1.0)
        });
        let divisor = if is_width(key) { f64::max(count, 1.0) } else { 1.0 };
        Self::new(before / divisor, after / divisor)
    }

    /// Infinite from zero.
    pub fn percent(self) -> f64 {
        let difference = self.after.0 - self.before.0;
        if difference == 0.0 { 0.0 } else { 100.0 * difference / self.before.0.abs() }
    }

    /// In percent, and negative for an improvement.
    pub fn harm(self, key: &str) -> f64 {
        if is_better_higher(key) { -self.percent() } else { self.percent() }
    }
}

/// Written without a fraction when it has none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Number(pub f64);

impl serde::Serialize for Number {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as i64;
        if whole as f64 == self.0 {
            serializer.serialize_i64(whole)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let decimals = if self.0.fract() == 0.0 {
            0
        } else if self.0.abs() < 1.0 {
            4
        } else {
            2
        };
        write!(formatter, "{:.decimals$}", self.0 + 0.0)
    }
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Spread {
    pub min: Number,
    pub median: Number,
    pub mean: Number,
    pub max: Number,
}

impl Spread {
    pub fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        let (count, min, max) = (values.len(), Number(*values.first()?), Number(*values.last()?));
        let median = Number(values[(count - 1) / 2].midpoint(values[count / 2]));
        Some(Self { min, median, mean: Number(values.iter().sum::<f64>() / count as f64), max })
    }
}
