//! What the shared passes may know of a target.

use bevy_ecs::resource::Resource;

use crate::{Modifiers, OpInfo, Stage};

#[derive(Resource, Clone, Debug)]
pub struct TargetDescription {
    pub name: &'static str,
    /// The output is the whole module: each entry point, global, name and specialisation constant.
    pub keeps_all_entry_points: bool,
    /// A driver compiles the output, so what only it can judge is left to it: float liberties, and loops without a hint.
    pub is_compiled_again: bool,
    pub has_calls: bool,
    /// An operation on a vector is one instruction of the output.
    pub keeps_vectors: bool,
    /// The output has pointers and handles, each with SPIR-V's rules.
    pub keeps_pointers: bool,
    /// The output has merge blocks, so a `continue` or an empty arm costs nothing.
    pub keeps_structure: bool,
    pub has_conditional_kill: bool,
    /// The stages that it compiles. Empty means all.
    pub stages: &'static [Stage],
    pub float_modifiers: Modifiers,
    pub integer_modifiers: Modifiers,
    pub saturate: bool,
    /// The powers of two that a float result can be scaled by. Scaling flushes denormals and turns
    /// -0 into +0.
    pub result_factors: &'static [i8],
    /// The largest dynamically indexed array that stays in registers, in 32-bit words.
    pub indexed_array_words: u32,
    /// The most that both arms of an `if` may cost together, in simple scalar instructions, to become selects.
    pub select_cost_limit: u32,
    /// The most instructions that unrolling may turn a loop into without a hint, and with one.
    pub unroll_limit: u32,
    pub hinted_unroll_limit: u32,
    pub registers: RegisterFiles,
    /// The rows of the opcodes from [`Op::FIRST_TARGET`](crate::Op::FIRST_TARGET) on.
    pub opcodes: &'static [OpInfo],
}

impl TargetDescription {
    /// A target with no modifiers and no registers, that compiles one entry point of any stage.
    pub const PLAIN: Self = Self {
        name: "ir",
        keeps_all_entry_points: false,
        is_compiled_again: false,
        has_calls: false,
        keeps_vectors: false,
        keeps_pointers: false,
        keeps_structure: false,
        has_conditional_kill: true,
        stages: &[],
        float_modifiers: Modifiers::empty(),
        integer_modifiers: Modifiers::empty(),
        saturate: false,
        result_factors: &[],
        indexed_array_words: 0,
        select_cost_limit: 16,
        unroll_limit: 256,
        hinted_unroll_limit: 16_384,
        registers: RegisterFiles {
            wave_registers: 0,
            lane_registers: 0,
            side_by_side: None,
            wave_alignment: 1,
            preferred_mask: None,
            lanes: 1,
            direct_spill_slots: 0,
            mixed_layouts: false,
        },
        opcodes: &[],
    };

    /// Whether it ends in instructions of its own.
    pub fn is_machine(&self) -> bool {
        !self.opcodes.is_empty()
    }
}

/// The `file` of [`TypeId::registers`](crate::TypeId::registers).
pub mod file {
    /// One value for the wave, written whatever the lane mask holds.
    pub const WAVE: u32 = 0;
    /// One value for each lane.
    pub const LANE: u32 = 1;
    /// Wave registers that hold one bit for each lane.
    pub const MASK: u32 = 2;
    /// Pairs of lane registers in which each lane's 64 bits lie together.
    pub const LANE_QWORDS: u32 = 3;
    /// Lane registers of which only each lane's low 16 bits are written.
    pub const LANE_WORDS: u32 = 4;

    #[inline]
    pub fn is_per_lane(file: u32) -> bool {
        file == LANE || file >= LANE_QWORDS
    }

    /// The size of the elements in which a value of this file is written.
    pub fn element_bytes(file: u32) -> u32 {
        match file {
            LANE_QWORDS => 8,
            LANE_WORDS => 2,
            _ => 4,
        }
    }

    /// How those elements lie.
    pub fn region(ty: crate::TypeId) -> crate::Region {
        let (width, horizontal_stride) = match ty.register_file() {
            LANE_QWORDS => (4, 1),
            LANE_WORDS => (8, 2),
            _ => (ty.register_count() as u8, 1),
        };
        crate::Region { vertical_stride: width * horizontal_stride, width, horizontal_stride }
    }
}

/// What the allocator may hand out.
#[derive(Clone, Copy, Debug)]
pub struct RegisterFiles {
    pub wave_registers: u32,
    pub lane_registers: u32,
    /// How many invocations of a workgroup run side by side, and the registers of each such lane,
    /// which the invocations of a larger workgroup have to share.
    pub side_by_side: Option<(u32, u32)>,
    /// Tuples of wave registers start at a multiple of their size, up to this.
    pub wave_alignment: u32,
    /// Registers past the wave file that make short-lived masks cheaper.
    pub preferred_mask: Option<u16>,
    /// Wave registers spill to the lanes of lane registers, this many to each. With 0 they spill to memory.
    pub lanes: u32,
    /// Past this many spilled lane registers, one more is needed to address them.
    pub direct_spill_slots: u32,
    /// Lane values differ in which bytes of a register belong to which lane.
    pub mixed_layouts: bool,
}

/// What instruction selection tells the allocator about a shader, and what it answers.
#[derive(bevy_ecs::component::Component, Clone, Copy, Debug, Default)]
pub struct RegisterUse {
    /// The wave registers that address scratch memory, as a bit mask. They are kept if it is used.
    pub scratch_registers: u64,
    pub uses_scratch: bool,
    /// Lane registers that are written in inactive lanes too. They follow the allocated ones.
    pub whole_wave_registers: u32,
    /// Lane registers of the file that this shader cannot have.
    pub withheld_registers: u32,
    pub wave_registers: u32,
    pub lane_registers: u32,
    /// The sizes of the spill areas, in registers.
    pub wave_slots: u32,
    pub lane_slots: u32,
}

impl RegisterUse {
    /// How many lane registers hold spilled wave registers. They follow the whole-wave ones.
    pub fn holder_registers(&self, files: &RegisterFiles) -> u32 {
        if files.lanes == 0 { 0 } else { self.wave_slots.div_ceil(files.lanes) }
    }

    /// All the lane registers past the allocated ones. The last may be for addressing spills.
    pub fn reserved_registers(&self, files: &RegisterFiles) -> u32 {
        self.withheld_registers
            + self.whole_wave_registers
            + self.holder_registers(files)
            + u32::from(self.lane_slots > files.direct_spill_slots)
    }
}
