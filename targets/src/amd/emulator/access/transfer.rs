//! Moves untyped data between vector registers and memory.

use arrayvec::ArrayVec;

use super::super::bits::{Tracked, lanes, low_mask, sign_extend};
use super::super::fault::{Cause, Checked, FaultKind};
use super::super::memory::Memory;
use super::super::scoreboard::Queue;
use super::super::wave::Wave;
use super::Atomic;

/// The bytes of an access that are in range.
#[derive(Clone, Copy)]
pub struct Span {
    pub address: u64,
    pub size: usize,
}

impl Span {
    pub fn read(self, memory: &Memory) -> Checked<Tracked> {
        if self.size == 0 { Ok(Tracked::known(0)) } else { memory.read(self.address, self.size) }
    }

    pub fn write(self, memory: &mut Memory, data: Tracked) -> Checked {
        if self.size == 0 { Ok(()) } else { memory.write(self.address, self.size, data) }
    }
}

/// Takes a lane, a byte offset within the lane's data, and a size.
pub trait Locator: Fn(usize, u32, usize) -> Checked<Span> {}

impl<F: Fn(usize, u32, usize) -> Checked<Span>> Locator for F {}

/// What of a register takes part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Both,
    Low,
    High,
}

impl Half {
    pub fn of(self, register: Tracked) -> Tracked {
        if self == Self::High { register.map(|bits| bits >> 16) } else { register }
    }

    pub fn insert(self, register: Tracked, data: Tracked) -> Tracked {
        match self {
            Self::Both => data,
            Self::Low => register.merge(data, 0xffff),
            Self::High => register.merge(data.map(|bits| bits << 16), !0xffff),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Action {
    /// `size` is the bytes for each register.
    Load {
        size: usize,
        signed: bool,
        half: Half,
    },
    Store {
        size: usize,
        half: Half,
    },
    Atomic {
        operation: Atomic,
        wide: bool,
    },
}

pub type Registers = ArrayVec<u16, 4>;

pub fn consecutive(first: u32, count: u16) -> Registers {
    (0..count).map(|index| first as u16 + index).collect()
}

pub struct Transfer {
    pub action: Action,
    pub sources: Registers,
    pub destinations: Registers,
}

pub fn in_lane(cause: Cause, lane: usize) -> Cause {
    cause.kind.because(format_args!("{} (lane {lane})", cause.detail))
}

impl Transfer {
    pub fn load(size: usize, signed: bool, half: Half, destinations: Registers) -> Self {
        Self { action: Action::Load { size, signed, half }, sources: Registers::new(), destinations }
    }

    pub fn store(size: usize, half: Half, sources: Registers) -> Self {
        Self { action: Action::Store { size, half }, sources, destinations: Registers::new() }
    }

    /// The opcodes that buffer and flat instructions share, with the end of their name.
    pub fn decode(opcode: u32, source: u32, destination: u32, returns: bool) -> Option<(Self, String)> {
        use Half::*;
        let load =
            |size, signed, half, count| Self::load(size, signed, half, consecutive(destination, count));
        let store = |size, half, count| Self::store(size, half, consecutive(source, count));
        let (transfer, name) = match opcode {
            16 => (load(1, false, Both, 1), "load_ubyte"),
            17 => (load(1, true, Both, 1), "load_sbyte"),
            18 => (load(2, false, Both, 1), "load_ushort"),
            19 => (load(2, true, Both, 1), "load_sshort"),
            20 => (load(4, false, Both, 1), "load_dword"),
            21 => (load(4, false, Both, 2), "load_dwordx2"),
            22 => (load(4, false, Both, 3), "load_dwordx3"),
            23 => (load(4, false, Both, 4), "load_dwordx4"),
            24 => (store(1, Both, 1), "store_byte"),
            25 => (store(1, High, 1), "store_byte_d16_hi"),
            26 => (store(2, Both, 1), "store_short"),
            27 => (store(2, High, 1), "store_short_d16_hi"),
            28 => (store(4, Both, 1), "store_dword"),
            29 => (store(4, Both, 2), "store_dwordx2"),
            30 => (store(4, Both, 3), "store_dwordx3"),
            31 => (store(4, Both, 4), "store_dwordx4"),
            32 => (load(1, false, Low, 1), "load_ubyte_d16"),
            33 => (load(1, false, High, 1), "load_ubyte_d16_hi"),
            34 => (load(1, true, Low, 1), "load_sbyte_d16"),
            35 => (load(1, true, High, 1), "load_sbyte_d16_hi"),
            36 => (load(2, false, Low, 1), "load_short_d16"),
            37 => (load(2, false, High, 1), "load_short_d16_hi"),
            64.. => return Self::decode_atomic(opcode, source, returns.then_some(destination)),
            _ => return None,
        };
        Some((transfer, name.into()))
    }

    fn decode_atomic(opcode: u32, source: u32, destination: Option<u32>) -> Option<(Self, String)> {
        let (operation, name) = *Atomic::OF_VECTOR_MEMORY.get(opcode as usize % 32)?;
        let wide = opcode >= 96;
        let words = 1 + u16::from(wide);
        let transfer = Self {
            action: Action::Atomic { operation, wide },
            sources: consecutive(source, words * operation.operands()),
            destinations: destination.map(|first| consecutive(first, words)).unwrap_or_default(),
        };
        Some((transfer, format!("atomic_{name}{}", if wide { "_x2" } else { "" })))
    }

    pub fn run(&self, wave: &mut Wave, memory: &mut Memory, queue: Queue, locate: impl Locator) -> Checked {
        let active = wave.active_lanes()?;
        self.sources.iter().try_for_each(|&source| wave.read_vector(source).map(drop))?;
        wave.scoreboard.issue(queue);
        self.destinations
            .iter()
            .try_for_each(|&register| wave.load_destination(register, queue).map(drop))?;
        lanes(active).try_for_each(|lane| {
            let locate = |offset: usize, size| locate(lane, offset as u32, size);
            self.run_lane(wave, memory, lane, locate).map_err(|cause| in_lane(cause, lane))
        })
    }

    #[inline]
    fn run_lane(
        &self,
        wave: &mut Wave,
        memory: &mut Memory,
        lane: usize,
        locate: impl Fn(usize, usize) -> Checked<Span>,
    ) -> Checked {
        let source = |index: usize| {
            self.sources
                .get(index)
                .map_or(Tracked::known(0), |&register| wave.vectors[usize::from(register)].get(lane))
        };
        match self.action {
            Action::Load { size, signed, half } => {
                for (index, &register) in self.destinations.iter().enumerate() {
                    let mut data = locate(4 * index, size)?.read(memory)?;
                    if signed {
                        data = data.map(|bits| sign_extend(bits, 8 * size as u32) as u64 & low_mask(32));
                    }
                    let register = &mut wave.vectors[usize::from(register)];
                    register.set(lane, half.insert(register.get(lane), data));
                }
            }
            Action::Store { size, half } => {
                for index in 0..self.sources.len() {
                    locate(4 * index, size)?.write(memory, half.of(source(index)))?;
                }
            }
            Action::Atomic { operation, wide } => {
                let size = if wide { 8 } else { 4 };
                let mut span = locate(0, size)?;
                span.size -= span.size % size;
                if span.size != 0 && !span.address.is_multiple_of(size as u64) {
                    return Err(FaultKind::BadAddress.because("the atomic is misaligned"));
                }
                let operands = [0, 1].map(|index| match wide {
                    true => Tracked::pair(source(2 * index), source(2 * index + 1)),
                    false => source(index),
                });
                let old = span.read(memory)?;
                span.write(memory, operation.apply(old, operands, wide, wave.mode))?;
                for (&register, shift) in self.destinations.iter().zip([0, 32]) {
                    wave.vectors[usize::from(register)].set(lane, old.map(|bits| bits >> shift));
                }
            }
        }
        Ok(())
    }
}

/// Starts the wait state that follows a vector memory store of more than 64 bits.
pub fn note_store(wave: &mut Wave, sources: &[u16]) {
    if sources.len() > 2 {
        for &register in sources {
            wave.scoreboard.vectors[usize::from(register)].wide_store_read = wave.scoreboard.now;
        }
    }
}
