//! Outputs live in registers until the program's end exports them.

use crate::amd::select::*;
use spirv::BuiltIn;

const DEPTH_TARGET: u32 = 8;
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
type Exports<'b> = Vec<'b, (u32, [Operand; 4])>;

fn set(exports: &mut Exports, target: u32, component: u32, value: Operand) {
    let position = exports.iter().position(|export| export.0 == target).unwrap_or_else(|| {
        exports.push((target, [OFF; 4]));
        exports.len() - 1
    });
    exports[position].1[component as usize % 4] = value;
}

impl<'b> Outputs<'b> {
    fn output(&mut self, b: &mut Builder<'b, '_>, access: InstId) -> Selected<usize> {
        const MAX_COMPONENTS: usize = 256;
        let leaf = find_leaf(b, access)?;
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
            if let Some((varying, component)) = port.varying() {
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
        export(b, &mut positions, last_position, field::EXPORT_DONE);
        Ok(())
    }

    pub fn export_fragment(&mut self, b: &mut Builder<'b, '_>) -> Selected {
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
        if exports.is_empty() {
            exports.push((if is_rdna3 { 0 } else { NULL_TARGET }, [OFF; 4]));
        }
        if is_rdna3
            && self.0.iter().any(|output| matches!(output.port, Port::Location { blend_source: 1, .. }))
        {
            interleave_sources(b, &mut exports);
        }
        let last = exports.len() - 1;
        export(
            b,
            &mut exports,
            last,
            field::EXPORT_DONE | if is_rdna3 { 0 } else { field::EXPORT_VALID_MASK },
        );
        Ok(())
    }
}

/// RDNA3 takes both blend sources of an even pixel in the first export of its pair of lanes, and the odd one's in the second.
fn interleave_sources(b: &mut Builder, exports: &mut Exports) {
    let sources = [0, 1]
        .map(|target| exports.iter().find(|export| export.0 == target).map_or([OFF; 4], |export| export.1));
    exports.retain(|export| export.0 > 1);
    let sources = sources.map(|source| {
        source.map(|component| b.vector(if component == OFF { literal(0) } else { component }))
    });
    let (is_odd, pixels) =
        (b.join(&[literal(0xaaaa_aaaa); 2][..b.wave.mask_width() as usize]), b.own_copy(MASK, EXEC));
    b.salu_to(EXEC, s_wqm_b64, &[EXEC]);
    for channel in 0..4 {
        let [first, second] = sources.map(|source| source[channel]);
        let [other_first, other_second] =
            [first, second].map(|own| permute(b, own, quad_permutation([1, 0, 3, 2])));
        for (target, value) in (field::EXPORT_DUAL_SOURCE..)
            .zip([choose(b, is_odd, other_second, first), choose(b, is_odd, second, other_first)])
        {
            b.pin(value);
            set(exports, target, channel as u32, value);
        }
    }
    b.salu_to(EXEC, s_mov_b64, &[pixels]);
}

/// The export at position `last` gets `flags`.
fn export(b: &mut Builder, exports: &mut Exports, last: usize, flags: u32) {
    // All copies go first, since one that overwrote an export's source would have to wait for it.
    for component in
        exports.iter_mut().flat_map(|export| &mut export.1).filter(|component| **component != OFF)
    {
        *component = b.vector(*component);
    }
    b.drop_helpers();
    for (position, (target, components)) in exports.iter().enumerate() {
        b.put(
            exp,
            target << field::EXPORT_TARGET_SHIFT | if position == last { flags } else { 0 },
            components,
        );
    }
}
