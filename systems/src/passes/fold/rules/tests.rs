//! Evaluates both sides of every rule on edge values, in each width and float mode.

use shoal_components::*;

use super::apply::Bindings;
use super::*;
use crate::evaluate::{FloatModes, Number};

/// Combinations of edge values for each rule, type and mode. Rules with few variables get them all.
const TRIALS: usize = 4000;

struct Trial {
    ty: TypeId,
    values: [u64; VARIABLES.len()],
    mode: FloatMode,
    /// Each float that went in or came out of an operation.
    floats: Vec<f64>,
}

impl Bindings for Trial {
    fn ty(&self, variable: u8) -> TypeId {
        if matches!(VARIABLES[variable as usize], "p" | "q") { TypeId::BOOL } else { self.ty }
    }

    fn bits(&mut self, variable: u8, _lane: u32) -> Option<u64> {
        let number = Number { ty: self.ty(variable), bits: self.values[variable as usize] };
        self.observe(number);
        Some(number.bits)
    }

    fn possible_bits(&mut self, variable: u8) -> u64 {
        // Any superset will do. Filling in the low bits tests one that is not exact.
        let bits = self.values[variable as usize];
        if self.values.iter().fold(0, |all, each| all ^ each) & 1 == 0 { bits } else { bits | bits >> 1 }
    }

    fn modes(&self) -> FloatModes {
        [self.mode; 3]
    }

    fn observe(&mut self, Number { ty, bits }: Number) {
        if ty.is_float() {
            self.floats.push(float_from_bits(bits, ty.bits()));
        }
    }
}

fn edge_values(ty: TypeId) -> Vec<u64> {
    let (width, sign) = (u64::from(ty.bits()), 1 << (ty.bits() - 1));
    if ty.is_bool() {
        return vec![0, 1];
    }
    if ty.is_integer() {
        let small = [0, 1, 2, 3, 4, 7, 8, 12, width / 2, width - 1, width, 0x55, 0xf0, 0xff];
        return small.into_iter().chain([sign - 1, sign, sign + 1, ty.mask() - 3, ty.mask()]).collect();
    }
    let infinity = float_bits(f64::INFINITY, ty.bits());
    let least_normal = 1 << infinity.trailing_zeros();
    let plain = [0.0, 0.3, 0.5, 1.0, 2.0, 3.0, 100.5].map(|number| float_bits(number, ty.bits()));
    let magnitudes = plain.into_iter().chain([1, least_normal, infinity - 1, infinity]);
    magnitudes.flat_map(|bits| [bits, bits | sign]).chain([infinity | least_normal >> 1]).collect()
}

fn each_term(term: &Term, visit: &mut impl FnMut(&Term)) {
    visit(term);
    if let Term::Apply { operands, .. } = term {
        operands.iter().for_each(|operand| each_term(operand, visit));
    }
}

/// `None` where the rule promises nothing.
fn sides_agree(rule: &Rule, trial: &mut Trial) -> Option<bool> {
    let has = |permission| rule.permissions.contains(permission);
    rule.conditions.iter().all(|condition| trial.holds(condition, 1)).then_some(())?;
    trial.floats.clear();
    let before = trial.evaluate(&rule.pattern, trial.ty, 0)?;
    let is_excused = |number: &f64| {
        number.is_nan() && has(Flags::NO_NAN) || number.is_infinite() && has(Flags::NO_INFINITY)
    };
    if trial.floats.iter().any(is_excused) {
        return None;
    }
    let Some(after) = trial.evaluate(&rule.replacement, before.ty, 0) else { return Some(false) };
    if !before.ty.is_float() || before == after {
        return Some(before == after);
    }
    let [before, after] = [before, after].map(|number| float_from_bits(number.bits, number.ty.bits()));
    if before.is_nan() && after.is_nan() || before == after && has(Flags::NO_SIGNED_ZERO) {
        return Some(true);
    }
    // Rounding may differ, and with reassociation so may what leaves the range of normal numbers.
    let [epsilon, least_normal, most] = match trial.ty.bits() {
        16 => [0.001, 6.2e-5, 65504.0],
        32 => [f32::EPSILON, f32::MIN_POSITIVE, f32::MAX].map(f64::from),
        _ => [f64::EPSILON, f64::MIN_POSITIVE, f64::MAX],
    };
    let is_extreme = |number: &f64| *number != 0.0 && !(2.0 * least_normal..most).contains(&number.abs());
    if has(Flags::REASSOCIATE) && trial.floats.iter().any(is_extreme) {
        return None;
    }
    let scale = trial.floats.iter().fold(0.0, |scale: f64, number| scale.max(number.abs()));
    let may_round = has(Flags::REASSOCIATE) || has(Flags::CONTRACT);
    Some(may_round && (before - after).abs() <= 4.0 * epsilon * scale + least_normal)
}

/// Describes the first disagreement, or else says how many trials the rule covered.
fn check(rule: &Rule) -> Result<usize, String> {
    let (mut variables, mut is_float) = (Vec::new(), false);
    each_term(&rule.pattern, &mut |term| match *term {
        Term::Variable(variable) | Term::Constant(variable) if !variables.contains(&variable) => {
            variables.push(variable)
        }
        Term::Apply { op, .. } => is_float |= op.is(Traits::FLOAT),
        _ => {}
    });
    let plain = FloatMode::default();
    let mut modes = vec![plain];
    if is_float {
        modes.push(FloatMode { round_to_zero: true, ..plain });
        modes.extend(
            (!rule.needs.contains(Needs::UNFLUSHED))
                .then_some(FloatMode { denormals: Denormals::Flush, ..plain }),
        );
    }
    let types = if is_float {
        [TypeId::F16, TypeId::F32, TypeId::F64]
    } else {
        [TypeId::U8, TypeId::U32, TypeId::U64]
    };
    let mut covered = 0;
    for (ty, &mode) in types.into_iter().flat_map(|ty| modes.iter().map(move |mode| (ty, mode))) {
        let mut trial = Trial { ty, values: [0; _], mode, floats: Vec::new() };
        let edges: Vec<_> = variables.iter().map(|&variable| edge_values(trial.ty(variable))).collect();
        let combinations: usize = edges.iter().map(Vec::len).product();
        for number in 0..combinations.min(TRIALS) {
            // A large prime stride meets each combination once.
            let mut digits = number * 1_000_003 % combinations;
            for (&variable, edges) in variables.iter().zip(&edges) {
                trial.values[variable as usize] = edges[digits % edges.len()];
                digits /= edges.len();
            }
            match sides_agree(rule, &mut trial) {
                Some(true) => covered += 1,
                Some(false) => return Err(format!("{} bits, {mode:?}, {:x?}", ty.bits(), trial.values)),
                None => {}
            }
        }
    }
    Ok(covered)
}

#[test]
fn both_sides_of_every_rule_agree() {
    let fault = |line: parse::Line| match check(&line.rule()) {
        Ok(0) => Some(format!("{}: no edge value meets its conditions", line.text)),
        Ok(_) => None,
        Err(trial) => Some(format!("{}: {trial}", line.text)),
    };
    let faults: Vec<_> = parse::lines(&SOURCES).into_iter().flatten().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn wrong_rules_are_caught() {
    let wrong = [
        "(fadd x 0) => x needs unflushed",
        "(fmul x 1) => x",
        "(fsub x x) => 0",
        "(fmod x 1) => 0 needs no_nan no_infinity no_signed_zero",
        "(logical_not (flt x y)) => (fge x y)",
        "(shl (shl x #a) #b) => (shl x (iadd #a #b))",
        "(ineg (udiv x #a)) => (udiv x (ineg #a))",
        "(sdiv (ineg x) #a) => (sdiv x (ineg #a))",
    ];
    for line in parse::lines(&wrong).into_iter().flatten() {
        assert!(check(&line.rule()).is_err(), "{}", line.text);
    }
}

#[test]
fn the_index_holds_every_rule() {
    for line in parse::lines(&SOURCES).into_iter().flatten() {
        let rule = line.rule();
        let Term::Apply { op, .. } = rule.pattern else { panic!("{}", line.text) };
        let family = Family::of(op).unwrap();
        assert!(
            family.rules.iter().flat_map(|own| own.orders()).any(|own| own.pattern == rule.pattern),
            "{}",
            line.text
        );
    }
}
