//! Samples, gathers and derivatives.

use arrayvec::ArrayVec;
use shoal_components::{Failure, Flags, ImageType, InstId, Op, Operand, Stage, Traits, ValueId};
use spirv::Dim;

use super::Selector;
use super::build::{ZERO, absolute, bits, first_channels, float, negated};
use super::images::{Components, texture_fetch};
use super::resources::{Binding, Entry};
use crate::evergreen::isa::opcodes::{Opcode, fetch};
use crate::evergreen::isa::select::MASKED;
use crate::evergreen::isa::{CHANNELS, Fetch, FetchUnit};
use crate::evergreen::machine::Pseudo;
use crate::selection::Selected;
use crate::selection::images::{OptionalOperands, Wanted, dimensions};

/// Added to an opcode that samples or gathers, it makes the one that compares.
const COMPARES: u8 = fetch::SAMPLE_C - fetch::SAMPLE;
const GATHER_ORDER: [u8; 4] = [1, 2, 0, 3];
const ALL_NORMALIZED: u8 = 15;

/// The instruction with these offsets in its own fields, if they are small constants.
fn with_offsets(mut fetch: Fetch, texels: &[Operand]) -> Option<Fetch> {
    if let FetchUnit::Texture { offsets, .. } = &mut fetch.unit {
        for (field, &offset) in offsets.iter_mut().zip(texels) {
            *field = 2 * Some(bits(offset)? as i32).filter(|own| (-8..8).contains(own))? as i8;
        }
    }
    Some(fetch)
}

impl Selector<'_, '_> {
    fn require_quads(&self) -> Selected {
        match self.ir.shader.stage {
            Stage::Fragment => Ok(()),
            _ => Err(Failure::unsupported("derivatives in a compute shader")),
        }
    }

    pub(super) fn derivative(&mut self, op: Op, x: Operand) -> Selected<Operand> {
        self.require_quads()?;
        let is_across = matches!(op, Op::Dx | Op::DxFine | Op::DxCoarse);
        let opcode = if is_across { fetch::GET_GRADIENTS_H } else { fetch::GET_GRADIENTS_V };
        let unit = FetchUnit::texture(matches!(op, Op::DxFine | Op::DyFine).into(), ALL_NORMALIZED);
        Ok(self.look_up(Fetch { unit, ..texture_fetch(opcode, Entry::default(), first_channels(1)) }, &[x]))
    }

    pub(super) fn sample(
        &mut self,
        inst: InstId,
        image: ImageType,
        binding: Binding,
        optional: OptionalOperands,
    ) -> Selected<Operand> {
        let (op, axes) = (self.ir.op(inst), dimensions(image));
        if op.is(Traits::DERIVATIVE) {
            self.require_quads()?;
        }
        let has_layer = image.arrayed && op != Op::QueryLod;
        let given = self.components(self.ir.argument(inst, 1), axes + usize::from(has_layer))?;
        let layer = has_layer.then(|| self.alu(Opcode::RNDNE, &[given[axes]]));
        let gradients = optional.gradients.into_iter().flatten().map(|own| self.components(own, axes));
        let mut gradients = gradients.collect::<Selected<ArrayVec<_, 2>>>()?;
        let mut place = match image.dim {
            Dim::DimCube => self.onto_cube(&given[..3], layer, &mut gradients),
            _ => [
                given[0],
                if axes > 1 { given[1] } else { ZERO },
                layer.or(given.get(2).copied().filter(|_| axes > 2)).unwrap_or(ZERO),
                ZERO,
            ],
        };
        let level = optional.level.or(optional.bias).map(|own| self.home(own));
        let gathers = matches!(op, Op::Gather | Op::GatherCompare);
        let mut opcode = match level {
            _ if op == Op::QueryLod => fetch::GET_LOD,
            Some(_) if gathers => return Err(Failure::unsupported("a gather with a level of detail")),
            None if gathers => fetch::GATHER4,
            Some(ZERO) if optional.level.is_some() => fetch::SAMPLE_LZ,
            Some(level) => {
                place[3] = level;
                if optional.level.is_some() { fetch::SAMPLE_L } else { fetch::SAMPLE_LB }
            }
            None if optional.gradients.is_some() => fetch::SAMPLE_G,
            None => fetch::SAMPLE,
        };
        if matches!(op, Op::SampleCompare | Op::SampleCompareLod | Op::GatherCompare) {
            let has_level = matches!(opcode, fetch::SAMPLE_L | fetch::SAMPLE_LB);
            if has_level && given.len() + usize::from(has_layer) > 2 {
                return Err(Failure::unsupported("a depth compare with both a level and a layer or face"));
            }
            place[if has_level { 2 } else { 3 }] = self.source(inst, 2);
            opcode += COMPARES;
        }
        let component =
            if op == Op::Gather { bits(self.source(inst, 2)).filter(|&own| own < 4) } else { Some(0) };
        let (variable, index) = self.descriptor(self.ir.argument(inst, 0), Wanted::Sampler)?;
        let sampler = self.sampler(variable, index)?;
        let unit = FetchUnit::Texture {
            modifier: component.ok_or_else(|| Failure::invalid("a gather of no constant component"))? as u8,
            sampler: sampler.number,
            sampler_index_mode: sampler.index_mode,
            offsets: [0; 3],
            normalized: if has_layer && image.dim != Dim::DimCube {
                ALL_NORMALIZED & !4
            } else {
                ALL_NORMALIZED
            },
        };
        let selects = match op {
            Op::QueryLod => [1, 0, MASKED, MASKED],
            _ if gathers => GATHER_ORDER,
            _ => first_channels(self.ir.result_type(inst).lanes()),
        };
        let fetch = Fetch { unit, ..texture_fetch(opcode, self.resource(binding)?, selects) };
        if gathers {
            return self.gather(fetch, &place, optional.offsets);
        }
        let mut fetches = ArrayVec::<_, 3>::new();
        for (opcode, gradient) in (fetch::SET_GRADIENTS_H..).zip(gradients) {
            fetches.push(
                self.with_source(Fetch { opcode, destination_selects: [MASKED; 4], ..fetch }, &gradient),
            );
        }
        let offsets = optional.offsets.map_or(Ok(Components::new()), |own| self.components(own, axes))?;
        let fetch = with_offsets(fetch, &offsets)
            .ok_or_else(|| Failure::unsupported("a sampling offset outside -8 to 7"))?;
        fetches.push(self.with_source(fetch, &place));
        Ok(self.fetch(Pseudo::Fetch, &fetches))
    }

    fn onto_cube(
        &mut self,
        direction: &[Operand],
        layer: Option<Operand>,
        gradients: &mut [Components],
    ) -> [Operand; 4] {
        let (direction, projected) = (self.aligned_vector(direction), self.fresh(CHANNELS));
        self.put(Opcode::CUBE, 0, &[projected.written(), direction]);
        let scale = self.alu(Opcode::RECIP_IEEE, &[absolute(projected.part(2, 1))]);
        let [s, t] =
            [1, 0].map(|at| self.alu(Opcode::MULADD_IEEE, &[projected.part(at, 1), scale, float(1.5)]));
        for gradient in gradients {
            let [along_s, along_t, outward] =
                self.on_face(gradient, projected.part(3, 1), projected.part(2, 1));
            // The quotient rule, for a coordinate over twice the major axis.
            let growth = self.scaled(Opcode::MUL_IEEE, &[outward, scale], 1, Flags::empty());
            let changes = [(1, along_s), (0, along_t)].map(|(at, along)| {
                let change = self.alu(Opcode::MULADD_IEEE, &[negated(projected.part(at, 1)), growth, along]);
                self.alu(Opcode::MUL_IEEE, &[change, scale])
            });
            *gradient = changes.into_iter().collect();
        }
        let face = layer.map_or(projected.part(3, 1), |layer| {
            // No image has this many layers, and in the sum a much larger one would round the face away.
            let layer = self.alu(Opcode::MAX_DX10, &[layer, ZERO]);
            let layer = self.alu(Opcode::MIN_DX10, &[layer, float(65_536.0)]);
            self.alu(Opcode::MULADD_IEEE, &[layer, float(8.0), projected.part(3, 1)])
        });
        [s, t, face, ZERO]
    }

    /// A vector's components along a face's s, t and outward axes.
    fn on_face(&mut self, vector: &[Operand], face: Operand, major: Operand) -> [Operand; 3] {
        let (x, y, z) = (vector[0], vector[1], vector[2]);
        let [signed_x, signed_y, signed_z] =
            [x, y, z].map(|axis| self.alu(Opcode::CNDGE, &[major, axis, negated(axis)]));
        let [past_x, past_y] = [-2.0, -4.0].map(|first| self.alu(Opcode::ADD, &[face, float(first)]));
        [[negated(signed_z), x, signed_x], [negated(y), signed_z, negated(y)], [signed_x, signed_y, signed_z]]
            .map(|[on_x, on_y, on_z]| {
                let not_on_z = self.alu(Opcode::CNDGE, &[past_x, on_y, on_x]);
                self.alu(Opcode::CNDGE, &[past_y, on_z, not_on_z])
            })
    }

    fn gather(&mut self, fetch: Fetch, place: &[Operand], offsets: Option<ValueId>) -> Selected<Operand> {
        let Some(offsets) = offsets.filter(|&own| !self.ir.ty(own).is_numeric()) else {
            return self.gather_at(fetch, place, offsets);
        };
        // With four offsets, each gives the texel that it points at: the last of its own gather.
        let corners = self.fresh(CHANNELS);
        for corner in 0..4 {
            let offset =
                self.ir.producer(offsets).and_then(|whole| self.ir.operands(whole).get(corner)?.as_value());
            let texel = self.gather_at(
                Fetch { destination_selects: [3, MASKED, MASKED, MASKED], ..fetch },
                place,
                offset,
            )?;
            self.copy(corners.part(corner as u32, 1), texel);
        }
        Ok(corners)
    }

    fn gather_at(&mut self, fetch: Fetch, place: &[Operand], offset: Option<ValueId>) -> Selected<Operand> {
        let offset = offset.map_or(Ok(Components::new()), |own| self.components(own, 2))?;
        if let Some(fetch) = with_offsets(fetch, &offset) {
            return Ok(self.look_up(fetch, place));
        }
        let set = Fetch { opcode: fetch::SET_TEXTURE_OFFSETS, destination_selects: [MASKED; 4], ..fetch };
        let moved = Fetch { opcode: fetch.opcode + (fetch::GATHER4_O - fetch::GATHER4), ..fetch };
        let fetches = [self.with_source(set, &offset), self.with_source(moved, place)];
        Ok(self.fetch(Pseudo::Fetch, &fetches))
    }
}
