//! Pure operations on numbers. Their bits come from [`evaluate`]; this adds their errors and doubts.

use arrayvec::ArrayVec;
use shoal_components::{
    Denormals, Flags, InstId, Op, Operand, Operation, Traits, TypeId, class, float_bits, sign_extend,
};

use super::bounds;
use super::bounds::Estimates;
use super::cell::{Cell, Doubt, gravest, gravest_in_bits};
use super::estimate::{Estimate, distance, epsilon, least_normal, ulp};
use super::machine::Machine;
use crate::evaluate;
use crate::evaluate::{Components, FloatModes, Number, Vector};
use crate::reference::environment::Latitude;

/// One component of an operand, with its modifiers applied.
#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub cell: Cell,
    pub ty: TypeId,
}

#[derive(Clone, Copy)]
pub(super) struct Arithmetic {
    pub modes: FloatModes,
    pub scrutinises: bool,
    pub latitude: Latitude,
}

impl Arithmetic {
    /// An operation with every permission, on operands and a result of one type.
    pub fn binary(&self, op: Op, ty: TypeId, left: Cell, right: Cell) -> Cell {
        let operation = Operation { op, flags: Flags::PERMISSIONS, ..Operation::default() };
        self.scalar(operation, ty, &[left, right].map(|cell| Argument { cell, ty }))
    }

    /// Combines the cells. Another implementation may do so in any order, and take the identity in too.
    pub fn reduce(
        &self,
        op: Op,
        ty: TypeId,
        identity: Cell,
        cells: impl Iterator<Item = Cell> + Clone,
    ) -> Cell {
        let combine = |total, cell| self.binary(op, ty, total, cell);
        let total = cells.clone().reduce(combine).unwrap_or(identity);
        if !ty.is_float() || !self.scrutinises || self.latitude == Latitude::Exact {
            return total;
        }
        let total = Cell { bits: total.bits, ..combine(total, identity) };
        let mut terms = cells.map(|cell| cell.float(ty).abs());
        let (size, count) = (terms.clone().sum::<f64>(), terms.clone().count());
        if op != Op::FAdd || count < 3 || size == 0.0 || !size.is_finite() {
            return total;
        }
        // No sum of multiples of this is rounded.
        let unit = libm::scalbn(epsilon(ty.bits()), libm::ilogb(size));
        if terms.all(|term| term % unit == 0.0) {
            return total;
        }
        total.with_error(f64::from(total.error).max(count as f64 / 2.0 * unit))
    }

    pub fn scalar(&self, operation: Operation, ty: TypeId, arguments: &[Argument]) -> Cell {
        let op = operation.op;
        let bits = self.bits(operation, ty, arguments);
        let is_float = op.is(Traits::FLOAT);
        let doubt_of = |argument: &Argument| match is_float && argument.ty.is_float() {
            true => argument.cell.doubt,
            false => argument.cell.bit_doubt(),
        };
        let doubt = arguments.iter().map(doubt_of).max().unwrap_or_default();
        let Some(bits) = bits else {
            let own = if is_float { Doubt::Range } else { Doubt::Undefined };
            return Cell { doubt: if doubt == Doubt::None { own } else { doubt }, ..Cell::undefined(ty) };
        };
        let cell = Cell::exact(bits);
        match doubt {
            Doubt::None if is_float && self.latitude == Latitude::Exact => {
                self.exact(op, ty, arguments, cell)
            }
            Doubt::None if is_float && self.scrutinises => self.bounded(operation, ty, arguments, cell),
            Doubt::None => cell,
            _ if arguments.iter().any(|argument| decides_alone(op, argument)) => cell,
            _ => cell.doubted(doubt),
        }
    }

    #[inline]
    fn bits(&self, operation: Operation, ty: TypeId, arguments: &[Argument]) -> Option<u64> {
        let number = |&Argument { cell, ty }| Number { ty, bits: cell.bits };
        let numbers: ArrayVec<Number, 8> = arguments.iter().map(number).collect();
        evaluate::scalar(operation, ty, &numbers, &self.modes)
    }

    /// A denormal operand may count as zero, unless the shader says what happens to it.
    #[inline]
    fn estimate(&self, Argument { cell, ty }: Argument) -> Estimate {
        if !ty.is_float() {
            return Estimate::default();
        }
        let estimate = Estimate::of(cell, ty);
        let is_denormal = estimate.value.abs() < least_normal(ty.bits());
        let may_flush = is_denormal && !self.preserves_denormals(ty);
        if may_flush { estimate.widened(estimate.value.abs()) } else { estimate }
    }

    fn preserves_denormals(&self, ty: TypeId) -> bool {
        self.modes[ty.bits() as usize / 32].denormals == Denormals::Preserve
    }

    /// Where a minimum or maximum may give either of two results, the original's is in doubt, and
    /// the other side gets the one that a compare and a select would not give.
    fn exact(&self, op: Op, ty: TypeId, arguments: &[Argument], cell: Cell) -> Cell {
        if op.is_in(class::FLOAT_EXTREME) {
            let size = cell.float(ty).abs();
            let is_nan = |argument: &Argument| argument.cell.float(ty).is_nan();
            let other = if op <= Op::FClamp && arguments.iter().any(is_nan) {
                Some(f64::NAN)
            } else {
                (size > 0.0 && size < least_normal(ty.bits()) && !self.preserves_denormals(ty)).then_some(0.0)
            };
            if let Some(other) = other {
                return Cell::exact(float_bits(other, ty.bits())).doubted(Doubt::Range);
            }
        }
        if ty.is_float() { any_payload(cell, ty) } else { cell }
    }

    fn bounded(&self, operation: Operation, ty: TypeId, arguments: &[Argument], cell: Cell) -> Cell {
        let op = operation.op;
        let estimates @ [x, y, _] = std::array::from_fn(|position| {
            arguments.get(position).map_or_else(Estimate::default, |&argument| self.estimate(argument))
        });
        let is_exact = estimates.iter().all(|estimate| estimate.error == 0.0);
        let is_loose = arguments.iter().any(|argument| argument.cell.loose_bits);
        let value = if ty.is_float() { cell.float(ty) } else { 0.0 };
        if value.is_nan() || estimates.iter().any(|estimate| estimate.value.is_nan()) {
            let is_defined = is_exact && !operation.flags.contains(Flags::NO_NAN) && defines_nan(op);
            let defined = Cell { loose_bits: value.is_nan(), ..cell };
            return if is_defined { defined } else { cell.doubted(Doubt::Range) };
        }
        let takes_infinity = estimates.iter().any(|estimate| estimate.value.is_infinite());
        if is_loose && value.is_infinite() || takes_infinity && !defines_infinity(op) {
            return cell.doubted(Doubt::Range);
        }
        let estimate = match op {
            Op::IsNan | Op::IsInf => return cell,
            _ if op.is_in(class::FLOAT_COMPARE) => {
                return if x.overlaps(y) { cell.doubted(Doubt::Rounding) } else { cell };
            }
            Op::FToU | Op::FToS | Op::FrexpExponent => {
                return self.converted(operation, ty, arguments[0], cell);
            }
            Op::FrexpMantissa if is_exact => return Cell { loose_bits: value == 0.0, ..cell },
            Op::FrexpMantissa => {
                let exponent = Operation { op: Op::FrexpExponent, ..operation };
                let doubt = self.scalar(exponent, TypeId::I32, arguments).doubt;
                return cell.with_error(x.error * (value / x.value).abs()).doubted(doubt);
            }
            _ if is_exact && self.is_rounded_once(operation, ty, value) => Estimate::of(cell, ty),
            Op::SToF => Estimate::of(cell, ty)
                .constant(sign_extend(arguments[0].cell.bits, arguments[0].ty.bits()) as f64),
            Op::UToF => Estimate::of(cell, ty).constant(arguments[0].cell.bits as f64),
            Op::FConvert => Estimate::of(cell, ty).rounded(x.value, x.error, x.value),
            Op::Ldexp => {
                let exponent = sign_extend(arguments[1].cell.bits, arguments[1].ty.bits()).clamp(-4096, 4096);
                x * Estimate { value: libm::scalbn(1.0, exponent as i32), error: 0.0, ..x }
            }
            _ => bounds::scalar(op, estimates),
        };
        let scale = x.constant(libm::scalbn(1.0, operation.factor.into()));
        let scaled = if operation.factor == 0 { estimate } else { estimate * scale };
        let estimate =
            if operation.flags.contains(Flags::SATURATE) { scaled.clamp(0.0, 1.0) } else { scaled };
        let keeps_sign =
            !is_loose && !operation.flags.contains(Flags::NO_SIGNED_ZERO) && defines_zero_sign(op);
        let cell = settled(cell, ty, estimate);
        Cell { loose_bits: cell.loose_bits && !keeps_sign, ..cell }
    }

    /// Whether every implementation gives the same bits for exact operands.
    fn is_rounded_once(&self, operation: Operation, ty: TypeId, value: f64) -> bool {
        let is_fixed = match operation.op {
            Op::FAdd | Op::FSub | Op::FMul | Op::VectorTimesScalar => {
                !operation.flags.intersects(Flags::CONTRACT | Flags::REASSOCIATE)
            }
            Op::FConvert => operation.immediate != 0,
            _ => false,
        };
        is_fixed && (value.abs() >= least_normal(ty.bits()) || self.preserves_denormals(ty))
    }

    /// An integer made from a float is sure if both ends of the float's error give it.
    fn converted(&self, operation: Operation, ty: TypeId, source: Argument, cell: Cell) -> Cell {
        let estimate = self.estimate(source);
        let double = |end: f64| Argument { cell: Cell::exact(end.to_bits()), ty: TypeId::F64 };
        let agrees = |end| self.bits(operation, ty, &[double(end)]) == Some(cell.bits);
        let is_sure = estimate.error == 0.0 || agrees(estimate.low()) && agrees(estimate.high());
        if is_sure { cell } else { cell.doubted(Doubt::Rounding) }
    }

    /// Any pure operation on whole numeric operands that is not componentwise.
    fn vector(&self, operation: Operation, ty: TypeId, operands: &[(TypeId, &[Cell])], out: &mut Vec<Cell>) {
        let op = operation.op;
        let is_float = op.is(Traits::FLOAT) && operands[0].0.is_float();
        let doubt_of =
            |&(_, cells): &(TypeId, &[Cell])| if is_float { gravest(cells) } else { gravest_in_bits(cells) };
        let doubt = operands.iter().map(doubt_of).max().unwrap_or_default();
        let Some(results) = self.vector_bits(operation, ty, operands, |cell, _| cell.bits) else {
            return;
        };
        out.extend(results.iter().map(|&bits| Cell::exact(bits).doubted(doubt)));
        if !self.scrutinises || doubt != Doubt::None || !op.is(Traits::FLOAT) {
            return;
        }
        let has = |test: fn(Cell, f64) -> bool| {
            is_float
                && operands.iter().any(|&(ty, cells)| cells.iter().any(|&cell| test(cell, cell.float(ty))))
        };
        let is_exact = self.latitude == Latitude::Exact;
        let is_open = match op {
            Op::PackHalf2x16 | Op::FrexpStruct => has(|cell, number| number.is_nan() || cell.loose_bits),
            _ if op.is_in(class::PACK_NORMALIZED) => has(|_, number| number.is_nan()),
            _ => !is_exact && has(|_, number| !number.is_finite()),
        };
        if is_open {
            out.iter_mut().for_each(|cell| *cell = cell.doubted(Doubt::Range));
        } else if op == Op::UnpackHalf2x16 {
            out.iter_mut().for_each(|cell| *cell = any_payload(*cell, ty));
        } else if is_exact {
            if is_float && op != Op::FrexpStruct && !op.is_in(class::PACK) {
                out.iter_mut().for_each(|cell| *cell = any_payload(*cell, operands[0].0));
            }
        } else if op.is_in(class::UNPACK_NORMALIZED) {
            out.iter_mut().for_each(|cell| *cell = cell.with_error(3.0 * ulp(cell.float(ty), ty.bits())));
        } else if op == Op::FrexpStruct || op.is_in(class::PACK) {
            // Scaling a number before it is rounded to an integer has an error of its own.
            let ulps = if op.is_in(class::PACK_NORMALIZED) { 1.0 } else { 0.0 };
            let agrees = |end: fn(Estimate) -> f64| {
                let moved = |cell, ty: TypeId| {
                    float_bits(end(self.estimate(Argument { cell, ty }).within_ulps(ulps)), ty.bits())
                };
                self.vector_bits(operation, ty, operands, moved).as_ref() == Some(&results)
            };
            if !agrees(Estimate::low) || !agrees(Estimate::high) {
                out.iter_mut().for_each(|cell| *cell = cell.doubted(Doubt::Rounding));
            }
        } else if is_float {
            let estimates: [Estimates; 3] = std::array::from_fn(|position| {
                let (ty, cells) = operands.get(position).copied().unwrap_or_default();
                cells.iter().map(|&cell| self.estimate(Argument { cell, ty })).collect()
            });
            let (component, rows) = (operands[0].0.component(), operands[0].0.lanes() as usize);
            let bounds = bounds::geometry(op, rows, estimates.each_ref().map(|each| &each[..]));
            out.iter_mut().zip(bounds).for_each(|(cell, bound)| *cell = settled(*cell, component, bound));
        }
    }

    fn vector_bits(
        &self,
        operation: Operation,
        ty: TypeId,
        operands: &[(TypeId, &[Cell])],
        bits_of: impl Fn(Cell, TypeId) -> u64,
    ) -> Option<Components> {
        let components =
            |&(ty, cells): &(_, &[Cell])| cells.iter().take(16).map(|&cell| bits_of(cell, ty)).collect();
        let bits: ArrayVec<Components, 8> = operands.iter().map(components).collect();
        let vectors: ArrayVec<Vector, 8> =
            operands.iter().zip(&bits).map(|(&(ty, _), bits)| Vector { ty, bits }).collect();
        let mut results = Components::new();
        evaluate::vector(operation, ty, &vectors, &self.modes, &mut results).map(|()| results)
    }
}

/// Gives a result the error of its estimate, and of the distance between the two.
#[inline]
fn settled(cell: Cell, ty: TypeId, estimate: Estimate) -> Cell {
    let value = cell.float(ty);
    Cell { loose_bits: value == 0.0, ..cell }.with_error(estimate.error + distance(estimate.value, value))
}

fn any_payload(cell: Cell, ty: TypeId) -> Cell {
    Cell { loose_bits: cell.float(ty).is_nan(), ..cell }
}

/// The others are formulas, and what those make of an infinity depends on how they are spelled.
fn defines_infinity(op: Op) -> bool {
    defines_nan(op) || op.is_in(class::FLOAT_EXTREME) || matches!(op, Op::Exp | Op::Log | Op::Exp2 | Op::Log2)
}

fn defines_nan(op: Op) -> bool {
    op.is_in(class::FLOAT_TEST)
        || op.is_in(class::BASIC_FLOAT)
        || matches!(op, Op::FConvert | Op::VectorTimesScalar)
}

fn defines_zero_sign(op: Op) -> bool {
    op.is_in(class::BASIC_FLOAT) || op.is_in(class::ROUNDING_CONVERSION) || op == Op::VectorTimesScalar
}

/// Whether an operand fixes the result, whatever the other one is.
fn decides_alone(op: Op, Argument { cell, ty }: &Argument) -> bool {
    cell.bit_doubt() == Doubt::None
        && match op {
            Op::And | Op::LogicalAnd | Op::IMul => cell.bits == 0,
            Op::Or | Op::LogicalOr => cell.bits == ty.mask(),
            _ => false,
        }
}

/// A float chosen by a comparison that may go either way is known to within the gap between the two.
pub(super) fn select(condition: Cell, ty: TypeId, if_true: Cell, if_false: Cell) -> Cell {
    let (chosen, other) = if condition.bits != 0 { (if_true, if_false) } else { (if_false, if_true) };
    match condition.doubt {
        Doubt::None => chosen,
        _ if chosen == other => chosen,
        Doubt::Rounding if ty.is_float() => {
            let gap = distance(chosen.float(ty), other.float(ty)) + f64::from(other.error);
            Cell { loose_bits: true, ..chosen }.with_error(gap.max(chosen.error.into())).doubted(other.doubt)
        }
        doubt => chosen.doubted(doubt),
    }
}

impl Machine<'_, '_> {
    pub(super) fn componentwise(&self, inst: InstId, lane: usize, out: &mut Vec<Cell>) {
        let (operation, ty) = (self.ir.operation[inst], self.ir.result_type(inst));
        for component in 0..ty.lanes() as usize {
            let argument = |&operand| self.argument(operand, lane, component);
            let arguments: ArrayVec<_, 8> = self.ir.operands(inst).iter().take(8).map(argument).collect();
            out.push(self.arithmetic.scalar(operation, ty.component(), &arguments));
        }
    }

    /// A scalar stands for each component.
    #[inline]
    pub(super) fn argument(&self, operand: Operand, lane: usize, component: usize) -> Argument {
        let (cells, ty) = (self.read(operand.value(), lane), self.ir.ty(operand.value()).component());
        let mut cell = cells.get(component).or(cells.first()).copied().unwrap_or(Cell::UNDEFINED);
        if !operand.modifiers.is_empty() {
            cell.bits = evaluate::modified(Number { ty, bits: cell.bits }, operand.modifiers).bits;
        }
        Argument { cell, ty }
    }

    /// Runs `op` on the first `count` value operands of an instruction, for a result of type `ty`.
    pub(super) fn on_vectors(&self, inst: InstId, op: Op, count: usize, lane: usize, out: &mut Vec<Cell>) {
        // A pointer that is cast is its address.
        let numeric = |ty: TypeId| if self.ir.types.as_pointer(ty).is_some() { TypeId::U64 } else { ty };
        let values = self.ir.arguments(inst).take(count);
        let operands: ArrayVec<_, 8> =
            values.map(|value| (numeric(self.ir.ty(value)), self.read(value, lane))).collect();
        let ty = numeric(self.ir.result_type(inst));
        match op {
            Op::Bitcast if operands[0].0.bits() == ty.bits() => out.extend(operands[0].1),
            _ => self.arithmetic.vector(Operation { op, ..self.ir.operation[inst] }, ty, &operands, out),
        }
    }
}
