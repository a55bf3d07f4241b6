//! Vectors, which are only lists of their components, and arrays that live in a tuple of registers.

use bumpalo::collections::Vec;
use shoal_components::{Failure, InstId, Length, Op, Operand, Type, TypeId, ValueId};

use super::conditions::{choose, compare_words};
use super::control::for_each_distinct;
use crate::amd::builder::{Builder, Located, words};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{M0, VECTOR, literal, modified, shortened};
use crate::amd::stages::pixel::Pixel;
use crate::selection::Selected;

/// Up to this many elements, a compare and a select for each beat a loop over the distinct indices.
const SELECT_CHAIN_ELEMENTS: u32 = 12;
const MAX_ARRAY_REGISTERS: u32 = 64;

/// The length of a wide array, and the registers of each element.
fn array_shape(b: &Builder, ty: TypeId) -> Option<(u32, u32)> {
    let Type::Array { element, length: Length::Fixed(length), .. } = b.ir.types.get(ty) else {
        return None;
    };
    let fits = element.is_scalar()
        && !element.is_bool()
        && (1..=MAX_ARRAY_REGISTERS / words(element)).contains(&length);
    fits.then_some((length, words(element)))
}

pub fn array_registers(b: &mut Builder, ty: TypeId) -> Selected<Operand> {
    let (length, step) =
        array_shape(b, ty).ok_or_else(|| Failure::unsupported("a composite that is chosen at run time"))?;
    Ok(b.fresh(VECTOR, length * step))
}

pub fn constant_composite<'b>(b: &mut Builder<'b, '_>, value: ValueId) -> Located<'b> {
    let ty = b.ir.ty(value);
    let count = b.ir.types.part_count(ty).unwrap_or(0);
    let parts = Vec::from_iter_in((0..count).filter_map(|index| b.ir.constant_part(value, index)), b.bump);
    construct(b, ty, &parts)
}

fn construct<'b>(b: &mut Builder<'b, '_>, ty: TypeId, parts: &[ValueId]) -> Located<'b> {
    if let Some((length, step)) = array_shape(b, ty) {
        let array = b.fresh(VECTOR, length * step);
        for (index, &part) in (0..).zip(parts) {
            set_element(b, array, index, part);
        }
        return Located::at(array);
    }
    let mut components = Vec::with_capacity_in(parts.len(), b.bump);
    for &part in parts {
        match b.locate(part) {
            Located { operand, parts: [], .. } => components.push(operand),
            vector => components.extend_from_slice(vector.parts),
        }
    }
    Located { parts: components.into_bump_slice(), ..Located::default() }
}

fn set_element(b: &mut Builder, array: Operand, index: u32, element: ValueId) {
    let words = b.words_of(element);
    for (offset, &word) in (index * words.len() as u32..).zip(&words) {
        b.copy(array.part(offset, 1), word);
    }
}

pub fn composite<'b>(
    b: &mut Builder<'b, '_>,
    pixel: &mut Pixel,
    inst: InstId,
    op: Op,
    ty: TypeId,
) -> Selected<Located<'b>> {
    let operands = b.bump.alloc_slice_copy(b.ir.operands(inst));
    if op == Op::Construct {
        let parts = b.bump.alloc_slice_fill_iter(operands.iter().map(|part| part.value()));
        return Ok(construct(b, ty, parts));
    }
    let whole = operands[usize::from(op == Op::Insert)].value();
    let (located, shape) = (b.locate(whole), array_shape(b, b.ir.ty(whole)));
    // A sparse result lists its code ahead of its texel, so the indices of a path add up.
    let index =
        operands.iter().filter(|operand| !operand.is_value()).map(|literal| literal.payload).sum::<u32>();
    match (op, shape) {
        (Op::Extract, Some((_, step))) => Ok(Located::at(located.operand.part(index * step, step))),
        (Op::Extract, None) if ty.is_scalar() => Ok(Located::at(located.parts[index as usize])),
        (Op::Insert, Some((length, step))) => {
            let array = b.fresh(VECTOR, length * step);
            for (first, count) in [(0, index), (index + 1, length - index - 1)] {
                if count > 0 {
                    b.copy(
                        array.part(first * step, count * step),
                        located.operand.part(first * step, count * step),
                    );
                }
            }
            set_element(b, array, index, operands[0].value());
            Ok(Located::at(array))
        }
        (Op::IndexedRead | Op::IndexedWrite, Some((length, step))) => {
            indexed(b, pixel, inst, located.operand, length, step).map(Located::at)
        }
        _ => Err(b.unsupported(inst)),
    }
}

fn indexed(
    b: &mut Builder,
    pixel: &mut Pixel,
    inst: InstId,
    array: Operand,
    length: u32,
    step: u32,
) -> Selected<Operand> {
    let (index_value, offset) = (b.ir.argument(inst, 1), b.ir.immediate(inst));
    let element = (b.ir.op(inst) == Op::IndexedWrite).then(|| b.words_of(b.ir.argument(inst, 2)));
    let located = b.locate(index_value);
    let per_lane = b.is_divergent(index_value) && b.is_vector(located.operand);
    if per_lane && length <= SELECT_CHAIN_ELEMENTS {
        return Ok(select_chain(b, array, step, located.operand, offset, element.as_deref()));
    }
    let mut index = if per_lane { located.operand } else { b.scalar(located.operand) };
    if offset != 0 {
        index = b.either(s_add_u32, v_add_u32, index, literal(offset));
    }
    if located.bound.saturating_add(offset) >= length {
        index = b.either(s_min_u32, v_min_u32, index, literal(length - 1));
    }
    if step == 2 {
        index = b.either(s_lshl_b32, v_lshlrev_b32, index, literal(1));
    }
    let element = element.map(|words| b.gather(VECTOR, &words));
    let array = if element.is_some() { b.own_copy(VECTOR, array) } else { array };
    let access = |b: &mut Builder, index: Operand| {
        let (index, result) =
            (shortened(index, 32), if element.is_some() { array } else { b.fresh(VECTOR, step) });
        for half in 0..step {
            let window = array.part(half, (length - 1) * step + 1);
            match element {
                Some(element) => b.put(
                    Op::IndirectWrite,
                    0,
                    &[modified(window), element.part(half, 1), index, M0.written()],
                ),
                None => {
                    b.put(Op::IndirectRead, 0, &[result.part(half, 1).written(), window, index, M0.written()])
                }
            };
        }
        result
    };
    let result = if per_lane {
        if element.is_some() {
            b.pin(array);
        }
        for_each_distinct(b, &[index], |b, index| Ok(access(b, index[0])))?
    } else {
        access(b, index)
    };
    pixel.restore_primitive_mask(b);
    Ok(result)
}

fn select_chain(
    b: &mut Builder,
    array: Operand,
    step: u32,
    index: Operand,
    offset: u32,
    element: Option<&[Operand]>,
) -> Operand {
    let mut words =
        Vec::from_iter_in((0..array.width.into()).map(|register| array.part(register, 1)), b.bump);
    for first in (0..words.len()).step_by(step as usize).skip(usize::from(element.is_none())) {
        let chosen = compare_words(b, Op::IEq, index, literal((first as u32 / step).wrapping_sub(offset)));
        for half in 0..step as usize {
            match element {
                Some(element) => words[first + half] = choose(b, chosen, element[half], words[first + half]),
                None => words[half] = choose(b, chosen, words[first + half], words[half]),
            }
        }
    }
    b.gather(VECTOR, if element.is_some() { &words } else { &words[..step as usize] })
}
