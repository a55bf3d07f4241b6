//! Instructions that compute on integers and floats.

use super::super::arithmetic::{Addition, Conversion, Multiplier, Number, Operation, Sum};
use super::super::float::{FloatOperation, Special};
use super::super::instruction::{Calculation, Integer, Operand, Source};
use super::super::operands::{Decoder, Form};
use crate::emulation::fault::{Checked, illegal, unknown_opcode};
use crate::emulation::float::Rounding;

const UNUSED: Source = Source { operand: Operand::Nowhere, cleared: 0, flipped: 0 };
const ROUNDINGS: [Rounding; 4] = [Rounding::NearestEven, Rounding::Down, Rounding::Up, Rounding::TowardZero];

impl Decoder<'_> {
    pub(super) fn calculation(&self, opcode: u32) -> Checked<Calculation> {
        let (minor, is_long) = (self.minor(), self.form == Form::Long);
        match (opcode, minor) {
            (2 | 3, 0) => {
                let bits = self.width();
                let sum = self.sum(self.bits(22, 1) | (opcode & 1) << 1, self.either(8, 59));
                self.plain(Operation::Add(bits, sum), bits, &[self.first(bits)?, self.addend(bits)?])
            }
            (3, 3..) => self.comparison_or_shift(minor),
            (4, 0) => {
                let (left, right) = (self.either(15, 47), self.either(8, 46));
                let multiplier = if self.either(22, 48) {
                    Multiplier::wide(left, if right { 16 } else { 0 })
                } else {
                    Multiplier::narrow([left, right])
                };
                let bits = multiplier.operand_bits();
                self.plain(Operation::Multiply(multiplier), 32, &[self.first(bits)?, self.second(bits)?])
            }
            (5, 0) if self.form != Form::Immediate => {
                let integer @ Integer { bits, .. } =
                    Integer { bits: self.width(), is_signed: self.either(8, 59) };
                let [a, b] = match self.form {
                    Form::Long => [self.first(bits)?, self.second(bits)?],
                    _ => [self.register(9, bits)?, self.register(16, bits)?],
                };
                self.plain(Operation::Distance(integer), 32, &[a, b, self.third(32)?])
            }
            (6, _) | (7, 0) => self.multiply_add(opcode),
            (9, _) if self.form != Form::Immediate => self.transcendental(minor),
            (10, _) if is_long => self.conversion(minor),
            (11 | 12 | 14, _) => self.float_calculation(opcode, minor),
            (13, 0) if self.form != Form::Short => {
                let bits = if is_long { self.width() } else { 32 };
                let code = u32::from(self.either(8, 46)) | u32::from(self.either(15, 47)) << 1;
                let operation =
                    [Operation::And, Operation::Or, Operation::Xor, Operation::Second][code as usize](bits);
                let (a, b) = (self.inverted(self.first(bits)?, 22, 48), self.second(bits)?);
                let b = if is_long { self.inverted(b, 49, 49) } else { b.into() };
                self.with_flags(operation, bits, [a, b, UNUSED])
            }
            _ => Err(unknown_opcode("arithmetic", opcode << 4 | minor)),
        }
    }

    fn with_flags(&self, operation: Operation, bits: u32, sources: [Source; 3]) -> Checked<Calculation> {
        Ok(Calculation { operation, to: self.destination(bits)?, flags: self.flags_destination(), sources })
    }

    fn plain(&self, operation: Operation, bits: u32, operands: &[Operand]) -> Checked<Calculation> {
        self.with_flags(
            operation,
            bits,
            [0, 1, 2].map(|index| operands.get(index).map_or(UNUSED, |&operand| operand.into())),
        )
    }

    fn sum(&self, code: u32, saturates: bool) -> Sum {
        let addition = match code {
            0 => Addition::Add,
            1 => Addition::Subtract,
            2 => Addition::SubtractFrom,
            _ => Addition::WithCarry(if self.form == Form::Long { self.index(44, 2) } else { 0 }),
        };
        Sum { addition, saturates }
    }

    fn comparison_or_shift(&self, minor: u32) -> Checked<Calculation> {
        let bits = self.width();
        let integer = Integer { bits, is_signed: minor != 6 && self.bit(59) };
        let operation = match minor {
            3 => Operation::Compare(integer, self.bits(46, 3)),
            4 => Operation::Max(integer),
            5 => Operation::Min(integer),
            6 => Operation::ShiftLeft(bits),
            _ => Operation::ShiftRight(integer),
        };
        let a = self.first(bits)?;
        let b = if minor >= 6 && self.bit(52) {
            Operand::Immediate(self.bits(16, 7))
        } else {
            self.second(bits)?
        };
        self.plain(operation, bits, &[a, b])
    }

    fn multiply_add(&self, opcode: u32) -> Checked<Calculation> {
        let (mode, code) = match self.form {
            Form::Long => ((opcode & 1) << 3 | self.minor(), self.bits(58, 2)),
            _ => (self.bits(8, 1) | self.bits(15, 1) << 1, self.bits(22, 1) | (opcode & 1) << 1),
        };
        let multiplier = match mode {
            0..3 => Multiplier::narrow([mode != 0; 2]),
            3..6 => Multiplier::wide(mode != 3, 0),
            _ => Multiplier::wide(mode != 6, 16),
        };
        let (bits, sum) = (multiplier.operand_bits(), self.sum(code, mode % 3 == 2));
        let operands = [self.first(bits)?, self.second(bits)?, self.third(32)?];
        self.plain(Operation::MultiplyAdd(multiplier, sum), 32, &operands)
    }

    fn special(&self, special: Special, source: Source, saturates: bool) -> Checked<Calculation> {
        let operation = Operation::Float { operation: FloatOperation::Special(special), saturates };
        Ok(Calculation {
            operation,
            to: self.destination(32)?,
            flags: None,
            sources: [source, UNUSED, UNUSED],
        })
    }

    fn transcendental(&self, minor: u32) -> Checked<Calculation> {
        let special = match minor {
            0 => Special::Reciprocal,
            2 => Special::ReciprocalRoot,
            3 => Special::Logarithm,
            4 => Special::Sine,
            5 => Special::Cosine,
            6 => Special::Power,
            _ => return Err(unknown_opcode("transcendental", minor)),
        };
        let operand = self.register(9, 32)?;
        let source = match (minor, self.form) {
            (4.., _) => operand.into(),
            (_, Form::Long) => self.modified(operand, 52, 58),
            _ => self.modified(operand, 15, 22),
        };
        self.special(special, source, minor == 6 && self.bit(59))
    }

    fn conversion(&self, minor: u32) -> Checked<Calculation> {
        let (from_float, to_float) = (minor & 4 != 0, minor & 2 != 0);
        let (from_bits, to_bits) = (if self.bit(46) { 32 } else { 16 }, self.width());
        let from = match from_float {
            true => Number::Float(from_bits),
            false => Number::Integer(Integer {
                bits: if self.bit(47) { 8 } else { from_bits },
                is_signed: self.bit(48),
            }),
        };
        let to = match to_float {
            true => Number::Float(to_bits),
            false => {
                let bits = if !from_float && self.bit(51) { 8 } else { to_bits };
                Number::Integer(Integer { bits, is_signed: self.bit(59) })
            }
        };
        if from_float != to_float && [from, to].contains(&Number::Float(16)) {
            return Err(illegal("conversions between integers and 16-bit floats are not modelled"));
        }
        let is_integral = from_float && (!to_float || from == to && self.bit(59));
        let rounds = is_integral || to_float && (!from_float || to_bits < from_bits);
        let conversion = Conversion {
            from,
            to,
            result_bits: to_bits,
            is_absolute: self.bit(52),
            is_negated: minor & 1 != 0,
            saturates: to_float && self.bit(51),
            is_integral,
            rounding: ROUNDINGS[if rounds { self.index(49, 2) } else { 0 }],
        };
        let is_byte_of_word = from_bits == 32 && matches!(from, Number::Integer(Integer { bits: 8, .. }));
        let operand = if is_byte_of_word { self.register(9, 32)? } else { self.first(from_bits)? };
        self.plain(Operation::Convert(conversion), to_bits, &[operand])
    }

    /// Long additions and multiplications have a field for it.
    fn rounding(&self, first: u32) -> Checked<Rounding> {
        match if self.form == Form::Long { self.index(first, 2) } else { 0 } {
            code @ (0 | 3) => Ok(ROUNDINGS[code]),
            _ => Err(illegal("only cvt rounds up or down")),
        }
    }

    fn float_calculation(&self, opcode: u32, minor: u32) -> Checked<Calculation> {
        if (opcode, minor) == (12, 4) {
            return self.quad_operation();
        }
        let a = self.first(32)?;
        let negated_pair = |b| [self.negated(a, 15, 58), self.negated(b, 22, 59), UNUSED];
        let (operation, saturates, sources) = match (opcode, minor) {
            (11, 0 | 1) => {
                (FloatOperation::Add(self.rounding(16)?), self.either(8, 61), negated_pair(self.addend(32)?))
            }
            (11, 3..6) => {
                let operation = match minor {
                    3 => FloatOperation::Compare(self.bits(46, 4)),
                    4 => FloatOperation::Max,
                    _ => FloatOperation::Min,
                };
                (
                    operation,
                    false,
                    [self.modified(a, 52, 58), self.modified(self.second(32)?, 51, 59), UNUSED],
                )
            }
            (11, 6) => {
                let special = if self.bit(46) { Special::PreparePower } else { Special::PrepareAngle };
                return self.special(special, self.modified(a, 52, 58), false);
            }
            (12, 0) => (
                FloatOperation::Multiply(self.rounding(46)?),
                self.either(8, 52),
                negated_pair(self.second(32)?),
            ),
            (12, 2 | 3) => {
                let sources = [a.into(), self.second(32)?.into(), self.negated(self.third(32)?, 61, 61)];
                return self.with_flags(Operation::Select, 32, sources);
            }
            (14, 0 | 1) => {
                let sources =
                    [self.negated(a, 15, 58), self.second(32)?.into(), self.negated(self.third(32)?, 22, 59)];
                (FloatOperation::MultiplyAdd, self.either(8, 61), sources)
            }
            _ => return Err(unknown_opcode("float", opcode << 4 | minor)),
        };
        self.with_flags(Operation::Float { operation, saturates }, 32, sources)
    }

    fn quad_operation(&self) -> Checked<Calculation> {
        let partners = match self.index(16, 3) {
            lane @ 0..4 => [lane; 4],
            axis @ (4 | 5) => {
                self.require_fragment("quadop along x or y")?;
                [0, 1, 2, 3].map(|lane| lane ^ (axis - 3))
            }
            code => return Err(unknown_opcode("quad lane", code as u32)),
        };
        let codes = [58, 56, 54, 20].map(|first| self.bits(first, 2));
        self.plain(Operation::Quad { partners, codes }, 32, &[self.register(9, 32)?, self.register(46, 32)?])
    }
}
