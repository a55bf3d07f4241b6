//! The product of cooperative matrices.

use arrayvec::ArrayVec;
use bumpalo::collections::Vec;
use shoal_components::matrix::{SATURATES, SIDE};
use shoal_components::{InstId, Operand, TypeId};

use super::conversions::pack;
use crate::amd::builder::{Builder, Scaling};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{VECTOR, modified};

/// The factors are packed. Each element of the sum has a register, which it is added to in place.
pub fn matrix_product(b: &mut Builder, inst: InstId) -> Operand {
    let elements = Vec::from_iter_in(b.ir.arguments(inst), b.bump);
    let (factors, addends) = elements.split_at(2 * SIDE as usize);
    let (op, per_word) = match b.ir.ty(addends[0]) {
        TypeId::F32 => (v_wmma_f32_16x16x16_f16, 2),
        TypeId::F16 => (v_wmma_f16_16x16x16_f16, 2),
        _ => (v_wmma_i32_16x16x16_iu8, 4),
    };
    let [left, right] = <[_; 2]>::from(factors.split_at(SIDE as usize)).map(|factor| {
        let words: ArrayVec<Operand, 8> = factor.chunks(per_word).map(|parts| pack(b, parts)).collect();
        b.gather(VECTOR, &words)
    });
    let addends: ArrayVec<Operand, 8> = addends.iter().map(|&addend| b.value(addend)).collect();
    let addends = b.gather(VECTOR, &addends);
    let (sum, immediate) = (b.own_copy(VECTOR, addends), b.ir.immediate(inst));
    let product = b.put(op, immediate & !SATURATES, &[modified(sum), left, right, sum]);
    b.scale(product, Scaling { saturate: immediate & SATURATES != 0, ..Scaling::default() });
    sum
}
