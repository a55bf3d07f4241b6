//! Random valid SPIR-V programs, each of which has exactly one right result.
//!
//! Nothing is undefined: divisors, shifts and indices are brought into range or guarded, loops are
//! counted, and each lane writes only its own words. Floats are either small enough to be exact in any
//! order, or else any at all.

mod calls;
mod control;
mod floats;
mod guards;
mod integers;
mod memory;
mod resources;
mod values;
mod waits;

use shoal_components::{Scalar, Stage, TypeId};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use self::calls::Callee;
use self::control::Context;
use self::floats::Floats;
use self::memory::Variable;
use self::values::{Spread, Value};
use self::waits::Flag;
use crate::Choices;
use crate::module::{Id, MAIN, Module};
use crate::notes::Note;

/// Two workgroups of one subgroup, or a patch of pixels this wide.
pub const LANES: u32 = 128;
pub const PATCH_WIDTH: u32 = 16;
/// The words that each lane has in binding 0, which it reads, and in binding 1, which it writes.
pub const WORDS_PER_LANE: u32 = 32;
const MAIN_STATEMENTS: u32 = 400;
const OTHER_ENTRY_STATEMENTS: u32 = 5;

/// What a program may use.
#[derive(Clone, Copy, PartialEq)]
enum Repertoire {
    Whole,
    /// What the older chips have too: a compute shader on 32-bit numbers, with constant descriptors and no subgroups.
    Plain,
}

struct Generator {
    choices: Choices,
    repertoire: Repertoire,
    code: Module,
    stage: Stage,
    floats: Floats,
    uses_subgroups: bool,
    guards_floats: bool,
    /// Pointers and images are selected, returned or kept in variables.
    chooses_handles: bool,
    /// The widths of the integers that may be computed with.
    widths: &'static [u32],
    /// What the narrow buffer holds. The module may lack the capability to compute with it.
    narrow: Option<TypeId>,
    /// The scalar types that this program favours.
    palette: Vec<TypeId>,
    source: Id,
    result: Id,
    /// Private variables: the lane's number, and a hash of the values that nothing else reads.
    lane: Id,
    checksum: Id,
    /// The built-in that tells the lane.
    position: Option<Id>,
    colour: Option<Id>,
    flag: Option<Flag>,
    /// A variable of the open function that holds a pointer.
    cursor: Option<Id>,
    /// The values that dominate the open block.
    pool: Vec<Value>,
    variables: Vec<Variable>,
    callees: Vec<Callee>,
    context: Context,
    /// New operands may differ between lanes at most this much.
    widest_spread: Spread,
    /// Some lanes may have returned or been killed.
    has_left: bool,
    statements_left: u32,
}

pub fn generate(choices: &Choices) -> Vec<u32> {
    program(Generator::new(choices.clone()))
}

pub fn generate_plain(choices: &Choices) -> Vec<u32> {
    let whole = Generator::new(choices.clone());
    program(Generator {
        repertoire: Repertoire::Plain,
        stage: Stage::Compute,
        floats: Floats::Exact,
        uses_subgroups: false,
        chooses_handles: false,
        widths: &[32],
        narrow: None,
        palette: vec![TypeId::U32, TypeId::BOOL, TypeId::F32, TypeId::I32],
        ..whole
    })
}

fn program(mut generator: Generator) -> Vec<u32> {
    generator.declare_capabilities();
    generator.declare_variables(StorageClass::Private);
    if generator.stage == Stage::Compute
        && generator.choices.one_in(6)
        && generator.repertoire == Repertoire::Whole
    {
        generator.flag = Some(generator.declare_flag());
    }
    for _ in 0..generator.choices.below(4) {
        generator.callee();
    }
    let others: &[u32] = if generator.floats == Floats::Ieee { &[0, 1, 1, 2] } else { &[0, 0, 0, 0, 0, 1] };
    for _ in 0..generator.choices.pick(others) {
        let entry = generator.code.other_entry();
        generator.entry_point(entry, OTHER_ENTRY_STATEMENTS);
    }
    generator.entry_point(MAIN, MAIN_STATEMENTS);
    let Generator { code, stage, .. } = generator;
    let model = if stage == Stage::Fragment { ExecutionModel::Fragment } else { ExecutionModel::GLCompute };
    code.finish(model)
}

impl Generator {
    fn new(mut choices: Choices) -> Self {
        let mut code = Module::default();
        let stage = if choices.one_in(4) { Stage::Fragment } else { Stage::Compute };
        let mut palette = vec![TypeId::U32, TypeId::BOOL, TypeId::F32, TypeId::I32];
        let widths: &[u32] = if choices.one_in(4) { &[32, 64] } else { &[32, 16, 64, 8] };
        for _ in 0..choices.below(5) {
            let kind = choices.pick(&[Scalar::Unsigned, Scalar::Signed, Scalar::Float]);
            let bits = choices.pick(&widths[1..]);
            palette.push(TypeId::scalar(kind, if kind == Scalar::Float { bits.max(16) } else { bits }));
        }
        let (kind, bits) = choices.pick(&[
            (Scalar::Float, 16),
            (Scalar::Float, 16),
            (Scalar::Unsigned, 16),
            (Scalar::Signed, 16),
            (Scalar::Unsigned, 8),
            (Scalar::Signed, 8),
        ]);
        let (word, zero) = (code.ty(TypeId::U32), code.word(0));
        Self {
            repertoire: Repertoire::Whole,
            stage,
            floats: match choices.below(8) {
                5 => Floats::Unmarked,
                6 | 7 => Floats::Ieee,
                _ => Floats::Exact,
            },
            guards_floats: choices.one_in(2),
            chooses_handles: choices.one_in(6),
            widths,
            narrow: (stage == Stage::Compute).then_some(TypeId::scalar(kind, bits)),
            uses_subgroups: stage == Stage::Compute && choices.one_in(3),
            palette,
            source: code.buffer(0),
            result: code.buffer(1),
            lane: code.variable(StorageClass::Private, word, None),
            checksum: code.variable(StorageClass::Private, word, Some(zero)),
            position: None,
            colour: None,
            flag: None,
            cursor: None,
            pool: Vec::new(),
            variables: Vec::new(),
            callees: Vec::new(),
            context: Context::default(),
            widest_spread: Spread::Divergent,
            has_left: false,
            statements_left: 0,
            choices,
            code,
        }
    }

    fn declare_capabilities(&mut self) {
        let code = &mut self.code;
        code.capabilities(&[Capability::Shader, Capability::Int64, Capability::Float64]);
        if self.widths.contains(&16) {
            code.capabilities(&[Capability::Int8, Capability::Int16, Capability::Float16]);
        }
        if self.choices.one_in(2) {
            code.decorate(self.source, Decoration::NonWritable, &[]);
        }
        if self.stage == Stage::Fragment {
            code.capabilities(&[Capability::DerivativeControl, Capability::DemoteToHelperInvocation]);
            code.extension("SPV_EXT_demote_to_helper_invocation");
        }
        if self.uses_subgroups {
            code.capabilities(&[
                Capability::GroupNonUniformVote,
                Capability::GroupNonUniformBallot,
                Capability::GroupNonUniformArithmetic,
            ]);
        }
        if self.chooses_handles {
            code.note(&Note::ChoosesHandles.text());
            code.capabilities(&[Capability::VariablePointersStorageBuffer]);
        }
    }

    fn entry_point(&mut self, id: Id, statements: u32) {
        match self.stage {
            Stage::Fragment => self.code.mode_of(id, ExecutionMode::OriginUpperLeft, &[]),
            _ => self.code.mode_of(id, ExecutionMode::LocalSize, &[LANES / 2, 1, 1]),
        }
        self.declare_float_modes(id);
        self.code.open_function(id, TypeId::VOID, &[]);
        (self.context, self.has_left) = (Context::main(), false);
        let globals = self.variables.len();
        self.declare_variables(StorageClass::Function);
        self.declare_arguments();
        self.declare_cursor();
        self.flag.into_iter().for_each(|flag| self.wait_for(flag));
        let lane = self.lane_number();
        self.code.statement(Op::Store, &[self.lane, lane]);
        self.move_cursor();
        self.declare_shared_variable();
        self.statements_left = statements;
        (0..self.callees.len()).for_each(|number| self.call_of(number));
        while !self.choices.is_spent() && self.statements_left > 0 {
            self.statement();
        }
        self.observe_from(0);
        self.observe_variables(0);
        self.leave_function();
        self.code.statement(Op::FunctionEnd, &[]);
        self.variables.truncate(globals);
    }

    fn lane_number(&mut self) -> Id {
        let (ty, builtin) = match self.stage {
            Stage::Fragment => (TypeId::F32.with_lanes(4), BuiltIn::FragCoord),
            _ => (TypeId::U32.with_lanes(3), BuiltIn::GlobalInvocationId),
        };
        let code = &mut self.code;
        let pointee = code.ty(ty);
        let input = *self.position.get_or_insert_with(|| code.variable(StorageClass::Input, pointee, None));
        code.decorate(input, Decoration::BuiltIn, &[builtin as u32]);
        let place = code.op(Op::Load, ty, &[input]);
        if self.stage == Stage::Compute {
            return code.op(Op::CompositeExtract, TypeId::U32, &[place, 0]);
        }
        let pixel = code.op(Op::ConvertFToU, TypeId::U32.with_lanes(4), &[place]);
        let [x, y] = [0, 1].map(|axis| code.op(Op::CompositeExtract, TypeId::U32, &[pixel, axis]));
        let row = self.with_constant(Op::IMul, TypeId::U32, y, PATCH_WIDTH.into());
        self.code.op(Op::IAdd, TypeId::U32, &[row, x])
    }

    fn with_constant(&mut self, op: Op, ty: TypeId, left: Id, bits: u64) -> Id {
        let right = self.code.constant(ty, bits);
        self.code.op(op, ty, &[left, right])
    }
}
