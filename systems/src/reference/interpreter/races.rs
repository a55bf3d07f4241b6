//! Finds accesses by two invocations that no barrier orders.
//!
//! Time moves on at each barrier and with each workgroup. Nothing orders two workgroups, or two
//! subgroups of a draw. Two stores of the same bits are no race, since their order cannot matter.

use shoal_components::Op;

use crate::reference::environment::SUBGROUP_SIZE;

/// Who is running, and what barriers it has passed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moment {
    /// Counts through the launch, with each subgroup starting at a multiple of its size.
    pub invocation: u32,
    /// From 1.
    pub time: u32,
    pub workgroup_start: u32,
    pub workgroup_barrier: u32,
    pub subgroup_barrier: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    #[default]
    Nobody,
    Invocation,
    Subgroup,
    Wider,
}

/// Accesses of one kind that nothing orders among themselves.
#[derive(Clone, Copy, Debug, Default)]
struct Stamp {
    invocation: u32,
    time: u32,
    spread: Spread,
}

impl Stamp {
    fn spread_with(self, now: &Moment) -> Spread {
        let between = match self.invocation ^ now.invocation {
            0 => Spread::Invocation,
            differing if (differing as usize) < SUBGROUP_SIZE => Spread::Subgroup,
            _ => Spread::Wider,
        };
        between.max(self.spread)
    }

    fn precedes(self, now: &Moment) -> bool {
        self.spread == Spread::Nobody
            || (now.workgroup_start..now.workgroup_barrier).contains(&self.time)
            || match self.spread_with(now) {
                Spread::Invocation => true,
                Spread::Subgroup => self.time < now.subgroup_barrier,
                _ => false,
            }
    }

    fn add(&mut self, now: &Moment) {
        if self.precedes(now) {
            *self = Self { invocation: now.invocation, time: now.time, spread: Spread::Invocation };
        } else {
            self.spread = self.spread_with(now);
            self.time = if self.time < now.workgroup_start { self.time } else { now.time };
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Load,
    Store { changes: bool },
    Atomic(Op),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Conflict {
    #[default]
    None,
    /// With atomics of the same operation.
    SameAtomic,
    OtherAtomic,
    Race,
}

/// The latest accesses to a byte or a texel.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct History {
    written: Stamp,
    read: Stamp,
    /// The atomic operation that last wrote it.
    atomic: Option<Op>,
}

impl History {
    pub fn record(&mut self, access: Access, now: &Moment) -> Conflict {
        let is_ordered = self.written.precedes(now);
        let with_writes = match (access, self.atomic) {
            _ if is_ordered => Conflict::None,
            (Access::Atomic(op), Some(earlier)) if op == earlier => Conflict::SameAtomic,
            (Access::Atomic(_), Some(_)) => Conflict::OtherAtomic,
            (Access::Store { changes: false }, None) => Conflict::None,
            _ => Conflict::Race,
        };
        match access {
            Access::Load => self.read.add(now),
            Access::Atomic(Op::AtomicLoad) => {}
            _ if !self.read.precedes(now) => return Conflict::Race,
            Access::Atomic(_) | Access::Store { .. } => {
                self.written.add(now);
                self.atomic = if let Access::Atomic(op) = access { Some(op) } else { None };
            }
        }
        with_writes
    }
}
