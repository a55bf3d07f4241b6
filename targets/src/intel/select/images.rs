//! Images: the sampler for sampling, fetching and queries, and typed messages for storage.

use arrayvec::ArrayVec;
use shoal_components::{Failure, ImageType, InstId, Modifiers, Op, Traits, ValueId, class};
use spirv::Dim;

use super::Selector;
use super::build::View;
use super::memory::atomic_operation;
use super::resources::{Entry, Exchange};
use crate::intel::abi::Surface;
use crate::intel::isa::{Condition, Element, Opcode};
use crate::intel::message::{Message, sampler};
use crate::selection::Selected;
use crate::selection::images::{Descriptor, OptionalOperands, Wanted, descriptors_of, dimensions};

/// The most that a sampler message may have.
type Parameters = ArrayVec<View, 11>;

/// A sampler message, but for its surface and sampler.
struct Lookup {
    kind: u32,
    parameters: Parameters,
    /// The third dword of the header, if it is not 0.
    header: u32,
}

fn zero() -> View {
    View::dword(0)
}

/// How many coordinates name a texel. A cube's third counts the faces of all its layers.
fn texel_coordinates(image: ImageType) -> usize {
    dimensions(image) + usize::from(image.arrayed && image.dim != Dim::DimCube)
}

/// The offsets as a header holds them, if they are small constants.
fn header_offsets(offsets: &[View]) -> Option<u32> {
    offsets.iter().zip([8, 4, 0]).try_fold(0, |header, (offset, shift)| {
        let offset = offset.bits()? as i32;
        (-8..8).contains(&offset).then_some(header | (offset as u32 & 15) << shift)
    })
}

impl Selector<'_, '_> {
    fn descriptor(&mut self, handle: ValueId, wanted: Wanted) -> Selected<(InstId, View)> {
        let Descriptor { variable, indices } = Descriptor::trace(self.ir, handle, wanted)?;
        let mut flat = zero();
        for (index, length) in indices {
            let index = self.view(index);
            flat = match (flat.bits(), index.bits()) {
                (Some(outer), Some(inner)) => {
                    View::dword((outer as u32).wrapping_mul(length).wrapping_add(inner as u32))
                }
                _ => self.with_scalar(!self.is_per_lane(flat) && !self.is_per_lane(index), |this| {
                    let (inner, outer) =
                        (this.resized(index, Element::Ud), this.multiply(flat, View::dword(length)));
                    this.apply(Opcode::Add, &[outer, inner])
                }),
            };
        }
        Ok((variable, flat))
    }

    fn image_surface(&mut self, handle: ValueId) -> Selected<(ImageType, Entry)> {
        let (variable, index) = self.descriptor(handle, Wanted::Image)?;
        let image = self.ir.types.as_image(descriptors_of(self.ir, variable).0);
        let image = image.filter(|image| !image.sampled_type.is_numeric() || image.sampled_type.bits() == 32);
        let image =
            image.ok_or_else(|| Failure::unsupported("images whose components are not 32 bits wide"))?;
        let kind = match (image.dim, image.sampled) {
            (Dim::DimBuffer, _) => Surface::TexelBuffer,
            (_, 2) => Surface::StorageImage,
            _ => Surface::SampledImage,
        };
        Ok((image, self.surface(variable, index, kind)?))
    }

    /// The first `count` components of an operand, or all that it has.
    fn components(&mut self, value: ValueId, count: usize) -> Selected<Parameters> {
        let ty = self.ir.ty(value);
        if !ty.is_numeric() || ty.bits() != 32 {
            return Err(Failure::unsupported("image operands that are not 32 bits wide"));
        }
        Ok((0..ty.lanes().min(count as u32)).map(|index| self.component(value, index)).collect())
    }

    fn coordinates(&mut self, value: ValueId, count: usize) -> Selected<Parameters> {
        let coordinates = self.components(value, count)?;
        if coordinates.len() == count {
            Ok(coordinates)
        } else {
            Err(Failure::invalid("an image operand with too few components"))
        }
    }

    fn scalar_operand(&mut self, value: Option<ValueId>) -> Selected<View> {
        value.map_or(Ok(zero()), |value| Ok(self.coordinates(value, 1)?[0]))
    }

    pub(super) fn image(&mut self, inst: InstId, op: Op) -> Selected<View> {
        if op.is_in(class::SPARSE) {
            return Err(Failure::unsupported("sparse images"));
        }
        if op.is(Traits::DERIVATIVE) {
            return Err(Failure::unsupported("derivatives in a compute shader"));
        }
        let (ty, optional) = (self.ir.result_type(inst), OptionalOperands::of(self.ir, inst)?);
        if ty.bits() != 32 || optional.least_level.is_some() {
            return Err(Failure::unsupported(if ty.bits() == 32 {
                "a least level of detail"
            } else {
                "image results that are not 32 bits wide"
            }));
        }
        let (image, surface) = self.image_surface(self.ir.argument(inst, 0))?;
        if op.is_in(class::QUERY) {
            return self.query(inst, op, image, surface);
        }
        self.is_scalar = false;
        match op {
            Op::ImageRead => {
                let exchange = self.texel_exchange(
                    Message::texel(surface.index, false, ty.lanes()),
                    image,
                    surface,
                    self.ir.argument(inst, 1),
                    optional,
                )?;
                Ok(self.exchange(Exchange { response_dwords: ty.lanes(), ..exchange }))
            }
            Op::Fetch => {
                let lookup = self.fetch(inst, image, optional)?;
                Ok(self.look_up(lookup, surface, Entry::default()))
            }
            _ => self.sample(inst, image, surface, optional),
        }
    }

    fn look_up(
        &mut self,
        Lookup { kind, parameters, header }: Lookup,
        surface: Entry,
        filter: Entry,
    ) -> View {
        let offset = filter.offset.map(|offset| {
            let is_uniform =
                !self.is_per_lane(offset) && !surface.offset.is_some_and(|offset| self.is_per_lane(offset));
            self.with_scalar(is_uniform, |this| {
                let raised = this.apply(Opcode::Shl, &[offset, View::dword(8)]);
                surface.offset.map_or(raised, |own| this.apply(Opcode::Or, &[raised, own]))
            })
        });
        let addresses =
            if self.is_scalar { parameters[0] } else { View::new(self.payload(&parameters), Element::Ud) };
        let exchange = Exchange::new(
            Message::sampler(kind, surface.index, filter.index, parameters.len()),
            addresses,
            offset.or(surface.offset),
        );
        self.exchange(Exchange { header: (header != 0).then_some(header), response_dwords: 4, ..exchange })
    }

    fn query(&mut self, inst: InstId, op: Op, image: ImageType, surface: Entry) -> Selected<View> {
        let level = self.scalar_operand((op == Op::QuerySizeLod).then(|| self.ir.argument(inst, 1)))?;
        let kind = if op == Op::QuerySamples { sampler::SAMPLE_COUNT } else { sampler::SIZE };
        let sizes = self.look_up(
            Lookup { kind, parameters: Parameters::from_iter([level]), header: 0 },
            surface,
            Entry::default(),
        );
        if op == Op::QueryLevels {
            return Ok(sizes.registers(3, 1));
        }
        if op != Op::QuerySamples && image.dim == Dim::DimCube && image.arrayed && image.sampled == 2 {
            let layers = self.quotient(sizes.registers(2, 1), 6);
            self.copy(sizes.registers(2, 1), layers);
        }
        Ok(sizes.registers(0, self.ir.result_type(inst).lanes()))
    }

    fn fetch(&mut self, inst: InstId, image: ImageType, optional: OptionalOperands) -> Selected<Lookup> {
        let mut parameters = self.coordinates(self.ir.argument(inst, 1), texel_coordinates(image))?;
        if let Some(offsets) = optional.offsets {
            for (axis, offset) in self.coordinates(offsets, dimensions(image))?.into_iter().enumerate() {
                parameters[axis] = self.apply(Opcode::Add, &[parameters[axis], offset]);
            }
        }
        if image.multisampled {
            // An uncompressed surface has no control words.
            let leading = [self.scalar_operand(optional.sample)?, zero(), zero()];
            return Ok(Lookup {
                kind: sampler::LOAD_SAMPLE,
                parameters: leading.into_iter().chain(parameters).collect(),
                header: 0,
            });
        }
        if parameters.len() == 1 {
            parameters.push(zero());
        }
        parameters.insert(2, self.scalar_operand(optional.level)?);
        Ok(Lookup { kind: sampler::LOAD, parameters, header: 0 })
    }

    fn sample(
        &mut self,
        inst: InstId,
        image: ImageType,
        surface: Entry,
        optional: OptionalOperands,
    ) -> Selected<View> {
        let (op, axes) = (self.ir.op(inst), dimensions(image));
        let (variable, index) = self.descriptor(self.ir.argument(inst, 0), Wanted::Sampler)?;
        let filter = self.sampler(variable, index)?;
        let mut coordinates =
            self.coordinates(self.ir.argument(inst, 1), axes + usize::from(image.arrayed))?;
        if image.dim == Dim::DimCube {
            self.project_onto_cube(&mut coordinates[..3]);
        }
        let compares = matches!(op, Op::SampleCompareLod | Op::GatherCompare);
        let mut parameters =
            if compares { self.coordinates(self.ir.argument(inst, 2), 1)? } else { Parameters::new() };
        if matches!(op, Op::Gather | Op::GatherCompare) {
            if optional.level.is_some() || optional.bias.is_some() {
                return Err(Failure::unsupported("a gather with a level of detail"));
            }
            let channel = if compares { Some(0) } else { self.source(inst, 2).bits() };
            let channel =
                channel.ok_or_else(|| Failure::invalid("a gather whose component is not constant"))?;
            parameters.extend(coordinates);
            let kind = if compares { sampler::GATHER_COMPARE } else { sampler::GATHER };
            return self.gather(
                Lookup { kind, parameters, header: (channel as u32 & 3) << 16 },
                optional.offsets,
                surface,
                filter,
            );
        }
        let offsets =
            optional.offsets.map_or(Ok(Parameters::new()), |offsets| self.coordinates(offsets, axes))?;
        let header = header_offsets(&offsets)
            .ok_or_else(|| Failure::unsupported("a sampling offset outside -8 to 7"))?;
        let kind = if let Some([along_x, along_y]) = optional.gradients {
            if image.dim == Dim::DimCube {
                return Err(Failure::unsupported("gradients on a cube"));
            }
            let gradients =
                self.coordinates(along_x, axes)?.into_iter().zip(self.coordinates(along_y, axes)?);
            parameters
                .extend(gradients.zip(&coordinates).flat_map(|((x, y), &coordinate)| [coordinate, x, y]));
            parameters.extend(coordinates.get(axes).copied());
            if compares { sampler::COMPARE_GRADIENTS } else { sampler::SAMPLE_GRADIENTS }
        } else {
            parameters.push(self.scalar_operand(optional.level)?);
            parameters.extend(coordinates);
            if compares { sampler::COMPARE_LOD } else { sampler::SAMPLE_LOD }
        };
        let texel = self.look_up(Lookup { kind, parameters, header }, surface, filter);
        Ok(texel.registers(0, self.ir.result_type(inst).lanes()))
    }

    /// The sampler wants the major axis to be 1 or -1.
    fn project_onto_cube(&mut self, direction: &mut [View]) {
        let [x, y, z] = [0, 1, 2].map(|axis| direction[axis].modified(Modifiers::ABSOLUTE));
        let larger = self.extreme(Condition::Ge, x, y);
        let major = self.extreme(Condition::Ge, larger, z);
        let scale = self.apply(Opcode::Inv, &[major]);
        direction.iter_mut().for_each(|axis| *axis = self.apply(Opcode::Mul, &[*axis, scale]));
    }

    fn gather(
        &mut self,
        lookup: Lookup,
        offsets: Option<ValueId>,
        surface: Entry,
        filter: Entry,
    ) -> Selected<View> {
        let Some(offsets) = offsets else { return Ok(self.look_up(lookup, surface, filter)) };
        let at_offset = |this: &mut Self, offset: Parameters| {
            let mut own = Lookup { parameters: lookup.parameters.clone(), ..lookup };
            if let Some(header) = header_offsets(&offset) {
                own.header |= header;
            } else {
                let compares = lookup.kind == sampler::GATHER_COMPARE;
                own.kind = if compares { sampler::GATHER_OFFSET_COMPARE } else { sampler::GATHER_OFFSET };
                let behind_coordinates = own.parameters.len().min(2 + usize::from(compares));
                offset.into_iter().rev().for_each(|axis| own.parameters.insert(behind_coordinates, axis));
            }
            this.look_up(own, surface, filter)
        };
        if self.ir.ty(offsets).is_numeric() {
            let offset = self.coordinates(offsets, 2)?;
            return Ok(at_offset(self, offset));
        }
        let mut corners = Parameters::new();
        for corner in 0..4 {
            let part =
                self.ir.producer(offsets).and_then(|whole| self.ir.operands(whole).get(corner)?.as_value());
            let offset =
                part.map_or(Ok(Parameters::from_iter([zero(); 2])), |part| self.coordinates(part, 2))?;
            corners.push(at_offset(self, offset).registers(3, 1));
        }
        Ok(View::new(self.payload(&corners), Element::Ud))
    }

    fn texel_exchange(
        &mut self,
        message: Message,
        image: ImageType,
        surface: Entry,
        place: ValueId,
        optional: OptionalOperands,
    ) -> Selected<Exchange> {
        if image.multisampled || optional.level.is_some() || optional.offsets.is_some() {
            return Err(Failure::unsupported("a storage image access with a sample, a level or an offset"));
        }
        let coordinates = self.coordinates(place, texel_coordinates(image))?;
        Ok(Exchange::new(message, View::new(self.payload(&coordinates), Element::Ud), surface.offset))
    }

    pub(super) fn write_texel(&mut self, inst: InstId) -> Selected {
        let (image, surface) = self.image_surface(self.ir.argument(inst, 0))?;
        let (texel, optional) =
            (self.components(self.ir.argument(inst, 2), 4)?, OptionalOperands::of(self.ir, inst)?);
        let message = Message::texel(surface.index, true, texel.len() as u32);
        let exchange = self.texel_exchange(message, image, surface, self.ir.argument(inst, 1), optional)?;
        let data = Some(self.payload(&texel));
        self.exchange(Exchange { data, ..exchange });
        Ok(())
    }

    pub(super) fn texel_atomic(&mut self, inst: InstId, op: Op) -> Selected<View> {
        let pointer = self.ir.produced_by(self.ir.argument(inst, 0), Op::TexelPointer);
        let pointer = pointer.ok_or_else(|| Failure::unsupported("variable pointers"))?;
        let (image, surface) = self.image_surface(self.ir.argument(pointer, 0))?;
        let (operation, is_float) = atomic_operation(op, image.sampled_type)?;
        if is_float || op == Op::AtomicFAdd {
            return Err(Failure::unsupported("float atomics on images"));
        }
        let values = match op {
            Op::AtomicLoad => &[zero()][..],
            Op::AtomicIncrement | Op::AtomicDecrement => &[View::dword(1)],
            Op::AtomicCompareExchange => &[self.source(inst, 5), self.source(inst, 4)],
            _ => &[self.source(inst, 3)],
        };
        let responds = self.ir.result(inst).get().is_some_and(|result| self.ir.uses[result].0 > 0);
        let (message, semantics) =
            (Message::texel_atomic(surface.index, operation, responds), self.ir.argument(inst, 2));
        let exchange = self.texel_exchange(
            message,
            image,
            surface,
            self.ir.argument(pointer, 1),
            OptionalOperands::default(),
        )?;
        let data = Some(self.payload(values));
        self.fence(semantics);
        let old = self.exchange(Exchange { data, response_dwords: responds.into(), ..exchange });
        self.fence(semantics);
        Ok(old)
    }
}
