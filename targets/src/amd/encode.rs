//! Instructions as words, in the formats of the manual's chapter 13.

use shoal_components::*;

use super::opcodes::*;
use super::operands::*;

const LITERAL: u32 = 255;
const SDWA: u32 = 249;
const DPP: u32 = 250;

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
pub fn vector_form(operation: Operation, operands: &[Operand]) -> VectorForm {
    let Row { format, facts, .. } = *row(operation.op);
    if operation.immediate & (field::DPP | field::SDWA) != 0 {
        return if operation.immediate & field::DPP != 0 { VectorForm::Dpp } else { VectorForm::Sdwa };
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

#[inline]
fn source(operand: Operand) -> u32 {
    if operand.kind == OperandKind::Literal { LITERAL } else { operand.payload }
}

/// The eight bits that name a vector register or a scalar destination; 0 for `OFF`.
#[inline]
fn byte(operand: Operand) -> u32 {
    operand.payload & 0xff
}

/// One bit for each source with a modifier.
#[inline]
fn modifier_bits(sources: &[Operand], modifier: Modifiers) -> u32 {
    sources.iter().enumerate().map(|(at, source)| u32::from(source.modifiers.contains(modifier)) << at).sum()
}

/// Appends an instruction. A branch's distance is left at 0.
#[inline]
pub fn encode(operation: Operation, operands: &[Operand], code: &mut Vec<u32>) -> Result<(), Failure> {
    let Row { format, number, facts } = *row(operation.op);
    let (opcode, immediate) = (u32::from(number) + variant(operation), operation.immediate & 0xff_ffff);
    let at = |position: usize| operands.get(position).copied().unwrap_or(OFF);
    let (first, second) = match format {
        Format::Sop1 if operands.len() == 1 => (0xbe80_0000 | byte(at(0)) << 16 | opcode << 8, None),
        Format::Sop1 => (0xbe80_0000 | byte(at(0)) << 16 | opcode << 8 | source(at(1)), None),
        Format::Sop2 => {
            (0x8000_0000 | opcode << 23 | byte(at(0)) << 16 | source(at(2)) << 8 | source(at(1)), None)
        }
        Format::Sopk => (0xb000_0000 | opcode << 23 | byte(at(0)) << 16 | immediate, None),
        Format::Sopc => {
            let right = if operation.op == s_set_gpr_idx_on { immediate } else { source(at(1)) };
            (0xbf00_0000 | opcode << 16 | right << 8 | source(at(0)), None)
        }
        Format::Sopp => (0xbf80_0000 | opcode << 16 | immediate, None),
        Format::Smem => {
            let head = 0xc000_0000 | opcode << 18 | byte(at(0)) << 6 | byte(at(1)) >> 1;
            match operands.get(2) {
                None => (head | 1 << 17, Some(immediate)),
                Some(&offset) if immediate == 0 => (head, Some(byte(offset))),
                Some(&offset) => (head | 1 << 17 | 1 << 14, Some(immediate | byte(offset) << 25)),
            }
        }
        Format::Vop2k => {
            let factor = if operation.op == v_madmk_f32 { at(3) } else { at(2) };
            (opcode << 25 | byte(at(0)) << 17 | byte(factor) << 9 | source(at(1)), None)
        }
        Format::Vop1 | Format::Vop2 | Format::Vopc => vector_arithmetic(operation, opcode, operands),
        Format::Vop3 => long_form(operation, opcode, operands),
        Format::Vop3p => {
            let sources = &operands[1..];
            let (select, is_half) = (immediate & 7, immediate >> 4 & 7);
            let clamp = u32::from(operation.flags.contains(Flags::SATURATE));
            let flags = clamp << 15
                | (is_half >> 2) << 14
                | select << 11
                | modifier_bits(sources, Modifiers::ABSOLUTE) << 8;
            (
                0xd380_0000 | opcode << 16 | flags | byte(at(0)),
                Some(source_word(sources) | (is_half & 3) << 27),
            )
        }
        Format::Vintrp => {
            let from = if operation.op == v_interp_mov_f32 { 2 } else { byte(at(1)) };
            (0xd400_0000 | byte(at(0)) << 18 | opcode << 16 | immediate << 8 | from, None)
        }
        Format::Ds => (
            0xd800_0000 | opcode << 17 | immediate,
            Some(byte(at(0)) << 24 | byte(at(3)) << 16 | byte(at(2)) << 8 | byte(at(1))),
        ),
        Format::Mubuf | Format::Mtbuf => {
            let head = match format {
                Format::Mubuf => 0xe000_0000 | opcode << 18,
                _ => 0xe800_0000 | (immediate >> field::BUFFER_FORMAT_SHIFT) << 19 | opcode << 15,
            };
            let reports = u32::from(immediate & field::BUFFER_TFE != 0);
            (
                head | immediate & 0x7fff,
                Some(
                    byte(at(3)) << 24
                        | reports << 23
                        | byte(at(2)) >> 2 << 16
                        | byte(at(0)) << 8
                        | byte(at(1)),
                ),
            )
        }
        Format::Mimg => {
            let registers = byte(at(3)) >> 2 << 21 | byte(at(2)) >> 2 << 16 | byte(at(0)) << 8 | byte(at(1));
            (0xf000_0000 | opcode << 18 | immediate, Some(registers))
        }
        Format::Global => {
            let base = if at(3) == OFF { 0x7f } else { byte(at(3)) };
            (
                0xdc00_8000 | opcode << 18 | immediate,
                Some(byte(at(0)) << 24 | base << 16 | byte(at(2)) << 8 | byte(at(1))),
            )
        }
        Format::Export => {
            let enabled: u32 = (0..4).map(|channel| u32::from(at(channel) != OFF) << channel).sum();
            (
                0xc400_0000 | immediate | enabled,
                Some((0..4).map(|channel| byte(at(channel)) << (8 * channel)).sum()),
            )
        }
        Format::Pseudo => return Err(Failure::internal(format!("{} was never expanded", operation.op.0))),
    };
    code.push(first);
    let constant =
        operands.iter().find_map(|&operand| as_literal(operand)).filter(|_| !facts.contains(Facts::BRANCH));
    if second.is_some() && constant.is_some() {
        return Err(Failure::internal(format!("{} has no room for a literal", mnemonic(operation))));
    }
    code.extend(second.or(constant));
    Ok(())
}

#[inline]
fn vector_arithmetic(operation: Operation, opcode: u32, operands: &[Operand]) -> (u32, Option<u32>) {
    let (format, form) = (row(operation.op).format, vector_form(operation, operands));
    if form == VectorForm::Long {
        let base = match format {
            Format::Vop1 => 320,
            Format::Vop2 => 256,
            _ => 0,
        };
        return long_form(operation, base + opcode, operands);
    }
    let (written, sources) = split_operands(operation.op, operands);
    let (first, immediate) = (sources[0], operation.immediate);
    let (first_field, extra) = match form {
        VectorForm::Dpp => {
            let bound = u32::from(immediate & field::DPP_BOUND != 0);
            (
                DPP,
                Some(
                    !(immediate >> 12) << 28
                        | 0xf << 24
                        | bound << 19
                        | (immediate & 0x1ff) << 8
                        | byte(first),
                ),
            )
        }
        VectorForm::Sdwa => (SDWA, Some(sdwa_word(operation, sources))),
        _ => (source(first), None),
    };
    let head = match format {
        Format::Vop1 => 0x7e00_0000 | byte(written[0]) << 17 | opcode << 9,
        Format::Vop2 => opcode << 25 | byte(written[0]) << 17 | byte(sources[1]) << 9,
        _ => 0x7c00_0000 | opcode << 17 | byte(sources[1]) << 9,
    };
    (head | first_field, extra)
}

fn sdwa_word(operation: Operation, sources: &[Operand]) -> u32 {
    let clamp = u32::from(operation.flags.contains(Flags::SATURATE));
    let mut word = byte(sources[0]) | field::SDWA_DWORD << 8 | clamp << 13 | output_modifier(operation) << 14;
    for (position, &source) in sources.iter().enumerate() {
        let has = |modifier| u32::from(source.modifiers.contains(modifier));
        let flags = has(Modifiers::SIGNED) << 3 | has(Modifiers::NEGATE) << 4 | has(Modifiers::ABSOLUTE) << 5;
        let selector = operation.immediate >> (4 * position) & 7;
        word |= (selector | flags | u32::from(!is_vector_register(source)) << 7) << (16 + 8 * position);
    }
    word
}

fn output_modifier(operation: Operation) -> u32 {
    (operation.factor & 3) as u32
}

#[inline]
fn source_word(sources: &[Operand]) -> u32 {
    let fields: u32 = sources.iter().enumerate().map(|(at, &operand)| source(operand) << (9 * at)).sum();
    fields | modifier_bits(sources, Modifiers::NEGATE) << 29
}

#[inline]
fn long_form(operation: Operation, opcode: u32, operands: &[Operand]) -> (u32, Option<u32>) {
    let (written, sources) = split_operands(operation.op, operands);
    let middle =
        written.get(1).map_or_else(|| modifier_bits(sources, Modifiers::ABSOLUTE), |&carry| byte(carry));
    let clamp = u32::from(operation.flags.contains(Flags::SATURATE));
    let head = 0xd000_0000 | opcode << 16 | clamp << 15 | middle << 8 | byte(written[0]);
    (head, Some(source_word(sources) | output_modifier(operation) << 27))
}
