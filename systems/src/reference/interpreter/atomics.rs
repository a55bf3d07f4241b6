//! Atomic operations. They run in lane order, which no result under scrutiny may depend on.

use shoal_components::{InstId, Op, Operation, TypeId};

use super::Stop;
use super::arithmetic::{Argument, Arithmetic, select};
use super::cell::{Cell, Doubt};
use super::interface::Leaf;
use super::machine::Machine;
use super::program::Region;
use super::races::{Access, Conflict};

#[derive(Clone, Copy)]
struct Atomic {
    op: Op,
    ty: TypeId,
    value: Cell,
    comparator: Cell,
}

impl Machine<'_, '_> {
    /// Gives the old value.
    pub(super) fn atomic(&mut self, inst: InstId, lane: usize) -> Result<Cell, Stop> {
        let (place, op, value_position) = match self.ir.op(inst) {
            Op::AtomicAt => (self.scalar_place(inst, lane), Op(self.ir.operand(inst, 3).payload as u16), 4),
            op @ Op::AtomicCompareExchange => (self.place(self.ir.argument(inst, 0), lane), op, 4),
            op => (self.place(self.ir.argument(inst, 0), lane), op, 3),
        };
        let operand = |position: usize| Some(self.argument(*self.ir.operands(inst).get(position)?, lane, 0));
        let (value, comparator) = (operand(value_position), operand(value_position + 1));
        let result_type = Some(self.ir.result_type(inst)).filter(|ty| ty.is_scalar());
        let ty = result_type.or(value.map(|value| value.ty)).unwrap_or(TypeId::U32);
        let exposed = value.iter().chain(&comparator).map(|operand| operand.cell.doubt).max();
        let [value, comparator] =
            [value, comparator].map(|operand| operand.map_or(Cell::UNDEFINED, |operand| operand.cell));
        let (atomic, arithmetic) = (Atomic { op, ty, value, comparator }, self.arithmetic);
        if self.is_helper(lane) {
            return Ok(Cell::exact(0).doubted(Doubt::Neighbours));
        }
        self.stray(lane, place.doubt, "an atomic's address")?;
        self.expose(exposed.unwrap_or_default());
        let Some(Region::Texel(texel_place)) = place.region else {
            return self.modify((place, Leaf { offset: 0, ty }), lane, op, |old, conflict| {
                atomic.apply(&arithmetic, old, conflict)
            });
        };
        let conflict = self.record_texel(texel_place, lane, Access::Atomic(op))?;
        let mut texel = self.read_texel(&texel_place)?;
        let (old, new) = atomic.apply(&arithmetic, texel[0], conflict);
        if let Some(new) = new {
            texel[0] = new;
            self.texels.insert(texel_place, texel);
        }
        Ok(old)
    }
}

impl Atomic {
    fn apply(self, arithmetic: &Arithmetic, old: Cell, conflict: Conflict) -> (Cell, Option<Cell>) {
        let Self { op, ty, value, comparator } = self;
        let returned = if conflict == Conflict::None { old } else { old.doubted(Doubt::Order) };
        let combined = |op, value| arithmetic.binary(op, ty, old, value);
        let new = match op {
            Op::AtomicLoad => return (returned, None),
            Op::AtomicStore | Op::AtomicExchange => value,
            Op::AtomicCompareExchange => {
                let operation = Operation { op: Op::IEq, ..Operation::default() };
                let arguments = [old, comparator].map(|cell| Argument { cell, ty });
                select(arithmetic.scalar(operation, TypeId::BOOL, &arguments), ty, value, old)
            }
            Op::AtomicIncrement => combined(Op::IAdd, Cell::exact(1)),
            Op::AtomicDecrement => combined(Op::ISub, Cell::exact(1)),
            Op::AtomicAdd => combined(Op::IAdd, value),
            Op::AtomicSub => combined(Op::ISub, value),
            Op::AtomicSMin => combined(Op::SMin, value),
            Op::AtomicUMin => combined(Op::UMin, value),
            Op::AtomicSMax => combined(Op::SMax, value),
            Op::AtomicUMax => combined(Op::UMax, value),
            Op::AtomicAnd => combined(Op::And, value),
            Op::AtomicOr => combined(Op::Or, value),
            Op::AtomicXor => combined(Op::Xor, value),
            Op::AtomicFAdd => combined(Op::FAdd, value),
            Op::AtomicFMin => combined(Op::FMin, value),
            Op::AtomicFMax => combined(Op::FMax, value),
            _ => Cell::undefined(ty),
        };
        let commutes = match conflict {
            Conflict::None => true,
            Conflict::SameAtomic => op > Op::AtomicCompareExchange || value == old,
            _ => false,
        };
        (returned, Some(if commutes { new } else { new.doubted(Doubt::Order) }))
    }
}
