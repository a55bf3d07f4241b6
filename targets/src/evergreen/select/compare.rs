//! Compares and selects. A select, a guard or a kill takes in a compare of its own block where it can.

use shoal_components::{Flags, InstId, Op, Operand, class};

use super::Selector;
use super::build::{FALSE, ZERO, negated};
use crate::evergreen::isa::opcodes::Opcode::{self, *};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    FloatEqual,
    FloatGreater,
    FloatAtLeast,
    /// It holds of a NaN.
    FloatUnequal,
    Equal,
    Greater,
    AtLeast,
    Unequal,
    Above,
    NotBelow,
}

#[derive(Clone, Copy)]
pub enum Purpose {
    Boolean,
    Guard,
    Kill,
}

/// By relation and purpose.
const OPCODES: [[Opcode; 3]; 10] = [
    [SETE_DX10, PRED_SETE, KILLE],
    [SETGT_DX10, PRED_SETGT, KILLGT],
    [SETGE_DX10, PRED_SETGE, KILLGE],
    [SETNE_DX10, PRED_SETNE, KILLNE],
    [SETE_INT, PRED_SETE_INT, KILLE_INT],
    [SETGT_INT, PRED_SETGT_INT, KILLGT_INT],
    [SETGE_INT, PRED_SETGE_INT, KILLGE_INT],
    [SETNE_INT, PRED_SETNE_INT, KILLNE_INT],
    [SETGT_UINT, PRED_SETGT_UINT, KILLGT_UINT],
    [SETGE_UINT, PRED_SETGE_UINT, KILLGE_UINT],
];

#[derive(Clone, Copy)]
pub struct Test {
    relation: Relation,
    operands: [Operand; 2],
    /// Only an order of floats has no opposite.
    is_inverted: bool,
}

impl Test {
    fn new(relation: Relation, left: Operand, right: Operand) -> Self {
        Self { relation, operands: [left, right], is_inverted: false }
    }

    pub fn is_true(boolean: Operand) -> Self {
        Self::new(Relation::Unequal, boolean, FALSE)
    }

    pub fn inverted(self) -> Self {
        use Relation::*;
        let [left, right] = self.operands;
        match self.relation {
            FloatGreater | FloatAtLeast => Self { is_inverted: !self.is_inverted, ..self },
            FloatEqual => Self::new(FloatUnequal, left, right),
            FloatUnequal => Self::new(FloatEqual, left, right),
            Equal => Self::new(Unequal, left, right),
            Unequal => Self::new(Equal, left, right),
            Greater => Self::new(AtLeast, right, left),
            AtLeast => Self::new(Greater, right, left),
            Above => Self::new(NotBelow, right, left),
            NotBelow => Self::new(Above, right, left),
        }
    }

    /// The `CND*` that makes this test, its first source, and whether it holds where the test does.
    fn against_zero(self) -> Option<(Opcode, Operand, bool)> {
        use Relation::*;
        let (opcode, tested, holds) = match (self.relation, self.operands) {
            (FloatEqual | FloatUnequal, [x, ZERO]) => (CNDE, x, self.relation == FloatEqual),
            (Equal | Unequal, [x, ZERO]) => (CNDE_INT, x, self.relation == Equal),
            (FloatGreater, [x, ZERO]) => (CNDGT, x, true),
            (FloatGreater, [ZERO, x]) => (CNDGT, negated(x), true),
            (FloatAtLeast, [x, ZERO]) => (CNDGE, x, true),
            (FloatAtLeast, [ZERO, x]) => (CNDGE, negated(x), true),
            (Greater, [x, ZERO]) => (CNDGT_INT, x, true),
            (Greater, [ZERO, x]) => (CNDGE_INT, x, false),
            (AtLeast, [x, ZERO]) => (CNDGE_INT, x, true),
            (AtLeast, [ZERO, x]) => (CNDGT_INT, x, false),
            _ => return None,
        };
        Some((opcode, tested, holds != self.is_inverted))
    }
}

impl Selector<'_, '_> {
    /// `None` for what takes more than one compare.
    fn test_of(&self, inst: InstId) -> Option<Test> {
        use Relation::*;
        let op = Some(self.ir.op(inst)).filter(|op| op.is_in(class::CONDITION))?;
        let (x, y) = (self.source(inst, 0), self.source(inst, self.ir.operands(inst).len() - 1));
        let (forward, backward) =
            (|relation| Test::new(relation, x, y), |relation| Test::new(relation, y, x));
        let has_no_nan = self.ir.flags(inst).contains(Flags::NO_NAN);
        Some(match op {
            Op::LogicalNot => Test::is_true(x).inverted(),
            Op::IEq | Op::LogicalEq => forward(Equal),
            Op::INe | Op::LogicalNe => forward(Unequal),
            Op::UGt => forward(Above),
            Op::UGe => forward(NotBelow),
            Op::ULt => backward(Above),
            Op::ULe => backward(NotBelow),
            Op::SGt => forward(Greater),
            Op::SGe => forward(AtLeast),
            Op::SLt => backward(Greater),
            Op::SLe => backward(AtLeast),
            Op::FEq => forward(FloatEqual),
            Op::FUnordEq if has_no_nan => forward(FloatEqual),
            Op::FUnordNe | Op::IsNan => forward(FloatUnequal),
            Op::FNe if has_no_nan => forward(FloatUnequal),
            Op::FGt => forward(FloatGreater),
            Op::FGe => forward(FloatAtLeast),
            Op::FLt => backward(FloatGreater),
            Op::FLe => backward(FloatAtLeast),
            Op::FUnordLe => forward(FloatGreater).inverted(),
            Op::FUnordLt => forward(FloatAtLeast).inverted(),
            Op::FUnordGe => backward(FloatGreater).inverted(),
            Op::FUnordGt => backward(FloatAtLeast).inverted(),
            _ => return None,
        })
    }

    pub(super) fn compare(&mut self, inst: InstId) -> Option<Operand> {
        let op = self.ir.op(inst);
        match self.test_of(inst) {
            Some(test) => Some(self.boolean(test)),
            None if matches!(op, Op::FNe | Op::FUnordEq) => {
                let [x, y] = self.sources(inst);
                let orders = [self.alu(SETGT_DX10, &[x, y]), self.alu(SETGT_DX10, &[y, x])];
                Some(self.alu(if op == Op::FNe { OR_INT } else { SETE_INT }, &orders))
            }
            None => None,
        }
    }

    /// The test behind an instruction's first operand.
    pub(super) fn condition(&self, user: InstId) -> Test {
        let is_near = |&compare: &InstId| self.ir.block_of(compare) == self.ir.block_of(user);
        let compare = self.ir.producer(self.ir.argument(user, 0)).filter(is_near);
        compare
            .and_then(|compare| self.test_of(compare))
            .unwrap_or_else(|| Test::is_true(self.source(user, 0)))
    }

    fn upright(&mut self, test: Test) -> Test {
        if test.is_inverted { Test::is_true(self.boolean(test.inverted())).inverted() } else { test }
    }

    pub(super) fn boolean(&mut self, test: Test) -> Operand {
        let Test { relation, operands, .. } = self.upright(test);
        self.alu(OPCODES[relation as usize][Purpose::Boolean as usize], &operands)
    }

    pub(super) fn act_on(&mut self, test: Test, purpose: Purpose) {
        let Test { relation, operands, .. } = self.upright(test);
        self.put(OPCODES[relation as usize][purpose as usize], 0, &operands);
    }

    pub(super) fn choice(&mut self, select: InstId) -> Operand {
        let ([boolean, then, otherwise], test) = (self.sources(select), self.condition(select));
        let (opcode, tested, holds) = match test.against_zero() {
            Some(fused) => fused,
            None if test.is_inverted => (CNDE_INT, self.boolean(test.inverted()), true),
            None => (CNDE_INT, boolean, false),
        };
        self.alu(opcode, &if holds { [tested, then, otherwise] } else { [tested, otherwise, then] })
    }
}
