//! On RDNA a vertex shader is a primitive shader, whose first lanes also pass on one primitive each.

use bumpalo::collections::Vec;
use shoal_components::{Op, Operand};

use crate::amd::abi::Arguments;
use crate::amd::builder::Builder;
use crate::amd::chips::Generation;
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{
    ALL_LANES, EXEC, FIRST_VECTOR, M0, MASK, OFF, VCC, VECTOR, literal, register,
};
use crate::amd::select::integers::{Sign, field};

const ALLOCATION_REQUEST: u32 = 9;

/// Makes active as many lanes as bits 16 to 22 of `count` say.
fn activate(b: &mut Builder, count: Operand) {
    b.put(s_bfe_u64, 0, &[EXEC.written(), ALL_LANES, count]);
}

fn unless(b: &mut Builder, branch: Op, op: Op, immediate: u32, operands: &[Operand]) {
    b.put(skip_start, branch.0.into(), &[]);
    b.put(op, immediate, operands);
    b.put(skip_end, 0, &[]);
}

/// Exports the primitives, and leaves the vertices' lanes active. No value is live yet, so it names registers itself.
pub fn start_primitives(b: &mut Builder) {
    let [subgroup, wave] =
        [Arguments::SUBGROUP_INFO, Arguments::WAVE_INFO].map(|number| register(number.into(), 1));
    let spare = VCC.part(0, 1);
    if !b.wave.is_since(Generation::Rdna3) {
        // The subgroup's first wave asks for room for all its primitives and vertices.
        b.salu_to(spare, s_bfe_u32, &[subgroup, literal(9 << 16 | 22)]);
        b.salu_to(M0, s_bfe_u32, &[subgroup, literal(9 << 16 | 12)]);
        b.salu_to(spare, s_lshl_b32, &[spare, literal(12)]);
        b.salu_to(M0, s_or_b32, &[M0, spare]);
        b.salu_to(spare, s_and_b32, &[wave, literal(0xf << 24)]);
        unless(b, s_cbranch_scc1, s_sendmsg, ALLOCATION_REQUEST, &[]);
    }
    b.salu_to(spare, s_lshl_b32, &[wave, literal(8)]);
    activate(b, spare);
    let target = field::EXPORT_PRIMITIVE << field::EXPORT_TARGET_SHIFT | field::EXPORT_DONE;
    unless(b, s_cbranch_execz, exp, target, &[register(FIRST_VECTOR, 1), OFF, OFF, OFF]);
    b.salu_to(spare, s_lshl_b32, &[wave, literal(16)]);
    activate(b, spare);
    unless(b, s_cbranch_execnz, s_endpgm, 0, &[]);
}

/// RDNA3 keeps parameters in a ring in memory, which takes whole vectors from whole groups of eight lanes.
pub fn store_parameters(b: &mut Builder, parameters: impl Iterator<Item = (u32, [Operand; 4])>) {
    let bump = b.bump;
    let vectors = Vec::from_iter_in(
        parameters.map(|(number, components)| {
            let vector = b.fresh(VECTOR, 4);
            for (index, component) in (0..).zip(components) {
                match component {
                    OFF => _ = b.put(Op::Unset, 0, &[vector.part(index, 1).written()]),
                    _ => b.copy(vector.part(index, 1), component),
                }
            }
            (number, vector)
        }),
        bump,
    );
    let [descriptor, offset] = b.arguments.ring;
    let (ring, offset, wave) = (
        b.scalar_argument(descriptor, 4),
        b.scalar_argument(offset, 1),
        b.scalar_argument(Arguments::WAVE_INFO, 1),
    );
    let offset = b.salu(s_and_b32, &[offset, literal(0x7fff)]);
    let offset = b.salu(s_lshl_b32, &[offset, literal(9)]);
    let first = field(b, wave, 24, 4, Sign::Unsigned).operand;
    let first = b.salu(s_lshl_b32, &[first, literal(b.wave.lanes.ilog2())]);
    let count = b.salu(s_add_u32, &[wave, literal(7)]);
    let count = b.salu(s_and_b32, &[count, literal(0x78)]);
    let (count, vertices) = (b.salu(s_lshl_b32, &[count, literal(16)]), b.own_copy(MASK, EXEC));
    activate(b, count);
    let mut index = b.valu(v_mbcnt_lo_u32_b32, &[literal(u32::MAX), first]);
    if b.wave.lanes == 64 {
        index = b.valu(v_mbcnt_hi_u32_b32, &[literal(u32::MAX), index]);
    }
    for (number, vector) in vectors {
        b.put(buffer_store_dwordx4, field::BUFFER_IDXEN | (16 * number), &[vector, index, ring, offset]);
    }
    b.salu_to(EXEC, s_mov_b64, &[vertices]);
}
