//! Runs warps, each until it ends or reaches a barrier.

use std::collections::BTreeMap;

use shoal_systems::reference::environment::{Blend, Effects, Fragments, Launch, Spot, Work};

use super::arithmetic::{CARRY, Operation};
use super::control::bad_flow;
use super::decode::decode;
use super::float::{nearest, number};
use super::instruction::{
    Action, Address, Calculation, Control, Instruction, Marker, Operand, Sampling, Source,
};
use super::warp::{LANES, Warp};
use crate::emulation::bits::{Tracked, lanes, low_mask};
use crate::emulation::fault::{Cause, Checked, Fault, FaultKind, illegal};
use crate::emulation::storage::Storage;
use crate::tesla::abi::{FACE_INPUT, Fragment, Input, Interpolation, Program, ProgramType};

pub struct Machine<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    /// By word. An illegal instruction is a fault only when it is reached.
    instructions: Vec<Checked<Instruction>>,
    steps_left: u64,
    pub constants: Vec<Vec<u8>>,
    pub shared: Storage,
    /// By address, the invocation that holds a word of shared memory.
    pub locks: BTreeMap<usize, usize>,
    pub effects: Effects,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch, constants: Vec<Vec<u8>>) -> Self {
        Self {
            program,
            launch,
            instructions: (0..program.code.len()).map(|at| decode(program, at)).collect(),
            steps_left: launch.step_limit.unwrap_or(u64::MAX),
            constants,
            shared: Storage::new(0),
            locks: BTreeMap::new(),
            effects: Effects::before(launch),
        }
    }

    pub fn run(&mut self, warps: &mut [Warp]) -> Result<(), Fault> {
        while warps.iter().any(|warp| warp.running != 0) {
            for warp in warps.iter_mut() {
                warp.is_at_barrier = false;
                while warp.running != 0 && !warp.is_at_barrier {
                    let pc = warp.pc;
                    self.step(warp).map_err(|cause| self.fault(pc, cause))?;
                }
            }
        }
        Ok(())
    }

    fn fault(&self, pc: usize, cause: Cause) -> Fault {
        let instruction = match self.program.code.get(pc..).unwrap_or_default() {
            [] => "the end of the code".into(),
            [first, second, ..] if first & 1 != 0 => format!("{first:08x} {second:08x}"),
            [first, ..] => format!("{first:08x}"),
        };
        Fault { kind: cause.kind, pc: 4 * pc, instruction, cause: cause.detail.into() }
    }

    fn step(&mut self, warp: &mut Warp) -> Checked {
        let exhausted = || FaultKind::StepLimit.because("the step limit is reached");
        self.steps_left = self.steps_left.checked_sub(1).ok_or_else(exhausted)?;
        let instruction =
            self.instructions.get(warp.pc).ok_or_else(|| bad_flow("no instruction ended the warp"))?;
        let Instruction { words, predicate, marker, action } = instruction.clone()?;
        match (marker == Marker::Join, std::mem::take(&mut warp.has_joined)) {
            (true, false) => return warp.join(),
            (false, true) => return Err(bad_flow("the target of a joinat lacks the join bit")),
            _ => warp.pc += words,
        }
        self.act(warp, action, warp.test(predicate))?;
        if marker == Marker::Exit {
            warp.end(warp.active)?;
        }
        if (warp.is_at_barrier || warp.running == 0) && !self.locks.is_empty() {
            return Err(bad_flow("a word of shared memory is still locked"));
        }
        Ok(())
    }

    /// An undefined predicate spoils a result in a register, and is a fault for any other effect.
    fn act(&mut self, warp: &mut Warp, action: Action, chosen: Tracked) -> Checked {
        let certain = || chosen.require(FaultKind::UndefinedControl, "the predicate");
        match action {
            Action::Nothing => Ok(()),
            Action::Calculate(calculation) => self.calculate(warp, calculation, chosen),
            Action::Move { to, from, count, quad_lanes } => {
                let chosen = chosen.map(|mask| mask & (u64::from(quad_lanes) * 0x1111_1111));
                let places = [0, 1, 2, 3].map(|word| to.advanced(word));
                self.assign(warp, &places[..count as usize], chosen, |machine, warp, lane| {
                    let mut words = [Tracked::default(); 4];
                    for word in 0..count {
                        words[word as usize] = machine.read(warp, lane, from.advanced(word))?;
                    }
                    Ok(words)
                })
            }
            Action::LoadAndLock { to, from, flags } => {
                lanes(certain()?).try_for_each(|lane| self.load_and_lock(warp, lane, to, from, flags))
            }
            Action::StoreAndUnlock { to, from } => {
                lanes(certain()?).try_for_each(|lane| self.store_and_unlock(warp, lane, to, from))
            }
            Action::Atomic { old, place, update, operands } => lanes(certain()?).try_for_each(|lane| {
                let operands = [self.read(warp, lane, operands[0])?, self.read(warp, lane, operands[1])?];
                let (after, before) =
                    update.apply(self.load(warp, lane, place)?, |index| operands[index], 32);
                self.store(warp, lane, place, after)?;
                self.write(warp, lane, old, before)
            }),
            Action::Interpolate { to, input, place, factor } => {
                self.assign(warp, &[to], chosen, |machine, warp, lane| {
                    Ok([machine.interpolate(warp, lane, input, place, factor)?; 4])
                })
            }
            Action::Texture(access) => {
                let results = [0, 1, 2, 3].map(|index| Operand::Register(access.first_register + index));
                let results = &results[..access.channels.count_ones() as usize];
                let sure = chosen.value & !chosen.undefined;
                self.assign(warp, results, chosen, |machine, warp, lane| {
                    machine.access_texture(warp, lane, &access, sure)
                })
            }
            Action::Control(Control::Discard) if !self.fragment()?.0.discards => {
                Err(FaultKind::BadExport.because("the interface does not say that the shader discards"))
            }
            Action::Control(control) => warp.control(control, certain()?),
        }
    }

    /// Every lane reads before any writes, as a lane may read its neighbours.
    fn assign(
        &mut self,
        warp: &mut Warp,
        places: &[Operand],
        chosen: Tracked,
        results: impl Fn(&Self, &Warp, usize) -> Checked<[Tracked; 4]>,
    ) -> Checked {
        let mut all = [[Tracked::NEVER_WRITTEN; 4]; LANES];
        for lane in lanes(chosen.value & !chosen.undefined) {
            all[lane] = results(self, warp, lane)?;
        }
        for lane in lanes(chosen.value | chosen.undefined) {
            for (&place, result) in places.iter().zip(all[lane]) {
                if matches!(place, Operand::Memory(_)) {
                    chosen.require(FaultKind::UndefinedControl, "the predicate of a store")?;
                }
                self.write(warp, lane, place, result)?;
            }
        }
        Ok(())
    }

    fn calculate(&mut self, warp: &mut Warp, calculation: Calculation, chosen: Tracked) -> Checked {
        let Calculation { operation, to, flags, sources: [a, b, c] } = calculation;
        let places = [to, flags.map_or(Operand::Nowhere, Operand::Flags)];
        self.assign(warp, &places, chosen, |machine, warp, lane| {
            let partner = match operation {
                Operation::Quad { partners, .. } => lane & !3 | partners[lane % 4],
                _ => lane,
            };
            let carry = operation.carry_register().map(|register| warp.flags[register][lane]);
            let carry = carry.unwrap_or_default().map(|bits| u64::from(bits & u64::from(CARRY) != 0));
            let a = Tracked::pair(machine.source(warp, partner, a)?, carry);
            let [value, flags] =
                operation.apply([a, machine.source(warp, lane, b)?, machine.source(warp, lane, c)?], lane);
            Ok([value, flags, flags, flags])
        })
    }

    fn source(
        &self,
        warp: &Warp,
        lane: usize,
        Source { operand, cleared, flipped }: Source,
    ) -> Checked<Tracked> {
        let kept = self.read(warp, lane, operand)?.map(|bits| bits & u64::from(!cleared));
        Ok(Tracked { value: kept.value ^ u64::from(flipped), ..kept })
    }

    pub fn read(&self, warp: &Warp, lane: usize, operand: Operand) -> Checked<Tracked> {
        Ok(match operand {
            Operand::Nowhere => Tracked::known(0),
            Operand::Immediate(bits) => Tracked::known(bits.into()),
            Operand::Register(number) => warp.registers[number][lane],
            Operand::Half(number) => {
                warp.registers[number / 2][lane].map(|bits| bits >> (number % 2 * 16) & 0xffff)
            }
            Operand::Flags(number) => warp.flags[number][lane],
            Operand::Address(number) => warp.addresses[number][lane],
            Operand::SampleId => {
                Tracked::known(self.fragment()?.1.quad(warp.first_invocation + lane).sample.into())
            }
            Operand::Memory(location) => self.load(warp, lane, location)?,
        })
    }

    pub fn write(&mut self, warp: &mut Warp, lane: usize, operand: Operand, data: Tracked) -> Checked {
        let (register, first, width) = match operand {
            Operand::Nowhere | Operand::Immediate(_) | Operand::SampleId => return Ok(()),
            Operand::Memory(location) => return self.store(warp, lane, location, data),
            Operand::Register(number) => (&mut warp.registers[number], 0, 32),
            Operand::Half(number) => (&mut warp.registers[number / 2], number % 2 * 16, 16),
            Operand::Flags(number) => (&mut warp.flags[number], 0, 4),
            Operand::Address(number) => (&mut warp.addresses[number], 0, 16),
        };
        register[lane] = register[lane].merge(data.map(|bits| bits << first), low_mask(width) << first);
        Ok(())
    }

    fn fragment(&self) -> Checked<(&'a Fragment, &'a Fragments)> {
        match (&self.program.interface.program_type, &self.launch.work) {
            (ProgramType::Fragment(fragment), Work::Fragment(fragments)) => Ok((fragment, fragments)),
            _ => Err(illegal("only a fragment shader can run this")),
        }
    }

    fn interpolate(
        &self,
        warp: &Warp,
        lane: usize,
        input: Address,
        place: Sampling,
        factor: Option<Source>,
    ) -> Checked<Tracked> {
        let ((fragment, fragments), invocation) = (self.fragment()?, warp.first_invocation + lane);
        let address = warp.address(lane, input).require(FaultKind::UndefinedAddress, "the address in v[]")?;
        let primitive = fragments.primitive(invocation);
        if (address, place) == (u64::from(4 * FACE_INPUT), Sampling::Flat) {
            return Ok(Tracked::known(if primitive.front_facing { low_mask(32) } else { 0 }));
        }
        let input = fragment.inputs.get(address as usize / 4).filter(|_| address.is_multiple_of(4));
        let input = *input
            .ok_or_else(|| FaultKind::BadAddress.because(format_args!("v[{address:#x}] is no input")))?;
        if matches!(input, Input::Varying { interpolation: Interpolation::Flat, .. })
            != (place == Sampling::Flat)
        {
            return Err(illegal("the interface and the instruction disagree on whether the input is flat"));
        }
        let spot = match place {
            Sampling::Centroid if fragment.per_sample => Spot::OwnSample,
            Sampling::Centroid => Spot::Centroid,
            _ => Spot::Center,
        };
        let position = fragments.position(invocation, spot);
        let inverse_w = number(nearest(1.0 / f64::from(primitive.clip_w.at(position))));
        let value = match input {
            Input::Position(axis @ 0..2) => position[axis as usize].into(),
            Input::Position(2) => primitive.depth.at(position).into(),
            Input::Position(_) => inverse_w,
            Input::Varying { varying, component, interpolation } => {
                let vertices = primitive.varyings.get(&varying).copied().unwrap_or_default();
                let words =
                    vertices.map(|vertex| vertex.get(component as usize).map_or(0, |&word| word.into()));
                let (blend, scale) = match interpolation {
                    Interpolation::Flat => return Ok(Tracked::known(words[0])),
                    Interpolation::Linear => (Blend::Linear, 1.0),
                    // So that the factor which a shader gets from `rcp` undoes it exactly.
                    Interpolation::Perspective => {
                        (Blend::Perspective, 1.0 / number(nearest(1.0 / inverse_w)))
                    }
                };
                let [first, second, third] = words.map(number);
                let [i, j] = fragments.barycentrics(invocation, blend, spot).map(f64::from);
                (first + i * (second - first) + j * (third - first)) * scale
            }
        };
        let factor = factor.map(|factor| self.source(warp, lane, factor)).transpose()?;
        Ok(match factor {
            Some(factor) if factor.undefined != 0 => Tracked::NEVER_WRITTEN,
            _ => Tracked::known(nearest(value * factor.map_or(1.0, |factor| number(factor.value)))),
        })
    }
}
