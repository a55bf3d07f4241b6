//! What the shared passes may know of a target.

use bevy_ecs::resource::Resource;

use crate::{Modifiers, OpInfo, Stage};

#[derive(Resource, Clone, Debug)]
pub struct TargetDescription {
    pub name: &'static str,
    /// The output is a whole module again: every entry point, name and specialisation constant is
    /// kept, control flow stays structured, and only opcodes that SPIR-V has may appear.
    pub keeps_module: bool,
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
    /// The rows of the opcodes from [`Op::FIRST_TARGET`](crate::Op::FIRST_TARGET) on.
    pub opcodes: &'static [OpInfo],
}

impl TargetDescription {
    /// A target with no modifiers and no registers, that compiles one entry point of any stage.
    pub const PLAIN: Self = Self {
        name: "ir",
        keeps_module: false,
        stages: &[],
        float_modifiers: Modifiers::empty(),
        integer_modifiers: Modifiers::empty(),
        saturate: false,
        result_factors: &[],
        indexed_array_words: 0,
        select_cost_limit: 16,
        unroll_limit: 256,
        hinted_unroll_limit: 16_384,
        opcodes: &[],
    };
}
