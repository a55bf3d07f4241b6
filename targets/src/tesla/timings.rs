//! What each kind of instruction takes, and how final code runs on the cycle model's clock.
//!
//! Each triple is issue, busy and latency for a warp, in cycles of the shader clock. Eight lanes of arithmetic and two
//! of special functions set how long a unit is busy. The latencies are estimates.

use std::ops::Range;

use shoal_components::timing::{Category, Timing, Unit};
use shoal_components::{Operand, OperandKind};
use shoal_systems::machine::Clock;

use super::isa::{Instruction, Mark, Opcode, Predicate, as_constant};
use super::machine::MAX_REGISTERS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Simple,
    Special,
    Interpolation,
    Constant,
    Shared,
    Memory,
    Texture,
    Control,
}

/// By [`Pace`].
const TIMINGS: [Timing; 8] = [
    Timing::new(Category::Vector, Unit::Vector, [2, 4, 24]),
    Timing::new(Category::Vector, Unit::Transcendental, [2, 16, 40]),
    Timing::new(Category::Vector, Unit::Transcendental, [2, 4, 28]),
    Timing::new(Category::ScalarMemory, Unit::Vector, [2, 4, 24]),
    Timing::new(Category::Shared, Unit::Shared, [2, 4, 38]),
    Timing::new(Category::VectorMemory, Unit::Memory, [2, 8, 440]),
    Timing::new(Category::VectorMemory, Unit::Memory, [2, 16, 260]),
    Timing::new(Category::Control, Unit::Control, [8, 4, 0]),
];

/// The clock follows the general registers, then the four flag registers, then `$a0` to `$a4`.
const FLAGS: usize = MAX_REGISTERS as usize;
const ADDRESSES: usize = FLAGS + 4;
pub const REGISTERS: usize = ADDRESSES + 5;
/// The clock's one counter. Only the exit awaits it.
const ACCESSES: usize = 0;

#[inline]
fn one(first: usize, number: u8) -> Range<usize> {
    first + usize::from(number)..first + usize::from(number) + 1
}

#[inline]
fn registers(operand: Operand) -> Range<usize> {
    operand.payload as usize..operand.payload as usize + usize::from(operand.width)
}

#[inline]
pub fn run(instruction: &Instruction, clock: &mut Clock) {
    let Instruction { opcode, form, mark, result, sources, .. } = *instruction;
    for &source in
        sources.iter().filter(|own| own.kind == OperandKind::Register && as_constant(**own).is_none())
    {
        clock.await_registers(registers(source));
    }
    if form.predicate != Predicate::ALWAYS {
        clock.await_registers(one(FLAGS, form.predicate.flag));
    }
    clock.await_registers(one(ADDRESSES, form.address));
    if mark == Mark::Exit {
        clock.await_all();
    }
    let pace = opcode.row().pace;
    clock.issue(&TIMINGS[pace as usize]);
    if matches!(pace, Pace::Memory | Pace::Texture) {
        clock.count(ACCESSES);
    }
    if let Some(result) = result {
        clock.write(registers(result));
    }
    if let Some(flag) = form.sets_flag {
        clock.write(one(FLAGS, flag));
    }
    if opcode == Opcode::SetAddress {
        clock.write(one(ADDRESSES, sources[0].payload as u8));
    }
}
