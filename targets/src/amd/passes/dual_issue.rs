//! Pairs independent vector instructions that RDNA3 can issue together, in waves of 32. Needs code with its waits.

use arrayvec::ArrayVec;
use shoal_components::view::EditCode;
use shoal_components::{EditIr, InstId, Operand, OperandKind};

use crate::amd::builder::Bus;
use crate::amd::chips::Generation;
use crate::amd::isa::encode::{VectorForm, second_source, vector_form};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{is_inline_constant, is_vector_register, overlap};
use crate::amd::isa::{DUAL_OPCODES, Format};

/// How many vector instructions a partner may move up past.
const WINDOW: usize = 8;
const FIRST_ONLY_SECOND: u32 = 16;

pub fn dual_issue(mut code: EditCode) {
    code.each_shader(|ir, _| {
        let mut blocks = ir.walk_blocks(ir.shader.entry);
        while let Some(block) = blocks.next(ir).filter(|_| ir.wave_size() == 32) {
            let mut next = ir.body[block].first;
            while let Some(inst) = next.get() {
                pair(ir, inst);
                next = ir.links[inst].next;
            }
        }
        Ok(())
    });
}

/// Its position in [`DUAL_OPCODES`].
fn half(ir: &EditIr, inst: InstId) -> Option<usize> {
    let position = DUAL_OPCODES.iter().position(|half| half.0 == ir.op(inst))?;
    let is_short = row(ir.op(inst)).format == Format::Vop2k
        || vector_form(Generation::Rdna3, ir.operation[inst], ir.operands(inst)) == VectorForm::Short;
    // A half reads one scalar register at most, and a select's mask is one.
    let is_scalar = |own: &&Operand| {
        own.kind == OperandKind::Register && !is_vector_register(**own) && !is_inline_constant(**own)
    };
    (is_short && ir.operands(inst).iter().filter(is_scalar).count() < 2).then_some(position)
}

/// Whether the order of two instructions matters.
fn depends(ir: &EditIr, earlier: InstId, later: InstId) -> bool {
    ir.operands(earlier).iter().any(|&own| {
        ir.operands(later)
            .iter()
            .any(|&other| (own.is_written() || other.is_written()) && overlap(own, other))
    })
}

/// The halves write registers of different parity, and read each source from different banks.
fn fit(first: &[Operand], second: &[Operand]) -> bool {
    let clash = |left: Operand, right: Operand| {
        is_vector_register(left) && is_vector_register(right) && left.payload % 4 == right.payload % 4
    };
    let mut bus = Bus::new(2);
    let mut scalars = first[1..]
        .iter()
        .chain(&second[1..])
        .filter(|&&source| !is_vector_register(source) && !is_inline_constant(source));
    (first[0].payload ^ second[0].payload) & 1 == 1
        && !clash(first[1], second[1])
        && !clash(second_source(first), second_source(second))
        && scalars.all(|&source| bus.admits(source))
}

fn pair(ir: &mut EditIr, inst: InstId) -> Option<()> {
    let (own, mut passed) = (half(ir, inst)?, ArrayVec::<InstId, WINDOW>::from_iter([inst]));
    loop {
        let other =
            ir.links[*passed.last()?].next.get().filter(|&other| row(ir.op(other)).format.is_vector_alu())?;
        let mut halves = [(own, inst), (half(ir, other).unwrap_or(usize::MAX), other)];
        halves.sort_unstable();
        let [(first, x), (second, y)] = halves;
        if second != usize::MAX
            && DUAL_OPCODES[first].1 < FIRST_ONLY_SECOND
            && fit(ir.operands(x), ir.operands(y))
            && !passed.iter().any(|&earlier| depends(ir, earlier, other))
        {
            let operands: ArrayVec<Operand, 8> =
                ir.operands(x).iter().chain(ir.operands(y)).copied().collect();
            let immediate = (first | second << 8 | ir.operands(x).len() << 16) as u32;
            ir.rewrite(inst, v_dual, &operands);
            ir.operation[inst].immediate = immediate;
            ir.remove(other);
            return Some(());
        }
        passed.try_push(other).ok()?;
    }
}
