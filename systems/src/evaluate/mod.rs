//! What the pure opcodes compute, on bits. Folding, specialisation, unrolling and the interpreter share it.
//!
//! `None` stands for a result that SPIR-V leaves undefined, such as an integer division by zero. A
//! float outside a function's domain gives NaN, as on hardware. No result depends on the host.

mod constant;
mod float;
mod integer;
mod precision;
#[cfg(test)]
mod tests;
mod vector;

use arrayvec::ArrayVec;
use shoal_components::{
    Denormals, Flags, FloatMode, Modifiers, Op, Operation, Traits, TypeId, class, sign_extend,
};

pub use constant::constant;
pub(crate) use precision::Precision;
pub use vector::vector;

/// For 16, 32 and 64 bits.
pub type FloatModes = [FloatMode; 3];

/// The components of the largest numeric type, a matrix of four columns.
pub type Components = ArrayVec<u64, 16>;

/// A scalar, with its bits zero-extended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Number {
    pub ty: TypeId,
    pub bits: u64,
}

impl Number {
    #[inline]
    fn signed(self) -> i64 {
        sign_extend(self.bits, self.ty.bits())
    }
}

/// A scalar, a vector, or a matrix column by column.
#[derive(Clone, Copy, Debug)]
pub struct Vector<'a> {
    pub ty: TypeId,
    pub bits: &'a [u64],
}

#[inline]
pub fn sign_bit(ty: TypeId) -> u64 {
    1 << (ty.bits() - 1)
}

/// Applies an operand's modifiers in the number's type.
#[inline]
pub fn modified(number: Number, modifiers: Modifiers) -> Number {
    let Number { ty, mut bits } = number;
    if modifiers.contains(Modifiers::ABSOLUTE) {
        bits = if ty.is_float() { bits & !sign_bit(ty) } else { number.signed().unsigned_abs() };
    }
    if modifiers.contains(Modifiers::NEGATE) {
        bits = if ty.is_float() { bits ^ sign_bit(ty) } else { bits.wrapping_neg() };
    }
    if modifiers.contains(Modifiers::NOT) {
        bits = !bits;
    }
    Number { ty, bits: bits & ty.mask() }
}

/// One component of a componentwise operation, or a `Copy`, `Bitcast`, `Join` or `Part` of scalars.
/// The operands' modifiers are applied already.
pub fn scalar(operation: Operation, result: TypeId, operands: &[Number], modes: &FloatModes) -> Option<u64> {
    let op = operation.op;
    if op.is(Traits::FLOAT) && varies(modes) {
        return in_every_mode(modes, &|modes| scalar(operation, result, operands, modes));
    }
    if operands.len() < usize::from(op.info().least_operands.max(1)) {
        return None;
    }
    let bits = if op.is(Traits::FLOAT) {
        float::evaluate(operation, result, operands, modes)?
    } else {
        integer::evaluate(operation, result, operands)?
    };
    let is_plain = operation.factor == 0 && !operation.flags.contains(Flags::SATURATE);
    Some(if is_plain { bits & result.mask() } else { scale_and_saturate(operation, result, bits, modes) })
}

/// [`scalar`] for arithmetic or a compare on one or two 32-bit integers. `None` for any other opcode too.
#[inline]
pub fn word(op: Op, first: u32, second: u32) -> Option<u32> {
    let is_on_words = op.is_in(class::INTEGER) || op.is_in(class::INTEGER_COMPARE);
    if !is_on_words || op.info().least_operands > 2 {
        return None;
    }
    let operands = [first, second].map(|bits| Number { ty: TypeId::U32, bits: bits.into() });
    integer::evaluate(Operation { op, ..Operation::default() }, TypeId::U32, &operands)
        .map(|bits| bits as u32)
}

#[inline]
fn varies(modes: &FloatModes) -> bool {
    modes.iter().any(|mode| mode.varies)
}

/// The result, if it is the same whichever way the modes that vary are set.
#[cold]
fn in_every_mode<T: PartialEq>(modes: &FloatModes, compute: &dyn Fn(&FloatModes) -> Option<T>) -> Option<T> {
    let settings = [Denormals::Preserve, Denormals::Flush].into_iter().flat_map(|denormals| {
        [false, true].map(|round_to_zero| FloatMode { denormals, round_to_zero, varies: false })
    });
    let mut results =
        settings.map(|setting| compute(&modes.map(|mode| if mode.varies { setting } else { mode })));
    let first = results.next()?;
    results.all(|other| other == first).then_some(first)?
}

fn scale_and_saturate(operation: Operation, ty: TypeId, bits: u64, modes: &FloatModes) -> u64 {
    let precision = Precision::of(ty, modes);
    let mut number = precision.read(bits);
    if operation.factor != 0 {
        let flushing = precision.flushing();
        // Adding zero turns -0 into +0.
        number = flushing.round(libm::scalbn(flushing.read(bits), operation.factor.into())) + 0.0;
    }
    if operation.flags.contains(Flags::SATURATE) {
        number = if number > 0.0 { number.min(1.0) } else { 0.0 };
    }
    precision.write(number)
}
