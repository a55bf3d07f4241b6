//! The read-modify-write operations of LDS, buffers and images.

use super::super::bits::Tracked;
use super::super::float::{self, Mode, Real};
use super::super::operand::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Swap,
    /// The second operand is the value to compare with.
    CompareSwap,
    Add,
    Subtract,
    SubtractFrom,
    SignedMin,
    UnsignedMin,
    SignedMax,
    UnsignedMax,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    MaskedOr,
    FloatCompareSwap,
    FloatMin,
    FloatMax,
    FloatAdd,
}

use Atomic::*;

impl Atomic {
    /// In the order of the buffer, flat and image opcodes.
    pub const OF_VECTOR_MEMORY: [(Self, &'static str); 13] = [
        (Swap, "swap"),
        (CompareSwap, "cmpswap"),
        (Add, "add"),
        (Subtract, "sub"),
        (SignedMin, "smin"),
        (UnsignedMin, "umin"),
        (SignedMax, "smax"),
        (UnsignedMax, "umax"),
        (And, "and"),
        (Or, "or"),
        (Xor, "xor"),
        (Increment, "inc"),
        (Decrement, "dec"),
    ];

    pub fn operands(self) -> u16 {
        1 + u16::from(matches!(self, CompareSwap | FloatCompareSwap | MaskedOr))
    }

    pub fn apply(self, old: Tracked, [data, second]: [Tracked; 2], wide: bool, mode: Mode) -> Tracked {
        let is_spoiled = old.undefined | data.undefined | second.undefined != 0;
        let undefined = match self {
            Swap => data.undefined,
            _ if is_spoiled => u64::MAX,
            _ => 0,
        };
        Tracked { value: self.compute(old.value, data.value, second.value, wide, mode), undefined }
    }

    fn compute(self, old: u64, data: u64, second: u64, wide: bool, mode: Mode) -> u64 {
        let (signed, kind) = if wide { (Type::I64, Type::F64) } else { (Type::I32, Type::F32) };
        let as_signed = |bits: &u64| signed.extend(*bits) as i64;
        let flush = |bits: u64, flushes: bool| if flushes { float::flush(bits, kind) } else { bits };
        let number = |bits: u64| float::widen(flush(bits, mode.flushes_inputs(kind)), kind);
        let encode =
            |real| flush(float::narrow(real, kind, float::Rounding::NearestEven), mode.flushes_outputs(kind));
        match self {
            Swap => data,
            CompareSwap if old == second => data,
            FloatCompareSwap if number(old) == number(second) => data,
            CompareSwap | FloatCompareSwap => old,
            Add => old.wrapping_add(data),
            Subtract => old.wrapping_sub(data),
            SubtractFrom => data.wrapping_sub(old),
            SignedMin => std::cmp::min_by_key(old, data, as_signed),
            UnsignedMin => old.min(data),
            SignedMax => std::cmp::max_by_key(old, data, as_signed),
            UnsignedMax => old.max(data),
            And => old & data,
            Or => old | data,
            Xor => old ^ data,
            Increment if old >= data => 0,
            Increment => old + 1,
            Decrement if old == 0 || old > data => data,
            Decrement => old - 1,
            MaskedOr => old & !data | second,
            FloatMin => encode(Real::exact(float::min(number(old), number(data)))),
            FloatMax => encode(Real::exact(float::max(number(old), number(data)))),
            FloatAdd => encode(Real::sum(number(old), number(data))),
        }
    }
}
