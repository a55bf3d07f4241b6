//! The comments of a dump: what an instruction's immediate and literals stand for, in iga's words.

use shoal_components::{InstId, Op, Operand, OperandKind, ReadIr};

use super::isa::{Argument, Condition, Element, File, Predicate};
use super::machine::{Access, Form, Machine, Pseudo, fixed, placed};
use super::message::Family;

pub fn explain(ir: &ReadIr, inst: InstId) -> Option<String> {
    let (operation, operands) = (ir.operation[inst], ir.operands(inst));
    match Machine::of(operation.op) {
        Some(Machine::Pseudo(Pseudo::Placed)) => {
            let line = placed(operation.immediate, operands).assembly(0).to_string();
            return Some(Vec::from_iter(line.split_whitespace()).join(" "));
        }
        Some(Machine::Pseudo(Pseudo::Message)) => {
            let [family, descriptor] = [6, 7].map(|position| operands[position].payload);
            return Some(format!("{:?} message, descriptor {descriptor:#x}", Family::ALL[family as usize]));
        }
        None if !matches!(operation.op, Op::IndirectRead | Op::IndirectWrite) => return None,
        _ => {}
    }
    let form = Form::of(operation);
    let sign = if form.predicate == Predicate::Clear { "~" } else { "" };
    let mut words = Vec::from_iter((form.predicate != Predicate::None).then(|| format!("({sign}f0.0)")));
    words.extend((form.condition != Condition::None).then(|| format!("({:?})f0.0", form.condition)));
    let arguments = operands.iter().zip(form.accesses).filter(|pair| pair.0.kind != OperandKind::Block);
    words.extend(arguments.map(|(&operand, access)| argument(operand, access)));
    let mask = if form.is_scalar { "(W) " } else { "" };
    (!words.is_empty()).then(|| mask.to_owned() + &words.join(" ").to_lowercase())
}

/// A value is `_`, with the sub-register within each lane's share.
fn argument(operand: Operand, Access { element, byte }: Access) -> String {
    let (number, byte) = (operand.payload, u32::from(byte));
    let name = match operand.kind {
        OperandKind::Value if byte == 0 => "_".into(),
        OperandKind::Value => format!("_.{}", byte / element.bytes()),
        OperandKind::Literal if element == Element::F => format!("{:?}", f32::from_bits(number)),
        OperandKind::Literal => format!("{number:#x}"),
        _ if number >= fixed::WIDTH => fixed::NAMES[(number - fixed::WIDTH) as usize].into(),
        _ if number >= fixed::ARCHITECTURE => {
            Argument::scalar(File::Architecture, number - fixed::ARCHITECTURE, element).to_string()
        }
        _ => Argument::scalar(File::General, number + byte, element).to_string(),
    };
    format!("{name}:{element:?}")
}
