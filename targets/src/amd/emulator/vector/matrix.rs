//! WMMA: D = A × B + C on matrices of 16 by 16, in all lanes whatever EXEC holds.
//!
//! Lane N of every 16 holds row N of A and column N of B. Register R of C and D holds, in each 16 lanes in turn,
//! the rows from R times a sixteenth of the wave size.

use std::ops::Range;

use super::super::bits::{Tracked, field, flag, low_mask, sign_extend};
use super::super::chip::Chip;
use super::super::fault::{Checked, illegal, unknown_opcode};
use super::super::float::{self, Real, Rounding};
use super::super::footprint::{Footprint, Unit, VectorKind};
use super::super::instruction::{Decoded, Instruction};
use super::super::operand::{Operand, Type};
use super::super::wave::Wave;
use super::decode::long_codes;

const SIDE: usize = 16;

/// The opcode, the name, the bits of a factor's element, and the type of the sum. Only 16 bits are floats.
const PRODUCTS: [(u32, &str, u32, Type); 4] = [
    (64, "v_wmma_f32_16x16x16_f16", 16, Type::F32),
    (66, "v_wmma_f16_16x16x16_f16", 16, Type::F16),
    (68, "v_wmma_i32_16x16x16_iu8", 8, Type::I32),
    (69, "v_wmma_i32_16x16x16_iu4", 4, Type::I32),
];

/// A row of A or a column of B, unless some of it was never written.
type Line = Option<[f64; SIDE]>;

pub struct MatrixProduct {
    factor_bits: u32,
    sum: Type,
    factors: [Range<u16>; 2],
    addend: Operand,
    destination: Range<u16>,
    /// Where 16-bit sums lie in their registers.
    shift: u32,
    /// A bit for each source. For integers the first says which factor is signed.
    neg: u64,
    neg_hi: u64,
    clamps: bool,
}

fn overlap(first: &Range<u16>, second: &Range<u16>) -> bool {
    first.start < second.end && second.start < first.end
}

impl MatrixProduct {
    pub const FIRST_OPCODE: u32 = PRODUCTS[0].0;

    pub fn decode(word: u64, chip: Chip) -> Checked<Decoded> {
        let opcode = field(word, 16, 7);
        let row =
            PRODUCTS.iter().find(|row| row.0 == opcode).ok_or_else(|| unknown_opcode("VOP3P", opcode))?;
        let &(_, name, factor_bits, sum) = row;
        let [a, b, addend] = long_codes(word).map(|code| Operand::decode(code, sum, None, chip));
        let (Operand::Vector(a), Operand::Vector(b), addend @ (Operand::Vector(_) | Operand::Inline(_))) =
            (a?, b?, addend?)
        else {
            return Err(illegal(
                "the factors of a matrix product are vector registers, and only its addend may be inline",
            ));
        };
        let first = field(word, 0, 8) as u16;
        let product = Self {
            factor_bits,
            sum,
            factors: [a, b].map(|first| first..first + factor_bits as u16 / 2),
            addend,
            destination: first..first + (SIDE * SIDE) as u16 / chip.lanes as u16,
            shift: 16 * field(word, 13, 1),
            neg: field(word, 61, 3).into(),
            neg_hi: field(word, 8, 3).into(),
            clamps: flag(word, 15),
        };
        product.validate()?;
        Ok(Decoded::new(name, 2, Instruction::Matrix(product)))
    }

    fn addend_registers(&self) -> Range<u16> {
        match self.addend {
            Operand::Vector(first) => first..first + self.destination.len() as u16,
            _ => 0..0,
        }
    }

    fn validate(&self) -> Checked {
        let addend = self.addend_registers();
        let is_shifted = addend != self.destination && overlap(&addend, &self.destination);
        if is_shifted || self.factors.iter().any(|factor| overlap(factor, &self.destination)) {
            return Err(illegal("the result of a matrix product overlaps a factor, or part of the addend"));
        }
        let has_wrong_signs =
            if self.sum.is_float() { self.clamps } else { self.neg_hi != 0 || self.neg > 3 };
        if has_wrong_signs || (self.shift != 0 && self.sum != Type::F16) {
            return Err(illegal("a modifier does not apply to this matrix product"));
        }
        Ok(())
    }

    pub fn footprint(&self) -> Footprint {
        let [a, b] = self.factors.clone();
        let kind = VectorKind::Matrix(a.len() + b.len());
        Footprint::of(Unit::Vector(kind))
            .reading(a.chain(b).chain(self.addend_registers()))
            .writing(self.destination.clone())
    }

    fn element(&self, bits: u64, factor: u32, index: usize) -> f64 {
        if !self.sum.is_float() {
            let is_signed = flag(self.neg, factor);
            return if is_signed { sign_extend(bits, self.factor_bits) as f64 } else { bits as f64 };
        }
        let number = float::widen(bits, Type::F16);
        if flag([self.neg, self.neg_hi][index % 2], factor) { -number } else { number }
    }

    fn read_factor(&self, wave: &Wave, factor: u32) -> Checked<[Line; SIDE]> {
        let mut lines = [Some([0.0; SIDE]); SIDE];
        let per_register = 32 / self.factor_bits as usize;
        for (number, first) in self.factors[factor as usize].clone().zip((0..).step_by(per_register)) {
            let register = wave.read_vector(number)?;
            for lane in 0..wave.chip.lanes as usize {
                let (word, original) = (register.get(lane), register.get(lane % SIDE));
                if word.undefined | original.undefined != 0 {
                    lines[lane % SIDE] = None;
                } else if word != original {
                    return Err(illegal(format_args!(
                        "lane {lane} of v{number} does not repeat lane {}",
                        lane % SIDE
                    )));
                } else if let Some(Some(line)) = lines.get_mut(lane) {
                    for part in 0..per_register {
                        let bits =
                            (word.value >> (part as u32 * self.factor_bits)) & low_mask(self.factor_bits);
                        line[first + part] = self.element(bits, factor, part);
                    }
                }
            }
        }
        Ok(lines)
    }

    fn sum(&self, row: Line, column: Line, addend: Tracked) -> Option<u64> {
        let products = row?.into_iter().zip(column?).map(|(a, b)| a * b).sum::<f64>();
        let addend =
            (addend.undefined == 0).then(|| float::widen(self.sum.extend(addend.value), self.sum))?;
        if !self.sum.is_float() {
            let exact = (products + addend) as i64;
            return Some(if self.clamps { self.sum.saturate(exact) } else { exact } as u64);
        }
        let addend = if flag(self.neg_hi, 2) { addend.abs() } else { addend };
        let addend = if flag(self.neg, 2) { -addend } else { addend };
        Some(float::narrow(Real::sum(products, addend), self.sum, Rounding::NearestEven))
    }

    pub fn execute(&self, wave: &mut Wave) -> Checked {
        let (rows, columns) = (self.read_factor(wave, 0)?, self.read_factor(wave, 1)?);
        let (lanes, mask) = (wave.chip.lanes as usize, low_mask(self.sum.bits()));
        for (number, index) in self.destination.clone().zip(0..) {
            let addends = match self.addend {
                Operand::Vector(first) => Some(wave.read_vector(first + index)?.clone()),
                _ => None,
            };
            let constant =
                if addends.is_none() { wave.read_uniform(self.addend, false)? } else { Tracked::default() };
            let register = wave.valu_destination(number)?;
            for lane in 0..lanes {
                let addend = addends
                    .as_ref()
                    .map_or(constant, |addends| addends.get(lane).map(|bits| bits >> self.shift));
                let row = rows[(usize::from(index) * lanes + lane) / SIDE];
                let sum = self.sum(row, columns[lane % SIDE], addend.map(|bits| bits & mask));
                let sum = sum.map_or(Tracked::NEVER_WRITTEN, Tracked::known).map(|bits| bits << self.shift);
                register.set(lane, register.get(lane).merge(sum, mask << self.shift));
            }
        }
        Ok(())
    }
}
