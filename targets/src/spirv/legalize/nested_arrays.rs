//! Vulkan has no arrays of arrays of descriptors, so each becomes one array, row after row.

use ahash::AHashMap;
use shoal_components::{FlowIr, InstId, Length, Op, Operand, StorageClass, Type, TypeId, ValueId};

use super::stand_ins::StandIn;

struct Nested {
    /// The variable's type as the input has it.
    pointer: TypeId,
    /// Of each level but the outermost.
    lengths: Vec<u32>,
}

pub fn flatten(ir: &mut FlowIr) {
    let variables: Vec<_> = ir.globals().filter(|&inst| ir.op(inst) == Op::Variable).collect();
    let nested = variables.into_iter().filter_map(|inst| Some((ir.result(inst), flatten_type(ir, inst)?)));
    let nested: AHashMap<_, _> = nested.collect();
    if nested.is_empty() {
        return;
    }
    for function in ir.function_ids() {
        // Backwards, so that a chain still finds those that it starts from as they were.
        let insts: Vec<_> = ir.insts_of(function).filter(|&inst| ir.op(inst) != Op::Debug).collect();
        for &inst in insts.iter().rev() {
            ir.insert_before(inst);
            if ir.op(inst) == Op::AccessChain && flatten_chain(ir, inst, &nested).is_some() {
                continue;
            }
            for id in ir.operand_ids(inst) {
                let variable = ir.operand_rows[id].as_value().and_then(|value| nested.get_key_value(&value));
                if let Some((&variable, Nested { pointer, .. })) = variable {
                    ir.operand_rows[id] = StandIn::Disguise.emit(ir, variable, *pointer).into();
                }
            }
        }
    }
}

fn flatten_type(ir: &mut FlowIr, inst: InstId) -> Option<Nested> {
    use StorageClass::{StorageBuffer, Uniform, UniformConstant};
    let (variable, pointer) = (ir.result(inst), ir.result_type(inst));
    let (class @ (StorageBuffer | Uniform | UniformConstant), whole) = ir.types.as_pointer(pointer)? else {
        return None;
    };
    let Type::Array { mut element, length, .. } = ir.types.get(whole) else { return None };
    let mut lengths = Vec::new();
    while let Type::Array { element: inner, length, .. } = ir.types.get(element) {
        let Length::Fixed(length) = length else { return None };
        lengths.push(length);
        element = inner;
    }
    let row = lengths.iter().try_fold(1, |all: u32, &length| all.checked_mul(length));
    let length = match (length, row.filter(|_| !lengths.is_empty())?) {
        (Length::Fixed(rows), row) => Length::Fixed(rows.checked_mul(row)?),
        (Length::Runtime, _) => Length::Runtime,
        (Length::Specialized(_), _) => return None,
    };
    let flat = ir.types.intern(Type::Array { element, length, stride: None });
    ir.typed[variable].0 = ir.types.pointer(class, flat);
    Some(Nested { pointer, lengths })
}

/// `None` unless the chain reaches a descriptor of a nested array.
fn flatten_chain(ir: &mut FlowIr, chain: InstId, nested: &AHashMap<ValueId, Nested>) -> Option<()> {
    let (mut base, mut indices) = (ir.result(chain), Vec::new());
    while let Some(link) = ir.produced_by(base, Op::AccessChain) {
        indices.extend(ir.operands(link)[1..].iter().rev().map(|index| index.value()));
        base = ir.argument(link, 0);
    }
    indices.reverse();
    let lengths = &nested.get(&base)?.lengths;
    let (levels, rest) = indices.split_at_checked(lengths.len() + 1)?;
    let mut flat = ir.word(0);
    for (&index, &length) in levels.iter().zip([1].iter().chain(lengths)) {
        let index =
            if ir.ty(index).bits() == 32 { index } else { ir.emit(Op::UConvert, TypeId::U32, &[index]) };
        let length = ir.word(length);
        let row = ir.emit(Op::IMul, TypeId::U32, &[flat, length]);
        flat = ir.emit(Op::IAdd, TypeId::U32, &[row, index]);
    }
    let operands: Vec<Operand> = [base, flat].iter().chain(rest).map(|&value| value.into()).collect();
    ir.set_operands(chain, &operands);
    Some(())
}
