//! The operands of ALU instructions, and the types in which they are read.

use super::bits::{low_mask, sign_extend};
use super::chip::Chip;
use super::fault::{Checked, illegal};
use super::float::{self, Real, Rounding};
use super::memory::{PRIVATE_APERTURE, SHARED_APERTURE};

/// Only on Vega.
pub const FLAT_SCRATCH: u16 = 102;
pub const VCC: u16 = 106;
pub const M0: u16 = 124;
pub const EXEC: u16 = 126;
/// Each generation has its own code for it, or none.
pub const NULL: u16 = 128;
pub const LITERAL: u32 = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    U16,
    I16,
    F16,
    /// As `B32`.
    B16,
    U24,
    I24,
    U32,
    I32,
    F32,
    /// Takes the modifiers of a float, but is never flushed.
    B32,
    U64,
    I64,
    F64,
    /// One or two scalar registers, with a bit for each lane.
    Mask,
}

impl Type {
    pub const fn bits(self) -> u32 {
        match self {
            Self::U16 | Self::I16 | Self::F16 | Self::B16 => 16,
            Self::U24 | Self::I24 => 24,
            Self::U32 | Self::I32 | Self::F32 | Self::B32 => 32,
            Self::U64 | Self::I64 | Self::F64 | Self::Mask => 64,
        }
    }

    pub const fn is_wide(self) -> bool {
        self.bits() == 64
    }

    /// Whether it takes two registers.
    #[inline]
    pub fn is_wide_on(self, chip: Chip) -> bool {
        if self == Self::Mask { chip.has_wide_masks() } else { self.is_wide() }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I24 | Self::I32 | Self::I64)
    }

    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    #[inline]
    pub fn extend(self, bits: u64) -> u64 {
        if self.is_signed() { sign_extend(bits, self.bits()) as u64 } else { bits & low_mask(self.bits()) }
    }

    /// For integers of up to 32 bits.
    pub fn saturate(self, value: i64) -> i64 {
        let half = self.sign_bit() as i64;
        if self.is_signed() { value.clamp(-half, half - 1) } else { value.clamp(0, 2 * half - 1) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Scalar(u16),
    Vector(u16),
    Inline(u64),
    Literal(u64),
    VccIsZero,
    ExecIsZero,
    Scc,
    /// An interpolation parameter, by its place in the wave's table.
    Parameter(u16),
}

const INLINE_FLOATS: [f64; 9] =
    [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];

impl Operand {
    pub const ZERO: Self = Self::Inline(0);

    pub fn scalar(register: u16) -> Self {
        if register == NULL { Self::ZERO } else { Self::Scalar(register) }
    }

    /// `literal` is the word after the instruction, in encodings that can have one.
    pub fn decode(code: u32, kind: Type, literal: Option<u32>, chip: Chip) -> Checked<Self> {
        Ok(match code {
            0..=127 => Self::scalar(chip.scalar(code)),
            128..=192 => Self::Inline(u64::from(code - 128)),
            193..=208 => Self::Inline((192 - i64::from(code)) as u64),
            235 => Self::Inline(SHARED_APERTURE),
            237 => Self::Inline(PRIVATE_APERTURE),
            240..=248 => Self::Inline(inline_float(INLINE_FLOATS[code as usize - 240], kind)),
            251 if !chip.is_rdna3() => Self::VccIsZero,
            252 if !chip.is_rdna3() => Self::ExecIsZero,
            253 => Self::Scc,
            LITERAL => {
                let word = u64::from(literal.ok_or_else(|| illegal("this encoding takes no literal"))?);
                Self::Literal(match kind {
                    Type::F64 => word << 32,
                    Type::I64 => Type::I32.extend(word),
                    _ => word,
                })
            }
            256..=511 => Self::Vector(code as u16 - 256),
            _ => return Err(illegal(format_args!("operand code {code} is reserved or not modelled"))),
        })
    }

    pub fn uses_constant_bus(self) -> bool {
        !matches!(self, Self::Vector(_) | Self::Inline(_) | Self::Parameter(_))
    }
}

/// A 16-bit integer operand sees the low half of the 32-bit float.
fn inline_float(value: f64, kind: Type) -> u64 {
    match kind {
        _ if kind.is_wide() => value.to_bits(),
        Type::F16 => float::narrow(Real::exact(value), kind, Rounding::NearestEven),
        _ => u64::from((value as f32).to_bits()),
    }
}

pub fn scalar_name(register: u16) -> String {
    match register {
        VCC | 107 => "vcc".into(),
        M0 => "m0".into(),
        EXEC | 127 => "exec".into(),
        NULL => "null".into(),
        _ => format!("s{register}"),
    }
}
