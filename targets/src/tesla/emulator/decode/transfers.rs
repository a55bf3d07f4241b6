//! Moves, memory accesses, interpolation and texture instructions.

use super::super::arithmetic::Operation;
use super::super::instruction::{
    Action, Address, Calculation, Integer, Operand, Sampling, Source, Space, TextureAccess, TextureOperation,
};
use super::super::operands::{Decoder, Form};
use crate::emulation::atomic::Atomic;
use crate::emulation::bits::sign_extend;
use crate::emulation::fault::{Checked, illegal, unknown_opcode};

fn copy(to: Operand, from: Operand) -> Action {
    Action::Move { to, from, count: 1, quad_lanes: 15 }
}

impl Decoder<'_> {
    pub(super) fn special_move(&self) -> Checked<Action> {
        Ok(match self.minor() {
            1 => copy(self.register(2, 32)?, Operand::Flags(self.index(44, 2))),
            2 => copy(self.register(2, 32)?, Operand::Address(self.address_register()?)),
            3 if self.bits(46, 4) == 8 => {
                self.require_fragment("$sampleid")?;
                copy(self.register(2, 32)?, Operand::SampleId)
            }
            5 => copy(Operand::Flags(self.implied_flags()), self.register(9, 32)?),
            6 => self.to_address(Operation::ShiftLeft(32), self.first(32)?, self.bits(16, 4))?,
            7 => {
                let bits = if self.bit(54) { 8 } else { self.width() };
                let to = self.far_location(Space::Shared, Integer::unsigned(bits))?;
                let from = self.register(46, if self.bit(53) { 32 } else { 16 })?;
                if bits == 32 && self.bit(55) {
                    Action::StoreAndUnlock { to, from }
                } else {
                    copy(Operand::Memory(to), from)
                }
            }
            minor => return Err(unknown_opcode("special move", minor)),
        })
    }

    /// Of an instruction that writes flags whatever their enabling bit says.
    fn implied_flags(&self) -> usize {
        self.index(36, 3) & 3
    }

    fn to_address(&self, operation: Operation, from: Operand, constant: u32) -> Checked<Action> {
        let to = match self.checked_address_register(self.index(2, 3))? {
            0 => Operand::Nowhere,
            number => Operand::Address(number),
        };
        let sources = [from, Operand::Immediate(constant), Operand::Nowhere].map(Source::from);
        Ok(Action::Calculate(Calculation { operation, to, flags: None, sources }))
    }

    pub(super) fn plain_move(&self) -> Checked<Action> {
        let bits = self.width();
        if self.form == Form::Immediate {
            return Ok(copy(self.numbered(self.index(2, 7), bits)?, self.immediate()));
        }
        let to = self.destination(bits)?;
        Ok(match self.minor() {
            0 => {
                // Which unit does the move makes no difference.
                self.either(17, 57);
                let quad_lanes = if self.form == Form::Long { self.bits(46, 4) } else { 15 };
                Action::Move { to, from: self.first(bits)?, count: 1, quad_lanes }
            }
            1 => {
                let from = self.far_location(Space::Constant(self.index(54, 4)), self.small_type(46))?;
                copy(to, Operand::Memory(from))
            }
            2 => match self.far_location(Space::Shared, self.small_type(46))? {
                from if from.integer.bits == 32 && self.bit(55) => {
                    Action::LoadAndLock { to, from, flags: self.implied_flags() }
                }
                from => copy(to, Operand::Memory(from)),
            },
            minor => return Err(unknown_opcode("move", minor)),
        })
    }

    pub(super) fn memory_access(&self) -> Checked<Action> {
        let minor = self.minor();
        if minor == 1 {
            let from = Operand::Address(self.address_register()?);
            return self.to_address(Operation::ADD, from, self.bits(9, 16));
        } else if minor >= 6 {
            return self.atomic(minor);
        }
        let integer = match self.bits(53, 3) {
            size @ 0..4 => Integer { bits: 8 << (size / 2), is_signed: size % 2 == 1 },
            size @ 4..7 => Integer::unsigned([64, 128, 32][size as usize - 4]),
            size => return Err(unknown_opcode("access size", size)),
        };
        let count = integer.bits.div_ceil(32);
        let memory = Operand::Memory(match minor {
            2 | 3 => self.location(Space::Local, integer, self.bits(9, 16))?,
            _ => self.global(16, integer)?,
        });
        let registers = self.tuple(count)?;
        let (to, from) = if minor.is_multiple_of(2) { (registers, memory) } else { (memory, registers) };
        Ok(Action::Move { to, from, count, quad_lanes: 15 })
    }

    fn atomic(&self, minor: u32) -> Checked<Action> {
        let (opcode, returns) = (self.bits(34, 4), minor == 7);
        let update = match (opcode, self.bits(53, 3)) {
            (0, 6 | 7) => Atomic::Add,
            (1, 6) if returns => Atomic::Exchange,
            (2, 6) if returns => Atomic::CompareExchange,
            (6, 6) => Atomic::UnsignedMax,
            (6, 7) => Atomic::SignedMax,
            (7, 6) => Atomic::UnsignedMin,
            (7, 7) => Atomic::SignedMin,
            (10, 6) => Atomic::And,
            (11, 6) => Atomic::Or,
            (12, 6) => Atomic::Xor,
            _ => return Err(unknown_opcode("atomic, of this size,", opcode)),
        };
        let (data, integer) = (self.register(2, 32)?, Integer::unsigned(32));
        let (old, place, operand) = if returns {
            (data, self.global(23, integer)?, self.register(16, 32)?)
        } else {
            (Operand::Nowhere, self.global(16, integer)?, data)
        };
        let new = if opcode == 2 { self.register(46, 32)? } else { Operand::Nowhere };
        Ok(Action::Atomic { old, place, update, operands: [operand, new] })
    }

    pub(super) fn interpolation(&self) -> Checked<Action> {
        self.require_fragment("v[]")?;
        let (to, input) =
            (self.register(2, 32)?, Address::Offset(self.address_register()?, 4 * self.bits(16, 8)));
        if self.either(8, 50) {
            return Ok(Action::Interpolate { to, input, place: Sampling::Flat, factor: None });
        }
        let place = if self.either(24, 48) { Sampling::Centroid } else { Sampling::Center };
        let factor =
            self.either(25, 49).then(|| self.register(9, 32)).transpose()?.map(|factor| {
                if self.form == Form::Long { self.negated(factor, 58, 58) } else { factor.into() }
            });
        Ok(Action::Interpolate { to, input, place, factor })
    }

    pub(super) fn texture_access(&self) -> Checked<TextureAccess> {
        use TextureOperation::{AtLevel, Biased, Fetch, Gather, Implicit, PrepareCube, QueryLevel, Size};
        let (minor, is_cube) = (self.minor(), self.bit(27));
        let operation = match (minor, self.bit(24)) {
            (0, false) => Implicit,
            (0, true) if !is_cube => Fetch,
            (1, false) => Biased,
            (2, false) => AtLevel,
            (3, false) => match (self.bits(48, 4), is_cube) {
                (0, false) => Size,
                (1, true) => PrepareCube,
                (2, _) => QueryLevel,
                (query, _) => return Err(unknown_opcode("texture query", query)),
            },
            (4, true) => Gather,
            _ => return Err(unknown_opcode("texture", minor)),
        };
        if matches!(operation, Implicit | Biased | QueryLevel) {
            self.require_fragment("implicit derivatives")?;
        }
        let (first_register, channels) = (self.index(2, 7), self.bits(25, 2) | self.bits(46, 2) << 2);
        let arguments = if operation == Size { 1 } else { self.index(22, 2) + 1 };
        self.declared(first_register + arguments.max(channels.count_ones() as usize) - 1)?;
        if channels == 0 {
            return Err(illegal("the mask has no channel"));
        }
        let has_offset = !is_cube && minor != 3;
        let offset = [56, 52, 48]
            .map(|first| if has_offset { sign_extend(self.bits(first, 4).into(), 4) as i32 } else { 0 });
        // With or without `deriv`, the whole quad's registers are read.
        self.bit(35);
        let (texture, sampler, skips_helpers) = (self.index(9, 8), self.index(17, 5), self.bit(34));
        Ok(TextureAccess {
            operation,
            is_cube,
            skips_helpers,
            texture,
            sampler,
            first_register,
            arguments,
            channels,
            offset,
        })
    }
}
