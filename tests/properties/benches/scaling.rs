//! How time and memory grow when a shader has ten times as much of one thing.
//!
//!     cargo bench -p shoal-properties --bench scaling [SHAPE]
//!
//! Each measurement runs in a process of its own, whose peak memory Linux reports.

use std::error::Error;
use std::process::{Command, ExitCode};
use std::time::Instant;

use shoal_components::TypeId;
use shoal_components::job::Options;
use shoal_properties::assembler::{Assembler, Id, MAIN};
use shoal_properties::spirv_job;
use shoal_targets::{Target, Worker};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

const WORD: TypeId = TypeId::U32;
const MOST_GROWTH: f64 = 15.0;
const RUNS: usize = 3;
/// The two sizes take turns and the median turn counts, since a shared host keeps changing its speed.
const ROUNDS: usize = 15;
const TARGETS: [Target; 3] = [Target::Spirv, Target::Gfx900, Target::Gen9];

/// Each with its smaller size. At the larger one the worker still keeps its pools, so both are timed warm.
type Shape = (&'static str, u32, fn(&mut Shader, u32));
const SHAPES: [Shape; 9] = [
    ("instructions", 1000, Shader::instructions),
    ("accesses", 500, Shader::accesses),
    ("blocks", 500, Shader::blocks),
    ("loops", 200, Shader::loops),
    ("switch cases", 300, Shader::switch_cases),
    ("nested branches", 100, Shader::nested_branches),
    ("nested loops", 100, Shader::nested_loops),
    ("live values", 300, Shader::live_values),
    ("variables", 300, Shader::variables),
];

struct Shader {
    code: Assembler,
    buffer: Id,
    lane: Id,
    /// The first is the state that all code feeds.
    variables: Vec<Id>,
}

impl Shader {
    fn build((name, _, fill): Shape, size: u32) -> Vec<u32> {
        let mut code = Assembler::default();
        code.capabilities(&[Capability::Shader]);
        code.mode(ExecutionMode::LocalSize, &[64, 1, 1]);
        let (word, zero, buffer) = (code.ty(WORD), code.word(0), code.buffer(0));
        let input = code.variable(StorageClass::Input, word, None);
        code.decorate(input, Decoration::BuiltIn, &[BuiltIn::LocalInvocationIndex as u32]);
        code.open_function(MAIN, TypeId::VOID, &[]);
        let count = if name == "variables" { size } else { 1 };
        let variables = (0..count).map(|_| code.variable(StorageClass::Function, word, Some(zero))).collect();
        let mut shader = Self { lane: code.op(Op::Load, WORD, &[input]), code, buffer, variables };
        shader.mix(shader.lane);
        fill(&mut shader, size);
        shader.write(0);
        shader.code.terminate(Op::Return, &[]);
        shader.code.statement(Op::FunctionEnd, &[]);
        shader.code.finish(ExecutionModel::GLCompute)
    }

    fn state(&mut self) -> Id {
        self.code.op(Op::Load, WORD, &[self.variables[0]])
    }

    fn mix(&mut self, value: Id) {
        let state = self.state();
        let product = self.code.op(Op::IMul, WORD, &[state, self.lane]);
        let mixed = self.code.op(Op::BitwiseXor, WORD, &[product, value]);
        self.code.statement(Op::Store, &[self.variables[0], mixed]);
    }

    fn place(&mut self, number: u32) -> Id {
        let offset = self.code.word(64 * number);
        let index = self.code.op(Op::IAdd, WORD, &[self.lane, offset]);
        self.code.buffer_word(self.buffer, index)
    }

    fn read(&mut self, number: u32) -> Id {
        let place = self.place(number);
        self.code.op(Op::Load, WORD, &[place])
    }

    fn write(&mut self, number: u32) {
        let (place, state) = (self.place(number), self.state());
        self.code.statement(Op::Store, &[place, state]);
    }

    /// A branch on the state, into a new block or to `merge`.
    fn choose(&mut self, number: u32, merge: Id, header: Option<(Op, &[u32])>) {
        let (state, limit, inside) = (self.state(), self.code.word(number + 9), self.code.id());
        let condition = self.code.op(Op::UGreaterThan, TypeId::BOOL, &[state, limit]);
        header.into_iter().for_each(|(op, operands)| self.code.statement(op, operands));
        self.code.terminate(Op::BranchConditional, &[condition, inside, merge]);
        self.code.label(inside);
    }

    fn open_branch(&mut self, number: u32) -> Id {
        let merge = self.code.id();
        self.choose(number, merge, Some((Op::SelectionMerge, &[merge, 0])));
        self.mix(self.lane);
        self.write(number);
        merge
    }

    fn go_to(&mut self, block: Id) {
        self.code.terminate(Op::Branch, &[block]);
        self.code.label(block);
    }

    fn open_loop(&mut self, number: u32) -> [Id; 3] {
        let [header, next, merge] = [(); 3].map(|()| self.code.id());
        self.go_to(header);
        self.choose(number, merge, Some((Op::LoopMerge, &[merge, next, 0])));
        self.mix(self.lane);
        [header, next, merge]
    }

    fn close_loop(&mut self, [header, next, merge]: [Id; 3]) {
        self.go_to(next);
        self.code.terminate(Op::Branch, &[header]);
        self.code.label(merge);
    }

    fn instructions(&mut self, size: u32) {
        for number in 0..size {
            let constant = self.code.word(number);
            self.mix(constant);
        }
    }

    fn accesses(&mut self, size: u32) {
        for number in 0..size {
            let value = self.read(2 * number);
            self.mix(value);
            self.write(2 * number + 1);
        }
    }

    fn blocks(&mut self, size: u32) {
        for number in 0..size {
            let merge = self.open_branch(number);
            self.go_to(merge);
        }
    }

    fn loops(&mut self, size: u32) {
        for number in 0..size {
            let blocks = self.open_loop(number);
            self.close_loop(blocks);
        }
    }

    fn switch_cases(&mut self, size: u32) {
        let (selector, merge) = (self.read(0), self.code.id());
        let cases: Vec<_> = (0..size).map(|number| [number, self.code.id()]).collect();
        self.code.statement(Op::SelectionMerge, &[merge, 0]);
        self.code.terminate(Op::Switch, &[&[selector, merge], cases.as_flattened()].concat());
        for [number, case] in cases {
            self.code.label(case);
            let value = self.read(number);
            self.mix(value);
            self.code.terminate(Op::Branch, &[merge]);
        }
        self.code.label(merge);
    }

    fn nested_branches(&mut self, size: u32) {
        let merges: Vec<_> = (0..size).map(|number| self.open_branch(number)).collect();
        merges.into_iter().rev().for_each(|merge| self.go_to(merge));
    }

    fn nested_loops(&mut self, size: u32) {
        let loops: Vec<_> = (0..size).map(|number| self.open_loop(number)).collect();
        loops.into_iter().rev().for_each(|blocks| self.close_loop(blocks));
    }

    fn live_values(&mut self, size: u32) {
        let values: Vec<_> = (0..size).map(|number| self.read(number)).collect();
        self.blocks(size / 10);
        values.into_iter().rev().for_each(|value| self.mix(value));
    }

    /// Each is written in a branch of its own, and read at the end.
    fn variables(&mut self, size: u32) {
        for number in 1..size {
            let (merge, state) = (self.open_branch(number), self.state());
            self.code.statement(Op::Store, &[self.variables[number as usize], state]);
            self.go_to(merge);
        }
        for number in 1..size as usize {
            let value = self.code.op(Op::Load, WORD, &[self.variables[number]]);
            self.mix(value);
        }
    }
}

/// Prints the best time in seconds, and the peak memory in KiB.
fn measure(target: Target, shape: Shape, size: u32) -> Result<(), Box<dyn Error>> {
    let (jobs, mut worker) =
        ([spirv_job(&Shader::build(shape, size))], Worker::new(target, &Options::default()));
    let mut best = f64::INFINITY;
    for _ in 0..RUNS {
        let start = Instant::now();
        worker.run(&jobs).remove(0).failure.map_or(Ok(()), Err)?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no peak memory")?;
    println!("{best} {}", peak.trim_end_matches("kB"));
    Ok(())
}

fn measure_apart(target: usize, shape: usize, size: u32) -> Result<Vec<f64>, Box<dyn Error>> {
    let numbers = [target, shape, size as usize].map(|number| number.to_string());
    let output = Command::new(std::env::current_exe()?).arg("--measure").args(numbers).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().into());
    }
    Ok(String::from_utf8(output.stdout)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [_measure, target, shape, size] = &arguments[..] {
        let (target, shape) = (TARGETS[target.parse::<usize>()?], SHAPES[shape.parse::<usize>()?]);
        return measure(target, shape, size.parse()?).map(|()| ExitCode::SUCCESS);
    }
    println!("| shape | target | size | ms | ms at 10x | time | memory |\n|---|---|---|---|---|---|---|");
    let mut scales = true;
    for (shape, &(name, size, _)) in SHAPES.iter().enumerate() {
        for target in (0..TARGETS.len()).filter(|_| arguments.iter().all(|wanted| name.contains(wanted))) {
            let mut rounds = Vec::new();
            for _ in 0..ROUNDS {
                rounds.push((measure_apart(target, shape, size)?, measure_apart(target, shape, 10 * size)?));
            }
            rounds.sort_by(|left, right| (left.1[0] / left.0[0]).total_cmp(&(right.1[0] / right.0[0])));
            let (small, large) = &rounds[ROUNDS / 2];
            let (time, memory, [before, after]) =
                (large[0] / small[0], large[1] / small[1], [small[0] * 1e3, large[0] * 1e3]);
            println!(
                "| {name} | {:?} | {size} | {before:.2} | {after:.2} | {time:.1}x | {memory:.1}x |",
                TARGETS[target]
            );
            scales &= time.max(memory) <= MOST_GROWTH;
        }
    }
    Ok(if scales { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
