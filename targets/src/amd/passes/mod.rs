//! The family's own passes on machine code.

pub mod branches;
pub mod dual_issue;
pub mod emit;
pub mod forwarding;
pub mod hazards;
pub mod hints;
pub mod hoist;
mod indirect;
pub mod lower;
mod paths;
mod pressure;
pub mod relax;
pub mod schedule;
mod spills;
pub mod waits;

use bevy_ecs::component::Component;

use shoal_components::registers::RegisterUse;
use shoal_components::{Ir, View};

use crate::amd::abi::Interface;
use crate::amd::isa::operands::VECTOR_FILE;

/// What instruction selection leaves on a shader for its object.
#[derive(Component, Default)]
pub struct Linkage {
    pub interface: Interface,
    pub constant_data: Vec<u32>,
    /// Where `relax` had to encode the code, so that it is not done twice.
    encoded: Option<emit::Words>,
}

impl Linkage {
    /// Those that each lane has to itself. Shared ones start behind a whole block of them.
    fn count_vector_registers(&self, ir: &Ir<impl View>, usage: &RegisterUse) -> u32 {
        let used = usage.files[VECTOR_FILE].allocated + usage.reserved(ir, VECTOR_FILE);
        used.max(self.interface.vgprs).next_multiple_of(self.interface.shared_vgprs.max(1))
    }
}
