//! Compares, boolean logic and selects.

use super::machine::{absolute, folded};
use super::*;

/// An integer compare's test in `v_cmp`'s numbering and in `s_cmp`'s, and whether it is signed.
fn integer_test(op: Op) -> (u32, u32, bool) {
    match op {
        Op::IEq => (2, 0, false),
        Op::INe => (5, 1, false),
        Op::UGt | Op::SGt => (4, 2, op == Op::SGt),
        Op::UGe | Op::SGe => (6, 3, op == Op::SGe),
        Op::ULt | Op::SLt => (1, 4, op == Op::SLt),
        _ => (3, 5, op == Op::SLe),
    }
}

/// The bits of a test stand for less, equal, greater and unordered.
fn float_test(op: Op) -> u32 {
    let ordered = [2, 5, 1, 4, 3, 6];
    let position = usize::from(op.0 - Op::FEq.0);
    ordered[position % 6] + if position >= 6 { 8 } else { 0 }
}

pub(super) fn float_compare(bits: u32) -> u32 {
    32 * (bits.ilog2() - 3)
}

const UNORDERED: u32 = 8;
const WORD_COMPARE: u32 = 192;
const PAIR_COMPARE: u32 = 224;
pub(super) const CLASS_OF_DOUBLE: u32 = 18;

impl<'b> Selector<'_, '_, 'b> {
    pub(super) fn condition(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        let result = self.ir.result(inst);
        if op.is_in(class::INTEGER_COMPARE) && self.scalar_compare(inst) {
            self.scc = result;
            return Ok(self.mask_operation(s_cselect_b64, &[ALL_LANES, NO_LANES]));
        }
        let bits = self.ir.ty(self.ir.argument(inst, 0)).bits();
        Ok(match op {
            Op::LogicalNot => {
                let source = self.source(inst, 0);
                self.mask_operation(s_not_b64, &[source])
            }
            Op::LogicalEq | Op::LogicalNe => {
                let sources = [self.source(inst, 0), self.source(inst, 1)];
                self.mask_operation(if op == Op::LogicalEq { s_xnor_b64 } else { s_xor_b64 }, &sources)
            }
            Op::LogicalAnd | Op::LogicalOr => self.connective(inst, op == Op::LogicalAnd),
            Op::Any | Op::All => return Err(self.unsupported(inst)),
            Op::IsNan => {
                let source = self.source(inst, 0);
                self.compare(float_compare(bits) + UNORDERED, [source; 2], bits)
            }
            Op::IsInf => {
                let infinity = float_bits(f64::INFINITY, bits);
                let infinity = if bits == 64 {
                    self.join(&[literal(0), literal((infinity >> 32) as u32)])
                } else {
                    literal(infinity as u32)
                };
                let source = absolute(self.source(inst, 0));
                self.compare(float_compare(bits) + float_test(Op::FEq), [source, infinity], bits)
            }
            _ if op >= Op::FEq => {
                let sources = [self.source(inst, 0), self.source(inst, 1)];
                self.compare(float_compare(bits) + float_test(op), sources, bits)
            }
            _ => {
                let (test, _, signed) = integer_test(op);
                let sources = [0, 1].map(|position| self.extended(self.ir.argument(inst, position), signed));
                self.compare(
                    if bits == 64 { PAIR_COMPARE } else { WORD_COMPARE } + test + if signed { 0 } else { 8 },
                    sources,
                    32,
                )
            }
        })
    }

    pub(super) fn compare_words(&mut self, op: Op, left: Operand, right: Operand) -> Operand {
        let (test, _, signed) = integer_test(op);
        self.compare(
            if left.width == 2 { PAIR_COMPARE } else { WORD_COMPARE } + test + if signed { 0 } else { 8 },
            [left, right],
            32,
        )
    }

    pub(super) fn compare_floats(&mut self, op: Op, left: Operand, right: Operand) -> Operand {
        self.compare(float_compare(32) + float_test(op), [left, right], 32)
    }

    pub(super) fn compare(&mut self, mut variant: u32, sources: [Operand; 2], bits: u32) -> Operand {
        let mut sources = sources.map(|source| folded(source, bits.min(32)));
        if variant >= 32 && self.is_vector(sources[0]) && !self.is_vector(sources[1]) {
            sources.swap(0, 1);
            variant = variant & !5 | (variant & 1) << 2 | (variant & 4) >> 2;
        }
        self.fit_sources(&mut sources, true);
        let (result, immediate) = (self.mask(), variant << field::VARIANT_SHIFT);
        // Only the encoding that writes VCC has room for a literal.
        let written = if sources[0].kind == OperandKind::Literal {
            self.fixed(file::MASK, 2, VCC.payload)
        } else {
            result
        };
        self.put(v_cmp, immediate, &[written.written(), sources[0], sources[1]]);
        if written != result {
            self.copy(result, written);
        }
        result
    }

    fn is_scalar_compare(&self, inst: InstId) -> bool {
        let op = self.ir.op(inst);
        let is_scalar = |position| {
            let value = self.ir.argument(inst, position);
            !self.is_vector(self.located[value].operand) && (self.ir.ty(value).bits() < 64 || op <= Op::INe)
        };
        op.is_in(class::INTEGER_COMPARE) && is_scalar(0) && is_scalar(1)
    }

    /// Puts an integer compare's result in SCC, if the scalar unit can make it.
    fn scalar_compare(&mut self, inst: InstId) -> bool {
        if !self.is_scalar_compare(inst) {
            return false;
        }
        let (_, test, signed) = integer_test(self.ir.op(inst));
        let [left, right] = [0, 1].map(|position| self.extended(self.ir.argument(inst, position), signed));
        let variant = test
            + if left.width == 2 {
                18
            } else if signed {
                0
            } else {
                6
            };
        let sources = self.one_literal(left, right);
        self.put(s_cmp, variant << field::VARIANT_SHIFT, &sources);
        true
    }

    /// A boolean behind any negations, and which of its values makes the original `truth`.
    pub(super) fn without_negations(&self, mut condition: ValueId, mut truth: bool) -> (ValueId, bool) {
        while let Some(not) = self.behind(condition).filter(|&inst| self.ir.op(inst) == Op::LogicalNot) {
            (condition, truth) = (self.ir.argument(not, 0), !truth);
        }
        (condition, truth)
    }

    /// Puts a uniform boolean in SCC. Returns what SCC holds if the boolean is true.
    pub(super) fn set_scc(&mut self, condition: ValueId) -> bool {
        let (condition, truth) = self.without_negations(condition, true);
        if self.scc != condition && !self.behind(condition).is_some_and(|inst| self.scalar_compare(inst)) {
            let mask = self.value(condition);
            self.mask_operation(s_and_b64, &[mask, EXEC]);
        }
        self.scc = condition;
        truth
    }

    fn connective(&mut self, inst: InstId, is_and: bool) -> Operand {
        let sides = [0, 1].map(|position| self.without_negations(self.ir.argument(inst, position), true));
        // A scalar compare need not become a mask of its own.
        let in_scc =
            |side: &(ValueId, bool)| self.behind(side.0).is_some_and(|inst| self.is_scalar_compare(inst));
        if let Some(position) = sides.iter().rposition(in_scc) {
            let other = self.source(inst, 1 - position);
            let mut choices = if is_and { [other, NO_LANES] } else { [ALL_LANES, other] };
            if !self.set_scc(self.ir.argument(inst, position)) {
                choices.reverse();
            }
            return self.mask_operation(s_cselect_b64, &choices);
        }
        let last = usize::from(sides[0].1 || !sides[1].1);
        let sources = [self.source(inst, 1 - last), self.value(sides[last].0)];
        self.mask_operation(
            [[s_orn2_b64, s_or_b64], [s_andn2_b64, s_and_b64]][usize::from(is_and)]
                [usize::from(sides[last].1)],
            &sources,
        )
    }

    pub(super) fn select_value(&mut self, inst: InstId, ty: TypeId) -> Located<'b> {
        let (condition, truth) = self.without_negations(self.ir.argument(inst, 0), true);
        let [then, otherwise] =
            if truth { [1, 2] } else { [2, 1] }.map(|position| self.ir.argument(inst, position));
        let (first, second) = (self.locate(then), self.locate(otherwise));
        let is_scalar = !self.is_divergent(condition)
            && !self.is_vector(first.operand)
            && !self.is_vector(second.operand);
        let in_scc = self.behind(condition).is_some_and(|inst| self.is_scalar_compare(inst));
        let operand = if is_scalar && (in_scc || !ty.is_float()) {
            self.set_scc(condition);
            match ty {
                TypeId::BOOL => self.mask_operation(s_cselect_b64, &[first.operand, second.operand]),
                _ => self.salu(
                    if ty.bits() == 64 { s_cselect_b64 } else { s_cselect_b32 },
                    &[first.operand, second.operand],
                ),
            }
        } else if ty == TypeId::BOOL {
            let mask = self.value(condition);
            let chosen = [
                self.mask_operation(s_and_b64, &[first.operand, mask]),
                self.mask_operation(s_andn2_b64, &[second.operand, mask]),
            ];
            self.mask_operation(s_or_b64, &chosen)
        } else if ty.bits() == 64 {
            let (mask, then, otherwise) = (self.value(condition), self.halves(then), self.halves(otherwise));
            self.choose_pair(mask, then, otherwise)
        } else {
            let (mask, then, otherwise) = (self.value(condition), self.choice(then), self.choice(otherwise));
            self.choose(mask, then, otherwise)
        };
        Located::bounded(operand, first.bound.max(second.bound))
    }

    /// `v_cndmask` can change a float's sign on the way.
    fn choice(&mut self, value: ValueId) -> Operand {
        let is_exact = self.ir.ty(value) == TypeId::F32;
        match self.behind(value).filter(|_| is_exact).map(|inst| (inst, self.ir.op(inst))) {
            Some((inst, Op::FNeg)) if self.is_vector(self.located[value].operand) => {
                machine::negated(self.source(inst, 0))
            }
            Some((inst, Op::FAbs)) if self.is_vector(self.located[value].operand) => {
                absolute(self.source(inst, 0))
            }
            _ => self.value(value),
        }
    }

    pub(super) fn choose(&mut self, mask: Operand, then: Operand, otherwise: Operand) -> Operand {
        if is_inline_constant(mask) {
            let mask = self.own_copy(file::MASK, mask);
            return self.choose(mask, then, otherwise);
        }
        let mut sources = [folded(otherwise, 32), folded(then, 32), mask];
        self.fit_sources(&mut sources, false);
        let result = self.fresh(file::LANE, 1);
        self.put(v_cndmask_b32, 0, &[result.written(), sources[0], sources[1], mask]);
        result
    }

    pub(super) fn choose_pair(
        &mut self,
        mask: Operand,
        then: [Operand; 2],
        otherwise: [Operand; 2],
    ) -> Operand {
        let halves = [0, 1].map(|half| self.choose(mask, then[half], otherwise[half]));
        self.join(&halves)
    }
}
