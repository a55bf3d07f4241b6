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
mod spill;
mod waiting;

use bumpalo::Bump;
use shoal_components::storage::{PerShader, Reads, Writes};
use shoal_components::target::{RegisterFiles, RegisterUse, file};
use shoal_components::view::EditCode;
use shoal_components::*;

use coalesce::Bundles;
use liveness::Liveness;
use spill::Spiller;

/// The two sets of registers that values compete for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bank {
    Wave,
    Lane,
}

impl Bank {
    #[inline]
    fn of(ty: TypeId) -> Self {
        if file::is_per_lane(ty.register_file()) { Self::Lane } else { Self::Wave }
    }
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
        let files = RegisterFiles { lane_registers: ir.lane_register_limit(), ..ir.target.registers };
        // Tuples fragment a file, so each failure leaves more of it free.
        let mut slack = [1; 2];
        loop {
            // Only a shader that spills has a second round, and needs memory that can be reused.
            let bump = if slack == [1; 2] { bump } else { &round_memory };
            let mut liveness = Liveness::compute(ir, bump);
            let mut bundles = Bundles::coalesce(ir, &liveness, &placements, &files, bump);
            if files.mixed_layouts {
                waiting::hold_registers(ir, &reconvergence.of(ir), &mut liveness, &mut bundles, bump);
            }
            let Some((bank, limit)) =
                assign::assign(ir, &liveness, &bundles, &mut placements, &files, usage, bump)
            else {
                return if ir.options.verify {
                    check::check(ir, placements.rows, slots.rows)
                } else {
                    Ok(())
                };
            };
            let slack = &mut slack[bank as usize];
            *slack *= 2;
            let mut spiller = Spiller { ir, placements: &mut placements, slots: &mut slots, usage, bank };
            if !spiller.reduce_pressure(&liveness, limit.saturating_sub(*slack), bump) && *slack > limit {
                return Err(shortage(bank, limit, usage, &files));
            }
            drop((bundles, liveness));
            round_memory.reset();
        }
    });
}

/// Says why spilling cannot make a bank's `limit` registers do.
fn shortage(bank: Bank, limit: u32, usage: &RegisterUse, files: &RegisterFiles) -> Failure {
    if bank == Bank::Lane && usage.holder_registers(files) > limit {
        let cause = "more live scalar values and Booleans than the vector registers can hold";
        let (slots, registers) = (usage.wave_slots, files.lane_registers);
        return Failure::unsupported(cause)
            .at(format!("{slots} scalar registers are spilled, {} to each of {registers}", files.lanes));
    }
    let kind = if bank == Bank::Lane { "vector" } else { "scalar" };
    Failure::unsupported(format!(
        "an instruction that needs more than the {limit} {kind} registers that are left"
    ))
}
