//! Moves untyped data between vector registers and memory.

use arrayvec::ArrayVec;

use super::super::bits::{Tracked, lanes, low_mask, sign_extend};
use super::super::chip::{Chip, Generation, Numbers};
use super::super::fault::{Cause, Checked, FaultKind, illegal};
use super::super::footprint::{Direction, Footprint, Unit};
use super::super::memory::Memory;
use super::super::scoreboard::Traffic;
use super::super::wave::Wave;
use super::{ATOMICS, Atomic};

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

pub fn check_dlc(direction: Direction, dlc: bool, chip: Chip) -> Checked {
    if dlc && direction != Direction::Load && chip.generation == Generation::Rdna2 {
        return Err(illegal("dlc on a store or an atomic can hang RDNA2"));
    }
    Ok(())
}

const fn loading(size: usize, half: Half) -> Action {
    Action::Load { size, signed: false, half }
}

const fn loading_signed(size: usize, half: Half) -> Action {
    Action::Load { size, signed: true, half }
}

const fn storing(size: usize, half: Half) -> Action {
    Action::Store { size, half }
}

/// What buffer and flat instructions share: the opcodes, the action, the number of registers, and the end of the
/// name before and on RDNA3.
#[rustfmt::skip]
static MOVES: [(Numbers, Action, u16, [&str; 2]); 22] = [
    ([16, 8, 16], loading(1, Half::Both), 1, ["load_ubyte", "load_u8"]),
    ([17, 9, 17], loading_signed(1, Half::Both), 1, ["load_sbyte", "load_i8"]),
    ([18, 10, 18], loading(2, Half::Both), 1, ["load_ushort", "load_u16"]),
    ([19, 11, 19], loading_signed(2, Half::Both), 1, ["load_sshort", "load_i16"]),
    ([20, 12, 20], loading(4, Half::Both), 1, ["load_dword", "load_b32"]),
    ([21, 13, 21], loading(4, Half::Both), 2, ["load_dwordx2", "load_b64"]),
    ([22, 15, 22], loading(4, Half::Both), 3, ["load_dwordx3", "load_b96"]),
    ([23, 14, 23], loading(4, Half::Both), 4, ["load_dwordx4", "load_b128"]),
    ([24, 24, 24], storing(1, Half::Both), 1, ["store_byte", "store_b8"]),
    ([25, 25, 36], storing(1, Half::High), 1, ["store_byte_d16_hi", "store_d16_hi_b8"]),
    ([26, 26, 25], storing(2, Half::Both), 1, ["store_short", "store_b16"]),
    ([27, 27, 37], storing(2, Half::High), 1, ["store_short_d16_hi", "store_d16_hi_b16"]),
    ([28, 28, 26], storing(4, Half::Both), 1, ["store_dword", "store_b32"]),
    ([29, 29, 27], storing(4, Half::Both), 2, ["store_dwordx2", "store_b64"]),
    ([30, 31, 28], storing(4, Half::Both), 3, ["store_dwordx3", "store_b96"]),
    ([31, 30, 29], storing(4, Half::Both), 4, ["store_dwordx4", "store_b128"]),
    ([32, 32, 30], loading(1, Half::Low), 1, ["load_ubyte_d16", "load_d16_u8"]),
    ([33, 33, 33], loading(1, Half::High), 1, ["load_ubyte_d16_hi", "load_d16_hi_u8"]),
    ([34, 34, 31], loading_signed(1, Half::Low), 1, ["load_sbyte_d16", "load_d16_i8"]),
    ([35, 35, 34], loading_signed(1, Half::High), 1, ["load_sbyte_d16_hi", "load_d16_hi_i8"]),
    ([36, 36, 32], loading(2, Half::Low), 1, ["load_short_d16", "load_d16_b16"]),
    ([37, 37, 35], loading(2, Half::High), 1, ["load_short_d16_hi", "load_d16_hi_b16"]),
];

impl Transfer {
    pub fn load(size: usize, signed: bool, half: Half, destinations: Registers) -> Self {
        Self { action: Action::Load { size, signed, half }, sources: Registers::new(), destinations }
    }

    pub fn store(size: usize, half: Half, sources: Registers) -> Self {
        Self { action: Action::Store { size, half }, sources, destinations: Registers::new() }
    }

    /// A buffer or flat instruction, with the end of its name.
    pub fn decode(
        opcode: u32,
        source: u32,
        destination: u32,
        glc: bool,
        chip: Chip,
    ) -> Option<(Self, String)> {
        let Some(&(_, action, count, names)) = MOVES.iter().find(|row| chip.pick(row.0) == opcode) else {
            return Self::decode_atomic(opcode, source, glc.then_some(destination), chip);
        };
        let (read, written) = if matches!(action, Action::Load { .. }) { (0, count) } else { (count, 0) };
        let transfer = Self {
            action,
            sources: consecutive(source, read),
            destinations: consecutive(destination, written),
        };
        Some((transfer, names[usize::from(chip.is_rdna3())].into()))
    }

    fn decode_atomic(
        opcode: u32,
        source: u32,
        destination: Option<u32>,
        chip: Chip,
    ) -> Option<(Self, String)> {
        let row =
            ATOMICS.iter().find(|row| row.numbers.iter().any(|&numbers| chip.pick(numbers) == opcode))?;
        let (operation, wide) = (row.operation, chip.pick(row.numbers[1]) == opcode);
        let words = 1 + u16::from(wide);
        let transfer = Self {
            action: Action::Atomic { operation, wide },
            sources: consecutive(source, words * operation.operands()),
            destinations: destination.map(|first| consecutive(first, words)).unwrap_or_default(),
        };
        let name = match chip.is_rdna3() {
            true => format!("atomic_{}{}", row.rdna3_name, 32 * words),
            false => format!("atomic_{}{}", row.name, if wide { "_x2" } else { "" }),
        };
        Some((transfer, name))
    }

    pub fn direction(&self) -> Direction {
        match self.action {
            Action::Load { .. } => Direction::Load,
            Action::Store { .. } => Direction::Store,
            Action::Atomic { .. } => Direction::Atomic,
        }
    }

    /// An atomic counts as a load if it returns something.
    pub fn load_or(&self, store: Traffic) -> Traffic {
        if self.destinations.is_empty() { store } else { Traffic::Load }
    }

    pub fn footprint(&self, unit: Unit) -> Footprint {
        Footprint::of(unit).reading(self.sources.clone()).writing(self.destinations.clone())
    }

    pub fn run(
        &self,
        wave: &mut Wave,
        memory: &mut Memory,
        traffic: Traffic,
        locate: impl Locator,
    ) -> Checked {
        let active = wave.active_lanes()?;
        self.sources.iter().try_for_each(|&source| wave.read_vector(source).map(drop))?;
        let queue = wave.scoreboard.issue_access(traffic);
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
