//! The instructions of `NonSemantic.Shader.DebugInfo.100` and `OpenCL.DebugInfo.100`.

use rspirv::grammar::OPENCL_DEBUGINFO_100_INSTRUCTION_TABLE as OPENCL_GRAMMAR;
use shoal_components::{BlockId, Failure, Flags, FlowIr, Op};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv};

use super::Reader;
use super::ids::Meaning;
use super::instructions::ANY_IDS;
use crate::spirv::words::Raw;

/// Debug instructions that only mark a place. They stay out of the blocks, for the writer to find.
const MARKERS: [DebugOp; 5] = [
    DebugOp::DebugLine,
    DebugOp::DebugNoLine,
    DebugOp::DebugScope,
    DebugOp::DebugNoScope,
    DebugOp::DebugFunctionDefinition,
];

impl<'r> Reader<'r, '_> {
    pub(super) fn is_debug_info(&self, raw: Raw) -> bool {
        let is_set =
            |&set: &u32| matches!(self.id(set).meaning, Meaning::DebugInfoSet | Meaning::OpenClDebugInfoSet);
        raw.is(Spv::ExtInst) && raw.words.get(2).is_some_and(is_set)
    }

    pub(super) fn read_debug_info(&mut self, raw: Raw<'r>, set: Meaning, number: u32) -> Result<(), Failure> {
        let grammar = match (set, OPENCL_GRAMMAR.lookup_opcode(number)) {
            (Meaning::OpenClDebugInfoSet, Some(row)) => row.operands,
            (Meaning::OpenClDebugInfoSet, None) => {
                return Err(self.unknown(format!("OpenCL.DebugInfo.100 instruction {number}")));
            }
            _ => ANY_IDS,
        };
        let inst = self.read_extended_by_grammar(raw, Op::Debug, grammar)?;
        self.ir.operation[inst].flags |= Flags::DEBUG_INFO;
        if MARKERS.iter().any(|&marker| marker as u32 == number) {
            self.ir.unlink(inst);
        }
        Ok(())
    }
}

/// OpenCL's set may stand among parameters, variables and phis. In the IR it follows them.
pub fn move_behind_declarations(ir: &mut FlowIr, block: BlockId) {
    let is_statement = |&inst: &_| !matches!(ir.op(inst), Op::Parameter | Op::Variable | Op::Phi);
    let Some(first_statement) = ir.code(block).find(is_statement) else { return };
    let early: Vec<_> = ir.insts(block).take_while(|&inst| inst != first_statement).collect();
    for inst in early {
        if ir.op(inst) == Op::Debug {
            ir.move_before(inst, first_statement);
        }
    }
}
