//! Where the parts of a type lie in memory: as decorated, or else naturally aligned and packed.
//! A boolean takes four bytes, and a pointer or handle eight.

use crate::{Attributes, Contents, Extent, Length, Scalar, StorageClass, Type, TypeId, Types};

/// A type in memory. A matrix's layout comes from the struct member around it, so it travels here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Laid {
    pub ty: TypeId,
    /// 0 for the natural stride.
    matrix_stride: u32,
    row_major: bool,
}

impl Laid {
    pub fn new(ty: TypeId) -> Self {
        Self { ty, matrix_stride: 0, row_major: false }
    }
}

#[inline]
pub fn component_bytes(ty: TypeId) -> u32 {
    if ty.is_bool() { 4 } else { ty.bits() / 8 }
}

impl Types {
    #[inline]
    pub fn extent(&self, id: TypeId) -> Extent {
        if let Some(row) = self.row(id) {
            return row.extent;
        }
        if !id.is_numeric() {
            return Extent { alignment: 1, ..Extent::default() };
        }
        let (component, leaves) = (component_bytes(id), id.lanes() * id.columns());
        let alignment = component << id.lanes().trailing_zeros();
        let contents = match (id.kind(), id.bits()) {
            (Scalar::Float, 16) => Contents::HALVES,
            (_, 16) => Contents::SHORTS,
            (_, 8) => Contents::BYTES,
            _ => Contents::empty(),
        };
        Extent { bytes: component * leaves, alignment, leaves, depth: 0, contents }
    }

    pub(crate) fn measure(&self, ty: Type) -> Extent {
        match ty {
            Type::Array { element, length, stride } => {
                let inner = self.extent(element);
                let count = if let Length::Fixed(count) = length { count } else { 0 };
                Extent {
                    bytes: stride.unwrap_or(inner.bytes).saturating_mul(count),
                    alignment: inner.alignment,
                    leaves: inner.leaves.saturating_mul(count),
                    depth: inner.depth + 1,
                    contents: if length == Length::Runtime { Contents::HANDLES } else { inner.contents },
                }
            }
            Type::Struct { .. } => {
                let mut whole = Extent { alignment: 1, depth: 1, ..Extent::default() };
                for member in self.members_of(ty) {
                    let inner = self.extent(member.ty);
                    let row_major = member.decorations.attributes.contains(Attributes::ROW_MAJOR);
                    let strides = if row_major { member.ty.lanes() } else { member.ty.columns() };
                    let stride = member.decorations.matrix_stride.filter(|_| member.ty.is_matrix());
                    let bytes = stride.map_or(inner.bytes, |stride| stride.saturating_mul(strides));
                    whole.bytes = whole.bytes.max(member.offset.saturating_add(bytes));
                    whole.alignment = whole.alignment.max(inner.alignment);
                    whole.leaves = whole.leaves.saturating_add(inner.leaves);
                    whole.depth = whole.depth.max(inner.depth + 1);
                    whole.contents |= inner.contents;
                }
                whole.bytes = whole.bytes.checked_next_multiple_of(whole.alignment).unwrap_or(u32::MAX);
                whole
            }
            _ => {
                let is_data = match ty {
                    Type::Pointer { class, .. } => class == StorageClass::PhysicalStorageBuffer,
                    Type::Opaque { opcode, .. } => {
                        u32::from(opcode) == spirv::Op::TypeCooperativeMatrixKHR as u32
                    }
                    _ => false,
                };
                let contents = if is_data { Contents::empty() } else { Contents::HANDLES };
                Extent { bytes: 8, alignment: 8, leaves: 1, depth: 0, contents }
            }
        }
    }

    /// An element of an array, matrix or vector, and the bytes from one to the next.
    #[inline]
    pub fn laid_element(&self, whole: Laid) -> Option<(Laid, u32)> {
        let ty = whole.ty;
        let (element, stride) = match self.get(ty) {
            Type::Array { element, stride, .. } => (element, stride.unwrap_or(self.extent(element).bytes)),
            Type::Plain if ty.is_matrix() && whole.row_major => (ty.column(), component_bytes(ty)),
            Type::Plain if ty.is_matrix() && whole.matrix_stride != 0 => (ty.column(), whole.matrix_stride),
            Type::Plain if ty.is_matrix() => (ty.column(), component_bytes(ty) * ty.lanes()),
            Type::Plain if ty.is_vector() && whole.row_major => (ty.component(), whole.matrix_stride),
            Type::Plain if ty.is_vector() => (ty.component(), component_bytes(ty)),
            _ => return None,
        };
        Some((Laid { ty: element, ..whole }, stride))
    }

    /// A part of any composite, and its offset.
    #[inline]
    pub fn laid_part(&self, whole: Laid, index: u32) -> Option<(Laid, u32)> {
        if let Some((element, stride)) = self.laid_element(whole) {
            return Some((element, stride.wrapping_mul(index)));
        }
        let member = self.members(whole.ty).get(index as usize)?;
        let matrix_stride = member.decorations.matrix_stride.unwrap_or(0);
        let row_major = matrix_stride != 0 && member.decorations.attributes.contains(Attributes::ROW_MAJOR);
        Some((Laid { ty: member.ty, matrix_stride, row_major }, member.offset))
    }
}
