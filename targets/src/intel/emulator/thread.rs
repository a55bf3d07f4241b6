//! One thread's registers and channels. Every bit knows whether it was written.

use super::instruction::{CHANNELS, Combination, File, Instruction, REGISTER_BYTES, Type};
use crate::emulation::bits::{Tracked, lanes, low_mask};
use crate::emulation::fault::{Checked, FaultKind};
use crate::emulation::storage::Storage;

pub const REGISTERS: usize = 128;

pub const UNDEFINED: Tracked = Tracked { value: 0xcdcd_cdcd_cdcd_cdcd, undefined: u64::MAX };

/// Integer elements keep all 64 bits of a result.
pub struct Accumulator {
    elements: [Tracked; CHANNELS],
    kind: Type,
}

impl Accumulator {
    fn holds(&self, kind: Type) -> bool {
        (kind.size(), kind.is_float()) == (self.kind.size(), self.kind.is_float())
    }

    /// Floats use both registers, and integers only the first.
    pub fn implicit_element(kind: Type, channel: usize) -> usize {
        channel % ((REGISTER_BYTES << usize::from(kind.is_float())) / kind.size())
    }

    pub fn read(&self, element: usize, kind: Type) -> Tracked {
        self.elements.get(element).copied().filter(|_| self.holds(kind)).unwrap_or(UNDEFINED)
    }

    pub fn write(&mut self, element: usize, kind: Type, data: Tracked) {
        if !self.holds(kind) {
            *self = Self { elements: [UNDEFINED; CHANNELS], kind };
        }
        self.elements[element % CHANNELS] = data;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    Waiting,
    Ended,
}

impl File {
    /// Where it starts in a thread's storage, and its size.
    const fn extent(self) -> (usize, usize) {
        const END: usize = REGISTERS * REGISTER_BYTES;
        match self {
            Self::General => (0, END),
            Self::Address => (END, 32),
            Self::Flag => (END + 32, 8),
            Self::ChannelEnable => (END + 40, 4),
            Self::State => (END + 48, 16),
            Self::Control => (END + 64, 4),
        }
    }

    pub const fn start(self) -> usize {
        self.extent().0
    }
}

pub struct Thread {
    pub pc: usize,
    pub status: Status,
    pub registers: Storage,
    /// A bit for each general register that the code may use.
    pub allowed_registers: u128,
    pub accumulator: Accumulator,
    pub dispatched: u64,
    /// The channels whose own instruction pointer is the thread's.
    pub active: u64,
    /// Where the others wait.
    pub parked: Vec<(usize, u64)>,
    pub notifications: u32,
    pub is_at_barrier: bool,
    pub scratch: Storage,
    /// The stateless address of its scratch.
    pub scratch_base: u32,
}

impl Thread {
    pub fn new(dispatched: u64, allowed_registers: u128) -> Self {
        let mut registers = Storage::new(File::Control.start() + 4);
        let whole_quads = lanes(dispatched).fold(0, |mask, channel| mask | 15 << (channel & !3));
        registers.write(File::State.start() + 8, 8, Tracked::known(dispatched | whole_quads << 32));
        registers.write(File::Control.start(), 4, Tracked::known(0));
        Self {
            pc: 0,
            status: Status::Running,
            registers,
            allowed_registers,
            accumulator: Accumulator { elements: [UNDEFINED; CHANNELS], kind: Type::F },
            dispatched,
            active: dispatched,
            parked: Vec::new(),
            notifications: 0,
            is_at_barrier: false,
            scratch: Storage::default(),
            scratch_base: 0,
        }
    }

    /// Where some bytes of a file are in the storage.
    #[inline]
    pub fn locate(&self, file: File, offset: usize, size: usize) -> Checked<usize> {
        let (start, length) = file.extent();
        let register = offset / REGISTER_BYTES;
        match file {
            File::General if register >= REGISTERS || self.allowed_registers >> register & 1 == 0 => {
                Err(FaultKind::RegisterOutOfRange
                    .because(format_args!("r{register} is past the declared count")))
            }
            _ if offset + size > length => {
                Err(FaultKind::RegisterOutOfRange.because("the region runs past an architecture register"))
            }
            _ => Ok(start + offset),
        }
    }

    pub fn preload(&mut self, register: usize, dword: usize, value: u32) {
        self.registers.write(register * REGISTER_BYTES + 4 * dword, 4, Tracked::known(value.into()));
    }

    /// The instruction's channels that the execution mask enables, its first in bit 0.
    pub fn enabled(&self, instruction: &Instruction) -> u64 {
        let mask = if instruction.ignores_mask { u64::MAX } else { self.active >> instruction.first_channel };
        mask & instruction.all_channels()
    }

    pub fn flags(&self) -> Tracked {
        self.registers.read(File::Flag.start(), 8)
    }

    /// A bit for each of the instruction's channels. Without a predicate, all are set.
    pub fn predicate(&self, instruction: &Instruction) -> Tracked {
        let Some(predicate) = instruction.predicate else { return Tracked::known(u64::MAX) };
        let flags = self.flags();
        let inverted = |bits: Tracked| Tracked { value: !bits.value, ..bits };
        let combined = match predicate.combination {
            Combination::Any(1) => flags,
            Combination::Any(group) => {
                any_among(flags, |bit| low_mask(group as u32) << (bit / group * group))
            }
            Combination::All(group) => {
                inverted(any_among(inverted(flags), |bit| low_mask(group as u32) << (bit / group * group)))
            }
            Combination::AnyVertical => any_among(flags, |bit| (1 | 1 << 32) << (bit % 32)),
            Combination::AllVertical => {
                inverted(any_among(inverted(flags), |bit| (1 | 1 << 32) << (bit % 32)))
            }
        };
        let own = combined.map(|bits| bits >> instruction.first_flag_bit());
        if predicate.is_inverted { inverted(own) } else { own }
    }

    /// The enabled channels whose predicate holds, for an instruction that cannot carry a doubt along.
    pub fn chosen(&self, instruction: &Instruction) -> Checked<u64> {
        let enabled = self.enabled(instruction);
        self.predicate(instruction)
            .map(|bits| bits & enabled)
            .require(FaultKind::UndefinedControl, "the predicate")
    }
}

/// For each bit, whether any of its group is set.
fn any_among(flags: Tracked, group: impl Fn(usize) -> u64) -> Tracked {
    (0..64).fold(Tracked::default(), |all, bit| {
        all.merge(flags.map(|bits| bits & group(bit)).any().map(|any| any << bit), 1 << bit)
    })
}
