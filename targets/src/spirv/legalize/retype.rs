//! Carries the true type of a pointer or an image from its disguise on to its accesses.

use bumpalo::Bump;
use shoal_components::{
    Contents, Edits, Failure, Flags, InstId, Ir, Op, StorageClass, Type, TypeId, Types, ValueId, View, class,
};
use shoal_systems::passes::edit::{clone_inst, common};

use super::stand_ins::{StandIn, disguise, disguised, rebuild, resemble, stand_in};
use super::stays_illegal;
use crate::spirv::reader::{COPY_LOGICAL_VERSION, access_flags};
use crate::spirv::source_line::locate;

pub fn peel_disguises(ir: &mut Ir<impl Edits>, bump: &Bump) -> Result<(), Failure> {
    let mut shared = None;
    for function in ir.function_ids() {
        let mut blocks = ir.walk_blocks(function);
        while let Some(block) = blocks.next(ir) {
            let mut insts = ir.walk(block);
            while let Some(inst) = insts.next(ir) {
                match ir.op(inst) {
                    Op::Phi | Op::Select => peel_choice(ir, inst),
                    Op::OpaquePure if stand_in(ir, inst) == Some(StandIn::Disguise) => settle(ir, inst, bump),
                    Op::Copy if disguised(ir, ir.argument(inst, 0)).is_some() => {
                        ir.operation[inst] = StandIn::Disguise.operation();
                        settle(ir, inst, bump);
                    }
                    _ if peel_operands(ir, inst) => {
                        let shared = *shared.get_or_insert_with(|| any_access_flags(ir));
                        adapt(ir, inst, shared, bump)?;
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

/// Returns whether the instruction reads something else now.
fn peel_operands(ir: &mut Ir<impl Edits>, inst: InstId) -> bool {
    let op = ir.op(inst);
    let mut has_changed = false;
    for position in 0..ir.operands(inst).len() {
        let Some(value) = ir.operand(inst, position).as_value() else { continue };
        let Some(own) = disguised(ir, value) else { continue };
        let keeps_pointee = ir.pointee(own).is_some() && ir.pointee(own) == ir.pointee(value);
        let can_adapt = match op {
            Op::Load | Op::Store | Op::AccessChain | Op::ArrayLength | Op::Extract => position == 0,
            Op::Modf | Op::Frexp | Op::Debug => true,
            Op::Opaque | Op::OpaquePure | Op::OpaqueExit => {
                keeps_pointee && ir.types.as_pointer(ir.result_type(inst)).is_none()
            }
            _ => op.is_in(class::ATOMIC) || op.is_in(class::IMAGE),
        };
        if can_adapt {
            ir.operands_mut(inst)[position] = own.into();
            has_changed = true;
        }
    }
    has_changed
}

/// Makes an instruction fit its peeled operands. The reader took the memory for local, so an access becomes as
/// `shared` as any in the module.
fn adapt(ir: &mut Ir<impl Edits>, inst: InstId, shared: Flags, bump: &Bump) -> Result<(), Failure> {
    use StorageClass::{Input, PushConstant, UniformConstant};
    let op = ir.op(inst);
    let Some(first) = ir.arguments(inst).next() else { return Ok(()) };
    let pointer = if matches!(op, Op::Modf | Op::Frexp) { ir.argument(inst, 1) } else { first };
    let is_fixed = matches!(ir.storage_class(pointer), Some(Input | PushConstant | UniformConstant));
    if is_fixed && (matches!(op, Op::Store | Op::Modf | Op::Frexp) || op.is_in(class::WRITING_ATOMIC)) {
        return Err(locate(ir, inst, stays_illegal("an input, a push constant or a descriptor is written")));
    }
    if matches!(op, Op::Load | Op::Store) && !is_fixed && !ir.is_local(pointer) {
        ir.operation[inst].flags |= shared;
    }
    if let Some(base) = ir.producer(first).filter(|_| op == Op::AccessChain || op == Op::Load) {
        let inherited = ir.flags(base) & Flags::NON_UNIFORM;
        ir.operation[inst].flags |= inherited;
    }
    ir.insert_before(inst);
    if let Some(pointee) = ir.pointee(pointer).filter(|_| op == Op::Store) {
        let stored = ir.argument(inst, 1);
        ir.operands_mut(inst)[1] = convert(ir, stored, pointee, bump).into();
    } else if let Some(ty) = true_type(ir, inst) {
        retype(ir, inst, ty);
        if stand_in(ir, inst).is_some() {
            settle(ir, inst, bump);
        }
    }
    Ok(())
}

fn any_access_flags(ir: &Ir<impl View>) -> Flags {
    let variables = ir.globals().filter(|&inst| ir.op(inst) == Op::Variable);
    let types = (0..ir.types.interned_count()).map(Types::interned_id);
    let members = types.flat_map(|ty| ir.types.members(ty)).map(|member| &member.decorations);
    let decorations = variables.map(|variable| ir.variable_decorations(variable)).chain(members);
    access_flags(decorations.map(|decorations| decorations.attributes).collect())
}

/// The type that the first operand gives an instruction's result.
pub fn true_type(ir: &mut Ir<impl Edits>, inst: InstId) -> Option<TypeId> {
    let (first, rest) = ir.operands(inst).split_first()?;
    let whole = ir.ty(first.as_value()?);
    match ir.op(inst) {
        Op::Load => ir.types.as_pointer(whole).map(|(_, pointee)| pointee),
        Op::Extract => rest.iter().try_fold(whole, |ty, index| ir.types.part(ty, index.payload)),
        Op::AccessChain => {
            let (class, pointee) = ir.types.as_pointer(whole)?;
            let mut indices = rest.iter().map(|index| ir.as_constant(index.value()).unwrap_or(0) as u32);
            let part = indices.try_fold(pointee, |ty, index| ir.types.part(ty, index))?;
            Some(ir.types.pointer(class, part))
        }
        Op::SampledImage => Some(ir.types.intern(Type::SampledImage(whole))),
        Op::Image => ir.types.as_image(whole).map(|image| ir.types.intern(Type::Image(image))),
        _ => None,
    }
}

/// A clone of the instruction gets the type, and the instruction becomes the clone's disguise.
pub fn retype(ir: &mut Ir<impl Edits>, inst: InstId, ty: TypeId) {
    if ty == ir.result_type(inst) {
        return;
    }
    let clone = clone_inst(ir, inst);
    let value = ir.result(clone);
    ir.typed[value].0 = ty;
    let block = ir.block_of(inst);
    ir.link(block, inst, clone);
    if ir.op(inst) == Op::Phi {
        let statement = ir.insts(block).find(|&other| ir.op(other) != Op::Phi);
        ir.move_before(inst, statement.expect("a block ends in a terminator"));
    }
    ir.set_operands(inst, &[value.into()]);
    ir.operation[inst] = StandIn::Disguise.operation();
}

/// A choice among disguises of one type becomes a disguise of that choice.
fn peel_choice(ir: &mut Ir<impl Edits>, inst: InstId) {
    let own = ir.result(inst);
    let first_input = usize::from(ir.op(inst) == Op::Select);
    let inputs = ir.arguments(inst).skip(first_input).filter(|&value| value != own && !ir.is_undef(value));
    let hidden_type = common(inputs.map(|value| disguised(ir, value).map(|hidden| ir.ty(hidden)))).flatten();
    let Some(ty) = hidden_type.filter(|&ty| ty != ir.ty(own)) else { return };
    retype(ir, inst, ty);
    let choice = ir.argument(inst, 0);
    let clone = ir.producer(choice).expect("a retyped instruction reads its clone");
    for position in first_input..ir.operands(clone).len() {
        let Some(value) = ir.operand(clone, position).as_value() else { continue };
        let peeled = if value == own { choice } else { disguised(ir, value).unwrap_or_else(|| ir.undef(ty)) };
        ir.operands_mut(clone)[position] = peeled.into();
    }
}

/// A disguise of a disguise is one of the first value, and one of an aggregate is a conversion.
fn settle(ir: &mut Ir<impl Edits>, inst: InstId, bump: &Bump) {
    let (value, ty) = (ir.argument(inst, 0), ir.result_type(inst));
    let own = disguised(ir, value).unwrap_or(value);
    if ir.ty(own) == ty || ir.types.extent(ty).depth > 0 {
        ir.insert_before(inst);
        let converted = convert(ir, own, ty, bump);
        ir.rewrite(inst, Op::Copy, &[converted.into()]);
    } else {
        ir.operands_mut(inst)[0] = own.into();
    }
}

fn convert(ir: &mut Ir<impl Edits>, value: ValueId, ty: TypeId, bump: &Bump) -> ValueId {
    let value = disguised(ir, value).unwrap_or(value);
    let extent = ir.types.extent(ty);
    if ir.ty(value) == ty || extent.depth == 0 || !resemble(ir.types, ir.ty(value), ty) {
        return disguise(ir, value, ty);
    }
    if ir.shader.version >= COPY_LOGICAL_VERSION && !extent.contents.contains(Contents::HANDLES) {
        return ir.emit(Op::CopyLogical, ty, &[value]);
    }
    rebuild(ir, value, ty, bump).unwrap_or_else(|| disguise(ir, value, ty))
}
