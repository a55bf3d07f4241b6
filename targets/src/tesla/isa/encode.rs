//! The three encodings: long, short, and long with an immediate.

use shoal_components::Operand;

use super::{CUBE, Field, Form, Instruction, Mark, Opcode, Slot, as_constant, as_literal};
use crate::fields::Fields;

/// The result's field names this, as an output, if only the flags are wanted.
const NO_RESULT: u32 = 127;

/// Sets the bits of an operand's modifiers. It fails if one has no bit.
#[inline]
fn modify(fields: &mut Fields, source: Operand, bits: [u8; 3]) -> Option<()> {
    for (modifier, bit) in bits.into_iter().enumerate() {
        if source.modifiers.bits() >> modifier & 1 != 0 {
            fields.flag((bit != 0).then_some(bit.into())?, true);
        }
    }
    Some(())
}

impl Instruction<'_> {
    /// `address` gives a label's. There is no encoding if a value does not fit its field.
    #[inline]
    pub fn encode(&self, address: impl Fn(u32) -> u32) -> Option<u64> {
        if self.is_short || self.has_immediate() { self.compact() } else { self.long(address) }
    }

    #[inline]
    pub fn can_be_short(&self) -> bool {
        self.opcode.row().has_short && !self.has_immediate() && self.compact().is_some()
    }

    /// The number of a register or of a word of `c[]`, counted in halves if the slot takes one.
    #[inline]
    fn number(&self, position: usize, slot: &Slot, source: Operand) -> u32 {
        let whole = as_constant(source).map_or(source.payload, |(_, offset)| offset / 4);
        if slot.is_half { 2 * whole + u32::from(self.form.high_halves >> position & 1) } else { whole }
    }

    fn compact(&self) -> Option<u64> {
        let (row, mut fields) = (self.opcode.row(), Fields::default());
        let result = self.result.filter(|_| self.form.is_compact() && self.mark == Mark::None)?.payload;
        fields.put(2..8, result).flag(8, self.form.saturates);
        for (position, (slot, &source)) in row.slots.iter().zip(self.sources).enumerate() {
            modify(&mut fields, source, slot.compact_bits)?;
            let number = self.number(position, slot, source);
            match (slot.field, as_literal(source), as_constant(source)) {
                (Field::Varying, ..) => fields.put_steps(16..24, number, 4),
                (_, Some(word), _) => {
                    fields.flag(0, true).put(32..34, 3u32).put(16..22, word & 63).put(34..60, word >> 6)
                }
                (Field::First, ..) => fields.put(9..15, number),
                // A multiply-add takes its addend from its result.
                _ if position == 2 => (source.payload == result).then_some(&mut fields)?,
                (_, _, Some((space, _))) => fields.flag(23, true).put(16..21, number).flag(21, space),
                _ => fields.put(16..22, number),
            };
        }
        Some(u64::from(row.compact) | fields.finish()? as u64)
    }

    fn long(&self, address: impl Fn(u32) -> u32) -> Option<u64> {
        let (row, mut fields) = (self.opcode.row(), Fields::default());
        let Form { predicate, sets_flag, address: base, saturates, rounds_to_zero, .. } = self.form;
        if self.opcode.takes_predicate() {
            fields.put(39..44, predicate.condition).put(44..46, predicate.flag);
        }
        fields.put(32..34, self.mark as u32).put(26..28, base & 3).flag(34, base >> 2);
        if let Some(flag) = sets_flag {
            fields.put(36..38, flag).flag(38, true);
        }
        match self.result {
            Some(result) if self.opcode == Opcode::FloatToHalf => _ = fields.put(3..9, result.payload),
            Some(result) => _ = fields.put(2..9, result.payload),
            None if self.discards_result() => _ = fields.put(2..9, NO_RESULT).flag(35, true),
            None => {}
        }
        if saturates {
            fields.flag((row.saturation_bit != 0).then_some(row.saturation_bit.into())?, true);
        }
        for (position, (slot, &source)) in row.slots.iter().zip(self.sources).enumerate() {
            modify(&mut fields, source, slot.modifier_bits)?;
            let number = self.number(position, slot, source);
            if let Some((space, _)) = as_constant(source) {
                let is_operand = slot.field != Field::Constant;
                fields.put(54..58, space).flag(if slot.field == Field::Third { 24 } else { 23 }, is_operand);
            }
            match slot.field {
                Field::First => fields.put(9..16, number),
                Field::Second => fields.put(16..23, number),
                Field::Third => fields.put(46..53, number),
                Field::Count => fields.put(16..23, number).flag(52, as_literal(source).is_some()),
                Field::Stored => fields.put(2..9, number),
                Field::Arguments => {
                    self.result.filter(|result| result.payload == number)?;
                    fields.put(22..24, source.width - 1)
                }
                Field::Constant => fields.put(9..23, number),
                Field::Shared(bytes) => fields.put_steps(9..25, number, bytes.into()),
                Field::Local => fields.put(9..25, number),
                Field::Varying => fields.put_steps(16..24, number, 4),
                Field::Global(first) => fields.put(first.into()..u32::from(first) + 4, number),
                Field::Address => fields.put(2..5, number),
                Field::Shift => fields.put(16..20, number),
                Field::Comparison | Field::Lanes => fields.put(46..50, number),
                Field::Rounding | Field::WholeRounding => fields.put(49..51, number),
                Field::Atomic => fields.put(34..38, number & 15).flag(53, number >> 4),
                Field::QuadSource => fields.put(16..19, number),
                Field::QuadOperations => fields.put(20..22, number & 3).put(54..60, number >> 2),
                Field::Texture => fields.put(9..17, number),
                Field::Sampler => fields.put(17..22, number),
                Field::Channels => fields.put(25..27, number & 3).put(46..48, number >> 2),
                Field::Shape if number == CUBE => fields.flag(27, true),
                Field::Shape => fields.put(48..60, number),
                Field::Target => {
                    let word = address(number) / 4;
                    fields.put(11..27, word & 0xffff).put(46..52, word >> 16)
                }
            };
        }
        Some(row.long | if rounds_to_zero { row.to_zero } else { 0 } | fields.finish()? as u64)
    }

    pub(super) fn discards_result(&self) -> bool {
        self.result.is_none() && self.form.sets_flag.is_some() && self.opcode != Opcode::MovFlags
    }
}
