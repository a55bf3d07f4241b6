//! Computes a vector ALU operation in each active lane, and what of its result is undefined.

use std::cmp::Ordering;

use super::super::bits::{Flow, IntegerFunction, Tracked, flag, lanes, low_mask};
use super::super::float::{self, Mode, Real, Rounding};
use super::super::operand::Type;
use super::execute::Column;
use super::operations::{Function, Traits};
use super::{MAX_SOURCES, VectorInstruction};

/// How a number becomes the bits of a result.
#[derive(Clone, Copy)]
struct Output {
    kind: Type,
    rounding: Rounding,
    flushes: bool,
    scale: Option<f64>,
    clamps: bool,
    clamps_nan: bool,
}

impl Output {
    #[inline]
    fn round(self, real: Real) -> u64 {
        let bits = float::narrow(real, self.kind, self.rounding);
        if self.flushes { float::flush(bits, self.kind) } else { bits }
    }

    #[inline]
    fn convert(self, real: Real) -> u64 {
        if !self.kind.is_float() {
            return self.kind.saturate(real.value as i64) as u64 & low_mask(self.kind.bits());
        }
        let bits = self.round(real);
        if self.clamps || self.scale.is_some() { self.modify(bits) } else { bits }
    }

    fn modify(self, mut bits: u64) -> u64 {
        if let Some(scale) = self.scale {
            bits = self.round(Real::exact(float::widen(bits, self.kind) * scale));
            bits = if bits == self.kind.sign_bit() { 0 } else { bits };
        }
        let value = float::widen(bits, self.kind);
        if self.clamps && (self.clamps_nan || !value.is_nan()) {
            bits = self.round(Real::exact(float::min(float::max(value, 0.0), 1.0)));
        }
        bits
    }
}

const WIDE_MULTIPLY_ADD: IntegerFunction = |a, b, c| a.wrapping_mul(b).wrapping_add(c);

impl VectorInstruction {
    fn output(&self, kind: Type, mode: Mode) -> Output {
        let scales = self.output_modifier != 0 && !mode.has(Mode::IEEE) && mode.flushes_outputs(kind);
        Output {
            kind,
            rounding: mode.rounding(kind),
            flushes: mode.flushes_outputs(kind) || self.always_flushes(kind),
            scale: scales.then_some([1.0, 2.0, 4.0, 0.5][self.output_modifier as usize]),
            clamps: self.clamps,
            clamps_nan: mode.has(Mode::DX10_CLAMP),
        }
    }

    /// Returns the scalar result.
    pub(super) fn evaluate(
        &self,
        mode: Mode,
        active: u64,
        sources: &[Column; MAX_SOURCES],
        result: &mut Column,
    ) -> Tracked {
        let mask = self.compute(mode, active, sources, &mut result.values);
        let tainted = sources.iter().fold(0, |tainted, source| tainted | source.tainted) & active;
        let mut undefined_mask = 0;
        result.tainted = 0;
        for lane in lanes(tainted) {
            let undefined = self.undefined_bits([0, 1, 2].map(|index| sources[index].get(lane)));
            undefined_mask |= (undefined >> 63) << lane;
            let undefined = undefined & low_mask(self.operation.result.bits());
            result.set(lane, Tracked { value: result.values[lane], undefined });
        }
        Tracked { value: mask, undefined: undefined_mask }
    }

    fn undefined_bits(&self, sources: [Tracked; 3]) -> u64 {
        match self.operation.function {
            _ if self.clamps => u64::MAX,
            Function::Integer(function, flow) => flow.undefined(function, sources),
            Function::Carrying(function) => Flow::Upward.undefined(function, sources),
            Function::WideMultiplyAdd => Flow::Upward.undefined(WIDE_MULTIPLY_ADD, sources),
            _ if self.operation.has(Traits::PACKS_FLOATS) => {
                0xffff * (u64::from(sources[0].undefined != 0) | u64::from(sources[1].undefined != 0) << 16)
            }
            _ => u64::MAX,
        }
    }

    fn compute(
        &self,
        mode: Mode,
        active: u64,
        sources: &[Column; MAX_SOURCES],
        results: &mut [u64; 64],
    ) -> u64 {
        let [a, b, c, d, e] = sources.each_ref().map(|source| &source.values);
        let kinds = [0, 1, 2].map(|index| self.sources.get(index).map(|source| source.kind));
        let number = |bits: u64, index: usize| kinds[index].map_or(0.0, |kind| float::widen(bits, kind));
        let numbers = |lane: usize| (number(a[lane], 0), number(b[lane], 1), number(c[lane], 2));
        let integers = |lane: usize| (a[lane] as i64, b[lane] as i64, c[lane] as i64);
        let (kind, first_kind) = (self.operation.result, self.sources[0].kind);
        let output = self.output(kind, mode);
        match self.operation.function {
            Function::Integer(function, _) | Function::Carrying(function) => {
                let (width, is_modified) = (low_mask(kind.bits()), output.clamps || output.scale.is_some());
                each_lane(active, results, |lane| {
                    let (a, b, c) = integers(lane);
                    let exact = function(a, b, c);
                    let bits = match is_modified {
                        false => exact as u64,
                        true if kind.is_float() => output.modify(exact as u64),
                        true => kind.saturate(exact) as u64,
                    };
                    (bits & width, exact >> 32 != 0)
                })
            }
            Function::Numeric(function) => each_lane(active, results, |lane| {
                let (a, b, c) = numbers(lane);
                (output.convert(Real::exact(function(a, b, c))), false)
            }),
            Function::Rounded(function) => each_lane(active, results, |lane| {
                let (a, b, c) = numbers(lane);
                (output.convert(function(a, b, c)), false)
            }),
            Function::MultiplyAdd(multiply, inner_kind) => {
                let inner = self.output(inner_kind, mode);
                let round = |real: Real| float::widen(inner.round(real), inner_kind);
                each_lane(active, results, |lane| {
                    let (a, b, c) = numbers(lane);
                    let sum = round(Real::sum(round(Real::exact(multiply(a, b))), c));
                    (output.convert(Real::exact(sum)), false)
                })
            }
            Function::MixedFma => {
                let single = self.output(Type::F32, mode);
                each_lane(active, results, |lane| {
                    let (a, b, c) = numbers(lane);
                    let sum = float::widen(single.round(Real::sum(a * b, c)), Type::F32);
                    (output.convert(Real::exact(sum)), false)
                })
            }
            Function::HalfDot => each_lane(active, results, |lane| {
                let (a, b, c) = numbers(lane);
                (output.convert(Real::sum(a * b + number(d[lane], 0) * number(e[lane], 1), c)), false)
            }),
            Function::WideMultiplyAdd => {
                each_lane(active, results, |lane| self.wide_multiply_add(integers(lane)))
            }
            Function::DivisionScale => each_lane(active, results, |lane| {
                let (value, denominator, numerator) = numbers(lane);
                let (scaled, needs_undoing) = float::division_scale(value, denominator, numerator, kind);
                (output.convert(Real::exact(scaled)), needs_undoing)
            }),
            Function::DivisionFma => each_lane(active, results, |lane| {
                let (a, b, quotient) = numbers(lane);
                let power = float::division_power(kind) * d[lane] as i32;
                let power = if quotient.abs() >= 1.0 { power } else { -power };
                (output.convert(Real::fused(a, b, quotient).scaled(power)), false)
            }),
            Function::Compare(condition) => each_lane(active, results, |lane| {
                (0, flag(condition.into(), relation(a[lane], b[lane], first_kind)))
            }),
            Function::Class => {
                each_lane(active, results, |lane| (0, flag(b[lane], float::class(a[lane], first_kind))))
            }
            Function::CountBelow(first) => each_lane(active, results, |lane| {
                let below = (a[lane] << first) & low_mask(lane as u32);
                ((u64::from(below.count_ones()) + b[lane]) & low_mask(32), false)
            }),
        }
    }

    fn wide_multiply_add(&self, (a, b, c): (i64, i64, i64)) -> (u64, bool) {
        let (addend, lowest, highest): (i128, i128, i128) = match self.operation.result {
            Type::I64 => (c.into(), i64::MIN.into(), i64::MAX.into()),
            _ => ((c as u64).into(), 0, u64::MAX.into()),
        };
        let exact = i128::from(a) * i128::from(b) + addend;
        let result = if self.clamps { exact.clamp(lowest, highest) } else { exact };
        (result as u64, (exact >> 64) & 1 != 0)
    }
}

#[inline]
fn each_lane(active: u64, results: &mut [u64; 64], compute: impl Fn(usize) -> (u64, bool)) -> u64 {
    let mut mask = 0;
    for lane in lanes(active) {
        let (result, bit) = compute(lane);
        results[lane] = result;
        mask |= u64::from(bit) << lane;
    }
    mask
}

/// The bit of a comparison's condition that applies.
#[inline]
fn relation(a: u64, b: u64, kind: Type) -> u32 {
    let ordering = match kind {
        Type::U64 => Some(a.cmp(&b)),
        _ if kind.is_float() => float::widen(a, kind).partial_cmp(&float::widen(b, kind)),
        _ => Some((a as i64).cmp(&(b as i64))),
    };
    match ordering {
        Some(Ordering::Less) => 0,
        Some(Ordering::Equal) => 1,
        Some(Ordering::Greater) => 2,
        None => 3,
    }
}
