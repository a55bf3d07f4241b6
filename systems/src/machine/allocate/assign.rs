//! Gives each bundle the lowest registers that are free wherever it lives: fixed values first,
//! then what is copied from them, then tuples, and single registers last, to fill the gaps.

use arrayvec::ArrayVec;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::target::{RegisterFiles, RegisterUse, file};
use shoal_components::*;

use super::Bank;
use super::coalesce::{Bundles, alignment};
use super::liveness::Liveness;
use super::occupancy::Occupancy;

const UNPLACED: u16 = u16::MAX;
/// A mask that lives for at most this many points may take the preferred registers.
const SHORT_MASK: u32 = 12;

/// Returns the bank that ran out, if one did, and how many registers it offered.
pub(super) fn assign(
    ir: &EditIr,
    liveness: &Liveness,
    bundles: &Bundles,
    placements: &mut Column<ValueId, Placement>,
    files: &RegisterFiles,
    usage: &mut RegisterUse,
    bump: &Bump,
) -> Option<(Bank, u32)> {
    let limits = [files.wave_registers, files.lane_registers.saturating_sub(usage.reserved_registers(files))];
    let reserved = if usage.uses_scratch { usage.scratch_registers } else { 0 };
    let mut assigner = Assigner {
        ir,
        liveness,
        bundles,
        placements,
        files,
        bump,
        limits,
        reserved,
        groups: Default::default(),
        used: [0; 2],
    };
    if let Err(bank) = assigner.run() {
        return Some((
            bank,
            limits[bank as usize] - if bank == Bank::Wave { reserved.count_ones() } else { 0 },
        ));
    }
    usage.wave_registers = assigner.used[0].max(64 - reserved.leading_zeros());
    usage.lane_registers = assigner.used[1];
    None
}

struct Assigner<'s, 'a, 'p> {
    ir: &'s EditIr<'a>,
    liveness: &'s Liveness<'s>,
    bundles: &'s Bundles<'s>,
    placements: &'s mut Column<'p, ValueId, Placement>,
    files: &'s RegisterFiles,
    bump: &'s Bump,
    limits: [u32; 2],
    reserved: u64,
    /// For each bank, its registers in groups of 64. No tuple straddles two.
    groups: [ArrayVec<Occupancy<'s>, 4>; 2],
    used: [u32; 2],
}

impl Assigner<'_, '_, '_> {
    fn run(&mut self) -> Result<(), Bank> {
        let (liveness, bundles) = (self.liveness, self.bundles);
        for &value in &liveness.values {
            match self.placements[value] {
                Placement { constraint: Constraint::Fixed, register, .. } => {
                    self.place(value, register.into())
                }
                _ => self.placements[value].register = UNPLACED,
            }
        }
        for transfer in &liveness.transfers {
            let (source, destination) = (transfer.source, transfer.destination);
            if self.placements[source.value()].constraint == Constraint::Fixed {
                self.follow(source, destination);
            }
        }
        let [mut wide, mut narrow, mut single, mut members] =
            std::array::from_fn(|_| Vec::with_capacity_in(liveness.values.len(), self.bump));
        for &value in &liveness.values {
            match self.ir.ty(value).register_count() {
                _ if !bundles.is_leader(value) => members.push(value),
                _ if self.placements[value].register != UNPLACED => {}
                1 => single.push(value),
                ..=4 => narrow.push(value),
                _ => wide.push(value),
            }
        }
        for leaders in [wide, narrow, single] {
            for &leader in &leaders {
                let register = self.choose(leader).ok_or(Bank::of(self.ir.ty(leader)))?;
                self.place(leader, register);
            }
        }
        for &value in &members {
            let (leader, offset) = bundles.find(value.into());
            self.placements[value].register = self.placements[leader].register + offset as u16;
        }
        Ok(())
    }

    /// Puts the bundle of `follower` where the move from `fixed` has nothing to do, if it fits there.
    fn follow(&mut self, fixed: Operand, follower: Operand) {
        let (leader, offset) = self.bundles.find(follower);
        let ty = self.ir.ty(leader);
        let wanted = (u32::from(self.placements[fixed.value()].register) + u32::from(fixed.offset))
            .checked_sub(offset);
        if let Some(register) = wanted
            && self.placements[leader].register == UNPLACED
            && Bank::of(ty) == Bank::of(self.ir.ty(fixed.value()))
            && self.fits(leader, register)
        {
            self.place(leader, register);
        }
    }

    fn fits(&mut self, leader: ValueId, register: u32) -> bool {
        let ty = self.ir.ty(leader);
        let is_preferred =
            self.files.preferred_mask == Some(register as u16) && ty.register_file() == file::MASK;
        let allowed = if is_preferred { u64::MAX } else { self.allowed(Bank::of(ty), register / 64) };
        self.free_starts(leader, register / 64, allowed) >> (register % 64) & 1 == 1
    }

    #[inline]
    fn choose(&mut self, leader: ValueId) -> Option<u32> {
        let ty = self.ir.ty(leader);
        if ty.register_file() == file::MASK
            && let Some(preferred) = self.files.preferred_mask
            && matches!(self.bundles.register(self.liveness, leader, 0), [only] if only.to - only.from <= SHORT_MASK)
            && self.fits(leader, preferred.into())
        {
            return Some(preferred.into());
        }
        let bank = Bank::of(ty);
        (0..self.limits[bank as usize].div_ceil(64)).find_map(|group| {
            let starts = self.free_starts(leader, group, self.allowed(bank, group));
            (starts != 0).then(|| group * 64 + starts.trailing_zeros())
        })
    }

    #[inline]
    fn allowed(&self, bank: Bank, group: u32) -> u64 {
        let count = self.limits[bank as usize].saturating_sub(group * 64);
        let reserved = if bank == Bank::Wave && group == 0 { self.reserved } else { 0 };
        !u64::MAX.unbounded_shl(count) & !reserved
    }

    /// The registers of a group at which the bundle could start.
    #[inline]
    fn free_starts(&self, leader: ValueId, group: u32, allowed: u64) -> u64 {
        let ty = self.ir.ty(leader);
        let occupancy = self.groups[Bank::of(ty) as usize].get(group as usize);
        let mut starts = u64::MAX / ((1 << alignment(ty, self.files)) - 1);
        for register in 0..ty.register_count() {
            let segments = self.bundles.register(self.liveness, leader, register);
            starts &= (allowed & !occupancy.map_or(0, |occupancy| occupancy.taken(segments)))
                .unbounded_shr(register);
        }
        starts
    }

    #[inline]
    fn place(&mut self, leader: ValueId, first: u32) {
        let ty = self.ir.ty(leader);
        let bank = Bank::of(ty) as usize;
        let groups = &mut self.groups[bank];
        while groups.len() <= first as usize / 64 {
            groups.push(Occupancy::new(self.liveness.points, self.bump));
        }
        for register in 0..ty.register_count() {
            let segments = self.bundles.register(self.liveness, leader, register);
            groups[first as usize / 64].take(segments, 1 << ((first + register) % 64));
        }
        self.placements[leader].register = first as u16;
        if first < self.limits[bank] {
            self.used[bank] = self.used[bank].max(first + ty.register_count());
        }
    }
}
