//! SMEM.

use super::super::bits::{field, flag, sign_extend};
use super::super::chip::{Chip, NO, Numbers};
use super::super::fault::{Checked, FaultKind, illegal, unknown_opcode};
use super::super::footprint::{Footprint, Unit};
use super::super::instruction::{Decoded, Instruction};
use super::super::memory::Memory;
use super::super::operand::{NULL, VCC};
use super::super::scoreboard::Queue;
use super::super::wave::Wave;
use super::descriptor::scalar_range;
use super::transfer::Span;

const CACHE_CONTROLS: [(Numbers, &str); 5] = [
    ([32, 32, 33], "s_dcache_inv"),
    ([33, NO, NO], "s_dcache_wb"),
    ([34, NO, NO], "s_dcache_inv_vol"),
    ([35, NO, NO], "s_dcache_wb_vol"),
    ([NO, 31, 32], "s_gl1_inv"),
];

pub struct ScalarLoad {
    from_buffer: bool,
    base: u16,
    destination: u16,
    /// None in the instructions that manage the cache.
    words: u16,
    offset: i64,
    offset_register: Option<u16>,
}

impl ScalarLoad {
    pub fn decode(word: u64, chip: Chip) -> Checked<Decoded> {
        let opcode = field(word, 18, 8);
        let (words, name) = match opcode {
            0..=4 => (1 << opcode, "s_load_dword"),
            8..=12 => (1 << (opcode - 8), "s_buffer_load_dword"),
            _ => {
                let row = CACHE_CONTROLS.iter().find(|row| chip.pick(row.0) == opcode);
                (0, row.ok_or_else(|| unknown_opcode("SMEM", opcode))?.1)
            }
        };
        let is_immediate = flag(word, 17) || chip.is_rdna();
        let offset_register =
            if flag(word, 14) || chip.is_rdna() { Some(57) } else { (!is_immediate).then_some(32) };
        if chip.is_rdna() && words != 0 && field(word, 6, 7) as u16 > VCC + 1 {
            return Err(illegal("a scalar load can write only plain registers and vcc"));
        }
        let load = Self {
            from_buffer: opcode >= 8,
            base: 2 * field(word, 0, 6) as u16,
            destination: field(word, 6, 7) as u16,
            words,
            offset: if is_immediate { sign_extend(word >> 32, 21) } else { 0 },
            offset_register: offset_register
                .map(|first| chip.scalar(field(word, first, 7)))
                .filter(|&register| register != NULL),
        };
        let name = if words > 1 { format!("{name}x{words}") } else { name.into() };
        Ok(Decoded::new(&name, 2, Instruction::ScalarLoad(load)))
    }

    pub fn footprint(&self) -> Footprint {
        Footprint::of(if self.words == 0 { Unit::Other } else { Unit::ScalarLoad })
    }

    pub fn execute(&self, wave: &mut Wave, memory: &Memory) -> Checked {
        wave.scoreboard.issue(Queue::Unordered);
        if self.words == 0 {
            return Ok(());
        }
        let [variable] =
            self.offset_register.map_or(Ok([0]), |register| wave.read_address_words(register))?;
        let offset = (self.offset & !3) + i64::from(variable & !3);
        let (range, base) = if self.from_buffer {
            if offset < 0 {
                return Err(FaultKind::BadAddress.because("the offset is negative"));
            }
            (Some(scalar_range(wave.read_address_words(self.base)?)?), 0)
        } else {
            (
                None,
                wave.read_scalar(self.base, true)?.require(FaultKind::UndefinedAddress, "the address")? & !3,
            )
        };
        wave.check_scalar_tuple(self.destination, self.words)?;
        for index in 0..self.words {
            let address = base.wrapping_add_signed(offset + 4 * i64::from(index));
            let span = range.map_or(Span { address, size: 4 }, |range| Span {
                address: range.address + address,
                size: range.size.saturating_sub(address as usize).min(4),
            });
            wave.write_scalar(self.destination + index, false, span.read(memory)?)?;
            wave.scoreboard.hold_scalar(self.destination + index);
        }
        Ok(())
    }
}
