//! Turns each vector ALU encoding into the one form that runs.

use super::super::bits::{Flow, field, flag};
use super::super::fault::{Checked, FaultKind, illegal, unknown_opcode};
use super::super::instruction::{Decoded, Instruction};
use super::super::operand::{LITERAL, Operand, Type, VCC};
use super::lane_moves::{Dpp, LaneMove};
use super::operations::{self, *};
use super::{DESTINATION_SLOT, Part, Source, Sources, VectorInstruction};

const SDWA: u32 = 249;
const DPP: u32 = 250;
const FIRST_VGPR: u32 = 256;

impl Source {
    fn new(operand: Operand, kind: Type, slot: u32) -> Self {
        Self { operand, kind, slot, part: Part::WHOLE, sign_extends: false, absolute: false, negates: false }
    }
}

impl VectorInstruction {
    /// `codes` are the nine-bit codes of the sources.
    fn new(opcode: u32, destination: u32, codes: [u32; 3], literal: Option<u32>) -> Checked<Self> {
        let operation = operations::find(opcode).ok_or_else(|| unknown_opcode("VALU (VOP3)", opcode))?;
        let mut sources = Sources::new();
        for (index, &kind) in operation.sources.iter().enumerate() {
            let (code, slot) = match (opcode, index) {
                (MAC_F32 | MAC_F16, 2) => (FIRST_VGPR + destination, DESTINATION_SLOT),
                (_, 3) => (VCC.into(), 0),
                _ => (codes[index], index as u32),
            };
            sources.push(Source::new(Operand::decode(code, kind, literal)?, kind, slot));
        }
        Ok(Self {
            operation,
            sources,
            high_sources: None,
            destination: destination as u16,
            part: if operation.rest == Rest::Zero { Part::WHOLE } else { Part::half(false) },
            rest: operation.rest,
            scalar_destination: VCC,
            clamps: false,
            output_modifier: 0,
            dpp: None,
        })
    }

    fn decoded(self, words: usize) -> Checked<Decoded> {
        let name = self.operation.full_name();
        self.validate().map_err(|cause| cause.kind.because(format_args!("{name} {}", cause.detail)))?;
        Ok(Decoded::new(&name, words, Instruction::Vector(Box::new(self))))
    }

    fn validate(&self) -> Checked {
        let mut on_bus = self.sources.iter().map(|source| source.operand).filter(|at| at.uses_constant_bus());
        let first = on_bus.next();
        if on_bus.any(|operand| Some(operand) != first) {
            return Err(FaultKind::ConstantBus.because("reads more than one scalar register or literal"));
        }
        for source in self.sources.iter().chain(self.high_sources.iter().flatten()) {
            if (source.absolute || source.negates) && !source.kind.is_float() && source.kind != Type::B32 {
                return Err(illegal("has a float modifier on an integer source"));
            }
            if source.kind == Type::Mask && matches!(source.operand, Operand::Vector(_)) {
                return Err(illegal("needs a scalar lane mask"));
            }
        }
        let result = self.operation.result;
        let packs_floats = self.operation.opcode == PACK_TOWARD_ZERO;
        if self.output_modifier != 0 && !result.is_float() && !packs_floats {
            return Err(illegal("has an output modifier on an integer result"));
        }
        if self.clamps && matches!(self.operation.function, Function::Integer(_, Flow::Bitwise)) {
            return if result.is_float() { Ok(()) } else { Err(illegal("cannot clamp")) };
        }
        Ok(())
    }

    fn refuse_extension(&self) -> Checked {
        let is_wide = |kind: &Type| kind.is_wide() && *kind != Type::Mask;
        let has_constant = matches!(self.operation.opcode, MADMK_F32 | MADAK_F32 | MADMK_F16 | MADAK_F16);
        if has_constant || is_wide(&self.operation.result) || self.operation.sources.iter().any(is_wide) {
            return Err(illegal(format_args!("{} has no SDWA or DPP form", self.operation.full_name())));
        }
        Ok(())
    }

    fn apply_sdwa(&mut self, word: u64) -> Checked {
        let part = |first: u32| match field(word, first, 3) {
            byte @ 0..=3 => Ok(Part { shift: 8 * byte, width: 8 }),
            half @ (4 | 5) => Ok(Part::half(half == 5)),
            6 => Ok(Part::WHOLE),
            _ => Err(illegal("the SDWA select is reserved")),
        };
        if matches!(self.operation.opcode, MAC_F32 | MAC_F16) {
            return Err(illegal("v_mac has no SDWA form"));
        }
        for (source, first) in self.sources.iter_mut().zip([48, 56]) {
            source.part = part(first)?;
            [source.sign_extends, source.negates, source.absolute] =
                [3, 4, 5].map(|bit| flag(word, first + bit));
        }
        if self.operation.result == Type::Mask {
            self.scalar_destination = if flag(word, 47) { field(word, 40, 7) as u16 } else { VCC };
            return Ok(());
        }
        self.part = part(40)?;
        let rest = [Rest::Zero, Rest::SignExtend, Rest::Preserve].get(field(word, 43, 2) as usize);
        self.rest = *rest.ok_or_else(|| illegal("the SDWA dst_unused is reserved"))?;
        self.clamps = flag(word, 45);
        self.output_modifier = field(word, 46, 2);
        Ok(())
    }

    fn apply_dpp(&mut self, word: u64) -> Checked {
        for (source, first) in self.sources.iter_mut().zip([52, 54]) {
            (source.negates, source.absolute) = (flag(word, first), flag(word, first + 1));
        }
        self.dpp = Some(Dpp::decode(word)?);
        Ok(())
    }

    fn apply_vop3(&mut self, word: u64) -> Checked {
        let is_compare = self.operation.result == Type::Mask;
        let has_second_result = self.operation.has_scalar_result() && !is_compare;
        self.scalar_destination = field(word, if is_compare { 0 } else { 8 }, 7) as u16;
        self.clamps = flag(word, 15);
        self.output_modifier = field(word, 59, 2);
        for (source, index) in self.sources.iter_mut().zip(0..3) {
            source.negates = flag(word, 61 + index);
            source.absolute = !has_second_result && flag(word, 8 + index);
        }
        if has_second_result || field(word, 11, 4) == 0 {
            return Ok(());
        }
        if self.operation.opcode < VOP3 {
            return Err(illegal("only instructions without a short form take op_sel"));
        }
        for (source, index) in self.sources.iter_mut().zip(0..3) {
            if flag(word, 11 + index) && source.kind.bits() == 16 {
                source.part = Part::half(true);
            }
        }
        if flag(word, 14) && self.operation.result.bits() == 16 {
            (self.part, self.rest) = (Part::half(true), Rest::Preserve);
        }
        Ok(())
    }

    fn apply_vop3p(&mut self, word: u64) -> Checked {
        const SELECT_HIGH: [u32; 3] = [59, 60, 14];
        self.clamps = flag(word, 15);
        let mut high_sources = self.sources.clone();
        let is_mix = MAD_MIX.contains(&self.operation.opcode);
        for ((source, high), index) in self.sources.iter_mut().zip(&mut high_sources).zip(0..3) {
            let (low_part, selects_high) =
                (Part::half(flag(word, 11 + index)), flag(word, SELECT_HIGH[index as usize]));
            source.negates = flag(word, 61 + index);
            source.absolute = is_mix && flag(word, 8 + index);
            (high.part, high.negates) = (Part::half(selects_high), flag(word, 8 + index));
            if !is_mix || selects_high {
                source.part = low_part;
            }
            if is_mix && selects_high {
                source.kind = Type::F16;
                source.operand = Operand::decode(field(word, 32 + 9 * index, 9), Type::F16, None)?;
            }
        }
        self.high_sources = (!is_mix).then_some(high_sources);
        if self.operation.opcode == MAD_MIX.end - 1 {
            self.part = Part::half(true);
        }
        Ok(())
    }

    /// `source` is the register of the barycentric coordinate, or the parameter that `v_interp_mov` takes.
    fn interpolation(
        opcode: u32,
        destination: u32,
        attribute: u32,
        channel: u32,
        source: u32,
    ) -> Checked<Self> {
        let parameter = |which: u32| Operand::Parameter(((attribute * 4 + channel) * 3 + which) as u16);
        let codes = [0, FIRST_VGPR + source, FIRST_VGPR + destination];
        let mut instruction = Self::new(VINTRP + opcode, destination, codes, None)?;
        let sources = &mut instruction.sources;
        match opcode {
            0 => (sources[0].operand, sources[2].operand) = (parameter(0), parameter(2)),
            1 => sources[0].operand = parameter(1),
            _ if source < 3 => sources[0].operand = parameter(source),
            _ => return Err(illegal("v_interp_mov_f32 takes p10, p20 or p0")),
        }
        Ok(instruction)
    }
}

/// VOP1, VOP2 and VOPC.
pub fn decode_short(word: u64) -> Checked<Decoded> {
    let opcode = match field(word, 25, 6) {
        0x3f => VOP1 + field(word, 9, 8),
        0x3e => field(word, 17, 8),
        opcode => VOP2 + opcode,
    };
    let (first, second, destination) =
        (field(word, 0, 9), FIRST_VGPR + field(word, 9, 8), field(word, 17, 8));
    if field(word, 25, 6) == 0x3f && opcode >= VOP3 {
        return Err(unknown_opcode("VOP1", opcode - VOP1));
    }
    if let Some(decoded) = LaneMove::decode(opcode, destination, [first, 0], 1) {
        return decoded;
    }
    let extended = FIRST_VGPR + field(word, 32, 8);
    let scalar_if = |bit: u32, code: u32| if flag(word, bit) { code - FIRST_VGPR } else { code };
    let codes = match (first, opcode) {
        (SDWA, _) => [scalar_if(55, extended), scalar_if(63, second), VCC.into()],
        (DPP, _) => [extended, second, VCC.into()],
        (_, MADMK_F32 | MADMK_F16) => [first, LITERAL, second],
        (_, MADAK_F32 | MADAK_F16) => [first, second, LITERAL],
        _ => [first, second, VCC.into()],
    };
    let is_extended = matches!(first, SDWA | DPP);
    let literal = (!is_extended).then_some((word >> 32) as u32);
    let mut instruction = VectorInstruction::new(opcode, destination, codes, literal)?;
    if is_extended {
        instruction.refuse_extension()?;
        if first == SDWA { instruction.apply_sdwa(word) } else { instruction.apply_dpp(word) }?;
    }
    instruction.decoded(1 + usize::from(is_extended || codes.contains(&LITERAL)))
}

pub fn decode_vop3(word: u64) -> Checked<Decoded> {
    let (opcode, destination) = (field(word, 16, 10), field(word, 0, 8));
    let codes = [32, 41, 50].map(|first| field(word, first, 9));
    if let Some(decoded) = LaneMove::decode(opcode, destination, [codes[0], codes[1]], 2) {
        return decoded;
    }
    let mut instruction = match opcode.wrapping_sub(VINTRP) {
        short @ 0..3 => VectorInstruction::interpolation(
            short,
            destination,
            codes[0] & 63,
            (codes[0] >> 6) & 3,
            codes[1] & 255,
        )?,
        _ if matches!(opcode, MADMK_F32 | MADAK_F32 | MADMK_F16 | MADAK_F16) => {
            return Err(unknown_opcode("VOP3", opcode));
        }
        _ => VectorInstruction::new(opcode, destination, codes, None)?,
    };
    if opcode >= VOP3P { instruction.apply_vop3p(word) } else { instruction.apply_vop3(word) }?;
    instruction.decoded(2)
}

pub fn decode_interpolation(word: u64) -> Checked<Decoded> {
    let [source, channel, attribute] = [field(word, 0, 8), field(word, 8, 2), field(word, 10, 6)];
    VectorInstruction::interpolation(field(word, 16, 2), field(word, 18, 8), attribute, channel, source)?
        .decoded(1)
}
