//! Scalar instructions that steer the wave: branches, waits, barriers and modes.

use super::bits::{Tracked, field, low_mask, sign_extend};
use super::fault::{Checked, FaultKind, illegal, unknown_opcode};
use super::float::Mode;
use super::instruction::{Decoded, Instruction};
use super::memory::CODE_ADDRESS;
use super::operand::{M0, Operand, Type};
use super::wave::{State, Wave};

const MODE_REGISTER: u32 = 1;
const INDEX_BITS: u64 = 0xff;
const INDEX_MODE_BITS: u64 = 0xf000;

pub enum Control {
    /// Takes so many issue slots.
    Idle(u64),
    End,
    /// Taken when the operand has the given value.
    Branch {
        words: i64,
        condition: Operand,
        taken_on: u64,
    },
    /// Saves the return address, and jumps to an address or by a distance.
    Call {
        link: Option<u16>,
        target: Option<Operand>,
        words: i64,
    },
    Barrier,
    Wait(u64),
    Message,
    IndexingOn {
        index: Operand,
        mode: u64,
    },
    IndexingMode(u64),
    IndexingOff,
    GetMode {
        register: u16,
        shift: u32,
        mask: u64,
    },
    SetMode {
        source: Operand,
        shift: u32,
        mask: u64,
    },
}

impl Control {
    fn named(self, name: &str) -> Checked<Decoded> {
        let has_literal = matches!(
            self,
            Self::SetMode { source: Operand::Literal(_), .. }
                | Self::IndexingOn { index: Operand::Literal(_), .. }
        );
        Ok(Decoded::new(name, 1 + usize::from(has_literal), Instruction::Control(self)))
    }

    pub fn decode_sopp(word: u64) -> Checked<Decoded> {
        let branch = |condition, taken_on| Self::Branch { words: sign_extend(word, 16), condition, taken_on };
        match field(word, 16, 7) {
            0 => Self::Idle((word & 15) + 1).named("s_nop"),
            1 => Self::End.named("s_endpgm"),
            2 => branch(Operand::ZERO, 0).named("s_branch"),
            4 => branch(Operand::Scc, 0).named("s_cbranch_scc0"),
            5 => branch(Operand::Scc, 1).named("s_cbranch_scc1"),
            6 => branch(Operand::VccIsZero, 1).named("s_cbranch_vccz"),
            7 => branch(Operand::VccIsZero, 0).named("s_cbranch_vccnz"),
            8 => branch(Operand::ExecIsZero, 1).named("s_cbranch_execz"),
            9 => branch(Operand::ExecIsZero, 0).named("s_cbranch_execnz"),
            10 => Self::Barrier.named("s_barrier"),
            12 => Self::Wait(word).named("s_waitcnt"),
            14 => Self::Idle(1).named("s_sleep"),
            15 => Self::Idle(1).named("s_setprio"),
            16 => Self::Message.named("s_sendmsg"),
            18 => Err(illegal("the program traps")),
            28 => Self::IndexingOff.named("s_set_gpr_idx_off"),
            29 => Self::IndexingMode(word & 15).named("s_set_gpr_idx_mode"),
            opcode => Err(unknown_opcode("SOPP", opcode)),
        }
    }

    pub fn decode_indexing_on(word: u64) -> Checked<Decoded> {
        let index = Operand::decode(field(word, 0, 8), Type::U32, Some((word >> 32) as u32))?;
        Self::IndexingOn { index, mode: field(word, 8, 4).into() }.named("s_set_gpr_idx_on")
    }

    pub fn decode_sop1(word: u64) -> Checked<Decoded> {
        let link = Some(field(word, 16, 7) as u16);
        let target = || Operand::decode(field(word, 0, 8), Type::U64, None).map(Some);
        match field(word, 8, 8) {
            28 => Self::Call { link, target: None, words: 0 }.named("s_getpc_b64"),
            29 => Self::Call { link: None, target: target()?, words: 0 }.named("s_setpc_b64"),
            _ => Self::Call { link, target: target()?, words: 0 }.named("s_swappc_b64"),
        }
    }

    pub fn decode_sopk(word: u64) -> Checked<Decoded> {
        let register = field(word, 16, 7) as u16;
        let shift = field(word, 6, 5);
        let mask = low_mask(field(word, 11, 5) + 1) << shift;
        match field(word, 23, 5) {
            21 => Self::Call { link: Some(register), target: None, words: sign_extend(word, 16) }
                .named("s_call_b64"),
            _ if field(word, 0, 6) != MODE_REGISTER => {
                Err(illegal("the only hardware register modelled is MODE"))
            }
            17 => Self::GetMode { register, shift, mask }.named("s_getreg_b32"),
            18 => Self::SetMode { source: Operand::Scalar(register), shift, mask }.named("s_setreg_b32"),
            _ => Self::SetMode { source: Operand::Literal(word >> 32), shift, mask }
                .named("s_setreg_imm32_b32"),
        }
    }

    pub fn execute(&self, wave: &mut Wave) -> Checked {
        match *self {
            Self::Idle(slots) => wave.scoreboard.now += slots - 1,
            Self::End => {
                wave.exports.check_complete()?;
                wave.state = State::Ended;
            }
            Self::Branch { words, condition, taken_on } => {
                if steering(wave, condition, false)? == taken_on {
                    wave.pc = wave.pc.wrapping_add_signed(words as isize);
                }
            }
            Self::Call { link, target, words } => call(wave, link, target, words)?,
            Self::Barrier => {
                wave.scoreboard.check_drained()?;
                wave.state = State::AtBarrier;
            }
            Self::Wait(counts) => wave.scoreboard.wait(counts),
            Self::Message => wave.scoreboard.check_m0()?,
            Self::IndexingOn { index, mode } => {
                let bits = Tracked::known(mode << 12).merge(wave.read_uniform(index, false)?, INDEX_BITS);
                update_m0(wave, bits, INDEX_BITS | INDEX_MODE_BITS)?;
                wave.mode.0 |= Mode::INDEXING;
            }
            Self::IndexingMode(mode) => update_m0(wave, Tracked::known(mode << 12), INDEX_MODE_BITS)?,
            Self::IndexingOff => wave.mode.0 &= !Mode::INDEXING,
            Self::GetMode { register, shift, mask } => {
                wave.scoreboard.check_gap(wave.scoreboard.mode_was_set, 2, "s_setreg")?;
                wave.write_scalar(register, false, Tracked::known((u64::from(wave.mode.0) & mask) >> shift))?;
            }
            Self::SetMode { source, shift, mask } => {
                wave.scoreboard.check_gap(wave.scoreboard.mode_was_set, 2, "s_setreg")?;
                let bits = steering(wave, source, false)? << shift;
                wave.mode.0 = (u64::from(wave.mode.0) & !mask | bits & mask) as u32;
                wave.scoreboard.mode_was_set = wave.scoreboard.now;
            }
        }
        Ok(())
    }
}

fn steering(wave: &Wave, operand: Operand, wide: bool) -> Checked<u64> {
    wave.read_uniform(operand, wide)?.require(FaultKind::UndefinedControl, "the condition or target")
}

fn call(wave: &mut Wave, link: Option<u16>, target: Option<Operand>, words: i64) -> Checked {
    let next = CODE_ADDRESS + 4 * wave.pc as u64;
    let address = match target {
        Some(target) => steering(wave, target, true)?,
        None => next.wrapping_add_signed(4 * words),
    };
    wave.pc = (address.wrapping_sub(CODE_ADDRESS) / 4) as usize;
    link.map_or(Ok(()), |link| wave.write_scalar(link, true, Tracked::known(next)))
}

fn update_m0(wave: &mut Wave, bits: Tracked, mask: u64) -> Checked {
    wave.scoreboard.salu_wrote_m0 = wave.scoreboard.now;
    wave.write_scalar(M0, false, wave.read_scalar(M0, false)?.merge(bits, mask))
}
