//! Types. Scalars, vectors and matrices are spelled out in their id; the others are interned.

use std::collections::hash_map::Entry;

use ahash::{AHashMap, AHashSet};
use bitflags::bitflags;
pub use spirv::StorageClass;

use crate::{Run, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Void,
    Bool,
    Unsigned,
    Signed,
    Float,
}

/// Below `FIRST_INTERNED`: bits 0-2 are the [`Scalar`], 3-5 the log2 of its width, 6-8 the lanes
/// less one and 9-11 the columns less one. With `REGISTERS` set: bits 0-8 count registers, and
/// 9-11 name their file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TypeId(pub u32);

const REGISTERS: u32 = 1 << 12;
const FIRST_INTERNED: u32 = 1 << 13;

impl TypeId {
    pub const VOID: Self = Self(0);
    pub const BOOL: Self = Self::scalar(Scalar::Bool, 1);
    pub const U8: Self = Self::scalar(Scalar::Unsigned, 8);
    pub const U16: Self = Self::scalar(Scalar::Unsigned, 16);
    pub const U32: Self = Self::scalar(Scalar::Unsigned, 32);
    pub const U64: Self = Self::scalar(Scalar::Unsigned, 64);
    pub const I32: Self = Self::scalar(Scalar::Signed, 32);
    pub const F16: Self = Self::scalar(Scalar::Float, 16);
    pub const F32: Self = Self::scalar(Scalar::Float, 32);
    pub const F64: Self = Self::scalar(Scalar::Float, 64);
    pub const MAX_LANES: u32 = 4;

    /// `bits` is a power of two up to 64.
    #[inline]
    pub const fn scalar(kind: Scalar, bits: u32) -> Self {
        Self(kind as u32 | bits.trailing_zeros() << 3)
    }

    /// A machine value: `count` consecutive registers of one of the target's classes.
    #[inline]
    pub const fn registers(class: u32, count: u32) -> Self {
        Self(REGISTERS | class << 9 | count)
    }

    #[inline]
    pub const fn is_registers(self) -> bool {
        self.0 >> 12 == 1
    }

    #[inline]
    pub const fn register_class(self) -> u32 {
        self.0 >> 9 & 7
    }

    #[inline]
    pub const fn register_count(self) -> u32 {
        self.0 & 0x1ff
    }

    /// A scalar, vector or matrix.
    #[inline]
    pub const fn is_numeric(self) -> bool {
        self.0 != 0 && self.0 < REGISTERS
    }

    #[inline]
    pub const fn is_scalar(self) -> bool {
        self.0 != 0 && self.0 < 1 << 6
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 >= 1 << 6 && self.0 < 1 << 9
    }

    #[inline]
    pub const fn is_matrix(self) -> bool {
        self.0 >= 1 << 9 && self.0 < REGISTERS
    }

    /// The kind of its components; `Void` unless it is numeric.
    #[inline]
    pub const fn kind(self) -> Scalar {
        if self.0 >= REGISTERS {
            return Scalar::Void;
        }
        match self.0 & 7 {
            1 => Scalar::Bool,
            2 => Scalar::Unsigned,
            3 => Scalar::Signed,
            4 => Scalar::Float,
            _ => Scalar::Void,
        }
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Scalar::Float)
    }

    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), Scalar::Unsigned | Scalar::Signed)
    }

    #[inline]
    pub const fn is_bool(self) -> bool {
        matches!(self.kind(), Scalar::Bool)
    }

    /// The width of one component of a numeric type.
    #[inline]
    pub const fn bits(self) -> u32 {
        1 << (self.0 >> 3 & 7)
    }

    /// Ones in each bit of one component.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64u32.saturating_sub(self.bits()))
    }

    /// The components of a vector or of a matrix's column; 1 for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        (self.0 >> 6 & 7) + 1
    }

    #[inline]
    pub const fn columns(self) -> u32 {
        (self.0 >> 9 & 7) + 1
    }

    #[inline]
    pub const fn component(self) -> Self {
        Self(self.0 & 0x3f)
    }

    #[inline]
    pub const fn column(self) -> Self {
        Self(self.0 & 0x1ff)
    }

    #[inline]
    pub const fn with_lanes(self, lanes: u32) -> Self {
        Self(self.0 & 0x3f | (lanes - 1) << 6)
    }

    #[inline]
    pub const fn with_columns(self, columns: u32) -> Self {
        Self(self.0 & 0x1ff | (columns - 1) << 9)
    }

    /// The same shape, of other components.
    #[inline]
    pub const fn with_component(self, component: Self) -> Self {
        Self(self.0 & !0x3f | component.0 & 0x3f)
    }

    /// Its position among the shader's interned types.
    #[inline]
    pub const fn interned_index(self) -> Option<usize> {
        if self.0 >= FIRST_INTERNED { Some((self.0 - FIRST_INTERNED) as usize) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Fixed(u32),
    /// A specialisation constant that is still open.
    Specialized(ValueId),
    Runtime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    pub sampled_type: TypeId,
    pub dim: spirv::Dim,
    /// This and the next three are SPIR-V's numbers.
    pub depth: u8,
    pub sampled: u8,
    pub format: u8,
    pub access: Option<u8>,
    pub arrayed: bool,
    pub multisampled: bool,
}

impl ImageType {
    /// The coordinates that name a point in one layer.
    pub fn plane_size(self) -> u32 {
        match self.dim {
            spirv::Dim::Dim1D | spirv::Dim::DimBuffer => 1,
            spirv::Dim::Dim3D | spirv::Dim::DimCube => 3,
            _ => 2,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Void, a numeric type or registers: ask the id.
    Plain,
    /// `stride` is the `ArrayStride` decoration.
    Array {
        element: TypeId,
        length: Length,
        stride: Option<u32>,
    },
    /// Never equal to another struct.
    Struct {
        first_member: u32,
        member_count: u32,
        attributes: Attributes,
    },
    Pointer {
        class: StorageClass,
        pointee: TypeId,
        stride: Option<u32>,
    },
    Image(ImageType),
    Sampler,
    SampledImage(TypeId),
    /// A type that Shoal does not model, by the global instruction that declares it.
    Opaque {
        opcode: u16,
        declaration: ValueId,
    },
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Attributes: u32 {
        const BLOCK = 1;
        const BUFFER_BLOCK = 1 << 1;
        const ROW_MAJOR = 1 << 2;
        const FLAT = 1 << 3;
        const NO_PERSPECTIVE = 1 << 4;
        const CENTROID = 1 << 5;
        const SAMPLE = 1 << 6;
        const INVARIANT = 1 << 7;
        const NON_WRITABLE = 1 << 8;
        const NON_READABLE = 1 << 9;
        const COHERENT = 1 << 10;
        const VOLATILE = 1 << 11;
        const RESTRICT = 1 << 12;
        const ALIASED = 1 << 13;
        const PER_VERTEX = 1 << 14;
    }
}

/// What passes need to know of a variable's or a member's decorations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decorations {
    pub attributes: Attributes,
    pub builtin: Option<spirv::BuiltIn>,
    pub location: Option<u32>,
    pub component: u32,
    /// The blend source of a fragment output.
    pub index: u32,
    pub set: u32,
    pub binding: Option<u32>,
    pub offset: Option<u32>,
    pub matrix_stride: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Member {
    pub ty: TypeId,
    /// The declared offset, or else the natural one. [`Types::add_struct`] sets it.
    pub offset: u32,
    pub decorations: Decorations,
}

#[derive(Clone, Copy, Debug)]
pub struct TypeRow {
    pub ty: Type,
    pub extent: Extent,
    /// The type's id in the module that it was read from, or 0.
    pub source_id: u32,
}

/// Counts saturate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub bytes: u32,
    pub alignment: u32,
    /// Scalars, pointers and handles, through every level.
    pub leaves: u32,
    /// Levels of arrays and structs.
    pub depth: u32,
    pub contents: Contents,
}

bitflags! {
    /// What a type holds at any level, of the things that limit its use.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Contents: u8 {
        const HALVES = 1;
        const SHORTS = 1 << 1;
        const BYTES = 1 << 2;
        /// Images, samplers, logical pointers, runtime arrays and most types that Shoal does not model.
        const HANDLES = 1 << 3;
    }
}

/// One shader's interned types, and the decorations of its variables.
#[derive(Debug, Default)]
pub struct Types {
    rows: Vec<TypeRow>,
    members: Vec<Member>,
    decorations: Vec<Decorations>,
    known: AHashMap<Type, TypeId>,
    /// The source ids of the types that have no row.
    plain_source_ids: Vec<(TypeId, u32)>,
    /// By the source id of a struct that has lost members: where the others were declared.
    surviving_members: AHashMap<u32, Vec<u32>>,
}

impl Types {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.members.clear();
        self.decorations.clear();
        self.decorations.push(Decorations::default());
        self.known.clear();
        self.plain_source_ids.clear();
        self.surviving_members.clear();
    }

    #[inline]
    pub fn interned_count(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn interned_id(index: usize) -> TypeId {
        TypeId(FIRST_INTERNED + index as u32)
    }

    #[inline]
    pub fn row(&self, id: TypeId) -> Option<&TypeRow> {
        self.rows.get(id.interned_index()?)
    }

    /// For a reader, to record a source id.
    pub fn row_mut(&mut self, id: TypeId) -> Option<&mut TypeRow> {
        self.rows.get_mut(id.interned_index()?)
    }

    #[inline]
    pub fn get(&self, id: TypeId) -> Type {
        self.row(id).map_or(Type::Plain, |row| row.ty)
    }

    pub fn intern(&mut self, ty: Type) -> TypeId {
        match self.known.entry(ty) {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(vacant) => vacant.insert(Self::interned_id(self.rows.len())),
        };
        self.add(ty)
    }

    /// Adds a type that differs from every other.
    pub fn add(&mut self, ty: Type) -> TypeId {
        self.rows.push(TypeRow { ty, extent: self.measure(ty), source_id: 0 });
        Self::interned_id(self.rows.len() - 1)
    }

    /// Gives a pointer that was [`add`](Self::add)ed ahead of its pointee its real content.
    pub fn complete_pointer(&mut self, id: TypeId, pointer: Type) {
        if let Some(row) = self.row_mut(id) {
            row.ty = pointer;
            self.known.entry(pointer).or_insert(id);
        }
    }

    pub fn add_struct(&mut self, members: impl IntoIterator<Item = Member>, marks: Attributes) -> TypeId {
        let first = self.members.len();
        let mut end = 0u32;
        for mut member in members {
            let extent = self.extent(member.ty);
            let natural = end.checked_next_multiple_of(extent.alignment).unwrap_or(u32::MAX);
            member.offset = member.decorations.offset.unwrap_or(natural);
            end = member.offset.saturating_add(extent.bytes);
            self.members.push(member);
        }
        let member_count = (self.members.len() - first) as u32;
        self.add(Type::Struct { first_member: first as u32, member_count, attributes: marks })
    }

    /// Leaves a struct only the members at these ascending positions. No extent or offset changes.
    pub fn retain_members(&mut self, id: TypeId, kept: &[u32]) {
        let Some(row) = id.interned_index().map(|index| &mut self.rows[index]) else { return };
        if let Type::Struct { first_member, member_count, .. } = &mut row.ty
            && kept.len() < *member_count as usize
        {
            let members = &mut self.members[*first_member as usize..];
            (0..).zip(kept).for_each(|(position, &declared)| members[position] = members[declared as usize]);
            *member_count = kept.len() as u32;
            self.surviving_members.insert(row.source_id, kept.to_vec());
        }
    }

    pub fn has_lost_members(&self, id: TypeId) -> bool {
        matches!(self.get(id), Type::Struct { .. })
            && self.surviving_members.contains_key(&self.source_id(id))
    }

    /// Where a member of a struct of the input is now.
    #[inline]
    pub fn member_position(&self, source_id: u32, declared: u32) -> Option<u32> {
        let Some(kept) = self.surviving_members.get(&source_id) else { return Some(declared) };
        kept.binary_search(&declared).ok().map(|position| position as u32)
    }

    /// A type's id in the module that it was read from, or 0.
    #[inline]
    pub fn source_id(&self, id: TypeId) -> u32 {
        let plain = || self.plain_source_ids.iter().find(|entry| entry.0 == id).map_or(0, |entry| entry.1);
        self.row(id).map_or_else(plain, |row| row.source_id)
    }

    /// A type keeps the first id that it is given.
    pub fn set_source_id(&mut self, id: TypeId, source_id: u32) {
        if self.source_id(id) == 0 {
            match self.row_mut(id) {
                Some(row) => row.source_id = source_id,
                None => self.plain_source_ids.push((id, source_id)),
            }
        }
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: TypeId) -> TypeId {
        self.intern(Type::Pointer { class, pointee, stride: None })
    }

    pub fn array(&mut self, element: TypeId, length: u32) -> TypeId {
        self.intern(Type::Array { element, length: Length::Fixed(length), stride: None })
    }

    #[inline]
    pub fn as_pointer(&self, id: TypeId) -> Option<(StorageClass, TypeId)> {
        match self.row(id)?.ty {
            Type::Pointer { class, pointee, .. } => Some((class, pointee)),
            _ => None,
        }
    }

    /// The image of an image or sampled image type.
    pub fn as_image(&self, id: TypeId) -> Option<ImageType> {
        let id = if let Type::SampledImage(image) = self.get(id) { image } else { id };
        if let Type::Image(image) = self.get(id) { Some(image) } else { None }
    }

    pub fn is_block(&self, id: TypeId) -> bool {
        matches!(self.get(id), Type::Struct { attributes, .. } if attributes.contains(Attributes::BLOCK))
    }

    /// The older spelling of a storage buffer's block.
    pub fn is_buffer_block(&self, id: TypeId) -> bool {
        matches!(self.get(id), Type::Struct { attributes: own, .. } if own.contains(Attributes::BUFFER_BLOCK))
    }

    /// The element of an array, however deeply nested, or else the type itself.
    #[inline]
    pub fn innermost(&self, mut id: TypeId) -> TypeId {
        while let Type::Array { element, .. } = self.get(id) {
            id = element;
        }
        id
    }

    /// Empty for anything but a struct.
    #[inline]
    pub fn members(&self, id: TypeId) -> &[Member] {
        self.members_of(self.get(id))
    }

    #[inline]
    pub(crate) fn members_of(&self, ty: Type) -> &[Member] {
        match ty {
            Type::Struct { first_member: first, member_count: count, .. } => {
                &self.members[Run { first, count }.range()]
            }
            _ => &[],
        }
    }

    /// How many parts a composite has one level down, if that is known.
    #[inline]
    pub fn part_count(&self, id: TypeId) -> Option<u32> {
        match self.get(id) {
            Type::Plain if id.is_matrix() => Some(id.columns()),
            Type::Plain if id.is_vector() => Some(id.lanes()),
            Type::Array { length: Length::Fixed(length), .. } => Some(length),
            Type::Struct { member_count, .. } => Some(member_count),
            _ => None,
        }
    }

    /// The type one level down. Only a struct checks the index.
    #[inline]
    pub fn part(&self, id: TypeId, index: u32) -> Option<TypeId> {
        match self.get(id) {
            Type::Plain if id.is_matrix() => Some(id.column()),
            Type::Plain if id.is_vector() => Some(id.component()),
            Type::Array { element, .. } => Some(element),
            ty => self.members_of(ty).get(index as usize).map(|member| member.ty),
        }
    }

    /// Whether two types are the same arrays and structs of the same leaves. For a pair of unequal leaves,
    /// `reduce` may give another pair that decides in its place.
    pub fn have_one_shape(
        &self,
        left: TypeId,
        right: TypeId,
        reduce: impl Fn(TypeId, TypeId) -> Option<(TypeId, TypeId)>,
    ) -> bool {
        let (mut pending, mut seen) = (vec![(left, right)], AHashSet::new());
        while let Some(pair @ (left, right)) = pending.pop() {
            match (self.get(left), self.get(right)) {
                _ if left == right || !seen.insert(pair) => {}
                (Type::Array { element, length, .. }, Type::Array { element: other, length: same, .. })
                    if length == same =>
                {
                    pending.push((element, other))
                }
                (Type::Struct { member_count, .. }, Type::Struct { member_count: same, .. })
                    if member_count == same =>
                {
                    let pairs = self.members(left).iter().zip(self.members(right));
                    pending.extend(pairs.map(|(left, right)| (left.ty, right.ty)));
                }
                _ => match reduce(left, right) {
                    Some(pair) => pending.push(pair),
                    None => return false,
                },
            }
        }
        true
    }

    /// How many leaves of a composite come before one of its parts.
    pub fn leaves_before(&self, id: TypeId, index: u32) -> usize {
        let leaves = |ty| self.extent(ty).leaves as usize;
        match self.members(id) {
            [] => index as usize * leaves(self.part(id, index).unwrap_or_default()),
            members => members.iter().take(index as usize).map(|member| leaves(member.ty)).sum(),
        }
    }

    /// The result is a `Variable`'s immediate; 0 stands for no decorations.
    pub fn add_decorations(&mut self, decorations: Decorations) -> u32 {
        self.decorations.push(decorations);
        self.decorations.len() as u32 - 1
    }

    #[inline]
    pub fn decorations(&self, index: u32) -> &Decorations {
        &self.decorations[index as usize]
    }
}
