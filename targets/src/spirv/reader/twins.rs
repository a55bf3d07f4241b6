//! Old compilers mix up aggregates that differ only in layout, in stores and in calls, and drivers
//! take that. Each such place gets a logical copy.

use shoal_components::{Failure, Handle, InstId, Op, StorageClass, TypeId, ValueId};
use shoal_systems::passes::edit::add_variable;
use shoal_systems::verify;

use super::Reader;
use crate::spirv::legalize::rebuild;
use crate::spirv::words::Raw;

pub const COPY_LOGICAL_VERSION: u32 = 0x0001_0400;

impl Reader<'_, '_> {
    pub(super) fn mend_store(&mut self, store: InstId) -> Result<(), Failure> {
        let [pointer, value] = [0, 1].map(|position| self.ir.argument(store, position));
        let pointee = self.ir.types.as_pointer(self.ir.ty(pointer)).map(|(_, pointee)| pointee);
        if let Some(twin) = pointee.filter(|&pointee| pointee != self.ir.ty(value)) {
            self.ir.cursor.before = store;
            self.ir.operands_mut(store)[1] = self.convert(value, twin)?.into();
            self.ir.cursor.before = InstId::NONE;
        }
        Ok(())
    }

    /// A variable of the wrong type is copied to one of the right type, and back after the call.
    pub(super) fn mend_call(&mut self, call: InstId) -> Result<(), Failure> {
        let callee = self.function_offsets[self.ir.operand(call, 0).function().index()];
        let [_, _, _, signature] = Raw::read(self.words, callee as usize)?.exactly()?;
        let (_, parameters) = Raw::read(self.words, self.function_type(signature)?)?.split::<2>()?;
        for (row, &parameter) in self.ir.operand_ids(call).skip(1).zip(parameters) {
            let (argument, wanted) = (self.ir.operand_rows[row].value(), self.part_type(parameter)?);
            let Some((own, twin)) =
                self.local_aggregate(self.ir.ty(argument)).zip(self.local_aggregate(wanted))
            else {
                continue;
            };
            if own != twin {
                let stand_in = add_variable(self.ir, self.function, wanted);
                self.ir.cursor.before = call;
                self.copy_converted(argument, own, stand_in, twin)?;
                self.ir.cursor.before = InstId::NONE;
                self.copy_converted(stand_in, twin, argument, own)?;
                self.ir.operand_rows[row] = stand_in.into();
            }
        }
        Ok(())
    }

    fn local_aggregate(&self, pointer: TypeId) -> Option<TypeId> {
        let (class, pointee) = self.ir.types.as_pointer(pointer)?;
        (class == StorageClass::Function && self.ir.types.extent(pointee).depth > 0).then_some(pointee)
    }

    fn copy_converted(
        &mut self,
        from: ValueId,
        own: TypeId,
        to: ValueId,
        twin: TypeId,
    ) -> Result<(), Failure> {
        let loaded = self.ir.emit(Op::Load, own, &[from]);
        let converted = self.convert(loaded, twin)?;
        self.ir.emit_inst(Op::Store, 0, None, &[to.into(), converted.into()]);
        Ok(())
    }

    fn convert(&mut self, value: ValueId, twin: TypeId) -> Result<ValueId, Failure> {
        let copy = self.ir.emit_inst(Op::CopyLogical, 0, Some(twin), &[value.into()]);
        let are_twins = verify::operation(self.ir, copy).is_ok();
        if are_twins && !(self.reads_whole_module && self.ir.shader.version < COPY_LOGICAL_VERSION) {
            return Ok(self.ir.result(copy));
        }
        self.ir.remove(copy);
        match are_twins {
            true => rebuild(self.ir, value, twin, self.bump)
                .ok_or_else(|| self.unknown("how to convert so large an aggregate between layouts".into())),
            // Legalising sees to the store.
            false if self.ir.shader.awaits_legalizing => Ok(value),
            false => Err(Failure::invalid("an aggregate is stored or passed as one of another type")),
        }
    }
}
