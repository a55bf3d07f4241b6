//! The opcodes that Shoal emits, one row each.

/// The slots of a bundle that can run an ALU instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slots {
    Any,
    Vector,
    Transcendental,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Up to two sources, with absolute values, a scale and a write mask.
    Two,
    Three,
    /// An operation of `LDS_IDX_OP`.
    Shared,
}

#[derive(Debug)]
pub struct Row {
    pub name: &'static str,
    pub number: u16,
    pub format: Format,
    pub sources: u8,
    pub slots: Slots,
}

macro_rules! alu_opcodes {
    ($($name:ident $number:literal $format:ident $sources:literal $slots:ident;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { $($name),* }

        impl Opcode {
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }

        pub const ROWS: &[Row] = &[$(Row {
            name: stringify!($name),
            number: $number,
            format: Format::$format,
            sources: $sources,
            slots: Slots::$slots,
        }),*];
    };
}

alu_opcodes! {
    ADD 0x00 Two 2 Any;
    MUL_IEEE 0x02 Two 2 Any;
    MAX_DX10 0x05 Two 2 Any;
    MIN_DX10 0x06 Two 2 Any;
    SETE_DX10 0x0c Two 2 Any;
    SETGT_DX10 0x0d Two 2 Any;
    SETGE_DX10 0x0e Two 2 Any;
    SETNE_DX10 0x0f Two 2 Any;
    FRACT 0x10 Two 1 Any;
    TRUNC 0x11 Two 1 Any;
    CEIL 0x12 Two 1 Any;
    RNDNE 0x13 Two 1 Any;
    FLOOR 0x14 Two 1 Any;
    ASHR_INT 0x15 Two 2 Any;
    LSHR_INT 0x16 Two 2 Any;
    LSHL_INT 0x17 Two 2 Any;
    MOV 0x19 Two 1 Any;
    PRED_SETGT_UINT 0x1e Two 2 Any;
    PRED_SETGE_UINT 0x1f Two 2 Any;
    PRED_SETE 0x20 Two 2 Any;
    PRED_SETGT 0x21 Two 2 Any;
    PRED_SETGE 0x22 Two 2 Any;
    PRED_SETNE 0x23 Two 2 Any;
    PRED_SETE_INT 0x42 Two 2 Any;
    PRED_SETGT_INT 0x43 Two 2 Any;
    PRED_SETGE_INT 0x44 Two 2 Any;
    PRED_SETNE_INT 0x45 Two 2 Any;
    KILLE 0x2c Two 2 Any;
    KILLGT 0x2d Two 2 Any;
    KILLGE 0x2e Two 2 Any;
    KILLNE 0x2f Two 2 Any;
    KILLGT_UINT 0x40 Two 2 Any;
    KILLGE_UINT 0x41 Two 2 Any;
    KILLE_INT 0x46 Two 2 Any;
    KILLGT_INT 0x47 Two 2 Any;
    KILLGE_INT 0x48 Two 2 Any;
    KILLNE_INT 0x49 Two 2 Any;
    AND_INT 0x30 Two 2 Any;
    OR_INT 0x31 Two 2 Any;
    XOR_INT 0x32 Two 2 Any;
    NOT_INT 0x33 Two 1 Any;
    ADD_INT 0x34 Two 2 Any;
    SUB_INT 0x35 Two 2 Any;
    MAX_INT 0x36 Two 2 Any;
    MIN_INT 0x37 Two 2 Any;
    MAX_UINT 0x38 Two 2 Any;
    MIN_UINT 0x39 Two 2 Any;
    SETE_INT 0x3a Two 2 Any;
    SETGT_INT 0x3b Two 2 Any;
    SETGE_INT 0x3c Two 2 Any;
    SETNE_INT 0x3d Two 2 Any;
    SETGT_UINT 0x3e Two 2 Any;
    SETGE_UINT 0x3f Two 2 Any;
    FLT_TO_INT 0x50 Two 1 Vector;
    BFREV_INT 0x51 Two 1 Any;
    GROUP_BARRIER 0x54 Two 0 Vector;
    SET_CF_IDX0 0x58 Two 0 Vector;
    SET_CF_IDX1 0x59 Two 0 Vector;
    EXP_IEEE 0x81 Two 1 Transcendental;
    LOG_IEEE 0x83 Two 1 Transcendental;
    RECIP_IEEE 0x86 Two 1 Transcendental;
    RECIPSQRT_IEEE 0x89 Two 1 Transcendental;
    SQRT_IEEE 0x8a Two 1 Transcendental;
    SIN 0x8d Two 1 Transcendental;
    COS 0x8e Two 1 Transcendental;
    MULLO_INT 0x8f Two 2 Transcendental;
    MULHI_INT 0x90 Two 2 Transcendental;
    MULHI_UINT 0x92 Two 2 Transcendental;
    FLT_TO_UINT 0x9a Two 1 Transcendental;
    INT_TO_FLT 0x9b Two 1 Transcendental;
    UINT_TO_FLT 0x9c Two 1 Transcendental;
    BFM_INT 0xa0 Two 2 Vector;
    FLT32_TO_FLT16 0xa2 Two 1 Vector;
    FLT16_TO_FLT32 0xa3 Two 1 Vector;
    BCNT_INT 0xaa Two 1 Vector;
    FFBH_UINT 0xab Two 1 Vector;
    FFBL_INT 0xac Two 1 Vector;
    FFBH_INT 0xad Two 1 Vector;
    MBCNT_32HI_INT 0xb3 Two 1 Vector;
    MBCNT_32LO_ACCUM_PREV_INT 0xb7 Two 1 Vector;
    CUBE 0xc0 Two 2 Vector;
    MOVA_INT 0xcc Two 1 Vector;
    INTERP_XY 0xd6 Two 2 Vector;
    INTERP_ZW 0xd7 Two 2 Vector;
    INTERP_LOAD_P0 0xe0 Two 1 Vector;
    BFE_UINT 0x04 Three 3 Vector;
    BFE_INT 0x05 Three 3 Vector;
    BFI_INT 0x06 Three 3 Vector;
    FMA 0x07 Three 3 Vector;
    MULADD_UINT24 0x10 Three 3 Vector;
    MULADD_IEEE 0x18 Three 3 Any;
    CNDE 0x19 Three 3 Any;
    CNDGT 0x1a Three 3 Any;
    CNDGE 0x1b Three 3 Any;
    CNDE_INT 0x1c Three 3 Any;
    CNDGT_INT 0x1d Three 3 Any;
    CNDGE_INT 0x1e Three 3 Any;
    LDS_WRITE 0x0d Shared 2 Vector;
    LDS_ADD_RET 0x20 Shared 2 Vector;
    LDS_SUB_RET 0x21 Shared 2 Vector;
    LDS_MIN_INT_RET 0x25 Shared 2 Vector;
    LDS_MAX_INT_RET 0x26 Shared 2 Vector;
    LDS_MIN_UINT_RET 0x27 Shared 2 Vector;
    LDS_MAX_UINT_RET 0x28 Shared 2 Vector;
    LDS_AND_RET 0x29 Shared 2 Vector;
    LDS_OR_RET 0x2a Shared 2 Vector;
    LDS_XOR_RET 0x2b Shared 2 Vector;
    LDS_XCHG_RET 0x2d Shared 2 Vector;
    LDS_CMP_XCHG_RET 0x30 Shared 3 Vector;
    LDS_READ_RET 0x32 Shared 1 Vector;
}

impl Opcode {
    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn sets_mask(self) -> bool {
        (Self::PRED_SETGT_UINT as u8..=Self::PRED_SETNE_INT as u8).contains(&(self as u8))
    }

    pub fn kills(self) -> bool {
        (Self::KILLE as u8..=Self::KILLNE_INT as u8).contains(&(self as u8))
    }
}

macro_rules! numbers {
    ($($(#[$doc:meta])* $family:ident { $($name:ident $number:literal)* })*) => {$(
        $(#[$doc])*
        pub mod $family {
            $(pub const $name: u8 = $number;)*

            pub fn name(number: u8) -> &'static str {
                match number {
                    $($name => stringify!($name),)*
                    _ => "?",
                }
            }
        }
    )*};
}

numbers! {
    /// Control flow, but for what starts an ALU clause.
    control {
        NOP 0x00 TC 0x01 LOOP_END 0x05 LOOP_START_DX10 0x06 LOOP_BREAK 0x09 JUMP 0x0a ELSE 0x0d POP 0x0e
        WAIT_ACK 0x1a MEM_SCRATCH 0x50 EXPORT 0x53 EXPORT_DONE 0x54 MEM_RAT 0x56 MEM_RAT_CACHELESS 0x57
    }
    clause { ALU 0x08 ALU_PUSH_BEFORE 0x09 ALU_POP_AFTER 0x0a }
    fetch {
        VFETCH 0x00 READ_SCRATCH 0x02 LD 0x03 GET_TEXTURE_RESINFO 0x04 GET_NUMBER_OF_SAMPLES 0x05 GET_LOD 0x06
        GET_GRADIENTS_H 0x07 GET_GRADIENTS_V 0x08 SET_TEXTURE_OFFSETS 0x09 SET_GRADIENTS_H 0x0b
        SET_GRADIENTS_V 0x0c GET_BUFFER_RESINFO 0x0e SAMPLE 0x10 SAMPLE_L 0x11 SAMPLE_LB 0x12 SAMPLE_LZ 0x13
        SAMPLE_G 0x14 GATHER4 0x15 GATHER4_O 0x17 SAMPLE_C 0x18 SAMPLE_C_L 0x19 SAMPLE_C_LB 0x1a
        SAMPLE_C_LZ 0x1b SAMPLE_C_G 0x1c GATHER4_C 0x1d GATHER4_C_O 0x1f
    }
    /// What a random access target does. With [`RETURNS`] added, it hands back the old value.
    rat {
        NOP 0 STORE_TYPED 1 STORE_RAW 2 CMPXCHG_INT 4 ADD 7 SUB 8 MIN_INT 10 MIN_UINT 11 MAX_INT 12
        MAX_UINT 13 AND 14 OR 15 XOR 16 XCHG_RTN 34
    }
    /// The sources of an ALU instruction that are no register and no constant of a buffer.
    special {
        LDS_OQ_A_POP 221 HW_WAVE_ID 231 SE_ID 233 ZERO 248 ONE 249 ONE_INT 250 MINUS_ONE_INT 251 HALF 252
        LITERAL 253 PV 254 PS 255
    }
}

pub const RETURNS: u8 = 32;
