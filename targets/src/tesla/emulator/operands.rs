//! Reads fields and operands, and remembers which bits had a meaning.

use std::cell::Cell;

use super::instruction::{Address, Integer, Location, Operand, Source, Space};
use crate::emulation::bits::{field, low_mask};
use crate::emulation::fault::{Checked, FaultKind, illegal};
use crate::tesla::abi::{Interface, ProgramType};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Short,
    Immediate,
    Long,
}

pub struct Decoder<'a> {
    word: u64,
    pub form: Form,
    interface: &'a Interface,
    understood: Cell<u64>,
    /// The one address register goes to the first memory operand.
    has_addressed: Cell<bool>,
}

const SMALL_TYPES: [Integer; 4] =
    [Integer::unsigned(8), Integer::unsigned(16), Integer::signed(16), Integer::unsigned(32)];

impl<'a> Decoder<'a> {
    pub fn new(word: u64, form: Form, interface: &'a Interface) -> Self {
        Self { word, form, interface, understood: Cell::new(3), has_addressed: Cell::new(false) }
    }

    pub fn bits(&self, first: u32, width: u32) -> u32 {
        self.understood.set(self.understood.get() | low_mask(width) << first);
        field(self.word, first, width)
    }

    pub fn index(&self, first: u32, width: u32) -> usize {
        self.bits(first, width) as usize
    }

    pub fn bit(&self, position: u32) -> bool {
        self.bits(position, 1) != 0
    }

    pub fn finish(&self) -> Checked {
        match self.word & !self.understood.get() {
            0 => Ok(()),
            rest => Err(illegal(format_args!("the bits {rest:#018x} are unknown or not modelled"))),
        }
    }

    pub fn require_compute(&self, what: &str) -> Checked {
        match self.interface.program_type {
            ProgramType::Compute(_) => Ok(()),
            ProgramType::Fragment(_) => Err(illegal(format_args!("a fragment shader has no {what}"))),
        }
    }

    pub fn require_fragment(&self, what: &str) -> Checked {
        match self.interface.program_type {
            ProgramType::Compute(_) => Err(illegal(format_args!("a compute shader has no {what}"))),
            ProgramType::Fragment(_) => Ok(()),
        }
    }

    pub fn declared(&self, register: usize) -> Checked<usize> {
        let count = self.interface.registers;
        if register >= count as usize {
            return Err(FaultKind::RegisterOutOfRange
                .because(format_args!("$r{register} is past the {count} declared")));
        }
        Ok(register)
    }

    pub fn numbered(&self, number: usize, bits: u32) -> Checked<Operand> {
        if bits == 16 {
            self.declared(number / 2).map(|_| Operand::Half(number))
        } else {
            self.declared(number).map(Operand::Register)
        }
    }

    pub fn register(&self, first: u32, bits: u32) -> Checked<Operand> {
        self.numbered(self.index(first, if self.form == Form::Long { 7 } else { 6 }), bits)
    }

    /// Consecutive registers from the destination field.
    pub fn tuple(&self, count: u32) -> Checked<Operand> {
        let first = self.index(2, 7);
        if !first.is_multiple_of(count as usize) {
            return Err(
                FaultKind::MisalignedRegister.because(format_args!("{count} words start at $r{first}"))
            );
        }
        self.declared(first + count as usize - 1).map(|_| Operand::Register(first))
    }

    pub fn destination(&self, bits: u32) -> Checked<Operand> {
        match self.form == Form::Long && self.bit(35) {
            true if self.bits(2, 7) == 127 => Ok(Operand::Nowhere),
            true => Err(illegal("only vertex and geometry shaders have o[]")),
            false => self.register(2, bits),
        }
    }

    pub fn flags_destination(&self) -> Option<usize> {
        (self.form == Form::Long && self.bit(38)).then(|| self.index(36, 2))
    }

    pub fn checked_address_register(&self, number: usize) -> Checked<usize> {
        if number > 4 {
            return Err(FaultKind::RegisterOutOfRange.because(format_args!("there is no $a{number}")));
        }
        Ok(number)
    }

    pub fn address_register(&self) -> Checked<usize> {
        if self.has_addressed.replace(true) {
            return Ok(0);
        }
        let high = if self.form == Form::Long { self.index(34, 1) } else { 0 };
        self.checked_address_register(self.index(26, 2) | high << 2)
    }

    pub fn location(&self, space: Space, integer: Integer, offset: u32) -> Checked<Location> {
        if space == Space::Shared {
            self.require_compute("s[]")?;
        }
        Ok(Location { space, address: Address::Offset(self.address_register()?, offset), integer, word: 0 })
    }

    /// As `ld` and `st` name `c[]` and `s[]`: the offset counts elements, and reaches 64 KiB.
    pub fn far_location(&self, space: Space, integer: Integer) -> Checked<Location> {
        let scale = (integer.bits / 8).ilog2();
        self.location(space, integer, self.bits(9, 16 - scale) << scale)
    }

    pub fn small_type(&self, first: u32) -> Integer {
        SMALL_TYPES[self.index(first, 2)]
    }

    pub fn global(&self, first: u32, integer: Integer) -> Checked<Location> {
        self.require_compute("g[]")?;
        let address = Address::Register(self.declared(self.index(9, 7))?);
        Ok(Location { space: Space::Global(self.index(first, 4)), address, integer, word: 0 })
    }

    pub fn immediate(&self) -> Operand {
        Operand::Immediate(self.bits(16, 6) | self.bits(34, 26) << 6)
    }

    /// A register or `s[]`.
    pub fn first(&self, bits: u32) -> Checked<Operand> {
        let (selector, width) = if self.form == Form::Long { (53, 5) } else { (24, 4) };
        if !self.bit(selector) {
            return self.register(9, bits);
        }
        let integer = self.small_type(9 + width);
        self.location(Space::Shared, integer, self.bits(9, width) * integer.bits / 8).map(Operand::Memory)
    }

    /// A register, `c[]` or the immediate.
    pub fn second(&self, bits: u32) -> Checked<Operand> {
        match self.form {
            Form::Immediate => Ok(self.immediate()),
            _ if !self.bit(23) => self.register(16, bits),
            _ if field(self.word, 24, 1) != 0 => {
                Err(illegal("no instruction takes these two memory operands"))
            }
            Form::Short => self.constant(self.index(21, 1), self.bits(16, 5), bits),
            Form::Long => self.constant(self.index(54, 4), self.bits(16, 7), bits),
        }
    }

    /// A register or `c[]`. Without room for it, it is the destination.
    pub fn third(&self, bits: u32) -> Checked<Operand> {
        match self.form {
            Form::Long if self.bit(24) => self.constant(self.index(54, 4), self.bits(46, 7), bits),
            Form::Long => self.register(46, bits),
            _ => self.register(2, bits),
        }
    }

    /// A long addition keeps its second source where others keep the third.
    pub fn addend(&self, bits: u32) -> Checked<Operand> {
        if self.form == Form::Long { self.third(bits) } else { self.second(bits) }
    }

    fn constant(&self, buffer: usize, element: u32, bits: u32) -> Checked<Operand> {
        self.location(Space::Constant(buffer), Integer::unsigned(bits), element * bits / 8)
            .map(Operand::Memory)
    }

    /// A flag whose place depends on the form.
    pub fn either(&self, narrow: u32, long: u32) -> bool {
        self.bit(if self.form == Form::Long { long } else { narrow })
    }

    pub fn negated(&self, operand: Operand, narrow: u32, long: u32) -> Source {
        Source { flipped: u32::from(self.either(narrow, long)) << 31, ..operand.into() }
    }

    /// With the bits that take a float's magnitude and then negate it.
    pub fn modified(&self, operand: Operand, absolute: u32, negate: u32) -> Source {
        Source { operand, cleared: self.bits(absolute, 1) << 31, flipped: self.bits(negate, 1) << 31 }
    }

    pub fn inverted(&self, operand: Operand, narrow: u32, long: u32) -> Source {
        Source { flipped: u32::from(self.either(narrow, long)).wrapping_neg(), ..operand.into() }
    }
}
