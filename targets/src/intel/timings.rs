//! What each kind of instruction takes, and how final code runs on the cycle model's clock.
//!
//! Each triple is issue, busy and latency, for eight lanes. The figures follow those that Mesa's
//! compiler assumes for Gen9.

use std::ops::Range;

use shoal_components::timing::{Category, Timing, Unit};
use shoal_systems::machine::Clock;

use super::abi::{self, REGISTER_BYTES, SHARED_MEMORY};
use super::isa::{Argument, Condition, Envelope, File, Format, Instruction, Predicate, architecture};
use super::message::{self, shared_function};

const VECTOR: Timing = Timing::new(Category::Vector, Unit::Vector, [2, 2, 8]);
const WIDE: Timing = Timing::new(Category::Vector, Unit::Vector, [4, 4, 12]);
const SCALAR: Timing = Timing { category: Category::Scalar, ..VECTOR };
const MATH: Timing = Timing::new(Category::Vector, Unit::Transcendental, [2, 4, 16]);
const CONTROL: Timing = Timing::new(Category::Control, Unit::Control, [8, 8, 0]);
const SAMPLER: Timing = Timing::new(Category::VectorMemory, Unit::Memory, [2, 16, 750]);
const DATA: Timing = Timing::new(Category::VectorMemory, Unit::Memory, [2, 20, 100]);
const UNIFORM_DATA: Timing = Timing { category: Category::ScalarMemory, ..DATA };
const SHARED: Timing = Timing { category: Category::Shared, unit: Unit::Shared, ..DATA };

/// The clock follows the general registers, and behind them the two flags.
const FLAGS: usize = abi::REGISTERS as usize;
pub const REGISTERS: usize = FLAGS + 2;
/// The clock's one counter. Only the end of the thread awaits it.
const MESSAGES: usize = 0;

#[inline]
pub fn run(instruction: &Instruction, clock: &mut Clock) {
    let Instruction { opcode, lanes, destination, ref sources, .. } = *instruction;
    let flag = FLAGS + usize::from(instruction.second_flag);
    if instruction.predicate != Predicate::None {
        clock.await_registers(flag..flag + 1);
    }
    let timing = match opcode.row().format {
        Format::Message => return send(instruction, clock),
        Format::Branch | Format::Wait => return clock.issue(&CONTROL),
        Format::Math(_) => &MATH,
        _ if lanes == 1 => &SCALAR,
        _ if sources[0].element.bytes() == 8 => &WIDE,
        _ => &VECTOR,
    };
    instruction.used_sources().iter().for_each(|source| clock.await_registers(registers(source, lanes)));
    clock.issue(&for_lanes(timing, lanes));
    clock.write(registers(&destination, lanes));
    if instruction.condition != Condition::None {
        clock.write(flag..flag + 1);
    }
}

fn send(instruction: &Instruction, clock: &mut Clock) {
    let Envelope { shared_function: function, extended_length, ends_thread, descriptor } =
        instruction.envelope;
    // One that is made at run time is taken to move one register each way.
    let descriptor = descriptor.unwrap_or(message::lengths(1, 1));
    let (payload, response) = message::lengths_of(descriptor);
    let block =
        |start: Argument, length: u32| start.register() as usize..(start.register() + length) as usize;
    clock.await_registers(block(instruction.sources[0], payload));
    clock.await_registers(block(instruction.sources[1], extended_length.into()));
    if ends_thread {
        clock.await_all();
    }
    let timing = match function {
        shared_function::GATEWAY | shared_function::THREAD_SPAWNER => return clock.issue(&CONTROL),
        shared_function::SAMPLER => &SAMPLER,
        _ if descriptor & 0xff == SHARED_MEMORY => &SHARED,
        _ if instruction.no_mask && instruction.lanes == 1 => &UNIFORM_DATA,
        _ => &DATA,
    };
    clock.issue(&for_lanes(timing, instruction.lanes));
    clock.count(MESSAGES);
    if !instruction.destination.is_null() {
        clock.write(block(instruction.destination, response));
    }
}

#[inline(always)]
fn for_lanes(timing: &Timing, lanes: u8) -> Timing {
    let registers = u16::from(lanes).div_ceil(8);
    Timing { issue: timing.issue * registers, busy: timing.busy * registers, ..*timing }
}

/// Eight lanes are taken to fill one register.
#[inline(always)]
fn registers(argument: &Argument, lanes: u8) -> Range<usize> {
    let (first, count) = match (argument.file, argument.address) {
        (File::General, _) => {
            let is_double = argument.vertical_stride != 0 && lanes > 8;
            (argument.register() as usize, 1 + usize::from(is_double))
        }
        (File::Architecture, address @ architecture::FLAG..architecture::CONTROL) => {
            (FLAGS + ((address - architecture::FLAG) / REGISTER_BYTES) as usize, 1)
        }
        _ => (0, 0),
    };
    first..first + count
}
