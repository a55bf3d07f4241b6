//! Atomics and barriers.

use arrayvec::ArrayVec;

use super::memory::Action;
use super::*;
use crate::selection::places::Space;

/// The variant of an atomic, in the families of buffers, images and global memory.
pub(super) fn atomic_variant(op: Op, words: u32) -> Selected<u32> {
    let variant = match op {
        Op::AtomicExchange => 0,
        Op::AtomicCompareExchange => 1,
        _ if op.is_in(class::INTEGER_ATOMIC) => 2 + u32::from(op.0 - Op::AtomicAdd.0),
        _ => return Err(Failure::internal(format!("{op:?} has no instruction"))),
    };
    Ok((variant + if words == 2 { ATOMIC_X2 } else { 0 }) << field::VARIANT_SHIFT)
}

impl Selector<'_, '_, '_> {
    pub(super) fn atomic(&mut self, inst: InstId) -> Selected<Operand> {
        let (op, result) = (Op(self.ir.operand(inst, 3).payload as u16), self.ir.result(inst));
        let ty = self.ir.ty(result);
        if ty.bits() < 32 {
            return Err(Failure::unsupported(format!("{}-bit atomics", ty.bits())));
        }
        let values: ArrayVec<Operand, 2> =
            (4..self.ir.operands(inst).len()).map(|position| self.source(inst, position)).collect();
        if op >= Op::AtomicFAdd
            && (self.space(inst) != Space::Shared || (op, ty) == (Op::AtomicFAdd, TypeId::F64))
        {
            let offset = self.ir.immediate(inst);
            return self.float_atomic(op, values[0], |this, data| {
                this.access(
                    inst,
                    offset,
                    Action::Atomic { op: Op::AtomicCompareExchange, data, words: words(ty), returns: true },
                )
            });
        }
        let data = self.gather(file::LANE, &values);
        self.access(
            inst,
            self.ir.immediate(inst),
            Action::Atomic { op, data, words: words(ty), returns: self.ir.uses[result].0 > 0 },
        )
    }

    /// Retries `exchange`, which takes the new value and the expected one, until each lane has succeeded.
    pub(super) fn float_atomic(
        &mut self,
        op: Op,
        value: Operand,
        exchange: impl FnOnce(&mut Self, Operand) -> Selected<Operand>,
    ) -> Selected<Operand> {
        let by_width = [[v_add_f32, v_add_f64], [v_min_f32, v_min_f64], [v_max_f32, v_max_f64]]
            [usize::from(op.0 - Op::AtomicFAdd.0)];
        self.release_helpers();
        let (helpers, seen) = (
            self.helper_lanes(),
            self.own_copy(file::LANE, if value.width == 2 { NO_LANES } else { literal(0) }),
        );
        self.placements[seen.value()].constraint = Constraint::Pinned;
        self.until_no_lane_is_left(|this| {
            let new = this.valu(by_width[usize::from(value.width) - 1], &[value, seen]);
            let data = this.gather(file::LANE, &[new, seen]);
            let found = exchange(this, data)?;
            let mut done = this.compare_words(Op::IEq, found, seen);
            if helpers != NO_LANES {
                done = this.mask_operation(s_or_b64, &[done, helpers]);
            }
            this.copy(seen, found);
            this.salu_to(EXEC, s_andn2_b64, &[EXEC, done]);
            Ok(seen)
        })
    }

    pub(super) fn shared_atomic(
        &mut self,
        dynamic: Operand,
        offset: u32,
        action: Action,
    ) -> Selected<Operand> {
        let Action::Atomic { op, data, words, returns } = action else { return Ok(OFF) };
        let variant = match op {
            Op::AtomicExchange => 13,
            Op::AtomicCompareExchange => 16,
            Op::AtomicFAdd => 21,
            Op::AtomicFMin => 18,
            Op::AtomicFMax => 19,
            _ => [0, 1, 5, 7, 6, 8, 9, 10, 11][usize::from(op.0 - Op::AtomicAdd.0)],
        };
        let returns = returns || op == Op::AtomicExchange;
        let variant =
            variant + if returns { DS_ATOMIC_RETURNS } else { 0 } + if words == 2 { DS_ATOMIC_64 } else { 0 };
        let address = self.offset_by(dynamic, offset & !0xffff);
        let result = if returns { self.fresh(file::LANE, words).written() } else { OFF };
        let mut operands: ArrayVec<Operand, 4> = [result, self.vector(address)].into_iter().collect();
        // Here the comparator comes first.
        operands.extend(
            (0..u32::from(data.width) / words).rev().map(|position| data.part(position * words, words)),
        );
        self.put(ds_atomic, variant << field::VARIANT_SHIFT | offset & 0xffff, &operands);
        Ok(machine::bare(result))
    }

    pub(super) fn barrier(&mut self, inst: InstId, op: Op) -> Selected {
        use spirv::{MemorySemantics as Semantics, Scope};
        let first = usize::from(op == Op::ControlBarrier);
        let scope = self.constant_argument(inst, first).and_then(Scope::from_u32).unwrap_or(Scope::Device);
        let semantics =
            self.constant_argument(inst, first + 1).map_or(Semantics::all(), Semantics::from_bits_truncate);
        let has_many_waves = self.ir.shader.stage == Stage::Compute
            && self.interface.workgroup_size.iter().product::<u32>() > 64;
        let meets =
            first == 1 && has_many_waves && self.constant_argument(inst, 0) != Some(Scope::Subgroup as u32);
        let leaves_group = !matches!(scope, Scope::Workgroup | Scope::Subgroup | Scope::Invocation);
        let orders_global =
            leaves_group && semantics.intersects(Semantics::UNIFORM_MEMORY | Semantics::IMAGE_MEMORY);
        // One wave's accesses to one kind of memory stay in order, so it need not wait for itself.
        let waits = meets || orders_global || has_many_waves && (leaves_group || scope == Scope::Workgroup);
        self.put(fence, u32::from(waits), &[]);
        if meets {
            self.put(s_barrier, 0, &[]);
        }
        if orders_global
            && semantics.intersects(
                Semantics::ACQUIRE | Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT,
            )
        {
            self.put(buffer_wbinvl1_vol, 0, &[]);
        }
        Ok(())
    }
}
