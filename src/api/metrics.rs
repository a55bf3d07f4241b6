//! The numbers that are measured of a shader, by name.

use shoal_components::job::Statistics;
use shoal_targets::Target;

type Field = fn(&mut Statistics) -> &mut u32;

/// The targets of which a number is measured.
#[derive(Clone, Copy)]
pub enum Scope {
    All,
    Machines,
    Modules,
}

pub const METRICS: [(&str, Scope, Field); 13] = [
    ("instructions", Scope::All, |statistics| &mut statistics.instructions),
    ("code_bytes", Scope::All, |statistics| &mut statistics.code_bytes),
    ("branches", Scope::All, |statistics| &mut statistics.branches),
    ("vgprs", Scope::Machines, |statistics| &mut statistics.vgprs),
    ("sgprs", Scope::Machines, |statistics| &mut statistics.sgprs),
    ("waves_per_simd", Scope::Machines, |statistics| &mut statistics.waves_per_simd),
    ("spilled_vgprs", Scope::Machines, |statistics| &mut statistics.spilled_vgprs),
    ("spilled_sgprs", Scope::Machines, |statistics| &mut statistics.spilled_sgprs),
    ("scratch_bytes", Scope::Machines, |statistics| &mut statistics.scratch_bytes),
    ("lds_bytes", Scope::Machines, |statistics| &mut statistics.lds_bytes),
    ("simd_width", Scope::Machines, |statistics| &mut statistics.simd_width),
    ("input_instructions", Scope::Modules, |statistics| &mut statistics.input_instructions),
    ("input_bytes", Scope::Modules, |statistics| &mut statistics.input_bytes),
];

/// A store would lose a field that has no column.
const _: () = assert!(size_of::<Statistics>() == size_of::<[u32; METRICS.len()]>());

pub fn values(mut statistics: Statistics) -> [u32; METRICS.len()] {
    METRICS.map(|(_, _, field)| *field(&mut statistics))
}

/// `None` for what is not measured of the target.
pub fn measured(mut statistics: Statistics, target: Target) -> [Option<u32>; METRICS.len()] {
    METRICS.map(|(_, scope, field)| {
        let applies = match scope {
            Scope::All => true,
            Scope::Machines => target.is_machine(),
            Scope::Modules => !target.is_machine(),
        };
        applies.then(|| *field(&mut statistics))
    })
}

pub fn from_values(values: [u32; METRICS.len()]) -> Statistics {
    let mut statistics = Statistics::default();
    for ((_, _, field), value) in METRICS.into_iter().zip(values) {
        *field(&mut statistics) = value;
    }
    statistics
}
