//! Scalar instructions that steer the wave: branches, waits, barriers, messages and modes.

use super::bits::{Tracked, field, low_mask, sign_extend};
use super::chip::{Chip, Generation, NO, Numbers};
use super::fault::{Checked, FaultKind, illegal};
use super::float::Mode;
use super::footprint::{Footprint, Unit, scalar_set};
use super::instruction::{Decoded, Instruction};
use super::memory::CODE_ADDRESS;
use super::operand::{M0, NULL, Operand, Type};
use super::primitive_shader;
use super::scoreboard::{Counts, Traffic};
use super::wave::{State, Wave};

const MODE_REGISTER: u32 = 1;
const FLAT_SCRATCH_LOW_REGISTER: u32 = 20;
const FLAT_SCRATCH_HIGH_REGISTER: u32 = 21;
const INDEX_BITS: u64 = 0xff;
const INDEX_MODE_BITS: u64 = 0xf000;
const DEALLOCATE_VGPRS_MESSAGE: u32 = 3;
const GS_ALLOC_REQ_MESSAGE: u32 = 9;

pub enum Control {
    /// Takes so many issue slots.
    Nop(u64),
    /// Matters only to timing, clauses and hazards.
    Hint(Unit),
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
    Wait(Counts),
    Message,
    RequestExportSpace,
    ReleaseRegisters,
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
    /// Replaces some bits of RDNA2's scratch base.
    SetScratchBase {
        source: Operand,
        shift: u32,
        mask: u64,
    },
}

pub type Row = (Numbers, &'static str, fn(u64, Chip) -> Checked<Control>);

#[rustfmt::skip]
pub static SOPP: &[Row] = &[
    ([0, 0, 0], "s_nop", |word, _| Ok(Control::Nop((word & 15) + 1))),
    ([1, 1, 48], "s_endpgm", |_, _| Ok(Control::End)),
    ([2, 2, 32], "s_branch", |word, _| branch(word, Operand::ZERO, 0)),
    ([4, 4, 33], "s_cbranch_scc0", |word, _| branch(word, Operand::Scc, 0)),
    ([5, 5, 34], "s_cbranch_scc1", |word, _| branch(word, Operand::Scc, 1)),
    ([6, 6, 35], "s_cbranch_vccz", |word, _| branch(word, Operand::VccIsZero, 1)),
    ([7, 7, 36], "s_cbranch_vccnz", |word, _| branch(word, Operand::VccIsZero, 0)),
    ([8, 8, 37], "s_cbranch_execz", |word, _| branch(word, Operand::ExecIsZero, 1)),
    ([9, 9, 38], "s_cbranch_execnz", |word, _| branch(word, Operand::ExecIsZero, 0)),
    ([10, 10, 61], "s_barrier", |_, _| Ok(Control::Barrier)),
    ([12, 12, 9], "s_waitcnt", |word, chip| Ok(Control::Wait(Counts::decode(word, chip)))),
    ([14, 14, 3], "s_sleep", |_, _| Ok(Control::Hint(Unit::Sleep))),
    ([15, 15, 53], "s_setprio", |_, _| Ok(Control::Hint(Unit::Other))),
    ([16, 16, 54], "s_sendmsg", message),
    ([18, 18, 16], "s_trap", |_, _| Err(illegal("the program traps"))),
    ([28, NO, NO], "s_set_gpr_idx_off", |_, _| Ok(Control::IndexingOff)),
    ([29, NO, NO], "s_set_gpr_idx_mode", |word, _| Ok(Control::IndexingMode(word & 15))),
    ([NO, 31, 31], "s_code_end", |_, _| Err(illegal("the wave has run into the padding after the code"))),
    ([NO, 32, 4], "s_inst_prefetch", |_, _| Ok(Control::Hint(Unit::Other))),
    ([NO, 33, 5], "s_clause", |word, _| Ok(Control::Hint(Unit::Clause(field(word, 0, 6) + 1)))),
    ([NO, 35, 8], "s_waitcnt_depctr", |word, _| Ok(Control::Hint(Unit::DependencyWait(word)))),
    ([NO, 36, 17], "s_round_mode", |word, _| set_mode_field(word, 0)),
    ([NO, 37, 18], "s_denorm_mode", |word, _| set_mode_field(word, 4)),
    ([NO, NO, 7], "s_delay_alu", delay),
];

pub static SOPC: &[Row] = &[([17, NO, NO], "s_set_gpr_idx_on", |word, chip| {
    let index = Operand::decode(field(word, 0, 8), Type::U32, Some((word >> 32) as u32), chip)?;
    Ok(Control::IndexingOn { index, mode: field(word, 8, 4).into() })
})];

#[rustfmt::skip]
pub static SOP1: &[Row] = &[
    ([28, 31, 71], "s_getpc_b64", |word, chip| Ok(Control::Call { link: Some(register(word, chip)), target: None, words: 0 })),
    ([29, 32, 72], "s_setpc_b64", |word, chip| jump(word, chip, None)),
    ([30, 33, 73], "s_swappc_b64", |word, chip| jump(word, chip, Some(register(word, chip)))),
];

#[rustfmt::skip]
pub static SOPK: &[Row] = &[
    ([17, 18, 17], "s_getreg_b32", get_register),
    ([18, 19, 18], "s_setreg_b32", |word, chip| set_register(word, chip, Operand::scalar(register(word, chip)))),
    ([20, 21, 19], "s_setreg_imm32_b32", |word, chip| set_register(word, chip, Operand::Literal(word >> 32))),
    ([21, 22, 20], "s_call_b64", |word, chip| Ok(Control::Call { link: Some(register(word, chip)), target: None, words: sign_extend(word, 16) })),
    ([NO, 23, 24], "s_waitcnt_vscnt", |word, chip| wait_for(word, chip, |stores| Counts { stores, ..Counts::ANY })),
    ([NO, 24, 25], "s_waitcnt_vmcnt", |word, chip| wait_for(word, chip, |loads| Counts { loads, ..Counts::ANY })),
    ([NO, 25, 26], "s_waitcnt_expcnt", |word, chip| wait_for(word, chip, |exports| Counts { exports, ..Counts::ANY })),
    ([NO, 26, 27], "s_waitcnt_lgkmcnt", |word, chip| wait_for(word, chip, |lgkm| Counts { lgkm, ..Counts::ANY })),
];

fn register(word: u64, chip: Chip) -> u16 {
    chip.scalar(field(word, 16, 7))
}

fn branch(word: u64, condition: Operand, taken_on: u64) -> Checked<Control> {
    Ok(Control::Branch { words: sign_extend(word, 16), condition, taken_on })
}

fn jump(word: u64, chip: Chip, link: Option<u16>) -> Checked<Control> {
    let target = Operand::decode(field(word, 0, 8), Type::U64, None, chip)?;
    Ok(Control::Call { link, target: Some(target), words: 0 })
}

fn message(word: u64, chip: Chip) -> Checked<Control> {
    match (chip.generation, field(word, 0, 16)) {
        (Generation::Vega, _) => Ok(Control::Message),
        (_, GS_ALLOC_REQ_MESSAGE) => Ok(Control::RequestExportSpace),
        (Generation::Rdna3, DEALLOCATE_VGPRS_MESSAGE) => Ok(Control::ReleaseRegisters),
        (_, number) => Err(illegal(format_args!("message {number} is not modelled"))),
    }
}

fn delay(word: u64, _: Chip) -> Checked<Control> {
    if field(word, 0, 4) > 11 || field(word, 4, 3) > 5 || field(word, 7, 9) > 11 {
        return Err(illegal("s_delay_alu has a reserved code"));
    }
    Ok(Control::Hint(Unit::Delay))
}

fn wait_for(word: u64, chip: Chip, counts: fn(u32) -> Counts) -> Checked<Control> {
    if register(word, chip) != NULL {
        return Err(illegal("a count in a register is not modelled"));
    }
    Ok(Control::Wait(counts(field(word, 0, 16))))
}

fn set_mode_field(word: u64, shift: u32) -> Checked<Control> {
    Ok(Control::SetMode { source: Operand::Inline(word & 15), shift, mask: 15 << shift })
}

/// The hardware register's number, and the shift and the mask of the bits that are meant.
fn hardware_register(word: u64) -> (u32, u32, u64) {
    let shift = field(word, 6, 5);
    (field(word, 0, 6), shift, low_mask(field(word, 11, 5) + 1) << shift)
}

fn get_register(word: u64, chip: Chip) -> Checked<Control> {
    match hardware_register(word) {
        (MODE_REGISTER, shift, mask) => Ok(Control::GetMode { register: register(word, chip), shift, mask }),
        _ => Err(illegal("the only hardware register modelled is MODE")),
    }
}

fn set_register(word: u64, chip: Chip, source: Operand) -> Checked<Control> {
    match hardware_register(word) {
        (MODE_REGISTER, shift, mask) => Ok(Control::SetMode { source, shift, mask }),
        (number @ (FLAT_SCRATCH_LOW_REGISTER | FLAT_SCRATCH_HIGH_REGISTER), shift, mask)
            if chip.generation == Generation::Rdna2 =>
        {
            let half = 32 * (number - FLAT_SCRATCH_LOW_REGISTER);
            Ok(Control::SetScratchBase { source, shift: shift + half, mask: (mask & low_mask(32)) << half })
        }
        _ => Err(illegal("the only hardware register modelled is MODE")),
    }
}

impl Control {
    /// Nothing if `rows` lack the opcode.
    pub fn decode(rows: &[Row], opcode: u32, word: u64, chip: Chip) -> Option<Checked<Decoded>> {
        let &(_, name, build) = rows.iter().find(|row| chip.pick(row.0) == opcode)?;
        Some(build(word, chip).map(|control| {
            let has_literal = matches!(control.source(), Some(Operand::Literal(_)));
            Decoded::new(name, 1 + usize::from(has_literal), Instruction::Control(control))
        }))
    }

    fn source(&self) -> Option<Operand> {
        match *self {
            Self::SetMode { source, .. } | Self::SetScratchBase { source, .. } => Some(source),
            Self::IndexingOn { index, .. } => Some(index),
            Self::Call { target, .. } => target,
            _ => None,
        }
    }

    pub fn footprint(&self) -> Footprint {
        let scalar = |scalar_writes| Footprint { scalar_writes, ..Footprint::of(Unit::Scalar) };
        let mut footprint = match *self {
            Self::Nop(_) => Footprint::of(Unit::Nop),
            Self::Hint(unit) => Footprint::of(unit),
            Self::End => Footprint::of(Unit::End),
            Self::Wait(counts) => Footprint::of(Unit::Wait(counts)),
            Self::ReleaseRegisters => Footprint::of(Unit::ReleaseRegisters),
            Self::Call { link: Some(link), .. } => scalar(scalar_set(link, true)),
            Self::GetMode { register, .. } => scalar(scalar_set(register, false)),
            _ => scalar(0),
        };
        if let Some(source) = self.source() {
            footprint.read(source, matches!(self, Self::Call { .. }));
        }
        footprint
    }

    pub fn execute(&self, wave: &mut Wave) -> Checked {
        match *self {
            Self::Nop(slots) => wave.scoreboard.now += slots - 1,
            Self::Hint(_) => {}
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
            Self::RequestExportSpace => primitive_shader::request_space(wave)?,
            // The message gives the wave's scratch away too.
            Self::ReleaseRegisters => wave.scoreboard.check_stored(Traffic::ScratchStore, "scratch")?,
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
            Self::SetScratchBase { source, shift, mask } => {
                let bits = wave.read_uniform(source, false)?.map(|bits| bits << shift);
                wave.scratch_base = wave.scratch_base.merge(bits, mask);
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
