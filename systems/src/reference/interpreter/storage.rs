//! Bytes that remember the error and the doubt of what was stored in them.

use super::Purpose;
use super::cell::{ARBITRARY_BYTE, Cell, Doubt};
use super::races::History;
use crate::reference::environment::{read_scalar, write_scalar};

/// What is known of the scalar that a byte is part of.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Mark {
    pub error: f32,
    pub doubt: Doubt,
    pub loose_bits: bool,
    pub is_float: bool,
    /// The scalar's bytes; 0 where nothing was stored.
    pub size: u8,
}

impl Mark {
    const UNWRITTEN: Self =
        Self { error: 0.0, doubt: Doubt::Undefined, loose_bits: false, is_float: false, size: 0 };

    #[inline]
    pub fn cell(self, bits: u64) -> Cell {
        Cell { bits, error: self.error, layout: 0, doubt: self.doubt, loose_bits: self.loose_bits }
    }
}

#[derive(Default)]
pub(super) struct Storage {
    pub bytes: Vec<u8>,
    /// As far as the last byte that was marked.
    pub marks: Vec<Mark>,
    /// As far as the last byte whose use was recorded.
    histories: Vec<History>,
    keeps_marks: bool,
}

impl Storage {
    pub fn holding(bytes: Vec<u8>, purpose: Purpose) -> Self {
        Self { bytes, keeps_marks: purpose == Purpose::Observe, ..Self::default() }
    }

    pub fn undefined(size: usize) -> Self {
        let bytes = vec![ARBITRARY_BYTE; size];
        Self { marks: vec![Mark::UNWRITTEN; size], ..Self::holding(bytes, Purpose::Observe) }
    }

    pub fn forget(&mut self, range: std::ops::Range<usize>) {
        self.bytes[range.clone()].fill(ARBITRARY_BYTE);
        self.marks[range].fill(Mark::UNWRITTEN);
    }

    /// Takes whatever is defined as exact.
    pub fn trust(&mut self) {
        for mark in self.marks.iter_mut().filter(|mark| mark.doubt != Doubt::Undefined) {
            *mark = Mark { is_float: mark.is_float, size: mark.size, ..Mark::default() };
        }
    }

    #[inline]
    pub fn load(&self, offset: usize, size: usize) -> Cell {
        let bits = read_scalar(&self.bytes, offset, size).unwrap_or(0);
        let marks = self.marks.get(offset..self.marks.len().min(offset + size)).unwrap_or_default();
        match marks {
            [first, rest @ ..] if first.size == size as u8 && rest.iter().all(|mark| mark == first) => {
                first.cell(bits)
            }
            _ => marks.iter().fold(Cell::exact(bits), |cell, mark| cell.doubted(mark.cell(0).bit_doubt())),
        }
    }

    /// The scalar lies within the bytes.
    #[inline]
    pub fn store(&mut self, offset: usize, size: usize, cell: Cell, is_float: bool) {
        write_scalar(&mut self.bytes, offset, size, cell.bits);
        if self.keeps_marks {
            let Cell { error, doubt, loose_bits, .. } = cell;
            let mark = Mark { error, doubt, loose_bits, is_float, size: size as u8 };
            grown(&mut self.marks, offset, size).fill(mark);
        }
    }

    pub fn histories(&mut self, bytes: std::ops::Range<usize>) -> &mut [History] {
        grown(&mut self.histories, bytes.start, bytes.len())
    }
}

#[inline]
fn grown<T: Copy + Default>(entries: &mut Vec<T>, offset: usize, size: usize) -> &mut [T] {
    if entries.len() < offset + size {
        entries.resize(offset + size, T::default());
    }
    &mut entries[offset..offset + size]
}
