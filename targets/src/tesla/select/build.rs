//! Adds instructions, and gives each operand a form that its slot can take.

use arrayvec::ArrayVec;
use shoal_components::{Constraint, Definition, InstId, Modifiers, Op, Operand, Placement, TypeId, ValueId};

use super::Selector;
use crate::tesla::isa::{CONSTANT_REACH, Field, Form, Opcode, as_constant, as_literal};
use crate::tesla::machine::SPARE_FLAG;

pub const SIGN_BIT: u32 = 1 << 31;

pub const fn literal(word: u32) -> Operand {
    Operand::literal(word)
}

pub const fn float(number: f32) -> Operand {
    literal(number.to_bits())
}

pub fn bare(operand: Operand) -> Operand {
    operand.with_modifiers(Modifiers::empty())
}

/// A result that keeps what the instruction does not write.
pub fn modified(operand: Operand) -> Operand {
    operand.with_modifiers(Modifiers::WRITTEN | Modifiers::MODIFIED)
}

pub fn early(operand: Operand) -> Operand {
    operand.with_modifiers(Modifiers::WRITTEN | Modifiers::EARLY)
}

/// Applies more modifiers. A literal takes them into its bits.
#[inline]
pub fn with(operand: Operand, outer: Modifiers) -> Operand {
    let has = |modifier, bits: u32| if outer.contains(modifier) { bits } else { 0 };
    match as_literal(operand) {
        _ if outer.is_empty() => operand,
        Some(word) => literal(
            word & !has(Modifiers::ABSOLUTE, SIGN_BIT)
                ^ has(Modifiers::NEGATE, SIGN_BIT)
                ^ has(Modifiers::NOT, u32::MAX),
        ),
        None if outer.contains(Modifiers::ABSOLUTE) => operand.with_modifiers(outer),
        None => operand.with_modifiers(operand.modifiers ^ outer),
    }
}

/// A few places that are filled in turn.
pub struct Ring<T, const N: usize> {
    entries: [Option<T>; N],
    next: usize,
}

impl<T, const N: usize> Default for Ring<T, N> {
    fn default() -> Self {
        Self { entries: [const { None }; N], next: 0 }
    }
}

impl<T: Copy, const N: usize> Ring<T, N> {
    pub fn find(&self, is_wanted: impl Fn(T) -> bool) -> Option<(u8, T)> {
        (0..).zip(self.entries).find_map(|(place, entry)| Some((place, entry.filter(|&own| is_wanted(own))?)))
    }

    /// Returns its place.
    pub fn add(&mut self, entry: T) -> u8 {
        let place = self.next;
        (self.entries[place], self.next) = (Some(entry), (place + 1) % N);
        place as u8
    }
}

/// What the current block has put where. No later pass reorders code or takes these flag and address registers.
#[derive(Default)]
pub struct AtHand {
    /// The Boolean in each flag register.
    pub flags: Ring<ValueId, { SPARE_FLAG as usize }>,
    /// From `$a1` on: a byte offset, what was added to it, and the most that it was let be.
    pub addresses: Ring<(Operand, u32, Option<u32>), 4>,
    /// Words of `c[]` and modified operands, each with the register that holds it.
    copies: Ring<(Operand, Operand), 4>,
}

impl Selector<'_, '_> {
    #[inline]
    pub(super) fn fresh(&mut self, count: u32) -> Operand {
        self.constrained(count, Placement::default())
    }

    pub(super) fn fixed(&mut self, register: u32) -> Operand {
        self.constrained(
            1,
            Placement { register: register as u16, constraint: Constraint::Fixed, ..Placement::default() },
        )
    }

    /// They may not be spilled.
    pub(super) fn pinned(&mut self, count: u32) -> Operand {
        self.constrained(count, Placement { constraint: Constraint::Pinned, ..Placement::default() })
    }

    #[inline]
    fn constrained(&mut self, count: u32, placement: Placement) -> Operand {
        let ty = TypeId::registers(0, count);
        let value = self.ir.add_value(ty, Definition::Undef);
        self.placements[value] = placement;
        Operand::registers(value, ty)
    }

    #[inline]
    pub(super) fn operand(&mut self, value: ValueId) -> Operand {
        match self.ir.definition[value] {
            Definition::Constant(bits) if self.ir.ty(value).is_bool() => {
                literal(0u32.wrapping_sub(bits as u32))
            }
            Definition::Constant(bits) => literal(bits as u32),
            Definition::Undef => literal(0),
            Definition::Inst(_) => self.homes[value].unwrap_or_else(|| self.mask(value)),
        }
    }

    #[inline]
    pub(super) fn source(&mut self, inst: InstId, position: usize) -> Operand {
        let operand = self.ir.operand(inst, position);
        with(self.operand(operand.value()), operand.modifiers)
    }

    /// Takes the operands as they are.
    #[inline]
    pub(super) fn add(&mut self, opcode: impl Into<Op>, form: Form, operands: &[Operand]) -> InstId {
        self.ir.emit_inst(opcode.into(), form.packed(), None, operands)
    }

    pub(super) fn unset(&mut self, registers: Operand) {
        self.add(Op::Unset, Form::PLAIN, &[registers.written()]);
    }

    pub(super) fn copy(&mut self, to: Operand, from: Operand) {
        let from = if from.modifiers.is_empty() { from } else { self.in_register(from) };
        self.add(Op::Move, Form::PLAIN, &[to.written(), from]);
    }

    pub(super) fn copied(&mut self, from: Operand) -> Operand {
        let to = self.fresh(from.width.max(1).into());
        self.copy(to, from);
        to
    }

    /// Without modifiers. Bit operations apply them, which change nothing else.
    pub(super) fn in_register(&mut self, operand: Operand) -> Operand {
        if operand.is_value() && operand.modifiers.is_empty() {
            return operand;
        }
        if let Some((_, (_, copy))) = self.at_hand.copies.find(|(known, _)| known == operand) {
            return copy;
        }
        let both = Modifiers::ABSOLUTE | Modifiers::NEGATE;
        let copy = match operand.modifiers {
            Modifiers::NOT => self.apply(Opcode::Xor, &[bare(operand), literal(u32::MAX)]),
            Modifiers::NEGATE => self.apply(Opcode::Xor, &[bare(operand), literal(SIGN_BIT)]),
            Modifiers::ABSOLUTE => self.apply(Opcode::And, &[bare(operand), literal(!SIGN_BIT)]),
            modifiers if modifiers == both => self.apply(Opcode::Or, &[bare(operand), literal(SIGN_BIT)]),
            _ => self.copied(operand),
        };
        self.at_hand.copies.add((operand, copy));
        copy
    }

    #[inline]
    pub(super) fn apply(&mut self, opcode: Opcode, sources: &[Operand]) -> Operand {
        self.compute(opcode, Form::PLAIN, sources)
    }

    #[inline]
    pub(super) fn compute(&mut self, opcode: Opcode, form: Form, sources: &[Operand]) -> Operand {
        let result = self.fresh(1);
        self.put(opcode, form, Some(result.written()), sources);
        result
    }

    /// An instruction has room for one literal or one word of `c[]`, and never in its first source.
    pub(super) fn put(&mut self, opcode: Opcode, form: Form, result: Option<Operand>, sources: &[Operand]) {
        let row = opcode.row();
        let swaps = usize::from(row.commutes && !sources[0].is_value());
        let (mut operands, mut has_room) = (ArrayVec::<Operand, 6>::from_iter(result), true);
        for (position, slot) in row.slots.iter().enumerate() {
            let mut source = sources[position ^ swaps];
            if !slot.takes_register() {
                operands.push(source);
                continue;
            }
            let (possible, word) = (slot.modifiers(), as_literal(source));
            let is_inline = row.immediate == Some(position) && form.is_compact() && result.is_some()
                || slot.field == Field::Count && source.payload < 128;
            if let Some(word) = word.filter(|_| !is_inline && slot.takes_constant && has_room) {
                source = self.resources.pooled(word).unwrap_or(source);
            }
            let reach = if slot.is_half { 2 * CONSTANT_REACH } else { 4 * CONSTANT_REACH };
            let is_near = as_constant(source).is_some_and(|(_, offset)| offset < reach);
            let can_stay = source.is_value()
                || word.is_some() && is_inline
                || is_near && slot.takes_constant && has_room;
            if !can_stay || !possible.contains(source.modifiers) {
                // An absolute value applies first, so it never stays behind a negation that goes.
                let kept = if (source.modifiers - possible).contains(Modifiers::NEGATE) {
                    Modifiers::empty()
                } else {
                    source.modifiers & possible
                };
                source =
                    self.in_register(source.with_modifiers(source.modifiers - kept)).with_modifiers(kept);
            }
            has_room &= source.is_value();
            operands.push(source);
        }
        self.add(opcode, form, &operands);
    }

    /// Runs `make` at the start of the shader, where all lanes are active.
    pub(super) fn in_prologue<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let (cursor, at_hand) = (self.ir.cursor, std::mem::take(&mut self.at_hand));
        let entry = self.ir.functions[self.ir.shader.entry].first_block;
        (self.ir.cursor.block, self.ir.cursor.before) = (entry, self.ir.body[entry].first);
        let made = make(self);
        (self.ir.cursor, self.at_hand) = (cursor, at_hand);
        made
    }
}
