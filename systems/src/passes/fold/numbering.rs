//! Value numbering: finds an earlier instruction that computes the same and dominates this one.

use bumpalo::Bump;
use shoal_components::{EditIr, Flags, InstId, Kind, Operand, Operation};

use super::{Folder, commutes};

/// The table forgets rather than searches further, which bounds the cost of any input. No real shader may get
/// that far, or its code would depend on how its values are numbered, and so on its debug information.
const MOST_PROBES: usize = 64;

/// Promises that hold for a merged instruction only if both made them.
const PROMISES: Flags = Flags::PERMISSIONS
    .union(Flags::RELAXED_PRECISION)
    .union(Flags::NO_SIGNED_WRAP)
    .union(Flags::NO_UNSIGNED_WRAP);

#[derive(Clone, Copy)]
struct Entry {
    /// 0 marks an empty entry.
    hash: u32,
    inst: u32,
}

/// What an instruction is to an earlier one with its hash.
enum Kinship {
    Different,
    /// They are equal, but the earlier one cannot stand for it.
    Elsewhere,
    Merged,
}

pub(super) struct Numbering<'b> {
    entries: &'b mut [Entry],
    /// How many more entries it takes before it grows.
    room: usize,
    epoch: u32,
}

impl<'b> Numbering<'b> {
    /// Removed instructions keep their rows, so most shaders need far fewer entries than they have rows.
    pub fn new(ir: &EditIr, bump: &'b Bump) -> Self {
        Self::with_size((ir.count(Kind::Inst) / 2 + 64).next_power_of_two(), bump)
    }

    fn with_size(size: usize, bump: &'b Bump) -> Self {
        let entries = bump.alloc_slice_fill_copy(size, Entry { hash: 0, inst: 0 });
        Self { entries, room: size / 2, epoch: 0 }
    }

    #[cold]
    fn grow(&mut self, bump: &'b Bump) {
        let larger = Self { epoch: self.epoch, ..Self::with_size(self.entries.len() * 4, bump) };
        let old = std::mem::replace(self, larger).entries;
        let mask = self.entries.len() - 1;
        for entry in old.iter().filter(|entry| entry.hash != 0) {
            let mut slots = (0..MOST_PROBES).map(|probe| (entry.hash as usize + probe) & mask);
            if let Some(slot) = slots.find(|&slot| self.entries[slot].hash == 0) {
                self.entries[slot] = *entry;
            }
        }
        self.room -= old.len() / 2;
    }

    /// A stretch of one block in which the same lanes are active.
    #[inline]
    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    pub fn start_epoch(&mut self) {
        self.epoch += 1;
    }
}

/// For instructions that compute the same, equal hashes mean equal scopes.
#[inline(always)]
fn hash(Operation { op, immediate, .. }: Operation, operands: &[Operand], scope: u32) -> u32 {
    let mix = |hash: u64, word: u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let start = mix(0, u64::from(immediate) << 16 | u64::from(op.0));
    let hash = match operands {
        // The first two may be swapped in an equal instruction.
        [left, right, rest @ ..] => {
            let pair =
                u64::from(left.payload.min(right.payload)) << 32 | u64::from(left.payload.max(right.payload));
            match rest {
                [] => mix(start, pair),
                [third] => mix(mix(start, pair), third.payload.into()),
                _ => rest.iter().fold(mix(start, pair), |hash, operand| mix(hash, operand.payload.into())),
            }
        }
        [only] => mix(start, only.payload.into()),
        [] => start,
    };
    ((hash >> 32) as u32).wrapping_add(scope.wrapping_mul(0x9e37_79b9)) | 1 << 31
}

#[inline]
fn compute_the_same(ir: &EditIr, earlier: InstId, later: InstId) -> bool {
    let essence = |inst: InstId| {
        let operation = ir.operation[inst];
        Operation { flags: operation.flags - PROMISES - Flags::NON_UNIFORM, ..operation }
    };
    let (left, right) = (ir.operands(earlier), ir.operands(later));
    let is_swapped = || {
        commutes(ir, ir.op(later)) && left[0] == right[1] && left[1] == right[0] && left[2..] == right[2..]
    };
    essence(earlier) == essence(later)
        && ir.result_type(earlier) == ir.result_type(later)
        && (left == right || is_swapped())
}

impl Folder<'_, '_, '_> {
    /// Only instructions with the same `scope`, an epoch or a state of memory, are merged.
    #[inline(always)]
    pub(super) fn number(&mut self, inst: InstId, scope: u32) {
        let (operation, result) = (self.ir.operation[inst], self.ir.result(inst));
        let hash = hash(operation, self.ir.operands(inst), scope);
        self.shapes.note_result(result, operation.op);
        let mask = self.numbering.entries.len() - 1;
        let mut slot = hash as usize & mask;
        for _ in 0..MOST_PROBES {
            let entry = self.numbering.entries[slot];
            if entry.hash == 0 {
                break;
            }
            if entry.hash == hash {
                match self.merge(InstId(entry.inst), inst) {
                    Kinship::Merged => return,
                    Kinship::Elsewhere => break,
                    Kinship::Different => {}
                }
            }
            slot = (slot + 1) & mask;
        }
        self.numbering.entries[slot] = Entry { hash, inst: inst.0 };
        self.numbering.room -= 1;
        if self.numbering.room == 0 {
            self.numbering.grow(self.bump);
        }
    }

    #[inline(never)]
    fn merge(&mut self, earlier: InstId, inst: InstId) -> Kinship {
        if !compute_the_same(self.ir, earlier, inst) {
            return Kinship::Different;
        }
        let (home, block) = (self.ir.block_of(earlier), self.ir.block_of(inst));
        let is_available =
            home == block || self.ir.blocks[home].function == self.function && self.ir.dominates(home, block);
        if !is_available || self.ir.result(inst).is_none() {
            return Kinship::Elsewhere;
        }
        let broken = PROMISES - self.ir.flags(inst);
        self.ir.operation[earlier].flags -= broken;
        self.replace(inst, self.ir.result(earlier));
        Kinship::Merged
    }
}
