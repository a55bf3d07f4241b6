//! NVIDIA Tesla (GT215).

pub mod abi;
pub(crate) mod backend;
mod emit;
pub mod emulator;
mod interface_file;
mod isa;
mod lower;
mod machine;
mod select;
mod tidy;
mod timings;

use shoal_components::job::Options;
use shoal_components::registers::{RegisterUse, Registers};
use shoal_components::target::TargetDescription;
use shoal_components::{Modifiers, Stage};
use shoal_systems::machine::{indirect_expansion, spill_typing};
use shoal_systems::pipeline::Pipeline;

use self::machine::{Linkage, MAX_REGISTERS, REGISTER_FILE};
use crate::gpu_passes;

pub fn description(options: &Options) -> TargetDescription {
    let (registers, pair) =
        (options.max_registers.unwrap_or(u32::MAX).min(MAX_REGISTERS), 2 * abi::WARP_LANES);
    TargetDescription {
        name: "tesla",
        stages: &[Stage::Fragment, Stage::Compute],
        // Selection spells out a modifier where an operand's slot lacks it. No instruction has a result factor.
        float_modifiers: Modifiers::NEGATE | Modifiers::ABSOLUTE,
        saturate: true,
        saturation_keeps_nan: true,
        indexed_array_words: (registers.saturating_sub(8) / 2).min(16),
        select_cost_limit: 12,
        unroll_limit: 800,
        wave_size: abi::WARP_LANES,
        registers: Registers {
            files: &machine::FILES,
            classes: &machine::CLASSES,
            counts: [registers, 0, 0, 0, 0, 0, 0, 0],
            side_by_side: Some((pair, REGISTER_FILE / pair, 8)),
            mixed_layouts: false,
        },
        opcodes: &isa::OPCODE_INFOS,
        explain: isa::explain,
        ..TargetDescription::PLAIN
    }
}

pub fn pipeline(options: &Options) -> Pipeline {
    let mut pipeline = gpu_passes::up_to_selection::<(RegisterUse, Linkage)>(options);
    pipeline.required("select-instructions", select::select);
    gpu_passes::allocate_registers(&mut pipeline, options);
    pipeline.required("spill-typing", spill_typing::<Linkage>);
    pipeline.required("indirect-expansion", indirect_expansion::<Linkage>);
    pipeline.required("encode", emit::emit);
    pipeline
}
