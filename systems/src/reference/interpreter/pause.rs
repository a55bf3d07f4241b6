//! What a debugger can read of an invocation that is about to run an instruction.

use shoal_components::{InstId, Laid, TypeId, ValueId};

use super::cell::{Cell, Doubt};
use super::interface::visit_leaves;
use super::machine::Machine;
use super::program::Region;

pub struct Pause<'m, 'i> {
    pub(super) machine: &'m Machine<'m, 'i>,
    pub inst: InstId,
    pub lane: usize,
}

impl Pause<'_, '_> {
    /// A number that no other invocation of the launch has.
    pub fn invocation(&self) -> u32 {
        self.machine.moment_of(self.lane).invocation
    }

    /// The bits of each scalar in a value, or in the local variable that it points to. They are `None`
    /// for what is undefined or no number, and the same for every NaN.
    pub fn scalars(&self, value: ValueId) -> Vec<Option<u64>> {
        let Self { machine, lane, .. } = *self;
        let pointee = machine.ir.pointee(value).filter(|_| machine.ir.is_local(value));
        let mut scalars = Vec::new();
        visit_leaves(machine.ir.types, Laid::new(pointee.unwrap_or(machine.ir.ty(value))), |leaf| {
            let cell = match pointee {
                Some(_) => self.load(value, leaf.offset, leaf.bytes()),
                None => machine.read(value, lane).get(scalars.len()).copied(),
            };
            scalars.push(cell.and_then(|cell| shown(cell, leaf.ty)));
            true
        });
        scalars
    }

    fn load(&self, pointer: ValueId, offset: u32, bytes: usize) -> Option<Cell> {
        let place = self.machine.place(pointer, self.lane);
        let Region::Private { start, size } = place.region? else { return None };
        let offset = place.offset as usize + offset as usize;
        let first = self.lane * self.machine.program.private_bytes as usize + start as usize;
        (offset + bytes <= size as usize).then(|| self.machine.subgroup.private.load(first + offset, bytes))
    }
}

fn shown(cell: Cell, ty: TypeId) -> Option<u64> {
    let is_known = ty.is_numeric() && cell.doubt != Doubt::Undefined;
    is_known.then(|| if ty.is_float() && cell.float(ty).is_nan() { ty.mask() } else { cell.bits })
}
