//! Random valid SPIR-V programs, each of which has exactly one right result.
//!
//! Nothing is undefined: divisors, shifts and indices are brought into range, loops are counted, and
//! each lane writes only its own words. Floats are either small enough to be exact in any order, or
//! else any at all under IEEE rules.

mod control;
mod floats;
mod integers;
mod memory;
mod values;

use shoal_components::{Scalar, Stage, TypeId};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use self::control::{Callee, Context};
use self::memory::Variable;
use self::values::{Spread, Value};
use crate::Choices;
use crate::assembler::{Assembler, Id, MAIN};

/// Two workgroups of one subgroup, or a patch of pixels this wide.
pub const LANES: u32 = 128;
pub const PATCH_WIDTH: u32 = 16;
/// The words that each lane has in binding 0, which it reads, and in binding 1, which it writes.
pub const WORDS_PER_LANE: u32 = 32;
const MAX_STATEMENTS: u32 = 400;

struct Generator {
    choices: Choices,
    code: Assembler,
    stage: Stage,
    /// Floats take any value, and the module asks for IEEE arithmetic.
    is_ieee: bool,
    uses_subgroups: bool,
    /// The scalar types that this program favours.
    palette: Vec<TypeId>,
    source: Id,
    result: Id,
    /// Private variables: the lane's number, and a hash of the values that nothing else reads.
    lane: Id,
    checksum: Id,
    colour: Option<Id>,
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
    let mut generator = Generator::new(choices.clone());
    generator.declare_capabilities();
    generator.declare_variables(StorageClass::Private);
    for _ in 0..generator.choices.below(3) {
        generator.callee();
    }
    generator.main();
    let Generator { code, stage, .. } = generator;
    let model = if stage == Stage::Fragment { ExecutionModel::Fragment } else { ExecutionModel::GLCompute };
    code.finish(model)
}

impl Generator {
    fn new(mut choices: Choices) -> Self {
        let mut code = Assembler::default();
        let stage = if choices.one_in(4) { Stage::Fragment } else { Stage::Compute };
        let mut palette = vec![TypeId::U32, TypeId::BOOL, TypeId::F32, TypeId::I32];
        for _ in 0..choices.below(4) {
            let kind = choices.pick(&[Scalar::Unsigned, Scalar::Signed, Scalar::Float]);
            palette.push(TypeId::scalar(
                kind,
                choices.pick(&[16, 64, if kind == Scalar::Float { 32 } else { 8 }]),
            ));
        }
        let (word, zero) = (code.ty(TypeId::U32), code.word(0));
        Self {
            stage,
            is_ieee: choices.one_in(5),
            uses_subgroups: stage == Stage::Compute && choices.one_in(3),
            palette,
            source: code.buffer(0),
            result: code.buffer(1),
            lane: code.variable(StorageClass::Private, word, None),
            checksum: code.variable(StorageClass::Private, word, Some(zero)),
            colour: None,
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
        use Capability::*;
        let code = &mut self.code;
        code.capabilities(&[Shader, Int8, Int16, Int64, Float16, Float64]);
        if self.choices.one_in(2) {
            code.decorate(self.source, Decoration::NonWritable, &[]);
        }
        if self.stage == Stage::Fragment {
            code.capabilities(&[DerivativeControl, DemoteToHelperInvocation]);
            code.extension("SPV_EXT_demote_to_helper_invocation");
            code.mode(ExecutionMode::OriginUpperLeft, &[]);
        } else {
            code.mode(ExecutionMode::LocalSize, &[LANES / 2, 1, 1]);
        }
        if self.uses_subgroups {
            code.capabilities(&[GroupNonUniformVote, GroupNonUniformBallot, GroupNonUniformArithmetic]);
        }
        if self.is_ieee {
            code.capabilities(&[SignedZeroInfNanPreserve, DenormPreserve]);
            code.extension("SPV_KHR_float_controls");
            for bits in [16, 32, 64] {
                code.mode(ExecutionMode::SignedZeroInfNanPreserve, &[bits]);
                code.mode(ExecutionMode::DenormPreserve, &[bits]);
            }
        }
    }

    fn main(&mut self) {
        self.code.open_function(MAIN, TypeId::VOID, &[]);
        (self.context, self.has_left) = (Context::main(), false);
        self.declare_variables(StorageClass::Function);
        let lane = self.lane_number();
        self.code.statement(Op::Store, &[self.lane, lane]);
        self.declare_shared_variable();
        self.statements_left = MAX_STATEMENTS;
        while !self.choices.is_spent() && self.statements_left > 0 {
            self.statement();
        }
        self.observe_from(0);
        self.observe_variables(0);
        self.leave_function();
        self.code.statement(Op::FunctionEnd, &[]);
    }

    fn lane_number(&mut self) -> Id {
        let (ty, builtin) = match self.stage {
            Stage::Fragment => (TypeId::F32.with_lanes(4), BuiltIn::FragCoord),
            _ => (TypeId::U32.with_lanes(3), BuiltIn::GlobalInvocationId),
        };
        let code = &mut self.code;
        let pointee = code.ty(ty);
        let input = code.variable(StorageClass::Input, pointee, None);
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
