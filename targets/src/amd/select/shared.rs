//! Loads and stores of the workgroup's memory, two words at a time where they can be.

use arrayvec::ArrayVec;
use shoal_components::{Flags, InstId, Op, Operand};

use super::atomics::shared_atomic;
use super::grouping::alignment;
use super::memory::{Action, offset_by, put_load, sized};
use crate::amd::builder::Builder;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{OFF, VECTOR};
use crate::selection::Selected;

pub const MAX_SHARED_BYTES: u32 = 65_536;

/// The two offsets of a pair are bytes, which count words or else rows of 64 words.
pub fn pair_step([first, second]: [u32; 2]) -> Option<u32> {
    [4, 256].into_iter().find(|&step| is_in_reach(first.abs_diff(second), step) && first != second)
}

fn is_in_reach(distance: u32, step: u32) -> bool {
    distance.is_multiple_of(step) && distance / step < 256
}

/// The latest sums that this block has made for pairs: an address, what was added to it, and the result.
#[derive(Default)]
pub struct Shared(ArrayVec<(Operand, u32, Operand), 6>);

/// Whether two stores are of different words near each other.
pub fn can_pair(b: &Builder, first: InstId, second: InstId) -> bool {
    let is_word = |store| {
        b.ir.ty(b.ir.argument(store, 3)).bits() == 32
            && b.ir.immediate(store).is_multiple_of(4)
            && !b.ir.flags(store).contains(Flags::VOLATILE)
    };
    b.ir.operands(first)[..3] == b.ir.operands(second)[..3]
        && is_word(first)
        && is_word(second)
        && pair_step([first, second].map(|store| b.ir.immediate(store))).is_some()
        && alignment(b, b.ir.argument(first, 2)) >= 4
}

impl Shared {
    pub fn access(
        &mut self,
        b: &mut Builder,
        inst: InstId,
        mut offset: u32,
        action: Action,
    ) -> Selected<Operand> {
        let mut dynamic = b.source(inst, 2);
        let (Action::Load { bytes, .. } | Action::Store { bytes, .. }) = action else {
            return shared_atomic(b, dynamic, offset, action);
        };
        // An unaligned wide access is slow, where two words at once are not.
        let alignment = alignment(b, b.ir.argument(inst, 2)).min(1 << offset.trailing_zeros().min(4));
        if bytes == 8 && alignment == 4 && offset < MAX_SHARED_BYTES {
            let offsets = [offset, offset + 4];
            return Ok(match action {
                Action::Store { data, .. } => {
                    self.write_two(b, inst, offsets, [0, 1].map(|half| data.part(half, 1)))
                }
                _ => self.load_pair(b, inst, offsets),
            });
        }
        if offset >= MAX_SHARED_BYTES {
            (dynamic, offset) = (offset_by(b, dynamic, offset), 0);
        }
        let address = b.vector(dynamic);
        if let Action::Store { data, .. } = action {
            b.put(sized(SHARED_WRITES, bytes), offset, &[OFF, address, data]);
            return Ok(OFF);
        }
        let result = b.fresh(VECTOR, bytes.div_ceil(4)).written();
        Ok(put_load(b, inst, sized(SHARED_READS, bytes), offset, &[result, address]))
    }

    pub fn load_pair(&mut self, b: &mut Builder, inst: InstId, offsets: [u32; 2]) -> Operand {
        let (op, address, immediate) = self.pair(b, inst, [ds_read2_b32, ds_read2st64_b32], offsets);
        let result = b.fresh(VECTOR, 2).written();
        put_load(b, inst, op, immediate, &[result, address])
    }

    pub fn store_pair(&mut self, b: &mut Builder, stores: [InstId; 2], home: u32) {
        let words = stores.map(|store| {
            let word = b.source(store, 3);
            b.vector(word)
        });
        self.write_two(b, stores[0], stores.map(|store| b.ir.immediate(store).wrapping_add(home)), words);
    }

    fn write_two(
        &mut self,
        b: &mut Builder,
        inst: InstId,
        offsets: [u32; 2],
        words: [Operand; 2],
    ) -> Operand {
        let (op, address, immediate) = self.pair(b, inst, [ds_write2_b32, ds_write2st64_b32], offsets);
        b.put(op, immediate, &[OFF, address, words[0], words[1]]);
        OFF
    }

    /// Of the rows for each step, the one that reaches both offsets, with its address and its immediate.
    fn pair(
        &mut self,
        b: &mut Builder,
        inst: InstId,
        rows: [Op; 2],
        offsets: [u32; 2],
    ) -> (Op, Operand, u32) {
        let (dynamic, distance) = (b.source(inst, 2), offsets[1].wrapping_sub(offsets[0]) as i32);
        let step_from = |base: u32| {
            [4, 256]
                .into_iter()
                .find(|&step| offsets.iter().all(|own| is_in_reach(own.wrapping_sub(base), step)))
        };
        let (base, address) = match self.0.iter().find(|sum| sum.0 == dynamic && step_from(sum.1).is_some()) {
            _ if step_from(0).is_some() => (0, b.vector(dynamic)),
            Some(&(_, base, address)) => (base, address),
            None => {
                let base = offsets[usize::from(distance < 0)];
                let sum = offset_by(b, dynamic, base);
                if self.0.is_full() {
                    self.0.remove(0);
                }
                let address = b.vector(sum);
                self.0.push((dynamic, base, address));
                (base, address)
            }
        };
        let step = step_from(base).expect("the offsets are a pair's");
        let [first, second] = offsets.map(|offset| offset.wrapping_sub(base) / step);
        (rows[usize::from(step > 4)], address, first | second << 8)
    }
}
