//! The built-in workload: vertex, fragment and compute shaders in the form that glslang writes, with names,
//! variables, calls, loops and textures. It is the same on every host.

mod expressions;
mod module;
mod stages;
mod statements;

use shoal_components::job::{Job, Source};

use self::module::{Class, Module, Type, Variable};

const SHADERS: u64 = 1_000;

/// Each with its name.
pub fn jobs() -> Vec<(String, Job)> {
    let job = |seed| {
        let mut generator = Generator::new(seed);
        let name = format!("{seed}.{}", generator.stage.name());
        (name, Job { source: Source::Spirv(generator.shader().into()), ..Job::default() })
    };
    (0..SHADERS).map(job).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Vertex,
    Fragment,
    Compute,
}

impl Stage {
    fn name(self) -> &'static str {
        ["vertex", "fragment", "compute"][self as usize]
    }
}

/// A float or a vector of them, by its id.
#[derive(Clone)]
struct Value {
    id: String,
    lanes: u32,
}

struct Local {
    variable: Variable,
    /// One that is never read would be dead code, of which real shaders have little.
    is_read: bool,
}

#[derive(Clone)]
struct Helper {
    id: String,
    parameter_lanes: Vec<u32>,
    lanes: u32,
}

struct Generator {
    choices: blake3::OutputReader,
    stage: Stage,
    module: Module,
    inputs: Vec<Variable>,
    /// Those in scope.
    locals: Vec<Local>,
    helpers: Vec<Helper>,
    is_in_helper: bool,
}

impl Generator {
    fn new(seed: u64) -> Self {
        Self {
            choices: blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof(),
            stage: match seed % 20 {
                0..10 => Stage::Fragment,
                10..18 => Stage::Vertex,
                _ => Stage::Compute,
            },
            module: Module::default(),
            inputs: Vec::new(),
            locals: Vec::new(),
            helpers: Vec::new(),
            is_in_helper: false,
        }
    }

    fn below(&mut self, limit: u32) -> u32 {
        let mut bytes = [0; 4];
        self.choices.fill(&mut bytes);
        u32::from_le_bytes(bytes) % limit
    }

    fn lanes(&mut self) -> u32 {
        [1, 1, 1, 2, 3, 3, 3, 4][self.below(8) as usize]
    }

    /// As in a cache, most shaders are small, and a few are a hundred times as large.
    fn statement_count(&mut self) -> u32 {
        let scale = [1_000, 1_600, 4_000][self.stage as usize];
        scale / (self.below(1_000) + 12)
    }

    /// Declares a variable that holds `value`, and brings it into scope.
    fn define(&mut self, value: &Value) -> Variable {
        let variable = self.module.variable(Class::Function, Type::Floats(value.lanes));
        self.module.store(&variable.id, &value.id);
        self.locals.push(Local { variable: variable.clone(), is_read: false });
        variable
    }
}
