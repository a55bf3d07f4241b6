//! What a ray query keeps, and where the words of a node are.

use shoal_components::{Attributes, FlowIr, Member, Op, StorageClass, TypeId, Types, ValueId, class};

pub const VECTOR: TypeId = TypeId::F32.with_lanes(3);
/// Each level of boxes leaves three siblings waiting, and a structure has 32 levels at most.
const STACK_WORDS: u32 = 100;

/// Words of a triangle's or a bounded primitive's node.
pub mod leaf {
    pub const PRIMITIVE: u32 = 12;
    pub const GEOMETRY: u32 = 13;
    /// A bit of the geometry's word.
    pub const OPAQUE: u32 = 1 << 31;
}

/// Words of an instance's node.
pub mod instance {
    pub const STRUCTURE: u32 = 0;
    /// The top bytes of these two are the mask and the flags.
    pub const CUSTOM_INDEX: u32 = 2;
    pub const TABLE_OFFSET: u32 = 3;
    pub const TO_OBJECT: u32 = 4;
    pub const NUMBER: u32 = 16;
    pub const TO_WORLD: u32 = 20;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hit {
    Candidate,
    Committed,
}

#[derive(Clone, Copy, PartialEq)]
pub enum HitField {
    Kind,
    Distance,
    Barycentrics,
    IsFront,
    /// The addresses of two nodes.
    Leaf,
    Instance,
}

impl HitField {
    pub const ALL: [Self; 6] =
        [Self::Kind, Self::Distance, Self::Barycentrics, Self::IsFront, Self::Leaf, Self::Instance];
}

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Flags,
    Mask,
    Nearest,
    WorldOrigin,
    WorldDirection,
    Scene,
    /// The structure that is being walked, and the ray in its space.
    Structure,
    Origin,
    Direction,
    Reciprocals,
    /// The address of the node of the instance that is being walked, or 0.
    Instance,
    InstanceFlags,
    /// How many nodes are on the stack, and how many of them are the top level's.
    Depth,
    Floor,
    HasCandidate,
    IsOpaque,
    Of(Hit, HitField),
}

impl Field {
    fn all() -> impl Iterator<Item = Self> {
        use Field::*;
        let ray = [Flags, Mask, Nearest, WorldOrigin, WorldDirection, Scene];
        let walk = [
            Structure,
            Origin,
            Direction,
            Reciprocals,
            Instance,
            InstanceFlags,
            Depth,
            Floor,
            HasCandidate,
            IsOpaque,
        ];
        let hits = [Hit::Candidate, Hit::Committed]
            .into_iter()
            .flat_map(|hit| HitField::ALL.map(|field| Of(hit, field)));
        ray.into_iter().chain(walk).chain(hits)
    }

    pub fn ty(self) -> TypeId {
        use Field::*;
        match self {
            Flags | Mask | InstanceFlags | Depth | Floor | Of(_, HitField::Kind) => TypeId::U32,
            Nearest | Of(_, HitField::Distance) => TypeId::F32,
            WorldOrigin | WorldDirection | Origin | Direction | Reciprocals => VECTOR,
            Scene | Structure | Instance | Of(_, HitField::Leaf | HitField::Instance) => TypeId::U64,
            HasCandidate | IsOpaque | Of(_, HitField::IsFront) => TypeId::BOOL,
            Of(_, HitField::Barycentrics) => TypeId::F32.with_lanes(2),
        }
    }
}

/// The stack, and then each field.
pub fn query_type(types: &mut Types) -> TypeId {
    let members = [types.array(TypeId::U32, STACK_WORDS)].into_iter().chain(Field::all().map(Field::ty));
    types.add_struct(members.map(|ty| Member { ty, ..Member::default() }), Attributes::empty())
}

#[derive(Clone, Copy)]
pub struct Query {
    pointer: ValueId,
    class: StorageClass,
}

impl Query {
    pub fn at(ir: &FlowIr, pointer: ValueId) -> Option<Self> {
        let (class, pointee) = ir.types.as_pointer(ir.ty(pointer)).filter(|_| ir.is_local(pointer))?;
        let (stack, fields) = ir.types.members(pointee).split_first()?;
        let has_stack = ir.types.part_count(stack.ty) == Some(STACK_WORDS)
            && ir.types.part(stack.ty, 0) == Some(TypeId::U32);
        (has_stack && fields.iter().map(|member| member.ty).eq(Field::all().map(Field::ty)))
            .then_some(Self { pointer, class })
    }

    fn place(self, ir: &mut FlowIr, field: Field) -> ValueId {
        let position = Field::all().position(|own| own == field).expect("the list is complete");
        let (ty, member) = (ir.types.pointer(self.class, field.ty()), ir.word(1 + position as u32));
        ir.emit(Op::AccessChain, ty, &[self.pointer, member])
    }

    pub fn get(self, ir: &mut FlowIr, field: Field) -> ValueId {
        let place = self.place(ir, field);
        ir.emit(Op::Load, field.ty(), &[place])
    }

    pub fn set(self, ir: &mut FlowIr, field: Field, value: ValueId) {
        let place = self.place(ir, field);
        ir.emit_inst(Op::Store, 0, None, &[place.into(), value.into()]);
    }

    pub fn set_bits(self, ir: &mut FlowIr, field: Field, bits: u64) {
        let value = ir.constant(field.ty(), bits);
        self.set(ir, field, value);
    }

    pub fn copy(self, ir: &mut FlowIr, to: Field, from: Field) {
        let value = self.get(ir, from);
        self.set(ir, to, value);
    }

    fn stack_place(self, ir: &mut FlowIr, depth: ValueId) -> ValueId {
        let (ty, stack) = (ir.types.pointer(self.class, TypeId::U32), ir.word(0));
        ir.emit(Op::AccessChain, ty, &[self.pointer, stack, depth])
    }

    /// The node stays on the stack only if `is_wanted`.
    pub fn push(self, ir: &mut FlowIr, node: ValueId, is_wanted: ValueId) {
        let depth = self.get(ir, Field::Depth);
        let (place, deeper) = (self.stack_place(ir, depth), with_word(ir, Op::IAdd, depth, 1));
        ir.emit_inst(Op::Store, 0, None, &[place.into(), node.into()]);
        let depth = ir.emit(Op::Select, TypeId::U32, &[is_wanted, deeper, depth]);
        self.set(ir, Field::Depth, depth);
    }

    pub fn pop(self, ir: &mut FlowIr) -> ValueId {
        let depth = self.get(ir, Field::Depth);
        let depth = with_word(ir, Op::ISub, depth, 1);
        self.set(ir, Field::Depth, depth);
        let place = self.stack_place(ir, depth);
        ir.emit(Op::Load, TypeId::U32, &[place])
    }
}

/// An operation on an integer and a constant.
pub fn with_word(ir: &mut FlowIr, op: Op, value: ValueId, word: u32) -> ValueId {
    let constant = ir.constant(ir.ty(value), word.into());
    ir.emit(op, if op.is_in(class::TEST) { TypeId::BOOL } else { ir.ty(value) }, &[value, constant])
}

/// Reads a node, from one of its words on.
pub fn load(ir: &mut FlowIr, node: ValueId, word: u32, ty: TypeId) -> ValueId {
    let (pointer_type, bytes) =
        (ir.types.pointer(StorageClass::PhysicalStorageBuffer, ty), ir.word(4 * word));
    let start = ir.emit(Op::IntegerToPointer, pointer_type, &[node]);
    let pointer = ir.emit(Op::Displace, pointer_type, &[start, bytes]);
    ir.emit(Op::Load, ty, &[pointer])
}

/// As four columns of three.
pub fn load_transform(ir: &mut FlowIr, node: ValueId, first: u32) -> ValueId {
    let row = TypeId::F32.with_lanes(4);
    let rows = [0, 4, 8].map(|word| load(ir, node, first + word, row));
    let rows = ir.emit(Op::Construct, row.with_columns(3), &rows);
    ir.emit(Op::Transpose, VECTOR.with_columns(4), &[rows])
}
