//! Makes a module of HLSL well typed, with stand-ins.

use bumpalo::Bump;
use shoal_components::{
    Failure, FlowIr, FunctionId, InstId, Op, OperandKind, StorageClass, Traits, Type, TypeId, class,
};
use shoal_systems::verify;
use spirv::{ImageOperands, Op as Spv, SourceLanguage};

use super::retype::{retype, true_type};
use super::stand_ins::{StandIn, disguise, stand_in};
use crate::spirv::repeat_handles::Handles;
use crate::spirv::respell_operands::{image_mask, is_fixed, offset_position};
use crate::spirv::words::Raw;

/// Each kind of constant offset, and its twin that takes any value.
const OFFSETS: [(ImageOperands, ImageOperands); 2] = [
    (ImageOperands::CONST_OFFSET, ImageOperands::OFFSET),
    (ImageOperands::CONST_OFFSETS, ImageOperands::OFFSETS),
];

pub fn awaits_legalizing(ir: &FlowIr, words: &[u32]) -> bool {
    let options = ir.options.module;
    ir.target.keeps_all_entry_points
        && !options.keep_code
        && (options.demands_legal_hlsl || options.may_be_hlsl || is_hlsl(words))
}

fn is_hlsl(words: &[u32]) -> bool {
    let source = Raw::all(words)
        .find(|raw| [Spv::Source, Spv::Decorate, Spv::Function].iter().any(|&own| raw.is(own)));
    source.is_some_and(|raw| raw.is(Spv::Source) && raw.words.first() == Some(&(SourceLanguage::HLSL as u32)))
}

/// Takes the place of [`verify::input`].
pub fn admit(ir: &mut FlowIr, bump: &Bump) -> Result<(), Failure> {
    let resources = find_resources(ir, bump);
    for function in ir.function_ids() {
        ir.functions[function].must_be_inlined = passes_resource(ir, function, resources);
    }
    verify::input(ir, bump).or_else(|_| {
        for function in ir.function_ids() {
            ir.each_inst(function, |ir, inst| {
                if verify::operation(ir, inst).is_err() {
                    mend(ir, inst);
                }
            });
        }
        inline_around_disguises(ir);
        verify::input(ir, bump)
    })
}

/// A pointer in disguise may be handed on through any call that takes one.
fn inline_around_disguises(ir: &mut FlowIr) {
    let is_pointer = |ir: &FlowIr, ty| ir.types.as_pointer(ty).is_some();
    let hides_pointer =
        |inst| stand_in(ir, inst) == Some(StandIn::Disguise) && is_pointer(ir, ir.result_type(inst));
    if ir.all_insts().any(hides_pointer) {
        for function in ir.function_ids() {
            let takes_pointer = parameter_types(ir, function).any(|ty| is_pointer(ir, ty));
            ir.functions[function].must_be_inlined |= takes_pointer;
        }
    }
}

/// All that no local variable may hold.
fn find_resources<'b>(ir: &FlowIr, bump: &'b Bump) -> Handles<'b> {
    Handles::find_with(ir, bump, |ty| match ty {
        Type::Opaque { opcode, .. } => opcode == Spv::TypeAccelerationStructureKHR as u16,
        Type::Pointer { class, .. } => class != StorageClass::PhysicalStorageBuffer && !ir.may_vary(class),
        _ => false,
    })
}

/// Whether a function takes or gives a resource in a way that no call may.
fn passes_resource(ir: &FlowIr, function: FunctionId, resources: Handles) -> bool {
    let is_resource = |ty: TypeId| resources.are_in(ty);
    let is_illegal = |ty: TypeId| match ir.types.as_pointer(ty) {
        Some((StorageClass::Function | StorageClass::Private, pointee)) => is_resource(pointee),
        Some((StorageClass::UniformConstant | StorageClass::Workgroup, _)) => false,
        _ => is_resource(ty) && !ir.is_handle(ty),
    };
    let returned = ir.functions[function].return_type;
    is_resource(returned) && (ir.options.module.demands_legal_hlsl || !ir.is_handle(returned))
        || parameter_types(ir, function).any(is_illegal)
}

fn parameter_types<'i>(ir: &'i FlowIr, function: FunctionId) -> impl Iterator<Item = TypeId> + 'i {
    ir.parameters(function).map(|parameter| ir.result_type(parameter))
}

fn mend(ir: &mut FlowIr, inst: InstId) {
    let op = ir.op(inst);
    ir.insert_before(inst);
    match op {
        Op::Load | Op::AccessChain => {
            if let Some(ty) = true_type(ir, inst) {
                retype(ir, inst, ty);
            }
        }
        _ if op.is_in(class::INTERPOLATION) => await_input(ir, inst),
        _ if op.is_in(class::IMAGE_ACCESS) => await_constant_offset(ir, inst),
        _ => disguise_operands(ir, inst),
    }
    let may_be_dead = !op.is(Traits::EFFECT) && !matches!(op, Op::Phi | Op::Variable);
    if may_be_dead && verify::operation(ir, inst).is_err() {
        ir.operation[inst] = StandIn::IllTyped(op).operation();
    }
}

fn disguise_operands(ir: &mut FlowIr, inst: InstId) {
    let wanted: Vec<_> = match ir.op(inst) {
        Op::Call => {
            let callee = ir.operand(inst, 0).function();
            ir.functions[callee].must_be_inlined = true;
            (1..).zip(parameter_types(ir, callee)).collect()
        }
        _ => (0..ir.operands(inst).len()).filter_map(|at| Some((at, wanted_type(ir, inst, at)?))).collect(),
    };
    for (position, ty) in wanted {
        let Some(value) = ir.operands(inst).get(position).and_then(|operand| operand.as_value()) else {
            continue;
        };
        if ir.op(inst) == Op::Phi {
            ir.insert_before(ir.terminator(ir.operand(inst, position + 1).block()));
        }
        ir.operands_mut(inst)[position] = disguise(ir, value, ty).into();
    }
}

fn wanted_type(ir: &FlowIr, inst: InstId, position: usize) -> Option<TypeId> {
    let result = ir.result_type(inst);
    match (ir.op(inst), position) {
        (Op::Store, 1) => ir.pointee(ir.argument(inst, 0)),
        (Op::Return, 0) => Some(ir.functions[ir.blocks[ir.block_of(inst)].function].return_type),
        (Op::Phi | Op::Copy, _) | (Op::Select, 1 | 2) => Some(result),
        (Op::Construct, _) if !result.is_numeric() => ir.types.part(result, position as u32),
        _ => None,
    }
}

/// HLSL interpolates a value, or a local copy of one.
fn await_input(ir: &mut FlowIr, inst: InstId) {
    let (mut value, ty) = (ir.argument(inst, 0), ir.result_type(inst));
    if ir.pointee(value) == Some(ty) {
        value = ir.emit(Op::Load, ty, &[value]);
    }
    if ir.ty(value) == ty {
        let pointer = ir.types.pointer(StorageClass::Input, ty);
        ir.operands_mut(inst)[0] = StandIn::Interpolant.emit(ir, value, pointer).into();
    }
}

fn await_constant_offset(ir: &mut FlowIr, inst: InstId) {
    let Some((at, mask)) = image_mask(ir, inst) else { return };
    let Some(&(fixed, free)) = OFFSETS.iter().find(|(fixed, _)| mask.contains(*fixed)) else { return };
    let position = offset_position(at, mask);
    let offset = ir.operands(inst).get(position).filter(|operand| operand.kind == OperandKind::Value);
    // The two bits for four offsets are far apart, so no operand may stand behind those.
    let keeps_place = fixed == ImageOperands::CONST_OFFSET || position + 1 == ir.operands(inst).len();
    if let Some(offset) =
        offset.map(|operand| operand.value()).filter(|_| keeps_place && !mask.contains(free))
    {
        ir.operands_mut(inst)[position] = StandIn::Offset.emit(ir, offset, ir.ty(offset)).into();
        ir.operands_mut(inst)[at].payload ^= (fixed | free).bits();
    }
}

/// Undoes [`await_constant_offset`] where the offset has become constant.
pub fn restore_offset(ir: &mut FlowIr, inst: InstId) {
    let mask = ir.op(inst).is_in(class::IMAGE_ACCESS).then(|| image_mask(ir, inst));
    let Some((at, mask)) = mask.flatten() else { return };
    let Some(&(fixed, free)) = OFFSETS.iter().find(|(_, free)| mask.contains(*free)) else { return };
    let position = offset_position(at, mask);
    let offset = StandIn::Offset.behind(ir, ir.argument(inst, position));
    if let Some(offset) = offset.filter(|&offset| is_fixed(ir, offset)) {
        ir.operands_mut(inst)[position] = offset.into();
        ir.operands_mut(inst)[at].payload ^= (fixed | free).bits();
    }
}
