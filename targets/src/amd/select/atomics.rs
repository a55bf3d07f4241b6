//! Atomics and barriers.

use arrayvec::ArrayVec;
use shoal_components::{Failure, InstId, Op, Operand, Stage, TypeId};

use super::conditions::compare_words;
use super::memory::{Action, Memory, offset_by};
use crate::amd::builder::{Builder, bare, words};
use crate::amd::chips::Generation;
use crate::amd::isa::Format;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{EXEC, NO_LANES, OFF, VECTOR, literal};
use crate::selection::Selected;
use crate::selection::places::Space;

/// From the lists for one and for two words. Those of shared memory have an order of their own.
pub fn atomic_row<const N: usize>(lists: [[Op; N]; 2], op: Op, words: u32) -> Selected<Op> {
    const INTEGER: [Op; 10] = [
        Op::AtomicCompareExchange,
        Op::AtomicAdd,
        Op::AtomicSub,
        Op::AtomicSMin,
        Op::AtomicUMin,
        Op::AtomicSMax,
        Op::AtomicUMax,
        Op::AtomicAnd,
        Op::AtomicOr,
        Op::AtomicXor,
    ];
    let (first, last): (&[Op], &[Op]) = match row(lists[0][0]).format {
        Format::Ds => (&[], &[Op::AtomicFMin, Op::AtomicFMax, Op::AtomicExchange]),
        _ => (&[Op::AtomicExchange], &[]),
    };
    let found =
        first.iter().chain(&INTEGER).chain(last).zip(lists[words as usize - 1]).find(|row| *row.0 == op);
    found.map(|row| row.1).ok_or_else(|| Failure::internal(format!("{op:?} has no instruction")))
}

pub fn atomic<'b>(b: &mut Builder<'b, '_>, memory: &mut Memory<'b>, inst: InstId) -> Selected<Operand> {
    let (op, result) = (Op(b.ir.operand(inst, 3).payload as u16), b.ir.result(inst));
    let ty = b.ir.ty(result);
    if ty.bits() < 32 {
        return Err(Failure::unsupported(format!("{}-bit atomics", ty.bits())));
    }
    let values: ArrayVec<Operand, 2> =
        (4..b.ir.operands(inst).len()).map(|position| b.source(inst, position)).collect();
    if matches!(op, Op::AtomicFAdd | Op::AtomicFMin | Op::AtomicFMax)
        && (b.space(inst) != Space::Shared || (op, ty) == (Op::AtomicFAdd, TypeId::F64))
    {
        let offset = b.ir.immediate(inst);
        return float_atomic(b, op, values[0], |b, data| {
            memory.access(
                b,
                inst,
                offset,
                Action::Atomic { op: Op::AtomicCompareExchange, data, words: words(ty), returns: true },
            )
        });
    }
    let data = b.gather(VECTOR, &values);
    memory.access(
        b,
        inst,
        b.ir.immediate(inst),
        Action::Atomic { op, data, words: words(ty), returns: b.ir.uses[result].0 > 0 },
    )
}

/// Retries `exchange`, which takes the new value and the expected one, until each lane has succeeded.
pub fn float_atomic<'b, 'a>(
    b: &mut Builder<'b, 'a>,
    op: Op,
    value: Operand,
    exchange: impl FnOnce(&mut Builder<'b, 'a>, Operand) -> Selected<Operand>,
) -> Selected<Operand> {
    let by_width = match op {
        Op::AtomicFAdd => [v_add_f32, v_add_f64],
        Op::AtomicFMin => [v_min_f32, v_min_f64],
        _ => [v_max_f32, v_max_f64],
    };
    b.release_helpers();
    let (helpers, seen) =
        (b.helper_lanes(), b.own_copy(VECTOR, if value.width == 2 { NO_LANES } else { literal(0) }));
    b.pin(seen);
    b.until_no_lane_is_left(|b| {
        let new = b.valu(by_width[usize::from(value.width) - 1], &[value, seen]);
        let data = b.gather(VECTOR, &[new, seen]);
        let found = exchange(b, data)?;
        let mut done = compare_words(b, Op::IEq, found, seen);
        if helpers != NO_LANES {
            done = b.mask_operation(s_or_b64, &[done, helpers]);
        }
        b.copy(seen, found);
        b.salu_to(EXEC, s_andn2_b64, &[EXEC, done]);
        Ok(seen)
    })
}

pub fn shared_atomic(b: &mut Builder, dynamic: Operand, offset: u32, action: Action) -> Selected<Operand> {
    let Action::Atomic { op, data, words, returns } = action else { return Ok(OFF) };
    let returns = returns || op == Op::AtomicExchange;
    let row = match op {
        Op::AtomicFAdd => {
            if returns {
                ds_add_rtn_f32
            } else {
                ds_add_f32
            }
        }
        _ if returns => atomic_row([RETURNING_SHARED_ATOMICS, WIDE_RETURNING_SHARED_ATOMICS], op, words)?,
        _ => atomic_row([SHARED_ATOMICS, WIDE_SHARED_ATOMICS], op, words)?,
    };
    let address = offset_by(b, dynamic, offset & !0xffff);
    let result = if returns { b.fresh(VECTOR, words).written() } else { OFF };
    let mut operands: ArrayVec<Operand, 4> = [result, b.vector(address)].into_iter().collect();
    // Until RDNA3 the comparator comes first here.
    operands.extend((0..u32::from(data.width) / words).map(|position| data.part(position * words, words)));
    if !b.wave.is_since(Generation::Rdna3) {
        operands[2..].reverse();
    }
    b.put(row, offset & 0xffff, &operands);
    Ok(bare(result))
}

pub fn barrier(b: &mut Builder, inst: InstId, op: Op) -> Selected {
    use spirv::{MemorySemantics as Semantics, Scope};
    let first = usize::from(op == Op::ControlBarrier);
    let scope = b.constant_argument(inst, first).and_then(Scope::from_u32).unwrap_or(Scope::Device);
    let semantics =
        b.constant_argument(inst, first + 1).map_or(Semantics::all(), Semantics::from_bits_truncate);
    let has_many_waves = b.ir.shader.stage == Stage::Compute && b.ir.shader.invocations() > b.wave.lanes;
    let meets = first == 1 && has_many_waves && b.constant_argument(inst, 0) != Some(Scope::Subgroup as u32);
    let leaves_group = !matches!(scope, Scope::Workgroup | Scope::Subgroup | Scope::Invocation);
    let names_global = semantics.intersects(Semantics::UNIFORM_MEMORY | Semantics::IMAGE_MEMORY);
    let orders_global = leaves_group && names_global;
    // One wave's accesses to one kind of memory stay in order, so it need not wait for itself.
    let waits = meets || orders_global || has_many_waves && (leaves_group || scope == Scope::Workgroup);
    b.put(fence, waits.into(), &[]);
    if meets {
        b.put(s_barrier, 0, &[]);
    }
    let acquires = semantics
        .intersects(Semantics::ACQUIRE | Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT);
    if acquires && orders_global {
        invalidate_caches(b);
    } else if acquires && names_global && waits && b.wave.is_since(Generation::Rdna2) {
        // A workgroup's waves may run on both halves of its processor, each with its own cache.
        b.put(buffer_gl0_inv, 0, &[]);
    }
    Ok(())
}

/// Makes later loads see what other workgroups have written.
pub fn invalidate_caches(b: &mut Builder) {
    let caches: &[Op] = if b.wave.is_since(Generation::Rdna2) {
        &[buffer_gl1_inv, buffer_gl0_inv]
    } else {
        &[buffer_wbinvl1_vol]
    };
    caches.iter().for_each(|&cache| _ = b.put(cache, 0, &[]));
}
