//! Single instructions as the hardware has them: their opcodes, encoding, assembly and region rules.

mod encode;
mod print;
mod validate;

pub use encode::INSTRUCTION_BYTES;

use super::abi::REGISTER_BYTES;

/// The type through which an operand reads or writes. The numbers are those of a register's encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Element {
    #[default]
    Ud,
    D,
    Uw,
    W,
    Ub,
    B,
    Df,
    F,
    Uq,
    Q,
    Hf,
    /// An immediate of eight unsigned nibbles, read as words.
    Uv,
}

/// Each element type with its name, its size and its number as an immediate. Bytes cannot be immediates.
const ELEMENTS: [(Element, &str, u32, u32); 12] = [
    (Element::Ud, "ud", 4, 0),
    (Element::D, "d", 4, 1),
    (Element::Uw, "uw", 2, 2),
    (Element::W, "w", 2, 3),
    (Element::Ub, "ub", 1, 0),
    (Element::B, "b", 1, 0),
    (Element::Df, "df", 8, 10),
    (Element::F, "f", 4, 7),
    (Element::Uq, "uq", 8, 8),
    (Element::Q, "q", 8, 9),
    (Element::Hf, "hf", 2, 11),
    (Element::Uv, "uv", 2, 4),
];

impl Element {
    #[inline]
    pub fn from_number(number: u32) -> Self {
        ELEMENTS[number as usize].0
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        ELEMENTS[self as usize].2
    }

    #[inline]
    pub fn unsigned(bytes: u32) -> Self {
        [Self::Ub, Self::Uw, Self::Ud, Self::Uq][bytes.trailing_zeros() as usize]
    }

    /// The signed integer type of the same size.
    #[inline]
    pub fn signed(self) -> Self {
        [Self::B, Self::W, Self::D, Self::Q][self.bytes().trailing_zeros() as usize]
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::Hf | Self::F | Self::Df)
    }

    /// Bytes execute as words.
    #[inline]
    pub fn executed(self) -> Self {
        match self {
            Self::Ub => Self::Uw,
            Self::B => Self::W,
            other => other,
        }
    }
}

/// How an instruction's operands are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Unary,
    Binary,
    /// Binary, and a source's negation inverts its bits.
    Logic,
    Ternary,
    /// Unary, with this function in place of a conditional modifier.
    Math(u8),
    Message,
    Branch,
    Wait,
}

pub struct OpcodeRow {
    pub opcode: Opcode,
    pub name: &'static str,
    pub number: u8,
    pub format: Format,
}

macro_rules! opcodes {
    ($($opcode:ident $name:literal $number:literal $format:expr;)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum Opcode { #[default] $($opcode),* }

        pub const OPCODES: &[OpcodeRow] = {
            use Format::*;
            &[$(OpcodeRow { opcode: Opcode::$opcode, name: $name, number: $number, format: $format }),*]
        };
    };
}

opcodes! {
    Mov "mov" 0x01 Unary;
    Sel "sel" 0x02 Binary;
    Not "not" 0x04 Unary;
    And "and" 0x05 Logic;
    Or "or" 0x06 Logic;
    Xor "xor" 0x07 Logic;
    Shr "shr" 0x08 Binary;
    Shl "shl" 0x09 Binary;
    Asr "asr" 0x0c Binary;
    Cmp "cmp" 0x10 Binary;
    Bfrev "bfrev" 0x17 Unary;
    Jmpi "jmpi" 0x20 Branch;
    While "while" 0x27 Branch;
    Goto "goto" 0x2e Branch;
    Join "join" 0x2f Branch;
    WaitForGateway "wait" 0x30 Wait;
    Send "send" 0x31 Message;
    Sends "sends" 0x33 Message;
    Inv "math.inv" 0x38 Math(1);
    Log "math.log" 0x38 Math(2);
    Exp "math.exp" 0x38 Math(3);
    Sqrt "math.sqt" 0x38 Math(4);
    Rsq "math.rsqt" 0x38 Math(5);
    Sin "math.sin" 0x38 Math(6);
    Cos "math.cos" 0x38 Math(7);
    Add "add" 0x40 Binary;
    Mul "mul" 0x41 Binary;
    Frc "frc" 0x43 Unary;
    Rndu "rndu" 0x44 Unary;
    Rndd "rndd" 0x45 Unary;
    Rnde "rnde" 0x46 Unary;
    Rndz "rndz" 0x47 Unary;
    Lzd "lzd" 0x4a Unary;
    Fbl "fbl" 0x4c Unary;
    Cbit "cbit" 0x4d Unary;
    Mad "mad" 0x5b Ternary;
}

impl Opcode {
    #[inline]
    pub fn row(self) -> &'static OpcodeRow {
        &OPCODES[self as usize]
    }

    #[inline]
    pub fn source_count(self) -> usize {
        match self.row().format {
            Format::Unary | Format::Math(_) => 1,
            Format::Binary | Format::Logic => 2,
            Format::Ternary => 3,
            Format::Message | Format::Branch | Format::Wait => 0,
        }
    }
}

/// A conditional modifier, by its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Condition {
    #[default]
    None,
    Eq,
    Ne,
    Gt,
    Ge,
    Lt,
    Le,
}

impl Condition {
    pub const ALL: [Self; 7] = [Self::None, Self::Eq, Self::Ne, Self::Gt, Self::Ge, Self::Lt, Self::Le];

    /// What holds of the operands in the other order.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            symmetric => symmetric,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Predicate {
    #[default]
    None,
    Set,
    Clear,
}

impl Predicate {
    pub const ALL: [Self; 3] = [Self::None, Self::Set, Self::Clear];

    pub fn inverted(self) -> Self {
        if self == Self::Set { Self::Clear } else { Self::Set }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum File {
    /// With the address 0 it is the null register.
    #[default]
    Architecture,
    General,
    Immediate,
    /// A region of general registers that starts at `a0.0`.
    Indirect,
    /// One element for each lane, at that lane's subregister of `a0`.
    Gathered,
}

impl File {
    pub const ALL: [Self; 5] =
        [Self::Architecture, Self::General, Self::Immediate, Self::Indirect, Self::Gathered];
}

/// The addresses of architecture registers: 32 times their number.
pub mod architecture {
    pub const NULL: u32 = 0;
    pub const ADDRESS: u32 = 0x10 * 32;
    pub const FLAG: u32 = 0x30 * 32;
    pub const SECOND_FLAG: u32 = 0x31 * 32;
    pub const CONTROL: u32 = 0x80 * 32;
}

/// One operand. A destination's stride is its horizontal one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Argument {
    pub file: File,
    pub element: Element,
    pub vertical_stride: u8,
    pub width: u8,
    pub horizontal_stride: u8,
    pub negate: bool,
    pub absolute: bool,
    /// Its first byte in its file or past `a0`, or the bits of an immediate.
    pub address: u32,
}

impl Argument {
    /// One element for all lanes.
    #[inline]
    pub fn scalar(file: File, address: u32, element: Element) -> Self {
        Self { file, element, address, width: 1, ..Self::default() }
    }

    #[inline]
    pub fn immediate(bits: u32, element: Element) -> Self {
        Self::scalar(File::Immediate, bits, element)
    }

    #[inline]
    pub fn null(element: Element) -> Self {
        Self::scalar(File::Architecture, architecture::NULL, element)
    }

    /// Elements that lie `pitch` bytes apart, in rows of one register.
    #[inline]
    pub fn strided(address: u32, element: Element, pitch: u32) -> Self {
        let (stride, width) =
            (pitch >> element.bytes().trailing_zeros(), REGISTER_BYTES >> pitch.trailing_zeros());
        let region = if stride > 4 { [stride, 1, 0] } else { [stride * width, width, stride] };
        Self::scalar(File::General, address, element).with_region(region)
    }

    /// The vertical stride, width and horizontal stride.
    #[inline]
    pub fn with_region(self, region: [u32; 3]) -> Self {
        let [vertical_stride, width, horizontal_stride] = region.map(|elements| elements as u8);
        Self { vertical_stride, width, horizontal_stride, ..self }
    }

    #[inline]
    pub fn register(self) -> u32 {
        self.address / REGISTER_BYTES
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.file == File::Architecture && self.address == architecture::NULL
    }

    #[inline]
    fn destination_stride(self) -> u32 {
        self.horizontal_stride.max(1).into()
    }
}

/// What a `send` or `sends` says beside its registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Envelope {
    pub shared_function: u8,
    /// The registers of the second payload.
    pub extended_length: u8,
    pub ends_thread: bool,
    /// Without one, `a0.0` holds it.
    pub descriptor: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    pub lanes: u8,
    pub first_lane: u8,
    /// It runs in its lanes whatever the execution mask holds.
    pub no_mask: bool,
    pub saturate: bool,
    /// The predicate and the condition use `f1.0` rather than `f0.0`.
    pub second_flag: bool,
    pub predicate: Predicate,
    pub condition: Condition,
    pub destination: Argument,
    pub sources: [Argument; 3],
    pub envelope: Envelope,
    /// JIP and UIP, in bytes from this instruction.
    pub jumps: [i32; 2],
}

impl Instruction {
    #[inline]
    pub fn used_sources(&self) -> &[Argument] {
        &self.sources[..self.opcode.source_count()]
    }

    /// A write to the control register takes effect only once the thread has switched.
    #[inline]
    fn switches_thread(&self) -> bool {
        self.destination.file == File::Architecture && self.destination.address == architecture::CONTROL
    }
}
