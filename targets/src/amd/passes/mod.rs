//! The family's own passes on machine code.

pub mod branches;
pub mod dual_issue;
pub mod emit;
pub mod forwarding;
pub mod hazards;
pub mod hints;
mod indirect;
pub mod lower;
mod paths;
pub mod relax;
pub mod schedule;
mod spills;
pub mod waits;

use bevy_ecs::component::Component;

use crate::amd::abi::Interface;

/// What instruction selection leaves on a shader for its object.
#[derive(Component, Default)]
pub struct Linkage {
    pub interface: Interface,
    pub constant_data: Vec<u32>,
}
