//! The built-in workload: compute shaders with arithmetic, loads, branches and loops, kept in
//! variables as front ends write them. It is the same on every host.

use shoal_components::job::{Job, Source};
use shoal_targets::spirv::assembler::assemble;
use spirv::GlslStd450Op::{FMax, FMix, Sin};

const SHADERS: u64 = 1_000;
const VARIABLES: u32 = 6;
/// There are this many constants of each type, from 0 up.
const CONSTANTS: u32 = 16;

const DECLARATIONS: &str = r#"
    Capability Shader; %glsl = ExtInstImport "GLSL.std.450"; MemoryModel Logical GLSL450
    EntryPoint GLCompute %main "main" %lane; ExecutionMode %main LocalSize 64 1 1
    Decorate %array ArrayStride 4; Decorate %block Block; MemberDecorate %block 0 Offset 0
    Decorate %lane BuiltIn LocalInvocationIndex; Decorate %source NonWritable
    Decorate %source DescriptorSet 0; Decorate %source Binding 0
    Decorate %result DescriptorSet 0; Decorate %result Binding 1
    %void = TypeVoid; %bool = TypeBool; %uint = TypeInt 32 0; %float = TypeFloat 32
    %array = TypeRuntimeArray %float; %block = TypeStruct %array; %signature = TypeFunction %void
    %to_block = TypePointer StorageBuffer %block; %to_element = TypePointer StorageBuffer %float
    %to_input = TypePointer Input %uint; %to_float = TypePointer Function %float
    %to_uint = TypePointer Function %uint; %source = Variable %to_block StorageBuffer
    %result = Variable %to_block StorageBuffer; %lane = Variable %to_input Input;"#;

pub fn jobs() -> Vec<Job> {
    let job = |seed| Job { source: Source::Spirv(Generator::module(seed).into()), ..Job::default() };
    (0..SHADERS).map(job).collect()
}

struct Generator {
    choices: blake3::OutputReader,
    text: String,
}

impl Generator {
    fn module(seed: u64) -> Vec<u32> {
        let choices = blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof();
        let mut generator = Self { choices, text: DECLARATIONS.into() };
        for number in 0..CONSTANTS {
            let bits = (number as f32).to_bits();
            generator.text +=
                &format!("%u{number} = Constant %uint {number}; %f{number} = Constant %float {bits};");
        }
        generator.function();
        assemble(&generator.text)
    }

    fn function(&mut self) {
        self.text +=
            "%main = Function %void 0 %signature; %entry = Label; %turn = Variable %to_uint Function;";
        self.text
            .extend((0..VARIABLES).map(|variable| format!("%v{variable} = Variable %to_float Function;")));
        for variable in 0..VARIABLES {
            let value = self.source_element();
            self.text += &format!("Store %v{variable} {value};");
        }
        // Most shaders are small, and a few are much larger.
        let statements = 8 << self.below(64).max(1).trailing_zeros();
        self.statements(statements, 0);
        for variable in 0..VARIABLES {
            let (value, place) = (self.load(variable), self.element("%result", variable));
            self.text += &format!("Store {place} {value};");
        }
        self.text += "Return; FunctionEnd";
    }

    fn below(&mut self, limit: u32) -> u32 {
        let mut byte = [0];
        self.choices.fill(&mut byte);
        u32::from(byte[0]) % limit
    }

    /// An id that is named after this place in the text.
    fn id(&self) -> String {
        format!("%{}", self.text.len())
    }

    fn value(&mut self, instruction: String) -> String {
        let id = self.id();
        self.text += &format!("{id} = {instruction};");
        id
    }

    fn load(&mut self, variable: u32) -> String {
        self.value(format!("Load %float %v{variable}"))
    }

    /// A pointer to one of the lane's own 16 elements of a buffer.
    fn element(&mut self, buffer: &str, offset: u32) -> String {
        let id = self.id();
        self.text += &format!(
            "{id}lane = Load %uint %lane; {id}first = ShiftLeftLogical %uint {id}lane %u4
            {id}index = IAdd %uint {id}first %u{offset}; {id} = AccessChain %to_element {buffer} %u0 {id}index;"
        );
        id
    }

    fn source_element(&mut self) -> String {
        let offset = self.below(CONSTANTS);
        let place = self.element("%source", offset);
        self.value(format!("Load %float {place}"))
    }

    fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            let variables = [(); 3].map(|()| self.below(VARIABLES));
            let [old, left, right] = variables.map(|variable| self.load(variable));
            let constant = self.below(CONSTANTS);
            let term = match self.below(if depth < 2 { 12 } else { 10 }) {
                0 | 1 => self.source_element(),
                2..=4 => self.value(format!("FMul %float {left} {right}")),
                5 => self.value(format!("FMul %float {left} %f{constant}")),
                6 => self.value(format!("ExtInst %float %glsl {} {left} %f{constant}", FMax as u32)),
                7 => self.value(format!("ExtInst %float %glsl {} {left}", Sin as u32)),
                8 => self.value(format!("ExtInst %float %glsl {} {old} {left} {right}", FMix as u32)),
                9 => self.value(format!("FDiv %float {left} {right}")),
                10 if depth == 0 => self.repeat(right),
                _ => self.branch(left, &right, depth),
            };
            let old = self.load(variables[0]);
            let sum = self.value(format!("FAdd %float {old} {term}"));
            self.text += &format!("Store %v{} {sum};", variables[0]);
        }
    }

    /// A loop that lanes leave at different turns. Returns `term`.
    fn repeat(&mut self, term: String) -> String {
        let id = self.id();
        self.text += &format!(
            "{id}lane = Load %uint %lane; {id}first = BitwiseAnd %uint {id}lane %u7; Store %turn {id}first
            Branch {id}header; {id}header = Label; {id}turn = Load %uint %turn
            {id}goes_on = ULessThan %bool {id}turn %u12; LoopMerge {id}done {id}next 0
            BranchConditional {id}goes_on {id}body {id}done; {id}body = Label;"
        );
        self.statements(4, 1);
        self.text += &format!(
            "Branch {id}next; {id}next = Label; {id}following = IAdd %uint {id}turn %u1
            Store %turn {id}following; Branch {id}header; {id}done = Label;"
        );
        term
    }

    /// Returns `left`.
    fn branch(&mut self, left: String, right: &str, depth: u32) -> String {
        let id = self.value(format!("FOrdLessThan %bool {left} {right}"));
        self.text += &format!(
            "SelectionMerge {id}done 0; BranchConditional {id} {id}then {id}done; {id}then = Label;"
        );
        self.statements(3, depth + 1);
        self.text += &format!("Branch {id}done; {id}done = Label;");
        left
    }
}
