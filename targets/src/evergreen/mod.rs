//! AMD Evergreen (Radeon HD 5000).

pub mod abi;
pub(crate) mod backend;
mod emit;
pub mod emulator;
mod expand;
pub mod interface_file;
mod isa;
mod machine;
mod pack;
mod schedule;
mod select;
mod timings;

use shoal_components::job::Options;
use shoal_components::registers::{RegisterUse, Registers};
use shoal_components::target::TargetDescription;
use shoal_components::{Modifiers, Stage};
use shoal_systems::machine::{indirect_expansion, spill_typing};
use shoal_systems::pipeline::Pipeline;

use self::isa::CHANNELS;
use self::machine::Kernel;
use crate::gpu_passes;

const WAVE_SIZE: u32 = 64;
/// What the waves of a SIMD share, less the clause temporaries of the two that run.
const SIMD_REGISTERS: u32 = 248;

pub fn description(options: &Options) -> TargetDescription {
    let registers = options.max_registers.unwrap_or(u32::MAX).min(abi::MAX_REGISTERS);
    TargetDescription {
        name: "evergreen",
        has_bundles: true,
        stages: &[Stage::Fragment, Stage::Compute],
        float_modifiers: Modifiers::NEGATE | Modifiers::ABSOLUTE,
        saturate: true,
        result_factors: &[-1, 1, 2],
        // A quarter of the channels.
        indexed_array_words: registers.min(64),
        // The three control-flow instructions that a select saves are worth about 360 others.
        select_cost_limit: 400,
        unroll_limit: 800,
        wave_size: WAVE_SIZE,
        registers: Registers {
            files: &machine::FILES,
            classes: &machine::CLASSES,
            counts: [CHANNELS * registers, 0, 0, 0, 0, 0, 0, 0],
            side_by_side: Some((WAVE_SIZE, CHANNELS * SIMD_REGISTERS, CHANNELS)),
            mixed_layouts: false,
        },
        opcodes: &machine::OPCODE_INFOS,
        explain: machine::explain,
        ..TargetDescription::PLAIN
    }
}

pub fn pipeline(options: &Options) -> Pipeline {
    let mut pipeline = gpu_passes::up_to_selection::<(RegisterUse, Kernel)>(options);
    pipeline.required("select-instructions", select::select);
    pipeline.optional("schedule", schedule::schedule);
    gpu_passes::allocate_registers(&mut pipeline, options);
    pipeline.required("spill-typing", spill_typing::<Kernel>);
    pipeline.required("indirect-expansion", indirect_expansion::<Kernel>);
    pipeline.required("encode", emit::emit);
    pipeline
}
