//! The seeded numbers of one launch.

use shoal_components::{Scalar, TypeId, float_bits};

use super::Recipe;
use super::roles::Role;
use crate::reference::environment::scramble;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Floats {
    /// From -2 to 2.
    Signed,
    /// From 0 to 1, as colours, weights and texture coordinates are.
    Unit,
    /// Eighths from -2 to 2 but for 0, whose sums and products are exact.
    Coarse,
    /// From 0 to 8.
    Wide,
    /// From 0 to 1/8.
    Small,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integers {
    Any,
    Between(u32, u32),
}

/// The integers of push constants and uniform buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameters {
    Between(u32, u32),
    /// Those of small arrays with up to four sides, one inside the other.
    Nested,
    /// Those of matrices whose rows are whole blocks, in batches with this side.
    Blocks {
        size: u32,
        side: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extremes {
    /// NaNs, infinities, denormals and zeros, of both signs.
    Floats,
    NotNumbers,
    /// Denormals and zeros.
    TinyFloats,
    /// What a shader guards an index against.
    LargeIntegers,
    /// What it guards a division against.
    ZeroIntegers,
}

#[derive(Clone, Copy, Debug)]
pub struct Sprinkling {
    pub seed: u64,
    pub extremes: Extremes,
    /// How many numbers of 16 are replaced.
    pub in_data: u64,
    pub in_parameters: u64,
}

impl Extremes {
    /// One of them, if they are of this type.
    fn pick(self, ty: TypeId, draw: u64) -> Option<u64> {
        let (choice, rest, sign) = ((draw % 8) as usize, draw >> 3, ty.mask() ^ ty.mask() >> 1);
        if matches!(self, Self::LargeIntegers | Self::ZeroIntegers) {
            let least: u64 = [5, 70, 1 << 12, 1 << 16, 1 << 20, 1 << 24, 1 << 28, 0][choice];
            let large = rest.checked_rem(least).map_or(u64::MAX, |more| least + more) & ty.mask();
            return ty.is_integer().then_some(if self == Self::LargeIntegers { large } else { 0 });
        }
        if !ty.is_float() {
            return None;
        }
        let infinity = float_bits(f64::INFINITY, ty.bits());
        let fraction_mask = ty.mask() & !(sign | infinity);
        let denormal = rest & fraction_mask | 1;
        // Quiet, since the emulators model no other.
        let nan = infinity | denormal | fraction_mask.div_ceil(2);
        let size = match self {
            Self::NotNumbers => nan,
            Self::TinyFloats => [denormal, 0][choice % 2],
            _ => [nan, nan, nan, infinity, infinity, denormal, denormal, 0][choice],
        };
        // A positive zero shows little, so a sign is more often set than not.
        Some(size | if draw >> 58 & 3 == 0 { 0 } else { sign })
    }
}

/// What a mutation may make of a parameter.
const MUTATED_PARAMETERS: [u32; 16] = [0, 0, 1, 2, 2, 3, 3, 4, 5, 7, 8, 16, 32, 64, 100, 256];

pub(super) struct Numbers<'a> {
    recipe: &'a Recipe,
    state: u64,
    strides: u32,
}

impl<'a> Numbers<'a> {
    pub fn new(recipe: &'a Recipe) -> Self {
        Self { recipe, state: recipe.seed, strides: 0 }
    }

    pub fn bits(&mut self) -> u64 {
        self.state = self.state.wrapping_add(1);
        scramble(self.state)
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        (self.bits() % u64::from(limit)) as u32
    }

    pub fn between(&mut self, least: f64, most: f64) -> f64 {
        least + (most - least) * (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    fn float(&mut self) -> f64 {
        match self.recipe.floats {
            Floats::Signed => self.between(-2.0, 2.0),
            Floats::Unit => self.between(0.0, 1.0),
            Floats::Coarse => (self.between(-16.0, 16.0).floor() + 0.5).round() / 8.0,
            Floats::Wide => self.between(0.0, 8.0),
            Floats::Small => self.between(0.0, 0.125),
        }
    }

    fn scalar(&mut self, ty: TypeId, integers: Integers) -> u64 {
        match (ty.kind(), integers) {
            (Scalar::Float, _) => float_bits(self.float(), ty.bits()),
            (_, Integers::Any) => self.bits() & ty.mask(),
            (_, Integers::Between(least, most)) => {
                u64::from(least + self.below(most - least + 1)) & ty.mask()
            }
        }
    }

    /// What takes the place of the latest number, if anything does.
    fn extreme(&self, ty: TypeId, share: fn(&Sprinkling) -> u64) -> Option<u64> {
        let sprinkling = self.recipe.sprinkling.as_ref()?;
        let draw = scramble(sprinkling.seed ^ self.state);
        (draw >> 60 < share(sprinkling)).then(|| sprinkling.extremes.pick(ty, draw))?
    }

    pub fn datum(&mut self, ty: TypeId) -> u64 {
        let plain = self.scalar(ty, self.recipe.data);
        self.extreme(ty, |sprinkling| sprinkling.in_data).unwrap_or(plain)
    }

    /// Each mutation changes a quarter of the integers, and leaves all other numbers as they were.
    pub fn parameter(&mut self, ty: TypeId, role: Option<Role>) -> u64 {
        let exactly = |value| (value, value);
        self.strides += u32::from(role == Some(Role::Stride));
        let (least, most) = match (self.recipe.parameters, role) {
            (Parameters::Between(least, most), _) => (least, most),
            (_, None) => (0, 1),
            (_, Some(Role::Offset)) => exactly(0),
            (_, Some(Role::Shift)) => (8, 12),
            (Parameters::Nested, Some(Role::Side)) => (2, 4),
            (Parameters::Nested, Some(Role::Limit)) => (16, 70),
            // Any four in a row then give each element a place of its own.
            (Parameters::Nested, Some(Role::Stride)) => exactly(5u32.pow((self.strides - 1) % 4)),
            (Parameters::Blocks { side, .. }, Some(Role::Side)) => exactly(side),
            (Parameters::Blocks { size, .. }, Some(Role::Limit)) => exactly(size),
            (Parameters::Blocks { size, .. }, Some(Role::Stride)) => exactly(size * (1 + self.below(2))),
        };
        let original = self.scalar(ty, Integers::Between(least, most));
        if let Some(extreme) = self.extreme(ty, |sprinkling| sprinkling.in_parameters) {
            return extreme;
        }
        let mut draws = self.recipe.mutations.iter().map(|mutation| scramble(mutation ^ self.state));
        let mutated = |draw: u64| MUTATED_PARAMETERS[(draw >> 8) as usize % MUTATED_PARAMETERS.len()];
        let draw = draws.rfind(|draw| draw % 4 == 0).filter(|_| ty.is_integer());
        draw.map_or(original, |draw| u64::from(mutated(draw)) & ty.mask())
    }
}
