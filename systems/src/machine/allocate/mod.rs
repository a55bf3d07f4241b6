//! The register allocator.
//!
//! Needs [`Phase::Machine`], with phis and ties already spelled as moves. Gives each value a
//! [`Placement`], and adds the spills and reloads that this takes. Liveness is by single register,
//! so the parts of a tuple die one by one. Lane registers are live along each lane's own path;
//! wave registers along the wave's, which runs through both arms of a divergent branch.

mod assign;
mod boundaries;
mod check;
mod coalesce;
mod excess;
mod liveness;
mod occupancy;
mod pressure;
mod spill;
mod waiting;

use bumpalo::Bump;
use shoal_components::registers::{MAX_FILES, RegisterUse};
use shoal_components::storage::{PerShader, Reads, Writes};
use shoal_components::view::EditCode;
use shoal_components::{EditIr, Failure, Placement, Reconvergence, SpillSlot, ValueId};

use self::coalesce::Bundles;
use self::liveness::Liveness;
pub use self::pressure::note_pressure;
use self::spill::Spiller;

#[inline]
fn file_of(ir: &EditIr, value: ValueId) -> usize {
    ir.class_of(ir.ty(value)).file
}

/// Whether a file's values live along each lane's own path, and not along the wave's.
#[inline]
fn is_per_lane(ir: &EditIr, file: usize) -> bool {
    ir.target.registers.files[file].is_per_lane
}

pub fn allocate(
    mut code: EditCode,
    mut usage: PerShader<RegisterUse>,
    mut placements: Writes<Placement>,
    mut slots: Writes<SpillSlot>,
    reconvergence: Reads<Reconvergence>,
) {
    let mut round_memory = Bump::new();
    code.each_shader(|ir, bump| {
        let (usage, mut placements, mut slots) = (usage.of(ir), placements.of(ir), slots.of(ir));
        // Tuples fragment a file, so each failure leaves more of it free.
        let mut slack = [1; MAX_FILES];
        let mut holds_flights = true;
        loop {
            // Only a shader that spills has a second round, and needs memory that can be reused.
            let bump = if slack == [1; MAX_FILES] { bump } else { &round_memory };
            let mut liveness = Liveness::compute(ir, bump);
            let mut bundles = Bundles::coalesce(ir, &liveness, &placements, bump);
            if ir.target.registers.mixed_layouts {
                waiting::hold_registers(ir, &reconvergence.of(ir), &mut liveness, &mut bundles, bump);
            }
            if holds_flights {
                bundles.hold_flights(ir, &liveness, bump);
            }
            let Some((file, limit)) = assign::assign(ir, &liveness, &bundles, &mut placements, usage, bump)
            else {
                return if ir.options.verify {
                    check::check(ir, placements.rows, slots.rows)
                } else {
                    Ok(())
                };
            };
            // A wait is cheaper than a spill.
            if std::mem::take(&mut holds_flights) && !liveness.flights.is_empty() {
                continue;
            }
            let slack = &mut slack[file];
            *slack *= 2;
            let mut spiller = Spiller { ir, placements: &mut placements, slots: &mut slots, usage, file };
            if !spiller.reduce_pressure(&liveness, limit.saturating_sub(*slack), bump) && *slack > limit {
                return Err(shortage(ir, file, limit, usage));
            }
            drop((bundles, liveness));
            round_memory.reset();
        }
    });
}

/// Says why spilling cannot make a file's `limit` registers do.
fn shortage(ir: &EditIr, file: usize, limit: u32, usage: &RegisterUse) -> Failure {
    let (name, holders) = (ir.target.registers.files[file].name, usage.holders(ir, file));
    if holders > limit {
        let cause = format!("more live scalar values and Booleans than the {name} registers can hold");
        return Failure::unsupported(cause).at(format!("they take {holders} of {}", ir.register_limit(file)));
    }
    Failure::unsupported(format!(
        "an instruction that needs more than the {limit} {name} registers that are left"
    ))
}
