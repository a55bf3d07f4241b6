//! Buffers, push constants and images for the variables that a shader declares.

use ahash::AHashMap;
use shoal_components::{
    Attributes, ImageType, Laid, Length, Member, Op, ReadIr, StorageClass, Type, TypeId, Types, ValueId,
};
use spirv::{Dim, ImageFormat};

use super::numbers::Numbers;
use super::roles::{Role, roles};
use super::scenes::scene;
use crate::reference::environment::{
    BufferId, Image, Launch, Shape, Slot, TexelFormat, procedural_fetch, procedural_sample, write_scalar,
};
use crate::reference::interpreter::interface::{Global, globals, visit_leaves};

/// The room after the fixed part of a block that ends in a runtime array.
const RUNTIME_ARRAY_BYTES: usize = 1 << 16;
const MAX_BUFFER_BYTES: usize = 1 << 18;
/// Further elements of an array of buffers stay unbound, so they read as zero.
const MAX_BOUND_ELEMENTS: u32 = 8;
/// Past this many buffers, no more are made for addresses or arrays.
const MAX_BUFFERS: usize = 64;
const TEXEL_BUFFER_ELEMENTS: usize = 1024;

struct Provider<'a, 'b> {
    types: &'a Types,
    numbers: &'a mut Numbers<'b>,
    launch: &'a mut Launch,
    roles: AHashMap<(ValueId, u32), Role>,
    /// What a 64-bit integer points to, in a shader that casts integers to pointers.
    integer_pointee: Option<TypeId>,
    /// Buffers that addresses lead to, with their types.
    pointees: Vec<(TypeId, BufferId)>,
}

pub(super) fn provide(ir: &ReadIr, numbers: &mut Numbers, launch: &mut Launch) {
    let mut casts = ir.all_insts().filter(|&inst| matches!(ir.op(inst), Op::IntegerToPointer | Op::Bitcast));
    let integer_pointee = casts.find_map(|cast| ir.pointee(ir.result(cast)));
    let (types, roles) = (ir.types, roles(ir));
    let mut provider = Provider { types, numbers, launch, roles, integer_pointee, pointees: Vec::new() };
    globals(ir).for_each(|global| provider.provide(&global));
    let mut filled = 0;
    while let Some(&(ty, buffer)) = provider.pointees.get(filled) {
        provider.launch.memory.buffers[buffer.0 as usize] = provider.contents(ty, RUNTIME_ARRAY_BYTES, None);
        filled += 1;
    }
}

/// A set and binding whose variables no one descriptor can serve: they are of different kinds, such as
/// a buffer and an image, or one is written although another is `Restrict`.
pub fn contested_binding(ir: &ReadIr) -> Option<(u32, u32)> {
    let mut earlier = AHashMap::new();
    globals(ir).find_map(|global| {
        let image = ir.types.as_image(global.ty);
        if image.is_none() && !matches!(global.class, StorageClass::Uniform | StorageClass::StorageBuffer) {
            return None;
        }
        let kind = (image.map(|image| ImageType { depth: 0, ..image }), global.is_storage_buffer(ir.types));
        let is_restrict = global.decorations.attributes.contains(Attributes::RESTRICT);
        let is_written = global.is_writable_buffer(ir.types);
        let (first, any_restrict, any_written) =
            earlier.entry(global.binding()).or_insert((kind, false, false));
        let is_contested = *first != kind || is_restrict && *any_written || is_written && *any_restrict;
        (*any_restrict, *any_written) = (*any_restrict | is_restrict, *any_written | is_written);
        is_contested.then(|| global.binding())
    })
}

impl Provider<'_, '_> {
    fn provide(&mut self, global: &Global) {
        let binding = global.binding();
        match (global.class, self.types.as_image(global.ty)) {
            (StorageClass::PushConstant, _) => {
                let bytes = self.contents(global.ty, 0, Some(global.value));
                let known = self.launch.push_constants.len();
                self.launch.push_constants.extend(bytes.iter().skip(known));
            }
            (StorageClass::Uniform | StorageClass::StorageBuffer, _) => {
                let is_open = |member: &Member| {
                    matches!(self.types.get(member.ty), Type::Array { length: Length::Runtime, .. })
                };
                let room =
                    if self.types.members(global.ty).iter().any(is_open) { RUNTIME_ARRAY_BYTES } else { 0 };
                let parameters = (!global.is_storage_buffer(self.types)).then_some(global.value);
                self.bind(global, |provider| provider.contents(global.ty, room, parameters));
            }
            (StorageClass::UniformConstant, Some(image)) if image.dim == Dim::DimBuffer => {
                let format = *self.launch.texel_buffers.entry(binding).or_insert(texel_format(image));
                let (channel, count) =
                    (TypeId::scalar(format.kind, 32), TEXEL_BUFFER_ELEMENTS * format.channels);
                self.bind(global, |provider| {
                    (0..count).flat_map(|_| (provider.numbers.datum(channel) as u32).to_le_bytes()).collect()
                });
            }
            (StorageClass::UniformConstant, Some(image)) => {
                let image = self.image(image);
                self.launch.images.entry(binding).or_insert(image);
            }
            (StorageClass::UniformConstant, None)
                if matches!(self.types.get(global.ty), Type::Opaque { .. }) =>
            {
                for slot in slots(global) {
                    self.launch.scenes.insert(slot, scene(self.numbers));
                }
            }
            _ => {}
        }
    }

    /// Of variables that share a binding, the first decides its contents.
    fn bind(&mut self, global: &Global, mut contents: impl FnMut(&mut Self) -> Vec<u8>) {
        for slot in slots(global) {
            let has_room =
                self.launch.memory.buffers.len() < MAX_BUFFERS * if slot.index == 0 { 4 } else { 1 };
            if has_room && !self.launch.buffers.contains_key(&slot) {
                let bytes = contents(self);
                let buffer = self.launch.memory.add(bytes);
                self.launch.buffers.insert(slot, buffer);
            }
        }
    }

    /// `parameters` is the variable, if it is a uniform buffer or holds push constants.
    fn contents(&mut self, ty: TypeId, room: usize, parameters: Option<ValueId>) -> Vec<u8> {
        let size = (self.types.extent(ty).bytes as usize + room).min(MAX_BUFFER_BYTES).next_multiple_of(16);
        let mut bytes: Vec<u8> = (0..size / 8).flat_map(|_| self.numbers.bits().to_le_bytes()).collect();
        // Strides of zero could keep every leaf in range for ever.
        let mut budget = size;
        visit_leaves(self.types, Laid::new(ty), |leaf| {
            let pointee = self.types.as_pointer(leaf.ty).map(|(_, pointee)| pointee);
            let role = |variable| self.roles.get(&(variable, leaf.offset)).copied();
            let scalar = match pointee.or(self.integer_pointee.filter(|_| leaf.ty == TypeId::U64)) {
                Some(pointee) => self.address_of(pointee),
                None if let Some(variable) = parameters => self.numbers.parameter(leaf.ty, role(variable)),
                None => self.numbers.datum(leaf.ty),
            };
            write_scalar(&mut bytes, leaf.offset as usize, leaf.bytes(), scalar);
            budget = budget.saturating_sub(1);
            budget > 0 && (leaf.offset as usize) < size
        });
        bytes
    }

    fn address_of(&mut self, pointee: TypeId) -> u64 {
        if self.launch.memory.buffers.len() < MAX_BUFFERS / 4
            || self.pointees.iter().all(|known| known.0 != pointee) && self.pointees.len() < MAX_BUFFERS
        {
            self.pointees.push((pointee, self.launch.memory.add(Vec::new())));
        }
        self.pointees.iter().rfind(|known| known.0 == pointee).map_or(0, |known| known.1.address())
    }

    fn image(&mut self, ty: ImageType) -> Image {
        let shape = match ty.dim {
            Dim::Dim1D => Shape::Line,
            Dim::Dim3D => Shape::Volume,
            Dim::DimCube => Shape::Cube,
            _ => Shape::Plane,
        };
        let mut size =
            std::array::from_fn(|axis| if axis < shape.axes() { 16 + self.numbers.below(49) } else { 1 });
        if shape == Shape::Cube {
            size[1] = size[0];
        }
        let has_levels = !ty.multisampled && ty.sampled != 2;
        let arrayed = ty.arrayed || ty.dim == Dim::DimSubpassData;
        Image {
            shape,
            arrayed,
            format: texel_format(ty),
            size,
            layers: if arrayed { 3 + self.numbers.below(3) } else { 1 },
            levels: if has_levels { 4 + self.numbers.below(2) } else { 1 },
            samples: if ty.multisampled { 4 } else { 1 },
            filter: procedural_sample,
            filter_error: 0.0,
            content: procedural_fetch,
        }
    }
}

fn slots(global: &Global) -> impl Iterator<Item = Slot> + use<> {
    let count = match global.descriptors {
        None => 1,
        Some(Length::Fixed(count)) => count.min(MAX_BOUND_ELEMENTS),
        Some(_) => MAX_BOUND_ELEMENTS,
    };
    let (set, binding) = global.binding();
    (0..count).map(move |index| Slot { set, binding, index })
}

fn texel_format(image: ImageType) -> TexelFormat {
    use ImageFormat::*;
    let channels = match ImageFormat::from_u32(image.format.into()) {
        Some(R32f | R16f | R16 | R8 | R16Snorm | R8Snorm | R32i | R16i | R8i | R32ui | R16ui | R8ui) => 1,
        Some(Rg32f | Rg16f | Rg16 | Rg8 | Rg16Snorm | Rg8Snorm) => 2,
        Some(Rg32i | Rg16i | Rg8i | Rg32ui | Rg16ui | Rg8ui) => 2,
        _ => 4,
    };
    TexelFormat { kind: image.sampled_type.kind(), channels }
}
