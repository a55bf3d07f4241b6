//! An instruction's bits. A value that does not fit its field is never masked: it spoils the whole.

use std::ops::Range;

#[derive(Default)]
pub struct Fields {
    bits: u128,
    excess: u32,
}

impl Fields {
    #[inline(always)]
    pub fn put(&mut self, place: Range<u32>, value: impl Into<u32>) -> &mut Self {
        let value = value.into();
        self.excess |= value.unbounded_shr(place.end - place.start);
        self.bits |= u128::from(value) << place.start;
        self
    }

    #[inline(always)]
    pub fn flag(&mut self, bit: u32, value: impl Into<u32>) -> &mut Self {
        self.put(bit..bit + 1, value)
    }

    /// A field that counts in steps.
    #[inline(always)]
    pub fn put_steps(&mut self, place: Range<u32>, value: u32, step: u32) -> &mut Self {
        self.excess |= value % step;
        self.put(place, value / step)
    }

    #[inline(always)]
    pub fn finish(&self) -> Option<u128> {
        (self.excess == 0).then_some(self.bits)
    }
}
