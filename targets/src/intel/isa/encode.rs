//! The 128 bits of an instruction. Fields that the hardware ignores hold what iga puts there.

use super::*;

pub const INSTRUCTION_BYTES: usize = 16;

const GENERAL_FILE: u32 = 1;
const IMMEDIATE_FILE: u32 = 3;
const INSTRUCTION_POINTER: u32 = 0xa0 * 32;
const NOTIFICATION: u32 = 0x90 * 32;

/// The first bits of a source's file and type, and of its register and region.
const SOURCE_FIELDS: [(u32, u32); 2] = [(41, 64), (89, 96)];

struct Bits(u128);

impl Bits {
    #[inline]
    fn put(&mut self, first_bit: u32, field: impl Into<u32>) {
        self.0 |= u128::from(field.into()) << first_bit;
    }

    #[inline]
    fn destination(&mut self, destination: Argument) {
        self.put(35, destination.file != File::Architecture);
        self.put(37, destination.element as u32);
        self.put(48, destination.address);
        self.put(61, stride_field(destination.destination_stride()));
        self.put(63, destination.file == File::Indirect);
    }

    #[inline]
    fn source(&mut self, position: usize, source: Argument) {
        let (kind, place) = SOURCE_FIELDS[position];
        if source.file == File::Immediate {
            let is_word = source.element.bytes() == 2 && source.element != Element::Uv;
            self.put(kind, IMMEDIATE_FILE | ELEMENTS[source.element as usize].3 << 2);
            return self.put(96, if is_word { (source.address & 0xffff) * 0x1_0001 } else { source.address });
        }
        let vertical_stride =
            if source.file == File::Gathered { 15 } else { stride_field(source.vertical_stride.into()) };
        self.put(kind, u32::from(source.file != File::Architecture) | (source.element as u32) << 2);
        let modifiers = u32::from(source.absolute) | u32::from(source.negate) << 1;
        let is_indirect = matches!(source.file, File::Indirect | File::Gathered);
        let region = stride_field(source.horizontal_stride.into())
            | source.width.trailing_zeros() << 2
            | vertical_stride << 5;
        self.put(place, source.address | modifiers << 13 | u32::from(is_indirect) << 15 | region << 16);
    }

    /// Align16, where a source is either packed or one dword for all lanes.
    fn three_sources(&mut self, instruction: &Instruction) {
        const IDENTITY_SWIZZLE: u32 = 0b11_10_01_00;
        let element: u32 = if instruction.destination.element == Element::Df { 3 } else { 0 };
        self.put(8, true);
        self.put(43, element | element << 3);
        self.put(49, 0b1111 | (instruction.destination.address / 4) << 4);
        for (position, source) in (0..).zip(instruction.sources) {
            self.put(37 + 2 * position, u32::from(source.absolute) | u32::from(source.negate) << 1);
            let replicates = u32::from(source.vertical_stride == 0);
            self.put(64 + 21 * position, replicates | IDENTITY_SWIZZLE << 1 | (source.address / 4) << 9);
        }
    }

    fn message(&mut self, instruction: &Instruction) {
        let Instruction { destination, sources: [first, second, _], envelope, .. } = *instruction;
        self.put(24, envelope.shared_function);
        self.put(35, !destination.is_null());
        self.put(48, destination.address);
        self.put(64, first.address);
        self.put(96, envelope.descriptor.unwrap_or(0));
        self.put(127, envelope.ends_thread);
        if instruction.opcode == Opcode::Sends {
            self.put(36, GENERAL_FILE);
            self.put(44, second.register());
            self.put(64, envelope.extended_length);
            return self.put(77, envelope.descriptor.is_none());
        }
        self.put(41, GENERAL_FILE);
        self.put(61, 1u32);
        match envelope.descriptor {
            Some(_) => self.put(89, IMMEDIATE_FILE),
            None => self.put(96, architecture::ADDRESS),
        }
    }

    fn branch(&mut self, instruction: &Instruction) {
        let [jip, uip] = instruction.jumps.map(|bytes| Argument::immediate(bytes as u32, Element::D));
        if instruction.opcode == Opcode::Jmpi {
            let pointer = Argument::scalar(File::Architecture, INSTRUCTION_POINTER, Element::Ud);
            self.destination(pointer);
            self.source(0, pointer);
            // Unlike the others, it counts from the next instruction.
            return self
                .source(1, Argument { address: jip.address.wrapping_sub(INSTRUCTION_BYTES as u32), ..jip });
        }
        self.destination(Argument::null(Element::Ud));
        if instruction.opcode == Opcode::Goto {
            self.source(0, jip);
            self.put(64, uip.address);
        } else {
            self.source(1, jip);
        }
    }
}

#[inline]
fn stride_field(elements: u32) -> u32 {
    u32::BITS - elements.leading_zeros()
}

impl Instruction {
    #[inline]
    pub fn encode(&self) -> [u8; INSTRUCTION_BYTES] {
        let (row, mut bits) = (self.opcode.row(), Bits(0));
        bits.put(0, row.number);
        bits.put(12, self.first_lane / 8);
        bits.put(15, self.switches_thread());
        bits.put(16, self.predicate != Predicate::None);
        bits.put(20, self.predicate == Predicate::Clear);
        bits.put(21, self.lanes.trailing_zeros());
        bits.put(24, if let Format::Math(function) = row.format { function } else { self.condition as u8 });
        bits.put(31, self.saturate);
        bits.put(33, self.second_flag);
        bits.put(34, self.no_mask);
        match row.format {
            Format::Ternary => bits.three_sources(self),
            Format::Message => bits.message(self),
            Format::Branch => bits.branch(self),
            Format::Wait => {
                let notification = Argument::scalar(File::Architecture, NOTIFICATION, Element::Ud);
                bits.destination(notification);
                bits.source(0, notification);
            }
            _ => {
                bits.destination(self.destination);
                bits.source(0, self.sources[0]);
                if matches!(row.format, Format::Binary | Format::Logic) {
                    bits.source(1, self.sources[1]);
                }
            }
        }
        bits.0.to_le_bytes()
    }
}
