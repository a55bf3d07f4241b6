//! One scalar, pointer or handle in one lane, and how far it can be trusted.

use shoal_components::{Scalar, TypeId, float_bits, float_from_bits, sign_extend};

use crate::reference::environment::Latitude;

/// What an undefined value holds: neither zero nor a plausible number.
pub(super) const ARBITRARY_BYTE: u8 = 0xcd;

/// Why a correct implementation may have any other value here, from the mildest reason to the gravest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    #[default]
    None,
    /// A comparison or conversion fell within the error of its operands.
    Rounding,
    /// A NaN, an overflow, or an argument outside a function's domain.
    Range,
    /// It was computed from lanes that need not have been there.
    Neighbours,
    /// It depends on the order in which invocations reached an atomic operation.
    Order,
    Undefined,
}

impl Doubt {
    pub fn describe(self) -> &'static str {
        match self {
            Self::None => "a float with too wide an error bound",
            Self::Rounding => "a value that depends on rounding",
            Self::Range => "a float outside the range where results are defined",
            Self::Neighbours => "a value from inactive or helper lanes",
            Self::Order => "a value that depends on a race between atomics",
            Self::Undefined => "an undefined value",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Cell {
    pub bits: u64,
    /// How far a permitted result may lie from this one. On an integer: that of the float with these bits.
    pub error: f32,
    /// For a pointer into a matrix or an array of them, one more than the number of its layout.
    pub layout: u16,
    pub doubt: Doubt,
    /// A zero of either sign, or a NaN with any payload.
    pub loose_bits: bool,
}

impl Cell {
    pub const UNDEFINED: Self = Self::exact(0).doubted(Doubt::Undefined);

    #[inline]
    pub const fn exact(bits: u64) -> Self {
        Self { bits, error: 0.0, layout: 0, doubt: Doubt::None, loose_bits: false }
    }

    pub fn word(word: u32) -> Self {
        Self::exact(word.into())
    }

    pub fn truth(truth: bool) -> Self {
        Self::exact(truth.into())
    }

    pub fn undefined(ty: TypeId) -> Self {
        Self { bits: u64::from_le_bytes([ARBITRARY_BYTE; 8]) & ty.mask(), ..Self::UNDEFINED }
    }

    #[inline]
    pub const fn doubted(mut self, doubt: Doubt) -> Self {
        if doubt as u8 > self.doubt as u8 {
            self.doubt = doubt;
        }
        self
    }

    /// An error that is not finite makes the value doubtful.
    #[inline]
    pub fn with_error(self, error: f64) -> Self {
        match error as f32 {
            narrow if !narrow.is_finite() => self.doubted(Doubt::Range),
            narrow if error > 0.0 => Self { error: narrow.next_up(), ..self },
            _ => Self { error: 0.0, ..self },
        }
    }

    /// A float, with its error as narrow or as wide as a launch has it.
    #[inline]
    pub fn within(self, latitude: Latitude, ty: TypeId) -> Self {
        match latitude {
            Latitude::Exact => {
                Self { error: 0.0, loose_bits: self.loose_bits && self.float(ty).is_nan(), ..self }
            }
            Latitude::Fast if self.float(ty) == 0.0 => Self { loose_bits: true, ..self },
            _ => self,
        }
    }

    /// The doubt of whatever depends on each bit.
    #[inline]
    pub fn bit_doubt(self) -> Doubt {
        if self.error > 0.0 || self.loose_bits { self.doubt.max(Doubt::Rounding) } else { self.doubt }
    }

    #[inline]
    pub fn float(self, ty: TypeId) -> f64 {
        float_from_bits(self.bits, ty.bits())
    }

    /// From one width of float or integer to another, as stages and images hand them over.
    pub fn resized(self, from: TypeId, to: TypeId) -> Self {
        if from.bits() == to.bits() {
            return self;
        }
        if !from.is_float() {
            let is_signed = from.kind() == Scalar::Signed;
            let wide = if is_signed { sign_extend(self.bits, from.bits()) as u64 } else { self.bits };
            return Self::exact(wide & to.mask()).doubted(self.bit_doubt());
        }
        let resized = Self { bits: float_bits(self.float(from), to.bits()), ..self };
        if self.float(from).is_nan() {
            return Self { loose_bits: true, ..resized };
        }
        let is_exact = to.bits() > from.bits() || self.error == 0.0 && resized.float(to) == self.float(from);
        let rounding = if is_exact { 0.0 } else { super::estimate::ulp(self.float(from), to.bits()) };
        resized.with_error(f64::from(self.error) + rounding)
    }
}

pub(super) fn gravest(cells: &[Cell]) -> Doubt {
    cells.iter().map(|cell| cell.doubt).max().unwrap_or_default()
}

pub(super) fn gravest_in_bits(cells: &[Cell]) -> Doubt {
    cells.iter().map(|cell| cell.bit_doubt()).max().unwrap_or_default()
}
