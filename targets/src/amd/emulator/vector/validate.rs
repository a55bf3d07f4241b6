//! The operands and modifiers that the hardware forbids, or would silently ignore.

use arrayvec::ArrayVec;

use super::super::bits::Flow;
use super::super::chip::{Author, Chip};
use super::super::fault::{Checked, FaultKind, illegal};
use super::super::operand::{EXEC, M0, Operand, Type, scalar_name};
use super::operations::{Function, Traits};
use super::{MAX_SOURCES, Source, VectorInstruction};

/// How many scalar values the sources of one or two operations read.
pub(super) fn scalar_values<'a>(sources: impl Iterator<Item = &'a Source>, chip: Chip) -> usize {
    let mut values = ArrayVec::<_, { 2 * MAX_SOURCES }>::new();
    for source in sources.filter(|source| source.operand.uses_constant_bus()) {
        // The second pass of a wave of 64 reads a mask's next register, so no other source can share it.
        let value = (source.operand, source.kind == Type::Mask && chip.is_rdna() && chip.has_wide_masks());
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values.len()
}

pub(super) fn check_scalar_destination(register: u16) -> Checked {
    if register == M0 || register & !1 == EXEC {
        return Err(illegal(format_args!("cannot write {}", scalar_name(register))));
    }
    Ok(())
}

impl VectorInstruction {
    pub(super) fn validate(&self, chip: Chip) -> Checked {
        self.check_constant_bus(chip)?;
        self.check_modifiers(chip)?;
        if self.dpp.is_some() {
            self.check_extension()?;
            let has_scalar_second =
                self.sources.get(1).is_some_and(|second| !matches!(second.operand, Operand::Vector(_)));
            if has_scalar_second || self.operation.has(Traits::NO_DPP) {
                return Err(illegal("cannot have DPP with these operands"));
            }
        }
        if chip.is_rdna() && self.operation.has_scalar_result() {
            check_scalar_destination(self.scalar_destination)?;
            self.check_two_passes(chip)?;
        }
        Ok(())
    }

    fn check_constant_bus(&self, chip: Chip) -> Checked {
        let (count, most) = match chip.is_rdna() {
            true if self.operation.has(Traits::ONE_SCALAR) => {
                (self.sources.iter().filter(|source| source.operand.uses_constant_bus()).count(), 1)
            }
            is_rdna => (scalar_values(self.sources.iter(), chip), 1 + usize::from(is_rdna)),
        };
        if count > most {
            let limit = ["one scalar register or literal", "two scalar registers or literals"][most - 1];
            return Err(FaultKind::ConstantBus.because(format_args!("reads more than {limit}")));
        }
        Ok(())
    }

    fn check_modifiers(&self, chip: Chip) -> Checked {
        for source in self.sources.iter().chain(self.high_sources.iter().flatten()) {
            let has_sign = source.kind.is_float() || matches!(source.kind, Type::B16 | Type::B32);
            if (source.absolute || source.negates) && !has_sign {
                return Err(illegal("has a float modifier on an integer source"));
            }
            if source.kind == Type::Mask && matches!(source.operand, Operand::Vector(_)) {
                return Err(illegal("needs a scalar lane mask"));
            }
        }
        let result = self.operation.result;
        if self.output_modifier != 0 && !result.is_float() && !self.operation.has(Traits::PACKS_FLOATS) {
            return Err(illegal("has an output modifier on an integer result"));
        }
        let ignores_clamp = match self.operation.function {
            Function::Integer(_, Flow::Bitwise) => !result.is_float(),
            Function::HalfDot => chip.is_rdna3(),
            _ => chip.is_rdna() && self.operation.has(Traits::IGNORES_CLAMP),
        };
        if self.clamps && ignores_clamp { Err(illegal("cannot clamp")) } else { Ok(()) }
    }

    pub(super) fn check_extension(&self) -> Checked {
        let is_wide = |kind: &Type| kind.is_wide() && *kind != Type::Mask;
        let operation = &self.operation;
        if operation.has_constant() || is_wide(&operation.result) || operation.sources.iter().any(is_wide) {
            return Err(illegal("cannot have SDWA or DPP with a constant or a 64-bit operand"));
        }
        Ok(())
    }

    /// A wave of 64 runs as two of 32, and the first writes the low half of the mask.
    fn check_two_passes(&self, chip: Chip) -> Checked {
        let is_overwritten = |source: &Source| {
            source.kind != Type::Mask && source.operand == Operand::Scalar(self.scalar_destination)
        };
        if chip.has_wide_masks() && chip.author == Author::Shoal && self.sources.iter().any(is_overwritten) {
            let register = scalar_name(self.scalar_destination);
            return Err(illegal(format_args!("overwrites {register} before the upper lanes have read it")));
        }
        Ok(())
    }
}
