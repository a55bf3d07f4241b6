//! Float modes, and arithmetic that no permitted rewrite can change.

use shoal_components::{Scalar, Stage, TypeId, float_bits};
use spirv::{Capability, Decoration, ExecutionMode, GlslStd450Op as Glsl, Op};

use super::Generator;
use super::values::Value;
use crate::module::Id;
use crate::notes::Note;

/// A machine has these in its instructions, in an encoding that depends on their width.
pub const INLINE_FLOATS: &[f64] = &[1.0, 0.0, 2.0, -1.0, 0.5, 4.0, -2.0, -0.5, -4.0];

#[derive(Clone, Copy, PartialEq)]
pub enum Floats {
    /// Small enough to be exact in any order.
    Exact,
    /// Any value. Only the compiler's own rules keep the results.
    Unmarked,
    /// Any value, and the module asks for IEEE arithmetic.
    Ieee,
}

/// A float is a multiple of 2^-`fraction`, and at most 2^`whole` in magnitude.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    whole: u32,
    fraction: u32,
}

impl Size {
    /// What variables, parameters and phis hold. Even a 16-bit float holds a sum of two products of them.
    pub const TAME: Self = Self { whole: 3, fraction: 2 };

    pub fn either(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole), fraction: self.fraction.max(other.fraction) }
    }

    fn sum(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole) + 1, ..self.either(other) }
    }

    fn product(self, other: Self) -> Self {
        Self { whole: self.whole + other.whole, fraction: self.fraction + other.fraction }
    }

    fn fits(self, ty: TypeId) -> bool {
        self.whole + self.fraction <= [11, 24, 53][ty.bits() as usize / 32]
    }
}

fn integer_like(ty: TypeId, kind: Scalar) -> TypeId {
    ty.with_component(TypeId::scalar(kind, ty.bits()))
}

impl Generator {
    pub fn declare_float_modes(&mut self, entry: Id) {
        let preserving = (Capability::DenormPreserve, ExecutionMode::DenormPreserve);
        let modes = match self.floats {
            Floats::Exact => return,
            Floats::Unmarked => {
                self.code.note(&Note::UnmarkedFloats.text());
                vec![preserving]
            }
            Floats::Ieee => {
                let flushing = (Capability::DenormFlushToZero, ExecutionMode::DenormFlushToZero);
                vec![
                    (Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve),
                    self.choices.pick(&[preserving, preserving, flushing]),
                    self.choices.pick(&[
                        (Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
                        (Capability::RoundingModeRTZ, ExecutionMode::RoundingModeRTZ),
                    ]),
                ]
            }
        };
        self.code.extension("SPV_KHR_float_controls");
        for (capability, mode) in modes {
            self.code.capabilities(&[capability]);
            [16, 32, 64].into_iter().for_each(|bits| self.code.mode_of(entry, mode, &[bits]));
        }
    }

    pub fn float_constant(&mut self, ty: TypeId) -> u64 {
        let number = match self.choices.below(4) {
            1 if self.floats != Floats::Exact => f64::from(self.choices.below(64)) / 7.0,
            2 => f64::from(self.choices.below(64)) / 4.0 - 8.0,
            3 if self.floats != Floats::Exact => {
                self.choices.pick(&[-0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 0.1, 1e-40, 6e4, 3e38])
            }
            _ => self.choices.pick(INLINE_FLOATS),
        };
        float_bits(number, ty.bits())
    }

    pub fn number(&mut self, ty: TypeId, number: f64) -> Value {
        self.splat(ty, float_bits(number, ty.bits()))
    }

    /// Any value that is no float, or that may be any float, is tame as it is.
    pub fn tamed(&mut self, mut value: Value) -> Value {
        let ty = value.ty;
        if self.floats != Floats::Exact || !ty.is_float() {
            return value;
        }
        if value.size.whole > Size::TAME.whole {
            let [low, high] = [-8.0, 7.75].map(|bound| self.number(ty, bound));
            value.id = self.code.glsl(Glsl::FClamp, ty, &[value.id, low.id, high.id]);
        }
        if value.size.fraction > Size::TAME.fraction {
            let [four, quarter] = [4.0, 0.25].map(|factor| self.number(ty, factor));
            let scaled = self.code.op(Op::FMul, ty, &[value.id, four.id]);
            let whole = self.code.glsl(Glsl::Floor, ty, &[scaled]);
            value.id = self.code.op(Op::FMul, ty, &[whole, quarter.id]);
        }
        Value { size: Size::TAME, ..value }
    }

    /// Operands for which a formula is exact, with the size of its result.
    fn exact_operands<const COUNT: usize>(
        &mut self,
        ty: TypeId,
        formula: fn([Size; COUNT]) -> Size,
    ) -> ([Value; COUNT], Size) {
        let mut operands = self.operands(ty);
        if !formula(operands.map(|operand| operand.size)).fits(ty) {
            operands = operands.map(|operand| self.tamed(operand));
        }
        (operands, formula(operands.map(|operand| operand.size)))
    }

    pub fn float_expression(&mut self, ty: TypeId) -> Value {
        let (value, size) = match self.choices.below(if self.floats == Floats::Exact { 21 } else { 12 }) {
            0..=2 => {
                let (operands, size) = self.exact_operands(ty, |[left, right]| left.sum(right));
                let op = self.choices.pick(&[Op::FAdd, Op::FSub]);
                (self.arithmetic(op, &operands), size)
            }
            3..=5 => {
                let (operands, size) = self.exact_operands(ty, |[left, right]| left.product(right));
                (self.arithmetic(Op::FMul, &operands), size)
            }
            6 | 7 => {
                let operand = self.operand(ty);
                return self.arithmetic(Op::FNegate, &[operand]);
            }
            8 | 9 => {
                let op = self.choices.pick(&[
                    Glsl::FAbs,
                    Glsl::FAbs,
                    Glsl::Floor,
                    Glsl::Ceil,
                    Glsl::Trunc,
                    Glsl::RoundEven,
                ]);
                let operand = self.operand(ty);
                return self.apply_glsl(op, ty, &[operand]);
            }
            10 => {
                let [one, other] = self.operands(ty);
                return self.choose_by_order(one, other);
            }
            11 if self.floats != Floats::Exact => return self.matrix_product(ty),
            11 | 14 => {
                let (operands, size) =
                    self.exact_operands(ty, |[left, right, addend]| left.product(right).sum(addend));
                (self.apply_glsl(Glsl::Fma, ty, &operands), size)
            }
            15 | 16 => return self.clamp(ty),
            17 => {
                let [operand, low, high] = [self.operand(ty), self.number(ty, 0.0), self.number(ty, 1.0)];
                (self.apply_glsl(Glsl::FClamp, ty, &[operand, low, high]), Size { whole: 0, ..operand.size })
            }
            12 | 18 => {
                let op = self.choices.pick(&[Glsl::FMin, Glsl::FMax, Glsl::NMin, Glsl::NMax, Glsl::Step]);
                let (operands, size) = self.exact_operands(ty, |[left, right]| left.either(right));
                (self.apply_glsl(op, ty, &operands), size)
            }
            13 if ty.is_scalar() => {
                let dot = |[left, right]: [Size; 2]| left.product(right).sum(Size::TAME);
                let (operands, size) = self.exact_operands(ty.with_lanes(2), dot);
                (self.apply(Op::Dot, ty, &operands), size)
            }
            _ if ty.bits() == 32 && self.has_whole_quads() => {
                let (operands, size) = self.exact_operands(ty, |[operand]| operand.sum(operand));
                let op = self.choices.pick(&[Op::DPdxFine, Op::DPdyFine]);
                (self.apply(op, ty, &operands), size)
            }
            _ => {
                let (op, operand) = (self.choices.pick(&[Glsl::Fract, Glsl::FSign]), self.operand(ty));
                (self.apply_glsl(op, ty, &[operand]), Size { whole: 0, ..operand.size })
            }
        };
        Value { size: if self.floats != Floats::Exact { Size::TAME } else { size }, ..value }
    }

    /// Either bound may be a constant, whatever the other is.
    fn clamp(&mut self, ty: TypeId) -> Value {
        let [operand, one, other] = self.operands(ty);
        let bounds = match self.choices.below(4) {
            0 => [Glsl::FMin, Glsl::FMax].map(|op| self.apply_glsl(op, ty, &[one, other])),
            1 => [one, self.apply_glsl(Glsl::FMax, ty, &[one, other])],
            _ => [self.apply_glsl(Glsl::FMin, ty, &[one, other]), other],
        };
        let op = self.choices.pick(&[Glsl::FClamp, Glsl::NClamp]);
        self.apply_glsl(op, ty, &[operand, bounds[0], bounds[1]])
    }

    /// An inline constant, a literal and another value, in each order that a clamp or an fma allows.
    pub fn constants_in_every_place(&mut self) {
        let ty = if self.widths.contains(&16) { TypeId::F16 } else { self.palette_type(TypeId::is_float) };
        let numbers = [self.choices.pick(INLINE_FLOATS), self.choices.pick(&[-3.0, 2.75, -7.25, 6.0])];
        let ([inline, literal], other) =
            (numbers.map(|number| self.number(ty, number)), self.tame_operand(ty));
        let is_clamp = !self.choices.one_in(2);
        for [one, second] in [[inline, literal], [literal, inline]] {
            let places = if is_clamp {
                let [low, high] =
                    [Glsl::FMin, Glsl::FMax].map(|op| self.apply_glsl(op, ty, &[second, other]));
                vec![[one, second, high], [one, low, second]]
            } else {
                vec![[one, second, other], [one, other, second], [other, one, second]]
            };
            for operands in places {
                let value = self.apply_glsl(if is_clamp { Glsl::FClamp } else { Glsl::Fma }, ty, &operands);
                self.observe(Value { size: Size::TAME.product(Size::TAME).sum(Size::TAME), ..value });
            }
        }
    }

    /// A chain of operations on vectors that a target may hold two components to a register.
    pub fn narrow_vectors(&mut self) {
        let kind = self.choices.pick(&[Scalar::Float, Scalar::Float, Scalar::Unsigned, Scalar::Signed]);
        let ty = TypeId::scalar(kind, 16).with_lanes(2 + self.choices.below(3));
        // Integers are only computed in pairs that are already packed.
        for _ in (0..2).filter(|_| kind != Scalar::Float && ty.lanes() != 3) {
            let words = self.operand(TypeId::U32.with_lanes(ty.lanes() / 2));
            let halves = self.apply(Op::Bitcast, ty, &[words]);
            self.pool.push(halves);
        }
        for _ in 0..3 + self.choices.below(6) {
            self.expression(ty);
        }
    }

    /// 32-bit arithmetic on 16-bit floats, whose result may be narrowed again.
    pub fn mixed_widths(&mut self) {
        let (narrow, wide) = (TypeId::F16.with_lanes(2), TypeId::F32.with_lanes(2));
        let [left, right] = [(); 2].map(|()| {
            let half = self.expression(narrow);
            let half = self.tamed(half);
            self.resize_float(half, wide)
        });
        let value = match self.choices.below(4) {
            0 | 2 if self.floats == Floats::Exact => self.apply(Op::Dot, TypeId::F32, &[left, right]),
            1 => self.arithmetic(Op::FSub, &[left, right]),
            _ => {
                let other = self.tame_operand(wide);
                self.arithmetic(Op::FMul, &[left, other])
            }
        };
        let value = Value { size: Size::TAME.product(Size::TAME).sum(Size::TAME), ..value };
        let narrowed = value.ty.with_component(TypeId::F16);
        if self.choices.one_in(2) {
            return self.observe(value);
        }
        // The negation makes a pair of the halves.
        let halves = self.resize_float(value, narrowed);
        let negated = self.arithmetic(Op::FNegate, &[halves]);
        self.observe(negated);
    }

    /// `(A * B) * v`. With two columns, no sum has an order to choose.
    fn matrix_product(&mut self, ty: TypeId) -> Value {
        let column = ty.with_lanes(2);
        let column_type = self.code.ty(column);
        let matrix = self.code.declare(Op::TypeMatrix, None, &[column_type, 2]);
        let parts = [(); 5].map(|()| self.operand(column));
        let factors = [0, 2]
            .map(|at| self.code.typed(Op::CompositeConstruct, matrix, &[parts[at].id, parts[at + 1].id]));
        let product = self.code.typed(Op::MatrixTimesMatrix, matrix, &factors);
        let moved = self.code.op(Op::MatrixTimesVector, column, &[product, parts[4].id]);
        [product, moved].into_iter().for_each(|id| self.keep_exact(id));
        self.convert(Value::derived(moved, column, &parts), ty)
    }

    fn keep_exact(&mut self, id: Id) {
        if self.floats == Floats::Ieee || self.choices.one_in(16) {
            self.code.decorate(id, Decoration::NoContraction, &[]);
        }
    }

    fn has_whole_quads(&self) -> bool {
        self.stage == Stage::Fragment && self.context.is_uniform && !self.has_left
    }

    fn arithmetic(&mut self, op: Op, operands: &[Value]) -> Value {
        let value = self.apply(op, operands[0].ty, operands);
        self.keep_exact(value.id);
        value
    }

    pub fn resize_float(&mut self, value: Value, ty: TypeId) -> Value {
        let mut value = if value.size.fits(ty) { value } else { self.tamed(value) };
        // A target may round twice on this way.
        if self.floats != Floats::Exact && (value.ty.bits(), ty.bits()) == (64, 16) {
            value = self.apply(Op::FConvert, ty.with_component(TypeId::F32), &[value]);
        }
        // Where denormals are flushed, a conversion may still take one as it is.
        if self.floats == Floats::Ieee && value.ty.bits() < ty.bits() {
            let one = self.number(value.ty, 1.0);
            value = self.arithmetic(Op::FMul, &[value, one]);
        }
        let resized = self.apply(Op::FConvert, ty, &[value]);
        self.keep_exact(resized.id);
        resized
    }

    /// It tells all floats apart, but for the NaNs and, among exact ones, the two zeros.
    pub fn float_to_integer(&mut self, value: Value) -> Value {
        let (ty, signed) = (value.ty, integer_like(value.ty, Scalar::Signed));
        if self.floats != Floats::Exact {
            let is_nan = self.apply(Op::IsNan, ty.with_component(TypeId::BOOL), &[value]);
            let (bits, one) = (self.apply(Op::Bitcast, signed, &[value]), self.splat(signed, 1));
            return self.apply(Op::Select, signed, &[is_nan, one, bits]);
        }
        let value = if value.size.fits(ty) { value } else { self.tamed(value) };
        let scale = self.number(ty, f64::from(value.size.fraction).exp2());
        let whole = self.apply(Op::FMul, ty, &[value, scale]);
        self.apply(Op::ConvertFToS, signed, &[whole])
    }

    pub fn integer_to_float(&mut self, value: Value, ty: TypeId) -> Value {
        if self.floats != Floats::Exact && self.choices.one_in(2) {
            let bits = self.convert(value, integer_like(ty, Scalar::Unsigned));
            return self.apply(Op::Bitcast, ty, &[bits]);
        }
        self.small_float(value, ty)
    }

    /// A whole number from -8 to 7.
    pub fn small_float(&mut self, value: Value, ty: TypeId) -> Value {
        let low_bits = self.with_constant(Op::BitwiseAnd, value.ty, value.id, 15);
        let centred = self.with_constant(Op::ISub, value.ty, low_bits, 8);
        Value::new(self.code.op(Op::ConvertSToF, ty, &[centred]), ty, value.spread)
    }
}
