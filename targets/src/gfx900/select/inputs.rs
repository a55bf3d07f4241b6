//! Built-ins, vertex attributes and interpolated inputs.

use arrayvec::ArrayVec;
use shoal_components::pipeline_state::VertexAttribute;
use shoal_systems::environment::{AttributeFormat, Encoding};
use spirv::BuiltIn;

use super::abi::{Varying, root, sgpr};
use super::launch::pixel_input;
use super::machine::Scaling;
use super::ports::{Leaf, Port};
use super::*;
use crate::gfx900::lower::LANES;

const MAX_LOCATIONS: u32 = 64;
/// The keys of a vertex shader's derived arguments, each with a binding added.
const BUFFER_KEYS: u32 = 2;
const DIVIDED_INDEX_KEYS: u32 = BUFFER_KEYS + root::MAX_VERTEX_BUFFERS;

/// A fetch of an attribute's channels, which shrinks to those that are read.
#[derive(Clone, Copy)]
pub(super) struct Fetched {
    location: u32,
    first_channel: u32,
    inst: InstId,
    channels_read: u32,
}

impl<'b> Selector<'_, '_, 'b> {
    pub(super) fn load_input(&mut self, inst: InstId) -> Selected<Located<'b>> {
        let leaf = self.leaf(inst)?;
        match (leaf.port, self.ir.shader.stage) {
            (Port::BuiltIn(builtin, element, _), _) if leaf.port.varying().is_none() => {
                self.builtin(builtin, element)
            }
            (Port::Location { location, component, .. }, Stage::Vertex) => {
                self.attribute(location, component, leaf.ty).map(Located::at)
            }
            (_, Stage::Fragment) => self.interpolated(&leaf, None).map(Located::at),
            _ => Err(Failure::invalid("an input that the stage does not have")),
        }
    }

    fn builtin(&mut self, builtin: BuiltIn, element: u32) -> Selected<Located<'b>> {
        use BuiltIn::*;
        let (stage, size) = (self.ir.shader.stage, self.ir.shader.workgroup_size);
        let invocations = size.iter().fold(1u32, |all, &size| all.saturating_mul(size));
        let constant = |number: u32| Ok(Located::bounded(literal(number), number));
        Ok(Located::at(match (builtin, stage) {
            (SubgroupSize, _) => return constant(LANES),
            (DeviceIndex, _) => return constant(0),
            (SubgroupLocalInvocationId, _) => return Ok(Located::bounded(self.lane_number(), LANES - 1)),
            (SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask, _) => {
                self.lane_mask(builtin, element)
            }
            (ViewIndex, _) => self.root_words(root::VIEW_INDEX, 1),

            (_, Stage::Compute) if element > 2 => {
                return Err(Failure::invalid(format!("the built-in {builtin:?} has too many components")));
            }
            (WorkgroupSize, Stage::Compute) => return constant(size[element as usize]),
            (NumSubgroups, Stage::Compute) => return constant(invocations.div_ceil(LANES)),
            (SubgroupId, Stage::Compute) if invocations <= LANES => return constant(0),
            (SubgroupId, Stage::Compute) => {
                let info = self.scalar_argument(sgpr::COMPUTE_WORKGROUP_INFO, 1);
                return Ok(self.field(info, 6, 6, false));
            }
            (NumWorkgroups, Stage::Compute) => self.root_words(root::WORKGROUP_COUNT, 4).part(element, 1),
            (WorkgroupId, Stage::Compute) => {
                self.scalar_argument(sgpr::COMPUTE_WORKGROUP_ID + element as u16, 1)
            }
            (LocalInvocationId, Stage::Compute) if size[element as usize] == 1 => return constant(0),
            (LocalInvocationId, Stage::Compute) => {
                return Ok(Located::bounded(self.local_id(element), size[element as usize] - 1));
            }
            (GlobalInvocationId, Stage::Compute) => self.global_id(element, size[element as usize]),
            (LocalInvocationIndex, Stage::Compute) => {
                let mut index = self.local_id(0);
                for (axis, stride) in
                    [(1, size[0]), (2, size[0] * size[1])].into_iter().filter(|&(axis, _)| size[axis] > 1)
                {
                    let id = self.local_id(axis as u32);
                    index = self.valu(v_mad_u32_u24, &[id, literal(stride), index]);
                }
                return Ok(Located::bounded(index, invocations - 1));
            }

            (VertexIndex | VertexId, Stage::Vertex) => self.element_index(false),
            (InstanceIndex, Stage::Vertex) => self.element_index(true),
            (InstanceId, Stage::Vertex) => self.vector_argument(1),
            (BaseVertex, Stage::Vertex) => self.scalar_argument(sgpr::VERTEX_BASE_VERTEX, 1),
            (BaseInstance, Stage::Vertex) => self.scalar_argument(sgpr::VERTEX_BASE_INSTANCE, 1),
            (DrawIndex, Stage::Vertex) => self.root_words(root::DRAW_INDEX, 1),

            (FragCoord, Stage::Fragment) if element < 4 => {
                let position = self.pixel_argument(pixel_input::POSITION + element);
                match element {
                    0 | 1 if self.ir.shader.pixel_center_integer => {
                        self.valu(v_add_f32, &[position, float(-0.5)])
                    }
                    3 => self.valu(v_rcp_f32, &[position]),
                    _ => position,
                }
            }
            (FrontFacing, Stage::Fragment) => {
                let face = self.pixel_argument(pixel_input::FRONT_FACE);
                self.compare_floats(Op::FGt, face, float(0.0))
            }
            (HelperInvocation, Stage::Fragment) => self.helper_lanes(),
            (SampleId, Stage::Fragment) => self.sample_number(),
            (SamplePosition, Stage::Fragment) => {
                let sample = self.sample_number();
                self.sample_position(sample).part(element.min(1), 1)
            }
            (SampleMask, Stage::Fragment) if element > 0 => return constant(0),
            (SampleMask, Stage::Fragment) => self.sample_mask(),
            (Layer, Stage::Fragment) => return Ok(self.layer()),
            _ => return Err(Failure::unsupported(format!("the built-in {builtin:?}"))),
        }))
    }

    /// The hardware numbers lanes row by row. For quads, each two rows deal their lanes out anew.
    fn local_id(&mut self, axis: u32) -> Operand {
        if axis == 2 || !self.ir.shader.modes.contains(Modes::DERIVATIVE_QUADS) {
            return self.vector_argument(axis);
        }
        self.derived_argument(axis, |this| {
            let (x, y) = (this.vector_argument(0), this.vector_argument(1));
            let row = this.valu(v_and_b32, &[y, literal(1)]);
            let lane = this.valu(v_mad_u32_u24, &[row, literal(this.ir.shader.workgroup_size[0]), x]);
            let pair = this.valu(v_lshrrev_b32, &[literal(1), lane]);
            this.valu(v_bfi_b32, &if axis == 0 { [literal(1), lane, pair] } else { [literal(1), pair, y] })
        })
    }

    fn global_id(&mut self, axis: u32, size: u32) -> Operand {
        let group = self.scalar_argument(sgpr::COMPUTE_WORKGROUP_ID + axis as u16, 1);
        if size == 1 {
            return group;
        }
        let local = self.local_id(axis);
        if size.is_power_of_two() {
            return self.valu(v_lshl_add_u32, &[group, literal(size.ilog2()), local]);
        }
        let first = self.salu(s_mul_i32, &[group, literal(size)]);
        self.valu(v_add_u32, &[first, local])
    }

    fn lane_mask(&mut self, builtin: BuiltIn, element: u32) -> Operand {
        if element > 1 {
            return literal(0);
        }
        let first = match builtin {
            BuiltIn::SubgroupEqMask => 1,
            BuiltIn::SubgroupGeMask | BuiltIn::SubgroupLtMask => -1,
            _ => -2i64,
        };
        let (lane, first) = (self.lane_number(), register(inline_constant(first as u64, 64).unwrap_or(0), 2));
        let half = self.valu(v_lshlrev_b64, &[lane, first]).part(element, 1);
        if matches!(builtin, BuiltIn::SubgroupLtMask | BuiltIn::SubgroupLeMask) {
            self.valu(v_not_b32, &[half])
        } else {
            half
        }
    }

    fn sample_number(&mut self) -> Operand {
        let ancillary = self.pixel_argument(pixel_input::ANCILLARY);
        self.field(ancillary, 8, 4, false).operand
    }

    /// The register holds the whole pixel's coverage.
    fn sample_mask(&mut self) -> Operand {
        let coverage = self.pixel_argument(pixel_input::COVERAGE);
        if !self.ir.shader.modes.contains(Modes::SAMPLE_SHADING) {
            return coverage;
        }
        let sample = self.sample_number();
        let own = self.valu(v_lshlrev_b32, &[sample, literal(1)]);
        self.valu(v_and_b32, &[own, coverage])
    }

    fn layer(&mut self) -> Located<'b> {
        let ancillary = self.pixel_argument(pixel_input::ANCILLARY);
        self.field(ancillary, 16, 13, false)
    }

    /// Where input attachments are read. Under multiview the fragment's own layer is its view's or 0, and
    /// otherwise the view is 0.
    pub(super) fn attachment_layer(&mut self) -> Operand {
        let (layer, view) = (self.layer().operand, self.root_words(root::VIEW_INDEX, 1));
        self.valu(v_or_b32, &[view, layer])
    }

    fn sample_position(&mut self, sample: Operand) -> Operand {
        let sample = self.either(s_and_b32, v_and_b32, sample, literal(15));
        let offset = self.either(s_lshl_b32, v_lshlrev_b32, sample, literal(3));
        let operands = [
            self.fresh(file::LANE, 2).written(),
            self.vector(offset),
            OFF,
            self.scalar_argument(sgpr::ROOT_TABLE, 2),
        ];
        self.put(global_load_dwordx2, root::SAMPLE_POSITIONS, &operands);
        machine::bare(operands[0])
    }

    fn element_index(&mut self, per_instance: bool) -> Operand {
        self.derived_argument(per_instance.into(), |this| {
            let base = this.scalar_argument(
                if per_instance { sgpr::VERTEX_BASE_INSTANCE } else { sgpr::VERTEX_BASE_VERTEX },
                1,
            );
            let number = this.vector_argument(per_instance.into());
            this.valu(v_add_u32, &[base, number])
        })
    }

    fn attribute_index(&mut self, attribute: VertexAttribute) -> Operand {
        let divisor = self.ir.job.state.divisors.get(&attribute.binding).filter(|_| attribute.per_instance);
        let Some(&divisor) = divisor else { return self.element_index(attribute.per_instance) };
        self.derived_argument(DIVIDED_INDEX_KEYS + attribute.binding, |this| {
            let base = this.scalar_argument(sgpr::VERTEX_BASE_INSTANCE, 1);
            if divisor == 0 {
                return this.vector(base);
            }
            let instance = this.vector_argument(1);
            let steps = this.quotient(instance, divisor);
            this.valu(v_add_u32, &[base, steps])
        })
    }

    /// Exact for every dividend, by a reciprocal of 33 bits whose top one is added separately.
    fn quotient(&mut self, dividend: Operand, divisor: u32) -> Operand {
        if divisor.is_power_of_two() {
            return self.valu(v_lshrrev_b32, &[literal(divisor.ilog2()), dividend]);
        }
        let reciprocal = (1u128 << (33 + divisor.ilog2())).div_ceil(divisor.into());
        let low = self.valu(v_mul_hi_u32, &[dividend, literal(reciprocal as u32)]);
        let rest = self.valu(v_sub_u32, &[dividend, low]);
        let half = self.valu(v_lshrrev_b32, &[literal(1), rest]);
        let mean = self.valu(v_add_u32, &[half, low]);
        self.valu(v_lshrrev_b32, &[literal(divisor.ilog2()), mean])
    }

    fn attribute(&mut self, location: u32, component: u32, ty: TypeId) -> Selected<Operand> {
        if location >= MAX_LOCATIONS {
            return Err(Failure::unsupported(format!("more than {MAX_LOCATIONS} vertex attributes")));
        }
        let channels: Selected<ArrayVec<Operand, 2>> =
            (component..component + words(ty)).map(|channel| self.channel(location, channel, ty)).collect();
        let channels = channels?;
        Ok(match channels[..] {
            [wide] if ty == TypeId::F16 => self.valu(v_cvt_f16_f32, &[wide]),
            [only] => only,
            _ => self.join(&channels),
        })
    }

    /// The attribute that feeds a location, and how many of its 32-bit channels come before that location's.
    fn find_attribute(&self, location: u32, ty: TypeId) -> Option<(VertexAttribute, u32)> {
        let Some(attributes) = &self.ir.job.state.vertex_attributes else {
            let format = match ty.kind() {
                _ if ty.bits() == 64 => 107,
                Scalar::Float => 109,
                Scalar::Signed => 108,
                _ => 107,
            };
            return Some((
                VertexAttribute { location, binding: 0, offset: 16 * location, format, per_instance: false },
                0,
            ));
        };
        let at = |location| attributes.iter().copied().find(|attribute| attribute.location == location);
        at(location)
            .map(|own| (own, 0))
            .or_else(|| Some((at(location.checked_sub(1)?).filter(|_| ty.bits() == 64)?, 4)))
    }

    fn channel(&mut self, location: u32, channel: u32, ty: TypeId) -> Selected<Operand> {
        let missing = if channel != 3 || ty.bits() == 64 {
            literal(0)
        } else if ty.is_float() {
            float(1.0)
        } else {
            literal(1)
        };
        let Some((attribute, before)) = self.find_attribute(location, ty) else { return Ok(missing) };
        let format = AttributeFormat::from_vulkan(attribute.format)
            .filter(|_| attribute.binding < root::MAX_VERTEX_BUFFERS);
        let format = format.ok_or_else(|| {
            Failure::unsupported(format!(
                "the vertex format {} in binding {}",
                attribute.format, attribute.binding
            ))
        })?;
        let (width, mut count) =
            (format.widths[0], format.widths.iter().filter(|&&width| width != 0).count() as u32);
        let mut channel = if format.reversed && channel < 3 { 2 - channel } else { channel + before };
        if channel >= count * (1 + width / 64) {
            return Ok(missing);
        }
        // The hardware has no 64-bit channels, and no three of 8 or 16 bits.
        let mut first_channel = 0;
        if width == 64 || count == 3 && matches!(width, 8 | 16) {
            (first_channel, channel, count) = (channel, 0, 1);
        }
        let is_same =
            |known: &Fetched| (known.location, known.first_channel) == (attribute.location, first_channel);
        let position = self.attributes.iter().position(is_same).unwrap_or_else(|| {
            let data_format = match (width, count) {
                (8, _) => [1, 3, 0, 10][count as usize - 1],
                (16, _) => [2, 5, 0, 12][count as usize - 1],
                (10, _) => 9,
                (11, _) => 6,
                _ => [4, 11, 13, 14][count as usize - 1],
            };
            let number_format = match format.encoding {
                _ if width == 64 => Encoding::Unsigned as u32,
                Encoding::Float => 7,
                other => other as u32,
            };
            let offset = attribute.offset.wrapping_add(first_channel * width.min(32) / 8);
            let inst = self.fetch(attribute, offset, number_format << 4 | data_format);
            self.attributes.push(Fetched {
                location: attribute.location,
                first_channel,
                inst,
                channels_read: 0,
            });
            self.attributes.len() - 1
        });
        let fetched = &mut self.attributes[position];
        fetched.channels_read = fetched.channels_read.max(channel + 1);
        Ok(machine::bare(self.ir.operand(fetched.inst, 0)).part(channel, 1))
    }

    fn fetch(&mut self, attribute: VertexAttribute, offset: u32, format: u32) -> InstId {
        if !self.interface.vertex_attributes.contains(&attribute) {
            self.interface.vertex_attributes.push(attribute);
        }
        let index = self.attribute_index(attribute);
        let descriptor = self.derived_argument(BUFFER_KEYS + attribute.binding, |this| {
            this.root_words(root::VERTEX_BUFFERS + 16 * attribute.binding, 4)
        });
        self.in_prologue(|this| {
            let beyond = offset & !field::BUFFER_OFFSET;
            let base = if beyond == 0 { word(0) } else { this.scalar_register(literal(beyond)) };
            let immediate = format << field::BUFFER_FORMAT_SHIFT | field::BUFFER_IDXEN | (offset - beyond);
            let result = this.fresh(file::LANE, 4).written();
            let fetch = this.put(tbuffer_load_format_xyzw, immediate, &[result, index, descriptor, base]);
            this.ir.operation[fetch].flags = Flags::READ_ONLY;
            fetch
        })
    }

    pub(super) fn trim_attribute_fetches(&mut self) {
        for &Fetched { inst, channels_read, .. } in &self.attributes {
            self.ir.operation[inst].op = nth_after(tbuffer_load_format_x, channels_read - 1);
            self.ir.operands_mut(inst)[0].width = channels_read as u8;
            let result = self.ir.argument(inst, 0);
            self.ir.typed[result].0 = TypeId::registers(file::LANE, channels_read);
        }
    }

    fn barycentrics(&mut self, leaf: &Leaf, spot: u32) -> [Operand; 2] {
        let kind = if leaf.attributes.contains(Attributes::NO_PERSPECTIVE) {
            pixel_input::LINEAR
        } else {
            pixel_input::PERSPECTIVE
        };
        let pair = self.pixel_argument(kind + spot);
        self.split(pair)
    }

    fn interpolated(&mut self, leaf: &Leaf, barycentrics: Option<[Operand; 2]>) -> Selected<Operand> {
        let found = leaf
            .port
            .varying()
            .filter(|_| !leaf.attributes.contains(Attributes::PER_VERTEX) && !leaf.ty.is_bool());
        let (varying, component) =
            found.ok_or_else(|| Failure::unsupported("per-vertex or boolean fragment inputs"))?;
        if varying == Varying::PrimitiveId && self.ir.job.state.lacks_primitive_id {
            return Err(Failure::unsupported(
                "the built-in PrimitiveId without a geometry or tessellation stage",
            ));
        }
        let place = self.parameter(varying)? << 2 | component;
        self.require_primitive_mask();
        let result = self.fresh(file::LANE, words(leaf.ty));
        if leaf.attributes.contains(Attributes::FLAT) || !leaf.ty.is_float() || leaf.ty.bits() == 64 {
            (0..words(leaf.ty)).for_each(|half| {
                _ = self.put(v_interp_mov_f32, place | half, &[result.part(half, 1).written()])
            });
        } else {
            let spot = match leaf.attributes {
                own if own.contains(Attributes::SAMPLE) || self.ir.job.state.sample_shading => {
                    pixel_input::SAMPLE
                }
                own if own.contains(Attributes::CENTROID) => pixel_input::CENTROID,
                _ => pixel_input::CENTER,
            };
            let [i, j] = barycentrics.unwrap_or_else(|| self.barycentrics(leaf, spot));
            self.put(
                interpolate,
                place,
                &[result.with_modifiers(Modifiers::WRITTEN | Modifiers::EARLY), i, j],
            );
        }
        Ok(if leaf.ty == TypeId::F16 { self.valu(v_cvt_f16_f32, &[result]) } else { result })
    }

    pub(super) fn interpolate_at(&mut self, inst: InstId) -> Selected<Operand> {
        let leaf = self.leaf(inst)?;
        let offset = match self.ir.operands(inst).len() {
            _ if self.ir.shader.stage != Stage::Fragment => {
                return Err(Failure::invalid("interpolation outside a fragment shader"));
            }
            3 => {
                let centroid = self.barycentrics(&leaf, pixel_input::CENTROID);
                return self.interpolated(&leaf, Some(centroid));
            }
            4 => {
                let sample = self.source(inst, 3);
                let position = self.sample_position(sample);
                self.split(position).map(|axis| self.valu(v_add_f32, &[axis, float(-0.5)]))
            }
            _ if self.ir.ty(self.ir.argument(inst, 3)) != TypeId::F32 => return Err(self.unsupported(inst)),
            _ => [self.source(inst, 3), self.source(inst, 4)],
        };
        let center = self.barycentrics(&leaf, pixel_input::CENTER);
        let moved = [0, 1].map(|coordinate| {
            (0..2).fold(center[coordinate], |sum, axis| {
                let slope = self.barycentric_slope(&leaf, coordinate, axis);
                self.multiply_add([slope, offset[axis], sum], Scaling::default())
            })
        });
        self.interpolated(&leaf, Some(moved))
    }

    /// Made in the prologue, since interpolation is defined even where a branch has split the quad.
    fn barycentric_slope(&mut self, leaf: &Leaf, coordinate: usize, axis: usize) -> Operand {
        let is_linear = leaf.attributes.contains(Attributes::NO_PERSPECTIVE);
        self.derived_argument(u32::from(is_linear) << 2 | (coordinate << 1 | axis) as u32, |this| {
            let center = this.barycentrics(leaf, pixel_input::CENTER)[coordinate];
            this.quad_difference(v_sub_f32, center, [0; 4], [1 + axis as u32; 4])
        })
    }
}
