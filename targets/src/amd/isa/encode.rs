//! Instructions as words, in the manual's formats. A field that does not fit leaves no encoding.

use shoal_components::{Flags, Modifiers, Op, Operand, OperandKind, Operation};

use super::opcodes::*;
use super::operands::{FIRST_VECTOR, M0, OFF, VCC, as_literal, is_same_register, is_vector_register};
use super::{Facts, Format, Row, dual_halves, field, packed_fields, wait_counts};
use crate::amd::chips::{Chip, Generation};
use crate::fields::Fields;

const LITERAL: u32 = 255;
const SDWA: u32 = 249;
const DPP: u32 = 250;
/// A VOP2 row with a number from here on has no short encoding in that generation.
pub const FIRST_LONG: u16 = 256;

/// The encodings that a VOP1, VOP2 or VOPC instruction can take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VectorForm {
    Short,
    Long,
    Dpp,
    Sdwa,
}

/// The written operands, and the rest.
#[inline]
pub fn split_operands(op: Op, operands: &[Operand]) -> (&[Operand], &[Operand]) {
    let (written, sources) = operands.split_at(if row(op).facts.contains(Facts::CARRIES) { 2 } else { 1 });
    (written, &sources[..sources.len().min(3)])
}

#[inline]
pub fn vector_form(generation: Generation, operation: Operation, operands: &[Operand]) -> VectorForm {
    let Row { format, facts, numbers } = *row(operation.op);
    if operation.immediate & (field::DPP | field::SDWA) != 0 {
        return if operation.immediate & field::DPP != 0 { VectorForm::Dpp } else { VectorForm::Sdwa };
    }
    // RDNA3's short encodings take the top bit of a 16-bit operand's register to name its upper half.
    let is_far_half =
        |operand: &Operand| operand.kind == OperandKind::Register && operand.payload >= FIRST_VECTOR + 128;
    if format == Format::Vop2 && numbers[generation as usize] >= Some(FIRST_LONG)
        || generation >= Generation::Rdna3
            && facts.intersects(Facts::HALF | Facts::HALF_RESULT)
            && operands.iter().any(is_far_half)
    {
        return VectorForm::Long;
    }
    let (written, sources) = split_operands(operation.op, operands);
    let is_vcc = |mask: Option<&Operand>| mask.is_some_and(|&mask| is_same_register(mask, VCC));
    let is_short = operation.factor == 0
        && !operation.flags.contains(Flags::SATURATE)
        && sources.iter().all(|source| source.modifiers.is_empty())
        && sources.get(1).is_none_or(|&second| is_vector_register(second))
        && (format != Format::Vopc && !facts.contains(Facts::CARRIES) || is_vcc(written.last()))
        && (!facts.contains(Facts::TAKES_MASK) || is_vcc(sources.last()));
    if is_short { VectorForm::Short } else { VectorForm::Long }
}

/// A vector register's own number; 0 for `OFF`.
#[inline]
pub(super) fn vector(operand: Operand) -> u32 {
    if operand == OFF { 0 } else { operand.payload.wrapping_sub(FIRST_VECTOR) }
}

/// One bit for each source with a modifier.
#[inline]
fn modifier_bits(sources: &[Operand], modifier: Modifiers) -> u32 {
    sources.iter().enumerate().map(|(at, source)| u32::from(source.modifiers.contains(modifier)) << at).sum()
}

/// Appends an instruction. A branch's distance is left at 0.
#[inline]
pub fn encode(chip: &Chip, operation: Operation, operands: &[Operand], code: &mut Vec<u32>) -> Option<()> {
    let (Row { format, numbers, facts }, generation) = (*row(operation.op), chip.generation);
    let opcode = numbers[generation as usize]?.into();
    let mut encoder = Encoder { bits: Fields::default(), generation, operation, opcode, operands };
    let words = match format {
        _ if format <= Format::Sopp => encoder.scalar(format),
        _ if format.is_vector_alu() => encoder.vector(format),
        Format::Pseudo => return None,
        _ => encoder.memory(format),
    };
    let bits = encoder.bits.finish()?;
    let mut literals = operands.iter().filter_map(|&operand| as_literal(operand));
    let constant = literals.next().filter(|_| !facts.contains(Facts::BRANCH));
    let has_room = words == 1
        || generation >= Generation::Rdna2
            && format.is_vector_alu()
            && operation.immediate & (field::DPP | field::SDWA) == 0;
    if constant.is_some_and(|constant| !has_room || literals.any(|other| other != constant)) {
        return None;
    }
    code.push(bits as u32);
    code.extend((words > 1).then_some((bits >> 32) as u32).into_iter().chain(constant));
    if format == Format::Mimg {
        for addresses in operands.get(4..).unwrap_or_default().chunks(4) {
            let mut bits = Fields::default();
            addresses
                .iter()
                .zip([0, 8, 16, 24])
                .for_each(|(&address, at)| _ = bits.put(at..at + 8, vector(address)));
            code.push(bits.finish()? as u32);
        }
    }
    Some(())
}

/// Its methods for formats return how many words they have filled.
pub(super) struct Encoder<'o> {
    pub bits: Fields,
    pub generation: Generation,
    pub operation: Operation,
    pub opcode: u32,
    pub operands: &'o [Operand],
}

/// The number of a source, or of a scalar destination.
#[inline]
pub(super) fn source(generation: Generation, operand: Operand) -> u32 {
    match operand.kind {
        OperandKind::Literal => LITERAL,
        // RDNA3 swaps M0 with the null register.
        _ if operand.payload == M0.payload && generation >= Generation::Rdna3 => M0.payload + 1,
        _ => operand.payload,
    }
}

pub(super) fn null(generation: Generation) -> u32 {
    if generation >= Generation::Rdna3 { 124 } else { 125 }
}

impl Encoder<'_> {
    #[inline]
    pub fn number(&self, position: usize) -> u32 {
        self.operands.get(position).map_or(0, |&operand| source(self.generation, operand))
    }

    #[inline]
    fn scalar(&mut self, format: Format) -> usize {
        let (Operation { op, immediate, .. }, opcode) = (self.operation, self.opcode);
        let ([first, second, third], bits) =
            ([0, 1, 2].map(|position| self.number(position)), &mut self.bits);
        match format {
            Format::Sop1 => {
                bits.put(23..32, 0x17du32).put(16..23, first).put(8..16, opcode).put(0..8, second)
            }
            Format::Sop2 => {
                bits.flag(31, true).put(23..30, opcode).put(16..23, first).put(8..16, third).put(0..8, second)
            }
            Format::Sopk => {
                let register = if op == s_waitcnt_vscnt { null(self.generation) } else { first };
                bits.put(28..32, 0xbu32).put(23..28, opcode).put(16..23, register).put(0..16, immediate)
            }
            Format::Sopc => {
                let right = if op == s_set_gpr_idx_on { immediate } else { second };
                bits.put(23..32, 0x17eu32).put(16..23, opcode).put(8..16, right).put(0..8, first)
            }
            _ if op == s_waitcnt => {
                let [memory, exports, shared] = wait_counts(immediate);
                bits.put(23..32, 0x17fu32).put(16..23, opcode);
                match self.generation {
                    Generation::Rdna3 => bits.put(0..3, exports).put(4..10, shared).put(10..16, memory),
                    _ => bits
                        .put(0..4, memory % 16)
                        .put(14..16, memory / 16)
                        .put(4..7, exports)
                        .put(8..14, shared),
                }
            }
            _ => bits.put(23..32, 0x17fu32).put(16..23, opcode).put(0..16, immediate),
        };
        1
    }

    #[inline]
    fn vector(&mut self, format: Format) -> usize {
        let Self { generation, operation: Operation { op, immediate, flags, .. }, opcode, operands, .. } =
            *self;
        let is_vega = generation == Generation::Vega;
        match format {
            Format::Vop3 => self.long_form(opcode),
            Format::Vop2k => {
                let (first, second) = (self.number(1), vector(second_source(operands)));
                self.bits
                    .put(25..31, opcode)
                    .put(17..25, vector(operands[0]))
                    .put(9..17, second)
                    .put(0..9, first);
                1
            }
            Format::Vop3p => {
                let [negate_low, negate_high, low, high] = packed_fields(op, immediate);
                self.bits.put(23..32, if is_vega { 0x1a7u32 } else { 0x198 }).put(16..23, opcode);
                self.bits.put(0..8, vector(operands[0])).flag(15, flags.contains(Flags::SATURATE));
                self.bits.put(11..14, low).put(59..61, high & 3).flag(14, high >> 2).put(61..64, negate_low);
                self.bits.put(8..11, negate_high | modifier_bits(&operands[1..], Modifiers::ABSOLUTE));
                self.sources(&operands[1..])
            }
            Format::Dual => {
                let halves = dual_halves(immediate, operands);
                for (at, (_, operands)) in [0, 32].into_iter().zip(halves) {
                    self.bits.put(at..at + 9, source(generation, operands[1]));
                    self.bits.put(at + 9..at + 17, vector(second_source(operands)));
                }
                let [((_, x), first), ((_, y), second)] = halves;
                let other_parity = vector(second[0]) ^ !vector(first[0]) & 1;
                self.bits.put(26..32, 0x32u32).put(22..26, x).put(17..22, y);
                self.bits.put(56..64, vector(first[0])).put_steps(49..56, other_parity, 2);
                2
            }
            Format::Vinterp => {
                self.bits
                    .put(24..32, 0xcdu32)
                    .put(16..23, opcode)
                    .put(8..11, immediate)
                    .put(0..8, vector(operands[0]));
                self.sources(&operands[1..])
            }
            Format::Vintrp => {
                let from = if op == v_interp_mov_f32 {
                    ((immediate >> field::VERTEX_SHIFT) + 2) % 3
                } else {
                    vector(operands[1])
                };
                self.bits.put(26..32, if is_vega { 0x35u32 } else { 0x32 }).put(18..26, vector(operands[0]));
                self.bits.put(16..18, opcode).put(8..16, immediate & 0xff).put(0..8, from);
                1
            }
            _ => match vector_form(generation, self.operation, operands) {
                VectorForm::Long => self.long_form(
                    opcode
                        + match format {
                            Format::Vop1 => {
                                if is_vega {
                                    320
                                } else {
                                    384
                                }
                            }
                            Format::Vop2 if opcode < FIRST_LONG.into() => 256,
                            _ => 0,
                        },
                ),
                form => self.short_form(format, form, flags),
            },
        }
    }

    #[inline]
    fn short_form(&mut self, format: Format, form: VectorForm, flags: Flags) -> usize {
        let Self { generation, operation, opcode, .. } = *self;
        let ((written, sources), immediate) =
            (split_operands(operation.op, self.operands), operation.immediate);
        let (destination, first, bits) = (self.either(written[0]), self.either(sources[0]), &mut self.bits);
        match format {
            Format::Vop1 => bits.put(25..32, 0x3fu32).put(17..25, destination).put(9..17, opcode),
            Format::Vop2 => {
                let is_scalar = form == VectorForm::Sdwa && !is_vector_register(sources[1]);
                let second = if is_scalar { source(generation, sources[1]) } else { vector(sources[1]) };
                bits.put(25..31, opcode).put(17..25, vector(written[0])).put(9..17, second)
            }
            _ => bits.put(25..32, 0x3eu32).put(17..25, opcode).put(9..17, vector(sources[1])),
        };
        match form {
            VectorForm::Dpp => {
                bits.put(0..9, DPP).put(32..40, vector(sources[0])).put(40..49, immediate & 0xfff);
                bits.flag(50, immediate & field::DPP_INACTIVE != 0)
                    .flag(51, immediate & field::DPP_BOUND != 0);
                bits.put(56..60, 15u32).put(60..64, !immediate >> 12 & 15)
            }
            VectorForm::Sdwa => {
                for (position, &source) in (0..).zip(sources) {
                    let (at, has) = (48 + 8 * position, |modifier| source.modifiers.contains(modifier));
                    bits.put(at..at + 3, immediate >> (4 * position) & 15)
                        .flag(at + 3, has(Modifiers::SIGNED));
                    bits.flag(at + 4, has(Modifiers::NEGATE)).flag(at + 5, has(Modifiers::ABSOLUTE));
                    bits.flag(at + 7, !is_vector_register(source));
                }
                let (part, rest) =
                    if immediate & field::SDWA_HIGH_RESULT != 0 { (5, 2u32) } else { (field::SDWA_DWORD, 0) };
                bits.put(0..9, SDWA).put(32..40, first).put(40..43, part).put(43..45, rest);
                bits.flag(45, flags.contains(Flags::SATURATE)).put(46..48, output_modifier(operation))
            }
            _ => bits.put(0..9, source(generation, sources[0])),
        };
        if form == VectorForm::Short { 1 } else { 2 }
    }

    #[inline]
    fn long_form(&mut self, opcode: u32) -> usize {
        let (written, sources) = split_operands(self.operation.op, self.operands);
        match written.get(1) {
            Some(&carry) => self.bits.put(8..15, carry.payload),
            None => self.bits.put(8..11, modifier_bits(sources, Modifiers::ABSOLUTE)),
        };
        let (destination, tag) =
            (self.either(written[0]), 0x34 + u32::from(self.generation >= Generation::Rdna2));
        self.bits
            .put(26..32, tag)
            .put(16..26, opcode)
            .flag(15, self.operation.flags.contains(Flags::SATURATE));
        self.bits.put(0..8, destination).put(59..61, output_modifier(self.operation));
        self.sources(sources)
    }

    #[inline]
    fn sources(&mut self, sources: &[Operand]) -> usize {
        for (at, &operand) in [32, 41, 50].into_iter().zip(sources) {
            self.bits.put(at..at + 9, source(self.generation, operand));
        }
        self.bits.put(61..64, modifier_bits(sources, Modifiers::NEGATE));
        2
    }

    /// For a field that takes a register of either file.
    #[inline]
    fn either(&self, operand: Operand) -> u32 {
        if is_vector_register(operand) { vector(operand) } else { source(self.generation, operand) }
    }
}

/// Of an instruction in a short form: the source that must be a vector register, or `OFF`.
pub fn second_source(operands: &[Operand]) -> Operand {
    operands.iter().skip(2).copied().find(|&operand| is_vector_register(operand)).unwrap_or(OFF)
}

fn output_modifier(operation: Operation) -> u32 {
    if operation.factor == -1 { 3 } else { operation.factor as u32 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::amd::chips::GFX900;
    use crate::amd::isa::operands::register;

    #[test]
    fn a_field_that_does_not_fit_is_refused() {
        let load = |offset, base| {
            let operation = Operation { op: s_load_dword, immediate: offset, ..Operation::default() };
            encode(&GFX900, operation, &[register(4, 1).written(), register(base, 2)], &mut Vec::new())
        };
        assert_eq!(load(0xf_ffff, 2), Some(()));
        assert_eq!([load(0x10_0000, 2), load(0, 3), load(0, FIRST_VECTOR)], [None; 3]);
    }
}
