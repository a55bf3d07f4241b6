//! DS: the workgroup's shared memory, and the lane permutations that use its crossbar.

use super::super::bits::{LANES, Tracked, field, flag, lanes};
use super::super::chip::{Chip, Numbers};
use super::super::fault::{Checked, illegal, unknown_opcode};
use super::super::footprint::{Footprint, Unit};
use super::super::instruction::{Decoded, Instruction};
use super::super::memory::{Memory, SHARED_APERTURE};
use super::super::scoreboard::{Queue, Traffic};
use super::super::wave::Wave;
use super::Atomic::{self, *};
use super::transfer::{Action, Half, Span, Transfer, consecutive};

enum Kind {
    /// The second offset serves the bytes from `split` on.
    Memory {
        transfer: Transfer,
        offsets: [u32; 2],
        split: u32,
    },
    Swizzle,
    Push,
    Pull,
}

pub struct LdsInstruction {
    kind: Kind,
    offset: u32,
    address: u16,
    data: u16,
    destination: u16,
}

/// By the low five bits of the opcode. Bit 5 asks for the old value, and bit 6 for 64 bits.
const ATOMICS: [(u32, Atomic, &str, char); 19] = [
    (0, Add, "add", 'u'),
    (1, Subtract, "sub", 'u'),
    (2, SubtractFrom, "rsub", 'u'),
    (3, Increment, "inc", 'u'),
    (4, Decrement, "dec", 'u'),
    (5, SignedMin, "min", 'i'),
    (6, SignedMax, "max", 'i'),
    (7, UnsignedMin, "min", 'u'),
    (8, UnsignedMax, "max", 'u'),
    (9, And, "and", 'b'),
    (10, Or, "or", 'b'),
    (11, Xor, "xor", 'b'),
    (12, MaskedOr, "mskor", 'b'),
    (13, Swap, "wrxchg", 'b'),
    (16, CompareSwap, "cmpst", 'b'),
    (17, FloatCompareSwap, "cmpst", 'f'),
    (18, FloatMin, "min", 'f'),
    (19, FloatMax, "max", 'f'),
    (21, FloatAdd, "add", 'f'),
];

/// The other operations have one number in every generation.
#[rustfmt::skip]
const RENUMBERED: [Numbers; 12] = [
    [53, 85, 121], [61, 53, 53], [62, 178, 178], [63, 179, 179], [84, 160, 160], [85, 161, 161], [86, 162, 162],
    [87, 163, 163], [88, 164, 164], [89, 165, 165], [90, 166, 166], [91, 167, 167],
];

/// The rest of this file goes by Vega's numbers.
fn vega_opcode(opcode: u32, chip: Chip) -> Option<u32> {
    let renumbered =
        RENUMBERED.iter().find(|&&numbers| chip.pick(numbers) == opcode).map(|numbers| numbers[0]);
    renumbered.or_else(|| RENUMBERED.iter().all(|numbers| numbers[0] != opcode).then_some(opcode))
}

impl LdsInstruction {
    pub fn decode(word: u64, chip: Chip) -> Checked<Decoded> {
        let gds_bit = chip.pick([16, 17, 17]);
        if flag(word, gds_bit) {
            return Err(illegal("GDS is not modelled"));
        }
        let unknown = || unknown_opcode("DS", field(word, gds_bit + 1, 8));
        let (kind, name) = match vega_opcode(field(word, gds_bit + 1, 8), chip).ok_or_else(unknown)? {
            61 => (Kind::Swizzle, "swizzle_b32".into()),
            62 => (Kind::Push, "permute_b32".into()),
            63 => (Kind::Pull, "bpermute_b32".into()),
            opcode => decode_single(opcode, word)
                .or_else(|| decode_pair(opcode, word))
                .or_else(|| decode_atomic(opcode, word, chip))
                .ok_or_else(unknown)?,
        };
        let [address, data, destination] = [32, 40, 56].map(|first| field(word, first, 8) as u16);
        let instruction = Self { kind, offset: field(word, 0, 16), address, data, destination };
        Ok(Decoded::new(&format!("ds_{name}"), 2, Instruction::Lds(instruction)))
    }

    pub fn footprint(&self) -> Footprint {
        let footprint = match &self.kind {
            Kind::Memory { transfer, .. } => transfer.footprint(Unit::Lds),
            Kind::Swizzle => Footprint::of(Unit::Lds).writing([self.destination]),
            Kind::Push | Kind::Pull => {
                Footprint::of(Unit::Lds).reading([self.data]).writing([self.destination])
            }
        };
        footprint.reading([self.address])
    }

    pub fn execute(&self, wave: &mut Wave, memory: &mut Memory) -> Checked {
        let active = wave.active_lanes()?;
        let Kind::Memory { transfer, offsets, split } = &self.kind else { return self.permute(wave, active) };
        let addresses = wave.read_addresses(self.address, active)?;
        transfer.run(wave, memory, Traffic::Lds, |lane, part, size| {
            let offset = if part < *split { offsets[0] + part } else { offsets[1] + part - split };
            Ok(Span { address: SHARED_APERTURE + u64::from(addresses[lane].wrapping_add(offset)), size })
        })
    }

    fn permute(&self, wave: &mut Wave, active: u64) -> Checked {
        let selectors = wave.read_vector(self.address)?;
        let data = if matches!(self.kind, Kind::Swizzle) { selectors } else { wave.read_vector(self.data)? };
        let read = |lane: usize| if flag(active, lane as u32) { data.get(lane) } else { Tracked::known(0) };
        // RDNA permutes each half of a wave of 64 by itself.
        let reach = wave.chip.pick([LANES, 32, 32]);
        let named = |lane: usize| {
            lane / reach * reach + selectors.values[lane].wrapping_add(self.offset) as usize / 4 % reach
        };
        let mut results = [Tracked::known(0); LANES];
        for lane in lanes(active) {
            let is_lost = selectors.get(lane).undefined & (4 * reach as u64 - 1) != 0;
            match self.kind {
                Kind::Swizzle => results[lane] = read(swizzled_lane(lane, self.offset as usize)),
                Kind::Push => {
                    results[named(lane)] = if is_lost { Tracked::NEVER_WRITTEN } else { read(lane) }
                }
                _ => results[lane] = if is_lost { Tracked::NEVER_WRITTEN } else { read(named(lane)) },
            }
        }
        wave.scoreboard.issue(Queue::Lds);
        let destination = wave.load_destination(self.destination, Queue::Lds)?;
        lanes(active).for_each(|lane| destination.set(lane, results[lane]));
        Ok(())
    }
}

fn swizzled_lane(lane: usize, pattern: usize) -> usize {
    let [mask, second, third] = [0, 5, 10].map(|first| (pattern >> first) & 31);
    let origin = match pattern {
        0xe000.. => usize::from((lane as u8).reverse_bits() >> 3) >> mask.count_ones() | lane & mask,
        0xc000.. => lane & mask | (lane + if third & 1 != 0 { 32 - second } else { second }) & !mask,
        0x8000.. => lane & !3 | (pattern >> (2 * (lane & 3))) & 3,
        _ => (lane & mask | second) ^ third,
    };
    origin & 31 | lane & 32
}

fn at_one_address(transfer: Transfer, word: u64) -> Kind {
    Kind::Memory { transfer, offsets: [field(word, 0, 16), 0], split: u32::MAX }
}

fn decode_single(opcode: u32, word: u64) -> Option<(Kind, String)> {
    use Half::*;
    let read = |size, signed, half, count| {
        Transfer::load(size, signed, half, consecutive(field(word, 56, 8), count))
    };
    let write = |size, half, count| Transfer::store(size, half, consecutive(field(word, 40, 8), count));
    let (transfer, name) = match opcode {
        13 => (write(4, Both, 1), "write_b32"),
        30 => (write(1, Both, 1), "write_b8"),
        31 => (write(2, Both, 1), "write_b16"),
        54 => (read(4, false, Both, 1), "read_b32"),
        57 => (read(1, true, Both, 1), "read_i8"),
        58 => (read(1, false, Both, 1), "read_u8"),
        59 => (read(2, true, Both, 1), "read_i16"),
        60 => (read(2, false, Both, 1), "read_u16"),
        77 => (write(4, Both, 2), "write_b64"),
        84 => (write(1, High, 1), "write_b8_d16_hi"),
        85 => (write(2, High, 1), "write_b16_d16_hi"),
        86 => (read(1, false, Low, 1), "read_u8_d16"),
        87 => (read(1, false, High, 1), "read_u8_d16_hi"),
        88 => (read(1, true, Low, 1), "read_i8_d16"),
        89 => (read(1, true, High, 1), "read_i8_d16_hi"),
        90 => (read(2, false, Low, 1), "read_u16_d16"),
        91 => (read(2, false, High, 1), "read_u16_d16_hi"),
        118 => (read(4, false, Both, 2), "read_b64"),
        222 => (write(4, Both, 3), "write_b96"),
        223 => (write(4, Both, 4), "write_b128"),
        254 => (read(4, false, Both, 3), "read_b96"),
        255 => (read(4, false, Both, 4), "read_b128"),
        _ => return None,
    };
    Some((at_one_address(transfer, word), name.into()))
}

fn decode_pair(opcode: u32, word: u64) -> Option<(Kind, String)> {
    let words = 1 + u16::from(opcode >= 64);
    let (transfer, verb) = match opcode {
        14 | 15 | 78 | 79 => {
            let sources = [40, 48].into_iter().flat_map(|first| consecutive(field(word, first, 8), words));
            (Transfer::store(4, Half::Both, sources.collect()), "write2")
        }
        55 | 56 | 119 | 120 => {
            (Transfer::load(4, false, Half::Both, consecutive(field(word, 56, 8), 2 * words)), "read2")
        }
        _ => return None,
    };
    let (scale, suffix) = if matches!(opcode % 64, 15 | 56) { (64, "st64") } else { (1, "") };
    let split = 4 * u32::from(words);
    let offsets = [0, 8].map(|first| field(word, first, 8) * split * scale);
    Some((Kind::Memory { transfer, offsets, split }, format!("{verb}{suffix}_b{}", 32 * words)))
}

fn decode_atomic(opcode: u32, word: u64, chip: Chip) -> Option<(Kind, String)> {
    let (returns, wide) = (opcode & 32 != 0, opcode & 64 != 0);
    let &(_, operation, verb, letter) = ATOMICS.iter().find(|row| row.0 == opcode & !96)?;
    if operation == FloatAdd && wide {
        return None;
    }
    let words = 1 + u16::from(wide);
    // Unlike in vector memory, the value to compare with comes first before RDNA3.
    let is_reversed = matches!(operation, CompareSwap | FloatCompareSwap) && !chip.is_rdna3();
    let fields = if is_reversed { [48, 40] } else { [40, 48] };
    let operands = fields.into_iter().take(operation.operands().into());
    let transfer = Transfer {
        action: Action::Atomic { operation, wide },
        sources: operands.flat_map(|first| consecutive(field(word, first, 8), words)).collect(),
        destinations: consecutive(field(word, 56, 8), words * u16::from(returns)),
    };
    let name = format!("{verb}{}_{letter}{}", if returns { "_rtn" } else { "" }, 32 * words);
    Some((at_one_address(transfer, word), name))
}
