//! The gfx900 instructions that Shoal emits, one row each, with the manual's opcode numbers.
//!
//! Written operands come first. A *family* row stands for many opcodes: the top byte of the
//! instruction's immediate adds to its number.

// Many rows are reached only by counting from a neighbour.
#![allow(non_camel_case_types, dead_code)]

use std::borrow::Cow;

use bitflags::bitflags;
use shoal_components::{Op, OpInfo, Operation, Spelling, Traits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    /// Destination, base and an optional scalar offset. The immediate is a byte offset.
    Smem,
    Vop1,
    Vop2,
    /// A VOP2 with a constant that is always a literal, in the place that its assembly has it.
    Vop2k,
    Vopc,
    Vop3,
    /// The immediate holds `op_sel` in bits 0-2 and `op_sel_hi` in bits 4-6.
    Vop3p,
    /// The immediate is four times the attribute, plus the channel.
    Vintrp,
    /// Destination or `OFF`, address, then data. The immediate is the offset field.
    Ds,
    /// Data, address or `OFF`, descriptor and scalar offset.
    Mubuf,
    Mtbuf,
    /// Data, address, descriptor and an optional sampler.
    Mimg,
    /// Destination or `OFF`, address, data or `OFF`, and scalar base or `OFF`.
    Global,
    Export,
    /// Expanded before encoding.
    Pseudo,
}

impl Format {
    #[inline]
    pub fn is_vector_alu(self) -> bool {
        (Format::Vop1..=Format::Vintrp).contains(&self)
    }

    #[inline]
    pub fn is_vector_memory(self) -> bool {
        (Format::Mubuf..=Format::Global).contains(&self)
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Facts: u16 {
        const WRITES_SCC = 1;
        const READS_SCC = 1 << 1;
        const WRITES_EXEC = 1 << 2;
        /// It stays even if nothing reads what it writes.
        const EFFECT = 1 << 3;
        /// Its destination is two registers.
        const WIDE = 1 << 4;
        /// Its sources are 16-bit floats.
        const HALF = 1 << 5;
        const COMMUTES = 1 << 6;
        /// Its second operand is a written lane mask.
        const CARRIES = 1 << 7;
        /// Its last operand is a lane mask.
        const TAKES_MASK = 1 << 8;
        /// It reads or writes one lane, whatever EXEC holds.
        const ONE_LANE = 1 << 9;
        const BRANCH = 1 << 10;
    }
}

/// Bits of an instruction's immediate.
pub mod field {
    pub const VARIANT_SHIFT: u32 = 24;
    /// The control is in bits 0-8 and the inverted row mask in bits 12-15.
    pub const DPP: u32 = 1 << 23;
    /// With `DPP`: a lane without a source reads 0, rather than keeping its destination.
    pub const DPP_BOUND: u32 = 1 << 16;
    /// The selectors of the two sources are in bits 0-2 and 4-6.
    pub const SDWA: u32 = 1 << 22;
    pub const SDWA_DWORD: u32 = 6;
    pub const BUFFER_OFFSET: u32 = 0xfff;
    pub const BUFFER_OFFEN: u32 = 1 << 12;
    pub const BUFFER_IDXEN: u32 = 1 << 13;
    pub const BUFFER_GLC: u32 = 1 << 14;
    pub const BUFFER_TFE: u32 = 1 << 15;
    /// For `Mtbuf`: the data format, and the number format four bits above it.
    pub const BUFFER_FORMAT_SHIFT: u32 = 16;
    pub const GLOBAL_GLC: u32 = 1 << 16;
    pub const IMAGE_DMASK_SHIFT: u32 = 8;
    pub const IMAGE_UNORM: u32 = 1 << 12;
    pub const IMAGE_GLC: u32 = 1 << 13;
    pub const IMAGE_DA: u32 = 1 << 14;
    pub const IMAGE_TFE: u32 = 1 << 16;
    pub const EXPORT_TARGET_SHIFT: u32 = 4;
    pub const EXPORT_DONE: u32 = 1 << 11;
    pub const EXPORT_VALID_MASK: u32 = 1 << 12;
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub format: Format,
    pub number: u16,
    pub facts: Facts,
}

macro_rules! instructions {
    ($($format:ident [$($fact:ident)*] $names:tt)*) => {
        instructions!(@flat $($format (0 $(| Facts::$fact.bits())*) $names)*);
    };
    (@flat $($format:ident $facts:tt { $($(#[$doc:meta])* $name:ident = $number:literal),* $(,)? })*) => {
        enum Numbering { $($($name,)*)* }
        $($($(#[$doc])* pub const $name: Op = Op(Op::FIRST_TARGET + Numbering::$name as u16);)*)*
        const ROWS: &[Row] = &[$($(
            Row { format: Format::$format, number: $number, facts: Facts::from_bits_retain($facts) },
        )*)*];
        pub const OPCODES: &[OpInfo] = &[$($(OpInfo {
            name: stringify!($name),
            spelling: Spelling::Own,
            least_operands: 0,
            variadic: true,
            traits: Traits::empty(),
        },)*)*];
    };
}

instructions! {
    Sop1 [] { s_mov_b32 = 0, s_brev_b32 = 8, s_ff1_i32_b32 = 16, s_ff1_i32_b64 = 17, s_flbit_i32_b32 = 18,
        s_flbit_i32 = 20, s_sext_i32_i8 = 22, s_sext_i32_i16 = 23 }
    Sop1 [WIDE] { s_mov_b64 = 1, s_getpc_b64 = 28 }
    Sop1 [WRITES_SCC] { s_not_b32 = 4, s_bcnt1_i32_b32 = 12, s_abs_i32 = 48 }
    Sop1 [WRITES_SCC WIDE] { s_not_b64 = 5, s_wqm_b64 = 7 }
    Sop1 [WRITES_SCC WIDE WRITES_EXEC EFFECT] { s_and_saveexec_b64 = 32, s_andn1_saveexec_b64 = 51 }
    Sop2 [WRITES_SCC] { s_add_u32 = 0, s_sub_u32 = 1, s_min_i32 = 6, s_min_u32 = 7, s_max_i32 = 8, s_max_u32 = 9,
        s_and_b32 = 12, s_or_b32 = 14, s_xor_b32 = 16, s_lshl_b32 = 28, s_lshr_b32 = 30, s_ashr_i32 = 32,
        s_bfe_u32 = 37, s_bfe_i32 = 38,
        s_lshl1_add_u32 = 46, s_lshl2_add_u32 = 47, s_lshl3_add_u32 = 48, s_lshl4_add_u32 = 49 }
    Sop2 [WRITES_SCC READS_SCC] { s_addc_u32 = 4, s_subb_u32 = 5 }
    Sop2 [WRITES_SCC WIDE] { s_and_b64 = 13, s_or_b64 = 15, s_xor_b64 = 17, s_andn2_b64 = 19, s_orn2_b64 = 21,
        s_xnor_b64 = 27, s_lshl_b64 = 29, s_lshr_b64 = 31, s_ashr_i64 = 33 }
    Sop2 [READS_SCC] { s_cselect_b32 = 10 }
    Sop2 [READS_SCC WIDE] { s_cselect_b64 = 11 }
    Sop2 [] { s_mul_i32 = 36, s_mul_hi_u32 = 44, s_mul_hi_i32 = 45, s_pack_ll_b32_b16 = 50 }
    Sopk [] { s_movk_i32 = 0 }
    Sopc [WRITES_SCC] {
        /// A family.
        s_cmp = 0,
    }
    Sopc [EFFECT] {
        /// The immediate is the mask of indexed operands. Operands past the first are what the bracket touches.
        s_set_gpr_idx_on = 17,
    }
    Sopp [EFFECT] { s_nop = 0, s_endpgm = 1, s_barrier = 10, s_waitcnt = 12, s_set_gpr_idx_off = 28 }
    Sopp [EFFECT BRANCH] { s_branch = 2, s_cbranch_execz = 8, s_cbranch_execnz = 9 }
    Sopp [EFFECT BRANCH READS_SCC] { s_cbranch_scc0 = 4, s_cbranch_scc1 = 5 }
    Smem [] { s_load_dword = 0, s_load_dwordx2 = 1, s_load_dwordx4 = 2, s_load_dwordx8 = 3, s_load_dwordx16 = 4,
        s_buffer_load_dword = 8, s_buffer_load_dwordx2 = 9, s_buffer_load_dwordx4 = 10, s_buffer_load_dwordx8 = 11,
        s_buffer_load_dwordx16 = 12 }

    Vop1 [] { v_mov_b32 = 1, v_cvt_i32_f64 = 3, v_cvt_f32_i32 = 5, v_cvt_f32_u32 = 6, v_cvt_u32_f32 = 7,
        v_cvt_i32_f32 = 8, v_cvt_f16_f32 = 10, v_cvt_f32_f64 = 15, v_cvt_u32_f64 = 21, v_fract_f32 = 27,
        v_trunc_f32 = 28, v_ceil_f32 = 29, v_rndne_f32 = 30, v_floor_f32 = 31, v_exp_f32 = 32, v_log_f32 = 33,
        v_rcp_f32 = 34, v_rsq_f32 = 36, v_sqrt_f32 = 39, v_sin_f32 = 41, v_cos_f32 = 42, v_not_b32 = 43,
        v_bfrev_b32 = 44, v_ffbh_u32 = 45, v_ffbl_b32 = 46, v_ffbh_i32 = 47, v_frexp_exp_i32_f64 = 48,
        v_frexp_exp_i32_f32 = 51, v_frexp_mant_f32 = 52 }
    Vop1 [ONE_LANE] { v_readfirstlane_b32 = 2 }
    Vop1 [WIDE] { v_cvt_f64_i32 = 4, v_cvt_f64_f32 = 16, v_cvt_f64_u32 = 22, v_trunc_f64 = 23, v_ceil_f64 = 24,
        v_rndne_f64 = 25, v_floor_f64 = 26, v_rcp_f64 = 37, v_rsq_f64 = 38, v_frexp_mant_f64 = 49, v_fract_f64 = 50 }
    Vop1 [HALF] { v_cvt_f32_f16 = 11, v_rcp_f16 = 61, v_sqrt_f16 = 62, v_rsq_f16 = 63, v_log_f16 = 64, v_exp_f16 = 65,
        v_frexp_mant_f16 = 66, v_frexp_exp_i16_f16 = 67, v_floor_f16 = 68, v_ceil_f16 = 69, v_trunc_f16 = 70,
        v_rndne_f16 = 71, v_fract_f16 = 72, v_sin_f16 = 73, v_cos_f16 = 74 }
    Vop2 [TAKES_MASK] { v_cndmask_b32 = 0 }
    Vop2 [] { v_sub_f32 = 2, v_subrev_f32 = 3, v_lshrrev_b32 = 16, v_ashrrev_i32 = 17, v_lshlrev_b32 = 18,
        v_mac_f32 = 22, v_sub_u32 = 53, v_subrev_u32 = 54 }
    Vop2 [COMMUTES] { v_add_f32 = 1, v_mul_f32 = 5, v_mul_u32_u24 = 8, v_min_f32 = 10, v_max_f32 = 11, v_min_i32 = 12,
        v_max_i32 = 13, v_min_u32 = 14, v_max_u32 = 15, v_and_b32 = 19, v_or_b32 = 20, v_xor_b32 = 21, v_add_u32 = 52 }
    Vop2 [CARRIES] { v_add_co_u32 = 25, v_sub_co_u32 = 26 }
    Vop2 [CARRIES TAKES_MASK] { v_addc_co_u32 = 28, v_subb_co_u32 = 29 }
    Vop2 [HALF] { v_sub_f16 = 32, v_subrev_f16 = 33 }
    Vop2 [HALF COMMUTES] { v_add_f16 = 31, v_mul_f16 = 34, v_max_f16 = 45, v_min_f16 = 46 }
    Vop2k [] { v_madmk_f32 = 23, v_madak_f32 = 24 }
    Vopc [] {
        /// A family.
        v_cmp = 0,
    }
    Vop3 [] { v_mad_f32 = 449, v_mad_u32_u24 = 451, v_cubeid_f32 = 452, v_cubesc_f32 = 453, v_cubetc_f32 = 454,
        v_cubema_f32 = 455, v_bfe_u32 = 456, v_bfe_i32 = 457, v_bfi_b32 = 458, v_fma_f32 = 459, v_min3_f32 = 464,
        v_min3_i32 = 465, v_min3_u32 = 466, v_max3_f32 = 467, v_max3_i32 = 468, v_max3_u32 = 469, v_med3_f32 = 470,
        v_perm_b32 = 493, v_xad_u32 = 499, v_lshl_add_u32 = 509, v_add_lshl_u32 = 510, v_add3_u32 = 511,
        v_lshl_or_b32 = 512, v_and_or_b32 = 513, v_or3_b32 = 514, v_mul_lo_u32 = 645, v_mul_hi_u32 = 646,
        v_mul_hi_i32 = 647, v_ldexp_f32 = 648, v_bcnt_u32_b32 = 651, v_mbcnt_lo_u32_b32 = 652,
        v_mbcnt_hi_u32_b32 = 653, v_bfm_b32 = 659, v_cvt_pkrtz_f16_f32 = 662 }
    Vop3 [HALF] { v_fma_legacy_f16 = 494 }
    Vop3 [ONE_LANE] { v_readlane_b32 = 649, v_writelane_b32 = 650 }
    Vop3 [WIDE] { v_fma_f64 = 460, v_div_fixup_f64 = 479, v_add_f64 = 640, v_mul_f64 = 641, v_min_f64 = 642,
        v_max_f64 = 643, v_ldexp_f64 = 644, v_lshlrev_b64 = 655, v_lshrrev_b64 = 656, v_ashrrev_i64 = 657,
        /// VCC is a fifth operand, which the encoding implies.
        v_div_fmas_f64 = 483,
    }
    Vop3 [WIDE CARRIES] { v_div_scale_f64 = 481, v_mad_u64_u32 = 488 }
    Vop3p [] { v_mad_mix_f32 = 32 }
    Vintrp [] { v_interp_p1_f32 = 0, v_interp_p2_f32 = 1, v_interp_mov_f32 = 2 }

    Ds [] { ds_read_u8 = 58, ds_read_u16 = 60, ds_read_b32 = 54, ds_read_b64 = 118, ds_read_b96 = 254,
        ds_read_b128 = 255, ds_read2_b32 = 55, ds_read2_b64 = 119, ds_swizzle_b32 = 61, ds_bpermute_b32 = 63 }
    Ds [EFFECT] { ds_write_b8 = 30, ds_write_b16 = 31, ds_write_b32 = 13, ds_write_b64 = 77, ds_write_b96 = 222,
        ds_write_b128 = 223, ds_write2_b32 = 14,
        /// A family.
        ds_atomic = 0,
    }
    Mubuf [] { buffer_load_format_x = 0, buffer_load_format_xy = 1, buffer_load_format_xyz = 2,
        buffer_load_format_xyzw = 3, buffer_load_ubyte = 16, buffer_load_ushort = 18, buffer_load_dword = 20,
        buffer_load_dwordx2 = 21, buffer_load_dwordx3 = 22, buffer_load_dwordx4 = 23 }
    Mubuf [EFFECT] { buffer_store_format_x = 4, buffer_store_format_xy = 5, buffer_store_format_xyz = 6,
        buffer_store_format_xyzw = 7, buffer_store_byte = 24, buffer_store_short = 26, buffer_store_dword = 28,
        buffer_store_dwordx2 = 29, buffer_store_dwordx3 = 30, buffer_store_dwordx4 = 31, buffer_wbinvl1_vol = 63,
        /// A family.
        buffer_atomic = 64,
    }
    Mtbuf [] { tbuffer_load_format_x = 0, tbuffer_load_format_xy = 1, tbuffer_load_format_xyz = 2,
        tbuffer_load_format_xyzw = 3 }
    Mimg [] { image_load = 0, image_load_mip = 1, image_get_resinfo = 14, image_get_lod = 96,
        /// A family.
        image_sample = 32,
        /// A family.
        image_gather4 = 64,
    }
    Mimg [EFFECT] { image_store = 8, image_store_mip = 9,
        /// A family.
        image_atomic = 16,
    }
    Global [] { global_load_ubyte = 16, global_load_ushort = 18, global_load_dword = 20, global_load_dwordx2 = 21,
        global_load_dwordx3 = 22, global_load_dwordx4 = 23 }
    Global [EFFECT] { global_store_byte = 24, global_store_short = 26, global_store_dword = 28,
        global_store_dwordx2 = 29, global_store_dwordx3 = 30, global_store_dwordx4 = 31,
        /// A family.
        global_atomic = 64,
    }
    Export [EFFECT] { exp = 0 }

    Pseudo [] {
        /// Destination and the two barycentrics, with the immediate of `Vintrp`.
        interpolate = 0,
        /// Destination, array, a scalar index that is in range, and M0.
        indirect_read = 0,
        /// Array, source, a scalar index that is in range, and M0.
        indirect_write = 0,
    }
    Pseudo [WRITES_SCC] {
        /// The scalar offset of the scratch arrays, which lie behind the spill area.
        scratch_array_base = 0,
    }
    Pseudo [WRITES_SCC WIDE] {
        /// The address of the constant data that follows the code.
        constant_data_address = 0,
    }
    Pseudo [EFFECT] {
        /// The start of a loop within one block.
        loop_start = 0,
        /// Goes back while a lane is active. Its operands are what the loop needs on every turn.
        loop_end = 0,
        /// No access moves across it. With an immediate of 1, it waits for all earlier ones.
        fence = 0,
    }
}

const COMMON: Row = Row { format: Format::Pseudo, number: 0, facts: Facts::empty() };

#[inline]
pub fn row(op: Op) -> &'static Row {
    ROWS.get(op.0.wrapping_sub(Op::FIRST_TARGET) as usize).unwrap_or(&COMMON)
}

/// The opcode `steps` rows further down the table.
#[inline]
pub fn nth_after(op: Op, steps: u32) -> Op {
    Op(op.0 + steps as u16)
}

#[inline]
pub fn variant(operation: Operation) -> u32 {
    operation.immediate >> field::VARIANT_SHIFT
}

/// Variants of the atomic families of buffers, global memory and images.
pub const ATOMICS: [&str; 11] =
    ["swap", "cmpswap", "add", "sub", "smin", "umin", "smax", "umax", "and", "or", "xor"];
pub const ATOMIC_X2: u32 = 32;
pub const DS_ATOMIC_RETURNS: u32 = 32;
pub const DS_ATOMIC_64: u32 = 64;

/// Bits of the variants of `image_sample` and `image_gather4`.
pub mod sample {
    pub const CLAMP: u32 = 1;
    pub const DERIVATIVES: u32 = 2;
    pub const LEVEL: u32 = 4;
    pub const BIAS: u32 = 5;
    pub const LEVEL_ZERO: u32 = 7;
    pub const COMPARE: u32 = 8;
    pub const OFFSET: u32 = 16;
}

pub fn mnemonic(operation: Operation) -> Cow<'static, str> {
    let name = OPCODES[usize::from(operation.op.0 - Op::FIRST_TARGET)].name;
    let variant = variant(operation) as usize;
    let flag = |bit: u32, suffix| if variant as u32 & bit != 0 { suffix } else { "" };
    Cow::Owned(match operation.op {
        s_cmp if variant >= 18 => format!("s_cmp_{}_u64", ["eq", "lg"][variant - 18]),
        s_cmp => format!(
            "s_cmp_{}_{}32",
            ["eq", "lg", "gt", "ge", "lt", "le"][variant % 6],
            ["i", "u"][variant / 6]
        ),
        v_cmp if variant < 32 => format!("v_cmp_class_f{}", [32, 64, 16][(variant - 16) / 2]),
        v_cmp if variant < 128 => {
            let tests = [
                "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt",
                "tru",
            ];
            format!("v_cmp_{}_f{}", tests[variant % 16], 8 << (variant / 32))
        }
        v_cmp => {
            let test = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"][variant % 8];
            format!("v_cmp_{test}_{}{}", ["i", "u"][variant / 8 % 2], 1 << (variant / 32 - 1))
        }
        buffer_atomic | global_atomic | image_atomic => {
            format!("{name}_{}{}", ATOMICS[variant % 32], flag(ATOMIC_X2, "_x2"))
        }
        ds_atomic => {
            let (verb, kind) = match variant % 32 {
                low @ (0 | 1) => (["add", "sub"][low], 'u'),
                low @ 5..=8 => (["max", "min"][low % 2], if low < 7 { 'i' } else { 'u' }),
                low @ 9..=11 => (["and", "or", "xor"][low - 9], 'b'),
                13 => ("wrxchg", 'b'),
                16 => ("cmpst", 'b'),
                low => (["min", "max", "", "add"][low - 18], 'f'),
            };
            format!("ds_{verb}{}_{kind}{}", flag(DS_ATOMIC_RETURNS, "_rtn"), 32 << (variant / 64))
        }
        image_sample | image_gather4 => {
            let level = ["", "_cl", "_d", "_d_cl", "_l", "_b", "_b_cl", "_lz"][variant % 8];
            format!("{name}{}{level}{}", flag(sample::COMPARE, "_c"), flag(sample::OFFSET, "_o"))
        }
        _ => return Cow::Borrowed(name),
    })
}
