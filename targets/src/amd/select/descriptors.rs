//! The layout of descriptor sets, and loading descriptors from them.

use arrayvec::ArrayVec;
use shoal_components::pipeline_state::{DescriptorKind, LayoutBinding};

use super::abi::{BindingPlace, descriptor_stride, root, sgpr};
use super::*;

/// How many descriptors an unsized array has, in a layout by reflection.
const UNSIZED_ARRAY: u32 = 1024;
/// Loaded descriptors serve again while they hold no more scalar registers than this.
const KEPT_REGISTERS: u32 = 44;
pub(super) const MAX_SCALAR_OFFSET: u32 = 0xf_ffff;

/// Read-only words that an earlier scalar load has fetched.
#[derive(Clone, Copy)]
pub(super) struct Loaded {
    /// Base, scalar offset and immediate offset.
    place: (Operand, Operand, u32),
    registers: Operand,
    block: BlockId,
}

/// One descriptor of a binding.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    pub place: BindingPlace,
    pub index: Operand,
    pub is_divergent: bool,
}

impl<'b> Selector<'_, '_, 'b> {
    pub(super) fn lay_out_sets(&mut self) -> Selected {
        let reflected;
        let layout = match &self.ir.job.state.layout {
            Some(layout) => layout,
            None => {
                reflected = self.reflect_layout();
                &reflected[..]
            }
        };
        let (mut current_set, mut end) = (0, 0u32);
        self.interface.bindings.reserve_exact(layout.len());
        for &LayoutBinding { set, binding, kind, count, .. } in layout {
            let (offset, stride) = (if set == current_set { end } else { 0 }, descriptor_stride(kind));
            let next = count
                .checked_mul(stride)
                .and_then(|bytes| bytes.checked_add(offset)?.checked_next_multiple_of(16));
            (current_set, end) =
                (set, next.ok_or_else(|| Failure::unsupported("a descriptor set of more than 4 GiB"))?);
            self.interface.bindings.push(BindingPlace { set, binding, kind, count, offset, stride });
        }
        Ok(())
    }

    fn reflect_layout(&self) -> Vec<'b, LayoutBinding> {
        let ir = &*self.ir;
        let mut layout = Vec::new_in(self.bump);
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
                (count, ty) =
                    (count.saturating_mul(ir.types.part_count(ty).unwrap_or(UNSIZED_ARRAY)), element);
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

    pub(super) fn handle(
        &mut self,
        variable: InstId,
        index: Operand,
        is_divergent: bool,
    ) -> Selected<Handle> {
        let decorations = self.ir.variable_decorations(variable);
        let (set, binding) = (decorations.set, decorations.binding.unwrap_or(0));
        if set >= root::MAX_SETS {
            return Err(Failure::unsupported(format!("more than {} descriptor sets", root::MAX_SETS)));
        }
        let found =
            self.interface.bindings.binary_search_by_key(&(set, binding), |place| (place.set, place.binding));
        let position = found.map_err(|_| {
            Failure::invalid(format!("the pipeline's layout has no binding {binding} in set {set}"))
        })?;
        Ok(Handle {
            place: self.interface.bindings[position],
            index,
            is_divergent: is_divergent && self.is_vector(index),
        })
    }

    /// Runs `body` with the handles' indices in scalar registers: in a loop, if lanes may disagree on them.
    pub(super) fn with_uniform<const N: usize>(
        &mut self,
        mut handles: [Handle; N],
        body: impl FnOnce(&mut Self, [Handle; N]) -> Selected<Operand>,
    ) -> Selected<Operand> {
        let mut keys: ArrayVec<Operand, 2> = ArrayVec::new();
        for handle in &mut handles {
            if !handle.is_divergent {
                handle.index = self.scalar(handle.index);
            } else if !keys.contains(&handle.index) {
                keys.push(handle.index);
            }
        }
        if keys.is_empty() {
            return body(self, handles);
        }
        self.for_each_distinct(&keys, |this, scalars| {
            let uniform = |index: Operand| {
                keys.iter().position(|&key| key == index).map_or(index, |position| scalars[position])
            };
            body(this, handles.map(|handle| Handle { index: uniform(handle.index), ..handle }))
        })
    }

    pub(super) fn set_address(&mut self, set: u32) -> Operand {
        if self.ir.shader.stage != Stage::Compute && set < sgpr::GRAPHICS_SETS {
            return self.scalar_argument(sgpr::GRAPHICS_SET_ADDRESSES + 2 * set as u16, 2);
        }
        self.root_words(root::SET_ADDRESSES + 8 * set, 2)
    }

    pub(super) fn root_words(&mut self, offset: u32, count: u32) -> Operand {
        let table = self.scalar_argument(sgpr::ROOT_TABLE, 2);
        self.constant_words(table, OFF, offset, count)
    }

    /// `count` words from `within` bytes into a descriptor whose index is scalar.
    pub(super) fn descriptor(&mut self, handle: Handle, within: u32, count: u32) -> Operand {
        let (set, place) = (self.set_address(handle.place.set), handle.place);
        let (mut dynamic, mut offset) = match as_literal(handle.index) {
            Some(index) => {
                (OFF, place.offset.wrapping_add(index.wrapping_mul(place.stride)).wrapping_add(within))
            }
            None => (
                self.salu(s_mul_i32, &[handle.index, literal(place.stride)]),
                place.offset.wrapping_add(within),
            ),
        };
        if offset > MAX_SCALAR_OFFSET {
            dynamic =
                self.salu(s_add_u32, &[if dynamic == OFF { literal(0) } else { dynamic }, literal(offset)]);
            offset = 0;
        }
        self.constant_words(set, dynamic, offset, count)
    }

    pub(super) fn constant_words(
        &mut self,
        base: Operand,
        dynamic: Operand,
        offset: u32,
        count: u32,
    ) -> Operand {
        let (mut kept, place) = (0, (base, dynamic, offset));
        for (position, loaded) in self.descriptors.iter().enumerate().rev() {
            kept += u32::from(loaded.registers.width);
            if kept > KEPT_REGISTERS {
                break;
            }
            let header = self.ir.flow[loaded.block].loop_header;
            let is_in_scope = || {
                self.ir.dominates(loaded.block, self.ir.cursor.block)
                    && (header.is_none() || self.ir.loop_contains(header, self.block))
            };
            if loaded.place == place
                && u32::from(loaded.registers.width) == count
                && is_in_scope()
                && !self.launch.is_in_prologue
            {
                return self.descriptors[position].registers;
            }
        }
        let registers = self.fresh(file::WAVE, count);
        let operands = [registers.written(), base, dynamic];
        let load = self.put(
            nth_after(s_load_dword, count.ilog2()),
            offset,
            &operands[..2 + usize::from(dynamic != OFF)],
        );
        self.ir.operation[load].flags = Flags::READ_ONLY;
        self.descriptors.push(Loaded { place, registers, block: self.ir.cursor.block });
        registers
    }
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
