//! Types are well formed, entry points take and give nothing, and no function calls itself.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    Column, FlowIr, Function, FunctionId, Handle, ImageType, InstId, Kind, Length, Op, Stage, Type, TypeId,
    Types,
};

use super::{Place, Verdict};

/// Which interned types hold an array of no stated length, and so cannot be values.
#[derive(Clone, Copy)]
pub struct UnsizedTypes<'b>(Option<&'b [bool]>);

impl UnsizedTypes<'_> {
    /// For while the types are still being read: each counts as sized.
    pub const UNKNOWN: Self = Self(None);

    #[inline]
    pub fn is_value_type(self, ty: TypeId) -> bool {
        match ty.interned_index() {
            Some(index) => self.0.is_none_or(|is_unsized| is_unsized.get(index) == Some(&false)),
            None => ty.is_numeric(),
        }
    }
}

pub fn check_types<'b>(ir: &FlowIr, bump: &'b Bump) -> Verdict<UnsizedTypes<'b>> {
    let place = Place::Shader;
    let is_unsized = bump.alloc_slice_fill_copy(ir.types.interned_count(), false);
    for index in 0..is_unsized.len() {
        let id = Types::interned_id(index);
        let is_part =
            |part: TypeId| part.is_numeric() || part.interned_index().is_some_and(|inner| inner < index);
        let is_open = |part: TypeId| part.interned_index().is_some_and(|inner| is_unsized[inner]);
        is_unsized[index] = match ir.types.get(id) {
            Type::Array { element, length, .. } => {
                place.require(is_part(element), "an array's element has no type")?;
                place.require(length != Length::Fixed(0), "an array has no elements")?;
                length == Length::Runtime || is_open(element)
            }
            Type::Struct { .. } => {
                let members = ir.types.members(id);
                place.require(members.iter().all(|member| is_part(member.ty)), "a member has no type")?;
                members.iter().any(|member| is_open(member.ty))
            }
            Type::Image(ImageType { sampled_type: texel, dim, arrayed, multisampled, .. }) => {
                let is_odd_buffer = dim == spirv::Dim::DimBuffer && (arrayed || multisampled);
                let is_possible = !is_odd_buffer || ir.target.is_compiled_again;
                place.require(is_possible, "a texel buffer has layers or samples")?;
                let is_texel = texel == TypeId::VOID || texel.is_scalar() && !texel.is_bool();
                place.require(is_texel, "an image's texels are not numbers").map(|()| false)?
            }
            Type::SampledImage(image) => {
                let is_image = matches!(ir.types.get(image), Type::Image(_));
                place.require(is_image, "a sampled image holds no image").map(|()| false)?
            }
            _ => false,
        };
    }
    Ok(UnsizedTypes(Some(is_unsized)))
}

pub fn check_entry_points(ir: &FlowIr) -> Verdict {
    let place = Place::Shader;
    let Some(entry) = ir.shader.entry.get() else {
        return place.require(ir.target.keeps_all_entry_points, "there is no entry point");
    };
    let has_body = entry.index() < ir.count(Kind::Function) && ir.has_body(entry);
    place.require(has_body, "the entry point has no body")?;
    let Function { first_block, return_type, .. } = ir.functions[entry];
    place.require(return_type == TypeId::VOID, "the entry point returns a value")?;
    let takes_nothing = ir.op(ir.body[first_block].first) != Op::Parameter;
    place.require(takes_nothing || ir.shader.stage == Stage::Kernel, "the entry point has parameters")
}

/// `calls` is in the order of the calling functions.
pub fn check_calls(ir: &FlowIr, calls: &[InstId], fragment_only: &[InstId], bump: &Bump) -> Verdict {
    let function_of = |inst: InstId| ir.blocks[ir.block_of(inst)].function;
    let callee = |call: InstId| ir.operand(call, 0).function();
    let mut callers: Column<FunctionId, u32> = ir.table(bump, 0);
    calls.iter().for_each(|&call| callers[callee(call)] += 1);
    let mut runs = ir.table(bump, false);
    ir.shader.entry.get().into_iter().for_each(|entry| runs[entry] = true);

    let mut uncalled = Vec::from_iter_in(ir.function_ids().filter(|&function| callers[function] == 0), bump);
    while let Some(function) = uncalled.pop() {
        let own = &calls[calls.partition_point(|&call| function_of(call) < function)..];
        for &call in own.iter().take_while(|&&call| function_of(call) == function) {
            runs[callee(call)] |= runs[function];
            callers[callee(call)] -= 1;
            uncalled.extend((callers[callee(call)] == 0).then(|| callee(call)));
        }
    }
    if let Some(&call) = calls.iter().find(|&&call| callers[function_of(call)] != 0) {
        return Place::Inst(call).fault("a function calls itself, directly or through others");
    }
    match fragment_only.iter().find(|&&inst| runs[function_of(inst)]) {
        Some(&inst) if ir.shader.stage != Stage::Fragment => {
            Place::Inst(inst).fault(format!("`{:?}` is only for fragment shaders", ir.op(inst)))
        }
        _ => Ok(()),
    }
}
