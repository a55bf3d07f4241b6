//! Vector ALU instructions that move data between lanes or register files.

use super::super::bits::{LANES, field, flag, lanes};
use super::super::fault::{Checked, FaultKind, illegal};
use super::super::instruction::{Decoded, Instruction};
use super::super::operand::{M0, Operand, Type};
use super::super::wave::Wave;
use super::DESTINATION_SLOT;
use super::execute::indexed;
use super::operations::VOP1;

const NOP: u32 = VOP1;
const READ_FIRST_LANE: u32 = VOP1 + 2;
const SWAP: u32 = VOP1 + 81;
const READ_LANE: u32 = 649;
const WRITE_LANE: u32 = 650;

pub enum LaneMove {
    Nothing,
    /// Without a lane, the first active one.
    Read {
        destination: u16,
        source: u16,
        lane: Option<Operand>,
    },
    Write {
        destination: u16,
        source: Operand,
        lane: Operand,
    },
    Swap(u16, u16),
}

impl LaneMove {
    pub(super) fn decode(
        opcode: u32,
        destination: u32,
        codes: [u32; 2],
        words: usize,
    ) -> Option<Checked<Decoded>> {
        let name = match opcode {
            NOP => "v_nop",
            READ_FIRST_LANE => "v_readfirstlane_b32",
            SWAP => "v_swap_b32",
            READ_LANE => "v_readlane_b32",
            WRITE_LANE => "v_writelane_b32",
            _ => return None,
        };
        let decoded = |lane_move| Decoded::new(name, words, Instruction::LaneMove(lane_move));
        Some(Self::new(opcode, destination as u16, codes).map(decoded))
    }

    fn new(opcode: u32, destination: u16, codes: [u32; 2]) -> Checked<Self> {
        let lane = Operand::decode(codes[1], Type::U32, None)?;
        Ok(match (opcode, Operand::decode(codes[0], Type::U32, None)?) {
            (NOP, _) => Self::Nothing,
            (WRITE_LANE, source) => {
                if source.uses_constant_bus()
                    && lane.uses_constant_bus()
                    && ![source, Operand::Scalar(M0)].contains(&lane)
                {
                    return Err(FaultKind::ConstantBus.because("v_writelane_b32 reads two scalar registers"));
                }
                Self::Write { destination, source, lane }
            }
            (SWAP, Operand::Vector(source)) => Self::Swap(destination, source),
            (_, Operand::Vector(source)) => {
                Self::Read { destination, source, lane: (opcode == READ_LANE).then_some(lane) }
            }
            _ => return Err(illegal("the source must be a vector register")),
        })
    }

    pub fn execute(&self, wave: &mut Wave) -> Checked {
        match *self {
            Self::Nothing => {}
            Self::Read { destination, source, lane } => {
                let lane = match lane {
                    Some(lane) => selected_lane(wave, lane)?,
                    None => lanes(wave.active_lanes()?).next().unwrap_or(0),
                };
                let value = wave.read_vector(indexed(wave, source, 0)?)?.get(lane);
                wave.valu_write_scalar(destination, false, value)?;
            }
            Self::Write { destination, source, lane } => {
                let (lane, value) = (selected_lane(wave, lane)?, wave.read_uniform(source, false)?);
                wave.valu_destination(indexed(wave, destination, DESTINATION_SLOT)?)?.set(lane, value);
            }
            Self::Swap(first, second) => {
                let active = wave.active_lanes()?;
                let old = [wave.read_vector(first)?.clone(), wave.read_vector(second)?.clone()];
                for (register, old) in [second, first].into_iter().zip(old) {
                    let register = wave.valu_destination(register)?;
                    lanes(active).for_each(|lane| register.set(lane, old.get(lane)));
                }
            }
        }
        Ok(())
    }
}

fn selected_lane(wave: &Wave, operand: Operand) -> Checked<usize> {
    let lane = wave.read_uniform(operand, false)?.map(|bits| bits % LANES as u64);
    if let Operand::Scalar(register) = operand {
        wave.scoreboard.check_valu_scalars(register, 1, 4)?;
    }
    Ok(lane.require(FaultKind::UndefinedAddress, "the lane number")? as usize)
}

/// Where each lane finds its first source.
pub struct Dpp {
    pub origins: [Option<u8>; LANES],
    pub enabled: u64,
    /// A lane without an active origin reads zero, instead of being disabled.
    pub reads_zero: bool,
}

impl Dpp {
    pub fn decode(word: u64) -> Checked<Self> {
        let control = field(word, 40, 9) as i32;
        let mut dpp = Self { origins: [None; LANES], enabled: 0, reads_zero: flag(word, 51) };
        for lane in 0..LANES as i32 {
            let (row, distance) = (lane & !15, control & 15);
            let in_row = |origin: i32| if origin & !15 == row { origin } else { -1 };
            let origin = match control {
                0..=0xff => lane & !3 | (control >> (2 * (lane & 3))) & 3,
                0x101..=0x10f => in_row(lane + distance),
                0x111..=0x11f => in_row(lane - distance),
                0x121..=0x12f => row | (lane - distance) & 15,
                0x130 => lane + 1,
                0x134 => (lane + 1) & 63,
                0x138 => lane - 1,
                0x13c => (lane - 1) & 63,
                0x140 => lane ^ 15,
                0x141 => lane ^ 7,
                0x142 => row - 1,
                0x143 => (lane & 32) - 1,
                _ => return Err(illegal(format_args!("DPP control {control:#x} is reserved"))),
            };
            dpp.origins[lane as usize] = (0..LANES as i32).contains(&origin).then_some(origin as u8);
            let is_enabled = flag(word, 60 + lane as u32 / 16) && flag(word, 56 + lane as u32 / 4 % 4);
            dpp.enabled |= u64::from(is_enabled) << lane;
        }
        Ok(dpp)
    }

    pub fn origin(&self, lane: usize, exec: u64) -> Option<usize> {
        self.origins[lane].filter(|&origin| flag(exec, origin.into())).map(usize::from)
    }

    pub fn written_lanes(&self, exec: u64) -> u64 {
        let writes = |&lane: &usize| self.reads_zero || self.origin(lane, exec).is_some();
        lanes(exec & self.enabled).filter(writes).map(|lane| 1 << lane).sum()
    }
}
