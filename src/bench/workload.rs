//! The built-in workload: compute shaders with arithmetic, loads, branches and loops, kept in
//! variables as front ends write them. It is the same on every host.

use std::fmt::Write;

use shoal_components::job::{Job, ModuleOptions, Options, Source};
use shoal_targets::{Target, Worker};

use crate::error::{Error, Result};
use crate::words;

const SHADERS: u64 = 1_000;
const VARIABLES: u64 = 6;

const HEAD: &str = "shoal-ir 1 compute
workgroup 64 1 1
%source: ptr<StorageBuffer, struct !block { [f32, stride 4] !offset(0) }> = variable !binding(0) !non_writable
%result: ptr<StorageBuffer, struct !block { [f32, stride 4] !offset(0) }> = variable !binding(1)
%lane: ptr<Input, u32> = variable !builtin(LocalInvocationIndex)
function @main {
register %turn: u32 = 0u
";

/// As SPIR-V, so that reading it is timed too.
pub fn jobs() -> Result<Vec<Job>> {
    let options = Options {
        module: ModuleOptions { keep_code: true, ..ModuleOptions::default() },
        ..Options::default()
    };
    let mut writer = Worker::new(Target::Spirv, &options);
    let as_module = |seed| {
        let job = Job { source: Source::Text(Generator::shader(seed).into()), ..Job::default() };
        let outcome = writer.run(&[job]).remove(0);
        let source = outcome.failure.map_or_else(|| words::from_bytes(&outcome.product.bytes), Err);
        source
            .map(|source| Job { source, ..Job::default() })
            .map_err(|failure| Error::usage(format!("the built-in workload: {failure}")))
    };
    (0..SHADERS).map(as_module).collect()
}

struct Generator {
    choices: blake3::OutputReader,
    text: String,
    names: u32,
}

macro_rules! add {
    ($generator:expr, $($format:tt)*) => { writeln!($generator.text, $($format)*).expect("a string can grow") };
}

impl Generator {
    fn shader(seed: u64) -> String {
        let choices = blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof();
        let mut generator = Self { choices, text: HEAD.to_owned(), names: 0 };
        (0..VARIABLES).for_each(|variable| add!(generator, "register %x{variable}: f32 = 1.0"));
        add!(generator, "%id = load %lane");
        (0..VARIABLES).for_each(|variable| generator.load(variable));
        // Most shaders are small, and a few are much larger.
        let statements = 8 << generator.below(64).max(1).trailing_zeros();
        generator.statements(statements, 0);
        for variable in 0..VARIABLES {
            add!(generator, "%at{variable} = iadd %id, {}u", 64 * variable);
            add!(
                generator,
                "%to{variable} = access_chain %result, 0u, %at{variable}\nstore %to{variable}, %x{variable}"
            );
        }
        generator.text + "return\n}\n"
    }

    fn below(&mut self, limit: u64) -> u64 {
        let mut bytes = [0; 2];
        self.choices.fill(&mut bytes);
        u64::from(u16::from_le_bytes(bytes)) % limit
    }

    fn name(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    fn load(&mut self, variable: u64) {
        let (n, offset) = (self.name(), self.below(256));
        add!(
            self,
            "%i{n} = iadd %id, {offset}u\n%p{n} = access_chain %source, 0u, %i{n}\n%l{n} = load %p{n}"
        );
        add!(self, "%x{variable} = fadd %x{variable}, %l{n}");
    }

    fn statements(&mut self, count: u64, depth: u32) {
        for _ in 0..count {
            let (n, [to, left, right]) = (self.name(), [(); 3].map(|()| self.below(VARIABLES)));
            match self.below(if depth < 2 { 12 } else { 10 }) {
                0 | 1 => self.load(to),
                2..=5 => add!(self, "%m{n} = fmul %x{left}, %x{right}\n%x{to} = fadd %m{n}, %x{to}"),
                6 | 7 => add!(self, "%m{n} = fmul %x{left}, {n}.5\n%x{to} = fmax %m{n}, %x{to}"),
                8 => add!(self, "%m{n} = sin %x{left}\n%x{to} = mix %x{to}, %x{right}, %m{n}"),
                9 => add!(self, "%x{to} = fdiv %x{to}, %x{left}"),
                10 if depth == 0 => {
                    add!(
                        self,
                        "%turn = and %id, 7u\nbranch head{n}\nhead{n}: !merge(done{n}) !continue(next{n})"
                    );
                    add!(self, "%c{n} = ult %turn, 12u\nbranch_if %c{n}, body{n}, done{n}\nbody{n}:");
                    self.statements(4, depth + 1);
                    add!(self, "branch next{n}\nnext{n}:\n%turn = iadd %turn, 1u\nbranch head{n}\ndone{n}:");
                }
                _ => {
                    add!(
                        self,
                        "%c{n} = flt %x{left}, %x{right}\nbranch_if %c{n}, then{n}, done{n} !merge(done{n})\nthen{n}:"
                    );
                    self.statements(3, depth + 1);
                    add!(self, "branch done{n}\ndone{n}:");
                }
            }
        }
    }
}
