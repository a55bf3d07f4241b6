//! Choosing operands, and the operations that every type has.

use shoal_components::{Scalar, TypeId};
use spirv::{GroupOperation, Op, Scope};

use super::Generator;
use super::floats::Size;
use crate::module::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    Uniform,
    /// Made of uniform values only, but divergent control flow may have chosen among them.
    Steered,
    Divergent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Number,
    /// Loaded from the narrow buffer. It may only be widened.
    Narrow,
    /// To one of the lane's result words.
    Pointer,
    /// Only a parameter or a call's result outlives its block.
    Image,
    ImagePointer,
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub id: Id,
    pub form: Form,
    pub ty: TypeId,
    pub spread: Spread,
    /// For a float.
    pub size: Size,
    pub is_read: bool,
}

impl Value {
    pub fn new(id: Id, ty: TypeId, spread: Spread) -> Self {
        Self { id, form: Form::Number, ty, spread, size: Size::TAME, is_read: false }
    }

    /// A pointer or an image.
    pub fn held(id: Id, form: Form, spread: Spread) -> Self {
        Self { form, ..Self::new(id, TypeId::VOID, spread) }
    }

    /// As large and as divergent as any of `from`.
    pub fn derived(id: Id, ty: TypeId, from: &[Value]) -> Self {
        let spread = from.iter().map(|value| value.spread).max().unwrap_or(Spread::Uniform);
        let sizes = from.iter().filter(|value| value.ty.is_float()).map(|value| value.size);
        Self { size: sizes.reduce(Size::either).unwrap_or(Size::TAME), ..Self::new(id, ty, spread) }
    }
}

pub fn ids(values: &[Value]) -> Vec<Id> {
    values.iter().map(|value| value.id).collect()
}

impl Generator {
    pub fn apply(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        Value::derived(self.code.op(op, ty, &ids(operands)), ty, operands)
    }

    pub fn apply_glsl(&mut self, op: spirv::GlslStd450Op, ty: TypeId, operands: &[Value]) -> Value {
        Value::derived(self.code.glsl(op, ty, &ids(operands)), ty, operands)
    }

    pub fn splat(&mut self, ty: TypeId, bits: u64) -> Value {
        Value::new(self.code.constant(ty, bits), ty, Spread::Uniform)
    }

    pub fn any_type(&mut self) -> TypeId {
        let lanes = if self.choices.one_in(4) { 2 + self.choices.below(3) } else { 1 };
        self.choices.pick(&self.palette).with_lanes(lanes)
    }

    pub fn palette_type(&mut self, wanted: fn(TypeId) -> bool) -> TypeId {
        let fitting: Vec<_> = self.palette.iter().copied().filter(|&ty| wanted(ty)).collect();
        self.choices.pick(&fitting)
    }

    /// The same small number, now and then as an integer of another width.
    pub fn in_any_width(&mut self, small: Value) -> Value {
        if !self.choices.one_in(3) {
            return small;
        }
        let ty = self.palette_type(TypeId::is_integer).with_lanes(small.ty.lanes());
        self.convert(small, ty)
    }

    pub fn constant(&mut self, ty: TypeId) -> Value {
        if ty.is_vector() && self.choices.one_in(2) {
            let parts: Vec<_> = (0..ty.lanes()).map(|_| self.constant(ty.component())).collect();
            let whole = Some(self.code.ty(ty));
            return Value::derived(self.code.declare(Op::ConstantComposite, whole, &ids(&parts)), ty, &parts);
        }
        let bits = if ty.is_float() { self.float_constant(ty) } else { self.integer_constant(ty) };
        self.splat(ty, bits)
    }

    /// Mostly a recent value. It adds no control flow.
    pub fn operand(&mut self, ty: TypeId) -> Value {
        let way = self.choices.below(10);
        let wanted = |value: &Value| value.form == Form::Number && (value.ty == ty || way == 5);
        let found = match way {
            0 => return self.input(ty),
            1 | 9 => return self.constant(ty),
            2 => self.variable_operand(ty),
            _ => self.pooled(wanted),
        };
        match found {
            Some(value) => self.convert(value, ty),
            None => self.input(ty),
        }
    }

    /// Now and then all but one are constants, or all.
    pub fn operands<const COUNT: usize>(&mut self, ty: TypeId) -> [Value; COUNT] {
        let only = self.choices.one_in(4).then(|| self.choices.below(COUNT as u32 + 1) as usize);
        std::array::from_fn(|place| match only {
            Some(only) if only != place => self.constant(ty),
            _ => self.operand(ty),
        })
    }

    /// Mostly a pointer or an image from the pool, if it has one.
    pub fn held(&mut self, form: Form) -> Option<Value> {
        self.pooled(|value| value.form == form).filter(|_| !self.choices.one_in(3))
    }

    fn pooled(&mut self, wanted: impl Fn(&Value) -> bool) -> Option<Value> {
        let skipped = self.choices.pick(&[0, 0, 0, 1, 1, 2, 4, 9]);
        let fitting =
            self.pool.iter_mut().rev().filter(|value| wanted(value) && value.spread <= self.widest_spread);
        let value = fitting.take(skipped + 1).last()?;
        value.is_read = true;
        Some(*value)
    }

    /// Makes a value from operands of at most a random spread.
    pub fn with_any_spread(&mut self, make: impl FnOnce(&mut Self) -> Value) -> Value {
        use Spread::*;
        let chosen = self.choices.pick(&[Divergent, Divergent, Divergent, Steered, Uniform]);
        self.with_spread(chosen, make)
    }

    pub fn with_spread(&mut self, spread: Spread, make: impl FnOnce(&mut Self) -> Value) -> Value {
        let outer = self.widest_spread;
        self.widest_spread = outer.min(spread);
        let value = make(self);
        self.widest_spread = outer;
        value
    }

    pub fn convert(&mut self, value: Value, ty: TypeId) -> Value {
        let value = self.reshape(value, ty.lanes());
        let same_width = ty.bits() == value.ty.bits();
        match (value.ty.kind(), ty.kind()) {
            _ if value.ty == ty => value,
            (Scalar::Bool, _) => {
                let [yes, no] = [(); 2].map(|()| self.constant(ty));
                self.apply(Op::Select, ty, &[value, yes, no])
            }
            (_, Scalar::Bool) => {
                let other = self.constant(value.ty);
                self.compare(value, other)
            }
            (Scalar::Float, Scalar::Float) => self.resize_float(value, ty),
            (Scalar::Float, _) => {
                let integer = self.float_to_integer(value);
                self.convert(integer, ty)
            }
            (_, Scalar::Float) => self.integer_to_float(value, ty),
            _ if same_width => self.apply(Op::Bitcast, ty, &[value]),
            (Scalar::Unsigned, Scalar::Unsigned) => self.apply(Op::UConvert, ty, &[value]),
            _ => self.apply(Op::SConvert, ty, &[value]),
        }
    }

    fn reshape(&mut self, value: Value, lanes: u32) -> Value {
        let ty = value.ty.with_lanes(lanes);
        if value.ty == ty {
            return value;
        } else if value.ty.is_scalar() {
            return self.apply(Op::CompositeConstruct, ty, &vec![value; lanes as usize]);
        }
        let picked: Vec<_> = (0..lanes).map(|_| self.choices.below(value.ty.lanes())).collect();
        let (op, sources) = if lanes == 1 { (Op::CompositeExtract, 1) } else { (Op::VectorShuffle, 2) };
        Value { id: self.code.op(op, ty, &[vec![value.id; sources], picked].concat()), ty, ..value }
    }

    pub fn compare(&mut self, left: Value, right: Value) -> Value {
        use Op::*;
        let op = self.choices.pick(match left.ty.kind() {
            Scalar::Bool => &[LogicalNotEqual, LogicalEqual, LogicalAnd, LogicalOr][..],
            Scalar::Float => &[
                FOrdLessThan,
                FOrdGreaterThan,
                FOrdLessThanEqual,
                FOrdGreaterThanEqual,
                FOrdEqual,
                FOrdNotEqual,
                FUnordLessThan,
                FUnordGreaterThan,
                FUnordLessThanEqual,
                FUnordGreaterThanEqual,
                FUnordEqual,
                FUnordNotEqual,
            ],
            _ => &[
                ULessThan,
                UGreaterThan,
                ULessThanEqual,
                UGreaterThanEqual,
                SLessThan,
                SGreaterThan,
                SLessThanEqual,
                SGreaterThanEqual,
                IEqual,
                INotEqual,
            ],
        });
        self.apply(op, left.ty.with_component(TypeId::BOOL), &[left, right])
    }

    /// A new value, which joins the pool.
    pub fn expression(&mut self, ty: TypeId) -> Value {
        let value = match self.choices.below(12) {
            8 => {
                let (condition, [yes, no]) =
                    (self.operand(ty.with_component(TypeId::BOOL)), self.operands(ty));
                self.apply(Op::Select, ty, &[condition, yes, no])
            }
            9 | 10 => self.rearrangement(ty),
            11 if self.uses_subgroups && self.context.is_converged => self.subgroup_operation(ty),
            _ if ty.is_bool() => self.truth(ty),
            _ if ty.is_float() => self.float_expression(ty),
            _ => self.integer_expression(ty),
        };
        self.pool.push(Value { is_read: false, ..value });
        value
    }

    /// Most compares come out the same in all lanes, so half of the conditions are coins.
    pub fn condition(&mut self) -> Value {
        self.with_any_spread(|generator| match generator.choices.below(6) {
            0..=2 => generator.coin(),
            3 => generator.operand(TypeId::BOOL),
            _ => generator.truth(TypeId::BOOL),
        })
    }

    fn coin(&mut self) -> Value {
        let [input, other] = [self.input(TypeId::U32), self.operand(TypeId::U32)];
        let mixed = self.mix_into(other.id, input.id);
        self.is_odd(Value::derived(mixed, TypeId::U32, &[input, other]))
    }

    /// True in a few lanes.
    pub fn rare_condition(&mut self) -> Value {
        let (lane, chosen) = (self.own_lane(), self.choices.below(11));
        let operands = [self.with_constant(Op::UMod, TypeId::U32, lane, 11), self.code.word(chosen)];
        Value::new(self.code.op(Op::IEqual, TypeId::BOOL, &operands), TypeId::BOOL, Spread::Divergent)
    }

    fn truth(&mut self, ty: TypeId) -> Value {
        match self.choices.below(8) {
            6 => {
                let operand = self.operand(ty);
                self.apply(Op::LogicalNot, ty, &[operand])
            }
            7 if ty.is_scalar() => {
                let lanes = 2 + self.choices.below(3);
                let (op, vector) =
                    (self.choices.pick(&[Op::Any, Op::All]), self.operand(ty.with_lanes(lanes)));
                self.apply(op, ty, &[vector])
            }
            _ => {
                let compared = self.choices.pick(&self.palette).with_lanes(ty.lanes());
                let [left, right] = self.operands(compared);
                self.compare(left, right)
            }
        }
    }

    /// A number below `count`.
    pub fn index(&mut self, count: u32) -> Value {
        if !self.choices.one_in(2) {
            let index = self.choices.below(count);
            return self.splat(TypeId::U32, index.into());
        }
        let offset = if self.choices.one_in(3) { self.choices.below(count) } else { 0 };
        let word = self.with_any_spread(|generator| generator.operand(TypeId::U32));
        let reduced = self.with_constant(Op::UMod, TypeId::U32, word.id, (count - offset).into());
        let id = if offset == 0 {
            reduced
        } else {
            self.with_constant(Op::IAdd, TypeId::U32, reduced, offset.into())
        };
        Value { id, ..word }
    }

    fn rearrangement(&mut self, ty: TypeId) -> Value {
        if ty.is_scalar() {
            let lanes = 2 + self.choices.below(3);
            let (vector, lane) = (self.operand(ty.with_lanes(lanes)), self.index(lanes));
            let operands = [vector, self.in_any_width(lane)];
            return self.apply(Op::VectorExtractDynamic, ty, &operands);
        }
        let (vector, scalar) = (self.operand(ty), self.operand(ty.component()));
        match self.choices.below(4) {
            0 => {
                let rest = self.operand(ty.with_lanes(ty.lanes() - 1));
                self.apply(Op::CompositeConstruct, ty, &[scalar, rest])
            }
            1 => {
                let lane = self.choices.below(ty.lanes());
                Value::derived(
                    self.code.op(Op::CompositeInsert, ty, &[scalar.id, vector.id, lane]),
                    ty,
                    &[vector, scalar],
                )
            }
            2 => {
                let lane = self.index(ty.lanes());
                let lane = self.in_any_width(lane);
                self.apply(Op::VectorInsertDynamic, ty, &[vector, scalar, lane])
            }
            _ => {
                let other = self.operand(ty);
                let lanes = (0..ty.lanes()).map(|_| self.choices.below(2 * ty.lanes()));
                let operands: Vec<_> = [vector.id, other.id].into_iter().chain(lanes).collect();
                Value::derived(self.code.op(Op::VectorShuffle, ty, &operands), ty, &[vector, other])
            }
        }
    }

    fn subgroup_operation(&mut self, ty: TypeId) -> Value {
        use Op::*;
        let (scope, operand) = (self.code.word(Scope::Subgroup as u32), self.operand(ty));
        let (id, result) = match self.choices.below(3) {
            0 if ty == TypeId::BOOL => {
                let op =
                    self.choices.pick(&[GroupNonUniformAny, GroupNonUniformAll, GroupNonUniformAllEqual]);
                (self.code.op(op, ty, &[scope, operand.id]), ty)
            }
            1 if ty == TypeId::BOOL => {
                let ballot = TypeId::U32.with_lanes(4);
                (self.code.op(GroupNonUniformBallot, ballot, &[scope, operand.id]), ballot)
            }
            0 | 1 if ty.is_integer() => {
                let op =
                    self.choices.pick(&[GroupNonUniformIAdd, GroupNonUniformSMin, GroupNonUniformBitwiseXor]);
                let kinds =
                    [GroupOperation::Reduce, GroupOperation::InclusiveScan, GroupOperation::ExclusiveScan];
                let kind = self.choices.pick(&kinds) as u32;
                (self.code.op(op, ty, &[scope, kind, operand.id]), ty)
            }
            _ => (self.code.op(GroupNonUniformBroadcastFirst, ty, &[scope, operand.id]), ty),
        };
        self.convert(Value { id, ty: result, spread: Spread::Steered, ..operand }, ty)
    }

    /// A word that every bit of a value affects.
    pub fn digest(&mut self, value: Value) -> Id {
        let word = TypeId::U32;
        if value.ty.is_vector() {
            let mut hash = self.code.word(0);
            for lane in 0..value.ty.lanes() {
                let ty = value.ty.component();
                let id = self.code.op(Op::CompositeExtract, ty, &[value.id, lane]);
                let part = self.digest(Value { id, ty, ..value });
                hash = self.mix_into(hash, part);
            }
            return hash;
        }
        let integer = if value.ty.is_float() { self.float_to_integer(value) } else { value };
        if integer.ty.is_bool() {
            let (yes, no) = (self.code.word(1), self.code.word(0));
            self.code.op(Op::Select, word, &[integer.id, yes, no])
        } else if integer.ty.bits() == 64 {
            let halves = self.apply(Op::Bitcast, word.with_lanes(2), &[integer]);
            self.digest(halves)
        } else {
            self.convert(integer, word).id
        }
    }

    pub fn mix_into(&mut self, hash: Id, word: Id) -> Id {
        let scaled = self.with_constant(Op::IMul, TypeId::U32, hash, 33);
        self.code.op(Op::BitwiseXor, TypeId::U32, &[scaled, word])
    }
}
