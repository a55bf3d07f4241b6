//! The read-modify-write operations of LDS, buffers and images.

use super::super::bits::Tracked;
use super::super::chip::{NO, Numbers};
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
    /// Outside LDS, denormals are flushed in every mode.
    FlushingFloatAdd,
}

use Atomic::*;

/// An atomic of vector memory.
pub struct AtomicRow {
    pub operation: Atomic,
    /// Of the buffer and flat instructions, for 32 and for 64 bits.
    pub numbers: [Numbers; 2],
    pub image_numbers: Numbers,
    pub name: &'static str,
    /// What RDNA3 puts before the width.
    pub rdna3_name: &'static str,
}

const fn row(
    operation: Atomic,
    [narrow, wide, image_numbers]: [Numbers; 3],
    [name, rdna3_name]: [&'static str; 2],
) -> AtomicRow {
    AtomicRow { operation, numbers: [narrow, wide], image_numbers, name, rdna3_name }
}

#[rustfmt::skip]
pub static ATOMICS: [AtomicRow; 17] = [
    row(Swap, [[64, 48, 51], [96, 80, 65], [16, 15, 10]], ["swap", "swap_b"]),
    row(CompareSwap, [[65, 49, 52], [97, 81, 66], [17, 16, 11]], ["cmpswap", "cmpswap_b"]),
    row(Add, [[66, 50, 53], [98, 82, 67], [18, 17, 12]], ["add", "add_u"]),
    row(Subtract, [[67, 51, 54], [99, 83, 68], [19, 18, 13]], ["sub", "sub_u"]),
    row(SignedMin, [[68, 53, 56], [100, 85, 69], [20, 20, 14]], ["smin", "min_i"]),
    row(UnsignedMin, [[69, 54, 57], [101, 86, 70], [21, 21, 15]], ["umin", "min_u"]),
    row(SignedMax, [[70, 55, 58], [102, 87, 71], [22, 22, 16]], ["smax", "max_i"]),
    row(UnsignedMax, [[71, 56, 59], [103, 88, 72], [23, 23, 17]], ["umax", "max_u"]),
    row(And, [[72, 57, 60], [104, 89, 73], [24, 24, 18]], ["and", "and_b"]),
    row(Or, [[73, 58, 61], [105, 90, 74], [25, 25, 19]], ["or", "or_b"]),
    row(Xor, [[74, 59, 62], [106, 91, 75], [26, 26, 20]], ["xor", "xor_b"]),
    row(Increment, [[75, 60, 63], [107, 92, 76], [27, 27, 21]], ["inc", "inc_u"]),
    row(Decrement, [[76, 61, 64], [108, 93, 77], [28, 28, 22]], ["dec", "dec_u"]),
    row(FloatCompareSwap, [[NO, 62, 80], [NO, 94, NO], [NO, 29, NO]], ["fcmpswap", "cmpswap_f"]),
    row(FloatMin, [[NO, 63, 81], [NO, 95, NO], [NO, 30, NO]], ["fmin", "min_f"]),
    row(FloatMax, [[NO, 64, 82], [NO, 96, NO], [NO, 31, NO]], ["fmax", "max_f"]),
    row(FlushingFloatAdd, [[NO, NO, 86], [NO; 3], [NO; 3]], ["", "add_f"]),
];

impl Atomic {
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
            FlushingFloatAdd => FloatAdd.compute(old, data, second, wide, Mode(0)),
        }
    }
}
