//! Images: their descriptors, queries, texel fetches and storage accesses.

use arrayvec::ArrayVec;
use shoal_components::{Attributes, Failure, ImageType, InstId, Op, Operand, ValueId, class};
use spirv::{BuiltIn, Dim};

use super::Selector;
use super::build::{ZERO, bits, first_channels};
use super::memory::{atomic_operation, buffer_fetch};
use super::resources::{Binding, Entry};
use crate::evergreen::abi::{Resource, root};
use crate::evergreen::isa::opcodes::{Opcode, fetch, rat};
use crate::evergreen::isa::select::{self, MASKED};
use crate::evergreen::isa::{Fetch, FetchUnit};
use crate::evergreen::machine::Pseudo;
use crate::selection::Selected;
use crate::selection::images::{Descriptor, OptionalOperands, Wanted, descriptors_of, dimensions};

pub(super) type Components = ArrayVec<Operand, 4>;

pub(super) fn texture_fetch(opcode: u8, entry: Entry, destination_selects: [u8; 4]) -> Fetch {
    Fetch {
        opcode,
        resource: entry.number,
        index_mode: entry.index_mode,
        destination_selects,
        ..Fetch::default()
    }
}

impl Selector<'_, '_> {
    /// An index register holds one number for the whole wave.
    pub(super) fn descriptor_index(&self, index: ValueId) -> Selected<Operand> {
        match self.home(index) {
            home if home.is_value() && self.uniformity[index].divergent => {
                Err(Failure::unsupported("a descriptor index that may differ by lane"))
            }
            home => Ok(home),
        }
    }

    pub(super) fn descriptor(&mut self, handle: ValueId, wanted: Wanted) -> Selected<(InstId, Operand)> {
        let Descriptor { variable, indices } = Descriptor::trace(self.ir, handle, wanted)?;
        let mut flat = ZERO;
        for (index, length) in indices {
            let index = self.descriptor_index(index)?;
            flat = match bits(flat) {
                Some(outer) => self.plus(index, outer.wrapping_mul(length)),
                None => self.alu(Opcode::MULADD_UINT24, &[flat, Operand::literal(length), index]),
            };
        }
        Ok((variable, flat))
    }

    fn image_binding(&mut self, handle: ValueId) -> Selected<(ImageType, Binding)> {
        let (variable, index) = self.descriptor(handle, Wanted::Image)?;
        let image = self.ir.types.as_image(descriptors_of(self.ir, variable).0);
        let image = image
            .filter(|image| !image.sampled_type.is_numeric() || image.sampled_type.bits() == 32)
            .ok_or_else(|| Failure::unsupported("images whose components are not 32 bits wide"))?;
        let (slots, index) = self.slots(variable, index)?;
        let kind = if image.dim == Dim::DimBuffer { Resource::TexelBuffer } else { Resource::Image };
        Ok((image, Binding::Descriptors(kind, slots, index)))
    }

    /// The first `count` components of an operand.
    pub(super) fn components(&self, value: ValueId, count: usize) -> Selected<Components> {
        let ty = self.ir.ty(value);
        if !ty.is_numeric() || (ty.lanes() as usize) < count {
            return Err(Failure::invalid("an image operand with too few components"));
        }
        Ok((0..count as u32).map(|index| self.component(value, index)).collect())
    }

    pub(super) fn with_source(&mut self, fetch: Fetch, parts: &[Operand]) -> (Fetch, Operand) {
        let (source, source_selects) =
            self.swizzled([0, 1, 2, 3].map(|at| parts.get(at).copied()), select::ZERO);
        (Fetch { source_selects, ..fetch }, source)
    }

    pub(super) fn look_up(&mut self, fetch: Fetch, parts: &[Operand]) -> Operand {
        let fetch = self.with_source(fetch, parts);
        self.fetch(Pseudo::Fetch, &[fetch])
    }

    pub(super) fn image(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        let optional = OptionalOperands::of(self.ir, inst)?;
        if op.is_in(class::SPARSE) {
            return Err(Failure::unsupported("sparse images"));
        }
        if optional.least_level.is_some() {
            return Err(Failure::unsupported("a least level of detail"));
        }
        let (image, binding) = self.image_binding(self.ir.argument(inst, 0))?;
        match op {
            _ if op.is_in(class::FILTERED) && op != Op::Fetch || op == Op::QueryLod => {
                self.sample(inst, image, binding, optional)
            }
            _ if op.is_in(class::QUERY) => self.query(inst, op, image, binding),
            Op::ImageWrite => {
                let (place, texel) = (self.storage_place(image, inst, optional)?, self.ir.argument(inst, 2));
                let mut texel = self.components(texel, self.ir.ty(texel).lanes().min(4) as usize)?;
                texel.extend(std::iter::repeat_n(ZERO, texel.remaining_capacity()));
                self.access_rat(binding, rat::STORE_TYPED, &place, &texel).map(|_| ZERO)
            }
            Op::ImageRead if image.dim != Dim::DimSubpassData && self.may_be_written(inst, optional) => {
                let place = self.storage_place(image, inst, optional)?;
                self.exchange(binding, rat::NOP, &place, [ZERO; 2], self.ir.result_type(inst).lanes())
            }
            _ => self.fetch_texel(inst, image, binding, optional),
        }
    }

    /// The texture cache does not see what a RAT writes.
    fn may_be_written(&self, read: InstId, optional: OptionalOperands) -> bool {
        let is_read_only =
            Descriptor::trace(self.ir, self.ir.argument(read, 0), Wanted::Image).is_ok_and(|own| {
                self.ir
                    .variable_decorations(own.variable)
                    .attributes
                    .contains(Attributes::NON_WRITABLE | Attributes::RESTRICT)
            });
        optional.is_coherent || self.writes_images && !is_read_only
    }

    /// x, y, and the layer or z, for the second operand of an instruction.
    fn texel_place(&mut self, image: ImageType, inst: InstId) -> Selected<[Operand; 3]> {
        let count = dimensions(image) + usize::from(image.arrayed && image.dim != Dim::DimCube);
        Ok(match self.components(self.ir.argument(inst, 1), count)?[..] {
            [x] => [x, ZERO, ZERO],
            [x, layer] if image.arrayed => [x, ZERO, layer],
            [x, y] => [x, y, ZERO],
            [x, y, z] => [x, y, z],
            _ => return Err(Failure::invalid("an array of volumes")),
        })
    }

    fn storage_place(
        &mut self,
        image: ImageType,
        inst: InstId,
        optional: OptionalOperands,
    ) -> Selected<[Operand; 3]> {
        if image.multisampled || optional.level.is_some() || optional.offsets.is_some() {
            return Err(Failure::unsupported("a storage image access with a sample, a level or an offset"));
        }
        self.texel_place(image, inst)
    }

    fn fetch_texel(
        &mut self,
        inst: InstId,
        image: ImageType,
        binding: Binding,
        optional: OptionalOperands,
    ) -> Selected<Operand> {
        let (mut place, channels) = (self.texel_place(image, inst)?, self.ir.result_type(inst).lanes());
        let mut offsets =
            optional.offsets.map_or(Ok(Components::new()), |own| self.components(own, dimensions(image)))?;
        if image.dim == Dim::DimSubpassData {
            // Under multiview the fragment's own layer is its view's or 0, and otherwise the view is 0.
            let layers = [self.root(root::VIEW_INDEX)?, self.builtin(BuiltIn::Layer, 0)?];
            place[2] = self.alu(Opcode::OR_INT, &layers);
            offsets = [0, 1].map(|axis| self.pixel_position(axis)).into_iter().collect();
        }
        for (axis, offset) in place.iter_mut().zip(offsets) {
            *axis = if *axis == ZERO { offset } else { self.alu(Opcode::ADD_INT, &[*axis, offset]) };
        }
        let (entry, [x, y, z]) = (self.resource(binding)?, place);
        if image.dim == Dim::DimBuffer {
            let element = self.in_register(x);
            return Ok(self.fetch(Pseudo::Fetch, &[(buffer_fetch(entry, None, 0, channels), element)]));
        }
        let mut last = optional.sample.or(optional.level).map_or(ZERO, |own| self.home(own));
        if image.multisampled {
            // Four bits of a map say where each sample is stored.
            let map = Fetch {
                unit: FetchUnit::texture(1, 0),
                ..texture_fetch(fetch::LD, entry, first_channels(1))
            };
            let (map, shift) =
                (self.look_up(map, &place), self.alu(Opcode::LSHL_INT, &[last, Operand::literal(2)]));
            last = self.field(Opcode::BFE_UINT, map, shift, Operand::literal(4));
        }
        Ok(self.look_up(texture_fetch(fetch::LD, entry, first_channels(channels)), &[x, y, z, last]))
    }

    fn query(&mut self, inst: InstId, op: Op, image: ImageType, binding: Binding) -> Selected<Operand> {
        if image.dim == Dim::DimBuffer {
            return self.size_of_buffer(binding);
        }
        let (entry, channels) = (self.resource(binding)?, self.ir.result_type(inst).lanes());
        let level = if op == Op::QuerySizeLod { self.source(inst, 1) } else { ZERO };
        let opcode =
            if op == Op::QuerySamples { fetch::GET_NUMBER_OF_SAMPLES } else { fetch::GET_TEXTURE_RESINFO };
        let is_count = matches!(op, Op::QueryLevels | Op::QuerySamples);
        let selects = if is_count { [3, MASKED, MASKED, MASKED] } else { first_channels(channels) };
        let sizes = self.look_up(texture_fetch(opcode, entry, selects), &[level]);
        if image.dim == Dim::DimCube && channels == 3 {
            if binding.index().is_some() {
                return Err(Failure::unsupported("the layers of a cube that is chosen at run time"));
            }
            let layers = self.root(root::LAYER_COUNTS + 4 * u32::from(entry.number))?;
            self.copy(sizes.part(2, 1), layers);
        }
        Ok(sizes)
    }

    pub(super) fn texel_atomic(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        let pointer = self.ir.produced_by(self.ir.argument(inst, 0), Op::TexelPointer);
        let pointer = pointer.ok_or_else(|| Failure::unsupported("variable pointers"))?;
        let (image, binding) = self.image_binding(self.ir.argument(pointer, 0))?;
        let (place, semantics) =
            (self.storage_place(image, pointer, Default::default())?, self.ir.argument(inst, 2));
        let values = match op {
            Op::AtomicLoad => [ZERO; 2],
            Op::AtomicIncrement | Op::AtomicDecrement => [Operand::literal(1), ZERO],
            Op::AtomicCompareExchange => [self.source(inst, 4), self.source(inst, 5)],
            _ => [self.source(inst, 3), ZERO],
        };
        self.fence(semantics);
        let old =
            self.exchange(binding, atomic_operation(op)?.1, &place, values, self.is_used(inst).into())?;
        self.fence(semantics);
        Ok(old)
    }
}
