//! MUBUF and MTBUF.

use super::super::bits::{LANES, Tracked, field, flag, lanes};
use super::super::chip::{Chip, NO, Numbers};
use super::super::fault::{Checked, FaultKind, illegal, unknown_opcode};
use super::super::footprint::{Direction, Footprint, Path, Unit};
use super::super::instruction::{Decoded, Instruction};
use super::super::memory::Memory;
use super::super::operand::{Operand, Type};
use super::super::primitive_shader::check_attribute_store;
use super::super::scoreboard::{Queue, Traffic};
use super::super::wave::Wave;
use super::transfer::{Half, Locator, Transfer, check_dlc, consecutive, note_store};
use super::typed::Typed;
use super::{BufferDescriptor, Format};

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

const INVALIDATIONS: [(Numbers, &str); 4] = [
    ([62, NO, NO], "wbinvl1"),
    ([63, NO, NO], "wbinvl1_vol"),
    ([NO, 113, 43], "gl0_inv"),
    ([NO, 114, 44], "gl1_inv"),
];
/// The first of the eight format loads and stores of 16-bit data.
const FIRST_D16_FORMAT: Numbers = [8, 128, 8];

fn typed(opcode: u32, data: u32, format: Option<Format>) -> (Kind, String) {
    let (typed, name) = Typed::decode(opcode, data, format);
    (Kind::Typed(typed), name)
}

impl BufferInstruction {
    pub fn decode_mubuf(word: u64, chip: Chip) -> Checked<Decoded> {
        let (data, opcode) = (field(word, 40, 8), field(word, 18, chip.pick([7, 8, 8])));
        let invalidation = INVALIDATIONS.iter().find(|row| chip.pick(row.0) == opcode);
        let (kind, name) = match (opcode, opcode.wrapping_sub(chip.pick(FIRST_D16_FORMAT)), invalidation) {
            _ if flag(word, 16) => return Err(illegal("transfers to LDS are not modelled")),
            (0..8, ..) => typed(opcode, data, None),
            (_, place @ 0..8, _) => typed(8 + place, data, None),
            (38 | 39, ..) => {
                let (stores, registers) = (opcode == 39, consecutive(data, 1));
                let typed = Typed { format: None, stores, channels: 1, half: Half::High, registers };
                (Kind::Typed(typed), format!("{}_format_d16_hi_x", if stores { "store" } else { "load" }))
            }
            (.., Some(&(_, name))) => (Kind::InvalidateCache, name.into()),
            _ => {
                let decoded = Transfer::decode(opcode, data, data, flag(word, 14), chip);
                let (transfer, name) = decoded.ok_or_else(|| unknown_opcode("MUBUF", opcode))?;
                (Kind::Untyped(transfer), name)
            }
        };
        Self::decode(word, kind, &format!("buffer_{name}"), chip)
    }

    pub fn decode_mtbuf(word: u64, chip: Chip) -> Checked<Decoded> {
        let format = match chip.is_rdna() {
            true => Format::from_unified(field(word, 19, 7), chip)?,
            false => Format { data: field(word, 19, 4), number: field(word, 23, 3) },
        };
        let opcode =
            chip.pick([field(word, 15, 4), field(word, 16, 3) | field(word, 53, 1) << 3, field(word, 15, 4)]);
        let (kind, name) = typed(opcode, field(word, 40, 8), Some(format));
        Self::decode(word, kind, &format!("tbuffer_{name}"), chip)
    }

    fn decode(word: u64, kind: Kind, name: &str, chip: Chip) -> Checked<Decoded> {
        let [has_offset, has_index, has_tfe] =
            if chip.is_rdna3() { [54, 55, 53] } else { [12, 13, 55] }.map(|bit| flag(word, bit));
        let residency = match &kind {
            _ if !has_tfe => None,
            Kind::Typed(Typed { stores: false, registers, .. }) => registers.last().map(|last| last + 1),
            _ => return Err(illegal("tfe is modelled only on a buffer's format loads")),
        };
        let address = field(word, 32, 8) as u16;
        let instruction = Self {
            kind,
            residency,
            descriptor: 4 * field(word, 48, 5) as u16,
            index: has_index.then_some(address),
            vector_offset: has_offset.then_some(address + u16::from(has_index)),
            scalar_offset: Operand::decode(field(word, 56, 8), Type::U32, None, chip)?,
            offset: field(word, 0, 12),
        };
        instruction.direction().map_or(Ok(()), |direction| check_dlc(direction, flag(word, 15), chip))?;
        Ok(Decoded::new(name, 2, Instruction::Buffer(instruction)))
    }

    fn direction(&self) -> Option<Direction> {
        match &self.kind {
            Kind::Untyped(transfer) => Some(transfer.direction()),
            Kind::Typed(typed) => Some(if typed.stores { Direction::Store } else { Direction::Load }),
            Kind::InvalidateCache => None,
        }
    }

    pub fn footprint(&self) -> Footprint {
        let unit =
            self.direction().map_or(Unit::Invalidate, |direction| Unit::Memory(Path::Buffer, direction));
        let footprint = match &self.kind {
            Kind::Untyped(transfer) => transfer.footprint(unit),
            Kind::Typed(typed) if typed.stores => Footprint::of(unit).reading(typed.registers.clone()),
            Kind::Typed(typed) => Footprint::of(unit).writing(typed.registers.clone()),
            Kind::InvalidateCache => Footprint::of(unit),
        };
        footprint.reading(self.index).reading(self.vector_offset)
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
                let bytes = 4 * transfer.sources.len().max(transfer.destinations.len()) as u64;
                if let Some(element) =
                    descriptor.swizzle.map(|swizzle| swizzle.element).filter(|&element| bytes > element)
                {
                    let detail = format_args!("a swizzled access is wider than its {element}-byte element");
                    return Err(FaultKind::BadAddress.because(detail));
                }
                let store = store_kind(wave, descriptor, &transfer.sources)?;
                transfer.run(wave, memory, transfer.load_or(store), locate)?;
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
        let descriptor = BufferDescriptor::parse(wave.send_address_words(self.descriptor)?, wave.chip)?;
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

pub fn store_kind(wave: &Wave, descriptor: BufferDescriptor, sources: &[u16]) -> Checked<Traffic> {
    if descriptor.is_attribute_ring() {
        return check_attribute_store(wave, sources.len()).map(|()| Traffic::AttributeStore);
    }
    Ok(if descriptor.adds_lane { Traffic::ScratchStore } else { Traffic::Store })
}
