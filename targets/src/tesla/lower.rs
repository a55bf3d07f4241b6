//! From allocated code to a list of the hardware's instructions and labels.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    BlockId, ColumnRef, InstId, Kind, Modifiers, Op, Operand, OperandKind, Origin, Placement, ReadIr, ValueId,
};

use super::isa::{Form, Instruction, Mark, Opcode, Predicate, as_constant, condition, register};
use super::machine::{FIRST_WITHHELD, SPARE_FLAG};

pub struct Listing<'b> {
    /// Each block starts with a label, which is numbered by its position.
    pub code: Vec<'b, Instruction<'b>>,
    pub labels: u32,
}

/// What was not known when the code was selected.
#[derive(Clone, Copy)]
pub struct Places {
    pub first_withheld: u32,
    pub spill_offset: u32,
}

pub fn lower<'b>(
    ir: &ReadIr,
    placements: ColumnRef<ValueId, Placement>,
    places: Places,
    bump: &'b Bump,
) -> Listing<'b> {
    let labels = ir.flow[ir.functions[ir.shader.entry].last_block].index + 1;
    let code = Vec::with_capacity_in(ir.count(Kind::Inst) / 2, bump);
    let mut lowering =
        Lowering { ir, placements, places, bump, listing: Listing { code, labels }, origin: Origin::NONE };
    for block in ir.blocks_of(ir.shader.entry) {
        lowering.put(Opcode::Label, Form::PLAIN, None, &[lowering.label_of(block)]);
        ir.insts(block).for_each(|inst| lowering.instruction(inst));
    }
    lowering.listing
}

struct Lowering<'s, 'a, 'b> {
    ir: &'s ReadIr<'a>,
    placements: ColumnRef<'s, ValueId, Placement>,
    places: Places,
    bump: &'b Bump,
    listing: Listing<'b>,
    origin: Origin,
}

impl Lowering<'_, '_, '_> {
    fn label_of(&self, block: BlockId) -> Operand {
        Operand::literal(self.ir.flow[block].index)
    }

    #[inline]
    fn placed(&self, operand: Operand) -> Operand {
        let modifiers = operand.modifiers & (Modifiers::NEGATE | Modifiers::ABSOLUTE | Modifiers::NOT);
        match operand.kind {
            OperandKind::Value => {
                let first = u32::from(self.placements[operand.value()].register) + u32::from(operand.offset);
                Operand { width: operand.width, modifiers, ..register(first) }
            }
            OperandKind::Block => self.label_of(operand.block()),
            OperandKind::Register if as_constant(operand).is_none() => Operand {
                payload: operand.payload - FIRST_WITHHELD + self.places.first_withheld,
                modifiers,
                ..operand
            },
            _ => operand.with_modifiers(modifiers),
        }
    }

    #[inline]
    fn put(&mut self, opcode: Opcode, form: Form, result: Option<Operand>, sources: &[Operand]) {
        let (sources, origin) = (&*self.bump.alloc_slice_copy(sources), self.origin);
        self.listing.code.push(Instruction {
            opcode,
            form,
            mark: Mark::None,
            is_short: false,
            result,
            sources,
            origin,
        });
    }

    fn marked(&mut self, mark: Mark) {
        self.put(Opcode::Nop, Form::PLAIN, None, &[]);
        self.listing.code.last_mut().expect("it was just added").mark = mark;
    }

    #[inline]
    fn instruction(&mut self, inst: InstId) {
        let (op, operands) = (self.ir.op(inst), self.ir.operands(inst));
        self.origin = self.ir.origin[inst];
        let opcode = match Opcode::of(op) {
            None if op == Op::Move => return self.copy(self.placed(operands[0]), self.placed(operands[1])),
            None => return,
            Some(Opcode::Join) => return self.marked(Mark::Join),
            Some(Opcode::Exit) => return self.marked(Mark::Exit),
            Some(opcode) => opcode,
        };
        let form = Form::unpacked(self.ir.immediate(inst));
        let mut placed =
            arrayvec::ArrayVec::<Operand, 6>::from_iter(operands.iter().map(|&own| self.placed(own)));
        match opcode {
            Opcode::SharedAtomic => return self.shared_atomic(form, &placed),
            Opcode::LoadSpilled => placed[1].payload += self.places.spill_offset,
            Opcode::StoreSpilled => placed[0].payload += self.places.spill_offset,
            _ => {}
        }
        let (result, sources) = placed.split_at(operands.first().is_some_and(|own| own.is_written()).into());
        self.put(opcode, form, result.first().copied(), sources);
    }

    fn copy(&mut self, to: Operand, from: Operand) {
        let (opcode, width) =
            (as_constant(from).map_or(Opcode::Mov, |_| Opcode::LoadConstant), u32::from(to.width));
        for step in (0..width).filter(|_| to != from) {
            // The two may overlap.
            let index = if to.payload > from.payload { width - 1 - step } else { step };
            let from = if width == 1 { from } else { from.part(index, 1) };
            self.put(opcode, Form::PLAIN, Some(to.part(index, 1)), &[from]);
        }
    }

    /// One lane at a time gets each word's lock, and the others try again.
    fn shared_atomic(&mut self, form: Form, operands: &[Operand]) {
        let (old, new, offset, op, value) = (operands[0], operands[1], operands[2], operands[3], operands[4]);
        let [again, done] = [0, 1].map(|own| Operand::literal(self.listing.labels + own));
        self.listing.labels += 2;
        let locked = Predicate::new(SPARE_FLAG, condition::LESS);
        self.put(Opcode::JoinAt, Form::PLAIN, None, &[done]);
        self.put(Opcode::Label, Form::PLAIN, None, &[again]);
        self.put(Opcode::LoadLocking, Form { sets_flag: Some(SPARE_FLAG), ..form }, Some(old), &[offset]);
        let mut step =
            |opcode, sources: &[Operand]| self.put(opcode, Form::under(locked), Some(new), sources);
        match Op(op.payload as u16) {
            Op::AtomicExchange => step(Opcode::Mov, &[value]),
            // The value is the bits in which the new word differs from the comparator.
            Op::AtomicCompareExchange => {
                step(Opcode::SetUnsigned, &[old, operands[5], Operand::literal(condition::EQUAL)]);
                step(Opcode::And, &[new, value]);
                step(Opcode::Xor, &[new, old]);
            }
            Op::AtomicAdd => step(Opcode::Add, &[old, value]),
            Op::AtomicSub => step(Opcode::Sub, &[old, value]),
            Op::AtomicSMin => step(Opcode::MinSigned, &[old, value]),
            Op::AtomicUMin => step(Opcode::MinUnsigned, &[old, value]),
            Op::AtomicSMax => step(Opcode::MaxSigned, &[old, value]),
            Op::AtomicUMax => step(Opcode::MaxUnsigned, &[old, value]),
            Op::AtomicAnd => step(Opcode::And, &[old, value]),
            Op::AtomicOr => step(Opcode::Or, &[old, value]),
            Op::AtomicXor => step(Opcode::Xor, &[old, value]),
            Op::AtomicFMin => step(Opcode::FMin, &[old, value]),
            Op::AtomicFMax => step(Opcode::FMax, &[old, value]),
            _ => step(Opcode::FAdd, &[old, value]),
        }
        self.put(Opcode::StoreUnlocking, Form { predicate: locked, ..form }, None, &[offset, new]);
        self.put(Opcode::Branch, Form::under(locked.inverted()), None, &[again]);
        self.put(Opcode::Label, Form::PLAIN, None, &[done]);
        self.marked(Mark::Join);
    }
}
