//! Operands as typed views of registers, and instructions made of them.

use shoal_components::{
    Definition, InstId, Modifiers, Op, Operand, OperandKind, Placement, TypeId, ValueId, sign_extend,
};

use super::{Selector, element_of};
use crate::intel::isa::{Condition, Element, Opcode, Predicate};
use crate::intel::machine::{Access, Form, LANE, LANE_QWORDS, LANE_WORDS, WAVE, fixed};

/// Registers or a constant, read as some type. Many values are only another view of the same registers.
#[derive(Clone, Copy, Default)]
pub(super) struct View {
    pub operand: Operand,
    pub access: Access,
    /// The upper half of a constant.
    high: u32,
}

impl View {
    #[inline]
    pub fn new(operand: Operand, element: Element) -> Self {
        Self { operand, access: Access { element, byte: 0 }, high: 0 }
    }

    #[inline]
    pub fn constant(bits: u64, element: Element) -> Self {
        let bits = bits & u64::MAX >> (64 - 8 * element.bytes());
        Self { high: (bits >> 32) as u32, ..Self::new(Operand::literal(bits as u32), element) }
    }

    #[inline]
    pub fn dword(bits: u32) -> Self {
        Self::new(Operand::literal(bits), Element::Ud)
    }

    /// One of [`fixed`], as a dword.
    pub fn fixed(number: u32) -> Self {
        Self::new(Operand::new(OperandKind::Register, number), Element::Ud)
    }

    pub fn architecture(address: u32) -> Self {
        Self::fixed(fixed::ARCHITECTURE + address)
    }

    #[inline]
    pub fn element(self) -> Element {
        self.access.element
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        self.element().bytes()
    }

    #[inline]
    pub fn bits(self) -> Option<u64> {
        (self.operand.kind == OperandKind::Literal)
            .then(|| u64::from(self.high) << 32 | u64::from(self.operand.payload))
    }

    #[inline]
    fn is_immediate(self) -> bool {
        self.operand.kind == OperandKind::Literal
            || self.operand.kind == OperandKind::Register && self.operand.payload >= fixed::WIDTH
    }

    /// The same bits, or the `index`th part of them, as another type.
    #[inline]
    pub fn part(self, index: u32, element: Element) -> Self {
        let byte = index * element.bytes();
        match self.bits() {
            Some(bits) => Self::constant(bits >> (8 * byte), element),
            None => Self { access: Access { element, byte: self.access.byte + byte as u8 }, ..self },
        }
    }

    #[inline]
    pub fn typed(self, element: Element) -> Self {
        self.part(0, element)
    }

    #[inline]
    pub fn signed(self) -> Self {
        Self { access: Access { element: self.element().signed(), ..self.access }, ..self }
    }

    #[inline]
    pub fn unsigned(self) -> Self {
        self.typed(Element::unsigned(self.bytes()))
    }

    /// Some of the registers of a tuple.
    #[inline]
    pub fn registers(self, offset: u32, count: u32) -> Self {
        Self { operand: self.operand.part(offset, count), ..self }
    }

    /// Integers are taken as signed.
    #[inline]
    pub fn modified(mut self, outer: Modifiers) -> Self {
        if outer.is_empty() {
            return self;
        }
        let (negates, absolute) = (outer.contains(Modifiers::NEGATE), outer.contains(Modifiers::ABSOLUTE));
        if let Some(bits) = self.bits() {
            let sign = 1 << (8 * self.bytes() - 1);
            let flips = negates ^ (absolute && bits & sign != 0);
            let flipped = if self.element().is_float() { bits ^ sign } else { bits.wrapping_neg() };
            return Self::constant(if flips { flipped } else { bits }, self.element());
        }
        self.operand.modifiers = if absolute { outer } else { self.operand.modifiers ^ outer };
        self
    }

    pub fn negated(self) -> Self {
        self.modified(Modifiers::NEGATE)
    }

    /// As a destination, it keeps what the instruction does not write.
    pub fn kept(self) -> Self {
        Self { operand: self.operand.with_modifiers(Modifiers::MODIFIED), ..self }
    }
}

impl Selector<'_, '_> {
    #[inline]
    pub(super) fn view(&self, value: ValueId) -> View {
        let element = element_of(self.ir.ty(value));
        match self.ir.definition[value] {
            Definition::Inst(_) => self.homes[value].typed(element),
            Definition::Constant(truth) if self.ir.ty(value) == TypeId::BOOL => {
                View::constant(truth.wrapping_neg(), element)
            }
            Definition::Constant(bits) => View::constant(bits, element),
            Definition::Undef => View::constant(0, element),
        }
    }

    #[inline]
    pub(super) fn source(&self, inst: InstId, position: usize) -> View {
        let operand = self.ir.operand(inst, position);
        self.view(operand.value()).modified(operand.modifiers)
    }

    #[inline]
    pub(super) fn sources<const N: usize>(&self, inst: InstId) -> [View; N] {
        std::array::from_fn(|position| self.source(inst, position))
    }

    #[inline]
    fn file(&self, view: View) -> u32 {
        view.operand.as_value().map_or(WAVE, |value| self.ir.ty(value).register_class())
    }

    #[inline]
    pub(super) fn is_per_lane(&self, view: View) -> bool {
        self.file(view) != WAVE
    }

    #[inline]
    pub(super) fn with_scalar<R>(&mut self, is_scalar: bool, build: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.is_scalar, is_scalar);
        let built = build(self);
        self.is_scalar = outer;
        built
    }

    #[inline]
    pub(super) fn in_lanes<R>(&mut self, build: impl FnOnce(&mut Self) -> R) -> R {
        self.with_scalar(false, build)
    }

    #[inline]
    pub(super) fn once<R>(&mut self, build: impl FnOnce(&mut Self) -> R) -> R {
        self.with_scalar(true, build)
    }

    /// New registers for `count` elements. Bytes are written as words.
    #[inline]
    pub(super) fn tuple(&mut self, element: Element, count: u32) -> View {
        let own_file = match element.bytes() {
            _ if self.is_scalar => WAVE,
            8 => LANE_QWORDS,
            4 => LANE,
            _ => LANE_WORDS,
        };
        let ty = TypeId::registers(own_file, count * element.bytes().div_ceil(4));
        let value = self.ir.add_value(ty, Definition::Undef);
        self.placements[value] = Placement::default();
        View::new(Operand::registers(value, ty), element.executed())
    }

    #[inline]
    pub(super) fn temporary(&mut self, element: Element) -> View {
        self.tuple(element, 1)
    }

    #[inline]
    pub(super) fn add(&mut self, op: impl Into<Op>, form: Form, operands: &[Operand]) -> InstId {
        let operands = self.ir.add_operands(operands.iter().copied());
        let inst =
            self.ir.add_inst(Form { is_scalar: self.is_scalar, ..form }.operation(op.into()), None, operands);
        self.ir.link(self.ir.cursor.block, self.ir.cursor.before, inst);
        inst
    }

    /// An instruction whose operands the hardware takes as they are.
    #[inline]
    pub(super) fn add_views(
        &mut self,
        op: impl Into<Op>,
        mut form: Form,
        destination: View,
        sources: &[View],
    ) -> InstId {
        let mut operands = [destination.operand; 4];
        form.accesses[0] = destination.access;
        // Where the layouts differ, one group of lanes could overwrite what the next one reads.
        let mut has_qwords = self.file(destination) == LANE_QWORDS;
        for (position, source) in (1..).zip(sources) {
            (operands[position], form.accesses[position]) = (source.operand, source.access);
            has_qwords |= self.file(*source) == LANE_QWORDS;
        }
        operands[0].modifiers |=
            if has_qwords { Modifiers::WRITTEN | Modifiers::EARLY } else { Modifiers::WRITTEN };
        self.add(op, form, &operands[..=sources.len()])
    }

    /// An instruction of one or two sources, whose constants move to registers where they must.
    #[inline]
    pub(super) fn put(
        &mut self,
        opcode: Opcode,
        mut form: Form,
        destination: View,
        sources: &[View],
    ) -> InstId {
        let mut own = [sources[0], sources[sources.len() - 1]];
        if sources.len() == 2 && own[0].is_immediate() {
            if own[1].is_immediate() || matches!(opcode, Opcode::Shl | Opcode::Shr | Opcode::Asr) {
                own[0] = self.in_register(own[0]);
            } else {
                own.swap(0, 1);
                match opcode {
                    Opcode::Cmp => form.condition = form.condition.mirrored(),
                    Opcode::Sel if form.condition == Condition::None => {
                        form.predicate = form.predicate.inverted()
                    }
                    _ => {}
                }
            }
        }
        let last = &mut own[sources.len() - 1];
        if let Some(bits) = last.bits() {
            let extended = sign_extend(bits, 8 * last.bytes());
            *last = match last.element() {
                Element::Ub => last.typed(Element::Uw),
                Element::B => View::constant(extended as u64, Element::W),
                Element::Uq if bits >> 32 == 0 => last.typed(Element::Ud),
                Element::Q if i32::try_from(extended).is_ok() => last.typed(Element::D),
                Element::Uq | Element::Q | Element::Df => self.in_register(*last),
                _ => *last,
            };
        }
        self.add_views(opcode, form, destination, &own[..sources.len()])
    }

    /// The same into new registers.
    #[inline]
    pub(super) fn compute(&mut self, opcode: Opcode, form: Form, element: Element, sources: &[View]) -> View {
        let destination = self.temporary(element);
        self.put(opcode, form, destination, sources);
        destination.typed(element)
    }

    /// The result has the type of the first source.
    #[inline]
    pub(super) fn apply(&mut self, opcode: Opcode, sources: &[View]) -> View {
        self.compute(opcode, Form::default(), sources[0].element(), sources)
    }

    #[inline]
    pub(super) fn converted(&mut self, source: View, element: Element) -> View {
        self.compute(Opcode::Mov, Form::default(), element, &[source])
    }

    /// A constant moves to wave registers.
    #[inline]
    pub(super) fn in_register(&mut self, view: View) -> View {
        if view.is_immediate() { self.once(|this| this.copied(view)) } else { view }
    }

    pub(super) fn copied(&mut self, view: View) -> View {
        let copy = self.temporary(view.element());
        self.copy(copy, view);
        copy.typed(view.element())
    }

    /// Writes whole registers, by a `Move` if the source is laid out like them.
    pub(super) fn copy(&mut self, destination: View, source: View) {
        let (to, from) = (self.file(destination), self.file(source));
        let is_alike = (to == WAVE) == (from == WAVE) && (to == LANE_QWORDS) == (from == LANE_QWORDS);
        let is_plain = source.access.byte == 0 && source.operand.modifiers.is_empty();
        let width = destination.operand.width;
        if let (Some(_), WAVE, 2) = (source.bits(), to, width) {
            (0..2).for_each(|half| self.copy(destination.registers(half, 1), source.part(half, Element::Ud)));
        } else if source.bits().is_some() && width == 1 {
            self.add(Op::Move, Form::default(), &[destination.operand.written(), source.operand]);
        } else if source.operand.is_value() && is_alike && is_plain {
            self.add(
                Op::Move,
                Form::default(),
                &[destination.operand.written(), Operand { width, ..source.operand }],
            );
        } else {
            let source = if source.operand.modifiers.is_empty() { source.unsigned() } else { source };
            let destination = destination.typed(source.element().executed());
            self.with_scalar(to == WAVE, |this| {
                this.put(Opcode::Mov, Form::default(), destination, &[source])
            });
        }
    }

    /// The view as whole lane registers, which is how messages and three-source instructions read.
    pub(super) fn packed(&mut self, view: View) -> View {
        let fills = (self.file(view) == LANE_QWORDS) == (view.bytes() == 8);
        if self.is_per_lane(view) && fills && view.access.byte == 0 {
            view
        } else {
            self.in_lanes(|this| this.copied(view))
        }
    }

    /// One dword for each lane and view, in consecutive registers.
    pub(super) fn payload(&mut self, views: &[View]) -> Operand {
        if let &[only] = views {
            return self.packed(only).operand;
        }
        let tuple = self.in_lanes(|this| this.tuple(Element::Ud, views.len() as u32));
        (0..).zip(views).for_each(|(offset, &view)| self.copy(tuple.registers(offset, 1), view));
        tuple.operand
    }
}

#[inline]
pub(super) fn conditional(condition: Condition) -> Form {
    Form { condition, ..Form::default() }
}

#[inline]
pub(super) fn predicated(predicate: Predicate) -> Form {
    Form { predicate, ..Form::default() }
}
