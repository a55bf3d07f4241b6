//! Fills a subgroup's input variables before it runs, and reads its outputs afterwards.

use shoal_components::pipeline_state::Packing;
use shoal_components::{Attributes, InstId, Modes, Op, ReadIr, Stage, TypeId, float_bits};
use spirv::BuiltIn;

use super::Stop;
use super::cell::{Cell, Doubt};
use super::estimate::{Estimate, ulp};
use super::interface::{Port, Role};
use super::machine::{Machine, Mask};
use super::observation::Outputs;
use crate::reference::environment::{
    AttributeFormat, Blend, Encoding, Fragments, Output, SUBGROUP_SIZE, Spot, Varying, Vertices, Work,
    read_scalar,
};

impl Machine<'_, '_> {
    pub(super) fn provide_inputs(&mut self) -> Result<(), Stop> {
        let ir = self.ir;
        let is_bare = |variable| ir.producer(variable).is_some_and(|inst| ir.operands(inst).is_empty());
        for lane in 0..self.subgroup.width {
            if let Work::Fragment(fragments) = &self.launch.work {
                self.subgroup.helpers |=
                    Mask::from(fragments.coverage(self.subgroup.first + lane) == 0) << lane;
            }
            for port in self.program.outputs.iter().filter(|port| is_bare(port.variable)) {
                self.store(self.place(port.variable, lane), port.leaf, lane, unwritten(port))?;
            }
            for port in &self.program.inputs {
                // An input that the interpreter lacks matters only if the shader uses it.
                let cell = self.input(port, lane).unwrap_or(Cell::undefined(port.leaf.ty));
                self.store(self.place(port.variable, lane), port.leaf, lane, cell)?;
            }
        }
        Ok(())
    }

    fn input(&self, port: &Port, lane: usize) -> Option<Cell> {
        let invocation = self.subgroup.first + lane;
        if let Role::BuiltIn(builtin, index) = port.role
            && let Some(word) = self.common_builtin(builtin, index as usize, lane)
        {
            return Some(Cell::word(word));
        }
        match &self.launch.work {
            Work::Compute(_) => None,
            Work::Vertex(vertices) => self.vertex_input(vertices, port, invocation),
            Work::Fragment(fragments) => {
                let has = |attribute| port.attributes.contains(attribute);
                let spot = if has(Attributes::CENTROID) { Spot::Centroid } else { Spot::Center };
                let per_sample = has(Attributes::SAMPLE) || self.ir.job.state.sample_shading;
                self.fragment_input(fragments, port, lane, if per_sample { Spot::OwnSample } else { spot })
            }
        }
    }

    fn common_builtin(&self, builtin: BuiltIn, index: usize, lane: usize) -> Option<u32> {
        let (size, number) =
            (self.ir.shader.workgroup_size.map(|side| side.max(1)), (self.subgroup.first + lane) as u32);
        let (x, row) = if self.ir.shader.modes.contains(Modes::DERIVATIVE_QUADS) {
            let (quad, across) = (number / 4, size[0].div_ceil(2));
            (quad % across * 2 + number % 2, quad / across * 2 + number / 2 % 2)
        } else {
            (number % size[0], number / size[0])
        };
        let local = [x, row % size[1], row / size[1]];
        let (own, below): (Mask, Mask) = (1 << lane, (1 << lane) - 1);
        let lanes = Mask::MAX >> (SUBGROUP_SIZE - self.subgroup_size);
        let word_of = |mask: Mask| (mask & lanes).checked_shr(32 * index as u32).unwrap_or(0) as u32;
        Some(match (builtin, &self.launch.work) {
            (BuiltIn::NumWorkgroups, Work::Compute(counts)) => *counts.get(index)?,
            (BuiltIn::WorkgroupSize, _) => *size.get(index)?,
            (BuiltIn::WorkgroupId, _) => *self.workgroup.get(index)?,
            (BuiltIn::LocalInvocationId, _) => *local.get(index)?,
            (BuiltIn::GlobalInvocationId, _) => {
                self.workgroup.get(index)?.wrapping_mul(size[index]).wrapping_add(local[index])
            }
            (BuiltIn::LocalInvocationIndex, _) => row * size[0] + x,
            (BuiltIn::NumSubgroups, _) => size.iter().product::<u32>().div_ceil(self.subgroup_size as u32),
            (BuiltIn::SubgroupId, _) => number / self.subgroup_size as u32,
            (BuiltIn::SubgroupSize, _) => self.subgroup_size as u32,
            (BuiltIn::SubgroupLocalInvocationId, _) => lane as u32,
            (BuiltIn::SubgroupEqMask, _) => word_of(own),
            (BuiltIn::SubgroupGeMask, _) => word_of(!below),
            (BuiltIn::SubgroupGtMask, _) => word_of(!(below | own)),
            (BuiltIn::SubgroupLeMask, _) => word_of(below | own),
            (BuiltIn::SubgroupLtMask, _) => word_of(below),
            (BuiltIn::ViewIndex, _) => self.launch.view_index,
            (BuiltIn::DeviceIndex, _) => 0,
            _ => return None,
        })
    }

    fn vertex_input(&self, vertices: &Vertices, port: &Port, invocation: usize) -> Option<Cell> {
        let (vertex, instance) = vertices.numbers(invocation);
        let (vertex_index, instance_index) =
            (vertex + vertices.base_vertex, instance + vertices.base_instance);
        let (location, component) = match port.role {
            Role::Location { location, component } => (location, component),
            Role::BuiltIn(builtin, _) => {
                return Some(Cell::word(match builtin {
                    BuiltIn::VertexIndex | BuiltIn::VertexId => vertex_index,
                    BuiltIn::InstanceIndex => instance_index,
                    BuiltIn::InstanceId => instance,
                    BuiltIn::BaseVertex => vertices.base_vertex,
                    BuiltIn::BaseInstance => vertices.base_instance,
                    BuiltIn::DrawIndex => vertices.draw_index,
                    _ => return None,
                }));
            }
        };
        let ty = port.leaf.ty;
        let at = |location| vertices.attributes.iter().find(|attribute| attribute.location == location);
        // The second half of a wide 64-bit vector has a location, but no attribute of its own.
        let (attribute, component) = match at(location) {
            None if ty.bits() == 64 => (at(location.checked_sub(1)?)?, component + 4),
            attribute => (attribute?, component),
        };
        let (format, source) =
            (AttributeFormat::from_vulkan(attribute.format)?, vertices.buffers.get(&attribute.binding)?);
        let divisor = self.ir.job.state.divisors.get(&attribute.binding).map_or(1, |&divisor| divisor);
        let steps = instance.checked_div(divisor).unwrap_or(0);
        let index = if attribute.per_instance { vertices.base_instance + steps } else { vertex_index };
        let start = index as usize * source.stride as usize + attribute.offset as usize;
        let element = self.launch.memory.bytes(source.buffer).get(start..)?;
        if ty.bits() == 64 {
            return read_scalar(element, 4 * component as usize, 8).map(Cell::exact);
        }
        let cell = Cell::exact(format.decode(element)[component as usize]);
        let is_rounded = matches!(format.encoding, Encoding::UnsignedNormalized | Encoding::SignedNormalized);
        let cell = if is_rounded { cell.with_error(ulp(cell.float(TypeId::F32), 32)) } else { cell };
        Some(cell.resized(TypeId::scalar(ty.kind(), 32), ty))
    }

    fn fragment_input(&self, fragments: &Fragments, port: &Port, lane: usize, spot: Spot) -> Option<Cell> {
        let invocation = self.subgroup.first + lane;
        let (primitive, quad, ty) =
            (fragments.primitive(invocation), fragments.quad(invocation), port.leaf.ty);
        let float = |number: f32| Cell::word(number.to_bits());
        let (varying, component) = match port.role {
            Role::Location { location, component } => (Varying::Location(location), component),
            Role::BuiltIn(BuiltIn::PrimitiveId, _) => (Varying::PrimitiveId, 0),
            Role::BuiltIn(BuiltIn::Layer, _) => (Varying::Layer, 0),
            Role::BuiltIn(BuiltIn::ViewportIndex, _) => (Varying::ViewportIndex, 0),
            Role::BuiltIn(BuiltIn::PointCoord, index) => (Varying::PointCoord, index),
            Role::BuiltIn(BuiltIn::ClipDistance, index) => (Varying::clip_distance(index), index % 4),
            Role::BuiltIn(BuiltIn::CullDistance, index) => (Varying::cull_distance(index), index % 4),
            Role::BuiltIn(builtin, index) => {
                let (index, coordinates) = (index as usize, fragments.coordinates(invocation));
                return Some(match builtin {
                    BuiltIn::FragCoord if index == 3 => {
                        (Estimate::single(1.0) / Estimate::single(coordinates[3])).cell()
                    }
                    BuiltIn::FragCoord if index < 2 && self.ir.shader.pixel_center_integer => {
                        float(coordinates[index] - 0.5)
                    }
                    BuiltIn::FragCoord => float(*coordinates.get(index)?),
                    BuiltIn::FrontFacing => Cell::truth(primitive.front_facing),
                    BuiltIn::HelperInvocation => Cell::truth(fragments.coverage(invocation) == 0),
                    BuiltIn::ShadingRateKHR => {
                        Cell::word(4 * u32::from(primitive.is_coarse[0]) + u32::from(primitive.is_coarse[1]))
                    }
                    BuiltIn::SampleId => Cell::word(quad.sample),
                    BuiltIn::SamplePosition => {
                        float(*fragments.sample_positions[quad.sample as usize % 16].get(index)?)
                    }
                    BuiltIn::SampleMask if index > 0 => Cell::word(0),
                    BuiltIn::SampleMask if self.ir.shader.modes.contains(Modes::SAMPLE_SHADING) => {
                        Cell::word(fragments.coverage(invocation) & 1 << (quad.sample % 16))
                    }
                    BuiltIn::SampleMask => Cell::word(fragments.coverage(invocation)),
                    BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => {
                        let blend =
                            if builtin == BuiltIn::BaryCoordKHR { Blend::Perspective } else { Blend::Linear };
                        // The hardware may hand over any two of the three.
                        let weight = |weight| Estimate::single(weight).widened(8.0 * f64::from(f32::EPSILON));
                        let [i, j] = fragments.barycentrics(invocation, blend, spot).map(weight);
                        [Estimate::single(1.0) - i - j, i, j].get(index)?.cell()
                    }
                    _ => return None,
                });
            }
        };
        let vertices = primitive.varyings.get(&varying).copied().unwrap_or_default();
        let word =
            |vertex: usize, component: u32| vertices[vertex].get(component as usize).copied().unwrap_or(0);
        let cell = if ty.bits() == 64 {
            let [low, high] = [component, component + 1].map(|half| u64::from(word(port.vertex, half)));
            return Some(Cell::exact(high << 32 | low));
        } else if !ty.is_float() || port.attributes.intersects(Attributes::FLAT | Attributes::PER_VERTEX) {
            Cell::word(word(port.vertex, component))
        } else {
            let [first, second, third] =
                [0, 1, 2].map(|vertex| Estimate::single(f32::from_bits(word(vertex, component))));
            let is_linear = port.attributes.contains(Attributes::NO_PERSPECTIVE);
            // Barycentrics elsewhere in the pixel are made from differences of rounded ones.
            let error = if matches!(spot, Spot::Sample(_) | Spot::Offset(_)) { 8.0 } else { 1.0 }
                * f64::from(f32::EPSILON);
            let [i, j] = fragments
                .barycentrics(invocation, if is_linear { Blend::Linear } else { Blend::Perspective }, spot)
                .map(|weight| Estimate::single(weight).widened(error));
            (first + i * (second - first) + j * (third - first)).cell()
        };
        Some(cell.resized(TypeId::scalar(ty.kind(), 32), ty))
    }

    pub(super) fn interpolate(&self, inst: InstId, lane: usize, out: &mut Vec<Cell>) -> Result<(), Stop> {
        let Work::Fragment(fragments) = &self.launch.work else {
            return Err(Stop::unsupported("interpolation outside a fragment shader"));
        };
        let (place, first_extra) = match self.ir.op(inst) {
            Op::InterpolateAt => (self.scalar_place(inst, lane), 3),
            _ => (self.place(self.ir.argument(inst, 0), lane), 1),
        };
        let extras = self.ir.operands(inst)[first_extra..].iter().flat_map(|&operand| {
            (0..self.ir.ty(operand.value()).lanes() as usize).map(move |component| (operand, component))
        });
        let extras: Vec<_> =
            extras.map(|(operand, component)| self.argument(operand, lane, component)).collect();
        let spot = match extras[..] {
            [] => Spot::Centroid,
            [sample] => Spot::Sample(sample.cell.bits as u32),
            [x, y, ..] => Spot::Offset([x, y].map(|along| along.cell.float(along.ty) as f32)),
        };
        let doubt = extras.iter().map(|extra| extra.cell.doubt).fold(place.doubt, Doubt::max);
        let is_first = |port: &&Port| {
            self.place(port.variable, lane).region == place.region
                && u64::from(port.leaf.offset) == place.offset
        };
        let ports = self.program.inputs.iter().skip_while(|port| !is_first(port));
        for port in ports.take(self.ir.result_type(inst).lanes() as usize) {
            let cell = self.fragment_input(fragments, port, lane, spot).unwrap_or(Cell::UNDEFINED);
            // No input changes by more than 1 across a pixel of a seeded launch.
            let error = extras.iter().map(|extra| extra.cell.error).sum::<f32>() + cell.error;
            out.push(cell.with_error(error.into()).doubted(doubt));
        }
        Ok(())
    }

    pub(super) fn collect_outputs(&mut self) -> Result<(), Stop> {
        for lane in 0..self.subgroup.width {
            let discarded = (self.subgroup.killed | self.subgroup.helpers) >> lane & 1 != 0;
            let mut outputs = Outputs { cells: Vec::new(), discarded, strayed: self.subgroup.strayed[lane] };
            for port in self.program.outputs.iter().filter(|_| !discarded) {
                let cell = self.load(self.place(port.variable, lane), port.leaf, lane)?;
                if cell != unwritten(port) {
                    add_output(&mut outputs, port, cell);
                }
            }
            outputs.cells.retain_mut(|(output, cell, is_float)| hand_on(self.ir, *output, cell, *is_float));
            if self.ir.job.state.is_multiview && outputs.cells.iter().all(|own| own.0 != Output::Layer) {
                outputs.cells.push((Output::Layer, Cell::word(self.launch.view_index), false));
            }
            self.outputs.push(outputs);
        }
        Ok(())
    }
}

/// What an output starts as. Writing some components of a vector often stores the others back as they
/// were, so it is told from other undefined values by its bits.
fn unwritten(port: &Port) -> Cell {
    let undefined = Cell::undefined(port.leaf.ty);
    Cell { bits: undefined.bits ^ 1, ..undefined }
}

fn add_output(outputs: &mut Outputs, port: &Port, cell: Cell) {
    let ty = port.leaf.ty;
    let output = match port.role {
        Role::Location { location, component } if ty.bits() == 64 => {
            for half in 0..2 {
                let word = Cell::word((cell.bits >> (32 * half)) as u32).doubted(cell.bit_doubt());
                outputs.cells.push((Output::Location { location, component: component + half }, word, false));
            }
            return;
        }
        Role::Location { location, component } => Output::Location { location, component },
        Role::BuiltIn(BuiltIn::Position, index) => Output::Position(index),
        Role::BuiltIn(BuiltIn::PointSize, _) => Output::PointSize,
        Role::BuiltIn(BuiltIn::Layer, _) => Output::Layer,
        Role::BuiltIn(BuiltIn::ViewportIndex, _) => Output::ViewportIndex,
        Role::BuiltIn(BuiltIn::ClipDistance, index) => Output::ClipDistance(index),
        Role::BuiltIn(BuiltIn::CullDistance, index) => Output::CullDistance(index),
        Role::BuiltIn(BuiltIn::FragDepth, _) => Output::Depth,
        Role::BuiltIn(BuiltIn::FragStencilRefEXT, _) => Output::Stencil,
        Role::BuiltIn(BuiltIn::SampleMask, 0) => Output::SampleMask,
        Role::BuiltIn(BuiltIn::PrimitiveShadingRateKHR, _) => {
            let coarse = |(axis, bits): (u32, u64)| {
                (Output::Coarse(axis), Cell::truth(cell.bits & bits != 0).doubted(cell.bit_doubt()), false)
            };
            return outputs.cells.extend([(0, 12), (1, 3)].map(coarse));
        }
        Role::BuiltIn(..) => return,
    };
    let mut cell = cell.resized(ty, TypeId::scalar(ty.kind(), 32));
    // Both travel in 16 bits, and no device has more of either.
    if matches!(output, Output::Layer | Output::ViewportIndex) && cell.bits > 0xffff {
        cell = cell.doubted(Doubt::Range);
    }
    outputs.cells.push((output, cell, ty.is_float()));
}

/// Whether anything takes an output. A colour becomes what its attachment can tell apart.
fn hand_on(ir: &ReadIr, output: Output, cell: &mut Cell, is_float: bool) -> bool {
    let Output::Location { location, component } = output else { return true };
    let state = &ir.job.state;
    let Some(attachments) = &state.attachments else {
        let number = location.saturating_mul(4).saturating_add(component);
        return ir.shader.stage != Stage::Vertex
            || state.link.as_ref().is_none_or(|link| link.contains_key(&number));
    };
    let attachment = attachments.get(location as usize).copied().unwrap_or_default();
    let (number, error) = (cell.float(TypeId::F32), f64::from(cell.error));
    let normalized = |least: f64| {
        let clamped = Cell { bits: float_bits(number.clamp(least, 1.0), 32), ..*cell };
        clamped.with_error(error.min(2.0) + 1.0 / 32_767.0)
    };
    *cell = match attachment.packing {
        Packing::Whole | Packing::Red | Packing::RedGreen | Packing::RedAlpha => *cell,
        Packing::Half if is_float && number.abs() + error <= 65_504.0 => {
            cell.with_error(error + ulp(number, 16))
        }
        Packing::UnsignedNormalized if is_float && !number.is_nan() => normalized(0.0),
        Packing::SignedNormalized if is_float && !number.is_nan() => normalized(-1.0),
        Packing::Unsigned if !is_float && u16::try_from(cell.bits).is_ok() => *cell,
        Packing::Signed if !is_float && i16::try_from(cell.bits as i32).is_ok() => *cell,
        _ => cell.doubted(Doubt::Range),
    };
    attachment.needs(component)
}
