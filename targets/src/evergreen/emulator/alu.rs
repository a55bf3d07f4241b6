//! Runs an ALU clause. All slots of a bundle read before any writes.

use std::collections::VecDeque;
use std::f64::consts::TAU;

use super::decode::{Alu, AluClause, AluExtension, AluSource, Bundle};
use super::memory::{Device, entry};
use super::opcodes::{Lds, ONE, Operation, Test, flushed};
use super::output::bad_export;
use super::rules::{Origin, demand, legal};
use super::wave::{Channel, Status, UNDEFINED, Wave, defined, known, known_if, whole_quads};
use crate::emulation::bits::{LANES, Tracked, field, flag, lanes, low_mask};
use crate::emulation::fault::{Checked, FaultKind, illegal};
use crate::emulation::float;
use crate::evergreen::abi::Resource;

const NOTHING: Channel = [UNDEFINED; LANES];
const SIGN: u64 = 1 << 31;
const LINE_VECTORS: u32 = 16;
const MAX_TURNS: f32 = 256.0;

/// The vectors of a constant buffer that a kcache set holds.
#[derive(Clone, Copy)]
struct Lock {
    buffer: Resource,
    first: u32,
    count: u32,
}

/// By slot and source.
type Operands = [[Channel; 3]; 5];

pub struct Clause<'a, 'b> {
    device: &'a mut Device<'b>,
    wave: &'a mut Wave,
    running: u64,
    next_active: u64,
    predicate: u64,
    locks: [Option<Lock>; 4],
    /// `PV` and `PS`.
    previous: [Channel; 5],
    /// `AR`.
    address: Channel,
    queues: [VecDeque<Channel>; 2],
}

impl<'a, 'b> Clause<'a, 'b> {
    pub fn new(
        device: &'a mut Device<'b>,
        wave: &'a mut Wave,
        start: &AluClause,
        more: &AluExtension,
    ) -> Checked<Self> {
        let sets = [
            (start.bank0, start.mode0, start.line0),
            (start.bank1, start.mode1, start.line1),
            (more.bank2, more.mode2, more.line2),
            (more.bank3, more.mode3, more.line3),
        ];
        let mut locks = [None; 4];
        for (set, (bank, lines, line)) in sets.into_iter().enumerate() {
            legal(lines < 3, "a lock by the loop index is not modelled")?;
            if lines > 0 && wave.active != 0 {
                let index = wave.index(field(more.index_modes.into(), 2 * set as u32, 2))?;
                let buffer =
                    entry(&device.interface.constant_buffers, bank.saturating_add(index), "constant buffer")?;
                locks[set] = Some(Lock { buffer, first: line * LINE_VECTORS, count: lines * LINE_VECTORS });
            }
        }
        Ok(Self {
            running: if start.whole_quad_mode == 1 { whole_quads(wave.active) } else { wave.active },
            next_active: wave.active,
            device,
            wave,
            predicate: 0,
            locks,
            previous: [NOTHING; 5],
            address: NOTHING,
            queues: Default::default(),
        })
    }

    pub fn finish(self) {
        self.wave.active = self.next_active;
        self.wave.forget_temporaries();
    }

    pub fn execute(&mut self, bundle: &Bundle) -> Checked {
        if self.running == 0 {
            if bundle.instructions().any(|(_, alu)| matches!(alu.opcode.operation, Operation::Barrier)) {
                self.wave.status = Status::AtBarrier;
            }
            return Ok(());
        }
        let mut operands: Operands = [[[Tracked::known(0); LANES]; 3]; 5];
        for (slot, alu) in bundle.instructions() {
            for (index, source) in alu.sources.iter().enumerate() {
                let cleared = if flag(alu.controls.absolute.into(), index as u32) { SIGN } else { 0 };
                let flipped = u64::from(source.negate) * SIGN;
                operands[slot][index] = self.read(bundle, source)?;
                if cleared | flipped != 0 {
                    operands[slot][index]
                        .iter_mut()
                        .for_each(|bits| bits.value = bits.value & !cleared ^ flipped);
                }
            }
        }
        let predicate = self.predicate;
        for (slot, alu) in bundle.instructions() {
            let running =
                self.running & [u64::MAX, 0, !predicate, predicate][alu.words.predicate_select as usize];
            let mut results = NOTHING;
            for lane in lanes(running) {
                results[lane] = modified(alu, self.evaluate(alu, &operands, slot, lane)?);
            }
            self.act(alu, &operands[slot], running)?;
            if alu.controls.write == 1 {
                self.write(alu, &results, running)?;
            }
            self.previous[slot] = results;
        }
        Ok(())
    }

    /// Nothing, if `AR` leads outside the declared registers.
    fn relative(&self, register: u32, lane: usize) -> Option<u32> {
        let register = register.wrapping_add(defined(self.address[lane])?);
        (register < self.wave.declared_registers()).then_some(register)
    }

    fn read(&mut self, bundle: &Bundle, source: &AluSource) -> Checked<Channel> {
        let bits = match source.origin() {
            Origin::Register(register) if source.relative == 0 => {
                return self.wave.channel(register, source.channel).copied();
            }
            Origin::Register(register) => {
                let mut values = NOTHING;
                for lane in lanes(self.running) {
                    if let Some(register) = self.relative(register, lane) {
                        values[lane] = self.wave.channel(register, source.channel)?[lane];
                    }
                }
                return Ok(values);
            }
            Origin::Previous(slot) => return Ok(self.previous[slot]),
            Origin::QueuePop(queue) => return Ok(self.queues[queue].pop_front().unwrap_or(NOTHING)),
            Origin::Parameter(_) | Origin::Reserved => return Ok(NOTHING),
            Origin::Constant(set, vector) => {
                let lock = self.locks[set].filter(|lock| vector < lock.count);
                let lock =
                    lock.ok_or_else(|| FaultKind::BadAddress.because("the constant's line is not locked"))?;
                self.device.constant(lock.buffer, 16 * (lock.first + vector) + 4 * source.channel)?
            }
            Origin::Inline(bits) => bits,
            Origin::Literal => bundle.literals[source.channel as usize],
            Origin::EngineId => self.wave.hardware_ids()[0],
            Origin::WaveId => self.wave.hardware_ids()[1],
        };
        Ok([known(bits); LANES])
    }

    fn write(&mut self, alu: &Alu, results: &Channel, running: u64) -> Checked {
        let words = alu.words;
        if words.relative == 0 {
            let channel = self.wave.channel_mut(words.register, words.channel)?;
            lanes(running).for_each(|lane| channel[lane] = results[lane]);
            return Ok(());
        }
        for lane in lanes(running) {
            match self.relative(words.register, lane) {
                Some(register) => self.wave.channel_mut(register, words.channel)?[lane] = results[lane],
                None if !flag(self.wave.valid, lane as u32) => {}
                None => {
                    return Err(FaultKind::RegisterOutOfRange
                        .because("AR is undefined, or leads past the declared registers"));
                }
            }
        }
        Ok(())
    }

    fn evaluate(&self, alu: &Alu, operands: &Operands, slot: usize, lane: usize) -> Checked<Tracked> {
        let [first, second, third] = &operands[slot];
        let sources = [first[lane], second[lane], third[lane]];
        let (a, b, c) = (sources[0].value as u32, sources[1].value as u32, sources[2].value as u32);
        let is_defined = sources[0].undefined | sources[1].undefined | sources[2].undefined == 0;
        let whole = |bits: u32| if is_defined { known(bits) } else { UNDEFINED };
        let bits_of = |number: f32| flushed(number.to_bits()).to_bits();
        let float_in = |slot: usize, source: usize| defined(operands[slot][source][lane]).map(flushed);
        let lanes_below = |slot: usize, shift: u32| {
            Some((u64::from(defined(operands[slot][0][lane])?) << shift & low_mask(lane as u32)).count_ones())
        };
        Ok(match alu.opcode.operation {
            Operation::Float(function) => whole(bits_of(function(flushed(a), flushed(b), flushed(c)))),
            Operation::Integer(_, function) if is_defined => known(function(a, b, c)),
            Operation::Integer(flow, function) => {
                let undefined =
                    flow.undefined(|a, b, c| function(a as u32, b as u32, c as u32).into(), sources);
                Tracked { value: function(a, b, c).into(), undefined: undefined & UNDEFINED.undefined }
            }
            Operation::FromFloat(function) => whole(function(flushed(a))),
            Operation::ToFloat(function) => whole(function(a).to_bits()),
            Operation::Periodic(_) if flushed(a).is_finite() && flushed(a).abs() > MAX_TURNS => UNDEFINED,
            Operation::Periodic(function) => whole(bits_of(function(f64::from(flushed(a)) * TAU) as f32)),
            Operation::Move => sources[0],
            Operation::Set(test, truth) => whole(if test.holds(a, b) { truth } else { 0 }),
            Operation::Select(_) if sources[0].undefined != 0 && sources[1] != sources[2] => UNDEFINED,
            Operation::Select(test) => sources[if test.holds(a, 0) { 1 } else { 2 }],
            Operation::Predicate(test) => whole(if test.holds(a, b) { 0 } else { ONE }),
            Operation::Kill(test) => whole(if test.holds(a, b) { ONE } else { 0 }),
            Operation::Dot(product) => {
                let add = |sum: f32, slot| {
                    Some(flushed((sum + product(float_in(slot, 0)?, float_in(slot, 1)?)).to_bits()))
                };
                known_if((0..4).try_fold(-0.0, add).map(f32::to_bits))
            }
            Operation::Cube => known_if(cube(float_in).map(|results| bits_of(results[slot]))),
            Operation::Interpolate(..) => {
                let [origin, second, third] =
                    self.parameter(alu, &alu.sources[1], slot, lane)?.map(f32::from_bits);
                let weights = float_in(slot | 1, 0).zip(float_in(slot & 2, 0));
                known_if(
                    weights
                        .map(|(i, j)| bits_of(j.mul_add(third - origin, i.mul_add(second - origin, origin)))),
                )
            }
            Operation::LoadFirstVertex => {
                known(self.parameter(alu, &alu.sources[0], alu.sources[0].channel as usize, lane)?[0])
            }
            Operation::CountHighLanes => known_if(lanes_below(slot, 32)),
            Operation::CountLowLanes => {
                known_if(lanes_below(0, 0).zip(lanes_below(1, 32)).map(|(low, high)| low + high))
            }
            Operation::SetAddress
            | Operation::SetIndex(_)
            | Operation::Barrier
            | Operation::Nothing
            | Operation::Lds(_) => UNDEFINED,
        })
    }

    /// One channel at the three vertices.
    fn parameter(&self, alu: &Alu, source: &AluSource, channel: usize, lane: usize) -> Checked<[u32; 3]> {
        let (Origin::Parameter(number), Some(fragments)) = (source.origin(), self.device.fragments) else {
            return Err(illegal("only a fragment shader has parameters"));
        };
        let interface = self.device.interface;
        let varying = entry(&interface.varyings, number as u32, "parameter")?;
        let is_flat = flag(interface.flat_varyings.into(), number as u32);
        legal(
            !is_flat || matches!(alu.opcode.operation, Operation::LoadFirstVertex),
            "the parameter is flat",
        )?;
        let invocation = (self.wave.first_invocation + lane).min(4 * fragments.quads.len() - 1);
        let vertices = fragments.primitive(invocation).varyings.get(&varying);
        Ok(vertices.map_or([0; 3], |vertices| vertices.map(|components| components[channel])))
    }

    /// The lanes in which a test holds. What a helper decides need not be defined.
    fn decide(&self, test: Test, [first, second, _]: &[Channel; 3], running: u64) -> Checked<u64> {
        let is_defined =
            lanes(running & self.wave.valid).all(|lane| first[lane].undefined | second[lane].undefined == 0);
        demand(is_defined, FaultKind::UndefinedControl, "the condition comes from something never written")?;
        let holds = |&lane: &usize| test.holds(first[lane].value as u32, second[lane].value as u32);
        Ok(lanes(running).filter(holds).map(|lane| 1 << lane).sum())
    }

    /// Does what an instruction does beside giving a result.
    fn act(&mut self, alu: &Alu, operands: &[Channel; 3], running: u64) -> Checked {
        match alu.opcode.operation {
            Operation::Predicate(test)
                if alu.controls.update_predicate | alu.controls.update_execute_mask != 0 =>
            {
                let holds = self.decide(test, operands, running)?;
                if alu.controls.update_predicate == 1 {
                    self.predicate = self.predicate & !running | holds;
                }
                if alu.controls.update_execute_mask == 1 {
                    self.next_active = (self.next_active & !running | holds) & self.wave.active;
                }
            }
            Operation::Kill(_) if !self.device.interface.kills => {
                return Err(bad_export("the interface does not say that it kills"));
            }
            Operation::Kill(test) => self.wave.valid &= !self.decide(test, operands, running)?,
            Operation::SetAddress => lanes(running).for_each(|lane| self.address[lane] = operands[0][lane]),
            Operation::SetIndex(register) => {
                let deciding =
                    if running & self.wave.valid == 0 { running } else { running & self.wave.valid };
                let mut indices = lanes(deciding).map(|lane| defined(self.address[lane]));
                let first = indices.next().flatten();
                demand(
                    indices.all(|index| index == first),
                    FaultKind::BadDescriptor,
                    "the index differs between lanes",
                )?;
                self.wave.indices[register] = first;
            }
            Operation::Barrier => {
                legal(self.device.fragments.is_none(), "only a compute shader has barriers")?;
                self.wave.status = Status::AtBarrier;
            }
            Operation::Lds(access) => self.access_lds(alu, access, operands, running)?,
            _ => {}
        }
        Ok(())
    }

    fn access_lds(&mut self, alu: &Alu, access: Lds, operands: &[Channel; 3], running: u64) -> Checked {
        let lds = &mut self.device.lds;
        let length = lds.len();
        let place = |address: Tracked, dwords: u32| {
            let address = address.require(FaultKind::UndefinedAddress, "an LDS address")? as usize;
            let place = address / 4 + dwords as usize;
            let problem = "the address is not of a dword in the declared LDS";
            demand(address.is_multiple_of(4) && place < length, FaultKind::BadAddress, problem)
                .map(|()| place)
        };
        let [addresses, first, second] = operands;
        match access {
            Lds::Read => {
                for (queue, addresses) in self.queues.iter_mut().zip(&operands[..alu.sources.len()]) {
                    let mut values = NOTHING;
                    for lane in lanes(running) {
                        values[lane] = place(addresses[lane], 0).map_or(UNDEFINED, |place| lds[place]);
                    }
                    queue.push_back(values);
                }
            }
            Lds::WritePair => {
                for lane in lanes(running) {
                    lds[place(addresses[lane], 0)?] = first[lane];
                    lds[place(addresses[lane], alu.lds_offset)?] = second[lane];
                }
            }
            Lds::Update { atomic, returns } => {
                let mut old = NOTHING;
                for lane in lanes(running) {
                    let dword = &mut lds[place(addresses[lane], 0)?];
                    old[lane] = *dword;
                    *dword = atomic
                        .apply(*dword, |index| operands[1 + index][lane], 32)
                        .0
                        .map(|bits| bits & low_mask(32));
                }
                self.queues[0].extend(returns.then_some(old));
            }
        }
        Ok(())
    }
}

/// Nothing, unless the slots' sources are `zzxy` and `yxzz` of one direction.
fn cube(source: impl Fn(usize, usize) -> Option<f32>) -> Option<[f32; 4]> {
    let [x, y, z] = [source(2, 0)?, source(3, 0)?, source(0, 0)?];
    for (slot, index, expected) in [(1, 0, z), (0, 1, y), (1, 1, x), (2, 1, z), (3, 1, z)] {
        source(slot, index).filter(|found| found.to_bits() == expected.to_bits())?;
    }
    let [face, s, t, major] = float::cube(x.into(), y.into(), z.into());
    Some([t, s, major, face].map(|result| result as f32))
}

fn modified(alu: &Alu, result: Tracked) -> Tracked {
    if alu.words.clamp | alu.controls.output_modifier == 0 {
        return result;
    }
    known_if(defined(result).map(|bits| {
        let scaled =
            flushed((flushed(bits) * [1.0, 2.0, 4.0, 0.5][alu.controls.output_modifier as usize]).to_bits());
        match alu.words.clamp {
            0 => scaled.to_bits(),
            _ if scaled > 0.0 => scaled.min(1.0).to_bits(),
            _ => 0,
        }
    }))
}
