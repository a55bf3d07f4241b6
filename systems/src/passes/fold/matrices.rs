//! Products of matrices and vectors.

use shoal_components::job::FloatRules;
use shoal_components::{Flags, InstId, Op, Operand, ValueId};

use super::{Folded, Folder};

impl Folder<'_, '_, '_> {
    /// For a `MatrixTimesVector` or a `VectorTimesMatrix`.
    #[inline(never)]
    pub(super) fn fold_transform(&mut self, inst: InstId) -> Option<Folded> {
        let op = self.ir.op(inst);
        let side = usize::from(op == Op::VectorTimesMatrix);
        let (matrix, vector) = (self.ir.argument(inst, side), self.ir.argument(inst, 1 - side));
        let in_order = |matrix: ValueId, vector: ValueId| [[matrix, vector], [vector, matrix]][side];
        // A driver may sum the terms of the two kinds of product in different orders.
        let producer = self.ir.producer(matrix).filter(|_| !self.ir.float_licence().is_empty())?;
        if self.ir.op(producer) == Op::Transpose {
            let opposite = [Op::VectorTimesMatrix, Op::MatrixTimesVector][side];
            let [left, right] = in_order(self.ir.argument(producer, 0), vector);
            return Some(self.rewrite(inst, opposite, &[right.into(), left.into()]));
        }
        // The vector passes through each factor in turn, which spares the product of the matrices.
        let loop_of = |inst| self.ir.flow[self.ir.block_of(inst)].loop_header;
        let shared = self.ir.flags(inst) & self.ir.flags(producer);
        if self.ir.op(producer) != Op::MatrixTimesMatrix
            || self.ir.options.floats != FloatRules::Fast
            || !shared.contains(Flags::REASSOCIATE)
            || loop_of(inst) != loop_of(producer)
            || !self.has_one_use(matrix)
        {
            return None;
        }
        self.ir.operation[inst].flags -= (Flags::PERMISSIONS | Flags::RELAXED_PRECISION) - shared;
        let restrictions = self.ir.flags(producer) & Flags::RESTRICTIONS;
        self.ir.operation[inst].flags |= restrictions;
        let (near, far) = (self.ir.argument(producer, 1 - side), self.ir.argument(producer, side));
        let near_type = self.ir.ty(near);
        let ty = near_type.with_lanes([near_type.lanes(), near_type.columns()][side]);
        let halfway = self.build(inst, op, ty, &in_order(near, vector));
        Some(self.rewrite(inst, op, &in_order(far, halfway).map(Operand::from)))
    }
}
