//! Seeded inputs for any vertex, fragment or compute shader, chosen by the types that it declares.

mod numbers;
mod resources;
mod roles;
mod scenes;
mod stages;

use shoal_components::{ReadIr, Stage};

use self::numbers::Numbers;
pub use self::numbers::{Extremes, Floats, Integers, Parameters, Sprinkling};
pub use self::resources::contested_binding;
use super::{Launch, Work, scramble};

/// Everything that decides a launch, beside the shader.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub seed: u64,
    pub floats: Floats,
    pub parameters: Parameters,
    /// For storage buffers, attributes and varyings.
    pub data: Integers,
    pub workgroups: [u32; 3],
    pub has_helpers: bool,
    /// As few invocations as can be, for a shader that runs long.
    pub is_small: bool,
    /// Each gives new values to some of the parameters' integers.
    pub mutations: Vec<u64>,
    pub sprinkling: Option<Sprinkling>,
}

/// Those that show the most come first. Later ones make it ever harder for invocations to collide,
/// for an index to leave its array, or for a loop to run long.
const STYLES: [(Floats, Parameters, Integers, [u32; 3]); 16] = {
    use Floats::*;
    use Integers::*;
    use Parameters::{Between as All, Blocks, Nested};
    [
        (Signed, Nested, Any, [2, 2, 2]),
        (Unit, All(0, 3), Between(0, 3), [2, 1, 1]),
        (Coarse, Blocks { size: 32, side: 1 }, Between(0, 3), [1, 1, 1]),
        (Unit, All(1, 1), Between(0, 15), [2, 1, 1]),
        (Signed, Blocks { size: 256, side: 1 }, Any, [1, 1, 1]),
        (Coarse, Blocks { size: 32, side: 2 }, Between(0, 1), [1, 1, 1]),
        (Unit, Nested, Between(0, 15), [1, 1, 1]),
        (Wide, All(1, 8), Between(0, 7), [2, 1, 1]),
        (Coarse, All(256, 256), Between(0, 15), [2, 1, 1]),
        (Wide, All(4, 4), Between(0, 1), [1, 1, 1]),
        (Coarse, All(32, 32), Any, [1, 1, 1]),
        (Unit, All(2, 2), Between(1, 3), [1, 1, 1]),
        (Coarse, All(1, 1), Between(0, 0), [1, 1, 1]),
        (Small, All(0, 1), Between(0, 7), [1, 1, 1]),
        (Unit, All(0, 0), Between(0, 0), [1, 1, 1]),
        (Coarse, All(8, 8), Between(1, 1), [1, 1, 1]),
    ]
};

/// What takes the place of numbers, and in how many of 16 among the data and among the parameters.
/// One NaN or huge count in the parameters can spoil all that a launch writes, so some have few or none.
const SPRINKLINGS: [(Extremes, u64, u64); 8] = [
    (Extremes::Floats, 4, 0),
    (Extremes::LargeIntegers, 0, 6),
    (Extremes::TinyFloats, 6, 6),
    (Extremes::ZeroIntegers, 4, 12),
    (Extremes::NotNumbers, 8, 8),
    (Extremes::LargeIntegers, 6, 10),
    (Extremes::Floats, 1, 2),
    (Extremes::Floats, 10, 10),
];

impl Recipe {
    pub const STYLE_COUNT: usize = STYLES.len();

    /// Attempts take the styles in turn, each time with new numbers.
    pub fn new(seed: u64, attempt: usize) -> Self {
        let (floats, parameters, data, workgroups) = STYLES[attempt % STYLES.len()];
        let seed = scramble(scramble(seed) ^ attempt as u64);
        let (has_helpers, is_small, mutations) = (attempt % 3 != 2, false, Vec::new());
        Self {
            seed,
            floats,
            parameters,
            data,
            workgroups,
            has_helpers,
            is_small,
            mutations,
            sprinkling: None,
        }
    }

    pub fn mutated(&self, attempt: usize) -> Self {
        let mut recipe = self.clone();
        recipe.mutations.push(scramble(self.seed ^ attempt as u64));
        recipe
    }

    /// The same launch with extremes in place of some numbers. Attempts take their kinds in turn.
    pub fn sprinkled(&self, attempt: usize) -> Self {
        let (extremes, in_data, in_parameters) = SPRINKLINGS[attempt % SPRINKLINGS.len()];
        let seed = scramble(!self.seed ^ attempt as u64);
        Self { sprinkling: Some(Sprinkling { seed, extremes, in_data, in_parameters }), ..self.clone() }
    }

    pub fn launch(&self, ir: &ReadIr) -> Launch {
        let (mut launch, mut numbers) = (Launch::default(), Numbers::new(self));
        resources::provide(ir, &mut numbers, &mut launch);
        launch.view_index = numbers.below(2);
        launch.work = match ir.shader.stage {
            Stage::Vertex => Work::Vertex(stages::vertices(ir, self, &mut numbers, &mut launch.memory)),
            Stage::Fragment => Work::Fragment(stages::fragments(ir, self, launch.view_index, &mut numbers)),
            // One invocation alone could hide a race.
            _ if ir.shader.workgroup_size == [1; 3] => {
                Work::Compute([4 * self.workgroups[0], self.workgroups[1], self.workgroups[2]])
            }
            _ if self.is_small => Work::Compute([1; 3]),
            _ => Work::Compute(self.workgroups),
        };
        launch
    }
}
