//! Pointers become places: a variable or an address, a descriptor index and a byte offset.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    Attributes, Failure, Flags, FlowIr, InstId, Laid, Op, Operand, StorageClass, Type, TypeId, ValueId,
    sign_extend,
};

use super::{Form, Leaves, Scalarizer, plain};

/// The most elements that a dynamic index into an input or output may choose from.
const MAX_INTERFACE_CHOICES: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Place<'b> {
    /// A variable, a 64-bit address, or `NONE` where the variable is chosen at run time.
    pub root: ValueId,
    pub class: StorageClass,
    pub descriptor: ValueId,
    /// Levels of the descriptor array that no index has entered yet.
    pub descriptor_levels: u32,
    pub dynamic: ValueId,
    pub constant: u32,
    pub laid: Laid,
    pub flags: Flags,
    /// Inputs and outputs live in registers, so a dynamic index lists each offset with its condition.
    pub choices: &'b [(ValueId, u32)],
}

/// Whether a load is read-only is known only once every store has been seen.
pub(super) struct Accesses<'b> {
    loads: Vec<'b, (InstId, StorageClass)>,
    written: Vec<'b, ValueId>,
    pub writes_global_memory: bool,
    pub writes_images: bool,
    initialized: Vec<'b, InstId>,
}

impl<'b> Accesses<'b> {
    pub(super) fn new(bump: &'b Bump) -> Self {
        let (loads, written, initialized) = (Vec::new_in(bump), Vec::new_in(bump), Vec::new_in(bump));
        Self { loads, written, writes_global_memory: false, writes_images: false, initialized }
    }
}

fn access_flags(attributes: Attributes) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::VOLATILE, attributes.contains(Attributes::VOLATILE));
    flags.set(Flags::COHERENT, attributes.contains(Attributes::COHERENT));
    flags.set(Flags::READ_ONLY, attributes.contains(Attributes::NON_WRITABLE));
    flags
}

impl<'b> Scalarizer<'_, '_, 'b> {
    /// Whether the first operand points to images or samplers, or to a texel.
    pub(super) fn names_handle(&self, inst: InstId) -> bool {
        let class = self.ir.storage_class(self.ir.argument(inst, 0));
        matches!(class, Some(StorageClass::UniformConstant | StorageClass::Image))
    }

    pub(super) fn variable(&mut self, variable: InstId) -> Result<Form<'b>, Failure> {
        use StorageClass::*;
        let root = self.ir.result(variable);
        let Some((mut class, pointee)) = self.ir.types.as_pointer(self.ir.ty(root)) else {
            return Err(Failure::unsupported("untyped pointers"));
        };
        let mut flags = access_flags(self.ir.variable_decorations(variable).attributes);
        let mut descriptor_levels = 0;
        match class {
            UniformConstant => return Ok(Form::One(root)),
            Uniform | StorageBuffer => {
                let mut block = pointee;
                while let Type::Array { element, .. } = self.ir.types.get(block) {
                    (block, descriptor_levels) = (element, descriptor_levels + 1);
                }
                if self.ir.types.is_buffer_block(block) {
                    class = StorageBuffer;
                }
            }
            Input | PushConstant | Output | Function | Private | Workgroup => {}
            other => return Err(Failure::unsupported(format!("the storage class {other:?}"))),
        }
        if matches!(class, Uniform | Input | PushConstant) {
            flags |= Flags::READ_ONLY;
        }
        if !self.ir.operands(variable).is_empty() {
            self.accesses.initialized.push(variable);
        }
        let place = Place { class, descriptor_levels, flags, ..self.place_at(root, pointee) };
        Ok(Form::Pointer(self.bump.alloc(place)))
    }

    pub(super) fn place_at(&mut self, root: ValueId, pointee: TypeId) -> Place<'b> {
        let zero = self.ir.word(0);
        Place {
            root,
            class: StorageClass::PhysicalStorageBuffer,
            descriptor: zero,
            descriptor_levels: 0,
            dynamic: zero,
            constant: 0,
            laid: Laid::new(pointee),
            flags: Flags::empty(),
            choices: &[],
        }
    }

    pub(super) fn place(&mut self, pointer: ValueId) -> Result<Place<'b>, Failure> {
        match (self.form(pointer)?, self.ir.types.as_pointer(self.ir.ty(pointer))) {
            (Form::Pointer(place), _) => Ok(*place),
            (Form::One(address), Some((StorageClass::PhysicalStorageBuffer, pointee))) => {
                Ok(self.place_at(address, pointee))
            }
            (Form::One(number), Some((class, pointee))) if self.ir.may_vary(class) => {
                Ok(self.numbered_place(number, class, pointee))
            }
            _ => Err(Failure::unsupported("variable pointers")),
        }
    }

    /// A pointer as a 64-bit number.
    pub(super) fn address(&mut self, place: &Place) -> Result<ValueId, Failure> {
        if place.class != StorageClass::PhysicalStorageBuffer {
            return self.number_of(place);
        }
        let offset = self.ir.constant(TypeId::U64, place.constant.into());
        Ok(self.apply(Op::IAdd, &[place.root, offset]))
    }

    pub(super) fn memory(&mut self, inst: InstId, op: Op, ty: TypeId) -> Result<Form<'b>, Failure> {
        if matches!(op, Op::PointerToInteger | Op::IntegerToPointer) {
            let address = self.scalar_argument(inst, 0)?;
            let width = if ty.is_scalar() { plain(ty) } else { TypeId::U64 };
            return Ok(Form::One(self.resize(Op::UConvert, address, width)));
        }
        let mut place = self.place(self.ir.argument(inst, 0))?;
        if place.root.is_none() && !matches!(op, Op::AccessChain | Op::PointerAccessChain) {
            return Err(Failure::unsupported("variable pointers"));
        }
        place.flags |= self.ir.flags(inst) & (Flags::VOLATILE | Flags::COHERENT | Flags::NON_UNIFORM);
        Ok(match op {
            Op::AccessChain | Op::PointerAccessChain => self.access_chain(inst, place)?,
            Op::Load => Form::Many(self.load(&place)?),
            Op::Store => {
                let leaves = self.argument(inst, 1)?;
                self.store(&place, leaves)?
            }
            Op::ArrayLength => Form::One(self.array_length(&place, self.ir.operand(inst, 1).payload, ty)?),
            _ => self.atomic(inst, op, place)?,
        })
    }

    fn access_chain(&mut self, inst: InstId, mut place: Place<'b>) -> Result<Form<'b>, Failure> {
        let mut first_index = 1;
        if self.ir.op(inst) == Op::PointerAccessChain {
            let stride = match self.ir.types.get(self.ir.ty(self.ir.argument(inst, 0))) {
                Type::Pointer { stride: Some(stride), .. } => stride,
                _ => self.ir.types.extent(place.laid.ty).bytes,
            };
            let element = self.scalar_argument(inst, 1)?;
            self.advance(&mut place, element, stride);
            first_index = 2;
        }
        for position in first_index..self.ir.operands(inst).len() {
            let index = self.scalar_argument(inst, position)?;
            self.enter(&mut place, index)?;
        }
        Ok(Form::Pointer(self.bump.alloc(place)))
    }

    fn enter(&mut self, place: &mut Place<'b>, index: ValueId) -> Result<(), Failure> {
        let count = self.ir.types.part_count(place.laid.ty);
        let Some((element, stride)) = self.ir.types.laid_element(place.laid) else {
            let member = self.ir.as_constant(index).unwrap_or(u64::MAX) as u32;
            let part = self.ir.types.laid_part(place.laid, member);
            let (part, offset) =
                part.ok_or_else(|| Failure::invalid("an access chain that names no member"))?;
            place.flags |=
                access_flags(self.ir.types.members(place.laid.ty)[member as usize].decorations.attributes);
            (place.laid, place.constant) = (part, place.constant.wrapping_add(offset));
            return Ok(());
        };
        place.laid = element;
        if place.descriptor_levels > 0 {
            place.descriptor_levels -= 1;
            let index = self.resize(Op::UConvert, index, TypeId::U32);
            let outer = self.scaled(place.descriptor, count.unwrap_or(1));
            place.descriptor = self.sum(outer, index);
        } else if matches!(place.class, StorageClass::Input | StorageClass::Output) {
            self.choose(place, index, stride, count.unwrap_or(1))?;
        } else {
            self.advance(place, index, stride);
        }
        Ok(())
    }

    fn scaled(&mut self, value: ValueId, factor: u32) -> ValueId {
        let ty = self.ir.ty(value);
        match self.ir.as_constant(value) {
            Some(bits) => self.ir.constant(ty, bits.wrapping_mul(factor.into())),
            None if factor == 1 => value,
            None if factor.is_power_of_two() => {
                let amount = self.ir.word(factor.trailing_zeros());
                self.apply(Op::Shl, &[value, amount])
            }
            None => {
                let factor = self.ir.constant(ty, factor.into());
                self.apply(Op::IMul, &[value, factor])
            }
        }
    }

    /// Moves an index's constant term into the place, which would take folding three rewrites.
    fn without_constant_term(&self, place: &mut Place, index: ValueId, stride: u32) -> ValueId {
        let Some(sum) = self.ir.produced_by(index, Op::IAdd) else { return index };
        let term = self.ir.as_constant(self.ir.argument(sum, 1));
        let total = term.map(|term| term * u64::from(stride) + u64::from(place.constant));
        let Some(total) = total.and_then(|total| i32::try_from(total).ok()) else { return index };
        place.constant = total as u32;
        self.ir.argument(sum, 0)
    }

    pub(super) fn sum(&mut self, left: ValueId, right: ValueId) -> ValueId {
        if self.ir.as_constant(left) == Some(0) { right } else { self.apply(Op::IAdd, &[left, right]) }
    }

    pub(super) fn advance(&mut self, place: &mut Place, index: ValueId, stride: u32) {
        let signed = self.ir.as_constant(index).map(|bits| sign_extend(bits, self.ir.ty(index).bits()));
        let bytes = signed.map(|index| index.wrapping_mul(stride.into()));
        if place.class != StorageClass::PhysicalStorageBuffer {
            if let Some(bytes) = bytes {
                place.constant = place.constant.wrapping_add(bytes as u32);
            } else {
                let index = self.resize(Op::SConvert, index, TypeId::U32);
                let index = self.without_constant_term(place, index, stride);
                let bytes = self.scaled(index, stride);
                place.dynamic = self.sum(place.dynamic, bytes);
            }
        } else if let Some(total) =
            bytes.and_then(|bytes| u16::try_from(bytes.wrapping_add(place.constant.into())).ok())
        {
            place.constant = total.into();
        } else {
            let index = self.resize(Op::SConvert, index, TypeId::U64);
            let bytes = self.scaled(index, stride);
            place.root = self.apply(Op::IAdd, &[place.root, bytes]);
        }
    }

    fn choose(
        &mut self,
        place: &mut Place<'b>,
        index: ValueId,
        stride: u32,
        count: u32,
    ) -> Result<(), Failure> {
        if let Some(index) = self.ir.as_constant(index) {
            let index = index.min(u64::from(count.saturating_sub(1))) as u32;
            place.constant = place.constant.wrapping_add(index.wrapping_mul(stride));
            return Ok(());
        }
        if place.choices.len().max(1) * count as usize > MAX_INTERFACE_CHOICES {
            let feature = format!("an input or output of more than {MAX_INTERFACE_CHOICES} elements");
            return Err(Failure::unsupported(feature));
        }
        let mut choices = Vec::new_in(self.bump);
        for element in 0..count {
            let (chosen, offset) = (self.equals(index, element.into()), element.wrapping_mul(stride));
            if place.choices.is_empty() {
                choices.push((chosen, offset));
            }
            for &(outer, base) in place.choices {
                choices.push((self.apply(Op::LogicalAnd, &[outer, chosen]), base.wrapping_add(offset)));
            }
        }
        place.choices = choices.into_bump_slice();
        Ok(())
    }

    fn access(&mut self, op: Op, place: &Place, offset: u32, ty: Option<TypeId>, rest: &[Operand]) -> InstId {
        let head: [Operand; 3] = [place.root.into(), place.descriptor.into(), place.dynamic.into()];
        let mut operands = self.ir.add_operands(head.into_iter());
        operands.count += self.ir.add_operands(rest.iter().copied()).count;
        let inst = self.ir.emit_run(op, place.constant.wrapping_add(offset), ty, operands);
        let is_load = op == Op::LoadAt;
        self.ir.operation[inst].flags = if is_load { place.flags } else { place.flags - Flags::READ_ONLY };
        match place.class {
            StorageClass::Uniform | StorageClass::Input | StorageClass::PushConstant => {}
            class if is_load => self.accesses.loads.push((inst, class)),
            class => {
                self.accesses.writes_global_memory |=
                    matches!(class, StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer);
                if self.accesses.written.last() != Some(&place.root) {
                    self.accesses.written.push(place.root);
                }
            }
        }
        inst
    }

    /// One scalar, through whichever of the place's choices holds.
    fn read(&mut self, op: Op, place: &Place, offset: u32, ty: TypeId, rest: &[Operand]) -> ValueId {
        let first = place.choices.first().map_or(0, |choice| choice.1);
        let inst = self.access(op, place, offset.wrapping_add(first), Some(ty), rest);
        let mut value = self.ir.result(inst);
        for &(chosen, choice) in place.choices.iter().skip(1) {
            let other = self.access(op, place, offset.wrapping_add(choice), Some(ty), rest);
            value = self.select(chosen, self.ir.result(other), value);
        }
        value
    }

    fn accessed_leaves(&self, place: &Place) -> Result<&'b [(TypeId, u32)], Failure> {
        if place.descriptor_levels > 0 {
            return Err(Failure::unsupported("an access to a whole array of buffers"));
        }
        self.laid_leaves(place.laid)
    }

    fn load(&mut self, place: &Place) -> Result<Leaves<'b>, Failure> {
        let leaves = self.accessed_leaves(place)?;
        Ok(self.each(leaves.len(), |this, leaf| match leaves[leaf] {
            (TypeId::BOOL, offset) if place.class != StorageClass::Input => {
                let (word, zero) = (this.read(Op::LoadAt, place, offset, TypeId::U32, &[]), this.ir.word(0));
                this.test(Op::INe, word, zero)
            }
            (ty, offset) => this.read(Op::LoadAt, place, offset, ty, &[]),
        }))
    }

    fn store(&mut self, place: &Place, values: Leaves) -> Result<Form<'b>, Failure> {
        for (&(ty, offset), &(mut value)) in self.accessed_leaves(place)?.iter().zip(values) {
            if ty.is_bool() {
                let (one, zero) = (self.ir.word(1), self.ir.word(0));
                value = self.select(value, one, zero);
            }
            if place.choices.is_empty() {
                self.access(Op::StoreAt, place, offset, None, &[value.into()]);
            }
            for &(chosen, choice) in place.choices {
                let at = offset.wrapping_add(choice);
                let old = self.access(Op::LoadAt, place, at, Some(self.ir.ty(value)), &[]);
                let new = self.select(chosen, value, self.ir.result(old));
                self.access(Op::StoreAt, place, at, None, &[new.into()]);
            }
        }
        Ok(Form::Unknown)
    }

    pub(super) fn store_through(&mut self, pointer: ValueId, values: Leaves) -> Result<(), Failure> {
        let place = self.place(pointer)?;
        self.store(&place, values).map(drop)
    }

    pub(super) fn interpolate(&mut self, inst: InstId) -> Result<Form<'b>, Failure> {
        let place = self.place(self.ir.argument(inst, 0))?;
        let position = if self.ir.operands(inst).len() > 1 { self.argument(inst, 1)? } else { &[] };
        let position = self.bump.alloc_slice_fill_iter(position.iter().map(|&value| value.into()));
        let leaves = self.accessed_leaves(&place)?;
        Ok(Form::Many(self.each(leaves.len(), |this, leaf| {
            this.read(Op::InterpolateAt, &place, leaves[leaf].1, leaves[leaf].0, position)
        })))
    }

    fn array_length(&mut self, place: &Place, member: u32, ty: TypeId) -> Result<ValueId, Failure> {
        let array = self.ir.types.laid_part(place.laid, member);
        let sizes = array.and_then(|(array, offset)| Some((offset, self.ir.types.laid_element(array)?.1)));
        let Some((offset, stride @ 1..)) = sizes.filter(|_| place.class == StorageClass::StorageBuffer)
        else {
            return Err(Failure::invalid("the length of something that is no buffer's array"));
        };
        self.ir.cursor.flags |= place.flags & Flags::NON_UNIFORM;
        let size = self.ir.emit(Op::BufferSize, TypeId::U32, &[place.root, place.descriptor]);
        let (offset, stride) = (self.ir.word(offset), self.ir.word(stride));
        let at_least_offset = self.apply(Op::UMax, &[size, offset]);
        let bytes = self.apply(Op::ISub, &[at_least_offset, offset]);
        let length = self.apply(Op::UDiv, &[bytes, stride]);
        Ok(self.resize(Op::UConvert, length, plain(ty)))
    }

    fn atomic(&mut self, inst: InstId, op: Op, mut place: Place<'b>) -> Result<Form<'b>, Failure> {
        place.flags |= Flags::VOLATILE | Flags::COHERENT;
        let (scope, semantics) = (self.scalar_argument(inst, 1)?, self.scalar_argument(inst, 2)?);
        let orders = self.ir.as_constant(semantics).is_none_or(|bits| bits & 0x1e != 0);
        let fence = |this: &mut Self| {
            if orders {
                this.ir.emit_inst(Op::MemoryBarrier, 0, None, &[scope.into(), semantics.into()]);
            }
        };
        fence(self);
        let ty = plain(place.laid.ty);
        let number = |op: Op| Operand::literal(op.0.into());
        let operands = match op {
            Op::AtomicLoad | Op::AtomicStore => {
                let form = match op {
                    Op::AtomicLoad => Form::Many(self.load(&place)?),
                    _ => self.argument(inst, 3).and_then(|value| self.store(&place, value))?,
                };
                fence(self);
                return Ok(form);
            }
            Op::AtomicIncrement => &[number(Op::AtomicAdd), self.ir.constant(ty, 1).into()][..],
            Op::AtomicDecrement => &[number(Op::AtomicSub), self.ir.constant(ty, 1).into()],
            Op::AtomicCompareExchange => {
                &[number(op), self.scalar_argument(inst, 4)?.into(), self.scalar_argument(inst, 5)?.into()]
            }
            _ => &[number(op), self.scalar_argument(inst, 3)?.into()],
        };
        let atomic = self.access(Op::AtomicAt, &place, 0, Some(ty), operands);
        fence(self);
        Ok(Form::One(self.ir.result(atomic)))
    }

    pub(super) fn finish_memory(&mut self) -> Result<(), Failure> {
        self.accesses.written.sort_unstable();
        self.accesses.written.dedup();
        self.mark_read_only_loads();
        let mut globals = self.ir.walk(self.ir.shader.globals);
        while let Some(global) = globals.next(self.ir) {
            // These initialisers show even where no code names the variable: shared blocks all alias.
            let is_visible = match self.ir.types.as_pointer(self.ir.result_type(global)) {
                Some((StorageClass::Workgroup, pointee)) => self.ir.types.is_block(pointee),
                pointer => matches!(pointer, Some((StorageClass::Output, _))),
            };
            if is_visible && self.ir.op(global) == Op::Variable && !self.ir.operands(global).is_empty() {
                self.form(self.ir.result(global))?;
            }
        }
        // Initialising adds to the written variables, so the tables are told apart first.
        let all = self.accesses.initialized.iter().copied();
        let stored = Vec::from_iter_in(all.filter(|&variable| !self.is_constant_table(variable)), self.bump);
        stored.into_iter().try_for_each(|variable| self.initialize(variable))
    }

    /// A private variable that nothing writes keeps its constant initialiser, and becomes constant data.
    fn is_constant_table(&self, variable: InstId) -> bool {
        let root = self.ir.result(variable);
        self.ir.is_local(root)
            && self.ir.operands(variable).first().is_some_and(|initial| self.ir.is_constant(initial.value()))
            && self.accesses.written.binary_search(&root).is_err()
    }

    fn initialize(&mut self, variable: InstId) -> Result<(), Failure> {
        let entry = self.ir.functions[self.ir.shader.entry].first_block;
        let start = self.ir.insts(entry).find(|&inst| self.ir.op(inst) != Op::Variable);
        self.ir.insert_before(start.expect("a block has a terminator"));
        let (place, values) = (self.place(self.ir.result(variable))?, self.argument(variable, 0)?);
        self.store(&place, values)?;
        self.ir.set_operands(variable, &[]);
        if place.class == StorageClass::Workgroup {
            let semantics =
                spirv::MemorySemantics::ACQUIRE_RELEASE | spirv::MemorySemantics::WORKGROUP_MEMORY;
            let (scope, semantics) =
                (self.ir.word(spirv::Scope::Workgroup as u32), self.ir.word(semantics.bits()));
            self.ir.emit_inst(Op::ControlBarrier, 0, None, &[scope.into(), scope.into(), semantics.into()]);
        }
        Ok(())
    }

    fn mark_read_only_loads(&mut self) {
        let binding = |ir: &FlowIr, root: ValueId| {
            let decorations = ir.variable_decorations(ir.produced_by(root, Op::Variable)?);
            Some((decorations.set, decorations.binding?))
        };
        let written = self.accesses.written.iter().filter_map(|&root| binding(self.ir, root));
        let mut written_bindings = Vec::from_iter_in(written, self.bump);
        written_bindings.sort_unstable();
        for &(load, class) in &self.accesses.loads {
            let (root, flags) = (self.ir.argument(load, 0), self.ir.flags(load));
            let variable = self.ir.produced_by(root, Op::Variable);
            let read_only = match class {
                _ if flags.intersects(Flags::VOLATILE | Flags::COHERENT) => false,
                StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer => {
                    // A second declaration of the same binding may write what this one only reads.
                    let is_private = |variable| {
                        !self.ir.variable_decorations(variable).attributes.contains(Attributes::ALIASED)
                            && binding(self.ir, root)
                                .is_some_and(|own| written_bindings.binary_search(&own).is_err())
                    };
                    match (self.accesses.writes_global_memory, self.accesses.writes_images) {
                        (false, false) => true,
                        (false, true) => variable.is_some_and(is_private),
                        (true, _) => flags.contains(Flags::READ_ONLY) && variable.is_some_and(is_private),
                    }
                }
                _ => variable.is_some_and(|variable| self.is_constant_table(variable)),
            };
            self.ir.operation[load].flags.set(Flags::READ_ONLY, read_only);
        }
    }
}
