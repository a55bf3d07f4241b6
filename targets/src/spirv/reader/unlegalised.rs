//! What compilers of HLSL write, and leave to an optimiser to make legal.

use shoal_components::{InstId, Op, StorageClass};
use shoal_systems::passes::edit::add_variable;

use super::Reader;

impl Reader<'_, '_> {
    /// A texel pointer into a local image would keep that in memory. It gets a copy of its own, made just
    /// ahead of it, so that the local becomes a value and folding finds the descriptor.
    pub(super) fn isolate_local_image(&mut self, texel_pointer: InstId) {
        let local = self.ir.argument(texel_pointer, 0);
        let Some((StorageClass::Function | StorageClass::Private, image)) =
            self.ir.types.as_pointer(self.ir.ty(local))
        else {
            return;
        };
        let pointer_type = self.ir.types.pointer(StorageClass::Function, image);
        let copy = add_variable(self.ir, self.function, pointer_type);
        self.ir.cursor.before = texel_pointer;
        let loaded = self.ir.emit(Op::Load, image, &[local]);
        self.ir.emit_inst(Op::Store, 0, None, &[copy.into(), loaded.into()]);
        self.ir.cursor.before = InstId::NONE;
        self.ir.operands_mut(texel_pointer)[0] = copy.into();
    }
}
