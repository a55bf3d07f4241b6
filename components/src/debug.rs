//! What debug information claims of the source's variables, in the form that passes keep true.
//!
//! A claim is an [`Op::Debug`] in a block. Its operands are the subject, the variable's description, an
//! expression or a literal if it needs none, and the indices of the part that it is about. It holds
//! until the next one about that part. No pass counts it as code or as a use.

use crate::{BlockId, Edits, InstId, Ir, Op, Operand, Operation, Origin, TypeId, ValueId, View};

/// The immediates lie past those of other debug instructions, which are SPIR-V opcodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// The variable lies where the subject points.
    Memory = 1 << 16,
    /// The variable holds the subject. If that is a type, its value is not known.
    Value,
    /// The variable gets no value on a path that has not come this way.
    Start,
    /// A store to where the subject points is gone, since a later one overwrites it. It names no variable.
    LostStore,
}

impl Claim {
    pub const SUBJECT: usize = 0;
    pub const VARIABLE: usize = 1;
    pub const EXPRESSION: usize = 2;
    pub const INDICES: usize = 3;
}

/// One variable of one call. All the claims that come from a declaration have its origin.
pub type Declaration = (Operand, Origin);

impl<V: View> Ir<'_, V> {
    pub fn claim(&self, inst: InstId) -> Option<Claim> {
        let has_form = self.op(inst) == Op::Debug && self.operands(inst).len() >= Claim::INDICES;
        let mut claims = [Claim::Memory, Claim::Value, Claim::Start, Claim::LostStore].into_iter();
        claims.find(|&claim| has_form && claim as u32 == self.immediate(inst))
    }

    /// `None` for a value that is not known.
    pub fn subject(&self, claim: InstId) -> Option<ValueId> {
        self.operand(claim, Claim::SUBJECT).as_value()
    }

    pub fn declaration(&self, claim: InstId) -> Declaration {
        (self.operand(claim, Claim::VARIABLE), self.origin[claim])
    }

    /// The instructions of a block, without debug information.
    #[inline]
    pub fn code(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        self.insts(block).filter(|&inst| self.op(inst) != Op::Debug)
    }

    /// Whether a block does nothing but end.
    #[inline]
    pub fn is_idle(&self, block: BlockId) -> bool {
        self.code(block).next() == Some(self.terminator(block))
    }
}

impl<V: Edits> Ir<'_, V> {
    /// Adds a claim ahead of `next`, about a part of what the claim `whole` is about.
    pub fn add_claim(
        &mut self,
        next: InstId,
        whole: InstId,
        part: &[u32],
        claim: Claim,
        subject: Operand,
    ) -> InstId {
        let operands = self.copy_operands(self.signature[whole].operands, part.len() as u32);
        let operation = Operation { immediate: claim as u32, ..self.operation[whole] };
        let inst = self.add_inst(Operation { op: Op::Debug, ..operation }, Some(TypeId::VOID), operands);
        self.operands_mut(inst)[Claim::SUBJECT] = subject;
        for (position, &index) in (operands.count as usize - part.len()..).zip(part) {
            self.operands_mut(inst)[position] = self.word(index).into();
        }
        self.origin[inst] = self.origin[whole];
        self.link(self.block_of(next), next, inst);
        inst
    }

    /// Makes a claim of a value say that the value is not known.
    pub fn forget_subject(&mut self, claim: InstId) {
        if let Some(value) = self.subject(claim) {
            self.operands_mut(claim)[Claim::SUBJECT] = self.ty(value).into();
        }
    }
}
