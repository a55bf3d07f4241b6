//! Read-modify-write operations.

use super::bits::{Tracked, sign_extend};
use super::float;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    And,
    Or,
    Xor,
    Exchange,
    Increment,
    Decrement,
    Add,
    Subtract,
    SubtractFrom,
    SignedMax,
    SignedMin,
    UnsignedMax,
    UnsignedMin,
    /// The first operand is the value to compare with.
    CompareExchange,
    /// It returns the new value.
    Predecrement,
    FloatMax,
    FloatMin,
    FloatCompareExchange,
}

use Atomic::*;

impl Atomic {
    pub fn operands(self) -> usize {
        match self {
            Increment | Decrement | Predecrement => 0,
            CompareExchange | FloatCompareExchange => 2,
            _ => 1,
        }
    }

    /// What to store, and what to return. `operand` gives each of the operation's operands.
    pub fn apply(self, old: Tracked, operand: impl Fn(usize) -> Tracked, width: u32) -> (Tracked, Tracked) {
        let [first, second] =
            [0, 1].map(|index| if index < self.operands() { operand(index) } else { Tracked::default() });
        let undefined = match self {
            Exchange => first.undefined,
            _ if old.undefined | first.undefined | second.undefined != 0 => u64::MAX,
            _ => 0,
        };
        let new = Tracked { value: self.compute(old.value, first.value, second.value, width), undefined };
        (new, if self == Predecrement { new } else { old })
    }

    fn compute(self, old: u64, first: u64, second: u64, width: u32) -> u64 {
        let signed = |bits: &u64| sign_extend(*bits, width);
        let number = |bits: u64| float::widen(bits, width);
        let pick = |chosen: f64| if chosen.to_bits() == number(old).to_bits() { old } else { first };
        match self {
            And => old & first,
            Or => old | first,
            Xor => old ^ first,
            Exchange => first,
            Increment => old.wrapping_add(1),
            Decrement | Predecrement => old.wrapping_sub(1),
            Add => old.wrapping_add(first),
            Subtract => old.wrapping_sub(first),
            SubtractFrom => first.wrapping_sub(old),
            SignedMax => std::cmp::max_by_key(old, first, signed),
            SignedMin => std::cmp::min_by_key(old, first, signed),
            UnsignedMax => old.max(first),
            UnsignedMin => old.min(first),
            CompareExchange if old == first => second,
            FloatCompareExchange if number(old) == number(first) => second,
            CompareExchange | FloatCompareExchange => old,
            FloatMax => pick(float::max(number(old), number(first))),
            FloatMin => pick(float::min(number(old), number(first))),
        }
    }
}
