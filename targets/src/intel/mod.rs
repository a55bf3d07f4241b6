//! Intel Gen9, from Skylake to Comet Lake.

pub mod abi;
pub(crate) mod backend;
mod emit;
pub mod emulator;
mod explain;
pub mod interface_file;
mod isa;
mod layout;
mod lower;
mod machine;
mod message;
mod select;
mod timings;

use shoal_components::job::Options;
use shoal_components::registers::{RegisterUse, Registers};
use shoal_components::target::TargetDescription;
use shoal_components::{Modifiers, Stage};
use shoal_systems::machine::{indirect_expansion, spill_typing};
use shoal_systems::pipeline::Pipeline;

use self::machine::{Kernel, WIDTHS};
use crate::gpu_passes;

/// The last register is kept for the message that ends the thread.
fn register_budget(options: &Options) -> u32 {
    options.max_registers.unwrap_or(abi::REGISTERS).min(abi::REGISTERS - 1)
}

fn narrowest_width(invocations: u32) -> u32 {
    invocations.div_ceil(abi::MAX_THREADS).next_power_of_two().max(WIDTHS[0])
}

pub fn description(options: &Options) -> TargetDescription {
    let registers = register_budget(options);
    TargetDescription {
        name: "gen9",
        stages: &[Stage::Compute],
        float_modifiers: Modifiers::NEGATE | Modifiers::ABSOLUTE,
        integer_modifiers: Modifiers::NEGATE | Modifiers::ABSOLUTE,
        saturate: true,
        result_factors: &[],
        // An array and a few operands must fit even at SIMD32.
        indexed_array_words: (registers.saturating_sub(24) / 6).min(16),
        select_cost_limit: 12,
        unroll_limit: 800,
        hinted_unroll_limit: 16_384,
        registers: Registers {
            files: &machine::FILES,
            classes: &machine::CLASSES,
            counts: [8 * registers.div_ceil(8).max(3), registers, 0, 0, 0, 0, 0, 0],
            side_by_side: None,
            mixed_layouts: true,
        },
        opcodes: &machine::OPCODE_INFOS,
        explain: explain::explain,
        ..TargetDescription::PLAIN
    }
}

pub fn pipeline(options: &Options) -> Pipeline {
    let mut pipeline = gpu_passes::up_to_selection::<(RegisterUse, Kernel)>(options);
    pipeline.required("select-instructions", select::select);
    gpu_passes::allocate_registers(&mut pipeline, options);
    pipeline.required("choose-width", layout::choose_width);
    pipeline.required("spill-typing", spill_typing::<Kernel>);
    pipeline.required("indirect-expansion", indirect_expansion::<Kernel>);
    pipeline.required("encode", emit::emit);
    pipeline
}
