//! From words to instructions. A set bit that no field accounts for is a fault.

mod calculations;
mod transfers;

use super::arithmetic::{CARRY, OVERFLOW, SIGN, ZERO};
use super::instruction::{Action, Control, Instruction, Marker, Predicate};
use super::operands::{Decoder, Form};
use crate::emulation::fault::{Checked, illegal, unknown_opcode};
use crate::tesla::abi::Program;

/// The instruction that would start at a word.
pub fn decode(Program { code, interface }: &Program, at: usize) -> Checked<Instruction> {
    let (first, partner) = (code[at], code.get(at ^ 1).copied());
    let (word, form) = match (first & 1, at % 2, partner) {
        (0, _, Some(other)) if other & 1 == 0 => (first.into(), Form::Short),
        (0, _, _) => return Err(illegal("a short instruction is not one of an aligned pair")),
        (_, 0, Some(second)) => {
            let is_immediate = first & 3 == 1 && second & 3 == 3;
            (
                u64::from(second) << 32 | u64::from(first),
                if is_immediate { Form::Immediate } else { Form::Long },
            )
        }
        _ => return Err(illegal("a long instruction does not fill an aligned pair of words")),
    };
    let decoder = Decoder::new(word, form, interface);
    let (mut predicate, mut marker) = (Predicate::ALWAYS, Marker::Plain);
    let action = match (form, first & 2 != 0) {
        (Form::Short, true) => return Err(unknown_opcode("short control", first >> 28)),
        (_, true) => {
            let control = decoder.control()?;
            if matches!(control, Control::Branch(_) | Control::Break | Control::Return | Control::Discard) {
                predicate = decoder.predicate()?;
            } else if !matches!(decoder.bits(39, 7), 0 | 15) {
                return Err(illegal("the hardware ignores this instruction's predicate"));
            }
            Action::Control(control)
        }
        (Form::Long, _) => {
            marker = [Marker::Plain, Marker::Exit, Marker::Join][decoder.index(32, 2)];
            predicate = decoder.predicate()?;
            decoder.action()?
        }
        _ => {
            decoder.bits(32, 2);
            decoder.action()?
        }
    };
    decoder.finish()?;
    Ok(Instruction { words: if form == Form::Short { 1 } else { 2 }, predicate, marker, action })
}

/// The second eight conditions are the opposites of the first eight, backwards, and so are the last four of
/// the four before them.
fn passes(condition: u32, flags: u32) -> bool {
    let [zero, sign, carry, overflow] = [ZERO, SIGN, CARRY, OVERFLOW].map(|flag| flags & flag != 0);
    match condition {
        0 => false,
        1 => (sign && !zero) != overflow,
        2 => zero && !sign,
        3 => sign != (zero || overflow),
        4 => !zero && sign == overflow,
        5 => !zero,
        6 => sign == overflow,
        7 => !(zero && sign),
        16 => overflow,
        17 => carry,
        18 => carry && !zero,
        19 => sign,
        _ => !passes(condition ^ 15, flags),
    }
}

impl Decoder<'_> {
    fn predicate(&self) -> Checked<Predicate> {
        let condition = self.bits(39, 5);
        if (20..28).contains(&condition) {
            return Err(unknown_opcode("condition", condition));
        }
        let truths = (0..16).map(|flags| u16::from(passes(condition, flags)) << flags).sum();
        Ok(Predicate { truths, register: if matches!(condition, 0 | 15) { 0 } else { self.index(44, 2) } })
    }

    fn control(&self) -> Checked<Control> {
        let target = || match self.index(11, 16) | self.index(46, 6) << 16 {
            word if word % 2 == 0 => Ok(word),
            _ => Err(illegal("the target is not a multiple of 8 bytes")),
        };
        Ok(match self.bits(28, 4) {
            0 => self.require_fragment("discard").map(|()| Control::Discard)?,
            1 => Control::Branch(target()?),
            3 => Control::Return,
            4 => Control::BreakAddress(target()?),
            5 => Control::Break,
            6 => Control::QuadOn,
            7 => Control::QuadPop,
            8 if self.bits(25, 2) == 3 && self.bit(46) => {
                self.require_compute("barrier").map(|()| Control::Barrier)?
            }
            10 => Control::JoinAt(target()?),
            opcode => return Err(unknown_opcode("control", opcode)),
        })
    }

    fn action(&self) -> Checked<Action> {
        match (self.bits(28, 4), self.form) {
            (0, Form::Long) => self.special_move(),
            (1, _) => self.plain_move(),
            (8, Form::Short | Form::Long) => self.interpolation(),
            (13, Form::Long) if self.bits(61, 3) != 0 => self.memory_access(),
            (15, Form::Long) if self.bits(61, 3) == 7 => Ok(Action::Nothing),
            (15, Form::Long) => self.texture_access().map(Action::Texture),
            (opcode, _) => self.calculation(opcode).map(Action::Calculate),
        }
    }

    /// The second opcode, which only the long form has.
    fn minor(&self) -> u32 {
        if self.form == Form::Long { self.bits(61, 3) } else { 0 }
    }

    fn width(&self) -> u32 {
        if self.either(15, 58) { 32 } else { 16 }
    }
}
