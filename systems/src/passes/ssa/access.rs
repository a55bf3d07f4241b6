//! Reads and writes parts of a value. Only the index into a vector may be dynamic. A constant index that
//! is out of range reads undef and writes nothing.

use arrayvec::ArrayVec;
use shoal_components::{EditIr, Op, Operand, TypeId, ValueId};

type Operands = ArrayVec<Operand, 20>;

/// A composite of one value for each part.
pub fn build(ir: &mut EditIr, ty: TypeId, parts: &[ValueId]) -> ValueId {
    if parts.iter().all(|&part| ir.is_undef(part)) {
        ir.undef(ty)
    } else if parts.iter().all(|&part| ir.is_constant(part) || ir.is_undef(part)) {
        ir.composite(ty, parts)
    } else {
        ir.emit(Op::Construct, ty, parts)
    }
}

/// A part that takes no instruction to get.
fn known_part(ir: &mut EditIr, whole: ValueId, index: u32) -> Option<ValueId> {
    match ir.produced_by(whole, Op::Construct) {
        Some(construct) if ir.types.part_count(ir.ty(whole)) == Some(ir.operands(construct).len() as u32) => {
            Some(ir.argument(construct, index as usize))
        }
        _ => ir.constant_part(whole, index),
    }
}

pub fn part_of(ir: &mut EditIr, whole: ValueId, index: u32) -> ValueId {
    known_part(ir, whole, index).unwrap_or_else(|| {
        let ty = ir.types.part(ir.ty(whole), index).expect("the index is in range");
        ir.emit_value(Op::Extract, 0, ty, &[whole.into(), Operand::literal(index)])
    })
}

/// The literal for an index, if it is constant and names a lane of a vector, as most do.
#[inline]
fn constant_lane(ir: &EditIr, whole: ValueId, index: ValueId) -> Option<Operand> {
    let ty = ir.ty(whole);
    let lane = ir.as_constant(index).filter(|&lane| ty.is_vector() && lane < ty.lanes().into())?;
    Some(Operand::literal(lane as u32))
}

/// The constant indices that a path starts with, and the type that they lead to.
fn constant_prefix(ir: &EditIr, mut ty: TypeId, path: &[ValueId]) -> Option<(Operands, TypeId)> {
    let mut literals = Operands::new();
    for index in path.iter().map_while(|&index| ir.as_constant(index)) {
        ir.types.part_count(ty).filter(|&count| index < u64::from(count))?;
        ty = ir.types.part(ty, index as u32)?;
        literals.push(Operand::literal(index as u32));
    }
    Some((literals, ty))
}

fn extract_constant(ir: &mut EditIr, mut whole: ValueId, mut literals: &[Operand], ty: TypeId) -> ValueId {
    while let [first, rest @ ..] = literals {
        let Some(part) = known_part(ir, whole, first.payload) else {
            let operands: Operands = [whole.into()].into_iter().chain(literals.iter().copied()).collect();
            return ir.emit_value(Op::Extract, 0, ty, &operands);
        };
        (whole, literals) = (part, rest);
    }
    whole
}

pub fn extract(ir: &mut EditIr, whole: ValueId, path: &[ValueId], ty: TypeId) -> ValueId {
    match *path {
        [] => return whole,
        [index] if let Some(lane) = constant_lane(ir, whole, index) => {
            let known = known_part(ir, whole, lane.payload);
            return known.unwrap_or_else(|| ir.emit_value(Op::Extract, 0, ty, &[whole.into(), lane]));
        }
        _ => {}
    }
    let Some((literals, part_type)) = constant_prefix(ir, ir.ty(whole), path) else { return ir.undef(ty) };
    let part = extract_constant(ir, whole, &literals, part_type);
    path.get(literals.len()).map_or(part, |&index| ir.emit(Op::ExtractDynamic, ty, &[part, index]))
}

pub fn insert(ir: &mut EditIr, whole: ValueId, path: &[ValueId], mut part: ValueId) -> ValueId {
    if let [index] = *path
        && let Some(lane) = constant_lane(ir, whole, index)
    {
        return ir.emit_value(Op::Insert, 0, ir.ty(whole), &[part.into(), whole.into(), lane]);
    }
    let Some((literals, part_type)) = constant_prefix(ir, ir.ty(whole), path) else { return whole };
    if let Some(&index) = path.get(literals.len()) {
        let vector = extract_constant(ir, whole, &literals, part_type);
        part = ir.emit(Op::InsertDynamic, part_type, &[vector, part, index]);
    }
    if literals.is_empty() {
        return part;
    }
    let operands: Operands = [part.into(), whole.into()].into_iter().chain(literals).collect();
    ir.emit_value(Op::Insert, 0, ir.ty(whole), &operands)
}
