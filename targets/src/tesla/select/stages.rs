//! A shader's start and end, its built-ins, and a fragment shader's inputs and outputs.

use shoal_components::{Attributes, Failure, InstId, Modes, Operand, Stage};
use spirv::BuiltIn;

use super::Selector;
use super::build::{float, literal};
use super::integers::Bounds;
use super::resources::enter;
use crate::selection::Selected;
use crate::selection::ports::{Delivery, Leaf, Port, find_leaf};
use crate::tesla::abi::{
    self, Compute, ConstantBuffer, DriverValue, Fragment, Input, Interface, Interpolation, ProgramType,
    Varying,
};
use crate::tesla::isa::{Form, Opcode, Predicate, constant};

/// Where in its pixel an input is interpolated.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spot {
    Center,
    /// Or the sample, in a shader that runs for each.
    Centroid,
}

#[derive(Default)]
pub struct Stages {
    /// What `$r0` held at a compute shader's start.
    local_ids: Operand,
    fragment: Fragment,
    /// By [`Spot`].
    clip_w: [Option<Operand>; 2],
    outputs: Vec<(Port, Operand)>,
}

fn unknown(builtin: BuiltIn) -> Failure {
    Failure::unsupported(format!("the built-in {builtin:?}"))
}

impl Selector<'_, '_> {
    pub(super) fn start(&mut self) -> Selected {
        let (size, invocations) = (self.ir.shader.workgroup_size, self.ir.shader.invocations());
        if self.ir.shader.stage == Stage::Fragment {
            self.stages.fragment.per_sample =
                self.ir.job.state.sample_shading || self.ir.shader.modes.contains(Modes::SAMPLE_SHADING);
            return Ok(());
        }
        if !(1..=abi::MAX_INVOCATIONS).contains(&invocations) || size[2] > abi::MAX_WORKGROUP_SIZE[2] {
            return Err(Failure::unsupported(format!(
                "a workgroup of {} by {} by {}",
                size[0], size[1], size[2]
            )));
        }
        if self.ir.shader.modes.contains(Modes::DERIVATIVE_QUADS) {
            return Err(Failure::unsupported("derivative groups of quads"));
        }
        self.ir.insert_at_end(self.ir.functions[self.ir.shader.entry].first_block);
        let launched = self.fixed(0);
        self.unset(launched);
        self.stages.local_ids = self.copied(launched);
        Ok(())
    }

    pub(super) fn finish(self) -> Interface {
        let (shared_bytes, mut resources) = (self.resources.variables.shared_bytes, self.resources);
        let (workgroup_size, global_buffers) =
            (self.ir.shader.workgroup_size, std::mem::take(&mut resources.global_buffers));
        let registers = self.stages.fragment.output_registers().max(1);
        let program_type = match self.ir.shader.stage {
            Stage::Fragment => ProgramType::Fragment(self.stages.fragment),
            _ => ProgramType::Compute(Compute { workgroup_size, shared_bytes, global_buffers }),
        };
        Interface { program_type, registers, ..resources.finish() }
    }

    pub(super) fn input(&mut self, load: InstId) -> Selected<Operand> {
        let leaf = find_leaf(self.ir, load)?;
        match (leaf.port, self.ir.shader.stage) {
            (Port::BuiltIn(BuiltIn::DeviceIndex, ..), _) => Ok(literal(0)),
            (Port::BuiltIn(BuiltIn::ViewIndex, ..), _) => self.resources.driver_value(DriverValue::ViewIndex),
            (Port::BuiltIn(builtin, axis @ 0..3, _), Stage::Compute) => {
                let (value, most) = self.compute_builtin(builtin, axis as usize)?;
                self.bounds[self.ir.result(load)] = Bounds::up_to(most);
                Ok(value)
            }
            (Port::BuiltIn(builtin, element, _), _) if leaf.port.varying().is_none() => {
                self.fragment_builtin(builtin, element)
            }
            (_, Stage::Fragment) => self.varying(&leaf, leaf.attributes),
            _ => Err(Failure::invalid("an input that the stage does not have")),
        }
    }

    fn local_id(&mut self, axis: usize) -> Operand {
        let (size, (offset, count)) = (self.ir.shader.workgroup_size, abi::LOCAL_ID_FIELDS[axis]);
        let width = if size[axis + 1..].iter().all(|&own| own == 1) { offset + count } else { 32 };
        if size[axis] == 1 { literal(0) } else { self.field(self.stages.local_ids, offset, count, width) }
    }

    /// With the most that it can be.
    fn compute_builtin(&mut self, builtin: BuiltIn, axis: usize) -> Selected<(Operand, u32)> {
        let size = self.ir.shader.workgroup_size;
        let mut from_header =
            |addresses: [u32; 3]| self.apply(Opcode::LoadSharedHalf, &[literal(addresses[axis])]);
        Ok(match builtin {
            BuiltIn::WorkgroupSize => (literal(size[axis]), size[axis]),
            BuiltIn::NumWorkgroups => (from_header(abi::WORKGROUP_COUNT_ADDRESSES), 0xffff),
            BuiltIn::WorkgroupId => (from_header(abi::WORKGROUP_ID_ADDRESSES), 0xffff),
            BuiltIn::LocalInvocationId => (self.local_id(axis), size[axis] - 1),
            BuiltIn::GlobalInvocationId => {
                let (group, local) = (from_header(abi::WORKGROUP_ID_ADDRESSES), self.local_id(axis));
                (self.multiply_add_narrow(group, size[axis], local), (size[axis] << 16) - 1)
            }
            BuiltIn::LocalInvocationIndex => {
                let strides =
                    [(1, size[0]), (2, size[0] * size[1])].into_iter().filter(|own| size[own.0] > 1);
                let index = strides.fold(self.local_id(0), |index, (axis, stride)| {
                    let id = self.local_id(axis);
                    self.multiply_add_narrow(id, stride, index)
                });
                (index, self.ir.shader.invocations() - 1)
            }
            _ => return Err(unknown(builtin)),
        })
    }

    fn fragment_builtin(&mut self, builtin: BuiltIn, element: u32) -> Selected<Operand> {
        Ok(match builtin {
            _ if self.ir.shader.stage != Stage::Fragment => return Err(unknown(builtin)),
            BuiltIn::FragCoord if element < 4 => {
                let position = self.position_input(element)?;
                let is_moved = element < 2 && self.ir.shader.pixel_center_integer;
                if is_moved { self.apply(Opcode::FAdd, &[position, float(-0.5)]) } else { position }
            }
            BuiltIn::FrontFacing => self.apply(Opcode::InterpFlat, &[literal(4 * abi::FACE_INPUT)]),
            BuiltIn::Layer => self.layer()?,
            BuiltIn::SampleId => self.apply(Opcode::MovSampleId, &[]),
            BuiltIn::SamplePosition => {
                let space = self.resources.constant_space(ConstantBuffer::SamplePositions)?;
                let sample = self.apply(Opcode::MovSampleId, &[]);
                let offset = self.with_word(Opcode::Shl, sample, 3);
                let form = self.addressed(offset, 0, None);
                self.compute(Opcode::LoadConstant, form, &[constant(space, 4 * element.min(1) as u16)])
            }
            _ => return Err(unknown(builtin)),
        })
    }

    /// Its offset in `v[]`.
    fn input_word(&mut self, input: Input) -> Selected<Operand> {
        Ok(literal(4 * enter(&mut self.stages.fragment.inputs, input, abi::MAX_INPUTS, "input components")?))
    }

    pub(super) fn position_input(&mut self, component: u32) -> Selected<Operand> {
        let word = self.input_word(Input::Position(component))?;
        Ok(self.apply(Opcode::Interp, &[word]))
    }

    pub(super) fn layer(&mut self) -> Selected<Operand> {
        let layer =
            Input::Varying { varying: Varying::Layer, component: 0, interpolation: Interpolation::Flat };
        let word = self.input_word(layer)?;
        Ok(self.apply(Opcode::InterpFlat, &[word]))
    }

    pub(super) fn interpolate_at(&mut self, inst: InstId) -> Selected<Operand> {
        if self.ir.operands(inst).len() > 3
            || self.ir.shader.stage != Stage::Fragment
            || self.stages.fragment.per_sample
        {
            return Err(Failure::unsupported("interpolation at a chosen place"));
        }
        self.varying(&find_leaf(self.ir, inst)?, Attributes::CENTROID)
    }

    /// `place` tells where it is interpolated.
    fn varying(&mut self, leaf: &Leaf, place: Attributes) -> Selected<Operand> {
        let found = leaf.port.varying().filter(|_| !leaf.ty.is_bool());
        let (varying, component) = found.ok_or_else(|| Failure::unsupported("boolean fragment inputs"))?;
        if varying == Varying::PrimitiveId && self.ir.job.state.lacks_primitive_id {
            return Err(Failure::unsupported(
                "the built-in PrimitiveId without a geometry or tessellation stage",
            ));
        }
        let interpolation = match leaf.delivery() {
            Delivery::PerVertex => return Err(Failure::unsupported("per-vertex fragment inputs")),
            Delivery::Flat => Interpolation::Flat,
            _ if leaf.attributes.contains(Attributes::NO_PERSPECTIVE) => Interpolation::Linear,
            _ => Interpolation::Perspective,
        };
        let word = self.input_word(Input::Varying { varying, component, interpolation })?;
        let spot = match place {
            _ if place.contains(Attributes::SAMPLE) || self.ir.job.state.sample_shading => Spot::Centroid,
            _ if !place.contains(Attributes::CENTROID) || interpolation == Interpolation::Flat => {
                Spot::Center
            }
            _ if self.stages.fragment.per_sample => {
                return Err(Failure::unsupported("centroid inputs in a shader that runs for each sample"));
            }
            _ => Spot::Centroid,
        };
        let linear = [Opcode::Interp, Opcode::InterpCentroid][spot as usize];
        Ok(match interpolation {
            Interpolation::Flat => self.apply(Opcode::InterpFlat, &[word]),
            Interpolation::Linear => self.apply(linear, &[word]),
            Interpolation::Perspective => {
                let inverse_word = self.input_word(Input::Position(3))?;
                let w = self.stages.clip_w[spot as usize].unwrap_or_else(|| {
                    self.in_prologue(|this| {
                        let inverse = this.apply(linear, &[inverse_word]);
                        this.apply(Opcode::Rcp, &[inverse])
                    })
                });
                self.stages.clip_w[spot as usize] = Some(w);
                self.apply([Opcode::InterpScaled, Opcode::InterpScaledCentroid][spot as usize], &[word, w])
            }
        })
    }

    pub(super) fn discard(&mut self, inst: InstId) -> Selected {
        if self.ir.shader.stage != Stage::Fragment {
            return Err(Failure::invalid("a discard outside a fragment shader"));
        }
        let condition = self.ir.arguments(inst).next();
        let guard = condition.map_or(Predicate::ALWAYS, |condition| self.predicate(condition));
        self.add(Opcode::Discard, Form::under(guard), &[]);
        self.stages.fragment.discards = true;
        Ok(())
    }

    /// The register that holds an output until the exit.
    pub(super) fn output(&mut self, access: InstId) -> Selected<Operand> {
        let (port, fragment) = (find_leaf(self.ir, access)?.port, &mut self.stages.fragment);
        match port {
            _ if self.ir.shader.stage != Stage::Fragment => {
                return Err(Failure::invalid("a compute shader has an output"));
            }
            Port::BuiltIn(BuiltIn::FragDepth, ..) => fragment.writes_depth = true,
            Port::BuiltIn(BuiltIn::SampleMask, 0, _) => fragment.writes_sample_mask = true,
            Port::BuiltIn(builtin, ..) => return Err(unknown(builtin)),
            Port::Location { location, blend_source, .. } => {
                fragment.colors =
                    fragment.colors.max(location.saturating_add(blend_source).saturating_add(1));
            }
        }
        if fragment.colors > abi::MAX_COLORS {
            return Err(Failure::unsupported(format!("more than {} colour outputs", abi::MAX_COLORS)));
        }
        if let Some(known) = self.stages.outputs.iter().find(|known| known.0 == port) {
            return Ok(known.1);
        }
        let register = self.fresh(1);
        self.in_prologue(|this| this.unset(register));
        self.stages.outputs.push((port, register));
        Ok(register)
    }

    pub(super) fn exit(&mut self) -> Selected {
        let (needed, limit) = (self.stages.fragment.output_registers(), self.ir.register_limit(0));
        if needed > limit {
            return Err(Failure::unsupported(format!("outputs that need more than {limit} registers")));
        }
        let mut outputs = std::mem::take(&mut self.stages.outputs);
        for (port, value) in &mut outputs {
            let register = self.fixed(match *port {
                Port::Location { location, component, blend_source } => {
                    4 * (location + blend_source) + component
                }
                Port::BuiltIn(BuiltIn::FragDepth, ..) => self.stages.fragment.depth_register(),
                Port::BuiltIn(..) => self.stages.fragment.sample_mask_register(),
            });
            self.copy(register, std::mem::replace(value, register));
        }
        self.add(Opcode::Exit, Form::PLAIN, &Vec::from_iter(outputs.iter().map(|output| output.1)));
        Ok(())
    }
}
