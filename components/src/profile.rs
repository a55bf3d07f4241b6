//! What [`Emit::Profile`](crate::job::Emit::Profile) tells of a shader, beside its assembly.
//!
//! A *point* lies just behind an instruction as the allocator saw it.

use std::ops::Range;

use crate::timing::{Timing, Trips, Unit};
use crate::{InstId, Origin};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// The final instructions: what each takes, and where it stands.
    pub steps: Vec<Step>,
    pub listed: Vec<Listed>,
    /// By [`Unit`]: for how long one wave keeps it.
    pub busy: [f64; Unit::ALL.len()],
    pub most_waves: u32,
    pub next_wave: Option<NextWave>,
    /// By the row of an instruction that the allocator saw, or of a call: its origin, and its point.
    pub origins: Vec<Origin>,
    pub points: Vec<Option<u32>>,
    /// By point: the live vector and scalar registers.
    pub live: Vec<[u32; 2]>,
    pub contents: Vec<Content>,
    /// How many of the statistics' vector registers one [`Content`] fills.
    pub content_size: f64,
    /// The origins of the stores that reach memory.
    pub stores: Vec<Origin>,
}

impl Profile {
    /// The word offsets of the calls that an instruction was inlined for, the innermost first.
    pub fn calls(&self, origin: Origin) -> impl Iterator<Item = u32> {
        let origin_of = |call: InstId| self.origins.get(call.0 as usize);
        std::iter::successors(origin_of(origin.call), move |call| origin_of(call.call)).map(|call| call.at)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub timing: Timing,
    pub runs: f64,
    /// Set where a loop starts.
    pub trips: Option<Trips>,
    /// Over all its runs. An access has the time for which others wait for it.
    pub cycles: f64,
    /// For how long the wave waits here for an access.
    pub stall: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Listed {
    /// Its first byte in the assembly.
    pub start: usize,
    /// Its `call` is the instruction that the allocator saw in its place, if there was one.
    pub origin: Origin,
    pub onward: Onward,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Onward {
    /// The next instruction may run behind it.
    MayFall,
    Leaves,
}

/// More waves than a shader has, and the most that it may take for so many to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NextWave {
    pub waves: u32,
    pub vgprs: u32,
    pub sgprs: u32,
    pub lds_bytes: u32,
}

/// One register of a value. Only those of lanes are ever live.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    pub register: u32,
    pub live: Vec<Range<u32>>,
    pub writes: Vec<Write>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub origin: Origin,
    pub is_copy: bool,
    /// The contents that it copies, or the single registers that it reads.
    pub sources: Vec<u32>,
}
