//! How machine code is spelled in the IR.
//!
//! It is the same for every SIMD width, which is chosen after allocation. A lane register is one dword for
//! each lane, and so one, two or four of the hardware's; a wave register is one dword of one.

use bevy_ecs::component::Component;
use shoal_components::registers::{RegisterClass, RegisterFile, Spills};
use shoal_components::{
    EditIr, Flags, Op, OpInfo, Operand, OperandKind, Operation, Region, Spelling, Traits,
};

use super::abi::Interface;
use super::isa::{Argument, Condition, Element, Envelope, File, Instruction, OPCODES, Opcode, Predicate};
use super::layout::Layout;

pub const WIDTHS: [u32; 3] = [8, 16, 32];

pub const WAVE_FILE: usize = 0;
pub const LANE_FILE: usize = 1;
pub const FILES: [RegisterFile; 2] = [
    RegisterFile { name: "scalar", is_per_lane: false, alignment: 2, spills: Spills::ToMemory(u32::MAX) },
    RegisterFile { name: "vector", is_per_lane: true, alignment: 1, spills: Spills::ToMemory(u32::MAX) },
];

pub const WAVE: u32 = 0;
pub const LANE: u32 = 1;
/// Pairs of lane registers in which each lane's 64 bits lie together.
pub const LANE_QWORDS: u32 = 2;
/// Lane registers of which only each lane's low 16 bits are written.
pub const LANE_WORDS: u32 = 3;
pub const CLASSES: [RegisterClass; 4] = [
    RegisterClass::dwords("wave", WAVE_FILE),
    RegisterClass::dwords("lane", LANE_FILE),
    lane_class("qwords", 8, [4, 4, 1]),
    lane_class("words", 2, [16, 8, 2]),
];

const fn lane_class(
    name: &'static str,
    element_bytes: u8,
    [vertical_stride, width, horizontal_stride]: [u8; 3],
) -> RegisterClass {
    let region = Region { vertical_stride, width, horizontal_stride };
    RegisterClass { element_bytes, region, ..RegisterClass::dwords(name, LANE_FILE) }
}

/// What selection learns of a shader, and emission completes.
#[derive(Component, Clone, Debug)]
pub struct Kernel {
    pub interface: Interface,
    /// For each lane.
    pub private_bytes: u32,
    /// For each of the [`WIDTHS`], the hardware registers that expanding one instruction may need.
    /// They follow the allocated ones, so they are dead in all lanes.
    pub staging_registers: [u32; 3],
    pub layout: Layout,
}

impl Default for Kernel {
    fn default() -> Self {
        // Enough for any spill code or copy.
        let staging_registers = [2, 2, 4];
        Self {
            interface: Interface::default(),
            private_bytes: 0,
            staging_registers,
            layout: Layout::default(),
        }
    }
}

macro_rules! pseudo_opcodes {
    ($($(#[$doc:meta])* $pseudo:ident $name:literal;)*) => {
        /// What stays one instruction until registers are allocated.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pseudo { $($(#[$doc])* $pseudo),* }

        const PSEUDO_OPCODES: &[(Pseudo, &str)] = &[$((Pseudo::$pseudo, $name)),*];
    };
}

pseudo_opcodes! {
    /// Writes each lane's number.
    LaneIndex "lane_index";
    /// Writes a value as the lane that the third operand numbers has it.
    Shuffle "shuffle_lanes";
    /// Combines the second operand across lanes. Literals follow: the opcode, the two halves of
    /// its identity, the `GroupOperation` and the cluster size.
    Scan "scan";
    /// One instruction of the hardware, with its registers and regions. See [`placed`].
    Placed "placed";
    /// A response, addresses, data, a value to add to the descriptor, the third dword of a header as a literal,
    /// and a float to add by comparing and exchanging.
    /// What it lacks is the null register. Two more literals give its [`Message`](super::message::Message).
    Message "message";
    Barrier "barrier";
    Fence "fence";
    EndThread "end_thread";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    Native(Opcode),
    Pseudo(Pseudo),
}

impl Machine {
    #[inline]
    pub fn of(op: Op) -> Option<Self> {
        let row = usize::from(op.0.checked_sub(Op::FIRST_TARGET)?);
        Some(match OPCODES.get(row) {
            Some(native) => Self::Native(native.opcode),
            None => Self::Pseudo(PSEUDO_OPCODES[row - OPCODES.len()].0),
        })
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
        Self(Self::FIRST_TARGET + OPCODES.len() as u16 + pseudo as u16)
    }
}

pub const OPCODE_INFOS: [OpInfo; OPCODES.len() + PSEUDO_OPCODES.len()] = {
    let unnamed = OpInfo {
        name: "",
        spelling: Spelling::Own,
        least_operands: 0,
        variadic: true,
        traits: Traits::EFFECT,
    };
    let mut infos = [unnamed; OPCODES.len() + PSEUDO_OPCODES.len()];
    let mut row = 0;
    while row < infos.len() {
        infos[row].name =
            if row < OPCODES.len() { OPCODES[row].name } else { PSEUDO_OPCODES[row - OPCODES.len()].1 };
        row += 1;
    }
    infos
};

/// The numbering of [`OperandKind::Register`]. Below these, it is a byte of the general registers.
pub mod fixed {
    /// Added to an address of [`architecture`](crate::intel::isa::architecture).
    pub const ARCHITECTURE: u32 = 1 << 16;
    /// Immediates that are known only after allocation.
    pub const WIDTH: u32 = 1 << 17;
    pub const LANE_MASK: u32 = WIDTH + 1;
    pub const THREAD_COUNT: u32 = WIDTH + 2;
    pub const SPILL_BYTES: u32 = WIDTH + 3;
    pub const NAMES: [&str; 4] = ["width", "lane_mask", "thread_count", "spill_bytes"];
}

pub const NULL: Operand = Operand::new(OperandKind::Register, fixed::ARCHITECTURE);

/// How an operand is read or written: the type, and the byte at which it starts within each lane's share.
/// The region follows from this and from the operand's registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub element: Element,
    pub byte: u8,
}

/// What an instruction's immediate and factor hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Form {
    pub accesses: [Access; 4],
    /// It runs once for the thread, whatever the execution mask holds.
    pub is_scalar: bool,
    pub saturate: bool,
    /// Both use `f0.0`, which only neighbouring instructions share, and which spill code leaves alone.
    pub condition: Condition,
    pub predicate: Predicate,
}

impl Form {
    #[inline]
    pub fn operation(self, op: Op) -> Operation {
        let packed = self.accesses.map(|access| access.element as u8 | access.byte << 4);
        let immediate = u32::from_le_bytes(packed) | u32::from(self.is_scalar) << 31;
        let flags = if self.saturate { Flags::SATURATE } else { Flags::empty() };
        Operation { op, factor: self.condition as i8 | (self.predicate as i8) << 3, flags, immediate }
    }

    #[inline]
    pub fn of(operation: Operation) -> Self {
        let access = |packed: u8| Access {
            element: Element::from_number(u32::from(packed & 15)),
            byte: packed >> 4 & 7,
        };
        Self {
            accesses: operation.immediate.to_le_bytes().map(access),
            is_scalar: operation.immediate >> 31 == 1,
            saturate: operation.flags.contains(Flags::SATURATE),
            condition: Condition::ALL[operation.factor as usize & 7],
            predicate: Predicate::ALL[operation.factor as usize >> 3],
        }
    }
}

/// Emits an instruction of up to two sources, with no predicate, as a [`Pseudo::Placed`]. Each argument is its
/// address and its shape, and a message's envelope comes last.
pub fn place(ir: &mut EditIr, instruction: &Instruction) {
    let Instruction { opcode, lanes, first_lane, no_mask, condition, destination, sources, envelope, .. } =
        *instruction;
    let argument =
        |Argument { file, element, vertical_stride, width, horizontal_stride, negate, absolute, address }| {
            let kind = element as u8 | (file as u8) << 4 | u8::from(negate) << 7;
            let shape = [kind, vertical_stride, width, horizontal_stride | u8::from(absolute) << 7];
            [address, u32::from_le_bytes(shape)]
        };
    let recipient = u32::from_le_bytes([envelope.shared_function, envelope.extended_length, 0, 0]);
    let words = [
        argument(destination),
        argument(sources[0]),
        argument(sources[1]),
        [recipient, envelope.descriptor.unwrap_or(0)],
    ];
    let operands = ir.add_operands(words.as_flattened().iter().map(|&word| Operand::literal(word)));
    let immediate =
        u32::from_le_bytes([opcode as u8, lanes, first_lane, u8::from(no_mask) | (condition as u8) << 1]);
    let inst = ir.emit_run(Pseudo::Placed.into(), immediate, None, operands);
    debug_assert_eq!(placed(immediate, ir.operands(inst)), *instruction);
}

/// The opposite of [`place`].
pub fn placed(immediate: u32, operands: &[Operand]) -> Instruction {
    let [destination, first, second] = [0, 2, 4].map(|at| {
        let [kind, vertical_stride, width, last] = operands[at + 1].payload.to_le_bytes();
        let (file, element) =
            (File::ALL[usize::from(kind >> 4 & 7)], Element::from_number((kind & 15).into()));
        let (negate, absolute, horizontal_stride) = (kind >> 7 == 1, last >> 7 == 1, last & 127);
        Argument {
            file,
            element,
            vertical_stride,
            width,
            horizontal_stride,
            negate,
            absolute,
            address: operands[at].payload,
        }
    });
    let [opcode, lanes, first_lane, flags] = immediate.to_le_bytes();
    let [shared_function, extended_length, ..] = operands[6].payload.to_le_bytes();
    let descriptor = (shared_function != 0).then_some(operands[7].payload);
    Instruction {
        opcode: OPCODES[usize::from(opcode)].opcode,
        lanes,
        first_lane,
        no_mask: flags & 1 == 1,
        condition: Condition::ALL[usize::from(flags >> 1)],
        destination,
        sources: [first, second, Argument::default()],
        envelope: Envelope { shared_function, extended_length, ends_thread: false, descriptor },
        ..Instruction::default()
    }
}
