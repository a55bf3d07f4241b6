//! What a back end relies on of inputs and outputs, which it keeps in registers.

use shoal_components::{FlowIr, InstId, Laid, Member, Op, StorageClass, TypeId, Types};
use spirv::BuiltIn;

use super::{Place, Verdict};

pub fn check_variable(ir: &FlowIr, variable: InstId) -> Verdict {
    let Some((StorageClass::Input, pointee)) = ir.types.as_pointer(ir.result_type(variable)) else {
        return Ok(());
    };
    let is_right = |builtin: Option<_>, ty| !builtin.is_some_and(has_axes) || ir.types.extent(ty).leaves <= 3;
    let mut members = ir.types.members(pointee).iter();
    let holds = is_right(ir.variable_decorations(variable).builtin, pointee)
        && members.all(|member| is_right(member.decorations.builtin, member.ty));
    Place::Inst(variable).require(holds, "a built-in has more components than the three axes")
}

fn has_axes(builtin: BuiltIn) -> bool {
    use BuiltIn::{GlobalInvocationId, LocalInvocationId, NumWorkgroups, WorkgroupId, WorkgroupSize};
    matches!(builtin, GlobalInvocationId | LocalInvocationId | NumWorkgroups | WorkgroupId | WorkgroupSize)
}

/// For `LoadAt`, `StoreAt` and `InterpolateAt`. Only an input is ever read as a Boolean.
pub fn check_access(ir: &FlowIr, access: InstId) -> Verdict {
    let is_store = ir.op(access) == Op::StoreAt;
    let accessed = if is_store { ir.ty(ir.argument(access, 3)) } else { ir.result_type(access) };
    let (place, pointer) = (Place::Inst(access), ir.types.as_pointer(ir.ty(ir.argument(access, 0))));
    let reads_input = !is_store && matches!(pointer, Some((StorageClass::Input, _)));
    place
        .require(reads_input || !accessed.is_bool(), "a Boolean has no bytes, so memory holds it as a u32")?;
    let Some((StorageClass::Input | StorageClass::Output, whole)) = pointer else { return Ok(()) };
    let has_fixed_offset = ir.target.stages.is_empty() || ir.as_constant(ir.argument(access, 2)) == Some(0);
    place.require(has_fixed_offset, "the offset in an input or output must be in the immediate")?;
    let declared = scalar_at(ir.types, whole, ir.immediate(access)).unwrap_or(accessed);
    let held = if declared.is_bool() && !reads_input { TypeId::U32 } else { declared };
    let fits = held.bits() == accessed.bits();
    place.require(fits, "an input or output is accessed in another width than it has")
}

/// `None` where no scalar lies, or more than one.
fn scalar_at(types: &Types, whole: TypeId, mut offset: u32) -> Option<TypeId> {
    let mut laid = Laid::new(whole);
    while !laid.ty.is_scalar() {
        let holds = |member: &Member| offset.wrapping_sub(member.offset) < types.extent(member.ty).bytes;
        let mut holders = (0..).zip(types.members(laid.ty)).filter(|(_, member)| holds(member));
        let index = match types.laid_element(laid) {
            Some((_, stride)) => offset.checked_div(stride)?,
            None => holders.next().filter(|_| holders.next().is_none())?.0,
        };
        let (part, start) = types.laid_part(laid, index)?;
        (laid, offset) = (part, offset - start);
    }
    Some(laid.ty)
}
