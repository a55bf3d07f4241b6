//! Where each lane finds its first source.

use super::super::bits::{LANES, field, flag, lanes};
use super::super::chip::Chip;
use super::super::fault::{Checked, illegal};

/// The codes that stand in the first source's place.
const DPP8: u32 = 233;
const DPP8_FROM_INACTIVE: u32 = 234;
pub const DPP16: u32 = 250;

pub struct Dpp {
    origins: [Option<u8>; LANES],
    enabled: u64,
    /// A lane without a usable origin reads zero, instead of being disabled.
    reads_zero: bool,
    reads_inactive: bool,
}

impl Dpp {
    /// `word` is the extra one. Nothing if `code` asks for no DPP.
    pub fn decode(code: u32, word: u32, chip: Chip) -> Checked<Option<Self>> {
        match code {
            DPP16 => Self::decode_dpp16(word.into(), chip).map(Some),
            DPP8 | DPP8_FROM_INACTIVE if chip.is_rdna() => Ok(Some(Self {
                origins: std::array::from_fn(|lane| {
                    Some(lane as u8 & !7 | field(word.into(), 8 + 3 * (lane as u32 & 7), 3) as u8)
                }),
                enabled: u64::MAX,
                reads_zero: true,
                reads_inactive: code == DPP8_FROM_INACTIVE,
            })),
            _ => Ok(None),
        }
    }

    fn decode_dpp16(word: u64, chip: Chip) -> Checked<Self> {
        let control = field(word, 8, 9) as i32;
        let (reads_zero, reads_inactive) = (flag(word, 19), flag(word, 18) && chip.is_rdna());
        let mut dpp = Self { origins: [None; LANES], enabled: 0, reads_zero, reads_inactive };
        for lane in 0..LANES as i32 {
            let (row, distance) = (lane & !15, control & 15);
            let in_row = |origin: i32| if origin & !15 == row { origin } else { -1 };
            let origin = match (control, chip.is_rdna()) {
                (0..=0xff, _) => lane & !3 | (control >> (2 * (lane & 3))) & 3,
                (0x101..=0x10f, _) => in_row(lane + distance),
                (0x111..=0x11f, _) => in_row(lane - distance),
                (0x121..=0x12f, _) => row | (lane - distance) & 15,
                (0x130, false) => lane + 1,
                (0x134, false) => (lane + 1) & 63,
                (0x138, false) => lane - 1,
                (0x13c, false) => (lane - 1) & 63,
                (0x140, _) => lane ^ 15,
                (0x141, _) => lane ^ 7,
                (0x142, false) => row - 1,
                (0x143, false) => (lane & 32) - 1,
                (0x150..=0x15f, true) => row | distance,
                (0x160..=0x16f, true) => lane ^ distance,
                _ => return Err(illegal(format_args!("DPP control {control:#x} is reserved"))),
            };
            dpp.origins[lane as usize] = (0..LANES as i32).contains(&origin).then_some(origin as u8);
            let is_enabled = flag(word, 28 + lane as u32 / 16) && flag(word, 24 + lane as u32 / 4 % 4);
            dpp.enabled |= u64::from(is_enabled) << lane;
        }
        Ok(dpp)
    }

    /// `selectors` has four bits for each lane of a row, and `other_row` is 0 or 16. `op_sel` holds `fi` and
    /// `bound_ctrl`.
    pub fn within_rows(selectors: u64, other_row: u8, op_sel: u32) -> Self {
        let origin =
            |lane: u8| (lane & !15 ^ other_row) | field(selectors, 4 * u32::from(lane & 15), 4) as u8;
        Self {
            origins: std::array::from_fn(|lane| Some(origin(lane as u8))),
            enabled: u64::MAX,
            reads_zero: op_sel & 2 != 0,
            reads_inactive: op_sel & 1 != 0,
        }
    }

    pub fn across_halves() -> Self {
        let origins = std::array::from_fn(|lane| Some(lane as u8 ^ 32));
        Self { origins, enabled: u64::MAX, reads_zero: false, reads_inactive: true }
    }

    pub fn origin(&self, lane: usize, exec: u64) -> Option<usize> {
        self.origins[lane].filter(|&origin| self.reads_inactive || flag(exec, origin.into())).map(usize::from)
    }

    pub fn written_lanes(&self, exec: u64) -> u64 {
        let writes = |&lane: &usize| self.reads_zero || self.origin(lane, exec).is_some();
        lanes(exec & self.enabled).filter(writes).map(|lane| 1 << lane).sum()
    }
}
