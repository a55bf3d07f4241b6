//! Operations that apply to each component alike, and image instructions.

use shoal_components::{Failure, Flags, InstId, Op, TypeId, ValueId, class};

use super::{Form, Leaves, Scalarizer, plain};

impl<'b> Scalarizer<'_, '_, 'b> {
    /// Whether the scalar phase has this scalar instruction as it is.
    #[inline]
    pub(super) fn is_primitive(&self, inst: InstId, op: Op, ty: TypeId) -> bool {
        match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FMin | Op::FMax | Op::FClamp => true,
            Op::Floor | Op::Ceil | Op::Trunc | Op::Fract | Op::Sqrt | Op::Exp2 | Op::Log2 => true,
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => true,
            Op::UConvert | Op::SConvert => self.ir.ty(self.ir.argument(inst, 0)).bits() != ty.bits(),
            Op::FNeg | Op::FAbs => !self.ir.shader.float_mode(ty.bits()).may_flush(),
            Op::Any | Op::All => false,
            _ => {
                op.is_in(class::CONVERSION_AND_ARITHMETIC)
                    || op.is_in(class::SHIFT_AND_LOGIC)
                    || op.is_in(class::CONDITION)
            }
        }
    }

    pub(super) fn componentwise(&mut self, inst: InstId, op: Op, ty: TypeId) -> Result<Form<'b>, Failure> {
        let count = self.ir.operands(inst).len().min(4);
        let mut arguments: [Leaves; 4] = [&[]; 4];
        for (position, leaves) in arguments[..count].iter_mut().enumerate() {
            *leaves = self.argument(inst, position)?;
        }
        let (component, immediate) = (plain(ty.component()), self.ir.immediate(inst));
        let primitive = self.is_primitive(inst, op, component);
        Ok(Form::Many(self.each(ty.lanes() as usize, |this, lane| {
            let scalars =
                arguments.map(|leaves| leaves.get(lane).or(leaves.first()).copied().unwrap_or_default());
            match op {
                _ if primitive => this.with_immediate(op, immediate, component, &scalars[..count]),
                _ if component.is_float() => this.float_formula(op, component, &scalars[..count]),
                _ => this.integer_formula(op, component, &scalars[..count]),
            }
        })))
    }

    /// One instruction for each component of the operand that carries the data.
    pub(super) fn subgroup(&mut self, inst: InstId, op: Op) -> Result<Form<'b>, Failure> {
        let data = if op.is_in(class::REDUCTION) { 2 } else { 1 };
        let components = self.argument(inst, data)?;
        let operands = self.bump.alloc_slice_copy(self.ir.operands(inst));
        for (position, operand) in operands.iter_mut().enumerate() {
            if let Some(value) = operand.as_value().filter(|_| position != data) {
                *operand = self.assembled(value)?.into();
            }
        }
        let results = self.each(components.len(), |this, lane| {
            operands[data] = components[lane].into();
            let ty = if op == Op::VoteEqual { TypeId::BOOL } else { this.ir.ty(components[lane]) };
            this.ir.emit_value(op, 0, ty, operands)
        });
        Ok(match op {
            Op::VoteEqual => Form::One(self.reduce(Op::LogicalAnd, results)),
            _ => Form::Many(results),
        })
    }

    pub(super) fn reduce(&mut self, op: Op, values: &[ValueId]) -> ValueId {
        values[1..].iter().fold(values[0], |sum, &value| self.apply(op, &[sum, value]))
    }

    pub(super) fn image(&mut self, inst: InstId, op: Op) -> Result<(), Failure> {
        if matches!(op, Op::ImageWrite | Op::TexelPointer) {
            let image = self.ir.argument(inst, 0);
            let ty = self.ir.types.as_image(self.ir.pointee(image).unwrap_or(self.ir.ty(image)));
            self.accesses.writes_global_memory |= ty.is_none_or(|ty| ty.dim == spirv::Dim::DimBuffer);
            self.accesses.writes_images = true;
        }
        if !op.is_in(class::PROJECTIVE) {
            return self.keep(inst);
        }
        let image = self.ir.types.as_image(self.ir.ty(self.ir.argument(inst, 0)));
        let dimensions = match image.map(|image| image.dim) {
            Some(spirv::Dim::Dim1D) => 1,
            Some(spirv::Dim::Dim3D) => 3,
            _ => 2,
        };
        let coordinates = self.argument(inst, 1)?;
        let divisor =
            *coordinates.get(dimensions).ok_or_else(|| Failure::invalid("too few projective coordinates"))?;
        let ty = self.ir.ty(divisor);
        self.ir.cursor.flags |= Flags::PERMISSIONS;
        let scale = self.apply(Op::Reciprocal, &[divisor]);
        let divided = self.each(dimensions, |this, axis| this.multiply(coordinates[axis], scale));
        let coordinate = match *divided {
            [only] => only,
            _ => self.ir.emit(Op::Construct, ty.with_lanes(dimensions as u32), divided),
        };
        let reference = match op {
            Op::SampleProjCompare | Op::SampleProjCompareLod => {
                let (reference, scale) = (self.scalar_argument(inst, 2)?, self.float_as(scale, TypeId::F32));
                Some(self.multiply(reference, scale))
            }
            _ => None,
        };
        self.keep(inst)?;
        self.ir.operation[inst].op = Op(op.0 - Op::SampleProj.0 + Op::Sample.0);
        self.ir.operands_mut(inst)[1] = coordinate.into();
        if let Some(reference) = reference {
            self.ir.operands_mut(inst)[2] = reference.into();
        }
        Ok(())
    }
}
