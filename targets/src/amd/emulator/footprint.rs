//! What RDNA's rules for clauses and hazards need to know of an instruction.

use super::bits::low_mask;
use super::operand::{NULL, Operand};
use super::scoreboard::Counts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorKind {
    Plain,
    Transcendental,
    Permlane,
    /// Holds how many of the registers that it reads are its two factors.
    Matrix(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// Global and scratch instructions too.
    Buffer,
    Flat,
    Image,
    Sampler,
    Ray,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
    Atomic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Scalar,
    Vector(VectorKind),
    ScalarLoad,
    Lds,
    Memory(Path, Direction),
    /// Of a vector cache.
    Invalidate,
    Export,
    /// Waits until so few VALU instructions are unfinished.
    ParameterLoad(u32),
    Wait(Counts),
    /// `s_waitcnt_depctr`, with its fields.
    DependencyWait(u64),
    /// Holds the length.
    Clause(u32),
    Nop,
    Sleep,
    Delay,
    ReleaseRegisters,
    End,
    Other,
}

#[derive(Clone)]
pub struct Footprint {
    pub unit: Unit,
    /// A bit for each scalar register. Only the ALUs fill these in.
    pub scalar_reads: u128,
    pub scalar_writes: u128,
    /// Those of the reads that give each lane one bit.
    pub mask_reads: u128,
    pub vector_reads: Vec<u16>,
    pub vector_writes: Vec<u16>,
}

pub fn scalar_set(first: u16, wide: bool) -> u128 {
    if first == NULL { 0 } else { u128::from(low_mask(1 + u32::from(wide))) << first }
}

impl Footprint {
    pub fn of(unit: Unit) -> Self {
        let (vector_reads, vector_writes) = Default::default();
        Self { unit, scalar_reads: 0, scalar_writes: 0, mask_reads: 0, vector_reads, vector_writes }
    }

    pub fn read(&mut self, operand: Operand, wide: bool) {
        match operand {
            Operand::Scalar(first) => self.scalar_reads |= scalar_set(first, wide),
            Operand::Vector(first) => self.vector_reads.extend(first..=first + u16::from(wide)),
            _ => {}
        }
    }

    pub fn reading(mut self, registers: impl IntoIterator<Item = u16>) -> Self {
        self.vector_reads.extend(registers);
        self
    }

    pub fn writing(mut self, registers: impl IntoIterator<Item = u16>) -> Self {
        self.vector_writes.extend(registers);
        self
    }
}
