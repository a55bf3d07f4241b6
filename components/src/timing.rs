//! The terms of the cycle model, which every machine target shares.

use bevy_ecs::component::Component;

/// A part of the chip that works beside the others. The busiest one bounds throughput.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Vector,
    Transcendental,
    Scalar,
    Control,
    Memory,
    Shared,
    Export,
}

impl Unit {
    pub const ALL: [Self; 7] = {
        use Unit::*;
        [Vector, Transcendental, Scalar, Control, Memory, Shared, Export]
    };

    pub fn name(self) -> &'static str {
        ["vector", "transcendental", "scalar", "control", "memory", "lds", "export"][self as usize]
    }
}

/// The kinds of instruction that the statistics count. Each instruction is of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Vector,
    Scalar,
    VectorMemory,
    ScalarMemory,
    Shared,
    Export,
    /// Branches, waits, barriers and hints.
    Control,
}

impl Category {
    pub const ALL: [Self; 7] = {
        use Category::*;
        [Vector, Scalar, VectorMemory, ScalarMemory, Shared, Export, Control]
    };

    pub fn name(self) -> &'static str {
        ["valu", "salu", "vmem", "smem", "lds", "export", "control"][self as usize]
    }

    pub fn is_access(self) -> bool {
        !matches!(self, Self::Vector | Self::Scalar | Self::Control)
    }
}

/// What one instruction takes, in cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    pub category: Category,
    pub unit: Unit,
    /// Until the wave can start its next instruction.
    pub issue: u16,
    /// Until the unit can start another, of any wave.
    pub busy: u16,
    /// Until the result can be read.
    pub latency: u16,
    /// Another unit that it keeps, and for how long.
    pub second_unit: Option<(Unit, u16)>,
}

impl Timing {
    pub const fn new(category: Category, unit: Unit, [issue, busy, latency]: [u16; 3]) -> Self {
        Self { category, unit, issue, busy, latency, second_unit: None }
    }
}

/// How often one wave is expected to run a block.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct Frequency {
    pub runs: f32,
    /// For the header of a loop that repeats.
    pub trips: Option<Trips>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trips {
    /// A counter ends the loop after so many, unless something else does earlier.
    Counted(u32),
    Assumed(u32),
}

impl Trips {
    pub fn count(self) -> u32 {
        let (Self::Counted(count) | Self::Assumed(count)) = self;
        count
    }
}

/// What keeps a SIMD from holding more waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    VectorRegisters,
    ScalarRegisters,
    SharedMemory,
    Workgroup,
}

impl Limit {
    pub const ALL: [Self; 4] =
        [Self::VectorRegisters, Self::ScalarRegisters, Self::SharedMemory, Self::Workgroup];

    pub fn name(self) -> &'static str {
        ["vgprs", "sgprs", "lds", "workgroup"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|limit| limit.name() == name)
    }
}
