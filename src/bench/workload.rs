//! The built-in workload: compute shaders with arithmetic, loads, branches and loops, kept in
//! variables as front ends write them. It is the same on every host.

use shoal_components::job::{Job, Source};
use spirv::{Decoration, GlslStd450Op, Op, StorageClass};

const SHADERS: u64 = 1_000;
const VARIABLES: u32 = 6;
/// There are this many constants of each type, from 0 up.
const CONSTANTS: u32 = 16;

// The ids that every module has.
const GLSL: u32 = 1;
const VOID: u32 = 2;
const BOOL: u32 = 3;
const UINT: u32 = 4;
const FLOAT: u32 = 5;
const ARRAY: u32 = 6;
const BLOCK: u32 = 7;
const SIGNATURE: u32 = 8;
const TO_BLOCK: u32 = 9;
const TO_ELEMENT: u32 = 10;
const TO_INPUT: u32 = 11;
const TO_FLOAT: u32 = 12;
const TO_UINT: u32 = 13;
const SOURCE: u32 = 14;
const RESULT: u32 = 15;
const LANE: u32 = 16;
const MAIN: u32 = 17;
const TURN: u32 = 18;
const FIRST_VARIABLE: u32 = 19;
const FIRST_UINT: u32 = FIRST_VARIABLE + VARIABLES;
const FIRST_FLOAT: u32 = FIRST_UINT + CONSTANTS;

pub fn jobs() -> Vec<Job> {
    (0..SHADERS)
        .map(|seed| Job { source: Source::Spirv(Generator::module(seed).into()), ..Job::default() })
        .collect()
}

struct Generator {
    choices: blake3::OutputReader,
    words: Vec<u32>,
    bound: u32,
}

impl Generator {
    fn module(seed: u64) -> Vec<u32> {
        let choices = blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof();
        let mut generator = Self {
            choices,
            words: vec![spirv::MAGIC_NUMBER, 0x1_0300, 0, 0, 0],
            bound: FIRST_FLOAT + CONSTANTS,
        };
        generator.declarations();
        generator.function();
        generator.words[3] = generator.bound;
        generator.words
    }

    fn declarations(&mut self) {
        let text =
            |text: &[u8]| text.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>();
        self.put(Op::Capability, &[spirv::Capability::Shader as u32]);
        self.put(Op::ExtInstImport, &[vec![GLSL], text(b"GLSL.std.450\0\0\0\0")].concat());
        self.put(
            Op::MemoryModel,
            &[spirv::AddressingModel::Logical as u32, spirv::MemoryModel::GLSL450 as u32],
        );
        self.put(
            Op::EntryPoint,
            &[vec![spirv::ExecutionModel::GLCompute as u32, MAIN], text(b"main\0\0\0\0"), vec![LANE]]
                .concat(),
        );
        self.put(Op::ExecutionMode, &[MAIN, spirv::ExecutionMode::LocalSize as u32, 64, 1, 1]);
        self.put(Op::Decorate, &[ARRAY, Decoration::ArrayStride as u32, 4]);
        self.put(Op::Decorate, &[BLOCK, Decoration::Block as u32]);
        self.put(Op::MemberDecorate, &[BLOCK, 0, Decoration::Offset as u32, 0]);
        self.put(
            Op::Decorate,
            &[LANE, Decoration::BuiltIn as u32, spirv::BuiltIn::LocalInvocationIndex as u32],
        );
        self.put(Op::Decorate, &[SOURCE, Decoration::NonWritable as u32]);
        for (binding, buffer) in [(0, SOURCE), (1, RESULT)] {
            self.put(Op::Decorate, &[buffer, Decoration::DescriptorSet as u32, 0]);
            self.put(Op::Decorate, &[buffer, Decoration::Binding as u32, binding]);
        }
        let [storage, input, local] =
            [StorageClass::StorageBuffer, StorageClass::Input, StorageClass::Function]
                .map(|class| class as u32);
        let globals: [(Op, &[u32]); 15] = [
            (Op::TypeVoid, &[VOID]),
            (Op::TypeBool, &[BOOL]),
            (Op::TypeInt, &[UINT, 32, 0]),
            (Op::TypeFloat, &[FLOAT, 32]),
            (Op::TypeRuntimeArray, &[ARRAY, FLOAT]),
            (Op::TypeStruct, &[BLOCK, ARRAY]),
            (Op::TypeFunction, &[SIGNATURE, VOID]),
            (Op::TypePointer, &[TO_BLOCK, storage, BLOCK]),
            (Op::TypePointer, &[TO_ELEMENT, storage, FLOAT]),
            (Op::TypePointer, &[TO_INPUT, input, UINT]),
            (Op::TypePointer, &[TO_FLOAT, local, FLOAT]),
            (Op::TypePointer, &[TO_UINT, local, UINT]),
            (Op::Variable, &[TO_BLOCK, SOURCE, storage]),
            (Op::Variable, &[TO_BLOCK, RESULT, storage]),
            (Op::Variable, &[TO_INPUT, LANE, input]),
        ];
        globals.into_iter().for_each(|(op, operands)| self.put(op, operands));
        for number in 0..CONSTANTS {
            self.put(Op::Constant, &[UINT, FIRST_UINT + number, number]);
            self.put(Op::Constant, &[FLOAT, FIRST_FLOAT + number, (number as f32).to_bits()]);
        }
    }

    fn function(&mut self) {
        self.put(Op::Function, &[VOID, MAIN, 0, SIGNATURE]);
        let (entry, variables) = (self.id(), FIRST_VARIABLE..FIRST_UINT);
        self.put(Op::Label, &[entry]);
        self.put(Op::Variable, &[TO_UINT, TURN, StorageClass::Function as u32]);
        variables.clone().for_each(|variable| {
            self.put(Op::Variable, &[TO_FLOAT, variable, StorageClass::Function as u32])
        });
        for variable in variables.clone() {
            let value = self.source_element();
            self.put(Op::Store, &[variable, value]);
        }
        // Most shaders are small, and a few are much larger.
        let statements = 8 << self.below(64).max(1).trailing_zeros();
        self.statements(statements, 0);
        for variable in variables {
            let (value, place) =
                (self.value(Op::Load, FLOAT, &[variable]), self.element(RESULT, variable - FIRST_VARIABLE));
            self.put(Op::Store, &[place, value]);
        }
        self.put(Op::Return, &[]);
        self.put(Op::FunctionEnd, &[]);
    }

    fn below(&mut self, limit: u32) -> u32 {
        let mut byte = [0];
        self.choices.fill(&mut byte);
        u32::from(byte[0]) % limit
    }

    fn id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    fn put(&mut self, op: Op, operands: &[u32]) {
        self.words.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.words.extend(operands);
    }

    fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.put(op, &[&[ty, id], operands].concat());
        id
    }

    fn glsl(&mut self, op: GlslStd450Op, operands: &[u32]) -> u32 {
        self.value(Op::ExtInst, FLOAT, &[&[GLSL, op as u32], operands].concat())
    }

    /// A pointer to one of the lane's own 16 elements of a buffer.
    fn element(&mut self, buffer: u32, offset: u32) -> u32 {
        let lane = self.value(Op::Load, UINT, &[LANE]);
        let first = self.value(Op::ShiftLeftLogical, UINT, &[lane, FIRST_UINT + 4]);
        let index = self.value(Op::IAdd, UINT, &[first, FIRST_UINT + offset]);
        self.value(Op::AccessChain, TO_ELEMENT, &[buffer, FIRST_UINT, index])
    }

    fn source_element(&mut self) -> u32 {
        let offset = self.below(CONSTANTS);
        let place = self.element(SOURCE, offset);
        self.value(Op::Load, FLOAT, &[place])
    }

    fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            let variables = [(); 3].map(|()| FIRST_VARIABLE + self.below(VARIABLES));
            let [old, left, right] = variables.map(|variable| self.value(Op::Load, FLOAT, &[variable]));
            let constant = FIRST_FLOAT + self.below(CONSTANTS);
            let term = match self.below(if depth < 2 { 12 } else { 10 }) {
                0 | 1 => self.source_element(),
                2..=4 => self.value(Op::FMul, FLOAT, &[left, right]),
                5 => self.value(Op::FMul, FLOAT, &[left, constant]),
                6 => self.glsl(GlslStd450Op::FMax, &[left, constant]),
                7 => self.glsl(GlslStd450Op::Sin, &[left]),
                8 => self.glsl(GlslStd450Op::FMix, &[old, left, right]),
                9 => self.value(Op::FDiv, FLOAT, &[left, right]),
                10 if depth == 0 => self.repeat(right),
                _ => self.branch(left, right, depth),
            };
            let old = self.value(Op::Load, FLOAT, &[variables[0]]);
            let sum = self.value(Op::FAdd, FLOAT, &[old, term]);
            self.put(Op::Store, &[variables[0], sum]);
        }
    }

    fn fall_into(&mut self, block: u32) {
        self.put(Op::Branch, &[block]);
        self.put(Op::Label, &[block]);
    }

    /// A loop that lanes leave at different turns. Returns `term`.
    fn repeat(&mut self, term: u32) -> u32 {
        let [header, body, next, done] = [(); 4].map(|()| self.id());
        let lane = self.value(Op::Load, UINT, &[LANE]);
        let first = self.value(Op::BitwiseAnd, UINT, &[lane, FIRST_UINT + 7]);
        self.put(Op::Store, &[TURN, first]);
        self.fall_into(header);
        let turn = self.value(Op::Load, UINT, &[TURN]);
        let goes_on = self.value(Op::ULessThan, BOOL, &[turn, FIRST_UINT + 12]);
        self.put(Op::LoopMerge, &[done, next, 0]);
        self.put(Op::BranchConditional, &[goes_on, body, done]);
        self.put(Op::Label, &[body]);
        self.statements(4, 1);
        self.fall_into(next);
        let following = self.value(Op::IAdd, UINT, &[turn, FIRST_UINT + 1]);
        self.put(Op::Store, &[TURN, following]);
        self.put(Op::Branch, &[header]);
        self.put(Op::Label, &[done]);
        term
    }

    /// Returns `left`.
    fn branch(&mut self, left: u32, right: u32, depth: u32) -> u32 {
        let (then, done, taken) = (self.id(), self.id(), self.value(Op::FOrdLessThan, BOOL, &[left, right]));
        self.put(Op::SelectionMerge, &[done, 0]);
        self.put(Op::BranchConditional, &[taken, then, done]);
        self.put(Op::Label, &[then]);
        self.statements(3, depth + 1);
        self.fall_into(done);
        left
    }
}
