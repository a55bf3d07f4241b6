//! Bytes and 16-bit words of a register, which many instructions can read where they lie.

use arrayvec::ArrayVec;
use shoal_components::{Modifiers, Op, Operand, OperandKind, TypeId, ValueId};

use crate::amd::builder::Builder;
use crate::amd::chips::Generation;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{VECTOR, literal, shortened};
use crate::amd::isa::{Format, field};

#[derive(Clone, Copy)]
pub struct Part {
    /// Its modifiers say whether the part is signed.
    pub register: Operand,
    pub shift: u32,
    pub bits: u32,
}

impl Part {
    /// Where a number of 8 or 16 bits lies, unless it is a constant or lies across such parts.
    pub fn of_narrow(b: &mut Builder, value: ValueId) -> Option<Self> {
        let located = b.locate(value);
        Self { register: located.container, shift: located.shift.into(), bits: b.ir.ty(value).bits() }
            .if_aligned()
    }

    /// The part that a 32-bit number has been extracted from.
    #[inline]
    pub fn behind(b: &mut Builder, value: ValueId) -> Option<Self> {
        let inst = b.behind(value).filter(|_| b.ir.ty(value) == TypeId::U32)?;
        let (shift, bits) = match b.ir.op(inst) {
            Op::UConvert => return Self::of_narrow(b, b.ir.argument(inst, 0)),
            Op::SConvert => return Self::of_narrow(b, b.ir.argument(inst, 0)).map(Self::signed),
            Op::UShr => b.constant_argument(inst, 1).map(|steps| (steps, 32u32.wrapping_sub(steps)))?,
            Op::And => b
                .constant_argument(inst, 1)
                .filter(|mask| matches!(mask, 0xff | 0xffff))
                .map(|mask| (0, mask.count_ones()))?,
            Op::UBitExtract => (b.constant_argument(inst, 1)?, b.constant_argument(inst, 2)?),
            _ => return None,
        };
        Self { register: b.source(inst, 0), shift, bits }.if_aligned()
    }

    fn if_aligned(self) -> Option<Self> {
        let is_aligned =
            matches!(self.bits, 8 | 16) && self.shift < 32 && self.shift.is_multiple_of(self.bits);
        (is_aligned && self.register.is_value()).then_some(self)
    }

    pub fn signed(self) -> Self {
        Self { register: self.register.with_modifiers(Modifiers::SIGNED), ..self }
    }

    pub fn is_unsigned_byte(self) -> bool {
        self.bits == 8 && self.register.modifiers.is_empty()
    }

    fn selector(self) -> u32 {
        if self.bits == 8 { self.shift / 8 } else { 4 + self.shift / 16 }
    }
}

/// A one-source instruction on a part. RDNA3 has none.
pub fn on_part(b: &mut Builder, op: Op, part: Part) -> Operand {
    let result = b.fresh(VECTOR, 1);
    b.put(op, field::SDWA | part.selector(), &[result.written(), part.register]);
    result
}

/// A one-source instruction on a 16-bit float, if that is in a high half which the chip can read.
pub fn on_high_half(b: &mut Builder, op: Op, source: Operand) -> Option<Operand> {
    let part = Part::of_narrow(b, source.value())
        .filter(|part| part.shift == 16 && !b.wave.is_since(Generation::Rdna3))?;
    Some(on_part(b, op, Part { register: part.register.with_modifiers(source.modifiers), ..part }))
}

/// A two-source instruction on 32-bit integers, if it can take over the extraction of one of them.
#[inline]
pub fn on_parts(b: &mut Builder, op: Op, values: [ValueId; 2]) -> Option<Operand> {
    if b.wave.is_since(Generation::Rdna3) || row(op).format != Format::Vop2 {
        return None;
    }
    let parts = values.map(|value| {
        let is_only_reader = b.ir.uses[value].0 == 1 && b.is_divergent(value);
        let part = is_only_reader.then(|| Part::behind(b, value))??;
        let is_extracted = b.known(value).operand != part.register.with_modifiers(Modifiers::empty());
        (is_extracted && b.is_vector(part.register) && b.ir.block_of(b.ir.producer(value)?) == b.block)
            .then_some(part)
    });
    if parts.iter().all(Option::is_none) || values.iter().any(|&value| b.ir.ty(value) != TypeId::U32) {
        return None;
    }
    let sources =
        [0, 1].map(|at| parts[at].map_or_else(|| shortened(b.value(values[at]), 32), |part| part.register));
    if sources.iter().any(|source| source.kind == OperandKind::Literal) {
        return None;
    }
    let [first, second] = parts.map(|part| part.map_or(field::SDWA_DWORD, Part::selector));
    let result = b.fresh(VECTOR, 1);
    b.put(op, field::SDWA | first | second << 4, &[result.written(), sources[0], sources[1]]);
    Some(result)
}

/// Up to four bytes side by side, if all are in vector registers. What lies above them means nothing.
pub fn pack_bytes(b: &mut Builder, bytes: &[ValueId]) -> Option<Operand> {
    let mut parts = ArrayVec::<Part, 4>::new();
    for &byte in bytes {
        parts.push(Part::of_narrow(b, byte).filter(|part| b.is_vector(part.register))?);
    }
    let mut join = |parts: &[Part]| match *parts {
        [low, high] => {
            let lanes =
                |part: Part, first: u32| (0..part.bits / 8).map(move |byte| first + part.shift / 8 + byte);
            let selector =
                lanes(low, 0).chain(lanes(high, 4)).rev().fold(0, |selector, lane| selector << 8 | lane);
            let register = b.valu(v_perm_b32, &[high.register, low.register, literal(selector)]);
            Part { register, shift: 0, bits: low.bits + high.bits }
        }
        _ => parts[0],
    };
    let halves: ArrayVec<Part, 2> = parts.chunks(2).map(&mut join).collect();
    Some(join(&halves).register)
}
