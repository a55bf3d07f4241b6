//! Built-ins and interpolated inputs.

use spirv::BuiltIn;

use super::abi::{Varying, root, sgpr};
use super::launch::pixel_input;
use super::machine::Scaling;
use super::ports::{Leaf, Port};
use super::*;
use crate::amd::lower::LANES;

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
