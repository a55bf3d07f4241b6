//! Moves data between vector registers and a buffer, converting it by a format.

use super::super::bits::{Tracked, lanes};
use super::super::fault::{Checked, FaultKind};
use super::super::float::{self, Real, Rounding};
use super::super::memory::Memory;
use super::super::operand::Type;
use super::super::scoreboard::{Queue, Traffic};
use super::super::wave::Wave;
use super::buffer::store_kind;
use super::transfer::{Half, Locator, Registers, consecutive, in_lane};
use super::{BufferDescriptor, Format};

pub struct Typed {
    /// Without one, the descriptor has it.
    pub format: Option<Format>,
    pub stores: bool,
    pub channels: u32,
    /// Where the first channel lies. Two 16-bit channels share a register.
    pub half: Half,
    pub registers: Registers,
}

impl Typed {
    pub fn decode(opcode: u32, data: u32, format: Option<Format>) -> (Self, String) {
        let (channels, stores, is_d16) = (opcode % 4 + 1, opcode & 4 != 0, opcode & 8 != 0);
        let (half, count, width) =
            if is_d16 { (Half::Low, channels.div_ceil(2), "d16_") } else { (Half::Both, channels, "") };
        let verb = if stores { "store" } else { "load" };
        let typed = Self { format, stores, channels, half, registers: consecutive(data, count as u16) };
        (typed, format!("{verb}_format_{width}{}", &"xyzw"[..channels as usize]))
    }

    fn place(&self, channel: u32) -> (usize, Half) {
        let (index, half) = match self.half {
            Half::Low => (channel / 2, if channel % 2 == 1 { Half::High } else { Half::Low }),
            half => (channel, half),
        };
        (self.registers[index as usize].into(), half)
    }

    pub fn run(
        &self,
        wave: &mut Wave,
        memory: &mut Memory,
        descriptor: BufferDescriptor,
        locate: impl Locator,
    ) -> Checked {
        let format = self.format.unwrap_or(descriptor.format).check()?;
        let traffic =
            if self.stores { store_kind(wave, descriptor, &self.registers)? } else { Traffic::Load };
        wave.scoreboard.issue_access(traffic);
        let alignment = if wave.chip.is_rdna() { format.bytes().clamp(1, 4) as u64 } else { 1 };
        for &register in &self.registers {
            match self.stores {
                true => wave.read_vector(register).map(drop)?,
                false => wave.load_destination(register, Queue::VectorMemory).map(drop)?,
            }
        }
        let selects = [0, 1, 2, 3].map(|channel| match self.format {
            // The manual gives zero even for a missing alpha.
            Some(_) => 4 + channel,
            None => descriptor.select(channel),
        });
        for lane in lanes(wave.active_lanes()?) {
            let span = locate(lane, 0, format.bytes())?;
            let addresses =
                span.address..span.address + if span.size == format.bytes() { span.size as u64 } else { 0 };
            let outcome = match self.stores {
                _ if !addresses.is_empty() && !span.address.is_multiple_of(alignment) => {
                    Err(FaultKind::BadAddress
                        .because(format_args!("this format needs an alignment of {alignment} bytes")))
                }
                true => self.store(wave, memory, lane, format, addresses),
                false => self.load(wave, memory, lane, (format, selects), addresses),
            };
            outcome.map_err(|cause| in_lane(cause, lane))?;
        }
        Ok(())
    }

    fn load(
        &self,
        wave: &mut Wave,
        memory: &Memory,
        lane: usize,
        (format, selects): (Format, [u32; 4]),
        addresses: std::ops::Range<u64>,
    ) -> Checked {
        let mut element = 0;
        for address in addresses.rev() {
            element = element << 8 | u128::from(memory.read(address, 1)?.value);
        }
        let values = format.unpack(element);
        for channel in 0..self.channels {
            let value = match selects[channel as usize] {
                1 => format.one(),
                select @ 4.. => values[select as usize - 4],
                _ => 0,
            };
            let (register, half) = self.place(channel);
            let value = match half {
                Half::Both => value.into(),
                _ if wave.chip.is_rdna3() && !format.is_integer() && format.channels().contains(&32) => {
                    float::narrow(Real::exact(f32::from_bits(value).into()), Type::F16, Rounding::TowardZero)
                }
                _ => format.to_16_bits(value),
            };
            let register = &mut wave.vectors[register];
            register.set(lane, half.insert(register.get(lane), Tracked::known(value)));
        }
        Ok(())
    }

    fn store(
        &self,
        wave: &Wave,
        memory: &mut Memory,
        lane: usize,
        format: Format,
        addresses: std::ops::Range<u64>,
    ) -> Checked {
        let mut values = [0; 4];
        for channel in 0..self.channels.min(format.channels().len() as u32) {
            let (register, half) = self.place(channel);
            let data = half.of(wave.vectors[register].get(lane));
            let data = if half == Half::Both { data } else { data.map(|bits| bits & 0xffff) };
            let bits = data.require(FaultKind::UndefinedData, "the stored data")?;
            values[channel as usize] =
                if half == Half::Both { bits as u32 } else { format.widen_16_bits(bits) };
        }
        let mut bytes = addresses.zip(format.pack(values).to_le_bytes());
        bytes.try_for_each(|(address, byte)| memory.write(address, 1, Tracked::known(byte.into())))
    }
}
