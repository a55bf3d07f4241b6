//! Evaluation on the IR's own constants.

use arrayvec::ArrayVec;
use shoal_components::{
    Definition, Edits, Ir, Op, Operand, Operation, Traits, TypeId, ValueId, View, class, float_from_bits,
};

use super::{Components, Number, Vector, modified, scalar, vector};

/// Inserting into a longer constant would cost its length each time.
const MOST_PARTS_REBUILT: u32 = 256;
const DEEPEST_INSERT: usize = 16;

/// The constant that a pure operation gives, if its operands are constants and its result is defined.
pub fn constant(
    ir: &mut Ir<impl Edits>,
    operation: Operation,
    ty: TypeId,
    operands: &[Operand],
) -> Option<ValueId> {
    let is_known = |value: ValueId| ir.is_constant(value) || ir.is_undef(value);
    if operands.len() < usize::from(operation.op.info().least_operands)
        || !operands.iter().filter_map(|operand| operand.as_value()).all(is_known)
    {
        return None;
    }
    let value = |position: usize| operands[position].as_value();
    let index = |ir: &Ir<_>, position: usize| {
        Some(u32::try_from(ir.as_constant(value(position)?)?).ok()?.wrapping_add(operation.immediate))
    };
    let result = match operation.op {
        Op::Construct => construct(ir, ty, operands),
        Op::Extract => {
            operands[1..].iter().try_fold(value(0)?, |whole, index| part(ir, whole, index.payload))
        }
        Op::Insert => insert(ir, value(1)?, &operands[2..], value(0)?),
        Op::ExtractDynamic | Op::IndexedRead => part(ir, value(0)?, index(ir, 1)?),
        Op::InsertDynamic => insert(ir, value(0)?, &[Operand::literal(index(ir, 2)?)], value(1)?),
        Op::IndexedWrite => insert(ir, value(0)?, &[Operand::literal(index(ir, 1)?)], value(2)?),
        Op::Shuffle => shuffle(ir, ty, [value(0)?, value(1)?], &operands[2..]),
        Op::Select if ir.ty(value(0)?).is_scalar() && !ty.is_scalar() => {
            value(if ir.as_constant(value(0)?)? != 0 { 1 } else { 2 })
        }
        _ => compute(ir, operation, ty, operands)
            .filter(|&result| !is_left_to_driver(ir, operation.op, result)),
    };
    result.filter(|&result| ir.ty(result) == ty)
}

/// Drivers differ outside a function's domain, and programs come to rely on theirs.
fn is_left_to_driver(ir: &Ir<impl View>, op: Op, result: ValueId) -> bool {
    let (ty, mut components) = (ir.ty(result), Components::new());
    ir.target.is_compiled_again
        && op.is_in(class::INEXACT_FLOAT)
        && ty.is_float()
        && flatten(ir, result, &mut components).is_some()
        && components.iter().any(|&bits| float_from_bits(bits, ty.bits()).is_nan())
}

fn part(ir: &mut Ir<impl Edits>, whole: ValueId, index: u32) -> Option<ValueId> {
    (index < ir.types.part_count(ir.ty(whole))?).then(|| ir.constant_part(whole, index))?
}

fn construct(ir: &mut Ir<impl Edits>, ty: TypeId, operands: &[Operand]) -> Option<ValueId> {
    let mut parts = Vec::with_capacity(operands.len());
    for operand in operands {
        let value = operand.as_value()?;
        if ty.is_vector() && ir.ty(value).is_vector() {
            parts.extend((0..ir.ty(value).lanes()).filter_map(|lane| ir.constant_part(value, lane)));
        } else {
            parts.push(value);
        }
    }
    (ir.types.part_count(ty)? as usize == parts.len()).then(|| ir.composite(ty, &parts))
}

fn insert(ir: &mut Ir<impl Edits>, whole: ValueId, path: &[Operand], object: ValueId) -> Option<ValueId> {
    let Some((index, rest)) = path.split_first() else { return Some(object) };
    let ty = ir.ty(whole);
    let count = ir.types.part_count(ty).filter(|&count| count <= MOST_PARTS_REBUILT)?;
    if rest.len() >= DEEPEST_INSERT {
        return None;
    }
    let mut parts = (0..count).map(|index| ir.constant_part(whole, index)).collect::<Option<Vec<_>>>()?;
    let replaced = parts.get_mut(index.payload as usize)?;
    *replaced = insert(ir, *replaced, rest, object)?;
    Some(ir.composite(ty, &parts))
}

fn shuffle(ir: &mut Ir<impl Edits>, ty: TypeId, sources: [ValueId; 2], lanes: &[Operand]) -> Option<ValueId> {
    let first_lanes = ir.ty(sources[0]).lanes();
    let mut parts = ArrayVec::<ValueId, 4>::new();
    for lane in lanes {
        let chosen = match lane.payload {
            u32::MAX => ir.undef(ty.component()),
            lane if lane < first_lanes => part(ir, sources[0], lane)?,
            lane => part(ir, sources[1], lane - first_lanes)?,
        };
        parts.try_push(chosen).ok()?;
    }
    Some(ir.composite(ty, &parts))
}

fn compute(ir: &mut Ir<impl Edits>, with: Operation, ty: TypeId, operands: &[Operand]) -> Option<ValueId> {
    let values = || operands.iter().filter(|operand| operand.is_value());
    if ty.is_scalar() && with.op.is(Traits::COMPONENTWISE) {
        let mut numbers = ArrayVec::<Number, 4>::new();
        for operand in values() {
            let number = Number { ty: ir.ty(operand.value()), bits: ir.as_constant(operand.value())? };
            numbers.try_push(modified(number, operand.modifiers)).ok()?;
        }
        let bits = scalar(with, ty, &numbers, &ir.shader.float_modes)?;
        return Some(ir.constant(ty, bits));
    }
    let mut components = ArrayVec::<Components, 8>::new();
    for operand in values() {
        components.try_push(Components::new()).ok()?;
        flatten(ir, operand.value(), components.last_mut()?)?;
    }
    let vector_of = |(operand, bits): (&Operand, _)| Vector { ty: ir.ty(operand.value()), bits };
    let vectors: ArrayVec<Vector, 8> =
        values().zip(components.iter().map(|own| &own[..])).map(vector_of).collect();
    let mut out = Components::new();
    vector(with, ty, &vectors, &ir.shader.float_modes, &mut out)?;
    if let [first, second] = *ir.types.members(ty) {
        let (low, high) = out.split_at(out.len() / 2);
        let members = [gather(ir, first.ty, low)?, gather(ir, second.ty, high)?];
        return Some(ir.composite(ty, &members));
    }
    gather(ir, ty, &out)
}

fn flatten(ir: &Ir<impl View>, value: ValueId, out: &mut Components) -> Option<()> {
    let ty = Some(ir.ty(value)).filter(|ty| ty.is_numeric())?;
    match ir.definition[value] {
        Definition::Constant(bits) => {
            (0..ty.lanes() * ty.columns()).try_for_each(|_| out.try_push(bits).ok())
        }
        Definition::Inst(inst) => ir.arguments(inst).try_for_each(|part| flatten(ir, part, out)),
        Definition::Undef => None,
    }
}

fn gather(ir: &mut Ir<impl Edits>, ty: TypeId, components: &[u64]) -> Option<ValueId> {
    if !ty.is_numeric() || components.len() != (ty.lanes() * ty.columns()) as usize {
        return None;
    }
    let Some(part_type) = ir.types.part(ty, 0) else { return Some(ir.constant(ty, components[0])) };
    let parts = components.chunks(part_type.lanes() as usize).map(|part| gather(ir, part_type, part));
    let parts = parts.collect::<Option<ArrayVec<ValueId, 8>>>()?;
    Some(ir.composite(ty, &parts))
}
