//! The comments of a dump: an instruction's assembly, with `_` for registers that it does not name yet.

use shoal_components::{InstId, Op, OperandKind, ReadIr};

use super::print::{awaits_register, instruction};
use crate::amd::chips::Wave;

pub fn explain(ir: &ReadIr, inst: InstId) -> Option<String> {
    let (operation, operands) = (ir.operation[inst], ir.operands(inst));
    let names_block = operands.iter().any(|operand| operand.kind == OperandKind::Block);
    if names_block || matches!(operation.op, Op::Spill | Op::Reload) {
        return None;
    }
    let mut text = String::from(ir.info(operation.op).name);
    instruction(Wave::of(ir).chip, operation, operands, &mut text).ok()?;
    // The mnemonic's suffix depends on the registers.
    let (_, arguments) = text.split_once(' ').filter(|halves| halves.1.contains(char::is_alphanumeric))?;
    Some(if operands.iter().copied().any(awaits_register) { arguments.into() } else { text })
}
