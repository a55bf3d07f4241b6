//! Registers and instructions at the cursor.

use arrayvec::ArrayVec;
use shoal_components::{
    Constraint, Definition, Flags, InstId, Modifiers, Op, Operand, OperandKind, Placement, TypeId, ValueId,
};

use super::Selector;
use crate::evergreen::isa::opcodes::{Format, Opcode};
use crate::evergreen::isa::{CHANNELS, Export, Fetch, select};
use crate::evergreen::machine::{Fixed, Pseudo};

pub const ZERO: Operand = Operand::literal(0);
pub const FALSE: Operand = ZERO;
pub const TRUE: Operand = Operand::literal(u32::MAX);

pub const fn float(number: f32) -> Operand {
    Operand::literal(number.to_bits())
}

pub fn bits(operand: Operand) -> Option<u32> {
    (operand.kind == OperandKind::Literal && operand.modifiers.is_empty()).then_some(operand.payload)
}

pub fn negated(operand: Operand) -> Operand {
    operand.with_modifiers(operand.modifiers ^ Modifiers::NEGATE)
}

pub fn absolute(operand: Operand) -> Operand {
    operand.with_modifiers(Modifiers::ABSOLUTE)
}

/// The selects that put the first `count` channels in order.
pub fn first_channels(count: u32) -> [u8; 4] {
    [0, 1, 2, 3].map(|channel| if channel < count { channel as u8 } else { select::MASKED })
}

impl Selector<'_, '_> {
    #[inline]
    pub(super) fn fresh(&mut self, count: u32) -> Operand {
        let ty = TypeId::registers(0, count);
        let value = self.ir.add_value(ty, Definition::Undef);
        self.placements[value] = Placement::default();
        Operand::registers(value, ty)
    }

    /// A reload would not keep a part of it in its channel.
    pub(super) fn pinned(&mut self, count: u32) -> Operand {
        let registers = self.fresh(count);
        self.placements[registers.value()].constraint = Constraint::Pinned;
        registers
    }

    #[inline]
    pub(super) fn home(&self, value: ValueId) -> Operand {
        match self.ir.definition[value] {
            Definition::Constant(1..) if self.ir.ty(value).is_bool() => TRUE,
            Definition::Constant(bits) => Operand::literal(bits as u32),
            Definition::Undef => ZERO,
            Definition::Inst(_) => self.homes[value],
        }
    }

    #[inline]
    pub(super) fn source(&self, inst: InstId, position: usize) -> Operand {
        let operand = self.ir.operand(inst, position);
        self.home(operand.value()).with_modifiers(operand.modifiers)
    }

    #[inline]
    pub(super) fn sources<const N: usize>(&self, inst: InstId) -> [Operand; N] {
        std::array::from_fn(|position| self.source(inst, position))
    }

    #[inline]
    pub(super) fn put(&mut self, op: impl Into<Op>, immediate: u32, operands: &[Operand]) -> InstId {
        for operand in operands.iter().filter(|operand| operand.is_value() && operand.is_read()) {
            self.ir.uses[operand.value()].0 += 1;
        }
        self.ir.emit_inst(op.into(), immediate, None, operands)
    }

    pub(super) fn copy(&mut self, destination: Operand, source: Operand) {
        let op = if source.modifiers.is_empty() { Op::Move } else { Opcode::MOV.into() };
        self.put(op, 0, &[destination.written(), source]);
    }

    pub(super) fn copied(&mut self, source: Operand) -> Operand {
        let copy = self.fresh(source.width.max(1).into());
        self.copy(copy, source);
        copy
    }

    pub(super) fn unset(&mut self, registers: Operand) {
        self.put(Op::Unset, 0, &[registers.written()]);
    }

    #[inline]
    pub(super) fn alu(&mut self, opcode: Opcode, sources: &[Operand]) -> Operand {
        self.scaled(opcode, sources, 0, Flags::empty())
    }

    /// With a result factor and saturation.
    pub(super) fn scaled(
        &mut self,
        opcode: Opcode,
        sources: &[Operand],
        factor: i8,
        flags: Flags,
    ) -> Operand {
        let mut operands = [ZERO; 4];
        operands[1..=sources.len()].copy_from_slice(sources);
        if opcode.row().format != Format::Two {
            if factor != 0 {
                let unscaled = self.alu(opcode, sources);
                return self.scaled(Opcode::MOV, &[unscaled], factor, flags);
            }
            // A bundle has ports for two constants.
            let crowded =
                sources.iter().filter(|&&own| matches!(Fixed::of(own), Some(Fixed::Constant { .. }))).count()
                    == 3;
            for (position, operand) in operands.iter_mut().enumerate() {
                if operand.modifiers.contains(Modifiers::ABSOLUTE) || crowded && position == 3 {
                    *operand = self.copied(*operand);
                }
            }
        }
        let result = self.fresh(1);
        operands[0] = result.written();
        let inst = self.put(opcode, 0, &operands[..=sources.len()]);
        (self.ir.operation[inst].factor, self.ir.operation[inst].flags) = (factor, flags & Flags::SATURATE);
        result
    }

    pub(super) fn plus(&mut self, operand: Operand, constant: u32) -> Operand {
        match bits(operand) {
            Some(bits) => Operand::literal(bits.wrapping_add(constant)),
            None if constant == 0 => operand,
            None => self.alu(Opcode::ADD_INT, &[operand, Operand::literal(constant)]),
        }
    }

    pub(super) fn in_register(&mut self, operand: Operand) -> Operand {
        if operand.is_value() && operand.modifiers.is_empty() { operand } else { self.copied(operand) }
    }

    /// Values from channel x on, for an instruction that cannot swizzle.
    pub(super) fn aligned_vector(&mut self, parts: &[Operand]) -> Operand {
        let vector = self.pinned(CHANNELS);
        (0..).zip(parts).for_each(|(channel, &part)| self.copy(vector.part(channel, 1), part));
        vector.part(0, parts.len() as u32)
    }

    /// One register's channels, and the selects that find each of the values there.
    pub(super) fn swizzled(&mut self, parts: [Option<Operand>; 4], missing: u8) -> (Operand, [u8; 4]) {
        let mut distinct = ArrayVec::<Operand, 4>::new();
        let selects = parts.map(|part| match part {
            None => missing,
            Some(ZERO) => select::ZERO,
            Some(one) if one == float(1.0) => select::ONE,
            Some(part) => distinct.iter().position(|&known| known == part).unwrap_or_else(|| {
                distinct.push(part);
                distinct.len() - 1
            }) as u8,
        });
        let registers = match distinct[..] {
            [] => ZERO,
            [only] => self.in_register(only),
            _ => {
                let vector = self.pinned(distinct.len() as u32);
                (0..).zip(distinct).for_each(|(channel, part)| self.copy(vector.part(channel, 1), part));
                vector
            }
        };
        (registers, selects)
    }

    /// Fetches that share a clause, each with its source. The last one's result is returned.
    pub(super) fn fetch(&mut self, pseudo: Pseudo, fetches: &[(Fetch, Operand)]) -> Operand {
        let selects = fetches[fetches.len() - 1].0.destination_selects;
        let result = self.fresh(selects.iter().filter(|&&own| own != select::MASKED).count() as u32);
        let operands = [result.written()].into_iter().chain(fetches.iter().map(|own| own.1));
        self.put(pseudo, self.kernel.fetches.len() as u32, &ArrayVec::<_, 4>::from_iter(operands));
        self.kernel.fetches.extend(fetches.iter().map(|own| own.0));
        result
    }

    pub(super) fn export(&mut self, export: Export, operands: &[Operand]) {
        self.put(Pseudo::Export, self.kernel.exports.len() as u32, operands);
        self.kernel.exports.push(export);
    }
}
