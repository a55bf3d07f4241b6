//! Turns each vector ALU encoding into the one form that runs.

use super::super::bits::{field, flag};
use super::super::chip::Chip;
use super::super::chip::Generation::{Rdna2, Rdna3, Vega};
use super::super::fault::{Checked, illegal, unknown_opcode};
use super::super::instruction::{Decoded, Instruction};
use super::super::names::spelled;
use super::super::operand::{LITERAL, NULL, Operand, Type, VCC};
use super::dpp::{DPP16, Dpp};
use super::lane_moves::{Fields, LaneMove};
use super::operations::{self, Form, Operation, Rest, Traits, VINTRP, VOP1, VOP2, VOP3P};
use super::{
    DESTINATION_SLOT, FIRST_VGPR, MatrixProduct, Part, Source, Sources, VectorInstruction, interpolation,
};

const SDWA: u32 = 249;

impl Source {
    fn new(operand: Operand, kind: Type, slot: u32) -> Self {
        let (sign_extends, absolute, negates) = (false, false, false);
        Self { operand, kind, slot, part: Part::WHOLE, sign_extends, absolute, negates, quad_lane: None }
    }
}

pub(super) fn find(number: u32, chip: Chip) -> Checked<Operation> {
    operations::find(number, chip).ok_or_else(|| match number {
        VINTRP.. => unknown_opcode("interpolation", number - VINTRP),
        VOP3P.. => unknown_opcode("VOP3P", number - VOP3P),
        VOP1.. => unknown_opcode("VOP1", number - VOP1),
        VOP2.. => unknown_opcode("VOP2", number - VOP2),
        _ => unknown_opcode("VOPC or VOP3", number),
    })
}

/// The sources of an encoding that names two.
pub(super) fn short_codes(operation: &Operation, first: u32, second: u32) -> [u32; 3] {
    match operation.form {
        Form::ConstantFactor => [first, LITERAL, second],
        Form::ConstantAddend => [first, second, LITERAL],
        _ => [first, second, VCC.into()],
    }
}

pub(super) fn long_codes(word: u64) -> [u32; 3] {
    [32, 41, 50].map(|first| field(word, first, 9))
}

impl VectorInstruction {
    /// `codes` are the nine-bit codes of the sources.
    pub(super) fn new(
        operation: Operation,
        destination: u32,
        codes: [u32; 3],
        literal: Option<u32>,
        chip: Chip,
    ) -> Checked<Self> {
        let mut sources = Sources::new();
        for (index, &kind) in operation.sources.iter().enumerate() {
            let (code, slot) = match index {
                2 if operation.has(Traits::ACCUMULATES) => (FIRST_VGPR + destination, DESTINATION_SLOT),
                3 => (VCC.into(), 0),
                _ => (codes[index], index as u32),
            };
            sources.push(Source::new(Operand::decode(code, kind, literal, chip)?, kind, slot));
        }
        let rest =
            if chip.is_rdna() && operation.result.bits() == 16 { Rest::Preserve } else { operation.rest };
        Ok(Self {
            operation,
            sources,
            high_sources: None,
            destination: destination as u16,
            part: if rest == Rest::Zero { Part::WHOLE } else { Part::half(false) },
            rest,
            scalar_destination: VCC,
            clamps: false,
            output_modifier: 0,
            dpp: None,
            export_wait: None,
        })
    }

    pub(super) fn has_literal(&self) -> bool {
        self.sources.iter().any(|source| matches!(source.operand, Operand::Literal(_)))
    }

    /// Completes and checks the instruction.
    pub(super) fn finished(mut self, chip: Chip) -> Checked<Self> {
        self.pair_sources(chip);
        if chip.is_rdna() && self.operation.has(Traits::WRITES_EXEC) {
            self.scalar_destination = NULL;
        }
        self.validate(chip).map_err(|cause| {
            let name = spelled(&self.operation.full_name(), chip.generation);
            cause.kind.because(format_args!("{name} {}", cause.detail))
        })?;
        Ok(self)
    }

    /// `words` are those before any literal or DPP word.
    pub(super) fn decoded(self, words: usize, chip: Chip) -> Checked<Decoded> {
        let words = words + usize::from(self.has_literal() || self.dpp.is_some());
        let name = self.operation.full_name();
        Ok(Decoded::new(&name, words, Instruction::Vector(Box::new(self.finished(chip)?))))
    }

    /// VOP3 and VOP3P, whose third word is a literal on RDNA, or DPP on RDNA3.
    fn long(operation: Operation, word: u64, third: u32, chip: Chip) -> Checked<Self> {
        let (destination, mut codes) = (field(word, 0, 8), long_codes(word));
        let dpp = if chip.is_rdna3() { Dpp::decode(codes[0], third, chip)? } else { None };
        if dpp.is_some() {
            codes[0] = FIRST_VGPR + (third & 0xff);
        }
        let literal = (chip.is_rdna() && dpp.is_none()).then_some(third);
        Ok(Self { dpp, ..Self::new(operation, destination, codes, literal, chip)? })
    }
}

/// VOP1, VOP2 and VOPC.
pub fn decode_short(word: u64, chip: Chip) -> Checked<Decoded> {
    let number = match field(word, 25, 6) {
        0x3f => VOP1 + field(word, 9, 8),
        0x3e => field(word, 17, 8),
        opcode => VOP2 + opcode,
    };
    let (first, second, destination) =
        (field(word, 0, 9), FIRST_VGPR + field(word, 9, 8), field(word, 17, 8));
    let extra = (word >> 32) as u32;
    if let Some(decoded) = LaneMove::decode(number, Fields::short(destination, first, extra), chip) {
        return decoded;
    }
    let operation = find(number, chip)?;
    let extended = FIRST_VGPR + field(word, 32, 8);
    if first == SDWA && !chip.is_rdna3() {
        let scalar_if = |bit: u32, code: u32| if flag(word, bit) { code - FIRST_VGPR } else { code };
        let codes = [scalar_if(55, extended), scalar_if(63, second), VCC.into()];
        let mut instruction = VectorInstruction::new(operation, destination, codes, None, chip)?;
        instruction.check_extension()?;
        instruction.apply_sdwa(word, chip)?;
        return instruction.decoded(2, chip);
    }
    let dpp = Dpp::decode(first, extra, chip)?;
    let codes = short_codes(&operation, if dpp.is_some() { extended } else { first }, second);
    let mut instruction = VectorInstruction::new(operation, destination, codes, Some(extra), chip)?;
    instruction.dpp = dpp;
    if first == DPP16 {
        instruction.apply_dpp16_signs(word);
    }
    if chip.is_rdna3() {
        instruction.apply_register_halves();
    }
    instruction.decoded(1, chip)
}

pub fn decode_vop3(word: u64, third: u32, chip: Chip) -> Checked<Decoded> {
    let number = match (field(word, 16, 10), chip.generation) {
        (opcode @ 0x100..0x140, _) => VOP2 + opcode - 0x100,
        (opcode @ 0x140..0x1c0, Vega) => VOP1 + opcode - 0x140,
        (opcode @ 0x180..0x200, Rdna2 | Rdna3) => VOP1 + opcode - 0x180,
        (opcode @ 0x270..0x273, Vega) => VINTRP + opcode - 0x270,
        (opcode @ 0x200..0x203, Rdna2) => VINTRP + opcode - 0x200,
        (0x380.., Vega) => return decode_vop3p(word, third, chip),
        (opcode, _) => opcode,
    };
    if let Some(decoded) = LaneMove::decode(number, Fields::long(word, third), chip) {
        return decoded;
    }
    let operation = find(number, chip)?;
    if operation.has_constant() || operation.has(Traits::ONLY_SHORT) {
        return Err(illegal(format_args!("{} has no VOP3 form", operation.name)));
    }
    let mut instruction = match number {
        VINTRP.. => interpolation::from_vop3(number - VINTRP, word, chip)?,
        _ => VectorInstruction::long(operation, word, third, chip)?,
    };
    instruction.apply_vop3(word, number, chip)?;
    instruction.decoded(2, chip)
}

pub fn decode_vop3p(word: u64, third: u32, chip: Chip) -> Checked<Decoded> {
    let opcode = field(word, 16, 7);
    if chip.is_rdna3() && opcode >= MatrixProduct::FIRST_OPCODE {
        return MatrixProduct::decode(word, chip);
    }
    let mut instruction = VectorInstruction::long(find(VOP3P + opcode, chip)?, word, third, chip)?;
    if instruction.dpp.is_some()
        && !matches!(instruction.operation.form, Form::Mixed | Form::MixedHigh | Form::HalfDot)
    {
        return Err(illegal(format_args!("{} has no DPP form", instruction.operation.name)));
    }
    instruction.apply_vop3p(word, chip)?;
    instruction.decoded(2, chip)
}
