//! Estimates how often a wave runs each block, for the cycle model. It changes no code.
//!
//! Needs linearised code and its divergence. A branch that all lanes agree on goes each way half of the time,
//! and where they may disagree the wave runs both arms. Leaving a loop or the shader early counts as rare.

use shoal_components::storage::{Reads, Writes};
use shoal_components::timing::{Frequency, Trips};
use shoal_components::view::ReadCode;
use shoal_components::{BlockId, InstId, Op, ReadIr, Reconvergence, ValueId, sign_extend};

use super::unroll::trips::{ExitTest, Slice, each_exit_test};
use crate::evaluate;
use crate::evaluate::Number;

/// The trips of a loop that cannot be counted, by the number of such loops around it.
const ASSUMED_TRIPS: [u32; 3] = [8, 4, 2];
/// A counter that takes no even steps is followed for this many.
const MOST_FOLLOWED: u32 = 256;
/// Far past what the statistics hold, and far from infinity.
const MOST_RUNS: f32 = 1e12;

/// A loop with those around it.
#[derive(Clone, Copy)]
struct Nest {
    trips: f32,
    assumed: usize,
}

pub fn frequencies(mut code: ReadCode, reconvergence: Reads<Reconvergence>, mut column: Writes<Frequency>) {
    code.each_shader(|ir, bump| {
        let (reconvergence, mut frequencies) = (reconvergence.of(ir), column.of(ir));
        let outside = Nest { trips: 1.0, assumed: 0 };
        // The chance that the wave reaches a block, on one trip of the loops around it.
        let (mut chances, mut nests) = (ir.table(bump, 0.0f32), ir.table(bump, outside));
        chances[ir.functions[ir.shader.entry].first_block] = 1.0;
        for block in ir.blocks_of(ir.shader.entry) {
            let flow = ir.flow[block];
            let is_header = flow.loop_header == block;
            let around = if is_header { flow.outer_loop } else { flow.loop_header };
            let mut nest = nests.get(around).copied().unwrap_or(outside);
            let trips = is_header.then(|| trips(ir, block, nest.assumed)).flatten();
            nest.trips = (nest.trips * trips.map_or(1, Trips::count) as f32).min(MOST_RUNS);
            nest.assumed += usize::from(matches!(trips, Some(Trips::Assumed(_))));
            nests[block] = nest;
            // Where arms meet that were both counted, the wave still comes only once.
            let chance = chances[block].min(*chances.get(ir.dominance[block].immediate).unwrap_or(&1.0));
            chances[block] = chance;
            frequencies[block] = Frequency { runs: chance * nest.trips, trips };
            let is_either = ir.op(ir.terminator(block)) == Op::BranchIf
                && !reconvergence[block].masked
                && !ir.successors(block).any(|target| leaves(ir, block, target));
            for target in ir.successors(block).filter(|&target| ir.flow[target].index > flow.index) {
                chances[target] += if is_either { chance / 2.0 } else { chance };
            }
        }
        Ok(())
    });
}

fn leaves(ir: &ReadIr, block: BlockId, target: BlockId) -> bool {
    let leaves_loop = |header| !ir.loop_contains(header, target) && latch(ir, header).is_some();
    ir.op(ir.body[target].first) == Op::Return || ir.flow[block].loop_header.get().is_some_and(leaves_loop)
}

/// The last block that goes back to a header. A loop without one only gives its blocks a place to leave for.
fn latch(ir: &ReadIr, header: BlockId) -> Option<BlockId> {
    ir.predecessors(header).rfind(|&from| ir.flow[from].reachable && ir.dominates(header, from))
}

fn trips(ir: &ReadIr, header: BlockId, assumed_around: usize) -> Option<Trips> {
    let (latch, mut fewest) = (latch(ir, header)?, None::<u32>);
    each_exit_test(ir, header, latch, |test| {
        let followed = || Some(Slice::new(ir, header, latch, test)?.count(ir, test, MOST_FOLLOWED)?.repeats);
        if let Some(repeats) = even_repeats(ir, header, latch, test).or_else(followed) {
            // A test ahead of the work ends the last pass before it does any.
            let trips = repeats.saturating_add(u32::from(test.block == latch)).max(1);
            fewest = Some(fewest.map_or(trips, |known| known.min(trips)));
        }
    });
    let assumed = ASSUMED_TRIPS[assumed_around.min(ASSUMED_TRIPS.len() - 1)];
    Some(fewest.map_or(Trips::Assumed(assumed), Trips::Counted))
}

/// How often the back edge is taken, if the test compares a constant with an integer that takes even steps.
fn even_repeats(ir: &ReadIr, header: BlockId, latch: BlockId, test: ExitTest) -> Option<u32> {
    let compare = ir.producer(ir.argument(ir.terminator(test.block), 0))?;
    let (tested, bound) = with_constant(ir, compare)?;
    let (counter, ahead) = without_step(ir, tested);
    let phi = ir.produced_by(counter, Op::Phi).filter(|&phi| ir.block_of(phi) == header)?;
    let (stepped, step) = without_step(ir, ir.phi_input(phi, latch)?);
    let (ty, preheader) = (ir.ty(counter), ir.predecessors(header).next()?);
    let first = ir.as_constant(ir.phi_input(phi, preheader)?)?.wrapping_add(ahead);
    let signed = |bits: u64| sign_extend(bits, ty.bits());
    let reached =
        signed(bound.wrapping_sub(first)).checked_div(signed(step)).filter(|_| stepped == counter)?;
    let ends_after = |&repeats: &u32| {
        let bits = first.wrapping_add(step.wrapping_mul(repeats.into())) & u64::MAX >> (64 - ty.bits());
        let numbers = [bits, bound].map(|bits| Number { ty, bits });
        evaluate::scalar(ir.operation[compare], ir.result_type(compare), &numbers, &ir.shader.float_modes)
            .is_some_and(|holds| (holds != 0) != test.stays_if)
    };
    let reached = u32::try_from(reached).ok()?;
    [0, reached, reached.checked_add(1)?].into_iter().find(ends_after)
}

/// The operands of an instruction on an integer and a constant, which folding has put second.
fn with_constant(ir: &ReadIr, inst: InstId) -> Option<(ValueId, u64)> {
    let &[left, right] = ir.operands(inst) else { return None };
    let is_plain = |&value: &ValueId| {
        ir.ty(value).is_scalar() && ir.ty(value).is_integer() && (left.modifiers | right.modifiers).is_empty()
    };
    left.as_value().filter(is_plain).zip(ir.as_constant(right.as_value()?))
}

/// A value as another and a constant that is added to that.
fn without_step(ir: &ReadIr, value: ValueId) -> (ValueId, u64) {
    match ir.producer(value).and_then(|inst| Some((ir.op(inst), with_constant(ir, inst)?))) {
        Some((Op::IAdd, sum)) => sum,
        Some((Op::ISub, (other, step))) => (other, step.wrapping_neg()),
        _ => (value, 0),
    }
}
