//! `NonSemantic.Shader.DebugInfo.100` and `OpenCL.DebugInfo.100`, which number their instructions alike.
//!
//! [`read_claims`] turns `DebugDeclare` and `DebugValue` into [claims](shoal_components::Claim), and
//! [`spell_claims`] turns those back. Lines and scopes are left to the writer.

mod read_claims;
mod spell_claims;

use shoal_components::{Flags, InstId, Ir, Op, Operand, View};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv};

pub use self::read_claims::read_claims;
pub use self::spell_claims::spell_claims;
use super::module_words;
use super::words::{Raw, Text};

pub const OPENCL_SET: &str = "OpenCL.DebugInfo.100";

/// Positions among an instruction's operands, which start with its set and its number.
pub const SET: usize = 0;
pub const NUMBER: usize = 1;
pub const ARGUMENTS: usize = 2;
/// In `DebugGlobalVariable`.
pub const DESCRIBED_VARIABLE: usize = 9;

/// `None` for a claim, and for an instruction of any other set.
pub fn debug_op(ir: &Ir<impl View>, inst: InstId) -> Option<DebugOp> {
    let is_spelt =
        ir.op(inst) == Op::Debug && ir.flags(inst).contains(Flags::DEBUG_INFO) && ir.claim(inst).is_none();
    DebugOp::from_u32(ir.operands(inst).get(NUMBER).filter(|_| is_spelt)?.payload)
}

/// The global that an operand names, if it is one of these.
pub fn named(ir: &Ir<impl View>, operand: Operand, op: DebugOp) -> Option<InstId> {
    let inst = ir.producer(operand.as_value()?)?;
    (ir.block_of(inst) == ir.shader.globals && debug_op(ir, inst) == Some(op)).then_some(inst)
}

/// For a scan of a module's words: the ids by which it has imported either set.
#[derive(Default)]
pub struct DebugSets([u32; 2]);

impl DebugSets {
    /// A debug instruction's opcode, result and arguments. Give it every instruction, in order.
    pub fn read<'w>(&mut self, raw: Raw<'w>) -> Option<(DebugOp, u32, &'w [u32])> {
        match *raw.words {
            [_, result, set, number, ref arguments @ ..] if raw.is(Spv::ExtInst) && self.0.contains(&set) => {
                return Some((DebugOp::from_u32(number)?, result, arguments));
            }
            [id, ref name @ ..] if raw.is(Spv::ExtInstImport) => {
                let names = ["NonSemantic.Shader.DebugInfo.", OPENCL_SET];
                self.0[names.iter().position(|start| Text(name).starts_with(start))?] = id;
            }
            _ => {}
        }
        None
    }
}

/// How a set spells a number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbers {
    Literals,
    Constants,
}

impl Numbers {
    pub fn of(ir: &Ir<impl View>, set: Operand) -> Self {
        let import =
            || Raw::read(module_words(ir.job)?, ir.origin[ir.producer(set.as_value()?)?].at as usize).ok();
        let name = import().and_then(|import| import.words.get(1..));
        if name.is_some_and(|name| Text(name).is(OPENCL_SET)) { Self::Literals } else { Self::Constants }
    }
}

/// What a `DebugExpression` does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Expression {
    Nothing,
    Dereference,
}

/// The `DebugOperation` of [`Expression::Dereference`].
const DEREF: u32 = 0;

impl Expression {
    /// `None` for any other.
    fn of(ir: &Ir<impl View>, expression: InstId) -> Option<Self> {
        let &[operation] = &ir.operands(expression)[ARGUMENTS..] else {
            return (ir.operands(expression).len() == ARGUMENTS).then_some(Self::Nothing);
        };
        let code = *ir.operands(named(ir, operation, DebugOp::DebugOperation)?).get(ARGUMENTS)?;
        let code = code.as_value().map_or(Some(code.payload.into()), |value| ir.as_constant(value));
        (code == Some(DEREF.into())).then_some(Self::Dereference)
    }
}
