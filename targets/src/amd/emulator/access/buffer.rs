//! MUBUF and MTBUF.

use super::super::bits::{LANES, Tracked, field, flag, lanes};
use super::super::fault::{Checked, FaultKind, illegal, unknown_opcode};
use super::super::instruction::{Decoded, Instruction};
use super::super::memory::Memory;
use super::super::operand::{Operand, Type};
use super::super::scoreboard::Queue;
use super::super::wave::Wave;
use super::transfer::{Half, Locator, Registers, Transfer, consecutive, in_lane, note_store};
use super::{BufferDescriptor, Format};

struct Typed {
    /// Without one, the descriptor has it.
    format: Option<Format>,
    stores: bool,
    channels: u32,
    /// Where the first channel lies. Two 16-bit channels share a register.
    half: Half,
    registers: Registers,
}

enum Kind {
    Untyped(Transfer),
    Typed(Typed),
    InvalidateCache,
}

pub struct BufferInstruction {
    kind: Kind,
    /// The register that learns whether the data was resident. All is.
    residency: Option<u16>,
    descriptor: u16,
    index: Option<u16>,
    vector_offset: Option<u16>,
    scalar_offset: Operand,
    offset: u32,
}

impl BufferInstruction {
    pub fn decode_mubuf(word: u64) -> Checked<Decoded> {
        let data = field(word, 40, 8);
        let (kind, name) = match field(word, 18, 7) {
            _ if flag(word, 16) => return Err(illegal("transfers to LDS are not modelled")),
            opcode @ 0..16 => Typed::decode(opcode, data, None),
            opcode @ (38 | 39) => {
                let (stores, registers) = (opcode == 39, consecutive(data, 1));
                let typed = Typed { format: None, stores, channels: 1, half: Half::High, registers };
                (Kind::Typed(typed), format!("{}_format_d16_hi_x", if stores { "store" } else { "load" }))
            }
            62 => (Kind::InvalidateCache, "wbinvl1".into()),
            63 => (Kind::InvalidateCache, "wbinvl1_vol".into()),
            opcode => {
                let decoded = Transfer::decode(opcode, data, data, flag(word, 14));
                let (transfer, name) = decoded.ok_or_else(|| unknown_opcode("MUBUF", opcode))?;
                (Kind::Untyped(transfer), name)
            }
        };
        Self::decode(word, kind, &format!("buffer_{name}"))
    }

    pub fn decode_mtbuf(word: u64) -> Checked<Decoded> {
        let format = Format { data: field(word, 19, 4), number: field(word, 23, 3) };
        let (kind, name) = Typed::decode(field(word, 15, 4), field(word, 40, 8), Some(format));
        Self::decode(word, kind, &format!("tbuffer_{name}"))
    }

    fn decode(word: u64, kind: Kind, name: &str) -> Checked<Decoded> {
        let residency = match &kind {
            _ if !flag(word, 55) => None,
            Kind::Typed(Typed { stores: false, registers, .. }) => registers.last().map(|last| last + 1),
            _ => return Err(illegal("tfe is modelled only on a buffer's format loads")),
        };
        let (address, has_index) = (field(word, 32, 8) as u16, flag(word, 13));
        let instruction = Self {
            kind,
            residency,
            descriptor: 4 * field(word, 48, 5) as u16,
            index: has_index.then_some(address),
            vector_offset: flag(word, 12).then_some(address + u16::from(has_index)),
            scalar_offset: Operand::decode(field(word, 56, 8), Type::U32, None)?,
            offset: field(word, 0, 12),
        };
        Ok(Decoded::new(name, 2, Instruction::Buffer(instruction)))
    }

    pub fn execute(&self, wave: &mut Wave, memory: &mut Memory) -> Checked {
        let sources = match &self.kind {
            Kind::InvalidateCache => return Ok(()),
            Kind::Untyped(transfer) => {
                // Range checks make a load harmless wherever it points, so only its result is spoilt.
                let astray = match self.vector_offset.filter(|_| transfer.sources.is_empty()) {
                    Some(register) => wave.read_vector(register)?.tainted & wave.active_lanes()?,
                    None => 0,
                };
                let (descriptor, locate) = self.locator(wave, astray)?;
                if descriptor.is_swizzled() && transfer.sources.len().max(transfer.destinations.len()) > 1 {
                    return Err(
                        FaultKind::BadAddress.because("a swizzled access is wider than its 4-byte element")
                    );
                }
                transfer.run(wave, memory, Queue::VectorMemory, locate)?;
                for (lane, &register) in lanes(astray)
                    .flat_map(|lane| transfer.destinations.iter().map(move |register| (lane, register)))
                {
                    wave.vectors[usize::from(register)].set(lane, Tracked::NEVER_WRITTEN);
                }
                &transfer.sources[..]
            }
            Kind::Typed(typed) => {
                let (descriptor, locate) = self.locator(wave, 0)?;
                typed.run(wave, memory, descriptor, locate)?;
                if let Some(register) = self.residency {
                    let active = wave.active_lanes()?;
                    wave.load_destination(register, Queue::VectorMemory)?.fill(active, |_| 0);
                }
                if typed.stores { &typed.registers[..] } else { &[] }
            }
        };
        // The manual exempts stores whose offset is in a scalar register.
        if !matches!(self.scalar_offset, Operand::Scalar(_)) {
            note_store(wave, sources);
        }
        Ok(())
    }

    /// The addresses of the lanes in `excused` may be undefined.
    fn locator(&self, wave: &Wave, excused: u64) -> Checked<(BufferDescriptor, impl Locator + use<>)> {
        let active = wave.active_lanes()? & !excused;
        let descriptor = BufferDescriptor(wave.send_address_words(self.descriptor)?).check()?;
        let [scalar_offset] = match self.scalar_offset {
            Operand::Scalar(register) => wave.send_address_words(register)?,
            constant => [wave.read_uniform(constant, false)?.value as u32],
        };
        let read = |register: Option<u16>| {
            register.map(|register| wave.read_addresses(register, active)).transpose()
        };
        let (indices, offsets) = (read(self.index)?, read(self.vector_offset)?.unwrap_or([0; LANES]));
        let constant = self.offset;
        Ok((descriptor, move |lane: usize, part: u32, size: usize| {
            let offset = u64::from(offsets[lane].wrapping_add(constant)) + u64::from(part);
            descriptor.locate(
                lane,
                indices.as_ref().map(|indices| indices[lane]),
                offset,
                scalar_offset,
                size,
            )
        }))
    }
}

impl Typed {
    fn decode(opcode: u32, data: u32, format: Option<Format>) -> (Kind, String) {
        let (channels, stores, is_d16) = (opcode % 4 + 1, opcode & 4 != 0, opcode & 8 != 0);
        let (half, count, width) =
            if is_d16 { (Half::Low, channels.div_ceil(2), "d16_") } else { (Half::Both, channels, "") };
        let verb = if stores { "store" } else { "load" };
        let typed = Self { format, stores, channels, half, registers: consecutive(data, count as u16) };
        (Kind::Typed(typed), format!("{verb}_format_{width}{}", &"xyzw"[..channels as usize]))
    }

    fn place(&self, channel: u32) -> (usize, Half) {
        let (index, half) = match self.half {
            Half::Low => (channel / 2, if channel % 2 == 1 { Half::High } else { Half::Low }),
            half => (channel, half),
        };
        (self.registers[index as usize].into(), half)
    }

    fn run(
        &self,
        wave: &mut Wave,
        memory: &mut Memory,
        descriptor: BufferDescriptor,
        locate: impl Locator,
    ) -> Checked {
        let format = self.format.unwrap_or(descriptor.format()).check()?;
        wave.scoreboard.issue(Queue::VectorMemory);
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
            let value = if half == Half::Both { value.into() } else { format.to_16_bits(value) };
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
