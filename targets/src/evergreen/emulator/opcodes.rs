//! One row for each ALU opcode: its name, the slots that have it, its sources, and what it computes.

use std::cmp::Ordering;

use half::f16;

use crate::emulation::atomic::Atomic;
use crate::emulation::bits::{Flow, low_mask, sign_extend};
use crate::emulation::fault::{Checked, unknown_opcode};
use crate::emulation::float;

const X: u8 = 1;
const VECTOR: u8 = 15;
const TRANS: u8 = 16;
const ANY: u8 = 31;

#[derive(Clone, Copy, Debug)]
pub struct Opcode {
    pub name: &'static str,
    /// A bit for each of x, y, z, w and t.
    pub slots: u8,
    pub sources: usize,
    pub operation: Operation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Real,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Equal,
    Greater,
    AtLeast,
    Unequal,
}

#[derive(Clone, Copy, Debug)]
pub struct Test(pub Domain, pub Relation);

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Float(fn(f32, f32, f32) -> f32),
    Integer(Flow, fn(u32, u32, u32) -> u32),
    FromFloat(fn(f32) -> u32),
    ToFloat(fn(u32) -> f32),
    /// A function of turns.
    Periodic(fn(f64) -> f64),
    Move,
    /// With the bits that mean true.
    Set(Test, u32),
    /// Tests the first source against zero.
    Select(Test),
    Predicate(Test),
    Kill(Test),
    /// With its product.
    Dot(fn(f32, f32) -> f32),
    Cube,
    /// With the slots that it fills, and those that may write.
    Interpolate(u8, u8),
    LoadFirstVertex,
    CountHighLanes,
    CountLowLanes,
    SetAddress,
    SetIndex(usize),
    Barrier,
    Nothing,
    Lds(Lds),
}

#[derive(Clone, Copy, Debug)]
pub enum Lds {
    Update {
        atomic: Atomic,
        returns: bool,
    },
    /// The second dword lies as many dwords on as the offset says.
    WritePair,
    /// One dword for each source.
    Read,
}

use Domain::{Real, Signed, Unsigned};
use Flow::{Bitwise, Whole};
use Operation::*;
use Relation::{AtLeast, Equal, Greater, Unequal};

pub const ONE: u32 = 1f32.to_bits();

pub fn flushed(bits: u32) -> f32 {
    f32::from_bits(float::flush(bits.into(), 32) as u32)
}

fn product(a: f32, b: f32) -> f32 {
    flushed((a * b).to_bits())
}

fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { product(a, b) }
}

fn finite(number: f32) -> f32 {
    number.clamp(f32::MIN, f32::MAX)
}

fn reciprocal_root(number: f32) -> f32 {
    f64::from(number).sqrt().recip() as f32
}

fn leading(bits: u32) -> u32 {
    if bits == 0 { u32::MAX } else { bits.leading_zeros() }
}

fn signed_field(bits: u32, first: u32, width: u32) -> u32 {
    if width == 0 { 0 } else { sign_extend((bits as i32 >> first) as u64, width) as u32 }
}

fn product_24(a: u32, b: u32) -> u64 {
    u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff)
}

impl Test {
    pub fn holds(self, a: u32, b: u32) -> bool {
        let order = match self.0 {
            Real => flushed(a).partial_cmp(&flushed(b)),
            Signed => Some((a as i32).cmp(&(b as i32))),
            Unsigned => Some(a.cmp(&b)),
        };
        match self.1 {
            Equal => order == Some(Ordering::Equal),
            Greater => order == Some(Ordering::Greater),
            AtLeast => order.is_some_and(Ordering::is_ge),
            Unequal => order != Some(Ordering::Equal),
        }
    }
}

impl Operation {
    /// Whether a source may be negated or made absolute.
    pub fn takes_float(self, source: usize) -> bool {
        match self {
            Select(_) if source > 0 => true,
            Set(test, _) | Select(test) | Predicate(test) | Kill(test) => test.0 == Real,
            _ => matches!(self, Float(_) | FromFloat(_) | Periodic(_) | Move | Dot(_) | Cube),
        }
    }

    /// Whether the result may be scaled or clamped.
    pub fn gives_float(self) -> bool {
        matches!(self, Float(_) | ToFloat(_) | Periodic(_) | Move | Dot(_) | Cube | Interpolate(..))
            || matches!(self, Set(_, ONE) | Select(Test(Real, _)))
    }
}

impl Opcode {
    #[rustfmt::skip]
    pub fn of_two_sources(number: u32) -> Checked<Self> {
        let test = |domain, equal: u32| Test(domain, [Equal, Greater, AtLeast, Unequal][(number - equal) as usize]);
        let (name, slots, sources, operation) = match number {
            0 => ("ADD", ANY, 2, Float(|a, b, _| a + b)),
            1 => ("MUL", ANY, 2, Float(|a, b, _| legacy_product(a, b))),
            2 => ("MUL_IEEE", ANY, 2, Float(|a, b, _| a * b)),
            3 => ("MAX", ANY, 2, Float(|a, b, _| if a >= b { a } else { b })),
            4 => ("MIN", ANY, 2, Float(|a, b, _| if a < b { a } else { b })),
            5 => ("MAX_DX10", ANY, 2, Float(|a, b, _| float::max(a.into(), b.into()) as f32)),
            6 => ("MIN_DX10", ANY, 2, Float(|a, b, _| float::min(a.into(), b.into()) as f32)),
            8..=11 => ("SET*", ANY, 2, Set(test(Real, 8), ONE)),
            12..=15 => ("SET*_DX10", ANY, 2, Set(test(Real, 12), u32::MAX)),
            16 => ("FRACT", ANY, 1, Float(|a, _, _| float::fract(a.into(), 32) as f32)),
            17 => ("TRUNC", ANY, 1, Float(|a, _, _| a.trunc())),
            18 => ("CEIL", ANY, 1, Float(|a, _, _| a.ceil())),
            19 => ("RNDNE", ANY, 1, Float(|a, _, _| a.round_ties_even())),
            20 => ("FLOOR", ANY, 1, Float(|a, _, _| a.floor())),
            21 => ("ASHR_INT", ANY, 2, Integer(Bitwise, |a, b, _| (a as i32).wrapping_shr(b) as u32)),
            22 => ("LSHR_INT", ANY, 2, Integer(Bitwise, |a, b, _| a.wrapping_shr(b))),
            23 => ("LSHL_INT", ANY, 2, Integer(Bitwise, |a, b, _| a.wrapping_shl(b))),
            25 => ("MOV", ANY, 1, Move),
            26 => ("NOP", ANY, 0, Nothing),
            30 | 31 => ("PRED_SET*_UINT", ANY, 2, Predicate(test(Unsigned, 29))),
            32..=35 => ("PRED_SET*", ANY, 2, Predicate(test(Real, 32))),
            44..=47 => ("KILL*", ANY, 2, Kill(test(Real, 44))),
            48 => ("AND_INT", ANY, 2, Integer(Bitwise, |a, b, _| a & b)),
            49 => ("OR_INT", ANY, 2, Integer(Bitwise, |a, b, _| a | b)),
            50 => ("XOR_INT", ANY, 2, Integer(Bitwise, |a, b, _| a ^ b)),
            51 => ("NOT_INT", ANY, 1, Integer(Bitwise, |a, _, _| !a)),
            52 => ("ADD_INT", ANY, 2, Integer(Whole, |a, b, _| a.wrapping_add(b))),
            53 => ("SUB_INT", ANY, 2, Integer(Whole, |a, b, _| a.wrapping_sub(b))),
            54 => ("MAX_INT", ANY, 2, Integer(Whole, |a, b, _| (a as i32).max(b as i32) as u32)),
            55 => ("MIN_INT", ANY, 2, Integer(Whole, |a, b, _| (a as i32).min(b as i32) as u32)),
            56 => ("MAX_UINT", ANY, 2, Integer(Whole, |a, b, _| a.max(b))),
            57 => ("MIN_UINT", ANY, 2, Integer(Whole, |a, b, _| a.min(b))),
            58..=61 => ("SET*_INT", ANY, 2, Set(test(Signed, 58), u32::MAX)),
            62 | 63 => ("SET*_UINT", ANY, 2, Set(test(Unsigned, 61), u32::MAX)),
            64 | 65 => ("KILL*_UINT", ANY, 2, Kill(test(Unsigned, 63))),
            66..=69 => ("PRED_SET*_INT", ANY, 2, Predicate(test(Signed, 66))),
            70..=73 => ("KILL*_INT", ANY, 2, Kill(test(Signed, 70))),
            // Mesa and LLVM both truncate before they convert, so nothing may count on the conversion to.
            80 => ("FLT_TO_INT", ANY, 1, FromFloat(|a| a.round_ties_even() as i32 as u32)),
            81 => ("BFREV_INT", ANY, 1, Integer(Bitwise, |a, _, _| a.reverse_bits())),
            82 => ("ADDC_UINT", ANY, 2, Integer(Whole, |a, b, _| a.overflowing_add(b).1.into())),
            83 => ("SUBB_UINT", ANY, 2, Integer(Whole, |a, b, _| (a < b).into())),
            84 => ("GROUP_BARRIER", VECTOR, 0, Barrier),
            88 | 89 => ("SET_CF_IDX", VECTOR, 0, SetIndex(number as usize - 88)),
            129 => ("EXP_IEEE", TRANS, 1, Float(|a, _, _| libm::exp2f(a))),
            130 => ("LOG_CLAMPED", TRANS, 1, Float(|a, _, _| finite(libm::log2f(a)))),
            131 => ("LOG_IEEE", TRANS, 1, Float(|a, _, _| libm::log2f(a))),
            132 => ("RECIP_CLAMPED", TRANS, 1, Float(|a, _, _| finite(a.recip()))),
            134 => ("RECIP_IEEE", TRANS, 1, Float(|a, _, _| a.recip())),
            135 => ("RECIPSQRT_CLAMPED", TRANS, 1, Float(|a, _, _| finite(reciprocal_root(a)))),
            137 => ("RECIPSQRT_IEEE", TRANS, 1, Float(|a, _, _| reciprocal_root(a))),
            138 => ("SQRT_IEEE", TRANS, 1, Float(|a, _, _| a.sqrt())),
            141 => ("SIN", TRANS, 1, Periodic(libm::sin)),
            142 => ("COS", TRANS, 1, Periodic(libm::cos)),
            143 | 145 => ("MULLO", TRANS, 2, Integer(Whole, |a, b, _| a.wrapping_mul(b))),
            144 => ("MULHI_INT", TRANS, 2, Integer(Whole, |a, b, _| ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32)),
            146 => ("MULHI_UINT", TRANS, 2, Integer(Whole, |a, b, _| ((u64::from(a) * u64::from(b)) >> 32) as u32)),
            148 => ("RECIP_UINT", TRANS, 1, Integer(Whole, |a, _, _| if a < 2 { u32::MAX } else { ((1 << 32) / u64::from(a)) as u32 })),
            154 => ("FLT_TO_UINT", TRANS, 1, FromFloat(|a| a.round_ties_even() as u32)),
            155 => ("INT_TO_FLT", TRANS, 1, ToFloat(|a| a as i32 as f32)),
            156 => ("UINT_TO_FLT", TRANS, 1, ToFloat(|a| a as f32)),
            160 => ("BFM_INT", VECTOR, 2, Integer(Whole, |a, b, _| (low_mask(a & 31) as u32).wrapping_shl(b))),
            162 => ("FLT32_TO_FLT16", VECTOR, 1, FromFloat(|a| f16::from_f32(a).to_bits().into())),
            163 => ("FLT16_TO_FLT32", VECTOR, 1, ToFloat(|a| f16::from_bits(a as u16).to_f32())),
            164 => ("UBYTE0_FLT", VECTOR, 1, ToFloat(|a| (a as u8).into())),
            165 => ("UBYTE1_FLT", VECTOR, 1, ToFloat(|a| ((a >> 8) as u8).into())),
            166 => ("UBYTE2_FLT", VECTOR, 1, ToFloat(|a| ((a >> 16) as u8).into())),
            167 => ("UBYTE3_FLT", VECTOR, 1, ToFloat(|a| ((a >> 24) as u8).into())),
            170 => ("BCNT_INT", VECTOR, 1, Integer(Whole, |a, _, _| a.count_ones())),
            171 => ("FFBH_UINT", VECTOR, 1, Integer(Whole, |a, _, _| leading(a))),
            172 => ("FFBL_INT", VECTOR, 1, Integer(Whole, |a, _, _| leading(a.reverse_bits()))),
            173 => ("FFBH_INT", VECTOR, 1, Integer(Whole, |a, _, _| leading(a ^ (a as i32 >> 31) as u32))),
            177 => ("FLT_TO_INT_FLOOR", VECTOR, 1, FromFloat(|a| a.floor() as i32 as u32)),
            178 => ("MULHI_UINT24", VECTOR, 2, Integer(Whole, |a, b, _| (product_24(a, b) >> 32) as u32)),
            179 => ("MBCNT_32HI_INT", VECTOR, 1, CountHighLanes),
            181 => ("MUL_UINT24", VECTOR, 2, Integer(Whole, |a, b, _| product_24(a, b) as u32)),
            183 => ("MBCNT_32LO_ACCUM_PREV_INT", X, 1, CountLowLanes),
            190 => ("DOT4", VECTOR, 2, Dot(legacy_product)),
            191 => ("DOT4_IEEE", VECTOR, 2, Dot(product)),
            192 => ("CUBE", VECTOR, 2, Cube),
            204 => ("MOVA_INT", VECTOR, 1, SetAddress),
            214 => ("INTERP_XY", VECTOR, 2, Interpolate(15, 3)),
            215 => ("INTERP_ZW", VECTOR, 2, Interpolate(15, 12)),
            216 => ("INTERP_X", 3, 2, Interpolate(3, 1)),
            217 => ("INTERP_Z", 12, 2, Interpolate(12, 4)),
            224 => ("INTERP_LOAD_P0", VECTOR, 1, LoadFirstVertex),
            _ => return Err(unknown_opcode("OP2", number)),
        };
        Ok(Self { name, slots, sources, operation })
    }

    #[rustfmt::skip]
    pub fn of_three_sources(number: u32) -> Checked<Self> {
        let test = |domain, equal: u32| Test(domain, [Equal, Greater, AtLeast][(number - equal) as usize]);
        let (name, slots, operation) = match number {
            4 => ("BFE_UINT", VECTOR, Integer(Bitwise, |a, b, c| a.wrapping_shr(b) & low_mask(c & 31) as u32)),
            5 => ("BFE_INT", VECTOR, Integer(Bitwise, |a, b, c| signed_field(a, b & 31, c & 31))),
            6 => ("BFI_INT", VECTOR, Integer(Bitwise, |a, b, c| a & b | !a & c)),
            7 => ("FMA", VECTOR, Float(f32::mul_add)),
            12 => ("BIT_ALIGN_INT", VECTOR, Integer(Bitwise, |a, b, c| ((u64::from(a) << 32 | u64::from(b)) >> (c & 31)) as u32)),
            16 => ("MULADD_UINT24", VECTOR, Integer(Whole, |a, b, c| c.wrapping_add(product_24(a, b) as u32))),
            20 => ("MULADD", ANY, Float(|a, b, c| legacy_product(a, b) + c)),
            21 => ("MULADD_M2", ANY, Float(|a, b, c| (legacy_product(a, b) + c) * 2.0)),
            22 => ("MULADD_M4", ANY, Float(|a, b, c| (legacy_product(a, b) + c) * 4.0)),
            23 => ("MULADD_D2", ANY, Float(|a, b, c| (legacy_product(a, b) + c) * 0.5)),
            24 => ("MULADD_IEEE", ANY, Float(|a, b, c| product(a, b) + c)),
            25..=27 => ("CND*", ANY, Select(test(Real, 25))),
            28..=30 => ("CND*_INT", ANY, Select(test(Signed, 28))),
            _ => return Err(unknown_opcode("OP3", number)),
        };
        Ok(Self { name, slots, sources: 3, operation })
    }

    pub fn of_lds(number: u32) -> Checked<Self> {
        let update = |atomic: Atomic| (1 + atomic.operands(), Lds::Update { atomic, returns: number >= 32 });
        let (sources, operation) = match (number, number % 32) {
            (14, _) => (3, Lds::WritePair),
            (50, _) => (1, Lds::Read),
            (52, _) => (2, Lds::Read),
            (_, 0) => update(Atomic::Add),
            (_, 1) => update(Atomic::Subtract),
            (_, 2) => update(Atomic::SubtractFrom),
            (_, 5) => update(Atomic::SignedMin),
            (_, 6) => update(Atomic::SignedMax),
            (_, 7) => update(Atomic::UnsignedMin),
            (_, 8) => update(Atomic::UnsignedMax),
            (_, 9) => update(Atomic::And),
            (_, 10) => update(Atomic::Or),
            (_, 11) => update(Atomic::Xor),
            (_, 13) => update(Atomic::Exchange),
            (_, 16) => update(Atomic::CompareExchange),
            _ => return Err(unknown_opcode("LDS", number)),
        };
        Ok(Self { name: "LDS_IDX_OP", slots: X, sources, operation: Operation::Lds(operation) })
    }
}
