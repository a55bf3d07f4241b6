//! The signatures of what untyped and variable pointers, ray queries and cooperative matrices are made of.

use shoal_components::{Length, Op, Type, TypeId, matrix};

use super::signatures::{Checked, is_integer_scalar};

impl Checked<'_, '_> {
    pub fn lowered(&self) -> bool {
        let (result, types) = (self.result, &*self.ir.types);
        let class = |ty| types.as_pointer(ty).map(|(class, _)| class);
        let is_like_first = |ty| class(ty).is_some() && class(ty) == class(self.ty(0));
        let is_variable = || self.value(1).and_then(|own| self.ir.produced_by(own, Op::Variable)).is_some();
        match self.op {
            _ if self.ir.target.keeps_pointers => false,
            Op::Displace => is_like_first(result) && is_integer_scalar(self.ty(1)),
            Op::PointsInto => result == TypeId::BOOL && is_like_first(self.ty(1)) && is_variable(),
            Op::Rebase => result == self.ty(0) && is_like_first(self.ty(1)) && is_variable(),
            Op::SceneAddress => result == TypeId::U64 && matches!(types.get(self.ty(0)), Type::Opaque { .. }),
            Op::IntersectNode => {
                let vector = TypeId::F32.with_lanes(3);
                let expected = [TypeId::U64, TypeId::F32, vector, vector, vector];
                result == TypeId::U32.with_lanes(4) && (0..5).all(|at| self.ty(at) == expected[at])
            }
            _ => self.matrix_product(),
        }
    }

    fn matrix_product(&self) -> bool {
        let Type::Array { element, length: Length::Fixed(length), .. } = self.ir.types.get(self.result)
        else {
            return false;
        };
        let first_addend = 2 * matrix::SIDE as usize;
        let factor = if element.is_float() { 16 } else { 8 };
        let fits = |at| {
            let (ty, bits) = (self.ty(at), if at < first_addend { factor } else { element.bits() });
            ty.is_scalar() && ty.bits() == bits && ty.is_float() == element.is_float()
        };
        (element == TypeId::F16 || element.is_scalar() && element.bits() == 32)
            && length * self.ir.wave_size() == matrix::SIDE * matrix::SIDE
            && self.operands.len() == first_addend + length as usize
            && (0..self.operands.len()).all(fits)
    }
}
