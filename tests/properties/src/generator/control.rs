//! Statements: branches, loops, switches and every way out of them.

use shoal_components::{Stage, TypeId};
use spirv::Op;

use super::Generator;
use super::calls::Passed;
use super::floats::Floats;
use super::values::{Spread, Value};
use crate::module::Id;

const MAX_DEPTH: u32 = 5;
const MAX_LOOP_DEPTH: u32 = 3;

/// What surrounds the open block.
#[derive(Clone, Copy, Default)]
pub struct Context {
    depth: u32,
    pub loop_depth: u32,
    /// The merge blocks and the continue target that may be branched to.
    exits: [Option<Id>; 3],
    /// Nothing may leave early: this is a continue construct, or a loop that stays uniform.
    is_sealed: bool,
    /// `None` in the entry point.
    return_type: Option<Passed>,
    /// Every lane that has not left is here.
    pub is_uniform: bool,
    /// SPIR-V says which lanes are here together. In a switch it does not.
    pub is_converged: bool,
}

impl Context {
    pub fn main() -> Self {
        Self { is_uniform: true, is_converged: true, ..Self::default() }
    }

    pub fn callee(result: Passed) -> Self {
        Self { return_type: Some(result), depth: 2, loop_depth: 1, ..Self::default() }
    }

    fn nested(self, choice: Value) -> Self {
        Self {
            depth: self.depth + 1,
            is_uniform: self.is_uniform && choice.spread == Spread::Uniform,
            ..self
        }
    }
}

/// A loop's phi, with the id that its next value will have.
type Carried = (Value, Id);

impl Generator {
    pub fn statement(&mut self) {
        self.statements_left = self.statements_left.saturating_sub(1);
        let may_nest = self.context.depth < MAX_DEPTH;
        let may_loop = may_nest && self.context.loop_depth < MAX_LOOP_DEPTH;
        match self.choices.below(42) {
            0..=3 => self.output(),
            4..=9 => self.assignment(),
            10..=13 if may_nest => self.selection(),
            14..=15 if may_loop => self.counted_loop(),
            16 if may_nest => self.switch(),
            17..=18 => self.conditional_exit(),
            19 | 22 if self.context.loop_depth < MAX_LOOP_DEPTH => self.call(),
            20 if may_nest && self.choices.one_in(2) => self.pressure(),
            21 if may_nest => self.thin_out(),
            23 if may_loop && !self.context.is_sealed && self.choices.one_in(2) => self.returning_loop(),
            24 if may_loop && self.choices.one_in(2) => self.guarded_unrolled_loop(),
            25 | 26 => self.guarded_operation(),
            27 | 28 if self.guards_floats => self.float_guard(),
            29 => self.use_descriptor(),
            30 => self.exchange(),
            31 if self.floats == Floats::Exact => self.constants_in_every_place(),
            32 if self.widths.contains(&16) => self.narrow_vectors(),
            33 if self.widths.contains(&16) => self.mixed_widths(),
            _ => self.expressions(),
        }
    }

    /// A few of one type, so that they feed each other.
    pub fn expressions(&mut self) {
        let ty = self.any_type();
        self.with_any_spread(|generator| {
            for _ in 0..generator.choices.below(3) {
                generator.expression(ty);
            }
            generator.expression(ty)
        });
    }

    pub fn statements(&mut self) {
        for _ in 0..self.choices.below(5).min(self.statements_left) {
            self.statement();
        }
    }

    /// Statements whose values go out of scope. Returns a last value of each of `results`.
    fn region(&mut self, context: Context, results: &[TypeId]) -> Vec<Value> {
        let (outer, first) = (std::mem::replace(&mut self.context, context), self.pool.len());
        self.statements();
        let values = results.iter().map(|&ty| self.tame_operand(ty)).collect();
        self.observe_from(first);
        self.context = outer;
        values
    }

    pub fn tame_operand(&mut self, ty: TypeId) -> Value {
        let value = self.operand(ty);
        self.tamed(value)
    }

    fn any_exit(&mut self) -> Option<Id> {
        let exits: Vec<_> = self.context.exits.into_iter().flatten().collect();
        (!exits.is_empty()).then(|| self.choices.pick(&exits))
    }

    /// May end the open block with a break, a continue or a callee's return. Only seldom does it end
    /// the invocation, which may leave no lane for the rest of the program.
    fn maybe_leave(&mut self) {
        match self.choices.below(32) {
            _ if self.context.is_sealed => {}
            16..=25 => {
                self.any_exit().into_iter().for_each(|exit| _ = self.code.terminate(Op::Branch, &[exit]))
            }
            26..=30 if self.context.return_type.is_some() => self.leave_function(),
            31 if self.context.depth > 1 => self.end_invocation(),
            _ => {}
        }
    }

    fn end_invocation(&mut self) {
        if self.stage == Stage::Fragment && !self.choices.one_in(3) {
            self.has_left = true;
            self.code.terminate(Op::Kill, &[]);
        } else {
            self.leave_function();
        }
    }

    /// A few lanes return, or are killed or demoted.
    fn thin_out(&mut self) {
        let (condition, [then, merge]) = (self.rare_condition(), [(); 2].map(|()| self.code.id()));
        self.code.statement(Op::SelectionMerge, &[merge, 0]);
        self.code.terminate(Op::BranchConditional, &[condition.id, then, merge]);
        self.code.label(then);
        if self.choices.one_in(3) {
            self.region(self.context.nested(condition), &[]);
        }
        if self.stage == Stage::Fragment && self.choices.one_in(2) {
            self.code.statement(Op::DemoteToHelperInvocation, &[]);
        } else if !self.context.is_sealed {
            self.end_invocation();
        }
        self.code.terminate(Op::Branch, &[merge]);
        self.code.label(merge);
    }

    pub fn leave_function(&mut self) {
        match self.context.return_type {
            Some(result) => {
                let value = self.hand_over(result);
                self.code.terminate(Op::ReturnValue, &[value]);
            }
            None => {
                self.write_checksum();
                self.has_left = true;
                self.code.terminate(Op::Return, &[]);
            }
        }
    }

    pub fn early_return(&mut self) {
        if self.context.return_type.is_none() {
            return self.thin_out();
        }
        let (condition, [then, merge]) = (self.condition(), [(); 2].map(|()| self.code.id()));
        self.code.statement(Op::SelectionMerge, &[merge, 0]);
        self.branch_if(condition.id, then, merge);
        self.code.label(then);
        self.leave_function();
        self.code.label(merge);
    }

    /// A break or continue with no selection construct around it.
    fn conditional_exit(&mut self) {
        let Some(exit) = self.any_exit() else { return self.expressions() };
        let (condition, onward) = (self.condition(), self.code.id());
        self.branch_if(condition.id, onward, exit);
        self.code.label(onward);
    }

    /// Tests the condition or, with the targets swapped, its opposite.
    fn branch_if(&mut self, condition: Id, yes: Id, no: Id) {
        if self.choices.one_in(2) {
            self.code.terminate(Op::BranchConditional, &[condition, yes, no]);
        } else {
            self.code.terminate(Op::BranchConditional, &[condition, no, yes]);
        }
    }

    fn selection(&mut self) {
        let condition = self.condition();
        let types: Vec<_> = (0..self.choices.below(3)).map(|_| self.any_type()).collect();
        let [then, merge] = [(); 2].map(|()| self.code.id());
        let otherwise = if self.choices.one_in(2) { self.code.id() } else { merge };
        // Two arms may also meet ahead of the merge block.
        let join = if otherwise != merge && self.choices.one_in(6) { self.code.id() } else { merge };
        let mut arrivals = Vec::new();
        if otherwise == merge {
            let values: Vec<_> = types.iter().map(|&ty| self.tame_operand(ty)).collect();
            arrivals.extend(self.code.block.map(|header| (header, values)));
        }
        let control = self.choices.pick(&[0, 0, 0, 1, 2]);
        self.code.statement(Op::SelectionMerge, &[merge, control]);
        self.branch_if(condition.id, then, otherwise);
        for arm in [then, otherwise].into_iter().filter(|&arm| arm != merge) {
            self.code.label(arm);
            let values = self.region(self.context.nested(condition), &types);
            // Both arms leave only seldom, since all that follows is then dead.
            if arm == then || !arrivals.is_empty() || self.choices.one_in(8) && self.context.depth > 0 {
                self.maybe_leave();
            }
            arrivals.extend(self.code.terminate(Op::Branch, &[join]).map(|from| (from, values)));
        }
        self.code.label(join);
        let first_phi = self.pool.len();
        for (number, &ty) in types.iter().enumerate().filter(|_| !arrivals.is_empty()) {
            let pairs: Vec<_> =
                arrivals.iter().flat_map(|(from, values)| [values[number].id, *from]).collect();
            let spread =
                arrivals.iter().map(|(_, values)| values[number].spread).fold(Spread::Steered, Spread::max);
            self.pool.push(Value::new(self.code.op(Op::Phi, ty, &pairs), ty, spread));
        }
        if join != merge {
            self.observe_from(first_phi);
            self.code.terminate(Op::Branch, &[merge]);
            self.code.label(merge);
        }
    }

    fn switch(&mut self) {
        let ty = self.palette_type(TypeId::is_integer);
        let any = self.with_any_spread(|generator| generator.operand(ty));
        let selector = self.with_constant(Op::BitwiseAnd, ty, any.id, 7);
        let merge = self.code.id();
        let cases: Vec<_> = (0..=self.choices.below(4)).map(|_| self.code.id()).collect();
        let default = self.choices.pick(&[&[merge], &cases[..]].concat());
        let (mut operands, mut literal) = (vec![selector, default], self.choices.below(8));
        for &case in &cases {
            for _ in 0..self.choices.below(3).max(u32::from(case != default)) {
                literal = (literal + 3) % 8;
                operands.extend([literal].into_iter().chain((ty.bits() == 64).then_some(0)).chain([case]));
            }
        }
        self.code.statement(Op::SelectionMerge, &[merge, 0]);
        self.code.terminate(Op::Switch, &operands);
        let outer = self.context;
        self.context = Context {
            is_converged: false,
            exits: [Some(merge), outer.exits[1], outer.exits[2]],
            ..outer.nested(any)
        };
        // A divergent break makes the rest of its case divergent.
        self.context.is_uniform = false;
        for (number, &case) in cases.iter().enumerate() {
            self.code.label(case);
            self.region(self.context, &[]);
            self.maybe_leave();
            let falls_into = cases.get(number + 1).filter(|_| self.choices.one_in(3));
            self.code.terminate(Op::Branch, &[falls_into.copied().unwrap_or(merge)]);
        }
        self.context = outer;
        self.code.label(merge);
    }

    /// It tests its counter in the header, in a block after the header, or at the back edge, which
    /// may leave from the header itself.
    fn counted_loop(&mut self) {
        let turns = self.with_any_spread(|generator| generator.index(4));
        let form = self.choices.below(4);
        let [header, body, next, merge, back_edge] = [(); 5].map(|()| self.code.id());
        let (next, back_edge) = if form == 3 { (header, header) } else { (next, back_edge) };
        let carried = self.open_loop(header, back_edge);
        let (outer, is_sealed) = (self.context, self.choices.one_in(4));
        let exits = if is_sealed { [None; 3] } else { [None, Some(merge), Some(next)] };
        let mut inner = Context { loop_depth: outer.loop_depth + 1, exits, ..outer.nested(turns) };
        inner.is_sealed |= is_sealed;
        inner.is_uniform &= is_sealed;
        self.context = inner;
        self.expressions();
        let goes_on = self.code.op(Op::ULessThan, TypeId::BOOL, &[carried[0].0.id, turns.id]);
        let control = self.choices.pick(&[0, 0, 1, 2]);
        if form == 3 {
            self.advance(&carried);
        }
        self.code.statement(Op::LoopMerge, &[merge, next, control]);
        if form != 3 {
            self.enter_body(form, goes_on, body, merge);
            self.region(inner, &[]);
            if self.choices.one_in(8) {
                self.maybe_leave();
            }
            self.code.terminate(Op::Branch, &[next]);
            self.continue_construct(next, back_edge, &carried);
        }
        match form {
            0 | 1 => self.code.terminate(Op::Branch, &[header]),
            _ => self.code.terminate(Op::BranchConditional, &[goes_on, header, merge]),
        };
        self.context = outer;
        self.code.label(merge);
    }

    /// Its only ways out are returns and the back edge, so what its body makes lives on behind it.
    pub fn returning_loop(&mut self) {
        let turns = self.with_any_spread(|generator| generator.index(4));
        let [header, body, next, merge, back_edge] = [(); 5].map(|()| self.code.id());
        let (carried, outer) = (self.open_loop(header, back_edge), self.context);
        self.context = Context {
            loop_depth: outer.loop_depth + 1,
            exits: [None; 3],
            is_uniform: false,
            ..outer.nested(turns)
        };
        self.code.statement(Op::LoopMerge, &[merge, next, 0]);
        self.code.terminate(Op::Branch, &[body]);
        self.code.label(body);
        self.early_return();
        self.exchange();
        self.statements();
        self.code.terminate(Op::Branch, &[next]);
        self.continue_construct(next, back_edge, &carried);
        let goes_on = self.code.op(Op::ULessThan, TypeId::BOOL, &[carried[0].0.id, turns.id]);
        self.code.terminate(Op::BranchConditional, &[goes_on, header, merge]);
        self.context = outer;
        self.code.label(merge);
    }

    /// The first phi is the counter.
    pub fn open_loop(&mut self, header: Id, back_edge: Id) -> Vec<Carried> {
        let ty = self.any_type();
        let mut starts = vec![self.splat(TypeId::U32, 0)];
        for _ in 0..self.choices.below(4) {
            starts.push(self.with_any_spread(|generator| generator.tame_operand(ty)));
        }
        // The header may be the merge block of a choice, and so have two ways in.
        let mut shortcut = None;
        if self.choices.one_in(4) {
            let (condition, arm) = (self.condition(), self.code.id());
            shortcut = self.code.block;
            self.code.statement(Op::SelectionMerge, &[header, 0]);
            self.branch_if(condition.id, arm, header);
            self.code.label(arm);
        }
        let before = self.code.terminate(Op::Branch, &[header]).expect("a statement starts in an open block");
        self.code.label(header);
        let carry = |start: Value| {
            let next = self.code.id();
            let mut pairs = vec![start.id, before, next, back_edge];
            pairs.extend(shortcut.into_iter().flat_map(|from| [self.code.constant(start.ty, 0), from]));
            let id = self.code.op(Op::Phi, start.ty, &pairs);
            self.pool.push(Value::new(id, start.ty, start.spread.max(Spread::Steered)));
            (self.pool[self.pool.len() - 1], next)
        };
        starts.into_iter().map(carry).collect()
    }

    fn enter_body(&mut self, form: u32, goes_on: Id, body: Id, merge: Id) {
        if form == 1 {
            let test = self.code.id();
            self.code.terminate(Op::Branch, &[test]);
            self.code.label(test);
            self.assignment();
        }
        match form {
            2 => self.code.terminate(Op::Branch, &[body]),
            _ => self.code.terminate(Op::BranchConditional, &[goes_on, body, merge]),
        };
        self.code.label(body);
    }

    /// Leaves the block of the back edge open.
    fn continue_construct(&mut self, next: Id, back_edge: Id, carried: &[Carried]) {
        self.code.label(next);
        self.context = Context { exits: [None; 3], is_sealed: true, ..self.context };
        if self.choices.one_in(4) {
            self.region(self.context, &[]);
        }
        self.code.terminate(Op::Branch, &[back_edge]);
        self.code.label(back_edge);
        self.advance(carried);
    }

    /// Defines each phi's next value, which is often another phi.
    pub fn advance(&mut self, carried: &[Carried]) {
        for (number, &(phi, next)) in carried.iter().enumerate() {
            let value = match number {
                0 => self.with_constant(Op::IAdd, phi.ty, phi.id, 1),
                _ if self.choices.one_in(3) => self.choices.pick(&carried[1..]).0.id,
                _ => self.with_spread(phi.spread, |generator| generator.tame_operand(phi.ty)).id,
            };
            let ty = self.code.ty(phi.ty);
            self.code.statement(Op::CopyObject, &[ty, next, value]);
        }
    }

    /// Keeps many values alive across other statements.
    fn pressure(&mut self) {
        let ty = self.any_type();
        let count = self.choices.pick(&[8, 20, 40, 120]) / ty.lanes();
        let mut held = vec![self.with_any_spread(|generator| generator.input(TypeId::U32))];
        for step in 1..count {
            let last = held[held.len() - 1];
            let shifted =
                self.with_constant(Op::ShiftRightLogical, TypeId::U32, last.id, (step % 7 + 1).into());
            held.push(Value { id: self.mix_into(last.id, shifted), ..last });
        }
        let held: Vec<_> = held.into_iter().map(|word| self.convert(word, ty)).collect();
        self.region(Context { depth: self.context.depth + 1, ..self.context }, &[]);
        held.into_iter().rev().for_each(|value| self.observe(value));
    }
}
