//! FLAT, GLOBAL and SCRATCH.

use super::super::bits::{LANES, field, flag, lanes, sign_extend};
use super::super::chip::{Chip, Generation};
use super::super::fault::{Checked, FaultKind, illegal, unknown_opcode};
use super::super::footprint::{Footprint, Path, Unit};
use super::super::instruction::{Decoded, Instruction};
use super::super::memory::{Memory, PRIVATE_APERTURE};
use super::super::operand::{FLAT_SCRATCH, NULL};
use super::super::scoreboard::{Queue, Traffic};
use super::super::wave::Wave;
use super::descriptor::{Swizzle, WORD_ELEMENT};
use super::transfer::{Span, Transfer, check_dlc, note_store};

const NO_SCALAR_ADDRESS: u32 = 0x7f;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Segment {
    Flat,
    Scratch,
    Global,
}

pub struct FlatInstruction {
    transfer: Transfer,
    segment: Segment,
    /// Only a scratch access can do without.
    vector_address: Option<u16>,
    scalar_address: Option<u16>,
    offset: i64,
}

fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

impl FlatInstruction {
    pub fn decode(word: u64, chip: Chip) -> Checked<Decoded> {
        let offset_bits = chip.pick([13, 12, 13]);
        let (segment, prefix, offset) = match field(word, chip.pick([14, 14, 16]), 2) {
            _ if flag(word, 13) && !chip.is_rdna3() => {
                return Err(illegal("transfers to LDS are not modelled"));
            }
            0 => (Segment::Flat, "flat", field(word, 0, offset_bits - 1).into()),
            1 => (Segment::Scratch, "scratch", sign_extend(word, offset_bits)),
            2 => (Segment::Global, "global", sign_extend(word, offset_bits)),
            _ => return Err(illegal("the segment is reserved")),
        };
        let (opcode, scalar) = (field(word, 18, 7), field(word, 48, 7));
        let glc = flag(word, chip.pick([16, 16, 14]));
        let decoded = Transfer::decode(opcode, field(word, 40, 8), field(word, 56, 8), glc, chip);
        let (transfer, name) = decoded.ok_or_else(|| unknown_opcode("FLAT", opcode))?;
        check_dlc(transfer.direction(), flag(word, 12), chip)?;
        let is_off = scalar == NO_SCALAR_ADDRESS && !chip.is_rdna3();
        let scalar_address = Some(chip.scalar(scalar))
            .filter(|&register| segment != Segment::Flat && !is_off && register != NULL);
        let has_vector_address = match chip.generation {
            _ if segment != Segment::Scratch => true,
            Generation::Vega => is_off,
            Generation::Rdna2 => chip.scalar(scalar) == NULL,
            Generation::Rdna3 => flag(word, 55),
        };
        let vector_address = has_vector_address.then_some(field(word, 32, 8) as u16);
        let instruction = Self { transfer, segment, vector_address, scalar_address, offset };
        Ok(Decoded::new(&format!("{prefix}_{name}"), 2, Instruction::Flat(instruction)))
    }

    pub fn footprint(&self) -> Footprint {
        let path = if self.segment == Segment::Flat { Path::Flat } else { Path::Buffer };
        let is_wide = self.segment != Segment::Scratch && self.scalar_address.is_none();
        let addresses = self.vector_address.into_iter().flat_map(|first| first..=first + u16::from(is_wide));
        self.transfer.footprint(Unit::Memory(path, self.transfer.direction())).reading(addresses)
    }

    fn vector_part(&self, wave: &Wave, part: u16) -> Checked<[u32; LANES]> {
        let active = wave.active_lanes()?;
        self.vector_address.map_or(Ok([0; LANES]), |first| wave.read_addresses(first + part, active))
    }

    /// They are given in the private aperture.
    fn scratch_addresses(&self, wave: &Wave) -> Checked<[u64; LANES]> {
        let [scalar] = self.scalar_address.map_or(Ok([0]), |register| wave.send_address_words(register))?;
        let (uniform, offsets) = (i64::from(scalar) + self.offset, self.vector_part(wave, 0)?);
        if wave.chip.is_rdna3() {
            for offset in lanes(wave.active_lanes()?).map(|lane| i64::from(offsets[lane])) {
                if u32::try_from(uniform + offset).is_err() {
                    return Err(FaultKind::BadAddress
                        .because("the parts of a scratch address are unsigned, and do not wrap"));
                }
                if self.scalar_address.is_some() && (uniform & 3) + (offset & 3) > 3 {
                    return Err(FaultKind::BadAddress
                        .because("a carry into bit 2 of a scratch address upsets its swizzle"));
                }
            }
        }
        Ok(offsets.map(|offset| PRIVATE_APERTURE + u64::from(offset.wrapping_add(uniform as u32))))
    }

    fn addresses(&self, wave: &Wave) -> Checked<[u64; LANES]> {
        let displaced = |address: u64| address.wrapping_add_signed(self.offset);
        Ok(match (self.segment, self.scalar_address) {
            (Segment::Scratch, _) => self.scratch_addresses(wave)?,
            (_, Some(register)) => {
                let base = displaced(join(wave.send_address_words(register)?));
                self.vector_part(wave, 0)?.map(|offset| base.wrapping_add(offset.into()))
            }
            (_, None) => {
                let (low, high) = (self.vector_part(wave, 0)?, self.vector_part(wave, 1)?);
                std::array::from_fn(|lane| displaced(join([low[lane], high[lane]])))
            }
        })
    }

    pub fn execute(&self, wave: &mut Wave, memory: &mut Memory) -> Checked {
        let addresses = self.addresses(wave)?;
        let scratch = (self.segment != Segment::Global).then(|| match wave.chip.is_rdna() {
            true => wave.scratch_base.require(FaultKind::UndefinedAddress, "the scratch base"),
            false => wave.read_address_words(FLAT_SCRATCH).map(join),
        });
        let swizzle = Swizzle { element: WORD_ELEMENT, group: wave.chip.lanes.into() };
        let store = if self.segment == Segment::Scratch { Traffic::ScratchStore } else { Traffic::Store };
        self.transfer.run(wave, memory, self.transfer.load_or(store), |lane, part, size| {
            let mut address = addresses[lane].wrapping_add(part.into());
            if let Some(scratch) = &scratch
                && address >> 32 == PRIVATE_APERTURE >> 32
            {
                let place = swizzle.place(lane as u64, address - PRIVATE_APERTURE, 0, size)?;
                address = scratch.clone()?.wrapping_add(place);
            }
            Ok(Span { address, size })
        })?;
        if self.segment == Segment::Flat {
            let queue = if wave.chip.is_rdna() { Queue::Lds } else { Queue::Unordered };
            wave.scoreboard.issue(queue);
            for &register in &self.transfer.destinations {
                wave.scoreboard.hold_vector(register, queue);
            }
        }
        note_store(wave, &self.transfer.sources);
        Ok(())
    }
}
