//! Branches. As in the manual, each channel has its own instruction pointer, and runs when that is the thread's.

use super::decode::Encoding;
use super::instruction::{Branch, INSTRUCTION_BYTES, Instruction, Opcode};
use super::thread::Thread;
use crate::emulation::fault::{Cause, Checked, FaultKind, illegal};

pub fn bad_flow(detail: impl std::fmt::Display) -> Cause {
    FaultKind::BadControlFlow.because(detail)
}

impl Thread {
    /// Moves the instruction pointer, and wakes the channels that wait there.
    pub fn advance_to(&mut self, pc: usize) {
        self.pc = pc;
        if let Some(index) = self.parked.iter().position(|&(place, _)| place == pc) {
            self.active |= self.parked.swap_remove(index).1;
        }
    }

    fn park(&mut self, channels: u64, pc: usize) {
        self.active &= !channels;
        match self.parked.iter_mut().find(|(place, _)| *place == pc) {
            Some((_, waiting)) => *waiting |= channels,
            None if channels != 0 => self.parked.push((pc, channels)),
            None => {}
        }
    }

    fn jump(&mut self, target: usize) -> Checked {
        if let Some((place, channels)) =
            self.parked.iter().find(|(place, _)| (self.pc + 1..target).contains(place))
        {
            return Err(bad_flow(format_args!(
                "it jumps past channels {channels:#x}, which wait at {place:#x}"
            )));
        }
        self.advance_to(target);
        Ok(())
    }

    pub fn branch(&mut self, instruction: &Instruction, branch: Branch, code: &[Encoding]) -> Checked {
        let (opcode, pc, next) = (instruction.opcode, self.pc, self.pc + INSTRUCTION_BYTES);
        let place = |origin: usize, distance: i32| {
            let target = origin.checked_add_signed(distance as isize);
            let is_instruction = |target: &usize| {
                target.is_multiple_of(INSTRUCTION_BYTES) && target / INSTRUCTION_BYTES < code.len()
            };
            target
                .filter(is_instruction)
                .ok_or_else(|| bad_flow(format_args!("no instruction is {distance} bytes away")))
        };
        let forward = |distance: i32, expected: Option<Opcode>| match (place(pc, distance)?, expected) {
            (target, _) if target <= pc => Err(bad_flow("the target must lie ahead")),
            (target, Some(expected)) if code[target / INSTRUCTION_BYTES].opcode() != Ok(expected) => {
                Err(bad_flow(format_args!("the target must be {}", expected.mnemonic())))
            }
            (target, _) => Ok(target),
        };
        let chosen = self.chosen(instruction)? << instruction.first_channel;
        if opcode == Opcode::Jump {
            let target = place(next, branch.thread_target)?;
            return self.jump(if chosen == 0 { next } else { target });
        }
        if self.active & !(instruction.all_channels() << instruction.first_channel) != 0 {
            return Err(bad_flow("its execution size leaves out some active channels"));
        }
        let (others, Branch { thread_target, channel_target, has_branch_control }) =
            (self.active & !chosen, branch);
        match opcode {
            Opcode::While | Opcode::Goto if opcode == Opcode::While || has_branch_control => {
                let distance = if opcode == Opcode::While { thread_target } else { channel_target };
                if distance > 0 {
                    return Err(bad_flow("the target must lie behind"));
                }
                let target = place(pc, distance)?;
                if chosen == 0 {
                    return self.jump(next);
                }
                self.park(others, next);
                return self.jump(target);
            }
            _ if has_branch_control => return Err(illegal("branch control is modelled only on goto")),
            Opcode::If => self.park(others, forward(thread_target, None)?),
            Opcode::Else => self.park(chosen, forward(thread_target, Some(Opcode::EndIf))?),
            Opcode::Goto => self.park(others, forward(channel_target, Some(Opcode::Join))?),
            Opcode::Break => {
                self.park(chosen, forward(channel_target, Some(Opcode::While))? + INSTRUCTION_BYTES)
            }
            Opcode::Continue => self.park(chosen, forward(channel_target, Some(Opcode::While))?),
            Opcode::Halt => self.park(chosen, forward(channel_target, None)?),
            _ => {}
        }
        let goes_on = self.active != 0 || self.parked.iter().any(|&(place, _)| place == next);
        self.jump(if goes_on { next } else { forward(thread_target, None)? })
    }
}
