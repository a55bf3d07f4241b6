//! Gives each bundle the lowest registers that are free wherever it lives: fixed values first,
//! then what is copied from them or to a lane's, then tuples, and single registers last, to fill the gaps. Most of those
//! live in one stretch, and are placed in a sweep that leaves no marks.

use arrayvec::ArrayVec;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::registers::{MAX_FILES, RegisterUse};
use shoal_components::{Column, Constraint, EditIr, Operand, Placement, ValueId};

use super::coalesce::{Bundles, alignment};
use super::liveness::{Liveness, Segment};
use super::occupancy::Occupancy;
use super::{file_of, is_per_lane};

const UNPLACED: u16 = u16::MAX;
const MAX_GROUPS: usize = 8;
/// A value that lives for at most this many points may take the preferred registers.
const SHORT_MASK: u32 = 12;

/// Returns the file that ran out, if one did, and how many registers it offered.
pub(super) fn assign(
    ir: &EditIr,
    liveness: &Liveness,
    bundles: &Bundles,
    placements: &mut Column<ValueId, Placement>,
    usage: &mut RegisterUse,
    bump: &Bump,
) -> Option<(usize, u32)> {
    let (mut limits, mut reserved) = ([0; MAX_FILES], [0; MAX_FILES]);
    for file in 0..ir.target.registers.files.len() {
        limits[file] = ir.register_limit(file).saturating_sub(usage.reserved(ir, file));
        reserved[file] = if usage.uses_scratch { usage.files[file].for_scratch } else { 0 };
    }
    let (groups, used) = (Default::default(), reserved.map(|kept| u64::BITS - kept.leading_zeros()));
    let turns = usage.files.map(|file| Turns {
        all: if ir.target.has_bundles { !u64::MAX.unbounded_shl(file.affordable) } else { 0 },
        due: 0,
    });
    let mut assigner =
        Assigner { ir, liveness, bundles, placements, bump, limits, reserved, groups, turns, used };
    if let Err(file) = assigner.run() {
        return Some((file, limits[file] - reserved[file].count_ones()));
    }
    usage.files.iter_mut().zip(assigner.used).for_each(|(file, used)| file.allocated = used);
    usage.is_allocated = true;
    None
}

/// The registers that take turns, and those of them that have not had theirs.
struct Turns {
    all: u64,
    due: u64,
}

impl Turns {
    /// Narrows a group's free registers, so that the lowest is the one whose turn it is.
    #[inline]
    fn take(&mut self, group: u32, free: u64) -> u64 {
        if free & self.all == 0 || group > 0 {
            return free;
        }
        let free = free & if free & self.due != 0 { self.due } else { self.all };
        self.due = self.all & (u64::MAX << 1) << free.trailing_zeros();
        free
    }
}

struct Assigner<'s, 'a, 'p> {
    ir: &'s EditIr<'a>,
    liveness: &'s Liveness<'s>,
    bundles: &'s Bundles<'s>,
    placements: &'s mut Column<'p, ValueId, Placement>,
    bump: &'s Bump,
    limits: [u32; MAX_FILES],
    reserved: [u64; MAX_FILES],
    /// For each file, its registers in groups of 64. No tuple straddles two.
    groups: [ArrayVec<Occupancy<'s>, MAX_GROUPS>; MAX_FILES],
    turns: [Turns; MAX_FILES],
    used: [u32; MAX_FILES],
}

impl Assigner<'_, '_, '_> {
    fn run(&mut self) -> Result<(), usize> {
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
            } else if self.placements[destination.value()].constraint == Constraint::Fixed
                && is_per_lane(self.ir, file_of(self.ir, destination.value()))
            {
                self.follow(destination, source);
            }
        }
        let [mut wide, mut narrow, mut single, mut members] =
            std::array::from_fn(|_| Vec::with_capacity_in(liveness.values.len(), self.bump));
        let (mut swept, mut latest) = (Vec::with_capacity_in(liveness.values.len(), self.bump), 0);
        for &value in &liveness.values {
            let ty = self.ir.ty(value);
            match ty.register_count() {
                _ if !bundles.is_leader(value) => members.push(value),
                _ if self.placements[value].register != UNPLACED => {}
                1 => match (bundles.register(liveness, value, 0), self.ir.class_of(ty)) {
                    ([life], class) if life.from >= latest && class.preferred.is_none() => {
                        latest = life.from;
                        swept.push((value, class.file, life));
                    }
                    _ => single.push(value),
                },
                ..=4 => narrow.push(value),
                _ => wide.push(value),
            }
        }
        for leaders in [wide, narrow, single] {
            for &leader in &leaders {
                let register = self.choose(leader).ok_or(file_of(self.ir, leader))?;
                self.place(leader, register);
            }
        }
        (0..self.ir.target.registers.files.len())
            .try_for_each(|file| self.sweep(file, &swept).ok_or(file))?;
        for &value in &members {
            let (leader, offset) = bundles.find(value.into());
            self.placements[value].register = self.placements[leader].register + offset as u16;
        }
        Ok(())
    }

    /// Places one file's share of single registers, which come in the order in which their lives start.
    fn sweep(&mut self, file: usize, lives: &[(ValueId, usize, &Segment)]) -> Option<()> {
        // For each group: the registers that are free now, those that become so at each point, and the point reached.
        let mut groups: ArrayVec<(u64, &mut [u64], usize), MAX_GROUPS> = ArrayVec::new();
        for &(value, _, life) in lives.iter().filter(|life| life.1 == file) {
            let register = (0..self.limits[file].div_ceil(64)).find_map(|group| {
                if groups.len() == group as usize {
                    let freed = self.bump.alloc_slice_fill_copy(self.liveness.points as usize + 1, 0);
                    groups.push((self.allowed(file, group), freed, 0));
                }
                let (free, freed, reached) = &mut groups[group as usize];
                let passed = std::mem::replace(reached, life.from as usize + 1)..life.from as usize + 1;
                *free = freed[passed].iter().fold(*free, |free, more| free | more);
                let marked = self.groups[file].get(group as usize);
                let usable = *free & !marked.map_or(0, |marked| marked.taken(std::slice::from_ref(life)));
                let usable = self.turns[file].take(group, usable);
                let lowest = usable & usable.wrapping_neg();
                *free &= !lowest;
                freed[life.to as usize] |= lowest;
                (usable != 0).then(|| group * 64 + usable.trailing_zeros())
            })?;
            self.placements[value].register = register as u16;
            self.used[file] = self.used[file].max(register + 1);
        }
        Some(())
    }

    /// Puts the bundle of `follower` where the move from or to `fixed` has nothing to do, if it fits there.
    fn follow(&mut self, fixed: Operand, follower: Operand) {
        let (leader, offset) = self.bundles.find(follower);
        let ty = self.ir.ty(leader);
        let wanted = (u32::from(self.placements[fixed.value()].register) + u32::from(fixed.offset))
            .checked_sub(offset);
        if let Some(register) = wanted
            && self.placements[leader].register == UNPLACED
            && self.ir.class_of(ty).file == file_of(self.ir, fixed.value())
            && self.fits(leader, register)
        {
            self.place(leader, register);
        }
    }

    fn fits(&mut self, leader: ValueId, register: u32) -> bool {
        let ty = self.ir.ty(leader);
        let is_preferred = self.ir.class_of(ty).preferred == Some(register as u16);
        let allowed =
            if is_preferred { u64::MAX } else { self.allowed(self.ir.class_of(ty).file, register / 64) };
        self.free_starts(leader, register / 64, allowed) >> (register % 64) & 1 == 1
    }

    #[inline]
    fn choose(&mut self, leader: ValueId) -> Option<u32> {
        let ty = self.ir.ty(leader);
        if let Some(preferred) = self.ir.class_of(ty).preferred
            && matches!(self.bundles.register(self.liveness, leader, 0), [only] if only.to - only.from <= SHORT_MASK)
            && self.fits(leader, preferred.into())
        {
            return Some(preferred.into());
        }
        let file = self.ir.class_of(ty).file;
        (0..self.limits[file].div_ceil(64)).find_map(|group| {
            let starts = self.free_starts(leader, group, self.allowed(file, group));
            let starts = self.turns[file].take(group, starts);
            (starts != 0).then(|| group * 64 + starts.trailing_zeros())
        })
    }

    #[inline]
    fn allowed(&self, file: usize, group: u32) -> u64 {
        let count = self.limits[file].saturating_sub(group * 64);
        let reserved = if group == 0 { self.reserved[file] } else { 0 };
        !u64::MAX.unbounded_shl(count) & !reserved
    }

    /// The registers of a group at which the bundle could start.
    #[inline]
    fn free_starts(&self, leader: ValueId, group: u32, allowed: u64) -> u64 {
        let ty = self.ir.ty(leader);
        let occupancy = self.groups[self.ir.class_of(ty).file].get(group as usize);
        let mut starts = u64::MAX / ((1 << alignment(self.ir, ty)) - 1);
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
        let file = self.ir.class_of(ty).file;
        let groups = &mut self.groups[file];
        while groups.len() <= first as usize / 64 {
            groups.push(Occupancy::new(self.liveness.points, self.bump));
        }
        for register in 0..ty.register_count() {
            let segments = self.bundles.register(self.liveness, leader, register);
            groups[first as usize / 64].take(segments, 1 << ((first + register) % 64));
        }
        self.placements[leader].register = first as u16;
        if first < self.limits[file] {
            self.used[file] = self.used[file].max(first + ty.register_count());
        }
    }
}
