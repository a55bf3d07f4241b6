//! One row for each vector ALU operation, under its VOP3 opcode.

use std::ops::Range;

use super::super::bits::Flow::{self, Bitwise, Upward, Whole};
use super::super::bits::{IntegerFunction, flag};
use super::super::float::{self, Real, Rounding, cube, fract, max, median, min};
use super::super::operand::Type::{self, *};
use super::super::scalar::{extract, first_from_bottom, first_from_top};

pub const VOP2: u32 = 0x100;
pub const VOP1: u32 = 0x140;
pub const VOP3: u32 = 0x1c0;
pub const VINTRP: u32 = 0x270;
pub const VOP3P: u32 = 0x380;

pub const MAC_F32: u32 = VOP2 + 22;
pub const MADMK_F32: u32 = VOP2 + 23;
pub const MADAK_F32: u32 = VOP2 + 24;
pub const MAC_F16: u32 = VOP2 + 35;
pub const MADMK_F16: u32 = VOP2 + 36;
pub const MADAK_F16: u32 = VOP2 + 37;
pub const MAD_MIX: Range<u32> = VOP3P + 32..VOP3P + 35;

#[derive(Clone, Copy)]
pub enum Function {
    /// On the sources' bits, extended by their types.
    Integer(IntegerFunction, Flow),
    /// The same, and the lane's bit of the scalar result says whether 32 bits were too few.
    Carrying(IntegerFunction),
    /// On the sources' values. The result is converted to its type.
    Numeric(fn(f64, f64, f64) -> f64),
    Rounded(fn(f64, f64, f64) -> Real),
    /// Flushes denormals, and rounds the product in the given type before it adds.
    MultiplyAdd(fn(f64, f64) -> f64, Type),
    WideMultiplyAdd,
    DivisionScale,
    DivisionFma,
    /// A bit each for less, equal, greater and unordered.
    Compare(u32),
    Class,
    /// Counts the bits of lanes below this one, in a mask that starts at the given lane.
    CountBelow(u32),
}

/// What a 16-bit result does to the rest of its register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Zero,
    SignExtend,
    Preserve,
    /// The manual does not say, and LLVM and ACO both avoid relying on it.
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub opcode: u32,
    pub name: &'static str,
    pub result: Type,
    pub sources: &'static [Type],
    pub function: Function,
    pub rest: Rest,
    pub always_flushes: bool,
}

impl Operation {
    const fn rest(self, rest: Rest) -> Self {
        Self { rest, ..self }
    }

    const fn flushing(self) -> Self {
        Self { always_flushes: true, ..self }
    }

    pub fn has_scalar_result(&self) -> bool {
        use Function::*;
        self.result == Mask || matches!(self.function, Carrying(_) | WideMultiplyAdd | DivisionScale)
    }

    pub fn writes_exec(&self) -> bool {
        match self.opcode {
            ..0x20 => self.opcode & 1 != 0,
            0x20..VOP2 => self.opcode & 0x10 != 0,
            _ => false,
        }
    }

    pub fn full_name(&self) -> String {
        const FLOAT: [&str; 16] = [
            "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt",
            "tru",
        ];
        const INTEGER: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];
        let kind = self.sources[0];
        let condition = match self.function {
            Function::Compare(condition) if kind.is_float() => FLOAT[condition as usize],
            Function::Compare(condition) => INTEGER[condition as usize],
            Function::Class => "class",
            _ => return self.name.into(),
        };
        let exec = if self.writes_exec() { "x" } else { "" };
        format!("{}{exec}_{condition}_{kind:?}", self.name).to_lowercase()
    }
}

type Types = &'static [Type];

const fn row(opcode: u32, name: &'static str, result: Type, sources: Types, function: Function) -> Operation {
    let always_flushes = matches!(function, Function::MultiplyAdd(..));
    Operation { opcode, name, result, sources, function, rest: Rest::Zero, always_flushes }
}

macro_rules! row_makers {
    ($($maker:ident($function:ident: $type:ty) => $made:expr;)*) => {$(
        const fn $maker(opcode: u32, name: &'static str, result: Type, sources: Types, $function: $type) -> Operation {
            row(opcode, name, result, sources, $made)
        }
    )*};
}

row_makers! {
    integer(function: IntegerFunction) => Function::Integer(function, Whole);
    bitwise(function: IntegerFunction) => Function::Integer(function, Bitwise);
    adding(function: IntegerFunction) => Function::Integer(function, Upward);
    carrying(function: IntegerFunction) => Function::Carrying(function);
    numeric(function: fn(f64, f64, f64) -> f64) => Function::Numeric(function);
    rounded(function: fn(f64, f64, f64) -> Real) => Function::Rounded(function);
}

const MAD_F32: Function = Function::MultiplyAdd(|a, b| a * b, F32);
const MAD_F16: Function = Function::MultiplyAdd(|a, b| a * b, F16);

/// Products of 16- and 32-bit floats are exact in `f64`.
fn narrow_fma(a: f64, b: f64, c: f64) -> Real {
    Real::sum(a * b, c)
}

fn legacy_product(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

fn ldexp(value: f64, power: f64, _: f64) -> Real {
    Real::exact(value).scaled(power.clamp(-4096.0, 4096.0) as i32)
}

fn exponent(value: f64, _: f64, _: f64) -> f64 {
    if value.is_finite() { libm::frexp(value).1.into() } else { 0.0 }
}

fn unorm16(value: f64) -> i32 {
    (value.clamp(0.0, 1.0) * 65535.0).round_ties_even() as i32
}

fn snorm16(value: f64) -> i32 {
    (value.clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i32
}

fn half_toward_zero(value: f64) -> i32 {
    float::narrow(Real::exact(value), F16, Rounding::TowardZero) as i32
}

fn pack(convert: fn(f64) -> i32, low: f64, high: f64) -> f64 {
    (convert(low) & 0xffff | convert(high) << 16).into()
}

fn pack_saturated(kind: Type, low: i64, high: i64) -> i64 {
    kind.saturate(low) & 0xffff | kind.saturate(high) << 16
}

fn insert_byte(value: f64, place: f64, word: f64) -> f64 {
    let shift = 8 * (place as u32 & 3);
    (word as u32 & !(0xff << shift) | u32::from(value.round_ties_even() as u8) << shift).into()
}

fn integer_median(a: i64, b: i64, c: i64) -> i64 {
    c.clamp(a.min(b), a.max(b))
}

fn byte(word: i64, index: i64) -> i64 {
    (word >> (8 * index)) & 0xff
}

fn permute(high: i64, low: i64, selectors: i64) -> i64 {
    let both = high << 32 | low;
    let select = |selector: i64| match selector {
        0..=7 => byte(both, selector),
        8..=11 => 0xff * i64::from(flag(both as u64, 16 * (selector as u32 - 8) + 15)),
        12 => 0,
        _ => 0xff,
    };
    (0..4).map(|index| select(byte(selectors, index)) << (8 * index)).sum()
}

fn byte_differences(a: i64, b: i64) -> i64 {
    (0..4).map(|index| (byte(a, index) - byte(b, index)).abs()).sum()
}

fn average_bytes(a: i64, b: i64, up: i64) -> i64 {
    (0..4).map(|index| ((byte(a, index) + byte(b, index) + (byte(up, index) & 1)) >> 1) << (8 * index)).sum()
}

#[rustfmt::skip]
static OPERATIONS: &[Operation] = &[
    bitwise(VOP2, "v_cndmask_b32", B32, &[B32, B32, Mask], |a, b, mask| if mask != 0 { b } else { a }),
    rounded(VOP2 + 1, "v_add_f32", F32, &[F32; 2], |a, b, _| Real::sum(a, b)),
    rounded(VOP2 + 2, "v_sub_f32", F32, &[F32; 2], |a, b, _| Real::sum(a, -b)),
    rounded(VOP2 + 3, "v_subrev_f32", F32, &[F32; 2], |a, b, _| Real::sum(b, -a)),
    numeric(VOP2 + 4, "v_mul_legacy_f32", F32, &[F32; 2], |a, b, _| legacy_product(a, b)),
    numeric(VOP2 + 5, "v_mul_f32", F32, &[F32; 2], |a, b, _| a * b),
    adding(VOP2 + 6, "v_mul_i32_i24", I32, &[I24; 2], |a, b, _| a * b),
    integer(VOP2 + 7, "v_mul_hi_i32_i24", I32, &[I24; 2], |a, b, _| (a * b) >> 32),
    adding(VOP2 + 8, "v_mul_u32_u24", U32, &[U24; 2], |a, b, _| a * b),
    integer(VOP2 + 9, "v_mul_hi_u32_u24", U32, &[U24; 2], |a, b, _| (a * b) >> 32),
    numeric(VOP2 + 10, "v_min_f32", F32, &[F32; 2], |a, b, _| min(a, b)),
    numeric(VOP2 + 11, "v_max_f32", F32, &[F32; 2], |a, b, _| max(a, b)),
    integer(VOP2 + 12, "v_min_i32", I32, &[I32; 2], |a, b, _| a.min(b)),
    integer(VOP2 + 13, "v_max_i32", I32, &[I32; 2], |a, b, _| a.max(b)),
    integer(VOP2 + 14, "v_min_u32", U32, &[U32; 2], |a, b, _| a.min(b)),
    integer(VOP2 + 15, "v_max_u32", U32, &[U32; 2], |a, b, _| a.max(b)),
    bitwise(VOP2 + 16, "v_lshrrev_b32", U32, &[U32; 2], |a, b, _| b >> (a & 31)),
    bitwise(VOP2 + 17, "v_ashrrev_i32", I32, &[U32, I32], |a, b, _| b >> (a & 31)),
    bitwise(VOP2 + 18, "v_lshlrev_b32", U32, &[U32; 2], |a, b, _| b << (a & 31)),
    bitwise(VOP2 + 19, "v_and_b32", U32, &[U32; 2], |a, b, _| a & b),
    bitwise(VOP2 + 20, "v_or_b32", U32, &[U32; 2], |a, b, _| a | b),
    bitwise(VOP2 + 21, "v_xor_b32", U32, &[U32; 2], |a, b, _| a ^ b),
    row(MAC_F32, "v_mac_f32", F32, &[F32; 3], MAD_F32),
    row(MADMK_F32, "v_madmk_f32", F32, &[F32; 3], MAD_F32),
    row(MADAK_F32, "v_madak_f32", F32, &[F32; 3], MAD_F32),
    carrying(VOP2 + 25, "v_add_co_u32", U32, &[U32; 2], |a, b, _| a + b),
    carrying(VOP2 + 26, "v_sub_co_u32", U32, &[U32; 2], |a, b, _| a - b),
    carrying(VOP2 + 27, "v_subrev_co_u32", U32, &[U32; 2], |a, b, _| b - a),
    carrying(VOP2 + 28, "v_addc_co_u32", U32, &[U32, U32, Mask], |a, b, carry| a + b + carry),
    carrying(VOP2 + 29, "v_subb_co_u32", U32, &[U32, U32, Mask], |a, b, borrow| a - b - borrow),
    carrying(VOP2 + 30, "v_subbrev_co_u32", U32, &[U32, U32, Mask], |a, b, borrow| b - a - borrow),
    numeric(VOP2 + 31, "v_add_f16", F16, &[F16; 2], |a, b, _| a + b),
    numeric(VOP2 + 32, "v_sub_f16", F16, &[F16; 2], |a, b, _| a - b),
    numeric(VOP2 + 33, "v_subrev_f16", F16, &[F16; 2], |a, b, _| b - a),
    numeric(VOP2 + 34, "v_mul_f16", F16, &[F16; 2], |a, b, _| a * b),
    row(MAC_F16, "v_mac_f16", F16, &[F16; 3], MAD_F16).rest(Rest::Preserve),
    row(MADMK_F16, "v_madmk_f16", F16, &[F16; 3], MAD_F16).rest(Rest::Preserve),
    row(MADAK_F16, "v_madak_f16", F16, &[F16; 3], MAD_F16).rest(Rest::Preserve),
    adding(VOP2 + 38, "v_add_u16", U16, &[U16; 2], |a, b, _| a + b),
    adding(VOP2 + 39, "v_sub_u16", U16, &[U16; 2], |a, b, _| a - b),
    adding(VOP2 + 40, "v_subrev_u16", U16, &[U16; 2], |a, b, _| b - a),
    adding(VOP2 + 41, "v_mul_lo_u16", U16, &[U16; 2], |a, b, _| a * b),
    bitwise(VOP2 + 42, "v_lshlrev_b16", U16, &[U16; 2], |a, b, _| b << (a & 15)),
    bitwise(VOP2 + 43, "v_lshrrev_b16", U16, &[U16; 2], |a, b, _| b >> (a & 15)),
    bitwise(VOP2 + 44, "v_ashrrev_i16", I16, &[U16, I16], |a, b, _| b >> (a & 15)),
    numeric(VOP2 + 45, "v_max_f16", F16, &[F16; 2], |a, b, _| max(a, b)),
    numeric(VOP2 + 46, "v_min_f16", F16, &[F16; 2], |a, b, _| min(a, b)),
    integer(VOP2 + 47, "v_max_u16", U16, &[U16; 2], |a, b, _| a.max(b)),
    integer(VOP2 + 48, "v_max_i16", I16, &[I16; 2], |a, b, _| a.max(b)),
    integer(VOP2 + 49, "v_min_u16", U16, &[U16; 2], |a, b, _| a.min(b)),
    integer(VOP2 + 50, "v_min_i16", I16, &[I16; 2], |a, b, _| a.min(b)),
    rounded(VOP2 + 51, "v_ldexp_f16", F16, &[F16, I16], ldexp),
    adding(VOP2 + 52, "v_add_u32", U32, &[U32; 2], |a, b, _| a + b),
    adding(VOP2 + 53, "v_sub_u32", U32, &[U32; 2], |a, b, _| a - b),
    adding(VOP2 + 54, "v_subrev_u32", U32, &[U32; 2], |a, b, _| b - a),

    bitwise(VOP1 + 1, "v_mov_b32", U32, &[U32], |a, _, _| a),
    numeric(VOP1 + 3, "v_cvt_i32_f64", I32, &[F64], |a, _, _| a),
    numeric(VOP1 + 4, "v_cvt_f64_i32", F64, &[I32], |a, _, _| a),
    numeric(VOP1 + 5, "v_cvt_f32_i32", F32, &[I32], |a, _, _| a),
    numeric(VOP1 + 6, "v_cvt_f32_u32", F32, &[U32], |a, _, _| a),
    numeric(VOP1 + 7, "v_cvt_u32_f32", U32, &[F32], |a, _, _| a),
    numeric(VOP1 + 8, "v_cvt_i32_f32", I32, &[F32], |a, _, _| a),
    numeric(VOP1 + 10, "v_cvt_f16_f32", F16, &[F32], |a, _, _| a),
    numeric(VOP1 + 11, "v_cvt_f32_f16", F32, &[F16], |a, _, _| a),
    numeric(VOP1 + 12, "v_cvt_rpi_i32_f32", I32, &[F32], |a, _, _| (a + 0.5).floor()),
    numeric(VOP1 + 13, "v_cvt_flr_i32_f32", I32, &[F32], |a, _, _| a.floor()),
    numeric(VOP1 + 14, "v_cvt_off_f32_i4", F32, &[U32], |a, _, _| extract(a as i64, 0, 4, true) as f64 / 16.0),
    numeric(VOP1 + 15, "v_cvt_f32_f64", F32, &[F64], |a, _, _| a),
    numeric(VOP1 + 16, "v_cvt_f64_f32", F64, &[F32], |a, _, _| a),
    bitwise(VOP1 + 17, "v_cvt_f32_ubyte0", F32, &[U32], |a, _, _| (byte(a, 0) as f32).to_bits().into()),
    bitwise(VOP1 + 18, "v_cvt_f32_ubyte1", F32, &[U32], |a, _, _| (byte(a, 1) as f32).to_bits().into()),
    bitwise(VOP1 + 19, "v_cvt_f32_ubyte2", F32, &[U32], |a, _, _| (byte(a, 2) as f32).to_bits().into()),
    bitwise(VOP1 + 20, "v_cvt_f32_ubyte3", F32, &[U32], |a, _, _| (byte(a, 3) as f32).to_bits().into()),
    numeric(VOP1 + 21, "v_cvt_u32_f64", U32, &[F64], |a, _, _| a),
    numeric(VOP1 + 22, "v_cvt_f64_u32", F64, &[U32], |a, _, _| a),
    numeric(VOP1 + 23, "v_trunc_f64", F64, &[F64], |a, _, _| a.trunc()),
    numeric(VOP1 + 24, "v_ceil_f64", F64, &[F64], |a, _, _| a.ceil()),
    numeric(VOP1 + 25, "v_rndne_f64", F64, &[F64], |a, _, _| a.round_ties_even()),
    numeric(VOP1 + 26, "v_floor_f64", F64, &[F64], |a, _, _| a.floor()),
    numeric(VOP1 + 27, "v_fract_f32", F32, &[F32], |a, _, _| fract(a, F32)),
    numeric(VOP1 + 28, "v_trunc_f32", F32, &[F32], |a, _, _| a.trunc()),
    numeric(VOP1 + 29, "v_ceil_f32", F32, &[F32], |a, _, _| a.ceil()),
    numeric(VOP1 + 30, "v_rndne_f32", F32, &[F32], |a, _, _| a.round_ties_even()),
    numeric(VOP1 + 31, "v_floor_f32", F32, &[F32], |a, _, _| a.floor()),
    numeric(VOP1 + 32, "v_exp_f32", F32, &[F32], |a, _, _| libm::exp2(a)).flushing(),
    numeric(VOP1 + 33, "v_log_f32", F32, &[F32], |a, _, _| libm::log2(a)).flushing(),
    numeric(VOP1 + 34, "v_rcp_f32", F32, &[F32], |a, _, _| a.recip()).flushing(),
    numeric(VOP1 + 35, "v_rcp_iflag_f32", F32, &[F32], |a, _, _| a.recip()).flushing(),
    numeric(VOP1 + 36, "v_rsq_f32", F32, &[F32], |a, _, _| a.sqrt().recip()).flushing(),
    numeric(VOP1 + 37, "v_rcp_f64", F64, &[F64], |a, _, _| float::estimate(a.recip())),
    numeric(VOP1 + 38, "v_rsq_f64", F64, &[F64], |a, _, _| float::estimate(a.sqrt().recip())),
    numeric(VOP1 + 39, "v_sqrt_f32", F32, &[F32], |a, _, _| a.sqrt()).flushing(),
    numeric(VOP1 + 40, "v_sqrt_f64", F64, &[F64], |a, _, _| float::estimate(a.sqrt())),
    numeric(VOP1 + 41, "v_sin_f32", F32, &[F32], |a, _, _| float::sine_of_turns(a)),
    numeric(VOP1 + 42, "v_cos_f32", F32, &[F32], |a, _, _| float::cosine_of_turns(a)),
    bitwise(VOP1 + 43, "v_not_b32", U32, &[U32], |a, _, _| !a),
    bitwise(VOP1 + 44, "v_bfrev_b32", U32, &[U32], |a, _, _| a.reverse_bits() >> 32),
    integer(VOP1 + 45, "v_ffbh_u32", I32, &[U32], |a, _, _| first_from_top(a, 32)),
    integer(VOP1 + 46, "v_ffbl_b32", I32, &[U32], |a, _, _| first_from_bottom(a)),
    integer(VOP1 + 47, "v_ffbh_i32", I32, &[I32], |a, _, _| first_from_top(a ^ (a >> 63), 32)),
    numeric(VOP1 + 48, "v_frexp_exp_i32_f64", I32, &[F64], exponent),
    numeric(VOP1 + 49, "v_frexp_mant_f64", F64, &[F64], |a, _, _| libm::frexp(a).0),
    numeric(VOP1 + 50, "v_fract_f64", F64, &[F64], |a, _, _| fract(a, F64)),
    numeric(VOP1 + 51, "v_frexp_exp_i32_f32", I32, &[F32], exponent),
    numeric(VOP1 + 52, "v_frexp_mant_f32", F32, &[F32], |a, _, _| libm::frexp(a).0),
    numeric(VOP1 + 57, "v_cvt_f16_u16", F16, &[U16], |a, _, _| a),
    numeric(VOP1 + 58, "v_cvt_f16_i16", F16, &[I16], |a, _, _| a),
    numeric(VOP1 + 59, "v_cvt_u16_f16", U16, &[F16], |a, _, _| a),
    numeric(VOP1 + 60, "v_cvt_i16_f16", I16, &[F16], |a, _, _| a),
    numeric(VOP1 + 61, "v_rcp_f16", F16, &[F16], |a, _, _| a.recip()),
    numeric(VOP1 + 62, "v_sqrt_f16", F16, &[F16], |a, _, _| a.sqrt()),
    numeric(VOP1 + 63, "v_rsq_f16", F16, &[F16], |a, _, _| a.sqrt().recip()),
    numeric(VOP1 + 64, "v_log_f16", F16, &[F16], |a, _, _| libm::log2(a)),
    numeric(VOP1 + 65, "v_exp_f16", F16, &[F16], |a, _, _| libm::exp2(a)),
    numeric(VOP1 + 66, "v_frexp_mant_f16", F16, &[F16], |a, _, _| libm::frexp(a).0),
    numeric(VOP1 + 67, "v_frexp_exp_i16_f16", I16, &[F16], exponent),
    numeric(VOP1 + 68, "v_floor_f16", F16, &[F16], |a, _, _| a.floor()),
    numeric(VOP1 + 69, "v_ceil_f16", F16, &[F16], |a, _, _| a.ceil()),
    numeric(VOP1 + 70, "v_trunc_f16", F16, &[F16], |a, _, _| a.trunc()),
    numeric(VOP1 + 71, "v_rndne_f16", F16, &[F16], |a, _, _| a.round_ties_even()),
    numeric(VOP1 + 72, "v_fract_f16", F16, &[F16], |a, _, _| fract(a, F16)),
    numeric(VOP1 + 73, "v_sin_f16", F16, &[F16], |a, _, _| float::sine_of_turns(a)),
    numeric(VOP1 + 74, "v_cos_f16", F16, &[F16], |a, _, _| float::cosine_of_turns(a)),
    numeric(VOP1 + 77, "v_cvt_norm_i16_f16", I16, &[F16], |a, _, _| snorm16(a).into()),
    numeric(VOP1 + 78, "v_cvt_norm_u16_f16", U16, &[F16], |a, _, _| unorm16(a).into()),
    integer(VOP1 + 79, "v_sat_pk_u8_i16", U32, &[I32], |a, _, _| i64::from(a as i16).clamp(0, 255) | (a >> 16).clamp(0, 255) << 8),

    row(448, "v_mad_legacy_f32", F32, &[F32; 3], Function::MultiplyAdd(legacy_product, F32)),
    row(449, "v_mad_f32", F32, &[F32; 3], MAD_F32),
    adding(450, "v_mad_i32_i24", I32, &[I24, I24, I32], |a, b, c| a * b + c),
    adding(451, "v_mad_u32_u24", U32, &[U24, U24, U32], |a, b, c| a * b + c),
    numeric(452, "v_cubeid_f32", F32, &[F32; 3], |x, y, z| cube(x, y, z)[0]),
    numeric(453, "v_cubesc_f32", F32, &[F32; 3], |x, y, z| cube(x, y, z)[1]),
    numeric(454, "v_cubetc_f32", F32, &[F32; 3], |x, y, z| cube(x, y, z)[2]),
    numeric(455, "v_cubema_f32", F32, &[F32; 3], |x, y, z| cube(x, y, z)[3]),
    bitwise(456, "v_bfe_u32", U32, &[U32; 3], |a, b, c| extract(a, b & 31, c & 31, false)),
    bitwise(457, "v_bfe_i32", I32, &[I32, U32, U32], |a, b, c| extract(a, b & 31, c & 31, true)),
    bitwise(458, "v_bfi_b32", U32, &[U32; 3], |mask, b, c| mask & b | !mask & c),
    rounded(459, "v_fma_f32", F32, &[F32; 3], narrow_fma),
    rounded(460, "v_fma_f64", F64, &[F64; 3], Real::fused),
    integer(461, "v_lerp_u8", U32, &[U32; 3], average_bytes),
    bitwise(462, "v_alignbit_b32", U32, &[U32; 3], |a, b, c| (a << 32 | b) >> (c & 31)),
    bitwise(463, "v_alignbyte_b32", U32, &[U32; 3], |a, b, c| (a << 32 | b) >> (8 * (c & 3))),
    numeric(464, "v_min3_f32", F32, &[F32; 3], |a, b, c| min(min(a, b), c)),
    integer(465, "v_min3_i32", I32, &[I32; 3], |a, b, c| a.min(b).min(c)),
    integer(466, "v_min3_u32", U32, &[U32; 3], |a, b, c| a.min(b).min(c)),
    numeric(467, "v_max3_f32", F32, &[F32; 3], |a, b, c| max(max(a, b), c)),
    integer(468, "v_max3_i32", I32, &[I32; 3], |a, b, c| a.max(b).max(c)),
    integer(469, "v_max3_u32", U32, &[U32; 3], |a, b, c| a.max(b).max(c)),
    numeric(470, "v_med3_f32", F32, &[F32; 3], median),
    integer(471, "v_med3_i32", I32, &[I32; 3], integer_median),
    integer(472, "v_med3_u32", U32, &[U32; 3], integer_median),
    integer(473, "v_sad_u8", U32, &[U32; 3], |a, b, c| byte_differences(a, b) + c),
    integer(474, "v_sad_hi_u8", U32, &[U32; 3], |a, b, c| (byte_differences(a, b) << 16) + c),
    integer(475, "v_sad_u16", U32, &[U32; 3], |a, b, c| ((a & 0xffff) - (b & 0xffff)).abs() + ((a >> 16) - (b >> 16)).abs() + c),
    integer(476, "v_sad_u32", U32, &[U32; 3], |a, b, c| (a - b).abs() + c),
    numeric(477, "v_cvt_pk_u8_f32", U32, &[F32, U32, U32], insert_byte),
    numeric(478, "v_div_fixup_f32", F32, &[F32; 3], float::division_fixup),
    numeric(479, "v_div_fixup_f64", F64, &[F64; 3], float::division_fixup),
    row(480, "v_div_scale_f32", F32, &[F32; 3], Function::DivisionScale),
    row(481, "v_div_scale_f64", F64, &[F64; 3], Function::DivisionScale),
    row(482, "v_div_fmas_f32", F32, &[F32, F32, F32, Mask], Function::DivisionFma),
    row(483, "v_div_fmas_f64", F64, &[F64, F64, F64, Mask], Function::DivisionFma),
    row(488, "v_mad_u64_u32", U64, &[U32, U32, U64], Function::WideMultiplyAdd),
    row(489, "v_mad_i64_i32", I64, &[I32, I32, I64], Function::WideMultiplyAdd),
    row(490, "v_mad_legacy_f16", F16, &[F16; 3], MAD_F16),
    adding(491, "v_mad_legacy_u16", U16, &[U16; 3], |a, b, c| a * b + c),
    adding(492, "v_mad_legacy_i16", I16, &[I16; 3], |a, b, c| a * b + c),
    bitwise(493, "v_perm_b32", U32, &[U32; 3], permute),
    rounded(494, "v_fma_legacy_f16", F16, &[F16; 3], narrow_fma),
    numeric(495, "v_div_fixup_legacy_f16", F16, &[F16; 3], float::division_fixup),
    adding(497, "v_mad_u32_u16", U32, &[U16, U16, U32], |a, b, c| a * b + c),
    adding(498, "v_mad_i32_i16", I32, &[I16, I16, I32], |a, b, c| a * b + c),
    adding(499, "v_xad_u32", U32, &[U32; 3], |a, b, c| (a ^ b) + c),
    numeric(500, "v_min3_f16", F16, &[F16; 3], |a, b, c| min(min(a, b), c)).rest(Rest::Unknown),
    integer(501, "v_min3_i16", I16, &[I16; 3], |a, b, c| a.min(b).min(c)).rest(Rest::Unknown),
    integer(502, "v_min3_u16", U16, &[U16; 3], |a, b, c| a.min(b).min(c)).rest(Rest::Unknown),
    numeric(503, "v_max3_f16", F16, &[F16; 3], |a, b, c| max(max(a, b), c)).rest(Rest::Unknown),
    integer(504, "v_max3_i16", I16, &[I16; 3], |a, b, c| a.max(b).max(c)).rest(Rest::Unknown),
    integer(505, "v_max3_u16", U16, &[U16; 3], |a, b, c| a.max(b).max(c)).rest(Rest::Unknown),
    numeric(506, "v_med3_f16", F16, &[F16; 3], median).rest(Rest::Unknown),
    integer(507, "v_med3_i16", I16, &[I16; 3], integer_median).rest(Rest::Unknown),
    integer(508, "v_med3_u16", U16, &[U16; 3], integer_median).rest(Rest::Unknown),
    adding(509, "v_lshl_add_u32", U32, &[U32; 3], |a, b, c| (a << (b & 31)).wrapping_add(c)),
    adding(510, "v_add_lshl_u32", U32, &[U32; 3], |a, b, c| (a + b) << (c & 31)),
    adding(511, "v_add3_u32", U32, &[U32; 3], |a, b, c| a + b + c),
    bitwise(512, "v_lshl_or_b32", U32, &[U32; 3], |a, b, c| a << (b & 31) | c),
    bitwise(513, "v_and_or_b32", U32, &[U32; 3], |a, b, c| a & b | c),
    bitwise(514, "v_or3_b32", U32, &[U32; 3], |a, b, c| a | b | c),
    row(515, "v_mad_f16", F16, &[F16; 3], MAD_F16).rest(Rest::Preserve),
    adding(516, "v_mad_u16", U16, &[U16; 3], |a, b, c| a * b + c).rest(Rest::Preserve),
    adding(517, "v_mad_i16", I16, &[I16; 3], |a, b, c| a * b + c).rest(Rest::Preserve),
    rounded(518, "v_fma_f16", F16, &[F16; 3], narrow_fma).rest(Rest::Preserve),
    numeric(519, "v_div_fixup_f16", F16, &[F16; 3], float::division_fixup).rest(Rest::Preserve),

    rounded(VINTRP, "v_interp_p1_f32", F32, &[F32; 3], narrow_fma),
    rounded(VINTRP + 1, "v_interp_p2_f32", F32, &[F32; 3], narrow_fma),
    bitwise(VINTRP + 2, "v_interp_mov_f32", F32, &[B32], |a, _, _| a),

    rounded(640, "v_add_f64", F64, &[F64; 2], |a, b, _| Real::sum(a, b)),
    rounded(641, "v_mul_f64", F64, &[F64; 2], |a, b, _| Real::product(a, b)),
    numeric(642, "v_min_f64", F64, &[F64; 2], |a, b, _| min(a, b)),
    numeric(643, "v_max_f64", F64, &[F64; 2], |a, b, _| max(a, b)),
    rounded(644, "v_ldexp_f64", F64, &[F64, I32], ldexp),
    adding(645, "v_mul_lo_u32", U32, &[U32; 2], |a, b, _| a.wrapping_mul(b)),
    integer(646, "v_mul_hi_u32", U32, &[U32; 2], |a, b, _| a.wrapping_mul(b) >> 32),
    integer(647, "v_mul_hi_i32", I32, &[I32; 2], |a, b, _| (a * b) >> 32),
    rounded(648, "v_ldexp_f32", F32, &[F32, I32], ldexp),
    integer(651, "v_bcnt_u32_b32", U32, &[U32; 2], |a, b, _| i64::from(a.count_ones()) + b),
    row(652, "v_mbcnt_lo_u32_b32", U32, &[U32; 2], Function::CountBelow(0)),
    row(653, "v_mbcnt_hi_u32_b32", U32, &[U32; 2], Function::CountBelow(32)),
    bitwise(655, "v_lshlrev_b64", U64, &[U32, U64], |a, b, _| b << (a & 63)),
    bitwise(656, "v_lshrrev_b64", U64, &[U32, U64], |a, b, _| (b as u64 >> (a & 63)) as i64),
    bitwise(657, "v_ashrrev_i64", I64, &[U32, I64], |a, b, _| b >> (a & 63)),
    bitwise(659, "v_bfm_b32", U32, &[U32; 2], |a, b, _| !(-1 << (a & 31)) << (b & 31)),
    numeric(660, "v_cvt_pknorm_i16_f32", I32, &[F32; 2], |a, b, _| pack(snorm16, a, b)),
    numeric(661, "v_cvt_pknorm_u16_f32", I32, &[F32; 2], |a, b, _| pack(unorm16, a, b)),
    numeric(PACK_TOWARD_ZERO, "v_cvt_pkrtz_f16_f32", I32, &[F32; 2], |a, b, _| pack(half_toward_zero, a, b)),
    integer(663, "v_cvt_pk_u16_u32", U32, &[U32; 2], |a, b, _| pack_saturated(U16, a, b)),
    integer(664, "v_cvt_pk_i16_i32", I32, &[I32; 2], |a, b, _| pack_saturated(I16, a, b)),
    numeric(665, "v_cvt_pknorm_i16_f16", I32, &[F16; 2], |a, b, _| pack(snorm16, a, b)),
    numeric(666, "v_cvt_pknorm_u16_f16", I32, &[F16; 2], |a, b, _| pack(unorm16, a, b)),
    adding(668, "v_add_i32", I32, &[I32; 2], |a, b, _| a + b),
    adding(669, "v_sub_i32", I32, &[I32; 2], |a, b, _| a - b),
    adding(670, "v_add_i16", I16, &[I16; 2], |a, b, _| a + b).rest(Rest::Unknown),
    adding(671, "v_sub_i16", I16, &[I16; 2], |a, b, _| a - b).rest(Rest::Unknown),
    bitwise(672, "v_pack_b32_f16", U32, &[F16; 2], |a, b, _| a | b << 16),

    adding(VOP3P, "v_pk_mad_i16", I16, &[I16; 3], |a, b, c| a * b + c),
    adding(VOP3P + 1, "v_pk_mul_lo_u16", U16, &[U16; 2], |a, b, _| a * b),
    adding(VOP3P + 2, "v_pk_add_i16", I16, &[I16; 2], |a, b, _| a + b),
    adding(VOP3P + 3, "v_pk_sub_i16", I16, &[I16; 2], |a, b, _| a - b),
    bitwise(VOP3P + 4, "v_pk_lshlrev_b16", U16, &[U16; 2], |a, b, _| b << (a & 15)),
    bitwise(VOP3P + 5, "v_pk_lshrrev_b16", U16, &[U16; 2], |a, b, _| b >> (a & 15)),
    bitwise(VOP3P + 6, "v_pk_ashrrev_i16", I16, &[U16, I16], |a, b, _| b >> (a & 15)),
    integer(VOP3P + 7, "v_pk_max_i16", I16, &[I16; 2], |a, b, _| a.max(b)),
    integer(VOP3P + 8, "v_pk_min_i16", I16, &[I16; 2], |a, b, _| a.min(b)),
    adding(VOP3P + 9, "v_pk_mad_u16", U16, &[U16; 3], |a, b, c| a * b + c),
    adding(VOP3P + 10, "v_pk_add_u16", U16, &[U16; 2], |a, b, _| a + b),
    adding(VOP3P + 11, "v_pk_sub_u16", U16, &[U16; 2], |a, b, _| a - b),
    integer(VOP3P + 12, "v_pk_max_u16", U16, &[U16; 2], |a, b, _| a.max(b)),
    integer(VOP3P + 13, "v_pk_min_u16", U16, &[U16; 2], |a, b, _| a.min(b)),
    rounded(VOP3P + 14, "v_pk_fma_f16", F16, &[F16; 3], narrow_fma),
    numeric(VOP3P + 15, "v_pk_add_f16", F16, &[F16; 2], |a, b, _| a + b),
    numeric(VOP3P + 16, "v_pk_mul_f16", F16, &[F16; 2], |a, b, _| a * b),
    numeric(VOP3P + 17, "v_pk_min_f16", F16, &[F16; 2], |a, b, _| min(a, b)),
    numeric(VOP3P + 18, "v_pk_max_f16", F16, &[F16; 2], |a, b, _| max(a, b)),
    row(VOP3P + 32, "v_mad_mix_f32", F32, &[F32; 3], MAD_F32),
    row(VOP3P + 33, "v_mad_mixlo_f16", F16, &[F32; 3], MAD_F32).rest(Rest::Preserve),
    row(VOP3P + 34, "v_mad_mixhi_f16", F16, &[F32; 3], MAD_F32).rest(Rest::Preserve),
];

/// Its result is two halves, each of which follows one source.
pub const PACK_TOWARD_ZERO: u32 = 662;

pub fn find(opcode: u32) -> Option<Operation> {
    let (sources, function): (Types, _) = match (opcode, opcode & 8 == 0) {
        (0x10 | 0x11, _) => (&[F32, U32], Function::Class),
        (0x12 | 0x13, _) => (&[F64, U32], Function::Class),
        (0x14 | 0x15, _) => (&[F16, U32], Function::Class),
        (0x20..0x40, _) => (&[F16; 2], Function::Compare(opcode & 15)),
        (0x40..0x60, _) => (&[F32; 2], Function::Compare(opcode & 15)),
        (0x60..0x80, _) => (&[F64; 2], Function::Compare(opcode & 15)),
        (0xa0..0xc0, signed) => (if signed { &[I16; 2] } else { &[U16; 2] }, Function::Compare(opcode & 7)),
        (0xc0..0xe0, signed) => (if signed { &[I32; 2] } else { &[U32; 2] }, Function::Compare(opcode & 7)),
        (0xe0..VOP2, signed) => (if signed { &[I64; 2] } else { &[U64; 2] }, Function::Compare(opcode & 7)),
        _ => return OPERATIONS.iter().find(|operation| operation.opcode == opcode).copied(),
    };
    Some(row(opcode, "v_cmp", Mask, sources, function))
}
