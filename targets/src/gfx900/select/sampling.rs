//! Samples, gathers and level queries. An address is: offset, bias, reference, derivatives,
//! coordinates, and then the level or its clamp.

use shoal_components::pipeline_state::DescriptorKind;
use spirv::Dim;

use super::images::{Address, Request};
use super::machine::{Scaling, absolute, negated};
use super::*;

impl<'b> Selector<'_, '_, 'b> {
    pub(super) fn sample(&mut self, inst: InstId, op: Op, request: &Request) -> Selected<&'b [Operand]> {
        let compares = matches!(
            op,
            Op::SampleCompare
                | Op::SampleCompareLod
                | Op::GatherCompare
                | Op::SparseSampleCompare
                | Op::SparseSampleCompareLod
                | Op::SparseGatherCompare
        );
        let gathers =
            matches!(op, Op::Gather | Op::GatherCompare | Op::SparseGather | Op::SparseGatherCompare);
        let mut address = Address::new();
        address.extend(request.bias);
        if compares {
            address.push(self.components(self.ir.argument(inst, 2))?[0]);
        }
        self.add_coordinates(request, op != Op::QueryLod, &mut address)?;
        let level = request.level.filter(|&level| level != literal(0));
        address.extend(level.or(request.least_level));
        let variant = match request {
            _ if level.is_some() => sample::LEVEL,
            Request { level: None, bias: Some(_), .. } => sample::BIAS,
            Request { level: None, gradients: Some(_), .. } => sample::DERIVATIVES,
            Request { level: None, .. } if !gathers => 0,
            _ => sample::LEVEL_ZERO,
        };
        let clamps = request.least_level.is_some() && request.level.is_none();
        let variant =
            variant + if clamps { sample::CLAMP } else { 0 } + if compares { sample::COMPARE } else { 0 };
        if !gathers {
            let mask = self.components_read(inst);
            let machine_op = if op == Op::QueryLod { image_get_lod } else { image_sample };
            let texel = self.issue(machine_op, variant, request, request.offsets, &address, mask)?;
            return Ok(self.spread(request, texel, mask));
        }
        let component = if compares { Some(0) } else { self.constant_argument(inst, 2) };
        let mask = 1
            << component
                .filter(|&component| component < 4)
                .ok_or_else(|| Failure::invalid("a gather of no constant component"))?;
        if request.offsets.len() < 8 {
            let texels = self.issue(image_gather4, variant, request, request.offsets, &address, mask)?;
            return Ok(self.spread(request, texels, 0xf));
        }
        // With four offsets, each gives the texel that it points at: the last of its own gather.
        let parts = self.bump.alloc_slice_fill_copy(5, literal(0));
        for (lane, offset) in request.offsets.chunks(2).take(4).enumerate() {
            let texels = self.issue(image_gather4, variant, request, offset, &address, mask)?;
            parts[1 + lane] = texels.part(3, 1);
            if texels.width == 5 {
                parts[0] = self.valu(v_or_b32, &[parts[0], texels.part(4, 1)]);
            }
        }
        Ok(&parts[usize::from(request.flags & field::IMAGE_TFE == 0)..])
    }

    fn issue(
        &mut self,
        op: Op,
        mut variant: u32,
        request: &Request,
        offset: &[Operand],
        address: &Address,
        mask: u32,
    ) -> Selected<Operand> {
        let sampler = request.sampler.ok_or_else(|| Failure::invalid("a sample without a sampler"))?;
        let mut address = address.clone();
        if offset.iter().any(|&axis| axis != literal(0)) {
            let mut packed = literal(0);
            for (axis, &steps) in (0..3).zip(offset) {
                let steps = self.field(steps, 0, 6, false).operand;
                packed = if axis == 0 { steps } else { self.shift_in(steps, 8 * axis, packed) };
            }
            address.insert(0, packed);
            variant += sample::OFFSET;
        }
        let address = self.gather(file::LANE, &address);
        let immediate = variant << field::VARIANT_SHIFT
            | request.flags & !field::IMAGE_GLC
            | mask << field::IMAGE_DMASK_SHIFT;
        self.with_uniform([request.image, sampler], |this, [image, sampler]| {
            let follows_image =
                matches!(sampler.place.kind, DescriptorKind::CombinedImageSampler | DescriptorKind::Mutable);
            let image = this.descriptor(image, 0, 8);
            let sampler =
                this.descriptor(sampler, if follows_image { abi::COMBINED_SAMPLER_OFFSET } else { 0 }, 4);
            let texel =
                this.texel_registers(request, if op == image_gather4 { 4 } else { mask.count_ones() });
            let load = this.put(op, immediate, &[texel, address, image, sampler]);
            this.ir.operation[load].flags = Flags::READ_ONLY;
            Ok(machine::bare(texel))
        })
    }

    fn add_coordinates(&mut self, request: &Request, with_layer: bool, address: &mut Address) -> Selected {
        let (dimensions, has_layer) = (request.dimensions(), request.ty.arrayed && with_layer);
        let gradients = request.gradients.as_slice().as_flattened();
        if request.coordinates.len() < dimensions + usize::from(has_layer)
            || gradients.iter().any(|gradient| gradient.len() < dimensions)
        {
            return Err(Failure::invalid("too few image coordinates"));
        }
        let position = &request.coordinates[..dimensions];
        let layer = has_layer.then(|| self.valu(v_rndne_f32, &[request.coordinates[dimensions]]));
        if request.ty.dim == Dim::DimCube {
            self.add_cube_coordinates(position, layer, gradients, address);
            return Ok(());
        }
        let is_line = dimensions == 1;
        for gradient in gradients {
            address.extend(gradient[..dimensions].iter().copied().chain(is_line.then_some(float(0.0))));
        }
        address.extend(position.iter().copied().chain(is_line.then_some(float(0.5))).chain(layer));
        Ok(())
    }

    fn add_cube_coordinates(
        &mut self,
        direction: &[Operand],
        layer: Option<Operand>,
        gradients: &[&[Operand]],
        address: &mut Address,
    ) {
        let [mut face, across, down, twice_major] =
            [0, 1, 2, 3].map(|step| self.valu(nth_after(v_cubeid_f32, step), direction));
        let scale = self.valu(v_rcp_f32, &[absolute(twice_major)]);
        for gradient in gradients {
            let [along_across, along_down, along_major] = self.on_face(gradient, face, twice_major);
            // The quotient rule, for a coordinate over twice the major axis.
            let growth = self.valu(v_mul_f32, &[along_major, scale]);
            let growth = self.valu(v_add_f32, &[growth, growth]);
            for (coordinate, along) in [(across, along_across), (down, along_down)] {
                let change = self.multiply_add([negated(coordinate), growth, along], Scaling::default());
                address.push(self.valu(v_mul_f32, &[change, scale]));
            }
        }
        address.extend(
            [across, down]
                .map(|coordinate| self.multiply_add([coordinate, scale, float(1.5)], Scaling::default())),
        );
        if let Some(layer) = layer {
            // No image has this many layers, and in the sum a much larger one would round the face away.
            let layer = self.valu(v_med3_f32, &[layer, float(0.0), float(65_536.0)]);
            face = self.multiply_add([layer, float(8.0), face], Scaling::default());
        }
        address.push(face);
    }

    /// A vector's components along a face's s, t and outward axes.
    fn on_face(&mut self, vector: &[Operand], face: Operand, major: Operand) -> [Operand; 3] {
        let (x, y, z) = (vector[0], vector[1], vector[2]);
        let is_negative = self.compare_floats(Op::FLt, major, float(0.0));
        let [signed_x, signed_y, signed_z] =
            [x, y, z].map(|axis| self.choose(is_negative, negated(axis), axis));
        let (past_x, past_y) =
            (self.compare_floats(Op::FGe, face, float(2.0)), self.compare_floats(Op::FGe, face, float(4.0)));
        [[negated(signed_z), x, signed_x], [negated(y), signed_z, negated(y)], [signed_x, signed_y, signed_z]]
            .map(|[on_x, on_y, on_z]| {
                let not_on_z = self.choose(past_x, on_y, on_x);
                self.choose(past_y, on_z, not_on_z)
            })
    }
}
