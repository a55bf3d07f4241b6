//! Outputs live in registers until the program's end exports them.

use bumpalo::collections::Vec;
use shoal_components::{Failure, InstId, Operand, Scalar, TypeId};
use spirv::BuiltIn;

use super::colors::{fit_attachments, interleave_sources};
use super::primitives::store_parameters;
use crate::amd::abi::{Interface, root};
use crate::amd::builder::{Builder, words};
use crate::amd::chips::Generation;
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{OFF, VECTOR, literal};
use crate::amd::select::conversions::shift_in;
use crate::amd::select::integers::{Sign, field};
use crate::selection::Selected;
use crate::selection::ports::{Port, find_leaf};

pub const DEPTH_TARGET: u32 = 8;
const NULL_TARGET: u32 = 9;
const FIRST_POSITION_TARGET: u32 = 12;
const FIRST_PARAMETER_TARGET: u32 = 32;

#[derive(Clone, Copy)]
pub struct Output {
    port: Port,
    ty: TypeId,
    registers: Operand,
    /// What the last store wrote, if it runs for every lane.
    last_value: Option<Operand>,
    is_stored: bool,
}

pub struct Outputs<'b>(pub Vec<'b, Output>);

/// By target, four components each.
pub type Exports<'b> = Vec<'b, (u32, [Operand; 4])>;

pub fn set(exports: &mut Exports, target: u32, component: u32, value: Operand) {
    let position = exports.iter().position(|export| export.0 == target).unwrap_or_else(|| {
        exports.push((target, [OFF; 4]));
        exports.len() - 1
    });
    exports[position].1[component as usize % 4] = value;
}

impl<'b> Outputs<'b> {
    fn output(&mut self, b: &mut Builder<'b, '_>, access: InstId) -> Selected<usize> {
        const MAX_COMPONENTS: usize = 256;
        let leaf = find_leaf(b.ir, access)?;
        if let Some(position) = self.0.iter().position(|known| known.port == leaf.port) {
            return match words(self.0[position].ty) == words(leaf.ty) {
                true => Ok(position),
                false => Err(Failure::invalid("two outputs of different widths at one location")),
            };
        }
        if self.0.len() == MAX_COMPONENTS {
            return Err(Failure::unsupported(format!("more than {MAX_COMPONENTS} output components")));
        }
        let registers = b.fresh(VECTOR, words(leaf.ty));
        b.carry_through_loops(registers);
        self.0.push(Output { port: leaf.port, ty: leaf.ty, registers, last_value: None, is_stored: false });
        Ok(self.0.len() - 1)
    }

    pub fn load_output(&mut self, b: &mut Builder<'b, '_>, inst: InstId) -> Selected<Operand> {
        let position = self.output(b, inst)?;
        Ok(b.own_copy(VECTOR, self.0[position].registers))
    }

    pub fn store_output(&mut self, b: &mut Builder<'b, '_>, inst: InstId) -> Selected {
        let (position, value) = (self.output(b, inst)?, b.source(inst, 3));
        b.copy(self.0[position].registers, value);
        self.0[position].last_value = b.has_all_lanes().then_some(value);
        self.0[position].is_stored = true;
        Ok(())
    }

    /// Each stored component as 32 bits, with its port, in the order of the ports.
    fn final_values(&mut self, b: &mut Builder<'b, '_>) -> Vec<'b, (Port, Operand)> {
        let mut values = Vec::with_capacity_in(self.0.len(), b.bump);
        self.0.sort_unstable_by_key(|output| output.port);
        for position in 0..self.0.len() {
            let Output { port, ty, registers, last_value, is_stored } = self.0[position];
            let value = last_value.unwrap_or(registers);
            match (ty.bits(), port) {
                _ if !is_stored => {}
                (64, Port::Location { location, component, blend_source }) => {
                    let [low, high] = b.split(value);
                    values.extend([
                        (port, low),
                        (Port::Location { location, component: component + 1, blend_source }, high),
                    ]);
                }
                (16, _) if ty.is_float() => values.push((port, b.valu(v_cvt_f32_f16, &[value]))),
                (bits @ (8 | 16), _) => values.push((
                    port,
                    field(
                        b,
                        value,
                        0,
                        bits,
                        if ty.kind() == Scalar::Signed { Sign::Signed } else { Sign::Unsigned },
                    )
                    .operand,
                )),
                _ => values.push((port, value.part(0, 1))),
            }
        }
        values
    }

    pub fn export_vertex(&mut self, b: &mut Builder<'b, '_>, interface: &mut Interface) -> Selected {
        let values = self.final_values(b);
        let length = |wanted| {
            values.iter().find_map(|&(port, _)| match port {
                Port::BuiltIn(builtin, _, length) if builtin == wanted => Some(length),
                _ => None,
            })
        };
        let (clips, culls) =
            (length(BuiltIn::ClipDistance).unwrap_or(0), length(BuiltIn::CullDistance).unwrap_or(0));
        if clips.saturating_add(culls) > 8 {
            return Err(Failure::unsupported("more than 8 clip and cull distances"));
        }
        (interface.clip_distances, interface.cull_distances) = (clips, culls);
        let mut positions = bumpalo::vec![in b.bump; (0, [OFF; 4])];
        let mut parameters = Vec::new_in(b.bump);
        let (mut layer, mut viewport) = (OFF, OFF);
        if b.ir.job.state.is_multiview {
            layer = b.root_words(root::VIEW_INDEX, 1);
        }
        for &(port, value) in &values {
            // No fragment shader can read a position export, so what it may need goes out again.
            if let Some((varying, component)) = port.linked(b.ir).and_then(Port::varying) {
                set(
                    &mut parameters,
                    FIRST_PARAMETER_TARGET + parameter(&mut interface.varyings, varying)?,
                    component,
                    value,
                );
            }
            match port {
                Port::BuiltIn(BuiltIn::Position, component, _) => set(&mut positions, 0, component, value),
                Port::BuiltIn(BuiltIn::PointSize, ..) => set(&mut positions, 1, 0, value),
                Port::BuiltIn(BuiltIn::PrimitiveShadingRateKHR, ..) if b.wave.is_since(Generation::Rdna2) => {
                    set(&mut positions, 1, 1, shading_rate(b, value))
                }
                Port::BuiltIn(BuiltIn::Layer, ..) => layer = value,
                Port::BuiltIn(BuiltIn::ViewportIndex, ..) => viewport = value,
                Port::BuiltIn(builtin @ (BuiltIn::ClipDistance | BuiltIn::CullDistance), element, _) => {
                    let number = element + if builtin == BuiltIn::CullDistance { clips } else { 0 };
                    set(&mut positions, 2 + number / 4, number, value);
                }
                Port::BuiltIn(builtin, ..) => {
                    return Err(Failure::unsupported(format!("the built-in {builtin:?}")));
                }
                Port::Location { .. } => {}
            }
        }
        if viewport != OFF {
            layer = shift_in(b, viewport, 16, if layer == OFF { literal(0) } else { layer });
        }
        if layer != OFF {
            set(&mut positions, 1, 2, layer);
        }
        // Each declared vector of distances is exported, so that the later ones keep their numbers.
        for target in (2..2 + (clips + culls).div_ceil(4))
            .filter(|&target| positions.iter().all(|export| export.0 != target))
            .collect::<arrayvec::ArrayVec<u32, 2>>()
        {
            positions.push((target, [OFF; 4]));
        }
        positions.sort_unstable_by_key(|export| export.0);
        (FIRST_POSITION_TARGET..).zip(&mut positions).for_each(|(target, export)| export.0 = target);
        let last_position = positions.len() - 1;
        if !b.wave.is_since(Generation::Rdna3) {
            positions.append(&mut parameters);
        } else if !parameters.is_empty() {
            store_parameters(
                b,
                parameters.iter().map(|&(target, components)| (target - FIRST_PARAMETER_TARGET, components)),
            );
        }
        // On RDNA the last position starts the fragments, which may read what this wave has stored.
        if b.wave.is_since(Generation::Rdna2) {
            b.put(fence, 1, &[]);
        }
        export(
            b,
            &mut positions,
            |position, _| if position == last_position { field::EXPORT_DONE } else { 0 },
        );
        Ok(())
    }

    pub fn export_fragment(&mut self, b: &mut Builder<'b, '_>, interface: &mut Interface) -> Selected {
        let mut exports = Vec::new_in(b.bump);
        for (port, value) in self.final_values(b) {
            match port {
                Port::BuiltIn(BuiltIn::FragDepth, ..) => set(&mut exports, DEPTH_TARGET, 0, value),
                Port::BuiltIn(BuiltIn::FragStencilRefEXT, ..) => set(&mut exports, DEPTH_TARGET, 1, value),
                Port::BuiltIn(BuiltIn::SampleMask, 0, _) => set(&mut exports, DEPTH_TARGET, 2, value),
                Port::BuiltIn(BuiltIn::SampleMask, ..) => {}
                Port::BuiltIn(builtin, ..) => {
                    return Err(Failure::unsupported(format!("the built-in {builtin:?}")));
                }
                Port::Location { location, component, blend_source }
                    if location.saturating_add(blend_source) < DEPTH_TARGET =>
                {
                    set(&mut exports, location + blend_source, component, value);
                }
                Port::Location { .. } => return Err(Failure::unsupported("more than 8 colour outputs")),
            }
        }
        let is_rdna3 = b.wave.is_since(Generation::Rdna3);
        let compressed = fit_attachments(b, &mut exports, interface);
        if exports.is_empty() {
            exports.push((if is_rdna3 { 0 } else { NULL_TARGET }, [OFF; 4]));
        }
        if is_rdna3
            && self.0.iter().any(|output| matches!(output.port, Port::Location { blend_source: 1, .. }))
        {
            interleave_sources(b, &mut exports);
        }
        let (last, done) =
            (exports.len() - 1, field::EXPORT_DONE | if is_rdna3 { 0 } else { field::EXPORT_VALID_MASK });
        export(b, &mut exports, |position, target| {
            let is_compressed = !is_rdna3 && compressed >> target & 1 != 0;
            (if position == last { done } else { 0 })
                | if is_compressed { field::EXPORT_COMPRESSED } else { 0 }
        });
        Ok(())
    }
}

/// The number of the parameter that carries a varying.
pub fn parameter<T: PartialEq>(varyings: &mut std::vec::Vec<T>, varying: T) -> Selected<u32> {
    let number = varyings.iter().position(|known| *known == varying).unwrap_or_else(|| {
        varyings.push(varying);
        varyings.len() - 1
    });
    if number >= 32 { Err(Failure::unsupported("more than 32 varyings")) } else { Ok(number as u32) }
}

/// No fragment is larger than two pixels by two. RDNA3 swaps the axes.
fn shading_rate(b: &mut Builder, rate: Operand) -> Operand {
    let shifts = if b.wave.is_since(Generation::Rdna3) { [4, 2] } else { [2, 4] };
    [12, 3].into_iter().zip(shifts).fold(literal(0), |all, (bits, shift)| {
        let asked = b.either(s_and_b32, v_and_b32, rate, literal(bits));
        let is_coarse = b.either(s_min_u32, v_min_u32, asked, literal(1));
        shift_in(b, is_coarse, shift, all)
    })
}

/// `flags` is given each export's position and target.
fn export(b: &mut Builder, exports: &mut Exports, flags: impl Fn(usize, u32) -> u32) {
    // All copies go first, since one that overwrote an export's source would have to wait for it.
    for component in
        exports.iter_mut().flat_map(|export| &mut export.1).filter(|component| **component != OFF)
    {
        *component = b.vector(*component);
    }
    b.drop_helpers();
    for (position, (target, components)) in exports.iter().enumerate() {
        b.put(exp, target << field::EXPORT_TARGET_SHIFT | flags(position, *target), components);
    }
}
