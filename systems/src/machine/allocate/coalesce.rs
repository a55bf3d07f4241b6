//! Joins the two sides of moves into bundles that share their registers.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{Column, Constraint, EditIr, Operand, Placement, TypeId, ValueId};

use super::file_of;
use super::liveness::{Flight, Liveness, NONE, Segment, Transfer};

pub(super) struct Bundles<'b> {
    /// The value that each one has joined, and at which of its registers.
    parents: Column<'b, ValueId, (ValueId, u32)>,
    /// Where in `merged` a leader's first register is, once something has joined it.
    merged_at: Column<'b, ValueId, u32>,
    merged: Vec<'b, Vec<'b, Segment>>,
}

pub(super) fn alignment(ir: &EditIr, ty: TypeId) -> u32 {
    ty.register_count().next_power_of_two().min(ir.target.registers.files[ir.class_of(ty).file].alignment)
}

impl<'b> Bundles<'b> {
    pub fn coalesce(
        ir: &EditIr,
        liveness: &Liveness,
        placements: &Column<ValueId, Placement>,
        bump: &'b Bump,
    ) -> Self {
        let mut bundles = Self {
            parents: ir.table(bump, (ValueId::NONE, 0)),
            merged_at: ir.table(bump, NONE),
            merged: Vec::new_in(bump),
        };
        let is_free = |operand: Operand| placements[operand.value()].constraint != Constraint::Fixed;
        let file = |operand: Operand| file_of(ir, operand.value());
        let can_join = |transfer: &&Transfer| {
            file(transfer.destination) == file(transfer.source)
                && is_free(transfer.destination)
                && is_free(transfer.source)
        };
        let mut transfers = Vec::from_iter_in(liveness.transfers.iter().filter(can_join), bump);
        // The moves that run most often get the first chance.
        transfers.sort_unstable_by_key(|transfer| (!transfer.loop_depth, transfer.point));
        for transfer in transfers {
            let (mut wide, mut narrow) = (bundles.find(transfer.destination), bundles.find(transfer.source));
            let size = |side: (ValueId, u32)| {
                (ir.ty(side.0).register_count(), bundles.register(liveness, side.0, side.1).len())
            };
            if size(wide) < size(narrow) {
                (wide, narrow) = (narrow, wide);
            }
            let (room, narrow_type) = (ir.ty(wide.0).register_count(), ir.ty(narrow.0));
            let width = narrow_type.register_count();
            let fits =
                |offset: &u32| offset + width <= room && offset.is_multiple_of(alignment(ir, narrow_type));
            if let Some(offset) = wide.1.checked_sub(narrow.1).filter(fits)
                && wide.0 != narrow.0
                && (0..width).all(|at| {
                    can_share(
                        bundles.register(liveness, wide.0, offset + at),
                        bundles.register(liveness, narrow.0, at),
                    )
                })
            {
                bundles.join(liveness, (wide.0, room), (narrow.0, width), offset, bump);
            }
        }
        bundles
    }

    /// The leader of an operand's bundle, and the operand's first register in it.
    #[inline]
    pub fn find(&self, operand: Operand) -> (ValueId, u32) {
        let (mut value, mut offset) = (operand.value(), u32::from(operand.offset));
        while let (parent, within) = self.parents[value]
            && parent.is_some()
        {
            (value, offset) = (parent, offset + within);
        }
        (value, offset)
    }

    #[inline]
    pub fn is_leader(&self, value: ValueId) -> bool {
        self.parents[value].0.is_none()
    }

    /// Where one register of a leader's bundle is live.
    #[inline(always)]
    pub fn register<'s>(&'s self, liveness: &Liveness<'s>, leader: ValueId, register: u32) -> &'s [Segment] {
        match self.merged_at[leader] {
            NONE => liveness.segments(liveness.first_unit[leader] + register),
            first => &self.merged[(first + register) as usize],
        }
    }

    /// Tells a bundle that one register of a member is now live for longer.
    pub fn extend(&mut self, member: ValueId, register: u32, segment: Segment) {
        let (leader, offset) = self.find(member.into());
        if self.merged_at[leader] != NONE {
            insert(&mut self.merged[(self.merged_at[leader] + offset + register) as usize], segment);
        }
    }

    /// Keeps other values out of the registers that a load is filling, since a write there would wait for it.
    pub fn hold_flights(&mut self, ir: &EditIr, liveness: &Liveness, bump: &'b Bump) {
        for &Flight { destination, from, to } in liveness.flights.iter().filter(|flight| flight.to != NONE) {
            let (leader, offset) = self.find(destination);
            for register in offset..offset + u32::from(destination.width) {
                let (segments, flight) =
                    (self.register(liveness, leader, register), Segment { from, to, content: NONE });
                if !matches!(segments[overlapping(segments, flight)], [only] if only.to >= to) {
                    self.start_merging(liveness, leader, ir.ty(leader).register_count(), bump);
                    insert(&mut self.merged[(self.merged_at[leader] + register) as usize], flight);
                }
            }
        }
    }

    fn start_merging(&mut self, liveness: &Liveness, leader: ValueId, room: u32, bump: &'b Bump) {
        if self.merged_at[leader] == NONE {
            self.merged_at[leader] = self.merged.len() as u32;
            for register in 0..room {
                let own = liveness.segments(liveness.first_unit[leader] + register);
                let mut segments = Vec::with_capacity_in(own.len() + 3, bump);
                segments.extend_from_slice_copy(own);
                self.merged.push(segments);
            }
        }
    }

    fn join(
        &mut self,
        liveness: &Liveness,
        (leader, room): (ValueId, u32),
        (other, width): (ValueId, u32),
        offset: u32,
        bump: &'b Bump,
    ) {
        self.start_merging(liveness, leader, room, bump);
        for register in 0..width {
            let at = (self.merged_at[leader] + offset + register) as usize;
            let mut segments = std::mem::replace(&mut self.merged[at], Vec::new_in(bump));
            self.register(liveness, other, register)
                .iter()
                .for_each(|&segment| insert(&mut segments, segment));
            self.merged[at] = segments;
        }
        self.parents[other] = (leader, offset);
    }
}

/// The run of sorted segments that overlap `segment`.
#[inline]
fn overlapping(segments: &[Segment], segment: Segment) -> std::ops::Range<usize> {
    let first = segments.partition_point(|other| other.to <= segment.from);
    first..first + segments[first..].iter().take_while(|other| other.from < segment.to).count()
}

fn can_share(left: &[Segment], right: &[Segment]) -> bool {
    let (many, few) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    few.iter().all(|&segment| {
        many[overlapping(many, segment)]
            .iter()
            .all(|other| other.content == segment.content && other.content != NONE)
    })
}

fn insert(segments: &mut Vec<Segment>, mut segment: Segment) {
    let covered = overlapping(segments, segment);
    if covered.is_empty() {
        return segments.insert(covered.start, segment);
    }
    segment.from = segment.from.min(segments[covered.start].from);
    segment.to = segment.to.max(segments[covered.end - 1].to);
    segments[covered.start] = segment;
    segments.drain(covered.start + 1..covered.end);
}
