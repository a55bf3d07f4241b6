//! Runs the threads of one workgroup, each until it ends or waits for the others.

use super::control::bad_flow;
use super::decode::Encoding;
use super::instruction::{Action, INSTRUCTION_BYTES, Instruction};
use super::message::SharedFunctions;
use super::rules;
use super::thread::{Status, Thread};
use crate::emulation::fault::{Cause, Checked, Fault, FaultKind};

pub struct Machine<'a> {
    code: Vec<Encoding>,
    /// An illegal instruction is a fault only when it is reached.
    instructions: Vec<Checked<Instruction>>,
    pub functions: SharedFunctions<'a>,
    steps_left: u64,
}

impl<'a> Machine<'a> {
    pub fn new(bytes: &[u8], functions: SharedFunctions<'a>, step_limit: Option<u64>) -> Self {
        let code: Vec<_> =
            bytes.as_chunks().0.iter().map(|&bytes| Encoding(u128::from_le_bytes(bytes))).collect();
        let checked = |encoding: &Encoding| {
            encoding.decode().and_then(|instruction| rules::check(&instruction).map(|()| instruction))
        };
        let instructions = code.iter().map(checked).collect();
        Self { code, instructions, functions, steps_left: step_limit.unwrap_or(u64::MAX) }
    }

    /// The first register of each message that ends a thread.
    pub fn final_payloads(&self) -> impl Iterator<Item = usize> {
        self.instructions.iter().flatten().filter_map(|instruction| match instruction.action {
            Action::Send(send) if send.ends_thread => send.payloads[0],
            _ => None,
        })
    }

    pub fn run(&mut self, threads: &mut [Thread]) -> Result<(), Fault> {
        loop {
            for thread in threads.iter_mut() {
                while thread.status == Status::Running {
                    self.step(thread).map_err(|cause| self.fault(thread, cause))?;
                }
            }
            let Some(waiting) = threads.iter().find(|thread| thread.status == Status::Waiting) else {
                return Ok(());
            };
            if let Some(absent) = threads.iter().position(|thread| !thread.is_at_barrier) {
                return Err(
                    self.fault(waiting, bad_flow(format_args!("thread {absent} never signals the barrier")))
                );
            }
            for thread in threads.iter_mut().filter(|thread| thread.status == Status::Waiting) {
                (thread.status, thread.notifications) = (Status::Running, 1);
            }
            threads.iter_mut().for_each(|thread| thread.is_at_barrier = false);
        }
    }

    fn fault(&self, thread: &Thread, cause: Cause) -> Fault {
        let instruction = self.code.get(thread.pc / INSTRUCTION_BYTES);
        let instruction = instruction.map_or("the end of the code".into(), |encoding| encoding.describe());
        Fault { kind: cause.kind, pc: thread.pc, instruction, cause: cause.detail.into() }
    }

    fn step(&mut self, thread: &mut Thread) -> Checked {
        let exhausted = || FaultKind::StepLimit.because("the step limit is reached");
        self.steps_left = self.steps_left.checked_sub(1).ok_or_else(exhausted)?;
        let instruction = self.instructions.get(thread.pc / INSTRUCTION_BYTES);
        let instruction = instruction.ok_or_else(|| bad_flow("no message ended the thread"))?;
        let instruction = instruction.as_ref().map_err(Cause::clone)?;
        match &instruction.action {
            Action::Calculate(calculation) => thread.calculate(instruction, calculation)?,
            Action::Branch(branch) => return thread.branch(instruction, *branch, &self.code),
            Action::Send(send) => self.functions.send(thread, instruction, *send)?,
            Action::Wait if thread.notifications == 0 => {
                thread.status = Status::Waiting;
                return Ok(());
            }
            Action::Wait => thread.notifications -= 1,
            Action::Nothing => {}
        }
        thread.advance_to(thread.pc + INSTRUCTION_BYTES);
        Ok(())
    }
}
