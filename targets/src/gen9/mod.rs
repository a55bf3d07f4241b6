//! Intel Gen9, from Skylake to Comet Lake.

pub mod abi;
mod emit;
pub mod emulator;
mod expand;
pub mod interface_file;
mod isa;
mod machine;
mod message;
mod select;

use shoal_components::job::Options;
use shoal_components::target::{RegisterFiles, RegisterUse, TargetDescription};
use shoal_components::{Modifiers, Stage};
use shoal_systems::allocate::allocate;
use shoal_systems::pipeline::Pipeline;

use self::machine::{Kernel, WIDTHS};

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
        keeps_module: false,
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
        registers: RegisterFiles {
            wave_registers: 8 * registers.div_ceil(8).max(3),
            lane_registers: registers,
            side_by_side: None,
            wave_alignment: 2,
            preferred_mask: None,
            lanes: 0,
            direct_spill_slots: u32::MAX,
            mixed_layouts: true,
        },
        opcodes: &machine::OPCODE_INFOS,
    }
}

pub fn pipeline(options: &Options) -> Pipeline {
    let mut pipeline = crate::spirv::reading_pipeline::<(RegisterUse, Kernel)>(options);
    crate::selection::add_shared_passes(&mut pipeline, |own| {
        own.required("expand-floats", expand::expand_floats)
    });
    pipeline.required("select-instructions", select::select);
    pipeline.show_registers();
    pipeline.required("allocate", allocate);
    pipeline.required("encode", emit::emit);
    pipeline
}
