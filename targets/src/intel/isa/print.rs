//! Assembly in the syntax of Intel's iga. A label is `L` and the offset of its instruction.

use std::fmt;
use std::fmt::{Display, Formatter, Write};

use super::{
    Argument, Condition, ELEMENTS, Element, File, Format, Instruction, Opcode, Predicate, architecture,
};
use crate::intel::abi::REGISTER_BYTES;

const CONDITION_NAMES: [&str; 7] = ["", "eq", "ne", "gt", "ge", "lt", "le"];

struct Line<'i> {
    instruction: &'i Instruction,
    offset: usize,
}

impl Instruction {
    /// The line for this instruction at an offset in its program.
    pub fn assembly(&self, offset: usize) -> impl Display {
        Line { instruction: self, offset }
    }

    /// Where it may jump to, in bytes from itself.
    pub fn jump_targets(&self) -> &[i32] {
        match self.opcode {
            Opcode::Goto => &self.jumps,
            Opcode::Jmpi | Opcode::While | Opcode::Join => &self.jumps[..1],
            _ => &[],
        }
    }
}

impl Display for Line<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let instruction = self.instruction;
        let row = instruction.opcode.row();
        let flag = if instruction.second_flag { "f1.0" } else { "f0.0" };
        let sign = if instruction.predicate == Predicate::Clear { "~" } else { "" };
        let prefix = match (instruction.no_mask, instruction.predicate) {
            (false, Predicate::None) => String::new(),
            (true, Predicate::None) => "(W)".into(),
            (false, _) => format!("({sign}{flag})"),
            (true, _) => format!("(W&{sign}{flag})"),
        };
        write!(out, "{prefix:<10}{} ({}|M{})", row.name, instruction.lanes, instruction.first_lane)?;
        if instruction.condition != Condition::None {
            write!(out, " ({}){flag}", CONDITION_NAMES[instruction.condition as usize])?;
        }
        match row.format {
            Format::Wait => out.write_str(" n0.0<0;1,0>:ud"),
            Format::Message => message(out, instruction),
            Format::Branch => {
                let mut targets = instruction.jump_targets().iter();
                targets.try_for_each(|&bytes| write!(out, " L{}", self.offset as i64 + i64::from(bytes)))
            }
            format => operands(out, instruction, format),
        }
    }
}

fn operands(out: &mut Formatter<'_>, instruction: &Instruction, format: Format) -> fmt::Result {
    let destination = instruction.destination;
    out.write_str(if instruction.saturate { " (sat)" } else { " " })?;
    write!(out, "{destination}<{}>:{}", destination.destination_stride(), name(destination.element))?;
    for (position, &source) in instruction.used_sources().iter().enumerate() {
        out.write_char(' ')?;
        if source.negate {
            out.write_char(if format == Format::Logic { '~' } else { '-' })?;
        }
        if source.absolute {
            out.write_str("(abs)")?;
        }
        write!(out, "{source}")?;
        let Argument { vertical_stride, width, horizontal_stride, .. } = source;
        match (source.file, format) {
            (File::Immediate, _) => {}
            (File::Gathered, _) => out.write_str("<1,0>")?,
            (_, Format::Ternary) => {
                out.write_str(
                    [["<0;0>", "<2;1>"], ["<0>", "<1>"]][position / 2][usize::from(vertical_stride != 0)],
                )?;
            }
            _ => write!(out, "<{vertical_stride};{width},{horizontal_stride}>")?,
        }
        write!(out, ":{}", name(source.element))?;
    }
    if instruction.switches_thread() { out.write_str(" {Switch}") } else { Ok(()) }
}

fn name(element: Element) -> &'static str {
    ELEMENTS[element as usize].1
}

/// Without its region and type.
impl Display for Argument {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let argument @ Argument { address, element, .. } = *self;
        let subregister = address % REGISTER_BYTES / element.bytes();
        match (argument.file, address - address % REGISTER_BYTES) {
            (File::Immediate, _) => match element {
                Element::D => write!(out, "{}", address as i32),
                Element::W => write!(out, "{}", address as i16),
                Element::Uw | Element::Hf => write!(out, "{:#x}", address as u16),
                _ => write!(out, "{address:#x}"),
            },
            (File::General, _) => write!(out, "r{}.{subregister}", argument.register()),
            (File::Indirect | File::Gathered, _) => write!(out, "r[a0.0,{address}]"),
            (_, architecture::ADDRESS) => write!(out, "a0.{subregister}"),
            (_, architecture::FLAG) => write!(out, "f0.{subregister}"),
            (_, architecture::SECOND_FLAG) => write!(out, "f1.{subregister}"),
            (_, architecture::CONTROL) => write!(out, "cr0.{subregister}"),
            _ => out.write_str("null"),
        }
    }
}

fn message(out: &mut Formatter<'_>, instruction: &Instruction) -> fmt::Result {
    let Instruction { destination, sources: [first, second, _], envelope, .. } = *instruction;
    match destination.is_null() {
        true => out.write_str(" null:ud")?,
        false => write!(out, " r{}:ud", destination.register())?,
    }
    match instruction.opcode {
        Opcode::Sends => write!(out, " r{} r{}", first.register(), second.register())?,
        _ => write!(out, " r{}:ud", first.register())?,
    }
    let extended = u32::from(envelope.shared_function) | u32::from(envelope.ends_thread) << 5;
    write!(out, " {:#x}", extended | u32::from(envelope.extended_length) << 6)?;
    match envelope.descriptor {
        Some(descriptor) => write!(out, " {descriptor:#010x}")?,
        None => out.write_str(" a0.0")?,
    }
    if envelope.ends_thread { out.write_str(" {EOT}") } else { Ok(()) }
}
