//! The layout of descriptor sets, and loading descriptors from them.

use arrayvec::ArrayVec;
use bumpalo::collections::Vec;
use shoal_components::pipeline_state::{DescriptorKind, LayoutBinding};
use shoal_components::{
    Attributes, Failure, Flags, InstId, Op, Operand, Stage, StorageClass, Type, Uniformity, ValueId,
};

use super::control::for_each_distinct;
use super::integers::zero_extended;
use super::pairs::widening_multiply_add;
use crate::amd::abi::{BindingPlace, descriptor_stride, root, sgpr};
use crate::amd::builder::{Builder, MAX_SCALAR_OFFSET};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{OFF, as_literal, literal};
use crate::selection::Selected;
use crate::selection::images::{Descriptor, Wanted};

/// How many descriptors an unsized array has, in a layout by reflection.
const UNSIZED_ARRAY: u32 = 1024;

/// By set and binding.
pub struct Bindings(pub std::vec::Vec<BindingPlace>);

/// One descriptor of a binding.
#[derive(Clone, Copy)]
pub struct Resource {
    pub place: BindingPlace,
    pub index: Operand,
    pub is_divergent: bool,
}

impl Bindings {
    pub fn lay_out(b: &Builder) -> Selected<Self> {
        let reflected;
        let layout = match &b.ir.job.state.layout {
            Some(layout) => layout,
            None => {
                reflected = reflect_layout(b);
                &reflected[..]
            }
        };
        let (mut current_set, mut end) = (0, 0u32);
        let mut places = std::vec::Vec::with_capacity(layout.len());
        for &LayoutBinding { set, binding, kind, count, .. } in layout {
            let (offset, stride) = (if set == current_set { end } else { 0 }, descriptor_stride(kind));
            let next = count
                .checked_mul(stride)
                .and_then(|bytes| bytes.checked_add(offset)?.checked_next_multiple_of(16));
            (current_set, end) =
                (set, next.ok_or_else(|| Failure::unsupported("a descriptor set of more than 4 GiB"))?);
            places.push(BindingPlace { set, binding, kind, count, offset, stride });
        }
        Ok(Self(places))
    }

    /// The descriptor behind an image, a sampler or an acceleration structure, and its variable's attributes.
    pub fn trace_handle(
        &self,
        b: &mut Builder,
        value: ValueId,
        wanted: Wanted,
    ) -> Selected<(Resource, Attributes)> {
        let Descriptor { variable, indices } = Descriptor::trace(b.ir, value, wanted)?;
        let (mut index, mut uniformity) = (literal(0), Uniformity::default());
        for (own, length) in indices {
            let inner = zero_extended(b, own).operand;
            let inner = if inner.width == 2 { b.split(inner)[0] } else { inner };
            index = if index == literal(0) {
                inner
            } else {
                widening_multiply_add(b, index, literal(length), [inner, literal(0)])[0]
            };
            uniformity.divergent |= b.is_divergent(own);
        }
        Ok((self.handle(b, variable, index, uniformity)?, b.ir.variable_decorations(variable).attributes))
    }

    pub fn handle(
        &self,
        b: &Builder,
        variable: InstId,
        index: Operand,
        uniformity: Uniformity,
    ) -> Selected<Resource> {
        let decorations = b.ir.variable_decorations(variable);
        let (set, binding) = (decorations.set, decorations.binding.unwrap_or(0));
        if set >= root::MAX_SETS {
            return Err(Failure::unsupported(format!("more than {} descriptor sets", root::MAX_SETS)));
        }
        let found = self.0.binary_search_by_key(&(set, binding), |place| (place.set, place.binding));
        let position = found.map_err(|_| {
            Failure::invalid(format!("the pipeline's layout has no binding {binding} in set {set}"))
        })?;
        Ok(Resource {
            place: self.0[position],
            index,
            is_divergent: uniformity.divergent && b.is_vector(index),
        })
    }
}

/// Runs `body` with the handles' indices in scalar registers: in a loop, if lanes may disagree on them.
pub fn with_uniform<'b, 'a, const N: usize>(
    b: &mut Builder<'b, 'a>,
    mut handles: [Resource; N],
    body: impl FnOnce(&mut Builder<'b, 'a>, [Resource; N]) -> Selected<Operand>,
) -> Selected<Operand> {
    let mut keys: ArrayVec<Operand, 2> = ArrayVec::new();
    for handle in &mut handles {
        if !handle.is_divergent {
            handle.index = b.scalar(handle.index);
        } else if !keys.contains(&handle.index) {
            keys.push(handle.index);
        }
    }
    if keys.is_empty() {
        return body(b, handles);
    }
    for_each_distinct(b, &keys, |b, scalars| {
        let uniform = |index: Operand| {
            keys.iter().position(|&key| key == index).map_or(index, |position| scalars[position])
        };
        body(b, handles.map(|handle| Resource { index: uniform(handle.index), ..handle }))
    })
}

pub fn set_address(b: &mut Builder, set: u32) -> Operand {
    if b.ir.shader.stage != Stage::Compute && set < sgpr::GRAPHICS_SETS {
        return b.scalar_argument(b.arguments.sets + 2 * set as u16, 2);
    }
    b.root_words(root::SET_ADDRESSES + 8 * set, 2)
}

/// `count` words from `within` bytes into a descriptor whose index is scalar.
pub fn descriptor(b: &mut Builder, handle: Resource, within: u32, count: u32) -> Operand {
    let (set, place) = (set_address(b, handle.place.set), handle.place);
    let (mut dynamic, mut offset) = match as_literal(handle.index) {
        Some(index) => {
            (OFF, place.offset.wrapping_add(index.wrapping_mul(place.stride)).wrapping_add(within))
        }
        None => {
            (b.salu(s_mul_i32, &[handle.index, literal(place.stride)]), place.offset.wrapping_add(within))
        }
    };
    if offset > MAX_SCALAR_OFFSET {
        dynamic = b.salu(s_add_u32, &[if dynamic == OFF { literal(0) } else { dynamic }, literal(offset)]);
        offset = 0;
    }
    // A set may hold fewer descriptors of an array than its layout counts.
    let is_there = dynamic == OFF && place.count == 1 && handle.index == literal(0);
    b.constant_words((set, dynamic, offset), count, if is_there { Flags::SPECULABLE } else { Flags::empty() })
}

fn reflect_layout<'b>(b: &Builder<'b, '_>) -> Vec<'b, LayoutBinding> {
    let ir = &*b.ir;
    let mut layout = Vec::new_in(b.bump);
    for variable in ir.insts(ir.shader.globals).filter(|&inst| ir.op(inst) == Op::Variable) {
        let Some((
            StorageClass::UniformConstant | StorageClass::Uniform | StorageClass::StorageBuffer,
            mut ty,
        )) = ir.types.as_pointer(ir.result_type(variable))
        else {
            continue;
        };
        let mut count = 1u32;
        while let Type::Array { element, .. } = ir.types.get(ty) {
            (count, ty) = (count.saturating_mul(ir.types.part_count(ty).unwrap_or(UNSIZED_ARRAY)), element);
        }
        let kind = match ir.types.get(ty) {
            _ if ir.types.as_image(ty).is_some_and(|image| image.dim == spirv::Dim::DimBuffer) => {
                DescriptorKind::TexelBuffer
            }
            Type::Image(_) => DescriptorKind::Image,
            Type::SampledImage(_) => DescriptorKind::CombinedImageSampler,
            Type::Sampler => DescriptorKind::Sampler,
            Type::Opaque { .. } => DescriptorKind::AccelerationStructure,
            _ => DescriptorKind::Buffer,
        };
        let decorations = ir.variable_decorations(variable);
        layout.push(LayoutBinding {
            set: decorations.set,
            binding: decorations.binding.unwrap_or(0),
            kind,
            count,
            refusal: None,
        });
    }
    layout.sort_by_key(|own| (own.set, own.binding));
    layout.dedup_by(|later, kept| {
        let is_same = (later.set, later.binding) == (kept.set, kept.binding);
        if is_same {
            kept.count = kept.count.max(later.count);
            kept.kind = shared_kind(kept.kind, later.kind);
        }
        is_same
    });
    layout
}

/// The kind of a binding that two variables declare.
fn shared_kind(left: DescriptorKind, right: DescriptorKind) -> DescriptorKind {
    use DescriptorKind::*;
    match (left, right) {
        _ if left == right => left,
        (Image | Sampler | CombinedImageSampler, Image | Sampler | CombinedImageSampler) => {
            CombinedImageSampler
        }
        _ => Mutable,
    }
}
