//! Cooperative matrices as arrays of each lane's elements, which [`matrix`] deals out.
//!
//! Any other scope or size stays opaque.

use bumpalo::collections::Vec;
use shoal_components::matrix::SIDE;
use shoal_components::{
    Decorations, Failure, Flags, InstId, Length, Op, Operand, Operation, Run, StorageClass, Traits, Type,
    TypeId, ValueId, class, component_bytes, matrix,
};
use spirv::CooperativeMatrixUse::{MatrixAKHR, MatrixAccumulatorKHR, MatrixBKHR};
use spirv::{CooperativeMatrixLayout, CooperativeMatrixOperands, CooperativeMatrixUse, Op as Spv};

use super::Reader;
use crate::spirv::words::Raw;

/// A lane's elements of a matrix in memory.
struct Elements {
    pointer: ValueId,
    ty: TypeId,
    role: CooperativeMatrixUse,
    /// The bytes from one element of the lane's row or column to the next.
    step: ValueId,
    first: ValueId,
    /// Which 16 of the subgroup's lanes it is among.
    group: ValueId,
    flags: Flags,
}

impl<'r> Reader<'r, '_> {
    fn constant_of(&self, id: u32) -> Result<Option<u32>, Failure> {
        Ok(self.ir.as_constant(self.value(id)?).and_then(|bits| bits.try_into().ok()))
    }

    fn groups(&self) -> u32 {
        self.ir.wave_size() / SIDE
    }

    pub(super) fn matrix_type(&mut self, raw: Raw) -> Result<Option<TypeId>, Failure> {
        let [_, element, scope, rows, columns, role] = raw.exactly()?;
        let element = self.ty(element)?;
        let is_offered = element.is_scalar()
            && (8..=32).contains(&element.bits())
            && matches!(self.groups(), 2 | 4)
            && self.constant_of(scope)? == Some(spirv::Scope::Subgroup as u32)
            && [self.constant_of(rows)?, self.constant_of(columns)?] == [Some(SIDE); 2];
        let role = self.constant_of(role)?.and_then(CooperativeMatrixUse::from_u32);
        Ok(role.filter(|_| is_offered).map(|role| {
            let length = if role == MatrixAccumulatorKHR { SIDE / self.groups() } else { SIDE };
            let ty = self.ir.types.add(Type::Array { element, length: Length::Fixed(length), stride: None });
            self.matrices.insert(ty, role);
            ty
        }))
    }

    fn elements_of(&mut self, matrix: ValueId) -> Vec<'r, ValueId> {
        let (ty, bump) = (self.ir.ty(matrix), self.bump);
        let element = self.ir.types.part(ty, 0).unwrap_or_default();
        let indices = 0..self.ir.types.part_count(ty).unwrap_or(0);
        let extract =
            |index| self.ir.emit_value(Op::Extract, 0, element, &[matrix.into(), Operand::literal(index)]);
        Vec::from_iter_in(indices.map(extract), bump)
    }

    /// Makes arithmetic on matrices that of their elements.
    pub(super) fn spread_over_elements(&mut self, inst: InstId) -> Result<(), Failure> {
        let (operation, ty) = (self.ir.operation[inst], self.ir.result_type(inst));
        let op = match operation.op {
            _ if !self.matrices.contains_key(&ty) => return Ok(()),
            Op::Construct => Op::Copy,
            Op::MatrixTimesScalar if self.ir.types.innermost(ty).is_float() => Op::FMul,
            Op::MatrixTimesScalar => Op::IMul,
            op if op == Op::Bitcast || op.is_in(class::CONVERSION_AND_ARITHMETIC) => op,
            op @ (Op::FNeg | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv) => op,
            _ => return Ok(()),
        };
        let (cursor, count) = (self.ir.cursor, self.ir.types.part_count(ty).unwrap_or(0) as usize);
        self.ir.cursor.before = inst;
        let mut sources = Vec::new_in(self.bump);
        for position in 0..self.ir.operands(inst).len().min(3) {
            let source = self.ir.argument(inst, position);
            sources.push(match self.matrices.get(&self.ir.ty(source)) {
                Some(role) if *role == self.matrices[&ty] => self.elements_of(source),
                Some(_) => return Err(Failure::unsupported("changing the use of a cooperative matrix")),
                None => bumpalo::vec![in self.bump; source; count],
            });
        }
        let (element, mut results) = (self.ir.types.innermost(ty), Vec::new_in(self.bump));
        for index in 0..count {
            let operands = self.ir.add_operands(sources.iter().map(|source| source[index].into()));
            let own = self.ir.emit_run(op, operation.immediate, Some(element), operands);
            let permitted =
                if op.is(Traits::FLOAT) { self.permissions_for(element, operands) } else { Flags::empty() };
            self.ir.operation[own].flags = operation.flags & permitted;
            results.push(Operand::from(self.ir.result(own)));
        }
        self.ir.rewrite(inst, Op::Construct, &results);
        (self.ir.operation[inst], self.ir.cursor) =
            (Operation { op: Op::Construct, ..Operation::default() }, cursor);
        Ok(())
    }

    /// Returns whether it is one, on matrices that have become arrays.
    pub(super) fn read_matrix_instruction(&mut self, raw: Raw<'r>, opcode: Spv) -> Result<bool, Failure> {
        let is_matrix = |ty| self.matrices.contains_key(&ty);
        match (opcode, raw.words) {
            (Spv::CooperativeMatrixLengthKHR, &[ty, id, matrix]) if is_matrix(self.ty(matrix)?) => {
                let length = self.ir.types.part_count(self.ty(matrix)?).unwrap_or(0);
                let length = self.ir.constant(self.ty(ty)?, length.into());
                self.define_value(id, length)?
            }
            (Spv::CooperativeMatrixLoadKHR, &[ty, _, pointer, ref rest @ ..]) if is_matrix(self.ty(ty)?) => {
                let elements = self.find_elements(self.ty(ty)?, pointer, rest)?;
                self.load_matrix(raw, &elements)?
            }
            (Spv::CooperativeMatrixStoreKHR, &[pointer, matrix, ref rest @ ..])
                if is_matrix(self.ir.ty(self.value(matrix)?)) =>
            {
                let matrix = self.value(matrix)?;
                let elements = self.find_elements(self.ir.ty(matrix), pointer, rest)?;
                self.store_matrix(matrix, &elements)?
            }
            (Spv::CooperativeMatrixMulAddKHR, &[ty, _, a, b, c, ref mask @ ..])
                if is_matrix(self.ty(ty)?) =>
            {
                let mask = CooperativeMatrixOperands::from_bits_retain(mask.first().copied().unwrap_or(0));
                self.multiply(raw, self.ty(ty)?, [self.value(a)?, self.value(b)?, self.value(c)?], mask)?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn on_words(&mut self, op: Op, left: ValueId, right: u32) -> ValueId {
        let right = self.ir.word(right);
        self.ir.emit(op, TypeId::U32, &[left, right])
    }

    /// `base + count * step`.
    fn stepped(&mut self, base: ValueId, count: ValueId, step: ValueId) -> ValueId {
        let bytes = self.ir.emit(Op::IMul, TypeId::U32, &[count, step]);
        self.ir.emit(Op::IAdd, TypeId::U32, &[base, bytes])
    }

    fn load_lane_number(&mut self) -> ValueId {
        if self.lane_number.is_none() {
            let builtin = Some(spirv::BuiltIn::SubgroupLocalInvocationId);
            let immediate = self.ir.types.add_decorations(Decorations { builtin, ..Decorations::default() });
            let ty = self.ir.types.pointer(StorageClass::Input, TypeId::U32);
            let operation = Operation { op: Op::Variable, immediate, ..Operation::default() };
            let variable = self.ir.add_inst(operation, Some(ty), Run::default());
            self.ir.link(self.ir.shader.globals, InstId::NONE, variable);
            self.lane_number = self.ir.result(variable);
        }
        let load = self.ir.emit_inst(Op::Load, 0, Some(TypeId::U32), &[self.lane_number.into()]);
        self.ir.operation[load].flags = Flags::READ_ONLY;
        self.ir.result(load)
    }

    /// `rest` is the layout, the stride and the memory operands.
    fn find_elements(&mut self, matrix: TypeId, pointer_id: u32, rest: &[u32]) -> Result<Elements, Failure> {
        let &[layout, stride, ref memory_operands @ ..] = rest else {
            return Err(Failure::invalid("a cooperative matrix in memory needs a layout and a stride"));
        };
        let is_row_major = match self.constant_of(layout)?.and_then(CooperativeMatrixLayout::from_u32) {
            Some(CooperativeMatrixLayout::RowMajorKHR) => true,
            Some(CooperativeMatrixLayout::ColumnMajorKHR) => false,
            _ => return Err(Failure::unsupported("this layout of a cooperative matrix")),
        };
        let (pointer, ty, role) =
            (self.value(pointer_id)?, self.ir.types.innermost(matrix), self.matrices[&matrix]);
        let unit = self.ir.pointee(pointer).filter(|unit| unit.is_numeric() && !self.is_untyped(pointer));
        let unit =
            unit.ok_or_else(|| Failure::unsupported("a cooperative matrix behind an untyped pointer"))?;
        let stride = self.value(stride)?;
        let resize = if self.ir.ty(stride).bits() == 32 { Op::Bitcast } else { Op::UConvert };
        let stride = self.ir.emit(resize, TypeId::U32, &[stride]);
        let far = self.on_words(Op::IMul, stride, self.ir.types.extent(unit).bytes);
        let near = self.ir.word(component_bytes(ty));
        let (across, step) = if is_row_major == (role == MatrixAKHR) { (far, near) } else { (near, far) };
        let lane = self.load_lane_number();
        let (line, group) =
            (self.on_words(Op::And, lane, SIDE - 1), self.on_words(Op::UShr, lane, SIDE.ilog2()));
        let first = self.ir.emit(Op::IMul, TypeId::U32, &[line, across]);
        Ok(Elements {
            pointer,
            ty,
            role,
            step,
            first,
            group,
            flags: self.memory_flags(pointer_id, ty, memory_operands),
        })
    }

    /// Pointers to a whole row or column, or to the share of it that falls to the lane's group.
    fn pointers(&mut self, elements: &Elements, count: u32) -> Result<Vec<'r, ValueId>, Failure> {
        let Elements { pointer, ty, step, mut first, group, .. } = *elements;
        if count < SIDE {
            first = self.stepped(first, group, step);
        }
        let mut pointers = Vec::new_in(self.bump);
        for index in 0..count {
            let steps = self.ir.word(index * (SIDE / count));
            let bytes = self.stepped(first, steps, step);
            pointers.push(self.displace(pointer, bytes, ty)?);
        }
        Ok(pointers)
    }

    fn load_matrix(&mut self, raw: Raw, elements: &Elements) -> Result<(), Failure> {
        let count = if elements.role == MatrixAccumulatorKHR { SIDE / self.groups() } else { SIDE };
        let mut values = self.pointers(elements, count)?;
        for value in &mut values {
            let load = self.ir.emit_inst(Op::Load, 0, Some(elements.ty), &[(*value).into()]);
            (self.ir.operation[load].flags, *value) = (elements.flags, self.ir.result(load));
        }
        let operands = self.ir.add_operands(values.iter().map(|&value| value.into()));
        self.add_typed(Op::Construct, 0, raw, operands).map(drop)
    }

    /// The groups of lanes hold the same elements of a factor, and each stores its share.
    fn store_matrix(&mut self, matrix: ValueId, elements: &Elements) -> Result<(), Failure> {
        let (values, pointers) = (self.elements_of(matrix), self.pointers(elements, SIDE / self.groups())?);
        for (choices, &pointer) in values.chunks(values.len() / pointers.len()).zip(&pointers) {
            let value = (1..).zip(&choices[1..]).fold(choices[0], |other, (group, &own)| {
                let group = self.ir.word(group);
                let is_own = self.ir.emit(Op::IEq, TypeId::BOOL, &[elements.group, group]);
                self.ir.emit(Op::Select, elements.ty, &[is_own, own, other])
            });
            let store = self.ir.emit_inst(Op::Store, 0, None, &[pointer.into(), value.into()]);
            self.ir.operation[store].flags = elements.flags - Flags::READ_ONLY;
        }
        Ok(())
    }

    fn multiply(
        &mut self,
        raw: Raw,
        ty: TypeId,
        sources: [ValueId; 3],
        mask: CooperativeMatrixOperands,
    ) -> Result<(), Failure> {
        use CooperativeMatrixOperands as Mask;
        let roles = sources.map(|source| self.matrices.get(&self.ir.ty(source)).copied());
        let [a, b, c] = sources.map(|source| self.ir.types.innermost(self.ir.ty(source)));
        let is_integer = |ty: TypeId, bits| ty.is_integer() && ty.bits() == bits;
        let saturates = mask.contains(Mask::SATURATING_ACCUMULATION_KHR);
        let is_signed =
            mask.contains(Mask::MATRIX_C_SIGNED_COMPONENTS_KHR | Mask::MATRIX_RESULT_SIGNED_COMPONENTS_KHR);
        let is_offered = match c.is_float() {
            true => [a, b] == [TypeId::F16; 2] && mask.is_empty(),
            false => is_integer(a, 8) && is_integer(b, 8) && is_integer(c, 32) && (is_signed || !saturates),
        };
        if !is_offered
            || roles != [MatrixAKHR, MatrixBKHR, MatrixAccumulatorKHR].map(Some)
            || c != self.ir.types.innermost(ty)
        {
            return Err(Failure::unsupported("a product of cooperative matrices of these types"));
        }
        let immediate = mask.bits() & (matrix::SIGNED[0] | matrix::SIGNED[1])
            | if saturates { matrix::SATURATES } else { 0 };
        let bump = self.bump;
        let elements = Vec::from_iter_in(sources.iter().flat_map(|&source| self.elements_of(source)), bump);
        let operands = self.ir.add_operands(elements.iter().map(|&element| element.into()));
        self.add_typed(Op::MatrixProduct, immediate, raw, operands).map(drop)
    }
}
