//! The arguments of sampling, fetching and queries.

use arrayvec::ArrayVec;
use bumpalo::Bump;
use shoal_components::{
    Column, Failure, FlowIr, ImageType, InstId, Kind, Modifiers, Op, Operand, Stage, Traits, ValueId, class,
};
use spirv::Dim;

use super::build::{float, literal, with};
use super::lookups::Lookup;
use super::resources::enter;
use super::{Selector, missing};
use crate::selection::Selected;
use crate::selection::images::{Descriptor, OptionalOperands, Wanted, descriptors_of, dimensions};
use crate::tesla::abi::{self, DriverValue, Slot, Texture};
use crate::tesla::isa::{CUBE, Opcode, as_literal, rounding};

const MAX_ARGUMENTS: usize = 4;
const ALL_CHANNELS: u8 = 15;

type Arguments = ArrayVec<Operand, 6>;

/// For each vector, a bit for each component that is read.
pub fn wanted_channels<'b>(ir: &FlowIr, bump: &'b Bump) -> Column<'b, ValueId, u8> {
    let mut channels = ir.table(bump, 0);
    for inst in (0..ir.count(Kind::Inst) as u32).map(InstId) {
        let op = ir.op(inst);
        match *ir.operands(inst) {
            _ if op != Op::Extract && !op.is_in(class::IMAGE) || ir.block_of(inst).is_none() => {}
            [whole, index] if op == Op::Extract => {
                channels[whole.value()] |= 1u8.unbounded_shl(index.payload)
            }
            _ => ir.arguments(inst).for_each(|whole| channels[whole] = ALL_CHANNELS),
        }
    }
    channels
}

impl Selector<'_, '_> {
    fn descriptor(&mut self, handle: ValueId, wanted: Wanted) -> Selected<(InstId, Slot)> {
        let Descriptor { variable, indices } = Descriptor::trace(self.ir, handle, wanted)?;
        let mut flat = 0u32;
        for (index, length) in indices {
            let index = self.operand(index);
            flat = flat.wrapping_mul(length).wrapping_add(self.slot(variable, index)?.index);
        }
        Ok((variable, self.slot(variable, literal(flat))?))
    }

    fn coordinates(&mut self, value: ValueId, count: usize) -> Selected<Arguments> {
        let ty = self.ir.ty(value);
        if !ty.is_numeric() || ty.bits() != 32 {
            return Err(Failure::unsupported("image operands that are not 32-bit numbers"));
        }
        if (ty.lanes() as usize) < count {
            return Err(Failure::invalid("an image operand with too few components"));
        }
        Ok((0..count as u32).map(|index| self.component(value, index)).collect())
    }

    fn scalar_operand(&mut self, value: Option<ValueId>) -> Selected<Operand> {
        value.map_or(Ok(literal(0)), |value| Ok(self.coordinates(value, 1)?[0]))
    }

    pub(super) fn image(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        let optional = OptionalOperands::of(self.ir, inst)?;
        let lacking = match op {
            Op::ImageWrite | Op::TexelPointer => Some("writes to images"),
            Op::QueryLod => Some("a query of the level of detail"),
            _ if op.is_in(class::SPARSE) => Some("sparse images"),
            _ if op.is(Traits::DERIVATIVE) && self.ir.shader.stage != Stage::Fragment => {
                Some("derivatives in a compute shader")
            }
            _ if optional.least_level.is_some() => Some("a least level of detail"),
            _ if optional.gradients.is_some() && self.ir.shader.stage != Stage::Fragment => {
                Some("gradients in a compute shader")
            }
            _ if optional.is_coherent => Some("coherent images"),
            _ => None,
        };
        lacking.map_or(Ok(()), |feature| Err(Failure::unsupported(feature)))?;
        let (variable, slot) = self.descriptor(self.ir.argument(inst, 0), Wanted::Image)?;
        let image = self.ir.types.as_image(descriptors_of(self.ir, variable).0).ok_or_else(|| missing(op))?;
        let named =
            if image.dim == Dim::DimBuffer { Texture::TexelBuffer(slot) } else { Texture::Image(slot) };
        let texture = enter(&mut self.resources.interface.textures, named, abi::MAX_TEXTURES, "textures")?;
        let (result, ty) = (self.ir.result(inst), self.ir.result_type(inst));
        let wanted = self.channels[result] & ((1 << ty.lanes()) - 1);
        let channels = if ty.is_scalar() || wanted == 0 { 1 } else { wanted };
        let lookup = Lookup { opcode: Opcode::TexFetch, texture, sampler: 0, channels, shape: 0 };
        let components = match op {
            Op::Fetch | Op::ImageRead => self.fetch(inst, (image, slot), lookup, optional)?,
            Op::QuerySamples => return self.resources.driver_value(DriverValue::Samples(slot)),
            _ if op.is_in(class::QUERY) => self.query(inst, (image, slot), lookup)?,
            _ => self.sample(inst, image, lookup, optional)?,
        };
        Ok(if ty.is_scalar() { components[0] } else { self.vector(&components) })
    }

    /// A multisampled image is a larger one of single samples.
    fn sample_shifts(&mut self, slot: Slot) -> Selected<[Operand; 2]> {
        let across = self.resources.driver_value(DriverValue::SampleShiftX(slot))?;
        Ok([across, self.resources.driver_value(DriverValue::SampleShiftY(slot))?])
    }

    fn query(
        &mut self,
        inst: InstId,
        (image, slot): (ImageType, Slot),
        lookup: Lookup,
    ) -> Selected<[Operand; 4]> {
        let (op, lookup) = (self.ir.op(inst), Lookup { opcode: Opcode::TexSize, ..lookup });
        let level = self.scalar_operand((op == Op::QuerySizeLod).then(|| self.ir.argument(inst, 1)))?;
        if op == Op::QueryLevels {
            return Ok([self.look_up(Lookup { channels: 8, ..lookup }, &[level])[3]; 4]);
        }
        let mut sizes = self.look_up(lookup, &[level]);
        if image.multisampled {
            for (size, shift) in
                sizes.iter_mut().zip(self.sample_shifts(slot)?).filter(|own| own.0.is_value())
            {
                *size = self.combine(Opcode::ShrUnsigned, *size, shift);
            }
        }
        Ok(sizes)
    }

    fn fetch(
        &mut self,
        inst: InstId,
        (image, slot): (ImageType, Slot),
        lookup: Lookup,
        optional: OptionalOperands,
    ) -> Selected<[Operand; 4]> {
        // A cube's third coordinate counts the faces of all its layers.
        let has_layer = image.arrayed && !matches!(image.dim, Dim::DimCube | Dim::DimSubpassData);
        let mut arguments =
            self.coordinates(self.ir.argument(inst, 1), dimensions(image) + usize::from(has_layer))?;
        let mut offsets =
            optional.offsets.map_or(Ok(Arguments::new()), |own| self.coordinates(own, dimensions(image)))?;
        if image.dim == Dim::DimSubpassData {
            if self.ir.shader.stage != Stage::Fragment {
                return Err(Failure::invalid("an input attachment outside a fragment shader"));
            }
            offsets = arguments.take();
            for axis in 0..2 {
                let position = self.position_input(axis)?;
                arguments.push(self.apply(Opcode::FloatToUnsigned, &[position, literal(rounding::TO_ZERO)]));
            }
            // Under multiview the fragment's own layer is its view's or 0, and otherwise the view is 0.
            let (layer, view) = (self.layer()?, self.resources.driver_value(DriverValue::ViewIndex)?);
            arguments.push(self.apply(Opcode::Or, &[layer, view]));
        }
        for (coordinate, offset) in arguments.iter_mut().zip(offsets) {
            *coordinate = self.combine(Opcode::Add, *coordinate, offset);
        }
        if image.multisampled {
            let sample = self.scalar_operand(optional.sample)?;
            let [low, middle, high] =
                [(0, 1), (1, 1), (1, !1)].map(|(shift, mask)| match as_literal(sample) {
                    Some(sample) => literal(sample >> shift & mask),
                    None => {
                        let lowered = self.with_word(Opcode::ShrUnsigned, sample, shift);
                        self.with_word(Opcode::And, lowered, mask)
                    }
                });
            let within = [self.combine(Opcode::Add, low, high), middle];
            for (axis, shift) in self.sample_shifts(slot)?.into_iter().enumerate().take(arguments.len()) {
                let corner = self.combine(Opcode::Shl, arguments[axis], shift);
                arguments[axis] = self.combine(Opcode::Add, corner, within[axis]);
            }
        }
        let level = self.scalar_operand(optional.level)?;
        arguments.extend((level != literal(0)).then_some(level));
        self.check_count(&arguments)?;
        Ok(self.look_up(lookup, &arguments))
    }

    fn check_count(&self, arguments: &[Operand]) -> Selected {
        let excess = || Failure::unsupported("a texture lookup with more than four arguments");
        if arguments.len() > MAX_ARGUMENTS { Err(excess()) } else { Ok(()) }
    }

    fn sample(
        &mut self,
        inst: InstId,
        image: ImageType,
        mut lookup: Lookup,
        optional: OptionalOperands,
    ) -> Selected<[Operand; 4]> {
        let (op, axes) = (self.ir.op(inst), dimensions(image));
        let slot = self.descriptor(self.ir.argument(inst, 0), Wanted::Sampler)?.1;
        lookup.sampler = enter(&mut self.resources.interface.samplers, slot, abi::MAX_SAMPLERS, "samplers")?;
        let level = optional.level.or(optional.bias);
        lookup.opcode = match op {
            Op::Gather if level.is_none() && self.source(inst, 2) == literal(0) => Opcode::TexGather,
            Op::Gather | Op::GatherCompare => {
                return Err(Failure::unsupported("a gather of more than the first channel"));
            }
            _ if optional.level.is_some() => Opcode::TexLod,
            _ if optional.bias.is_some() => Opcode::TexBias,
            _ => Opcode::TexAuto,
        };
        for (offset, shift) in optional
            .offsets
            .map_or(Ok(Arguments::new()), |own| self.coordinates(own, axes))?
            .into_iter()
            .zip([8, 4, 0])
        {
            let offset = as_literal(offset).filter(|&offset| (-8..8).contains(&(offset as i32)));
            lookup.shape |= (offset
                .ok_or_else(|| Failure::unsupported("an offset that is no constant from -8 to 7"))?
                & 15)
                << shift;
        }
        let mut arguments = self.coordinates(self.ir.argument(inst, 1), axes + usize::from(image.arrayed))?;
        if image.arrayed {
            arguments[axes] =
                self.apply(Opcode::FloatToUnsigned, &[arguments[axes], literal(rounding::NEAREST)]);
        }
        let reference =
            matches!(op, Op::SampleCompare | Op::SampleCompareLod).then(|| self.ir.argument(inst, 2));
        if image.dim == Dim::DimCube {
            self.project_onto_cube(&mut arguments[..3]);
            lookup.shape = CUBE;
            if image.arrayed && reference.or(level).is_some() {
                let flat =
                    self.look_up(Lookup { opcode: Opcode::TexPrep, channels: 7, ..lookup }, &arguments);
                (arguments, lookup.shape) = (flat.into_iter().take(3).collect(), 0);
            }
        }
        for value in reference.into_iter().chain(level) {
            arguments.push(self.scalar_operand(Some(value))?);
        }
        self.check_count(&arguments)?;
        if let Some([along_x, along_y]) = optional.gradients {
            if image.dim == Dim::DimCube {
                return Err(Failure::unsupported("gradients on a cube"));
            }
            let gradients = [self.coordinates(along_x, axes)?, self.coordinates(along_y, axes)?];
            return Ok(self.look_up_with_gradients(lookup, &arguments, [&gradients[0], &gradients[1]]));
        }
        let differs = level.is_some_and(|level| self.uniformity[level].divergent);
        Ok(if differs { self.look_up_by_lane(lookup, &arguments) } else { self.look_up(lookup, &arguments) })
    }

    /// The sampler wants the major axis to be 1 or -1.
    fn project_onto_cube(&mut self, direction: &mut [Operand]) {
        let sizes = direction.iter().map(|&axis| with(axis, Modifiers::ABSOLUTE));
        let major =
            sizes.reduce(|larger, size| self.apply(Opcode::FMax, &[larger, size])).unwrap_or(float(1.0));
        let scale = self.apply(Opcode::Rcp, &[major]);
        direction.iter_mut().for_each(|axis| *axis = self.apply(Opcode::FMul, &[*axis, scale]));
    }
}
