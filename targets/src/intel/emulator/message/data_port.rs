//! The data port's message types, and those that give each channel an address of its own.

use super::super::instruction::REGISTER_BYTES;
use super::super::thread::UNDEFINED;
use super::memory::{Space, require_alignment};
use super::{Message, SharedFunctions, bad_message, unknown};
use crate::emulation::atomic::Atomic;
use crate::emulation::bits::{lanes, low_mask};
use crate::emulation::fault::{Checked, FaultKind};

/// In the order of their codes, from 1.
#[rustfmt::skip]
const INTEGER_ATOMICS: &[Atomic] = {
    use Atomic::*;
    &[
        And, Or, Xor, Exchange, Increment, Decrement, Add, Subtract, SubtractFrom, SignedMax, SignedMin,
        UnsignedMax, UnsignedMin, CompareExchange, Predecrement,
    ]
};
const FLOAT_ATOMICS: &[Atomic] = &[Atomic::FloatMax, Atomic::FloatMin, Atomic::FloatCompareExchange];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// With whether it returns a value.
    Atomic(Atomic, bool),
}

impl Access {
    /// How many values for each channel the payload and the response hold, if it moves `elements`.
    pub fn counts(self, elements: usize) -> (usize, usize) {
        match self {
            Self::Read => (0, elements),
            Self::Write => (elements, 0),
            Self::Atomic(atomic, returns) => (atomic.operands(), returns.into()),
        }
    }
}

#[derive(Clone, Copy)]
struct Scatter {
    width: usize,
    address_size: usize,
    /// Of one element in memory. In registers it takes at least a dword.
    size: usize,
    alignment: usize,
    /// A bit for each of the consecutive elements that it moves.
    elements: u64,
}

impl Scatter {
    fn dwords(width: usize, address_size: usize) -> Self {
        Self { width, address_size, size: 4, alignment: 4, elements: 1 }
    }

    fn bytes(self, size_code: usize) -> Checked<Self> {
        if size_code == 3 {
            Err(unknown("data size", 3))
        } else {
            Ok(Self { size: 1 << size_code, alignment: 1, ..self })
        }
    }
}

impl Message<'_> {
    fn read_or_write(&self, reading_types: &[usize]) -> Access {
        if reading_types.contains(&self.bits(14, 5)) { Access::Read } else { Access::Write }
    }

    fn atomic(&self, operations: &[Atomic]) -> Checked<Access> {
        let code = self.bits(8, 4);
        let atomic = operations.get(code.wrapping_sub(1)).ok_or_else(|| unknown("atomic operation", code))?;
        Ok(Access::Atomic(*atomic, self.bit(13)))
    }

    /// The descriptor has a bit for each of x, y, z and w that is left out.
    pub(super) fn components(&self) -> Checked<u64> {
        match !self.bits(8, 4) & 15 {
            0 => Err(bad_message("all four components are masked")),
            components => Ok(components as u64),
        }
    }

    /// The header of a surface message holds a pixel mask.
    pub(super) fn apply_pixel_mask(&mut self, first: usize) -> Checked {
        if self.has_header() {
            self.channels &= u64::from(self.header(7, (self.channels << first) as u32)?) >> first;
        }
        Ok(())
    }
}

impl SharedFunctions<'_> {
    pub(super) fn constant_cache(&mut self, message: &mut Message) -> Checked {
        match message.bits(14, 5) {
            0 | 1 => self.data_cache_0(message),
            kind => Err(unknown("constant cache message", kind)),
        }
    }

    pub(super) fn data_cache_0(&mut self, message: &mut Message) -> Checked {
        let access = message.read_or_write(&[0, 1, 4]);
        let dwords = Scatter::dwords(8 << message.bits(8, 1), 4);
        match message.bits(14, 5) {
            0 | 8 => self.oword_block(message, access, 16),
            1 => self.oword_block(message, access, 1),
            4 | 12 => self.scatter(message, access, dwords.bytes(message.bits(10, 2))?),
            7 => {
                message.require_header()?;
                message.expect_lengths(0, message.bits(13, 1))?;
                (0..REGISTER_BYTES).step_by(8).for_each(|offset| message.respond(offset, 8, UNDEFINED));
                Ok(())
            }
            16.. => self.scratch_block(message),
            kind => Err(unknown("data cache 0 message", kind)),
        }
    }

    pub(super) fn data_cache_1(&mut self, message: &mut Message) -> Checked {
        let kind = message.bits(14, 5);
        let access = message.read_or_write(&[0x01, 0x05, 0x10, 0x11, 0x14]);
        let address_size = if (0x10..=0x1a).contains(&kind) || kind == 0x1d { 8 } else { 4 };
        let dwords = |width| Scatter::dwords(width, address_size);
        match kind {
            0x01 | 0x09 | 0x11 | 0x19 => {
                let (mode, elements) = (message.bits(12, 2), message.components()?);
                if !matches!(mode, 1 | 2) {
                    return Err(unknown("SIMD mode", mode));
                }
                if access == Access::Write && !(elements + 1).is_power_of_two() {
                    return Err(bad_message("a write's components must run from x without a gap"));
                }
                self.scatter_surface(message, access, Scatter { elements, ..dwords(32 >> mode) })
            }
            0x02 | 0x1b => self.scatter_surface(
                message,
                message.atomic(if kind == 0x1b { FLOAT_ATOMICS } else { INTEGER_ATOMICS })?,
                dwords(16 >> message.bits(12, 1)),
            ),
            0x05 | 0x0d => match message.bits(12, 2) {
                group @ (1 | 2) => self.typed(message, access, 8 * (group - 1)),
                group => Err(unknown("slot group", group)),
            },
            0x06 => self.typed(message, message.atomic(INTEGER_ATOMICS)?, 8 * message.bits(12, 1)),
            0x10 | 0x1a => {
                let (dwords, count) = (dwords(8 << message.bits(12, 1)), message.bits(10, 2));
                let scatter = match message.bits(8, 2) {
                    0 => dwords.bytes(count)?,
                    3 => return Err(unknown("element type", 3)),
                    code => Scatter {
                        size: 4 * code,
                        alignment: 4 * code,
                        elements: low_mask(1 << count),
                        ..dwords
                    },
                };
                self.scatter(message, access, scatter)
            }
            0x12 => {
                let size = 4 << message.bits(12, 1);
                self.scatter(
                    message,
                    message.atomic(INTEGER_ATOMICS)?,
                    Scatter { size, alignment: size, ..dwords(8) },
                )
            }
            0x14 | 0x15 => self.wide_oword_block(message, access),
            0x1d => self.scatter(message, message.atomic(FLOAT_ATOMICS)?, dwords(8)),
            _ => Err(unknown("data cache 1 message", kind)),
        }
    }

    fn scatter_surface(&mut self, message: &mut Message, access: Access, scatter: Scatter) -> Checked {
        message.apply_pixel_mask(0)?;
        self.scatter(message, access, scatter)
    }

    fn scatter(&mut self, message: &mut Message, access: Access, scatter: Scatter) -> Checked {
        let Scatter { width, address_size, size, alignment, elements } = scatter;
        if address_size == 8 && message.has_header() {
            return Err(bad_message("a scattered A64 message has no header"));
        }
        let (slot, addresses) = (size.max(4), width * address_size);
        let (sent, returned) = access.counts(elements.count_ones() as usize);
        message.expect_width(width)?;
        message.expect_lengths(
            (addresses + sent * width * slot) / REGISTER_BYTES,
            returned * width * slot / REGISTER_BYTES,
        )?;
        let space = self.space(message, address_size)?;
        for channel in lanes(message.channels) {
            let start = message
                .body(channel * address_size, address_size)
                .require(FaultKind::UndefinedAddress, "the address");
            let place = |index: usize| (index * width + channel) * slot;
            // A buffer is range-checked, so a read anywhere in it is harmless.
            if start.is_err() && access == Access::Read && matches!(space, Space::Buffer(_)) {
                (0..returned).for_each(|index| message.respond(place(index), slot, UNDEFINED));
                continue;
            }
            let start = start?;
            require_alignment(start, alignment)?;
            for (index, element) in lanes(elements).enumerate() {
                let address = start.wrapping_add((element * size) as u64);
                if access == Access::Write {
                    let data = message.body(addresses + place(index), size);
                    self.store(message.thread, space, address, size, data)?;
                    continue;
                }
                let mut data = self.load(message.thread, space, address, size)?;
                if let Access::Atomic(atomic, _) = access {
                    let new;
                    (new, data) = atomic.apply(
                        data,
                        |operand| message.body(addresses + place(operand), size),
                        8 * size as u32,
                    );
                    self.store(message.thread, space, address, size, new)?;
                }
                message.respond(place(index), slot, UNDEFINED.merge(data, low_mask(8 * size as u32)));
            }
        }
        Ok(())
    }
}
