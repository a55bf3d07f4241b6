//! What the shared passes may know of a target.

use bevy_ecs::resource::Resource;

use crate::registers::Registers;
use crate::{InstId, Modifiers, Op, OpInfo, ReadIr, Stage, TypeId, Types};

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
    /// Its instructions issue in bundles, which lie in clauses. So values take turns among the affordable registers.
    pub has_bundles: bool,
    /// The stages that it compiles. Empty means all.
    pub stages: &'static [Stage],
    pub float_modifiers: Modifiers,
    pub integer_modifiers: Modifiers,
    pub saturate: bool,
    /// The hardware's saturation lets a NaN through, so it stands only for a clamp that need not stop one.
    pub saturation_keeps_nan: bool,
    /// The dot products of four packed bytes that are one instruction.
    pub byte_dots: &'static [Op],
    /// Cooperative matrices are read as each lane's elements.
    pub has_matrices: bool,
    /// What a ray query is, where the target walks acceleration structures itself.
    pub ray_query: Option<fn(&mut Types) -> TypeId>,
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
    /// The lanes of a wave, unless the pipeline or the options require another number.
    pub wave_size: u32,
    pub registers: Registers,
    /// The rows of the opcodes from [`Op::FIRST_TARGET`] on.
    pub opcodes: &'static [OpInfo],
    /// A comment for a dump, where a machine instruction's numbers do not speak for themselves.
    pub explain: fn(&ReadIr, InstId) -> Option<String>,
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
        has_bundles: false,
        stages: &[],
        float_modifiers: Modifiers::empty(),
        integer_modifiers: Modifiers::empty(),
        saturate: false,
        saturation_keeps_nan: false,
        byte_dots: &[],
        has_matrices: false,
        ray_query: None,
        result_factors: &[],
        indexed_array_words: 0,
        select_cost_limit: 16,
        unroll_limit: 256,
        hinted_unroll_limit: 16_384,
        wave_size: 1,
        registers: Registers::NONE,
        opcodes: &[],
        explain: |_, _| None,
    };

    /// Whether it ends in instructions of its own.
    pub fn is_machine(&self) -> bool {
        !self.opcodes.is_empty()
    }
}
