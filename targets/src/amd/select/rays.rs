//! The two instructions that a ray query needs of the hardware.

use arrayvec::ArrayVec;
use shoal_components::{Flags, InstId, Operand};

use super::descriptors::{Bindings, descriptor, with_uniform};
use super::images::{Address, components};
use crate::amd::builder::{Builder, Located};
use crate::amd::chips::Generation;
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{OFF, SCALAR, VECTOR, literal};
use crate::selection::Selected;
use crate::selection::images::Wanted;

/// All of memory as one hierarchy, with boxes sorted by distance and triangles that give barycentrics.
const HIERARCHY: [u32; 4] = [0, 1 << 31, u32::MAX, 8 << 28 | 1 << 24 | 0x3ff];

pub fn scene_address(b: &mut Builder, bindings: &Bindings, inst: InstId) -> Selected<Operand> {
    let (handle, _) = bindings.trace_handle(b, b.ir.argument(inst, 0), Wanted::Image)?;
    with_uniform(b, [handle], |b, [uniform]| {
        let address = descriptor(b, uniform, 0, 2);
        Ok(if handle.is_divergent { b.vector(address) } else { address })
    })
}

pub fn intersect_node<'b>(b: &mut Builder<'b, '_>, inst: InstId) -> Selected<Located<'b>> {
    let mut addresses = Address::new();
    for position in 0..5 {
        let argument = b.ir.argument(inst, position);
        let words = if position == 0 { &b.halves(argument) } else { components(b, argument)? };
        // RDNA3 takes each operand as a tuple, and RDNA2 each word alone.
        match b.wave.is_since(Generation::Rdna3) {
            true => addresses.push(b.gather(VECTOR, words)),
            false => addresses.extend(words.iter().map(|&word| b.vector(word))),
        }
    }
    let (result, hierarchy) = (b.fresh(VECTOR, 4), b.gather(SCALAR, &HIERARCHY.map(literal)));
    let head = [result.written(), addresses[0], hierarchy, OFF];
    let operands: ArrayVec<Operand, 16> = head.iter().chain(&addresses[1..]).copied().collect();
    let test =
        b.put(image_bvh64_intersect_ray, 15 << field::IMAGE_DMASK_SHIFT | field::IMAGE_UNORM, &operands);
    b.ir.operation[test].flags = Flags::READ_ONLY;
    Ok(Located {
        parts: b.bump.alloc_slice_fill_with(4, |at| result.part(at as u32, 1)),
        ..Located::default()
    })
}
