//! The state of 32 lanes.

use super::control::Entry;
use super::instruction::Predicate;
use crate::emulation::bits::{Tracked, lanes};
use crate::emulation::storage::Storage;
use crate::tesla::abi::{Interface, WARP_LANES};

pub const LANES: usize = WARP_LANES as usize;
pub type Register = [Tracked; LANES];

pub struct Warp {
    /// In words.
    pub pc: usize,
    /// Counted within the workgroup, or the draw.
    pub first_invocation: usize,
    pub active: u64,
    /// The lanes that have not ended.
    pub running: u64,
    /// Those that wait for the address of a `breakaddr`.
    pub broken: u64,
    pub helpers: u64,
    pub stack: Vec<Entry>,
    /// The stack has just brought all lanes to this instruction, so its `join` is done.
    pub has_joined: bool,
    pub is_at_barrier: bool,
    pub registers: Vec<Register>,
    pub flags: [Register; 4],
    pub addresses: [Register; 5],
    /// By lane.
    pub local: Vec<Storage>,
}

impl Warp {
    pub fn new(interface: &Interface, first_invocation: usize, present: u64) -> Self {
        let undefined = |mask: u64| [Tracked::NEVER_WRITTEN.map(|bits| bits & mask); LANES];
        let mut addresses = [undefined(0xffff); 5];
        addresses[0] = [Tracked::known(0); LANES];
        Self {
            pc: 0,
            first_invocation,
            active: present,
            running: present,
            broken: 0,
            helpers: 0,
            stack: Vec::new(),
            has_joined: false,
            is_at_barrier: false,
            registers: vec![[Tracked::NEVER_WRITTEN; LANES]; interface.registers as usize],
            flags: [undefined(15); 4],
            addresses,
            local: (0..LANES).map(|_| Storage::new(interface.local_bytes as usize)).collect(),
        }
    }

    /// A mask of the active lanes that pass.
    pub fn test(&self, Predicate { truths, register }: Predicate) -> Tracked {
        match truths {
            0 => Tracked::known(0),
            u16::MAX => Tracked::known(self.active),
            _ => lanes(self.active).fold(Tracked::default(), |mask, lane| {
                let Tracked { value, undefined } = self.flags[register][lane];
                let outcome =
                    Tracked { value: u64::from(truths >> value & 1), undefined: u64::from(undefined != 0) };
                mask.merge(outcome.map(|bit| bit << lane), 1 << lane)
            }),
        }
    }
}

/// Every lane of each quad that has one in the mask.
pub fn whole_quads(mask: u64) -> u64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111) * 15
}
