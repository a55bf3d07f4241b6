//! Decoded instructions.

use arrayvec::ArrayVec;

use crate::emulation::bits::{low_mask, sign_extend};

pub const INSTRUCTION_BYTES: usize = 16;
pub const REGISTER_BYTES: usize = 32;
pub const CHANNELS: usize = 32;

/// The manual's names: bytes, words, dwords and qwords, signed or not, and half, single and double floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Ub,
    B,
    Uw,
    W,
    Ud,
    D,
    Uq,
    Q,
    Hf,
    F,
    Df,
}

impl Type {
    pub const fn size(self) -> usize {
        match self {
            Self::Ub | Self::B => 1,
            Self::Uw | Self::W | Self::Hf => 2,
            Self::Ud | Self::D | Self::F => 4,
            Self::Uq | Self::Q | Self::Df => 8,
        }
    }

    pub const fn width(self) -> u32 {
        8 * self.size() as u32
    }

    pub const fn mask(self) -> u64 {
        low_mask(self.width())
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::Hf | Self::F | Self::Df)
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::B | Self::W | Self::D | Self::Q)
    }

    #[inline]
    pub fn integer(self, bits: u64) -> i128 {
        if self.is_signed() { sign_extend(bits, self.width()).into() } else { (bits & self.mask()).into() }
    }

    pub fn clamp_integer(self, value: i128) -> i128 {
        let largest = i128::from(self.mask() >> u32::from(self.is_signed()));
        value.clamp(if self.is_signed() { -largest - 1 } else { 0 }, largest)
    }
}

macro_rules! opcodes {
    ($($name:ident $mnemonic:literal $sources:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { $($name),* }

        impl Opcode {
            pub const fn mnemonic(self) -> &'static str {
                match self { $(Self::$name => $mnemonic),* }
            }

            /// How many regions it reads.
            pub const fn sources(self) -> usize {
                match self { $(Self::$name => $sources),* }
            }
        }
    };
}

opcodes! {
    Move "mov" 1, Select "sel" 2, ConditionalSelect "csel" 3, Compare "cmp" 2, CompareNan "cmpn" 2,
    Not "not" 1, And "and" 2, Or "or" 2, Xor "xor" 2,
    ShiftRight "shr" 2, ShiftLeft "shl" 2, ArithmeticShift "asr" 2,
    ReverseBits "bfrev" 1, ExtractField "bfe" 3, FieldMask "bfi1" 2, InsertField "bfi2" 3,
    LeadingZeros "lzd" 1, FirstBitHigh "fbh" 1, FirstBitLow "fbl" 1, CountBits "cbit" 1,
    Add "add" 2, AddCarry "addc" 2, SubtractBorrow "subb" 2, Average "avg" 2,
    Multiply "mul" 2, MultiplyAccumulate "mac" 2, MultiplyHigh "mach" 2, MultiplyAdd "mad" 3,
    Interpolate "lrp" 3, Fraction "frc" 1,
    RoundUp "rndu" 1, RoundDown "rndd" 1, RoundEven "rnde" 1, RoundToZero "rndz" 1,
    Reciprocal "math.inv" 1, Logarithm "math.log" 1, Exponential "math.exp" 1, Root "math.sqt" 1,
    InverseRoot "math.rsqt" 1, Sine "math.sin" 1, Cosine "math.cos" 1, Divide "math.fdiv" 2,
    Power "math.pow" 2, QuotientAndRemainder "math.idiv" 2, Quotient "math.iqot" 2, Remainder "math.irem" 2,
    Jump "jmpi" 0, If "if" 0, Else "else" 0, EndIf "endif" 0, While "while" 0, Break "break" 0,
    Continue "cont" 0, Halt "halt" 0, Goto "goto" 0, Join "join" 0,
    Send "send" 0, SplitSend "sends" 0, Wait "wait" 0, Nothing "nop" 0,
}

impl Opcode {
    /// Its negate modifier inverts the bits.
    pub fn is_logic(self) -> bool {
        matches!(self, Self::Not | Self::And | Self::Or | Self::Xor)
    }

    pub fn is_math(self) -> bool {
        (Self::Reciprocal as u8..=Self::Remainder as u8).contains(&(self as u8))
    }

    pub fn is_compare(self) -> bool {
        matches!(self, Self::Compare | Self::CompareNan)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    General,
    Address,
    Flag,
    ChannelEnable,
    State,
    Control,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Null,
    /// So many bytes into the file.
    Direct(File, usize),
    Accumulator(usize),
    Indirect {
        subregister: usize,
        displacement: i32,
    },
    Immediate(u64),
    /// Eight 4-bit integers or four 8-bit floats.
    Packed(u32),
}

/// In elements. Without a vertical stride, each row has its own address subregister.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub vertical: Option<usize>,
    pub width: usize,
    pub horizontal: usize,
}

impl Region {
    pub const SCALAR: Self = Self { vertical: Some(0), width: 1, horizontal: 0 };

    pub const fn strided(stride: usize) -> Self {
        Self { vertical: Some(stride * CHANNELS), width: CHANNELS, horizontal: stride }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub place: Place,
    pub kind: Type,
    pub region: Region,
    /// Each channel's distance from the origin, in bytes.
    pub steps: [u16; CHANNELS],
    pub negate: bool,
    pub absolute: bool,
}

impl Operand {
    pub fn new(place: Place, kind: Type, region: Region) -> Self {
        let Region { vertical, width, horizontal } = region;
        let element = |channel| channel / width * vertical.unwrap_or(0) + channel % width * horizontal;
        let steps = std::array::from_fn(|channel| (element(channel) * kind.size()) as u16);
        Self { place, kind, region, steps, negate: false, absolute: false }
    }

    pub fn is_modified(&self) -> bool {
        self.negate || self.absolute
    }

    pub fn is_immediate(&self) -> bool {
        matches!(self.place, Place::Immediate(_) | Place::Packed(_))
    }

    /// Where a channel lies in the general registers, if that is known before running.
    pub fn general_offset(&self, channel: usize) -> Option<usize> {
        let Place::Direct(File::General, origin) = self.place else { return None };
        Some(origin + usize::from(self.steps[channel]))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Greater,
    GreaterOrEqual,
    Less,
    LessOrEqual,
    Unordered,
}

/// How the flag bits give each channel's predicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combination {
    /// Of each group of so many channels.
    Any(usize),
    All(usize),
    /// Of the same bit in both flag registers.
    AnyVertical,
    AllVertical,
}

#[derive(Clone, Copy, Debug)]
pub struct Predicate {
    pub combination: Combination,
    pub is_inverted: bool,
}

#[derive(Clone, Debug)]
pub struct Calculation {
    pub destination: Operand,
    pub sources: ArrayVec<Operand, 3>,
    pub condition: Option<Condition>,
    pub saturates: bool,
    pub writes_accumulator: bool,
    /// The channels that the Align16 write mask leaves.
    pub write_mask: u32,
    pub switches_thread: bool,
}

impl Calculation {
    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.sources.iter().chain([&self.destination])
    }

    pub fn mixes_floats(&self) -> bool {
        [Type::F, Type::Hf].iter().all(|&kind| self.operands().any(|operand| operand.kind == kind))
    }

    /// The widest source type, bytes counting as words. With a single float, halves are computed as singles.
    pub fn execution_type(&self) -> Type {
        let widest = self.sources.iter().map(|source| source.kind).max_by_key(|kind| kind.size());
        match widest {
            Some(Type::Hf) if self.destination.kind == Type::F => Type::F,
            Some(Type::B | Type::Ub) | None => Type::W,
            Some(kind) => kind,
        }
    }
}

/// Distances in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    /// JIP: where the thread goes when no channel is left.
    pub thread_target: i32,
    /// UIP: where the channels that leave will wait.
    pub channel_target: i32,
    pub has_branch_control: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Descriptor {
    Immediate(u32),
    /// In this dword of `a0`.
    Indirect(usize),
}

/// Registers are by number.
#[derive(Clone, Copy, Debug)]
pub struct Send {
    pub destination: Option<usize>,
    pub payloads: [Option<usize>; 2],
    pub descriptor: Descriptor,
    pub extended_descriptor: Descriptor,
    pub ends_thread: bool,
}

#[derive(Clone, Debug)]
pub enum Action {
    Calculate(Box<Calculation>),
    Branch(Branch),
    Send(Send),
    Wait,
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    pub size: usize,
    /// From the quarter and nibble controls.
    pub first_channel: usize,
    pub ignores_mask: bool,
    pub predicate: Option<Predicate>,
    /// 0 to 3, for `f0.0` to `f1.1`.
    pub flag: usize,
    pub action: Action,
}

impl Instruction {
    pub fn all_channels(&self) -> u64 {
        low_mask(self.size as u32)
    }

    /// The bit of its first channel, counting through both flag registers.
    pub fn first_flag_bit(&self) -> usize {
        16 * self.flag + self.first_channel
    }
}
