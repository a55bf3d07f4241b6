//! A dynamically indexed array as one flat array of scalars. The functions here recurse over types that
//! are shallow enough to be split.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{Definition, EditIr, Length, Op, Operand, Scalar, Type, TypeId, ValueId};

use super::access::{build, part_of};

/// The scalar that holds each of a type's leaves, if there is one and `words` are enough for them all.
/// A boolean is held as a word, and leaves of one width but several kinds as unsigned integers.
pub fn element_type(ir: &EditIr, ty: TypeId, words: u32) -> Option<TypeId> {
    let leaves = Some(ir.types.extent(ty).leaves).filter(|leaves| (1..=words).contains(leaves))?;
    common_leaf(ir, ty).filter(|element| leaves * element.bits().div_ceil(32) <= words)
}

fn common_leaf(ir: &EditIr, ty: TypeId) -> Option<TypeId> {
    match ir.types.get(ty) {
        Type::Plain if ty.is_bool() => Some(TypeId::U32),
        Type::Plain => ty.is_numeric().then(|| ty.component()),
        Type::Array { element, length: Length::Fixed(1..), .. } => common_leaf(ir, element),
        Type::Struct { .. } => {
            let mut leaves = ir.types.members(ty).iter().map(|member| common_leaf(ir, member.ty));
            let first = leaves.next()??;
            leaves.try_fold(first, |common, leaf| match leaf? {
                same if same == common => Some(common),
                other => {
                    (other.bits() == common.bits()).then(|| TypeId::scalar(Scalar::Unsigned, common.bits()))
                }
            })
        }
        _ => None,
    }
}

/// The first element of an access.
#[derive(Clone, Copy)]
struct Position {
    /// `NONE` if every index is constant.
    dynamic: ValueId,
    constant: u32,
}

/// `None` if a constant index is out of range.
fn position(ir: &mut EditIr, mut ty: TypeId, path: &[ValueId]) -> Option<Position> {
    let mut position = Position { dynamic: ValueId::NONE, constant: 0 };
    for &index in path {
        let count = ir.types.part_count(ty)?;
        let known = ir.as_constant(index);
        let number = known.map_or(Some(0), |index| (index < u64::from(count)).then_some(index as u32))?;
        let part = ir.types.part(ty, number)?;
        let stride = ir.types.extent(part).leaves;
        position.constant += ir.types.leaves_before(ty, number) as u32;
        if known.is_none() {
            let term = scaled(ir, index, stride);
            position.dynamic =
                position.dynamic.get().map_or(term, |sum| ir.emit(Op::IAdd, TypeId::U32, &[sum, term]));
        }
        ty = part;
    }
    Some(position)
}

fn scaled(ir: &mut EditIr, index: ValueId, stride: u32) -> ValueId {
    let index = if ir.ty(index).bits() == 32 { index } else { ir.emit(Op::UConvert, TypeId::U32, &[index]) };
    if stride == 1 {
        return index;
    }
    let stride = ir.word(stride);
    ir.emit(Op::IMul, TypeId::U32, &[index, stride])
}

fn convert(ir: &mut EditIr, scalar: ValueId, ty: TypeId) -> ValueId {
    if ir.ty(scalar) == ty {
        return scalar;
    }
    match ir.definition[scalar] {
        Definition::Undef => ir.undef(ty),
        Definition::Constant(bits) => ir.constant(ty, if ty.is_bool() { u64::from(bits != 0) } else { bits }),
        Definition::Inst(_) if ty.is_bool() => {
            let zero = ir.constant(ir.ty(scalar), 0);
            ir.emit(Op::INe, ty, &[scalar, zero])
        }
        Definition::Inst(_) if ir.ty(scalar).is_bool() => {
            let (one, zero) = (ir.constant(ty, 1), ir.constant(ty, 0));
            ir.emit(Op::Select, ty, &[scalar, one, zero])
        }
        Definition::Inst(_) => ir.emit(Op::Bitcast, ty, &[scalar]),
    }
}

fn element_of(ir: &EditIr, flat_type: TypeId) -> TypeId {
    ir.types.part(flat_type, 0).expect("a wide value is an array")
}

fn collect_leaves(ir: &mut EditIr, value: ValueId, element: TypeId, leaves: &mut Vec<ValueId>) {
    let Some(count) = ir.types.part_count(ir.ty(value)) else {
        return leaves.push(convert(ir, value, element));
    };
    for index in 0..count {
        let part = part_of(ir, value, index);
        collect_leaves(ir, part, element, leaves);
    }
}

pub fn flatten(ir: &mut EditIr, value: ValueId, flat_type: TypeId, bump: &Bump) -> ValueId {
    if ir.ty(value) == flat_type {
        return value;
    }
    let mut leaves = Vec::new_in(bump);
    collect_leaves(ir, value, element_of(ir, flat_type), &mut leaves);
    build(ir, flat_type, &leaves)
}

/// Reads the `ty` that a path into the type `of` names.
pub fn read(
    ir: &mut EditIr,
    flat: ValueId,
    of: TypeId,
    path: &[ValueId],
    ty: TypeId,
    bump: &Bump,
) -> ValueId {
    if path.is_empty() && ty == ir.ty(flat) {
        return flat;
    }
    match position(ir, of, path) {
        Some(mut next) => read_from(ir, flat, &mut next, ty, bump),
        None => ir.undef(ty),
    }
}

fn read_from(ir: &mut EditIr, flat: ValueId, next: &mut Position, ty: TypeId, bump: &Bump) -> ValueId {
    if let Some(count) = ir.types.part_count(ty) {
        let mut parts = Vec::with_capacity_in(count as usize, bump);
        for index in 0..count {
            let part_type = ir.types.part(ty, index).expect("the index is in range");
            parts.push(read_from(ir, flat, next, part_type, bump));
        }
        return build(ir, ty, &parts);
    }
    let Position { dynamic, constant } = *next;
    next.constant += 1;
    let element = match dynamic.get() {
        None => part_of(ir, flat, constant),
        Some(index) => ir.emit_value(
            Op::IndexedRead,
            constant,
            element_of(ir, ir.ty(flat)),
            &[flat.into(), index.into()],
        ),
    };
    convert(ir, element, ty)
}

/// The flat array after a write to the part of the type `of` that a path names.
pub fn write(
    ir: &mut EditIr,
    flat: ValueId,
    of: TypeId,
    path: &[ValueId],
    part: ValueId,
    bump: &Bump,
) -> ValueId {
    let Some(Position { dynamic, constant }) = position(ir, of, path) else { return flat };
    let (flat_type, mut leaves) = (ir.ty(flat), Vec::new_in(bump));
    collect_leaves(ir, part, element_of(ir, flat_type), &mut leaves);
    (constant..).zip(leaves).fold(flat, |flat, (offset, leaf)| {
        let (flat, leaf) = (Operand::from(flat), Operand::from(leaf));
        match dynamic.get() {
            None => ir.emit_value(Op::Insert, 0, flat_type, &[leaf, flat, Operand::literal(offset)]),
            Some(index) => ir.emit_value(Op::IndexedWrite, offset, flat_type, &[flat, index.into(), leaf]),
        }
    })
}
