//! The 128 bits of an instruction. Fields that the hardware ignores hold what iga puts there.

use super::{Argument, ELEMENTS, Element, File, Format, Instruction, Opcode, Predicate, architecture};
use crate::fields::Fields;

pub const INSTRUCTION_BYTES: usize = 16;

const GENERAL_FILE: u32 = 1;
const IMMEDIATE_FILE: u32 = 3;
const INSTRUCTION_POINTER: u32 = 0xa0 * 32;
const NOTIFICATION: u32 = 0x90 * 32;

/// The first bits of a source's file and type, and of its register and region.
const SOURCE_FIELDS: [(u32, u32); 2] = [(41, 64), (89, 96)];

impl Fields {
    #[inline]
    fn destination(&mut self, destination: Argument) {
        self.flag(35, destination.file != File::Architecture);
        self.put(37..41, destination.element as u32);
        self.put(48..61, destination.address);
        self.put(61..63, stride_field(destination.destination_stride()));
        self.flag(63, destination.file == File::Indirect);
    }

    #[inline]
    fn source(&mut self, position: usize, source: Argument) {
        let (kind, at) = SOURCE_FIELDS[position];
        if source.file == File::Immediate {
            let is_word = source.element.bytes() == 2 && source.element != Element::Uv;
            self.put(kind..kind + 6, IMMEDIATE_FILE | ELEMENTS[source.element as usize].3 << 2);
            self.put(96..128, if is_word { (source.address & 0xffff) * 0x1_0001 } else { source.address });
            return;
        }
        let vertical_stride =
            if source.file == File::Gathered { 15 } else { stride_field(source.vertical_stride.into()) };
        self.put(kind..kind + 6, u32::from(source.file != File::Architecture) | (source.element as u32) << 2);
        let is_indirect = matches!(source.file, File::Indirect | File::Gathered);
        self.put(at..at + 13, source.address).flag(at + 13, source.absolute).flag(at + 14, source.negate);
        self.flag(at + 15, is_indirect).put(at + 16..at + 18, stride_field(source.horizontal_stride.into()));
        self.put(at + 18..at + 21, source.width.trailing_zeros()).put(at + 21..at + 25, vertical_stride);
    }

    /// Align16, where a source is either packed or one dword for all lanes.
    fn three_sources(&mut self, instruction: &Instruction) {
        const IDENTITY_SWIZZLE: u32 = 0b11_10_01_00;
        let element: u32 = if instruction.destination.element == Element::Df { 3 } else { 0 };
        self.flag(8, true);
        self.put(43..49, element | element << 3);
        self.put(49..53, 0b1111u32).put_steps(53..64, instruction.destination.address, 4);
        for (position, source) in (0..).zip(instruction.sources) {
            self.flag(37 + 2 * position, source.absolute).flag(38 + 2 * position, source.negate);
            let at = 64 + 21 * position;
            self.flag(at, source.vertical_stride == 0).put(at + 1..at + 9, IDENTITY_SWIZZLE);
            self.put_steps(at + 9..at + 20, source.address, 4);
        }
    }

    fn message(&mut self, instruction: &Instruction) {
        let Instruction { destination, sources: [first, second, _], envelope, .. } = *instruction;
        self.put(24..28, envelope.shared_function);
        self.flag(35, !destination.is_null());
        self.put(48..61, destination.address);
        self.put(64..77, first.address);
        self.put(96..127, envelope.descriptor.unwrap_or(0));
        self.flag(127, envelope.ends_thread);
        if instruction.opcode == Opcode::Sends {
            self.flag(36, GENERAL_FILE);
            self.put(44..52, second.register());
            self.put(64..68, envelope.extended_length);
            self.flag(77, envelope.descriptor.is_none());
            return;
        }
        self.put(41..43, GENERAL_FILE);
        self.put(61..63, 1u32);
        match envelope.descriptor {
            Some(_) => self.put(89..91, IMMEDIATE_FILE),
            None => self.put(96..109, architecture::ADDRESS),
        };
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
            self.put(64..96, uip.address);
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
    pub fn encode(&self) -> Option<[u8; INSTRUCTION_BYTES]> {
        let (row, mut bits) = (self.opcode.row(), Fields::default());
        bits.put(0..7, row.number);
        bits.put_steps(12..14, self.first_lane.into(), 8);
        bits.flag(15, self.switches_thread());
        bits.flag(16, self.predicate != Predicate::None);
        bits.flag(20, self.predicate == Predicate::Clear);
        bits.put(21..24, self.lanes.trailing_zeros());
        bits.put(
            24..28,
            if let Format::Math(function) = row.format { function } else { self.condition as u8 },
        );
        bits.flag(31, self.saturate);
        bits.flag(33, self.second_flag);
        bits.flag(34, self.no_mask);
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
        bits.finish().map(u128::to_le_bytes)
    }
}
