//! Operands, decoded by their grammar.

use rspirv::grammar::{LogicalOperand, OperandKind as Kind, OperandQuantifier as Quantifier};
use shoal_components::{Failure, InstId, Operand, Run, ValueId};

use super::Reader;
use super::ids::{Forward, Id, Meaning};
use crate::spirv::grammar::{is_id, mask_parameters};
use crate::spirv::words::{Raw, Text};

/// What the ids among an instruction's operands may stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ids {
    Values,
    Anything,
    /// Also what is defined later.
    Forward,
}

/// The words that are left of an instruction.
struct Rest<'w> {
    raw: Raw<'w>,
    words: &'w [u32],
    ids: Ids,
}

impl Rest<'_> {
    #[inline]
    fn next(&mut self) -> Result<u32, Failure> {
        self.words.split_off_first().copied().ok_or_else(|| self.raw.wrong_length("few"))
    }
}

impl<'r> Reader<'r, '_> {
    /// Operand rows for ids that are all values.
    #[inline(always)]
    pub(super) fn value_run(&mut self, ids: &[u32]) -> Result<Run, Failure> {
        self.values_and_literals(ids, ids.len())
    }

    /// Operand rows for words of which the first `values` are ids of values, and the others literals.
    #[inline(always)]
    pub(super) fn values_and_literals(&mut self, words: &[u32], values: usize) -> Result<Run, Failure> {
        let first = self.ir.take_rows(shoal_components::Kind::Operand, words.len());
        let rows = &mut self.ir.operand_rows.rows[first as usize..][..words.len()];
        for (position, (row, &word)) in rows.iter_mut().zip(words).enumerate() {
            *row = match self.ids.get(word as usize) {
                _ if position >= values => Operand::literal(word),
                Some(&Id { meaning: Meaning::Value, payload, .. }) => ValueId(payload).into(),
                _ => return Err(self.is_not(word, "a value")),
            };
        }
        Ok(Run { first, count: words.len() as u32 })
    }

    /// Operand rows for `words`. The instruction that takes them must be the next one added.
    pub(super) fn decode(
        &mut self,
        raw: Raw<'r>,
        words: &'r [u32],
        grammar: &[LogicalOperand],
        ids: Ids,
    ) -> Result<Run, Failure> {
        self.operands.clear();
        self.decode_more(raw, words, grammar, ids)
    }

    /// As [`decode`](Self::decode), behind the operands that are collected already.
    pub(super) fn decode_more(
        &mut self,
        raw: Raw<'r>,
        words: &'r [u32],
        grammar: &[LogicalOperand],
        ids: Ids,
    ) -> Result<Run, Failure> {
        let earlier_forwards = self.forwards.len();
        let mut rest = Rest { raw, words, ids };
        for operand in grammar {
            if operand.quantifier == Quantifier::One || !rest.words.is_empty() {
                self.decode_one(operand.kind, &mut rest)?;
            }
            while operand.quantifier == Quantifier::ZeroOrMore && !rest.words.is_empty() {
                self.decode_one(operand.kind, &mut rest)?;
            }
        }
        if !rest.words.is_empty() {
            return Err(raw.wrong_length("many"));
        }
        let next_inst = InstId(self.ir.count(shoal_components::Kind::Inst) as u32);
        self.forwards[earlier_forwards..].iter_mut().for_each(|forward| forward.inst = next_inst);
        Ok(self.ir.add_operands(self.operands.iter().copied()))
    }

    #[inline]
    fn decode_one(&mut self, kind: Kind, rest: &mut Rest) -> Result<(), Failure> {
        match kind {
            _ if is_id(kind) => self.decode_ids(1, rest),
            Kind::LiteralInteger => self.decode_literal(rest).map(drop),
            Kind::PairIdRefIdRef => self.decode_ids(2, rest),
            Kind::PairIdRefLiteralInteger => {
                self.decode_ids(1, rest).and(self.decode_literal(rest).map(drop))
            }
            Kind::PairLiteralIntegerIdRef => self.decode_literal(rest).and(self.decode_ids(1, rest)),
            Kind::LiteralString => {
                let (text, _) = Text::split(rest.words)?;
                text.0.iter().try_for_each(|_| self.decode_literal(rest).map(drop))
            }
            Kind::LiteralContextDependentNumber => {
                (0..rest.words.len().max(1)).try_for_each(|_| self.decode_literal(rest).map(drop))
            }
            // Only the forms that take ids are decoded; the others stay in the preamble.
            Kind::Decoration | Kind::ExecutionMode => {
                self.decode_literal(rest)?;
                self.decode_ids(rest.words.len() as u32, rest)
            }
            _ => {
                let word = self.decode_literal(rest)?;
                self.decode_mask_parameters(kind, word, rest)
            }
        }
    }

    fn decode_mask_parameters(&mut self, kind: Kind, mask: u32, rest: &mut Rest) -> Result<(), Failure> {
        let Some((literals, ids)) = mask_parameters(kind, mask) else {
            return Err(self.unknown(format!("the {kind:?} mask {mask:#x}")));
        };
        (0..literals).try_for_each(|_| self.decode_literal(rest).map(drop))?;
        self.decode_ids(ids, rest)
    }

    #[inline]
    fn decode_literal(&mut self, rest: &mut Rest) -> Result<u32, Failure> {
        let word = rest.next()?;
        self.operands.push(Operand::literal(word));
        Ok(word)
    }

    #[inline]
    fn decode_ids(&mut self, count: u32, rest: &mut Rest) -> Result<(), Failure> {
        for _ in 0..count {
            let id = rest.next()?;
            let operand = match rest.ids {
                Ids::Values => self.value(id)?.into(),
                ids => match self.any_operand(id)? {
                    Some(operand) => operand,
                    None if ids == Ids::Forward => {
                        let position = self.operands.len() as u32;
                        self.forwards.push(Forward { inst: InstId::NONE, position, id });
                        Operand::literal(0)
                    }
                    None => return Err(self.is_not(id, "defined")),
                },
            };
            self.operands.push(operand);
        }
        Ok(())
    }
}
