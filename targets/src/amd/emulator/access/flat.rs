//! FLAT, GLOBAL and SCRATCH.

use super::super::bits::{LANES, field, flag, sign_extend};
use super::super::fault::{Checked, illegal, unknown_opcode};
use super::super::instruction::{Decoded, Instruction};
use super::super::memory::{Memory, PRIVATE_APERTURE};
use super::super::operand::FLAT_SCRATCH;
use super::super::scoreboard::Queue;
use super::super::wave::Wave;
use super::descriptor::swizzle;
use super::transfer::{Span, Transfer, note_store};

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
    vector_address: u16,
    scalar_address: Option<u16>,
    offset: i64,
}

fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

impl FlatInstruction {
    pub fn decode(word: u64) -> Checked<Decoded> {
        let (segment, prefix, offset) = match field(word, 13, 3) {
            0 => (Segment::Flat, "flat", field(word, 0, 12).into()),
            2 => (Segment::Scratch, "scratch", sign_extend(word, 13)),
            4 => (Segment::Global, "global", sign_extend(word, 13)),
            _ => return Err(illegal("transfers to LDS are not modelled")),
        };
        let (opcode, scalar) = (field(word, 18, 7), field(word, 48, 7));
        let decoded = Transfer::decode(opcode, field(word, 40, 8), field(word, 56, 8), flag(word, 16));
        let (transfer, name) = decoded.ok_or_else(|| unknown_opcode("FLAT", opcode))?;
        let scalar_address =
            (segment != Segment::Flat && scalar != NO_SCALAR_ADDRESS).then_some(scalar as u16);
        let instruction =
            Self { transfer, segment, vector_address: field(word, 32, 8) as u16, scalar_address, offset };
        Ok(Decoded::new(&format!("{prefix}_{name}"), 2, Instruction::Flat(instruction)))
    }

    /// Scratch addresses are given in the private aperture.
    fn addresses(&self, wave: &Wave) -> Checked<[u64; LANES]> {
        let active = wave.active_lanes()?;
        let vector = |part: u16| wave.read_addresses(self.vector_address + part, active);
        let private = |offset: u32| PRIVATE_APERTURE + u64::from(offset.wrapping_add(self.offset as u32));
        let displaced = |address: u64| address.wrapping_add_signed(self.offset);
        Ok(match (self.segment, self.scalar_address) {
            (Segment::Scratch, Some(register)) => {
                [private(wave.send_address_words::<1>(register)?[0]); LANES]
            }
            (Segment::Scratch, None) => vector(0)?.map(private),
            (_, Some(register)) => {
                let base = displaced(join(wave.send_address_words(register)?));
                vector(0)?.map(|offset| base.wrapping_add(offset.into()))
            }
            (_, None) => {
                let (low, high) = (vector(0)?, vector(1)?);
                std::array::from_fn(|lane| displaced(join([low[lane], high[lane]])))
            }
        })
    }

    pub fn execute(&self, wave: &mut Wave, memory: &mut Memory) -> Checked {
        let addresses = self.addresses(wave)?;
        let scratch =
            (self.segment != Segment::Global).then(|| wave.read_address_words(FLAT_SCRATCH).map(join));
        self.transfer.run(wave, memory, Queue::VectorMemory, |lane, part, size| {
            let mut address = addresses[lane].wrapping_add(part.into());
            if let Some(scratch) = &scratch
                && address >> 32 == PRIVATE_APERTURE >> 32
            {
                let place = swizzle(lane as u64, address - PRIVATE_APERTURE, 0, LANES as u64, size)?;
                address = scratch.clone()?.wrapping_add(place);
            }
            Ok(Span { address, size })
        })?;
        if self.segment == Segment::Flat {
            wave.scoreboard.issue(Queue::Unordered);
            for &register in &self.transfer.destinations {
                wave.scoreboard.hold_vector(register, Queue::Unordered);
            }
        }
        note_store(wave, &self.transfer.sources);
        Ok(())
    }
}
