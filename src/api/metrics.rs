//! The numbers that are measured of a shader, by name.

use shoal_components::job::{Options, Statistics};
use shoal_components::timing::Category;
use shoal_targets::Target;

type Field = fn(&mut Statistics) -> &mut u32;

/// The targets of which a number is measured.
#[derive(Clone, Copy)]
pub enum Scope {
    All,
    Machines,
    Modules,
    Bundles,
}

pub const METRICS: [(&str, Scope, Field); 26] = [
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
    ("cycles", Scope::Machines, |statistics| &mut statistics.cycles),
    ("issue_cycles", Scope::Machines, |statistics| &mut statistics.issue_cycles),
    ("valu_instructions", Scope::Machines, count::<{ Category::Vector as usize }>),
    ("salu_instructions", Scope::Machines, count::<{ Category::Scalar as usize }>),
    ("vmem_instructions", Scope::Machines, count::<{ Category::VectorMemory as usize }>),
    ("smem_instructions", Scope::Machines, count::<{ Category::ScalarMemory as usize }>),
    ("lds_instructions", Scope::Machines, count::<{ Category::Shared as usize }>),
    ("export_instructions", Scope::Machines, count::<{ Category::Export as usize }>),
    ("control_instructions", Scope::Machines, count::<{ Category::Control as usize }>),
    ("bundles", Scope::Bundles, |statistics| &mut statistics.bundles),
    ("slots_filled", Scope::Bundles, |statistics| &mut statistics.slots_filled),
    ("clauses", Scope::Bundles, |statistics| &mut statistics.clauses),
    ("stack_depth", Scope::Bundles, |statistics| &mut statistics.stack_depth),
];

/// The one statistic that is a word.
pub const LIMITED_BY: &str = "limited_by";

/// A store would lose a field that has no column. The one more is [`LIMITED_BY`].
const _: () = assert!(size_of::<Statistics>() == size_of::<[u32; METRICS.len() + 1]>());

fn count<const CATEGORY: usize>(statistics: &mut Statistics) -> &mut u32 {
    &mut statistics.by_category[CATEGORY]
}

pub fn values(mut statistics: Statistics) -> [u32; METRICS.len()] {
    METRICS.map(|(_, _, field)| *field(&mut statistics))
}

/// `None` for what is not measured of the target.
pub fn measured(mut statistics: Statistics, target: Target) -> [Option<u32>; METRICS.len()] {
    let has_bundles = target.description(&Options::default()).has_bundles;
    METRICS.map(|(_, scope, field)| {
        let applies = match scope {
            Scope::All => true,
            Scope::Machines => target.is_machine(),
            Scope::Modules => !target.is_machine(),
            Scope::Bundles => has_bundles,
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
