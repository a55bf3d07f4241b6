//! Matches rules against an instruction, and builds the replacement.

use arrayvec::ArrayVec;
use shoal_components::{
    Denormals, Flags, InstId, Op, Operand, Operation, Phase, Traits, TypeId, ValueId, float_bits,
    float_from_bits,
};

use super::{Family, Needs, Role, Rule, Term, VARIABLES, is_compare, role};
use crate::evaluate;
use crate::evaluate::{FloatModes, Number};
use crate::passes::fold::facts::{constant_lane, uniform_constant};
use crate::passes::fold::survey::Survey;
use crate::passes::fold::{Folded, Folder};

/// Gives terms their meaning: the IR's values in the pass, and plain numbers in the tests.
pub(super) trait Bindings {
    fn ty(&self, variable: u8) -> TypeId;
    fn bits(&mut self, variable: u8, lane: u32) -> Option<u64>;
    fn possible_bits(&mut self, variable: u8) -> u64;
    fn modes(&self) -> FloatModes;

    /// Sees each operation's result.
    fn observe(&mut self, _result: Number) {}

    /// `None` for a term of numbers alone, which takes its type from its place.
    fn type_of(&self, term: &Term) -> Option<TypeId> {
        match term {
            &Term::Variable(variable) | &Term::Constant(variable) | &Term::Bits(variable) => {
                Some(self.ty(variable))
            }
            Term::Number(_) | Term::Width => None,
            Term::Truth(_) | Term::Normal(_) => Some(TypeId::BOOL),
            &Term::Apply { op, typed_by, .. } if is_compare(op) => {
                Some(self.ty(typed_by.unwrap_or(0)).with_component(TypeId::BOOL))
            }
            &Term::Apply { typed_by: Some(variable), .. } => Some(self.ty(variable)),
            Term::Apply { op, operands, .. } => self
                .type_of(operands.last()?)
                .filter(|ty| ty.is_bool() && role(*op, operands.len() - 1) == Role::Data),
        }
    }

    /// The type of an operand, in an operation whose result has type `result`.
    #[inline]
    fn operand_type(&self, op: Op, operands: &[Term], position: usize, result: TypeId) -> TypeId {
        match role(op, position) {
            Role::Amount => result.with_component(TypeId::U32),
            Role::Scale => result.component(),
            Role::Condition => self.type_of(&operands[0]).unwrap_or(result.with_component(TypeId::BOOL)),
            Role::Data if is_compare(op) => {
                operands.iter().find_map(|each| self.type_of(each)).unwrap_or(self.ty(0))
            }
            Role::Data => result,
        }
    }

    #[inline]
    fn number(&mut self, variable: u8, lane: u32) -> Option<Number> {
        Some(Number { ty: self.ty(variable).component(), bits: self.bits(variable, lane)? })
    }

    /// One lane of a term, computed in its own type or else in `place`.
    fn evaluate(&mut self, term: &Term, place: TypeId, lane: u32) -> Option<Number> {
        let ty = self.type_of(term).unwrap_or(place).component();
        let bits = match term {
            &Term::Variable(variable) | &Term::Constant(variable) => self.bits(variable, lane)?,
            &Term::Number(number) => number_bits(number, ty),
            &Term::Truth(truth) => truth.into(),
            &Term::Bits(variable) => self.possible_bits(variable),
            Term::Width => self.ty(0).bits().into(),
            Term::Normal(inner) => {
                let Number { ty, bits } = self.evaluate(inner, self.ty(0), lane)?;
                let least_normal = libm::scalbn(1.0, [-14, -126, -1022][ty.bits() as usize / 32]);
                (least_normal..f64::INFINITY).contains(&float_from_bits(bits, ty.bits()).abs()).into()
            }
            &Term::Apply { op, ref operands, .. } => {
                let mut numbers = ArrayVec::<Number, 4>::new();
                for (position, operand) in operands.iter().enumerate() {
                    numbers.push(match *operand {
                        Term::Constant(variable) => self.number(variable, lane)?,
                        _ => self.evaluate(operand, self.operand_type(op, operands, position, ty), lane)?,
                    });
                }
                let bits =
                    evaluate::scalar(Operation { op, ..Operation::default() }, ty, &numbers, &self.modes())?;
                self.observe(Number { ty, bits });
                bits
            }
        };
        Some(Number { ty, bits })
    }

    /// The bits of [`evaluate`](Self::evaluate). Most terms are of words alone, and need no types worked out.
    #[inline]
    fn value_of(&mut self, term: &Term, place: TypeId, lane: u32) -> Option<u64> {
        let has_words = is_word(self.ty(0)) && (is_word(place) || place == TypeId::BOOL);
        match has_words.then(|| self.word(term)).flatten() {
            Some(word) => {
                debug_assert_eq!(self.evaluate(term, place, lane).map(|own| own.bits), Some(word.into()));
                Some(word.into())
            }
            None => self.evaluate(term, place, lane).map(|number| number.bits),
        }
    }

    /// `None` if any part of it is no word.
    #[inline(always)]
    fn word(&mut self, term: &Term) -> Option<u32> {
        match *term {
            Term::Constant(variable) if is_word(self.ty(variable)) => Some(self.bits(variable, 0)? as u32),
            Term::Number(number) => Some(number as i64 as u32),
            _ => self.computed_word(term),
        }
    }

    fn computed_word(&mut self, term: &Term) -> Option<u32> {
        match *term {
            Term::Bits(variable) if is_word(self.ty(variable)) => Some(self.possible_bits(variable) as u32),
            Term::Width => Some(u32::BITS),
            Term::Apply { op, ref operands, .. } if operands.len() <= 2 => {
                let first = self.word(operands.first()?)?;
                let second = operands.get(1).map_or(Some(first), |second| self.word(second))?;
                evaluate::word(op, first, second)
            }
            _ => None,
        }
    }

    fn holds(&mut self, condition: &Term, lanes: u32) -> bool {
        (0..lanes).all(|lane| self.value_of(condition, TypeId::BOOL, lane).is_some_and(|truth| truth != 0))
    }
}

#[inline]
fn is_word(ty: TypeId) -> bool {
    ty == TypeId::U32 || ty == TypeId::I32
}

#[inline]
fn number_bits(number: f64, ty: TypeId) -> u64 {
    if ty.is_float() { float_bits(number, ty.bits()) } else { number as i64 as u64 & ty.mask() }
}

struct Match<'f, 'i, 'a, 'b> {
    folder: &'f mut Folder<'i, 'a, 'b>,
    root: InstId,
    values: [ValueId; VARIABLES.len()],
    /// What every matched instruction allows.
    allowed: Flags,
    restrictions: Flags,
    /// The width of the floats that were matched.
    float_width: u32,
    used_once: ArrayVec<ValueId, 4>,
}

impl Folder<'_, '_, '_> {
    #[inline(always)]
    pub(in crate::passes::fold) fn apply_rules(
        &mut self,
        inst: InstId,
        op: Op,
        survey: Survey,
    ) -> Option<Folded> {
        let family = Family::of(op)?;
        let accepting = |position: usize| family.accepting[position][survey.shape(position).0 as usize];
        let mut candidates = accepting(0);
        if let [first, second, rest @ ..] = self.ir.operands(inst) {
            candidates &= accepting(1);
            if !rest.is_empty() {
                candidates &= accepting(2);
            }
            if first.payload != second.payload {
                candidates &= !family.repeating;
            }
        }
        if candidates == 0 { None } else { self.try_rules(inst, family, candidates) }
    }

    #[inline(never)]
    fn try_rules(&mut self, inst: InstId, family: &Family, mut candidates: u64) -> Option<Folded> {
        while candidates != 0 {
            for rule in family.rules[candidates.trailing_zeros() as usize].orders() {
                if let Some(folded) = self.try_rule(inst, rule) {
                    return Some(folded);
                }
            }
            candidates &= candidates - 1;
        }
        None
    }

    #[inline(always)]
    fn try_rule(&mut self, root: InstId, rule: &Rule) -> Option<Folded> {
        let (result, ty) = (self.ir.result(root), self.ir.result_type(root));
        let other_phase = match self.ir.shader.phase {
            Phase::Scalar => Needs::VECTOR_PHASE,
            _ => Needs::SCALAR_PHASE | Needs::ADDRESS,
        };
        let is_licensed = self.ir.float_licence().contains(rule.permissions);
        if !is_licensed || rule.needs.intersects(other_phase) || !(ty.is_scalar() || ty.is_vector()) {
            return None;
        }
        let values = [ValueId::NONE; VARIABLES.len()];
        let mut found = Match {
            folder: self,
            root,
            values,
            allowed: Flags::all(),
            restrictions: Flags::empty(),
            float_width: 32,
            used_once: ArrayVec::new(),
        };
        let mode = |found: &Match| found.folder.ir.shader.float_mode(found.float_width);
        let applies = found.matches(&rule.pattern, result)
            && found.allowed.contains(rule.permissions)
            && !(rule.needs.contains(Needs::UNFLUSHED) && mode(&found).may_flush())
            && (!rule.needs.contains(Needs::PRESERVED) || mode(&found).denormals == Denormals::Preserve)
            && !(rule.permissions.intersects(Flags::NO_NAN | Flags::NO_INFINITY)
                && found.folder.is_tested(result))
            && (!rule.needs.contains(Needs::ADDRESS) || found.folder.feeds_address(result))
            && rule.conditions.iter().all(|condition| found.holds(condition, ty.lanes()))
            && found.used_once.iter().all(|&value| found.folder.has_one_use(value))
            && found.fits(&rule.replacement, ty, None);
        applies.then(|| found.replace_root(&rule.replacement, ty))?
    }
}

impl Match<'_, '_, '_, '_> {
    #[inline(always)]
    fn matches(&mut self, term: &Term, value: ValueId) -> bool {
        let ir = &*self.folder.ir;
        match *term {
            Term::Constant(_) if !ir.is_constant(value) => false,
            Term::Variable(variable) | Term::Constant(variable) => {
                let earlier = std::mem::replace(&mut self.values[variable as usize], value);
                earlier.is_none() || earlier == value
            }
            Term::Number(number) => uniform_constant(ir, value)
                .is_some_and(|bits| !ir.ty(value).is_bool() && bits == number_bits(number, ir.ty(value))),
            Term::Truth(truth) => ir.ty(value).is_bool() && uniform_constant(ir, value) == Some(truth.into()),
            Term::Apply { op, once, ref operands, .. } => {
                let Some(inst) = ir.produced_by(value, op) else { return false };
                if once {
                    self.used_once.push(value);
                }
                self.matches_operands(inst, operands)
            }
            Term::Width | Term::Bits(_) | Term::Normal(_) => false,
        }
    }

    fn matches_operands(&mut self, inst: InstId, operands: &[Term]) -> bool {
        let ir = &*self.folder.ir;
        let Operation { op, factor, flags, .. } = ir.operation[inst];
        if op.is(Traits::FLOAT) {
            self.float_width = ir.ty(ir.argument(inst, 0)).bits();
            self.allowed &= flags;
            self.restrictions |= flags & Flags::RESTRICTIONS;
        }
        self.allowed &= flags | !Flags::RELAXED_PRECISION;
        let mut pairs = operands.iter().zip(ir.operand_ids(inst));
        factor == 0
            && pairs.all(|(operand, id)| self.matches(operand, self.folder.ir.operand_rows[id].value()))
    }

    /// Whether a term can be built with this type. Most integer operations ignore signedness of their operands.
    fn fits(&mut self, term: &Term, ty: TypeId, user: Option<Op>) -> bool {
        match *term {
            Term::Variable(variable) => {
                let own = self.ty(variable);
                let exact = [Op::Select, Op::UDiv, Op::UMod, Op::UBitExtract, Op::SBitExtract];
                let exact = user.is_some_and(|user| exact.contains(&user));
                own == ty || !exact && own.is_integer() && ty.is_integer() && own.0 >> 3 == ty.0 >> 3
            }
            Term::Apply { op, ref operands, .. } if !term.is_constant() => {
                let keeps_lanes = !is_compare(op) || self.type_of(term) == Some(ty);
                let fits = |(position, operand): (usize, &Term)| {
                    let is_any_amount =
                        role(op, position) == Role::Amount && matches!(operand, Term::Variable(_));
                    is_any_amount
                        || operand.is_constant()
                        || self.fits(operand, self.operand_type(op, operands, position, ty), Some(op))
                };
                keeps_lanes && operands.iter().enumerate().all(fits)
            }
            _ => true,
        }
    }

    fn replace_root(&mut self, replacement: &Term, ty: TypeId) -> Option<Folded> {
        let kept = self.allowed | !(Flags::PERMISSIONS | Flags::RELAXED_PRECISION);
        let flags = &mut self.folder.ir.operation[self.root].flags;
        // A select has no permissions of its own, but a float operation in its place needs some.
        *flags = (*flags | Flags::PERMISSIONS) & kept | self.restrictions;
        match *replacement {
            Term::Apply { op, ref operands, .. } if !replacement.is_constant() => {
                let operands: ArrayVec<Operand, 4> =
                    self.build_operands(op, operands, ty)?.into_iter().map(Into::into).collect();
                Some(self.folder.rewrite(self.root, op, &operands))
            }
            _ => {
                let value = self.build(replacement, ty)?;
                Some(self.folder.reinterpret(self.root, value))
            }
        }
    }

    fn build_operands(&mut self, op: Op, operands: &[Term], ty: TypeId) -> Option<ArrayVec<ValueId, 4>> {
        let mut values = ArrayVec::new();
        for (position, operand) in operands.iter().enumerate() {
            values.push(match *operand {
                Term::Variable(variable) => self.values[variable as usize],
                _ => self.build(operand, self.operand_type(op, operands, position, ty))?,
            });
        }
        Some(values)
    }

    fn build(&mut self, term: &Term, ty: TypeId) -> Option<ValueId> {
        match *term {
            Term::Variable(variable) => Some(self.values[variable as usize]),
            Term::Constant(variable) if self.ty(variable) == ty => Some(self.values[variable as usize]),
            Term::Apply { op, ref operands, .. } if !term.is_constant() => {
                let arguments = self.build_operands(op, operands, ty)?;
                Some(self.folder.build(self.root, op, ty, &arguments))
            }
            _ => {
                let mut parts = ArrayVec::<ValueId, 8>::new();
                for lane in 0..ty.lanes() {
                    let bits = self.value_of(term, ty, lane)?;
                    parts.push(self.folder.ir.constant(ty.component(), bits));
                }
                Some(if ty.is_scalar() { parts[0] } else { self.folder.ir.composite(ty, &parts) })
            }
        }
    }
}

impl Bindings for Match<'_, '_, '_, '_> {
    /// Void for a variable that the rule lacks.
    #[inline]
    fn ty(&self, variable: u8) -> TypeId {
        self.values[variable as usize].get().map_or(TypeId::VOID, |value| self.folder.ir.ty(value))
    }

    #[inline(always)]
    fn bits(&mut self, variable: u8, lane: u32) -> Option<u64> {
        constant_lane(self.folder.ir, self.values[variable as usize], lane)
    }

    fn possible_bits(&mut self, variable: u8) -> u64 {
        self.folder.possible_bits(self.values[variable as usize])
    }

    fn modes(&self) -> FloatModes {
        self.folder.ir.shader.float_modes
    }
}
