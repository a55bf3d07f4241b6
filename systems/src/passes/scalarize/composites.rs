//! Composites as flat lists of leaves, and arrays that stay one wide value.

use bumpalo::collections::Vec;
use shoal_components::{
    Attributes, Definition, Failure, InstId, Laid, Member, Op, Operand, StorageClass, Type, TypeId, ValueId,
};

use super::{Form, Leaves, Scalarizer, opcode_name, plain};

fn past_the_end() -> Failure {
    Failure::invalid("an index past the end of a composite")
}

impl<'b> Scalarizer<'_, '_, 'b> {
    pub(super) fn composite(&mut self, inst: InstId, op: Op, ty: TypeId) -> Result<Form<'b>, Failure> {
        Ok(match op {
            Op::IndexedRead | Op::IndexedWrite => self.indexed(inst, op, ty)?,
            Op::Construct => {
                let mut leaves = Vec::with_capacity_in(self.ir.types.extent(ty).leaves as usize, self.bump);
                for position in 0..self.ir.operands(inst).len() {
                    match self.form(self.ir.argument(inst, position))? {
                        Form::One(leaf) => leaves.push(leaf),
                        _ => leaves.extend_from_slice(self.argument(inst, position)?),
                    }
                }
                self.count_listed(leaves.len())?;
                Form::Many(leaves.into_bump_slice())
            }
            Op::Extract => self.extract(inst, ty)?,
            Op::Insert => self.insert(inst, ty)?,
            Op::Shuffle => {
                let (first, second) = (self.argument(inst, 0)?, self.argument(inst, 1)?);
                Form::Many(self.each(ty.lanes() as usize, |this, lane| {
                    let picked =
                        first.iter().chain(second).nth(this.ir.operand(inst, 2 + lane).payload as usize);
                    picked.copied().unwrap_or_else(|| this.ir.undef(plain(ty.component())))
                }))
            }
            Op::ExtractDynamic => {
                let (vector, index) = (self.argument(inst, 0)?, self.scalar_argument(inst, 1)?);
                let mut picked = vector[0];
                for (lane, &component) in vector.iter().enumerate().skip(1) {
                    let chosen = self.equals(index, lane as u64);
                    picked = self.select(chosen, component, picked);
                }
                Form::One(picked)
            }
            Op::InsertDynamic => {
                let vector = self.argument(inst, 0)?;
                let (new, index) = (self.scalar_argument(inst, 1)?, self.scalar_argument(inst, 2)?);
                Form::Many(self.each(vector.len(), |this, lane| {
                    let chosen = this.equals(index, lane as u64);
                    this.select(chosen, new, vector[lane])
                }))
            }
            _ => {
                let conditions = self.argument(inst, 0)?;
                let (then, otherwise) = (self.argument(inst, 1)?, self.argument(inst, 2)?);
                if then.iter().any(|&leaf| !self.ir.ty(leaf).is_scalar()) {
                    return Err(Failure::unsupported("a select between images or samplers"));
                }
                Form::Many(self.each(then.len(), |this, leaf| {
                    this.select(conditions[leaf % conditions.len()], then[leaf], otherwise[leaf])
                }))
            }
        })
    }

    pub(super) fn equals(&mut self, value: ValueId, bits: u64) -> ValueId {
        let constant = self.ir.constant(self.ir.ty(value), bits);
        self.test(Op::IEq, value, constant)
    }

    fn indexed(&mut self, inst: InstId, op: Op, ty: TypeId) -> Result<Form<'b>, Failure> {
        let array = self.wide(self.ir.argument(inst, 0))?;
        let index = self.scalar_argument(inst, 1)?;
        let index = self.resize(Op::SConvert, index, TypeId::U32);
        let offset = self.ir.immediate(inst);
        if op == Op::IndexedRead {
            return Ok(Form::One(self.with_immediate(op, offset, plain(ty), &[array, index])));
        }
        let element = self.scalar_argument(inst, 2)?;
        Ok(Form::Wide(self.with_immediate(op, offset, self.ir.ty(array), &[array, index, element])))
    }

    fn extract(&mut self, inst: InstId, ty: TypeId) -> Result<Form<'b>, Failure> {
        let whole = self.ir.argument(inst, 0);
        if let (Form::Many(lanes), &[_, lane]) = (self.form(whole)?, self.ir.operands(inst))
            && self.ir.ty(whole).is_vector()
        {
            return lanes.get(lane.payload as usize).map(|&own| Form::One(own)).ok_or_else(past_the_end);
        }
        if let Form::Wide(array) = self.form(whole)?
            && ty.is_scalar()
        {
            return Ok(Form::One(self.emit_extract(array, plain(ty), &[self.ir.operand(inst, 1).payload])));
        }
        let first = self.first_leaf(self.ir.ty(whole), inst, 1);
        let count = self.ir.types.extent(ty).leaves as usize;
        let leaves = self.leaves(whole)?.get(first..first + count);
        leaves.map(Form::Many).ok_or_else(past_the_end)
    }

    fn insert(&mut self, inst: InstId, ty: TypeId) -> Result<Form<'b>, Failure> {
        let part = self.argument(inst, 0)?;
        if let Form::Wide(array) = self.form(self.ir.argument(inst, 1))?
            && let &[element] = part
        {
            let operands = [element.into(), array.into(), self.ir.operand(inst, 2)];
            return Ok(Form::Wide(self.ir.emit_value(Op::Insert, 0, self.ir.ty(array), &operands)));
        }
        let first = self.first_leaf(ty, inst, 2);
        let leaves = self.bump.alloc_slice_copy(self.argument(inst, 1)?);
        self.count_listed(leaves.len())?;
        leaves.get_mut(first..first + part.len()).ok_or_else(past_the_end)?.copy_from_slice(part);
        Ok(Form::Many(leaves))
    }

    /// How many leaves come before the part that an instruction's literals name.
    fn first_leaf(&self, mut ty: TypeId, inst: InstId, first_literal: usize) -> usize {
        let mut before = 0;
        for index in self.ir.operands(inst)[first_literal..].iter().map(|literal| literal.payload) {
            before += self.ir.types.leaves_before(ty, index);
            ty = self.ir.types.part(ty, index).unwrap_or_default();
        }
        before
    }

    fn emit_extract(&mut self, whole: ValueId, ty: TypeId, path: &[u32]) -> ValueId {
        let operand = |at: usize| if at == 0 { whole.into() } else { Operand::literal(path[at - 1]) };
        let operands = self.ir.add_operands((0..path.len() + 1).map(operand));
        let extract = self.ir.emit_run(Op::Extract, 0, Some(ty), operands);
        self.ir.result(extract)
    }

    /// Extracts the leaves of a vector, a wide array, or the pair that a sparse image instruction gives.
    pub(super) fn take_apart(&mut self, whole: ValueId) -> Leaves<'b> {
        let mut ty = self.ir.ty(whole);
        if let &[code, texel] = self.ir.types.members(ty) {
            let members = [code, texel].map(|member| Member { ty: plain(member.ty), ..Member::default() });
            ty = self.ir.types.add_struct(members, Attributes::empty());
            self.ir.typed[whole].0 = ty;
            let texel = members[1].ty;
            return self.each(1 + texel.lanes() as usize, |this, leaf| match leaf as u32 {
                0 => this.emit_extract(whole, members[0].ty, &[0]),
                _ if texel.is_scalar() => this.emit_extract(whole, texel, &[1]),
                leaf => this.emit_extract(whole, texel.component(), &[1, leaf - 1]),
            });
        }
        let element = self.ir.types.part(ty, 0).unwrap_or_default();
        let count = self.ir.types.part_count(ty).unwrap_or(0);
        self.each(count as usize, |this, index| this.emit_extract(whole, element, &[index as u32]))
    }

    /// An operand of an instruction that stays whole.
    #[inline(always)]
    pub(super) fn assembled(&mut self, value: ValueId) -> Result<ValueId, Failure> {
        if self.ir.ty(value).is_scalar() { self.scalar(value) } else { self.assemble_composite(value) }
    }

    fn assemble_composite(&mut self, value: ValueId) -> Result<ValueId, Failure> {
        let ty = self.ir.ty(value);
        if ty.is_vector() {
            let leaves = self.leaves(value)?;
            return Ok(self.assemble(plain(ty), leaves));
        }
        if let Type::Array { element, .. } = self.ir.types.get(ty) {
            let bump = self.bump;
            let vectors = self.leaves(value)?.chunks(element.lanes() as usize);
            let vectors = vectors.map(|leaves| self.assemble(plain(element), leaves));
            let vectors = Vec::from_iter_in(vectors, bump);
            let array = self.plain_array(ty);
            return Ok(self.assemble(array, &vectors));
        }
        self.scalar(value)
    }

    /// A constant stays one, as image offsets must.
    fn assemble(&mut self, ty: TypeId, parts: &[ValueId]) -> ValueId {
        match parts.iter().all(|&part| self.ir.is_constant(part)) {
            true => self.ir.composite(ty, parts),
            false => self.ir.emit(Op::Construct, ty, parts),
        }
    }

    pub(super) fn wide(&mut self, value: ValueId) -> Result<ValueId, Failure> {
        if let Form::Wide(array) = self.form(value)? {
            return Ok(array);
        }
        let ty = self.plain_array(self.ir.ty(value));
        if self.ir.is_undef(value) {
            return Ok(self.ir.undef(ty));
        }
        let leaves = self.leaves(value)?;
        Ok(self.ir.emit(Op::Construct, ty, leaves))
    }

    pub(super) fn plain_array(&mut self, ty: TypeId) -> TypeId {
        let element = self.ir.types.part(ty, 0).unwrap_or_default();
        self.ir.types.array(plain(element), self.ir.types.part_count(ty).unwrap_or(0))
    }

    /// Whether the shader indexes some array of this type in registers.
    pub(super) fn is_wide_type(&mut self, ty: TypeId) -> bool {
        if !matches!(self.ir.types.get(ty), Type::Array { .. }) {
            return false;
        }
        let (ir, bump) = (&*self.ir, self.bump);
        let wide_types = self.wide_types.get_or_insert_with(|| {
            let mut found = Vec::new_in(bump);
            let is_indexed = |&inst: &InstId| matches!(ir.op(inst), Op::IndexedRead | Op::IndexedWrite);
            for inst in ir.insts_of(ir.shader.entry).filter(is_indexed) {
                let array = ir.ty(ir.argument(inst, 0));
                if !found.contains(&array) {
                    found.push(array);
                }
            }
            found
        });
        wide_types.contains(&ty)
    }

    fn leaf_type(&self, ty: TypeId) -> Result<TypeId, Failure> {
        Err(Failure::unsupported(match self.ir.types.get(ty) {
            Type::Plain => return Ok(plain(ty)),
            Type::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => return Ok(TypeId::U64),
            Type::Pointer { class, .. } if self.ir.may_vary(class) => return Ok(TypeId::U64),
            Type::Pointer { .. } => "variable pointers".into(),
            Type::Opaque { opcode, .. } => format!("the type {}", opcode_name(opcode.into())),
            _ => "an image or sampler that is chosen at run time or kept in memory".into(),
        }))
    }

    /// The scalar type and byte offset of each leaf.
    pub(super) fn laid_leaves(&self, whole: Laid) -> Result<&'b [(TypeId, u32)], Failure> {
        let types = &self.ir.types;
        if whole.ty.is_scalar() || whole.ty.is_vector() {
            let stride = types.laid_element(whole).map_or(0, |(_, stride)| stride);
            let leaf = |lane| (plain(whole.ty.component()), stride.wrapping_mul(lane as u32));
            return Ok(self.bump.alloc_slice_fill_with(whole.ty.lanes() as usize, leaf));
        }
        let count = self.count_leaves(whole.ty)?;
        let mut leaves = Vec::with_capacity_in(count as usize, self.bump);
        let mut stack = Vec::new_in(self.bump);
        let mut next = Some((whole, 0u32));
        while let Some((laid, offset)) = next {
            let parts = |count: u32| (0..count).filter_map(move |index| types.laid_part(laid, index));
            match types.part_count(laid.ty) {
                None => leaves.push((self.leaf_type(laid.ty)?, offset)),
                Some(count) if laid.ty.is_vector() => {
                    leaves.extend(parts(count).map(|(part, at)| (plain(part.ty), offset.wrapping_add(at))));
                }
                Some(_) if types.extent(laid.ty).leaves == 0 => {}
                Some(count) => {
                    stack.extend(parts(count).rev().map(|(part, at)| (part, offset.wrapping_add(at))))
                }
            }
            next = stack.pop();
        }
        Ok(leaves.into_bump_slice())
    }

    pub(super) fn leaf_types(&self, ty: TypeId) -> Result<&'b [TypeId], Failure> {
        Ok(self.bump.alloc_slice_fill_iter(self.laid_leaves(Laid::new(ty))?.iter().map(|leaf| leaf.0)))
    }

    pub(super) fn plain_constant(&mut self, value: ValueId) -> ValueId {
        let ty = plain(self.ir.ty(value));
        match self.ir.as_constant(value) {
            _ if ty == self.ir.ty(value) => value,
            Some(bits) => self.ir.constant(ty, bits),
            None => self.ir.undef(ty),
        }
    }

    pub(super) fn constant_leaves(&mut self, whole: ValueId) -> Result<Leaves<'b>, Failure> {
        let types = self.leaf_types(self.ir.ty(whole))?;
        self.count_listed(types.len())?;
        let mut leaves = Vec::with_capacity_in(types.len(), self.bump);
        let mut stack = bumpalo::vec![in self.bump; whole];
        while let Some(value) = stack.pop() {
            let count = self.ir.types.extent(self.ir.ty(value)).leaves;
            match self.ir.definition[value] {
                _ if count == 0 => {}
                Definition::Inst(composite) if self.ir.op(composite) == Op::Composite => {
                    stack.extend(self.ir.operands(composite).iter().rev().map(|part| part.value()));
                }
                Definition::Inst(other) => return Err(self.unmodelled(other)),
                Definition::Constant(bits) => {
                    (0..count).for_each(|_| leaves.push(self.ir.constant(types[leaves.len()], bits)))
                }
                Definition::Undef => (0..count).for_each(|_| leaves.push(self.ir.undef(types[leaves.len()]))),
            }
        }
        Ok(leaves.into_bump_slice())
    }
}
