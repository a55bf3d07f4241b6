//! One row for each instruction: its bits, its text, and what each of its operands can be.

use shoal_components::{Modifiers, Op, OpInfo, Spelling, Traits};

use crate::tesla::timings::Pace;

/// Where an operand goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The three fields for registers.
    First,
    Second,
    Third,
    /// The second, or a literal below 128 there.
    Count,
    /// A register in the field of the result.
    Stored,
    /// A texture instruction's consecutive registers, which start where its results do.
    Arguments,
    /// Any word of `c[]`.
    Constant,
    /// The others are literals. These three are byte offsets: in `s[]`, with the size of the access, in `l[]` and in `v[]`.
    Shared(u8),
    Local,
    Varying,
    /// The number of a `g[]` space, from this bit on. The next operand is the offset.
    Global(u8),
    /// The address register that it writes, and by how much it shifts.
    Address,
    Shift,
    Comparison,
    Rounding,
    /// To a whole number.
    WholeRounding,
    Atomic,
    /// A bit for each lane of a quad that runs it.
    Lanes,
    /// Whose first source each lane of a quad takes, and two bits for each lane that say what it does.
    QuadSource,
    QuadOperations,
    Texture,
    Sampler,
    Channels,
    Shape,
    Target,
}

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub field: Field,
    pub takes_constant: bool,
    /// It is 16 bits wide.
    pub is_half: bool,
    /// The bits of a long instruction that negate it, take its absolute value and invert it; 0 where there is none.
    pub modifier_bits: [u8; 3],
    /// The same of a short or an immediate one.
    pub compact_bits: [u8; 3],
}

impl Slot {
    const fn or_constant(self) -> Self {
        Self { takes_constant: true, ..self }
    }

    const fn half(self) -> Self {
        Self { is_half: true, ..self }
    }

    const fn with(self, modifier_bits: [u8; 3], compact_bits: [u8; 3]) -> Self {
        Self { modifier_bits, compact_bits, ..self }
    }

    /// Those that the operand can have.
    #[inline]
    pub fn modifiers(&self) -> Modifiers {
        let [negate, absolute, not] = self.modifier_bits.map(|bit| u8::from(bit != 0));
        Modifiers::from_bits_retain(negate | absolute << 1 | not << 2)
    }

    #[inline]
    pub fn takes_register(&self) -> bool {
        matches!(self.field, Field::First | Field::Second | Field::Third | Field::Count | Field::Stored)
    }
}

const fn slot(field: Field) -> Slot {
    Slot { field, takes_constant: false, is_half: false, modifier_bits: [0; 3], compact_bits: [0; 3] }
}

const FIRST: Slot = slot(Field::First);
const SECOND: Slot = slot(Field::Second).or_constant();
const THIRD: Slot = slot(Field::Third).or_constant();
const STORED: Slot = slot(Field::Stored);
const SHARED: Slot = slot(Field::Shared(4));
const LOCAL: Slot = slot(Field::Local);
const VARYING: Slot = slot(Field::Varying);
const GLOBAL: Slot = slot(Field::Global(16));
const COMPARISON: Slot = slot(Field::Comparison);

const SHIFTED: &[Slot] = &[FIRST, slot(Field::Count).or_constant()];
const BITWISE: &[Slot] = &[FIRST.with([0, 0, 48], [0, 0, 22]), SECOND.with([0, 0, 49], [0; 3])];
/// Sums and products can only negate their operands.
const NEGATED_FIRST: Slot = FIRST.with([58, 0, 0], [15, 0, 0]);
const NEGATED_SECOND: Slot = SECOND.with([59, 0, 0], [22, 0, 0]);
const NEGATED_THIRD: Slot = THIRD.with([59, 0, 0], [22, 0, 0]);
const FLOAT_FIRST: Slot = FIRST.with([58, 52, 0], [22, 15, 0]);
const FLOAT_SECOND: Slot = SECOND.with([59, 51, 0], [0; 3]);
const CONVERTED: Slot = FIRST.with([61, 52, 0], [0; 3]);
const ROUNDED: &[Slot] = &[CONVERTED, slot(Field::WholeRounding)];
const EXCHANGED: [Slot; 3] = [slot(Field::Global(23)), FIRST, slot(Field::Second)];
const LOOKUP: &[Slot] = &[
    slot(Field::Arguments),
    slot(Field::Texture),
    slot(Field::Sampler),
    slot(Field::Channels),
    slot(Field::Shape),
];

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub opcode: Opcode,
    name: &'static str,
    /// As envydis prints it. A digit is that operand, `D` the flags and the register that it writes, `S` its saturation,
    /// `R` its rounding, `N` the first operand's modifiers, and `C` whether it reads a cube.
    pub text: &'static str,
    pub long: u64,
    pub slots: &'static [Slot],
    pub pace: Pace,
    /// The first word of its short encoding, which is also that of the one with an immediate.
    pub compact: u32,
    pub has_short: bool,
    /// The operand that can be a literal of 32 bits.
    pub immediate: Option<usize>,
    pub commutes: bool,
    /// The bit that saturates, and those that round toward zero; 0 where there are none.
    pub saturation_bit: u8,
    pub to_zero: u64,
}

impl Row {
    const fn short(self, compact: u32) -> Self {
        Self { compact, has_short: true, ..self }
    }

    const fn immediate(self, compact: u32) -> Self {
        Self { compact, immediate: Some(self.slots.len() - 1), ..self }
    }

    /// Both short and immediate.
    const fn compact(self, compact: u32) -> Self {
        self.short(compact).immediate(compact)
    }

    const fn commutative(self) -> Self {
        Self { commutes: true, ..self }
    }

    const fn saturating(self, saturation_bit: u8) -> Self {
        Self { saturation_bit, ..self }
    }

    const fn rounding(self, first_bit: u32) -> Self {
        Self { to_zero: 3 << first_bit, ..self }
    }
}

macro_rules! opcodes {
    ($($(#[$doc:meta])* $opcode:ident $name:literal $text:literal $long:literal $slots:expr, $pace:ident $(.$with:ident($($argument:expr)?))*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { $($(#[$doc])* $opcode),* }

        const ROWS: &[Row] = &[$(Row {
            opcode: Opcode::$opcode,
            name: $name,
            text: $text,
            long: $long,
            slots: $slots,
            pace: Pace::$pace,
            compact: 0,
            has_short: false,
            immediate: None,
            commutes: false,
            saturation_bit: 0,
            to_zero: 0,
        }$(.$with($($argument)?))*),*];
    };
}

opcodes! {
    Mov "mov" "mov b32 D 0" 0x0403_c000_1000_0001 &[FIRST], Simple.compact(0x1000_8000);
    MovLanes "mov_lanes" "1 mov b32 D 0" 0x0400_0000_1000_0001 &[FIRST, slot(Field::Lanes)], Simple;
    /// The flags take the operand's four lowest bits.
    MovFlags "mov_flags" "mov D 0" 0xa000_0000_0000_0001 &[FIRST], Simple;
    MovSampleId "mov_sample_id" "mov D $sampleid" 0x6002_0000_0000_0001 &[], Simple;
    SetAddress "set_address" "shl 0 1 2" 0xc000_0000_0000_0001 &[slot(Field::Address), FIRST, slot(Field::Shift)], Simple;

    Add "add_b32" "add b32 D 0 1" 0x0400_0000_2000_0001 &[FIRST, THIRD], Simple.compact(0x2000_8000).commutative();
    Sub "sub_b32" "sub b32 D 0 1" 0x0400_0000_2040_0001 &[FIRST, THIRD], Simple.compact(0x2040_8000);
    SubReversed "subr_b32" "subr b32 D 0 1" 0x0400_0000_3000_0001 &[FIRST, THIRD], Simple.compact(0x3000_8000);
    Mul16 "mul_u16" "mul D u16 0 u16 1" 0x4000_0001 &[FIRST.half(), SECOND.half()], Simple.short(0x4000_0000);
    Mad16 "mad_u16" "add D (mul u16 0 1 ) 2" 0x6000_0001 &[FIRST.half(), SECOND.half(), THIRD], Simple.short(0x6000_0000);
    Mul24 "mul_u24" "mul D u24 0 1" 0x0001_0000_4000_0001 &[FIRST, SECOND], Simple.compact(0x4040_0000).commutative();
    SetUnsigned "set_u32" "set D 2 u32 0 1" 0x6400_0000_3000_0001 &[FIRST, SECOND, COMPARISON], Simple;
    SetSigned "set_s32" "set D 2 s32 0 1" 0x6c00_0000_3000_0001 &[FIRST, SECOND, COMPARISON], Simple;
    MaxUnsigned "max_u32" "max u32 D 0 1" 0x8400_0000_3000_0001 &[FIRST, SECOND], Simple.commutative();
    MaxSigned "max_s32" "max s32 D 0 1" 0x8c00_0000_3000_0001 &[FIRST, SECOND], Simple.commutative();
    MinUnsigned "min_u32" "min u32 D 0 1" 0xa400_0000_3000_0001 &[FIRST, SECOND], Simple.commutative();
    MinSigned "min_s32" "min s32 D 0 1" 0xac00_0000_3000_0001 &[FIRST, SECOND], Simple.commutative();
    Shl "shl_b32" "shl b32 D 0 1" 0xc400_0000_3000_0001 SHIFTED, Simple;
    ShrUnsigned "shr_u32" "shr u32 D 0 1" 0xe400_0000_3000_0001 SHIFTED, Simple;
    ShrSigned "shr_s32" "shr s32 D 0 1" 0xec00_0000_3000_0001 SHIFTED, Simple;
    And "and_b32" "and b32 D 0 1" 0x0400_0000_d000_0001 BITWISE, Simple.immediate(0xd000_0000).commutative();
    Or "or_b32" "or b32 D 0 1" 0x0400_4000_d000_0001 BITWISE, Simple.immediate(0xd000_0100).commutative();
    Xor "xor_b32" "xor b32 D 0 1" 0x0400_8000_d000_0001 BITWISE, Simple.immediate(0xd000_8000).commutative();
    Absolute "abs_s32" "cvt abs u32 D s32 0" 0x0411_4000_a000_0001 &[FIRST], Simple;

    FAdd "add_f32" "add S R f32 D 0 1" 0xb000_0001 &[NEGATED_FIRST, NEGATED_THIRD], Simple.compact(0xb000_0000).commutative().saturating(61).rounding(16);
    FMul "mul_f32" "mul S R f32 D 0 1" 0xc000_0001 &[NEGATED_FIRST, NEGATED_SECOND], Simple.compact(0xc000_0000).commutative().saturating(52).rounding(46);
    /// It cuts its product to 24 bits.
    FMad "mad_f32" "add S f32 D N (mul 0 1 ) 2" 0xe000_0001 &[NEGATED_FIRST, SECOND, NEGATED_THIRD], Simple.short(0xe000_0000).saturating(61);
    FSet "set_f32" "set D 2 f32 0 1" 0x6000_0000_b000_0001 &[FLOAT_FIRST, FLOAT_SECOND, COMPARISON], Simple;
    FMax "max_f32" "max f32 D 0 1" 0x8000_0000_b000_0001 &[FLOAT_FIRST, FLOAT_SECOND], Simple.commutative();
    FMin "min_f32" "min f32 D 0 1" 0xa000_0000_b000_0001 &[FLOAT_FIRST, FLOAT_SECOND], Simple.commutative();
    PreSin "presin" "presin f32 D 0" 0xc000_0000_b000_0001 &[FLOAT_FIRST], Simple;
    PreEx2 "preex2" "preex2 f32 D 0" 0xc000_4000_b000_0001 &[FLOAT_FIRST], Simple;
    Rcp "rcp" "rcp f32 D 0" 0x9000_0001 &[FLOAT_FIRST], Special.short(0x9000_0000);
    Rsqrt "rsqrt" "rsqrt f32 D 0" 0x4000_0000_9000_0001 &[FLOAT_FIRST], Special;
    Lg2 "lg2" "lg2 f32 D 0" 0x6000_0000_9000_0001 &[FLOAT_FIRST], Special;
    Sin "sin_f32" "sin f32 D 0" 0x8000_0000_9000_0001 &[FIRST], Special;
    Cos "cos_f32" "cos f32 D 0" 0xa000_0000_9000_0001 &[FIRST], Special;
    Ex2 "ex2" "ex2 f32 S D 0" 0xc000_0000_9000_0001 &[FIRST], Special.saturating(59);
    FCopy "cvt_f32" "cvt N S f32 D f32 0" 0xc400_4000_a000_0001 &[CONVERTED], Simple.saturating(51);
    FRound "cvt_whole" "cvt N S 1 f32 D f32 0" 0xcc00_4000_a000_0001 ROUNDED, Simple.saturating(51);
    /// It writes the low half of its result.
    FloatToHalf "cvt_to_f16" "cvt N 1 f16 D f32 0" 0xc000_4000_a000_0001 &[CONVERTED, slot(Field::Rounding)], Simple;
    HalfToFloat "cvt_from_f16" "cvt N f32 D f16 0" 0xc400_0000_a000_0001 &[CONVERTED.half()], Simple;
    FloatToUnsigned "cvt_to_u32" "cvt N 1 u32 D f32 0" 0x8400_4000_a000_0001 ROUNDED, Simple;
    FloatToSigned "cvt_to_s32" "cvt N 1 s32 D f32 0" 0x8c00_4000_a000_0001 ROUNDED, Simple;
    UnsignedToFloat "cvt_from_u32" "cvt R f32 D u32 0" 0x4400_4000_a000_0001 &[FIRST], Simple.rounding(49);
    SignedToFloat "cvt_from_s32" "cvt R f32 D s32 0" 0x4401_4000_a000_0001 &[FIRST], Simple.rounding(49);
    QuadOp "quadop" "quadop f32 3 D 2 0 1" 0x8000_0000_c000_0001 &[FIRST, slot(Field::Third), slot(Field::QuadSource), slot(Field::QuadOperations)], Simple;

    Interp "interp" "interp D 0" 0x8000_0001 &[VARYING], Interpolation.short(0x8000_0000);
    InterpCentroid "interp_cent" "interp D cent 0" 0x0001_0000_8000_0001 &[VARYING], Interpolation.short(0x8100_0000);
    InterpScaled "interp_scaled" "interp D 0 1" 0x0002_0000_8000_0001 &[VARYING, FIRST], Interpolation.short(0x8200_0000);
    InterpScaledCentroid "interp_scaled_cent" "interp D cent 0 1" 0x0003_0000_8000_0001 &[VARYING, FIRST], Interpolation.short(0x8300_0000);
    InterpFlat "interp_flat" "interp D flat 0" 0x0004_0000_8000_0001 &[VARYING], Interpolation.short(0x8000_0100);

    LoadConstant "ld_c" "ld D b32 0" 0x2400_c000_1000_0001 &[slot(Field::Constant)], Constant;
    LoadShared "ld_s" "ld D b32 0" 0x4400_c000_1000_0001 &[SHARED], Shared;
    LoadSharedHalf "ld_s_u16" "ld D u16 0" 0x4400_4000_1000_0001 &[slot(Field::Shared(2))], Shared;
    LoadLocking "ld_lock" "ld lock D b32 0" 0x4480_c000_1000_0001 &[SHARED], Shared;
    StoreShared "st_s" "st b32 0 1" 0xe420_0000_0000_0001 &[SHARED, slot(Field::Third)], Shared;
    StoreUnlocking "st_unlock" "st unlock b32 0 1" 0xe4a0_0000_0000_0001 &[SHARED, slot(Field::Third)], Shared;
    LoadLocal "ld_l" "ld b32 D 0" 0x40c0_0000_d000_0001 &[LOCAL], Memory;
    StoreLocal "st_l" "st b32 0 1" 0x60c0_0000_d000_0001 &[LOCAL, STORED], Memory;
    /// Until the code is laid out, these two count from the end of the variables in `l[]`.
    LoadSpilled "ld_spilled" "ld b32 D 0" 0x40c0_0000_d000_0001 &[LOCAL], Memory;
    StoreSpilled "st_spilled" "st b32 0 1" 0x60c0_0000_d000_0001 &[LOCAL, STORED], Memory;
    LoadGlobal "ld_g" "ld b32 D 0" 0x80c0_0000_d000_0001 &[GLOBAL, FIRST], Memory;
    StoreGlobal "st_g" "st b32 0 2" 0xa0c0_0000_d000_0001 &[GLOBAL, FIRST, STORED], Memory;
    Reduce "red" "red 3 0 2" 0xc0c0_0000_d000_0001 &[GLOBAL, FIRST, STORED, slot(Field::Atomic)], Memory;
    Atomic "atom" "ld 3 D 0 2" 0xe0c0_0000_d000_0001 &[EXCHANGED[0], EXCHANGED[1], EXCHANGED[2], slot(Field::Atomic)], Memory;
    Exchange "exch" "exch b32 D 0 2" 0xe0c0_0004_d000_0001 &EXCHANGED, Memory;
    /// The comparator comes ahead of the new value.
    CompareExchange "cas" "cas b32 D 0 2 3" 0xe0c0_0008_d000_0001 &[EXCHANGED[0], EXCHANGED[1], EXCHANGED[2], slot(Field::Third)], Memory;

    TexAuto "texauto" "texauto C all 3 1 2 0 4" 0xf000_0001 LOOKUP, Texture;
    TexBias "texbias" "texbias C all 3 1 2 0 4" 0x2000_0000_f000_0001 LOOKUP, Texture;
    TexLod "texlod" "texlod C all 3 1 2 0 4" 0x4000_0000_f000_0001 LOOKUP, Texture;
    TexFetch "texfetch" "texfetch all 3 1 2 0 4" 0xf100_0001 LOOKUP, Texture;
    TexGather "texgather" "texgather C all 3 1 2 0 4" 0x8000_0000_f100_0001 LOOKUP, Texture;
    TexSize "texsize" "texsize all 3 1 2 0" 0x6000_0000_f000_0001 LOOKUP, Texture;
    TexPrep "texprep" "texprep C all 3 1 2 0" 0x6001_0000_f000_0001 LOOKUP, Texture;

    Nop "nop_long" "nop" 0xe000_0000_f000_0001 &[], Control;
    Branch "bra" "bra 0" 0x1000_0003 &[slot(Field::Target)], Control;
    /// The sign tells its label from one that the instruction jumps to.
    JoinAt "joinat" "joinat # 0" 0xa000_0003 &[slot(Field::Target)], Control;
    Return "ret" "ret" 0x3000_0003 &[], Control;
    Discard "discard" "discard" 0x3 &[], Control;
    /// Between these two, whole quads are active.
    QuadOn "quadon" "quadon" 0x6000_0003 &[], Control;
    QuadPop "quadpop" "quadpop" 0x7000_0003 &[], Control;
    Barrier "bar" "bar inc wait 0x0 all" 0x0000_4000_8600_0003 &[], Control;

    /// The rest are not the hardware's. These two become a [`Mark`](super::Mark); the second reads the outputs.
    Join "join_lanes" "" 0 &[], Control;
    Exit "exit" "" 0 &[], Control;
    /// Writes the old word and a temporary. Its offset follows, the IR's opcode, the value and any comparator.
    SharedAtomic "shared_atomic" "" 0 &[], Shared;
    /// Only in final code, with its number.
    Label "label" "" 0 &[], Control;
}

impl Opcode {
    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    #[inline]
    pub fn takes_predicate(self) -> bool {
        !matches!(self, Self::JoinAt | Self::QuadOn | Self::QuadPop | Self::Barrier)
    }

    #[inline]
    pub fn of(op: Op) -> Option<Self> {
        Some(ROWS[usize::from(op.0.checked_sub(Op::FIRST_TARGET)?)].opcode)
    }
}

impl From<Opcode> for Op {
    #[inline]
    fn from(opcode: Opcode) -> Self {
        Self(Self::FIRST_TARGET + opcode as u16)
    }
}

pub const OPCODE_INFOS: [OpInfo; ROWS.len()] = {
    let unnamed = OpInfo {
        name: "",
        spelling: Spelling::Own,
        least_operands: 0,
        variadic: true,
        traits: Traits::EFFECT,
    };
    let (mut infos, mut row) = ([unnamed; ROWS.len()], 0);
    while row < ROWS.len() {
        infos[row].name = ROWS[row].name;
        row += 1;
    }
    infos
};
