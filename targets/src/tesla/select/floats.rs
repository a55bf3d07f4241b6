//! Float arithmetic, conversions and derivatives.

use std::f64::consts::TAU;

use shoal_components::{Failure, Flags, InstId, Modifiers, Op, Operand, Stage, TypeId};

use super::build::{float, literal, modified, with};
use super::{Selector, missing};
use crate::selection::Selected;
use crate::tesla::isa::{Form, Opcode, as_literal, quad, rounding};

/// By SPIR-V's `FPRoundingMode`.
const ROUNDINGS: [u32; 4] = [rounding::NEAREST, rounding::TO_ZERO, rounding::UP, rounding::DOWN];

fn negated(operand: Operand) -> Operand {
    with(operand, Modifiers::NEGATE)
}

impl Selector<'_, '_> {
    fn rounded(&self) -> Form {
        Form { rounds_to_zero: self.ir.shader.float_mode(32).round_to_zero, ..Form::PLAIN }
    }

    /// The last instruction of an operation, which saturates if that does. The hardware lets a NaN through.
    fn conclude(&mut self, inst: InstId, opcode: Opcode, sources: &[Operand]) -> Operand {
        let (flags, row) = (self.ir.flags(inst), opcode.row());
        let saturates = flags.contains(Flags::SATURATE);
        let form = if row.to_zero == 0 { Form::PLAIN } else { self.rounded() };
        let mut result =
            self.compute(opcode, Form { saturates: saturates && row.saturation_bit != 0, ..form }, sources);
        if saturates && row.saturation_bit == 0 {
            result = self.saturated(result);
        }
        if saturates && !flags.contains(Flags::NO_NAN) {
            self.apply(Opcode::FMax, &[result, float(0.0)])
        } else {
            result
        }
    }

    fn saturated(&mut self, x: Operand) -> Operand {
        self.compute(Opcode::FCopy, Form { saturates: true, ..Form::PLAIN }, &[x])
    }

    pub(super) fn float(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        let x = self.source(inst, 0);
        let y = if self.ir.operands(inst).len() > 1 { self.source(inst, 1) } else { x };
        let (opcode, sources) = match op {
            Op::FAdd => (Opcode::FAdd, [x, y]),
            Op::FSub => (Opcode::FAdd, [x, negated(y)]),
            Op::FMul => (Opcode::FMul, [x, y]),
            Op::Fma => return self.multiply_add(inst, x, y),
            Op::FMin | Op::NMin => (Opcode::FMin, [x, y]),
            Op::FMax | Op::NMax => (Opcode::FMax, [x, y]),
            Op::FClamp => match self.source(inst, 2) {
                high if [y, high] == [float(0.0), float(1.0)]
                    && self.ir.flags(inst).contains(Flags::NO_NAN) =>
                {
                    return Ok(self.saturated(x));
                }
                high => (Opcode::FMin, [self.apply(Opcode::FMax, &[x, y]), high]),
            },
            Op::FNeg => return Ok(self.in_register(negated(x))),
            Op::FAbs => return Ok(self.in_register(with(x, Modifiers::ABSOLUTE))),
            Op::RoundEven => (Opcode::FRound, [x, literal(rounding::NEAREST)]),
            Op::Floor => (Opcode::FRound, [x, literal(rounding::DOWN)]),
            Op::Ceil => (Opcode::FRound, [x, literal(rounding::UP)]),
            Op::Trunc => (Opcode::FRound, [x, literal(rounding::TO_ZERO)]),
            Op::Fract => {
                (Opcode::FAdd, [x, negated(self.apply(Opcode::FRound, &[x, literal(rounding::DOWN)]))])
            }
            Op::Reciprocal => (Opcode::Rcp, [x; 2]),
            Op::InverseSqrt => (Opcode::Rsqrt, [x; 2]),
            Op::Sqrt => (Opcode::Rcp, [self.apply(Opcode::Rsqrt, &[x]); 2]),
            Op::Log2 => (Opcode::Lg2, [x; 2]),
            Op::Exp2 => (Opcode::Ex2, [self.apply(Opcode::PreEx2, &[x]); 2]),
            Op::SinTurns | Op::CosTurns => return Ok(self.sine(inst, x, TAU as f32)),
            Op::FToU => (Opcode::FloatToUnsigned, [x, literal(rounding::TO_ZERO)]),
            Op::FToS => (Opcode::FloatToSigned, [x, literal(rounding::TO_ZERO)]),
            Op::UToF => (Opcode::UnsignedToFloat, [x; 2]),
            Op::SToF => (
                Opcode::SignedToFloat,
                [self.sign_extended(x, self.ir.ty(self.ir.argument(inst, 0)).bits()); 2],
            ),
            Op::FConvert if self.ir.result_type(inst) == TypeId::F16 => return Ok(self.narrowed(inst, x)),
            Op::FConvert => (Opcode::HalfToFloat, [x; 2]),
            _ => return Err(missing(op)),
        };
        Ok(self.conclude(inst, opcode, &sources))
    }

    fn multiply_add(&mut self, inst: InstId, x: Operand, y: Operand) -> Selected<Operand> {
        if !self.ir.flags(inst).contains(Flags::CONTRACT) {
            return Err(Failure::unsupported("a fused multiply-add"));
        }
        let addend = self.source(inst, 2);
        if self.rounded().rounds_to_zero {
            let product = self.compute(Opcode::FMul, self.rounded(), &[x, y]);
            return Ok(self.conclude(inst, Opcode::FAdd, &[product, addend]));
        }
        // The product has one sign.
        let (x, y) = if x.is_value() { (x, y) } else { (y, x) };
        let sign = y.modifiers & Modifiers::NEGATE;
        Ok(self.conclude(inst, Opcode::FMad, &[with(x, sign), with(y, sign), addend]))
    }

    fn narrowed(&mut self, inst: InstId, x: Operand) -> Operand {
        let default = u32::from(self.ir.shader.float_mode(16).round_to_zero);
        let mode = ROUNDINGS[self.ir.immediate(inst).checked_sub(1).unwrap_or(default) as usize % 4];
        let result = self.copied(literal(0));
        self.put(Opcode::FloatToHalf, Form::PLAIN, Some(modified(result)), &[x, literal(mode)]);
        result
    }

    /// Of the angle `x * scale`, in radians.
    fn sine(&mut self, inst: InstId, x: Operand, scale: f32) -> Operand {
        let angle = if scale == 1.0 { x } else { self.apply(Opcode::FMul, &[x, float(scale)]) };
        let reduced = self.apply(Opcode::PreSin, &[angle]);
        self.conclude(
            inst,
            if self.ir.op(inst) == Op::SinTurns { Opcode::Sin } else { Opcode::Cos },
            &[reduced],
        )
    }

    /// Whether a product with a constant serves only the sine or cosine behind it, which the hardware takes in radians.
    pub(super) fn only_counts_turns(&self, product: InstId) -> bool {
        let (next, result) = (self.ir.links[product].next, self.ir.result(product));
        matches!(self.ir.op(next), Op::SinTurns | Op::CosTurns)
            && self.ir.operand(next, 0) == result.into()
            && self.ir.uses[result].0 == 1
            && !self.ir.flags(product).contains(Flags::SATURATE)
            && self
                .ir
                .as_constant(self.ir.argument(product, 1))
                .is_some_and(|bits| f32::from_bits(bits as u32).abs() < 1e30)
    }

    /// Returns the sine.
    pub(super) fn sine_of_product(&mut self, product: InstId) -> Selected<InstId> {
        let (sine, x) = (self.ir.links[product].next, self.source(product, 0));
        let turns = as_literal(self.source(product, 1)).map_or(0.0, f32::from_bits);
        let scale = if turns == (1.0 / TAU) as f32 { 1.0 } else { (f64::from(turns) * TAU) as f32 };
        self.homes[self.ir.result(sine)] = Some(self.sine(sine, x, scale));
        Ok(sine)
    }

    pub(super) fn derivative(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        if self.ir.shader.stage != Stage::Fragment {
            return Err(Failure::unsupported("derivatives in a compute shader"));
        }
        let x = self.source(inst, 0);
        let x = self.in_register(x);
        let mut combine = |[taken, own]: [Operand; 2], lane, operations| {
            self.apply(Opcode::QuadOp, &[taken, own, literal(lane), literal(operations)])
        };
        // The bit of a lane's number that tells its place along the axis.
        let axis = if matches!(op, Op::Dx | Op::DxFine | Op::DxCoarse) { 1 } else { 2 };
        Ok(match op {
            Op::DxFine | Op::DyFine => {
                let operation =
                    |lane| if lane & axis == 0 { quad::TAKEN_MINUS_OWN } else { quad::OWN_MINUS_TAKEN };
                combine(
                    [x; 2],
                    if axis == 1 { quad::ACROSS } else { quad::DOWN },
                    quad::operations(operation),
                )
            }
            Op::Dx | Op::DxCoarse | Op::Dy | Op::DyCoarse => {
                let corner = combine([x, float(-0.0)], 0, quad::operations(|_| quad::ADD));
                combine([x, corner], axis, quad::operations(|_| quad::TAKEN_MINUS_OWN))
            }
            _ => return Err(missing(op)),
        })
    }
}
