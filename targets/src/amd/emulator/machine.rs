//! Runs the waves of a workgroup.

use super::chip::Chip;
use super::fault::{Cause, Checked, Fault, FaultKind};
use super::image::ImageUnit;
use super::instruction::{Code, Instruction};
use super::memory::Memory;
use super::vector::{LaneMove, Workspace};
use super::wave::{State, Wave};

/// A wave runs this long before another gets its turn, so that one may spin on another's store.
const TURN_STEPS: u32 = 1 << 16;

pub struct Machine<'a> {
    pub memory: Memory,
    pub images: ImageUnit<'a>,
    code: Code<'a>,
    steps_left: u64,
    workspace: Workspace,
}

impl<'a> Machine<'a> {
    pub fn new(code: &'a [u32], chip: Chip, images: ImageUnit<'a>, step_limit: Option<u64>) -> Self {
        Self {
            memory: Memory::default(),
            images,
            code: Code::new(code, chip),
            steps_left: step_limit.unwrap_or(u64::MAX),
            workspace: Workspace::default(),
        }
    }

    pub fn run(&mut self, waves: &mut [Wave]) -> Result<(), Fault> {
        while waves.iter().any(|wave| wave.state != State::Ended) {
            waves.iter_mut().try_for_each(|wave| self.take_turn(wave))?;
            if waves.iter().all(|wave| wave.state != State::Running) {
                for wave in waves.iter_mut().filter(|wave| wave.state == State::AtBarrier) {
                    wave.state = State::Running;
                }
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, wave: &mut Wave) -> Result<(), Fault> {
        for _ in 0..TURN_STEPS {
            if wave.state != State::Running {
                break;
            }
            let pc = wave.pc;
            self.step(wave).map_err(|cause| self.fault(pc, cause))?;
        }
        Ok(())
    }

    pub fn fault(&self, pc: usize, cause: Cause) -> Fault {
        let instruction = self.code.describe(pc);
        Fault { kind: cause.kind, pc: pc.wrapping_mul(4), instruction, cause: cause.detail.into() }
    }

    fn step(&mut self, wave: &mut Wave) -> Checked {
        let pc = wave.pc;
        let decoded = self.code.fetch(pc)?;
        let steps_left = self.steps_left.checked_sub(1);
        self.steps_left =
            steps_left.ok_or_else(|| FaultKind::StepLimit.because("the step limit is reached"))?;
        wave.pc += decoded.words;
        wave.scoreboard.now += 1;
        match (&decoded.footprint, &decoded.instruction) {
            (Some(_), Instruction::LaneMove(LaneMove::Indexed(indexed))) => {
                wave.admit(&indexed.resolve(wave)?.footprint())?;
            }
            (Some(footprint), _) => wave.admit(footprint)?,
            (None, _) => {}
        }
        match &decoded.instruction {
            Instruction::Scalar(instruction) => instruction.execute(wave),
            Instruction::Control(instruction) => instruction.execute(wave),
            Instruction::ScalarLoad(instruction) => instruction.execute(wave, &self.memory),
            Instruction::Vector(instruction) => instruction.execute(wave, &mut self.workspace),
            Instruction::Dual(instruction) => instruction.execute(wave, &mut self.workspace),
            Instruction::Matrix(instruction) => instruction.execute(wave),
            Instruction::LaneMove(instruction) => instruction.execute(wave),
            Instruction::ParameterLoad(instruction) => instruction.execute(wave),
            Instruction::Lds(instruction) => instruction.execute(wave, &mut self.memory),
            Instruction::Buffer(instruction) => instruction.execute(wave, &mut self.memory),
            Instruction::Flat(instruction) => instruction.execute(wave, &mut self.memory),
            Instruction::Image(instruction) => instruction.execute(wave, &mut self.images),
            Instruction::Ray(instruction) => instruction.execute(wave, &self.memory),
            Instruction::Export(instruction) => instruction.execute(wave, pc),
        }
    }
}
