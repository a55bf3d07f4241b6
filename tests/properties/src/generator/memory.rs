//! Variables, arrays and the two buffers.

use shoal_components::{Stage, TypeId};
use spirv::{Decoration, Op, Scope, StorageClass};

use super::values::{Form, Spread, Value};
use super::{Generator, LANES, WORDS_PER_LANE};
use crate::module::Id;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Single,
    Array(u32),
    /// A struct of one element and an array of more.
    Record(u32),
    /// Shared memory, with an element for each lane.
    ByLane,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub pointer: Id,
    pub class: StorageClass,
    pub element: TypeId,
    pub shape: Shape,
    pub spread: Spread,
}

/// A pointer to part of a variable.
#[derive(Clone, Copy)]
struct Place {
    pointer: Id,
    ty: TypeId,
    spread: Spread,
}

impl Generator {
    pub fn declare_variables(&mut self, class: StorageClass) {
        for _ in 0..self.choices.below(5) {
            let (element, length) = (self.any_type(), self.choices.pick(&[2, 3, 4, 5, 8, 13, 40]));
            let shape = self.choices.pick(&[
                Shape::Single,
                Shape::Single,
                Shape::Array(length),
                Shape::Record(length),
            ]);
            let spread = self.choices.pick(&[Spread::Divergent, Spread::Divergent, Spread::Steered]);
            for _ in 0..=u32::from(self.choices.one_in(4)) {
                self.declare_variable(class, element, shape, spread);
            }
        }
    }

    pub fn declare_variable(&mut self, class: StorageClass, element: TypeId, shape: Shape, spread: Spread) {
        let (pointee, initializer) = (self.shape_type(element, shape), self.initializer(element, shape));
        let pointer = self.code.variable(class, pointee, Some(initializer));
        self.variables.push(Variable { pointer, class, element, shape, spread });
    }

    pub fn declare_shared_variable(&mut self) {
        if self.stage == Stage::Compute && self.choices.one_in(3) {
            let (element, class, shape) = (self.any_type(), StorageClass::Workgroup, Shape::ByLane);
            let pointee = self.shape_type(element, shape);
            let pointer = self.code.variable(class, pointee, None);
            let variable = Variable { pointer, class, element, shape, spread: Spread::Divergent };
            let (first, own) = (self.input(element), self.element(variable, None));
            self.code.statement(Op::Store, &[own.pointer, first.id]);
            self.variables.push(variable);
        }
    }

    fn shape_type(&mut self, element: TypeId, shape: Shape) -> Id {
        let element = self.code.ty(element);
        match shape {
            Shape::Single => element,
            Shape::Array(length) => self.code.array(element, length),
            Shape::ByLane => self.code.array(element, LANES / 2),
            Shape::Record(length) => {
                let array = self.code.array(element, length);
                self.code.declare(Op::TypeStruct, None, &[element, array])
            }
        }
    }

    fn initializer(&mut self, element: TypeId, shape: Shape) -> Id {
        let ty = Some(self.shape_type(element, shape));
        let parts = match shape {
            _ if !self.choices.one_in(2) => return self.code.declare(Op::ConstantNull, ty, &[]),
            Shape::Array(length) => {
                let few = [(); 3].map(|()| self.constant(element).id);
                few.into_iter().cycle().take(length as usize).collect()
            }
            Shape::Record(length) => {
                vec![self.constant(element).id, self.initializer(element, Shape::Array(length))]
            }
            Shape::Single | Shape::ByLane => return self.constant(element).id,
        };
        self.code.declare(Op::ConstantComposite, ty, &parts)
    }

    pub fn own_lane(&mut self) -> Id {
        self.code.op(Op::Load, TypeId::U32, &[self.lane])
    }

    /// The element at a position, counting a record's single one last, or else any.
    fn element(&mut self, variable: Variable, position: Option<u32>) -> Place {
        let word = |generator: &mut Self, word: u32| generator.splat(TypeId::U32, word.into());
        let index = |generator: &mut Self, length| match position {
            Some(position) => word(generator, position),
            None => {
                let index = generator.index(length);
                generator.in_any_width(index)
            }
        };
        let path = match variable.shape {
            Shape::Single => {
                return Place { pointer: variable.pointer, ty: variable.element, spread: variable.spread };
            }
            Shape::Array(length) => vec![index(self, length)],
            Shape::Record(length) if position.map_or_else(|| self.choices.one_in(3), |at| at == length) => {
                vec![word(self, 0)]
            }
            Shape::Record(length) => vec![word(self, 1), index(self, length)],
            Shape::ByLane => {
                let lane = self.own_lane();
                let local = self.with_constant(Op::UMod, TypeId::U32, lane, (LANES / 2).into());
                vec![Value::new(local, TypeId::U32, Spread::Divergent)]
            }
        };
        let whole = Place { pointer: variable.pointer, ty: variable.element, spread: variable.spread };
        self.descend(variable.class, whole, variable.element, &path)
    }

    pub fn array_element(&mut self, array: Variable, index: Value) -> Value {
        let whole = Place { pointer: array.pointer, ty: array.element, spread: array.spread };
        let place = self.descend(array.class, whole, array.element, &[index]);
        self.load(place)
    }

    fn descend(&mut self, class: StorageClass, whole: Place, ty: TypeId, path: &[Value]) -> Place {
        let chain: Vec<_> = [whole.pointer].into_iter().chain(path.iter().map(|step| step.id)).collect();
        let pointee = self.code.ty(ty);
        let spread = path.iter().map(|step| step.spread).fold(whole.spread, Spread::max);
        Place { pointer: self.code.access(class, pointee, &chain), ty, spread }
    }

    /// Any element, or one component of it.
    fn place(&mut self, variable: Variable) -> Place {
        let element = self.element(variable, None);
        if !element.ty.is_vector() || !self.choices.one_in(2) {
            return element;
        }
        let lane = self.index(element.ty.lanes());
        self.descend(variable.class, element, variable.element.component(), &[lane])
    }

    fn load(&mut self, place: Place) -> Value {
        Value::new(self.code.op(Op::Load, place.ty, &[place.pointer]), place.ty, place.spread)
    }

    pub fn any_variable(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let fitting: Vec<_> = self.variables.iter().copied().filter(wanted).collect();
        (!fitting.is_empty()).then(|| self.choices.pick(&fitting))
    }

    /// Of the type's kind, if there is such a variable.
    pub fn variable_operand(&mut self, ty: TypeId) -> Option<Value> {
        let widest = self.widest_spread;
        let variable =
            self.any_variable(|variable| variable.element.kind() == ty.kind() && variable.spread <= widest)?;
        let place = self.place(variable);
        Some(self.load(place))
    }

    pub fn assignment(&mut self) {
        let Some(variable) = self.any_variable(|_| true) else { return self.output() };
        if variable.shape != Shape::ByLane && self.choices.one_in(8) {
            let is_twin =
                |other: &Variable| (other.element, other.shape) == (variable.element, variable.shape);
            let (from, ty) = (
                self.any_variable(is_twin).unwrap_or(variable),
                self.shape_type(variable.element, variable.shape),
            );
            let whole = self.code.typed(Op::Load, ty, &[from.pointer]);
            return self.code.statement(Op::Store, &[variable.pointer, whole]);
        }
        let place = self.place(variable);
        let value = self.with_spread(variable.spread, |generator| generator.expression(place.ty));
        self.pool.last_mut().into_iter().for_each(|stored| stored.is_read = true);
        let value = self.tamed(value);
        self.code.statement(Op::Store, &[place.pointer, value.id]);
    }

    /// Keeps a variable's old value for later.
    pub fn exchange_variable(&mut self) {
        let Some(variable) = self.any_variable(|_| true) else { return self.output() };
        let place = self.place(variable);
        let old = self.load(place);
        let new = self.with_spread(variable.spread, |generator| generator.tame_operand(place.ty));
        self.code.statement(Op::Store, &[place.pointer, new.id]);
        self.pool.push(old);
    }

    pub fn own_word(&mut self, buffer: Id, position: Id) -> Id {
        let lane = self.own_lane();
        let first = self.with_constant(Op::IMul, TypeId::U32, lane, WORDS_PER_LANE.into());
        let index = self.code.op(Op::IAdd, TypeId::U32, &[first, position]);
        self.code.buffer_word(buffer, index)
    }

    /// A value that comes from the source buffer.
    pub fn input(&mut self, ty: TypeId) -> Value {
        let spread = if self.widest_spread == Spread::Divergent && !self.choices.one_in(4) {
            Spread::Divergent
        } else {
            Spread::Uniform
        };
        let (first, count) = (self.choices.below(WORDS_PER_LANE - 8), ty.bits().div_ceil(32));
        let mut components = Vec::new();
        for lane in 0..ty.lanes() {
            let words: Vec<_> =
                (0..count).map(|part| self.source_word(first + lane * count + part, spread)).collect();
            let mut raw = words[0];
            if count == 2 {
                let pair = self.apply(Op::CompositeConstruct, TypeId::U32.with_lanes(2), &words);
                raw = self.apply(Op::Bitcast, TypeId::U64, &[pair]);
            }
            components.push(if ty.is_bool() { self.is_odd(raw) } else { self.convert(raw, ty.component()) });
        }
        if ty.is_scalar() { components[0] } else { self.apply(Op::CompositeConstruct, ty, &components) }
    }

    pub fn is_odd(&mut self, word: Value) -> Value {
        let (bit, zero) = (self.with_constant(Op::BitwiseAnd, TypeId::U32, word.id, 1), self.code.word(0));
        Value::new(self.code.op(Op::INotEqual, TypeId::BOOL, &[bit, zero]), TypeId::BOOL, word.spread)
    }

    fn source_word(&mut self, position: u32, spread: Spread) -> Value {
        let position = self.code.word(position);
        let pointer = match spread {
            Spread::Divergent => self.own_word(self.source, position),
            _ => self.code.buffer_word(self.source, position),
        };
        self.load(Place { pointer, ty: TypeId::U32, spread })
    }

    /// Writes one of the lane's result words, but not the last, or reads one back.
    pub fn output(&mut self) {
        let position = self.index(WORDS_PER_LANE - 1);
        let pointer = self.own_word(self.result, position.id);
        // What a helper invocation reads back is open.
        let way = self.choices.below(if self.stage == Stage::Compute { 6 } else { 4 });
        if way == 4 {
            let old = self.load(Place { pointer, ty: TypeId::U32, spread: Spread::Divergent });
            return self.pool.push(old);
        }
        let ty = self.any_type();
        let value = self.operand(ty);
        let word = self.digest(value);
        if way < 3 {
            return self.code.statement(Op::Store, &[pointer, word]);
        }
        let (scope, semantics) = (self.code.word(Scope::Device as u32), self.code.word(0));
        let old = self.code.op(Op::AtomicIAdd, TypeId::U32, &[pointer, scope, semantics, word]);
        self.pool.extend((way == 5).then_some(Value::new(old, TypeId::U32, Spread::Divergent)));
    }

    pub fn observe(&mut self, value: Value) {
        let value = self.follow(value);
        let (word, old) = (self.digest(value), self.code.op(Op::Load, TypeId::U32, &[self.checksum]));
        let new = self.mix_into(old, word);
        self.code.statement(Op::Store, &[self.checksum, new]);
    }

    /// Takes values out of the pool. All but the numbers that something read join the checksum.
    pub fn observe_from(&mut self, first: usize) {
        let is_due = |value: &Value| !value.is_read || value.form != Form::Number;
        for value in self.pool.split_off(first).into_iter().filter(is_due) {
            self.observe(value);
        }
    }

    pub fn observe_variables(&mut self, first: usize) {
        for number in first..self.variables.len() {
            let variable = self.variables[number];
            let count = match variable.shape {
                Shape::Array(length) => length,
                Shape::Record(length) => length + 1,
                Shape::Single | Shape::ByLane => 1,
            };
            for position in (0..count).rev().step_by(count.div_ceil(6) as usize) {
                let place = self.element(variable, Some(position));
                let value = self.load(place);
                self.observe(value);
            }
        }
    }

    /// Into the lane's last word, or a fragment's colour.
    pub fn write_checksum(&mut self) {
        let checksum = self.code.op(Op::Load, TypeId::U32, &[self.checksum]);
        let pointer = if self.stage == Stage::Compute {
            let last = self.code.word(WORDS_PER_LANE - 1);
            self.own_word(self.result, last)
        } else {
            *self.colour.get_or_insert_with(|| {
                let word = self.code.ty(TypeId::U32);
                let colour = self.code.variable(StorageClass::Output, word, None);
                self.code.decorate(colour, Decoration::Location, &[0]);
                colour
            })
        };
        self.code.statement(Op::Store, &[pointer, checksum]);
    }
}
