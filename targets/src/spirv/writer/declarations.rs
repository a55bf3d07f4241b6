//! Types, constants and globals, each written when it is first named and behind what it names.

use bumpalo::collections::Vec;
use shoal_components::view::EditCode;
use shoal_components::{
    Definition, Failure, FunctionId, ImageType, InstId, Length, Op, Operand, OperandKind, ReadIr, Scalar,
    StorageClass, Type, TypeId, Types, ValueId,
};
use spirv::{Decoration, Op as Spv};

use super::{NUMERIC_TYPES, Writer};
use crate::spirv::legalize::ILL_FORMED_TYPE;
use crate::spirv::words::literal_words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Type(TypeId),
    Value(ValueId),
}

/// A type's id. The top bit marks a pointer that is only declared forward so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declared(u32);

impl Declared {
    pub const NOT_YET: Self = Self(0);
    const FORWARD: u32 = 1 << 31;

    #[inline]
    fn complete(self) -> Option<u32> {
        (self.0.cast_signed() > 0).then_some(self.0)
    }

    fn id(self) -> u32 {
        self.0 & !Self::FORWARD
    }
}

/// Only floats form matrices, so their columns count on into the three numbers that no kind of scalar has.
#[inline]
fn slot(ty: TypeId) -> usize {
    ty.interned_index()
        .map_or_else(|| (ty.column().0 + ty.columns() - 1) as usize, |index| NUMERIC_TYPES + index)
}

impl Writer<'_, '_> {
    #[inline(always)]
    pub(super) fn type_id(&mut self, ty: TypeId) -> u32 {
        self.types[slot(ty)].complete().unwrap_or_else(|| {
            self.declare(Node::Type(ty));
            self.types[slot(ty)].id()
        })
    }

    /// Gives a value its id, and declares it if that is not left to a block or to the preamble.
    #[inline(never)]
    pub(super) fn first_mention(&mut self, value: ValueId) -> u32 {
        let source = self.ir.source_id[value].0;
        let is_shared =
            || matches!(self.ir.types.as_pointer(self.ir.ty(value)), Some((StorageClass::Workgroup, _)));
        let is_deferred =
            self.defers_shared && self.ir.produced_by(value, Op::Variable).is_some() && is_shared();
        if self.needs_declaration(value) && !is_deferred {
            self.declare(Node::Value(value));
        } else if self.ir.producer(value).is_some_and(|inst| is_in_preamble(self.ir, inst)) {
            self.value_ids[value] = self.shared_id(source);
        } else {
            self.value_ids[value] = self.claim_id(source);
        }
        self.value_ids[value]
    }

    pub(super) fn is_declared(&self, ty: TypeId) -> bool {
        self.types[slot(ty)] != Declared::NOT_YET
    }

    #[inline]
    fn needs_declaration(&self, value: ValueId) -> bool {
        let ir = self.ir;
        ir.producer(value).is_none_or(|inst| match ir.op(inst) {
            Op::Composite | Op::Specialized => true,
            Op::Variable => ir.block_of(inst) == ir.shader.globals,
            // Debug information may still name a private variable that now lives in values.
            Op::Nop => matches!(ir.types.as_pointer(ir.ty(value)), Some((StorageClass::Private, _))),
            _ => false,
        })
    }

    #[inline(never)]
    pub(super) fn declare(&mut self, root: Node) {
        let (floor, mut node, mut position) = (self.waiting.len(), root, 0);
        loop {
            if let Some((needed, next)) = self.first_missing(node, position) {
                self.waiting.push((node, next));
                (node, position) = (needed, 0);
                continue;
            }
            match node {
                Node::Type(ty) => self.write_type(ty),
                Node::Value(value) => self.write_global(value),
            }
            if self.waiting.len() == floor {
                return;
            }
            (node, position) = self.waiting.pop().expect("it lies above the floor");
        }
    }

    /// The first thing from a position on that a declaration names and that is not available, and the
    /// position behind it.
    #[inline(always)]
    fn first_missing(&mut self, node: Node, position: u32) -> Option<(Node, u32)> {
        let ir = self.ir;
        let (first, owner) = match node {
            Node::Value(value) => (Some(ir.ty(value)), Some(value)),
            Node::Type(ty) => match ir.types.get(ty) {
                Type::Struct { .. } => {
                    let members = ir.types.members(ty)[position as usize..].iter();
                    let mut named = members.map(|member| Node::Type(member.ty)).zip(position + 1..);
                    return named.find(|&(needed, _)| !self.is_available(needed, node));
                }
                Type::Array { element, length: Length::Specialized(length), .. } => {
                    let named = [Node::Type(element), Node::Value(length)].into_iter().zip(1..);
                    return named
                        .skip(position as usize)
                        .find(|&(needed, _)| !self.is_available(needed, node));
                }
                Type::Opaque { declaration, .. } => (None, Some(declaration)),
                Type::Array { .. } | Type::Plain => (ir.types.part(ty, 0), None),
                Type::Pointer { pointee, .. } => (Some(pointee), None),
                Type::Image(image) => (Some(image.sampled_type), None),
                Type::SampledImage(image) => (Some(image), None),
                Type::Sampler => return None,
            },
        };
        if let Some(ty) = first.filter(|&ty| position == 0 && !self.is_available(Node::Type(ty), node)) {
            return Some((Node::Type(ty), 1));
        }
        let operands = ir.operands(ir.producer(owner?)?);
        (position.max(1)..=operands.len() as u32).find_map(|position| {
            let operand = operands[position as usize - 1];
            let ty = (operand.kind == OperandKind::Type).then_some(Node::Type(TypeId(operand.payload)));
            let needed = ty.or(operand.as_value().map(Node::Value))?;
            (!self.is_available(needed, node)).then_some((needed, position + 1))
        })
    }

    /// Every cycle of types has a pointer that is older than its pointee. Another type makes do with
    /// a forward declaration of that pointer.
    #[inline(always)]
    fn is_available(&mut self, needed: Node, user: Node) -> bool {
        let ty = match needed {
            Node::Value(value) => return self.value_ids[value] != 0 || !self.needs_declaration(value),
            Node::Type(ty) if self.types[slot(ty)].complete().is_some() => return true,
            Node::Type(ty) => ty,
        };
        let pointer = self.ir.types.as_pointer(ty).filter(|&(_, pointee)| pointee.0 > ty.0);
        let (Node::Type(_), Some((class, _))) = (user, pointer) else { return false };
        self.declare_forward(ty, class);
        true
    }

    #[cold]
    fn declare_forward(&mut self, ty: TypeId, class: StorageClass) {
        if self.types[slot(ty)] == Declared::NOT_YET {
            let id = self.claim_id(self.ir.types.source_id(ty));
            self.globals.put(Spv::TypeForwardPointer, &[id, class as u32], &[]);
            self.types[slot(ty)] = Declared(id | Declared::FORWARD);
            self.forward_pointers.push(ty);
        }
    }

    pub(super) fn complete_forward_pointers(&mut self) {
        while let Some(pointer) = self.forward_pointers.pop() {
            self.type_id(pointer);
        }
    }

    pub(super) fn refuse_ill_formed_types(&self) -> Result<(), Failure> {
        let ir = self.ir;
        let count = if ir.shader.awaits_legalizing { ir.types.interned_count() } else { 0 };
        for ty in (0..count).map(Types::interned_id).filter(|&ty| self.is_declared(ty)) {
            if let Type::Opaque { opcode, declaration } = ir.types.get(ty)
                && opcode == ILL_FORMED_TYPE as u16
            {
                let failure =
                    Failure::invalid("a vector or matrix must have 2 to 4 parts, and a matrix floats");
                return Err(ir.locate(ir.producer(declaration).unwrap_or_default(), failure));
            }
        }
        Ok(())
    }

    fn write_type(&mut self, ty: TypeId) {
        let (ir, source) = (self.ir, self.ir.types.source_id(ty));
        let length = match ir.types.get(ty) {
            Type::Array { length: Length::Fixed(length), .. } => self.length_id(length),
            Type::Array { length: Length::Specialized(length), .. } => self.value_id(length),
            _ => 0,
        };
        let id = match self.types[slot(ty)] {
            Declared::NOT_YET => self.claim_id(source),
            forward => forward.id(),
        };
        let id_of = |ty| self.types[slot(ty)].id();
        let globals = &mut self.globals;
        match ir.types.get(ty) {
            Type::Plain if ty.is_matrix() => {
                globals.put(Spv::TypeMatrix, &[id, id_of(ty.column()), ty.columns()], &[])
            }
            Type::Plain if ty.is_vector() => {
                globals.put(Spv::TypeVector, &[id, id_of(ty.component()), ty.lanes()], &[])
            }
            Type::Plain => match ty.kind() {
                Scalar::Void => globals.put(Spv::TypeVoid, &[id], &[]),
                Scalar::Bool => globals.put(Spv::TypeBool, &[id], &[]),
                Scalar::Float => globals.put(Spv::TypeFloat, &[id, ty.bits()], &[]),
                kind => globals.put(Spv::TypeInt, &[id, ty.bits(), u32::from(kind == Scalar::Signed)], &[]),
            },
            Type::Array { element, length: Length::Runtime, .. } => {
                globals.put(Spv::TypeRuntimeArray, &[id, id_of(element)], &[])
            }
            Type::Array { element, .. } => globals.put(Spv::TypeArray, &[id, id_of(element), length], &[]),
            Type::Struct { .. } => {
                let members = ir.types.members(ty).iter().map(|member| id_of(member.ty));
                globals.put(Spv::TypeStruct, &[id], self.bump.alloc_slice_fill_iter(members));
            }
            Type::Pointer { class, pointee, .. } => {
                globals.put(Spv::TypePointer, &[id, class as u32, id_of(pointee)], &[])
            }
            Type::Image(image) => {
                let ImageType { depth, sampled, format, arrayed, multisampled, .. } = image;
                let [depth, arrayed, multisampled, sampled, format] =
                    [depth, arrayed.into(), multisampled.into(), sampled, format].map(u32::from);
                let words = [
                    id,
                    id_of(image.sampled_type),
                    image.dim as u32,
                    depth,
                    arrayed,
                    multisampled,
                    sampled,
                    format,
                ];
                globals.put(Spv::TypeImage, &words, image.access.map(u32::from).as_slice());
            }
            Type::Sampler => globals.put(Spv::TypeSampler, &[id], &[]),
            Type::SampledImage(image) => globals.put(Spv::TypeSampledImage, &[id, id_of(image)], &[]),
            Type::Opaque { opcode, declaration } => {
                let operands = ir.producer(declaration).map_or(&[][..], |inst| ir.operands(inst));
                self.put_global(u32::from(opcode), &[id], operands);
            }
        }
        self.types[slot(ty)] = Declared(id);
        if let Type::Array { stride: Some(stride), .. } | Type::Pointer { stride: Some(stride), .. } =
            ir.types.get(ty)
        {
            self.decorations.put(Spv::Decorate, &[id, Decoration::ArrayStride as u32, stride], &[]);
        }
        let is_opaque = matches!(self.ir.types.get(ty), Type::Opaque { .. });
        self.copy_decorations(source, id, |decoration| {
            is_opaque || decoration != Decoration::ArrayStride as u32
        });
    }

    fn length_id(&mut self, length: u32) -> u32 {
        let constant = self.ir.existing_constant(TypeId::U32, u64::from(length));
        self.value_id(constant.expect("each array length was made a constant"))
    }

    /// The operands are declared already, or need no declaration.
    #[inline(always)]
    fn put_global(&mut self, opcode: u32, head: &[u32], operands: &[Operand]) {
        let start = self.globals.begin(opcode);
        self.globals.words.extend_from_slice_copy(head);
        for &operand in operands {
            let word = self.operand_word(operand);
            self.globals.push(word);
        }
        self.globals.end(start);
    }

    fn write_global(&mut self, value: ValueId) {
        let ir = self.ir;
        let (ty, source) = (ir.ty(value), ir.source_id[value].0);
        if self.value_ids[value] == 0 {
            self.value_ids[value] = self.claim_id(source);
        }
        let head = [self.type_id(ty), self.value_ids[value]];
        let inst = match ir.definition[value] {
            Definition::Undef => return self.globals.put(Spv::Undef, &head, &[]),
            Definition::Constant(bits) => return self.write_constant(&head, ty, bits),
            Definition::Inst(inst) => inst,
        };
        match (ir.op(inst), ir.types.as_pointer(ty)) {
            (Op::Composite, _) => {
                self.put_global(Spv::ConstantComposite as u32, &head, ir.operands(inst));
            }
            // Vulkan wants this zero spelt as a null, even for a scalar.
            (Op::Variable, Some((class @ StorageClass::Workgroup, pointee)))
                if pointee.is_scalar() && self.starts_at_zero(inst) =>
            {
                let null = [self.type_id(pointee), self.claim_id(0)];
                self.globals.put(Spv::ConstantNull, &null, &[]);
                self.globals.put(Spv::Variable, &head, &[class as u32, null[1]]);
                self.finish_variable(source, head[1]);
            }
            (Op::Variable | Op::Nop, Some((class, _))) => {
                self.put_global(Spv::Variable as u32, &[head[0], head[1], class as u32], ir.operands(inst));
                self.finish_variable(source, head[1]);
            }
            _ if ir.immediate(inst) == Spv::UntypedVariableKHR as u32 => {
                self.put_global(ir.immediate(inst), &head, ir.operands(inst));
                self.finish_variable(source, head[1]);
            }
            _ => {
                self.put_global(ir.immediate(inst), &head, ir.operands(inst));
                // The workgroup size is decorated by a global of its own.
                self.copy_decorations(source, head[1], |decoration| decoration != Decoration::BuiltIn as u32);
            }
        }
    }

    fn starts_at_zero(&self, variable: InstId) -> bool {
        let initializer = self.ir.operands(variable).first();
        initializer.is_some_and(|first| matches!(self.ir.definition[first.value()], Definition::Constant(0)))
    }

    fn finish_variable(&mut self, source: u32, id: u32) {
        self.copy_decorations(source, id, |_| true);
        self.is_global[source as usize] = true;
    }

    fn write_constant(&mut self, head: &[u32; 2], ty: TypeId, bits: u64) {
        let opcode = match (ty.is_scalar(), ty.is_bool(), bits) {
            (false, _, _) => return self.globals.put(Spv::ConstantNull, head, &[]),
            (true, true, 0) => Spv::ConstantFalse,
            (true, true, _) => Spv::ConstantTrue,
            (true, false, _) => Spv::Constant,
        };
        let start = self.globals.begin(opcode as u32);
        self.globals.words.extend_from_slice_copy(head);
        literal_words(ty, bits).for_each(|word| self.globals.push(word));
        self.globals.end(start);
    }

    pub(super) fn function_type_id(&mut self, function: FunctionId) -> u32 {
        let ir = self.ir;
        let (return_type, parameters) = (ir.functions[function].return_type, ir.parameters(function));
        let types = std::iter::once(return_type).chain(parameters.map(|inst| ir.result_type(inst)));
        let bump = self.bump;
        let signature = Vec::from_iter_in(types.map(|ty| self.type_id(ty)), bump).into_bump_slice();
        if let Some(&id) = self.function_types.get(signature) {
            return id;
        }
        let id = self.claim_id(0);
        self.globals.put(Spv::TypeFunction, &[id], signature);
        self.function_types.insert(signature, id);
        id
    }
}

fn is_in_preamble(ir: &ReadIr, inst: InstId) -> bool {
    ir.op(inst) == Op::OpaquePure
        && [Spv::String as u32, Spv::ExtInstImport as u32].contains(&ir.immediate(inst))
}

/// The writer adds no rows, so it needs each array's length as a constant beforehand.
pub fn intern_lengths(mut code: EditCode) {
    code.each_shader(|ir, _| {
        for index in 0..ir.types.interned_count() {
            if let Type::Array { length: Length::Fixed(length), .. } = ir.types.get(Types::interned_id(index))
            {
                ir.word(length);
            }
        }
        Ok(())
    });
}
