//! Instructions as text.

use std::fmt::{self, Display, Formatter};

use super::opcodes::{RETURNS, clause, control, fetch, rat, special};
use super::{
    Alu, Control, Export, ExportTarget, Fetch, FetchUnit, LOCKED_CONSTANTS, PARAMETERS, Source, select,
};

const SELECTS: [char; 8] = ['x', 'y', 'z', 'w', '0', '1', '?', '_'];
const VECTOR_SWIZZLES: [&str; 6] = ["", " VEC_021", " VEC_120", " VEC_102", " VEC_201", " VEC_210"];
const SCALAR_SWIZZLES: [&str; 4] = ["", " SCL_122", " SCL_212", " SCL_221"];
const INDEX_MODES: [&str; 3] = ["", "+IDX0", "+IDX1"];

fn letters(selects: &[u8]) -> String {
    selects.iter().map(|&select| SELECTS[usize::from(select)]).collect()
}

fn masked(mask: u8) -> String {
    letters(&[0, 1, 2, 3].map(|channel| if mask >> channel & 1 == 1 { channel } else { select::MASKED }))
}

fn register(number: u16, is_relative: bool, channel: u8) -> String {
    format!("R{number}{}.{}", if is_relative { "[AR]" } else { "" }, letters(&[channel]))
}

fn source(Source { select, channel, is_relative, negate, absolute }: Source, literals: &[u32]) -> String {
    let letter = letters(&[channel]);
    let name = match u8::try_from(select) {
        Ok(..128) => register(select, is_relative, channel),
        Ok(..192) => {
            let within = select - LOCKED_CONSTANTS[0];
            format!("KC{}[{}].{letter}", within / 32, within % 32)
        }
        Ok(number @ special::ZERO..=special::HALF) => {
            ["0", "1.0", "1", "-1", "0.5"][usize::from(number - special::ZERO)].into()
        }
        Ok(special::LITERAL) => format!("{:#x}", literals[usize::from(channel)]),
        Ok(special::PV) => format!("PV.{letter}"),
        Ok(number) => special::name(number).into(),
        Err(_) => format!("Param{}.{letter}", select - PARAMETERS),
    };
    let bar = if absolute { "|" } else { "" };
    format!("{}{bar}{name}{bar}", if negate { "-" } else { "" })
}

impl Alu {
    pub fn assembly(&self, slot: usize, literals: &[u32]) -> String {
        let destination = register(self.register.into(), self.is_relative, self.channel);
        let sources = self.sources[..self.row.sources.into()].iter().map(|&own| source(own, literals));
        let operands =
            Vec::from_iter([if self.writes { destination } else { "_".into() }].into_iter().chain(sources));
        format!(
            "{}: {} {}{}{}{}",
            ['x', 'y', 'z', 'w', 't'][slot],
            self.row.name,
            operands.join(", "),
            ["", " *2", " *4", " /2"][usize::from(self.scale)],
            if self.clamp { " CLAMP" } else { "" },
            if slot == 4 { &SCALAR_SWIZZLES[..] } else { &VECTOR_SWIZZLES }[usize::from(self.bank_swizzle)],
        )
    }
}

impl Display for Fetch {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self { opcode, resource, index_mode, source, source_selects, destination, .. } = *self;
        let read = if let FetchUnit::Texture { .. } = self.unit { 4 } else { 1 };
        let (to, from) = (letters(&self.destination_selects), letters(&source_selects[..read]));
        write!(out, "{} R{destination}.{to}, ", fetch::name(opcode))?;
        let resource =
            format!("R{source}.{from}, resource{resource}{}", INDEX_MODES[usize::from(index_mode)]);
        match self.unit {
            FetchUnit::Vertex { dwords: None, .. } => write!(out, "{resource}"),
            FetchUnit::Vertex { dwords: Some(dwords), offset, .. } => {
                write!(out, "{resource} dwords:{dwords} offset:{offset}")
            }
            FetchUnit::Scratch { base, last_index: None } => write!(out, "[{base}]"),
            FetchUnit::Scratch { base, .. } => write!(out, "[{base}+R{source}.{from}]"),
            FetchUnit::Texture { modifier, sampler, sampler_index_mode, offsets: [x, y, z], normalized } => {
                let index = INDEX_MODES[usize::from(sampler_index_mode)];
                write!(out, "{resource}, sampler{sampler}{index} normalized:{}", masked(normalized))?;
                if [x, y, z] != [0; 3] {
                    write!(out, " offsets:{},{},{}", x / 2, y / 2, z / 2)?;
                }
                if modifier == 0 { Ok(()) } else { write!(out, " modifier:{modifier}") }
            }
        }
    }
}

impl Control {
    /// The instruction that it may go on at.
    pub fn jump_target(&self) -> Option<u32> {
        use control::{ELSE, JUMP, LOOP_BREAK, LOOP_END, LOOP_START_DX10};
        match *self {
            Self::Flow { opcode: JUMP | ELSE | LOOP_START_DX10 | LOOP_END | LOOP_BREAK, address, .. } => {
                Some(address)
            }
            _ => None,
        }
    }

    pub fn ends_program(&self) -> bool {
        matches!(
            self,
            Self::Flow { ends_program: true, .. } | Self::Export(Export { ends_program: true, .. })
        )
    }
}

impl Display for Control {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Alu { opcode, address, locks, .. } => {
                write!(out, "{} @{address}", clause::name(opcode))?;
                for (set, lock) in locks.iter().enumerate().filter(|lock| lock.1.lines > 0) {
                    write!(out, " KC{set}:buffer{}[{}]", lock.bank, 16 * u32::from(lock.line))?;
                }
            }
            Self::Flow { opcode: control::TC, address, .. } => write!(out, "TC @{address}")?,
            Self::Flow { opcode, pops, .. } => {
                write!(out, "{}", control::name(opcode))?;
                self.jump_target().map_or(Ok(()), |target| write!(out, " L{target}"))?;
                if pops > 0 {
                    write!(out, " pop:{pops}")?;
                }
            }
            Self::Export(export) => write!(out, "{export}")?,
        }
        out.write_str(if self.ends_program() { " END_OF_PROGRAM" } else { "" })
    }
}

impl Display for Export {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self { opcode, register, index_register, .. } = *self;
        write!(out, "{} ", control::name(opcode))?;
        match self.target {
            ExportTarget::Pixel { target, selects } => {
                write!(out, "pixel{target}, R{register}.{}", letters(&selects))
            }
            ExportTarget::Scratch { base, mask, .. } if self.kind & Self::INDEXED == 0 => {
                write!(out, "[{base}], R{register}.{}", masked(mask))
            }
            ExportTarget::Scratch { base, mask, .. } => {
                write!(out, "[{base}+R{index_register}.x], R{register}.{}", masked(mask))
            }
            ExportTarget::Rat { number, operation, index_mode, mask } => {
                let suffixed = operation & RETURNS != 0 && operation != rat::XCHG_RTN;
                let (name, suffix) = if suffixed { (operation - RETURNS, "_RTN") } else { (operation, "") };
                let (name, index) = (rat::name(name), INDEX_MODES[usize::from(index_mode)]);
                write!(
                    out,
                    "{name}{suffix} rat{number}{index}[R{index_register}], R{register}.{}",
                    masked(mask)
                )
            }
        }
    }
}
