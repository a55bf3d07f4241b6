//! The numbers that are measured of a shader, by name.

use shoal_components::job::Statistics;

type Field = fn(&mut Statistics) -> &mut u32;

pub const METRICS: [(&str, Field); 11] = [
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
    ("simd_width", |statistics| &mut statistics.simd_width),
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
