//! Spells ray queries out as a walk over an acceleration structure, whose layout `docs/amd.md` gives.
//!
//! Needs one function, and queries that have been read as [`query_type`].

mod state;
mod walk;

use bumpalo::collections::Vec;
use shoal_components::view::EditFlow;
use shoal_components::{Failure, Flags, FlowIr, InstId, Op, Operation, Passes, Type, TypeId, ValueId, class};
use shoal_systems::analysis::ray_query_opcode;
use shoal_systems::passes::constructs::open_before;
use spirv::Op as Spv;

use self::state::{Field, Hit, HitField, Query, VECTOR, instance, leaf};

pub use self::state::query_type;

pub fn expand_ray_queries(mut code: EditFlow) {
    code.each_shader(|ir, bump| {
        if !ir.has_any([Op::Opaque, Op::OpaquePure]) {
            return Ok(());
        }
        let found = ir.insts_of(ir.shader.entry).filter_map(|inst| Some((inst, ray_query_opcode(ir, inst)?)));
        for (inst, opcode) in Vec::from_iter_in(found, bump).into_iter().rev() {
            open_before(ir, inst);
            ir.cursor.flags = Flags::empty();
            let result = expand(ir, inst, opcode).ok_or_else(|| wrong_operands(ir, inst, opcode))?;
            match (ir.result(inst).get(), result.get()) {
                (None, None) => ir.remove(inst),
                (Some(old), Some(new)) if ir.ty(old) == ir.ty(new) => ir.replace(inst, new),
                (Some(old), Some(new)) if ir.ty(old) == TypeId::I32 && ir.ty(new) == TypeId::U32 => {
                    ir.operation[inst] = Operation::default();
                    ir.rewrite(inst, Op::Bitcast, &[new.into()]);
                }
                _ => return Err(wrong_operands(ir, inst, opcode)),
            }
            ir.shader.settled = Passes::empty();
        }
        ir.resolve_copies(ir.shader.entry);
        Ok(())
    });
}

fn wrong_operands(ir: &FlowIr, inst: InstId, opcode: Spv) -> Failure {
    ir.locate(inst, Failure::invalid(format!("Op{opcode:?} has an operand or a result of the wrong type")))
}

/// An operand of a type, or of the signed one like it.
fn argument(ir: &mut FlowIr, inst: InstId, position: usize, ty: TypeId) -> Option<ValueId> {
    let value = ir.resolve(ir.operands(inst).get(position)?.as_value()?);
    match ir.ty(value) {
        TypeId::I32 if ty == TypeId::U32 => Some(ir.emit(Op::Bitcast, ty, &[value])),
        own => (own == ty).then_some(value),
    }
}

fn scene_address(ir: &mut FlowIr, scene: ValueId) -> Option<ValueId> {
    let is_conversion = |&inst: &InstId| {
        ir.op(inst).is_in(class::UNMODELLED)
            && ir.immediate(inst) == Spv::ConvertUToAccelerationStructureKHR as u32
    };
    let Some(conversion) = ir.producer(ir.resolve(scene)).filter(is_conversion) else {
        return matches!(ir.types.get(ir.ty(scene)), Type::Opaque { .. })
            .then(|| ir.emit(Op::SceneAddress, TypeId::U64, &[scene]));
    };
    ir.operation[conversion].op = Op::OpaquePure;
    let number = ir.operand(conversion, 0).as_value()?;
    let ty = ir.ty(number);
    (ty.is_integer() && ty.bits() * ty.lanes() == 64).then(|| ir.emit(Op::Bitcast, TypeId::U64, &[number]))
}

/// Returns the result or `NONE`, and `None` if an operand is wrong.
fn expand(ir: &mut FlowIr, inst: InstId, opcode: Spv) -> Option<ValueId> {
    let query = Query::at(ir, ir.operand(inst, 0).as_value()?)?;
    match opcode {
        Spv::RayQueryInitializeKHR => {
            let fields =
                [Field::Flags, Field::Mask, Field::WorldOrigin, Field::Nearest, Field::WorldDirection];
            for (position, field) in (2..).zip(fields) {
                let value = argument(ir, inst, position, field.ty())?;
                query.set(ir, field, value);
            }
            let (farthest, scene) =
                (argument(ir, inst, 7, TypeId::F32)?, scene_address(ir, ir.operand(inst, 1).as_value()?)?);
            query.start(ir, scene, farthest);
        }
        Spv::RayQueryTerminateKHR => query.stop(ir),
        Spv::RayQueryGenerateIntersectionKHR => {
            let distance = argument(ir, inst, 1, TypeId::F32)?;
            query.generate(ir, distance);
        }
        Spv::RayQueryConfirmIntersectionKHR => query.confirm(ir),
        Spv::RayQueryProceedKHR => return Some(query.proceed(ir)),
        Spv::RayQueryGetRayTMinKHR => return Some(query.get(ir, Field::Nearest)),
        Spv::RayQueryGetRayFlagsKHR => return Some(query.get(ir, Field::Flags)),
        Spv::RayQueryGetWorldRayOriginKHR => return Some(query.get(ir, Field::WorldOrigin)),
        Spv::RayQueryGetWorldRayDirectionKHR => return Some(query.get(ir, Field::WorldDirection)),
        Spv::RayQueryGetIntersectionCandidateAABBOpaqueKHR => return Some(query.get(ir, Field::IsOpaque)),
        _ => {
            let is_committed = ir.as_constant(ir.operands(inst).get(1)?.as_value()?)? != 0;
            return describe_hit(
                ir,
                query,
                opcode,
                if is_committed { Hit::Committed } else { Hit::Candidate },
                ir.result_type(inst),
            );
        }
    }
    Some(ValueId::NONE)
}

fn describe_hit(ir: &mut FlowIr, query: Query, opcode: Spv, hit: Hit, ty: TypeId) -> Option<ValueId> {
    let own = |ir: &mut FlowIr, field| query.get(ir, Field::Of(hit, field));
    let bits = |ir: &mut FlowIr, node, word, mask| {
        let address = own(ir, node);
        let word = state::load(ir, address, word, TypeId::U32);
        state::with_word(ir, Op::And, word, mask)
    };
    Some(match opcode {
        Spv::RayQueryGetIntersectionTypeKHR => own(ir, HitField::Kind),
        Spv::RayQueryGetIntersectionTKHR => own(ir, HitField::Distance),
        Spv::RayQueryGetIntersectionBarycentricsKHR => own(ir, HitField::Barycentrics),
        Spv::RayQueryGetIntersectionFrontFaceKHR => own(ir, HitField::IsFront),
        Spv::RayQueryGetIntersectionInstanceCustomIndexKHR => {
            bits(ir, HitField::Instance, instance::CUSTOM_INDEX, 0xff_ffff)
        }
        Spv::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => {
            bits(ir, HitField::Instance, instance::TABLE_OFFSET, 0xff_ffff)
        }
        Spv::RayQueryGetIntersectionInstanceIdKHR => bits(ir, HitField::Instance, instance::NUMBER, u32::MAX),
        Spv::RayQueryGetIntersectionGeometryIndexKHR => {
            bits(ir, HitField::Leaf, leaf::GEOMETRY, !leaf::OPAQUE)
        }
        Spv::RayQueryGetIntersectionPrimitiveIndexKHR => bits(ir, HitField::Leaf, leaf::PRIMITIVE, u32::MAX),
        Spv::RayQueryGetIntersectionObjectRayOriginKHR
        | Spv::RayQueryGetIntersectionObjectRayDirectionKHR => {
            let node = own(ir, HitField::Instance);
            query.in_object_space(ir, node)
                [usize::from(opcode == Spv::RayQueryGetIntersectionObjectRayDirectionKHR)]
        }
        Spv::RayQueryGetIntersectionObjectToWorldKHR | Spv::RayQueryGetIntersectionWorldToObjectKHR => {
            let node = own(ir, HitField::Instance);
            let first = if opcode == Spv::RayQueryGetIntersectionObjectToWorldKHR {
                instance::TO_WORLD
            } else {
                instance::TO_OBJECT
            };
            state::load_transform(ir, node, first)
        }
        _ => {
            (ir.types.part_count(ty) == Some(3) && ir.types.part(ty, 0) == Some(VECTOR)).then_some(())?;
            let node = own(ir, HitField::Leaf);
            let corners = [0, 3, 6].map(|word| state::load(ir, node, word, VECTOR));
            ir.emit(Op::Construct, ty, &corners)
        }
    })
}
