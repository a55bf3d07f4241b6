//! A fragment shader's arguments, and interpolation.

use shoal_components::{Attributes, Failure, Flags, InstId, Modes, Op, Operand, Stage, TypeId};
use spirv::BuiltIn;

use super::inputs::sample_position;
use super::outputs::parameter;
use crate::amd::abi::{Interface, Varying, root, sgpr};
use crate::amd::builder::{Argument, Builder, Located, Scaling, words};
use crate::amd::chips::Generation;
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{M0, VECTOR, float, literal, modified};
use crate::amd::select::conditions::{choose, compare_words};
use crate::amd::select::floats::{multiply_add, quad_difference, quad_permutation};
use crate::amd::select::integers::{Sign, field};
use crate::amd::select::subgroup::lane_number;
use crate::selection::Selected;
use crate::selection::ports::{Delivery, Leaf, Port, find_leaf};

/// The bits of `SPI_PS_INPUT_ENA` that Shoal uses.
pub mod pixel_input {
    pub const PERSPECTIVE: u32 = 0;
    pub const LINEAR: u32 = 4;
    /// These three add to the two above.
    pub const SAMPLE: u32 = 0;
    pub const CENTER: u32 = 1;
    pub const CENTROID: u32 = 2;
    pub const POSITION: u32 = 8;
    pub const FRONT_FACE: u32 = 12;
    pub const ANCILLARY: u32 = 13;
    pub const COVERAGE: u32 = 14;
}

#[derive(Default)]
pub struct Pixel {
    /// The bits of [`pixel_input`].
    enabled: u32,
    varyings: std::vec::Vec<(Varying, Delivery)>,
    sets_m0: bool,
    /// The restores of M0, which go if nothing interpolates.
    restores: std::vec::Vec<InstId>,
}

impl Pixel {
    pub fn pixel_argument(&mut self, b: &mut Builder, bit: u32) -> Operand {
        self.enabled |= 1 << bit;
        b.argument(Argument::Vector(bit), VECTOR, if bit < pixel_input::POSITION { 2 } else { 1 }, 0)
    }

    pub fn require_primitive_mask(&mut self, b: &mut Builder) {
        if !std::mem::replace(&mut self.sets_m0, true) {
            let mask = b.scalar_argument(sgpr::FRAGMENT_PRIMITIVE_MASK, 1);
            b.in_prologue(|b| b.salu_to(M0, s_mov_b32, &[mask]));
        }
    }

    /// Indexing overwrites M0, which interpolation needs.
    pub fn restore_primitive_mask(&mut self, b: &mut Builder) {
        if b.ir.shader.stage == Stage::Fragment {
            let mask = b.scalar_argument(sgpr::FRAGMENT_PRIMITIVE_MASK, 1);
            let restore = b.put(s_mov_b32, 0, &[M0.written(), mask]);
            self.restores.push(restore);
        }
    }

    pub fn finish(mut self, b: &mut Builder, interface: &mut Interface) {
        use pixel_input::{CENTER, PERSPECTIVE, POSITION};
        if !self.sets_m0 {
            self.restores.iter().for_each(|&restore| b.ir.remove(restore));
        }
        let enabled = &mut self.enabled;
        // The hardware insists on some barycentrics, and on perspective ones with the position's w.
        if *enabled & 0x7f == 0 || *enabled >> (POSITION + 3) & 1 == 1 && *enabled & 0xf == 0 {
            *enabled |= 1 << (PERSPECTIVE + CENTER);
        }
        let registers = |bits: u32| bits.count_ones() + (bits & ((1 << POSITION) - 1)).count_ones();
        b.renumber_vector_arguments(|bit| registers(*enabled & ((1 << bit) - 1)));
        (interface.vgprs, interface.fragment_inputs) = (registers(*enabled), *enabled);
        for (number, (varying, delivery)) in self.varyings.into_iter().enumerate() {
            interface.varyings.push(varying);
            interface.flat_varyings |= u32::from(delivery == Delivery::Flat) << number;
            interface.per_vertex_varyings |= u32::from(delivery == Delivery::PerVertex) << number;
        }
    }

    pub fn sample_number(&mut self, b: &mut Builder) -> Operand {
        let ancillary = self.pixel_argument(b, pixel_input::ANCILLARY);
        field(b, ancillary, 8, 4, Sign::Unsigned).operand
    }

    /// The register holds the whole pixel's coverage.
    pub fn sample_mask(&mut self, b: &mut Builder) -> Operand {
        let coverage = self.pixel_argument(b, pixel_input::COVERAGE);
        if !b.ir.shader.modes.contains(Modes::SAMPLE_SHADING) {
            return coverage;
        }
        let sample = self.sample_number(b);
        let own = b.valu(v_lshlrev_b32, &[sample, literal(1)]);
        b.valu(v_and_b32, &[own, coverage])
    }

    /// The register has two bits for each axis, which are 1 for two pixels.
    pub fn shading_rate(&mut self, b: &mut Builder) -> Operand {
        let ancillary = self.pixel_argument(b, pixel_input::ANCILLARY);
        let [across, down] = [(2, 4), (4, 1)].map(|(shift, flag)| {
            let rate = field(b, ancillary, shift, 2, Sign::Unsigned).operand;
            let is_coarse = compare_words(b, Op::IEq, rate, literal(1));
            choose(b, is_coarse, literal(flag), literal(0))
        });
        b.valu(v_or_b32, &[across, down])
    }

    pub fn layer<'b>(&mut self, b: &mut Builder<'b, '_>) -> Located<'b> {
        let ancillary = self.pixel_argument(b, pixel_input::ANCILLARY);
        field(b, ancillary, 16, 13, Sign::Unsigned)
    }

    /// Where input attachments are read. Under multiview the fragment's own layer is its view's or 0, and
    /// otherwise the view is 0.
    pub fn attachment_layer(&mut self, b: &mut Builder) -> Operand {
        let (layer, view) = (self.layer(b).operand, b.root_words(root::VIEW_INDEX, 1));
        b.valu(v_or_b32, &[view, layer])
    }

    fn barycentrics(&mut self, b: &mut Builder, leaf: &Leaf, spot: u32) -> [Operand; 2] {
        let kind = if is_linear(leaf) { pixel_input::LINEAR } else { pixel_input::PERSPECTIVE };
        let pair = self.pixel_argument(b, kind + spot);
        b.split(pair)
    }

    fn own_barycentrics(&mut self, b: &mut Builder, leaf: &Leaf) -> [Operand; 2] {
        let spot = match leaf.attributes {
            own if own.contains(Attributes::SAMPLE) || b.ir.job.state.sample_shading => pixel_input::SAMPLE,
            own if own.contains(Attributes::CENTROID) => pixel_input::CENTROID,
            _ => pixel_input::CENTER,
        };
        self.barycentrics(b, leaf, spot)
    }

    pub fn interpolated(
        &mut self,
        b: &mut Builder,
        leaf: &Leaf,
        barycentrics: Option<[Operand; 2]>,
    ) -> Selected<Operand> {
        if let Port::BuiltIn(BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR, vertex, _) = leaf.port {
            let pair = barycentrics.unwrap_or_else(|| self.own_barycentrics(b, leaf));
            return weight_of_vertex(b, pair, vertex);
        }
        let found = leaf.port.linked(b.ir).and_then(Port::varying).filter(|_| !leaf.ty.is_bool());
        let (varying, component) = found.ok_or_else(|| Failure::unsupported("boolean fragment inputs"))?;
        if leaf.delivery() == Delivery::PerVertex && (!b.wave.is_since(Generation::Rdna2) || leaf.vertex > 2)
        {
            return Err(Failure::unsupported("per-vertex fragment inputs"));
        }
        if varying == Varying::PrimitiveId && b.ir.job.state.lacks_primitive_id {
            return Err(Failure::unsupported(
                "the built-in PrimitiveId without a geometry or tessellation stage",
            ));
        }
        let place = parameter(&mut self.varyings, (varying, leaf.delivery()))? << 2 | component;
        self.require_primitive_mask(b);
        let result = b.fresh(VECTOR, words(leaf.ty));
        if leaf.delivery() == Delivery::Interpolated {
            let pair = barycentrics.unwrap_or_else(|| self.own_barycentrics(b, leaf));
            smooth_parameter(b, result, place, pair);
        } else {
            (0..words(leaf.ty))
                .for_each(|half| flat_parameter(b, result.part(half, 1), place | half, leaf.vertex));
        }
        Ok(if leaf.ty == TypeId::F16 { b.valu(v_cvt_f16_f32, &[result]) } else { result })
    }

    pub fn interpolate_at(&mut self, b: &mut Builder, inst: InstId) -> Selected<Operand> {
        let leaf = find_leaf(b.ir, inst)?;
        let offset = match b.ir.operands(inst).len() {
            _ if b.ir.shader.stage != Stage::Fragment => {
                return Err(Failure::invalid("interpolation outside a fragment shader"));
            }
            3 => {
                let centroid = self.barycentrics(b, &leaf, pixel_input::CENTROID);
                return self.interpolated(b, &leaf, Some(centroid));
            }
            4 => {
                let sample = b.source(inst, 3);
                let position = sample_position(b, sample);
                b.split(position).map(|axis| b.valu(v_add_f32, &[axis, float(-0.5)]))
            }
            _ if b.ir.ty(b.ir.argument(inst, 3)) != TypeId::F32 => return Err(b.unsupported(inst)),
            _ => [b.source(inst, 3), b.source(inst, 4)],
        };
        let center = self.barycentrics(b, &leaf, pixel_input::CENTER);
        let moved = [0, 1].map(|coordinate| {
            (0..2).fold(center[coordinate], |sum, axis| {
                let slope = self.barycentric_slope(b, &leaf, coordinate, axis);
                multiply_add(b, [slope, offset[axis], sum], Scaling::default())
            })
        });
        self.interpolated(b, &leaf, Some(moved))
    }

    /// Made in the prologue, since interpolation is defined even where a branch has split the quad.
    fn barycentric_slope(&mut self, b: &mut Builder, leaf: &Leaf, coordinate: usize, axis: usize) -> Operand {
        b.derived_argument(
            Argument::Slope(u32::from(is_linear(leaf)) << 2 | (coordinate << 1 | axis) as u32),
            |b| {
                let center = self.barycentrics(b, leaf, pixel_input::CENTER)[coordinate];
                quad_difference(b, v_sub_f32, center, [0; 4], [1 + axis as u32; 4])
            },
        )
    }
}

fn is_linear(leaf: &Leaf) -> bool {
    leaf.attributes.contains(Attributes::NO_PERSPECTIVE)
        || matches!(leaf.port, Port::BuiltIn(BuiltIn::BaryCoordNoPerspKHR, ..))
}

/// The hardware may have turned a triangle, and tells for each quad where its first vertex went.
fn weight_of_vertex(b: &mut Builder, [i, j]: [Operand; 2], vertex: u32) -> Selected<Operand> {
    if !b.wave.is_since(Generation::Rdna2) || vertex > 2 {
        return Err(Failure::unsupported("barycentric coordinates"));
    }
    let turns = b.derived_argument(Argument::TriangleTurns, |b| {
        let (all, lane) = (b.scalar_argument(sgpr::FRAGMENT_PROVOKING_VERTICES, 1), lane_number(b));
        let quad = b.valu(v_lshrrev_b32, &[literal(2), lane]);
        let shift = b.valu(v_lshlrev_b32, &[literal(1), quad]);
        b.valu(v_bfe_u32, &[all, shift, literal(2)])
    });
    let (along, corners) = (b.valu(v_add_f32, &[i, j]), b.root_words(root::PRIMITIVE_VERTICES, 1));
    let weights = [b.valu(v_sub_f32, &[float(1.0), along]), i, j];
    let vertex = vertex as usize;
    let others = [
        (turns, 1, weights[(vertex + 1) % 3]),
        (turns, 2, weights[(vertex + 2) % 3]),
        (corners, 2, [weights[0], along, float(0.0)][vertex]),
        (corners, 1, float(if vertex == 0 { 1.0 } else { 0.0 })),
    ];
    Ok(others.into_iter().fold(weights[vertex], |weight, (number, case, other)| {
        let is_case = compare_words(b, Op::IEq, number, literal(case));
        choose(b, is_case, other, weight)
    }))
}

/// RDNA3 loads a parameter's three values into each quad, inactive lanes too. Where those lanes may hold other
/// values it takes a register of its own, and it is never spilled, since that would keep only the active ones.
fn load_parameter(b: &mut Builder, place: u32) -> Operand {
    let values = if b.has_all_lanes() { b.fresh(VECTOR, 1) } else { b.whole_wave(0, 1) };
    if values.is_value() {
        b.pin(values);
    }
    let load = b.put(lds_param_load, place, &[values.written()]);
    b.ir.operation[load].flags = Flags::READ_ONLY;
    values
}

fn flat_parameter(b: &mut Builder, result: Operand, place: u32, vertex: u32) {
    if b.wave.is_since(Generation::Rdna3) {
        let values = load_parameter(b, place);
        b.put(
            v_mov_b32,
            field::DPP | field::DPP_BOUND | field::DPP_INACTIVE | quad_permutation([vertex; 4]),
            &[result.written(), values],
        );
    } else {
        b.put(v_interp_mov_f32, place | vertex << field::VERTEX_SHIFT, &[result.written()]);
    }
}

fn smooth_parameter(b: &mut Builder, result: Operand, place: u32, [i, j]: [Operand; 2]) {
    if b.wave.is_since(Generation::Rdna3) {
        let (values, partial, no_wait) =
            (load_parameter(b, place), b.fresh(VECTOR, 1), b.wave.chip.wait_limits[1]);
        b.put(v_interp_p10_f32, no_wait, &[partial.written(), values, i, values]);
        b.put(v_interp_p2_f32_inreg, no_wait, &[result.written(), values, j, partial]);
    } else {
        b.put(v_interp_p1_f32, place, &[result.written(), i]);
        b.put(v_interp_p2_f32, place, &[modified(result), j]);
    }
}
