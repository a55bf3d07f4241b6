//! The manual's rules for regions and operand types. An assembler only warns of some, and misses others.

use super::{Argument, Condition, Element, File, Format, Instruction, Opcode, Predicate};
use crate::intel::abi::{REGISTER_BYTES, REGISTERS};

type Verdict = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

impl Instruction {
    /// The error is the first rule that the instruction breaks.
    pub fn validate(&self) -> Verdict {
        require(
            self.lanes.is_power_of_two() && self.lanes <= 32,
            "the execution size is a power of two up to 32",
        )?;
        let is_aligned = self.first_lane.is_multiple_of(self.lanes.max(8)) && self.first_lane < 32;
        require(is_aligned, "the first lane is a multiple of the execution size")?;
        match self.opcode.row().format {
            Format::Branch | Format::Wait => Ok(()),
            Format::Message => self.check_message(),
            format => {
                self.check_destination()?;
                (0..self.used_sources().len()).try_for_each(|position| self.check_source(position))?;
                self.check_conversions()?;
                self.check_opcode(format)
            }
        }
    }

    fn execution_bytes(&self) -> u32 {
        self.used_sources().iter().map(|source| source.element.executed().bytes()).max().unwrap_or(4)
    }

    /// The first byte of each lane's element of a source.
    fn source_bytes(&self, source: Argument) -> impl Iterator<Item = u32> + Clone {
        let [vertical, width, horizontal] =
            [source.vertical_stride, source.width, source.horizontal_stride].map(u32::from);
        let element = move |lane: u32| lane / width * vertical + lane % width * horizontal;
        (0..self.lanes.into()).map(move |lane| source.address + element(lane) * source.element.bytes())
    }

    fn destination_byte(&self, lane: u32) -> u32 {
        self.destination.address
            + lane * self.destination.destination_stride() * self.destination.element.bytes()
    }

    fn check_destination(&self) -> Verdict {
        let (destination, lanes) = (self.destination, u32::from(self.lanes));
        let (bytes, stride) = (destination.element.bytes(), destination.destination_stride());
        require(
            !matches!(destination.file, File::Immediate | File::Gathered),
            "a destination is one region of registers",
        )?;
        require(matches!(stride, 1 | 2 | 4), "a destination's stride is 1, 2 or 4")?;
        require(
            lanes * bytes.max(self.execution_bytes()) <= 2 * REGISTER_BYTES,
            "the lanes' elements fill at most two registers",
        )?;
        if destination.file == File::General {
            check_extent(destination, self.destination_byte(lanes - 1))?;
        }
        let source = self.sources[0];
        let is_raw_move = self.opcode == Opcode::Mov
            && source.element == destination.element
            && !(self.saturate || source.negate || source.absolute);
        let is_mixed_float = destination.element == Element::Hf && source.element == Element::F;
        if self.execution_bytes() <= bytes || is_raw_move || is_mixed_float || lanes == 1 {
            return Ok(());
        }
        require(
            stride * bytes == self.execution_bytes(),
            "a narrow destination has the stride of the execution type",
        )?;
        require(
            destination.address % self.execution_bytes() <= u32::from(bytes == 1),
            "a narrow destination is aligned to the execution type",
        )
    }

    fn check_source(&self, position: usize) -> Verdict {
        let source = self.sources[position];
        let Argument { vertical_stride: vertical, width, horizontal_stride: horizontal, .. } = source;
        match source.file {
            File::Immediate => {
                require(
                    position + 1 == self.used_sources().len() && position < 2,
                    "only the last of two sources is an immediate",
                )?;
                return require(
                    source.element.bytes() > 1 && !source.negate && !source.absolute,
                    "an immediate is no byte, and has no modifier",
                );
            }
            File::Gathered => {
                return require(
                    position == 0 && self.lanes <= 16,
                    "only the first source has an address for each lane, of 16",
                );
            }
            File::Architecture => {
                require(position == 0, "only the first source is an architecture register")?
            }
            File::General | File::Indirect => {}
        }
        let is_encodable = |number: u8, most: u8| number <= most && (number == 0 || number.is_power_of_two());
        require(
            is_encodable(vertical, 32) && width > 0 && is_encodable(width, 16) && is_encodable(horizontal, 4),
            "a region's numbers are small powers of two",
        )?;
        require(width <= self.lanes, "a width is at most the execution size")?;
        let is_one_row = width == self.lanes && horizontal != 0;
        require(
            !is_one_row || vertical == width * horizontal,
            "the vertical stride of a single row is its length",
        )?;
        require(width > 1 || horizontal == 0, "a width of 1 has no horizontal stride")?;
        require(self.lanes > 1 || vertical == 0, "a single lane has no vertical stride")?;
        require(vertical != 0 || horizontal != 0 || width == 1, "a scalar has a width of 1")?;
        if source.file == File::General { self.check_rows(source) } else { Ok(()) }
    }

    fn check_rows(&self, source: Argument) -> Verdict {
        let bytes = self.source_bytes(source);
        check_extent(source, bytes.clone().max().unwrap_or(0))?;
        let width = usize::from(source.width);
        let mut rows = bytes.clone().step_by(width).zip(bytes.clone().skip(width - 1).step_by(width));
        require(
            rows.all(|(first, last)| first / REGISTER_BYTES == last / REGISTER_BYTES),
            "a row stays in one register",
        )?;
        // Such an instruction runs as two, one for each register of its destination.
        let first = self.destination.register();
        let is_compressed = self.destination.file == File::General
            && self.destination_byte(u32::from(self.lanes) - 1) / REGISTER_BYTES > first;
        let is_clobbered = bytes.skip(usize::from(self.lanes / 2)).any(|byte| byte / REGISTER_BYTES == first);
        require(
            !is_compressed || !is_clobbered,
            "the second half reads no register that the first half writes",
        )
    }

    fn check_conversions(&self) -> Verdict {
        let destination = self.destination;
        let (to, pitch) =
            (destination.element, destination.element.bytes() * destination.destination_stride());
        for from in self.used_sources().iter().map(|source| source.element) {
            let is_between = |narrow: Element, wide: Element| {
                wide.bytes() == 8 && (narrow.bytes() == 1 || narrow == Element::Hf)
            };
            require(
                !is_between(from, to) && !is_between(to, from),
                "no byte or half float converts to or from 64 bits",
            )?;
            let is_half_and_integer =
                to == Element::Hf && !from.is_float() || from == Element::Hf && !to.is_float();
            require(
                !is_half_and_integer || pitch == 4 || self.lanes == 1,
                "half floats and integers convert into whole dwords",
            )?;
            let is_mixed = matches!((to, from), (Element::F, Element::Hf))
                || (to, from, pitch) == (Element::Hf, Element::F, 2);
            require(!is_mixed || self.lanes <= 8, "mixed floats run in at most 8 lanes")?;
            require(
                from.is_float() == self.sources[0].element.is_float(),
                "sources are all floats or all integers",
            )?;
        }
        Ok(())
    }

    fn check_opcode(&self, format: Format) -> Verdict {
        let sources = self.used_sources();
        let all = |test: &dyn Fn(Element) -> bool| sources.iter().all(|source| test(source.element));
        match self.opcode {
            _ if format == Format::Ternary => {
                let element = self.destination.element;
                require(
                    matches!(element, Element::F | Element::Df) && all(&|own| own == element),
                    "three sources have their destination's type",
                )?;
                let is_packed = |argument: &Argument| {
                    argument.horizontal_stride == 1 && argument.address.is_multiple_of(16)
                };
                let is_replicated = |source: &Argument| source.vertical_stride == 0 && element == Element::F;
                let is_sound = |source: &Argument| {
                    source.file == File::General && (is_packed(source) || is_replicated(source))
                };
                require(
                    is_packed(&self.destination) && sources.iter().all(is_sound),
                    "three sources are packed registers, or single dwords",
                )
            }
            _ if matches!(format, Format::Math(_)) => {
                require(all(&|own| own == Element::F), "extended math is on floats")
            }
            Opcode::Frc | Opcode::Rndu | Opcode::Rndd | Opcode::Rnde | Opcode::Rndz => {
                require(all(&|own| own == Element::F), "only floats are rounded")
            }
            Opcode::Not
            | Opcode::And
            | Opcode::Or
            | Opcode::Xor
            | Opcode::Shl
            | Opcode::Shr
            | Opcode::Asr => require(
                all(&|own| !own.is_float()) && sources.iter().all(|source| !source.absolute),
                "bits are those of plain integers",
            ),
            Opcode::Bfrev | Opcode::Fbl | Opcode::Cbit | Opcode::Lzd => {
                require(all(&|own| own == Element::Ud), "bits are counted in dwords")
            }
            Opcode::Mul if !sources[0].element.is_float() => {
                require(all(&|own| own.bytes() < 8), "a multiply has no 64-bit integer source")?;
                require(
                    sources[0].element.bytes() == 4 || sources[1].element.bytes() < 4,
                    "a multiply has its dword first",
                )
            }
            Opcode::Cmp => require(self.condition != Condition::None, "a compare has a condition"),
            Opcode::Sel => require(
                (self.condition == Condition::None) != (self.predicate == Predicate::None),
                "a select has a predicate or a condition",
            ),
            _ => Ok(()),
        }
    }

    fn check_message(&self) -> Verdict {
        let Instruction { destination, sources: [first, second, _], envelope, .. } = *self;
        let is_whole = |argument: Argument| {
            argument.file == File::General && argument.address.is_multiple_of(REGISTER_BYTES)
        };
        let is_split = self.opcode == Opcode::Sends;
        require(self.lanes <= 16, "a message has at most 16 lanes")?;
        require(
            is_whole(first)
                && (!is_split || is_whole(second))
                && (destination.is_null() || is_whole(destination)),
            "a message is made of whole registers",
        )?;
        require(
            !envelope.ends_thread || first.register() >= 112,
            "the message that ends a thread lies in r112 to r127",
        )?;
        let Some(descriptor) = envelope.descriptor else { return Ok(()) };
        let ends = [
            (first, descriptor >> 25 & 15),
            (second, envelope.extended_length.into()),
            (destination, descriptor >> 20 & 31),
        ];
        let ends = ends.map(|(argument, length)| argument.register() + length);
        require(ends.iter().all(|&end| end <= REGISTERS), "a message ends within the registers")?;
        require(
            !is_split || ends[0] <= second.register() || ends[1] <= first.register(),
            "the two payloads do not overlap",
        )
    }
}

/// `last` is the first byte of the furthest element.
fn check_extent(argument: Argument, last: u32) -> Verdict {
    require(argument.address.is_multiple_of(argument.element.bytes()), "an element is aligned to its size")?;
    require(last / REGISTER_BYTES <= argument.register() + 1, "a region spans at most two registers")?;
    require(last / REGISTER_BYTES < REGISTERS, "a region ends within the registers")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(register: u32, element: Element) -> Argument {
        Argument::strided(register * REGISTER_BYTES, element, element.bytes().max(2))
    }

    fn sound() -> Instruction {
        let sources = [packed(4, Element::D), packed(6, Element::D), Argument::default()];
        Instruction {
            opcode: Opcode::Add,
            lanes: 16,
            destination: packed(2, Element::D),
            sources,
            ..Instruction::default()
        }
    }

    #[test]
    fn each_broken_rule_is_named() {
        type Change = fn(&mut Instruction);
        let cases: [(Change, &str); 19] = [
            (|add| add.lanes = 32, "at most two registers"),
            (|add| add.first_lane = 8, "first lane"),
            (|add| add.lanes = 4, "a width is at most"),
            (|add| add.destination.address += 4, "spans at most two"),
            (|add| add.destination.address += 127 * 32 - 64, "ends within"),
            (|add| add.destination = Argument::strided(64, Element::B, 1), "stride of the execution type"),
            (|add| add.destination = Argument::strided(66, Element::W, 4), "aligned to the execution type"),
            (|add| add.sources[0].address += 2, "aligned to its size"),
            (|add| add.sources[0] = add.sources[0].with_region([16, 16, 1]), "a row stays"),
            (|add| add.sources[0] = add.sources[0].with_region([8, 16, 1]), "single row"),
            (|add| add.sources[0] = add.sources[0].with_region([1, 1, 1]), "a width of 1 has"),
            (|add| add.sources[0] = add.sources[0].with_region([0, 8, 0]), "a scalar has"),
            (|add| add.sources[0] = add.sources[0].with_region([3, 1, 0]), "powers of two"),
            (|add| add.sources[0] = Argument::immediate(1, Element::D), "only the last"),
            (|add| add.sources[1] = packed(1, Element::D), "second half"),
            (|add| add.sources[1].element = Element::F, "all floats or all integers"),
            (
                |add| {
                    (add.lanes, add.destination, add.sources[0]) =
                        (8, packed(2, Element::Q), Argument::strided(128, Element::B, 4))
                },
                "64 bits",
            ),
            (|add| (add.opcode, add.sources[0]) = (Opcode::Mul, packed(4, Element::W)), "dword first"),
            (|add| add.opcode = Opcode::Sel, "a predicate or a condition"),
        ];
        assert_eq!(sound().validate(), Ok(()));
        for (change, expected) in cases {
            let mut instruction = sound();
            change(&mut instruction);
            let rule = instruction.validate().expect_err(expected);
            assert!(rule.contains(expected), "{rule}, not {expected}");
        }
    }
}
