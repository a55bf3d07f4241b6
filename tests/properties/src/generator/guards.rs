//! Operations that are defined only behind their guard, and selects that stop or pass on odd floats.

use shoal_components::{Scalar, TypeId, float_bits};
use spirv::{LoopControl, Op};

use super::Generator;
use super::memory::{Shape, Variable};
use super::resources::Marked;
use super::values::{Spread, Value};
use crate::bindings::DESCRIPTORS;
use crate::notes::Note;

const WORD: TypeId = TypeId::U32;

/// What an index leads into.
#[derive(Clone, Copy)]
enum Indexed {
    Extract(Value),
    Insert(Value, Value),
    Array(Variable),
    Source,
    Buffers,
    Images,
}

#[derive(Clone, Copy, PartialEq)]
enum Oddity {
    Nan,
    Denormal,
    Infinity,
    None,
}

impl Generator {
    /// With the number of its parts.
    fn any_indexed(&mut self) -> (Indexed, u32) {
        let (ty, lanes) = (self.choices.pick(&self.palette), 2 + self.choices.below(3));
        match self.choices.below(7) {
            0 => (Indexed::Extract(self.operand(ty.with_lanes(lanes))), lanes),
            1 => (Indexed::Insert(self.operand(ty.with_lanes(lanes)), self.operand(ty)), lanes),
            2 | 3 => (Indexed::Buffers, DESCRIPTORS),
            4 => (Indexed::Images, DESCRIPTORS),
            _ => match self.any_variable(|variable| matches!(variable.shape, Shape::Array(..=8))) {
                Some(array @ Variable { shape: Shape::Array(length), .. }) if self.choices.one_in(2) => {
                    (Indexed::Array(array), length)
                }
                _ => (Indexed::Source, lanes),
            },
        }
    }

    fn read_at(&mut self, indexed: Indexed, index: Value) -> Value {
        match indexed {
            Indexed::Extract(vector) => {
                self.apply(Op::VectorExtractDynamic, vector.ty.component(), &[vector, index])
            }
            Indexed::Insert(vector, part) => {
                self.apply(Op::VectorInsertDynamic, vector.ty, &[vector, part, index])
            }
            Indexed::Array(array) => self.array_element(array, index),
            Indexed::Source => {
                let pointer = self.code.buffer_word(self.source, index.id);
                Value::new(self.code.op(Op::Load, WORD, &[pointer]), WORD, index.spread)
            }
            Indexed::Buffers => self.read_buffer(index),
            Indexed::Images => {
                let pointer = self.image_pointer(index);
                let image = self.load_image(pointer, Marked::Here);
                self.read_image(image)
            }
        }
    }

    /// `condition ? make() : otherwise`, as a branch that is small enough to flatten.
    fn behind(&mut self, condition: Value, make: impl FnOnce(&mut Self) -> [Value; 2]) -> Value {
        let [arm, merge] = [(); 2].map(|()| self.code.id());
        let control = self.choices.pick(&[0, 0, 1]);
        self.code.statement(Op::SelectionMerge, &[merge, control]);
        let header = self.code.terminate(Op::BranchConditional, &[condition.id, arm, merge]);
        self.code.label(arm);
        let [made, otherwise] = make(self);
        self.code.terminate(Op::Branch, &[merge]);
        self.code.label(merge);
        let pairs = [made.id, arm, otherwise.id, header.expect("a statement starts in an open block")];
        let either = Value::derived(self.code.op(Op::Phi, made.ty, &pairs), made.ty, &[made, otherwise]);
        Value { spread: Spread::Divergent, ..either }
    }

    fn read_behind(&mut self, condition: Value, indexed: Indexed, index: Value) -> Value {
        self.behind(condition, |generator| {
            let read = generator.read_at(indexed, index);
            [read, generator.constant(read.ty)]
        })
    }

    /// An index that is out of range, or a divisor that is zero, wherever its guard is false.
    pub fn guarded_operation(&mut self) {
        let word = self.with_any_spread(|generator| generator.input(WORD));
        let mask = self.choices.pick(&[7, 7, 0x10_0001, 0x8000_0001]);
        let number = Value { id: self.with_constant(Op::BitwiseAnd, WORD, word.id, mask), ..word };
        let value = if self.choices.one_in(8) {
            let (zero, dividend) = (self.splat(WORD, 0), self.operand(WORD));
            let divides = self.apply(Op::INotEqual, TypeId::BOOL, &[number, zero]);
            let op = self.choices.pick(&[Op::UDiv, Op::UMod]);
            self.behind(divides, |generator| [generator.apply(op, WORD, &[dividend, number]), dividend])
        } else {
            let (indexed, count) = self.any_indexed();
            let count = self.splat(WORD, count.into());
            let is_inside = self.apply(Op::ULessThan, TypeId::BOOL, &[number, count]);
            self.read_behind(is_inside, indexed, number)
        };
        self.pool.push(value);
    }

    /// `if (k > x) a[k - 1]` or `if (k < x) a[k]`. Unrolling makes some of those indices constants that
    /// are out of range, behind guards that stay.
    pub fn guarded_unrolled_loop(&mut self) {
        let ((indexed, count), first) = (self.any_indexed(), self.pool.len());
        let [limit, lane] = [self.code.word(count + 1), self.own_lane()];
        let bound = self.code.op(Op::UMod, WORD, &[lane, limit]);
        let [header, body, next, merge] = [(); 4].map(|()| self.code.id());
        let carried = self.open_loop(header, next);
        let counter = carried[0].0;
        let goes_on = self.code.op(Op::ULessThan, TypeId::BOOL, &[counter.id, limit]);
        self.code.statement(Op::LoopMerge, &[merge, next, LoopControl::UNROLL.bits()]);
        self.code.terminate(Op::BranchConditional, &[goes_on, body, merge]);
        self.code.label(body);
        let (test, step) = self.choices.pick(&[(Op::SGreaterThan, 1), (Op::SLessThan, 0)]);
        let is_inside = self.code.op(test, TypeId::BOOL, &[counter.id, bound]);
        let ty = self.choices.pick(&[TypeId::I32, WORD]);
        let index = Value::new(self.with_constant(Op::ISub, ty, counter.id, step), ty, counter.spread);
        let read = self.read_behind(Value::new(is_inside, TypeId::BOOL, Spread::Divergent), indexed, index);
        self.observe(read);
        self.code.terminate(Op::Branch, &[next]);
        self.code.label(next);
        self.advance(&carried);
        self.code.terminate(Op::Branch, &[header]);
        self.code.label(merge);
        self.observe_from(first);
    }

    /// Odd in about half of the lanes, and otherwise between 1 and 2 in size.
    fn odd_float(&mut self, ty: TypeId, oddity: Oddity) -> Value {
        let bits = TypeId::scalar(Scalar::Unsigned, ty.bits());
        let [exponent, one, sign] = [f64::INFINITY, 1.0, -0.0].map(|number| float_bits(number, ty.bits()));
        let quiet = 1 << (exponent.trailing_zeros() - 1);
        let (kept, set) = match oddity {
            Oddity::Nan => (!0, exponent | quiet),
            Oddity::Denormal => (!exponent, 1),
            Oddity::Infinity => (sign, exponent),
            Oddity::None => (!exponent, one),
        };
        let (random, is_odd) = (self.input(bits), self.input(TypeId::BOOL));
        let [odd, usual] = [(kept, set), (!exponent, one)].map(|(kept, set)| {
            let part = self.masked(random, Op::BitwiseAnd, kept);
            self.masked(part, Op::BitwiseOr, set)
        });
        let chosen = self.apply(Op::Select, bits, &[is_odd, odd, usual]);
        self.apply(Op::Bitcast, ty, &[chosen])
    }

    /// One of two floats, by how they compare.
    pub fn choose_by_order(&mut self, one: Value, other: Value) -> Value {
        let [[left, right], [yes, no]] = [(); 2].map(|()| self.choices.pick(&[[one, other], [other, one]]));
        let condition = self.compare(left, right);
        self.apply(Op::Select, one.ty, &[condition, yes, no])
    }

    /// Such as `x > 0 ? x : 0`, whose bits are then observed. A compare may flush, so a denormal meets
    /// neither a zero nor another denormal.
    pub fn float_guard(&mut self) {
        self.code.note(&Note::GuardsFloats.text());
        let ty = self.palette_type(TypeId::is_float);
        let oddity = self.choices.pick(&[Oddity::Nan, Oddity::Denormal, Oddity::Nan, Oddity::Infinity]);
        let mut value = self.odd_float(ty, oddity);
        for turn in 0..=self.choices.below(2) {
            let other = match self.choices.below(6) {
                0..=2 if oddity != Oddity::Denormal => self.number(ty, turn.into()),
                3 => self.odd_float(ty, Oddity::Nan),
                4 => self.odd_float(ty, Oddity::None),
                _ => {
                    let number = self.choices.pick(&[1.0, -1.0, 0.5, 1.5]);
                    self.number(ty, number)
                }
            };
            value = if self.choices.one_in(4) {
                let condition = self.compare(value, other);
                self.behind(condition, |generator| generator.choices.pick(&[[value, other], [other, value]]))
            } else {
                self.choose_by_order(value, other)
            };
        }
        let bits = self.apply(Op::Bitcast, TypeId::scalar(Scalar::Unsigned, ty.bits()), &[value]);
        self.observe(bits);
    }
}
