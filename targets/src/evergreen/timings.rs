//! What each kind of instruction takes, and how clauses run on the cycle model's clock.
//!
//! Each triple is issue, busy and latency. Two waves take turns at a SIMD, so a bundle keeps it for 4 cycles and
//! the wave for 8. The 40 cycles of a control-flow instruction are what Mesa's r600 "sb" assumes.

use shoal_components::timing::{Category, Timing, Unit};
use shoal_systems::machine::Clock;

use super::isa::Control;
use super::isa::opcodes::{Format, control};
use super::pack::Clause;

const SLOT: Timing = Timing::new(Category::Vector, Unit::Vector, [0, 0, 0]);
const LAST_SLOT: Timing = Timing::new(Category::Vector, Unit::Vector, [8, 4, 0]);
const CONTROL: Timing = Timing::new(Category::Control, Unit::Control, [40, 4, 0]);
const FETCH: Timing = Timing::new(Category::VectorMemory, Unit::Memory, [4, 16, 400]);
const STORE: Timing = Timing::new(Category::VectorMemory, Unit::Memory, [40, 16, 400]);
const EXPORT: Timing = Timing::new(Category::Export, Unit::Export, [40, 16, 0]);

/// The clock's counters.
const FETCHES: usize = 0;
const STORES: usize = 1;

pub fn run(clause: &Clause, clock: &mut Clock) {
    clock.await_counter(FETCHES, 0);
    if clause.control.ends_program()
        || matches!(clause.control, Control::Flow { opcode: control::WAIT_ACK, .. })
    {
        clock.await_all();
    }
    match clause.control {
        Control::Export(export) if export.kind == 0 => clock.issue(&EXPORT),
        Control::Export(_) => {
            clock.issue(&STORE);
            clock.count(STORES);
        }
        _ => clock.issue(&CONTROL),
    }
    for filled in clause.bundles.iter().map(|bundle| bundle.filled()) {
        for (number, (_, (alu, _))) in (1..).zip(&filled) {
            let category = if alu.row.format == Format::Shared { Category::Shared } else { Category::Vector };
            clock.issue(&Timing { category, ..if number == filled.len() { LAST_SLOT } else { SLOT } });
        }
    }
    for _ in &clause.fetches {
        clock.issue(&FETCH);
        clock.count(FETCHES);
    }
}
