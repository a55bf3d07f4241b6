//! Runs control flow: the waves of one workgroup, each until it ends or waits for the others.

use shoal_components::Stage;

use super::alu::Clause;
use super::decode::{self, AluClause, AluExtension, Bundle, Control, Fetch, Flow, cf};
use super::memory::Device;
use super::output::bad_export;
use super::texture::SamplerState;
use super::wave::{Loop, Receipt, Status, Wave, bad_flow, whole_quads};
use crate::emulation::fault::{Checked, Fault, FaultKind};

pub struct Machine<'a> {
    pub program: &'a [Control],
    pub device: Device<'a>,
    pub steps_left: u64,
}

impl Machine<'_> {
    pub fn run(&mut self, waves: &mut [Wave]) -> Result<(), Fault> {
        while waves.iter().any(|wave| wave.status != Status::Ended) {
            for wave in waves.iter_mut().filter(|wave| wave.status != Status::Ended) {
                wave.status = Status::Running;
                while wave.status == Status::Running {
                    self.step(wave)?;
                }
            }
        }
        Ok(())
    }

    fn spend(&mut self, steps: usize) -> Checked {
        let left = self.steps_left.checked_sub(steps as u64);
        self.steps_left = left.ok_or_else(|| FaultKind::StepLimit.because("the step limit is reached"))?;
        Ok(())
    }

    fn step(&mut self, wave: &mut Wave) -> Result<(), Fault> {
        let address = wave.pc;
        let past_end =
            || decode::fault(address, "the end of the code".into(), bad_flow("nothing ends the program"));
        let control = self.program.get(address).ok_or_else(past_end)?;
        let here = |cause| control.fault(address, cause);
        wave.pc += 1;
        self.spend(1).map_err(here)?;
        let end_of_program = match control {
            Control::Flow(flow) => wave.follow(flow).map(|()| flow.end_of_program).map_err(here)?,
            Control::Output(output) => {
                self.device.output(wave, output).map(|()| output.end_of_program).map_err(here)?
            }
            Control::Fetches(start, fetches) => {
                self.spend(fetches.len()).map_err(here)?;
                self.run_fetches(wave, start, fetches)?;
                start.end_of_program
            }
            Control::Alu(start, bundles) => {
                self.spend(bundles.len()).map_err(here)?;
                self.run_alu(wave, address, start, bundles)?;
                0
            }
            Control::Extension(_) => 0,
        };
        if end_of_program == 1 { self.end(wave).map_err(here) } else { Ok(()) }
    }

    fn end(&self, wave: &mut Wave) -> Checked {
        wave.status = Status::Ended;
        if !wave.pushed.is_empty() || !wave.loops.is_empty() {
            return Err(bad_flow("the program ends with something on the stack"));
        }
        if self.device.interface.stage == Stage::Fragment && !wave.has_finished_exports {
            return Err(bad_export("the program ends without EXPORT_DONE"));
        }
        Ok(())
    }

    fn run_fetches(&mut self, wave: &mut Wave, start: &Flow, fetches: &[Fetch]) -> Result<(), Fault> {
        let mut running = if start.valid_pixel_mode == 1 { wave.active & wave.valid } else { wave.active };
        if start.whole_quad_mode == 1 {
            running = whole_quads(running);
        }
        let mut state = SamplerState::default();
        for (fetch, address) in fetches.iter().zip((start.address as usize..).step_by(2)) {
            let fetched = self.device.fetch(wave, fetch, running, &mut state);
            fetched.map_err(|cause| decode::fault(address, format!("{fetch:?}"), cause))?;
        }
        wave.forget_temporaries();
        Ok(())
    }

    fn run_alu(
        &mut self,
        wave: &mut Wave,
        address: usize,
        start: &AluClause,
        bundles: &[Bundle],
    ) -> Result<(), Fault> {
        let program = self.program;
        let here = |cause| program[address].fault(address, cause);
        let extension = match program[..address].last() {
            Some(Control::Extension(extension)) => *extension,
            _ => AluExtension::default(),
        };
        if start.opcode == cf::ALU_PUSH_BEFORE {
            wave.push().map_err(here)?;
        }
        let mut clause = Clause::new(&mut self.device, wave, start, &extension).map_err(here)?;
        for bundle in bundles {
            clause.execute(bundle).map_err(|cause| bundle.fault(cause))?;
        }
        clause.finish();
        match start.opcode {
            cf::ALU_POP_AFTER => wave.pop(1).map_err(here),
            cf::ALU_POP2_AFTER => wave.pop(2).map_err(here),
            _ => Ok(()),
        }
    }
}

impl Wave {
    fn follow(&mut self, flow: &Flow) -> Checked {
        let target = flow.address as usize;
        match flow.opcode {
            cf::WAIT_ACK => self.in_flight.retain(|_, receipt| *receipt == Receipt::Never),
            cf::PUSH => self.push()?,
            cf::POP => self.pop(flow.pop_count)?,
            cf::JUMP | cf::ELSE => {
                if flow.opcode == cf::ELSE {
                    self.active = self.top()? & !self.active;
                }
                if self.active == 0 {
                    self.pop(flow.pop_count)?;
                    self.pc = target;
                }
            }
            cf::LOOP_START_DX10 if self.active == 0 => self.pc = target,
            cf::LOOP_START_DX10 => {
                let (entered, depth) = (self.active, self.pushed.len());
                self.loops.push(Loop { end: target - 1, entered, broken: 0, continued: 0, depth });
                self.check_stack()?;
            }
            cf::LOOP_BREAK | cf::LOOP_CONTINUE => {
                let inner = self.loops.last_mut().filter(|inner| inner.end == target);
                let inner = inner.ok_or_else(|| bad_flow("it does not name the innermost loop"))?;
                let leaving =
                    if flow.opcode == cf::LOOP_BREAK { &mut inner.broken } else { &mut inner.continued };
                *leaving |= std::mem::take(&mut self.active);
                if inner.broken | inner.continued == inner.entered {
                    self.pushed.truncate(inner.depth);
                    self.pc = target;
                }
            }
            cf::LOOP_END => {
                let inner = self
                    .loops
                    .pop()
                    .filter(|inner| inner.end + 1 == self.pc && inner.depth == self.pushed.len());
                let inner = inner.ok_or_else(|| bad_flow("its loop is not on top of the stack"))?;
                self.active |= inner.continued;
                if self.active == 0 {
                    self.active = inner.entered;
                } else {
                    self.loops.push(Loop { continued: 0, ..inner });
                    self.pc = target;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
