//! Counts a loop's trips by running the few instructions that its exit depends on.

use arrayvec::ArrayVec;
use shoal_components::{BlockId, InstId, Ir, Op, Operand, Traits, ValueId, View};

use crate::evaluate;
use crate::evaluate::Number;

/// The most values that an exit may depend on.
const MAX_TERMS: usize = 24;

/// A branch that every trip passes, and that leaves the loop one way.
#[derive(Clone, Copy)]
pub struct ExitTest {
    pub block: BlockId,
    /// The value of the condition that goes on with the loop.
    pub stays_if: bool,
}

#[derive(Clone, Copy)]
pub struct TripCount {
    pub test: ExitTest,
    /// How often the back edge is taken at most.
    pub repeats: u32,
    /// The test never leaves the loop earlier.
    pub is_exact: bool,
}

/// Calls `found` with each exit test. Needs [`Analyses::DOMINANCE`].
pub fn each_exit_test(ir: &Ir<impl View>, header: BlockId, latch: BlockId, mut found: impl FnMut(ExitTest)) {
    let (mut block, mut onward) = (latch, header);
    loop {
        let end = ir.terminator(block);
        if ir.flow[block].loop_header != header {
            block = ir.flow[block].loop_header;
        } else if ir.op(end) == Op::BranchIf && (onward == header || is_only_way_in(ir, block, onward)) {
            found(ExitTest { block, stays_if: ir.operand(end, 1).block() == onward });
        }
        if block == header {
            return;
        }
        (block, onward) = (ir.dominance[block].immediate, block);
    }
}

/// An inner loop's back edge is no way in.
fn is_only_way_in(ir: &Ir<impl View>, from: BlockId, to: BlockId) -> bool {
    ir.predecessors(to).filter(|&other| ir.flow[other].index < ir.flow[to].index).eq([from])
}

#[derive(Clone)]
enum Formula {
    /// A constant, or else something that cannot be known.
    Fixed,
    /// A phi of the header, with the term that it takes next.
    Counter(usize),
    Computed(InstId, ArrayVec<u8, 4>),
}

#[derive(Clone)]
struct Term {
    value: ValueId,
    formula: Formula,
    bits: Option<u64>,
}

/// The values that an exit test depends on, each behind its operands.
pub struct Slice {
    header: BlockId,
    latch: BlockId,
    terms: ArrayVec<Term, MAX_TERMS>,
    condition: usize,
    /// The innermost other loop whose counter would make more of it known.
    pub outer_loop: BlockId,
}

impl Slice {
    /// `None` if it is too large.
    pub fn new(ir: &Ir<impl View>, header: BlockId, latch: BlockId, test: ExitTest) -> Option<Self> {
        let mut slice =
            Self { header, latch, terms: ArrayVec::new(), condition: 0, outer_loop: BlockId::NONE };
        slice.condition = slice.term(ir, ir.argument(ir.terminator(test.block), 0), 0)?;
        let mut row = 0;
        while let Some(term) = slice.terms.get(row) {
            if let (Formula::Counter(_), Some(phi)) = (&term.formula, ir.producer(term.value)) {
                slice.terms[row].formula = Formula::Counter(slice.term(ir, ir.phi_input(phi, latch)?, 0)?);
            }
            row += 1;
        }
        Some(slice)
    }

    fn term(&mut self, ir: &Ir<impl View>, value: ValueId, depth: usize) -> Option<usize> {
        if let Some(known) = self.terms.iter().position(|term| term.value == value) {
            return Some(known);
        }
        let mut term = Term { value, formula: Formula::Fixed, bits: ir.as_constant(value) };
        match ir.producer(value).filter(|_| ir.ty(value).is_scalar() && depth < MAX_TERMS / 4) {
            Some(phi) if ir.op(phi) == Op::Phi && ir.block_of(phi) == self.header => {
                let start = ir.operands(phi).chunks_exact(2).find(|pair| pair[1].block() != self.latch)?[0];
                let start = self.term(ir, start.value(), depth + 1)?;
                (term.formula, term.bits) = (Formula::Counter(0), self.terms[start].bits);
            }
            Some(phi) if ir.op(phi) == Op::Phi => self.note_outer_phi(ir, ir.block_of(phi)),
            Some(inst) if is_computable(ir, inst) => {
                let rows = ir.arguments(inst).map(|value| Some(self.term(ir, value, depth + 1)? as u8));
                term.formula = Formula::Computed(inst, rows.collect::<Option<_>>()?);
            }
            _ => {}
        }
        self.terms.try_push(term).ok()?;
        Some(self.terms.len() - 1)
    }

    fn note_outer_phi(&mut self, ir: &Ir<impl View>, block: BlockId) {
        let is_nearer = self.outer_loop.get().is_none_or(|known| ir.flow[known].index < ir.flow[block].index);
        if is_nearer && ir.structure[block].is_loop() && ir.loop_contains(block, self.header) {
            self.outer_loop = block;
        }
    }

    /// `None` if the test is not known to leave after at most `limit` repeats.
    pub fn count(mut self, ir: &Ir<impl View>, test: ExitTest, limit: u32) -> Option<TripCount> {
        let mut is_exact = true;
        for repeats in 0..=limit {
            match self.test(ir) {
                Some(bits) if (bits != 0) != test.stays_if => {
                    return Some(TripCount { test, repeats, is_exact });
                }
                Some(_) => {}
                None if self.may_become_known(ir) => is_exact = false,
                None => return None,
            }
            let next_bits = |term: &Term| {
                if let Formula::Counter(next) = term.formula { self.terms[next].bits } else { term.bits }
            };
            let advanced: ArrayVec<_, MAX_TERMS> = self.terms.iter().map(next_bits).collect();
            self.terms.iter_mut().zip(advanced).for_each(|(term, bits)| term.bits = bits);
        }
        None
    }

    /// Whether the first trip tells anything of the test.
    pub fn looks_countable(mut self, ir: &Ir<impl View>) -> bool {
        self.test(ir).is_some() || self.may_become_known(ir)
    }

    /// The condition for the counters as they are.
    fn test(&mut self, ir: &Ir<impl View>) -> Option<u64> {
        for row in 0..self.terms.len() {
            if let Formula::Computed(inst, operands) = &self.terms[row].formula {
                self.terms[row].bits = self.compute(ir, *inst, operands);
            }
        }
        self.terms[self.condition].bits
    }

    /// In `i < 4 && x`, the counter ends the loop whatever `x` is.
    fn may_become_known(&self, ir: &Ir<impl View>) -> bool {
        let is_partly_known = |term: &Term| match &term.formula {
            Formula::Computed(inst, operands) if matches!(ir.op(*inst), Op::LogicalAnd | Op::LogicalOr) => {
                operands.iter().any(|&row| self.terms[usize::from(row)].bits.is_some())
            }
            _ => false,
        };
        self.terms.iter().any(is_partly_known)
    }

    fn compute(&self, ir: &Ir<impl View>, inst: InstId, operands: &[u8]) -> Option<u64> {
        let terms = || operands.iter().map(|&row| &self.terms[usize::from(row)]);
        let decisive = match ir.op(inst) {
            Op::LogicalAnd => Some(0),
            Op::LogicalOr => Some(1),
            _ => None,
        };
        if decisive.is_some() && terms().any(|term| term.bits == decisive) {
            return decisive;
        }
        let number = |term: &Term| Some(Number { ty: ir.ty(term.value), bits: term.bits? });
        let numbers: ArrayVec<Number, 4> = terms().map(number).collect::<Option<_>>()?;
        evaluate::scalar(ir.operation[inst], ir.result_type(inst), &numbers, &ir.shader.float_modes)
    }
}

fn is_computable(ir: &Ir<impl View>, inst: InstId) -> bool {
    let is_plain_scalar = |operand: &Operand| {
        operand.modifiers.is_empty() && operand.as_value().is_some_and(|value| ir.ty(value).is_scalar())
    };
    let is_arithmetic =
        ir.op(inst).is(Traits::COMPONENTWISE) || matches!(ir.op(inst), Op::Copy | Op::Bitcast);
    is_arithmetic && ir.operands(inst).len() <= 4 && ir.operands(inst).iter().all(is_plain_scalar)
}
