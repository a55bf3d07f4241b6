//! Replaces values by their registers, and expands what stood for several instructions or none.
//!
//! Needs allocated code. Gives hardware instructions and fences; branches now define the control flow.

use arrayvec::ArrayVec;
use shoal_components::registers::{FileUse, RegisterUse};
use shoal_components::storage::{PerShader, Reads};
use shoal_components::view::EditFlow;
use shoal_components::{
    BlockId, ColumnRef, Flags, FlowIr, InstId, Modifiers, Op, Operand, OperandKind, Placement, ValueId,
};

use super::Linkage;
use crate::amd::abi::Arguments;
use crate::amd::chips::{Generation, Wave};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{
    FIRST_VECTOR, FIRST_WHOLE_WAVE, VECTOR, VECTOR_FILE, as_literal, is_inline_constant, is_same_register,
    is_vector_register, literal, modified, register, shortened, word,
};
use crate::amd::isa::{Format, field};

pub fn lower(
    mut code: EditFlow,
    placements: Reads<Placement>,
    mut usage: PerShader<RegisterUse>,
    mut linkage: PerShader<Linkage>,
) {
    code.each_shader(|ir, _| {
        let (placements, usage) = (placements.of(ir), usage.of(ir));
        let vectors = usage.files[VECTOR_FILE];
        let mut lowering = Lowering {
            wave: Wave::of(ir),
            first_shared: linkage
                .of(ir)
                .count_vector_registers(ir, usage)
                .next_multiple_of(Wave::of(ir).chip.shared_registers.max(1)),
            ir,
            placements,
            vectors,
            skip_target: BlockId::NONE,
            open_loops: ArrayVec::new(),
        };
        let mut blocks = lowering.ir.walk_blocks(lowering.ir.shader.entry);
        while let Some(block) = blocks.next(lowering.ir) {
            // Backwards, so that no split moves an instruction twice.
            let mut insts = lowering.ir.walk_back(block);
            while let Some(inst) = insts.previous(lowering.ir) {
                lowering.visit(inst);
            }
        }
        Ok(())
    });
}

/// A new block that starts at `first`.
pub fn split(ir: &mut FlowIr, first: InstId) -> BlockId {
    let head = ir.block_of(first);
    let tail = ir.add_block_after(head);
    let mut moving = first;
    while moving.is_some() {
        let next = ir.links[moving].next;
        ir.unlink(moving);
        ir.link(tail, InstId::NONE, moving);
        moving = next;
    }
    tail
}

struct Lowering<'s, 'a> {
    ir: &'s mut FlowIr<'a>,
    placements: ColumnRef<'s, ValueId, Placement>,
    wave: Wave,
    vectors: FileUse,
    first_shared: u32,
    skip_target: BlockId,
    /// The branches that await their loop's start. A retry loop may have a loop over descriptors inside.
    open_loops: ArrayVec<InstId, 2>,
}

impl Lowering<'_, '_> {
    fn visit(&mut self, inst: InstId) {
        let (op, immediate) = (self.ir.op(inst), self.ir.immediate(inst));
        if matches!(op, Op::Edges | Op::Unset) {
            return self.ir.remove(inst);
        }
        for id in self.ir.operand_ids(inst) {
            self.ir.operand_rows[id] = self.placed(self.ir.operand_rows[id]);
        }
        if op == v_mad_f32 || op == v_fma_f32 && self.wave.is_since(Generation::Rdna2) {
            return self.shorten_multiply_add(inst);
        }
        if row(op).format == Format::Mimg {
            return self.join_addresses(inst);
        }
        if row(op).format != Format::Pseudo
            || matches!(op, fence | Op::IndirectRead | Op::IndirectWrite | constant_data_address)
        {
            return;
        }
        self.ir.insert_before(inst);
        match (op, self.ir.operands(inst)) {
            (Op::Move, &[to, from]) => self.copy(to, from),
            (swap_halves, &[own]) => self.swap_halves(own),
            (skip_end, _) => self.skip_target = split(self.ir, inst),
            (skip_start, _) => self.put(Op(immediate as u16), 0, &[self.skip_target.into()]),
            (scratch_array_base, &[base]) if self.wave.is_since(Generation::Rdna3) => {
                self.copy(base, literal(self.vectors.slots * 4))
            }
            (scratch_array_base, &[base]) => {
                let offset = register(
                    Arguments::of(self.wave.chip.generation, self.ir.shader.stage).ring[1].into(),
                    1,
                );
                self.put(s_add_u32, 0, &[base, offset, word(self.vectors.slots * 4 * self.ir.wave_size())]);
            }
            (loop_start, _) => {
                let branch = self.open_loops.pop().expect("a loop that starts also ends");
                self.ir.operands_mut(branch)[0] = split(self.ir, inst).into();
            }
            _ => {
                self.open_loops.push(self.ir.emit_inst(s_cbranch_execnz, 0, None, &[BlockId::NONE.into()]));
                split(self.ir, inst);
            }
        }
        self.ir.remove(inst);
    }

    #[inline]
    fn placed(&self, operand: Operand) -> Operand {
        let number = match operand.kind {
            OperandKind::Value => {
                let is_vector = self.ir.ty(operand.value()).register_class() == VECTOR;
                u32::from(self.placements[operand.value()].register)
                    + if is_vector { FIRST_VECTOR } else { 0 }
            }
            OperandKind::Register if operand.payload >= FIRST_WHOLE_WAVE => {
                operand.payload - FIRST_WHOLE_WAVE + FIRST_VECTOR + self.vectors.allocated
            }
            _ => return operand,
        };
        Operand {
            kind: OperandKind::Register,
            payload: number + u32::from(operand.offset),
            offset: 0,
            ..operand
        }
    }

    fn put(&mut self, op: Op, immediate: u32, operands: &[Operand]) {
        self.ir.emit_inst(op, immediate, None, operands);
    }

    fn copy(&mut self, to: Operand, from: Operand) {
        if is_same_register(to, from) {
            return;
        }
        let is_vector = is_vector_register(to);
        if let Some(bits) = as_literal(from) {
            return match shortened(from, 32) {
                source if is_vector => self.put(v_mov_b32, 0, &[to, source]),
                source if source == from && i16::try_from(bits as i32).is_ok() => {
                    self.put(s_movk_i32, bits & 0xffff, &[to])
                }
                source => self.put(s_mov_b32, 0, &[to, source]),
            };
        }
        let width = u32::from(to.width);
        let in_pairs = !is_vector
            && (is_inline_constant(from) || (to.payload | from.payload).is_multiple_of(2))
            && width.is_multiple_of(2);
        let (op, step) = match () {
            _ if is_vector => (v_mov_b32, 1),
            _ if in_pairs => (s_mov_b64, 2),
            _ => (s_mov_b32, 1),
        };
        for turn in 0..width / step {
            // Where the two overlap, each register is read before it is overwritten.
            let offset = if to.payload > from.payload { width - step * (turn + 1) } else { step * turn };
            self.put(op, 0, &[to.part(offset, step), from.part(offset, step)]);
        }
    }

    /// Needs every lane active. A row mask picks the half that moves.
    fn swap_halves(&mut self, own: Operand) {
        let own = own.with_modifiers(Modifiers::empty());
        let [first, second] = [0, 1].map(|number| register(FIRST_VECTOR + self.first_shared + number, 1));
        let [low, high] = [0xc, 0x3].map(|idle_rows| field::DPP | idle_rows << 12 | 0xe4);
        for (half, to, from) in
            [(low, first, own), (high, second, own), (high, own, first), (low, own, second)]
        {
            self.put(v_mov_b32, half, &[modified(to), from]);
        }
    }

    /// Addresses that have come to follow each other need no words of their own.
    fn join_addresses(&mut self, inst: InstId) {
        let (first, rest) = (self.ir.operand(inst, 1), self.ir.operands(inst).get(4..).unwrap_or_default());
        let follow = |width: u8, next: &Operand| {
            (next.payload == first.payload + u32::from(width)).then_some(width + next.width)
        };
        if let Some(width) =
            rest.iter().try_fold(first.width, follow).filter(|&width| !rest.is_empty() && width <= 12)
        {
            self.ir.operands_mut(inst)[1].width = width;
            self.ir.signature[inst].operands.count = 4;
        }
    }

    /// The form that accumulates is half as long.
    fn shorten_multiply_add(&mut self, inst: InstId) {
        let (operation, &[result, mut left, mut right, addend]) =
            (self.ir.operation[inst], self.ir.operands(inst))
        else {
            return;
        };
        if !is_vector_register(right) {
            (left, right) = (right, left);
        }
        let is_plain = (left.modifiers | right.modifiers | addend.modifiers).is_empty()
            && operation.factor == 0
            && !operation.flags.contains(Flags::SATURATE);
        if is_plain && is_same_register(result, addend) && is_vector_register(right) {
            self.ir.rewrite(
                inst,
                if operation.op == v_mad_f32 { v_mac_f32 } else { v_fmac_f32 },
                &[modified(result), left, right],
            );
        }
    }
}
