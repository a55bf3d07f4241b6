//! How machine code is spelled in the IR.
//!
//! What the allocator calls a register is one channel: its number is four times the hardware's register, plus the
//! channel. So a tuple of up to four lies in one of the hardware's, and a tuple of three or four starts at x.

use bevy_ecs::component::Component;
use shoal_components::registers::{RegisterClass, RegisterFile, Spills};
use shoal_components::{InstId, Op, OpInfo, Operand, OperandKind, ReadIr, Spelling, Traits};

use super::abi::Interface;
use super::isa::opcodes::{Opcode, ROWS, control, fetch};
use super::isa::select::MASKED;
use super::isa::{CHANNELS, Export, ExportTarget, Fetch, FetchUnit};

pub const FILES: [RegisterFile; 1] = [RegisterFile {
    name: "vector",
    is_per_lane: true,
    alignment: CHANNELS,
    spills: Spills::ToMemory(u32::MAX),
}];
pub const CLASSES: [RegisterClass; 1] = [RegisterClass::dwords("channel", 0)];

/// Spills leave from this register, which lies behind any that a launch fills.
pub const STAGING_REGISTER: u32 = 7;

/// What selection learns of a shader, and emission completes.
#[derive(Component, Clone, Debug, Default)]
pub struct Kernel {
    pub interface: Interface,
    /// The vectors of scratch ahead of the spills. Each holds one dword.
    pub private_vectors: u32,
    /// Instructions without their registers, and with selects that count within an operand.
    pub fetches: Vec<Fetch>,
    pub exports: Vec<Export>,
}

macro_rules! pseudo_opcodes {
    ($($(#[$doc:meta])* $pseudo:ident $name:literal $traits:ident;)*) => {
        /// What is no single ALU instruction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pseudo { $($(#[$doc])* $pseudo),* }

        const PSEUDO_OPCODES: &[(Pseudo, &str, Traits)] = &[$((Pseudo::$pseudo, $name, Traits::$traits)),*];
    };
}

pseudo_opcodes! {
    /// A destination, and a source for each of the kernel's fetches from the immediate on. The last one writes.
    Fetch "fetch_constant" READS;
    /// The same, of memory that the shader may have written.
    FetchWritten "fetch_written" READS;
    /// The data and perhaps the index of the kernel's export that the immediate names.
    Export "export" EFFECT;
    /// These two move a channel to and from the place in the spill area that the immediate names.
    WriteSlot "write_slot" EFFECT;
    ReadSlot "read_slot" READS;
    /// The control-flow instruction that the immediate numbers.
    Flow "flow" EFFECT;
    /// Writes the lane's number to an x channel.
    LaneIndex "lane_index" PURE;
    /// Sets the index register that the immediate names, from 1.
    SetIndex "set_index" EFFECT;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// Its immediate is 0, or its bundle in a run that stays together, from 1.
    Alu(Opcode),
    Pseudo(Pseudo),
}

impl Machine {
    #[inline]
    pub fn of(op: Op) -> Option<Self> {
        let row = usize::from(op.0.checked_sub(Op::FIRST_TARGET)?);
        Some(
            Opcode::ALL
                .get(row)
                .map_or_else(|| Self::Pseudo(PSEUDO_OPCODES[row - ROWS.len()].0), |&own| Self::Alu(own)),
        )
    }
}

impl From<Opcode> for Op {
    #[inline]
    fn from(opcode: Opcode) -> Self {
        Self(Self::FIRST_TARGET + opcode as u16)
    }
}

impl From<Pseudo> for Op {
    #[inline]
    fn from(pseudo: Pseudo) -> Self {
        Self(Self::FIRST_TARGET + ROWS.len() as u16 + pseudo as u16)
    }
}

pub const OPCODE_INFOS: [OpInfo; ROWS.len() + PSEUDO_OPCODES.len()] = {
    let unnamed = OpInfo {
        name: "",
        spelling: Spelling::Own,
        least_operands: 0,
        variadic: true,
        traits: Traits::EFFECT,
    };
    let mut infos = [unnamed; ROWS.len() + PSEUDO_OPCODES.len()];
    let mut row = 0;
    while row < infos.len() {
        if row < ROWS.len() {
            infos[row].name = ROWS[row].name;
        } else {
            (_, infos[row].name, infos[row].traits) = PSEUDO_OPCODES[row - ROWS.len()];
        }
        row += 1;
    }
    infos
};

/// What an operand of [`OperandKind::Register`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixed {
    Channel(u16),
    /// The address register adds to its register. The operand's width says how many it may reach.
    Relative(u16),
    /// Four times a source's number, plus its channel.
    Special(u16),
    Constant {
        bank: u8,
        dword: u16,
    },
}

impl Fixed {
    #[inline]
    pub fn of(operand: Operand) -> Option<Self> {
        let number = operand.payload as u16;
        (operand.kind == OperandKind::Register).then_some(match operand.payload >> 16 {
            0 => Self::Channel(number),
            1 => Self::Relative(number),
            2 => Self::Special(number),
            kind => Self::Constant { bank: (kind - 3) as u8, dword: number },
        })
    }

    pub fn special(select: impl Into<u16>, channel: u32) -> Operand {
        Self::Special(4 * select.into() + channel as u16).into()
    }
}

impl From<Fixed> for Operand {
    #[inline]
    fn from(fixed: Fixed) -> Self {
        let (kind, number) = match fixed {
            Fixed::Channel(number) => (0, number),
            Fixed::Relative(number) => (1, number),
            Fixed::Special(number) => (2, number),
            Fixed::Constant { bank, dword } => (3 + u32::from(bank), dword),
        };
        Self { width: 1, ..Self::new(OperandKind::Register, kind << 16 | u32::from(number)) }
    }
}

pub fn scratch_read(base: u16, last_index: Option<u16>, channel: u8) -> Fetch {
    Fetch {
        opcode: fetch::READ_SCRATCH,
        destination_selects: [channel, MASKED, MASKED, MASKED],
        unit: FetchUnit::Scratch { base, last_index },
        ..Fetch::default()
    }
}

pub fn scratch_write(base: u16, last_index: Option<u16>, channel: u8) -> Export {
    Export {
        opcode: control::MEM_SCRATCH,
        kind: Export::ACKNOWLEDGED | if last_index.is_some() { Export::INDEXED } else { 0 },
        element_size: 3,
        target: ExportTarget::Scratch { base, last_index: last_index.unwrap_or(0), mask: 1 << channel },
        ..Export::default()
    }
}

/// The comments of a dump.
pub fn explain(ir: &ReadIr, inst: InstId) -> Option<String> {
    if ir.op(inst) == Pseudo::Flow.into() {
        return Some(control::name(ir.immediate(inst) as u8).into());
    }
    let fixed =
        Vec::from_iter(ir.operands(inst).iter().filter_map(|&own| Some(format!("{:?}", Fixed::of(own)?))));
    (!fixed.is_empty()).then(|| fixed.join(", "))
}
