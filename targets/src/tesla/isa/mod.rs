//! Tesla's instructions, as selection spells them in the IR and as the encoder takes them.
//!
//! An instruction's operands are its result, if it has one, and then one for each slot of its row.
//! Its immediate is its [`Form`].

mod encode;
mod opcodes;
mod print;

use shoal_components::{Operand, OperandKind, Origin};

pub use self::opcodes::{Field, OPCODE_INFOS, Opcode, Slot};
pub use self::print::explain;

/// How many words of a `c[]` space an arithmetic instruction can name.
pub const CONSTANT_REACH: u32 = 128;

/// A function of a flag register. `set` takes the same four bits: less, equal, greater and unordered.
pub mod condition {
    pub const LESS: u32 = 1;
    pub const EQUAL: u32 = 2;
    pub const GREATER: u32 = 4;
    pub const UNORDERED: u32 = 8;
    pub const ALWAYS: u32 = 15;
    /// Those that test the bits of a flag register one by one, from the lowest.
    pub const BITS: [u32; 4] = [EQUAL | UNORDERED, 0x13, 0x11, 0x10];
}

/// The operations of `red` and of the atomics that return a word. [`SIGNED`](atomic::SIGNED) adds to the extremes.
pub mod atomic {
    pub const ADD: u32 = 0;
    pub const MAXIMUM: u32 = 6;
    pub const MINIMUM: u32 = 7;
    pub const AND: u32 = 10;
    pub const OR: u32 = 11;
    pub const XOR: u32 = 12;
    pub const SIGNED: u32 = 16;
}

pub mod rounding {
    pub const NEAREST: u32 = 0;
    pub const DOWN: u32 = 1;
    pub const UP: u32 = 2;
    pub const TO_ZERO: u32 = 3;
}

/// `quadop`'s sources beyond a quad's four lanes, and what a lane does with the one it takes and its own.
pub mod quad {
    pub const ACROSS: u32 = 4;
    pub const DOWN: u32 = 5;
    pub const ADD: u32 = 0;
    pub const OWN_MINUS_TAKEN: u32 = 1;
    pub const TAKEN_MINUS_OWN: u32 = 2;
    pub const OWN: u32 = 3;

    pub fn operations(of_lane: impl Fn(u32) -> u32) -> u32 {
        (0..4).fold(0, |earlier, lane| earlier << 2 | of_lane(lane))
    }
}

/// In a texture instruction's [`Field::Shape`], in place of three offsets of four bits.
pub const CUBE: u32 = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Predicate {
    pub flag: u8,
    pub condition: u8,
}

impl Predicate {
    pub const ALWAYS: Self = Self::new(0, condition::ALWAYS);

    pub const fn new(flag: u8, condition: u32) -> Self {
        Self { flag, condition: condition as u8 }
    }

    /// Where the result that set the flags was not zero.
    pub const fn holds(flag: u8) -> Self {
        Self::new(flag, condition::LESS | condition::GREATER)
    }

    pub fn inverted(self) -> Self {
        Self { condition: self.condition ^ condition::ALWAYS as u8, ..self }
    }
}

/// What an instruction does beside its operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub predicate: Predicate,
    /// The flag register that takes the result's sign, and whether it is zero.
    pub sets_flag: Option<u8>,
    /// The address register that adds to its memory operand. `$a0` is zero.
    pub address: u8,
    /// A bit for each 16-bit source that is the high half of its register.
    pub high_halves: u8,
    pub saturates: bool,
    pub rounds_to_zero: bool,
}

impl Form {
    pub const PLAIN: Self = Self {
        predicate: Predicate::ALWAYS,
        sets_flag: None,
        address: 0,
        high_halves: 0,
        saturates: false,
        rounds_to_zero: false,
    };

    pub fn under(predicate: Predicate) -> Self {
        Self { predicate, ..Self::PLAIN }
    }

    pub fn setting(flag: u8) -> Self {
        Self { sets_flag: Some(flag), ..Self::PLAIN }
    }

    /// The short and the immediate encodings have no room for more.
    #[inline]
    pub fn is_compact(self) -> bool {
        self.predicate == Predicate::ALWAYS
            && self.sets_flag.is_none()
            && self.address == 0
            && !self.rounds_to_zero
    }

    /// A plain form is 0.
    #[inline]
    pub fn packed(self) -> u32 {
        let Self { predicate, sets_flag, address, high_halves, saturates, rounds_to_zero } = self;
        u32::from_le_bytes([
            predicate.inverted().condition | predicate.flag << 5,
            sets_flag.map_or(0, |flag| flag + 1),
            address,
            high_halves | u8::from(saturates) << 2 | u8::from(rounds_to_zero) << 3,
        ])
    }

    #[inline]
    pub fn unpacked(immediate: u32) -> Self {
        let [predicate, flag, address, rest] = immediate.to_le_bytes();
        Self {
            predicate: Predicate { flag: predicate >> 5, condition: predicate & 31 }.inverted(),
            sets_flag: flag.checked_sub(1),
            address,
            high_halves: rest & 3,
            saturates: rest & 4 != 0,
            rounds_to_zero: rest & 8 != 0,
        }
    }
}

/// Operands that name registers of the hardware count from 0, and the words of `c[]` from here.
const FIRST_CONSTANT: u32 = 1 << 20;

pub const fn register(number: u32) -> Operand {
    Operand { width: 1, ..Operand::new(OperandKind::Register, number) }
}

pub const fn constant(space: u32, offset: u16) -> Operand {
    register(FIRST_CONSTANT | space << 16 | offset as u32)
}

/// The space and the byte offset of a word of `c[]`.
#[inline]
pub fn as_constant(operand: Operand) -> Option<(u32, u32)> {
    (operand.kind == OperandKind::Register && operand.payload >= FIRST_CONSTANT)
        .then_some((operand.payload >> 16 & 15, operand.payload & 0xffff))
}

#[inline]
pub fn as_literal(operand: Operand) -> Option<u32> {
    (operand.kind == OperandKind::Literal).then_some(operand.payload)
}

/// What a long instruction can do as well.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    None,
    /// The lanes end behind it.
    Exit,
    /// The lanes of the last `joinat` wait for each other ahead of it.
    Join,
}

/// One instruction of final code. A jump's target is the number of a [`Opcode::Label`].
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'b> {
    pub opcode: Opcode,
    pub form: Form,
    pub mark: Mark,
    pub is_short: bool,
    pub result: Option<Operand>,
    pub sources: &'b [Operand],
    pub origin: Origin,
}

impl Instruction<'_> {
    #[inline]
    pub fn bytes(&self) -> u32 {
        match self.opcode {
            Opcode::Label => 0,
            _ if self.is_short => 4,
            _ => 8,
        }
    }

    /// Its literal of 32 bits leaves no room for a predicate, a flag or a mark.
    #[inline]
    pub fn has_immediate(&self) -> bool {
        self.opcode.row().immediate.is_some_and(|position| as_literal(self.sources[position]).is_some())
    }
}
