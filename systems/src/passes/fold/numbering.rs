//! Value numbering: finds an earlier instruction that computes the same and dominates this one.

use bumpalo::Bump;
use shoal_components::*;

use super::Folder;

/// The table forgets rather than searches further, which bounds the cost of any input.
const MOST_PROBES: usize = 8;

/// Promises that hold for a merged instruction only if both made them.
const PROMISES: Flags = Flags::PERMISSIONS
    .union(Flags::RELAXED_PRECISION)
    .union(Flags::NO_SIGNED_WRAP)
    .union(Flags::NO_UNSIGNED_WRAP);

#[derive(Clone, Copy, Default)]
struct Entry {
    /// 0 marks an empty entry.
    hash: u32,
    inst: u32,
    scope: u32,
}

pub(super) struct Numbering<'b> {
    entries: &'b mut [Entry],
    epoch: u32,
}

impl<'b> Numbering<'b> {
    pub fn new(ir: &Ir, bump: &'b Bump) -> Self {
        let size = (ir.count(Kind::Inst) + 32).next_power_of_two();
        Self { entries: bump.alloc_slice_fill_copy(size, Entry { hash: 0, inst: 0, scope: 0 }), epoch: 0 }
    }

    /// A stretch of one block in which the same lanes are active.
    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    pub fn start_epoch(&mut self) {
        self.epoch += 1;
    }
}

#[inline]
fn hash(ir: &Ir, inst: InstId, scope: u32) -> u32 {
    let mix =
        |hash: u64, word: u32| (hash.rotate_left(23) ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let Operation { op, immediate, .. } = ir.operation[inst];
    let start = u64::from(op.0) << 32 | u64::from(immediate.wrapping_add(scope << 16));
    let hash = match ir.operands(inst) {
        [left, right, ..] if op.is(Traits::COMMUTATIVE) => {
            mix(mix(start, left.payload.min(right.payload)), left.payload.max(right.payload))
        }
        operands => operands.iter().fold(start, |hash, operand| mix(hash, operand.payload)),
    };
    (hash >> 32) as u32 | 1 << 31
}

fn compute_the_same(ir: &Ir, earlier: InstId, later: InstId) -> bool {
    let essence = |inst: InstId| {
        let operation = ir.operation[inst];
        Operation { flags: operation.flags - PROMISES - Flags::NON_UNIFORM, ..operation }
    };
    let (left, right) = (ir.operands(earlier), ir.operands(later));
    let is_swapped = || {
        ir.op(later).is(Traits::COMMUTATIVE)
            && left[0] == right[1]
            && left[1] == right[0]
            && left[2..] == right[2..]
    };
    essence(earlier) == essence(later)
        && ir.result_type(earlier) == ir.result_type(later)
        && (left == right || is_swapped())
}

impl Folder<'_, '_, '_> {
    /// Only instructions with the same `scope`, an epoch or a state of memory, are merged.
    #[inline]
    pub(super) fn number(&mut self, inst: InstId, scope: u32) {
        let hash = hash(self.ir, inst, scope);
        let entries = &mut *self.numbering.entries;
        let mask = entries.len() - 1;
        let mut slot = hash as usize & mask;
        for _ in 0..MOST_PROBES {
            let entry = entries[slot];
            if entry.hash == 0 {
                break;
            }
            let earlier = InstId(entry.inst);
            if entry.hash == hash && entry.scope == scope && compute_the_same(self.ir, earlier, inst) {
                let home = self.ir.block_of(earlier);
                if self.ir.blocks[home].function != self.function
                    || !self.ir.dominates(home, self.ir.block_of(inst))
                    || self.ir.result(inst).is_none()
                {
                    break;
                }
                let broken = PROMISES - self.ir.flags(inst);
                self.ir.operation[earlier].flags -= broken;
                return self.replace(inst, self.ir.result(earlier));
            }
            slot = (slot + 1) & mask;
        }
        entries[slot] = Entry { hash, inst: inst.0, scope };
    }
}
