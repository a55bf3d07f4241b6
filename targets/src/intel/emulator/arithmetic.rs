//! What one channel of an instruction computes.

use std::cmp::Ordering;

use super::instruction::Opcode::{self, *};
use super::instruction::{Calculation, Condition, Operand, Type};
use crate::emulation::bits::{Flow, Tracked, field, flag, low_mask};
use crate::emulation::float::{self, Real, Rounding};

/// The value of `cr0.0`.
#[derive(Clone, Copy)]
pub struct Mode(pub u64);

impl Mode {
    /// Rounding and denormals.
    pub const MODELLED_BITS: u64 = 0b100_1111_0000;

    fn rounding(self) -> Rounding {
        use Rounding::*;
        [NearestEven, Up, Down, TowardZero][field(self.0, 4, 2) as usize]
    }

    fn flush(self, bits: u64, kind: Type) -> u64 {
        let keeps_denormals = match kind {
            Type::Df => 6,
            Type::F => 7,
            _ => 10,
        };
        if flag(self.0, keeps_denormals) { bits } else { float::flush(bits, kind.width()) }
    }
}

impl Condition {
    fn holds(self, order: Option<Ordering>) -> bool {
        match (self, order) {
            (Self::NotEqual | Self::Unordered, None) => true,
            (_, None) | (Self::Unordered, _) => false,
            (Self::Equal, Some(order)) => order.is_eq(),
            (Self::NotEqual, Some(order)) => order.is_ne(),
            (Self::Greater, Some(order)) => order.is_gt(),
            (Self::GreaterOrEqual, Some(order)) => order.is_ge(),
            (Self::Less, Some(order)) => order.is_lt(),
            (Self::LessOrEqual, Some(order)) => order.is_le(),
        }
    }
}

/// The result keeps the bits above its type, which the accumulator receives.
pub struct Channel<'a> {
    opcode: Opcode,
    calculation: &'a Calculation,
    sources: &'a [Operand],
    execution: Type,
    mode: Mode,
}

impl<'a> Channel<'a> {
    pub fn new(opcode: Opcode, calculation: &'a Calculation, mode: Mode) -> Self {
        Self {
            opcode,
            calculation,
            sources: &calculation.sources,
            execution: calculation.execution_type(),
            mode,
        }
    }

    pub fn with_opcode(&self, opcode: Opcode) -> Self {
        Self { opcode, ..*self }
    }

    /// The third source of `mac` and `mach` is the accumulator.
    #[inline]
    pub fn evaluate(&self, sources: [Tracked; 3], predicate: Tracked) -> Tracked {
        let choice = match (self.opcode, self.calculation.condition) {
            (Select, None) => predicate,
            (ConditionalSelect, Some(condition)) => {
                let order = self.float(2, sources[2].value).partial_cmp(&0.0);
                Tracked { value: condition.holds(order).into(), undefined: sources[2].undefined }
            }
            _ => return self.track(sources),
        };
        let index = usize::from(choice.value == 0);
        let moving = Self { opcode: Move, sources: &self.sources[index..=index], ..*self };
        let moved = moving.track([sources[index], Tracked::default(), Tracked::default()]);
        if choice.undefined == 0 { moved } else { Tracked { undefined: u64::MAX, ..moved } }
    }

    /// The conditional modifier's verdict on what the destination receives.
    pub fn flag(&self, condition: Condition, result: Tracked) -> Tracked {
        let kind = self.calculation.destination.kind;
        let result = result.map(|bits| bits & kind.mask());
        let order = match condition {
            _ if self.opcode.is_compare() => return result.map(|bits| bits & 1),
            _ if kind.is_float() => {
                float::widen(self.mode.flush(result.value, kind), kind.width()).partial_cmp(&0.0)
            }
            Condition::Equal => return result.none(),
            Condition::NotEqual => return result.any(),
            _ => Some(kind.integer(result.value).cmp(&0)),
        };
        Tracked { value: condition.holds(order).into(), undefined: (result.undefined != 0).into() }
    }

    #[inline]
    fn track(&self, sources: [Tracked; 3]) -> Tracked {
        let value = self.compute(sources.map(|source| source.value));
        if sources.iter().all(|source| source.undefined == 0) {
            return Tracked::known(value);
        }
        let function =
            |first, second, third| self.compute([first as u64, second as u64, third as u64]) as i64;
        let undefined = self.flow(sources).undefined(function, sources);
        // A count is monotonic in each bit, so it is settled when both extremes agree.
        let is_count = matches!(self.opcode, LeadingZeros | FirstBitLow | CountBits);
        Tracked { value, undefined: if is_count && undefined != 0 { u64::MAX } else { undefined } }
    }

    fn flow(&self, sources: [Tracked; 3]) -> Flow {
        let is_modified = self.sources.iter().any(Operand::is_modified);
        match self.opcode {
            Move if self.is_raw_move() => Flow::Bitwise,
            _ if self.calculation.saturates || self.execution.is_float() => Flow::Whole,
            _ if self.calculation.destination.kind.is_float() => Flow::Whole,
            Not | And | Or | Xor => Flow::Bitwise,
            _ if is_modified => Flow::Whole,
            Move | ReverseBits | LeadingZeros | FirstBitLow | CountBits => Flow::Bitwise,
            ShiftLeft | ShiftRight | ArithmeticShift if sources[1].undefined & 63 == 0 => Flow::Bitwise,
            ExtractField if (sources[0].undefined | sources[1].undefined) & 31 == 0 => Flow::Bitwise,
            InsertField if sources[0].undefined == 0 => Flow::Bitwise,
            Add | Multiply => Flow::Upward,
            _ => Flow::Whole,
        }
    }

    fn is_raw_move(&self) -> bool {
        let source = &self.sources[0];
        source.kind == self.calculation.destination.kind
            && !source.is_modified()
            && !self.calculation.saturates
    }

    #[inline]
    fn compute(&self, bits: [u64; 3]) -> u64 {
        match self.opcode {
            Move if self.sources[0].kind.is_float() && self.is_raw_move() => bits[0],
            Compare | CompareNan => {
                if self.compare(bits) {
                    u64::MAX
                } else {
                    0
                }
            }
            _ if self.execution.is_float() => self.finish_float(self.compute_float(bits)),
            _ => self.finish_integer(self.compute_integer(bits)),
        }
    }

    #[inline]
    fn integer(&self, index: usize, bits: u64) -> i128 {
        let Some(source) = self.sources.get(index) else { return (bits as i64).into() };
        let value = source.kind.integer(bits);
        let value = if source.absolute { value.abs() } else { value };
        match source.negate {
            false => value,
            true if self.opcode.is_logic() => !value,
            true => -value,
        }
    }

    #[inline]
    fn float(&self, index: usize, bits: u64) -> f64 {
        let destination = self.calculation.destination.kind;
        let Some(source) = self.sources.get(index) else { return float::widen(bits, destination.width()) };
        let is_conversion = self.opcode == Move && source.kind != destination;
        let value = float::widen(
            if is_conversion { bits } else { self.mode.flush(bits, source.kind) },
            source.kind.width(),
        );
        let value = if source.absolute { value.abs() } else { value };
        if source.negate { -value } else { value }
    }

    fn compare(&self, bits: [u64; 3]) -> bool {
        let Some(condition) = self.calculation.condition else { return false };
        if !self.execution.is_float() {
            return condition.holds(Some(self.integer(0, bits[0]).cmp(&self.integer(1, bits[1]))));
        }
        let (first, second) = (self.float(0, bits[0]), self.float(1, bits[1]));
        let prefers_numbers = self.opcode == CompareNan
            || self.opcode == Select && matches!(condition, Condition::Less | Condition::GreaterOrEqual);
        if prefers_numbers && second.is_nan() {
            return condition != Condition::NotEqual;
        }
        condition.holds(first.partial_cmp(&second))
    }

    #[inline]
    fn compute_integer(&self, bits: [u64; 3]) -> i128 {
        let [a, b, c] = [0, 1, 2].map(|index| self.integer(index, bits[index]));
        let kind = self.sources[0].kind;
        let is_wide = kind.size() == 8 || self.calculation.destination.kind.size() == 8;
        let (count, dword) = (b as u32 & if is_wide { 63 } else { 31 }, a as u32);
        let count_or_none = |count: u32| if count == 32 { u32::MAX } else { count };
        match self.opcode {
            Select => {
                if self.compare(bits) {
                    a
                } else {
                    b
                }
            }
            Not => !a,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            ShiftLeft => a << count,
            ShiftRight => (a & i128::from(kind.mask())) >> count,
            ArithmeticShift => a >> count,
            ReverseBits => dword.reverse_bits().into(),
            ExtractField => extract_field(c, dword & 31, count, kind),
            FieldMask => i128::from(low_mask(dword & 31)) << count,
            InsertField => (b << dword.trailing_zeros()) & a | c & !a,
            LeadingZeros => dword.leading_zeros().into(),
            FirstBitHigh => {
                count_or_none(if a < 0 { dword.leading_ones() } else { dword.leading_zeros() }).into()
            }
            FirstBitLow => count_or_none(dword.trailing_zeros()).into(),
            CountBits => dword.count_ones().into(),
            Add | AddCarry => a + b,
            SubtractBorrow => a - b,
            Average => (a + b + 1) >> 1,
            Multiply => a * b,
            MultiplyAccumulate => a * b + c,
            MultiplyHigh => a * (b & !0xffff) + c,
            Quotient | QuotientAndRemainder => a.checked_div(b).unwrap_or(-1),
            Remainder => a.checked_rem(b).unwrap_or(-1),
            _ => a,
        }
    }

    #[inline]
    fn compute_float(&self, bits: [u64; 3]) -> Real {
        let [a, b, c] = [0, 1, 2].map(|index| self.float(index, bits[index]));
        Real::exact(match self.opcode {
            Add => return Real::sum(a, b),
            Multiply => return Real::product(a, b),
            MultiplyAdd => return Real::fused(b, c, a),
            MultiplyAccumulate => return Real::fused(a, b, c),
            Interpolate => return Real::fused(b, a, c * (1.0 - a)),
            Select if self.calculation.condition == Some(Condition::Less) => float::min(a, b),
            Select if self.calculation.condition == Some(Condition::GreaterOrEqual) => float::max(a, b),
            Select => {
                if self.compare(bits) {
                    a
                } else {
                    b
                }
            }
            Fraction => float::fract(a, self.execution.width()),
            RoundUp => a.ceil(),
            RoundDown => a.floor(),
            RoundEven => a.round_ties_even(),
            RoundToZero => a.trunc(),
            Reciprocal => 1.0 / a,
            Logarithm => libm::log2(a),
            Exponential => libm::exp2(a),
            Root => a.sqrt(),
            InverseRoot => 1.0 / a.sqrt(),
            Sine => libm::sin(a),
            Cosine => libm::cos(a),
            Divide => a / b,
            Power => libm::exp2(b * libm::log2(a.abs())),
            _ => a,
        })
    }

    #[inline]
    fn finish_integer(&self, value: i128) -> u64 {
        let kind = self.calculation.destination.kind;
        if kind.is_float() {
            let nearest = value as f64;
            return self.convert_to_float(Real { value: nearest, error: (value - nearest as i128) as f64 });
        }
        (if self.calculation.saturates { kind.clamp_integer(value) } else { value }) as u64
    }

    #[inline]
    fn finish_float(&self, real: Real) -> u64 {
        let (kind, width) = (self.calculation.destination.kind, self.execution.width());
        let real = if self.opcode == Move {
            real
        } else {
            let rounding = if self.opcode.is_math() { Rounding::NearestEven } else { self.mode.rounding() };
            let bits = self.mode.flush(float::narrow(real, width, rounding), self.execution);
            if kind == self.execution && !self.calculation.saturates {
                return bits;
            }
            Real::exact(float::widen(bits, width))
        };
        if kind.is_float() {
            self.convert_to_float(real)
        } else {
            kind.clamp_integer(real.value as i128) as u64
        }
    }

    fn convert_to_float(&self, real: Real) -> u64 {
        let real = match real.value {
            _ if !self.calculation.saturates => real,
            value if value > 0.0 => Real::exact(value.min(1.0)),
            _ => Real::exact(0.0),
        };
        float::narrow(real, self.calculation.destination.kind.width(), self.mode.rounding())
    }
}

fn extract_field(value: i128, width: u32, offset: u32, kind: Type) -> i128 {
    if width == 0 {
        return 0;
    }
    let highest = value >> offset << (128 - width);
    if kind.is_signed() { highest >> (128 - width) } else { (highest as u128 >> (128 - width)) as i128 }
}
