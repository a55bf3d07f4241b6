//! Values that know which of their bits were never written.

use super::fault::{Checked, FaultKind};

pub const LANES: usize = 64;

pub fn field(word: u64, first: u32, width: u32) -> u32 {
    ((word >> first) & low_mask(width)) as u32
}

pub fn flag(word: u64, bit: u32) -> bool {
    (word >> bit) & 1 != 0
}

pub const fn low_mask(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

pub fn sign_extend(value: u64, width: u32) -> i64 {
    ((value << (64 - width)) as i64) >> (64 - width)
}

/// The positions of a mask's set bits, ascending.
#[inline]
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < LANES).then_some(lane)
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tracked {
    pub value: u64,
    pub undefined: u64,
}

impl Tracked {
    pub const NEVER_WRITTEN: Self = Self { value: 0xdead_beef, undefined: 0xffff_ffff };

    pub const fn known(value: u64) -> Self {
        Self { value, undefined: 0 }
    }

    /// Applies something that only moves, copies or clears bits.
    #[inline]
    pub fn map(self, rearrange: impl Fn(u64) -> u64) -> Self {
        Self { value: rearrange(self.value), undefined: rearrange(self.undefined) }
    }

    /// Replaces the bits of `mask` with those of `other`.
    #[inline]
    pub fn merge(self, other: Self, mask: u64) -> Self {
        Self {
            value: self.value & !mask | other.value & mask,
            undefined: self.undefined & !mask | other.undefined & mask,
        }
    }

    pub fn pair(low: Self, high: Self) -> Self {
        low.merge(high.map(|bits| bits << 32), u64::MAX << 32)
    }

    /// One bit, which a single defined one settles.
    pub fn any(self) -> Self {
        let settled = self.value & !self.undefined != 0 || self.undefined == 0;
        Self { value: u64::from(self.value != 0), undefined: u64::from(!settled) }
    }

    pub fn none(self) -> Self {
        let any = self.any();
        Self { value: any.value ^ 1, ..any }
    }

    pub fn require(self, kind: FaultKind, what: &str) -> Checked<u64> {
        if self.undefined != 0 {
            return Err(kind.because(format_args!("{what} comes from something never written")));
        }
        Ok(self.value)
    }
}

/// How undefined bits of the sources reach the result of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Any spoils all.
    Whole,
    /// Each result bit follows single bits of the sources, as in logic, shifts and selects.
    Bitwise,
    /// The same, and carries take them upwards.
    Upward,
}

pub type IntegerFunction = fn(i64, i64, i64) -> i64;

impl Flow {
    /// Finds the result's undefined bits by trying each source's undefined bits as zeros and as ones.
    pub fn undefined(self, function: impl Fn(i64, i64, i64) -> i64, sources: [Tracked; 3]) -> u64 {
        if sources.iter().all(|source| source.undefined == 0) {
            return 0;
        }
        if self == Self::Whole {
            return u64::MAX;
        }
        let attempt = |choice: u64| {
            let [a, b, c] = [0, 1, 2].map(|index| {
                let Tracked { value, undefined } = sources[index as usize];
                (if flag(choice, index) { value | undefined } else { value & !undefined }) as i64
            });
            function(a, b, c) as u64
        };
        let first = attempt(0);
        let varying = (1..8).fold(0, |varying, choice| varying | (attempt(choice) ^ first));
        if self == Self::Upward { varying | varying.wrapping_neg() } else { varying }
    }
}
