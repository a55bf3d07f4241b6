//! Old compilers mix up aggregates that differ only in layout, in stores and in calls, and drivers
//! take that. Each such place gets a logical copy.

use shoal_components::{Extent, Failure, Handle, InstId, Op, Operand, StorageClass, TypeId, ValueId};
use shoal_systems::passes::edit::add_variable;
use shoal_systems::verify;

use super::Reader;
use crate::spirv::words::Raw;

const COPY_LOGICAL_VERSION: u32 = 0x0001_0400;
const MAX_REBUILT_LEAVES: u32 = 1024;
const MAX_REBUILT_DEPTH: u32 = 8;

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
        verify::pure_operation(self.ir, copy)
            .map_err(|_| Failure::invalid("an aggregate is stored or passed as one of another type"))?;
        if self.reads_whole_module && self.ir.shader.version < COPY_LOGICAL_VERSION {
            return self.rebuild(value, twin).inspect(|_| self.ir.remove(copy));
        }
        Ok(self.ir.result(copy))
    }

    /// Converts part by part. It recurses no deeper than [`MAX_REBUILT_DEPTH`].
    fn rebuild(&mut self, value: ValueId, twin: TypeId) -> Result<ValueId, Failure> {
        let own = self.ir.ty(value);
        if own == twin {
            return Ok(value);
        }
        let Extent { leaves, depth, .. } = self.ir.types.extent(twin);
        let is_small = leaves <= MAX_REBUILT_LEAVES && depth <= MAX_REBUILT_DEPTH;
        let Some(count) = self.ir.types.part_count(twin).filter(|&count| is_small && count <= leaves) else {
            return Err(self.unknown("how to convert so large an aggregate between layouts".into()));
        };
        let mut parts = bumpalo::collections::Vec::new_in(self.bump);
        for index in 0..count {
            let [own_part, twin_part] =
                [own, twin].map(|whole| self.ir.types.part(whole, index).unwrap_or_default());
            let extract =
                self.ir.emit_inst(Op::Extract, 0, Some(own_part), &[value.into(), Operand::literal(index)]);
            parts.push(self.rebuild(self.ir.result(extract), twin_part)?);
        }
        Ok(self.ir.emit(Op::Construct, twin, &parts))
    }
}
