//! From the 128 bits of a native instruction to an [`Instruction`].

use super::instruction::Opcode::*;
use super::instruction::{
    Action, Branch, Calculation, Combination, Condition, Descriptor, File, Instruction, Opcode, Operand,
    Place, Predicate, REGISTER_BYTES, Region, Type,
};
use crate::emulation::bits::{low_mask, sign_extend};
use crate::emulation::fault::{Checked, illegal};

const ARCHITECTURE_FILE: usize = 0;
const GENERAL_FILE: usize = 1;
const IMMEDIATE_FILE: usize = 3;
const MATH: usize = 0x38;
const THREAD_SWITCH: usize = 2;

#[rustfmt::skip]
const OPCODES: [(usize, Opcode); 48] = [
    (0x01, Move), (0x02, Select), (0x04, Not), (0x05, And), (0x06, Or), (0x07, Xor), (0x08, ShiftRight),
    (0x09, ShiftLeft), (0x0c, ArithmeticShift), (0x10, Compare), (0x11, CompareNan),
    (0x12, ConditionalSelect), (0x17, ReverseBits), (0x18, ExtractField), (0x19, FieldMask),
    (0x1a, InsertField), (0x20, Jump), (0x22, If), (0x24, Else), (0x25, EndIf), (0x27, While), (0x28, Break),
    (0x29, Continue), (0x2a, Halt), (0x2e, Goto), (0x2f, Join), (0x30, Wait), (0x31, Opcode::Send),
    (0x33, SplitSend), (0x40, Add), (0x41, Multiply), (0x42, Average), (0x43, Fraction), (0x44, RoundUp),
    (0x45, RoundDown), (0x46, RoundEven), (0x47, RoundToZero), (0x48, MultiplyAccumulate),
    (0x49, MultiplyHigh), (0x4a, LeadingZeros), (0x4b, FirstBitHigh), (0x4c, FirstBitLow), (0x4d, CountBits),
    (0x4e, AddCarry), (0x4f, SubtractBorrow), (0x5b, MultiplyAdd), (0x5c, Interpolate), (0x7e, Nothing),
];

#[rustfmt::skip]
const MATH_FUNCTIONS: [(usize, Opcode); 12] = [
    (1, Reciprocal), (2, Logarithm), (3, Exponential), (4, Root), (5, InverseRoot), (6, Sine), (7, Cosine),
    (9, Divide), (10, Power), (11, QuotientAndRemainder), (12, Quotient), (13, Remainder),
];

#[rustfmt::skip]
const CONDITIONS: [(usize, Condition); 7] = [
    (1, Condition::Equal), (2, Condition::NotEqual), (3, Condition::Greater), (4, Condition::GreaterOrEqual),
    (5, Condition::Less), (6, Condition::LessOrEqual), (9, Condition::Unordered),
];

const REGISTER_TYPES: [Type; 11] =
    [Type::Ud, Type::D, Type::Uw, Type::W, Type::Ub, Type::B, Type::Df, Type::F, Type::Uq, Type::Q, Type::Hf];
/// Codes 4 to 6 are the packed vectors.
#[rustfmt::skip]
const IMMEDIATE_TYPES: [Type; 12] = [
    Type::Ud, Type::D, Type::Uw, Type::W, Type::Uw, Type::F, Type::W, Type::F, Type::Uq, Type::Q, Type::Df,
    Type::Hf,
];
const THREE_SOURCE_TYPES: [Type; 5] = [Type::F, Type::D, Type::Ud, Type::Df, Type::Hf];

fn look_up<T: Copy>(table: &[(usize, T)], code: usize, what: &str) -> Checked<T> {
    let row = table.iter().find(|row| row.0 == code);
    row.map(|row| row.1).ok_or_else(|| illegal(format_args!("{what} {code:#x} is unknown or not modelled")))
}

fn type_of(table: &[Type], code: usize) -> Checked<Type> {
    table.get(code).copied().ok_or_else(|| illegal(format_args!("type {code} is reserved")))
}

/// Strides are 0 or a power of two.
fn stride(code: usize) -> usize {
    (1 << code) >> 1
}

fn register(file: usize, number: usize, subregister: usize) -> Checked<Place> {
    let direct = |file| Ok(Place::Direct(file, subregister));
    match (file, number) {
        (GENERAL_FILE, _) => Ok(Place::Direct(File::General, number * REGISTER_BYTES + subregister)),
        (ARCHITECTURE_FILE, 0x00) => Ok(Place::Null),
        (ARCHITECTURE_FILE, 0x10) => direct(File::Address),
        (ARCHITECTURE_FILE, 0x20 | 0x21) => Ok(Place::Accumulator(number % 2 * REGISTER_BYTES + subregister)),
        (ARCHITECTURE_FILE, 0x30 | 0x31) if subregister < 4 => {
            Ok(Place::Direct(File::Flag, number % 2 * 4 + subregister))
        }
        (ARCHITECTURE_FILE, 0x40) => direct(File::ChannelEnable),
        (ARCHITECTURE_FILE, 0x70) => direct(File::State),
        (ARCHITECTURE_FILE, 0x80) => direct(File::Control),
        _ => Err(illegal(format_args!("register {number:#x} of file {file} is unknown or not modelled"))),
    }
}

#[derive(Clone, Copy)]
pub struct Encoding(pub u128);

impl Encoding {
    fn bits(self, first: u32, width: u32) -> usize {
        ((self.0 >> first) as u64 & low_mask(width)) as usize
    }

    fn bit(self, position: u32) -> bool {
        self.bits(position, 1) != 0
    }

    fn dword(self, index: u32) -> u32 {
        (self.0 >> (32 * index)) as u32
    }

    fn is_align16(self) -> bool {
        self.bit(8)
    }

    pub fn opcode(self) -> Checked<Opcode> {
        match self.bits(0, 7) {
            MATH => look_up(&MATH_FUNCTIONS, self.bits(24, 4), "math function"),
            code => look_up(&OPCODES, code, "opcode"),
        }
    }

    pub fn describe(self) -> String {
        let [first, second, third, fourth] = [0, 1, 2, 3].map(|index| self.dword(index));
        let mnemonic = self.opcode().map_or("?", Opcode::mnemonic);
        format!("{mnemonic} [{first:08x} {second:08x} {third:08x} {fourth:08x}]")
    }

    pub fn decode(self) -> Checked<Instruction> {
        if self.bit(29) {
            return Err(illegal("compacted instructions are not modelled"));
        }
        let opcode = self.opcode()?;
        if self.is_align16() != (opcode.sources() == 3) {
            return Err(illegal("three-source instructions must be Align16, and no others are modelled so"));
        }
        let action = match opcode {
            Nothing => Action::Nothing,
            Wait if self.bits(69, 8) == 0x90 && self.bits(64, 5) == 0 => Action::Wait,
            Wait => return Err(illegal("only n0.0 is ever notified")),
            Opcode::Send | SplitSend => Action::Send(self.send(opcode)?),
            _ if opcode.sources() == 0 => Action::Branch(self.branch(opcode)?),
            _ => Action::Calculate(Box::new(self.calculation(opcode)?)),
        };
        Ok(Instruction {
            opcode,
            size: 1 << self.bits(21, 3),
            first_channel: 4 * self.bits(11, 3),
            ignores_mask: self.bit(34),
            predicate: self.predicate()?,
            flag: self.bits(32, 2),
            action,
        })
    }

    fn predicate(self) -> Checked<Option<Predicate>> {
        let combination = match (self.bits(16, 4), self.is_align16()) {
            (0, _) => return Ok(None),
            (1, _) => Combination::Any(1),
            (2, false) => Combination::AnyVertical,
            (3, false) => Combination::AllVertical,
            (code @ (6 | 7), true) | (code @ 4..=13, false) => {
                let group = 1 << (code / 2 - 1);
                if code % 2 == 0 { Combination::Any(group) } else { Combination::All(group) }
            }
            (code, _) => return Err(illegal(format_args!("predicate {code} is reserved or not modelled"))),
        };
        Ok(Some(Predicate { combination, is_inverted: self.bit(20) }))
    }

    fn branch(self, opcode: Opcode) -> Checked<Branch> {
        if opcode == Jump && self.bits(89, 2) != IMMEDIATE_FILE {
            return Err(illegal("a jump by a register is not modelled"));
        }
        let (thread_target, channel_target) = (self.dword(3) as i32, self.dword(2) as i32);
        Ok(Branch { thread_target, channel_target, has_branch_control: self.bit(28) })
    }

    fn send(self, opcode: Opcode) -> Checked<super::instruction::Send> {
        let general = |file, number| match register(file, number, 0)? {
            Place::Null => Ok(None),
            Place::Direct(File::General, _) => Ok(Some(number)),
            _ => Err(illegal("a message's operands must be general registers or null")),
        };
        if self.bit(63) || self.bit(79) {
            return Err(illegal("a message with indirect operands is not modelled"));
        }
        let choose = |is_indirect, dword, immediate| match is_indirect {
            true => Descriptor::Indirect(dword),
            false => Descriptor::Immediate(immediate as u32),
        };
        let (function, first) = (self.bits(24, 4), self.bits(69, 8));
        let (destination_file, payloads, is_indirect, extended_descriptor) = if opcode == SplitSend {
            let extended = choose(self.bit(61), self.bits(80, 3), function | self.bits(64, 4) << 6);
            let second = general(self.bits(36, 1), self.bits(44, 8))?;
            (self.bits(35, 1), [Some(first), second], self.bit(77), extended)
        } else {
            let payloads = [general(self.bits(41, 2), first)?, None];
            (self.bits(35, 2), payloads, self.bits(89, 2) != IMMEDIATE_FILE, choose(false, 0, function))
        };
        Ok(super::instruction::Send {
            destination: general(destination_file, self.bits(53, 8))?,
            payloads,
            descriptor: choose(is_indirect, 0, self.bits(96, 31)),
            extended_descriptor,
            ends_thread: self.bit(127),
        })
    }

    fn calculation(self, opcode: Opcode) -> Checked<Calculation> {
        let condition = match self.bits(24, 4) {
            code if code == 0 || opcode.is_math() => None,
            code => Some(look_up(&CONDITIONS, code, "conditional modifier")?),
        };
        let source = |index| if self.is_align16() { self.align16_source(index) } else { self.source(index) };
        let (destination, write_mask) =
            if self.is_align16() { self.align16_destination()? } else { (self.destination()?, u32::MAX) };
        Ok(Calculation {
            destination,
            sources: (0..opcode.sources() as u32).map(source).collect::<Checked<_>>()?,
            condition,
            saturates: self.bit(31),
            writes_accumulator: self.bit(28),
            write_mask,
            switches_thread: self.bits(14, 2) == THREAD_SWITCH,
        })
    }

    /// `first` is where the operand's subregister begins. The displacement's sign lies apart from the rest.
    fn place(self, file: usize, first: u32, sign: u32) -> Checked<Place> {
        if !self.bit(first + 15) {
            return register(file, self.bits(first + 5, 8), self.bits(first, 5));
        }
        if file != GENERAL_FILE {
            return Err(illegal("only general registers can be addressed indirectly"));
        }
        let displacement = sign_extend((self.bits(first, 9) | self.bits(sign, 1) << 9) as u64, 10) as i32;
        Ok(Place::Indirect { subregister: self.bits(first + 9, 4), displacement })
    }

    fn destination(self) -> Checked<Operand> {
        let (place, kind) =
            (self.place(self.bits(35, 2), 48, 47)?, type_of(&REGISTER_TYPES, self.bits(37, 4))?);
        Ok(Operand::new(place, kind, Region::strided(stride(self.bits(61, 2)))))
    }

    fn source(self, index: u32) -> Checked<Operand> {
        let (file_position, first, sign) = if index == 0 { (41, 64, 95) } else { (89, 96, 121) };
        let (file, type_code) = (self.bits(file_position, 2), self.bits(file_position + 2, 4));
        if file == IMMEDIATE_FILE {
            return self.immediate(type_code);
        }
        let vertical = match self.bits(first + 21, 4) {
            code @ 0..=6 => Some(stride(code)),
            15 => None,
            code => return Err(illegal(format_args!("vertical stride {code} is reserved"))),
        };
        let (width, horizontal) = (1 << self.bits(first + 18, 3), stride(self.bits(first + 16, 2)));
        let (place, kind) = (self.place(file, first, sign)?, type_of(&REGISTER_TYPES, type_code)?);
        let operand = Operand::new(place, kind, Region { vertical, width, horizontal });
        Ok(Operand { absolute: self.bit(first + 13), negate: self.bit(first + 14), ..operand })
    }

    fn immediate(self, type_code: usize) -> Checked<Operand> {
        let (kind, last) = (type_of(&IMMEDIATE_TYPES, type_code)?, self.dword(3));
        let place = match kind.size() {
            _ if (4..=6).contains(&type_code) => Place::Packed(last),
            8 => Place::Immediate((self.0 >> 64) as u64),
            2 if last >> 16 != last & 0xffff => {
                return Err(illegal("a 16-bit immediate must fill both words"));
            }
            _ => Place::Immediate(u64::from(last) & kind.mask()),
        };
        Ok(Operand::new(place, kind, Region::SCALAR))
    }

    fn align16_destination(self) -> Checked<(Operand, u32)> {
        let kind = type_of(&THREE_SOURCE_TYPES, self.bits(46, 3))?;
        let place = register(GENERAL_FILE, self.bits(56, 8), 4 * self.bits(53, 3))?;
        let write_mask = match (kind, self.bits(49, 4) as u32) {
            (Type::Df, mask @ (0b0011 | 0b1100 | 0b1111)) => (mask >> 1 & 3) * 0x5555_5555,
            (Type::Df, _) => return Err(illegal("the write mask splits a double")),
            (_, mask) => mask * 0x1111_1111,
        };
        Ok((Operand::new(place, kind, Region::strided(1)), write_mask))
    }

    fn align16_source(self, index: u32) -> Checked<Operand> {
        let first = 64 + 21 * index;
        let kind = match type_of(&THREE_SOURCE_TYPES, self.bits(43, 3))? {
            Type::F | Type::Hf if index > 0 => {
                if self.bit(37 - index) {
                    Type::Hf
                } else {
                    Type::F
                }
            }
            kind => kind,
        };
        let subregister = 4 * self.bits(first + 9, 3) + 2 * self.bits(first + 20, 1);
        let place = register(GENERAL_FILE, self.bits(first + 12, 8), subregister)?;
        let is_replicated = self.bit(first);
        let mut operand =
            Operand::new(place, kind, if is_replicated { Region::SCALAR } else { Region::strided(1) });
        (operand.absolute, operand.negate) = (self.bit(37 + 2 * index), self.bit(38 + 2 * index));
        if is_replicated {
            return Ok(operand);
        }
        // A double takes two of the four selectors, which name its dwords.
        let swizzle = [0, 1, 2, 3].map(|selector| self.bits(first + 1 + 2 * selector, 2));
        if kind == Type::Df && swizzle.chunks(2).any(|pair| pair[0] % 2 != 0 || pair[1] != pair[0] + 1) {
            return Err(illegal("the swizzle splits a double"));
        }
        operand.steps = std::array::from_fn(|channel| match kind {
            Type::Df => channel / 2 * 16 + swizzle[channel % 2 * 2] * 4,
            _ => (channel / 4 * 4 + swizzle[channel % 4]) * kind.size(),
        } as u16);
        Ok(operand)
    }
}
