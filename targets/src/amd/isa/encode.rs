//! Instructions as words, in the manual's formats. A field that does not fit leaves no encoding.

use shoal_components::*;

use crate::amd::chips::*;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::*;
use crate::amd::isa::*;

use crate::fields::Fields;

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

/// A vector register's own number; 0 for `OFF`.
#[inline]
fn vector(operand: Operand) -> u32 {
    if operand == OFF { 0 } else { operand.payload.wrapping_sub(FIRST_VECTOR) }
}

/// For a field that takes a register of either file.
#[inline]
fn either(operand: Operand) -> u32 {
    if is_vector_register(operand) { vector(operand) } else { source(operand) }
}

/// One bit for each source with a modifier.
#[inline]
fn modifier_bits(sources: &[Operand], modifier: Modifiers) -> u32 {
    sources.iter().enumerate().map(|(at, source)| u32::from(source.modifiers.contains(modifier)) << at).sum()
}

/// Appends an instruction. A branch's distance is left at 0.
#[inline]
pub fn encode(chip: &Chip, operation: Operation, operands: &[Operand], code: &mut Vec<u32>) -> Option<()> {
    let (Row { format, numbers, facts }, Operation { op, immediate, .. }) = (*row(operation.op), operation);
    let (opcode, mut bits) = (u32::from(numbers[chip.generation as usize]), Fields::default());
    let at = |position: usize| operands.get(position).copied().unwrap_or(OFF);
    let scalar = |position: usize| operands.get(position).map_or(0, |&operand| source(operand));
    let has = |flag: u32| immediate & flag != 0;
    let mut is_long = format >= Format::Smem && !matches!(format, Format::Vop2k | Format::Vintrp);
    match format {
        Format::Sop1 => {
            bits.put(23..32, 0x17du32).put(16..23, scalar(0)).put(8..16, opcode).put(0..8, scalar(1))
        }
        Format::Sop2 => bits
            .flag(31, true)
            .put(23..30, opcode)
            .put(16..23, scalar(0))
            .put(8..16, scalar(2))
            .put(0..8, scalar(1)),
        Format::Sopk => {
            bits.put(28..32, 0xbu32).put(23..28, opcode).put(16..23, scalar(0)).put(0..16, immediate)
        }
        Format::Sopc => {
            let right = if op == s_set_gpr_idx_on { immediate } else { scalar(1) };
            bits.put(23..32, 0x17eu32).put(16..23, opcode).put(8..16, right).put(0..8, scalar(0))
        }
        Format::Sopp if op == s_waitcnt => {
            let [memory, exports, shared] = wait_counts(immediate);
            bits.put(23..32, 0x17fu32).put(16..23, opcode);
            bits.put(0..4, memory % 16).put(14..16, memory / 16).put(4..7, exports).put(8..12, shared)
        }
        Format::Sopp => bits.put(23..32, 0x17fu32).put(16..23, opcode).put(0..16, immediate),
        Format::Smem => {
            bits.put(26..32, 0x30u32).put(18..26, opcode).put(6..13, scalar(0)).put_steps(0..6, scalar(1), 2);
            match operands.len() {
                2 => bits.flag(17, true).put(32..52, immediate),
                _ if immediate == 0 => bits.put(32..39, scalar(2)),
                _ => bits.flag(17, true).flag(14, true).put(32..52, immediate).put(57..64, scalar(2)),
            }
        }
        Format::Vop2k => {
            let factor = vector(at(if op == v_madmk_f32 { 3 } else { 2 }));
            bits.put(25..31, opcode).put(17..25, vector(at(0))).put(9..17, factor).put(0..9, scalar(1))
        }
        Format::Vop1 | Format::Vop2 | Format::Vopc => {
            let form = vector_form(operation, operands);
            is_long = form != VectorForm::Short;
            vector_arithmetic(&mut bits, form, operation, opcode, operands)
        }
        Format::Vop3 => long_form(&mut bits, operation, opcode, operands),
        Format::Vintrp => {
            let from = if op == v_interp_mov_f32 { 2 } else { vector(at(1)) };
            bits.put(26..32, 0x35u32)
                .put(18..26, vector(at(0)))
                .put(16..18, opcode)
                .put(8..16, immediate)
                .put(0..8, from)
        }
        Format::Ds => {
            bits.put(26..32, 0x36u32).put(17..25, opcode).put(0..16, immediate).put(56..64, vector(at(0)));
            bits.put(32..40, vector(at(1))).put(40..48, vector(at(2))).put(48..56, vector(at(3)))
        }
        Format::Mubuf | Format::Mtbuf => {
            match format {
                Format::Mubuf => bits.put(26..32, 0x38u32).put(18..25, opcode),
                _ => bits
                    .put(26..32, 0x3au32)
                    .put(19..26, immediate >> field::BUFFER_FORMAT_SHIFT)
                    .put(15..19, opcode),
            };
            bits.put(0..12, immediate & field::BUFFER_OFFSET).flag(12, has(field::BUFFER_OFFEN));
            bits.flag(13, has(field::BUFFER_IDXEN))
                .flag(14, has(field::BUFFER_GLC))
                .flag(55, has(field::BUFFER_TFE));
            bits.put(32..40, vector(at(1)))
                .put(40..48, vector(at(0)))
                .put_steps(48..53, scalar(2), 4)
                .put(56..64, scalar(3))
        }
        Format::Mimg => {
            bits.put(26..32, 0x3cu32).put(18..25, opcode).put(0..17, immediate).put(32..40, vector(at(1)));
            bits.put(40..48, vector(at(0))).put_steps(48..53, scalar(2), 4).put_steps(53..58, scalar(3), 4)
        }
        Format::Global => {
            bits.put(26..32, 0x37u32).put(18..25, opcode).put(14..16, 2u32).flag(16, has(field::GLOBAL_GLC));
            bits.put(0..12, immediate & !field::GLOBAL_GLC)
                .put(32..40, vector(at(1)))
                .put(40..48, vector(at(2)));
            bits.put(48..55, if at(3) == OFF { 0x7f } else { scalar(3) }).put(56..64, vector(at(0)))
        }
        Format::Export => {
            for (channel, &operand) in (0..4).zip(operands) {
                bits.flag(channel, operand != OFF).put(32 + 8 * channel..40 + 8 * channel, vector(operand));
            }
            bits.put(26..32, 0x31u32).put(0..13, immediate)
        }
        Format::Pseudo => return None,
    };
    let bits = bits.finish()?;
    let mut literals = operands.iter().filter_map(|&operand| as_literal(operand));
    let constant = literals.next().filter(|_| !facts.contains(Facts::BRANCH));
    if constant.is_some_and(|constant| is_long || literals.any(|other| other != constant)) {
        return None;
    }
    code.push(bits as u32);
    code.extend(is_long.then_some((bits >> 32) as u32).or(constant));
    Some(())
}

#[inline]
fn vector_arithmetic<'f>(
    bits: &'f mut Fields,
    form: VectorForm,
    operation: Operation,
    opcode: u32,
    operands: &[Operand],
) -> &'f mut Fields {
    let ((written, sources), immediate) = (split_operands(operation.op, operands), operation.immediate);
    match (form, row(operation.op).format) {
        (VectorForm::Long, Format::Vop1) => return long_form(bits, operation, 320 + opcode, operands),
        (VectorForm::Long, Format::Vop2) => return long_form(bits, operation, 256 + opcode, operands),
        (VectorForm::Long, _) => return long_form(bits, operation, opcode, operands),
        (_, Format::Vop1) => bits.put(25..32, 0x3fu32).put(17..25, either(written[0])).put(9..17, opcode),
        (_, Format::Vop2) => {
            bits.put(25..31, opcode).put(17..25, vector(written[0])).put(9..17, vector(sources[1]))
        }
        _ => bits.put(25..32, 0x3eu32).put(17..25, opcode).put(9..17, vector(sources[1])),
    };
    match form {
        VectorForm::Dpp => {
            bits.put(0..9, DPP).put(32..40, vector(sources[0])).put(40..49, immediate & 0xfff);
            bits.flag(51, immediate & field::DPP_BOUND != 0)
                .put(56..60, 15u32)
                .put(60..64, !immediate >> 12 & 15)
        }
        VectorForm::Sdwa => {
            for (position, &source) in (0..).zip(sources) {
                let (at, has) = (48 + 8 * position, |modifier| source.modifiers.contains(modifier));
                bits.put(at..at + 3, immediate >> (4 * position) & 15).flag(at + 3, has(Modifiers::SIGNED));
                bits.flag(at + 4, has(Modifiers::NEGATE)).flag(at + 5, has(Modifiers::ABSOLUTE));
                bits.flag(at + 7, !is_vector_register(source));
            }
            bits.put(0..9, SDWA).put(32..40, either(sources[0])).put(40..43, field::SDWA_DWORD);
            bits.flag(45, operation.flags.contains(Flags::SATURATE)).put(46..48, output_modifier(operation))
        }
        _ => bits.put(0..9, source(sources[0])),
    }
}

fn output_modifier(operation: Operation) -> u32 {
    if operation.factor == -1 { 3 } else { operation.factor as u32 }
}

#[inline]
fn put_sources<'f>(bits: &'f mut Fields, sources: &[Operand]) -> &'f mut Fields {
    for (at, &operand) in [32, 41, 50].into_iter().zip(sources) {
        bits.put(at..at + 9, source(operand));
    }
    bits.put(61..64, modifier_bits(sources, Modifiers::NEGATE))
}

#[inline]
fn long_form<'f>(
    bits: &'f mut Fields,
    operation: Operation,
    opcode: u32,
    operands: &[Operand],
) -> &'f mut Fields {
    let (written, sources) = split_operands(operation.op, operands);
    match written.get(1) {
        Some(&carry) => bits.put(8..15, source(carry)),
        None => bits.put(8..11, modifier_bits(sources, Modifiers::ABSOLUTE)),
    };
    bits.put(26..32, 0x34u32).put(16..26, opcode).flag(15, operation.flags.contains(Flags::SATURATE));
    put_sources(bits.put(0..8, either(written[0])), sources).put(59..61, output_modifier(operation))
}

#[cfg(test)]
mod tests {
    use super::*;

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
