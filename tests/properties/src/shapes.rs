//! Shaders that have much of one thing, to see how the compiler's work grows.

use std::sync::Arc;

use shoal_components::TypeId;
use shoal_components::job::{Job, Source};
use shoal_targets::Target;
use shoal_targets::spirv::entry_points;
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, LoopControl, Op, StorageClass};

use crate::module::{Id, MAIN, Module};

const WORD: TypeId = TypeId::U32;

#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    /// At ten times this size a worker still keeps its pools, so both are timed warm.
    pub size: u32,
    fill: fn(&mut Shader, u32),
}

const fn shape(name: &'static str, size: u32, fill: fn(&mut Shader, u32)) -> Shape {
    Shape { name, size, fill }
}

pub const SHAPES: &[Shape] = &[
    shape("instructions", 1000, Shader::instructions),
    shape("accesses", 500, Shader::accesses),
    shape("blocks", 500, Shader::blocks),
    shape("loops", 200, Shader::loops),
    shape("switch cases", 300, |shader, size| shader.switch(size, CaseEnd::Break, Shader::mix_read)),
    shape("fall-through cases", 200, |shader, size| shader.switch(size, CaseEnd::Fall, Shader::mix_read)),
    shape("constant cases", 300, Shader::constant_cases),
    shape("variables in cases", 300, |shader, size| shader.variables_in_cases(size, CaseEnd::Break)),
    shape("variables in fall-through cases", 200, |shader, size| {
        shader.variables_in_cases(size, CaseEnd::Fall)
    }),
    shape("nested branches", 100, Shader::nested_branches),
    shape("nested loops", 100, Shader::nested_loops),
    shape("returns", 200, |shader, size| shader.exits(size, (Op::Return, &[]))),
    shape("breaks", 200, Shader::breaks),
    shape("live values", 300, Shader::live_values),
    shape("variables", 300, Shader::variables),
    shape("shift register", 150, Shader::shift_register),
    shape("per-lane indexings", 50, Shader::lane_indexings),
    shape("table", 1000, Shader::table),
    shape("buffers", 300, Shader::buffers),
    shape("functions", 100, Shader::functions),
    shape("entry points", 100, Shader::entry_points),
];

impl Shape {
    pub fn named(name: &str) -> Self {
        *SHAPES.iter().find(|shape| shape.name == name).expect("a shape has this name")
    }

    /// One for the module, or for a machine target one for each entry point.
    pub fn jobs(self, size: u32, target: Target) -> Vec<Job> {
        let words: Arc<[u32]> = Shader::build(self, size).into();
        let job = |entry| Job { source: Source::Spirv(words.clone()), entry, ..Job::default() };
        if target == Target::SPIRV {
            return vec![job(None)];
        }
        entry_points(&words).expect("the module is whole").into_iter().map(Some).map(job).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum CaseEnd {
    Break,
    Fall,
}

struct Shader {
    code: Module,
    buffer: Id,
    input: Id,
    lane: Id,
    /// The first is the state that all code feeds.
    variables: Vec<Id>,
    further_entries: Vec<Id>,
}

impl Shader {
    fn build(shape: Shape, size: u32) -> Vec<u32> {
        let mut code = Module::default();
        code.capabilities(&[Capability::Shader]);
        code.mode(ExecutionMode::LocalSize, &[64, 1, 1]);
        let (word, buffer) = (code.ty(WORD), code.buffer(0));
        let input = code.variable(StorageClass::Input, word, None);
        code.decorate(input, Decoration::BuiltIn, &[BuiltIn::LocalInvocationIndex as u32]);
        code.open_function(MAIN, TypeId::VOID, &[]);
        let lane = code.op(Op::Load, WORD, &[input]);
        let mut shader =
            Self { code, buffer, input, lane, variables: Vec::new(), further_entries: Vec::new() };
        shader.declare(1);
        shader.mix(lane);
        (shape.fill)(&mut shader, size);
        shader.close_function();
        shader.finish()
    }

    /// Further entry points are named by their ids, and go between the first and its mode.
    fn finish(self) -> Vec<u32> {
        let first_word = |op: Op| 6 << 16 | op as u32;
        let (model, size) = (ExecutionModel::GLCompute, ExecutionMode::LocalSize as u32);
        let (mut words, ids) = (self.code.finish(model), self.further_entries.iter());
        let entries = ids.clone().map(|&id| {
            let name: Vec<u8> = format!("k{id:06}\0").into();
            let name = crate::to_words(&name);
            [first_word(Op::EntryPoint), model as u32, id, name[0], name[1], self.input]
        });
        let modes = ids.map(|&id| [first_word(Op::ExecutionMode), id, size, 64, 1, 1]);
        let at = words.iter().position(|&word| word == first_word(Op::ExecutionMode)).expect("it has a mode");
        words.splice(at..at, entries.chain(modes).flatten());
        words
    }

    /// Adds variables until there are `count`.
    fn declare(&mut self, count: u32) {
        let (word, zero) = (self.code.ty(WORD), self.code.word(0));
        self.variables
            .resize_with(count as usize, || self.code.variable(StorageClass::Private, word, Some(zero)));
    }

    fn mix_variables(&mut self) {
        for number in 1..self.variables.len() {
            let value = self.code.op(Op::Load, WORD, &[self.variables[number]]);
            self.mix(value);
        }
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

    /// `fill` gives each case its code.
    fn switch(&mut self, size: u32, ending: CaseEnd, fill: impl Fn(&mut Self, u32)) {
        let blocks: Vec<_> = (0..=size).map(|_| self.code.id()).collect();
        let cases: Vec<_> = (0..size).flat_map(|number| [number, blocks[number as usize]]).collect();
        let merge = blocks[size as usize];
        self.code.statement(Op::SelectionMerge, &[merge, 0]);
        self.code.terminate(Op::Switch, &[&[self.lane, merge], &cases[..]].concat());
        for (number, pair) in (0..).zip(blocks.windows(2)) {
            self.code.label(pair[0]);
            fill(self, number);
            self.code.terminate(Op::Branch, &[if ending == CaseEnd::Break { merge } else { pair[1] }]);
        }
        self.code.label(merge);
    }

    fn mix_read(&mut self, number: u32) {
        let value = self.read(number);
        self.mix(value);
    }

    fn set(&mut self, variable: u32, value: Id) {
        self.code.statement(Op::Store, &[self.variables[variable as usize], value]);
    }

    fn constant_cases(&mut self, size: u32) {
        self.switch(size, CaseEnd::Break, |shader, number| {
            let constant = shader.code.word(77 * number);
            shader.set(0, constant);
        });
    }

    fn variables_in_cases(&mut self, size: u32, ending: CaseEnd) {
        self.declare(size);
        self.switch(size, ending, |shader, number| {
            let value = shader.read(number);
            shader.set(number, value);
        });
        self.mix_variables();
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
        self.declare(size);
        for number in 1..size {
            let (merge, state) = (self.open_branch(number), self.state());
            self.code.statement(Op::Store, &[self.variables[number as usize], state]);
            self.go_to(merge);
        }
        self.mix_variables();
    }

    /// `leave` ends a branch of its own after each step.
    fn exits(&mut self, size: u32, leave: (Op, &[Id])) {
        for number in 0..size {
            let merge = self.open_branch(number);
            self.code.terminate(leave.0, leave.1);
            self.code.label(merge);
            self.mix_read(number);
        }
    }

    fn breaks(&mut self, size: u32) {
        let blocks = self.open_loop(0);
        self.exits(size, (Op::Branch, &[blocks[2]]));
        self.close_loop(blocks);
    }

    /// At each turn of a uniform loop, what differs by lane moves on by one variable.
    fn shift_register(&mut self, size: u32) {
        self.declare(size + 1);
        let ([header, next, merge], body) = ([(); 3].map(|()| self.code.id()), self.code.id());
        let [zero, one, turns] = [0, 1, size + 1].map(|number| self.code.word(number));
        self.set(0, zero);
        self.go_to(header);
        let turn = self.state();
        let goes_on = self.code.op(Op::ULessThan, TypeId::BOOL, &[turn, turns]);
        self.code.statement(Op::LoopMerge, &[merge, next, LoopControl::DONT_UNROLL.bits()]);
        self.code.terminate(Op::BranchConditional, &[goes_on, body, merge]);
        self.code.label(body);
        for number in 1..=size {
            let source = self.variables.get(number as usize + 1).copied();
            let value = source.map_or(self.lane, |source| self.code.op(Op::Load, WORD, &[source]));
            self.set(number, value);
        }
        let following = self.code.op(Op::IAdd, WORD, &[turn, one]);
        self.set(0, following);
        self.close_loop([header, next, merge]);
        self.mix_variables();
    }

    fn private_array(&mut self, length: u32, fill: impl Fn(u32) -> u32) -> Id {
        let word = self.code.ty(WORD);
        let array = self.code.array(word, length);
        let parts: Vec<_> = (0..length).map(|index| self.code.word(fill(index))).collect();
        let constant = self.code.declare(Op::ConstantComposite, Some(array), &parts);
        self.code.variable(StorageClass::Private, array, Some(constant))
    }

    /// The element that the state chooses.
    fn element(&mut self, array: Id, length: u32) -> Id {
        let (word, state, length) = (self.code.ty(WORD), self.state(), self.code.word(length));
        let index = self.code.op(Op::UMod, WORD, &[state, length]);
        self.code.access(StorageClass::Private, word, &[array, index])
    }

    fn mix_element(&mut self, array: Id, length: u32) {
        let place = self.element(array, length);
        let value = self.code.op(Op::Load, WORD, &[place]);
        self.mix(value);
    }

    fn lane_indexings(&mut self, size: u32) {
        let array = self.private_array(16, |index| index);
        for _ in 0..size {
            let place = self.element(array, 16);
            self.code.statement(Op::Store, &[place, self.lane]);
            self.mix(self.lane);
            self.mix_element(array, 16);
        }
    }

    fn table(&mut self, size: u32) {
        let table = self.private_array(size, |index| 7 * index);
        (0..size / 8).for_each(|_| self.mix_element(table, size));
    }

    /// Only some are read, since a Gen9 shader has few surfaces.
    fn buffers(&mut self, size: u32) {
        let buffers: Vec<_> = (1..=size).map(|binding| self.code.buffer(binding)).collect();
        for number in 0..size {
            self.buffer = buffers[number as usize % 200];
            self.mix_read(number);
        }
    }

    /// Ends the open function, and opens one that has the same state.
    fn next_function(&mut self, id: Id) {
        self.close_function();
        self.code.open_function(id, TypeId::VOID, &[]);
        self.lane = self.code.op(Op::Load, WORD, &[self.input]);
    }

    fn close_function(&mut self) {
        self.write(0);
        self.code.terminate(Op::Return, &[]);
        self.code.statement(Op::FunctionEnd, &[]);
    }

    fn branching_functions(&mut self, functions: &[Id]) {
        for (number, &function) in (0..).zip(functions) {
            self.next_function(function);
            self.mix_read(number);
            let merge = self.open_branch(number);
            self.go_to(merge);
        }
    }

    fn functions(&mut self, size: u32) {
        let functions: Vec<_> = (0..size).map(|_| self.code.id()).collect();
        functions.iter().for_each(|&function| _ = self.code.op(Op::FunctionCall, TypeId::VOID, &[function]));
        self.branching_functions(&functions);
    }

    fn entry_points(&mut self, size: u32) {
        self.further_entries = (1..size).map(|_| self.code.id()).collect();
        self.branching_functions(&self.further_entries.clone());
    }
}
