//! The fields of each encoding that modify sources and results.

use super::super::bits::{Flow, field, flag};
use super::super::chip::Chip;
use super::super::fault::{Checked, illegal};
use super::super::operand::{Operand, Type, VCC};
use super::arithmetic::dot_with_signs;
use super::operations::{Form, Function, Rest, Traits, is_only_vop3};
use super::{Part, VectorInstruction};

/// On RDNA3 this bit of a 16-bit operand's register number names the high half, in the short encodings.
const HIGH_HALF: u16 = 128;

/// The register and the half that a short encoding of RDNA3 names.
pub(super) fn register_half(number: u16) -> (u16, Part) {
    (number & !HIGH_HALF, Part::half(number & HIGH_HALF != 0))
}

impl VectorInstruction {
    pub(super) fn apply_sdwa(&mut self, word: u64, chip: Chip) -> Checked {
        let part = |first: u32| match field(word, first, 3) {
            byte @ 0..=3 => Ok(Part { shift: 8 * byte, width: 8 }),
            half @ (4 | 5) => Ok(Part::half(half == 5)),
            6 => Ok(Part::WHOLE),
            _ => Err(illegal("the SDWA select is reserved")),
        };
        if self.operation.has(Traits::ACCUMULATES) {
            return Err(illegal("an instruction that adds to its destination has no SDWA form"));
        }
        for (source, first) in self.sources.iter_mut().zip([48, 56]) {
            source.part = part(first)?;
            [source.sign_extends, source.negates, source.absolute] =
                [3, 4, 5].map(|bit| flag(word, first + bit));
        }
        if self.operation.result == Type::Mask {
            self.scalar_destination = if flag(word, 47) { chip.scalar(field(word, 40, 7)) } else { VCC };
            return Ok(());
        }
        self.part = part(40)?;
        let rest = [Rest::Zero, Rest::SignExtend, Rest::Preserve].get(field(word, 43, 2) as usize);
        self.rest = *rest.ok_or_else(|| illegal("the SDWA dst_unused is reserved"))?;
        self.clamps = flag(word, 45);
        self.output_modifier = field(word, 46, 2);
        Ok(())
    }

    pub(super) fn apply_dpp16_signs(&mut self, word: u64) {
        for (source, first) in self.sources.iter_mut().zip([52, 54]) {
            (source.negates, source.absolute) = (flag(word, first), flag(word, first + 1));
        }
    }

    pub(super) fn apply_vop3(&mut self, word: u64, number: u32, chip: Chip) -> Checked {
        let is_compare = self.operation.result == Type::Mask;
        let has_second_result = self.operation.has_scalar_result() && !is_compare;
        self.scalar_destination = chip.scalar(field(word, if is_compare { 0 } else { 8 }, 7));
        self.clamps = flag(word, 15);
        self.output_modifier = field(word, 59, 2);
        for (source, index) in self.sources.iter_mut().zip(0..3) {
            source.negates = flag(word, 61 + index);
            source.absolute = !has_second_result && flag(word, 8 + index);
        }
        if has_second_result || field(word, 11, 4) == 0 {
            return Ok(());
        }
        if !is_only_vop3(number) && !chip.is_rdna3() {
            return Err(illegal("only instructions without a short form take op_sel"));
        }
        self.apply_op_sel(word, chip)
    }

    pub(super) fn apply_op_sel(&mut self, word: u64, chip: Chip) -> Checked {
        let mut unused = field(word, 11, 4);
        let pairs = if self.operation.form == Form::HalfDot { 2 } else { 0 };
        for (source, index) in self.sources.iter_mut().zip(0..3).skip(pairs) {
            if source.kind.bits() == 16 {
                // The addend of `v_fmac_f16` is the destination.
                source.part = if flag(word, 11 + source.slot) { Part::half(true) } else { source.part };
                unused &= !(1 << index);
            }
        }
        if flag(word, 14) && self.operation.result.bits() == 16 {
            (self.part, self.rest) = (Part::half(true), Rest::Preserve);
            unused &= 7;
        }
        if unused != 0 && chip.is_rdna() {
            return Err(illegal("op_sel applies only to 16-bit operands"));
        }
        Ok(())
    }

    pub(super) fn apply_vop3p(&mut self, word: u64, chip: Chip) -> Checked {
        const SELECT_HIGH: [u32; 3] = [59, 60, 14];
        self.clamps = flag(word, 15);
        let form = self.operation.form;
        if matches!(form, Form::Plain | Form::SignedByNeg(_)) {
            return self.apply_integer_dot(word);
        }
        let mut high_sources = self.sources.clone();
        let is_mix = matches!(form, Form::Mixed | Form::MixedHigh);
        for ((source, high), index) in self.sources.iter_mut().zip(&mut high_sources).zip(0..3) {
            let (low_part, selects_high) =
                (Part::half(flag(word, 11 + index)), flag(word, SELECT_HIGH[index as usize]));
            source.negates = flag(word, 61 + index);
            (high.part, high.negates) = (Part::half(selects_high), flag(word, 8 + index));
            if is_mix && selects_high {
                source.kind = Type::F16;
                if matches!(source.operand, Operand::Inline(_)) {
                    source.operand = Operand::decode(field(word, 32 + 9 * index, 9), Type::F16, None, chip)?;
                }
            }
            source.absolute = (is_mix || source.kind == Type::F32) && flag(word, 8 + index);
            if source.kind.bits() == 16 {
                source.part = low_part;
            }
        }
        self.high_sources = (!is_mix).then_some(high_sources);
        if form == Form::MixedHigh {
            self.part = Part::half(true);
        }
        Ok(())
    }

    fn apply_integer_dot(&mut self, word: u64) -> Checked {
        let signs = field(word, 61, 3);
        let selects_halves_in_order = field(word, 11, 3) == 0 && field(word, 59, 2) == 3;
        let function = match self.operation.form {
            _ if !selects_halves_in_order || field(word, 8, 3) != 0 => None,
            Form::SignedByNeg(8) if signs < 4 => Some(dot_with_signs::<8>(signs)),
            Form::SignedByNeg(_) if signs < 4 => Some(dot_with_signs::<4>(signs)),
            _ if signs == 0 => return Ok(()),
            _ => None,
        };
        let function =
            function.ok_or_else(|| illegal("an integer dot product takes no such op_sel or neg"))?;
        self.operation.function = Function::Integer(function, Flow::Whole);
        Ok(())
    }

    pub(super) fn apply_register_halves(&mut self) {
        if matches!(self.operation.form, Form::Packed | Form::HalfDot) {
            return;
        }
        for source in self.sources.iter_mut().filter(|source| source.kind.bits() == 16) {
            if let Operand::Vector(number) = source.operand {
                let (register, part) = register_half(number);
                (source.operand, source.part) = (Operand::Vector(register), part);
            }
        }
        if self.operation.result.bits() == 16 {
            (self.destination, self.part) = register_half(self.destination);
        }
    }

    /// Gives an operation on pairs its high halves, where the encoding does not choose them.
    pub(super) fn pair_sources(&mut self, chip: Chip) {
        if matches!(self.operation.form, Form::Packed | Form::HalfDot) && self.high_sources.is_none() {
            let mut high_sources = self.sources.clone();
            for source in &mut high_sources {
                let is_repeated = chip.is_rdna3() && matches!(source.operand, Operand::Inline(_));
                source.part = Part::half(!is_repeated);
            }
            self.high_sources = Some(high_sources);
        }
        if self.operation.form == Form::HalfDot {
            self.sources.extend(self.high_sources.take().into_iter().flatten().take(2));
        }
        if self.operation.form == Form::Packed {
            self.part = Part::WHOLE;
        }
    }
}
