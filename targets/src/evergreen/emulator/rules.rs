//! What can be seen to be wrong without running the code. It is a fault even where no wave goes.

use arrayvec::ArrayVec;

use super::decode::{Alu, AluSource, Bundle, Control, Fetch, Flow, LITERAL, TRANS, cf};
use super::opcodes::{Lds, Operation};
use super::wave::{CLAUSE_TEMPORARIES, selects};
use crate::emulation::bits::{flag, lanes};
use crate::emulation::fault::{Checked, Fault, FaultKind, illegal, unknown_opcode};

/// For each bank swizzle, the cycle in which each source is read.
const VECTOR_CYCLES: &[[usize; 3]] = &[[0, 1, 2], [0, 2, 1], [1, 2, 0], [1, 0, 2], [2, 0, 1], [2, 1, 0]];
const TRANS_CYCLES: &[[usize; 3]] = &[[2, 1, 0], [1, 2, 2], [2, 1, 2], [2, 2, 1]];
const VEC_210: u32 = 5;

/// What a source's select names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Register(u32),
    /// A kcache set, and a vector in it.
    Constant(usize, u32),
    Inline(u32),
    Literal,
    /// A slot of the bundle before.
    Previous(usize),
    QueuePop(usize),
    WaveId,
    EngineId,
    Parameter(usize),
    Reserved,
}

impl AluSource {
    pub(super) fn origin(&self) -> Origin {
        match self.select {
            0..128 => Origin::Register(self.select),
            128..192 => Origin::Constant(self.select as usize / 32 - 4, self.select % 32),
            256..320 => Origin::Constant(self.select as usize / 32 - 6, self.select % 32),
            221 | 222 => Origin::QueuePop(self.select as usize - 221),
            231 => Origin::WaveId,
            233 => Origin::EngineId,
            248..LITERAL => {
                Origin::Inline([0, 1f32.to_bits(), 1, u32::MAX, 0.5f32.to_bits()][self.select as usize - 248])
            }
            LITERAL => Origin::Literal,
            254 => Origin::Previous(self.channel as usize),
            255 => Origin::Previous(TRANS),
            448..480 => Origin::Parameter(self.select as usize - 448),
            _ => Origin::Reserved,
        }
    }
}

pub fn demand(condition: bool, kind: FaultKind, problem: &str) -> Checked {
    if condition { Ok(()) } else { Err(kind.because(problem)) }
}

pub fn legal(condition: bool, problem: &str) -> Checked {
    demand(condition, FaultKind::IllegalInstruction, problem)
}

pub fn check(program: &[Control]) -> Result<(), Fault> {
    for (address, control) in program.iter().enumerate() {
        check_control(program, address).map_err(|cause| control.fault(address, cause))?;
        if let Control::Alu(_, bundles) = control {
            let mut clause = ClauseState::default();
            for (bundle, left) in bundles.iter().zip((0..bundles.len()).rev()) {
                clause.admit(bundle, left).map_err(|cause| bundle.fault(cause))?;
            }
        }
    }
    Ok(())
}

fn check_control(program: &[Control], address: usize) -> Checked {
    let waits = |barrier| demand(barrier == 1, FaultKind::MissingWait, "a clause lacks BARRIER");
    match &program[address] {
        Control::Flow(flow) => check_flow(program, address, flow),
        Control::Fetches(start, fetches) => {
            legal(start.pop_count == 0, "a fetch clause pops nothing")?;
            waits(start.barrier).and_then(|()| check_fetches(start, fetches))
        }
        Control::Alu(start, _) if start.opcode > cf::ALU_POP2_AFTER => {
            Err(unknown_opcode("CF_ALU", start.opcode))
        }
        Control::Alu(start, _) => waits(start.barrier),
        Control::Extension(_) => {
            legal(matches!(program.get(address + 1), Some(Control::Alu(..))), "no ALU clause follows")
        }
        Control::Output(_) => Ok(()),
    }
}

fn check_flow(program: &[Control], address: usize, flow: &Flow) -> Checked {
    let target = flow.address as usize;
    let flow_at = |address: usize, opcode| match program.get(address) {
        Some(Control::Flow(other)) if other.opcode == opcode => Some(other.address as usize),
        _ => None,
    };
    let is_aimed = match flow.opcode {
        cf::NOP | cf::WAIT_ACK => return legal(flow.pop_count == 0, "it pops nothing"),
        cf::JUMP | cf::ELSE => target > address && target < program.len(),
        cf::PUSH | cf::POP => target == address + 1,
        cf::LOOP_START_DX10 => target > address && flow_at(target - 1, cf::LOOP_END) == Some(address + 1),
        cf::LOOP_END => flow_at(target.wrapping_sub(1), cf::LOOP_START_DX10) == Some(address + 1),
        cf::LOOP_BREAK | cf::LOOP_CONTINUE => flow_at(target, cf::LOOP_END).is_some(),
        opcode => return Err(unknown_opcode("CF", opcode)),
    };
    legal(flow.end_of_program == 0, "it cannot end the program")?;
    legal(flow.valid_pixel_mode | flow.whole_quad_mode == 0, "pixel modes are not modelled on the stack")?;
    let splits_clause = matches!(program.get(target.wrapping_sub(1)), Some(Control::Extension(_)));
    demand(is_aimed && !splits_clause, FaultKind::BadControlFlow, "its address is not one that it may name")
}

fn check_fetches(start: &Flow, fetches: &[Fetch]) -> Checked {
    let mut written = [0u8; 128];
    for fetch in fetches {
        let (source, read) = match fetch {
            Fetch::Vertex(fetch) => (fetch.source, u8::from(fetch.opcode == 0) << fetch.source_select),
            Fetch::Scratch(fetch) => (fetch.source, (fetch.indexed as u8) << fetch.source_select),
            Fetch::Texture(fetch) => {
                legal(start.opcode == cf::TC, "a texture fetch needs a TC clause")?;
                (
                    fetch.source,
                    selects(fetch.source_selects).into_iter().fold(0, |read, select| read | 1 << select),
                )
            }
        };
        let problem = "a fetch reads what an earlier one in its clause writes";
        demand(written[source as usize] & read == 0, FaultKind::MissingWait, problem)?;
        let (destination, chosen) = fetch.destination();
        for channel in (0..4).filter(|&channel| chosen[channel] != 7) {
            written[destination as usize] |= 1 << channel;
        }
    }
    Ok(())
}

/// What the earlier bundles of a clause have left.
#[derive(Default)]
struct ClauseState {
    filled: [bool; 5],
    has_address: bool,
    has_predicate: bool,
    queued: [u32; 2],
}

impl ClauseState {
    /// `left` bundles follow it in the clause.
    fn admit(&mut self, bundle: &Bundle, left: usize) -> Checked {
        check_ports(bundle)?;
        let count = |test: fn(&Alu) -> bool| bundle.instructions().filter(|(_, alu)| test(alu)).count();
        let address_writes = count(|alu| matches!(alu.opcode.operation, Operation::SetAddress));
        let address_uses = count(|alu| {
            alu.words.relative & alu.controls.write != 0
                || alu.sources.iter().any(|source| source.relative != 0)
                || matches!(alu.opcode.operation, Operation::SetIndex(_))
        });
        legal(address_writes + address_uses.min(1) <= 1, "AR is set twice, or set and used, in one bundle")?;
        legal(address_uses == 0 || self.has_address, "AR has not been set in this clause")?;
        let updates = count(|alu| {
            alu.controls.update_predicate | alu.controls.update_execute_mask != 0
                || matches!(alu.opcode.operation, Operation::Kill(_))
        });
        legal(updates <= 1, "two instructions update the predicate or a mask")?;
        let closers = count(|alu| matches!(alu.opcode.operation, Operation::Kill(_) | Operation::Barrier));
        legal(closers == 0 || left == 0, "a kill or a barrier must end its clause")?;
        for (queue, queued) in self.queued.iter_mut().enumerate() {
            let pops =
                bundle.sources().filter(|source| source.origin() == Origin::QueuePop(queue)).count() as u32;
            demand(pops <= 1.min(*queued), FaultKind::MissingWait, "an LDS queue is empty, or popped twice")?;
            *queued -= pops;
        }
        for (slot, alu) in bundle.instructions() {
            self.check_instruction(alu)?;
            check_neighbours(bundle, slot, alu)?;
            let results = match alu.opcode.operation {
                Operation::Lds(Lds::Read) => alu.sources.len(),
                Operation::Lds(Lds::Update { returns, .. }) => returns.into(),
                _ => 0,
            };
            self.queued[..results].iter_mut().for_each(|queued| *queued += 1);
        }
        self.has_address |= address_writes > 0;
        self.has_predicate |= count(|alu| alu.controls.update_predicate != 0) > 0;
        self.filled = bundle.slots.each_ref().map(Option::is_some);
        legal(left > 0 || self.queued == [0; 2], "the clause ends with results in an LDS queue")
    }

    fn check_instruction(&self, Alu { words, opcode, sources, controls, lds_offset }: &Alu) -> Checked {
        let operation = opcode.operation;
        legal(words.predicate_select != 1, "the predicate select is reserved")?;
        legal(words.predicate_select == 0 || self.has_predicate, "no predicate has been set in this clause")?;
        let updates = controls.update_predicate | controls.update_execute_mask != 0;
        legal(
            !updates || matches!(operation, Operation::Predicate(_) | Operation::Kill(_)),
            "it updates no predicate",
        )?;
        if let Operation::Lds(access) = operation {
            legal(*lds_offset == 0 || matches!(access, Lds::WritePair), "it takes no offset")?;
        } else {
            let is_plain = words.clamp | controls.output_modifier == 0;
            legal(is_plain || operation.gives_float(), "only a float can be scaled or clamped")?;
        }
        for (index, source) in sources.iter().enumerate() {
            let is_plain = source.negate == 0 && !flag(controls.absolute.into(), index as u32);
            legal(is_plain || operation.takes_float(index), "only a float can be negated or made absolute")?;
            let wants_parameter = matches!(
                (operation, index),
                (Operation::Interpolate(..), 1) | (Operation::LoadFirstVertex, 0)
            );
            let origin = source.origin();
            legal(matches!(origin, Origin::Parameter(_)) == wants_parameter, "a parameter is out of place")?;
            let may_be_relative = matches!(origin, Origin::Register(..CLAUSE_TEMPORARIES));
            legal(source.relative == 0 || may_be_relative, "only a register can be relative")?;
            match origin {
                Origin::Previous(slot) => {
                    legal(self.filled[slot], "no bundle before it in the clause fills that slot")?
                }
                Origin::Reserved => {
                    return Err(illegal(format_args!("source {} is not modelled", source.select)));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// The rules of instructions that work across slots.
fn check_neighbours(bundle: &Bundle, slot: usize, alu: &Alu) -> Checked {
    let place = |alu: &Alu| {
        (alu.controls.write == 1).then_some((alu.words.register, alu.words.relative, alu.words.channel))
    };
    let is_overwritten = bundle.slots[..slot].iter().flatten().any(|other| place(other) == place(alu));
    legal(place(alu).is_none() || !is_overwritten, "two slots write one channel")?;
    let fills = |slots: u8| {
        let agrees = |other: &Alu| {
            other.opcode.name == alu.opcode.name && other.words.predicate_select == alu.words.predicate_select
        };
        legal(
            lanes(slots.into()).all(|slot| bundle.slots[slot].as_ref().is_some_and(agrees)),
            "it lacks one of its slots",
        )
    };
    match alu.opcode.operation {
        Operation::Dot(_) | Operation::Cube => fills(15),
        Operation::Interpolate(slots, writers) => {
            fills(slots)?;
            legal(alu.words.bank_swizzle == VEC_210, "interpolation needs VEC_210")?;
            legal(alu.controls.write == 0 || flag(writers.into(), slot as u32), "this slot has no result")?;
            let mut partners =
                lanes(slots.into()).filter_map(|other| Some((other, bundle.slots[other].as_ref()?)));
            let agree = partners.all(|(other, partner)| {
                partner.sources[1].select == alu.sources[1].select
                    && (other % 2 != slot % 2 || partner.sources[0] == alu.sources[0])
            });
            legal(agree, "the slots differ in their parameter or barycentrics")
        }
        Operation::CountLowLanes => {
            let high = bundle.slots[1].as_ref().map(|other| other.opcode.operation);
            legal(matches!(high, Some(Operation::CountHighLanes)), "slot y does not hold MBCNT_32HI_INT")
        }
        _ => Ok(()),
    }
}

fn check_ports(bundle: &Bundle) -> Checked {
    let mut ports = [[None; 4]; 3];
    let mut halves = ArrayVec::<_, 2>::new();
    let conflict = |condition, problem| demand(condition, FaultKind::ConstantBus, problem);
    for (slot, alu) in bundle.instructions() {
        let table = if slot == TRANS { TRANS_CYCLES } else { VECTOR_CYCLES };
        let cycles = table
            .get(alu.words.bank_swizzle as usize)
            .ok_or_else(|| illegal("the bank swizzle is reserved"))?;
        let is_constant = |source: &&AluSource| {
            matches!(source.origin(), Origin::Constant(..) | Origin::Inline(_) | Origin::Literal)
        };
        let constant_cycles = if slot == TRANS { alu.sources.iter().filter(is_constant).count() } else { 0 };
        conflict(constant_cycles <= 2, "slot t reads three constants")?;
        let place = |source: &AluSource| (source.select, source.relative, source.channel);
        for (index, (source, &cycle)) in alu.sources.iter().zip(cycles).enumerate() {
            let origin = source.origin();
            if matches!(origin, Origin::Register(_) | Origin::Previous(_)) {
                conflict(
                    cycle >= constant_cycles,
                    "slot t reads a register in a cycle that its constants take",
                )?;
            }
            match origin {
                Origin::Register(_)
                    if slot != TRANS && index == 1 && place(source) == place(&alu.sources[0]) => {}
                Origin::Register(_) => {
                    let port = ports[cycle][source.channel as usize].get_or_insert(place(source));
                    conflict(
                        *port == place(source),
                        "two registers need one channel's read port in one cycle",
                    )?;
                }
                Origin::Constant(..) => {
                    let half = (source.select, source.channel / 2);
                    let fits = halves.contains(&half) || halves.try_push(half).is_ok();
                    conflict(fits, "the bundle reads more than two halves of constant vectors")?;
                }
                _ => {}
            }
        }
    }
    Ok(())
}
