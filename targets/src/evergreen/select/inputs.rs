//! What the launch leaves in registers, the built-ins and interpolation.

use shoal_components::{
    Attributes, BlockId, Constraint, Cursor, Failure, InstId, Modes, Op, Operand, Placement, Stage, ValueId,
};
use spirv::BuiltIn;

use super::Selector;
use super::build::{ZERO, bits, float};
use super::memory::buffer_fetch;
use super::resources::Binding;
use crate::evergreen::abi::{self, Resource, Varying, root};
use crate::evergreen::isa::opcodes::{Opcode, special};
use crate::evergreen::isa::{CHANNELS, PARAMETERS};
use crate::evergreen::machine::{Fixed, Pseudo};
use crate::selection::Selected;
use crate::selection::ports::{Delivery, Leaf, Port, find_leaf};

/// Where barycentrics are taken. Those without perspective follow in the same order.
const SAMPLE: u32 = 0;
const CENTER: u32 = 1;
const CENTROID: u32 = 2;
const LINEAR: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Launched {
    LocalId,
    WorkgroupId,
    Barycentrics(u32),
    Position,
    Face,
    FixedPosition,
}

/// Half of a parameter, as a block has interpolated it.
#[derive(Clone, Copy)]
struct Interpolated {
    key: (u32, u32, Operand),
    block: BlockId,
    pair: [Operand; 2],
}

#[derive(Default)]
pub(super) struct Inputs {
    /// Each with its channel, the fixed value, and a copy of that which may be spilled.
    launched: Vec<(Launched, u32, ValueId, Operand)>,
    /// The last instruction of the prologue, in which fixed values start their lives ahead of all else.
    prologue_end: InstId,
    return_address: Option<Operand>,
    /// The latest for each key.
    interpolated: Vec<Interpolated>,
    /// Whether the lane is a helper by now, in a shader that asks.
    pub helper: Option<Operand>,
}

impl Selector<'_, '_> {
    /// Runs `make` where every lane passes, once.
    pub(super) fn in_prologue<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let block = self.ir.functions[self.ir.shader.entry].first_block;
        let before =
            self.inputs.prologue_end.get().map_or(self.ir.body[block].first, |end| self.ir.links[end].next);
        let start = Cursor { block, before, ..self.ir.cursor };
        let outer = std::mem::replace(&mut self.ir.cursor, start);
        let made = make(self);
        self.inputs.prologue_end =
            before.get().map_or(self.ir.body[block].last, |own| self.ir.links[own].previous);
        self.ir.cursor = outer;
        made
    }

    fn launched(&mut self, what: Launched, channel: u32) -> Operand {
        if let Some(known) = self.inputs.launched.iter().find(|own| (own.0, own.1) == (what, channel)) {
            return known.3;
        }
        let fixed = self.fresh(if let Launched::Barycentrics(_) = what { 2 } else { 1 });
        let copy = self.in_prologue(|this| {
            let first = this.ir.body[this.ir.cursor.block].first;
            let later = std::mem::replace(&mut this.ir.cursor.before, first);
            this.unset(fixed);
            this.ir.cursor.before = later;
            this.copied(fixed)
        });
        self.inputs.launched.push((what, channel, fixed.value(), copy));
        copy
    }

    pub(super) fn start_inputs(&mut self) {
        let is_helper = |inst| {
            self.ir.op(inst) == Op::Variable
                && self.ir.variable_decorations(inst).builtin == Some(BuiltIn::HelperInvocation)
        };
        if self.ir.shader.stage == Stage::Fragment
            && (self.ir.has_any([Op::IsHelper]) || self.ir.globals().any(is_helper))
        {
            let coverage = self.launched(Launched::Face, 2);
            self.inputs.helper = Some(self.in_prologue(|this| this.alu(Opcode::SETE_INT, &[coverage, ZERO])));
        }
    }

    /// Only now is it known which registers a fragment's launch fills.
    pub(super) fn finish_inputs(&mut self) {
        let (interface, launched) = (&mut self.kernel.interface, &self.inputs.launched);
        let inputs = &mut interface.fragment_inputs;
        interface.registers = 2;
        if interface.stage == Stage::Fragment {
            let bit = |what| if let Launched::Barycentrics(kind) = what { 1 << kind } else { 0 };
            let asked = launched.iter().fold(0u32, |all, own| all | bit(own.0));
            inputs.barycentrics = if asked == 0 { 1 << CENTER } else { asked };
            interface.registers = inputs.barycentrics.count_ones().div_ceil(2);
            [inputs.position, inputs.face, inputs.fixed_position] =
                [Launched::Position, Launched::Face, Launched::FixedPosition].map(|what| {
                    let (next, is_read) = (interface.registers, launched.iter().any(|own| own.0 == what));
                    interface.registers += u32::from(is_read);
                    is_read.then_some(next)
                });
        }
        for &(what, channel, value, _) in launched {
            let first = match what {
                Launched::LocalId => 0,
                Launched::WorkgroupId => CHANNELS,
                Launched::Barycentrics(kind) => 2 * (inputs.barycentrics & ((1 << kind) - 1)).count_ones(),
                Launched::Position => CHANNELS * inputs.position.unwrap_or(0),
                Launched::Face => CHANNELS * inputs.face.unwrap_or(0),
                Launched::FixedPosition => CHANNELS * inputs.fixed_position.unwrap_or(0),
            };
            let register = (first + channel) as u16;
            self.placements[value] =
                Placement { register, constraint: Constraint::Fixed, ..Placement::default() };
        }
    }

    /// Where a RAT leaves what it returns to this lane.
    pub(super) fn return_address(&mut self) -> Operand {
        let address = self.inputs.return_address.unwrap_or_else(|| {
            self.in_prologue(|this| {
                let lane = this.pinned(CHANNELS).part(0, 1);
                this.put(Pseudo::LaneIndex, 0, &[lane.written()]);
                let [engine, wave] = [special::SE_ID, special::HW_WAVE_ID].map(|own| Fixed::special(own, 0));
                let wave = this.alu(Opcode::MULADD_UINT24, &[engine, Operand::literal(256), wave]);
                this.alu(Opcode::MULADD_UINT24, &[wave, Operand::literal(64), lane])
            })
        });
        *self.inputs.return_address.insert(address)
    }

    pub(super) fn pixel_position(&mut self, axis: u32) -> Operand {
        self.launched(Launched::FixedPosition, axis)
    }

    pub(super) fn load_input(&mut self, load: InstId) -> Selected<Operand> {
        let leaf = find_leaf(self.ir, load)?;
        match leaf.port {
            Port::BuiltIn(builtin, element, _) if leaf.port.varying().is_none() => {
                self.builtin(builtin, element)
            }
            _ => {
                let spot = match leaf.attributes {
                    own if own.contains(Attributes::SAMPLE) || self.ir.job.state.sample_shading => SAMPLE,
                    own if own.contains(Attributes::CENTROID) => CENTROID,
                    _ => CENTER,
                };
                self.varying(&leaf, |this| Ok(this.barycentrics(&leaf, spot)))
            }
        }
    }

    fn barycentrics(&mut self, leaf: &Leaf, spot: u32) -> Operand {
        let first = if leaf.attributes.contains(Attributes::NO_PERSPECTIVE) { LINEAR } else { 0 };
        self.launched(Launched::Barycentrics(first + spot), 0)
    }

    pub(super) fn interpolate_at(&mut self, inst: InstId) -> Selected<Operand> {
        let leaf = find_leaf(self.ir, inst)?;
        self.varying(&leaf, |this| {
            let offset = match this.ir.operands(inst).len() {
                3 => return Ok(this.barycentrics(&leaf, CENTROID)),
                4 => {
                    let position = this.sample_position(this.source(inst, 3))?;
                    [0, 1].map(|axis| this.alu(Opcode::ADD, &[position.part(axis, 1), float(-0.5)]))
                }
                _ => [this.source(inst, 3), this.source(inst, 4)],
            };
            let (center, moved) = (this.barycentrics(&leaf, CENTER), this.fresh(2));
            for coordinate in 0..2 {
                let mut sum = center.part(coordinate, 1);
                for (op, offset) in [Op::DxCoarse, Op::DyCoarse].into_iter().zip(offset) {
                    // Interpolation is defined even where a branch has split the quad.
                    let slope = this.in_prologue(|this| this.derivative(op, center.part(coordinate, 1)))?;
                    sum = this.alu(Opcode::MULADD_IEEE, &[slope, offset, sum]);
                }
                this.copy(moved.part(coordinate, 1), sum);
            }
            Ok(moved)
        })
    }

    fn parameter(&mut self, varying: Varying, delivery: Delivery) -> Selected<u32> {
        let (interface, flat) = (&mut self.kernel.interface, u32::from(delivery == Delivery::Flat));
        let is_it = |&(number, &own): &(u32, &Varying)| {
            own == varying && interface.flat_varyings >> number & 1 == flat
        };
        if let Some((number, _)) = (0..).zip(&interface.varyings).find(is_it) {
            return Ok(number);
        }
        let number = interface.varyings.len() as u32;
        if number == abi::MAX_VARYINGS {
            return Err(Failure::unsupported(format!("more than {number} varyings")));
        }
        interface.varyings.push(varying);
        interface.flat_varyings |= flat << number;
        Ok(number)
    }

    fn flat(&mut self, varying: Varying, channel: u32) -> Selected<Operand> {
        let source = Fixed::special(PARAMETERS + self.parameter(varying, Delivery::Flat)? as u16, channel);
        let loaded = self.pinned(CHANNELS).part(channel, 1);
        self.put(Opcode::INTERP_LOAD_P0, 0, &[loaded.written(), source]);
        Ok(self.copied(loaded))
    }

    fn varying(
        &mut self,
        leaf: &Leaf,
        barycentrics: impl FnOnce(&mut Self) -> Selected<Operand>,
    ) -> Selected<Operand> {
        let (varying, channel) = match leaf.port.varying() {
            _ if self.ir.shader.stage != Stage::Fragment => {
                return Err(Failure::invalid("an input that the stage does not have"));
            }
            Some((Varying::PrimitiveId, _)) if self.ir.job.state.lacks_primitive_id => {
                return Err(Failure::unsupported(
                    "the built-in PrimitiveId without a geometry or tessellation stage",
                ));
            }
            Some(found) if !leaf.ty.is_bool() => found,
            _ => return Err(Failure::unsupported("boolean fragment inputs")),
        };
        match leaf.delivery() {
            Delivery::PerVertex => return Err(Failure::unsupported("per-vertex fragment inputs")),
            Delivery::Flat => return self.flat(varying, channel),
            Delivery::Interpolated => {}
        }
        let key = (self.parameter(varying, Delivery::Interpolated)?, channel / 2, barycentrics(self)?);
        let block = self.ir.cursor.block;
        let known = self.inputs.interpolated.iter().position(|own| (own.key.0, own.key.1) == (key.0, key.1));
        if let Some(known) = known.map(|position| self.inputs.interpolated.swap_remove(position))
            && known.key == key
            && self.ir.dominates(known.block, block)
        {
            self.inputs.interpolated.push(known);
            return Ok(known.pair[channel as usize % 2]);
        }
        let half = self.pinned(CHANNELS).part(channel & 2, 2);
        let opcode = if channel < 2 { Opcode::INTERP_XY } else { Opcode::INTERP_ZW };
        self.put(opcode, 0, &[half.written(), key.2, Fixed::special(PARAMETERS + key.0 as u16, 0)]);
        let pair = [0, 1].map(|at| self.copied(half.part(at, 1)));
        self.inputs.interpolated.push(Interpolated { key, block, pair });
        Ok(pair[channel as usize % 2])
    }

    fn sample_position(&mut self, sample: Operand) -> Selected<Operand> {
        let sample = self.alu(Opcode::AND_INT, &[sample, Operand::literal(15)]);
        let offset = self.alu(Opcode::LSHL_INT, &[sample, Operand::literal(3)]);
        let fetch = buffer_fetch(
            self.resource(Binding::Own(Resource::Root))?,
            Some(2),
            root::SAMPLE_POSITIONS as u16,
            2,
        );
        Ok(self.fetch(Pseudo::Fetch, &[(fetch, offset)]))
    }

    fn local_id(&mut self, axis: u32) -> Operand {
        if self.ir.shader.workgroup_size[axis as usize] == 1 {
            ZERO
        } else {
            self.launched(Launched::LocalId, axis)
        }
    }

    /// For factors below 2^24.
    fn multiply_add(&mut self, x: Operand, factor: u32, addend: Operand) -> Operand {
        if bits(x) == Some(0) {
            addend
        } else {
            self.alu(Opcode::MULADD_UINT24, &[x, Operand::literal(factor), addend])
        }
    }

    pub(super) fn builtin(&mut self, builtin: BuiltIn, element: u32) -> Selected<Operand> {
        use BuiltIn::*;
        let size = self.ir.shader.workgroup_size;
        Ok(match (builtin, self.ir.shader.stage) {
            (DeviceIndex, _) => ZERO,
            (ViewIndex, _) => self.root(root::VIEW_INDEX)?,
            (WorkgroupSize, Stage::Compute) if element < 3 => Operand::literal(size[element as usize]),
            (NumWorkgroups, Stage::Compute) if element < 3 => {
                self.root(root::WORKGROUP_COUNT + 4 * element)?
            }
            (WorkgroupId, Stage::Compute) if element < 3 => self.launched(Launched::WorkgroupId, element),
            (LocalInvocationId, Stage::Compute) if element < 3 => self.local_id(element),
            (GlobalInvocationId, Stage::Compute) if element < 3 => {
                let (group, local) = (self.launched(Launched::WorkgroupId, element), self.local_id(element));
                if size[element as usize] == 1 {
                    group
                } else {
                    self.multiply_add(group, size[element as usize], local)
                }
            }
            (LocalInvocationIndex, Stage::Compute) => {
                let [x, y, z] = [0, 1, 2].map(|axis| self.local_id(axis));
                let row = self.multiply_add(z, size[1], y);
                self.multiply_add(row, size[0], x)
            }
            (FragCoord, Stage::Fragment) if element < 4 => {
                let position = self.launched(Launched::Position, element);
                match element {
                    0 | 1 if self.ir.shader.pixel_center_integer => {
                        self.alu(Opcode::ADD, &[position, float(-0.5)])
                    }
                    3 => self.alu(Opcode::RECIP_IEEE, &[position]),
                    _ => position,
                }
            }
            (FrontFacing, Stage::Fragment) => {
                let face = self.launched(Launched::Face, 0);
                self.alu(Opcode::SETGT_DX10, &[face, ZERO])
            }
            (HelperInvocation, _) if self.inputs.helper.is_some() => {
                self.copied(self.inputs.helper.unwrap_or(ZERO))
            }
            (SampleId, Stage::Fragment) => self.launched(Launched::FixedPosition, 3),
            (SamplePosition, Stage::Fragment) => {
                let sample = self.builtin(SampleId, 0)?;
                self.sample_position(sample)?.part(element.min(1), 1)
            }
            (SampleMask, Stage::Fragment) if element > 0 => ZERO,
            (SampleMask, Stage::Fragment) if self.ir.shader.modes.contains(Modes::SAMPLE_SHADING) => {
                let (coverage, sample) = (self.launched(Launched::Face, 2), self.builtin(SampleId, 0)?);
                let own = self.alu(Opcode::LSHL_INT, &[Operand::literal(1), sample]);
                self.alu(Opcode::AND_INT, &[coverage, own])
            }
            (SampleMask, Stage::Fragment) => self.launched(Launched::Face, 2),
            (Layer, Stage::Fragment) => self.flat(Varying::Layer, 0)?,
            _ => return Err(Failure::unsupported(format!("the built-in {builtin:?}"))),
        })
    }
}
